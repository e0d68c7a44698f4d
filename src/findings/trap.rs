//! Detects the paths that `isolate-paths` ended with a trap.

use itertools::Itertools;

use super::analyses::SharedAnalyses;
use super::context::DetectorContext;
use super::facts::{Survival, Trap, TrapCause};
use super::finding::{Finding, FindingDetail};
use super::pass_role::PassRole;
use super::statements::{find_call, find_variable_name, iter_dereferences, locate_statement};
use super::transitions::GimpleTransition;
use crate::arith::BinaryOp;
use crate::ir::Body;
use crate::syntax::ItemKind;
use crate::syntax::tree::{Node, NodeKind, StatementKind};

const TRAP_FUNCTION: &str = "__builtin_trap";

pub fn detect_traps(&SharedAnalyses { context, .. }: &SharedAnalyses) -> Vec<Finding> {
    let pass = PassRole::IsolatesPaths.find_first_pass(context.function.unit());
    let pass = pass.filter(|&pass| context.function.read_text(pass).is_some_and(|text| text.contains(TRAP_FUNCTION)));
    let transition = pass.and_then(|pass| GimpleTransition::load(context.function, pass));
    transition.map_or_default(|transition| find_traps(context, &transition))
}

/// A trap has no location, so each is found through the statement that used a zero before the pass and no longer does.
fn find_traps(context: &DetectorContext, transition: &GimpleTransition) -> Vec<Finding> {
    let GimpleTransition { before, after, .. } = transition;
    if count_traps(after) <= count_traps(before) {
        return Vec::new();
    }
    let changes = transition.get_changes();
    let is_modified =
        |item_id| changes.removed.contains(&item_id) || changes.changed.iter().any(|&(old, _)| old == item_id);
    let is_isolated = |item_id: usize, operand: &Node| match before.symbols().as_ssa_name(operand) {
        Some(name) => {
            has_zero_argument(before, name) && !has_zero_argument(after, name) && is_beside_phi(before, name, item_id)
        }
        None => operand.as_integer() == Some(0) && is_modified(item_id),
    };
    let statements = before.dump().iter_item_ids(ItemKind::Code);
    let uses = statements.flat_map(|item_id| iter_unsafe_operands(before, item_id).map(move |it| (item_id, it)));
    let isolated = uses.filter(|&(item_id, (_, operand))| is_isolated(item_id, operand));
    // Only the first use on a path becomes a trap.
    let first_uses =
        isolated.unique_by(|&(item_id, (_, operand))| (before.cfg().find_block(item_id), operand.as_name()));
    let last_gimple = context.links.get_boundary_passes().last_gimple.and_then(|pass| context.get_body(pass));
    let survival = if last_gimple.is_some_and(|body| count_traps(body) > 0) {
        Survival::Survives(Default::default())
    } else {
        Survival::Unknown
    };
    let to_finding = |(item_id, (cause, operand)): (usize, (TrapCause, &Node))| {
        let variable = operand.as_name().and_then(|name| find_variable_name(before, name)).map(str::to_owned);
        let (location, pass) = (locate_statement(context, before, item_id), context.get_responsible_pass(after.pass()));
        let finding =
            Finding::new(FindingDetail::Trap(Trap { cause, variable }), location, pass, [before.to_item_ref(item_id)]);
        Finding { is_recorded: false, survival: survival.clone(), ..finding }
    };
    let identify = |finding: &Finding| finding.location.clone().ok_or(finding.sites[0].item);
    first_uses.map(to_finding).unique_by(identify).collect()
}

fn count_traps(body: &Body) -> usize {
    let statements = body.dump().iter_item_ids(ItemKind::Code);
    let candidates = statements.filter(|&item_id| body.dump().get_text(item_id).contains(TRAP_FUNCTION));
    candidates.filter(|&item_id| find_call(body, item_id).is_some_and(|(callee, _)| callee == TRAP_FUNCTION)).count()
}

/// Yields the operands of a statement that must not be zero.
fn iter_unsafe_operands(body: &Body, item_id: usize) -> impl Iterator<Item = (TrapCause, &Node)> {
    let value = body.dump().get_statement(item_id).and_then(|statement| Some(statement.as_assignment()?.1));
    let division = value.filter(|value| matches!(value.kind, NodeKind::Binary(BinaryOp::Div(_) | BinaryOp::Mod(_))));
    let divisor = division.and_then(|division| Some((TrapCause::Division, division.operands.get(1)?)));
    iter_dereferences(body, item_id).map(|(_, pointer)| (TrapCause::Null, pointer)).chain(divisor)
}

fn has_zero_argument(body: &Body, name: &str) -> bool {
    let definition = body.symbols().find_definition(name).and_then(|item_id| body.dump().get_statement(item_id));
    matches!(definition.map(|statement| &statement.kind), Some(StatementKind::Phi { arguments, .. })
        if arguments.iter().any(|argument| argument.value.as_integer() == Some(0)))
}

/// The pass isolates a use only in the block of the PHI.
fn is_beside_phi(body: &Body, name: &str, item_id: usize) -> bool {
    body.symbols().find_definition(name).and_then(|phi| body.cfg().find_block(phi)) == body.cfg().find_block(item_id)
}
