//! Builds the items of each kind of picker.

use itertools::Itertools;

use super::build_state::BuildState;
use super::catalog::FunctionCatalog;
use super::picker::{Picker, PickerChoice, PickerItem, PickerKind};
use crate::session::function_list::{FunctionListing, FunctionStatus};
use crate::session::overview::FindingSummary;
use crate::session::{DumpFormat, Function, PassEffect, PassId, describe_pass, render_title};
use crate::tui::workspace::Workspace;

pub fn fill_picker(picker: &mut Picker, workspace: &Workspace, catalog: &FunctionCatalog) {
    let function = workspace.function();
    let (items, current) = match picker.kind() {
        PickerKind::Functions => (
            list_function_items(workspace, catalog),
            catalog.functions().iter().position(|other| other.function == *function).map(PickerChoice::Function),
        ),
        PickerKind::Passes => (
            function.unit().pass_ids().map(|pass| build_pass_item(workspace, pass)).collect(),
            workspace.panes().get_current_pass().map(PickerChoice::Pass),
        ),
        PickerKind::Findings => (
            list_finding_items(workspace, picker.has_wide_scope().then_some(catalog)),
            workspace.findings().current_index().map(|index| PickerChoice::Finding(function.clone(), index)),
        ),
        PickerKind::Units => return,
    };
    picker.set_items(items, current);
}

pub fn fill_unit_picker(picker: &mut Picker, build: &BuildState) {
    let build_item = |(index, name): (usize, &String)| PickerItem {
        choice: PickerChoice::Unit(index),
        label: name.clone(),
        detail: String::new(),
        finding_kinds: Vec::new(),
        size: None,
        description: None,
        is_secondary: false,
        is_inlined: false,
    };
    picker.set_items(
        build.unit_names().iter().enumerate().map(build_item).collect(),
        build.unit().map(PickerChoice::Unit),
    );
}

/// The catalog indices of the functions whose summaries `picker` displays.
pub fn list_required_summaries(picker: &Picker, function: &Function, catalog: &FunctionCatalog) -> Vec<usize> {
    match picker.kind() {
        PickerKind::Functions => picker.get_visible_indices().to_vec(),
        PickerKind::Findings if picker.has_wide_scope() => {
            catalog.iter_unit_functions(function).map(|(index, _)| index).collect()
        }
        PickerKind::Findings | PickerKind::Passes | PickerKind::Units => Vec::new(),
    }
}

fn list_function_items(workspace: &Workspace, catalog: &FunctionCatalog) -> Vec<PickerItem> {
    let has_several_units = !catalog.functions().iter().map(|listing| listing.function.unit()).all_equal();
    let build_item = |(index, listing): (usize, &FunctionListing)| {
        let status = match listing.status {
            FunctionStatus::Emitted => None,
            FunctionStatus::Inlined => Some("inlined or removed"),
            FunctionStatus::Unused => Some("not compiled"),
        };
        PickerItem {
            choice: PickerChoice::Function(index),
            label: listing.label.clone(),
            detail: has_several_units.then(|| listing.function.unit().name()).into_iter().chain(status).join("  "),
            finding_kinds: Vec::new(),
            size: catalog.get_size(&listing.function).cloned(),
            description: None,
            is_inlined: listing.status != FunctionStatus::Emitted,
            is_secondary: listing.function != *workspace.function()
                && (listing.status == FunctionStatus::Unused
                    || listing.status == FunctionStatus::Inlined && listing.is_foreign),
        }
    };
    catalog.functions().iter().enumerate().map(build_item).collect()
}

fn build_pass_item(workspace: &Workspace, id: PassId) -> PickerItem {
    let (pass, bar) = (workspace.function().unit().pass(id), workspace.timeline_bar());
    let is_unchanged = bar.timeline().is_some_and(|timeline| timeline.get_effect(id) != Some(PassEffect::Changed));
    let category = match pass.format {
        DumpFormat::Report => Some("report"),
        DumpFormat::Raw => Some("raw nodes"),
        DumpFormat::Code if pass.is_unordered => Some("order unknown"),
        DumpFormat::Code => is_unchanged.then_some("no change"),
    };
    let notes = category.into_iter().chain(bar.differs_at(id).then_some("differs")).map(str::to_owned);
    let mut notes = notes.chain(workspace.findings().iter_by_pass(id).map(render_title).unique());
    PickerItem {
        choice: PickerChoice::Pass(id),
        label: pass.name.clone(),
        detail: format!("{:5} {:5} {}", pass.family.to_string(), pass.tag, notes.join(", ")),
        size: None,
        description: describe_pass(pass),
        finding_kinds: workspace.findings().iter_by_pass(id).map(|finding| finding.kind()).sorted().dedup().collect(),
        is_inlined: false,
        is_secondary: category.is_some() && Some(id) != workspace.panes().get_current_pass(),
    }
}

/// The findings of the open function, and with `catalog` those of the summarized functions in its unit.
fn list_finding_items(workspace: &Workspace, catalog: Option<&FunctionCatalog>) -> Vec<PickerItem> {
    let (open_function, findings) = (workspace.function(), workspace.findings());
    let own: Vec<FindingSummary> = findings.as_slice().iter().map(FindingSummary::from_finding).collect();
    let mut groups: Vec<(&Function, &Vec<FindingSummary>)> = catalog.map_or_default(|catalog| {
        let groups = catalog.iter_unit_functions(open_function).filter_map(|(index, function)| {
            Some((function, if function == open_function { &own } else { &catalog.get_summary(index)?.findings }))
        });
        groups.collect()
    });
    if groups.is_empty() {
        groups.push((open_function, &own));
    }
    let mut items = Vec::new();
    for (function, summaries) in groups {
        let listed = summaries.iter().enumerate().filter(|(_, summary)| findings.matches_filter(summary.kind));
        items.extend(listed.map(|(index, summary)| PickerItem {
            choice: PickerChoice::Finding(function.clone(), index),
            label: summary.title.clone(),
            detail: format!(
                "{} {}  {} {} {}",
                function.name(),
                summary.position,
                summary.kind,
                summary.verdict,
                summary.subject
            ),
            finding_kinds: vec![summary.kind],
            size: None,
            description: None,
            is_secondary: false,
            is_inlined: false,
        }));
    }
    items
}
