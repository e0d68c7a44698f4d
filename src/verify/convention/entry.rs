//! The locations for a call from outside the program. What the function's first RTL shows overrides the convention.

use super::location::Location;
use super::locator::{ArgumentLocator, locate_result};
use crate::lir::rtl::{ParameterPart, ParameterStorage, RecordedLocations};
use crate::lir::{ArgumentClass, MAX_WIDTH};
use crate::target::WordLayout;
use crate::verify::machine::Stop;

/// All or some of the bits of an argument.
pub struct ArgumentPart {
    pub index: usize,
    pub bit_offset: u32,
    pub width: u32,
    pub location: Location,
    /// The low bits of `location` that the function may rely on.
    pub defined_width: u32,
}

/// `arguments` are classes and widths, and `stack` is the stack pointer at the call. A later part overwrites an earlier.
pub fn locate_entry_arguments(
    layout: WordLayout,
    stack: u64,
    arguments: &[(ArgumentClass, u32)],
    recorded: Option<&RecordedLocations>,
) -> Result<Vec<ArgumentPart>, Stop> {
    let (mut locator, mut parts) = (ArgumentLocator::new(layout, stack, true), Vec::new());
    for (index, &(class, width)) in arguments.iter().enumerate() {
        match locator.locate_argument(class, width) {
            Ok(location) => {
                parts.push(ArgumentPart { index, bit_offset: 0, width, location, defined_width: MAX_WIDTH })
            }
            Err(stop) if recorded.is_none() => return Err(stop),
            Err(_) => break,
        }
    }
    let locate_recorded = |part: &ParameterPart| {
        let location = match &part.storage {
            ParameterStorage::Register(register) => Location::from_register(register, part.width, layout),
            &ParameterStorage::Stack(offset) => {
                Location::from_memory(stack.wrapping_add_signed(offset), part.width.min(MAX_WIDTH))
            }
        };
        let (index, whole_width) = (part.parameter_index, arguments.get(part.parameter_index)?.1);
        let bit_offset = match whole_width.saturating_sub(part.width) {
            0 => 0,
            excess => {
                let remainder = excess.checked_sub(part.byte_offset.checked_mul(8)?)?;
                if layout.big_endian { remainder } else { excess - remainder }
            }
        };
        let defined_width = if layout.get_family().registers.word_extension.is_some() { MAX_WIDTH } else { part.width };
        Some(ArgumentPart { index, bit_offset, width: whole_width.min(part.width), location, defined_width })
    };
    parts.extend(recorded.iter().flat_map(|recorded| &recorded.parameters).filter_map(locate_recorded));
    Ok(parts)
}

/// Also returns the width to which the function has to extend its result, since its callers rely on that.
pub fn locate_entry_result(
    layout: WordLayout,
    (class, width): (ArgumentClass, u32),
    recorded: Option<&RecordedLocations>,
) -> Result<(Location, u32), Stop> {
    let Some((register, mode_width)) = recorded.and_then(|recorded| recorded.result.as_ref()) else {
        return Ok((locate_result(layout, class, width)?.swap_remove(0), width));
    };
    let is_extended =
        matches!(class, ArgumentClass::Integer { .. }) && layout.get_family().registers.word_extension.is_some();
    let extended_width = if is_extended { width.max(layout.word_bits.min(*mode_width)) } else { width };
    Ok((Location::from_register(register, *mode_width, layout), extended_width))
}
