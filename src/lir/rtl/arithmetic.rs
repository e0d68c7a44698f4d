//! The arithmetic and conversion codes, on one lane.

use super::comparison::compare;
use super::modes::Element;
use crate::lir::builder::FunctionBuilder;
use crate::lir::instruction::{Operand, Violation};
use crate::lir::operation::{BinaryOp, FloatFormat, FloatOp, MAX_WIDTH, Rounding, UnaryOp, get_mask};
use crate::syntax::rtl::Code;
use crate::target::ShiftCount;

/// An RTL code with the types of its result and of its first operand.
#[derive(Clone, Copy)]
pub struct Operation<'c> {
    pub code: &'c Code,
    pub result: Element,
    pub operand: Element,
    pub shift_count: ShiftCount,
}

impl Operation<'_> {
    /// Returns `None` if the code does not apply to these types and operands.
    pub fn apply(self, builder: &mut FunctionBuilder, operands: &[Operand]) -> Option<Operand> {
        use Element::{Float, Integer};
        let is_signed = !matches!(self.code, Code::UnsignedFloat | Code::UnsignedFix);
        match (self.code, self.result, self.operand, operands) {
            (Code::Float | Code::UnsignedFloat, Float(format), Integer(_), [_]) => {
                Some(builder.float(FloatOp::FromInteger { is_signed }, format, operands))
            }
            (Code::Fix | Code::UnsignedFix, Integer(width), Float(format), &[value]) => {
                Some(builder.float_to_integer(format, value, width, is_signed))
            }
            (Code::FloatExtend | Code::FloatTruncate, Float(result), Float(format), [_]) => {
                Some(builder.float(FloatOp::ConvertTo(result), format, operands))
            }
            (code, Float(result), Float(format), _) if result == format => apply_float(builder, code, format, operands),
            (code, Integer(width), Integer(_), &[value]) => apply_unary(builder, code, value, width),
            (code, Integer(width), Integer(operand_width), &[left, right]) if width == operand_width => {
                apply_binary(builder, code, left, right, self.shift_count)
            }
            _ => None,
        }
    }
}

fn apply_float(
    builder: &mut FunctionBuilder,
    code: &Code,
    format: FloatFormat,
    operands: &[Operand],
) -> Option<Operand> {
    let sign = 1 << (format.width() - 1);
    let op = match (code, operands) {
        (Code::Neg, &[value]) => return Some(builder.binary_with_constant(BinaryOp::Xor, value, sign)),
        (Code::Abs, &[value]) => return Some(builder.binary_with_constant(BinaryOp::And, value, !sign)),
        (Code::Copysign, &[magnitude, source]) => {
            let magnitude = builder.binary_with_constant(BinaryOp::And, magnitude, !sign);
            let sign = builder.binary_with_constant(BinaryOp::And, source, sign);
            return Some(builder.binary(BinaryOp::Or, magnitude, sign));
        }
        (Code::Plus, [_, _]) => FloatOp::Add,
        (Code::Minus, [_, _]) => FloatOp::Subtract,
        (Code::Mult, [_, _]) => FloatOp::Multiply,
        (Code::Div, [_, _]) => FloatOp::Divide,
        (Code::Smin, [_, _]) => FloatOp::Minimum,
        (Code::Smax, [_, _]) => FloatOp::Maximum,
        (Code::Sqrt, [_]) => FloatOp::SquareRoot,
        (Code::Fix, [_]) => FloatOp::RoundToIntegral(Rounding::TowardZero),
        (Code::Fma, [_, _, _]) => FloatOp::FusedMultiplyAdd,
        _ => return None,
    };
    Some(builder.float(op, format, operands))
}

