//! Register allocation: replaces pseudos by hard registers or stack slots, and adds the prologue and epilogue.

mod allocate;
mod liveness;

use std::mem::take;

use super::ark32::{self, FIRST_PSEUDO, FIRST_SCRATCH, HARD_REGISTERS, STACK_POINTER};
use super::chain::{ChainEntry, ChainEntryKind, ChainInsn, InsnChain};
use super::context::{PassContext, put};
use super::machine::RtlStage;
use crate::c::{CompileError, SourcePosition};
use crate::syntax::rtl::{Atom, Code, Expr, Mode, Register, Uid};
use liveness::LiveIntervals;

/// In bytes: the largest alignment of any type.
const STACK_ALIGNMENT: u64 = 8;

#[derive(Clone, Copy)]
enum Allocation {
    Register(u32),
    /// An offset from the stack pointer.
    Stack(u64),
}

pub fn reload(context: PassContext, chain: &mut InsnChain, log: &mut String) -> Result<(), CompileError> {
    let frame = FrameLayout::compute(chain, log);
    chain.stage = RtlStage::Reloaded;
    let mut has_prologue = false;
    for entry in take(&mut chain.entries) {
        match entry.kind {
            ChainEntryKind::Insn(insn) => frame.rewrite_insn(chain, entry.uid, *insn)?,
            ChainEntryKind::Block(_) if !std::mem::replace(&mut has_prologue, true) => {
                chain.entries.push(entry);
                adjust_stack_pointer(chain, -i128::from(frame.bytes), context.function.body.open)?;
            }
            _ => chain.entries.push(entry),
        }
    }
    // A trailing barrier means that the function ends in an infinite loop.
    if !matches!(chain.entries.last(), Some(ChainEntry { kind: ChainEntryKind::Barrier, .. })) {
        adjust_stack_pointer(chain, frame.bytes.into(), context.function.close)?;
        chain.push_insn(Expr::new(Code::Return, Mode::Void, []), context.function.close)?;
        chain.push(ChainEntryKind::Barrier);
    }
    Ok(())
}

fn adjust_stack_pointer(chain: &mut InsnChain, bytes: i128, position: SourcePosition) -> Result<(), CompileError> {
    let pointer = ark32::gen_register(STACK_POINTER, Mode::SI);
    if bytes == 0 {
        Ok(())
    } else {
        chain.push_insn(ark32::gen_set(pointer.clone(), ark32::offset_address(&pointer, bytes)), position)
    }
}

/// In ascending address order: outgoing arguments, local variables, spill slots.
struct FrameLayout {
    allocations: Vec<Allocation>,
    variables_start: u64,
    bytes: u64,
}

/// A spilled operand and the scratch register that replaces it in one insn.
struct Reload {
    slot: Expr,
    scratch: Expr,
    is_read: bool,
    is_written: bool,
}

impl FrameLayout {
    fn compute(chain: &InsnChain, log: &mut String) -> FrameLayout {
        let variables_start = chain.outgoing_bytes.next_multiple_of(STACK_ALIGNMENT);
        let intervals = LiveIntervals::compute(chain);
        let registers = allocate::allocate_registers(&intervals, chain.register_count);
        let (mut allocations, mut bytes) =
            (vec![Allocation::Stack(0); registers.len()], variables_start + chain.variable_bytes);
        for pseudo in &intervals.pseudos {
            let number = pseudo.number as usize;
            allocations[number] = registers[number].map_or(Allocation::Stack(bytes), Allocation::Register);
            match registers[number] {
                Some(hard) => put!(log, "\t   Assign {hard} to r{number}\n"),
                None => {
                    put!(log, "\t   Spill r{number} to sp+{bytes}\n");
                    bytes += u64::from(4 * pseudo.word_count);
                }
            }
        }
        log.push('\n');
        FrameLayout { allocations, variables_start, bytes: bytes.next_multiple_of(STACK_ALIGNMENT) }
    }

