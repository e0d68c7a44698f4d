//! A pane's state and its updates. Methods that depend on row heights take the page of the comparison's other side.

use std::ops::Range;
use std::sync::Arc;

use ratatui::layout::{Position, Rect};

use super::loader::{LoadRequest, PageSource};
use super::viewport::{Gutter, PanePosition, ScrollMode, Viewport};
use crate::session::document::{Document, PassView};
use crate::session::graph::{GraphLayout, GraphOptions};
use crate::session::selection::{FindingMarks, LinkResolution, Selection, iter_tokens};
use crate::session::{Finding, Unit};
use crate::text::Span;
use crate::tui::actions::{ActionResult, Direction, MotionUnit};
use crate::tui::jobs::{FunctionContext, JobKind, JobOutput, LoadedPage, PaneOutput, Scheduler};
use crate::tui::page::{CursorSnapshot, HighlightedRow, PaneContent, PaneId, PanePage};
use crate::tui::widgets::geometry::get_body_area;
use crate::tui::widgets::wrap::find_segment;

/// Rendered rows further than this many screens from the viewport are evicted.
const RETAINED_SCREEN_COUNT: usize = 3;
const WHEEL_ROW_COUNT: usize = 3;

pub struct Pane {
    id: PaneId,
    /// The requested content. `page` has the previous content until a job has loaded this one.
    content: PaneContent,
    page: PanePage,
    /// Whether `page` belongs to the open function and build. Otherwise it is not drawn.
    is_loaded: bool,
    /// Whether `page` is from another compilation of the same code. It is drawn until the next page replaces it.
    has_same_code: bool,
    position: PanePosition,
    /// Includes the title row. `None` while the pane is hidden.
    area: Option<Rect>,
    /// The same content in the previous build, against which changed rows are marked.
    previous_build: Option<Arc<Document>>,
    graph_options: GraphOptions,
    /// Whether the next counterparts of the selection leave the cursor where it is.
    holds_cursor: bool,
}

impl Pane {
    pub fn new(id: PaneId) -> Pane {
        let (content, page, position, graph_options) = Default::default();
        Pane {
            id,
            content,
            page,
            is_loaded: false,
            has_same_code: false,
            position,
            area: None,
            previous_build: None,
            graph_options,
            holds_cursor: false,
        }
    }

    pub fn id(&self) -> PaneId {
        self.id
    }

    pub fn content(&self) -> &PaneContent {
        &self.content
    }

    pub fn page(&self) -> &PanePage {
        &self.page
    }

    pub fn document(&self) -> &Arc<Document> {
        &self.page.document
    }

    pub fn is_loaded(&self) -> bool {
        self.is_loaded
    }

    pub fn is_drawn(&self) -> bool {
        self.is_loaded || self.has_same_code
    }

    /// Whether the page has the requested content.
    pub fn is_up_to_date(&self) -> bool {
        self.is_loaded && self.page.content == self.content
    }

    pub fn area(&self) -> Option<Rect> {
        self.area
    }

    pub fn contains(&self, position: Position) -> bool {
        self.area.is_some_and(|area| area.contains(position))
    }

    pub fn cursor_row(&self) -> usize {
        self.position.cursor_row
    }

    pub fn token(&self) -> Option<Span> {
        self.position.token
    }

    pub fn get_cursor_text(&self) -> Option<&str> {
        self.page.rows.get(&self.cursor_row()).map(HighlightedRow::text)
    }

    /// The token as a span of the dump item or source line.
    pub fn find_original_token(&self) -> Option<Span> {
        self.page.rows.get(&self.cursor_row())?.row_text.content.find_original_span(self.token()?)
    }

    pub fn get_selection(&self, original_token: Option<Span>) -> Selection {
        self.page.document.get_selection(self.cursor_row(), original_token)
    }

    pub fn snapshot_cursor(&self) -> CursorSnapshot {
        CursorSnapshot { pane: self.id, document: self.document().clone(), row: self.cursor_row(), token: self.token() }
    }

    pub fn compute_text_width(&self, pane_width: u16) -> usize {
        let right_padding = usize::from(self.id == PaneId::Overlay);
        (pane_width as usize).saturating_sub(Gutter::new(self.id, &self.page).width() + right_padding)
    }

    pub(super) fn get_viewport<'a>(&'a self, peer: Option<&'a PanePage>) -> Viewport<'a> {
        let area = self.area.unwrap_or_default();
        let (width, height) = (self.compute_text_width(area.width), get_body_area(area).height as usize);
        Viewport { page: &self.page, peer, position: self.position, width, height }
    }

