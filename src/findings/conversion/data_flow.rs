//! How one GIMPLE pass changed the def-use chains: which values died, and what their users read instead.

use std::cell::OnceCell;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::correlate::StatementChanges;
use crate::findings::statements::is_call;
use crate::findings::transitions::GimpleTransition;
use crate::ir::Body;
use crate::syntax::ItemSubkind;
use crate::syntax::tree::NodeKind;
use crate::syntax::words::{find_assignment_target, find_removed_identifiers, iter_words};
use crate::text::Location;

/// How many statements each search along the def-use chains visits.
const MAX_VISITED_STATEMENTS: usize = 48;

#[derive(Clone, Copy, PartialEq)]
pub enum Traversal {
    Values,
    /// Also continues from a load to its address.
    Addresses,
}

/// A statement after the pass that stands for a definition or for one of its users.
pub struct Replacement {
    pub item_id: usize,
    /// The same statement before the pass. `None` if the pass added it.
    pub original_id: Option<usize>,
}

pub struct DataFlowChange<'t> {
    before: &'t Body,
    after: &'t Body,
    changes: &'t StatementChanges,
    added_stores: OnceCell<FxHashMap<StoreKey<'t>, usize>>,
}

impl<'t> DataFlowChange<'t> {
    pub fn new(transition: &'t GimpleTransition) -> DataFlowChange<'t> {
        let (before, after) = (&transition.before, &transition.after);
        DataFlowChange { before, after, changes: transition.get_changes(), added_stores: OnceCell::new() }
    }

    /// Returns the statements that the pass changed, deleted or made dead, in order.
    pub fn list_affected_statements(&self) -> Vec<usize> {
        let (before, StatementChanges { changed, removed, .. }) = (self.before, self.changes);
        let find_dropped = |&(old, new): &(usize, usize)| {
            find_removed_identifiers(before.dump().get_text(old), self.after.dump().get_text(new))
        };
        let dropped = changed.iter().flat_map(find_dropped);
        let mut pending =
            dropped.chain(removed.iter().flat_map(|&item_id| before.iter_ssa_operands(item_id))).collect_vec();
        let mut affected = changed.iter().map(|&(old, _)| old).chain(removed.iter().copied()).collect_vec();
        let mut visited: FxHashSet<usize> = removed.iter().copied().collect();
        while let Some(name) = pending.pop() {
            if let Some(item_id) = before.symbols().find_definition(name)
                && visited.insert(item_id)
                && !self.is_live(name)
            {
                affected.push(item_id);
                pending.extend(before.iter_ssa_operands(item_id));
            }
        }
        affected.into_iter().sorted_unstable().dedup().collect()
    }

    /// Whether the value of `name` still reaches a store, a call, a branch or a return. A pass often leaves the
    /// statements that it made useless for a later one to delete.
    pub fn is_live(&self, name: &str) -> bool {
        let (mut pending, mut users) = (vec![name], Vec::new());
        while let Some(name) = pending.pop() {
            for item_id in self.after.iter_ssa_uses(name) {
                match self.after.find_ssa_result(item_id) {
                    _ if users.contains(&item_id) => continue,
                    Some(result) if users.len() < MAX_VISITED_STATEMENTS => pending.push(result),
                    _ => return true,
                }
                users.push(item_id);
            }
        }
        // This test comes last because it parses the statements.
        users.into_iter().any(|item_id| may_have_effect(self.after, item_id))
    }

    /// The operand of the statement `definition`, then the names that it was copied or converted from.
    pub fn list_sources(&self, definition: usize) -> Vec<&'t str> {
        let find_operand = |item_id| self.before.iter_ssa_operands(item_id).next();
        let find_source = |name: &&str| {
            let item_id = self.before.symbols().find_definition(name)?;
            let (_, value) = self.before.dump().get_statement(item_id)?.as_assignment()?;
            find_operand(item_id).filter(|_| matches!(value.kind, NodeKind::Cast(_) | NodeKind::Name(_)))
        };
        std::iter::successors(find_operand(definition), find_source).take(MAX_VISITED_STATEMENTS).collect()
    }

