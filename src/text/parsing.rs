//! Runs a pest grammar over one item of a dump, without overflowing the stack.

use std::fmt;

use pest::error::{ErrorVariant, InputLocation};
use pest::iterators::Pair;
use pest::{Parser, RuleType};

/// No parsed expression is deeper than this. A sum of 5,000 terms is 5,000 deep.
pub const MAX_DEPTH: usize = 8192;

/// The stack for a thread that walks expressions recursively: 4 KB for each level.
pub const STACK_BYTES: usize = MAX_DEPTH * 4096;

/// The stack that a generated parser needs for one level of brackets.
const PARSER_BYTES_PER_LEVEL: usize = if cfg!(debug_assertions) { 32 << 10 } else { 6 << 10 };

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SyntaxError(String);

impl SyntaxError {
    pub fn new(message: impl fmt::Display) -> SyntaxError {
        SyntaxError(message.to_string())
    }

    pub fn too_deep() -> SyntaxError {
        SyntaxError(format!("nested more than {MAX_DEPTH} deep"))
    }

    fn at_offset(text: &str, offset: usize) -> SyntaxError {
        let rest = text[offset..].trim_start().lines().next().unwrap_or_default();
        if rest.is_empty() {
            return SyntaxError::new("ends too early");
        }
        SyntaxError(format!("unexpected `{}`", rest.chars().take(40).collect::<String>()))
    }
}

/// Matches `rule` against `text` and passes the match to `build`, on a stack that is deep enough for the match.
pub fn parse_with<'t, P: Parser<R>, R: RuleType, T>(
    rule: R,
    text: &'t str,
    build: impl FnOnce(Pair<'t, R>) -> Result<T, SyntaxError>,
) -> Result<T, SyntaxError> {
    let opener_count = text.bytes().filter(|byte| matches!(byte, b'(' | b'[' | b'{' | b'<' | b'?' | b'=')).count();
    if opener_count > MAX_DEPTH && compute_bracket_depth(text) > MAX_DEPTH {
        return Err(SyntaxError::too_deep());
    }
    let stack = (opener_count.min(MAX_DEPTH) + 16) * PARSER_BYTES_PER_LEVEL;
    stacker::maybe_grow(stack, stack, || match P::parse(rule, text) {
        Ok(mut pairs) => build(pairs.next().ok_or_else(|| SyntaxError::at_offset(text, 0))?),
        // The grammars raise no errors of their own, so this one is pest running out of stack.
        Err(error) if matches!(error.variant, ErrorVariant::CustomError { .. }) => Err(SyntaxError::too_deep()),
        Err(error) => {
            let (InputLocation::Pos(offset) | InputLocation::Span((offset, _))) = error.location;
            Err(SyntaxError::at_offset(text, offset))
        }
    })
}

/// Runs one level of a recursion, on a new stack segment if the current one is nearly full.
///
/// The red zone suffices for many levels and for dropping a whole tree, so only every 32nd level checks.
pub fn with_sufficient_stack<T>(depth: usize, work: impl FnOnce() -> T) -> T {
    if depth % 32 == 31 { stacker::maybe_grow(3 << 20, 8 << 20, work) } else { work() }
}

/// Runs one step of a recursion whose depth has no limit, on a new stack segment if the present one is nearly full.
pub fn grow_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, work)
}

fn compute_bracket_depth(text: &str) -> usize {
    let depths = text.bytes().scan(0usize, |depth, byte| {
        match byte {
            b'(' | b'[' | b'{' => *depth += 1,
            b')' | b']' | b'}' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

/// A decimal or `0x` integer with an optional minus sign, wrapped to 128 bits. It ends at the first other character.
pub fn parse_leading_integer(text: &str) -> i128 {
    let magnitude = text.strip_prefix('-').unwrap_or(text);
    let (digits, radix) = magnitude.strip_prefix("0x").map_or((magnitude, 10), |hex| (hex, 16));
    let digits = digits.chars().map_while(|digit| digit.to_digit(radix));
    let value = digits.fold(0i128, |value, digit| value.wrapping_mul(radix.into()).wrapping_add(digit.into()));
    if text.starts_with('-') { value.wrapping_neg() } else { value }
}
