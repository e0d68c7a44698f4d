//! Passes values to and from RTL code, in the target's registers and on its stack.

use itertools::Itertools;

use crate::lir::rtl::{FLOAT_ARGUMENTS_FLAG, RecordedLocations, STACK_POINTER, get_machine_register};
use crate::lir::{AliasClass, ArgumentClass, BinaryOp, FloatFormat, MAX_WIDTH, UnaryOp, Value, float};
use crate::verify::convention::{
    ArgumentLocator, Cell, Location, extends_with_sign, locate_entry_arguments, locate_entry_result, locate_result,
};
use crate::verify::machine::{Behavior, MachineState, PassedValue, Stop};

/// The stack space for each argument of a call from outside the program. It keeps the stack pointer aligned.
const ARGUMENT_BYTES: u64 = 16;
/// The stack space for what a calling convention reserves.
const LINKAGE_BYTES: u64 = 64;

/// Creates the stack if there is none yet, and puts `arguments` where a callee expects them. Returns the stack pointer
/// to restore.
pub fn pass_arguments(
    state: &mut MachineState,
    arguments: &[PassedValue],
    recorded: Option<&RecordedLocations>,
) -> Result<u64, Stop> {
    let outer_stack = find_stack_pointer(state).map_or_else(|| state.memory.allocate_stack(), Ok)?;
    let stack =
        outer_stack.wrapping_sub(LINKAGE_BYTES + ARGUMENT_BYTES * arguments.len() as u64) & !(ARGUMENT_BYTES - 1);
    state.write_register(STACK_POINTER, state.to_pointer(stack));
    state.write_register(FLOAT_ARGUMENTS_FLAG, Value::new(1, 1));
    let convention = state.target.to_word_layout().get_calling_convention();
    if let Some(number) = convention.float_count_register {
        state.write_register(get_machine_register(number, 0), Value::new(convention.float_registers.len() as u128, 8));
    }
    let types = arguments.iter().map(|argument| (argument.class, argument.value.width)).collect_vec();
    for part in locate_entry_arguments(state.target.to_word_layout(), stack, &types, recorded)? {
        let PassedValue { value, class } = arguments[part.index];
        let value = value.apply_unary(UnaryOp::Extract(part.bit_offset as u8), part.width);
        write_location(state, &part.location, PassedValue { value, class })?;
    }
    Ok(outer_stack)
}

/// Reads the result of a call from outside the program.
pub fn read_entry_result(
    state: &mut MachineState,
    (class, width): (ArgumentClass, u32),
    recorded: Option<&RecordedLocations>,
) -> Result<Value, Stop> {
    let (location, extended_width) = locate_entry_result(state.target.to_word_layout(), (class, width), recorded)?;
    let extended = read_location(state, &location, class, extended_width)?;
    let value = extended.apply_unary(UnaryOp::Resize, width);
    let expected = extend_fully(state, PassedValue { value, class }).apply_unary(UnaryOp::Resize, extended_width);
    if extended.apply_binary(BinaryOp::NotEqual, expected).to_defined() == Some(1) {
        let description =
            format!("the result's register holds {:#x}, which is not an extended value of {width} bits", extended.bits);
        return Err(Stop::undefined(Behavior::Overflow, description));
    }
    Ok(value)
}

/// Starts on the arguments of the call that RTL code is making.
pub fn create_locator(state: &mut MachineState) -> Result<ArgumentLocator, Stop> {
    let stack = find_stack_pointer(state).ok_or_else(|| Stop::uninitialized("the stack pointer"))?;
    Ok(ArgumentLocator::new(
        state.target.to_word_layout(),
        stack,
        state.read_register(FLOAT_ARGUMENTS_FLAG, 1).bits == 1,
    ))
}

pub fn write_result(state: &mut MachineState, result: PassedValue) -> Result<(), Stop> {
    let locations = locate_result(state.target.to_word_layout(), result.class, result.value.width)?;
    locations.iter().try_for_each(|location| write_location(state, location, result))
}

pub fn write_complex_result(
    state: &mut MachineState,
    locator: &mut ArgumentLocator,
    format: FloatFormat,
    [real, imaginary]: [Value; 2],
) -> Result<(), Stop> {
    let ([first, second], class) = (locator.locate_complex_result(format)?, ArgumentClass::Float(format));
    write_location(state, &second, PassedValue { value: imaginary, class })?;
    // Some targets pack two narrow parts into the first register. The others ignore its upper half.
    let value = match format {
        FloatFormat::Single => real.apply_unary(UnaryOp::Resize, 64).apply_binary(BinaryOp::Insert(32), imaginary),
        _ => real,
    };
    write_location(state, &first, PassedValue { value, class })
}

pub fn read_location(
    state: &mut MachineState,
    location: &Location,
    class: ArgumentClass,
    width: u32,
) -> Result<Value, Stop> {
    let mut whole = Value::new_undefined(MAX_WIDTH);
    for (cell, offset, cell_width) in location.iter_fields().filter(|&(_, offset, _)| offset < MAX_WIDTH) {
        let part = match cell {
            Cell::Register(register) => state.read_register(register, cell_width),
            Cell::Memory(address) => state.memory.load(address, cell_width, AliasClass::Any)?,
        };
        whole = whole.apply_binary(BinaryOp::Insert(offset as u8), part);
    }
    if location.is_float_stack {
        let extended = whole.apply_unary(UnaryOp::Resize, FloatFormat::Extended.width());
        whole = convert_float(extended, FloatFormat::Extended, get_format(class)?);
    }
    Ok(Value::new_partial(whole.bits, whole.undefined, width))
}

fn write_location(state: &mut MachineState, location: &Location, passed: PassedValue) -> Result<(), Stop> {
    let whole = match location.is_float_stack {
        true => convert_float(passed.value, get_format(passed.class)?, FloatFormat::Extended),
        false => extend_fully(state, passed),
    };
    for (cell, offset, width) in location.iter_fields() {
        let part = Value::new_partial(whole.bits.unbounded_shr(offset), whole.undefined.unbounded_shr(offset), width);
        match cell {
            Cell::Register(register) => state.write_register(register, part),
            Cell::Memory(address) => state.memory.store(address, part, AliasClass::Any)?,
        }
    }
    Ok(())
}

fn find_stack_pointer(state: &mut MachineState) -> Option<u64> {
    Some(state.read_register(STACK_POINTER, state.target.data_layout.pointer_bits).to_defined()? as u64)
}

fn extend_fully(state: &MachineState, PassedValue { value, class }: PassedValue) -> Value {
    let is_signed = extends_with_sign(class, value.width, state.target.to_word_layout());
    value.apply_unary(if is_signed { UnaryOp::SignExtend } else { UnaryOp::Resize }, MAX_WIDTH)
}

fn get_format(class: ArgumentClass) -> Result<FloatFormat, Stop> {
    match class {
        ArgumentClass::Float(format) => Ok(format),
        _ => Err(Stop::unsupported("an integer in a floating-point register")),
    }
}

pub fn convert_float(value: Value, from: FloatFormat, to: FloatFormat) -> Value {
    value
        .to_defined()
        .map_or(Value::new_undefined(to.width()), |bits| Value::new(float::convert(bits, from, to), to.width()))
}
