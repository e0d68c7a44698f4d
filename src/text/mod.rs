//! Spans, source locations, parser support and terminal-safe text.

mod escape;
mod interned;
mod location;
mod mapped;
mod parsing;
mod quoted;
mod source;
mod span;

pub use escape::escape_controls;
pub use interned::InternedStr;
pub use location::Location;
pub use mapped::MappedText;
pub use parsing::{
    MAX_DEPTH, STACK_BYTES, SyntaxError, grow_stack, parse_leading_integer, parse_with, with_sufficient_stack,
};
pub use quoted::{find_string_end, find_unescaped, split_string};
pub use source::SourceFile;
pub use span::Span;
