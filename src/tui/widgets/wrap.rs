//! Wraps a row into screen lines.

use std::ops::Range;

use unicode_width::UnicodeWidthChar;

const TAB_STOP: usize = 8;
const HANGING_INDENT: usize = 2;

/// The part of a row that is shown on one screen line.
#[derive(Clone, Debug, PartialEq)]
pub struct LineSegment {
    pub bytes: Range<usize>,
    /// The column where it starts.
    pub indent: usize,
}

/// The number of cells that `character` occupies at `column`.
pub fn get_cell_width(character: char, column: usize) -> usize {
    if character == '\t' { TAB_STOP - column % TAB_STOP } else { character.width().unwrap_or(0) }
}

/// Returns at least one segment.
pub fn wrap_text(text: &str, width: usize) -> Vec<LineSegment> {
    let (mut segments, mut line_start) = (Vec::new(), 0);
    for line in text.split('\n') {
        let (mut start, end) = (line_start + line.len() - line.trim_start().len(), line_start + line.trim_end().len());
        let mut indent = measure_indentation(line).min(width / 2);
        let hanging = (indent + HANGING_INDENT).min(width / 2);
        loop {
            let stop = start + find_line_break(&text[start..end.max(start)], indent, width);
            segments.push(LineSegment { bytes: start..stop, indent });
            if stop >= end {
                break;
            }
            (start, indent) = (end - text[stop..end].trim_start().len(), hanging);
        }
        line_start += line.len() + 1;
    }
    segments
}

/// A leading tab counts as four columns, or as eight where spaces follow it, as in GNU style.
fn measure_indentation(line: &str) -> usize {
    let whitespace = &line[..line.len() - line.trim_start().len()];
    let tab_count = whitespace.matches('\t').count();
    tab_count * if tab_count == whitespace.len() { TAB_STOP / 2 } else { TAB_STOP } + whitespace.len() - tab_count
}

/// The length in bytes of the first line, which has at least one character. After its first third, a line breaks
/// after a semicolon or else at whitespace.
fn find_line_break(text: &str, mut column: usize, width: usize) -> usize {
    // Only a tab has more cells than bytes, and most rows fit.
    if column + text.len() <= width && !text.contains('\t') {
        return text.len();
    }
    let (mut last_space, mut last_semicolon, min_column) = (None, None, column + width.saturating_sub(column) / 3);
    for (offset, character) in text.char_indices() {
        if character.is_whitespace() && column > min_column {
            last_space = Some(offset);
            last_semicolon = if text[..offset].ends_with(';') { last_space } else { last_semicolon };
        }
        column += get_cell_width(character, column);
        if column > width && offset > 0 {
            return last_semicolon.or(last_space).unwrap_or(offset);
        }
    }
    text.len()
}

impl LineSegment {
    /// The offset of the character that is drawn at `target_column`, or of the nearest one.
    pub fn find_offset(&self, text: &str, target_column: usize) -> usize {
        let mut column = self.indent;
        let found = text[self.bytes.clone()].char_indices().find(|&(_, character)| {
            column += get_cell_width(character, column);
            column > target_column
        });
        found.map_or(self.bytes.end, |(offset, _)| self.bytes.start + offset)
    }
}

/// The index of the segment that contains `offset`.
pub fn find_segment(segments: &[LineSegment], offset: usize) -> usize {
    segments.partition_point(|segment| segment.bytes.start <= offset).saturating_sub(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wrap_lines(text: &str, width: usize) -> Vec<String> {
        wrap_text(text, width).into_iter().map(|segment| " ".repeat(segment.indent) + &text[segment.bytes]).collect()
    }

    #[test]
    fn lines_break_at_whitespace_with_a_hanging_indent() {
        assert_eq!(wrap_lines("  ax = ax + [sp+4]\n\nb", 12), ["  ax = ax +", "    [sp+4]", "", "b"]);
    }

    #[test]
    fn wide_characters_occupy_two_cells() {
        assert_eq!(wrap_lines("日本語日本語", 7), ["日本語", "  日本", "  語"]);
        assert_eq!(wrap_text("日本語", 9)[0].find_offset("日本語", 3), 3);
    }

    #[test]
    fn wrapping_preserves_every_character_at_any_width() {
        for width in 0..4 {
            assert_eq!(wrap_lines(" 日\tb c", width).concat().replace([' ', '\t'], ""), "日bc");
        }
    }
}
