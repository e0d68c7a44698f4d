//! The rows of a diff between two dumps of one level.

use super::item_matcher::{ItemMatcher, MatchSide};
use crate::correlate::align::{Hunk, IndexPairs, retain_ascending, split_at_pairs};
use crate::syntax::FunctionDump;

/// One row of a diff, with the item IDs in the earlier and in the later dump.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiffRow {
    Same(usize, usize),
    Changed(usize, usize),
    Removed(usize),
    Added(usize),
    /// A note, declaration or unused label of the later dump, which is not compared.
    Ignored(usize),
}

impl DiffRow {
    pub fn is_change(self) -> bool {
        !matches!(self, DiffRow::Same(..) | DiffRow::Ignored(_))
    }

    pub fn before(self) -> Option<usize> {
        match self {
            DiffRow::Same(item_id, _) | DiffRow::Changed(item_id, _) | DiffRow::Removed(item_id) => Some(item_id),
            DiffRow::Added(_) | DiffRow::Ignored(_) => None,
        }
    }

    pub fn after(self) -> Option<usize> {
        match self {
            DiffRow::Same(_, item_id)
            | DiffRow::Changed(_, item_id)
            | DiffRow::Added(item_id)
            | DiffRow::Ignored(item_id) => Some(item_id),
            DiffRow::Removed(_) => None,
        }
    }
}

/// Returns every item of `after` in order, interleaved with the removed items of `before`.
///
/// The rows contain a change if and only if the fingerprints of the dumps differ.
pub fn diff_dumps(before: &FunctionDump, after: &FunctionDump) -> Vec<DiffRow> {
    let matcher = ItemMatcher::by_canonical_form(before, after);
    let (old_ids, new_ids) = (&matcher.old.item_ids, &matcher.new.item_ids);
    let mut rows = Vec::with_capacity(after.items.len());
    for (hunk, same) in matcher.iter_hunks() {
        for ((removed, added), changed) in split_at_pairs(&pair_for_display(&matcher, hunk.clone()), hunk) {
            rows.extend(removed.map(|index| DiffRow::Removed(old_ids[index])));
            rows.extend(added.map(|index| DiffRow::Added(new_ids[index])));
            rows.extend(changed.map(|(a, b)| DiffRow::Changed(old_ids[a], new_ids[b])));
        }
        rows.extend(same.map(|(a, b)| DiffRow::Same(old_ids[a], new_ids[b])));
    }
    insert_ignored_rows(rows, after.items.len())
}

/// Selects the items of a hunk that share a row: those that were rewritten, and equally long ranges between them.
fn pair_for_display(matcher: &ItemMatcher, hunk: Hunk) -> IndexPairs {
    if hunk.0.is_empty() || hunk.1.is_empty() {
        return Vec::new();
    }
    let rewritten = retain_ascending(matcher.match_rewritten(hunk.clone()));
    let get_kind = |side: &MatchSide, index: usize| side.dump.items[side.item_ids[index]].kind;
    let mut pairs = Vec::new();
    for ((removed, added), pair) in split_at_pairs(&rewritten, hunk) {
        if removed.len() == added.len() {
            pairs.extend(removed.zip(added).filter(|&(a, b)| get_kind(&matcher.old, a) == get_kind(&matcher.new, b)));
        }
        pairs.extend(pair);
    }
    pairs
}

