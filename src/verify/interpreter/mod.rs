//! Runs lowered functions.
//!
//! `dispatch` executes the common cases as compact bytecode, `step` every other instruction, and `calls` the transfers
//! between functions.

mod bytecode;
mod calls;
mod convention;
mod dispatch;
mod frame;
mod linker;
mod passing;
mod step;
mod trace;
mod variadic;
mod violation;

pub use bytecode::Bytecode;
pub use calls::{Interpreter, StackEntry};
pub use linker::Module;
pub use trace::{Trace, TraceStep};
