//! What a pane shows: its content, and the page that a worker has loaded for that content.

use std::cell::Cell;
use std::sync::Arc;

use compact_str::CompactString;
use rustc_hash::FxHashMap;

use super::widgets::highlight::highlight_text;
use super::widgets::syntaxes::HighlightClass;
use crate::session::document::{Document, PassView, RowText};
use crate::session::navigate::BranchArrow;
use crate::session::selection::{FindingMark, FindingMarks, LinkedRow};
use crate::session::{Level, PassId};
use crate::text::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum PaneId {
    Source,
    Generic,
    Gimple,
    Rtl,
    /// This build's side of a comparison.
    Primary,
    /// The `--against` build's side of a comparison.
    Baseline,
    /// The popup with the help, an explanation or an error.
    Overlay,
}

impl PaneId {
    /// Each level with the pane that shows it by default. Assembly shares the RTL pane.
    pub const LEVEL_PANES: [(PaneId, Level); 3] =
        [(PaneId::Generic, Level::Generic), (PaneId::Gimple, Level::Gimple), (PaneId::Rtl, Level::Rtl)];

    pub fn from_level(level: Level) -> PaneId {
        Self::LEVEL_PANES.iter().find(|(_, pane_level)| *pane_level == level).map_or(PaneId::Rtl, |(id, _)| *id)
    }

    /// The other side of a comparison.
    pub fn get_peer(self) -> Option<PaneId> {
        match self {
            PaneId::Primary => Some(PaneId::Baseline),
            PaneId::Baseline => Some(PaneId::Primary),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum PaneContent {
    #[default]
    Empty,
    /// A file as the dumps spell it, or by default the file that defines the function.
    Source(Option<CompactString>),
    Pass(PassId, PassView),
    /// One side of the comparison of two builds, at this build's pass.
    Comparison(PassId),
    /// The reason why there is no dump of this level.
    Missing(Level),
}

impl PaneContent {
    pub fn get_pass(&self) -> Option<PassId> {
        match self {
            PaneContent::Pass(pass, _) | PaneContent::Comparison(pass) => Some(*pass),
            _ => None,
        }
    }

    pub fn get_view(&self) -> Option<PassView> {
        match self {
            PaneContent::Pass(_, view) => Some(*view),
            _ => None,
        }
    }
}

/// A row with its syntax highlighting.
pub struct HighlightedRow {
    pub row_text: RowText,
    pub token_classes: Vec<(Span, HighlightClass)>,
    /// The latest width at which the row was wrapped, with its number of screen lines.
    pub line_count: Cell<Option<(usize, usize)>>,
}

impl HighlightedRow {
    pub fn render(document: &Document, row: usize) -> HighlightedRow {
        let row_text = document.render_styled_row(row);
        let token_classes = highlight_text(row_text.content.text(), row_text.language);
        HighlightedRow { row_text, token_classes, line_count: Cell::default() }
    }

    pub fn text(&self) -> &str {
        self.row_text.content.text()
    }
}

/// A loaded document, with the data that jobs have computed for its rows so far.
#[derive(Default)]
pub struct PanePage {
    pub content: PaneContent,
    pub document: Arc<Document>,
    /// Only the rows in and near the viewport.
    pub rows: FxHashMap<usize, HighlightedRow>,
    pub marks: Option<FindingMarks>,
    /// The counterparts of the selection, sorted by row.
    pub linked_rows: Vec<LinkedRow>,
    pub branches: Vec<BranchArrow>,
}

impl PanePage {
    pub fn iter_row_marks(&self, row: usize) -> impl Iterator<Item = &FindingMark> {
        self.marks.iter().filter_map(move |marks| marks.by_row.get(&row)).flatten()
    }

    pub fn is_row_without_code(&self, row: usize) -> bool {
        self.marks.as_ref().is_some_and(|marks| marks.rows_without_code.contains(&row))
    }
}

/// A copy of a pane's cursor that a job can use.
pub struct CursorSnapshot {
    pub pane: PaneId,
    pub document: Arc<Document>,
    pub row: usize,
    /// A span of the row's rendered text.
    pub token: Option<Span>,
}
