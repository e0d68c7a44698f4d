//! Reads arbitrary C beside its dumps, where the compiler's own macros and the system headers are unavailable.

mod constants;
mod definitions;
mod directives;
mod expansion;
mod macro_table;
mod preprocessor;

pub use constants::{ConstantFinder, SourceConstant};
