//! A value of any width, as operands that are joined only when an operation needs them joined.

use super::error::Lowered;
use super::modes::Lanes;
use crate::lir::builder::FunctionBuilder;
use crate::lir::instruction::{Access, Operand};
use crate::lir::operation::MAX_WIDTH;

/// The widest operand that the interpreter handles in one step. Vectors are kept in parts of this width.
pub const PART_WIDTH: u32 = 64;

/// The parts, least significant first.
#[derive(Clone, Debug, Default)]
pub struct Bits(pub Vec<Operand>);

impl From<Operand> for Bits {
    fn from(operand: Operand) -> Bits {
        Bits(vec![operand])
    }
}

/// Splits `width` into the widths of parts.
pub fn iter_part_widths(width: u32) -> impl Iterator<Item = u32> {
    (0..width).step_by(PART_WIDTH as usize).map(move |offset| PART_WIDTH.min(width - offset))
}

impl Bits {
    pub fn new_undefined(builder: &mut FunctionBuilder, width: u32) -> Bits {
        Bits(iter_part_widths(width).map(|width| builder.add_variable(width)).collect())
    }

    /// Sign-extends or truncates `value` to `width`.
    pub fn from_integer(builder: &mut FunctionBuilder, value: i128, width: u32) -> Bits {
        if width <= MAX_WIDTH {
            return builder.constant(value as u128, width).into();
        }
        let parts = iter_part_widths(width).zip((0..).step_by(PART_WIDTH as usize));
        Bits(parts.map(|(width, offset)| builder.constant(value.unbounded_shr(offset) as u128, width)).collect())
    }

    /// `values` are in memory order.
    pub fn from_lanes(builder: &mut FunctionBuilder, mut values: Vec<Operand>, lanes: Lanes, big_endian: bool) -> Bits {
        if big_endian {
            values.reverse();
        }
        match lanes.stride - lanes.element.width() {
            0 => Bits(values),
            padding => Bits(values.into_iter().flat_map(|value| [value, builder.add_variable(padding)]).collect()),
        }
    }

    /// Reads parts of the widths in `part_widths`.
    pub fn load(builder: &mut FunctionBuilder, access: Access, part_widths: &[u32], big_endian: bool) -> Bits {
        let accesses = iter_part_accesses(access, part_widths, big_endian);
        Bits(accesses.zip(part_widths).map(|(access, &width)| builder.load(access, width)).collect())
    }

    pub fn store(&self, builder: &mut FunctionBuilder, access: Access, big_endian: bool) {
        let mut widths: Vec<u32> = self.0.iter().map(|&part| builder.get_width(part)).collect();
        let mut parts = self.0.clone();
        if widths.iter().any(|width| width % 8 != 0) {
            widths = iter_part_widths(widths.iter().sum()).collect();
            let offsets = (0..).step_by(PART_WIDTH as usize);
            parts = offsets.zip(&widths).map(|(offset, &width)| self.extract(builder, offset, width)).collect();
        }
        iter_part_accesses(access, &widths, big_endian)
            .zip(parts)
            .for_each(|(access, part)| builder.store(access, part));
    }

    pub fn get_width(&self, builder: &FunctionBuilder) -> u32 {
        self.0.iter().map(|&part| builder.get_width(part)).sum()
    }

    /// Returns `width` bits from `offset` up. Those beyond the value are undefined.
    pub fn slice(&self, builder: &mut FunctionBuilder, offset: u32, width: u32) -> Bits {
        let (end, mut part_start, mut parts) = (offset.saturating_add(width), 0, Vec::new());
        for &part in &self.0 {
            let part_end = part_start + builder.get_width(part);
            let (low, high) = (offset.max(part_start), end.min(part_end));
            if low < high {
                parts.push(builder.extract(part, low - part_start, high - low));
            }
            part_start = part_end;
        }
        parts.extend(Bits::new_undefined(builder, end.saturating_sub(part_start).min(width)).0);
        Bits(parts)
    }

    /// [`Self::slice`] as one operand.
    pub fn extract(&self, builder: &mut FunctionBuilder, offset: u32, width: u32) -> Operand {
        let parts = self.slice(builder, offset, width).0;
        builder.concatenate(&parts)
    }

    pub fn to_operand(&self, builder: &mut FunctionBuilder) -> Lowered<Operand> {
        match self.0[..] {
            [only] => Ok(only),
            _ if self.get_width(builder) <= MAX_WIDTH => Ok(builder.concatenate(&self.0)),
            _ => Err("an integer of more than 128 bits".into()),
        }
    }

    /// Returns the lanes in memory order.
    pub fn to_lanes(&self, builder: &mut FunctionBuilder, lanes: Lanes, big_endian: bool) -> Vec<Operand> {
        let indexes = (0..lanes.count).map(|index| if big_endian { lanes.count - 1 - index } else { index });
        indexes.map(|index| self.extract(builder, index * lanes.stride, lanes.element.width())).collect()
    }
}

fn iter_part_accesses(access: Access, widths: &[u32], big_endian: bool) -> impl Iterator<Item = Access> {
    let size: u32 = widths.iter().map(|width| width.div_ceil(8)).sum();
    widths.iter().scan(0, move |end, width| {
        let start = std::mem::replace(end, *end + width.div_ceil(8));
        let offset = if big_endian { size - *end } else { start };
        Some(Access { offset: access.offset.wrapping_add_unsigned(offset), ..access })
    })
}
