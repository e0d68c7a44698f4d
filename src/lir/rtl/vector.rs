//! The unspecs that move or combine the lanes of vectors.

use itertools::Itertools;

use super::arithmetic::{Operation, saturate, shift};
use super::bits::Bits;
use super::modes::{Element, Lanes};
use crate::lir::builder::FunctionBuilder;
use crate::lir::instruction::Operand;
use crate::lir::operation::{BinaryOp, UnaryOp};
use crate::syntax::rtl::Code;
use crate::target::{ShiftCount, VectorUnspec};

/// A little-endian vector, or a tuple of vectors with all their lanes.
pub struct VectorOperand {
    pub value: Bits,
    pub lanes: Lanes,
    /// More than one for a tuple.
    pub vector_count: u32,
}

/// Returns a result of `width` bits, or `None` if the operands do not fit `unspec`.
pub fn apply_vector_unspec(
    builder: &mut FunctionBuilder,
    unspec: &VectorUnspec,
    operands: &[VectorOperand],
    width: u32,
) -> Option<Bits> {
    use VectorUnspec::*;
    let values = operands.iter().map(|operand| operand.value.to_lanes(builder, operand.lanes, false)).collect_vec();
    let (first, count) = (operands.first()?, values.first()?.len());
    let (lane_width, vector_count) = (first.lanes.stride, first.vector_count as usize);
    let permute = |get_index: &dyn Fn(usize) -> usize| {
        let lanes = values.iter().take(2).flatten().copied().collect_vec();
        (0..count).map(|index| lanes.get(get_index(index)).copied()).collect::<Option<Vec<_>>>()
    };
    let parts = match (unspec, &values[..]) {
        (Interleave(half), _) => permute(&|index| half * count / 2 + index / 2 + index % 2 * count)?,
        (Deinterleave(start), _) => permute(&|index| 2 * index + start)?,
        (Transpose(start), _) => permute(&|index| (index & !1) + start + index % 2 * count)?,
        (Reverse(group_width), _) => permute(&|index| index ^ ((group_width / lane_width).max(1) as usize - 1))?,
        (Window, [_, _, start]) => {
            let start = usize::from(u8::try_from(builder.get_constant(*start.first()?)?).ok()?);
            permute(&|index| start + index)?
        }
        (LoadLanes, _) => permute(&|index| index * vector_count % count + index * vector_count / count)?,
        (StoreLanes, _) => permute(&|index| index % vector_count * (count / vector_count) + index / vector_count)?,
        (Concatenate, _) => {
            let part_width = width / operands.len() as u32;
            operands.iter().flat_map(|operand| operand.value.slice(builder, 0, part_width).0).collect()
        }
        (Half(index), _) => first.value.slice(builder, index * width, width).0,
        (Reduce(code), [lanes]) => {
            let element = first.lanes.element;
            let operation = Operation { code, result: element, operand: element, shift_count: ShiftCount::Undefined };
            let (&initial, rest) = lanes.split_first()?;
            vec![rest.iter().try_fold(initial, |result, &lane| operation.apply(builder, &[result, lane]))?]
        }
        (SignMask, [lanes]) => lanes.iter().map(|&lane| builder.extract(lane, lane_width - 1, 1)).collect(),
        (Blend, [if_clear, if_set, masks]) if masks.len() == count => {
            let lanes = itertools::izip!(if_clear, if_set, masks);
            lanes
                .map(|(&if_clear, &if_set, &mask)| {
                    let is_negative = builder.extract(mask, lane_width - 1, 1);
                    builder.select(is_negative, if_set, if_clear)
                })
                .collect()
        }
        (LookUpBytes, [table, indexes]) => indexes.iter().map(|&index| look_up_lane(builder, table, index)).collect(),
        (Permute, [table, indexes]) => {
            let look_up = |&index| {
                let index = builder.binary_with_constant(BinaryOp::And, index, count as u128 - 1);
                look_up_lane(builder, table, index)
            };
            indexes.iter().map(look_up).collect()
        }
        (SelectHalves, [_, _, selector]) => {
            let selector = builder.get_constant(*selector.first()?)?;
            let select_half = |control: u128| match control & 8 {
                0 => operands[(control >> 1 & 1) as usize].value.slice(
                    builder,
                    (control & 1) as u32 * width / 2,
                    width / 2,
                ),
                _ => Bits::from_integer(builder, 0, width / 2),
            };
            [selector, selector >> 4].into_iter().map(select_half).flat_map(|half| half.0).collect()
        }
        (ShuffleBytes, [table, indexes]) => {
            let lanes = table.chunks(16).zip(indexes.chunks(16));
            let lanes = lanes.flat_map(|(table, indexes)| indexes.iter().map(move |&index| (table, index)));
            lanes
                .map(|(table, index)| {
                    let index = builder.binary_with_constant(BinaryOp::And, index, 0x80 | (table.len() as u128 - 1));
                    look_up_lane(builder, table, index)
                })
                .collect()
        }
        (SumDifferences, [left, right]) => left
            .chunks(8)
            .zip(right.chunks(8))
            .map(|(left, right)| sum_differences(builder, left, right))
            .try_collect()
            .ok()?,
        (PackUnsigned, [_, _]) if width <= 128 && lane_width >= 16 => {
            values.iter().flatten().map(|&lane| saturate(builder, lane, lane_width / 2, false)).collect()
        }
        (&ShiftBySignedCount { is_signed }, [lanes, counts]) if counts.len() == count => {
            lanes.iter().zip(counts).map(|(&lane, &count)| shift_either_way(builder, lane, count, is_signed)).collect()
        }
        _ => return None,
    };
    let mut result = Bits(parts);
    if let Some(padding) = width.checked_sub(result.get_width(builder)).filter(|&padding| padding > 0) {
        result.0.extend(Bits::from_integer(builder, 0, padding).0);
    }
    Some(result.slice(builder, 0, width))
}

