//! The operators that apply to scalars, complex numbers and vectors alike, and the typing of constants.
//!
//! In each function, `expected` is the type of the result, if the statement's destination has a known one.

use super::complex::{divide_complex, multiply_complex};
use super::emitter::Emitter;
use super::integer::lower_integer_binary;
use super::rvalue::{Lowered, Rvalue, Scalar, Shape, Unsupported, ValueType, require_type};
use super::scalar::{Comparison, convert_scalar, lower_binary, lower_comparison, lower_unary};
use crate::arith::{BinaryOp, UnaryOp};
use crate::lir::instruction::Operand;
use crate::lir::operation;

/// Converts each lane, as a cast does.
pub fn convert_lanes(emitter: &mut Emitter, value: &Rvalue, to: Scalar) -> Rvalue {
    let lanes = value.lanes.iter().map(|&lane| convert_scalar(emitter, lane, value.ty.element, to));
    Rvalue::new(value.ty.with_element(to), lanes)
}

/// Gives a constant the type `ty`. Any other value must already have a type of the same representation.
pub fn coerce_value(emitter: &mut Emitter, value: Rvalue, ty: ValueType) -> Lowered<Rvalue> {
    let (from, to) = (value.ty.element, ty.element);
    if value.is_literal && (from.as_format().is_some() == to.as_format().is_some() || value.lanes.is_empty()) {
        let mut converted = convert_lanes(emitter, &value, to);
        // A constructor may omit the zeros at its end.
        if let (Shape::Vector(count), Shape::Vector(_) | Shape::Complex) = (value.ty.shape, ty.shape)
            && count < ty.lane_count()
        {
            converted.lanes.resize(ty.lane_count() as usize, emitter.constant(0, to.width()));
            converted.ty = ty;
        }
        if converted.ty == ty {
            return Ok(converted);
        }
    } else if (value.ty.shape, from.width(), from.as_format()) == (ty.shape, to.width(), to.as_format()) {
        return Ok(Rvalue { ty, ..value });
    }
    Err(Unsupported::new("a value whose type differs from what the dump implies"))
}

/// Gives the operands that have one type that of the first typed one, or else `fallback`.
pub fn unify_values<const N: usize>(
    emitter: &mut Emitter,
    mut values: [Rvalue; N],
    fallback: Option<ValueType>,
) -> Lowered<[Rvalue; N]> {
    if let Some(ty) = values.iter().find(|value| !value.is_literal).map(|value| value.ty).or(fallback) {
        for value in values.iter_mut().filter(|value| value.is_literal || value.ty != ty) {
            *value = coerce_value(emitter, value.clone(), ty)?;
        }
    }
    Ok(values)
}

pub fn apply_unary(
    emitter: &mut Emitter,
    op: UnaryOp,
    operand: Rvalue,
    expected: Option<ValueType>,
) -> Lowered<Rvalue> {
    let [operand] = unify_values(emitter, [operand], expected)?;
    Rvalue::try_from_fn(operand.ty, |index| lower_unary(emitter, op, operand.ty.element, operand.lanes[index]))
}

/// For every operator but a comparison.
pub fn apply_binary(
    emitter: &mut Emitter,
    op: BinaryOp,
    [left, right]: [Rvalue; 2],
    expected: Option<ValueType>,
) -> Lowered<Rvalue> {
    use BinaryOp::*;
    let (op, [left, right]) = match op {
        ShiftLeft | ShiftRight | RotateLeft | RotateRight => {
            let [left] = unify_values(emitter, [left], expected)?;
            let count = if right.is_literal { convert_lanes(emitter, &right, emitter.pointer_type()) } else { right };
            (op, [left, count])
        }
        WidenMult => {
            let element = require_type(expected)?.element;
            (Mult, [left, right].map(|operand| convert_lanes(emitter, &operand, element)))
        }
        _ => (op, unify_values(emitter, [left, right], expected)?),
    };
    let ty = left.ty;
    match (op, &left.lanes[..], &right.lanes[..]) {
        _ if left.is_literal => Err(Unsupported::new("an operation on constants whose type the dump does not state")),
        (Mult | Div(_), &[a, b], &[c, d]) if ty.shape == Shape::Complex => {
            let lower = if op == Mult { multiply_complex } else { divide_complex };
            Ok(Rvalue::new(ty, lower(emitter, ty.element, [a, b], [c, d])?))
        }
        _ => Rvalue::try_from_fn(ty, |index| {
            let (left, right) = (left.lanes[index], right.get_lane(index)?);
            match ty.element {
                // Programs rely on the lanes of a vector to wrap, and no pass computes its value otherwise.
                Scalar::Integer(int_type) if ty.shape != Shape::Scalar && matches!(op, Plus | Minus | Mult) => {
                    Ok(lower_integer_binary(emitter, op, int_type, left, right))
                }
                element => lower_binary(emitter, op, element, left, right),
            }
        }),
    }
}

/// A comparison of vectors gives a mask, unless a scalar is expected. Then it tests all lanes for equality.
pub fn compare_values(
    emitter: &mut Emitter,
    comparison: Comparison,
    operands: [Rvalue; 2],
    expected: Option<ValueType>,
) -> Lowered<Rvalue> {
    let [left, right] = unify_values(emitter, operands, None)?;
    let truths = Rvalue::try_from_fn(left.ty.with_element(Scalar::BOOL), |index| {
        lower_comparison(emitter, comparison, left.ty.element, left.lanes[index], right.get_lane(index)?)
    })?;
    match (truths.ty.shape, expected) {
        (Shape::Vector(_), None) => Ok(truths),
        (Shape::Vector(_), Some(ValueType { element, shape: Shape::Vector(_) })) => {
            let lanes = truths.lanes.iter().map(|&truth| emitter.resize(truth, element.width(), true));
            Ok(Rvalue::new(truths.ty.with_element(element), lanes))
        }
        _ => {
            let is_any = comparison == Comparison::Plain(BinaryOp::Ne);
            let join = if is_any { operation::BinaryOp::Or } else { operation::BinaryOp::And };
            let truth =
                truths.lanes[1..].iter().fold(truths.get_lane(0)?, |all, &truth| emitter.binary(join, all, truth));
            Ok(convert_lanes(
                emitter,
                &Rvalue::from_scalar(Scalar::BOOL, truth),
                expected.map_or(Scalar::BOOL, |ty| ty.element),
            ))
        }
    }
}

/// Chooses lane by lane if `condition` is a mask.
pub fn select_values(
    emitter: &mut Emitter,
    condition: &Rvalue,
    alternatives: [Rvalue; 2],
    expected: Option<ValueType>,
) -> Lowered<Rvalue> {
    let [if_true, if_false] = unify_values(emitter, alternatives, expected)?;
    let selected = Rvalue::try_from_fn(if_true.ty, |index| {
        let truth = test_lane(emitter, condition, index)?;
        Ok(emitter.select(truth, if_true.lanes[index], if_false.get_lane(index)?))
    })?;
    Ok(Rvalue { is_literal: if_true.is_literal, ..selected })
}

/// Returns the bit that tells whether a lane of a mask is true.
pub fn test_lane(emitter: &mut Emitter, mask: &Rvalue, index: usize) -> Lowered<Operand> {
    Ok(emitter.test_nonzero(mask.get_lane(index)?))
}
