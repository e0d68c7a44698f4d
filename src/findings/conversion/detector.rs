use itertools::{Itertools, izip};
use rustc_hash::{FxHashMap, FxHashSet};

use super::assignment::CastAssignment;
use super::builder::{ConversionTrace, build_rtl_only_finding};
use super::cast::{Cast, count_low_mask_bits, find_casts};
use super::history::{CastHistories, CastOrigin, is_clone};
use super::outcome::{CastOutcome, OutcomeSearch};
use super::rtl::RtlConversion;
use super::rtl_patterns::find_rtl_conversions;
use super::tree_code::ConversionCodes;
use crate::findings::analyses::SharedAnalyses;
use crate::findings::context::DetectorContext;
use crate::findings::facts::{ConversionMethod, ConversionOrigin};
use crate::findings::finding::Finding;
use crate::findings::pass_role::PassRole;
use crate::findings::recognize::InsnSequence;
use crate::findings::transitions::{GimpleTransition, TransitionDetector};
use crate::ir::Evidence;
use crate::text::Location;

struct ConversionSearch<'a> {
    analyses: &'a SharedAnalyses<'a>,
    histories: CastHistories,
}

pub fn start_search<'a>(analyses: &'a SharedAnalyses<'a>) -> Box<dyn TransitionDetector + 'a> {
    Box::new(ConversionSearch { analyses, histories: CastHistories::new(analyses.context) })
}

impl TransitionDetector for ConversionSearch<'_> {
    fn visit(&mut self, transition: &GimpleTransition) {
        self.histories.visit(self.analyses.context, transition);
    }

    fn finish(self: Box<Self>) -> Vec<Finding> {
        detect_conversions(self.analyses, &self.histories)
    }
}

fn detect_conversions(analyses: &SharedAnalyses, histories: &CastHistories) -> Vec<Finding> {
    let (context, lowering) = (analyses.context, analyses.get_lowering());
    let (boundaries, sequence) = (context.links.get_boundary_passes(), lowering.map(|lowering| &lowering.sequence));
    let ssa_pass =
        PassRole::BuildsSsa.find_first_pass(context.function.unit()).filter(|&it| context.function.is_in(it));
    let first_pass = ssa_pass.or(boundaries.first_gimple);
    let last_pass = boundaries.last_gimple.filter(|&pass| lowering.is_some() || Some(pass) == first_pass);
    let [early, late] = [first_pass, last_pass].map(|pass| pass.map_or_default(|pass| find_casts(context, pass)));
    let search = OutcomeSearch::new(context, histories, last_pass.and_then(|pass| context.get_body(pass)), &late);
    let (outcomes, early_histories): (Vec<_>, Vec<_>) = search.find_outcomes(&early).into_iter().unzip();

    let conversions = lowering.map_or_default(find_rtl_conversions);
    let mut assignment = sequence.map(|sequence| CastAssignment::new(context, sequence, &conversions));
    let late_conversions = assignment.as_mut().map_or_default(|assignment| assignment.assign_expanded_casts(&late));
    let get_late_conversion = |index: usize| late_conversions.get(index)?.clone();

    let is_unoptimized = first_pass.is_some_and(|pass| context.has_role(pass, PassRole::PrecedesOptimization));
    let mut codes = ConversionCodes::new(context.function, &early);
    let source_traces = izip!(&early, &outcomes, early_histories).map(|(cast, &outcome, history)| ConversionTrace {
        cast,
        origin: match cast.is_artificial {
            true => Some(ConversionOrigin::Compiler),
            false => is_unoptimized.then_some(ConversionOrigin::Source),
        },
        code: codes.take_code(cast),
        outcome,
        history,
        late_cast: outcome.as_late_index().map(|index| &late[index]),
        conversion: match outcome {
            CastOutcome::Cast(index) => get_late_conversion(index),
            CastOutcome::Mask(item) => assignment.as_mut().and_then(|it| it.assign_mask(cast, item)),
            CastOutcome::Widening(item) => assignment.as_mut().and_then(|it| it.assign_in_statement(cast, item)),
            // Without a history, another statement at its location may have absorbed it.
            CastOutcome::Removed if history.is_none() => assignment.as_mut().and_then(|it| it.assign_merged_cast(cast)),
            _ => None,
        },
    });
    let added_traces =
        find_added_casts(context, &search, &early, &late, &outcomes).map(|(index, origin)| ConversionTrace {
            cast: &late[index],
            origin,
            code: None,
            outcome: CastOutcome::Cast(index),
            history: search.find_late_history(&late[index]),
            late_cast: None,
            conversion: get_late_conversion(index),
        });
    // Passes add many casts, and most of them emit no insn.
    let is_reported = |it: &ConversionTrace| match it.origin {
        _ if it.outcome == CastOutcome::NotInClone => false,
        Some(ConversionOrigin::Compiler) => it.conversion.is_some(),
        _ => true,
    };
    let mut traces = source_traces.chain(added_traces).filter(is_reported).collect_vec();
    include_promotions(&mut traces, &conversions);

    let mut findings = traces.iter().filter_map(|trace| trace.build_finding(context, sequence)).collect_vec();
    if let Some(sequence) = sequence {
        let assigned = traces.iter().map(|trace| &trace.conversion).chain(&late_conversions).flatten();
        findings.extend(detect_rtl_extensions(context, sequence, &conversions, assigned));
    }
    findings
}

