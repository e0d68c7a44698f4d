//! Checks whether a loop that the vectorizer accepted has vector insns.

use rustc_hash::FxHashSet;

use crate::correlate::change::find_previous_dump;
use crate::database::PassId;
use crate::findings::context::DetectorContext;
use crate::findings::statements::iter_loop_statements;
use crate::ir::Body;
use crate::syntax::ItemKind;
use crate::syntax::rtl::{Expr, Mode};
use crate::text::Location;

/// Whether the first RTL is known to have no vector insn for the loop at `location`, which `vectorizer` transformed.
pub fn is_expanded_to_scalars(context: &DetectorContext, vectorizer: PassId, location: Option<&Location>) -> bool {
    let Some(rtl) = context.links.get_boundary_passes().first_rtl.and_then(|pass| context.get_body(pass)) else {
        return false;
    };
    let lines = location.and_then(|location| collect_loop_lines(context, vectorizer, location));
    let may_belong = |&item_id: &usize| {
        Option::zip(lines.as_ref(), rtl.get_location(item_id)).is_none_or(|(lines, at)| lines.contains(&at.line))
    };
    let has_vector = |item_id| {
        let is_vector = |expr: &Expr| matches!(expr.mode, Mode::Vector { .. } | Mode::Other(_));
        rtl.dump().get_insn(item_id).is_none_or(|insn| insn.pattern.iter().flat_map(Expr::walk).any(is_vector))
    };
    !rtl.dump().iter_item_ids(ItemKind::Code).filter(may_belong).any(has_vector)
}

/// The source lines of every loop that has a statement at `location`, before the pass `vectorizer`.
fn collect_loop_lines(context: &DetectorContext, vectorizer: PassId, location: &Location) -> Option<FxHashSet<u32>> {
    let (pass, dump) = find_previous_dump(context.function, vectorizer)?;
    let (body, mut lines) = (Body::new(context.function, pass, dump), FxHashSet::default());
    for natural_loop in body.loops().loops() {
        let iter_locations = || iter_loop_statements(&body, natural_loop).filter_map(|it| body.get_location(it));
        if iter_locations().any(|other| other == *location) {
            lines.extend(iter_locations().map(|other| other.line));
        }
    }
    (!lines.is_empty()).then_some(lines)
}