fn insert_ignored_rows(compared: Vec<DiffRow>, item_count: usize) -> Vec<DiffRow> {
    // The labels and notes that open a function precede any removed item.
    let mut next_id = compared.iter().find_map(|row| row.after()).unwrap_or(0);
    let mut rows = Vec::from_iter((0..next_id).map(DiffRow::Ignored));
    for row in compared {
        if let Some(item_id) = row.after() {
            rows.extend((next_id..item_id).map(DiffRow::Ignored));
            next_id = item_id + 1;
        }
        rows.push(row);
    }
    rows.extend((next_id..item_count).map(DiffRow::Ignored));
    rows
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::correlate::change::fingerprint::canonicalize;
    use crate::syntax::Level;

    /// Returns the changed rows as text, after checking that the fingerprints differ exactly if there are any.
    fn list_changes(level: Level, before: &str, after: &str) -> Vec<String> {
        let wrap = |code: &str| {
            if level == Level::Gimple { format!("int f (int a)\n{{\n{code}\n}}\n") } else { format!("{code}\n") }
        };
        let [old, new] = [before, after].map(|code| FunctionDump::split(level, wrap(code)));
        let text = |dump: &FunctionDump, item_id: Option<usize>| {
            item_id.map_or(String::new(), |item_id| dump.get_text(item_id).to_owned())
        };
        let rows = diff_dumps(&old, &new).into_iter().filter(|row| row.is_change());
        let changes =
            rows.map(|row| format!("{} => {}", text(&old, row.before()), text(&new, row.after()))).collect_vec();
        assert_eq!(
            changes.is_empty(),
            canonicalize(&old).compute_fingerprint() == canonicalize(&new).compute_fingerprint()
        );
        changes
    }

    #[test]
    fn renumbering_locations_and_profile_counts_are_ignored() {
        let before = "  int unused;\n\n  <bb 2> :\n  _1 = a_5(D) + D.20;\n  x.0_7 = _1 * _1;\n  goto <bb 2>; [INV]";
        let after =
            "  <bb 4> [local count: 7]:\n  [a.c:1:2] _7 = a_1(D) + D.31;\n  x.3_2 = _7 * _7;\n  goto <bb 4>; [9.00%]";
        assert_eq!(list_changes(Level::Gimple, before, after), [""; 0]);
    }

    #[test]
    fn swapped_operands_are_a_change() {
        let before = "  _1 = g ();\n  _2 = g ();\n  _3 = _1 - _2;\n  return _3;";
        let after = "  _1 = g ();\n  _2 = g ();\n  _3 = _2 - _1;\n  return _3;";
        assert_eq!(list_changes(Level::Gimple, before, after), ["_3 = _1 - _2; => _3 = _2 - _1;"]);
        assert_eq!(list_changes(Level::Gimple, "  s.f_1 = g_1 ();", "  s.f_2 = g_1 ();").len(), 1);
        assert_eq!(list_changes(Level::Gimple, "  g (\"[a.c:1:2]\");", "  g (\"[a.c:1:3]\");").len(), 1);
    }

    #[test]
    fn the_first_label_precedes_removed_instructions() {
        let [old, new] = ["f:\n\tnop\n\tret\n", "f:\n\tret\n"].map(|text| FunctionDump::split(Level::Asm, text.into()));
        assert_eq!(diff_dumps(&old, &new), [DiffRow::Ignored(0), DiffRow::Removed(1), DiffRow::Same(2, 1)]);
    }

    #[test]
    fn only_the_insn_pattern_is_compared() {
        let before = "(insn 5 0 0 2 (set (reg:SI 90) (symbol_ref:SI (\"v\") <var_decl 0x7f01 v>)) -1\n (nil))";
        let after = "(insn:TI 9 0 0 3 (set (reg/f:SI 95 [ p ]) (symbol_ref:SI (\"v\") <var_decl 0x7f99 v>)) \
                     \"a.c\":1:2 7 {*mov}\n (expr_list:REG_UNUSED (reg:SI 95) (nil)))";
        assert_eq!(list_changes(Level::Rtl, before, after), [""; 0]);
        assert_eq!(list_changes(Level::Rtl, before, &before.replace("90", "0 ax")).len(), 1);
        assert_eq!(list_changes(Level::Rtl, &before.replace("90", "1 dx"), &before.replace("90", "0 ax")).len(), 1);
    }

    #[test]
    fn address_of_a_field_reads_the_same_with_locations() {
        let template = "  struct s * p;\n\n  <bb 2> :\n  p_3 = g ();\n  _1 = &LOCATIONp_3->x;";
        let [plain, located] = ["", "[a.c:1:2] "].map(|location| template.replace("LOCATION", location));
        assert_eq!(list_changes(Level::Gimple, &plain, &located), [""; 0]);
    }

    #[test]
    fn globals_with_a_numeric_suffix_are_not_renumbered() {
        assert_eq!(list_changes(Level::Gimple, "  UART_1 = 1;", "  UART_2 = 1;").len(), 1);
        assert_eq!(list_changes(Level::Gimple, "  _1 = UART_3;", "  _1 = UART_4;").len(), 1);
    }
}