/// A target that holds a narrow value extended in its register truncates by extending the low part. That extension
/// belongs to the truncation, unless it implements another cast.
fn include_promotions<'a>(traces: &mut [ConversionTrace<'a>], conversions: &[RtlConversion<'a>]) {
    let assigned = traces.iter().filter_map(|trace| trace.conversion.as_ref());
    let extending_insns: FxHashSet<usize> =
        assigned.filter(|it| it.op.is_extension()).flat_map(|it| &it.insns).copied().collect();
    let extensions = conversions.iter().filter(|it| it.op.is_extension() && !it.is_operand);
    let unassigned: FxHashMap<usize, _> =
        extensions.map(|it| (it.insns[0], it)).filter(|(insn, _)| !extending_insns.contains(insn)).collect();
    for truncation in traces.iter_mut().filter_map(|trace| trace.conversion.as_mut()) {
        if truncation.method == ConversionMethod::Subreg
            && let Some(extension) = unassigned.get(&truncation.last_index())
            && extension.from_bits == truncation.to_bits
        {
            let RtlConversion { op, from_bits, to_bits, input, .. } = *truncation;
            *truncation = RtlConversion { op, from_bits, to_bits, input, ..RtlConversion::clone(extension) };
        }
    }
}

/// Yields the index and the origin of each cast in `late` that a pass or an inlined callee added.
fn find_added_casts<'a>(
    context: &'a DetectorContext,
    search: &'a OutcomeSearch,
    early: &'a [Cast],
    late: &'a [Cast],
    outcomes: &[CastOutcome],
) -> impl Iterator<Item = (usize, Option<ConversionOrigin>)> + use<'a> {
    let surviving: FxHashSet<usize> = outcomes.iter().filter_map(|outcome| outcome.as_late_index()).collect();
    let located = early.iter().filter_map(|cast| Some((cast.location.as_ref()?, cast.signature)));
    let signatures_by_location = located.unique().into_group_map();
    let has_locations = !signatures_by_location.is_empty();
    let is_duplicate = move |cast: &Cast| {
        let signatures = cast.location.as_ref().and_then(|location| signatures_by_location.get(location));
        signatures.into_iter().flatten().any(|signature| signature.is_compatible(cast.signature))
    };
    let mut own_locations: FxHashMap<&Location, bool> = FxHashMap::default();
    let mut is_own_code = move |cast: &'a Cast| match (&cast.location, context.links.get_boundary_passes().first_gimple)
    {
        (Some(location), Some(pass)) => *own_locations.entry(location).or_insert_with(|| {
            context.links.find_items_at(location, pass).iter().any(|link| link.evidence == Evidence::Recorded)
        }),
        _ => has_locations,
    };
    (late.iter().enumerate())
        .filter(move |(index, cast)| cast.may_need_insns() && !surviving.contains(index) && !is_duplicate(cast))
        .filter_map(move |(index, cast)| {
            let is_compiler_made = match search.find_late_history(cast).map(|history| history.origin) {
                // It is a further statement of a cast that has a finding.
                Some(CastOrigin::Initial(_)) if !is_clone(context) => return None,
                Some(CastOrigin::Added(_)) => true,
                Some(CastOrigin::Copied) => cast.location.is_some() && is_own_code(cast),
                Some(CastOrigin::Initial(_) | CastOrigin::Inlined) => false,
                None => is_own_code(cast),
            };
            Some((index, (cast.is_artificial || is_compiler_made).then_some(ConversionOrigin::Compiler)))
        })
}

/// Reports the extensions among `conversions` that implement neither a cast nor a mask.
fn detect_rtl_extensions<'a>(
    context: &DetectorContext,
    sequence: &InsnSequence,
    conversions: &[RtlConversion],
    assigned: impl Iterator<Item = &'a RtlConversion<'a>>,
) -> Vec<Finding> {
    let assigned_insns: FxHashSet<usize> = assigned.flat_map(|conversion| &conversion.insns).copied().collect();
    let last_gimple = context.links.get_boundary_passes().last_gimple;
    let implements_mask = |conversion: &RtlConversion| {
        let item = sequence.get_item(conversion.last_index());
        let Some(gimple) = last_gimple.and_then(|pass| context.get_body(pass)) else { return false };
        // A mask that has one user is expanded as a part of it.
        let links = context.links.find_counterparts(item, None, gimple.pass());
        let mut statements = links.iter().flat_map(|link| {
            let operands = gimple.iter_ssa_operands(link.item.item_id);
            operands.filter_map(|name| gimple.symbols().find_definition(name)).chain([link.item.item_id])
        });
        statements.any(|item_id| {
            let statement = gimple.dump().get_statement(item_id);
            statement.is_some_and(|it| {
                it.iter_nodes()
                    .any(|node| count_low_mask_bits(node).is_some_and(|bits| Some(bits) == conversion.from_bits))
            })
        })
    };
    let origin = last_gimple.map(|_| ConversionOrigin::Compiler);
    (conversions.iter())
        .filter(|it| it.is_standalone_extension() && !it.insns.iter().any(|insn| assigned_insns.contains(insn)))
        .filter(|conversion| !implements_mask(conversion))
        .filter_map(|conversion| build_rtl_only_finding(context, sequence, conversion, origin))
        .collect()
}
