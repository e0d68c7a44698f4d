//! A value as a string of bits in memory order, where bit 0 is the most significant bit of a big-endian byte.

use super::emitter::Emitter;
use super::rvalue::{Lanes, Lowered, Rvalue, Unsupported, ValueType};
use crate::lir::instruction::Operand;

/// A range of a bit string.
#[derive(Clone, Copy, Debug)]
pub struct BitRange {
    pub offset: u32,
    pub width: u32,
}

impl BitRange {
    /// The distance of the range from the least significant bit of an integer that holds `total_width` bits.
    pub fn compute_shift(self, total_width: u32, is_big_endian: bool) -> u32 {
        if is_big_endian { total_width - self.offset - self.width } else { self.offset }
    }
}

/// The index of each lane that `range` overlaps, with the overlap as a range of that lane and as one of `range`.
fn iter_overlaps(ty: ValueType, range: BitRange) -> Lowered<impl Iterator<Item = (usize, BitRange, BitRange)>> {
    let (stride, end) = (ty.lane_stride(), range.offset.saturating_add(range.width));
    if end > stride * ty.lane_count() || range.width == 0 {
        return Err(Unsupported::new("a reference to bits outside a value"));
    }
    Ok((range.offset / stride..end.div_ceil(stride)).map(move |index| {
        let start = range.offset.max(index * stride);
        let width = end.min((index + 1) * stride) - start;
        (
            index as usize,
            BitRange { offset: start - index * stride, width },
            BitRange { offset: start - range.offset, width },
        )
    }))
}

/// Returns a lane with its padding, which is undefined in a floating-point type.
fn pad_lane(emitter: &mut Emitter, ty: ValueType, lane: Operand) -> Operand {
    if ty.element.as_format().is_some() && ty.element.width() < ty.lane_stride() {
        let padded = emitter.add_variable(ty.lane_stride());
        return emitter.insert(padded, 0, lane);
    }
    emitter.resize(lane, ty.lane_stride(), ty.element.is_signed())
}

pub fn extract_bits(emitter: &mut Emitter, value: &Rvalue, range: BitRange) -> Lowered<Operand> {
    let (mut parts, is_big_endian) = (Lanes::new(), emitter.is_big_endian());
    for (index, in_lane, _) in iter_overlaps(value.ty, range)? {
        let lane = pad_lane(emitter, value.ty, value.get_lane(index)?);
        parts.push(emitter.extract(lane, in_lane.compute_shift(value.ty.lane_stride(), is_big_endian), in_lane.width));
    }
    if is_big_endian {
        parts.reverse();
    }
    Ok(emitter.concatenate(&parts))
}

/// Reads the bits of `range` as a value of type `ty`.
pub fn reinterpret_bits(emitter: &mut Emitter, value: &Rvalue, range: BitRange, ty: ValueType) -> Lowered<Rvalue> {
    let lane_width = if ty.lane_count() == 1 { range.width } else { ty.lane_stride() };
    Rvalue::try_from_fn(ty, |index| {
        let offset = range.offset.saturating_add(index as u32 * lane_width);
        let bits = extract_bits(emitter, value, BitRange { offset, width: lane_width })?;
        Ok(emitter.resize(bits, ty.element.width(), ty.element.is_signed()))
    })
}

/// Returns `base` with the bits of `range` replaced by the whole of `field`.
pub fn insert_bits(emitter: &mut Emitter, base: &Rvalue, range: BitRange, field: &Rvalue) -> Lowered<Rvalue> {
    let (mut result, is_big_endian) = (base.clone(), emitter.is_big_endian());
    // A bit-field's value is at the low end of its type.
    let padding =
        if is_big_endian { (field.ty.lane_stride() * field.ty.lane_count()).saturating_sub(range.width) } else { 0 };
    for (index, in_lane, in_field) in iter_overlaps(base.ty, range)? {
        let bits = extract_bits(emitter, field, BitRange { offset: in_field.offset + padding, ..in_field })?;
        let lane = pad_lane(emitter, base.ty, base.get_lane(index)?);
        let lane = emitter.insert(lane, in_lane.compute_shift(base.ty.lane_stride(), is_big_endian), bits);
        result.lanes[index] = emitter.resize(lane, base.ty.element.width(), false);
    }
    Ok(result)
}
