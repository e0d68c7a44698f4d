//! Executes any instruction that stays within its function.

use itertools::Itertools;

use super::frame::Frame;
use super::violation::describe_violation;
use crate::lir::{Access, FloatFormat, FloatOp, Instruction, Operand, Value, float, get_mask};
use crate::verify::harness::MemoryAccess;
use crate::verify::machine::{MachineState, Stop};

/// Does nothing for a call, for variadic arguments or for a trace, which involve the call stack.
pub fn execute_instruction(instruction: &Instruction, frame: &mut Frame, state: &mut MachineState) -> Result<(), Stop> {
    let get_width = |operand| frame.code().function.get_width(operand);
    let read_size = |size| frame.read_defined(size, "a size").map(|size| u64::try_from(size).unwrap_or(u64::MAX));
    let (result, value) = match *instruction {
        Instruction::Unary { op, result, operand } => (result, frame.read(operand).apply_unary(op, get_width(result))),
        Instruction::Binary { op, result, left, right } => {
            let (left, right) = (frame.read(left), frame.read(right));
            let value = left.apply_binary(op, right);
            let is_out_of_range = value.undefined != 0 && left.undefined | right.undefined == 0;
            (result, if is_out_of_range { state.memory.get_uninitialized(value.width) } else { value })
        }
        Instruction::Select { result, condition, if_true, if_false } => {
            (result, frame.read(condition).select(frame.read(if_true), frame.read(if_false)))
        }
        Instruction::Float { op, format, result, ref operands } => {
            let operands = operands.iter().map(|&operand| frame.read(operand)).collect_vec();
            (result, apply_float(op, format, &operands, get_width(result), state))
        }
        Instruction::Load { result, access } => {
            (result, state.memory.load(compute_address(access, frame)?, get_width(result), access.alias_class)?)
        }
        Instruction::Allocate { result, size, alignment, ref name } => {
            let address = state.allocate_local(name, read_size(size)?, alignment)?;
            (result, state.to_pointer(address))
        }
        Instruction::SaveStack { result } => (result, Value::new(state.locals.len() as u128, get_width(result))),
        Instruction::Unknown { result, ref subject } => (result, state.get_unknown(subject, get_width(result))),
        Instruction::Store { value, access } => {
            return state.memory.store(compute_address(access, frame)?, frame.read(value), access.alias_class);
        }
        Instruction::CopyMemory { destination, source, size } => {
            return state.memory.copy(frame.read_address(destination)?, frame.read_address(source)?, read_size(size)?);
        }
        Instruction::FillMemory { destination, byte, size } => {
            return state.memory.fill(frame.read_address(destination)?, frame.read(byte), read_size(size)?);
        }
        Instruction::SetLiveness { address, is_live } => {
            return frame.read_address(address).map(|address| state.memory.set_liveness(address, is_live));
        }
        Instruction::RestoreStack { marker } => return restore_stack(marker, frame, state),
        Instruction::UndefinedIf { predicate, left, right, violation } => {
            let (left, right) = (frame.read(left), frame.read(right));
            let holds = left.apply_binary(predicate, right).to_defined() == Some(1);
            return if holds { Err(describe_violation(violation, predicate, left, right)) } else { Ok(()) };
        }
        Instruction::Assume { ref subject } => {
            state.assume(subject);
            return Ok(());
        }
        Instruction::Unsupported { ref subject } => return Err(Stop::unsupported(subject)),
        Instruction::Call(_) | Instruction::VariadicArguments { .. } | Instruction::Trace { .. } => return Ok(()),
    };
    frame.write(result, value);
    Ok(())
}

/// The address at which `instruction` accesses memory, and how. A copy counts as a load of its source.
pub fn describe_access(instruction: &Instruction, frame: &Frame) -> Option<(u64, MemoryAccess)> {
    let (operand, access) = match *instruction {
        Instruction::Load { result: operand, access } | Instruction::Store { value: operand, access } => {
            (operand, access)
        }
        Instruction::CopyMemory { source, size, .. } => {
            let size = frame.read(size).to_defined()? as u64;
            return Some((frame.read_address(source).ok()?, MemoryAccess::Copy { size }));
        }
        _ => return None,
    };
    let (width, content) = (frame.code().function.get_width(operand), access.content);
    let is_load = matches!(instruction, Instruction::Load { .. });
    Some((
        compute_address(access, frame).ok()?,
        if is_load { MemoryAccess::Load { width, content } } else { MemoryAccess::Store { width } },
    ))
}

fn compute_address(access: Access, frame: &Frame) -> Result<u64, Stop> {
    let mask = get_mask(frame.code().function.get_width(access.base)) as u64;
    Ok(frame.read_address(access.base)?.wrapping_add_signed(access.offset.into()) & mask)
}

fn restore_stack(marker: Operand, frame: &Frame, state: &mut MachineState) -> Result<(), Stop> {
    let count = frame.read_defined(marker, "a stack marker")? as usize;
    state.release_locals(count.max(frame.local_count));
    Ok(())
}

fn apply_float(op: FloatOp, format: FloatFormat, operands: &[Value], width: u32, state: &mut MachineState) -> Value {
    if operands.iter().any(|operand| operand.undefined != 0) {
        return Value::new_undefined(width);
    }
    let apply = |op, operands: &[Value]| Some(Value::new(float::apply(op, format, operands, width)?, width));
    let Some(result) = apply(op, operands) else {
        return state.get_unknown("an out-of-range conversion from floating point to integer", width);
    };
    let result_format = if let FloatOp::ConvertTo(result_format) = op { result_format } else { format };
    if !matches!(op, FloatOp::ToInteger { .. }) && result_format.is_nan(result.bits) {
        state.assume("the sign and payload of a NaN");
    }
    if let (FloatOp::FusedMultiplyAdd, &[left, right, addend]) = (op, operands)
        && apply(FloatOp::Multiply, &[left, right]).and_then(|product| apply(FloatOp::Add, &[product, addend]))
            != Some(result)
    {
        state.assume("the rounding of a fused multiply-add, which C allows to differ");
    }
    result
}
