//! Folds by GIMPLE passes, found by comparing each dump with the previous one.
//!
//! The evidence is a statement that remains but no longer uses an SSA name. If an operation on constants defined that
//! name, the pass evaluated it. Dead code has no remaining users, so it is never reported.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::copies::CopiedNames;
use super::detected::DetectedFold;
use super::evaluator::SsaEvaluator;
use super::substitution::find_substitutions;
use super::transition::PassTransition;
use super::{inlining, reassociation};
use crate::correlate::StatementChanges;
use crate::findings::context::DetectorContext;
use crate::findings::facts::{Fold, FoldMethod};
use crate::findings::pass_role::PassRole;
use crate::findings::transitions::GimpleTransition;
use crate::syntax::ItemSubkind;
use crate::syntax::propagation_log::iter_logged_constants;
use crate::syntax::tree::{Node, NodeKind, StatementKind};
use crate::syntax::words::{count_integers, find_removed_identifiers};

/// The folds in the transitions that have been visited.
#[derive(Default)]
pub struct GimpleFolds {
    pub folds: Vec<DetectedFold>,
    copied_names: CopiedNames,
}

impl GimpleFolds {
    pub fn visit(&mut self, context: &DetectorContext, transition: &GimpleTransition) {
        let GimpleTransition { before, after, .. } = transition;
        if transition.renumbers_names() {
            self.copied_names = CopiedNames::default();
        } else {
            let pass = PassTransition { context, before, after };
            self.folds.extend(find_pass_folds(&pass, transition.get_changes(), &mut self.copied_names));
        }
    }
}

fn find_pass_folds(
    transition: &PassTransition,
    changes: &StatementChanges,
    copied_names: &mut CopiedNames,
) -> Vec<DetectedFold> {
    let evaluator = SsaEvaluator::new(transition.before);
    let logged: FxHashMap<&str, i128> = iter_logged_constants(transition.after.dump().get_log())
        .filter(|(name, _)| transition.before.symbols().is_ssa_name(name))
        .collect();
    logged.iter().for_each(|(name, &value)| evaluator.assume(name, value));
    let mut search = GimpleSearch { transition, evaluator, logged, visited: FxHashSet::default(), folds: Vec::new() };
    changes.changed.iter().for_each(|&(old_id, new_id)| search.visit_changed(old_id, new_id));
    changes.removed.iter().for_each(|&old_id| search.visit_removed(old_id));
    search.folds.sort_by_key(|fold| fold.operation);
    search.folds.extend(inlining::find_folds(transition, changes));
    for detected in &mut search.folds {
        detected.fold.copy =
            detected.operation.and_then(|(it, _)| copied_names.find_copy(transition.before, it.item_id));
    }
    copied_names.update_names(transition, changes);
    search.folds
}

struct GimpleSearch<'a> {
    transition: &'a PassTransition<'a>,
    evaluator: SsaEvaluator<'a>,
    /// The values that the pass logs under `-details`.
    logged: FxHashMap<&'a str, i128>,
    /// The definitions that have been examined.
    visited: FxHashSet<usize>,
    folds: Vec<DetectedFold>,
}

impl<'a> GimpleSearch<'a> {
    fn visit_changed(&mut self, old_id: usize, new_id: usize) {
        let PassTransition { before, after, .. } = *self.transition;
        if let Some((name, value)) = self.transition.find_constant_definition(new_id) {
            return self.visit_replaced_name(name, Some(value), new_id, true);
        }
        // Most changes remove no identifier, and then no symbol table is built.
        let removed = find_removed_identifiers(before.dump().get_text(old_id), after.dump().get_text(new_id));
        if removed.is_empty() {
            return;
        }
        let dropped = before.iter_ssa_operands(old_id).filter(|name| removed.contains(name)).unique().collect_vec();
        if dropped.is_empty() {
            return;
        }
        let (before, after) = (before.dump(), after.dump());
        let has_new_integer = count_integers(after.get_text(new_id)) > count_integers(before.get_text(old_id));
        let compare = || find_substitutions(before.get_statement(old_id)?, after.get_statement(new_id)?);
        let substitutions = has_new_integer.then(compare).flatten().unwrap_or_default();
        for name in dropped {
            let value = substitutions.iter().find(|(replaced, _)| *replaced == name).map(|&(_, value)| value);
            // A PHI also loses the arguments of removed edges.
            if value.is_some() || before.items[old_id].subkind != ItemSubkind::Phi {
                self.visit_replaced_name(name, value, new_id, false);
            }
        }
        self.folds.extend(reassociation::find_fold(self.transition, &self.evaluator, old_id, new_id));
    }

    /// A removed condition on constants was decided, and a logged definition was folded even if it had no users.
    fn visit_removed(&mut self, old_id: usize) {
        let before = self.transition.before;
        if !self.logged.is_empty()
            && let Some(name) = before.find_ssa_result(old_id).filter(|name| self.logged.contains_key(name))
        {
            return self.report_definitions(name, None);
        }
        if before.dump().items[old_id].subkind != ItemSubkind::If {
            return;
        }
        let names = before.iter_ssa_operands(old_id).collect_vec();
        if !names.is_empty()
            && names.iter().all(|name| self.evaluator.evaluate_name(name).is_some())
            && let Some(statement) = before.dump().get_statement(old_id)
            && let StatementKind::If { condition, .. } = &statement.kind
        {
            // A temporary that is compared with zero only holds a condition that an earlier statement computed.
            let tests_temporary = condition.operands.last().and_then(Node::as_integer) == Some(0)
                && names.iter().all(|name| before.symbols().is_temporary(name));
            if !tests_temporary {
                let method = FoldMethod::BranchElimination;
                let Some(fold) = self.evaluator.compute_fold(old_id, condition, method) else { return };
                self.report_fold(fold, old_id, condition, None, false);
            }
            names.into_iter().for_each(|name| self.report_definitions(name, None));
        }
    }

