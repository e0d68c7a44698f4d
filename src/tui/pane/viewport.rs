//! The geometry of a pane: its gutter, which rows are visible, and where they wrap.

use std::ops::Range;

use crate::session::Level;
use crate::text::Span;
use crate::tui::page::{HighlightedRow, PaneContent, PaneId, PanePage};
use crate::tui::widgets::arrows::ARROW_COLUMN_COUNT;
use crate::tui::widgets::wrap::{LineSegment, find_segment, wrap_text};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ScrollMode {
    /// Scrolls as little as keeps the cursor visible.
    #[default]
    FollowCursor,
    /// Shows the cursor with context, and the rows up to this one if they fit.
    Reveal(usize),
    /// Keeps the position that the mouse or a scroll key set.
    Manual,
}

#[derive(Clone, Copy, Default)]
pub struct PanePosition {
    pub cursor_row: usize,
    /// A span of the cursor row's rendered text. `None` stands for the whole row.
    pub token: Option<Span>,
    pub top_row: usize,
    pub scroll_mode: ScrollMode,
}

/// The widths of the columns left of a pane's text, after one column for the cursor and one for findings.
#[derive(Clone, Copy)]
pub struct Gutter {
    pub change_width: usize,
    /// Includes the padding around the digits.
    pub number_width: usize,
    pub arrow_width: usize,
}

impl Gutter {
    pub fn new(id: PaneId, page: &PanePage) -> Gutter {
        let has_arrows = matches!(page.content, PaneContent::Pass(..))
            && page.document.graph().is_none()
            && (page.document.get_level() >= Some(Level::Rtl) || !page.branches.is_empty());
        let has_changes = page.document.has_changes() || id.get_peer().is_some();
        let number_width = match page.document.max_gutter_number() {
            Some(number) => number.max(1).ilog10() as usize + 2 + usize::from(!has_changes),
            None => usize::from(!has_arrows && id != PaneId::Overlay),
        };
        let arrow_width = if has_arrows { ARROW_COLUMN_COUNT } else { 0 };
        Gutter { change_width: usize::from(has_changes), number_width, arrow_width }
    }

    pub fn width(self) -> usize {
        2 + self.change_width + self.number_width + self.arrow_width
    }
}

#[derive(Clone, Copy)]
pub struct Viewport<'a> {
    pub page: &'a PanePage,
    /// The other side of a comparison, whose rows stay aligned with these.
    pub peer: Option<&'a PanePage>,
    pub position: PanePosition,
    /// Excludes the gutter.
    pub width: usize,
    pub height: usize,
}

pub struct VisibleRow {
    pub row: usize,
    /// The first screen line, relative to the viewport.
    pub y: usize,
    pub height: usize,
    pub segments: Vec<LineSegment>,
}

impl Viewport<'_> {
    fn wrap_row_of(&self, page: &PanePage, row: usize) -> Vec<LineSegment> {
        let Some(text) = page.rows.get(&row).map(HighlightedRow::text) else { return Vec::new() };
        let Some(layout) = page.document.graph() else { return wrap_text(text, self.width) };
        let mut segments = wrap_text(text, layout.measure_text(row, self.width).1);
        // The border of a basic block cannot wrap.
        segments.truncate(if layout.rows[row].is_statement() { usize::MAX } else { 1 });
        segments
    }

    pub fn wrap_row(&self, row: usize) -> Vec<LineSegment> {
        self.wrap_row_of(self.page, row)
    }

    /// Every key and every job result measures a screen of rows, so the count is memoized.
    fn count_lines(&self, page: &PanePage, row: usize) -> usize {
        let Some(memo) = page.rows.get(&row).map(|rendered| &rendered.line_count) else { return 0 };
        let measured = memo.get().filter(|&(width, _)| width == self.width);
        let (_, line_count) = measured.unwrap_or_else(|| (self.width, self.wrap_row_of(page, row).len()));
        memo.set(Some((self.width, line_count)));
        line_count
    }

    /// A row that is not rendered yet counts as one line, and no row is taller than the viewport.
    fn compute_row_height(&self, row: usize) -> usize {
        let peer_height = self.peer.map_or(0, |peer| self.count_lines(peer, row));
        self.count_lines(self.page, row).max(peer_height).min(self.height).max(1)
    }

    /// The smallest top row that shows all of `row` within `line_count` lines.
    fn find_top_row_showing(&self, row: usize, line_count: usize) -> usize {
        let mut used_lines = 0;
        let fitting_rows = (0..=row).rev().take_while(|&row| {
            used_lines += self.compute_row_height(row);
            used_lines <= line_count
        });
        fitting_rows.last().unwrap_or(row)
    }

    /// The top row that the scroll mode requires.
    pub fn compute_top_row(&self) -> usize {
        let PanePosition { cursor_row, top_row, scroll_mode, .. } = self.position;
        let last_row = self.page.document.len().saturating_sub(1);
        let find_min_top = |row: usize| self.find_top_row_showing(row.min(last_row), self.height).min(cursor_row);
        let preferred = match scroll_mode {
            ScrollMode::Manual => top_row,
            ScrollMode::FollowCursor => {
                let context = (self.height / 5).min(3);
                top_row.min(cursor_row.saturating_sub(context)).max(find_min_top(cursor_row + context))
            }
            ScrollMode::Reveal(end_row) => match find_min_top(end_row + 1) {
                min_top if (min_top..=cursor_row).contains(&top_row) => top_row,
                min_top if (top_row..=top_row + self.height / 2).contains(&min_top) => min_top,
                min_top => self.find_top_row_showing(cursor_row, self.height / 3 + 1).max(min_top),
            },
        };
        preferred.min(self.find_top_row_showing(last_row, self.height))
    }

    /// A row that is taller than the viewport shows the part that contains the token.
    pub fn list_visible_rows(&self) -> Vec<VisibleRow> {
        let (mut visible_rows, mut y) = (Vec::new(), 0);
        for row in self.position.top_row..self.page.document.len() {
            if y >= self.height {
                break;
            }
            let mut segments = self.wrap_row(row);
            let height = self.compute_row_height(row).min(self.height - y);
            if let Some(token) = self.position.token.filter(|_| row == self.position.cursor_row) {
                let token_line = find_segment(&segments, token.start as usize);
                segments.drain(..token_line.saturating_sub(height / 2).min(segments.len().saturating_sub(height)));
            }
            segments.truncate(height);
            visible_rows.push(VisibleRow { row, y, height, segments });
            y += height;
        }
        visible_rows
    }

    /// The rows that can be visible, extended by `screen_count` screens in each direction.
    pub fn get_row_range(&self, screen_count: usize) -> Range<usize> {
        let (top_row, margin) = (self.position.top_row, self.height * screen_count);
        top_row.saturating_sub(margin)..(top_row + self.height + margin).min(self.page.document.len())
    }
}
