//! The expansions of one function, which all detectors of RTL sequences share.

use itertools::Itertools;

use super::expansion::{Expansion, ExpansionForm};
use super::gimple_operation::{GimpleOperation, find_gimple_operations};
use super::insn_sequence::InsnSequence;
use super::selector::select_expansions;
use crate::arith::IntType;
use crate::findings::context::DetectorContext;
use crate::findings::facts::{OperatorClass, Survival};
use crate::findings::finding::{Finding, FindingDetail, Site};
use crate::findings::verify::{EquivalenceProblem, passes_probes};
use crate::syntax::tree::{Node, NodeKind};
use crate::text::Location;

pub struct Lowering<'a> {
    pub sequence: InsnSequence<'a>,
    /// In the order of the insns.
    pub expansions: Vec<Expansion>,
    /// The operations for which no insns were recognized.
    pub unmatched: Vec<GimpleOperation>,
    /// For each insn of `sequence`, whether it is in the range of an expansion.
    pub is_claimed: Vec<bool>,
}

impl<'a> Lowering<'a> {
    /// If the byte order is unknown, chooses the one under which more sequences compute their operation.
    pub fn recognize(context: &'a DetectorContext) -> Option<Lowering<'a>> {
        let boundaries = context.links.get_boundary_passes();
        let (rtl, gimple) =
            (context.get_body(boundaries.first_rtl?)?, boundaries.last_gimple.and_then(|pass| context.get_body(pass)));
        let operations = gimple.map(|body| find_gimple_operations(context, body));
        let mut best: Option<([usize; 2], Lowering)> = None;
        let target = rtl.program().target();
        for layout in target.iter_word_layouts() {
            let sequence = InsnSequence::new(rtl, layout);
            let (expansions, unmatched) = select_expansions(context, &sequence, operations.as_deref());
            let mut is_claimed = vec![false; sequence.insns.len()];
            expansions.iter().for_each(|expansion| is_claimed[expansion.range.clone()].fill(true));
            let lowering = Lowering { sequence, expansions, unmatched, is_claimed };
            if target.big_endian.is_some() {
                return Some(lowering);
            }
            let (score, is_complete) = lowering.score_layout();
            if best.as_ref().is_none_or(|(best_score, _)| score > *best_score) {
                best = Some((score, lowering));
            }
            if is_complete {
                break;
            }
        }
        best.map(|(_, lowering)| lowering)
    }

    /// Returns the number of multi-insn sequences that are correct and of those whose low word is, and whether no other
    /// byte order could have more.
    fn score_layout(&self) -> ([usize; 2], bool) {
        let sequences = self.expansions.iter().filter(|it| it.form == ExpansionForm::MultipleInsns);
        let sequences = sequences.map(|it| it.to_check()).collect_vec();
        let problems = sequences.iter().map(|check| EquivalenceProblem::new(check, self.sequence.dump)).collect_vec();
        let low_word = IntType::unsigned(self.sequence.layout.word_bits).mask();
        let score = [u128::MAX, low_word].map(|mask| problems.iter().filter(|it| passes_probes(it, mask)).count());
        // A comparison that tests only a part of its operand is unmatched under either byte order.
        let is_matchable = |it: &GimpleOperation| it.ty.is_some() && it.classify() != Some(OperatorClass::Compare);
        (score, score[0] == sequences.len() && !self.unmatched.iter().any(is_matchable))
    }
}

/// A finding for `expansion`, whose sites are the statement followed by `insn_sites`.
pub fn build_expansion_finding(
    context: &DetectorContext,
    expansion: &Expansion,
    detail: FindingDetail,
    insn_sites: impl IntoIterator<Item = Site>,
) -> Finding {
    let mut sites = expansion.statement.as_ref().map_or_default(|it| context.find_tree_sites(it.item, it.token));
    sites.extend(insn_sites);
    Finding {
        detail,
        location: find_source_location(context, expansion),
        pass: context.get_responsible_pass(expansion.slice.pass),
        is_recorded: expansion.is_recorded,
        sites,
        survival: Survival::Unknown,
        replay: None,
    }
}

/// After identical code folding a function has the locations of the other function, except in its first GIMPLE.
fn find_source_location(context: &DetectorContext, expansion: &Expansion) -> Option<Location> {
    let find_early_statement = || {
        let statement = expansion.statement.as_ref()?;
        expansion.location.as_ref().filter(|location| context.is_outside_function(location))?;
        let is_same_operation = |node: &Node| {
            node.kind == NodeKind::Binary(statement.op)
                && node.operands.iter().map(Node::as_integer).eq(statement.constants)
        };
        context.find_counterpart(statement.item, context.links.get_boundary_passes().first_gimple?, is_same_operation)
    };
    find_early_statement().map_or_else(|| expansion.location.clone(), |item| context.find_own_location(item, None))
}
