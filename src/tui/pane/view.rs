//! Draws a pane's title, gutter and rows.

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::style::Style;
use ratatui::text::{self, Line};
use rustc_hash::FxHashMap;

use super::state::Pane;
use super::viewport::{Gutter, VisibleRow};
use crate::session::document::{Language, RowChange};
use crate::session::graph::{FrameCell, FrameRequest};
use crate::session::search::SearchPattern;
use crate::session::selection::{FindingMark, LinkedRow};
use crate::session::{ExecutionTrace, Finding, ItemRef};
use crate::text::Span;
use crate::tui::finding_list::FindingList;
use crate::tui::page::{HighlightedRow, PanePage};
use crate::tui::widgets::arrows::{GutterArrow, iter_carry_edges, render_arrows};
use crate::tui::widgets::geometry::{get_body_area, get_row_area};
use crate::tui::widgets::text::{TitleBar, draw_justified, style_text};
use crate::tui::widgets::theme;
use crate::tui::widgets::wrap::{LineSegment, get_cell_width};

/// The state of other components that a pane's rows display.
#[derive(Clone, Copy)]
pub struct PaneAnnotations<'a> {
    pub has_focus: bool,
    pub search: &'a SearchPattern,
    pub findings: &'a FindingList,
    /// Whether the selection is the current finding.
    pub is_finding_selected: bool,
    /// The current finding's trace, for its carry arrows.
    pub trace: Option<&'a ExecutionTrace>,
    /// What each statement has assigned, while the user steps through the function.
    pub values: Option<&'a FxHashMap<ItemRef, String>>,
}

/// `build_title` names a side of a comparison. `is_outdated` says that no further page can be loaded.
pub fn draw_title(pane: &Pane, build_title: Option<&str>, has_focus: bool, is_outdated: bool, buffer: &mut Buffer) {
    let (area, document) = (pane.area().unwrap_or_default(), pane.document());
    if !pane.is_drawn() {
        return TitleBar { name: "…", has_focus, ..TitleBar::default() }.draw(area, buffer);
    }
    let status = if is_outdated && !pane.is_up_to_date() { "(waiting)" } else { &document.status };
    let parts = [
        (build_title.unwrap_or_default(), theme::WARNING),
        (&document.subtitle, theme::STRONG),
        (document.warning.as_deref().unwrap_or_default(), theme::WARNING),
        (status, theme::FAINT),
    ];
    let parts = parts.into_iter().filter(|(text, _)| !text.is_empty());
    let mut details: Vec<_> = parts.map(|(text, style)| style_text(format!("{text} "), style)).collect();
    details.splice(..0, (has_focus && !details.is_empty()).then(|| style_text(" ", theme::PLAIN)));
    TitleBar { name: &document.title, details, position: format_position(pane), has_focus }.draw(area, buffer);
}

/// The cursor's row number and the row count, or an empty string if all rows fit.
pub fn format_position(pane: &Pane) -> String {
    let (viewport, document) = (pane.get_viewport(None), pane.document());
    let row = if document.is_message() { viewport.position.top_row } else { viewport.position.cursor_row };
    if document.len() > viewport.height { format!("{}/{}", row + 1, document.len()) } else { String::new() }
}

pub fn draw_rows(pane: &Pane, peer: Option<&PanePage>, annotations: PaneAnnotations, buffer: &mut Buffer) {
    let Some(area) = pane.area().filter(|_| pane.is_drawn()).map(get_body_area) else { return };
    let (page, visible_rows) = (pane.page(), pane.get_viewport(peer).list_visible_rows());
    let renderer = RowRenderer { pane, page, annotations, gutter: Gutter::new(pane.id(), page) };
    let arrow_cells = match renderer.gutter.arrow_width {
        0 => Vec::new(),
        _ => render_arrows(&renderer.list_arrows(&visible_rows, area.height), area.height as usize),
    };
    for visible in &visible_rows {
        let (highlighted, marks) = (page.rows.get(&visible.row), renderer.list_marks(visible.row));
        let styles = highlighted.map_or_default(|highlighted| renderer.list_styles(visible.row, highlighted, &marks));
        for index in 0..visible.height {
            let mut left = Line::from(renderer.render_gutter(visible.row, index == 0, &marks));
            left.extend(arrow_cells.get(visible.y + index).into_iter().flatten().cloned());
            let line = highlighted.zip(visible.segments.get(index));
            let text =
                line.map_or_default(|(highlighted, segment)| render_segment(highlighted.text(), segment, &styles));
            left.extend(renderer.add_frame(text, visible.row, index == 0, area.width));
            let role = (index + 1 == visible.height).then(|| renderer.render_note(visible.row, &marks)).flatten();
            draw_justified(left, Line::from_iter(role), get_row_area(area, visible.y + index), buffer);
        }
    }
}

