//! Emits insns from the standard named patterns of the machine description.

use compact_str::{CompactString, format_compact};

use crate::c::{CompileError, SourcePosition};
use crate::compiler::ark32::{self, ArgumentAllocator, OUTGOING_ARGUMENTS};
use crate::compiler::chain::{ChainEntry, ChainEntryKind, ChainInsn, InsnChain};
use crate::syntax::rtl::{Atom, Code, Expr, InsnKind, Mode, Uid};

pub struct Emitter<'m> {
    pub chain: InsnChain<'m>,
    /// The source position of new insns.
    pub position: SourcePosition,
    /// The first unsupported operation. Deferring the error keeps `Result` out of the arithmetic expanders.
    pub first_error: Option<CompileError>,
    last_block: usize,
    is_in_block: bool,
}

/// A snapshot of the insn and pseudo counts, which identifies the insns and pseudos created later.
#[derive(Clone, Copy)]
pub struct EmitCheckpoint {
    pub entry_index: usize,
    register_count: u32,
}

/// Formats a standard pattern name, such as `addsi3` from `add`, SImode and `3`.
pub fn format_standard_name(stem: &str, mode: &Mode, suffix: &str) -> CompactString {
    format_compact!("{stem}{}{suffix}", get_mode_suffix(mode))
}

pub fn get_mode_suffix(mode: &Mode) -> &'static str {
    ["qi", "hi", "si", "di"][ark32::get_mode_bytes(mode).ilog2() as usize]
}

fn gen_label_ref(label: Uid) -> Expr {
    Expr::new(Code::LabelRef, Mode::Void, []).with_atom(Atom::Int(label.into()))
}

impl<'m> Emitter<'m> {
    pub fn new(chain: InsnChain<'m>, position: SourcePosition) -> Emitter<'m> {
        Emitter { chain, position, first_error: None, last_block: 1, is_in_block: false }
    }

    pub fn create_pseudo(&mut self, mode: &Mode) -> Expr {
        self.chain.register_count += 1;
        ark32::gen_register(self.chain.register_count - 1, mode.clone())
    }

    pub fn get_checkpoint(&self) -> EmitCheckpoint {
        EmitCheckpoint { entry_index: self.chain.entries.len(), register_count: self.chain.register_count }
    }

    pub fn has_pattern(&self, name: &str) -> bool {
        self.chain.machine.find_named(name).is_some()
    }

    pub fn open_block(&mut self) {
        if !std::mem::replace(&mut self.is_in_block, true) {
            self.last_block += 1;
            self.chain.push(ChainEntryKind::Block(self.last_block));
        }
    }

    pub fn emit(&mut self, pattern: Expr) {
        self.open_block();
        if let Err(error) = self.chain.push_insn(pattern, self.position) {
            self.first_error.get_or_insert(error);
        }
        self.is_in_block = self.get_last_insn().is_none_or(|insn| insn.kind != InsnKind::JumpInsn);
    }

    fn get_last_insn(&mut self) -> Option<&mut ChainInsn<'m>> {
        self.chain.entries.last_mut()?.as_insn_mut()
    }

    pub fn force_register(&mut self, value: &Expr, mode: &Mode) -> Expr {
        if matches!(value.code, Code::Reg | Code::Subreg) { value.clone() } else { self.copy_to_pseudo(value, mode) }
    }

    /// Copies `value` to a new pseudo.
    pub fn copy_to_pseudo(&mut self, value: &Expr, mode: &Mode) -> Expr {
        let register = self.create_pseudo(mode);
        self.emit_move(&register, value);
        register
    }

    pub fn emit_move(&mut self, destination: &Expr, source: &Expr) {
        let source =
            if destination.code == Code::Mem { self.force_register(source, &destination.mode) } else { source.clone() };
        self.emit(ark32::gen_set(destination.clone(), source));
    }

    /// Emits the pattern `name`, first forcing into registers the operands that fail their predicates.
    pub fn try_emit_named(&mut self, name: &str, mut operands: Vec<Expr>) -> Option<()> {
        let template = self.chain.machine.find_named(name)?;
        for constraint in &template.operands {
            if let Some(operand) = operands.get_mut(constraint.number).filter(|operand| !constraint.accepts(operand)) {
                let mode = if constraint.mode == Mode::Void { &Mode::SI } else { &constraint.mode };
                *operand = self.force_register(operand, mode);
            }
        }
        match template.generate(&operands) {
            Some(pattern) => self.emit(pattern),
            None => self.report_missing_pattern(name),
        }
        Some(())
    }

    /// Emits the pattern `name` with a new pseudo as operand 0, and returns that pseudo.
    pub fn try_emit_operation(&mut self, name: &str, mode: &Mode, inputs: &[&Expr]) -> Option<Expr> {
        let result = self.has_pattern(name).then(|| self.create_pseudo(mode))?;
        self.try_emit_named(name, [&result].iter().chain(inputs).map(|&operand| operand.clone()).collect())?;
        Some(result)
    }

