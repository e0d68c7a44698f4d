//! Aligns a document with the one that it replaces, after a rebuild or a change of view.

use std::cmp::Reverse;
use std::sync::Arc;

use imara_diff::{Algorithm, Diff, InternedInput};

use super::model::Document;
use crate::correlate::change::{DiffRow, diff_dumps};

/// Corresponding rows of two versions of a document. An inserted or deleted row has only one side.
struct RowPair {
    before: Option<usize>,
    after: Option<usize>,
    is_same: bool,
}

pub struct RowAlignment(Vec<RowPair>);

impl Document {
    /// Returns `None` if `previous` shows another file or another level.
    pub fn align_with(&self, previous: &Document) -> Option<RowAlignment> {
        if let (Some(before), Some(after)) = (&previous.file, &self.file) {
            let is_same_file = before.source.path == after.source.path;
            return is_same_file.then(|| align_lines(before.source.text(), after.source.text()));
        }
        let ((_, before), (_, after)) = (previous.dumps.first()?, self.dumps.first()?);
        let (rows_before, rows_after) = (previous.map_items_to_rows(), self.map_items_to_rows());
        if Arc::ptr_eq(before, after) || before.text == after.text {
            let pairs = rows_before.into_iter().zip(rows_after);
            return Some(RowAlignment(pairs.map(|(before, after)| RowPair { before, after, is_same: true }).collect()));
        }
        let to_pair = |row: DiffRow| RowPair {
            before: row.before().and_then(|item_id| rows_before[item_id]),
            after: row.after().and_then(|item_id| rows_after[item_id]),
            is_same: !row.is_change(),
        };
        (before.level == after.level)
            .then(|| RowAlignment(diff_dumps(before, after).into_iter().map(to_pair).collect()))
    }

    /// Marks the changed rows as new. A deletion is marked on the row that follows it.
    pub fn mark_changes(&mut self, RowAlignment(pairs): &RowAlignment) {
        let mut has_pending_change = false;
        for pair in pairs {
            has_pending_change |= !pair.is_same;
            self.new_rows.extend(pair.after.filter(|_| std::mem::take(&mut has_pending_change)));
        }
    }
}

impl RowAlignment {
    /// Maps `row` of the previous version to the nearest row of the new one.
    pub fn map_row(&self, row: usize) -> Option<usize> {
        let RowAlignment(pairs) = self;
        // A row without an item of its own, such as an edge of a graph, follows the row above it.
        let candidates = pairs.iter().enumerate().filter(|(_, pair)| pair.before.is_some_and(|before| before <= row));
        let Some((index, _)) = candidates.min_by_key(|(_, pair)| Reverse(pair.before)) else { return Some(row) };
        pairs[index..].iter().chain(pairs[..index].iter().rev()).find_map(|pair| pair.after)
    }
}

fn align_lines(before: &str, after: &str) -> RowAlignment {
    let input = InternedInput::new(before, after);
    let diff = Diff::compute(Algorithm::Histogram, &input);
    let (mut pairs, mut old_line, mut new_line) = (Vec::new(), 0, 0);
    while old_line < input.before.len() || new_line < input.after.len() {
        let is_removed = old_line < input.before.len() && diff.is_removed(old_line as u32);
        let is_added = new_line < input.after.len() && diff.is_added(new_line as u32);
        let (has_old, has_new) = (is_removed || !is_added, is_added || !is_removed);
        let is_same = !is_removed && !is_added;
        pairs.push(RowPair { before: has_old.then_some(old_line), after: has_new.then_some(new_line), is_same });
        old_line += usize::from(has_old);
        new_line += usize::from(has_new);
    }
    RowAlignment(pairs)
}