    pub fn set_area(&mut self, area: Option<Rect>) {
        self.area = area;
    }

    pub fn set_content(&mut self, content: PaneContent) {
        if self.content != content {
            // Block numbers mean nothing at another pass.
            self.graph_options.folded_loops.clear();
            (self.content, self.previous_build, self.has_same_code) = (content, None, false);
        }
    }

    pub fn toggle_fold(&mut self) -> ActionResult {
        let layout = get_graph(&self.page)?;
        let row = layout.rows.get(self.position.cursor_row).ok_or("the function has no basic blocks")?;
        self.graph_options.toggle_loop(&layout.graph, row.node)
    }

    pub fn toggle_outline(&mut self) -> ActionResult {
        get_graph(&self.page).map(|_| self.graph_options.is_outline ^= true)
    }

    /// Switches to a new build. If `is_same_content`, the next page keeps the cursor and marks the changed rows.
    pub fn switch_build(&mut self, content: PaneContent, is_same_content: bool) {
        self.previous_build = (is_same_content && self.page.content == self.content).then(|| self.document().clone());
        (self.content, self.is_loaded, self.has_same_code) = (content, false, false);
    }

    /// Switches to another compilation of the same code. The next page keeps the cursor, the token and the marked rows.
    pub fn complete_build(&mut self, content: PaneContent) {
        self.has_same_code = self.is_up_to_date();
        if self.page.content == self.content {
            self.page.content = content.clone();
        }
        (self.content, self.is_loaded) = (content, false);
    }

    fn set_cursor(&mut self, row: usize, scroll_mode: ScrollMode) {
        let cursor_row = row.min(self.page.document.len().saturating_sub(1));
        self.position = PanePosition { cursor_row, token: None, scroll_mode, ..self.position };
    }

    pub fn jump_to(&mut self, row: usize, token: Option<Span>) {
        self.set_cursor(row, ScrollMode::Reveal(row));
        self.position.token = token;
    }

    pub fn clear_token(&mut self) {
        self.set_cursor(self.cursor_row(), ScrollMode::FollowCursor);
    }

    pub fn copy_position(&mut self, leader: &Pane) {
        self.position = PanePosition { token: None, ..leader.position };
    }

    /// Returns whether the cursor now selects something else, as opposed to the pane having only scrolled.
    pub fn move_cursor(&mut self, unit: MotionUnit, direction: Direction, peer: Option<&PanePage>) -> bool {
        let (viewport, row_count) = (self.get_viewport(peer), self.page.document.len());
        let PanePosition { cursor_row, top_row, .. } = self.position;
        let last_visible_row = viewport.list_visible_rows().last().map_or(top_row, |visible| visible.row);
        let page_distance = (last_visible_row - top_row).max(1);
        let row = match unit {
            MotionUnit::Token => return self.move_token(direction),
            MotionUnit::End => direction.step_clamped(0, usize::MAX, row_count),
            MotionUnit::Line | MotionUnit::Page if self.page.document.is_message() => {
                self.scroll_rows(direction, if unit == MotionUnit::Line { 1 } else { page_distance });
                return false;
            }
            MotionUnit::Line => match find_adjacent_line(&viewport, direction) {
                Some(first_character) => {
                    self.position.token = Some(first_character);
                    return false;
                }
                None => direction.step_clamped(cursor_row.clamp(top_row, last_visible_row), 1, row_count),
            },
            MotionUnit::Page => {
                self.position.top_row = direction.step_clamped(top_row, page_distance, row_count);
                direction.step_clamped(cursor_row, page_distance, row_count)
            }
        };
        self.set_cursor(row, ScrollMode::FollowCursor);
        true
    }

    /// Moving past the first or last token selects the whole row again.
    fn move_token(&mut self, direction: Direction) -> bool {
        let (Some(text), current) = (self.get_cursor_text(), self.token()) else { return false };
        self.position.token = match direction {
            Direction::Forward => iter_tokens(text).find(|token| current.is_none_or(|at| token.start > at.start)),
            Direction::Backward => {
                iter_tokens(text).take_while(|token| current.is_none_or(|at| token.start < at.start)).last()
            }
        };
        self.position.scroll_mode = ScrollMode::FollowCursor;
        true
    }

    fn scroll_rows(&mut self, direction: Direction, row_count: usize) {
        self.position.top_row = direction.step_clamped(self.position.top_row, row_count, self.page.document.len());
        self.position.scroll_mode = ScrollMode::Manual;
    }

