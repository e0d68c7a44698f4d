//! Tests that a pass found to be constant.
//!
//! Jump threading leaves copies of a test that are constant on their own paths only. So a test is followed back to a
//! baseline dump that precedes threading, and must be constant there.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::conditions::find_condition;
use super::deleted::{DeletedStatement, describe_operation};
use super::expression::format_expression;
use super::memory::are_equal;
use super::ranges::{ConstantTest, prove_constant};
use super::rewriting::{Rewriting, find_rewriting};
use crate::correlate::StatementChanges;
use crate::findings::context::DetectorContext;
use crate::findings::facts::{Assumption, Construct, Removal, RemovalCause, SourceOperation};
use crate::findings::pass_role::PassRole;
use crate::findings::statements::{find_call, find_variable_name, has_locations, is_statement, locate_statement};
use crate::findings::transitions::GimpleTransition;
use crate::ir::{BlockId, Body};
use crate::syntax::propagation_log::find_folded_predicate;
use crate::syntax::words::assigns_integer;
use crate::syntax::{FunctionDump, ItemKind, ItemSubkind};
use crate::text::Location;

pub struct TestTracker {
    baseline: Body,
    /// For each item of the latest dump, its item in the baseline.
    origins: Vec<Option<usize>>,
    has_copies: bool,
}

impl TestTracker {
    pub fn new(baseline: &Body) -> TestTracker {
        let origins = (0..baseline.dump().items.len()).map(Some).collect();
        TestTracker {
            baseline: Body::new(baseline.function(), baseline.pass(), baseline.dump().clone()),
            origins,
            has_copies: false,
        }
    }

    pub fn visit(
        &mut self,
        context: &DetectorContext,
        transition: &GimpleTransition,
        allowed: &[Assumption],
    ) -> Vec<DeletedStatement> {
        let is_copying = transition.has_role(PassRole::CopiesBlocks);
        let is_deciding = transition.has_role(PassRole::DecidesConditions);
        let vanished = if is_copying || is_deciding { list_vanished_tests(transition) } else { Vec::new() };
        let mut deleted: Vec<DeletedStatement> = Vec::new();
        // The blocks of the earlier dump that a reported test made unreachable. The tests in them are not reported.
        let mut dead_arms: Vec<BlockId> = Vec::new();
        let before = &transition.before;
        let count_dominators = |&item_id: &usize| {
            std::iter::successors(before.cfg().find_block(item_id), |&it| {
                before.dominators().get_immediate_dominator(it)
            })
            .count()
        };
        let explain = |item_id| {
            let removal = self.explain_test(context, transition, item_id, allowed, is_deciding);
            let removal = removal.or_else(|| explain_by_guarded_call(context, transition, item_id));
            removal
                .or_else(|| (is_deciding && !self.has_copies).then(|| explain_by_log(context, transition, item_id))?)
        };
        for statement in
            vanished.into_iter().filter_map(explain).sorted_by_cached_key(|it| count_dominators(&it.item_id))
        {
            let block = before.cfg().find_block(statement.item_id);
            if !dead_arms.iter().any(|&arm| block.is_some_and(|block| before.dominators().dominates(arm, block))) {
                dead_arms
                    .extend(iter_exclusive_arms(before, statement.item_id).filter(|&arm| is_deleted(transition, arm)));
                deleted.push(statement);
            }
        }
        self.has_copies |= is_copying || transition.has_role(PassRole::ThreadsJumps);
        self.origins = follow_origins(transition, &self.origins);
        deleted
    }

    fn explain_test(
        &self,
        context: &DetectorContext,
        transition: &GimpleTransition,
        item_id: usize,
        allowed: &[Assumption],
        is_deciding: bool,
    ) -> Option<DeletedStatement> {
        let before = &transition.before;
        let prove = |body, item_id| Some((body, item_id, prove_constant(body, item_id, allowed)?));
        let origin = self.origins.get(item_id).copied().flatten();
        // Passes since the baseline may have forwarded values through memory, which the analysis cannot.
        let prove_before_pass = || {
            let is_valid = |test: &ConstantTest| !self.has_copies || (origin.is_some() && test.premise.is_some());
            (is_deciding && before.pass() != self.baseline.pass())
                .then(|| prove(before, item_id))?
                .filter(|it| is_valid(&it.2))
        };
        let (body, test, proof) = origin.and_then(|origin| prove(&self.baseline, origin)).or_else(prove_before_pass)?;
        if !is_deciding && has_statement_at(&transition.after, before, item_id, ItemSubkind::If) {
            return None;
        }
        let location = locate_statement(context, body, test);
        let subject = format_expression(body, find_condition(body, test)?);
        let premise =
            proof.premise.map(|premise| describe_operation(context, (body, premise.item_id), premise.node, &location));
        let removal = Removal::new(
            Construct::Branch,
            subject,
            RemovalCause::ConstantCondition(Some(proof.value)),
            proof.assumption,
        );
        let mut removal = Removal { premise, ..removal };
        if removal.assumes == Some(Assumption::Nothing) {
            match review_source(context, body, test, location.as_ref()) {
                Rewriting::Harmless => {}
                Rewriting::AssumesNoOverflow(_) if !allowed.contains(&Assumption::Overflow) => {}
                Rewriting::AssumesNoOverflow(expression) => {
                    let operation = describe_operation(context, (body, test), find_condition(body, test)?, &location);
                    removal.cause = RemovalCause::RewrittenCondition(proof.value);
                    removal.assumes = Some(Assumption::Overflow);
                    removal.premise = Some(SourceOperation { expression, ..operation });
                }
                Rewriting::Unknown => removal.assumes = None,
            }
        }
        Some(DeletedStatement { item_id, location, removal })
    }
}

