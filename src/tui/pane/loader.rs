//! The job that builds a pane's document.

use std::sync::Arc;

use crate::session::Function;
use crate::session::document::Document;
use crate::session::graph::GraphOptions;
use crate::session::overview::BuildComparison;
use crate::session::render::DisplayOptions;
use crate::tui::jobs::{JobOutput, LoadedPage, PaneOutput};
use crate::tui::page::{PaneContent, PaneId};

/// The inputs of a page that do not belong to the pane.
pub struct PageSource {
    pub function: Function,
    /// Required by the two sides of a comparison.
    pub comparison: Option<BuildComparison>,
    pub display: DisplayOptions,
    /// Whether the dump files were checked for changes just now, when the function was opened.
    pub is_validated: bool,
}

pub struct LoadRequest {
    pub pane: PaneId,
    pub source: PageSource,
    pub content: PaneContent,
    pub graph_options: GraphOptions,
    /// The same content in the previous build, against which changed rows are marked.
    pub previous_build: Option<Arc<Document>>,
    /// Whether `replaced` is from another compilation of the same code.
    pub has_same_code: bool,
    /// The document that the new one continues, with its cursor row.
    pub replaced: Option<(Arc<Document>, usize)>,
}

impl LoadRequest {
    pub fn load_page(self) -> JobOutput {
        let (mut document, default_row) = self.build_document();
        let replaced_alignment = self.replaced.as_ref().and_then(|(replaced, _)| document.align_with(replaced));
        let mapped_row = Option::zip(replaced_alignment.as_ref(), self.replaced.as_ref())
            .and_then(|(alignment, (_, row))| alignment.map_row(*row));
        let same_rows =
            self.replaced.as_ref().filter(|(replaced, _)| self.has_same_code && replaced.len() == document.len());
        let mapped_row = same_rows.map(|(_, row)| *row).or(mapped_row);
        let build_alignment = self.previous_build.as_ref().and_then(|previous| match &self.replaced {
            // Directly after a rebuild they are one document, and a second diff would delay the frame.
            Some((replaced, _)) if Arc::ptr_eq(replaced, previous) => replaced_alignment,
            _ => document.align_with(previous),
        });
        build_alignment.iter().for_each(|alignment| document.mark_changes(alignment));
        if !self.source.is_validated && self.source.function.unit().is_outdated() {
            return JobOutput::DumpsChanged;
        }
        let get_pass = |document: &Document| document.get_function_and_pass().map(|(_, pass)| pass);
        let is_at_change = document.graph().is_some()
            && document.has_changes()
            && self.previous_build.is_none()
            && !self.has_same_code
            && self
                .replaced
                .as_ref()
                .is_none_or(|(replaced, _)| get_pass(replaced) != get_pass(&document) || !replaced.has_changes());
        let page = LoadedPage {
            content: self.content,
            document: Arc::new(document),
            cursor_row: mapped_row.filter(|_| !is_at_change).unwrap_or(default_row),
            is_continuation: self.replaced.is_some() && !is_at_change,
            is_at_change,
        };
        JobOutput::Pane(self.pane, PaneOutput::Page(page))
    }

    /// The document, and the default row for its cursor.
    fn build_document(&self) -> (Document, usize) {
        let PageSource { function, comparison, display, .. } = &self.source;
        match (&self.content, comparison) {
            (PaneContent::Source(file), _) => Document::from_source(function, file.as_deref()),
            (PaneContent::Pass(pass, view), _)
                if view.is_graph()
                    && let Some(graph) =
                        Document::from_graph(function, *pass, view.is_diff(), &self.graph_options, *display) =>
            {
                graph
            }
            (PaneContent::Pass(pass, view), _) => Document::from_pass(function, *pass, *view, *display),
            (PaneContent::Comparison(pass), Some(comparison)) => {
                Document::from_comparison(function, *pass, comparison, self.pane == PaneId::Baseline, *display)
            }
            (PaneContent::Missing(level), _) => (Document::from_missing_level(function, *level), 0),
            (PaneContent::Empty | PaneContent::Comparison(_), _) => (Document::default(), 0),
        }
    }
}
