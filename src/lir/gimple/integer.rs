//! GIMPLE's operators on integers. They wrap, check nothing and do not branch.

use crate::arith::{self, IntType, Rounding};
use crate::lir::builder::FunctionBuilder;
use crate::lir::instruction::Operand;
use crate::lir::operation::{BinaryOp, UnaryOp};

/// The result has the width of `operand`.
pub fn lower_integer_unary(
    builder: &mut FunctionBuilder,
    op: arith::UnaryOp,
    ty: IntType,
    operand: Operand,
) -> Operand {
    match op {
        arith::UnaryOp::Negate => builder.unary(UnaryOp::Negate, operand),
        arith::UnaryOp::BitNot => builder.unary(UnaryOp::Not, operand),
        arith::UnaryOp::TruthNot => {
            let is_zero = builder.binary_with_constant(BinaryOp::Equal, operand, 0);
            builder.resize(is_zero, ty.bits, false)
        }
        arith::UnaryOp::Abs => {
            let (is_negative, negated) = (test_negative(builder, ty, operand), builder.unary(UnaryOp::Negate, operand));
            builder.select(is_negative, negated, operand)
        }
    }
}

/// Both operands have the type `ty`, except that a shift or rotate count may have any width. So does the result, except
/// that a comparison gives one bit and a widening product twice as many.
pub fn lower_integer_binary(
    builder: &mut FunctionBuilder,
    op: arith::BinaryOp,
    ty: IntType,
    left: Operand,
    right: Operand,
) -> Operand {
    use arith::BinaryOp::*;
    let by_sign = |signed, unsigned| if ty.signed { signed } else { unsigned };
    let less = by_sign(BinaryOp::SignedLess, BinaryOp::UnsignedLess);
    let less_equal = by_sign(BinaryOp::SignedLessEqual, BinaryOp::UnsignedLessEqual);
    let direct = match op {
        Plus => BinaryOp::Add,
        Minus => BinaryOp::Subtract,
        Mult => BinaryOp::Multiply,
        Div(Rounding::Trunc | Rounding::Exact) => by_sign(BinaryOp::SignedDivide, BinaryOp::UnsignedDivide),
        Mod(Rounding::Trunc | Rounding::Exact) => by_sign(BinaryOp::SignedRemainder, BinaryOp::UnsignedRemainder),
        ShiftLeft => BinaryOp::ShiftLeft,
        ShiftRight => by_sign(BinaryOp::SignedShiftRight, BinaryOp::UnsignedShiftRight),
        RotateLeft => BinaryOp::RotateLeft,
        RotateRight => BinaryOp::RotateRight,
        BitAnd => BinaryOp::And,
        BitOr => BinaryOp::Or,
        BitXor => BinaryOp::Xor,
        Eq => BinaryOp::Equal,
        Ne => BinaryOp::NotEqual,
        Lt => less,
        Le => less_equal,
        Gt => return builder.binary(less, right, left),
        Ge => return builder.binary(less_equal, right, left),
        Min | Max => {
            let is_less = builder.binary(less, left, right);
            return if op == Min { builder.select(is_less, left, right) } else { builder.select(is_less, right, left) };
        }
        AndIf | OrIf => {
            let [left, right] = [left, right].map(|it| builder.binary_with_constant(BinaryOp::NotEqual, it, 0));
            let truth = builder.binary(if op == AndIf { BinaryOp::And } else { BinaryOp::Or }, left, right);
            return builder.resize(truth, ty.bits, false);
        }
        WidenMult | MultHighpart => {
            let [left, right] = [left, right].map(|operand| builder.resize(operand, 2 * ty.bits, ty.signed));
            let product = builder.binary(BinaryOp::Multiply, left, right);
            return if op == WidenMult { product } else { builder.extract(product, ty.bits, ty.bits) };
        }
        Div(rounding) => return lower_rounded_quotient(builder, rounding, ty, left, right),
        Mod(rounding) => {
            let quotient = lower_rounded_quotient(builder, rounding, ty, left, right);
            let multiple = builder.binary(BinaryOp::Multiply, quotient, right);
            return builder.binary(BinaryOp::Subtract, left, multiple);
        }
    };
    builder.binary(direct, left, right)
}

/// Returns one bit.
pub fn test_negative(builder: &mut FunctionBuilder, ty: IntType, operand: Operand) -> Operand {
    match ty.signed {
        true => builder.binary_with_constant(BinaryOp::SignedLess, operand, 0),
        false => builder.constant(0, 1),
    }
}

/// Each rounding either keeps the truncated quotient or moves it one step away from zero.
fn lower_rounded_quotient(
    builder: &mut FunctionBuilder,
    rounding: Rounding,
    ty: IntType,
    dividend: Operand,
    divisor: Operand,
) -> Operand {
    let [quotient, remainder] = [arith::BinaryOp::Div, arith::BinaryOp::Mod]
        .map(|op| lower_integer_binary(builder, op(Rounding::Trunc), ty, dividend, divisor));
    let signs = builder.binary(BinaryOp::Xor, dividend, divisor);
    let is_negative = test_negative(builder, ty, signs);
    let rounds_away = match rounding {
        Rounding::Floor => is_negative,
        Rounding::Ceil => builder.unary(UnaryOp::Not, is_negative),
        _ => {
            let [part, whole] =
                [remainder, divisor].map(|it| lower_integer_unary(builder, arith::UnaryOp::Abs, ty, it));
            let rest = builder.binary(BinaryOp::Subtract, whole, part);
            builder.binary(BinaryOp::UnsignedLessEqual, rest, part)
        }
    };
    let is_inexact = builder.binary_with_constant(BinaryOp::NotEqual, remainder, 0);
    let is_adjusted = builder.binary(BinaryOp::And, rounds_away, is_inexact);
    let [below, above] = [BinaryOp::Subtract, BinaryOp::Add].map(|op| builder.binary_with_constant(op, quotient, 1));
    let adjusted = builder.select(is_negative, below, above);
    builder.select(is_adjusted, adjusted, quotient)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rounding_matches_the_real_quotient() {
        let roundings = [
            (Rounding::Trunc, f64::trunc as fn(f64) -> f64),
            (Rounding::Floor, f64::floor),
            (Rounding::Ceil, f64::ceil),
            (Rounding::Round, f64::round),
        ];
        for ((rounding, round), ty) in itertools::iproduct!(roundings, [IntType::signed(4), IntType::unsigned(4)]) {
            for (left, right) in itertools::iproduct!(0..16, 1..16) {
                let builder = &mut FunctionBuilder::default();
                let [dividend, divisor] = [left, right].map(|bits| builder.constant(bits, 4));
                let results = [arith::BinaryOp::Div(rounding), arith::BinaryOp::Mod(rounding)].map(|op| {
                    let result = lower_integer_binary(builder, op, ty, dividend, divisor);
                    builder.get_constant(result)
                });
                let (left, right) = (ty.extend(left), ty.extend(right));
                let quotient = round(left as f64 / right as f64) as i128;
                let expected = [quotient, left - quotient * right].map(|value| Some(ty.truncate(value)));
                assert_eq!(results, expected, "{left} / {right} as {ty}, {rounding:?}");
            }
        }
    }
}
