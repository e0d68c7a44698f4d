//! What is known of each macro at each point of a translation unit, and which lines were compiled.
//!
//! A conditional group is *undecided* if its condition depends on a macro that the compiler, its command line or an
//! unread header may define. A definition in such a group is known only to the code inside that group.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::c::headers::find_declaring_header;
use crate::c::preprocess::Macro;
use crate::c::token::{CToken, CTokenKind, lex};
use crate::text::{SourceFile, Span};

/// The limits on a statement or a definition are low because it is read interactively, on threads with small stacks.
pub const MAX_DEPTH: usize = 100;
pub const MAX_BYTES: usize = 8_000;
/// The name spaces that C and POSIX reserve for the macros of the standard headers, besides lower-case names.
const RESERVED_PREFIXES: [&str; 13] =
    ["CLOCK", "DBL_", "E", "FD_", "FLT_", "FP_", "HUGE_", "LDBL_", "M_", "PRI", "SCN", "SEEK_", "W"];
const RESERVED_SUFFIXES: [&str; 5] = ["_MAX", "_MIN", "_ENDIAN", "_ORDER", "_BIT"];

/// The state of the preprocessor between two directives.
#[derive(Clone, Copy, Default)]
pub struct SourcePoint {
    /// The number of `#define` and `#undef` directives executed so far.
    pub change_count: u32,
    /// The innermost undecided group, as an index into [`MacroTable::group_parents`].
    pub group: Option<usize>,
    pub is_skipped: bool,
    pub unread_macros: UnreadMacros,
}

/// The macros that may have been defined in text that is unavailable.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum UnreadMacros {
    #[default]
    Predefined,
    StandardHeaders,
    Any,
}

pub struct ScannedFile {
    pub source: Arc<SourceFile>,
    pub is_built_in: bool,
    /// The state from each offset on, in ascending order. Empty if the file was not included.
    pub points: Vec<(u32, SourcePoint)>,
    /// It was included several times, so no one state holds at an offset.
    pub is_repeated: bool,
}

/// A part of a scanned file.
#[derive(Clone, Copy)]
pub struct FileSpan {
    pub file_index: usize,
    pub span: Span,
}

/// A `#define`, with its name and the rest of its line, or an `#undef`.
pub struct MacroChange {
    pub point: SourcePoint,
    pub definition: Option<FileSpan>,
}

#[derive(Clone, Copy)]
pub enum MacroState {
    Defined(FileSpan),
    Undefined,
    Unknown,
}

#[derive(Default)]
pub struct MacroTable {
    pub files: Vec<ScannedFile>,
    /// For each undecided group, the undecided group that encloses it.
    pub group_parents: Vec<Option<usize>>,
    /// In execution order.
    pub changes: FxHashMap<Box<str>, Vec<MacroChange>>,
}

impl ScannedFile {
    pub fn find_point(&self, offset: u32) -> Option<SourcePoint> {
        let index = self.points.partition_point(|&(start, _)| start <= offset).checked_sub(1)?;
        (!self.is_repeated).then_some(self.points[index].1)
    }
}

impl MacroTable {
    pub fn find_file(&self, source: &SourceFile) -> Option<&ScannedFile> {
        self.files.iter().find(|file| !file.is_built_in && file.source.path == source.path)
    }

    /// The state after the standard headers and the command line.
    pub fn find_main_start(&self) -> Option<SourcePoint> {
        let command_line = self.files.iter().find(|file| !file.is_built_in)?;
        Some(command_line.points.last()?.1)
    }

    /// Whether the text at `point` was compiled, given that the text at `compiled` was.
    pub fn is_implied(&self, point: SourcePoint, compiled: SourcePoint) -> bool {
        let mut groups = std::iter::successors(compiled.group, |&group| self.group_parents[group]);
        !point.is_skipped && point.group.is_none_or(|expected| groups.any(|group| group == expected))
    }

    pub fn find_state(&self, name: &str, point: SourcePoint) -> MacroState {
        match self.find_last_change(name, point) {
            Some(change) if !self.is_implied(change.point, point) => MacroState::Unknown,
            Some(change) => change.definition.map_or(MacroState::Undefined, MacroState::Defined),
            None if point.unread_macros.may_define(name) => MacroState::Unknown,
            None => MacroState::Undefined,
        }
    }

    /// Whether a `#define` or an `#undef` of `name` may have been executed last before `point`, but that is undecided.
    pub fn may_be_user_macro(&self, name: &str, point: SourcePoint) -> bool {
        self.find_last_change(name, point).is_some_and(|change| !self.is_implied(change.point, point))
    }

    fn find_last_change(&self, name: &str, point: SourcePoint) -> Option<&MacroChange> {
        let changes = self.changes.get(name)?;
        changes[..changes.partition_point(|change| change.point.change_count < point.change_count)].last()
    }

    pub fn parse_macro(&self, definition: FileSpan) -> Option<Rc<Macro<'_>>> {
        Macro::parse(self.lex_span(definition)?.get(1..)?).ok().map(Rc::new)
    }

    pub fn lex_span(&self, FileSpan { file_index, span }: FileSpan) -> Option<Vec<CToken<'_>>> {
        let file = &self.files[file_index];
        (span.range().len() <= MAX_BYTES).then(|| {
            // A multi-line comment is truncated at the end of `span`, and would lex as a stray token.
            let is_code = |token: &CToken| token.kind != CTokenKind::Newline && !token.text.starts_with("/*");
            let tokens = lex(&file.source, span).filter(is_code);
            tokens.map(|token| CToken { is_built_in: file.is_built_in, ..token }).collect()
        })
    }
}

impl UnreadMacros {
    fn may_define(self, name: &str) -> bool {
        let is_reserved = || {
            RESERVED_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
                || RESERVED_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
                || find_declaring_header(name).is_some()
        };
        !name.starts_with(|first: char| first.is_ascii_uppercase())
            || self == UnreadMacros::Any
            || (self == UnreadMacros::StandardHeaders && is_reserved())
    }
}
