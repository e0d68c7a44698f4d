//! Stands for everything outside the unit while a function runs on generated inputs.
//!
//! A [`TestCase`] has the arguments, the memory behind them and the results of unknown functions. Its parts are chosen
//! when the source first reads them, since only then is their type known. Every pass then gets the same case, and its
//! [`Effects`] are compared with the source's.

mod callees;
mod effects;
mod generator;
mod regions;
mod runtime;
mod test_case;

pub use callees::{CalleeKind, CalleeTable, describe_call};
pub use effects::{Difference, Effects, Pointee, Subject};
pub use generator::{CodeSite, Generator, Hints, Overlap};
pub use runtime::{Harness, MemoryAccess, UnknownCall};
pub use test_case::{BUFFER_MARGIN, InputValue, RegionKind, ScriptedCall, TestCase, format_pointer};
