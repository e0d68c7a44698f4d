//! Operators and conversions on one scalar of any type, with the checks for undefined behavior.

use super::emitter::Emitter;
use super::integer::{lower_integer_binary, lower_integer_unary};
use super::rvalue::{Lowered, Scalar, Unsupported};
use crate::arith::{self, IntType};
use crate::lir::float;
use crate::lir::instruction::{Operand, Violation};
use crate::lir::operation::{BinaryOp, FloatFormat, FloatOp, Rounding, UnaryOp, get_mask};
use crate::lir::value::Value;
use crate::syntax::tree::{NodeKind, TreeCode};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// One of C's six operators.
    Plain(arith::BinaryOp),
    /// The negation of an operator, which holds for a NaN: `u<` is not `>=`.
    Negated(arith::BinaryOp),
    Unordered,
    Ordered,
    LessOrGreater,
    UnorderedOrEqual,
}

impl Comparison {
    pub fn from_node_kind(kind: &NodeKind) -> Option<Comparison> {
        use arith::BinaryOp::{Ge, Gt, Le, Lt};
        Some(match kind {
            NodeKind::Binary(op) if op.is_comparison() => Comparison::Plain(*op),
            NodeKind::Other(TreeCode::UnltExpr) => Comparison::Negated(Ge),
            NodeKind::Other(TreeCode::UnleExpr) => Comparison::Negated(Gt),
            NodeKind::Other(TreeCode::UngtExpr) => Comparison::Negated(Le),
            NodeKind::Other(TreeCode::UngeExpr) => Comparison::Negated(Lt),
            NodeKind::Other(TreeCode::UnorderedExpr) => Comparison::Unordered,
            NodeKind::Other(TreeCode::OrderedExpr) => Comparison::Ordered,
            NodeKind::Other(TreeCode::LtgtExpr) => Comparison::LessOrGreater,
            NodeKind::Other(TreeCode::UneqExpr) => Comparison::UnorderedOrEqual,
            _ => return None,
        })
    }
}

pub fn lower_unary(emitter: &mut Emitter, op: arith::UnaryOp, scalar: Scalar, operand: Operand) -> Lowered<Operand> {
    use arith::UnaryOp::{Abs, Negate};
    let sign_bit = 1 << (scalar.width() - 1);
    Ok(match (op, scalar) {
        (Negate, Scalar::Float(..)) => emitter.binary_with_constant(BinaryOp::Xor, operand, sign_bit),
        (Abs, Scalar::Float(..)) => emitter.binary_with_constant(BinaryOp::And, operand, !sign_bit),
        _ => {
            if matches!(op, Negate | Abs) && emitter.checks_overflow(scalar) {
                let zero = emitter.constant(0, scalar.width());
                emitter.undefined_if(BinaryOp::SignedSubtractOverflows, zero, operand, Violation::Overflow);
            }
            let operand = if op == Abs { require_known_sign(emitter, scalar, operand) } else { operand };
            lower_integer_unary(emitter, op, scalar.to_int_type()?, operand)
        }
    })
}

/// Takes the operands of [`lower_integer_binary`], or floating-point ones.
pub fn lower_binary(
    emitter: &mut Emitter,
    op: arith::BinaryOp,
    scalar: Scalar,
    mut left: Operand,
    mut right: Operand,
) -> Lowered<Operand> {
    use arith::BinaryOp::*;
    if let Some(format) = scalar.as_format() {
        return lower_float_binary(emitter, op, format, left, right);
    }
    let (ty, checks_overflow) = (scalar.to_int_type()?, emitter.checks_overflow(scalar));
    let mut check_overflow = |predicate| emitter.undefined_if(predicate, left, right, Violation::Overflow);
    match op {
        Plus if checks_overflow => check_overflow(BinaryOp::SignedAddOverflows),
        Minus if checks_overflow => check_overflow(BinaryOp::SignedSubtractOverflows),
        Mult if checks_overflow => check_overflow(BinaryOp::SignedMultiplyOverflows),
        Div(_) | Mod(_) => check_division(emitter, ty, checks_overflow, left, right),
        ShiftLeft | ShiftRight if emitter.options.checks_source_rules => {
            // Every width fits in 8 bits, where a negative count is a large one.
            let count_width = emitter.get_width(right).max(8);
            let (width, count) =
                (emitter.constant(ty.bits.into(), count_width), emitter.resize(right, count_width, false));
            emitter.undefined_if(BinaryOp::UnsignedLessEqual, width, count, Violation::ShiftCount);
        }
        _ => {}
    }
    check_input_rules(emitter, op, scalar, left, right);
    if matches!(op, Div(_) | Mod(_) | Min | Max | Lt | Le | Gt | Ge | WidenMult | MultHighpart | ShiftRight) {
        left = require_known_sign(emitter, scalar, left);
        right = if op == ShiftRight { right } else { require_known_sign(emitter, scalar, right) };
    }
    Ok(lower_integer_binary(emitter, op, ty, left, right))
}

