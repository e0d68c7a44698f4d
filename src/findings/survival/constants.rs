//! Finds the results of folds in the last RTL by their value.
//!
//! A constant loses its link when it becomes a PHI argument, or when the register allocator loads it again.

use itertools::Itertools;

use crate::arith::IntType;
use crate::findings::context::DetectorContext;
use crate::findings::facts::{Survival, Survivors, is_distinctive};
use crate::findings::finding::{Finding, FindingDetail};
use crate::findings::pass_role::PassRole;
use crate::ir::Body;
use crate::syntax::ItemKind;
use crate::syntax::rtl::Expr;

/// Whether the insn `item_id` has `value`. RTL prints a constant as a signed number of its mode.
fn has_constant(body: &Body, item_id: usize, value: i128) -> bool {
    let is_same = |constant: i128| {
        let to_unsigned = |bits| IntType::unsigned(bits).extend(constant as u128);
        constant == value || (constant < 0 && [8, 16, 32, 64].map(to_unsigned).contains(&value))
    };
    let insn = body.dump().get_insn(item_id);
    let patterns =
        insn.into_iter().flat_map(|insn| insn.sequence_insns.iter().chain([insn])).flat_map(|it| &it.pattern);
    patterns.flat_map(Expr::walk).filter_map(Expr::as_int).any(is_same)
}

/// Marks each fold whose value an insn on its source line has.
pub fn find_surviving_constants(context: &DetectorContext, findings: &mut [Finding]) -> Option<()> {
    let folds = findings.iter_mut().filter_map(|finding| {
        let FindingDetail::Fold(fold) = &finding.detail else { return None };
        let is_open = is_distinctive(fold.value) && finding.survival.as_bool() != Some(true);
        let location = finding.location.as_ref().filter(|_| is_open)?;
        Some(((location.file, location.line), (fold.value, &mut finding.survival)))
    });
    let mut folds = Some(folds.into_group_map()).filter(|folds| !folds.is_empty())?;
    let pass = context.links.get_boundary_passes().last_rtl.filter(|&it| context.has_role(it, PassRole::EndsRtl))?;
    let last = context.get_body(pass)?;
    for item_id in last.dump().iter_item_ids(ItemKind::Code) {
        let on_line = last.get_location(item_id).and_then(|location| folds.get_mut(&(location.file, location.line)));
        for (value, survival) in on_line.into_iter().flatten() {
            if has_constant(last, item_id, *value) {
                **survival = Survival::Survives(Survivors::from(vec![last.to_item_ref(item_id)]));
            }
        }
    }
    Some(())
}
