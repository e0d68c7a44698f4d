//! The rows of a document.

use crate::database::{Function, ItemRef};
use crate::syntax::Level;
use crate::text::{MappedText, Span};

/// Selects the syntax highlighter for a row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    #[default]
    Plain,
    Heading,
    /// A remark of dumpview's own among the code.
    Note,
    /// C, GENERIC or GIMPLE.
    Tree,
    Rtl,
    Asm,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RowChange {
    #[default]
    Same,
    Added,
    Removed,
}

/// A rendered row.
#[derive(Default)]
pub struct RowText {
    /// Maps to the text of the row's item or source line.
    pub content: MappedText,
    pub language: Language,
    /// The changed words of a diff row, or the term of a glossary entry.
    pub emphasis: Vec<Span>,
}

/// An item of one of the document's dumps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct DocumentItem {
    pub dump_index: u32,
    pub item_id: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum RowContent {
    /// An item, and in a diff its counterpart on the other side.
    Item(DocumentItem, Option<DocumentItem>),
    /// A 1-based line of the document's file.
    Line(u32),
    /// An index into the document's text rows.
    Text(u32),
    /// Padding opposite an item that only the other build has.
    Gap,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct DocumentRow {
    pub content: RowContent,
    pub change: RowChange,
}

/// A row of dumpview's own text.
pub(super) struct TextRow {
    pub text: String,
    pub language: Language,
    /// The length of the emphasized prefix.
    pub term_bytes: usize,
    pub target: Option<RowTarget>,
}

/// The item that a row stands for or leads to.
#[derive(Clone)]
pub struct RowTarget {
    /// `None` is the function that the document was built for.
    pub function: Option<Function>,
    pub item: ItemRef,
}

impl TextRow {
    pub fn new(text: String, language: Language) -> TextRow {
        TextRow { text, language, term_bytes: 0, target: None }
    }
}

impl Language {
    pub(super) fn from_level(level: Level) -> Language {
        match level {
            Level::Generic | Level::Gimple => Language::Tree,
            Level::Rtl => Language::Rtl,
            Level::Asm => Language::Asm,
        }
    }
}

impl DocumentRow {
    pub const GAP: DocumentRow = DocumentRow { content: RowContent::Gap, change: RowChange::Same };

    /// `counterpart` is an item of the other dump, in a document that has two.
    pub fn from_item(dump_index: u32, item_id: usize, counterpart: Option<usize>, change: RowChange) -> DocumentRow {
        let item = DocumentItem { dump_index, item_id: item_id as u32 };
        let counterpart = counterpart.map(|id| DocumentItem { dump_index: dump_index ^ 1, item_id: id as u32 });
        DocumentRow { content: RowContent::Item(item, counterpart), change }
    }

    /// An unchanged item of the document's primary dump.
    pub fn from_unchanged_item(item_id: usize) -> DocumentRow {
        DocumentRow::from_item(0, item_id, None, RowChange::Same)
    }
}
