//! Finds the carry chain of a multiword addition or subtraction by data flow.

use itertools::Itertools;

use super::observation::{ExecutedInsn, SliceEvaluator};
use super::slice::InsnSlice;
use crate::findings::facts::{Carry, CarryStorage};
use crate::ir::StorageSet;
use crate::syntax::FunctionDump;
use crate::syntax::rtl::{Code, Expr};

#[derive(Clone, Debug)]
pub struct CarryChain {
    pub carry: Carry,
    /// The item ID of the insn that computes the carry.
    pub producer: usize,
    /// The item ID of the insn that adds the carry to the high word.
    pub consumer: usize,
    /// The stored bit, if evaluated directly after `producer`.
    pub bit: Expr,
}

impl CarryChain {
    /// Follows the first condition that `slice` computes to the arithmetic that depends on it.
    pub fn find(slice: &InsnSlice, dump: &FunctionDump) -> Option<CarryChain> {
        let insns = slice.iter_insns(dump).collect_vec();
        let is_flags = |lvalue: &Expr| lvalue.mode.is_condition_code() || lvalue.code == Code::Cc0;
        let (position, (condition, _)) = insns.iter().enumerate().find_map(|(position, (_, insn))| {
            Some((position, insn.iter_sets().find(|(lvalue, source)| is_flags(lvalue) || source.code.is_comparison())?))
        })?;
        let tests_condition = |expr: &&Expr| {
            let operand = expr.operands.first().filter(|operand| operand.code == Code::Reg);
            expr.code.is_comparison() && operand.is_some_and(|operand| operand.shares_storage(condition))
        };
        let mut dependent = StorageSet::new(slice.layout);
        dependent.insert(condition);
        let (mut test, mut has_branch) = (None, false);
        let (consumer, _) = insns[position + 1..].iter().find(|(_, insn)| {
            let is_data_dependent = insn.iter_reads().any(|lvalue| dependent.overlaps(lvalue));
            if is_data_dependent {
                test = test.or(insn.iter_source_expressions().find(tests_condition));
                has_branch |= insn.find_jump_target().is_some();
            }
            // A branch on the carry selects a copy or an increment.
            let is_control_dependent =
                has_branch && (insn.is_copy() || insn.iter_source_expressions().any(|expr| expr.as_int().is_some()));
            let is_dependent = is_data_dependent || is_control_dependent;
            insn.iter_writes().filter(|_| is_dependent).for_each(|lvalue| dependent.insert(lvalue));
            is_dependent
                && insn.iter_source_expressions().any(|it| matches!(it.code, Code::Plus | Code::Minus | Code::Neg))
        })?;
        let (producer, producer_insn) = insns[position];
        let storage = match condition.as_reg() {
            _ if has_branch => CarryStorage::Compare,
            _ if is_flags(condition) => CarryStorage::Flags,
            Some(register) if register.name.is_some() && producer_insn.iter_sets().count() > 1 => {
                CarryStorage::Register(register.format_short_name())
            }
            _ => CarryStorage::Compare,
        };
        let mut chain = CarryChain {
            carry: Carry { storage, is_inverted: false },
            producer: producer.item_id,
            consumer: consumer.item_id,
            bit: test.filter(|_| is_flags(condition)).unwrap_or(condition).clone(),
        };
        // Zero inputs produce no carry or borrow.
        let evaluator =
            SliceEvaluator::with_observer(slice, dump, |item_id, _| Vec::from_iter(chain.get_probe(item_id)));
        let insns = evaluator.trace_insns(&vec![0; slice.inputs.len()]).unwrap_or_default();
        chain.carry.is_inverted = insns.iter().any(|insn| chain.read_bit(insn) == Some(true));
        Some(chain)
    }

    /// The expression to observe after the insn `item_id` for [`Self::read_bit`].
    pub fn get_probe(&self, item_id: usize) -> Option<&Expr> {
        (item_id == self.producer).then_some(&self.bit)
    }

    /// Whether `insn` produced a carry. `None` unless it is the producer.
    pub fn read_bit(&self, insn: &ExecutedInsn) -> Option<bool> {
        let probe = self.get_probe(insn.item_id)?;
        let (_, bit) = insn.iter_low_bits(1).find(|(expr, _)| *expr == probe)?;
        Some((bit == 1) != self.carry.is_inverted)
    }
}
