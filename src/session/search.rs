//! Searches the rendered text of a document. A pattern is case-sensitive only if it has an uppercase letter.

use regex::{Regex, RegexBuilder};

use super::document::{Document, JumpTarget, RowChange};
use crate::text::Span;

#[derive(Clone, Default)]
pub struct SearchPattern {
    /// `None` matches nothing.
    regex: Option<Regex>,
    /// The line number or UID that it matches in the gutter.
    number: Option<u32>,
}

/// An escape such as `\S` does not count as an uppercase letter.
pub(super) fn ignores_case(query: &str) -> bool {
    !query.char_indices().any(|(index, letter)| letter.is_uppercase() && !query[..index].ends_with('\\'))
}

/// Code is full of metacharacters, so a query matches both as a regular expression, if it is one, and literally.
pub(super) fn to_lenient_pattern(query: &str) -> String {
    let is_useful = regex_syntax::parse(query).is_ok_and(|hir| hir.properties().minimum_len() != Some(0));
    // `a || b` has an empty alternative, which would match everywhere.
    if is_useful { format!("{}|(?:{query})", regex::escape(query)) } else { regex::escape(query) }
}

impl Document {
    /// Finds the first row of the next group of added or removed rows, wrapping around at either end.
    pub fn find_next_change(&self, row: usize, is_forward: bool) -> Option<JumpTarget> {
        let is_start = |&row: &usize| {
            self.get_change(row) != RowChange::Same && (row == 0 || self.get_change(row - 1) == RowChange::Same)
        };
        let mut rows = (row + usize::from(is_forward)..self.len()).chain(0..row + usize::from(is_forward));
        if is_forward { rows.find(is_start) } else { rows.rfind(is_start) }.map(JumpTarget::from_row)
    }
}

impl SearchPattern {
    pub fn new(query: &str) -> SearchPattern {
        let build = || RegexBuilder::new(&to_lenient_pattern(query)).case_insensitive(ignores_case(query)).build().ok();
        SearchPattern { regex: (!query.is_empty()).then(build).flatten(), number: query.parse().ok() }
    }

    pub fn find_matches(&self, text: &str) -> Vec<Span> {
        let matches = self.regex.iter().flat_map(|regex| regex.find_iter(text));
        matches.map(|found| Span::new(found.start(), found.end())).collect()
    }

    /// Finds the next match after `token`, or from the start of `row`, wrapping around at either end.
    pub fn find_next(
        &self,
        document: &Document,
        (row, token): (usize, Option<Span>),
        is_forward: bool,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Option<JumpTarget> {
        let row_count = document.len();
        (0..=row_count).take_while(|_| row_count > 0 && !is_cancelled()).find_map(|distance| {
            let current_row = if is_forward { row + distance } else { row + row_count - distance } % row_count;
            let rendered = document.render_row(current_row);
            let mut matches = self.find_matches(rendered.text()).into_iter();
            let span = match is_forward {
                true => matches.find(|span| distance > 0 || token.is_none_or(|token| span.start > token.start)),
                false => matches.rfind(|span| distance > 0 || token.is_some_and(|token| span.start < token.start)),
            };
            let matches_gutter = distance > 0
                && document.get_gutter_number(current_row).is_some_and(|number| self.number == Some(number));
            let has_wrapped = if is_forward { row + distance >= row_count } else { distance > row };
            (span.is_some() || matches_gutter).then(|| JumpTarget {
                row: current_row,
                rendered: span,
                original: span.and_then(|span| rendered.find_original_span(span)),
                message: has_wrapped.then(|| "the search wrapped around".into()),
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uppercase_pattern_is_case_sensitive() {
        let find_starts = |pattern| {
            SearchPattern::new(pattern).find_matches("Äb äB İ äb").iter().map(|span| span.start).collect::<Vec<_>>()
        };
        assert_eq!(find_starts("äb"), [0, 4, 11]);
        assert_eq!(find_starts("äB"), [4]);
    }

    #[test]
    fn query_matches_as_a_regular_expression_or_literally() {
        let text = "_1 = a[i] + f (x) || _22;";
        for (query, expected) in
            [(r"_\d+", &["_1", "_22"][..]), ("a[i]", &["a[i]"]), ("f (", &["f ("]), ("||", &["||"])]
        {
            let matches = SearchPattern::new(query).find_matches(text).into_iter().map(|span| &text[span]);
            assert_eq!(Vec::from_iter(matches), expected, "{query}");
        }
    }
}
