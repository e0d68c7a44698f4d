//! The popup that shows the help, an explanation, a history or an error over the panes.

use std::sync::Arc;

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};

use crate::session::document::{Document, DocumentBuilder};
use crate::session::search::SearchPattern;
use crate::tui::finding_list::FindingList;
use crate::tui::jobs::{LoadedPage, PaneOutput, Scheduler};
use crate::tui::page::{PaneContent, PaneId};
use crate::tui::pane::{Pane, PaneAnnotations, draw_rows, format_position};
use crate::tui::widgets::geometry::get_popup_bounds;
use crate::tui::widgets::text::draw_popup_border;
use crate::tui::widgets::wrap::wrap_text;

pub struct Overlay {
    pane: Pane,
    /// Whether it shows the compiler's errors or warnings.
    is_diagnostic: bool,
}

impl Overlay {
    pub fn new(document: Arc<Document>, cursor_row: usize, scheduler: &mut Scheduler) -> Overlay {
        let mut pane = Pane::new(PaneId::Overlay);
        let page = LoadedPage {
            content: PaneContent::Empty,
            document,
            cursor_row,
            is_continuation: false,
            is_at_change: false,
        };
        pane.apply_output(PaneOutput::Page(page), scheduler);
        Overlay { pane, is_diagnostic: false }
    }

    pub fn from_diagnostics(title: &str, diagnostics: &str, scheduler: &mut Scheduler) -> Overlay {
        Overlay { is_diagnostic: true, ..Overlay::from_text(title, diagnostics, scheduler) }
    }

    pub fn from_text(title: &str, text: &str, scheduler: &mut Scheduler) -> Overlay {
        let mut builder = DocumentBuilder::new(title);
        text.lines().for_each(|line| builder.push_line(line));
        Overlay::new(Arc::new(builder.into()), 0, scheduler)
    }

    pub fn pane(&self) -> &Pane {
        &self.pane
    }

    pub fn pane_mut(&mut self) -> &mut Pane {
        &mut self.pane
    }

    /// Whether the document remains true after a successful reload.
    pub fn is_independent_of_build(&self) -> bool {
        !self.is_diagnostic && self.pane.document().is_message()
    }

    /// Places the popup inside `bounds`, no taller than its text, and requests its rows.
    pub fn refresh(&mut self, bounds: Rect, scheduler: &mut Scheduler) {
        let bounds = get_popup_bounds(bounds).inner(Margin::new(1, 0));
        let (page, width) = (self.pane.page(), self.pane.compute_text_width(bounds.width));
        let count_lines = |row| page.rows.get(&row).map_or(1, |row| wrap_text(row.text(), width).len());
        let line_count: usize = (0..page.document.len().min(bounds.height as usize)).map(count_lines).sum();
        let height = (line_count + 1).min(bounds.height.saturating_sub(1) as usize) as u16;
        self.pane.set_area(Some(Rect { y: bounds.y + (bounds.height - height) / 3, height, ..bounds }));
        self.pane.update_scroll(None);
        self.pane.request_rows(scheduler);
    }

    pub fn draw(&self, search: &SearchPattern, buffer: &mut Buffer) {
        let (area, document) = (self.pane.area().unwrap_or_default(), self.pane.document());
        let border = Rect { x: area.x.saturating_sub(1), width: area.width + 2, height: area.height + 1, ..area };
        let join = |parts: [&String; 2], separator| parts.into_iter().filter(|text| !text.is_empty()).join(separator);
        let footnote = join([&document.status, &format_position(&self.pane)], " · ");
        draw_popup_border(&join([&document.title, &document.subtitle], " "), &footnote, border, buffer);
        let findings = &FindingList::default();
        let annotations = PaneAnnotations {
            has_focus: true,
            search,
            findings,
            is_finding_selected: false,
            trace: None,
            values: None,
        };
        draw_rows(&self.pane, None, annotations, buffer);
    }
}
