//! The parts of each family's C ABI that GIMPLE depends on: `long double` and `va_list`.

use super::data_layout::DataLayout;

/// A field is `None` where dumpview does not know the fact.
#[derive(Clone, Copy, Debug)]
pub struct CAbi {
    /// The format, and the size in bytes.
    pub long_double: Option<(LongDoubleFormat, u32)>,
    pub variadic: Option<VariadicAbi>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LongDoubleFormat {
    Double,
    /// The 80 bits of the x87.
    Extended,
    Quad,
}

/// A `va_list` whose argument registers are used up, so that `va_arg` takes every argument from memory.
#[derive(Clone, Copy, Debug)]
pub struct VariadicAbi {
    pub list_size: u32,
    /// The offset of the member that points to the next argument in memory.
    pub pointer_offset: u32,
    /// The offset, size and final value of each member that counts registers.
    pub counters: &'static [(u32, u32, u32)],
    /// For each of `counters`, integers first, the registers that it counts. Empty if they are not described.
    pub save_areas: &'static [SaveArea],
    /// Each argument takes a multiple of this many bytes.
    pub slot_size: u32,
    /// The alignment of an argument, given that of its type.
    pub(super) align: fn(u32) -> u32,
    /// A larger scalar is passed by reference.
    pub(super) max_scalar_size: u32,
    pub(super) max_aggregate_size: u32,
    /// Whether some large aggregates of floating-point values are passed by value all the same.
    pub has_float_exceptions: bool,
    pub(super) is_big_endian: bool,
}

/// The memory in which a variadic function saves its argument registers. A counter is a byte offset into it.
#[derive(Clone, Copy, Debug)]
pub struct SaveArea {
    /// The offset of the `va_list` member that holds the address to which the counter is relative.
    pub base_offset: u32,
    /// The bytes for each register.
    pub stride: u32,
}

/// Where one variadic argument is in memory. All fields count bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VariadicSlot {
    pub alignment: u32,
    pub size: u32,
    /// From the start of the slot to the value.
    pub padding: u32,
    /// Whether the slot holds the address of the value.
    pub is_by_reference: bool,
}

impl CAbi {
    pub(super) const UNKNOWN: CAbi = CAbi { long_double: None, variadic: None };
    pub(super) const DOUBLE: Option<(LongDoubleFormat, u32)> = Some((LongDoubleFormat::Double, 8));
    pub(super) const QUAD: Option<(LongDoubleFormat, u32)> = Some((LongDoubleFormat::Quad, 16));
}

impl VariadicAbi {
    /// A `va_list` that is only the pointer, to arguments that are padded to words.
    pub(super) fn new(layout: DataLayout) -> VariadicAbi {
        VariadicAbi {
            list_size: layout.pointer_bits / 8,
            pointer_offset: 0,
            counters: &[],
            save_areas: &[],
            slot_size: layout.word_bits / 8,
            align: |_| 1,
            max_scalar_size: u32::MAX,
            max_aggregate_size: u32::MAX,
            has_float_exceptions: false,
            is_big_endian: layout.big_endian,
        }
    }

    /// Returns `None` for a small aggregate on a big-endian target, since these differ in how they pad one.
    pub fn locate_argument(&self, size: u32, alignment: u32, is_aggregate: bool) -> Option<VariadicSlot> {
        let slot_size = self.slot_size;
        if size > if is_aggregate { self.max_aggregate_size } else { self.max_scalar_size } {
            return Some(VariadicSlot { alignment: slot_size, size: slot_size, padding: 0, is_by_reference: true });
        }
        let padding = if self.is_big_endian { slot_size.saturating_sub(size) } else { 0 };
        let (alignment, size) = ((self.align)(alignment).max(slot_size), size.checked_next_multiple_of(slot_size)?);
        (padding == 0 || !is_aggregate).then_some(VariadicSlot { alignment, size, padding, is_by_reference: false })
    }
}
