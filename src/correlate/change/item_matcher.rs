//! Matches the statements or insns of two dumps of one level, without parsing them.
//!
//! A common subsequence gives the unchanged items. In each hunk between them, an item that was rewritten is
//! recognized by its UID or by what it assigns.

use std::cell::LazyCell;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::fingerprint::canonicalize;
use crate::correlate::align::{Hunk, IndexPairs, align_ranges, pair_equal_counts, split_at_pairs};
use crate::ir::SymbolTable;
use crate::syntax::canonical::{CanonicalForm, NumberedName};
use crate::syntax::names::is_whole_variable;
use crate::syntax::rtl::Uid;
use crate::syntax::words::{find_assignment_target, iter_words};
use crate::syntax::{FunctionDump, ItemKind, ItemSubkind};

/// The items of one dump that take part in a matching.
pub struct MatchSide<'a> {
    pub dump: &'a FunctionDump,
    pub item_ids: Vec<usize>,
}

/// What a rewrite of an item preserves.
#[derive(PartialEq, Eq, Hash)]
enum ItemIdentity<'a> {
    Insn(Uid),
    Target(&'a str),
    FirstWord(Option<&'a str>),
}

impl<'a> MatchSide<'a> {
    fn get_text(&self, index: usize) -> &'a str {
        self.dump.get_text(self.item_ids[index])
    }

    fn get_identity(&self, index: usize) -> ItemIdentity<'a> {
        let text = self.get_text(index);
        match self.dump.items[self.item_ids[index]].uid {
            Some(uid) => ItemIdentity::Insn(uid),
            None => find_assignment_target(text)
                .map_or_else(|| ItemIdentity::FirstWord(iter_words(text).next()), ItemIdentity::Target),
        }
    }
}

/// Two dumps and their unchanged items. All indices refer to the `item_ids` of a side.
pub struct ItemMatcher<'a> {
    pub old: MatchSide<'a>,
    pub new: MatchSide<'a>,
    unchanged: IndexPairs,
}

impl<'a> ItemMatcher<'a> {
    /// Compares canonical forms, so that renumbered names, blocks and labels are not a change.
    pub fn by_canonical_form(before: &'a FunctionDump, after: &'a FunctionDump) -> ItemMatcher<'a> {
        let (old_form, new_form) = (canonicalize(before), canonicalize(after));
        let make_side = |dump, form: &CanonicalForm| MatchSide {
            dump,
            item_ids: form.items.iter().map(|item| item.item_id).collect(),
        };
        let unchanged = match_canonical_items(&old_form, &new_form);
        ItemMatcher { old: make_side(before, &old_form), new: make_side(after, &new_form), unchanged }
    }

    /// Compares the text of GIMPLE statements other than gotos, for dumps with the same SSA numbering.
    pub fn by_text(before: &'a FunctionDump, after: &'a FunctionDump) -> ItemMatcher<'a> {
        let [old, new] = [before, after].map(|dump| {
            let statements =
                dump.iter_item_ids(ItemKind::Code).filter(|&item_id| dump.items[item_id].subkind != ItemSubkind::Goto);
            MatchSide { dump, item_ids: statements.collect() }
        });
        let whole = (0..old.item_ids.len(), 0..new.item_ids.len());
        let unchanged = align_ranges(whole, |index| old.get_text(index), |index| new.get_text(index));
        ItemMatcher { old, new, unchanged }
    }

    /// Yields each hunk of changed items, which may be empty, with the unchanged pair that follows it.
    pub fn iter_hunks(&self) -> impl Iterator<Item = (Hunk, Option<(usize, usize)>)> {
        split_at_pairs(&self.unchanged, (0..self.old.item_ids.len(), 0..self.new.item_ids.len()))
    }

    /// Pairs the items of a hunk whose identity is equally frequent on both sides.
    pub fn match_rewritten(&self, (removed, added): Hunk) -> IndexPairs {
        if removed.is_empty() || added.is_empty() {
            return Vec::new();
        }
        let old_identities = removed.map(|index| (index, self.old.get_identity(index)));
        let new_identities = added.map(|index| (index, self.new.get_identity(index)));
        pair_equal_counts(old_identities, new_identities).map(|(old, new, _)| (old, new)).collect()
    }
}

/// Tries both the existing numbering, which most passes preserve, and a renumbering. The larger matching wins.
fn match_canonical_items(old: &CanonicalForm, new: &CanonicalForm) -> IndexPairs {
    let whole = (0..old.items.len(), 0..new.items.len());
    let align_skeletons =
        |hunk: Hunk| align_ranges(hunk, |index| old.items[index].skeleton_hash, |index| new.items[index].skeleton_hash);
    let exact = align_ranges(
        whole.clone(),
        |index| (old.items[index].skeleton_hash, old.get_names(index)),
        |index| (new.items[index].skeleton_hash, new.get_names(index)),
    );
    let in_hunks = split_at_pairs(&exact, whole.clone()).flat_map(|(hunk, _)| align_skeletons(hunk)).collect_vec();
    let mut preserved = retain_consistent_pairs(old, new, exact.into_iter().chain(in_hunks));
    preserved.sort_unstable();
    let renumbered = retain_consistent_pairs(old, new, align_skeletons(whole).into_iter());
    if renumbered.len() > preserved.len() { renumbered } else { preserved }
}