    pub fn handle_wheel(&mut self, direction: Direction) {
        self.scroll_rows(direction, WHEEL_ROW_COUNT);
    }

    /// Returns whether there is a row at `position`.
    pub fn handle_click(&mut self, position: Position, peer: Option<&PanePage>) -> bool {
        let Some(body) = self.area.map(get_body_area).filter(|body| body.contains(position)) else { return false };
        let (y, rows) = ((position.y - body.y) as usize, self.get_viewport(peer).list_visible_rows());
        let Some(clicked) = rows.iter().find(|visible| y < visible.y + visible.height) else { return false };
        let frame_width = self.document().graph().map_or(0, |layout| layout.measure_text(clicked.row, 0).0);
        let column =
            ((position.x - body.x) as usize).checked_sub(Gutter::new(self.id, &self.page).width() + frame_width);
        let token = column.and_then(|column| {
            let text = self.page.rows.get(&clicked.row)?.text();
            let offset = clicked.segments.get(y - clicked.y)?.find_offset(text, column);
            iter_tokens(text).find(|token| token.range().contains(&offset))
        });
        self.set_cursor(clicked.row, ScrollMode::Manual);
        self.position.token = token;
        true
    }

    pub fn update_scroll(&mut self, peer: Option<&PanePage>) {
        if self.is_loaded && self.area.is_some() {
            self.position.top_row = self.get_viewport(peer).compute_top_row();
        }
    }

    /// Whether the next page shows the same code again: rebuilt, in another format, or after another pass.
    fn is_continuation(&self, unit: &Unit) -> bool {
        let (next, current) = (&self.content, &self.page.content);
        let get_level = |content: &PaneContent| Some(unit.pass(content.get_pass()?).level);
        let is_code = |content: &PaneContent| !matches!(content.get_view(), Some(PassView::Log | PassView::Nodes));
        let is_same_level = self.is_loaded && get_level(next).is_some() && get_level(next) == get_level(current);
        let opens_at_first_change =
            next != current && matches!(next, PaneContent::Pass(_, PassView::Diff) | PaneContent::Comparison(_));
        self.previous_build.is_some()
            || self.has_same_code
            || is_same_level && is_code(next) && is_code(current) && !opens_at_first_change
    }

    pub fn request_page(&self, source: PageSource, scheduler: &mut Scheduler) {
        if self.content == PaneContent::Empty || self.id.get_peer().is_some() && source.comparison.is_none() {
            return;
        }
        let key = (&self.content, source.display, &self.graph_options);
        let request = LoadRequest {
            pane: self.id,
            content: self.content.clone(),
            graph_options: self.graph_options.clone(),
            previous_build: self.previous_build.clone(),
            has_same_code: self.has_same_code,
            replaced: self
                .is_continuation(source.function.unit())
                .then(|| (self.document().clone(), self.cursor_row())),
            source,
        };
        scheduler.submit_once(JobKind::Page(self.id), key, move |_| request.load_page());
    }

    /// Requests the visible rows, or once those are rendered the adjacent ones, and evicts distant rows.
    pub fn request_rows(&mut self, scheduler: &mut Scheduler) {
        if !self.is_loaded || self.area.is_none() {
            return;
        }
        let [visible, adjacent, retained] =
            [0, 1, RETAINED_SCREEN_COUNT].map(|screen_count| self.get_viewport(None).get_row_range(screen_count));
        self.page.rows.retain(|row, _| retained.contains(row));
        let list_missing =
            |rows: Range<usize>| rows.filter(|row| !self.page.rows.contains_key(row)).collect::<Vec<_>>();
        let (kind, rows) = match list_missing(visible) {
            rows if !rows.is_empty() => (JobKind::VisibleRows(self.id), rows),
            _ if scheduler.is_pending(JobKind::PrefetchedRows(self.id)) => return,
            _ => (JobKind::PrefetchedRows(self.id), list_missing(adjacent)),
        };
        let (id, document) = (self.id, self.document().clone());
        if !rows.is_empty() {
            scheduler.submit_once(kind, rows.clone(), move |is_cancelled| {
                let rows = rows.into_iter().take_while(|_| !is_cancelled());
                let rendered = rows.map(|row| (row, HighlightedRow::render(&document, row)));
                JobOutput::Pane(id, PaneOutput::Rows(kind, rendered.collect()))
            });
        }
    }

    /// Ignores `marks` if the pane has loaded another document since they were requested.
    pub fn set_marks(&mut self, document: &Arc<Document>, marks: FindingMarks) {
        if Arc::ptr_eq(self.document(), document) {
            self.page.marks = Some(marks);
        }
    }

