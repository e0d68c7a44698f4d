//! Tracks the SSA names that belong to one of several copies of the source's code.
//!
//! Jump threading, unrolling and loop header copying duplicate statements. A later fold of one copy says nothing about
//! the others.

use rustc_hash::{FxHashMap, FxHashSet};

use super::transition::PassTransition;
use crate::correlate::StatementChanges;
use crate::findings::facts::{CodeCopy, CopyCause};
use crate::findings::pass_role::PassRole;
use crate::ir::Body;
use crate::syntax::ItemSubkind;
use crate::syntax::tree::StatementKind;
use crate::syntax::words::differs_only_in_digits;

/// Bounds the search through the definitions on which a fold depends.
const MAX_DEPENDENCIES: usize = 32;

#[derive(Default)]
pub struct CopiedNames(FxHashMap<String, CodeCopy>);

impl CopiedNames {
    pub fn update_names(&mut self, transition: &PassTransition, changes: &StatementChanges) {
        let PassTransition { context, before, after } = *transition;
        // GCC reuses the version of a deleted name.
        if !self.0.is_empty() {
            changes
                .removed
                .iter()
                .filter_map(|&id| before.find_ssa_result(id))
                .for_each(|name| _ = self.0.remove(name));
        }
        let cause = if transition.has_role(PassRole::UnrollsLoops) {
            CopyCause::Unrolling
        } else if transition.has_role(PassRole::ThreadsJumps) {
            CopyCause::JumpThreading
        } else if transition.has_role(PassRole::DuplicatesBlocks) {
            CopyCause::Duplication
        } else {
            return;
        };
        // The same passes also remove unreachable edges, which deletes a condition and copies nothing.
        let count_conditions = |body: &Body| body.dump().iter_subkind(ItemSubkind::If).count();
        if changes.added.is_empty() && count_conditions(after) < count_conditions(before) {
            return;
        }
        // Threading takes edges from the original's PHIs. Unrolling rewrites the original as the last iteration.
        let is_specialized = |&&(old_id, new_id): &&(usize, usize)| {
            cause == CopyCause::Unrolling || has_lost_phi_argument(transition, old_id, new_id)
        };
        let specialized = changes.changed.iter().filter(is_specialized).map(|(_, new_id)| new_id);
        let names = changes.added.iter().chain(specialized).filter_map(|&item_id| after.find_ssa_result(item_id));
        let copy = CodeCopy { cause, pass: context.get_responsible_pass(after.pass()) };
        self.0.extend(names.map(|name| (name.to_owned(), copy.clone())));
    }

    /// Returns the copy that the statement `item_id` of `body`, or a definition of its operands, belongs to.
    pub fn find_copy(&self, body: &Body, item_id: usize) -> Option<CodeCopy> {
        let (mut pending, mut visited) = (vec![item_id], FxHashSet::default());
        while let Some(item_id) = pending.pop().filter(|_| !self.0.is_empty() && visited.len() < MAX_DEPENDENCIES) {
            if let Some(copy) = body.find_ssa_result(item_id).and_then(|name| self.0.get(name)) {
                return Some(copy.clone());
            }
            let definitions = body.iter_ssa_operands(item_id).filter_map(|name| body.symbols().find_definition(name));
            pending.extend(definitions.filter(|&definition| visited.insert(definition)));
        }
        None
    }
}

fn has_lost_phi_argument(PassTransition { before, after, .. }: &PassTransition, old_id: usize, new_id: usize) -> bool {
    // Most PHIs change only in their block numbers, and need no parse.
    before.dump().items[old_id].subkind == ItemSubkind::Phi
        && !differs_only_in_digits(before.dump().get_text(old_id), after.dump().get_text(new_id))
        && count_phi_arguments(after, new_id) < count_phi_arguments(before, old_id)
}

fn count_phi_arguments(body: &Body, item_id: usize) -> usize {
    match body.dump().get_statement(item_id).map(|statement| &statement.kind) {
        Some(StatementKind::Phi { arguments, .. }) => arguments.len(),
        _ => 0,
    }
}
