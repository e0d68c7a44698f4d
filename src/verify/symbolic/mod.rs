//! Turns all that a loop-free call does into terms over its inputs, at any pass.
//!
//! The unit's own callees are followed. A call of any other function extends the history, a token that depends on the
//! callee, its arguments and the byte at one arbitrary address. Two passes that end with the same history for every such
//! address have made the same calls on the same memory.

mod addresses;
mod calls;
mod execution;
mod machine;
mod memory;
mod run;
mod statics;
mod transfer;

pub use execution::{SymbolicBehavior, SymbolicExecutor};
