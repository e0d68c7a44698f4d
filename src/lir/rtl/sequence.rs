//! Lowers a list of insns by itself, without a stack, calls or the unit's data.

use rustc_hash::FxHashMap;

use super::error::{Lowered, Unsupported};
use super::insn::{InsnLowering, Transfer};
use super::modes::get_width;
use super::patterns::get_side_effects;
use crate::lir::builder::FunctionBuilder;
use crate::lir::function::{BlockId, Function, Terminator};
use crate::lir::instruction::Operand;
use crate::syntax::rtl::{Expr, Insn, InsnKind, Mode, Uid};
use crate::target::WordLayout;

/// Every register is a variable that starts undefined. The function returns nothing, after the last insn.
pub struct SequenceLowering {
    lowering: InsnLowering,
    /// The blocks of the labels that jumps have named and that are yet to come.
    pending_labels: FxHashMap<Uid, BlockId>,
}

impl SequenceLowering {
    pub fn new(layout: WordLayout) -> SequenceLowering {
        SequenceLowering { lowering: InsnLowering::new(layout, false), pending_labels: FxHashMap::default() }
    }

    pub fn builder(&mut self) -> &mut FunctionBuilder {
        &mut self.lowering.values.builder
    }

    /// Gives the present value of `expr`, in `default_width` bits if it has no mode. What cannot be lowered is unknown.
    pub fn lower_expr(&mut self, expr: &Expr, default_width: u32) -> Operand {
        let values = &mut self.lowering.values;
        let value = values.lower_scalar(expr, &Mode::Int(default_width));
        values.base_updates.clear();
        match value {
            Ok(value) => values.registers.snapshot(&mut values.builder, value),
            Err(Unsupported(subject)) => values.builder.unknown(expr.mode.bits().unwrap_or(default_width), subject),
        }
    }

    /// Truncates or zero-extends `value` to the mode of `lvalue`.
    pub fn write(&mut self, lvalue: &Expr, value: Operand) {
        let result = get_width(&lvalue.mode, self.lowering.values.layout).and_then(|width| {
            let value = self.builder().resize(value, width, false);
            self.lowering.write(lvalue, value.into())
        });
        self.lowering.report_error(result);
    }

    /// Takes labels too. A jump must lead to a label that comes later.
    pub fn lower_insn(&mut self, item_id: usize, insn: &Insn) {
        self.builder().set_item(item_id);
        if insn.kind.is_executable() {
            let result = self.lower_executable(insn);
            self.lowering.report_error(result);
        } else if let Some(block) = insn.uid.and_then(|uid| self.pending_labels.remove(&uid)) {
            self.lowering.continue_in(Terminator::Jump(block), block);
        }
    }

    pub fn finish(mut self) -> Function {
        self.lowering.end_block(Terminator::Return(None));
        for block in std::mem::take(&mut self.pending_labels).into_values() {
            self.builder().switch_to_block(block);
            self.builder().unsupported("a loop, or a jump out of the sequence,");
        }
        self.lowering.finish()
    }

    fn lower_executable(&mut self, insn: &Insn) -> Lowered<()> {
        if insn.kind == InsnKind::CallInsn {
            return Err("a call".into());
        }
        let guarded_next = self.lowering.lower_guard(insn)?;
        let result = self.lowering.lower_side_effects(insn, get_side_effects(insn));
        let result = result.and_then(|transfer| self.lower_transfer(&transfer));
        self.lowering.report_error(result);
        guarded_next.into_iter().for_each(|next| self.lowering.continue_in(Terminator::Jump(next), next));
        Ok(())
    }

    fn lower_transfer(&mut self, transfer: &Transfer) -> Lowered<()> {
        if let Transfer::Next = transfer {
            return Ok(());
        }
        let next = self.builder().add_block();
        let terminator = match transfer {
            Transfer::Conditional(condition, arms) => {
                let (if_true, if_false) = (self.get_target(&arms[0], next)?, self.get_target(&arms[1], next)?);
                Terminator::Branch { condition: *condition, if_true, if_false }
            }
            _ => Terminator::Jump(self.get_target(transfer, next)?),
        };
        self.lowering.continue_in(terminator, next);
        Ok(())
    }

    fn get_target(&mut self, transfer: &Transfer, next: BlockId) -> Lowered<BlockId> {
        let builder = &mut self.lowering.values.builder;
        match *transfer {
            Transfer::Next => Ok(next),
            Transfer::Label(uid) => Ok(*self.pending_labels.entry(uid).or_insert_with(|| builder.add_block())),
            Transfer::Trap => Ok(builder.add_terminal_block(Terminator::Trap)),
            _ => Err("a jump out of the sequence".into()),
        }
    }
}
