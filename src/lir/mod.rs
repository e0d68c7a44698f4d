//! The low-level IR: one small typed bit-vector language, to which both GIMPLE and RTL are lowered.
//!
//! - Every operand is a bit vector of 1 to 128 bits. A lowering splits anything wider into lanes or words, or keeps it
//!   in memory.
//! - Variables are mutable, so a PHI is a copy on an edge. Each starts undefined.
//! - Each bit is defined or not. Computing with undefined bits is harmless; the interpreter stops only when a branch, an
//!   address, a library call or the result depends on one.
//! - Operations wrap. Undefined behavior is explicit, in [`Instruction::UndefinedIf`] and in invalid memory accesses.
//! - What a dump does not state is explicit too, and never leads to a blamed pass: see [`Instruction::Unknown`],
//!   [`Instruction::Assume`] and [`Instruction::Unsupported`].
//!
//! A function from GIMPLE passes values in [`Argument`]s. One from RTL has none: it passes them in machine registers,
//! which all functions share, and on the stack. At its [`Call`] the stack pointer is what the call insn sees, so on a
//! target whose calls push a return address, the callee does that.

mod aliasing;
mod builder;
pub mod float;
mod format;
mod function;
pub mod gimple;
pub mod image;
mod instruction;
mod operation;
pub mod rtl;
mod simplify;
pub mod terms;
mod value;

pub use aliasing::AliasClass;
pub use builder::FunctionBuilder;
pub use format::format_value;
pub use function::{Block, BlockId, Function, LoweringOptions, Statement, SwitchCase, Terminator};
pub use image::Image;
pub use instruction::{
    Access, Argument, ArgumentClass, Call, Content, Instruction, MachineRegister, Operand, OperandInfo, OperandKind,
    Symbol, ValueFormat, Violation,
};
pub use operation::{BinaryOp, FloatFormat, FloatOp, MAX_WIDTH, Rounding, UnaryOp, get_mask, sign_extend};
pub use value::Value;
