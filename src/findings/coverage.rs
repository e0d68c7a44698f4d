//! The source lines of a function that have no code in the output.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::context::DetectorContext;
use super::finding::{Finding, FindingDetail};
use crate::correlate::Links;
use crate::database::Function;
use crate::ir::Body;
use crate::syntax::tree::{NodeKind, StatementKind};
use crate::syntax::words::iter_locations;
use crate::syntax::{ItemKind, ItemSubkind};
use crate::text::Location;

/// Lists the lines that compute something in the first GIMPLE, and of which neither the last GIMPLE nor the first RTL
/// has anything. Later passes merge insns of different lines. Empty for dumps without `-lineno`.
pub fn list_lines_without_code(context: &DetectorContext, findings: &[Finding]) -> BTreeSet<Location> {
    let passes = context.links.get_boundary_passes();
    let first = passes.first_gimple.filter(|_| passes.first_rtl.is_some() && passes.first_gimple != passes.last_gimple);
    let Some(first) = first.and_then(|pass| context.get_body(pass)) else { return BTreeSet::new() };
    // A part of the function may have moved to a clone, and the code of a call has the lines of its inlined callee.
    let root = std::iter::successors(Some(context.function.clone()), Function::parent).last();
    let is_relative =
        |function: &Function| std::iter::successors(Some(function.clone()), Function::parent).last() == root;
    let relatives = context.function.unit().functions().into_iter().filter(is_relative);
    let mut remaining: FxHashSet<Location> =
        relatives.flat_map(|function| list_final_locations(&function)).map(to_line).collect();
    let replaced =
        findings.iter().filter(|finding| matches!(finding.detail, FindingDetail::Inline(_) | FindingDetail::Loop(_)));
    remaining.extend(replaced.filter_map(|finding| finding.location.clone()).map(to_line));
    let removed = findings.iter().filter(|finding| matches!(finding.detail, FindingDetail::Removed(_)));
    let removed: FxHashSet<Location> = removed.filter_map(|finding| finding.location.clone()).map(to_line).collect();
    let (mut lines, mut follows_removal) = (BTreeSet::new(), false);
    for item_id in first.dump().iter_item_ids(ItemKind::Code) {
        let Some(line) = first.get_location(item_id).map(to_line) else { continue };
        let is_gone = !remaining.contains(&line);
        follows_removal = is_gone && (follows_removal || removed.contains(&line));
        let subkind = first.dump().items[item_id].subkind;
        if is_gone && (is_computation(first, item_id) || (follows_removal && subkind == ItemSubkind::Other)) {
            lines.insert(line);
        }
        follows_removal &= !matches!(subkind, ItemSubkind::Return | ItemSubkind::Goto);
    }
    lines
}

/// A copy, a constant or a jump merges with other code without any trace.
fn is_computation(body: &Body, item_id: usize) -> bool {
    let Some(statement) = body.dump().get_statement(item_id) else { return false };
    let is_operation = |kind: &NodeKind| {
        !matches!(kind, NodeKind::Assign | NodeKind::Name(_) | NodeKind::Integer { .. } | NodeKind::Cast(_))
    };
    let is_clobber = statement.as_assignment().is_some_and(|(_, value)| value.as_clobber().is_some());
    !is_clobber
        && !matches!(statement.kind, StatementKind::Return(_))
        && statement.iter_nodes().any(|node| is_operation(&node.kind))
}

fn list_final_locations(function: &Function) -> Vec<Location> {
    let passes = Links::new(function).get_boundary_passes();
    let mut locations = Vec::new();
    for dump in [passes.last_gimple, passes.first_rtl].into_iter().filter_map(|pass| function.get_dump(pass?)) {
        for item_id in dump.iter_item_ids(ItemKind::Code) {
            locations.extend(dump.get_location(item_id).into_iter().chain(iter_locations(dump.get_text(item_id))));
        }
    }
    locations
}

fn to_line(location: Location) -> Location {
    Location { column: None, ..location }
}