    /// Follows the uses from `definition` through the statements that the pass made dead, to the first that it kept.
    pub fn list_replacements(&self, definition: usize, sources: &[&str]) -> Vec<Replacement> {
        let (mut replacements, mut pending, mut visited) = (Vec::new(), vec![definition], FxHashSet::default());
        let mut has_deleted_user = false;
        while let Some(original_id) = pending.pop().filter(|_| visited.len() < MAX_VISITED_STATEMENTS) {
            let value = self.before.find_ssa_result(original_id).filter(|_| !may_have_effect(self.before, original_id));
            let counterpart = self.find_counterpart(original_id).filter(|_| value.is_none_or(|it| self.is_live(it)));
            if let Some(item_id) = counterpart {
                replacements.push(Replacement { item_id, original_id: Some(original_id) });
            } else {
                has_deleted_user |= value.is_none();
                let users =
                    self.before.find_ssa_result(original_id).into_iter().flat_map(|it| self.before.iter_ssa_uses(it));
                pending.extend(users.filter(|&item_id| visited.insert(item_id)));
            }
        }
        if has_deleted_user {
            // An inlined call, or a branch that became several, has no single counterpart.
            let users = sources.iter().flat_map(|name| self.after.iter_ssa_uses(name).take(MAX_VISITED_STATEMENTS));
            let added = users.filter(|item_id| self.changes.added.binary_search(item_id).is_ok());
            replacements.extend(added.unique().map(|item_id| Replacement { item_id, original_id: None }));
        }
        replacements
    }

    /// The statement that the pass made of the statement `original_id`, if it changed that one.
    fn find_counterpart(&self, original_id: usize) -> Option<usize> {
        let changes = self.changes;
        if let Ok(index) = changes.changed.binary_search_by_key(&original_id, |&(old, _)| old) {
            return Some(changes.changed[index].1);
        }
        // A store whose address has a new name counts as removed and added.
        let list_added =
            || changes.added.iter().rev().filter_map(|&it| Some((describe_store(self.after, it)?, it))).collect();
        let store = describe_store(self.before, original_id)?;
        self.added_stores.get_or_init(list_added).get(&store).copied()
    }

    /// Returns `replacements`, and the statements that compute the operands that the pass gave them. It ends at
    /// `sources`.
    pub fn compute_slice(&self, replacements: &[Replacement], sources: &[&str], traversal: Traversal) -> Vec<usize> {
        let mut slice = replacements.iter().map(|it| it.item_id).collect_vec();
        let mut index = 0;
        while let Some(&item_id) = slice.get(index).filter(|_| index < MAX_VISITED_STATEMENTS) {
            let original_id = replacements.get(index).and_then(|it| it.original_id);
            let mut old_counts = original_id.into_iter().flat_map(|it| self.before.iter_ssa_operands(it)).counts();
            let mut is_old = |name| old_counts.get_mut(name).filter(|it| **it > 0).map(|it| *it -= 1).is_some();
            if index < replacements.len() || self.is_traversed(item_id, traversal) {
                for name in
                    self.after.iter_ssa_operands(item_id).filter(|&name| !is_old(name) && !sources.contains(&name))
                {
                    slice.extend(self.after.symbols().find_definition(name).filter(|it| !slice.contains(it)));
                }
            }
            index += 1;
        }
        slice
    }

    fn is_traversed(&self, item_id: usize, traversal: Traversal) -> bool {
        use NodeKind::*;
        match self.after.dump().get_statement(item_id).and_then(|it| it.as_assignment()).map(|(_, value)| &value.kind) {
            Some(Name(_) | Cast(_) | Unary(_) | Binary(_) | Conditional | AddressOf) => true,
            Some(Dereference | Field(_) | Index | Memory(_)) => traversal == Traversal::Addresses,
            Some(_) => false,
            // Only a PHI that the pass added stands for one computation.
            None => {
                self.after.dump().items[item_id].subkind == ItemSubkind::Phi && self.find_original(item_id).is_none()
            }
        }
    }

    /// The statement before the pass that defines the same name as the statement `item_id` after it.
    pub fn find_original(&self, item_id: usize) -> Option<usize> {
        self.before.symbols().find_definition(self.after.find_ssa_result(item_id)?)
    }
}

fn may_have_effect(body: &Body, item_id: usize) -> bool {
    body.dump().items[item_id].subkind != ItemSubkind::Phi && is_call(body, item_id)
}

/// What identifies a store when its SSA names change: its location, and the other words of its target.
type StoreKey<'t> = (Option<Location>, Vec<&'t str>);

fn describe_store(body: &Body, item_id: usize) -> Option<StoreKey<'_>> {
    let target =
        find_assignment_target(body.dump().get_text(item_id)).filter(|_| body.find_ssa_result(item_id).is_none())?;
    Some((body.get_location(item_id), iter_words(target).filter(|word| !body.symbols().is_ssa_name(word)).collect()))
}
