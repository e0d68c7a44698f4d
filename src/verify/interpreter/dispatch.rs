//! The inner loop: executes operations until one needs more than its shortcut.

use super::bytecode::{BinarySlots, BranchSlots, ElementSlots, MemorySlots, Op};
use crate::lir::{BinaryOp, UnaryOp, Value, float, get_mask, sign_extend};
use crate::verify::machine::{Memory, Slot};

/// Returns the index of the first operation that it could not execute. That one has had no effect.
pub fn run_shortcuts(ops: &[Op], mut index: usize, slots: &mut [Slot], memory: &mut Memory, steps: &mut u64) -> usize {
    let mut remaining_steps = *steps;
    while let Some(next) = run_shortcut(&ops[index], index + 1, slots, memory, &mut remaining_steps) {
        index = next;
    }
    *steps = remaining_steps;
    index
}

/// Returns the index of the operation to execute next.
#[inline(always)]
fn run_shortcut(op: &Op, next: usize, slots: &mut [Slot], memory: &mut Memory, steps: &mut u64) -> Option<usize> {
    match *op {
        Op::General | Op::Enter => return None,
        Op::Copy { result, source } => slots[result as usize] = slots[source as usize],
        Op::Extract { offset, width, result, source } => {
            let extract = |bits: u64| UnaryOp::Extract(offset & 63).apply(bits.into(), 64, to_narrow(width)) as u64;
            slots[result as usize] = map_slot(slots[source as usize], extract);
        }
        Op::SignExtend { width, result_width, result, source } => {
            let extend = |bits: u64| UnaryOp::SignExtend.apply(bits.into(), to_narrow(width), to_narrow(result_width));
            slots[result as usize] = map_slot(slots[source as usize], |bits| extend(bits) as u64);
        }
        Op::Insert { offset, slots: BinarySlots { width, result, left, right } } => {
            let (base, field, width) = (slots[left as usize], slots[right as usize], to_narrow(width));
            let insert = |base: u64, field: u64| {
                Some(BinaryOp::Insert(offset & 63).apply(base.into(), u128::from(field) & get_mask(width), 64, width)?
                    as u64)
            };
            let (bits, undefined) = (insert(base.bits, field.bits)?, insert(base.undefined, field.undefined)?);
            slots[result as usize] = Slot { bits, undefined };
        }
        Op::Unary { op, width, result, source } => {
            let (operand, width) = (read_defined(slots, source)?, to_narrow(width));
            write_defined(slots, result, op.apply(operand, width, width));
        }
        Op::Select { result, condition, if_true, if_false } => {
            let source = if read_defined(slots, condition)? != 0 { if_true } else { if_false };
            slots[result as usize] = slots[source as usize];
        }
        Op::Element(ElementSlots { index_width, width, op_count, scale, index, base, result }) => {
            let index = sign_extend(read_defined(slots, index)?, to_narrow(index_width)) as u128;
            let address = read_defined(slots, base)?.wrapping_add(index.wrapping_mul(scale.into()));
            write_defined(slots, result, address & get_mask(to_narrow(width)));
            return Some(next - 1 + usize::from(op_count));
        }
        Op::Add(operands) => run_binary(BinaryOp::Add, operands, slots)?,
        Op::Subtract(operands) => run_binary(BinaryOp::Subtract, operands, slots)?,
        Op::Multiply(operands) => run_binary(BinaryOp::Multiply, operands, slots)?,
        Op::And(operands) => run_binary(BinaryOp::And, operands, slots)?,
        Op::Or(operands) => run_binary(BinaryOp::Or, operands, slots)?,
        Op::Xor(operands) => run_binary(BinaryOp::Xor, operands, slots)?,
        Op::ShiftLeft(operands) => run_binary(BinaryOp::ShiftLeft, operands, slots)?,
        Op::UnsignedShiftRight(operands) => run_binary(BinaryOp::UnsignedShiftRight, operands, slots)?,
        Op::SignedShiftRight(operands) => run_binary(BinaryOp::SignedShiftRight, operands, slots)?,
        Op::Binary { op, slots: operands } => run_binary(op, operands, slots)?,
        Op::Float { op, format, slots: BinarySlots { width, result, left, right } } => {
            let operands = [read_defined(slots, left)?, read_defined(slots, right)?];
            let bits = float::apply(op, format, &operands.map(|bits| Value::new(bits, width.into())), width.into());
            write_defined(slots, result, bits.filter(|&bits| !format.is_nan(bits))?);
        }
        Op::UndefinedIf { predicate, width, left, right } => {
            apply_binary(predicate, width, left, right, slots).filter(|&holds| holds == 0)?;
        }
        Op::Load8(operands) => run_load::<1>(operands, slots, memory)?,
        Op::Load16(operands) => run_load::<2>(operands, slots, memory)?,
        Op::Load32(operands) => run_load::<4>(operands, slots, memory)?,
        Op::Load64(operands) => run_load::<8>(operands, slots, memory)?,
        Op::Store8(operands) => run_store::<1>(operands, slots, memory)?,
        Op::Store16(operands) => run_store::<2>(operands, slots, memory)?,
        Op::Store32(operands) => run_store::<4>(operands, slots, memory)?,
        Op::Store64(operands) => run_store::<8>(operands, slots, memory)?,
        Op::Jump { step_count, target } => return take_jump(target, step_count, steps),
        Op::Branch { step_count, condition, if_true, if_false } => {
            return take_jump(if read_defined(slots, condition)? != 0 { if_true } else { if_false }, step_count, steps);
        }
        Op::BranchIfEqual(operands) => return run_branch(BinaryOp::Equal, operands, slots, steps),
        Op::BranchIfUnsignedLess(operands) => return run_branch(BinaryOp::UnsignedLess, operands, slots, steps),
        Op::BranchIfSignedLess(operands) => return run_branch(BinaryOp::SignedLess, operands, slots, steps),
    }
    Some(next)
}