/// Splits `segment` into runs of one style. Later entries of `styles` override earlier ones.
fn render_segment(text: &str, segment: &LineSegment, styles: &[(Span, Style)]) -> Vec<text::Span<'static>> {
    let bytes = &segment.bytes;
    let overlaps = |(span, _): &&(Span, Style)| span.range().start < bytes.end && bytes.start < span.range().end;
    let styles: Vec<_> = styles.iter().filter(overlaps).collect();
    let (mut runs, mut column) = (vec![text::Span::raw(" ".repeat(segment.indent))], segment.indent);
    for (offset, character) in text[bytes.clone()].char_indices() {
        let applicable = styles.iter().filter(|(span, _)| span.range().contains(&(bytes.start + offset)));
        let style = applicable.fold(theme::PLAIN, |style, (_, next)| style.patch(*next));
        let width = get_cell_width(character, column);
        if width > 0 && runs.last().is_none_or(|run| run.style != style) {
            runs.push(text::Span::styled(String::new(), style));
        }
        if let Some(run) = runs.last_mut() {
            let (character, count) = if character == '\t' { (' ', width) } else { (character, 1) };
            run.content.to_mut().extend(std::iter::repeat_n(character, count));
        }
        column += width;
    }
    runs
}

struct RowMark<'a> {
    mark: &'a FindingMark,
    finding: &'a Finding,
    is_current: bool,
}

struct RowRenderer<'a> {
    pane: &'a Pane,
    page: &'a PanePage,
    annotations: PaneAnnotations<'a>,
    gutter: Gutter,
}

