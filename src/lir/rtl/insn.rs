//! Lowers the side effects of one insn. An insn reads all its operands before it writes any.

use compact_str::CompactString;

use super::bits::Bits;
use super::destination::{Destination, get_value_mode, resolve_destination, trace_write};
use super::error::{Lowered, Unsupported};
use super::expression::{BaseUpdate, ExpressionLowering};
use super::flags::{Flags, find_flag_register};
use super::float_stack::{count_float_stack_pops, is_float_stack_register, pushes_float_stack};
use super::modes::get_width;
use super::patterns::{find_asm_input, get_side_effects, is_empty_asm, rewrite_compare_and_swap};
use crate::lir::function::{BlockId, Function, Terminator};
use crate::lir::instruction::{Instruction, Operand};
use crate::lir::operation::BinaryOp;
use crate::syntax::rtl::{Code, Expr, Insn, Mode, Uid};
use crate::target::{Unspec, WordLayout};

/// Where control goes after an insn.
#[derive(Clone, Debug)]
pub enum Transfer {
    Next,
    Label(Uid),
    Return,
    Trap,
    /// To this address.
    Computed(Operand),
    /// To this entry of the insn's jump table.
    TableEntry(Operand),
    Conditional(Operand, Box<[Transfer; 2]>),
}

#[derive(Default)]
struct Effects<'e> {
    clobbers: Vec<&'e Expr>,
    flags: Vec<(u32, Flags)>,
    writes: Vec<(&'e Expr, Destination<'e>, Bits)>,
    transfer: Option<Transfer>,
}

pub struct InsnLowering {
    pub values: ExpressionLowering,
    /// Whether the insns are from the `stack` pass or a later one, so that they push and pop floating-point registers.
    pub has_float_stack: bool,
    pub is_traced: bool,
}

impl InsnLowering {
    pub fn new(layout: WordLayout, has_prologue: bool) -> InsnLowering {
        InsnLowering { values: ExpressionLowering::new(layout, has_prologue), has_float_stack: false, is_traced: false }
    }

    pub fn finish(mut self) -> Function {
        self.values.registers.flags.finish(&mut self.values.builder);
        self.values.builder.finish()
    }

    /// Makes a run stop here if `result` is an error.
    pub fn report_error(&mut self, result: Lowered<()>) {
        if let Err(Unsupported(subject)) = result {
            self.values.builder.unsupported(subject);
        }
    }

    pub fn begin_block(&mut self, block: BlockId) {
        self.values.builder.switch_to_block(block);
        self.values.registers.flags.begin_block(block);
        self.values.registers.forget_low_parts();
    }

    pub fn end_block(&mut self, terminator: Terminator) {
        let successors = terminator.list_successors();
        self.values.registers.flags.end_block(self.values.builder.current_block(), &successors);
        self.values.builder.terminate(terminator);
    }

    /// Ends the current block, and continues in `next_block`.
    pub fn continue_in(&mut self, terminator: Terminator, next_block: BlockId) {
        self.end_block(terminator);
        self.begin_block(next_block);
    }

    /// For a `cond_exec`, branches on its test. Returns the block in which execution continues after the insn.
    pub fn lower_guard(&mut self, insn: &Insn) -> Lowered<Option<BlockId>> {
        if !insn.sequence_insns.is_empty() {
            return Err("a delay slot".into());
        }
        let guard = insn
            .pattern
            .iter()
            .filter(|pattern| pattern.code == Code::CondExec)
            .flat_map(|it| it.operands.first())
            .next();
        let Some(test) = guard else { return Ok(None) };
        let condition = self.values.lower_condition(test)?;
        let [if_true, if_false] = [(); 2].map(|()| self.values.builder.add_block());
        self.continue_in(Terminator::Branch { condition, if_true, if_false }, if_true);
        Ok(Some(if_false))
    }

