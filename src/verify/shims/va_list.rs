//! Reads the variadic arguments of a library function, from the call itself or through a `va_list`.

use super::call::{ShimCall, UNSIGNED, require_defined};
use crate::lir::{ArgumentClass, FloatFormat, sign_extend};
use crate::target::{SaveArea, VariadicAbi};
use crate::verify::machine::Stop;

/// The width of a `va_list` member that gives a position in a register save area.
const POSITION_BITS: u32 = 32;

pub enum VariadicReader {
    Direct,
    List(ListCursor),
}

/// A copy of a `va_list`. The original's value is indeterminate after the call, so it is not updated.
pub struct ListCursor {
    abi: VariadicAbi,
    next_in_memory: u64,
    /// For integers and for floating-point values: the area, the address of its end, and the bytes left in it.
    save_areas: Vec<(SaveArea, u64, i64)>,
}

impl VariadicReader {
    /// With `has_va_list`, reads that argument.
    pub fn new(call: &mut dyn ShimCall, has_va_list: bool) -> Result<VariadicReader, Stop> {
        if has_va_list {
            return ListCursor::read(call).map(VariadicReader::List);
        }
        call.begin_variadic_arguments();
        Ok(VariadicReader::Direct)
    }

    pub fn read_integer(&mut self, call: &mut dyn ShimCall, width: u32) -> Result<u128, Stop> {
        self.read_next(call, UNSIGNED, width)
    }

    pub fn read_pointer(&mut self, call: &mut dyn ShimCall) -> Result<u64, Stop> {
        let width = call.data_layout().pointer_bits;
        Ok(self.read_integer(call, width)? as u64)
    }

    pub fn read_float(&mut self, call: &mut dyn ShimCall, format: FloatFormat) -> Result<u128, Stop> {
        self.read_next(call, ArgumentClass::Float(format), format.width())
    }

    fn read_next(&mut self, call: &mut dyn ShimCall, class: ArgumentClass, width: u32) -> Result<u128, Stop> {
        match self {
            VariadicReader::Direct => require_defined(call.read_argument(class, width)?),
            VariadicReader::List(cursor) => {
                let address = cursor.take_argument(call, class, width)?;
                call.load_integer(address, width)
            }
        }
    }
}

fn describe_unknown_list() -> Stop {
    Stop::unsupported("this target's `va_list` in a library call")
}

impl ListCursor {
    fn read(call: &mut dyn ShimCall) -> Result<ListCursor, Stop> {
        let is_described = |abi: &VariadicAbi| abi.save_areas.len() == abi.counters.len();
        let abi = call.state().target.find_variadic_abi().filter(is_described).ok_or_else(describe_unknown_list)?;
        let (class, pointer_bits) = (call.peek_argument_class().unwrap_or(UNSIGNED), call.data_layout().pointer_bits);
        let list = require_defined(call.read_argument(class, pointer_bits)?)? as u64;
        if abi.counters.is_empty() && !matches!(class, ArgumentClass::Aggregate { .. }) {
            return Ok(ListCursor { abi, next_in_memory: list, save_areas: Vec::new() });
        }
        let mut load_member = |offset: u32, width| call.load_integer(list.wrapping_add(offset.into()), width);
        let (next_in_memory, mut save_areas) = (load_member(abi.pointer_offset, pointer_bits)? as u64, Vec::new());
        for (&area, &(position_offset, _, end)) in abi.save_areas.iter().zip(abi.counters) {
            // The base is uninitialized if no register is left.
            let remaining =
                i64::from(end) - sign_extend(load_member(position_offset, POSITION_BITS)?, POSITION_BITS) as i64;
            let base = if remaining > 0 { load_member(area.base_offset, pointer_bits)? as u64 } else { 0 };
            save_areas.push((area, base.wrapping_add(end.into()), remaining));
        }
        Ok(ListCursor { abi, next_in_memory, save_areas })
    }

    /// Returns the address of the next argument.
    fn take_argument(&mut self, call: &mut dyn ShimCall, class: ArgumentClass, width: u32) -> Result<u64, Stop> {
        let is_extended = class == ArgumentClass::Float(FloatFormat::Extended);
        let area_index = usize::from(matches!(class, ArgumentClass::Float(_)));
        if let Some((area, end, remaining @ 1..)) = self.save_areas.get_mut(area_index).filter(|_| !is_extended) {
            let address = end.wrapping_sub(*remaining as u64);
            *remaining -= i64::from(area.stride);
            return Ok(address);
        }
        let long_double = call.state().target.find_long_double().filter(|_| is_extended);
        let size = long_double.map_or(width / 8, |(_, size)| size);
        let slot =
            self.abi.locate_argument(size, 1 << size.trailing_zeros(), false).ok_or_else(describe_unknown_list)?;
        let start = self.next_in_memory.checked_next_multiple_of(slot.alignment.into()).unwrap_or(0);
        self.next_in_memory = start.wrapping_add(slot.size.into());
        let (address, pointer_bits) = (start.wrapping_add(slot.padding.into()), call.data_layout().pointer_bits);
        if slot.is_by_reference { Ok(call.load_integer(address, pointer_bits)? as u64) } else { Ok(address) }
    }
}
