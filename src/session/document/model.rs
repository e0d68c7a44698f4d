//! The document type and access to its rows.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use compact_str::CompactString;
use rustc_hash::{FxHashMap, FxHashSet};

use super::row::{DocumentItem, DocumentRow, Language, RowChange, RowContent, RowTarget, RowText, TextRow};
use super::tree_view::render_statement_tree;
use crate::correlate::change::diff_words;
use crate::database::{Function, ItemRef, PassId};
use crate::ir::Body;
use crate::session::graph::GraphLayout;
use crate::session::render::{DisplayOptions, render_graph_item, render_item};
use crate::syntax::{FunctionDump, ItemKind, Level};
use crate::text::{MappedText, SourceFile, Span};

/// The text of a document whose rows are lines.
pub(super) struct DocumentFile {
    pub source: Arc<SourceFile>,
    pub language: Language,
    /// The file's name in source locations, if it is a source of the compilation.
    pub location_name: Option<CompactString>,
}

#[derive(Default)]
pub struct Document {
    pub title: String,
    pub subtitle: String,
    pub status: String,
    /// Why the content may be wrong, such as a source file that may have changed since the compilation.
    pub warning: Option<String>,
    /// Empty if the document has a `file`.
    pub(super) rows: Vec<DocumentRow>,
    /// The function and pass, if the document shows exactly one.
    pub(super) origin: Option<(Function, PassId)>,
    /// If there is an `origin`, the first is its dump: the primary dump.
    pub(super) dumps: Vec<(PassId, Arc<FunctionDump>)>,
    /// The original item of each dump, if the dumps are single-item excerpts.
    pub(super) excerpt_origins: Vec<ItemRef>,
    pub(super) file: Option<DocumentFile>,
    pub(super) text_rows: Vec<TextRow>,
    /// The items of the primary dump that have no row of their own, with the text row that stands for them.
    pub(super) folded_items: Vec<(Range<usize>, usize)>,
    /// The values of the literals that the instructions of the primary dump use, by item.
    pub(super) operand_values: FxHashMap<usize, String>,
    /// Its rows are those of the document.
    pub(super) graph: Option<GraphLayout>,
    pub(super) display: DisplayOptions,
    pub(super) is_tree_view: bool,
    /// The rows that differ from the previous build.
    pub(super) new_rows: FxHashSet<usize>,
    pub(super) has_changes: bool,
    pub(super) max_gutter_number: Option<u32>,
}

impl Document {
    /// Computes the fields that summarize the rows.
    pub(super) fn with_metrics(mut self) -> Document {
        self.has_changes = self.rows.iter().any(|row| row.change != RowChange::Same);
        self.max_gutter_number = (0..self.len()).filter_map(|row| self.get_gutter_number(row)).max();
        self
    }

    /// Uses the lines of `source` as the rows.
    pub(super) fn with_lines(self, source: Arc<SourceFile>, language: Language) -> Document {
        let max_gutter_number = self.origin.is_none().then(|| source.line_count());
        Document { file: Some(DocumentFile { source, language, location_name: None }), max_gutter_number, ..self }
    }

    pub(super) fn push_text_row(&mut self, text_row: TextRow, change: RowChange) {
        self.rows.push(DocumentRow { content: RowContent::Text(self.text_rows.len() as u32), change });
        self.text_rows.push(text_row);
    }

    pub fn graph(&self) -> Option<&GraphLayout> {
        self.graph.as_ref()
    }

