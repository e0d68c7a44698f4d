//! A popup list of functions, passes, findings or units that is filtered as the user types.

use std::cmp::Reverse;
use std::ops::Range;

use itertools::Itertools;
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position, Rect};
use ratatui::text::{Line, Span};

use super::catalog::FunctionCatalog;
use super::size_columns::SizeColumns;
use crate::session::{Function, FunctionSize, Kind, PassId};
use crate::tui::actions::{Action, Direction, MotionUnit, edit_text, find_action};
use crate::tui::key::Key;
use crate::tui::widgets::geometry::{center_window, get_body_area, get_popup_bounds, get_row_area, split_off_bottom};
use crate::tui::widgets::text::{
    draw_justified, draw_line, draw_paragraph, draw_popup_border, render_cursor_sign, style_text,
};
use crate::tui::widgets::theme;

const MAX_LABEL_WIDTH: usize = 48;
const MAX_ROW_COUNT: u16 = 25;
/// The border and the query.
const CHROME_HEIGHT: u16 = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PickerKind {
    Functions,
    Passes,
    Findings,
    Units,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PickerChoice {
    /// An index in the catalog.
    Function(usize),
    Pass(PassId),
    /// A function, and an index in its findings.
    Finding(Function, usize),
    /// An index in the project.
    Unit(usize),
}

pub struct PickerItem {
    pub choice: PickerChoice,
    pub label: String,
    /// Shown after the label, and searched with it.
    pub detail: String,
    pub finding_kinds: Vec<Kind>,
    pub size: Option<FunctionSize>,
    /// Shown below the list while the item has the cursor.
    pub description: Option<&'static str>,
    /// Listed only in the wide scope, or if the query matches it.
    pub is_secondary: bool,
    /// A function without code of its own, which follows the others that match as well.
    pub is_inlined: bool,
}

/// What an input to the picker requires of its owner.
pub enum PickerEvent {
    Accept(PickerChoice),
    Cancel,
    ScopeChanged,
}

pub struct Picker {
    kind: PickerKind,
    /// Whether the scope is every dump, or the whole unit's findings.
    has_wide_scope: bool,
    query: String,
    items: Vec<PickerItem>,
    /// The indices of the items that match the query, in display order.
    matches: Vec<usize>,
    /// An index in `matches`.
    cursor: usize,
    /// Whether the user has moved the cursor since the query changed.
    is_cursor_moved: bool,
    size_columns: SizeColumns,
    area: Rect,
}

impl Picker {
    pub fn new(kind: PickerKind) -> Picker {
        let (query, items, matches, size_columns, area) = Default::default();
        Picker {
            kind,
            has_wide_scope: kind == PickerKind::Findings,
            query,
            items,
            matches,
            cursor: 0,
            is_cursor_moved: false,
            size_columns,
            area,
        }
    }

    pub fn kind(&self) -> PickerKind {
        self.kind
    }

    pub fn has_wide_scope(&self) -> bool {
        self.has_wide_scope
    }

    fn get_choice(&self, position: usize) -> Option<PickerChoice> {
        Some(self.items[*self.matches.get(position)?].choice.clone())
    }

    /// For items that identify something else from now on.
    pub fn reset_cursor(&mut self) {
        self.is_cursor_moved = false;
    }

    /// The cursor stays on the item that the user moved it to, and otherwise goes to the best match or `default_choice`.
    pub fn set_items(&mut self, items: Vec<PickerItem>, default_choice: Option<PickerChoice>) {
        let choice = self
            .get_choice(self.cursor)
            .filter(|_| self.is_cursor_moved)
            .or(default_choice.filter(|_| self.query.is_empty()));
        let choice = choice.filter(|_| self.is_cursor_moved || self.size_columns.order.is_none());
        self.items = items;
        self.size_columns.select_columns(self.items.iter().filter_map(|item| item.size.as_ref()));
        self.filter_items();
        let position = self.matches.iter().position(|&index| Some(&self.items[index].choice) == choice.as_ref());
        self.cursor = position.unwrap_or(self.cursor);
    }

    /// Functions and units are matched fuzzily and ranked. Passes and findings keep their order.
    fn filter_items(&mut self) {
        let is_ranked = matches!(self.kind, PickerKind::Functions | PickerKind::Units);
        let atom_kind = if is_ranked { AtomKind::Fuzzy } else { AtomKind::Substring };
        let pattern = Pattern::new(&self.query, CaseMatching::Smart, Normalization::Smart, atom_kind);
        let (mut matcher, mut buffer) = (Matcher::new(Config::DEFAULT), Vec::new());
        let includes_secondary = self.has_wide_scope || !self.query.is_empty();
        let mut scores: Vec<(usize, u32)> = (self.items.iter().enumerate())
            .filter(|(_, item)| includes_secondary || !item.is_secondary)
            .filter_map(|(index, item)| {
                let text = format!("{} {}", item.label, item.detail);
                Some((index, pattern.score(Utf32Str::new(&text, &mut buffer), &mut matcher)?))
            })
            .collect();
        if is_ranked && !self.query.is_empty() {
            scores.sort_by_key(|&(index, score)| {
                let item = &self.items[index];
                (item.is_secondary, Reverse(score), item.is_inlined, item.label.len())
            });
        }
        if let Some(column) = self.size_columns.order {
            scores.sort_by_key(|&(index, _)| {
                Reverse(self.items[index].size.as_ref().and_then(|it| column.get_value(it)))
            });
        }
        self.matches = scores.into_iter().map(|(index, _)| index).collect();
        let best_match = self.matches.iter().map(|&index| &self.items[index]).position_min_by_key(|item| {
            let lacks_prefix = self.kind == PickerKind::Passes && !item.label.starts_with(&self.query);
            let has_name = item.label.strip_prefix(&self.query).is_some_and(|it| it.is_empty() || it.starts_with('('));
            (!has_name, item.is_secondary, has_name && item.is_inlined, lacks_prefix)
        });
        self.cursor = best_match.unwrap_or(0);
    }

    pub fn handle_key(&mut self, key: Key) -> Option<PickerEvent> {
        if edit_text(&mut self.query, key) {
            self.reset_cursor();
            self.filter_items();
            return None;
        }
        match find_action(key)? {
            Action::Follow => self.get_choice(self.cursor).map(PickerEvent::Accept),
            Action::CycleOrder => {
                self.size_columns.cycle_order();
                self.reset_cursor();
                self.filter_items();
                None
            }
            Action::Close => Some(PickerEvent::Cancel),
            Action::CycleFocus(_) => {
                self.has_wide_scope ^= true;
                Some(PickerEvent::ScopeChanged)
            }
            Action::Move(unit, direction) if unit != MotionUnit::Token => {
                self.move_cursor(direction, unit.to_list_distance());
                None
            }
            _ => None,
        }
    }

    pub fn move_cursor(&mut self, direction: Direction, distance: usize) {
        self.cursor = direction.step_clamped(self.cursor, distance, self.matches.len());
        self.is_cursor_moved = true;
    }

    pub fn handle_click(&self, position: Position) -> Option<PickerEvent> {
        if !self.area.contains(position) {
            return Some(PickerEvent::Cancel);
        }
        let line = position.y.checked_sub(self.get_list_area().y)?;
        self.get_choice(self.get_window().nth(line as usize)?).map(PickerEvent::Accept)
    }

    /// The size depends on the number of items and not of matches, so it is stable while the user types.
    pub fn arrange(&mut self, screen: Rect) {
        let bounds = get_popup_bounds(screen.inner(Margin::new(0, 1)));
        let list_height = self.items.len().clamp(5, MAX_ROW_COUNT.into()) as u16;
        let height = bounds.height.min(list_height + CHROME_HEIGHT + self.get_description_height());
        let y = bounds.y + bounds.height.saturating_sub(MAX_ROW_COUNT + CHROME_HEIGHT) / 3;
        self.area = Rect { y, height, ..bounds };
    }

    fn get_list_area(&self) -> Rect {
        let mut area = get_body_area(self.area.inner(Margin::new(1, 1)));
        split_off_bottom(&mut area, self.get_description_height());
        area
    }

    fn get_description_height(&self) -> u16 {
        if self.kind == PickerKind::Passes { 2 } else { 0 }
    }

    fn get_window(&self) -> Range<usize> {
        center_window(self.cursor, self.matches.len(), self.get_list_area().height as usize)
    }

    pub fn get_visible_indices(&self) -> &[usize] {
        &self.matches[self.get_window()]
    }

    /// Returns the position of the text cursor.
    pub fn draw(&self, catalog: &FunctionCatalog, is_loading: bool, buffer: &mut Buffer) -> Position {
        let (title, hint) = match (self.kind, self.has_wide_scope) {
            (PickerKind::Functions, _) if !self.items.iter().any(|item| item.is_secondary) => ("Functions", ""),
            (PickerKind::Functions, false) => ("Functions", "tab: also those of headers that have no code"),
            (PickerKind::Functions, true) => ("Every function", "tab: without those of headers that have no code"),
            (PickerKind::Units, _) => ("Units", "enter: compile and open"),
            (PickerKind::Passes, false) => ("Passes that changed the function", "tab: every dump"),
            (PickerKind::Passes, true) => ("Every dump", "tab: only those that changed the function"),
            (PickerKind::Findings, false) => ("Findings of the function", "tab: of the whole unit"),
            (PickerKind::Findings, true) => ("Findings of the unit", "tab: of this function"),
        };
        draw_popup_border(title, hint, self.area, buffer);
        let query_area = get_row_area(self.area.inner(Margin::new(1, 1)), 0);
        let query_area = self.draw_size_columns(self.size_columns.render_titles(), query_area, buffer);
        let mut query = Line::from(vec![style_text(" › ", theme::KEY), style_text(&self.query, theme::STRONG)]);
        let text_cursor = Position::new(query_area.x.saturating_add(query.width() as u16), query_area.y);
        query.extend(self.query.is_empty().then(|| style_text("type to filter", theme::FAINT)));
        let count = style_text(format!("{}/{} ", self.matches.len(), self.items.len()), theme::FAINT);
        draw_justified(query, count.into(), query_area, buffer);

        let items = self.get_visible_indices().iter().map(|&index| &self.items[index]);
        let label_width = items.clone().map(|item| Span::raw(&item.label).width()).max().unwrap_or(0);
        for ((position, item), area) in self.get_window().zip(items).zip(self.get_list_area().rows()) {
            let left = render_item(item, position == self.cursor, label_width.min(MAX_LABEL_WIDTH));
            let area = self.draw_size_columns(self.size_columns.render_sizes(item.size.as_ref()), area, buffer);
            let summary = render_summary(item, catalog, false);
            let fits = left.width() + summary.width() < area.width as usize;
            draw_justified(left, if fits { summary } else { render_summary(item, catalog, true) }, area, buffer);
        }
        let description = self.matches.get(self.cursor).and_then(|&index| self.items[index].description);
        let area = split_off_bottom(&mut self.area.inner(Margin::new(2, 1)), self.get_description_height());
        draw_paragraph(Vec::from_iter(description.map(|text| style_text(text, theme::ACCENT).into())), area, buffer);
        if self.matches.is_empty() && !is_loading {
            draw_line(style_text("   no matches", theme::FAINT), self.get_list_area(), buffer);
        }
        text_cursor
    }

    /// Draws `cells` at the right end of `row`, and returns the rest of it.
    fn draw_size_columns(&self, cells: Line<'static>, row: Rect, buffer: &mut Buffer) -> Rect {
        let width = (self.size_columns.width() as u16).min(row.width / 3);
        draw_line(cells, Rect { x: row.right() - width, width, ..row }, buffer);
        Rect { width: row.width - width, ..row }
    }

    pub fn has_sizes(&self) -> bool {
        self.size_columns.width() > 0
    }
}

fn render_item(item: &PickerItem, is_at_cursor: bool, label_width: usize) -> Line<'static> {
    let style = match (is_at_cursor, item.is_secondary) {
        (true, _) => theme::KEY.reversed(),
        (false, true) => theme::FAINT,
        (false, false) => theme::PLAIN,
    };
    let mut line = Line::from(render_cursor_sign(is_at_cursor));
    line.push_span(style_text(format!(" {:label_width$} ", item.label), style));
    let signs = item.finding_kinds.iter().map(|&kind| theme::get_kind_sign(kind));
    line.extend(signs.map(|(sign, style)| style_text(sign.to_string(), style)));
    let padding = " ".repeat(3usize.saturating_sub(item.finding_kinds.len()));
    line.push_span(style_text(padding + &item.detail, theme::FAINT));
    line
}

/// A function's finding counts by kind, and the first pass at which it differs from the baseline build.
/// `is_abbreviated` replaces the name of each kind with its letter.
fn render_summary(item: &PickerItem, catalog: &FunctionCatalog, is_abbreviated: bool) -> Line<'static> {
    let PickerChoice::Function(index) = item.choice else { return Line::default() };
    let Some(summary) = catalog.get_summary(index) else { return style_text("… ", theme::FAINT).into() };
    let kinds = summary.findings.iter().map(|finding| (finding.kind, finding.is_refuted)).sorted().dedup_with_count();
    let counts = kinds.map(|(count, (kind, is_refuted))| {
        let (sign, style) = theme::get_kind_sign(kind);
        let (prefix, style) = if is_refuted { ("refuted ", theme::FAILURE) } else { ("", style) };
        let text = if is_abbreviated { format!("{prefix}{count}{sign} ") } else { format!("{count} {prefix}{kind}  ") };
        style_text(text, style.not_bold())
    });
    counts.chain(summary.divergent_pass.iter().map(|pass| style_text(format!("≠ {pass} "), theme::WARNING))).collect()
}