    /// Lowers `items`, which are some or all of the side effects of `insn`, but not a call.
    pub fn lower_side_effects<'e>(
        &mut self,
        insn: &'e Insn,
        items: impl IntoIterator<Item = &'e Expr>,
    ) -> Lowered<Transfer> {
        self.values.base_updates.clear();
        let mut effects = Effects::default();
        items.into_iter().try_for_each(|item| self.collect_effects(insn, item, &mut effects))?;
        let pushes = self.has_float_stack && pushes_float_stack(&self.values, insn);
        let transfer = self.apply_effects(effects, pushes)?;
        if self.has_float_stack && insn.iter_sets().next().is_some() {
            (0..count_float_stack_pops(&self.values, insn))
                .for_each(|_| self.values.registers.shift_float_stack(&mut self.values.builder, false));
        }
        Ok(transfer)
    }

    /// Writes `value` to an lvalue, outside any insn.
    pub fn write(&mut self, destination: &Expr, value: Bits) -> Lowered<()> {
        let (location, value) = resolve_destination(&mut self.values, destination, value)?;
        self.apply_effects(Effects { writes: vec![(destination, location, value)], ..Effects::default() }, false)
            .map(drop)
    }

    fn collect_effects<'e>(&mut self, insn: &'e Insn, item: &'e Expr, effects: &mut Effects<'e>) -> Lowered<()> {
        match (&item.code, &*item.operands) {
            (Code::Set, [destination, source]) => self.collect_set(insn, destination, source, effects)?,
            (Code::Parallel, items) => items.iter().try_for_each(|item| self.collect_effects(insn, item, effects))?,
            // A `clobber` that is a whole insn emits no code.
            (Code::Clobber, [target]) if get_side_effects(insn).len() > 1 => effects.clobbers.push(target),
            (Code::Return | Code::SimpleReturn, _) => effects.transfer = Some(Transfer::Return),
            _ if self.values.find_unspec(item) == Some(&Unspec::Epilogue) => effects.transfer = Some(Transfer::Return),
            (Code::TrapIf, [test, ..]) => {
                let condition = self.values.lower_condition(test)?;
                effects.transfer = Some(Transfer::Conditional(condition, Box::new([Transfer::Trap, Transfer::Next])));
            }
            (Code::Clobber | Code::Use | Code::ConstInt | Code::Prefetch, _) => {}
            _ if is_empty_asm(item) || self.values.find_unspec(item) == Some(&Unspec::Marker) => {}
            (Code::Unspec, _) if !self.values.layout.get_family().is_complete => {}
            (Code::Unspec, _) => {
                self.values.builder.assume(format!("that {} has no effect", Unsupported::from_expr(item).0))
            }
            _ => return Err(Unsupported::from_expr(item)),
        }
        Ok(())
    }

    fn collect_set<'e>(
        &mut self,
        insn: &'e Insn,
        destination: &'e Expr,
        source: &Expr,
        effects: &mut Effects<'e>,
    ) -> Lowered<()> {
        let rewritten = match self.values.find_unspec(source) {
            Some(&Unspec::CompareAndSwap(index)) => rewrite_compare_and_swap(insn, destination, index),
            _ => None,
        };
        let source = rewritten.as_ref().unwrap_or(source);
        if let Some(register) = find_flag_register(destination) {
            let flags =
                self.values.lower_flags(source).or_else(|error| self.downgrade(error, source).map(Flags::Unknown))?;
            effects.flags.push((register, flags));
            return Ok(());
        }
        match (&destination.code, &destination.mode) {
            (Code::Pc, _) => effects.transfer = Some(self.lower_jump(source)?),
            (Code::Scratch, _) => {}
            (Code::Mem, Mode::Block) => self.collect_block_set(insn, destination, source, effects)?,
            _ => {
                let mode = get_value_mode(destination);
                let value = match self.lower_source(insn, destination, source, mode) {
                    Ok(value) => value,
                    Err(error) => {
                        let subject = self.downgrade(error, source)?;
                        self.values.make_unknown(get_width(mode, self.values.layout)?, &subject)
                    }
                };
                let (location, value) = resolve_destination(&mut self.values, destination, value)?;
                effects.writes.push((destination, location, value));
            }
        }
        Ok(())
    }

    /// A source that cannot be lowered gives an unknown value, unless it may have a side effect. Returns the subject.
    fn downgrade(&self, error: Unsupported, source: &Expr) -> Lowered<CompactString> {
        use Code::*;
        let has_effect = |part: &Expr| {
            part.code == UnspecVolatile && self.values.layout.get_family().is_complete
                || matches!(part.code, Call | PreInc | PreDec | PostInc | PostDec | PreModify | PostModify)
                || part.code == AsmOperands && !is_empty_asm(part)
                || self.has_float_stack && is_float_stack_register(&self.values, part)
        };
        if source.walk().any(has_effect) { Err(error) } else { Ok(error.0) }
    }

    fn lower_source(&mut self, insn: &Insn, destination: &Expr, source: &Expr, mode: &Mode) -> Lowered<Bits> {
        let source = if is_empty_asm(source) { find_asm_input(insn, destination, source)? } else { source };
        if let Some(word) = self.lower_word_copy(destination, source)? {
            return Ok(word);
        }
        let value = self.values.lower(source, mode)?;
        match value.get_width(&self.values.builder) == get_width(mode, self.values.layout)? {
            true => Ok(value),
            // The source of a store to a bit-field may have any integer mode.
            false if destination.code == Code::ZeroExtract => Ok(value),
            false => Err(Unsupported::from_expr(source)),
        }
    }

    /// On a target with `WORD_REGISTER_OPERATIONS`, a narrow register or constant is moved as a whole word.
    fn lower_word_copy(&mut self, destination: &Expr, source: &Expr) -> Lowered<Option<Bits>> {
        let (word_bits, values) = (self.values.layout.word_bits, &mut self.values);
        let moves_word = |expr: &Expr| {
            matches!(expr.mode, Mode::Int(width) if width < word_bits)
                && expr.strip_subregs().mode.int_bits().is_some()
                && expr.strip_subregs().as_reg().is_some_and(|register| values.registers.moves_whole_words(register))
        };
        if !moves_word(destination) || destination.strip_subregs().mode.int_bits() > Some(word_bits) {
            return Ok(None);
        }
        let inner = source.strip_subregs();
        match inner.as_reg().filter(|_| moves_word(source)) {
            Some(register) => {
                let offset = if source.code == Code::Subreg { values.locate_subreg(source)? } else { 0 };
                values.registers.read(&mut values.builder, register, &inner.mode, offset, word_bits).map(Some)
            }
            None => Ok(source.as_int().map(|value| Bits::from_integer(&mut values.builder, value, word_bits))),
        }
    }

    /// A `set` of `BLK` memory is a scheduling barrier, a push of several registers or a string instruction.
    fn collect_block_set<'e>(
        &mut self,
        insn: &'e Insn,
        destination: &'e Expr,
        source: &Expr,
        effects: &mut Effects<'e>,
    ) -> Lowered<()> {
        let [address] = &*destination.operands else { return Err(Unsupported::from_expr(destination)) };
        let mut used =
            get_side_effects(insn).iter().filter(|item| item.code == Code::Use).flat_map(|item| &item.operands);
        if address.code == Code::Scratch {
            return Ok(());
        }
        if self.values.find_unspec(source) == Some(&Unspec::PushRegisters) {
            let mut access = self.values.lower_access(destination)?;
            for register in source.operands.iter().chain(used) {
                effects.writes.push((
                    destination,
                    Destination::Memory(access),
                    self.values.lower(register, &Mode::Void)?,
                ));
                access.offset += get_width(&register.mode, self.values.layout)? as i32 / 8;
            }
            return Ok(());
        }
        let length = insn.iter_sets().find_map(|(_, sum)| match (&sum.code, &*sum.operands) {
            (Code::Plus, [length, start] | [start, length]) if start == address => Some(length),
            _ => None,
        });
        let length = length.filter(|_| self.values.semantics().has_string_insns).ok_or("a store to `mem:BLK`")?;
        let (size, destination) = (self.values.lower_pointer(length)?, self.values.lower_pointer(address)?);
        let instruction = match (&source.code, &*source.operands, used.next()) {
            (Code::Mem, [source], _) => {
                Instruction::CopyMemory { destination, source: self.values.lower_pointer(source)?, size }
            }
            (Code::ConstInt, _, Some(value)) => {
                // GCC uses it only for `memset`, so all bytes of the value are equal.
                let byte = self.values.lower(value, &Mode::QI)?.extract(&mut self.values.builder, 0, 8);
                Instruction::FillMemory { destination, byte, size }
            }
            _ => return Err(Unsupported::from_expr(source)),
        };
        self.values.builder.emit(instruction);
        Ok(())
    }

    fn lower_jump(&mut self, target: &Expr) -> Lowered<Transfer> {
        Ok(match (&target.code, &*target.operands) {
            (Code::Pc, _) => Transfer::Next,
            (Code::Return | Code::SimpleReturn, _) => Transfer::Return,
            _ if let Some(label) = target.as_label_ref() => Transfer::Label(label),
            (Code::IfThenElse, [test, if_true, if_false]) => {
                let condition = self.values.lower_condition(test)?;
                let condition = self.values.registers.snapshot(&mut self.values.builder, condition);
                Transfer::Conditional(condition, Box::new([self.lower_jump(if_true)?, self.lower_jump(if_false)?]))
            }
            _ => {
                let index = self.find_table_index(target);
                let value = self.values.lower_pointer(index.unwrap_or(target))?;
                let value = self.values.registers.snapshot(&mut self.values.builder, value);
                if index.is_some() { Transfer::TableEntry(value) } else { Transfer::Computed(value) }
            }
        })
    }

    /// A jump that reads its own table may misstate the size of an entry, so only the index is used.
    fn find_table_index<'e>(&self, target: &'e Expr) -> Option<&'e Expr> {
        let address = if target.code == Code::Mem { target.operands.first()? } else { target };
        match (self.values.find_unspec(address), &address.code, &*address.operands) {
            (Some(&Unspec::TableEntry(index)), _, operands) => operands.get(index),
            (_, Code::Plus, [scaled, table]) if target.code == Code::Mem && scaled.code == Code::Mult => {
                table.as_label_ref().and(scaled.operands.first())
            }
            _ => None,
        }
    }

    fn apply_effects(&mut self, mut effects: Effects, pushes_float_stack: bool) -> Lowered<Transfer> {
        let ExpressionLowering { builder, registers, layout, .. } = &mut self.values;
        // Flags come first, since a write to a register preserves the operands that they refer to.
        for register in effects.clobbers.iter().filter_map(|target| find_flag_register(target)) {
            registers.flags.set(register, Flags::Undefined);
        }
        effects.flags.into_iter().for_each(|(register, flags)| registers.flags.set(register, flags));
        effects.clobbers.retain(|target| {
            target.as_reg().is_some_and(|register| !registers.is_in_float_stack(register))
                && !target.mode.is_condition_code()
        });
        let mut register_write_count = effects.clobbers.len() + usize::from(pushes_float_stack);
        for (_, destination, value) in &effects.writes {
            match *destination {
                Destination::Memory(access) => value.store(builder, access, layout.big_endian),
                Destination::Register { .. } => register_write_count += 1,
            }
        }
        if register_write_count > 1 || self.is_traced {
            let parts = effects.writes.iter_mut().flat_map(|(.., value)| &mut value.0);
            parts.for_each(|part| *part = registers.snapshot(builder, *part));
        }
        if pushes_float_stack {
            registers.shift_float_stack(builder, true);
        }
        for (register, mode) in effects.clobbers.iter().filter_map(|target| Some((target.as_reg()?, &target.mode))) {
            let undefined = Bits::new_undefined(builder, get_width(mode, *layout)?);
            registers.write(builder, register, mode, &undefined)?;
        }
        for (_, destination, value) in &effects.writes {
            match *destination {
                Destination::Register { register, mode, offset: None } => {
                    registers.write(builder, register, mode, value)?
                }
                Destination::Register { register, mode, offset: Some(offset) } => {
                    registers.insert(builder, register, mode, offset, value)?
                }
                Destination::Memory(_) => {}
            }
        }
        self.apply_base_updates()?;
        if self.is_traced {
            effects.writes.iter().for_each(|(destination, _, value)| trace_write(&mut self.values, destination, value));
        }
        Ok(effects.transfer.unwrap_or(Transfer::Next))
    }

    pub fn apply_base_updates(&mut self) -> Lowered<()> {
        for (base, update) in std::mem::take(&mut self.values.base_updates) {
            let value = match update {
                BaseUpdate::Set(value) => value,
                BaseUpdate::Add(step) => {
                    let old_value = self.values.lower_scalar(&base, &Mode::Void)?;
                    self.values.builder.binary_with_constant(BinaryOp::Add, old_value, step as u128)
                }
            };
            self.write(&base, value.into())?;
        }
        Ok(())
    }
}