/// Keeps the pairs whose names fit one bijection, which the earliest pairs determine.
fn retain_consistent_pairs(
    old: &CanonicalForm,
    new: &CanonicalForm,
    pairs: impl Iterator<Item = (usize, usize)>,
) -> IndexPairs {
    let mut renaming: FxHashMap<NumberedName, NumberedName> = FxHashMap::default();
    let mut images: FxHashSet<NumberedName> = FxHashSet::default();
    let mut try_rename = |(&old_name, &new_name): (&NumberedName, &NumberedName)| match renaming.get(&old_name) {
        Some(&image) => image == new_name,
        None => images.insert(new_name) && renaming.insert(old_name, new_name).is_none(),
    };
    pairs.filter(|&(a, b)| old.get_names(a).iter().zip(new.get_names(b)).all(&mut try_rename)).collect()
}

/// Returns the item IDs of the statements with equal text. If these are not the majority, the SSA names may have
/// been renumbered and equal text proves nothing, so the result is empty.
pub fn match_unchanged_statements(before: &FunctionDump, after: &FunctionDump) -> IndexPairs {
    let ItemMatcher { old, new, unchanged } = ItemMatcher::by_text(before, after);
    let is_majority = 2 * unchanged.len() > old.item_ids.len().max(new.item_ids.len());
    unchanged.into_iter().filter(|_| is_majority).map(|(a, b)| (old.item_ids[a], new.item_ids[b])).collect()
}

/// The statements that a GIMPLE pass changed, removed and added, as ascending item IDs. Gotos are omitted.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct StatementChanges {
    /// The ID of each rewritten statement before and after the pass.
    pub changed: Vec<(usize, usize)>,
    pub removed: Vec<usize>,
    pub added: Vec<usize>,
}

impl StatementChanges {
    /// Requires that no pass between the dumps renumbered the SSA names.
    pub fn between(before: &FunctionDump, after: &FunctionDump) -> StatementChanges {
        let matcher = ItemMatcher::by_text(before, after);
        let (old_ids, new_ids) = (&matcher.old.item_ids, &matcher.new.item_ids);
        let mut changes = StatementChanges::default();
        for (hunk, _) in matcher.iter_hunks() {
            changes.removed.extend(&old_ids[hunk.0.clone()]);
            changes.added.extend(&new_ids[hunk.1.clone()]);
            changes.changed.extend(matcher.match_rewritten(hunk).into_iter().map(|(a, b)| (old_ids[a], new_ids[b])));
        }
        changes.discard_paired();
        changes.pair_moved_definitions(before, after);
        changes.changed.sort_unstable();
        changes
    }

    /// Merging blocks moves a statement out of its hunk, but an SSA name has only one definition.
    fn pair_moved_definitions(&mut self, before: &FunctionDump, after: &FunctionDump) {
        let get_target = |dump, item_id| find_assignment_target(FunctionDump::get_text(dump, item_id));
        let old_targets = self.removed.iter().filter_map(|&item_id| Some((item_id, get_target(before, item_id)?)));
        let new_targets = self.added.iter().filter_map(|&item_id| Some((item_id, get_target(after, item_id)?)));
        let symbols = LazyCell::new(|| SymbolTable::build(before));
        let is_ssa_name = |target: &str| is_whole_variable(target) && symbols.is_ssa_name(target);
        let moved = pair_equal_counts(old_targets, new_targets)
            .filter(|&(old, _, is_unique)| is_unique && get_target(before, old).is_some_and(is_ssa_name));
        self.changed.extend(moved.map(|(old, new, _)| (old, new)));
        self.discard_paired();
    }

    fn discard_paired(&mut self) {
        let (old_ids, new_ids): (FxHashSet<usize>, FxHashSet<usize>) = self.changed.iter().copied().unzip();
        self.removed.retain(|item_id| !old_ids.contains(item_id));
        self.added.retain(|item_id| !new_ids.contains(item_id));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::Level;

    #[test]
    fn moved_definition_is_paired_and_ambiguous_calls_are_not() {
        let [before, after] = [
            "  _1 = a_2(D) + 1;\n  h ();\n  g (_1);\n  g (2);\n  return _1;",
            "  h ();\n  _1 = 5;\n  g (5);\n  return 5;",
        ]
        .map(|code| FunctionDump::split(Level::Gimple, format!("int f (int a)\n{{\n{code}\n}}\n")));
        let changes = StatementChanges::between(&before, &after);
        let changed = changes.changed.iter().map(|&(old, new)| (before.get_text(old), after.get_text(new)));
        assert_eq!(changed.collect_vec(), [("_1 = a_2(D) + 1;", "_1 = 5;"), ("return _1;", "return 5;")]);
        assert_eq!(changes.removed.iter().map(|&old| before.get_text(old)).collect_vec(), ["g (_1);", "g (2);"]);
        assert_eq!(changes.added.iter().map(|&new| after.get_text(new)).collect_vec(), ["g (5);"]);
    }
}
