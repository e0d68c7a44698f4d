//! C preprocessing tokens, with their source positions.

use super::SourcePosition;
pub use super::scanner::CTokenKind;
use super::scanner::{is_type_keyword, scan_tokens};
use crate::text::{SourceFile, Span};

/// A token from a macro body has the span and position of the invocation. A macro argument keeps its own.
#[derive(Clone, Copy, Debug)]
pub struct CToken<'a> {
    pub kind: CTokenKind,
    pub text: &'a str,
    pub span: Span,
    pub position: SourcePosition,
    pub has_leading_space: bool,
    /// The token names a macro inside that macro's own expansion, so it is never expanded.
    pub is_unexpandable: bool,
    /// The token is spelled in a built-in header.
    pub is_built_in: bool,
}

impl<'a> CToken<'a> {
    /// Returns a token with another kind and text in the place of `self`.
    pub fn replace_with(self, kind: CTokenKind, text: &'a str) -> CToken<'a> {
        CToken { kind, text, is_unexpandable: false, ..self }
    }

    pub fn is_identifier(&self) -> bool {
        matches!(self.kind, CTokenKind::Name | CTokenKind::TypedefName | CTokenKind::Keyword)
    }

    /// Whether the token is a type specifier, such as `unsigned` or a typedef name.
    pub fn is_type_specifier(&self) -> bool {
        self.kind == CTokenKind::TypedefName || is_type_keyword(self.text)
    }

    pub fn is_qualifier(&self) -> bool {
        matches!(self.text, "const" | "volatile" | "restrict")
    }

    pub fn with_position_of(self, other: &CToken) -> CToken<'a> {
        CToken { span: other.span, position: other.position, ..self }
    }
}

/// Returns the kind of `text` if it is exactly one valid token.
pub fn classify_token(text: &str) -> Option<CTokenKind> {
    let whole = Span::new(0, text.len());
    scan_tokens(text, whole)
        .next()
        .filter(|&(kind, span)| kind != CTokenKind::Stray && span == whole)
        .map(|(kind, _)| kind)
}

/// Lexes the span `part` of `source`.
pub fn lex(source: &SourceFile, part: Span) -> impl Iterator<Item = CToken<'_>> {
    let text = source.text();
    let mut previous: Option<CToken> = None;
    scan_tokens(text, part).map(move |(kind, span)| {
        let start = span.start as usize;
        let is_on_same_line = |token: &CToken| {
            text[token.span.start as usize..start].bytes().all(|byte| byte != b'\n' && byte.is_ascii())
        };
        // Advancing from the previous token keeps lexing linear in the line length.
        let position = match previous.filter(is_on_same_line) {
            Some(CToken { position, span, .. }) => {
                SourcePosition { column: position.column + start as u32 - span.start, ..position }
            }
            None => SourcePosition::from_offset(source, start),
        };
        let token = CToken {
            kind,
            text: &text[span],
            span,
            position,
            has_leading_space: previous
                .is_none_or(|token| token.kind == CTokenKind::Newline || (token.span.end as usize) < start),
            is_unexpandable: false,
            is_built_in: false,
        };
        *previous.insert(token)
    })
}

pub fn lex_all(source: &SourceFile) -> impl Iterator<Item = CToken<'_>> {
    lex(source, Span::new(0, source.text().len()))
}