fn apply_unary(builder: &mut FunctionBuilder, code: &Code, value: Operand, width: u32) -> Option<Operand> {
    let operand_width = builder.get_width(value);
    let zero = builder.constant(0, operand_width);
    let result = match code {
        Code::SignExtend => return Some(builder.resize(value, width, true)),
        Code::ZeroExtend | Code::Truncate => value,
        Code::SsTruncate => saturate(builder, value, width, true),
        Code::UsTruncate => {
            let maximum = builder.constant(get_mask(width), operand_width);
            select_if(builder, &Code::Ltu, value, maximum)?
        }
        Code::Not => builder.unary(UnaryOp::Not, value),
        Code::Neg => builder.unary(UnaryOp::Negate, value),
        Code::SsNeg => apply_saturating(builder, BinaryOp::Subtract, zero, value, true)?,
        Code::Abs | Code::SsAbs => {
            let negation =
                apply_unary(builder, if *code == Code::Abs { &Code::Neg } else { &Code::SsNeg }, value, width)?;
            let is_negative = builder.binary(BinaryOp::SignedLess, value, zero);
            builder.select(is_negative, negation, value)
        }
        Code::Bswap => builder.unary(UnaryOp::SwapBytes, value),
        Code::Bitreverse => builder.unary(UnaryOp::ReverseBits, value),
        Code::Clz => builder.unary(UnaryOp::CountLeadingZeros, value),
        Code::Ctz => builder.unary(UnaryOp::CountTrailingZeros, value),
        Code::Popcount => builder.unary(UnaryOp::CountOnes, value),
        Code::Parity => {
            let count = builder.unary(UnaryOp::CountOnes, value);
            builder.binary_with_constant(BinaryOp::And, count, 1)
        }
        Code::Ffs => {
            let index = builder.unary(UnaryOp::CountTrailingZeros, value);
            let position = builder.binary_with_constant(BinaryOp::Add, index, 1);
            let is_zero = builder.binary(BinaryOp::Equal, value, zero);
            builder.select(is_zero, zero, position)
        }
        Code::Clrsb => {
            let signs = builder.binary_with_constant(BinaryOp::SignedShiftRight, value, (operand_width - 1).into());
            let magnitude = builder.binary(BinaryOp::Xor, value, signs);
            let count = builder.unary(UnaryOp::CountLeadingZeros, magnitude);
            builder.binary_with_constant(BinaryOp::Subtract, count, 1)
        }
        _ => return None,
    };
    Some(builder.resize(result, width, false))
}

fn apply_binary(
    builder: &mut FunctionBuilder,
    code: &Code,
    left: Operand,
    right: Operand,
    shift_count: ShiftCount,
) -> Option<Operand> {
    let op = match code {
        Code::Plus => BinaryOp::Add,
        Code::Minus => BinaryOp::Subtract,
        Code::Mult => BinaryOp::Multiply,
        Code::And => BinaryOp::And,
        Code::Ior => BinaryOp::Or,
        Code::Xor => BinaryOp::Xor,
        Code::Rotate => BinaryOp::RotateLeft,
        Code::Rotatert => BinaryOp::RotateRight,
        Code::Div => BinaryOp::SignedDivide,
        Code::Udiv => BinaryOp::UnsignedDivide,
        Code::Mod => BinaryOp::SignedRemainder,
        Code::Umod => BinaryOp::UnsignedRemainder,
        Code::Ashift => return Some(shift(builder, BinaryOp::ShiftLeft, left, right, shift_count)),
        Code::Ashiftrt => return Some(shift(builder, BinaryOp::SignedShiftRight, left, right, shift_count)),
        Code::Lshiftrt => return Some(shift(builder, BinaryOp::UnsignedShiftRight, left, right, shift_count)),
        Code::Smin => return select_if(builder, &Code::Lt, left, right),
        Code::Smax => return select_if(builder, &Code::Gt, left, right),
        Code::Umin => return select_if(builder, &Code::Ltu, left, right),
        Code::Umax => return select_if(builder, &Code::Gtu, left, right),
        Code::SsPlus | Code::UsPlus => {
            return apply_saturating(builder, BinaryOp::Add, left, right, *code == Code::SsPlus);
        }
        Code::SsMinus | Code::UsMinus => {
            return apply_saturating(builder, BinaryOp::Subtract, left, right, *code == Code::SsMinus);
        }
        Code::SsMult => return apply_saturating(builder, BinaryOp::Multiply, left, right, true),
        Code::SmulHighpart | Code::UmulHighpart => {
            let product = apply_widened(builder, BinaryOp::Multiply, left, right, *code == Code::SmulHighpart)?;
            let width = builder.get_width(left);
            return Some(builder.extract(product, width, width));
        }
        _ => return None,
    };
    if matches!(code, Code::Div | Code::Udiv | Code::Mod | Code::Umod) {
        let zero = builder.constant(0, builder.get_width(right));
        builder.undefined_if(BinaryOp::Equal, right, zero, Violation::DivisionByZero);
    }
    Some(builder.binary(op, left, right))
}

