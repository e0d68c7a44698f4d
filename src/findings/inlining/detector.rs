//! An inlined call is in the inliner's log or, without one, disappears in its pass. Any other is still in the RTL.

use itertools::Itertools;

use super::report::{InlinerReport, to_source_name};
use crate::database::{ItemRef, PassId};
use crate::findings::analyses::SharedAnalyses;
use crate::findings::context::DetectorContext;
use crate::findings::facts::{InlineVerdict, ResponsiblePass, Survival};
use crate::findings::finding::{Finding, FindingDetail};
use crate::findings::function_uses::{find_defined_function, iter_function_uses};
use crate::findings::pass_role::{INLINER_NAME, PassRole};
use crate::findings::statements::{find_call, locate_statement};
use crate::findings::transitions::{GimpleTransition, find_first_late_pass, read_own_text};
use crate::syntax::inliner_log::InlinerLine;
use crate::text::Location;

/// The suffix of the part that `fnsplit` moves out of a function. The source has no call to it.
const PART_SUFFIX: &str = ".part";

struct InlinedCall {
    callee: String,
    location: Option<Location>,
    /// The call before the pass.
    statement: Option<ItemRef>,
}

pub fn detect_inlining(&SharedAnalyses { context, .. }: &SharedAnalyses) -> Vec<Finding> {
    let (function, unit) = (context.function, context.function.unit());
    let (report, mut findings) = (InlinerReport::get(unit), Vec::new());
    if let Some(pass) = PassRole::InlinesEarly.find_first_pass(unit) {
        let log = read_own_text(function, pass).unwrap_or_default();
        let logged = log.lines().filter_map(|line| match InlinerLine::parse(line)? {
            InlinerLine::Decision { location, callee, failure: None, .. } => Some((callee.name, location)),
            _ => None,
        });
        let logged = Some(logged.collect_vec()).filter(|logged| !logged.is_empty());
        findings.extend(report_inlined_calls(context, pass, context.get_responsible_pass(pass), logged));
    }
    // The IPA dump is a report, so the pass that displays the decision is the next one with code.
    let first_rtl = context.links.get_boundary_passes().first_rtl;
    let Some(late_pass) = find_first_late_pass(unit).or(first_rtl.filter(|_| report.is_some())) else {
        return findings;
    };
    let inliner = ResponsiblePass::Pass { id: late_pass, name: INLINER_NAME.into() };
    let logged = report.as_deref().filter(|report| report.lists_inlined_calls).map(|report| {
        report.get_inlined_calls(function).iter().map(|call| (call.callee.as_str(), call.location.clone())).collect()
    });
    findings.extend(report_inlined_calls(context, late_pass, inliner.clone(), logged));
    findings.extend(report_remaining_calls(context, report.as_deref(), &inliner));
    findings
}

fn report_inlined_calls(
    context: &DetectorContext,
    pass: PassId,
    inliner: ResponsiblePass,
    logged: Option<Vec<(&str, Option<Location>)>>,
) -> Vec<Finding> {
    let is_recorded = logged.is_some();
    let calls = match logged {
        Some(logged) if logged.is_empty() => Vec::new(),
        Some(logged) => {
            let removed = find_removed_calls(context, pass);
            let to_call = |(callee, location): (&str, Option<Location>)| {
                // A macro may have several calls at one location.
                let is_same_call = |call: &&InlinedCall| {
                    (location.is_none() || call.location == location)
                        && to_source_name(&call.callee) == to_source_name(callee)
                };
                let call = removed.iter().find(is_same_call);
                let location = location.or_else(|| call?.location.clone());
                InlinedCall { callee: callee.to_owned(), location, statement: call.and_then(|call| call.statement) }
            };
            logged.into_iter().map(to_call).collect()
        }
        None => find_removed_calls(context, pass),
    };
    let calls = calls.into_iter().filter(|call| !call.callee.contains(PART_SUFFIX));
    let calls = calls.map(|call| (to_source_name(&call.callee), call));
    let to_finding = |(callee, call): (_, InlinedCall)| {
        let detail = FindingDetail::Inline(InlineVerdict { callee: String::from(callee), applied: true, reason: None });
        Finding { is_recorded, ..Finding::new(detail, call.location, inliner.clone(), call.statement) }
    };
    calls.unique_by(|(callee, call)| (callee.clone(), call.location.clone())).map(to_finding).collect()
}

/// Finds the calls that `pass` removed to functions that the unit defines.
fn find_removed_calls(context: &DetectorContext, pass: PassId) -> Vec<InlinedCall> {
    let Some(transition) = GimpleTransition::load(context.function, pass) else { return Vec::new() };
    let (GimpleTransition { before, after, .. }, changes) = (&transition, transition.get_changes());
    let new_ids = changes.added.iter().chain(changes.changed.iter().map(|(_, new_id)| new_id));
    // A call that was only moved, or redirected to a clone, keeps its location and the source name of its callee.
    let identify = |body, item_id| Some((to_source_name(find_call(body, item_id)?.0), body.get_location(item_id)));
    let is_part =
        |&&item_id: &&usize| find_call(after, item_id).is_some_and(|(callee, _)| callee.contains(PART_SUFFIX));
    let new_calls =
        new_ids.filter(|item_id| !is_part(item_id)).filter_map(|&item_id| identify(after, item_id)).counts();
    let is_redirected =
        |location: &Option<Location>| location.is_some() && new_calls.keys().any(|(_, other)| other == location);
    let old_ids = changes.removed.iter().chain(changes.changed.iter().map(|(old_id, _)| old_id));
    let find_inlined = |&item_id: &usize| {
        let (callee, _) = find_call(before, item_id)?;
        identify(before, item_id).filter(|call| !new_calls.contains_key(call) && !is_redirected(&call.1))?;
        context.function.unit().find_function(callee)?.symbol()?;
        let location = locate_statement(context, before, item_id);
        Some(InlinedCall { callee: callee.to_owned(), location, statement: Some(before.to_item_ref(item_id)) })
    };
    old_ids.filter_map(find_inlined).collect()
}

fn report_remaining_calls(
    context: &DetectorContext,
    report: Option<&InlinerReport>,
    inliner: &ResponsiblePass,
) -> Vec<Finding> {
    let (function, unit) = (context.function, context.function.unit());
    // Without optimization there is no decision to report.
    let is_optimized = PassRole::PropagatesConstants.find_first_pass(unit).is_some()
        || PassRole::LowersOpenMp.find_first_pass(unit).is_none();
    let rtl =
        context.links.get_boundary_passes().first_rtl.filter(|_| is_optimized).and_then(|pass| context.get_body(pass));
    let calls = rtl
        .into_iter()
        .flat_map(iter_function_uses)
        .filter(|it| it.is_call && !it.reference.name.starts_with("__builtin_"));
    let calls = calls.unique_by(|call| (call.reference.symbol, call.location.clone()));
    let findings = calls.filter_map(|call| {
        let symbol = call.reference.symbol;
        let name = to_source_name(find_defined_function(unit, symbol)?.name());
        let reason = report.and_then(|report| report.find_failure(function, &name, &call.location));
        let suffix = symbol.find(PART_SUFFIX).map_or("", |offset| &symbol[offset..]);
        let detail = FindingDetail::Inline(InlineVerdict {
            callee: format!("{name}{suffix}"),
            applied: false,
            reason: reason.map(Into::into),
        });
        let finding = Finding::new(detail, call.location, inliner.clone(), [call.insn]);
        Some(Finding { survival: Survival::Survives(Default::default()), ..finding })
    });
    findings.collect()
}
