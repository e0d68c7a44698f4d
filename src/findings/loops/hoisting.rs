//! Finds the pass that took the load out of a polling loop.

use std::iter;

use itertools::Itertools;

use super::polling::{PollingLoops, iter_exits};
use super::verdict::LocatedVerdict;
use crate::database::PassId;
use crate::findings::context::DetectorContext;
use crate::findings::facts::LoopOperation;
use crate::findings::pass_role::PassRole;
use crate::findings::removal::MemoryAccess;
use crate::findings::statements::{is_call, is_statement, iter_exit_branches, iter_loop_statements};
use crate::findings::transitions::{
    find_first_late_pass, follows_omitted_pass, for_each_transition, has_every_gimple_pass,
};
use crate::ir::{Body, Loop};
use crate::text::Location;

/// Whether a polling loop ends up without a load. That is rare, and only then is every pass scanned.
fn may_have_lost_load(context: &DetectorContext) -> bool {
    let unit = context.function.unit();
    let find_loops = |pass: Option<PassId>| context.get_body(pass?).map(PollingLoops::find);
    let Some(last) = find_loops(context.links.get_boundary_passes().last_gimple) else { return false };
    // A loop that calls a helper for its condition has a load only after inlining.
    let after_inlining = find_first_late_pass(unit).or_else(|| PassRole::UnrollsLoops.find_first_pass(unit));
    let mut earlier = [PassRole::BuildsSsa.find_first_pass(unit), after_inlining].into_iter().filter_map(find_loops);
    last.iter_blind().next().is_some() || earlier.any(|loops| !loops.list_lost_loads(&last).is_empty())
}

pub fn find_hoisted_loads(context: &DetectorContext) -> Vec<(PassId, LocatedVerdict)> {
    let (first_ssa, mut verdicts) = (PassRole::BuildsSsa.find_first_pass(context.function.unit()), Vec::new());
    if has_every_gimple_pass(context.function.unit()) && may_have_lost_load(context) {
        for_each_transition(context, |transition| {
            let (before, pass) = (&transition.before, transition.after.pass());
            // Before SSA form, reading a local variable looks like a load.
            let is_in_ssa = Some(before.pass()) >= first_ssa;
            let [old, new] = [before, &transition.after].map(|body| PollingLoops::find(body));
            let mut loads = if is_in_ssa { compare_located_loops(&old, &new) } else { Vec::new() };
            if loads.is_empty() && !(is_in_ssa && follows_omitted_pass(context.function, pass)) {
                loads = compare_loops(&old, &new);
            }
            verdicts.extend(loads.into_iter().map(|(item_id, reference)| {
                let op = LoopOperation::Hoist { reference };
                (pass, LocatedVerdict::from_statement(context, op, true, (before, Some(item_id))))
            }));
        });
    }
    verdicts
}

/// Returns each exit test whose load one pass hoisted, with the memory that it read.
fn compare_loops(old: &PollingLoops, new: &PollingLoops) -> Vec<(usize, String)> {
    if new.iter_blind().count() > old.iter_blind().count() { old.list_lost_loads(new) } else { Vec::new() }
}

/// The same for loops that are identified by the locations of their exit tests. It also finds a load that was removed
/// with its test, and suits dumps that are many passes apart, between which other loops come and go.
fn compare_located_loops(old: &PollingLoops, new: &PollingLoops) -> Vec<(usize, String)> {
    let (before, after) = (old.body, new.body);
    let blind_loops = new.iter_blind().map(|it| it.natural_loop.header).collect_vec();
    let count_endless =
        |body: &Body| body.loops().loops().iter().filter(|it| iter_exit_branches(body, it).next().is_none()).count();
    // Unswitching moves the test of an inner loop to the loop around it.
    let is_blind_at = |natural_loop: &Loop, location: &Location| {
        let exits = iter_exits(after, natural_loop).flatten();
        exits.filter(|exit| exit.loads.is_empty()).any(|exit| locate_tests(after, &[exit.item_id]).contains(location))
    };
    let mut hoisted = Vec::new();
    for old_loop in &old.loops {
        let old_locations = locate_exit_tests(before, old_loop.natural_loop);
        let new_loops = after.loops().loops().iter().map(|it| (it, locate_exit_tests(after, it)));
        let new_loops =
            new_loops.filter(|(_, locations)| locations.iter().any(|it| old_locations.contains(it))).collect_vec();
        // A test that was folded, as in `ready = 0; while (!ready) {}`, leaves an endless loop with no location.
        let became_endless = new_loops.is_empty()
            && !old_loop.has_other_exit
            && !iter_loop_statements(before, old_loop.natural_loop).any(|it| is_call(before, it))
            && count_endless(after) > count_endless(before);
        let is_hoisted = |&(item_id, _): &(usize, String)| {
            let Some(location) = before.get_location(item_id) else { return false };
            let (mut has_lost_load, mut has_kept_test) = (became_endless, false);
            for (new_loop, locations) in &new_loops {
                // Once the invariant test is removed too, a loop with a timeout only counts.
                let accesses_memory = |it| is_call(after, it) || MemoryAccess::find_load(after, it).is_some();
                let only_counts =
                    || old_loop.has_other_exit && !iter_loop_statements(after, new_loop).any(accesses_memory);
                let ignores_memory = blind_loops.contains(&new_loop.header) || only_counts();
                has_lost_load |= ignores_memory;
                has_kept_test |= !ignores_memory && locations.contains(&location) && !is_blind_at(new_loop, &location);
            }
            has_lost_load && !has_kept_test
        };
        hoisted.extend(old_loop.describe_loads(before).filter(is_hoisted));
    }
    hoisted
}

/// For a loop with no exit, the test that enters it counts instead.
fn locate_exit_tests(body: &Body, natural_loop: &Loop) -> Vec<Location> {
    let mut tests = iter_exit_branches(body, natural_loop).collect_vec();
    if tests.is_empty() {
        let dominators =
            iter::successors(Some(natural_loop.header), |&it| body.dominators().get_immediate_dominator(it));
        let branch = dominators.skip(1).map(|block| &body.cfg()[block]).find(|block| block.successors.len() > 1);
        tests.extend(branch.and_then(|block| block.item_ids.clone().rfind(|&it| is_statement(body.dump(), it))));
    }
    locate_tests(body, &tests)
}

/// The locations include those of each test's operands, because unswitching creates a test that has none.
fn locate_tests(body: &Body, tests: &[usize]) -> Vec<Location> {
    let operands = tests.iter().flat_map(|&item_id| body.iter_ssa_operands(item_id));
    let definitions = operands.filter_map(|name| body.symbols().find_definition(name));
    definitions.chain(tests.iter().copied()).filter_map(|item_id| body.get_location(item_id)).collect()
}
