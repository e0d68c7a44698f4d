//! Puts the variadic arguments of a GIMPLE call where the target's `va_arg` looks for those on the stack.

use crate::lir::gimple::Scalar;
use crate::lir::{AliasClass, ArgumentClass, FloatFormat, UnaryOp};
use crate::verify::machine::{MachineState, PassedValue, Stop};

/// No target aligns an argument further.
const MAX_ALIGNMENT: u32 = 64;

/// Returns the address of the first argument.
pub fn lay_out_variadic_arguments(arguments: &[PassedValue], state: &mut MachineState) -> Result<u64, Stop> {
    let unsupported = || Stop::unsupported("a variadic argument of this type on this target");
    let abi = state.target.find_variadic_abi().ok_or_else(unsupported)?;
    let (mut slots, mut end) = (Vec::new(), 0u64);
    for argument in arguments {
        let (size, alignment) = measure_argument(argument, abi.slot_size, state);
        let is_aggregate = matches!(argument.class, ArgumentClass::Aggregate { .. });
        let slot = abi.locate_argument(size, alignment, is_aggregate).ok_or_else(unsupported)?;
        let start = end.next_multiple_of(slot.alignment.into());
        end = start + u64::from(slot.size);
        slots.push((start + u64::from(slot.padding), size, slot.is_by_reference));
    }
    let base = state.allocate_local("the variadic arguments", end, MAX_ALIGNMENT)?;
    for (&PassedValue { value, class }, (offset, size, is_by_reference)) in arguments.iter().zip(slots) {
        let mut address = base + offset;
        if is_by_reference {
            let copy = state.allocate_local("a variadic argument", size.into(), MAX_ALIGNMENT)?;
            let pointer = state.to_pointer(copy);
            state.memory.store(std::mem::replace(&mut address, copy), pointer, AliasClass::Any)?;
        }
        match class {
            ArgumentClass::Aggregate { .. } => {
                let source = value.to_defined().ok_or_else(|| Stop::uninitialized("an address"))?;
                state.memory.copy(address, source as u64, size.into())?;
            }
            ArgumentClass::Integer { is_signed } => {
                let extension = if is_signed { UnaryOp::SignExtend } else { UnaryOp::Resize };
                state.memory.store(address, value.apply_unary(extension, 8 * size), AliasClass::Any)?;
            }
            ArgumentClass::Float(_) => state.memory.store(address, value, AliasClass::Any)?,
        }
    }
    Ok(base)
}

/// Returns the size and the alignment. An integer fills its slot, because a constant may have come in a narrower type.
fn measure_argument(argument: &PassedValue, slot_size: u32, state: &MachineState) -> (u32, u32) {
    let size = match argument.class {
        ArgumentClass::Aggregate { size, alignment } => return (size, alignment),
        ArgumentClass::Integer { .. } => argument.value.width.div_ceil(8).next_power_of_two().max(slot_size),
        ArgumentClass::Float(format) => measure_float(format, state),
    };
    (size, 1 << size.trailing_zeros())
}

/// Returns the size in memory, which includes padding.
pub fn measure_float(format: FloatFormat, state: &MachineState) -> u32 {
    let long_double = Scalar::find_long_double(&state.target).filter(|it| it.as_format() == Some(format));
    long_double.unwrap_or(Scalar::from_format(format)).size()
}
