//! The current function, and the parts of GCC's dump format that all passes share.

use std::fmt;

use crate::c::tree::{FunctionDecl, TranslationUnit, VarDecl};
use crate::c::{SourcePosition, tree};

/// Appends formatted text to a `String`, which cannot fail.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        let _ = std::fmt::Write::write_fmt(&mut *$out, format_args!($($format)*));
    }};
}
pub(super) use put;

/// The function being compiled and its translation unit.
#[derive(Clone, Copy)]
pub struct PassContext<'a> {
    /// The path of each source file as it was spelled, by [`SourcePosition::file`].
    pub files: &'a [String],
    pub unit: &'a TranslationUnit,
    pub function: &'a FunctionDecl,
    /// The index of `function` in `unit`.
    pub number: usize,
}

impl<'a> PassContext<'a> {
    pub fn name(&self) -> &'a str {
        &self.function.name
    }

    pub fn get_file_name(&self, position: SourcePosition) -> &'a str {
        &self.files[position.file as usize]
    }

    pub fn write_header(&self, out: &mut String) {
        let (name, number) = (self.name(), self.number);
        let (uid, node) = (1000 + number, number + 1);
        put!(out, "\n;; Function {name} ({name}, funcdef_no={number}, decl_uid={uid}, cgraph_uid={node}, ");
        put!(out, "symbol_order={number})\n\n");
    }

    pub fn write_generic_header(&self, out: &mut String) {
        put!(out, "\n;; Function {} (null)\n;; enabled by -tree-original\n\n", self.name());
    }

    /// Formats `position` as `[file:line:column] `, or as nothing if it is `None`.
    pub fn format_location(&self, position: impl Into<Option<SourcePosition>>) -> impl fmt::Display {
        let location = position.into().map(|position| (self.get_file_name(position), position));
        fmt::from_fn(move |f| {
            location.map_or(Ok(()), |(file, position)| write!(f, "[{file}:{}:{}] ", position.line, position.column))
        })
    }

    /// Formats a variable by its name, or a string literal by its contents.
    pub fn format_variable(&self, id: tree::VariableId) -> impl fmt::Display + use<'a> {
        let variable = &self.unit[id];
        fmt::from_fn(move |f| match variable.as_string_literal() {
            Some(bytes) => write!(f, "{}", format_string(bytes)),
            None => f.write_str(&variable.name),
        })
    }

    /// Returns the operator that takes the address of `id`. GCC omits it before a function and a string literal.
    pub fn get_address_operator(&self, id: tree::VariableId) -> &'static str {
        let variable = &self.unit[id];
        if variable.ty.as_function().is_some() || variable.as_string_literal().is_some() { "" } else { "&" }
    }

    /// Formats `label` by its source name, or as `<D.2001>` if it is artificial.
    pub fn format_label(&self, label: tree::LabelId) -> impl fmt::Display {
        let name = self.function.labels.get(label.0).and_then(Option::as_deref);
        fmt::from_fn(move |f| match name {
            Some(name) => f.write_str(name),
            None => write!(f, "<D.{}>", 2000 + label.0),
        })
    }
}

/// Formats a `STRING_CST`, without its terminating NUL.
pub fn format_string(bytes: &[u8]) -> impl fmt::Display {
    let contents = bytes.strip_suffix(b"\0").unwrap_or(bytes);
    fmt::from_fn(move |f| write!(f, "\"{}\"", contents.escape_ascii()))
}

/// Formats `variable` as `int a[3]`, without a storage class.
pub fn format_declarator(variable: &VarDecl) -> impl fmt::Display {
    fmt::from_fn(|f| write!(f, "{} {}{}", variable.ty.innermost(), variable.name, variable.ty.format_bounds()))
}