impl RowRenderer<'_> {
    fn has_cursor(&self, row: usize) -> bool {
        self.annotations.has_focus && row == self.pane.cursor_row() && !self.page.document.is_message()
    }

    fn get_links(&self, row: usize) -> &[LinkedRow] {
        let links = &self.page.linked_rows;
        &links[links.partition_point(|link| link.row < row)..links.partition_point(|link| link.row <= row)]
    }

    /// The marks of the listed findings on `row`, in ascending priority.
    fn list_marks(&self, row: usize) -> Vec<RowMark<'_>> {
        let findings = self.annotations.findings;
        let marks = self.page.iter_row_marks(row).filter_map(|mark| {
            let is_current = Some(mark.finding) == findings.current_index();
            Some(RowMark { mark, finding: findings.get_listed(mark.finding)?, is_current })
        });
        marks.sorted_by_key(|entry| (entry.is_current, entry.finding.is_refuted(), entry.mark.span.is_some())).collect()
    }

    /// The gutter without its arrow columns.
    fn render_gutter(&self, row: usize, is_first_line: bool, marks: &[RowMark]) -> Vec<text::Span<'static>> {
        let document = &self.page.document;
        let cursor_sign = match self.get_links(row).first() {
            _ if self.has_cursor(row) && is_first_line => theme::CURSOR_SIGN,
            Some(link) if !link.is_recorded => theme::INFERRED_SIGN,
            Some(_) => theme::RECORDED_SIGN,
            None => " ",
        };
        let mut spans = vec![text::Span::styled(cursor_sign, theme::KEY)];
        if !is_first_line {
            spans.push(" ".repeat(self.gutter.width() - self.gutter.arrow_width - 1).into());
            return spans;
        }
        let finding_sign = marks.last().map(|entry| theme::get_finding_sign(entry.finding));
        let change_sign = match document.get_change(row) {
            RowChange::Added => ('+', theme::ADDED.bold()),
            RowChange::Removed => ('-', theme::REMOVED.bold()),
            _ if document.is_new(row) => ('•', theme::WARNING.bold()),
            RowChange::Same => (' ', theme::PLAIN),
        };
        let signs = [finding_sign.unwrap_or((' ', theme::PLAIN)), change_sign];
        let signs = signs.into_iter().take(1 + self.gutter.change_width);
        spans.extend(signs.map(|(sign, style)| text::Span::styled(sign.to_string(), style)));
        let number = document.get_gutter_number(row).map_or_default(|number| format!("{number} "));
        let style = if self.has_cursor(row) { theme::KEY } else { theme::FAINT };
        spans.push(text::Span::styled(format!("{number:>0$}", self.gutter.number_width), style));
        spans
    }

    /// In a graph, surrounds one line of `row` with the borders of its block and the edges beside it.
    fn add_frame(
        &self,
        text: Vec<text::Span<'static>>,
        row: usize,
        is_first_line: bool,
        pane_width: u16,
    ) -> Vec<text::Span<'static>> {
        let Some(layout) = self.page.document.graph() else { return text };
        let request = FrameRequest {
            row,
            is_first_line,
            width: self.pane.compute_text_width(pane_width),
            text_width: text.iter().map(text::Span::width).sum(),
            cursor_row: Some(self.pane.cursor_row()),
        };
        let render_cell =
            |(symbol, role): FrameCell| text::Span::styled(symbol.to_string(), theme::get_frame_style(role));
        let [left, right] = layout.render_frame(request).map(|cells| cells.into_iter().map(render_cell));
        left.chain(text).chain(right).collect()
    }

    /// The styled spans of a row, in ascending priority.
    fn list_styles(&self, row: usize, highlighted: &HighlightedRow, marks: &[RowMark]) -> Vec<(Span, Style)> {
        let (row_text, text) = (&highlighted.row_text, highlighted.text());
        let (whole_row, is_finding_selected) = (Span::new(0, text.len()), self.annotations.is_finding_selected);
        let mut styles: Vec<(Span, Style)> = match self.page.document.get_change(row) {
            RowChange::Added => vec![(whole_row, theme::ADDED)],
            RowChange::Removed => vec![(whole_row, theme::REMOVED)],
            RowChange::Same if self.page.is_row_without_code(row) => vec![(whole_row, theme::FAINT)],
            RowChange::Same if row_text.language == Language::Heading => vec![(whole_row, theme::STRONG)],
            RowChange::Same => {
                highlighted.token_classes.iter().map(|&(span, class)| (span, theme::get_token_style(class))).collect()
            }
        };
        let emphasis = if row_text.language == Language::Plain { theme::KEY } else { theme::CURSOR };
        styles.extend(row_text.emphasis.iter().map(|&span| (span, emphasis)));
        if self.has_cursor(row) || !self.get_links(row).is_empty() {
            styles.push((whole_row, theme::STRONG));
        }
        for &RowMark { mark, finding, is_current } in marks {
            let (_, style) = theme::get_finding_sign(finding);
            let style = match (is_finding_selected && is_current, mark.span) {
                // Reverse video denotes a change in a diff, and is too prominent for a multi-line insn.
                (true, span) if row_text.emphasis.is_empty() && (span.is_some() || !text.contains('\n')) => {
                    style.patch(theme::CURSOR)
                }
                (true, _) | (_, Some(_)) => style.underlined(),
                (false, None) => continue,
            };
            let span = mark.span.map_or(Some(whole_row), |span| row_text.content.find_rendered_span(span));
            styles.extend(span.map(|span| (span, style)));
        }
        let links = self.get_links(row).iter().filter(|_| !is_finding_selected);
        styles.extend(links.filter_map(|link| Some((row_text.content.find_rendered_span(link.span?)?, theme::LINKED))));
        styles.extend(self.annotations.search.find_matches(text).into_iter().map(|span| (span, theme::MATCH)));
        styles.extend(self.pane.token().filter(|_| self.has_cursor(row)).map(|span| (span, theme::TOKEN)));
        styles
    }

    /// The values that the row has assigned, or its role in the current finding.
    fn render_note(&self, row: usize, marks: &[RowMark]) -> Option<text::Span<'static>> {
        if let Some(values) = self.annotations.values {
            return Some(style_text(
                format!(" {} ", values.get(&self.page.document.get_item_ref(row)?)?),
                theme::ACCENT,
            ));
        }
        let role = marks.iter().filter(|entry| entry.is_current).find_map(|entry| entry.mark.role.as_ref())?;
        Some(style_text(format!(" {role} "), theme::FAINT.italic()))
    }

    /// Carry arrows, then the cursor's branches, then the other branches with a visible endpoint, shortest first.
    fn list_arrows(&self, visible_rows: &[VisibleRow], height: u16) -> Vec<GutterArrow> {
        let (Some(first), Some(last)) = (visible_rows.first(), visible_rows.last()) else { return Vec::new() };
        let to_line = |row: usize| match visible_rows.get(row.wrapping_sub(first.row)) {
            Some(visible) => visible.y as isize,
            None if row < first.row => -1,
            None => height as isize,
        };
        let is_visible = |row: usize| (first.row..=last.row).contains(&row);
        let branches = (self.page.branches.iter())
            .filter(|branch| is_visible(branch.from) || is_visible(branch.to))
            .map(|branch| (branch, self.has_cursor(branch.from) || self.has_cursor(branch.to)))
            .sorted_by_key(|&(branch, has_cursor)| (!has_cursor, branch.from.abs_diff(branch.to)))
            .map(|(branch, has_cursor)| {
                (branch.from, branch.to, if has_cursor { theme::ACCENT } else { theme::FAINT })
            });
        let trace = self.annotations.trace;
        let carries = trace.into_iter().flat_map(iter_carry_edges).filter_map(|(producer, consumer)| {
            let find_row = |step: usize| self.page.document.find_row(trace?.steps[step].item?);
            Some((find_row(producer)?, find_row(consumer)?, theme::CARRY)).filter(|(from, to, _)| from != to)
        });
        let arrows = carries.chain(branches);
        arrows.map(|(from, to, style)| GutterArrow { from: to_line(from), to: to_line(to), style }).collect()
    }
}