    pub fn len(&self) -> usize {
        self.file.as_ref().map_or(self.rows.len(), |file| file.source.line_count() as usize)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether it has no row that can be selected.
    pub fn is_message(&self) -> bool {
        self.dumps.is_empty() && self.file.is_none() && self.text_rows.iter().all(|row| row.target.is_none())
    }

    pub fn has_changes(&self) -> bool {
        self.has_changes || !self.new_rows.is_empty()
    }

    /// Returns the function and pass whose code it shows.
    pub fn get_function_and_pass(&self) -> Option<(&Function, PassId)> {
        self.origin.as_ref().filter(|_| !self.dumps.is_empty()).map(|(function, pass)| (function, *pass))
    }

    /// Returns the analyses of the primary dump. Each is computed on first use.
    pub(super) fn get_body(&self) -> Option<Body> {
        self.get_function_and_pass().map(|(function, pass)| Body::new(function, pass, self.dumps[0].1.clone()))
    }

    pub fn get_level(&self) -> Option<Level> {
        self.get_function_and_pass().map(|_| self.dumps[0].1.level)
    }

    /// Returns the source file that it shows, with the file's name in source locations.
    pub fn get_source_file(&self) -> Option<(&SourceFile, &str)> {
        self.file.as_ref().and_then(|file| Some((&*file.source, file.location_name.as_deref()?)))
    }

    pub(super) fn get_content(&self, row: usize) -> RowContent {
        match self.rows.get(row) {
            Some(row) => row.content,
            None if row < self.len() => RowContent::Line(row as u32 + 1),
            None => RowContent::Gap,
        }
    }

    fn resolve_item(&self, item: DocumentItem) -> (&FunctionDump, usize) {
        (&self.dumps[item.dump_index as usize].1, item.item_id as usize)
    }

    pub fn get_item(&self, row: usize) -> Option<(&FunctionDump, usize)> {
        let RowContent::Item(item, _) = self.get_content(row) else { return None };
        Some(self.resolve_item(item))
    }

    pub fn get_item_ref(&self, row: usize) -> Option<ItemRef> {
        let RowContent::Item(item, _) = self.get_content(row) else { return None };
        let direct = ItemRef { pass: self.dumps[item.dump_index as usize].0, item_id: item.item_id as usize };
        Some(self.excerpt_origins.get(item.dump_index as usize).copied().unwrap_or(direct))
    }

    /// Returns the item at `row`, or the one that a text row leads to.
    pub fn get_target(&self, row: usize) -> Option<RowTarget> {
        match self.get_content(row) {
            RowContent::Text(index) => self.text_rows[index as usize].target.clone(),
            _ => self.get_item_ref(row).map(|item| RowTarget { function: None, item }),
        }
    }

    /// Returns the SSA name that the statement at `row` defines.
    pub fn find_ssa_result(&self, row: usize) -> Option<String> {
        let (body, item) =
            self.get_body().zip(self.get_item_ref(row)).filter(|(body, item)| body.pass() == item.pass)?;
        body.find_ssa_result(item.item_id).map(str::to_owned)
    }

    pub fn is_code_row(&self, row: usize) -> bool {
        self.get_item(row).is_some_and(|(dump, item_id)| dump.items[item_id].kind == ItemKind::Code)
    }

    pub fn find_row(&self, item: ItemRef) -> Option<usize> {
        let is_primary = self.dumps.iter().position(|(pass, _)| *pass == item.pass)? == 0;
        let mut folds = self.folded_items.iter().filter(|(item_ids, _)| is_primary && item_ids.contains(&item.item_id));
        (0..self.len()).find(|&row| self.get_item_ref(row) == Some(item)).or_else(|| folds.next().map(|&(_, row)| row))
    }

    /// Returns the row of each item of the primary dump, or `None` for a hidden item.
    pub fn map_items_to_rows(&self) -> Vec<Option<usize>> {
        let mut rows = vec![None; self.dumps.first().map_or(0, |(_, dump)| dump.items.len())];
        self.folded_items.iter().for_each(|(item_ids, row)| rows[item_ids.clone()].fill(Some(*row)));
        for row in 0..self.rows.len() {
            if let RowContent::Item(DocumentItem { dump_index: 0, item_id }, _) = self.get_content(row) {
                rows[item_id as usize] = Some(row);
            }
        }
        rows
    }

    pub fn get_change(&self, row: usize) -> RowChange {
        self.rows.get(row).map_or(RowChange::Same, |row| row.change)
    }

    pub fn is_new(&self, row: usize) -> bool {
        self.new_rows.contains(&row)
    }

    /// Returns a line number, or the UID of an insn in the one-line form.
    pub fn get_gutter_number(&self, row: usize) -> Option<u32> {
        match (self.get_content(row), self.get_item(row)) {
            (RowContent::Line(line), _) => self.origin.is_none().then_some(line),
            (_, Some((dump, item_id))) if dump.level == Level::Rtl && !self.display.verbatim => {
                dump.items[item_id].uid.filter(|_| self.is_code_row(row))
            }
            _ => None,
        }
    }

    pub fn max_gutter_number(&self) -> Option<u32> {
        self.max_gutter_number
    }

    /// Parses the row's item only if it is an insn or is shown as a tree.
    pub fn render_row(&self, row: usize) -> MappedText {
        match self.get_content(row) {
            RowContent::Item(item, _) => self.render_item(item),
            RowContent::Line(line) => MappedText::from_original(
                self.file.as_ref().and_then(|file| file.source.get_line(line)).unwrap_or_default(),
            ),
            RowContent::Text(index) => {
                // It has no mapping, because the spans of the items that it stands for do not apply to it.
                let mut content = MappedText::default();
                content.push(&self.text_rows[index as usize].text);
                content
            }
            RowContent::Gap => MappedText::default(),
        }
    }

    fn render_item(&self, item: DocumentItem) -> MappedText {
        let (dump, item_id) = self.resolve_item(item);
        let tree = self.is_tree_view.then(|| render_statement_tree(dump, item_id)).flatten();
        let mut content = tree.unwrap_or_else(|| match self.graph {
            Some(_) => render_graph_item(dump, item_id, self.display).content,
            None => render_item(dump, item_id, self.display).content,
        });
        if let Some(value) = self.operand_values.get(&item_id).filter(|_| item.dump_index == 0) {
            content.push(&format!("  // {value}"));
        }
        content
    }

    pub fn render_styled_row(&self, row: usize) -> RowText {
        let content = self.render_row(row);
        let (language, emphasis) = match self.get_content(row) {
            RowContent::Item(item, counterpart) => {
                let changed =
                    counterpart.map_or_default(|other| diff_words(self.render_item(other).text(), content.text()).1);
                (Language::from_level(self.resolve_item(item).0.level), changed)
            }
            RowContent::Text(index) => {
                let text_row = &self.text_rows[index as usize];
                (text_row.language, vec![Span::new(0, text_row.term_bytes)])
            }
            RowContent::Line(_) | RowContent::Gap => {
                (self.file.as_ref().map_or_default(|file| file.language), Vec::new())
            }
        };
        RowText { content, language, emphasis }
    }

    /// Returns the path and line number that `row` was read from. For a dump, this counts the file's lines.
    pub fn find_file_position(&self, row: usize) -> Option<(PathBuf, u32)> {
        match (&self.origin, self.get_content(row), self.get_item_ref(row)) {
            (Some((function, _)), _, Some(item)) => {
                Some((function.unit().pass(item.pass).file_path().to_owned(), function.find_dump_line(item)))
            }
            (Some((function, pass)), RowContent::Line(line), _) => {
                let start = function.find_section(*pass).and_then(|section| function.unit().find_first_line(&section));
                Some((function.unit().pass(*pass).file_path().to_owned(), start.unwrap_or(1) + line - 1))
            }
            (None, RowContent::Line(line), _) => {
                Some((self.file.as_ref()?.source.path.clone(), line)).filter(|(path, _)| path.is_file())
            }
            _ => None,
        }
    }
}
