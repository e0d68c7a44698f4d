//! Column layout for text output.

use unicode_width::UnicodeWidthStr;

/// Wider cells overflow their column, so that one long C++ name does not widen every row.
const MAX_COLUMN_WIDTH: usize = 48;

pub fn compute_column_width(cells: impl Iterator<Item = impl AsRef<str>>) -> usize {
    cells.map(|cell| cell.as_ref().width()).filter(|&width| width <= MAX_COLUMN_WIDTH).max().unwrap_or(0)
}

/// Pads `cell` to `width`, and appends the column separator.
pub fn pad_cell(cell: &str, width: usize) -> String {
    format!("{cell}{}  ", " ".repeat(width.saturating_sub(cell.width())))
}

/// Formats `1 unit` or `2 units`.
pub fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn truncate_text(text: &str, max_characters: usize) -> String {
    text.char_indices().nth(max_characters).map_or(text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}
