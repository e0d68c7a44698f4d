//! Arithmetic as if in infinite precision, on operands and a result of any three integer types.

use super::integer::{lower_integer_unary, test_negative};
use crate::arith::{self, IntType};
use crate::lir::builder::FunctionBuilder;
use crate::lir::instruction::Operand;
use crate::lir::operation::{BinaryOp, MAX_WIDTH, UnaryOp};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExactOp {
    Add,
    Subtract,
    Multiply,
}

pub struct CheckedResult {
    pub wrapped: Operand,
    /// One bit: whether `wrapped` differs from the exact result.
    pub overflows: Operand,
    /// One bit: whether the exact result is below zero, provided that it overflows.
    pub is_negative: Operand,
}

pub fn lower_checked_arithmetic(
    builder: &mut FunctionBuilder,
    op: ExactOp,
    operands: [(Operand, IntType); 2],
    result_type: IntType,
) -> CheckedResult {
    let width = result_type.bits.max(operands[0].1.bits).max(operands[1].1.bits);
    let wide_type = |ty: IntType| IntType { bits: width, ..ty };
    let [left, right] = operands.map(|(operand, ty)| builder.resize(operand, width, ty.signed));
    let signs = operands.map(|(operand, ty)| test_negative(builder, ty, operand));
    let arithmetic = match op {
        ExactOp::Add => BinaryOp::Add,
        ExactOp::Subtract => BinaryOp::Subtract,
        ExactOp::Multiply => BinaryOp::Multiply,
    };
    let low = builder.binary(arithmetic, left, right);
    let wrapped = builder.resize(low, result_type.bits, false);
    if op == ExactOp::Multiply {
        let [left, right] = [(left, operands[0].1), (right, operands[1].1)]
            .map(|(operand, ty)| lower_integer_unary(builder, arith::UnaryOp::Abs, wide_type(ty), operand));
        let is_negative = builder.binary(BinaryOp::Xor, signs[0], signs[1]);
        let greatest = u128::MAX.unbounded_shr(MAX_WIDTH - result_type.bits + u32::from(result_type.signed));
        let [below, above] =
            [if result_type.signed { greatest + 1 } else { 0 }, greatest].map(|it| builder.constant(it, width));
        let (limit, magnitude) = (builder.select(is_negative, below, above), builder.binary(arithmetic, left, right));
        let exceeds_width = builder.binary(BinaryOp::UnsignedMultiplyOverflows, left, right);
        let exceeds_limit = builder.binary(BinaryOp::UnsignedLess, limit, magnitude);
        return CheckedResult {
            wrapped,
            overflows: builder.binary(BinaryOp::Or, exceeds_width, exceeds_limit),
            is_negative,
        };
    }
    // Two more bits above `low` hold any sum or difference.
    let carry = builder.binary(BinaryOp::UnsignedLess, if op == ExactOp::Add { low } else { left }, right);
    let [left_high, right_high] = signs.map(|sign| builder.resize(sign, 2, true));
    let (high, carry) = (builder.binary(arithmetic, left_high, right_high), builder.resize(carry, 2, false));
    let high = builder.binary(arithmetic, high, carry);
    let (extended, sign) =
        (builder.resize(wrapped, width, result_type.signed), test_negative(builder, result_type, wrapped));
    let expected_high = builder.resize(sign, 2, true);
    let fits =
        [(low, extended), (high, expected_high)].map(|(exact, kept)| builder.binary(BinaryOp::Equal, exact, kept));
    let fits = builder.binary(BinaryOp::And, fits[0], fits[1]);
    CheckedResult { wrapped, overflows: builder.unary(UnaryOp::Not, fits), is_negative: builder.extract(high, 1, 1) }
}

/// Gives the nearest value of `result_type` to the exact result.
pub fn lower_saturating_arithmetic(
    builder: &mut FunctionBuilder,
    op: ExactOp,
    operands: [(Operand, IntType); 2],
    result_type: IntType,
) -> Operand {
    let result = lower_checked_arithmetic(builder, op, operands, result_type);
    let greatest = result_type.mask() >> u32::from(result_type.signed);
    let [least, greatest] = [!greatest, greatest].map(|bits| builder.constant(bits, result_type.bits));
    let bound = builder.select(result.is_negative, least, greatest);
    builder.select(result.overflows, bound, result.wrapped)
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::*;

    #[test]
    fn overflow_and_saturation_match_exact_arithmetic_for_mixed_types() {
        let types = [IntType::signed(3), IntType::unsigned(3), IntType::signed(2), IntType::unsigned(2)];
        let ops = [ExactOp::Add, ExactOp::Subtract, ExactOp::Multiply];
        for (op, left_type, right_type, ty) in iproduct!(ops, types, types, types) {
            for (left, right) in iproduct!(0..=left_type.mask(), 0..=right_type.mask()) {
                let builder = &mut FunctionBuilder::default();
                let operands =
                    [(left, left_type), (right, right_type)].map(|(bits, ty)| (builder.constant(bits, ty.bits), ty));
                let checked = lower_checked_arithmetic(builder, op, operands, ty);
                let saturated = lower_saturating_arithmetic(builder, op, operands, ty);
                let (left, right) = (left_type.extend(left), right_type.extend(right));
                let exact = [left + right, left - right, left * right][op as usize];
                let nearest = (0..=ty.mask()).min_by_key(|&bits| (ty.extend(bits) - exact).abs()).unwrap();
                let expected = [ty.truncate(exact), (ty.extend(nearest) != exact).into(), nearest].map(Some);
                let actual = [checked.wrapped, checked.overflows, saturated].map(|it| builder.get_constant(it));
                assert_eq!(actual, expected, "{op:?} of {left} and {right} as {ty}");
            }
        }
    }
}
