//! Folds that occur while a call with constant arguments is inlined.
//!
//! The caller never contains the operation, only its result. So the callee's statements are evaluated with the
//! arguments, and a result is reported if the pass added an assignment of that value at the same location.

use rustc_hash::FxHashMap;

use super::detected::DetectedFold;
use super::evaluator::SsaEvaluator;
use super::transition::PassTransition;
use crate::correlate::{Links, StatementChanges};
use crate::findings::facts::FoldMethod;
use crate::findings::pass_role::PassRole;
use crate::ir::Body;
use crate::syntax::ItemKind;
use crate::syntax::tree::{Node, NodeKind};
use crate::syntax::words::count_integers;
use crate::text::Location;

/// The constant assignments that the pass added and that no fold explains yet, by value and location, last first.
type AddedConstants = FxHashMap<(i128, Option<Location>), Vec<usize>>;

pub fn find_folds(transition: &PassTransition, changes: &StatementChanges) -> Vec<DetectedFold> {
    if !transition.has_role(PassRole::InlinesCalls) {
        return Vec::new();
    }
    let mut added = AddedConstants::default();
    for &item_id in changes.added.iter().rev() {
        if let Some((_, value)) = transition.find_constant_definition(item_id) {
            added.entry((value, transition.after.get_location(item_id))).or_default().push(item_id);
        }
    }
    if added.is_empty() {
        return Vec::new();
    }
    let before = transition.before.dump();
    let replaced = changes.removed.iter().copied().chain(changes.changed.iter().map(|&(old_id, _)| old_id));
    let calls = replaced.filter(|&item_id| count_integers(before.get_text(item_id)) > 0).filter_map(|item_id| {
        Some((item_id, before.get_statement(item_id)?.iter_nodes().find(|node| node.kind == NodeKind::Call)?))
    });
    calls.filter_map(|(item_id, call)| find_callee_folds(transition, item_id, call, &mut added)).flatten().collect()
}

fn find_callee_folds(
    transition: &PassTransition,
    call_id: usize,
    call: &Node,
    added: &mut AddedConstants,
) -> Option<Vec<DetectedFold>> {
    let (name, arguments) = call.operands.split_first()?;
    let unit = transition.context.function.unit();
    let function = unit.find_function(name.as_name()?)?;
    let callee = Body::get(&function, PassRole::CompactsSsa.find_first_pass(function.unit())?)?;
    let (symbols, evaluator) = (callee.symbols(), SsaEvaluator::new(&callee));
    let find_argument = |name: &str| {
        let mut variables = symbols.iter_variables_named(symbols.strip_version(name));
        let index = variables.find_map(|(_, variable)| variable.parameter_index)?;
        arguments.get(index).filter(|_| symbols.is_default_definition(name))?.as_integer()
    };

    let (links, mut folds) = (Links::new(&function), Vec::new());
    for item_id in callee.dump().iter_item_ids(ItemKind::Code) {
        // The inliner folds only operations directly on parameters, and leaves the rest to later passes.
        let operands: Option<Vec<_>> =
            callee.iter_ssa_operands(item_id).map(|name| Some((name, find_argument(name)?))).collect();
        let Some(operands) = operands.filter(|operands| !operands.is_empty()) else { continue };
        operands.into_iter().for_each(|(name, value)| evaluator.assume(name, value));
        let method = FoldMethod::Inlining { callee: function.name().to_owned() };
        if let Some((_, node)) = callee.dump().get_statement(item_id).and_then(|statement| statement.as_assignment())
            && matches!(node.kind, NodeKind::Binary(_) | NodeKind::Unary(_))
            && let Some(fold) = evaluator.compute_fold(item_id, node, method)
            && let Some(result_id) = added.get_mut(&(fold.value, callee.get_location(item_id))).and_then(Vec::pop)
        {
            let result = transition.find_constant(result_id, fold.value);
            let location = links.find_origin(callee.to_item_ref(item_id)).map(|(location, _)| location);
            folds.push(DetectedFold { location, ..transition.attribute_fold(fold, call_id, call.span, Some(result)) });
        }
    }
    Some(folds)
}
