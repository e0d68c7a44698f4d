//! The list of detectors: one for each kind of finding.

use std::sync::Arc;

use strum::VariantArray;

use super::analyses::SharedAnalyses;
use super::context::DetectorContext;
use super::finding::{Finding, Kind};
use super::transitions::{GimpleTransition, TransitionDetector, for_each_prepared_transition};
use super::{conversion, division, fold, inlining, libcall, loops, multiply, removal, spill, split, survival, trap};
use crate::cache::run_in_cache_scope;
use crate::correlate::Links;
use crate::database::Function;

enum Detector {
    Function(fn(&SharedAnalyses) -> Vec<Finding>),
    /// Reads dumps that no other detector needs, and that are released after it.
    Isolated(fn(&SharedAnalyses) -> Vec<Finding>),
    /// Examines every GIMPLE pass. All such detectors share one scan of the dumps.
    Transitions(for<'a> fn(&'a SharedAnalyses<'a>) -> Box<dyn TransitionDetector + 'a>),
}

fn get_detector(kind: Kind) -> Detector {
    Detector::Function(match kind {
        Kind::Conversion => return Detector::Transitions(conversion::start_search),
        Kind::Fold => return Detector::Transitions(|analyses| fold::start_search(analyses.context)),
        Kind::Division => division::detect_divisions,
        Kind::Multiply => multiply::detect_multiplies,
        Kind::Split => split::detect_splits,
        Kind::Libcall => libcall::detect_libcalls,
        Kind::Removed => return Detector::Transitions(|analyses| removal::start_search(analyses.context)),
        Kind::Trap => trap::detect_traps,
        Kind::Loop => return Detector::Isolated(loops::detect_loops),
        Kind::Inline => return Detector::Isolated(inlining::detect_inlining),
        Kind::Spill => return Detector::Isolated(spill::detect_spills),
    })
}

/// Returns the findings of `kinds` in source order, with those that have no location last.
///
/// The work runs in stages that read different dumps, each in a cache scope, so that only one stage's are in memory.
pub fn detect_findings(function: &Function, links: Arc<Links>, kinds: &[Kind]) -> Vec<Finding> {
    let (mut findings, insns) = run_in_cache_scope(move || {
        let mut findings = run_in_cache_scope(|| run_detectors(&DetectorContext::new(function, &links), kinds));
        let insns = survival::follow_to_rtl(&DetectorContext::new(function, &links), &mut findings);
        (findings, insns)
    });
    run_in_cache_scope(|| {
        let links = Links::new(function);
        let context = DetectorContext::new(function, &links);
        survival::follow_insns(&context, insns, &mut findings);
        survival::find_surviving_constants(&context, &mut findings);
    });
    findings.sort_by_cached_key(|finding| (finding.location.is_none(), finding.location.clone(), finding.kind()));
    findings
}

fn run_detectors(context: &DetectorContext, kinds: &[Kind]) -> Vec<Finding> {
    let (analyses, mut findings) = (SharedAnalyses::new(context), Vec::new());
    let (mut searches, mut remaining) = (Vec::new(), Vec::new());
    for &kind in Kind::VARIANTS.iter().filter(|kind| kinds.contains(kind)) {
        match get_detector(kind) {
            Detector::Function(detect) => remaining.push(detect),
            Detector::Isolated(detect) => findings.extend(run_in_cache_scope(|| detect(&analyses))),
            Detector::Transitions(start_search) => searches.push(start_search(&analyses)),
        }
    }
    if !searches.is_empty() {
        run_in_cache_scope(|| {
            for_each_prepared_transition(context, GimpleTransition::build_common_analyses, |transition| {
                searches.iter_mut().for_each(|search| search.visit(transition))
            });
        });
    }
    findings.extend(searches.into_iter().flat_map(|search| search.finish()));
    findings.extend(remaining.into_iter().flat_map(|detect| detect(&analyses)));
    findings
}