    pub fn request_links(
        &self,
        context: FunctionContext,
        selection: Selection,
        findings: Arc<[Finding]>,
        scheduler: &mut Scheduler,
    ) {
        let (id, document) = (self.id, self.document().clone());
        scheduler.submit_once(JobKind::Links(id), selection.clone(), move |_| {
            let links = context.session.resolve_selection(&context.function, &selection, &findings, &document);
            JobOutput::Pane(id, PaneOutput::Links(links))
        });
    }

    pub fn request_branches(&self, scheduler: &mut Scheduler) {
        let (id, document) = (self.id, self.document().clone());
        scheduler.submit_once(JobKind::Branches(id), (), move |_| {
            JobOutput::Pane(id, PaneOutput::Branches(document.find_branches()))
        });
    }

    pub fn apply_output(&mut self, output: PaneOutput, scheduler: &mut Scheduler) {
        match output {
            PaneOutput::Page(page) => {
                self.replace_page(page);
                scheduler.cancel_matching(|kind| kind.depends_on_page(self.id));
            }
            PaneOutput::Rows(kind, rows) => {
                // The same rows are requested again after they have been evicted.
                scheduler.cancel(kind);
                self.page.rows.extend(rows);
            }
            PaneOutput::Links(LinkResolution::Rows(rows)) => self.page.linked_rows = rows,
            PaneOutput::Links(LinkResolution::OtherFile(file)) => {
                self.page.linked_rows.clear();
                self.set_content(PaneContent::Source(Some(file.as_str().into())));
            }
            PaneOutput::Branches(branches) => self.page.branches = branches,
        }
    }

    fn replace_page(&mut self, page: LoadedPage) {
        let LoadedPage { content, document, cursor_row, is_continuation, is_at_change } = page;
        self.holds_cursor = is_at_change;
        (self.page, self.is_loaded) = (PanePage { content, document, ..PanePage::default() }, true);
        let previous = self.position;
        if std::mem::take(&mut self.has_same_code) && cursor_row == previous.cursor_row {
            return;
        }
        if is_continuation {
            // The cursor keeps its height on the screen.
            let is_manual = previous.scroll_mode == ScrollMode::Manual;
            self.set_cursor(cursor_row, if is_manual { ScrollMode::Manual } else { ScrollMode::FollowCursor });
            self.position.top_row = (previous.top_row + self.cursor_row()).saturating_sub(previous.cursor_row);
        } else {
            // Declarations scroll out of view if the code does not fit.
            self.jump_to(cursor_row, None);
            self.position.top_row = cursor_row.saturating_sub(1);
        }
    }

    /// Moves the cursor to the selection's counterparts, and scrolls to them.
    pub fn reveal_linked_rows(&mut self) {
        let linked_rows = &self.page.linked_rows;
        let holds_cursor = std::mem::take(&mut self.holds_cursor);
        let (Some(first), Some(last), false) = (linked_rows.first(), linked_rows.last(), holds_cursor) else { return };
        // The title and the edges of a basic block select one of its statements.
        let document = &self.page.document;
        let target =
            document.get_target(self.cursor_row()).filter(|_| document.get_item_ref(self.cursor_row()).is_none());
        if target.and_then(|target| document.find_row(target.item)) == Some(first.row) && first.row == last.row {
            return;
        }
        if !linked_rows.iter().any(|linked| linked.row == self.cursor_row()) {
            self.set_cursor(first.row, ScrollMode::Reveal(last.row));
        } else if first.row != last.row || self.position.scroll_mode == ScrollMode::Manual {
            self.position.scroll_mode = ScrollMode::Reveal(last.row);
        }
    }
}

fn get_graph(page: &PanePage) -> Result<&GraphLayout, String> {
    page.document.graph().ok_or_else(|| "this key applies to the graph; B shows it".into())
}

/// In a cursor row that is taller than the viewport, the first character of the next screen line in `direction`.
fn find_adjacent_line(viewport: &Viewport, direction: Direction) -> Option<Span> {
    let PanePosition { cursor_row, token, .. } = viewport.position;
    let segments = viewport.wrap_row(cursor_row);
    let current = token.map_or(0, |token| find_segment(&segments, token.start as usize));
    let next = direction.step_clamped(current, 1, segments.len());
    let start = segments.get(next).filter(|_| segments.len() > viewport.height && next != current)?.bytes.start;
    let character = viewport.page.rows.get(&cursor_row)?.text()[start..].chars().next()?;
    Some(Span::new(start, start + character.len_utf8()))
}
