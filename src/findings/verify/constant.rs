//! GIMPLE's operators on bit patterns. The builder folds their lowering, so this has no semantics of its own.

use crate::arith::{BinaryOp, IntType, UnaryOp};
use crate::lir::FunctionBuilder;
use crate::lir::gimple::{lower_integer_binary, lower_integer_unary};

/// Both operands have the type `ty`, except a shift count. `None` if the result is undefined.
pub fn evaluate_binary(op: BinaryOp, ty: IntType, left: u128, right: u128) -> Option<u128> {
    let mut builder = FunctionBuilder::default();
    let right_width = if matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight) { u128::BITS } else { ty.bits };
    let (left, right) = (builder.constant(left, ty.bits), builder.constant(right, right_width));
    let result = lower_integer_binary(&mut builder, op, ty, left, right);
    builder.get_constant(result)
}

pub fn evaluate_unary(op: UnaryOp, ty: IntType, operand: u128) -> Option<u128> {
    let mut builder = FunctionBuilder::default();
    let operand = builder.constant(operand, ty.bits);
    let result = lower_integer_unary(&mut builder, op, ty, operand);
    builder.get_constant(result)
}
