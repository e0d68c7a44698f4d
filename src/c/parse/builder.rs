//! The grammar, and the mapping from its parse tree back to tokens.

use std::cell::Cell;

use crate::c::token::{CToken, CTokenKind};
use crate::c::{CompileError, Validity};
use crate::text::Span;

#[derive(pest_derive::Parser)]
#[grammar = "../grammars/c.pest"]
pub struct CGrammar;

pub type Pair<'t> = pest::iterators::Pair<'t, Rule>;

/// The maximum nesting depth of operators, brackets and statements. Each `+` in a sum adds one level.
pub const MAX_DEPTH: usize = 20_000;

pub struct AstBuilder<'t, 'a> {
    pub tokens: &'t [CToken<'a>],
    /// The offset of each token in the encoded text that the grammar parses.
    starts: Vec<usize>,
    remaining_depth: Cell<usize>,
}

impl<'t, 'a> AstBuilder<'t, 'a> {
    pub fn encode_tokens(tokens: &'t [CToken<'a>], max_depth: usize) -> (String, AstBuilder<'t, 'a>) {
        let (mut text, mut starts) = (String::new(), Vec::with_capacity(tokens.len()));
        for token in tokens {
            starts.push(text.len());
            text += match token.kind {
                CTokenKind::Name => "$",
                CTokenKind::TypedefName => "@",
                CTokenKind::Number | CTokenKind::Enumerator(_) => "0",
                CTokenKind::Character => "'",
                CTokenKind::String => "\"",
                CTokenKind::Newline | CTokenKind::Stray => "\\",
                CTokenKind::Keyword | CTokenKind::Punctuator => token.text,
            };
            text.push(' ');
        }
        (text, AstBuilder { tokens, starts, remaining_depth: Cell::new(max_depth) })
    }

    pub fn find_token_index(&self, offset: usize) -> usize {
        self.starts.partition_point(|&start| start < offset)
    }

    pub fn get_token_range(&self, pair: &Pair) -> std::ops::Range<usize> {
        self.find_token_index(pair.as_span().start())..self.find_token_index(pair.as_span().end())
    }

    pub fn get_first_token(&self, pair: &Pair) -> CToken<'a> {
        self.tokens[self.find_token_index(pair.as_span().start()).min(self.tokens.len() - 1)]
    }

    pub fn get_last_token(&self, pair: &Pair) -> CToken<'a> {
        self.tokens[self.find_token_index(pair.as_span().end()) - 1]
    }

    pub fn get_span(&self, pair: &Pair) -> Span {
        self.get_first_token(pair).span.to(self.get_last_token(pair).span)
    }

    /// Runs `build` with the depth limit reduced by `levels`. All later tree walks rely on this limit.
    pub fn build_nested<T>(
        &self,
        pair: &Pair,
        levels: usize,
        build: impl FnOnce() -> Result<T, CompileError>,
    ) -> Result<T, CompileError> {
        let before = self.remaining_depth.get();
        let Some(remaining) = before.checked_sub(levels) else {
            return Err(make_depth_error(&self.get_first_token(pair)));
        };
        self.remaining_depth.set(remaining);
        let node = build();
        self.remaining_depth.set(before);
        node
    }
}

pub fn make_depth_error(token: &CToken) -> CompileError {
    let message = format!("the nesting depth of operators, brackets and statements exceeds {MAX_DEPTH}");
    CompileError { validity: Validity::Unknown, ..token.position.make_error(message) }
}

/// The children of a rule, excluding punctuation.
pub struct ChildPairs<'t>(pest::iterators::Pairs<'t, Rule>);

impl<'t> ChildPairs<'t> {
    pub fn new(pair: &Pair<'t>) -> ChildPairs<'t> {
        ChildPairs(pair.clone().into_inner())
    }

    pub fn next_required(&mut self) -> Pair<'t> {
        self.next().expect("the grammar requires this child")
    }
}

impl<'t> Iterator for ChildPairs<'t> {
    type Item = Pair<'t>;

    fn next(&mut self) -> Option<Pair<'t>> {
        self.0.find(|pair| describe_punctuation(pair.as_rule()).is_none())
    }
}

pub fn describe_punctuation(rule: Rule) -> Option<&'static str> {
    match rule {
        Rule::semicolon => Some("`;`"),
        Rule::colon => Some("`:`"),
        Rule::open_paren => Some("`(`"),
        Rule::close_paren => Some("`)`"),
        Rule::close_bracket => Some("`]`"),
        Rule::close_brace => Some("`}`"),
        _ => None,
    }
}
