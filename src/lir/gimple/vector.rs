//! The operations that move data between the lanes of vectors, or change their width.

use super::emitter::Emitter;
use super::memory::{MemoryLocation, load_value, store_value};
use super::operator::{apply_binary, convert_lanes, unify_values};
use super::rvalue::{Lowered, Rvalue, Scalar, Shape, Unsupported, ValueType, require_type};
use super::scalar::{lower_binary, lower_unary};
use crate::arith::{BinaryOp, IntType, UnaryOp};
use crate::lir::operation;
use crate::syntax::tree::TreeCode;

/// The lanes of a vector that fit in the result of a widening operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Half {
    /// The less significant half, which comes last in a big-endian vector.
    Low,
    High,
    Even,
    Odd,
}

/// `None` if `code` is not one of these operations.
pub fn lower_vector_code(
    emitter: &mut Emitter,
    code: &TreeCode,
    operands: &[Rvalue],
    expected: Option<ValueType>,
) -> Lowered<Option<Rvalue>> {
    use TreeCode::*;
    if let Some((half, op)) = find_widening_operation(code) {
        return widen_half(emitter, half, op, operands, require_type(expected)?).map(Some);
    }
    Ok(Some(match (code, operands) {
        (VecPermExpr, [first, second, mask]) => {
            let fallback = expected.map(|ty| first.ty.with_element(ty.element));
            let sources = unify_values(emitter, [first.clone(), second.clone()], fallback)?;
            permute_lanes(emitter, &sources, mask)?
        }
        (VecDuplicateExpr, [element]) => {
            let ty = require_type(expected)?;
            let element = convert_lanes(emitter, element, ty.element);
            Rvalue::try_from_fn(ty, |_| element.to_scalar())?
        }
        (VecPackTruncExpr | VecPackFixTruncExpr | VecPackFloatExpr, [first, second]) => {
            let element = require_type(expected)?.element;
            concatenate_vectors(&[first, second].map(|half| convert_lanes(emitter, half, element)), element)
        }
        (WidenSumExpr | DotProdExpr | SadExpr, [terms @ .., total]) => {
            accumulate_lanes(emitter, code, terms, total, require_type(expected)?)?
        }
        _ => return Ok(None),
    }))
}

fn find_widening_operation(code: &TreeCode) -> Option<(Half, Option<BinaryOp>)> {
    use TreeCode::*;
    Some(match code {
        VecUnpackLoExpr | VecUnpackFloatLoExpr | VecUnpackFixTruncLoExpr => (Half::Low, None),
        VecUnpackHiExpr | VecUnpackFloatHiExpr | VecUnpackFixTruncHiExpr => (Half::High, None),
        WidenMultLoExpr => (Half::Low, Some(BinaryOp::Mult)),
        WidenMultHiExpr => (Half::High, Some(BinaryOp::Mult)),
        WidenMultEvenExpr => (Half::Even, Some(BinaryOp::Mult)),
        WidenMultOddExpr => (Half::Odd, Some(BinaryOp::Mult)),
        WidenPlusLoExpr => (Half::Low, Some(BinaryOp::Plus)),
        WidenPlusHiExpr => (Half::High, Some(BinaryOp::Plus)),
        WidenMinusLoExpr => (Half::Low, Some(BinaryOp::Minus)),
        WidenMinusHiExpr => (Half::High, Some(BinaryOp::Minus)),
        WidenLshiftLoExpr => (Half::Low, Some(BinaryOp::ShiftLeft)),
        WidenLshiftHiExpr => (Half::High, Some(BinaryOp::ShiftLeft)),
        _ => return None,
    })
}