    /// The statement `user` no longer uses `name`, or now defines it as a constant. `shown` is the value in the dump.
    fn visit_replaced_name(&mut self, name: &'a str, shown: Option<i128>, user: usize, is_definition: bool) {
        match (self.evaluator.evaluate_name(name), shown) {
            (Some(value), _) if shown.is_none_or(|shown| shown == value) => self.report_definitions(name, Some(user)),
            // After `if (n == 5)`, a pass may substitute 5 for `n` in that branch. The condition then still uses `n`.
            (None, Some(shown)) if is_definition || !self.is_still_used(name) => {
                self.report_shown_value(name, shown, user)
            }
            _ => {}
        }
    }

    /// Reports each operation that the constant value of `name` was computed by.
    fn report_definitions(&mut self, name: &'a str, user: Option<usize>) {
        let before = self.transition.before;
        let mut worklist = vec![name];
        while let Some(name) = worklist.pop() {
            let Some(item_id) = self.visit_definition(name) else { continue };
            let assignment = before.dump().get_statement(item_id).and_then(|statement| statement.as_assignment());
            if let Some((_, node)) = assignment.filter(|(_, node)| self.is_operation(node, name)) {
                let logged = self.logged.get(name).copied();
                let computed = self.evaluator.compute_fold(item_id, node, FoldMethod::Evaluation);
                let fold = computed.filter(|fold| logged.is_none_or(|logged| logged == fold.value));
                if let Some(fold) = fold.or_else(|| Some(self.describe_shown_value(item_id, node, logged?))) {
                    self.report_fold(fold, item_id, node, user, logged.is_some());
                }
            }
            let operands = before.iter_ssa_operands(item_id);
            worklist.extend(operands.filter(|operand| self.evaluator.evaluate_name(operand).is_some()));
        }
    }

    /// Reports a `value` that the dump shows for `name`, but that does not follow from the operands of its definition.
    fn report_shown_value(&mut self, mut name: &'a str, value: i128, user: usize) {
        // Complete unrolling reuses a name for a single iteration, and the value holds only for that iteration.
        if self.transition.has_role(PassRole::UnrollsLoops) {
            return;
        }
        while let Some(item_id) = self.visit_definition(name) {
            let Some(statement) = self.transition.before.dump().get_statement(item_id) else { return };
            let source = match (&statement.kind, statement.as_assignment()) {
                (StatementKind::Phi { arguments, .. }, _) if arguments.len() == 1 => &arguments[0].value,
                (_, Some((_, source))) => source,
                _ => return,
            };
            let Some(copied) = self.transition.before.symbols().as_ssa_name(source) else {
                if self.is_operation(source, name) && !matches!(source.kind, NodeKind::Cast(_)) {
                    let fold = self.describe_shown_value(item_id, source, value);
                    self.report_fold(fold, item_id, source, Some(user), false);
                }
                return;
            };
            if !self.transition.has_role(PassRole::ReplacesFinalValues) && self.is_still_used(copied) {
                return;
            }
            name = copied;
        }
    }

    /// Returns the definition of `name` on the first visit only.
    fn visit_definition(&mut self, name: &str) -> Option<usize> {
        self.transition.before.symbols().find_definition(name).filter(|&item_id| self.visited.insert(item_id))
    }

    /// Whether `node`, which defines `name`, computes a value. A copy or a value-preserving conversion does not.
    fn is_operation(&self, node: &'a Node, name: &'a str) -> bool {
        match &node.kind {
            NodeKind::Unary(_) | NodeKind::Binary(_) => true,
            NodeKind::Cast(_) => {
                let operand = node.operands.first().and_then(|operand| self.evaluator.evaluate_operand(operand));
                operand.zip(self.evaluator.evaluate_name(name)).is_some_and(|(operand, result)| operand != result)
            }
            NodeKind::Call => node.operands.first().and_then(Node::as_name).is_some_and(is_computing_builtin),
            _ => false,
        }
    }

    fn describe_shown_value(&self, item_id: usize, node: &'a Node, value: i128) -> Fold {
        let method = match self.transition.has_role(PassRole::ReplacesFinalValues) {
            true => FoldMethod::FinalValueReplacement,
            false => FoldMethod::Substitution,
        };
        self.evaluator.describe_fold(item_id, node, value, method)
    }

    fn report_fold(&mut self, fold: Fold, item_id: usize, node: &Node, user: Option<usize>, is_recorded: bool) {
        let result = user.map(|user| self.transition.find_constant(user, fold.value));
        self.folds
            .push(DetectedFold { is_recorded, ..self.transition.attribute_fold(fold, item_id, node.span, result) });
    }

    fn is_still_used(&self, name: &str) -> bool {
        self.transition.after.iter_ssa_uses(name).next().is_some()
    }
}

/// Excludes `__builtin_expect`, which returns its argument, and the built-ins that query the compiler's analyses.
fn is_computing_builtin(name: &str) -> bool {
    let is_query = |builtin: &str| ["expect", "constant_p", "object_size"].iter().any(|part| builtin.contains(part));
    name.strip_prefix("__builtin_").is_some_and(|builtin| !is_query(builtin))
        || matches!(name, "strlen" | "strcmp" | "memcmp")
}
