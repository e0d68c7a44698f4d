//! What the cursor selects in a document.

use super::model::Document;
use super::row::RowContent;
use crate::database::ItemRef;
use crate::text::{Location, Span};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Selection {
    Nothing,
    /// An item, or a span of its text.
    Item(ItemRef, Option<Span>),
    Source(Location),
    /// An index into the function's findings.
    Finding(usize),
}

#[derive(PartialEq)]
enum TokenClass {
    Word,
    Operator,
}

/// Iterates over the words and operators of a rendered row, which are the positions of the cursor.
pub fn iter_tokens(text: &str) -> impl Iterator<Item = Span> + '_ {
    let classify = |character: char| match character {
        _ if character.is_alphanumeric() || "_.$@".contains(character) => Some(TokenClass::Word),
        _ if "+-*/%&|^~!<>=?#".contains(character) => Some(TokenClass::Operator),
        _ => None,
    };
    let mut characters = text.char_indices().peekable();
    std::iter::from_fn(move || {
        let (start, first) = characters.find(|&(_, character)| classify(character).is_some())?;
        while characters.next_if(|&(_, character)| classify(character) == classify(first)).is_some() {}
        Some(Span::new(start, characters.peek().map_or(text.len(), |&(end, _)| end)))
    })
}

impl Document {
    /// Returns the selection for `row`, narrowed to `span` of its item or source line.
    pub fn get_selection(&self, row: usize, span: Option<Span>) -> Selection {
        match (self.get_target(row).map(|target| target.item), self.get_content(row), self.get_source_file()) {
            (Some(item), ..) => Selection::Item(item, span),
            (_, RowContent::Line(line), Some((source, file))) => {
                let offset = source.get_line_span(line).zip(span).map(|(line, span)| line.start + span.start);
                let column = offset.map(|offset| source.find_position(offset as usize).1);
                Selection::Source(Location { file: file.into(), line, column })
            }
            _ => Selection::Nothing,
        }
    }
}
