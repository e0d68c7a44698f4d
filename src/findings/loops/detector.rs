//! Reads each pass's verdicts from its log or, without one, infers them from its dump.

use itertools::Itertools;

use super::position::{find_exit_tests_at, find_loop_position};
use super::vector_code::is_expanded_to_scalars;
use super::verdict::LocatedVerdict;
use super::{hoisting, inferred};
use crate::correlate::change::find_previous_dump;
use crate::database::PassId;
use crate::findings::analyses::SharedAnalyses;
use crate::findings::context::DetectorContext;
use crate::findings::facts::{LoopOperation, ResponsiblePass, Survival};
use crate::findings::finding::{Finding, FindingDetail};
use crate::findings::pass_role::PassRole;
use crate::findings::transitions::{GimpleTransition, follows_omitted_pass, read_own_text};
use crate::ir::Body;
use crate::syntax::optimization_log::{Unrolling, has_unrolled_loop, iter_unrolled_loops};
use crate::syntax::vectorizer_log::parse_vectorizer_verdicts;

/// Receives a pass and the text of its dump.
type VerdictReader = fn(&DetectorContext, PassId, &str) -> Vec<LocatedVerdict>;

const READERS: [(PassRole, VerdictReader); 5] = [
    (PassRole::VectorizesLoops, find_vectorized_loops),
    (PassRole::UnrollsLoops, find_unrolled_loops),
    (PassRole::UnrollsLoopsPartially, find_unrolled_loops),
    (PassRole::ReplacesFinalValues, inferred::find_final_values),
    (PassRole::EliminatesTailRecursion, inferred::find_tail_recursions),
];

pub fn detect_loops(&SharedAnalyses { context, .. }: &SharedAnalyses) -> Vec<Finding> {
    let mut verdicts = hoisting::find_hoisted_loads(context);
    for (role, read_verdicts) in READERS {
        for pass in role.iter_passes(context.function.unit()) {
            let mut found =
                read_own_text(context.function, pass).map_or_default(|text| read_verdicts(context, pass, &text));
            // The dump before a partial unroller is not requested, and a tail recursion is located at its call.
            if !matches!(role, PassRole::UnrollsLoopsPartially | PassRole::EliminatesTailRecursion) {
                set_loop_positions(context, pass, &mut found);
            }
            verdicts.extend(found.into_iter().map(|verdict| (pass, verdict)));
        }
    }
    mark_vectorizer_copies(&mut verdicts);
    // Inlining, unswitching and versioning copy a loop. It counts as vectorized if any copy is.
    let verdicts = verdicts.into_iter().sorted_by_key(|(pass, located)| (!located.verdict.applied, *pass));
    let distinct = verdicts.unique_by(|(_, located)| {
        // The inlined copies of one loop may wait for different flags.
        let flag =
            if let LoopOperation::Hoist { reference } = &located.verdict.op { Some(reference.clone()) } else { None };
        (<&str>::from(&located.verdict.op), flag, located.location.clone().ok_or(located.statements.first().copied()))
    });
    let to_finding = |(pass, mut located): (PassId, LocatedVerdict)| {
        let mut survival = Survival::Unknown;
        if let LoopOperation::Vectorize { is_scalar, .. } = &mut located.verdict.op
            && located.verdict.applied
            && is_expanded_to_scalars(context, pass, located.location.as_ref())
        {
            (*is_scalar, survival) = (true, Survival::NoInsn);
        }
        let pass = match located.verdict.op {
            LoopOperation::Hoist { .. } if follows_omitted_pass(context.function, pass) => ResponsiblePass::Unknown,
            _ => context.get_responsible_pass(pass),
        };
        let detail = FindingDetail::Loop(located.verdict);
        Finding {
            is_recorded: located.is_recorded,
            survival,
            ..Finding::new(detail, located.location, pass, located.statements)
        }
    };
    distinct.map(to_finding).collect()
}

fn set_loop_positions(context: &DetectorContext, pass: PassId, verdicts: &mut [LocatedVerdict]) {
    let previous = verdicts.first().and_then(|_| find_previous_dump(context.function, pass));
    let body = previous.map(|(previous, dump)| Body::new(context.function, previous, dump));
    for LocatedVerdict { verdict, location, statements, .. } in verdicts {
        let Some(location) = location else { continue };
        verdict.position = find_loop_position(context, body.as_ref(), location);
        // A log names a loop only by its location.
        if let Some(body) = body.as_ref().filter(|_| statements.is_empty()) {
            *statements = find_exit_tests_at(body, location);
        }
    }
}

fn find_vectorized_loops(context: &DetectorContext, pass: PassId, text: &str) -> Vec<LocatedVerdict> {
    let logged = parse_vectorizer_verdicts(text);
    if logged.is_empty() {
        return inferred::find_vectorized_loops(context, pass);
    }
    let verdicts = logged.into_iter().map(|logged| {
        let op = LoopOperation::Vectorize { details: logged.details, is_scalar: false };
        LocatedVerdict::from_log(op, logged.is_applied, logged.reason, logged.location)
    });
    verdicts.collect()
}

fn find_unrolled_loops(context: &DetectorContext, pass: PassId, text: &str) -> Vec<LocatedVerdict> {
    let to_verdict = |unrolling, reason, location| {
        LocatedVerdict::from_log(
            LoopOperation::Unroll { unrolling, follows_vectorization: false },
            true,
            reason,
            location,
        )
    };
    let logged = iter_unrolled_loops(text)
        .map(|(message, unrolling)| to_verdict(unrolling, Some(message.text), message.location));
    match logged.collect_vec() {
        logged if !logged.is_empty() => logged,
        _ if has_unrolled_loop(text) => vec![to_verdict(Unrolling::Partial, None, None)],
        _ if context.has_role(pass, PassRole::UnrollsLoops) => GimpleTransition::load(context.function, pass)
            .map_or_default(|transition| inferred::find_unrolled_loops(context, &transition)),
        _ => Vec::new(),
    }
}

/// The loops that the vectorizer makes have the location of the original, or an unrelated one.
fn mark_vectorizer_copies(verdicts: &mut Vec<(PassId, LocatedVerdict)>) {
    let vectorizations = verdicts.iter().filter(|(_, it)| matches!(it.verdict.op, LoopOperation::Vectorize { .. }));
    let (applied, declined): (Vec<_>, Vec<_>) = vectorizations.partition(|(_, it)| it.verdict.applied);
    let Some(&&(vectorizer, _)) = applied.first() else { return };
    let [vectorized, scalar] =
        [applied, declined].map(|it| it.iter().filter_map(|(_, it)| it.location.clone()).collect_vec());
    verdicts.retain_mut(|(pass, located)| {
        let LoopOperation::Unroll { unrolling, follows_vectorization } = &mut located.verdict.op else { return true };
        let is_among = |locations: &[_]| located.location.as_ref().is_some_and(|at| locations.contains(at));
        *follows_vectorization = *pass > vectorizer && (is_among(&vectorized) || !is_among(&scalar));
        !(*follows_vectorization && *unrolling == Unrolling::SingleIteration)
    });
}
