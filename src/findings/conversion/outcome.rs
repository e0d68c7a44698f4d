//! Determines what the GIMPLE passes did to each cast of the first GIMPLE.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cast::{Cast, StatementRole, classify_statement};
use super::history::{CastHistories, CastHistory, CastOrigin};
use crate::database::ItemRef;
use crate::findings::context::DetectorContext;
use crate::findings::facts::CastRewriteKind;
use crate::ir::Body;

#[derive(Clone, Copy, PartialEq)]
pub enum CastOutcome {
    /// An index into the casts of the last GIMPLE.
    Cast(usize),
    /// Merged with an adjacent cast into this bitwise AND of the last GIMPLE.
    Mask(ItemRef),
    /// Merged into this widening operation of the last GIMPLE.
    Widening(ItemRef),
    Removed,
    /// A pass may have moved it, or the function has no later GIMPLE because it was inlined into every caller.
    Unknown,
    /// The cast is in the dump that a clone inherits, but not in the clone's part of that code.
    NotInClone,
}

impl CastOutcome {
    pub fn as_late_index(self) -> Option<usize> {
        if let CastOutcome::Cast(index) = self { Some(index) } else { None }
    }
}

/// The casts of the last GIMPLE, with the histories that end there.
pub struct OutcomeSearch<'a> {
    context: &'a DetectorContext<'a>,
    histories: &'a CastHistories,
    last: Option<&'a Body>,
    late: &'a [Cast],
    /// The first statement that each history ends in, by the history's index.
    survivors: FxHashMap<usize, usize>,
    /// The history that describes each statement, by item ID.
    late_histories: FxHashMap<usize, &'a CastHistory>,
}

impl<'a> OutcomeSearch<'a> {
    /// `late` has the casts of `last`, which is `None` if the function was not compiled to the end.
    pub fn new(
        context: &'a DetectorContext,
        histories: &'a CastHistories,
        last: Option<&'a Body>,
        late: &'a [Cast],
    ) -> Self {
        let pairs = last.map_or_default(|last| histories.iter_survivors(last).collect_vec());
        let by_statement = pairs.iter().map(|&(item_id, index)| (item_id, histories.get_history(index)));
        let late_histories = by_statement.into_grouping_map().min_by_key(|_, it| it.origin).into_iter().collect();
        let survivors = pairs.iter().rev().map(|&(item_id, index)| (index, item_id)).collect();
        OutcomeSearch { context, histories, last, late, survivors, late_histories }
    }

    pub fn find_late_history(&self, late: &Cast) -> Option<&'a CastHistory> {
        self.late_histories.get(&late.item.item_id).copied()
    }

    /// Returns the outcome of each cast in `early`, and its history if the dumps of all passes show one.
    pub fn find_outcomes(&self, early: &[Cast]) -> Vec<(CastOutcome, Option<&'a CastHistory>)> {
        let mut outcomes = early.iter().map(|cast| self.find_outcome(cast)).collect_vec();
        // A statement that a pass moves or copies may lose its location, and with it the link.
        let claimed: FxHashSet<usize> = outcomes.iter().filter_map(|(outcome, _)| outcome.as_late_index()).collect();
        let unexplained = self.late.iter().enumerate().filter(|&(index, cast)| {
            let is_followed = self.find_late_history(cast).is_some_and(|it| it.origin != CastOrigin::Copied);
            cast.location.is_none() && !claimed.contains(&index) && !is_followed
        });
        let moved = unexplained.map(|(_, cast)| cast.signature).unique().collect_vec();
        for (cast, (outcome, history)) in early.iter().zip(&mut outcomes) {
            let kind = history.and_then(|it| it.rewrite.as_ref()).map(|it| &it.kind);
            if *outcome == CastOutcome::Removed
                && cast.may_need_insns()
                && kind.is_none_or(CastRewriteKind::may_spare_copies)
                && moved.iter().any(|signature| signature.is_compatible(cast.signature))
            {
                (*outcome, *history) = (CastOutcome::Unknown, None);
            }
        }
        outcomes
    }

    fn find_outcome(&self, cast: &Cast) -> (CastOutcome, Option<&'a CastHistory>) {
        let Some(first_pass) = self.histories.first_pass() else {
            let unlinked = if self.last.is_some() { CastOutcome::Removed } else { CastOutcome::Unknown };
            return (self.find_linked(cast).unwrap_or(unlinked), None);
        };
        let links = self.context.links.find_counterparts(cast.item, None, first_pass).into_iter();
        let mut candidates = links.filter_map(|link| self.histories.find_initial(link.item.item_id));
        let Some((index, history)) = candidates.find(|(_, it)| cast.signature.may_become(it.signature)) else {
            let is_inherited = first_pass != cast.item.pass;
            let unlinked = if is_inherited { CastOutcome::NotInClone } else { CastOutcome::Unknown };
            return (self.find_linked(cast).filter(|_| !is_inherited).unwrap_or(unlinked), None);
        };
        if let Some(outcome) = self.survivors.get(&index).and_then(|&item_id| self.classify_survivor(item_id)) {
            return (outcome, Some(history));
        }
        let kind = history.rewrite.as_ref().map(|rewrite| &rewrite.kind);
        // A copy of the statement may outlive the original.
        match self.find_linked(cast).filter(|_| kind.is_none_or(CastRewriteKind::may_spare_copies)) {
            Some(outcome) => (outcome, None),
            // Whatever replaced a cast that changes no bit, that has no insn for it.
            None if kind
                .is_some_and(|it| it.is_removal() || (!cast.may_need_insns() && *it == CastRewriteKind::Unknown)) =>
            {
                (CastOutcome::Removed, Some(history))
            }
            None => (CastOutcome::Unknown, Some(history)),
        }
    }

    fn classify_survivor(&self, item_id: usize) -> Option<CastOutcome> {
        let item = self.last?.to_item_ref(item_id);
        Some(match classify_statement(self.last?, item_id)? {
            StatementRole::Cast => CastOutcome::Cast(self.late.binary_search_by_key(&item, |it| it.item).ok()?),
            StatementRole::LowMask(_) => CastOutcome::Mask(item),
            StatementRole::Widening => CastOutcome::Widening(item),
        })
    }

    /// Follows the links to a statement that performs `cast`, and that no other initial cast ends in.
    fn find_linked(&self, cast: &Cast) -> Option<CastOutcome> {
        let last = self.last?;
        let links = self.context.links.find_counterparts(cast.item, Some(cast.token), last.pass());
        let is_taken = |item_id| self.late_histories.get(&item_id).is_some_and(|it| it.origin < CastOrigin::Inlined);
        let mut item_ids = links.iter().map(|link| link.item.item_id).filter(|&item_id| !is_taken(item_id));
        item_ids.find_map(|item_id| {
            self.classify_survivor(item_id).filter(|&outcome| match outcome {
                CastOutcome::Cast(index) => cast.signature.may_become(self.late[index].signature),
                _ => {
                    classify_statement(last, item_id) == cast.signature.get_narrower_bits().map(StatementRole::LowMask)
                }
            })
        })
    }
}