fn check_input_rules(emitter: &mut Emitter, op: arith::BinaryOp, scalar: Scalar, left: Operand, right: Operand) {
    match (op, scalar) {
        (arith::BinaryOp::Plus, Scalar::Pointer(_)) => emitter.check_input_rule("a pointer wraps around", |builder| {
            let sum = builder.binary(BinaryOp::Add, left, right);
            let is_lower = builder.binary(BinaryOp::UnsignedLess, sum, left);
            let is_negative = builder.binary_with_constant(BinaryOp::SignedLess, right, 0);
            builder.binary(BinaryOp::Xor, is_lower, is_negative)
        }),
        (arith::BinaryOp::Div(arith::Rounding::Exact), _) => {
            emitter.check_input_rule("pointers into different arrays are subtracted", |builder| {
                let op = if scalar.is_signed() { BinaryOp::SignedRemainder } else { BinaryOp::UnsignedRemainder };
                let remainder = builder.binary(op, left, right);
                builder.binary_with_constant(BinaryOp::NotEqual, remainder, 0)
            });
        }
        (arith::BinaryOp::RotateLeft | arith::BinaryOp::RotateRight, _) => {
            emitter.check_input_rule("a rotate count is the width or more", |builder| {
                let count = builder.resize(right, builder.get_width(right).max(8), false);
                let is_valid = builder.binary_with_constant(BinaryOp::UnsignedLess, count, scalar.width().into());
                builder.unary(UnaryOp::Not, is_valid)
            });
        }
        _ => {}
    }
}

fn check_division(emitter: &mut Emitter, ty: IntType, checks_overflow: bool, dividend: Operand, divisor: Operand) {
    let zero = emitter.constant(0, ty.bits);
    emitter.undefined_if(BinaryOp::Equal, divisor, zero, Violation::DivisionByZero);
    if checks_overflow && emitter.get_constant(divisor).is_none_or(|bits| bits == ty.mask()) {
        let from_least = emitter.binary_with_constant(BinaryOp::Xor, dividend, 1 << (ty.bits - 1));
        let from_minus_one = emitter.unary(UnaryOp::Not, divisor);
        let difference = emitter.binary(BinaryOp::Or, from_least, from_minus_one);
        emitter.undefined_if(BinaryOp::Equal, difference, zero, Violation::DivisionOverflow);
    }
}

/// A `char` of unknown sign has a known value only below 128.
fn require_known_sign(emitter: &mut Emitter, scalar: Scalar, operand: Operand) -> Operand {
    if scalar != Scalar::CharOfUnknownSign {
        return operand;
    }
    let (sign, unknown) = (emitter.extract_sign(operand), emitter.unknown(8, "the sign of `char`"));
    emitter.select(sign, unknown, operand)
}

fn lower_float_binary(
    emitter: &mut Emitter,
    op: arith::BinaryOp,
    format: FloatFormat,
    left: Operand,
    right: Operand,
) -> Lowered<Operand> {
    use arith::BinaryOp::*;
    if emitter.semantics.is_none_or(|semantics| semantics.has_inexact_math) {
        emitter.assume("exact floating-point arithmetic, which the compiler's flags may not require");
    }
    let (direct, operands) = match op {
        Plus => (FloatOp::Add, [left, right]),
        Minus => (FloatOp::Subtract, [left, right]),
        Mult => (FloatOp::Multiply, [left, right]),
        Div(_) => (FloatOp::Divide, [left, right]),
        Eq => (FloatOp::Equal, [left, right]),
        Lt => (FloatOp::Less, [left, right]),
        Le => (FloatOp::LessEqual, [left, right]),
        Gt => (FloatOp::Less, [right, left]),
        Ge => (FloatOp::LessEqual, [right, left]),
        Ne => {
            let is_equal = emitter.float(FloatOp::Equal, format, &[left, right]);
            return Ok(emitter.unary(UnaryOp::Not, is_equal));
        }
        Min | Max => {
            let is_left = emitter.float(FloatOp::Less, format, &if op == Min { [left, right] } else { [right, left] });
            return Ok(emitter.select(is_left, left, right));
        }
        _ => return Err(Unsupported::new(format_args!("`{}` on floating-point values", op.symbol()))),
    };
    Ok(emitter.float(direct, format, &operands))
}

