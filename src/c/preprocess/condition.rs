//! Conditional inclusion: the nesting of `#if` groups and the value of their expressions.

use crate::c::sema::{AnalyzeExpression, Sema};
use crate::c::token::{CToken, CTokenKind};
use crate::c::{CompileError, SourcePosition, parse};
use crate::target::DataLayout;

/// An open `#if`, `#ifdef` or `#ifndef`.
pub struct ConditionalSection {
    pub position: SourcePosition,
    pub state: SectionState,
    pub has_else: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SectionState {
    /// Every condition so far was false.
    Searching,
    /// The current group is compiled.
    Active,
    /// An earlier group was compiled, or the whole section is inside a skipped group.
    Finished,
}

/// Replaces `defined NAME` and `defined (NAME)` by 0 or 1.
pub fn replace_defined_operators<'a>(
    mut tokens: &[CToken<'a>],
    is_defined: impl Fn(&CToken<'a>) -> bool,
) -> Result<Vec<CToken<'a>>, CompileError> {
    let mut output = Vec::new();
    while let [first, rest @ ..] = tokens {
        tokens = match rest {
            _ if first.text != "defined" => {
                output.push(*first);
                rest
            }
            [CToken { text: "(", .. }, name, CToken { text: ")", .. }, rest @ ..] | [name, rest @ ..]
                if name.is_identifier() =>
            {
                output.push(first.replace_with(CTokenKind::Number, if is_defined(name) { "1" } else { "0" }));
                rest
            }
            _ => return first.position.reject("`defined` expects a macro name"),
        };
    }
    Ok(output)
}

/// Evaluates the macro-expanded expression `tokens` of the directive at `position`.
pub fn evaluate_condition(
    mut tokens: Vec<CToken>,
    position: SourcePosition,
    layout: DataLayout,
    max_depth: usize,
) -> Result<bool, CompileError> {
    for token in tokens.iter_mut().filter(|token| token.is_identifier()) {
        if token.text == "defined" || token.text.starts_with("__has_") {
            return token.position.reject_unsupported(&format!("this use of `{}`", token.text));
        }
        *token = token.replace_with(CTokenKind::Number, "0");
    }
    let Some(expr) = parse::parse_expression(&tokens, max_depth) else {
        return position.reject_unrecognized("expected an integer expression in the directive");
    };
    // Every integer type acts as `intmax_t` or `uintmax_t`.
    let bits = layout.long_long_bits;
    match Sema::new(DataLayout { int_bits: bits, long_bits: bits, ..layout }).evaluate_constant(&expr)? {
        Some(constant) => Ok(constant.value() != 0),
        None => position.reject_unrecognized("the expression in the directive has no constant value"),
    }
}
