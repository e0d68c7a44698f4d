//! Detects constant folding: integer arithmetic that the compiler evaluated at compile time.
//!
//! A literal, or a constant that is only copied, is not a fold. A fold requires an eliminated operator whose result
//! appears in the dump or follows from operands that do.

mod chain;
mod copies;
mod detected;
mod detector;
mod evaluator;
mod front_end;
mod generic_constant;
mod gimple;
mod inlining;
mod literal;
mod operation;
mod reassociation;
mod rtl;
mod size_of;
mod substitution;
mod transition;

pub use detector::start_search;
