//! Collects the folds of all levels and links their sites.

use itertools::Itertools;

use super::detected::{DetectedFold, TokenRef};
use super::gimple::GimpleFolds;
use super::{front_end, rtl};
use crate::findings::context::DetectorContext;
use crate::findings::facts::{FoldRole, Survival};
use crate::findings::finding::{Finding, FindingDetail, Site, SiteRole};
use crate::findings::transitions::{GimpleTransition, TransitionDetector};
use crate::syntax::Level;

struct FoldSearch<'a> {
    context: &'a DetectorContext<'a>,
    gimple: GimpleFolds,
}

pub fn start_search<'a>(context: &'a DetectorContext<'a>) -> Box<dyn TransitionDetector + 'a> {
    Box::new(FoldSearch { context, gimple: GimpleFolds::default() })
}

impl TransitionDetector for FoldSearch<'_> {
    fn visit(&mut self, transition: &GimpleTransition) {
        self.gimple.visit(self.context, transition);
    }

    fn finish(self: Box<Self>) -> Vec<Finding> {
        collect_findings(self.context, self.gimple.folds)
    }
}

fn collect_findings(context: &DetectorContext, gimple_folds: Vec<DetectedFold>) -> Vec<Finding> {
    let folds = [front_end::find_folds(context), gimple_folds, rtl::find_folds(context)];
    // Unrolling and inlining duplicate an expression, and with it its fold.
    let distinct = folds.into_iter().flatten().unique_by(|DetectedFold { fold, pass, location, .. }| {
        (location.clone(), fold.expression.clone(), fold.value, pass.clone())
    });
    let to_finding = |detected: DetectedFold| Finding {
        sites: collect_sites(context, &detected),
        detail: FindingDetail::Fold(detected.fold),
        location: detected.location,
        pass: detected.pass,
        is_recorded: detected.is_recorded,
        survival: Survival::Unknown,
        replay: None,
    };
    distinct.map(to_finding).collect()
}

/// Returns the operation in GENERIC and before the pass, then the result after it, in the last GIMPLE and in RTL.
fn collect_sites(context: &DetectorContext, detected: &DetectedFold) -> Vec<Site> {
    let boundaries = context.links.get_boundary_passes();
    let make_site = |(item, span): TokenRef, role| Site { item, span, role: Some(SiteRole::Fold(role)) };
    let iter_counterparts = |(item, span): TokenRef, pass| {
        context.links.find_counterparts(item, span, pass).into_iter().map(|link| (link.item, link.span))
    };
    let mut sites = Vec::new();
    if let Some(operation @ (item, _)) = detected.operation {
        let generic = boundaries.generic.filter(|_| context.function.unit().pass(item.pass).level == Level::Gimple);
        let source = generic.and_then(|pass| iter_counterparts((item, None), pass).next());
        sites.extend(source.map(|source| make_site(source, FoldRole::Source)));
        sites.push(make_site(operation, FoldRole::Operation));
    }
    match detected.result {
        Some(result @ (item, Some(_))) => {
            let later = [boundaries.last_gimple, boundaries.first_rtl].into_iter().flatten();
            let copies = later.filter(|&pass| pass > item.pass).flat_map(|pass| iter_counterparts(result, pass));
            let results = [result].into_iter().chain(copies.filter(|(_, span)| span.is_some()));
            sites.extend(results.map(|result| make_site(result, FoldRole::Result)));
        }
        user => sites.extend(user.map(|user| make_site(user, FoldRole::User))),
    }
    sites
}