/// A test that is constant for every input may be so only after an earlier step rewrote it under an assumption.
fn review_source(context: &DetectorContext, body: &Body, item_id: usize, location: Option<&Location>) -> Rewriting {
    let Some(definition) = context.links.get_definition() else { return Rewriting::Unknown };
    let is_original =
        [PassRole::BuildsSsa, PassRole::InlinesEarly].iter().any(|&role| context.has_role(body.pass(), role));
    let line = location.map(|location| Location { column: None, ..location.clone() });
    let statements = line.map_or(0..0, |line| definition.find_statements_at(&line));
    let tokens = statements.flat_map(|index| definition.iter_token_texts(index)).collect_vec();
    let mut variables = body.iter_ssa_operands(item_id).filter_map(|name| find_variable_name(body, name));
    match is_original || variables.all(|variable| tokens.contains(&variable)) {
        true => find_rewriting(definition, body, item_id, location),
        false => Rewriting::Unknown,
    }
}

/// The propagation passes log the tests that they decide, but not why.
fn explain_by_log(
    context: &DetectorContext,
    transition: &GimpleTransition,
    item_id: usize,
) -> Option<DeletedStatement> {
    let (before, condition) = (&transition.before, find_condition(&transition.before, item_id)?);
    let value = find_folded_predicate(
        transition.after.dump().get_log(),
        &before.dump().get_text(item_id)[condition.span.range()],
    )?;
    // The log names a test by its text alone, and a test in dead code may be logged with either value.
    let is_twin = |other| other != item_id && find_condition(before, other).is_some_and(|it| are_equal(it, condition));
    if before.dump().iter_subkind(ItemSubkind::If).any(is_twin) {
        return None;
    }
    let cause = RemovalCause::ConstantCondition(Some(value));
    let removal = Removal::new(Construct::Branch, format_expression(before, condition), cause, None);
    Some(DeletedStatement { item_id, location: locate_statement(context, before, item_id), removal })
}

/// Lists the comparisons that the pass removed or replaced by a constant, and did not move.
fn list_vanished_tests(transition: &GimpleTransition) -> Vec<usize> {
    let (GimpleTransition { before, after, .. }, changes) = (transition, transition.get_changes());
    let is_test = |body: &Body, item_id| {
        find_condition(body, item_id).is_some() && body.iter_ssa_operands(item_id).next().is_some()
    };
    let is_folded = |new_id: usize| {
        let is_branch = after.dump().items[new_id].subkind == ItemSubkind::If;
        assigns_integer(after.dump().get_text(new_id))
            || (is_branch && after.iter_ssa_operands(new_id).next().is_none())
    };
    let folded = changes.changed.iter().filter(|&&(_, new_id)| is_folded(new_id)).map(|(old_id, _)| old_id);
    let mut tests =
        changes.removed.iter().chain(folded).copied().filter(|&item_id| is_test(before, item_id)).collect_vec();
    if !tests.is_empty() {
        let new_ids = changes.added.iter().chain(changes.changed.iter().map(|(_, new_id)| new_id));
        let new_tests = new_ids.filter(|&&item_id| is_test(after, item_id));
        let (operands, locations): (FxHashSet<_>, FxHashSet<_>) = new_tests
            .map(|&item_id| (after.iter_ssa_operands(item_id).collect_vec(), after.get_location(item_id)))
            .unzip();
        tests.retain(|&item_id| {
            let is_moved = before.get_location(item_id).is_some_and(|location| locations.contains(&Some(location)));
            !is_moved && !operands.contains(&before.iter_ssa_operands(item_id).collect_vec())
        });
    }
    tests
}

