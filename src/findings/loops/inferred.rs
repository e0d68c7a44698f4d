//! The verdicts that follow from comparing the code before and after a pass.

use itertools::Itertools;

use super::verdict::LocatedVerdict;
use crate::correlate::change::find_previous_dump;
use crate::database::PassId;
use crate::findings::context::DetectorContext;
use crate::findings::facts::LoopOperation;
use crate::findings::statements::{find_call, find_exit_test, find_variable_name, iter_loop_statements};
use crate::findings::transitions::{GimpleTransition, has_every_gimple_pass};
use crate::ir::{Body, Loop};
use crate::syntax::ItemSubkind;
use crate::syntax::optimization_log::{Unrolling, iter_final_values};
use crate::syntax::tree::StatementKind;

/// The vectorizer transforms a loop in place, so the loop keeps its SSA names and gains some named `vect…`.
pub fn find_vectorized_loops(context: &DetectorContext, pass: PassId) -> Vec<LocatedVerdict> {
    let function = context.function;
    let previous = has_every_gimple_pass(function.unit()).then(|| find_previous_dump(function, pass)).flatten();
    let Some(((previous, dump), after)) = previous.zip(Body::get(function, pass)) else { return Vec::new() };
    let before = Body::new(function, previous, dump);
    let has_vectors = |natural_loop: &Loop| {
        let is_own = |&item_id: &usize| get_depth(&after, item_id) == natural_loop.depth;
        iter_loop_statements(&after, natural_loop).filter(is_own).any(|it| is_vectorizer_statement(&after, it))
    };
    let vector_loops = after.loops().loops().iter().filter(|it| has_vectors(it)).collect_vec();
    let is_vectorized = |original: &Loop| {
        let blocks = iter_own_names(&before, original)
            .filter_map(|name| after.cfg().find_block(after.symbols().find_definition(name)?));
        blocks.into_iter().any(|block| {
            vector_loops.iter().any(|it| it.depth == after.loops().get_depth(block) && it.blocks.contains(&block))
        })
    };
    let has_scalar_copies = !vector_loops.is_empty() && before.dump().text.contains("LOOP_VECTORIZED");
    let is_innermost = |it: &Loop| it.blocks.iter().all(|&block| before.loops().get_depth(block) == it.depth);
    let verdicts = before.loops().loops().iter().filter_map(|original| {
        let (op, applied) =
            (LoopOperation::Vectorize { details: Default::default(), is_scalar: false }, is_vectorized(original));
        let statement = (&before, find_exit_test(&before, original));
        // If-conversion leaves a scalar copy beside each loop, which only a recorded location identifies.
        let is_distinct = !has_scalar_copies || statement.1.is_some_and(|it| before.get_location(it).is_some());
        (applied || (is_innermost(original) && is_distinct))
            .then(|| LocatedVerdict::from_statement(context, op, applied, statement))
    });
    verdicts.collect()
}

/// Whether the statement `item_id` defines an SSA name that the vectorizer created.
pub fn is_vectorizer_statement(body: &Body, item_id: usize) -> bool {
    body.find_ssa_result(item_id).is_some_and(|name| name.starts_with("vect") && name.contains('.'))
}

/// A completely unrolled loop keeps its names in the last copy, which is no longer nested as deeply.
pub fn find_unrolled_loops(context: &DetectorContext, transition: &GimpleTransition) -> Vec<LocatedVerdict> {
    let GimpleTransition { before, after, .. } = transition;
    if after.loops().loops().len() >= before.loops().loops().len() || transition.get_changes().added.is_empty() {
        return Vec::new();
    }
    let is_unrolled = |original: &&Loop| {
        let mut definitions = iter_own_names(before, original).filter_map(|name| after.symbols().find_definition(name));
        definitions.all(|item_id| get_depth(after, item_id) < original.depth)
            && iter_own_names(before, original).next().is_some()
    };
    let op = LoopOperation::Unroll { unrolling: Unrolling::Complete, follows_vectorization: false };
    let unrolled = before.loops().loops().iter().filter(is_unrolled);
    unrolled
        .map(|it| LocatedVerdict::from_statement(context, op.clone(), true, (before, find_exit_test(before, it))))
        .collect()
}

/// The log names the PHI after the loop's exit.
pub fn find_final_values(context: &DetectorContext, pass: PassId, text: &str) -> Vec<LocatedVerdict> {
    let names = iter_final_values(text).collect_vec();
    let transition = (!names.is_empty()).then(|| GimpleTransition::load(context.function, pass)).flatten();
    let Some(GimpleTransition { before, .. }) = &transition else { return Vec::new() };
    let find_test = |name: &str| {
        let phi = before.symbols().find_definition(name)?;
        let exit = *before.cfg()[before.cfg().find_block(phi)?].predecessors.first()?;
        before.cfg()[exit].item_ids.clone().rfind(|&item_id| before.dump().items[item_id].subkind == ItemSubkind::If)
    };
    let find_variable = |name| {
        let statement = before.dump().get_statement(before.symbols().find_definition(name)?)?;
        let StatementKind::Phi { arguments, .. } = &statement.kind else { return None };
        find_variable_name(before, name).or_else(|| find_variable_name(before, arguments.first()?.value.as_name()?))
    };
    let by_loop = names.into_iter().into_group_map_by(|name| find_test(name)).into_iter().sorted();
    let verdicts = by_loop.map(|(test, names)| {
        let variables = names.into_iter().filter_map(find_variable).unique().map(str::to_owned).collect();
        let verdict =
            LocatedVerdict::from_statement(context, LoopOperation::FinalValue { variables }, true, (before, test));
        LocatedVerdict { is_recorded: true, ..verdict }
    });
    verdicts.collect()
}

/// The pass removes no other calls than the recursive ones.
pub fn find_tail_recursions(context: &DetectorContext, pass: PassId, _: &str) -> Vec<LocatedVerdict> {
    let Some(transition) = GimpleTransition::load(context.function, pass) else { return Vec::new() };
    let (before, changes) = (&transition.before, transition.get_changes());
    let added = changes.added.iter().filter_map(|&item_id| find_call(&transition.after, item_id));
    let moved_callees = added.map(|(callee, _)| callee).collect_vec();
    let is_eliminated =
        |&&item_id: &&usize| find_call(before, item_id).is_some_and(|(callee, _)| !moved_callees.contains(&callee));
    let calls = changes.removed.iter().filter(is_eliminated);
    calls
        .map(|&it| LocatedVerdict::from_statement(context, LoopOperation::TailRecursion, true, (before, Some(it))))
        .collect()
}

/// Yields the SSA names that a loop defines outside its inner loops.
fn iter_own_names<'b>(body: &'b Body, natural_loop: &'b Loop) -> impl Iterator<Item = &'b str> {
    let statements =
        iter_loop_statements(body, natural_loop).filter(|&item_id| get_depth(body, item_id) == natural_loop.depth);
    statements.filter_map(|item_id| body.find_ssa_result(item_id))
}

fn get_depth(body: &Body, item_id: usize) -> u32 {
    body.cfg().find_block(item_id).map_or(0, |block| body.loops().get_depth(block))
}