    /// Keeps the insn's UID and drops its `REG_EQUAL` note, whose pseudos may be dead.
    fn rewrite_insn(
        &self,
        chain: &mut InsnChain,
        uid: Uid,
        ChainInsn { mut pattern, mut uses, position, .. }: ChainInsn,
    ) -> Result<(), CompileError> {
        let mut reloads = Vec::new();
        uses.iter_mut().for_each(|used| self.substitute_registers(used, false, &mut reloads));
        self.substitute_registers(&mut pattern, false, &mut reloads);
        if reloads.len() > (HARD_REGISTERS - FIRST_SCRATCH) as usize / 2 {
            return position.reject("an insn has more than 3 spilled operands");
        }
        // A move between a register and a spill slot needs no scratch register.
        if let ([Reload { slot, scratch, .. }], Code::Set) = (&reloads[..], &pattern.code)
            && pattern.operands.iter().all(|operand| operand.code == Code::Reg)
            && let [only] =
                &mut pattern.operands.iter_mut().filter(|operand| *operand == scratch).collect::<Vec<_>>()[..]
        {
            **only = slot.clone();
            reloads.clear();
        }
        for Reload { slot, scratch, .. } in reloads.iter().filter(|reload| reload.is_read) {
            chain.push_insn(ark32::gen_set(scratch.clone(), slot.clone()), position)?;
        }
        let mut insn = chain.recognize_insn(pattern, position)?;
        insn.uses = uses;
        let kind = if insn.is_noop_move() { ChainEntryKind::Note("DELETED") } else { ChainEntryKind::Insn(insn) };
        chain.entries.push(ChainEntry { uid, kind });
        let mut written = reloads.into_iter().filter(|reload| reload.is_written);
        written.try_for_each(|Reload { slot, scratch, .. }| chain.push_insn(ark32::gen_set(slot, scratch), position))
    }

    fn substitute_registers(&self, expr: &mut Expr, is_written: bool, reloads: &mut Vec<Reload>) {
        let (base, offset) = ark32::split_address(expr);
        if let Some(start) = base.as_reg().and_then(|register| self.get_elimination_offset(register.number)) {
            *expr = ark32::offset_address(&ark32::gen_register(STACK_POINTER, Mode::SI), i128::from(start) + offset);
            return;
        }
        let (whole, byte) = expr.as_subreg().unwrap_or((expr, 0));
        if let Some(pseudo) = whole.as_reg().filter(|register| register.number >= FIRST_PSEUDO) {
            *expr = match self.allocations[pseudo.number as usize] {
                Allocation::Register(hard) => {
                    ark32::gen_subreg(expr.mode.clone(), &gen_allocated_register(hard, whole, pseudo), byte)
                }
                Allocation::Stack(offset) => {
                    // A narrowing subreg loads only its part of the slot. A paradoxical subreg loads the whole slot.
                    let mut slot = ark32::gen_stack_slot(whole.mode.clone(), STACK_POINTER, offset);
                    if ark32::get_mode_bits(&expr.mode) < ark32::get_mode_bits(&whole.mode) {
                        slot = ark32::gen_subreg(expr.mode.clone(), &slot, byte);
                    }
                    ark32::gen_subreg(expr.mode.clone(), &get_scratch_register(slot, pseudo, is_written, reloads), 0)
                }
            };
            return;
        }
        let writes_first = matches!(expr.code, Code::Set | Code::Clobber);
        for (index, operand) in expr.operands.iter_mut().enumerate() {
            self.substitute_registers(operand, writes_first && index == 0, reloads);
        }
    }

    fn get_elimination_offset(&self, virtual_register: u32) -> Option<u64> {
        match virtual_register {
            ark32::OUTGOING_ARGUMENTS => Some(0),
            ark32::STACK_VARIABLES => Some(self.variables_start),
            ark32::INCOMING_ARGUMENTS => Some(self.bytes),
            _ => None,
        }
    }
}

fn get_scratch_register(slot: Expr, pseudo: &Register, is_written: bool, reloads: &mut Vec<Reload>) -> Expr {
    let index = reloads.iter().position(|reload| reload.slot == slot).unwrap_or_else(|| {
        let scratch = gen_allocated_register(FIRST_SCRATCH + 2 * reloads.len() as u32, &slot, pseudo);
        reloads.push(Reload { slot, scratch, is_read: false, is_written: false });
        reloads.len() - 1
    });
    let reload = &mut reloads[index];
    *if is_written { &mut reload.is_written } else { &mut reload.is_read } = true;
    reload.scratch.clone()
}

/// Returns register `hard` in the mode of `like`, with the attributes and original number of `pseudo`.
fn gen_allocated_register(hard: u32, like: &Expr, pseudo: &Register) -> Expr {
    let mut allocated = Expr { flags: like.flags, ..ark32::gen_register(hard, like.mode.clone()) };
    if let Atom::Reg(register) = &mut allocated.atom {
        (register.variable, register.original) = (pseudo.variable.clone(), Some(pseudo.number));
    }
    allocated
}
