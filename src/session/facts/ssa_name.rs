//! The type and the value range of an SSA name.

use itertools::Itertools;

use super::section::FactSection;
use crate::database::PassId;
use crate::ir::{Body, Evidence};
use crate::syntax::range_log::{find_annotated_range, find_logged_range, is_range_pass};
use crate::syntax::words::strip_locations;
use crate::syntax::{ItemKind, Level};

pub fn describe_ssa_name(body: &Body, name: &str) -> FactSection {
    let mut section = FactSection::new(format!("SSA name {name}"));
    section.push_entry("type ", describe_type(body, name).unwrap_or_else(|| "unknown".into()));
    section.push_entry("range", describe_range(body, name).unwrap_or_else(|| "not in the dumps".into()));
    section
}

fn describe_type(body: &Body, name: &str) -> Option<String> {
    let types = body.types();
    let ty = types.find_name_type(name);
    let spelling = types.find_spelling(name).map(|spelling| body.dump().strip_uids(spelling).into_owned());
    let spelling = spelling.or_else(|| Some(ty.as_ref()?.value.to_string()))?;
    let width = ty.filter(|ty| !body.program().is_width_assumed(ty) && !ty.value.is_pointer()).and_then(|ty| {
        let (int_type, suffix) =
            (ty.value.to_int_type()?, if ty.evidence == Evidence::Inferred { ", inferred" } else { "" });
        Some(format!("  ({int_type}{suffix})"))
    });
    Some(spelling + &width.unwrap_or_default())
}

/// GCC reuses the versions of deleted names, so a range from another pass counts only if the definition is the same.
fn describe_range(body: &Body, name: &str) -> Option<String> {
    let (function, unit) = (body.function(), body.function().unit());
    let definition = body.symbols().find_definition(name);
    if let Some(range) = definition.and_then(|item_id| find_annotation(body, item_id)) {
        return Some(range.to_owned());
    }
    let printed_name = if body.symbols().is_default_definition(name) { format!("{name}(D)") } else { name.to_owned() };
    let passes = unit.iter_pipeline_at(Level::Gimple).filter(|&pass| is_range_pass(&unit.pass(pass).name));
    let find_range = |pass: PassId| {
        let other = Body::get(function, pass)?;
        let range = find_logged_range(other.dump().get_log(), &printed_name)?;
        let range = if range.ends_with("VARYING") { "any value" } else { range };
        (pass == body.pass() || get_definition_text(&other, name)? == get_definition_text(body, name)?)
            .then(|| format!("{}  (from {})", body.dump().strip_uids(range), unit.format_pass_label(pass)))
    };
    passes.sorted_by_key(|&pass| (pass > body.pass(), pass.0.abs_diff(body.pass().0))).find_map(find_range)
}

/// The annotation is part of a statement that has a location, and otherwise precedes it.
fn find_annotation(body: &Body, item_id: usize) -> Option<&str> {
    let dump = body.dump();
    let preceding = (0..item_id).rev().take(1).filter(|&other| dump.items[other].kind == ItemKind::Annotation);
    [item_id].into_iter().chain(preceding).find_map(|item_id| find_annotated_range(dump.get_text(item_id)))
}

/// Empty for the value that a parameter has on entry.
fn get_definition_text(body: &Body, name: &str) -> Option<String> {
    let text = body.symbols().find_definition(name).map(|item_id| strip_locations(body.dump().get_text(item_id)));
    text.or_else(|| body.symbols().is_default_definition(name).then(String::new))
}
