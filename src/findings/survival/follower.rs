//! Selects what to follow for each kind of finding, and records the outcome.

use std::collections::HashMap;

use compact_str::CompactString;
use itertools::Itertools;

use super::bisection::advance_insns;
use super::features::FeatureClass;
use super::insns::{InsnTracker, TrackedInsn};
use crate::database::ItemRef;
use crate::findings::context::DetectorContext;
use crate::findings::facts::{
    Conversion, ConversionLowering, ConversionMethod, ConversionOp, Fold, FoldRole, Survival, Survivors, is_distinctive,
};
use crate::findings::finding::{Finding, FindingDetail, Site, SiteRole};
use crate::findings::pass_role::PassRole;
use crate::findings::transitions::has_every_dump;
use crate::syntax::rtl::Uid;
use crate::syntax::{ItemKind, Level};

/// What decides the survival of a finding.
enum Subject {
    /// Insns at one pass, each tracked by the first of the classes that any of them has features of.
    Insns(Vec<ItemRef>, &'static [FeatureClass]),
    Known(Survival),
}

/// Sets the survival of the conversions, folds and sequences that have no insns, and returns the insns of the others,
/// for [`follow_insns`]. The detectors of the other kinds know their survival.
pub fn follow_to_rtl(context: &DetectorContext, findings: &mut [Finding]) -> Vec<TrackedInsn> {
    let mut insns = Vec::new();
    for (index, finding) in findings.iter_mut().enumerate() {
        match select_subject(context, finding) {
            Some(Subject::Insns(items, classes)) => insns.extend(track_insns(context, index, &items, classes)),
            Some(Subject::Known(survival)) => finding.survival = survival,
            None => {}
        }
    }
    insns
}

fn select_subject(context: &DetectorContext, finding: &Finding) -> Option<Subject> {
    match &finding.detail {
        FindingDetail::Conversion(conversion) => select_conversion_subject(context, finding, conversion),
        FindingDetail::Division(_) | FindingDetail::Multiply(_) | FindingDetail::Split(_) => {
            let classes = &[FeatureClass::Operator, FeatureClass::Constant];
            Some(Subject::Insns(list_latest_insns(context, &finding.sites), classes))
        }
        FindingDetail::Fold(fold) => select_fold_subject(context, finding, fold),
        _ => None,
    }
}

fn select_fold_subject(context: &DetectorContext, finding: &Finding, fold: &Fold) -> Option<Subject> {
    context.links.get_boundary_passes().first_rtl?;
    let iter_sites = |role| finding.sites.iter().filter(move |site| site.role == Some(SiteRole::Fold(role)));
    if iter_sites(FoldRole::Result).next().is_some() {
        return Some(Subject::Insns(
            list_latest_insns(context, iter_sites(FoldRole::Result)),
            &[FeatureClass::Constant],
        ));
    }
    // Without a link, a distinctive constant may be anywhere in the code.
    let is_absorbed = iter_sites(FoldRole::User).next().is_some() || !is_distinctive(fold.value);
    is_absorbed.then(|| Subject::Known(Survival::Removed(finding.pass.clone())))
}

fn select_conversion_subject(context: &DetectorContext, finding: &Finding, conversion: &Conversion) -> Option<Subject> {
    use ConversionLowering::*;
    use FeatureClass::{Constant, Extension, Operator};
    let (insns, boundaries) = (list_latest_insns(context, &finding.sites), context.links.get_boundary_passes());
    let is_in_last_gimple = finding.sites.iter().any(|site| Some(site.item.pass) == boundaries.last_gimple);
    Some(match conversion.implementation {
        // The detector knows which GIMPLE pass removed it.
        _ if finding.survival != Survival::Unknown => return None,
        Identity if !is_in_last_gimple => boundaries.first_rtl.map(|_| Subject::Known(Survival::NoInsn))?,
        RemovedInGimple => Subject::Known(Survival::NoInsn),
        Identity | LowPartRead | AlreadyExtended | Insns { method: ConversionMethod::Subreg, .. } => {
            Subject::Known(Survival::Removed(context.get_responsible_pass(boundaries.first_rtl?)))
        }
        GimpleMask => Subject::Insns(insns, &[Extension]),
        WideningOperation => Subject::Insns(insns, &[Extension, Operator]),
        Insns { .. } | Libcall(_) if conversion.op == ConversionOp::Float => Subject::Insns(insns, &[Operator]),
        Insns { .. } | Libcall(_) => Subject::Insns(insns, &[Extension, Operator, Constant]),
        NotExpanded | NotEmitted | PartialMode | Unknown => return None,
    })
}

/// The insns among `sites` at the last RTL pass that has any.
fn list_latest_insns<'a>(context: &DetectorContext, sites: impl IntoIterator<Item = &'a Site>) -> Vec<ItemRef> {
    let is_insn = |item: &ItemRef| context.function.unit().pass(item.pass).level == Level::Rtl;
    sites.into_iter().map(|site| site.item).filter(is_insn).max_set_by_key(|item| item.pass)
}

