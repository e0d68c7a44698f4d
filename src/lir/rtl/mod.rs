//! Lowers RTL, from `expand` to the last pass. It holds all of RTL's semantics; `target` has each family's facts.
//!
//! Where RTL leaves a value undefined and the hardware does not, the lowering may give the hardware's value. Correct
//! code cannot depend on either.

mod arithmetic;
mod bits;
mod comparison;
mod destination;
mod error;
mod expression;
mod facts;
mod flags;
mod float_stack;
mod frame;
mod function;
mod insn;
mod jump_tables;
mod modes;
mod parameters;
mod patterns;
mod pool_constants;
mod preserved;
mod registers;
mod sequence;
mod stage;
mod symbols;
mod vector;

pub use function::lower_function;
pub use parameters::{ParameterPart, ParameterStorage, RecordedLocations};
pub use registers::{FLOAT_ARGUMENTS_FLAG, STACK_POINTER, get_machine_register};
pub use sequence::SequenceLowering;
pub use stage::get_stage;
