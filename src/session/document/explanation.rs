//! Builds the document that explains a row: the facts about its operands and its pass, and the glossary entries.

use itertools::Itertools;

use super::builder::DocumentBuilder;
use super::model::Document;
use super::selection::iter_tokens;
use crate::ir::Body;
use crate::session::facts::{collect_facts, describe_pass};
use crate::session::glossary::{TokenContext, explain_token};
use crate::text::Span;

/// Bounds the work for a row with thousands of tokens.
const MAX_EXPLAINED_TOKENS: usize = 200;

impl Document {
    /// Explains `token`, which is a span of the rendered row, or else for all of `row`.
    pub fn explain_row(&self, row: usize, token: Option<Span>) -> Result<Document, String> {
        let rendered = self.render_row(row);
        let get_text = |token: Span| rendered.text().get(token.range());
        let tokens = match token {
            Some(token) => vec![token],
            None => iter_tokens(rendered.text()).take(MAX_EXPLAINED_TOKENS).collect(),
        };
        let body = self.get_body().filter(|body| self.get_item_ref(row).is_some_and(|item| item.pass == body.pass()));
        let symbols = body.as_ref().map(Body::symbols);
        let explain = |token: Span| {
            let position = self.get_item(row).zip(rendered.find_original_span(token));
            let context = position.map(|((dump, item_id), span)| TokenContext { dump, item_id, span, symbols });
            explain_token(get_text(token).unwrap_or_default(), context)
        };
        let entries = tokens.into_iter().flat_map(explain).unique_by(|entry| entry.definition.clone()).collect_vec();
        let subject = token.and_then(get_text).unwrap_or("this line");
        let span = token.map(|token| rendered.find_original_span(token).unwrap_or_default());
        let facts =
            body.as_ref().zip(self.get_item(row)).map_or_default(|(body, (_, id))| collect_facts(body, id, span));
        let pass = self.origin.as_ref().filter(|_| token.is_none()).map(|(function, pass)| function.unit().pass(*pass));
        let pass = pass.and_then(|pass| Some((&pass.name, describe_pass(pass)?)));
        if entries.is_empty() && facts.is_empty() && pass.is_none() {
            return Err(format!("no glossary entry for {subject}"));
        }
        let mut builder = DocumentBuilder::new(&format!("Explaining {subject}"));
        pass.iter().for_each(|(name, description)| builder.push_entry(name, description));
        for section in &facts {
            builder.push_heading(&section.heading);
            section.entries.iter().for_each(|(term, text)| builder.push_entry(term, text));
        }
        if !entries.is_empty() && (!facts.is_empty() || pass.is_some()) {
            builder.push_heading("Glossary");
        }
        entries.iter().for_each(|entry| builder.push_entry(&entry.term, &entry.definition));
        let status = if token.is_none() { "h and l select one token" } else { "" };
        Ok(Document { status: status.into(), ..builder.into() })
    }
}