fn track_insns(
    context: &DetectorContext,
    finding_index: usize,
    items: &[ItemRef],
    classes: &[FeatureClass],
) -> Vec<TrackedInsn> {
    let track = |item: &ItemRef, class| {
        let body = context.get_body(item.pass)?;
        TrackedInsn::new(finding_index, body, body.dump().items[item.item_id].uid?, class)
    };
    let mut choices = classes.iter().map(|&class| items.iter().filter_map(|item| track(item, class)).collect_vec());
    choices.find(|insns| !insns.is_empty()).unwrap_or_default()
}

pub fn follow_insns(context: &DetectorContext, insns: Vec<TrackedInsn>, findings: &mut [Finding]) -> Option<()> {
    insns.first()?;
    let [first_pass, passes_between @ .., last_pass] = context.list_passes(Level::Rtl) else { return None };
    let (first, last) = (context.get_body(*first_pass)?, context.get_body(*last_pass)?);
    // A truncated dump lacks insns that no pass removed.
    if last.dump().items.is_empty() || !last.dump().diagnostics.is_empty() {
        return None;
    }
    let mut tracker = InsnTracker::new(context.links);
    let survivors = advance_insns(&mut tracker, first, passes_between, last, insns);
    // Across a missing dump, a replaced insn cannot be told from a deleted one.
    for (&index, &pass) in tracker.last_changes.iter().filter(|_| has_every_dump(context, Level::Rtl)) {
        // Cross-jumping keeps an equal insn on another path, which may be too distant to find.
        if !is_carried_by_constant(&findings[index]) && !context.has_role(pass, PassRole::CrossJumps) {
            findings[index].survival = Survival::Removed(context.get_responsible_pass(pass));
        }
    }
    let (is_final, mnemonics) = (context.has_role(*last_pass, PassRole::EndsRtl), collect_mnemonics(context));
    for (index, uids) in
        survivors.iter().filter(|insn| !insn.is_latent()).map(|insn| (insn.finding_index, insn.uid)).into_group_map()
    {
        let insns = uids.iter().unique().filter_map(|&uid| Some((last.find_insn(uid)?, uid))).sorted().collect_vec();
        let survivors = Survivors {
            insns: insns.iter().map(|&(item_id, _)| last.to_item_ref(item_id)).dedup().collect(),
            mnemonics: insns.iter().filter_map(|(_, uid)| mnemonics.get(uid)).flatten().cloned().collect(),
        };
        findings[index].survival = if is_final { Survival::Survives(survivors) } else { Survival::Unknown };
    }
    Some(())
}

/// Whether `finding` is a fold, or a zero extension to two words. Passes propagate and share a constant without a log
/// entry, so the deletion of the insn that had it does not show that it is gone.
fn is_carried_by_constant(finding: &Finding) -> bool {
    match &finding.detail {
        FindingDetail::Conversion(conversion) => {
            conversion.method == Some(ConversionMethod::Words)
                && (conversion.op == ConversionOp::Zext || conversion.is_sign_dropped)
        }
        detail => matches!(detail, FindingDetail::Fold(_)),
    }
}

/// The mnemonics that each insn emits. Empty unless the assembly has the UIDs that `-dp` prints.
fn collect_mnemonics(context: &DetectorContext) -> HashMap<Uid, Vec<CompactString>> {
    let assembly = context.list_passes(Level::Asm).first().and_then(|&pass| context.get_body(pass));
    let Some(dump) = assembly.map(|body| body.dump()) else { return HashMap::new() };
    let read_mnemonic = |item_id: usize| {
        let uid = dump.items[item_id].uid?;
        Some((uid, dump.get_text(item_id).split_whitespace().next()?.into()))
    };
    dump.iter_item_ids(ItemKind::Code).filter_map(read_mnemonic).into_group_map()
}