/// Returns one bit.
pub fn lower_comparison(
    emitter: &mut Emitter,
    comparison: Comparison,
    scalar: Scalar,
    left: Operand,
    right: Operand,
) -> Lowered<Operand> {
    let opposite = match comparison {
        Comparison::Plain(op) => return lower_binary(emitter, op, scalar, left, right),
        Comparison::Unordered => return Ok(emitter.float(FloatOp::Unordered, scalar.to_format()?, &[left, right])),
        Comparison::LessOrGreater => {
            let is_less = lower_binary(emitter, arith::BinaryOp::Lt, scalar, left, right)?;
            let is_greater = lower_binary(emitter, arith::BinaryOp::Gt, scalar, left, right)?;
            return Ok(emitter.binary(BinaryOp::Or, is_less, is_greater));
        }
        Comparison::Negated(op) => Comparison::Plain(op),
        Comparison::Ordered => Comparison::Unordered,
        Comparison::UnorderedOrEqual => Comparison::LessOrGreater,
    };
    let holds = lower_comparison(emitter, opposite, scalar, left, right)?;
    Ok(emitter.unary(UnaryOp::Not, holds))
}

/// Converts the value of `operand`, as a cast does.
pub fn convert_scalar(emitter: &mut Emitter, operand: Operand, from: Scalar, to: Scalar) -> Operand {
    match (from.as_format(), to.as_format()) {
        (Some(old), Some(new)) if old == new => operand,
        (Some(old), Some(new)) => match emitter.get_constant(operand) {
            Some(bits) => emitter.constant(float::convert(bits, old, new), new.width()),
            None => emitter.float(FloatOp::ConvertTo(new), old, &[operand]),
        },
        (Some(format), None) => {
            if emitter.options.checks_source_rules && to != Scalar::CharOfUnknownSign {
                check_float_conversion(emitter, operand, format, to);
            }
            emitter.float_to_integer(format, operand, to.width(), to.is_signed())
        }
        (None, Some(format)) => {
            let operand = require_known_sign(emitter, from, operand);
            emitter.float(FloatOp::FromInteger { is_signed: from.is_signed() }, format, &[operand])
        }
        (None, None) => {
            let operand = if to.width() > from.width() { require_known_sign(emitter, from, operand) } else { operand };
            emitter.resize(operand, to.width(), from.is_signed())
        }
    }
}

/// Both bounds are powers of two or zero, so they are exact unless they are infinite.
fn check_float_conversion(emitter: &mut Emitter, operand: Operand, format: FloatFormat, to: Scalar) {
    let Some(one) =
        float::apply(FloatOp::FromInteger { is_signed: false }, format, &[Value::new(1, 8)], format.width())
    else {
        return;
    };
    let limit = float::scale_by_power_of_two(one, (to.width() - u32::from(to.is_signed())) as i32, format);
    let least = if to.is_signed() { limit | !get_mask(format.width() - 1) } else { 0 };
    let [least, limit] = [least, limit].map(|bits| emitter.constant(bits, format.width()));
    let whole = emitter.float(FloatOp::RoundToIntegral(Rounding::TowardZero), format, &[operand]);
    let is_above = emitter.float(FloatOp::LessEqual, format, &[least, whole]);
    let is_below = emitter.float(FloatOp::Less, format, &[whole, limit]);
    let (fits, zero) = (emitter.binary(BinaryOp::And, is_above, is_below), emitter.constant(0, 1));
    emitter.undefined_if(BinaryOp::Equal, fits, zero, Violation::FloatConversion);
}
