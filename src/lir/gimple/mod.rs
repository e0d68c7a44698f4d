//! Lowers one function at one GIMPLE pass. No file uses one of a later row.
//!
//! | files | job |
//! |---|---|
//! | `rvalue`, `emitter` | the types of values, and the rules in force |
//! | `integer`, `scalar`, `overflow`, `complex`, `bits`, `memory` | operations on scalars, and their representation |
//! | `operator`, `vector`, `intrinsic`, `bit_count`, `builtin` | tree codes and built-in functions on values |
//! | `signature`, `storage`, `globals`, `context`, `reference`, `expression` | from names and trees to values |
//! | `destination`, `padding`, `variadic`, `masked`, `atomic`, `argument`, `call`, `statement` | statements |
//! | `control`, `function` | blocks, PHIs and cleanups |

mod argument;
mod atomic;
mod bit_count;
mod bits;
mod builtin;
mod call;
mod complex;
mod context;
mod control;
mod destination;
mod emitter;
mod expression;
mod function;
mod globals;
mod integer;
mod intrinsic;
mod masked;
mod memory;
mod operator;
mod overflow;
mod padding;
mod reference;
mod rvalue;
mod scalar;
mod signature;
mod statement;
mod storage;
mod variadic;
mod vector;

pub use function::lower_function;
pub use integer::{lower_integer_binary, lower_integer_unary};
pub use rvalue::Scalar;
pub use signature::{Signature, find_signature};
