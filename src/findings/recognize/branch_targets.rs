//! Determines which target of a comparison's jumps is which arm of its GIMPLE condition.

use std::iter::successors;
use std::ops::RangeInclusive;

use itertools::Itertools;

use super::insn_sequence::InsnSequence;
use crate::correlate::ExpansionMap;
use crate::findings::verify::BranchExits;
use crate::ir::{BlockId, Body, EdgeKind};
use crate::syntax::rtl::{Code, Insn, InsnKind};
use crate::syntax::tree::StatementKind;

/// How many insns or blocks of straight-line code are searched for one that identifies an arm.
const MAX_DISTANCE: usize = 24;

pub struct BranchResolver<'a, 'dump> {
    pub gimple: &'a Body,
    pub sequence: &'a InsnSequence<'dump>,
    pub map: &'a ExpansionMap,
}

impl BranchResolver<'_, '_> {
    /// The exits of the insns in `range`, for the `if` at `statement_id`. `None` unless they lead to exactly two insns.
    pub fn find_exits(&self, statement_id: usize, range: &RangeInclusive<usize>) -> Option<BranchExits> {
        let jumps = range.clone().filter(|&index| self.sequence.insns[index].kind == InsnKind::JumpInsn);
        let labels: Vec<usize> = jumps.map(|jump| self.sequence.find_jump_label(jump)).collect::<Option<_>>()?;
        let find_destination = |index| self.iter_straight_line(index).next();
        let fallthrough = find_destination(range.end() + 1);
        let labels = labels.into_iter().filter(|label| !range.contains(label)).unique().collect_vec();
        let destinations = labels.iter().map(|&label| find_destination(label));
        let other = destinations.filter(|&it| it != fallthrough).unique().exactly_one().ok()?;
        let [if_true, if_false] =
            [EdgeKind::True, EdgeKind::False].map(|kind| self.list_arm_blocks(statement_id, kind));
        let may_be = |destination: Option<usize>, arm: &[BlockId], other_arm: &[BlockId]| {
            destination.is_none_or(|index| self.may_start_arm(statement_id, index, arm, other_arm))
        };
        let [falls_if_true, falls_if_false] = [(&if_true, &if_false), (&if_false, &if_true)]
            .map(|(first, second)| may_be(fallthrough, first, second) && may_be(other, second, first));
        let to_exit =
            |label| (self.sequence.get_item(label).item_id, (find_destination(label) == fallthrough) == falls_if_true);
        Some(BranchExits {
            labels: labels.into_iter().map(to_exit).collect(),
            fallthrough: falls_if_true,
            are_arms_known: falls_if_true != falls_if_false,
        })
    }

    /// Yields the insns that are executed from `start` up to the first branch, without labels and unconditional jumps.
    fn iter_straight_line(&self, start: usize) -> impl Iterator<Item = usize> {
        let insns = &self.sequence.insns;
        let find_next = move |&index: &usize| match insns.get(index)? {
            insn if is_goto(insn) => self.sequence.find_jump_label(index),
            insn => (insn.kind != InsnKind::JumpInsn).then_some(index + 1),
        };
        let is_work = |&index: &usize| insns.get(index).is_some_and(|it| it.kind.is_executable() && !is_goto(it));
        successors(Some(start), find_next).take(MAX_DISTANCE).filter(is_work)
    }

    /// The block of the condition, and those that follow along its edge of `kind` up to the next branch.
    fn list_arm_blocks(&self, statement_id: usize, kind: EdgeKind) -> Vec<BlockId> {
        let (cfg, block) = (self.gimple.cfg(), self.gimple.cfg().find_block(statement_id));
        let first = block.and_then(|block| cfg[block].find_successor(kind));
        let arm = successors(first, |&block| Some(cfg[block].successors.iter().exactly_one().ok()?.target));
        block.into_iter().chain(arm.take(MAX_DISTANCE)).collect()
    }

    /// False if the code at the insn `start` belongs to `other_arm` and not to `arm`.
    fn may_start_arm(&self, statement_id: usize, start: usize, arm: &[BlockId], other_arm: &[BlockId]) -> bool {
        let cfg = self.gimple.cfg();
        let contradicts = |index: usize| {
            let statements = self.map.get_statements(self.sequence.get_item(index).item_id);
            let blocks = statements.filter(|&it| it != statement_id).filter_map(|it| cfg.find_block(it)).collect_vec();
            let is_in = |arm: &[BlockId]| blocks.iter().any(|block| arm.iter().skip(1).contains(block));
            is_in(other_arm) && !is_in(arm)
        };
        // Arms that only select constants have no statement, but the copy of a PHI argument.
        let insn = self.sequence.insns[start];
        let constant =
            insn.iter_sets().next().filter(|(it, _)| it.get_variable().is_some()).and_then(|it| it.1.as_int());
        let is_copied_by = |arm| constant.is_some_and(|constant| self.list_phi_constants(arm).contains(&constant));
        let has_foreign_copy = is_copied_by(other_arm) && !is_copied_by(arm);
        !has_foreign_copy && !self.iter_straight_line(start).any(contradicts)
    }

    /// The constant PHI arguments on the edges between `blocks`.
    fn list_phi_constants(&self, blocks: &[BlockId]) -> Vec<i128> {
        let (cfg, mut constants) = (self.gimple.cfg(), Vec::new());
        for (&source, &target) in blocks.iter().tuple_windows() {
            for statement in cfg[target].item_ids.clone().filter_map(|it| self.gimple.dump().get_statement(it)) {
                if let StatementKind::Phi { arguments, .. } = &statement.kind {
                    let on_edge = arguments.iter().filter(|argument| Some(argument.from_block) == cfg[source].number);
                    constants.extend(on_edge.filter_map(|argument| argument.value.as_integer()));
                }
            }
        }
        constants
    }
}

fn is_goto(insn: &Insn) -> bool {
    insn.kind == InsnKind::JumpInsn && insn.iter_sets().any(|(_, target)| target.code == Code::LabelRef)
}
