//! Recognizes the insn sequences that `expand` emitted for divisions, multiplications and multiword operations.

mod branch_targets;
mod candidate;
mod compatibility;
mod condition;
mod exclusive;
mod expansion;
mod explicit;
mod gimple_operation;
mod insn_sequence;
mod lowering;
mod multiword;
mod scope;
mod search;
mod selector;
mod wide;

pub use expansion::{Expansion, ExpansionForm};
pub use gimple_operation::GimpleOperation;
pub use insn_sequence::InsnSequence;
pub use lowering::{Lowering, build_expansion_finding};
pub use scope::{Scope, StatementScopes};
pub use wide::find_wide_operation;