/// Converts `half` of the lanes of each operand to those of `ty`, and applies `op` if there are two operands.
pub fn widen_half(
    emitter: &mut Emitter,
    half: Half,
    op: Option<BinaryOp>,
    operands: &[Rvalue],
    ty: ValueType,
) -> Lowered<Rvalue> {
    let (start, step) = match half {
        Half::Even => (0, 2),
        Half::Odd => (1, 2),
        _ if (half == Half::Low) == emitter.is_big_endian() => (ty.lane_count() as usize, 1),
        _ => (0, 1),
    };
    let mut widen = |operand: &Rvalue| {
        let narrow =
            Rvalue::try_from_fn(ty.with_element(operand.ty.element), |index| operand.get_lane(start + step * index))?;
        Ok(convert_lanes(emitter, &narrow, ty.element))
    };
    match (op, operands) {
        (None, [operand]) => widen(operand),
        (Some(op), [left, right]) => {
            let operands = [widen(left)?, widen(right)?];
            apply_binary(emitter, op, operands, Some(ty))
        }
        _ => Err(Unsupported::new("a widening operation with the wrong number of operands")),
    }
}

/// Each of `parts` is a scalar or a vector with lanes of type `element`.
pub fn concatenate_vectors(parts: &[Rvalue], element: Scalar) -> Rvalue {
    let lanes = || parts.iter().flat_map(|part| part.lanes.iter().copied());
    Rvalue::new(ValueType { element, shape: Shape::Vector(lanes().count() as u32) }, lanes())
}

fn permute_lanes(emitter: &mut Emitter, sources: &[Rvalue; 2], mask: &Rvalue) -> Lowered<Rvalue> {
    let all = concatenate_vectors(sources, sources[0].ty.element);
    let (ty, mut table) = (mask.ty.with_element(all.ty.element), None);
    Rvalue::try_from_fn(ty, |index| {
        let selector = mask.get_lane(index)?;
        if let Some(selector) = emitter.get_constant(selector) {
            return all.get_lane(selector.checked_rem(all.lanes.len() as u128).unwrap_or(0) as usize);
        }
        let table = match table {
            Some(table) => table,
            None => {
                let address = *table.insert(emitter.allocate_in_entry("", all.ty.size()));
                store_value(emitter, address.into(), &all).map(|()| address)?
            }
        };
        let width = emitter.pointer_width();
        let selector = emitter.resize(selector, width, false);
        let selector = emitter.binary_with_constant(operation::BinaryOp::And, selector, all.lanes.len() as u128 - 1);
        let offset = emitter.binary_with_constant(operation::BinaryOp::Multiply, selector, ty.element.size().into());
        let location = MemoryLocation::from(emitter.add_offset(table.into(), offset));
        load_value(emitter, location, ty.element.into())?.to_scalar()
    })
}

/// GCC leaves open to which lane of `total` each term is added, since it only ever sums the lanes.
fn accumulate_lanes(
    emitter: &mut Emitter,
    code: &TreeCode,
    operands: &[Rvalue],
    total: &Rvalue,
    ty: ValueType,
) -> Lowered<Rvalue> {
    let mut total = convert_lanes(emitter, total, ty.element);
    let operands: Vec<Rvalue> = operands.iter().map(|operand| convert_lanes(emitter, operand, ty.element)).collect();
    let terms = match (code, &operands[..]) {
        (TreeCode::WidenSumExpr, [terms]) => terms.clone(),
        (TreeCode::DotProdExpr, [left, right]) => {
            apply_binary(emitter, BinaryOp::Mult, [left.clone(), right.clone()], None)?
        }
        (TreeCode::SadExpr, [left, right]) => {
            let differences = apply_binary(emitter, BinaryOp::Minus, [left.clone(), right.clone()], None)?;
            let signed = Scalar::Integer(IntType::signed(ty.element.width()));
            Rvalue::try_from_fn(differences.ty, |index| {
                lower_unary(emitter, UnaryOp::Abs, signed, differences.lanes[index])
            })?
        }
        _ => return Err(Unsupported::new(format_args!("`{code}` with the wrong number of operands"))),
    };
    for (index, &term) in terms.lanes.iter().enumerate() {
        let index = index * total.lanes.len() / terms.lanes.len();
        total.lanes[index] = lower_binary(emitter, BinaryOp::Plus, ty.element, total.get_lane(index)?, term)?;
    }
    Ok(total)
}
