//! Adapts an argument or a result of a GIMPLE call to the type that its receiver declares.

use super::convention::convert_float;
use super::frame::Frame;
use crate::lir::{Argument, ArgumentClass, UnaryOp, Value};
use crate::verify::machine::{MachineState, PassedValue, Stop};

/// Writes a scalar to `destination`, or copies an aggregate to the address in it.
pub fn receive_value(
    passed: Option<PassedValue>,
    destination: Argument,
    frame: &mut Frame,
    state: &mut MachineState,
) -> Result<(), Stop> {
    let width = frame.code().function.get_width(destination.operand);
    match (destination.class, passed) {
        (ArgumentClass::Aggregate { size, .. }, None) => {
            let byte = state.memory.get_uninitialized(8);
            state.memory.fill(frame.read_address(destination.operand)?, byte, size.into())
        }
        (
            ArgumentClass::Aggregate { size, .. },
            Some(PassedValue { value, class: ArgumentClass::Aggregate { size: passed_size, .. } }),
        ) if size == passed_size => {
            let source = value.to_defined().ok_or_else(|| Stop::uninitialized("an address"))?;
            state.memory.copy(frame.read_address(destination.operand)?, source as u64, size.into())
        }
        (ArgumentClass::Aggregate { .. }, Some(_)) => Err(describe_type_mismatch()),
        (class, _) => convert_scalar(passed, class, width, state).map(|value| frame.write(destination.operand, value)),
    }
}

/// Adapts a value to its receiver. Without a prototype, an integer may be passed wider than it is declared.
#[inline]
pub fn convert_scalar(
    passed: Option<PassedValue>,
    class: ArgumentClass,
    width: u32,
    state: &MachineState,
) -> Result<Value, Stop> {
    let Some(PassedValue { value, class: passed_class }) = passed else {
        return Ok(state.memory.get_uninitialized(width));
    };
    match (passed_class, class) {
        (ArgumentClass::Integer { .. }, ArgumentClass::Integer { .. }) if value.width == width => Ok(value),
        (ArgumentClass::Integer { is_signed }, ArgumentClass::Integer { .. }) => {
            Ok(value.apply_unary(if is_signed { UnaryOp::SignExtend } else { UnaryOp::Resize }, width))
        }
        (ArgumentClass::Aggregate { .. }, ArgumentClass::Aggregate { .. }) => Ok(value),
        _ if passed_class == class => Ok(value),
        // A constant is passed in any format that holds it, and an old-style `float` parameter receives a `double`.
        (ArgumentClass::Float(from), ArgumentClass::Float(to)) => Ok(convert_float(value, from, to)),
        _ => Err(describe_type_mismatch()),
    }
}

fn describe_type_mismatch() -> Stop {
    Stop::unsupported("a call that passes or returns a value in another type than its receiver declares")
}