/// A branch was decided if a call that only one of its arms reaches is gone too, whatever GCC knew.
fn explain_by_guarded_call(
    context: &DetectorContext,
    transition: &GimpleTransition,
    item_id: usize,
) -> Option<DeletedStatement> {
    let (GimpleTransition { before, after, .. }, cfg) = (transition, transition.before.cfg());
    let arm = iter_exclusive_arms(before, item_id).filter(|&arm| is_deleted(transition, arm)).exactly_one().ok()?;
    let is_gone = |&(call, callee): &(usize, &str)| match has_locations(before) {
        true => before.get_location(call).is_some() && !has_statement_at(after, before, call, ItemSubkind::Other),
        false => !after.dump().iter_item_ids(ItemKind::Code).any(|other| after.dump().get_text(other).contains(callee)),
    };
    // A call with a result may have been evaluated or merged instead.
    let calls = iter_statements(before, arm).filter(|&call| before.find_ssa_result(call).is_none());
    let calls = calls.filter_map(|call| Some((call, find_call(before, call)?.0)));
    let (_, callee) = calls
        .filter(|(_, callee)| !callee.starts_with('.') && !callee.starts_with("__builtin_unreachable"))
        .find(is_gone)?;
    // If the whole branch is unreachable, the other arm is gone as well.
    let other = cfg[cfg.find_block(item_id)?].successors.iter().find(|edge| edge.target != arm)?.target;
    if is_deleted(transition, other) || has_statement_at(after, before, item_id, ItemSubkind::If) {
        return None;
    }
    let cause = RemovalCause::UnreachableCall(callee.trim_prefix("__builtin_").into());
    let removal =
        Removal::new(Construct::Branch, format_expression(before, find_condition(before, item_id)?), cause, None);
    Some(DeletedStatement { item_id, location: locate_statement(context, before, item_id), removal })
}

/// Yields the successors of the branch `item_id` that have no other predecessor.
fn iter_exclusive_arms(body: &Body, item_id: usize) -> impl Iterator<Item = BlockId> {
    let (cfg, is_branch) = (body.cfg(), body.dump().items[item_id].subkind == ItemSubkind::If);
    let edges = cfg.find_block(item_id).filter(|_| is_branch).into_iter().flat_map(|block| &cfg[block].successors);
    edges.map(|edge| edge.target).filter(|&arm| cfg[arm].predecessors.len() == 1)
}

/// Whether a block has statements, and the pass removed them all.
fn is_deleted(transition: &GimpleTransition, block: BlockId) -> bool {
    let mut statements = iter_statements(&transition.before, block).peekable();
    statements.peek().is_some()
        && statements.all(|item_id| transition.get_changes().removed.binary_search(&item_id).is_ok())
}

fn iter_statements(body: &Body, block: BlockId) -> impl Iterator<Item = usize> {
    body.cfg()[block].item_ids.clone().filter(|&item_id| is_statement(body.dump(), item_id))
}

/// Whether `body` has a statement of `subkind` at the recorded location of the statement `item_id` of `original`.
pub fn has_statement_at(body: &Body, original: &Body, item_id: usize, subkind: ItemSubkind) -> bool {
    let Some(location) = original.get_location(item_id) else { return false };
    let (dump, position) = (body.dump(), format!(":{}:", location.line));
    let mut candidates = dump
        .iter_subkind(subkind)
        .filter(|&it| dump.items[it].kind == ItemKind::Code && dump.get_text(it).contains(&position));
    candidates.any(|other| body.get_location(other).as_ref() == Some(&location))
}

fn follow_origins(transition: &GimpleTransition, origins: &[Option<usize>]) -> Vec<Option<usize>> {
    let StatementChanges { changed, removed, added } = transition.get_changes();
    let (old_ids, new_ids): (Vec<usize>, Vec<usize>) = changed.iter().copied().unzip();
    let list_unchanged = |dump: &FunctionDump, touched: [&Vec<usize>; 2]| {
        let mut is_touched = vec![false; dump.items.len()];
        touched.into_iter().flatten().for_each(|&item_id| is_touched[item_id] = true);
        (0..dump.items.len()).filter(|&item_id| is_statement(dump, item_id) && !is_touched[item_id]).collect_vec()
    };
    let (before, after) = (transition.before.dump(), transition.after.dump());
    let unchanged =
        list_unchanged(before, [removed, &old_ids]).into_iter().zip(list_unchanged(after, [added, &new_ids]));
    // Two branches in one hunk are paired by position alone.
    let rewritten = changed.iter().copied().filter(|&(old_id, new_id)| {
        before.items[old_id].subkind != ItemSubkind::If || before.get_location(old_id) == after.get_location(new_id)
    });
    let mut followed = vec![None; after.items.len()];
    unchanged.chain(rewritten).for_each(|(old_id, new_id)| followed[new_id] = origins.get(old_id).copied().flatten());
    followed
}
