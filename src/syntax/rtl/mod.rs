//! RTL: expressions and insns, with their parsers and printers.

mod attributes;
mod code;
mod compact;
mod expr;
mod flow;
mod frame_log;
mod insn;
mod mode;
mod note;
mod parse;
mod print;
mod sample;

pub use attributes::{Flags, MemoryAttributes, Register};
pub use code::Code;
pub use expr::{Atom, Expr, Promotion, Uid};
pub use frame_log::{Elimination, find_frame_comment_value, parse_eliminations};
pub use insn::{Insn, InsnKind, JumpLabel, RegNote};
pub use mode::{FloatMode, Mode, ScalarMode};
pub use note::{NoteKind, RegNoteKind};
pub use parse::{parse_expr, parse_insn, parse_slim_insn};
pub use sample::RtlSample;