fn look_up_lane(builder: &mut FunctionBuilder, table: &[Operand], index: Operand) -> Operand {
    let zero = builder.constant(0, table.first().map_or(8, |&entry| builder.get_width(entry)));
    table.iter().zip(0..).fold(zero, |result, (&entry, entry_index)| {
        let is_selected = builder.binary_with_constant(BinaryOp::Equal, index, entry_index);
        builder.select(is_selected, entry, result)
    })
}

fn sum_differences(builder: &mut FunctionBuilder, left: &[Operand], right: &[Operand]) -> Result<Operand, ()> {
    let element = Element::Integer(64);
    let absolute =
        Operation { code: &Code::Abs, result: element, operand: element, shift_count: ShiftCount::Undefined };
    left.iter().zip(right).try_fold(builder.constant(0, 64), |sum, (&left, &right)| {
        let [left, right] = [left, right].map(|byte| builder.resize(byte, 64, false));
        let difference = builder.binary(BinaryOp::Subtract, left, right);
        let distance = absolute.apply(builder, &[difference]).ok_or(())?;
        Ok(builder.binary(BinaryOp::Add, sum, distance))
    })
}

fn shift_either_way(builder: &mut FunctionBuilder, value: Operand, count: Operand, is_signed: bool) -> Operand {
    let (count, rule) = (builder.resize(count, 8, false), ShiftCount::Saturated(8));
    let right_op = if is_signed { BinaryOp::SignedShiftRight } else { BinaryOp::UnsignedShiftRight };
    let negated_count = builder.unary(UnaryOp::Negate, count);
    let shifted_right = shift(builder, right_op, value, negated_count, rule);
    let shifted_left = shift(builder, BinaryOp::ShiftLeft, value, count, rule);
    let is_negative = builder.extract(count, 7, 1);
    builder.select(is_negative, shifted_right, shifted_left)
}