/// Returns `width`, in a way that tells the optimizer that it is at most 64.
#[inline(always)]
fn to_narrow(width: u8) -> u32 {
    u32::from(width).min(64)
}

#[inline(always)]
fn map_slot(slot: Slot, move_bits: impl Fn(u64) -> u64) -> Slot {
    Slot { bits: move_bits(slot.bits), undefined: move_bits(slot.undefined) }
}

#[inline(always)]
fn read_defined(slots: &[Slot], index: u32) -> Option<u128> {
    let slot = slots[index as usize];
    (slot.undefined == 0).then_some(slot.bits.into())
}

#[inline(always)]
fn write_defined(slots: &mut [Slot], index: u32, bits: u128) {
    slots[index as usize] = Slot { bits: bits as u64, undefined: 0 };
}

#[inline(always)]
fn apply_binary(op: BinaryOp, width: u8, left: u32, right: u32, slots: &[Slot]) -> Option<u128> {
    op.apply(read_defined(slots, left)?, read_defined(slots, right)?, to_narrow(width), to_narrow(width))
}

#[inline(always)]
fn run_binary(op: BinaryOp, operands: BinarySlots, slots: &mut [Slot]) -> Option<()> {
    let bits = apply_binary(op, operands.width, operands.left, operands.right, slots)?;
    write_defined(slots, operands.result, bits);
    Some(())
}

#[inline(always)]
fn run_branch(predicate: BinaryOp, operands: BranchSlots, slots: &[Slot], steps: &mut u64) -> Option<usize> {
    // Two calls keep this a branch on the host, whose predictor then follows the program.
    if apply_binary(predicate, operands.width, operands.left, operands.right, slots)? != 0 {
        take_jump(operands.if_true, operands.step_count, steps)
    } else {
        std::hint::cold_path();
        take_jump(operands.if_false, operands.step_count, steps)
    }
}

#[inline(always)]
fn take_jump(target: u32, step_count: u16, steps: &mut u64) -> Option<usize> {
    if *steps < step_count.into() {
        std::hint::cold_path();
        return None;
    }
    *steps -= u64::from(step_count);
    Some(target as usize)
}

#[inline(always)]
fn compute_address(operands: MemorySlots, slots: &[Slot]) -> Option<u64> {
    let address = read_defined(slots, operands.base)?.wrapping_add(operands.offset as u128);
    Some((address & get_mask(to_narrow(operands.address_width))) as u64)
}

#[inline(always)]
fn run_load<const N: usize>(operands: MemorySlots, slots: &mut [Slot], memory: &Memory) -> Option<()> {
    let (bits, undefined) = memory.try_load::<N>(compute_address(operands, slots)?)?;
    slots[operands.value as usize] = Slot { bits, undefined };
    Some(())
}

#[inline(always)]
fn run_store<const N: usize>(operands: MemorySlots, slots: &[Slot], memory: &mut Memory) -> Option<()> {
    let Slot { bits, undefined } = slots[operands.value as usize];
    memory.try_store::<N>(compute_address(operands, slots)?, bits, undefined)
}
