//! Relates a finding to the passes of its unit.

use std::collections::HashMap;

use itertools::Itertools;

use crate::correlate::Links;
use crate::database::{Function, ItemRef, PassId, Unit};
use crate::findings::{Finding, FindingDetail, ResponsiblePass, Site};
use crate::ir::Evidence;
use crate::syntax::Level;

/// Finds the pass whose dump first shows `finding`. For the front end, that is `original`.
fn find_responsible_pass(unit: &Unit, finding: &Finding) -> Option<PassId> {
    match finding.pass {
        ResponsiblePass::FrontEnd => unit.find_pass(Level::Generic, "original"),
        ResponsiblePass::Unknown => None,
        ResponsiblePass::Pass { id, .. } => Some(id),
    }
}

fn has_site_at(finding: &Finding, pass: PassId) -> bool {
    finding.sites.iter().any(|site| site.item.pass == pass)
}

/// Groups the indices of `findings` by their responsible pass.
pub fn group_findings_by_pass(unit: &Unit, findings: &[Finding]) -> HashMap<PassId, Vec<usize>> {
    let passes = findings.iter().map(|finding| find_responsible_pass(unit, finding));
    passes.enumerate().filter_map(|(index, pass)| Some((pass?, index))).into_group_map()
}

/// Chooses, for each level, the pass that displays `finding`. The responsible pass comes last.
pub fn choose_display_passes(function: &Function, finding: &Finding) -> Vec<PassId> {
    let unit = function.unit();
    let responsible_pass = find_responsible_pass(unit, finding);
    let choose_pass = |level| {
        let mut passes = unit.iter_pipeline_at(level).filter(|&pass| has_site_at(finding, pass));
        if level == Level::Rtl { passes.next() } else { passes.next_back() }
    };
    [Level::Generic, Level::Gimple, Level::Rtl]
        .into_iter()
        .filter(|&level| responsible_pass.is_none_or(|pass| unit.pass(pass).level != level))
        .filter_map(choose_pass)
        .chain(responsible_pass)
        .collect()
}

/// Finds the last pass that shows `finding`, if its code does not reach the end of GIMPLE. A link from there to a later
/// pass would lead to a statement that only used its value.
fn find_last_pass(unit: &Unit, finding: &Finding) -> Option<PassId> {
    let last_site_pass = finding.sites.iter().map(|site| site.item.pass).max();
    match (&finding.detail, finding.survival.get_removing_pass()) {
        (FindingDetail::Inline(verdict), _) if verdict.applied => last_site_pass,
        (_, Some(&ResponsiblePass::Pass { id, .. })) if unit.pass(id).level == Level::Gimple => {
            last_site_pass.max(Some(id))
        }
        _ => None,
    }
}

/// Finds the pass nearest to `pass` at which `finding` has sites. `None` if nothing remains of it at `pass`.
pub(super) fn find_nearest_site_pass(unit: &Unit, finding: &Finding, pass: PassId) -> Option<PassId> {
    let compute_distance =
        |&other: &PassId| (unit.pass(other).level != unit.pass(pass).level, other > pass, other.0.abs_diff(pass.0));
    if find_last_pass(unit, finding).is_some_and(|last_pass| last_pass < pass) {
        return None;
    }
    let passes = finding.sites.iter().map(|site| site.item.pass);
    passes.filter(|&other| Some(other) != unit.find_raw_generic()).min_by_key(compute_distance)
}

/// Returns the sites of `finding` at `pass`, or else the counterparts of those at the nearest pass that has any.
pub(super) fn find_sites_at_pass(
    links: &Links,
    function: &Function,
    finding: &Finding,
    pass: PassId,
) -> Vec<(Site, Evidence)> {
    let nearest_pass = find_nearest_site_pass(function.unit(), finding, pass);
    let sites = finding.sites.iter().filter(|site| Some(site.item.pass) == nearest_pass);
    if nearest_pass == Some(pass) {
        let evidence = if finding.is_recorded { Evidence::Recorded } else { Evidence::Inferred };
        return sites.map(|site| (site.clone(), evidence)).collect();
    }
    // An inferred link may lead to a neighbor, which its own location then reveals.
    let get_line = |item: ItemRef| Some(function.get_dump(item.pass)?.get_location(item.item_id)?.line);
    let counterparts = sites.flat_map(|site| {
        let lines = [get_line(site.item), finding.location.as_ref().map(|location| location.line)];
        let is_related = move |line| lines == [None; 2] || lines.contains(&Some(line));
        let counterparts = links.find_counterparts(site.item, site.span, pass).into_iter();
        counterparts
            .filter(move |link| link.evidence == Evidence::Recorded || get_line(link.item).is_none_or(is_related))
    });
    counterparts.map(|link| (Site { item: link.item, span: link.span, role: None }, link.evidence)).collect()
}
