//! Documents for one function at one pass.

use std::path::Path;
use std::sync::Arc;

use super::builder::DocumentBuilder;
use super::model::Document;
use super::row::{DocumentRow, Language, RowChange};
use super::tree_view::render_raw_tree;
use crate::database::{DumpFormat, Function, PassId};
use crate::session::absence::{explain_missing_level, format_level};
use crate::session::facade::Session;
use crate::session::render::{DisplayOptions, iter_visible_items};
use crate::syntax::{FunctionDump, Level};
use crate::text::SourceFile;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PassView {
    Code,
    /// The code, with the changes from the previous pass.
    Diff,
    Log,
    /// Each statement as a syntax tree.
    Tree,
    /// The node graph of the raw GENERIC dump.
    Nodes,
    /// The control-flow graph. A pass that has none shows its code.
    Graph,
    /// The graph, with the blocks and edges that changed from the previous pass.
    GraphDiff,
}

impl PassView {
    pub fn is_graph(self) -> bool {
        matches!(self, PassView::Graph | PassView::GraphDiff)
    }

    pub fn is_diff(self) -> bool {
        matches!(self, PassView::Diff | PassView::GraphDiff)
    }

    pub fn from_flags(is_graph: bool, is_diff: bool) -> PassView {
        match (is_graph, is_diff) {
            (false, false) => PassView::Code,
            (false, true) => PassView::Diff,
            (true, false) => PassView::Graph,
            (true, true) => PassView::GraphDiff,
        }
    }
}

impl Document {
    /// Builds a message that says why `function` has no code at `level`.
    pub fn from_missing_level(function: &Function, level: Level) -> Document {
        let missing = explain_missing_level(function, level);
        let mut builder = DocumentBuilder::new(&format_level(level));
        builder.push_line(&missing.message);
        if let Some(flag) = missing.flag {
            builder.push_entry(flag, "");
        }
        builder.into()
    }

    pub fn from_pass(function: &Function, pass: PassId, view: PassView, display: DisplayOptions) -> (Document, usize) {
        let mut document = Document::new_for_pass(function, pass, display);
        if view == PassView::Nodes {
            return (document.with_raw_nodes(function), 0);
        }
        let dump = match function.get_dump(pass) {
            Some(dump) if view == PassView::Log || dump.items.is_empty() => return (document.with_log(&dump), 0),
            Some(dump) => dump,
            None => return (document.with_report(function, pass), 0),
        };
        document.rows = iter_visible_items(&dump, display).map(DocumentRow::from_unchanged_item).collect();
        document.dumps.push((pass, dump));
        if view == PassView::Diff {
            document.add_diff(function, pass);
        } else if view == PassView::Tree {
            (document.is_tree_view, document.status) = (true, "as trees".into());
        }
        document.remove_clutter();
        let first_change = document.rows.iter().position(|row| row.change != RowChange::Same);
        let initial_row = first_change.or_else(|| (0..document.len()).find(|&row| document.is_code_row(row)));
        (document.with_metrics(), initial_row.unwrap_or(0))
    }

    /// Creates an empty document with the titles of `pass`.
    pub(super) fn new_for_pass(function: &Function, pass: PassId, display: DisplayOptions) -> Document {
        let origin = Some((function.clone(), pass));
        let pass = function.unit().pass(pass);
        let title = if pass.format == DumpFormat::Report {
            pass.family.to_string().to_uppercase()
        } else {
            format_level(pass.level)
        };
        let subtitle = if pass.level == Level::Asm { String::new() } else { pass.name.clone() };
        Document { title, subtitle, origin, display, ..Document::default() }
    }

    fn with_text(self, text: &str, language: Language) -> Document {
        self.with_lines(Arc::new(SourceFile::new(Path::new(""), text)), language)
    }

    fn with_raw_nodes(self, function: &Function) -> Document {
        let dump = function.unit().find_raw_generic().and_then(|pass| function.get_dump(pass));
        let tree = dump.as_deref().and_then(render_raw_tree).unwrap_or_else(|| "The raw dump has no body.".into());
        Document { status: "as GCC's nodes".into(), origin: None, ..self }.with_text(&tree, Language::Tree)
    }

    /// Uses the text of a dump that is not code, such as an IPA dump.
    fn with_report(self, function: &Function, pass: PassId) -> Document {
        match function.read_text(pass).filter(|text| !text.is_empty()) {
            Some(text) => self.with_text(&text, Language::Plain),
            None => self.with_message(&format!("This dump does not have {}.", function.name())),
        }
    }

    fn with_log(self, dump: &FunctionDump) -> Document {
        if !dump.has_log() {
            return self
                .with_message("The pass logged nothing for this function. The -details dump modifier logs more.");
        }
        Document { status: "log".into(), ..self }.with_text(dump.get_log().trim_end(), Language::Plain)
    }

    fn add_diff(&mut self, function: &Function, pass: PassId) {
        let Some(diff) = Session::diff_pass(function, pass) else {
            return self.status = "no previous pass to compare with".into();
        };
        let has_changes = diff.rows.iter().any(|row| row.is_change());
        let previous_name = &function.unit().pass(diff.previous).name;
        self.status = format!("{} {previous_name}", if has_changes { "diff from" } else { "same as" });
        self.dumps.push((diff.previous, diff.before));
        self.rows.clear();
        for row in diff.rows {
            let (before, after) = (row.before(), row.after());
            if row.is_change() {
                self.rows.extend(before.map(|item_id| DocumentRow::from_item(1, item_id, after, RowChange::Removed)));
                self.rows.extend(after.map(|item_id| DocumentRow::from_item(0, item_id, before, RowChange::Added)));
            } else {
                let visible = after.filter(|&item_id| self.display.is_visible(&diff.after, item_id));
                self.rows.extend(visible.map(DocumentRow::from_unchanged_item));
            }
        }
    }
}
