//! Builds a document from text rows and excerpts of dumps.

use std::sync::Arc;

use super::model::Document;
use super::row::{DocumentRow, Language, RowChange, RowTarget, TextRow};
use crate::database::{Function, ItemRef};
use crate::session::render::DisplayOptions;

pub struct DocumentBuilder(Document);

impl DocumentBuilder {
    pub fn new(title: &str) -> DocumentBuilder {
        DocumentBuilder(Document { title: title.to_owned(), ..Document::default() })
    }

    fn push_text(&mut self, text: &str, language: Language) {
        self.0.push_text_row(TextRow::new(text.to_owned(), language), RowChange::Same);
    }

    pub fn push_line(&mut self, text: &str) {
        self.push_text(text, Language::Plain);
    }

    pub fn push_note(&mut self, text: &str) {
        self.push_text(text, Language::Note);
    }

    pub fn push_heading(&mut self, text: &str) {
        if !self.0.is_empty() {
            self.push_line("");
        }
        self.push_text(text, Language::Heading);
    }

    pub fn push_entry(&mut self, term: &str, definition: &str) {
        let row = TextRow { term_bytes: term.len(), ..TextRow::new(format!("{term}  {definition}"), Language::Plain) };
        self.0.push_text_row(row, RowChange::Same);
    }

    /// Makes the last text row lead to `target`.
    pub fn set_target(&mut self, target: RowTarget) {
        if let Some(row) = self.0.text_rows.last_mut() {
            row.target = Some(target);
        }
    }

    /// Appends a copy of `item`, so that the document does not keep the whole dump in memory.
    pub fn push_item(&mut self, function: &Function, item: ItemRef, change: RowChange) {
        let Some(dump) = function.get_dump(item.pass) else { return };
        self.0.rows.push(DocumentRow::from_item(self.0.dumps.len() as u32, 0, None, change));
        self.0.dumps.push((item.pass, Arc::new(dump.extract_item(item.item_id))));
        self.0.excerpt_origins.push(item);
    }

    pub fn build(self, display: DisplayOptions) -> Document {
        Document { display, ..self.0 }.with_metrics()
    }
}

impl From<DocumentBuilder> for Document {
    fn from(builder: DocumentBuilder) -> Document {
        builder.0
    }
}

impl Document {
    /// Replaces everything but the title and subtitle with `message`.
    pub(super) fn with_message(self, message: &str) -> Document {
        let mut builder = DocumentBuilder::new(&self.title);
        builder.push_line(message);
        Document { subtitle: self.subtitle, ..builder.0 }
    }
}