pub fn shift(builder: &mut FunctionBuilder, op: BinaryOp, value: Operand, count: Operand, rule: ShiftCount) -> Operand {
    let (width, is_signed) = (builder.get_width(value), op == BinaryOp::SignedShiftRight);
    match rule {
        _ if builder.get_constant(count).is_some_and(|count| count < width.into()) => builder.binary(op, value, count),
        ShiftCount::Undefined => builder.binary(op, value, count),
        ShiftCount::Masked => {
            let count = builder.binary_with_constant(BinaryOp::And, count, (width.max(32) - 1).into());
            let value = builder.resize(value, width.max(32), is_signed);
            let result = builder.binary(op, value, count);
            builder.resize(result, width, false)
        }
        ShiftCount::Saturated(count_width) => {
            let count = builder.resize(count, count_width, false);
            let is_in_range = builder.binary_with_constant(BinaryOp::UnsignedLess, count, width.into());
            let filler = match is_signed {
                true => builder.binary_with_constant(op, value, (width - 1).into()),
                false => builder.constant(0, width),
            };
            let result = builder.binary(op, value, count);
            builder.select(is_in_range, result, filler)
        }
    }
}

/// Gives `left` if the integer comparison `code` holds, and otherwise `right`.
fn select_if(builder: &mut FunctionBuilder, code: &Code, left: Operand, right: Operand) -> Option<Operand> {
    let condition = compare(builder, code, Element::Integer(builder.get_width(left)), left, right)?;
    Some(builder.select(condition, left, right))
}

/// Applies `op` in twice the width.
fn apply_widened(
    builder: &mut FunctionBuilder,
    op: BinaryOp,
    left: Operand,
    right: Operand,
    is_signed: bool,
) -> Option<Operand> {
    let width = Some(2 * builder.get_width(left)).filter(|&width| width <= MAX_WIDTH)?;
    let [left, right] = [left, right].map(|operand| builder.resize(operand, width, is_signed));
    Some(builder.binary(op, left, right))
}

fn apply_saturating(
    builder: &mut FunctionBuilder,
    op: BinaryOp,
    left: Operand,
    right: Operand,
    is_signed: bool,
) -> Option<Operand> {
    let exact = apply_widened(builder, op, left, right, is_signed)?;
    Some(saturate(builder, exact, builder.get_width(left), is_signed))
}

/// Narrows the signed `value` to the nearest signed or unsigned integer of `width` bits.
pub fn saturate(builder: &mut FunctionBuilder, value: Operand, width: u32, is_signed: bool) -> Operand {
    let maximum = get_mask(width - u32::from(is_signed));
    let bounds = [if is_signed { !maximum } else { 0 }, maximum];
    let [minimum, maximum] = bounds.map(|bound| builder.constant(bound, builder.get_width(value)));
    let is_below = builder.binary(BinaryOp::SignedLess, value, minimum);
    let is_above = builder.binary(BinaryOp::SignedLess, maximum, value);
    let raised = builder.select(is_below, minimum, value);
    let clamped = builder.select(is_above, maximum, raised);
    builder.resize(clamped, width, false)
}
