//! Documents that show two builds side by side.

use rustc_hash::{FxHashMap, FxHashSet};

use super::model::Document;
use super::pass::PassView;
use super::row::{DocumentRow, RowChange};
use crate::correlate::change::{DiffRow, diff_dumps};
use crate::database::{Function, PassId};
use crate::session::overview::BuildComparison;
use crate::session::render::DisplayOptions;
use crate::syntax::{FunctionDump, ItemKind};

impl Document {
    /// Builds one side of `comparison` at `pass`: the counterpart's if `is_counterpart`, else that of `function`.
    /// Both sides have the same number of rows.
    pub fn from_comparison(
        function: &Function,
        pass: PassId,
        comparison: &BuildComparison,
        is_counterpart: bool,
        display: DisplayOptions,
    ) -> (Document, usize) {
        let Some((counterpart, pair)) = comparison.counterpart.as_ref().zip(comparison.find_pass_pair(pass)) else {
            if !is_counterpart {
                return Document::from_pass(function, pass, PassView::Code, display);
            }
            let missing = if comparison.counterpart.is_some() { "pass" } else { "function" };
            let message = format!("This build has no such {missing}.");
            return (Document::new_for_pass(function, pass, display).with_message(&message), 0);
        };
        let get_code = |function: &Function, pass| function.get_dump(pass).filter(|dump| !dump.items.is_empty());
        let (side_function, side_pass) = if is_counterpart { (counterpart, pair.right) } else { (function, pair.left) };
        let (Some(after), Some(before)) = (get_code(function, pair.left), get_code(counterpart, pair.right)) else {
            return Document::from_pass(side_function, side_pass, PassView::Code, display);
        };
        let mut diff_rows = diff_dumps(&before, &after);
        diff_rows.retain(|row| match *row {
            DiffRow::Ignored(item_id) if display.is_concise() && after.items[item_id].kind == ItemKind::Declaration => {
                false
            }
            row => row.is_change() || row.after().is_some_and(|item_id| display.is_visible(&after, item_id)),
        });
        let aligned = align_ignored_items(&diff_rows, &before, &after, display);
        let make_row = |(index, row): (usize, &DiffRow)| {
            let before = row.before().or_else(|| aligned.get(&index).copied());
            let (item_id, opposite, change) = if is_counterpart {
                (before, row.after(), RowChange::Removed)
            } else {
                (row.after(), before, RowChange::Added)
            };
            match item_id {
                Some(item_id) if row.is_change() => DocumentRow::from_item(0, item_id, opposite, change),
                Some(item_id) => DocumentRow::from_unchanged_item(item_id),
                None => DocumentRow::GAP,
            }
        };
        let mut document = Document::new_for_pass(side_function, side_pass, display);
        document.rows = diff_rows.iter().enumerate().map(make_row).collect();
        document.dumps = vec![(pair.left, after), (pair.right, before)];
        document.dumps.rotate_left(usize::from(is_counterpart));
        (document.with_metrics(), diff_rows.iter().position(|row| row.is_change()).unwrap_or(0))
    }
}

/// Maps the index of each ignored row to an item of `before`.
///
/// A diff ignores declarations and notes, and lists only those of `after`. Those of `before` are assigned, in order,
/// to the rows of the same kind.
fn align_ignored_items(
    rows: &[DiffRow],
    before: &FunctionDump,
    after: &FunctionDump,
    display: DisplayOptions,
) -> FxHashMap<usize, usize> {
    let (mut aligned, mut next_item_id) = (FxHashMap::default(), 0);
    let compared: FxHashSet<usize> = rows.iter().filter_map(|row| row.before()).collect();
    for (index, row) in rows.iter().enumerate() {
        if let Some(item_id) = row.before() {
            next_item_id = item_id + 1;
        } else if let DiffRow::Ignored(ignored) = *row {
            let mut unassigned = (next_item_id..before.items.len()).take_while(|item_id| !compared.contains(item_id));
            let is_match = |&item_id: &usize| {
                before.items[item_id].kind == after.items[ignored].kind && display.is_visible(before, item_id)
            };
            if let Some(item_id) = unassigned.find(is_match) {
                aligned.insert(index, item_id);
                next_item_id = item_id + 1;
            }
        }
    }
    aligned
}