    fn emit_named(&mut self, name: &str, operands: Vec<Expr>) {
        self.try_emit_named(name, operands).unwrap_or_else(|| self.report_missing_pattern(name));
    }

    pub fn report_missing_pattern(&mut self, name: &str) {
        self.first_error.get_or_insert(self.chain.make_missing_pattern_error(name, self.position));
    }

    /// Moves `value` to `destination`. A pseudo created since the checkpoint is replaced instead of copied.
    pub fn move_to_target(&mut self, checkpoint: EmitCheckpoint, value: &Expr, destination: &Expr) {
        let Some(number) =
            value.as_reg().map(|register| register.number).filter(|&number| number >= checkpoint.register_count)
        else {
            return self.emit_move(destination, value);
        };
        for insn in self.chain.entries[checkpoint.entry_index..].iter_mut().filter_map(ChainEntry::as_insn_mut) {
            [&mut insn.pattern]
                .into_iter()
                .chain(&mut insn.equal_note)
                .for_each(|expr| replace_register(expr, number, destination));
        }
    }

    /// Adds a `REG_EQUAL` note for `operation` to the last insn since the checkpoint, unless it is redundant.
    pub fn add_equal_note(&mut self, checkpoint: EmitCheckpoint, result: Expr, operation: Expr) -> Expr {
        let last = self.chain.entries[checkpoint.entry_index..].last().and_then(ChainEntry::as_insn);
        let last_set = last.and_then(|insn| insn.pattern.walk().find_map(Expr::as_set));
        let result = match last_set.filter(|(destination, _)| **destination == result) {
            _ if last.is_none() => return result,
            Some((_, source)) if source.code == operation.code => return result,
            Some(_) => result,
            None => self.copy_to_pseudo(&result, &operation.mode),
        };
        self.get_last_insn().into_iter().for_each(|insn| insn.equal_note = Some(operation.clone()));
        result
    }

    pub fn create_label(&mut self) -> Uid {
        self.chain.allocate_uid()
    }

    pub fn emit_label(&mut self, uid: Uid) {
        self.chain.entries.push(ChainEntry { uid, kind: ChainEntryKind::Label });
        self.is_in_block = false;
        self.open_block();
    }

    pub fn emit_jump(&mut self, label: Uid) {
        self.emit_named("jump", vec![gen_label_ref(label)]);
        self.chain.push(ChainEntryKind::Barrier);
    }

    /// Emits a jump to `label` on the SImode comparison `a code b`.
    pub fn emit_branch(&mut self, code: Code, a: &Expr, b: &Expr, label: Uid) {
        self.emit_named(
            "cbranchsi4",
            vec![Expr::new(code, Mode::Void, []), a.clone(), b.clone(), gen_label_ref(label)],
        );
    }

    /// Emits a call to the address `callee`. The arguments from index `named_count` on are variadic. If `result` is a
    /// mode, returns the value in a new pseudo.
    pub fn emit_call(
        &mut self,
        callee: Expr,
        arguments: &[(Expr, Mode)],
        named_count: usize,
        result: Option<&Mode>,
    ) -> Option<Expr> {
        let (mut allocator, mut uses) = (ArgumentAllocator::default(), Vec::new());
        for (index, (value, mode)) in arguments.iter().enumerate() {
            if index == named_count {
                allocator.start_unnamed_arguments();
            }
            let slot = allocator.allocate(mode.clone(), OUTGOING_ARGUMENTS);
            self.emit_move(&slot, value);
            uses.push(slot);
        }
        self.chain.outgoing_bytes = self.chain.outgoing_bytes.max(allocator.stack_bytes);
        let returned = result.map(|mode| ark32::gen_register(0, mode.clone()));
        match &returned {
            Some(register) => self.emit_named("call_value", vec![register.clone(), callee]),
            None => self.emit_named("call", vec![callee]),
        }
        if let Some(call) = self.get_last_insn() {
            call.uses = uses;
        }
        returned.map(|register| self.copy_to_pseudo(&register, &register.mode))
    }

    /// Calls the libgcc routine `__name`. All `inputs` have mode `mode`.
    pub fn emit_libcall(&mut self, name: &str, inputs: &[&Expr], mode: &Mode, result: &Mode) -> Expr {
        let arguments: Vec<_> = inputs.iter().map(|&input| (input.clone(), mode.clone())).collect();
        self.emit_call(ark32::gen_symbol(&format_compact!("__{name}")), &arguments, inputs.len(), Some(result))
            .expect("`emit_call` returns a value when `result` is given")
    }
}

fn replace_register(expr: &mut Expr, number: u32, replacement: &Expr) {
    if expr.as_reg().is_some_and(|register| register.number == number) {
        *expr = replacement.clone();
        return;
    }
    expr.operands.iter_mut().for_each(|operand| replace_register(operand, number, replacement));
    // `replacement` may be a `subreg`, and nested subregs are invalid.
    if let Some((inner, byte)) = expr.as_subreg().filter(|(inner, _)| inner.code == Code::Subreg) {
        *expr = ark32::gen_subreg(expr.mode.clone(), inner, byte);
    }
}
