//! Derives, from a pattern over joined lines, the strings that the raw text of a dump must contain.

use std::cmp::Reverse;

use itertools::Itertools;
use regex::bytes::{Regex, RegexBuilder};
use regex_syntax::hir::{Hir, HirKind};

/// Further clauses reject little, and each costs a scan.
const MAX_CLAUSE_COUNT: usize = 4;

/// Strings of which every match contains at least one.
type Clause = Vec<String>;

/// Clauses that all hold for the text of a matching item, the most selective first.
pub struct Prefilter(Vec<Regex>);

impl Prefilter {
    pub fn new(pattern: &str, ignores_case: bool) -> Prefilter {
        // The parser would turn each letter after this flag into a class.
        let (ignores_case, pattern) = (ignores_case || pattern.starts_with("(?i)"), pattern.trim_prefix("(?i)"));
        let clauses = regex_syntax::parse(pattern).map_or_default(|hir| collect_clauses(&hir));
        let compile = |clause: &Clause| {
            let alternatives = clause.iter().map(|text| regex::escape(text)).join("|");
            RegexBuilder::new(&alternatives).case_insensitive(ignores_case).build().ok()
        };
        let ranked = clauses.iter().unique().sorted_by_key(|clause| Reverse(measure_shortest(clause)));
        Prefilter(ranked.take(MAX_CLAUSE_COUNT).filter_map(compile).collect())
    }

    /// Tests only the most selective clause, so `text` may be part of an item.
    pub fn may_overlap_match(&self, text: &[u8]) -> bool {
        self.0.first().is_none_or(|clause| clause.is_match(text))
    }

    /// Iterates over the offsets at which the most selective clause holds. `None` if there is no clause.
    pub fn iter_offsets<'t>(&'t self, text: &'t [u8]) -> Option<impl Iterator<Item = usize> + 't> {
        Some(self.0.first()?.find_iter(text).map(|found| found.start()))
    }

    pub fn may_contain_match(&self, text: &str) -> bool {
        self.0.iter().all(|clause| clause.is_match(text.as_bytes()))
    }
}

fn measure_shortest(clause: &Clause) -> usize {
    clause.iter().map(String::len).min().unwrap_or(0)
}

fn collect_clauses(hir: &Hir) -> Vec<Clause> {
    match hir.kind() {
        HirKind::Literal(literal) => split_literal(&literal.0).map(|fragment| vec![fragment]).collect(),
        HirKind::Capture(capture) => collect_clauses(&capture.sub),
        HirKind::Repetition(repetition) if repetition.min > 0 => collect_clauses(&repetition.sub),
        HirKind::Concat(parts) => parts.iter().flat_map(collect_clauses).collect(),
        HirKind::Alternation(branches) => {
            let best = branches.iter().map(|branch| collect_clauses(branch).into_iter().max_by_key(measure_shortest));
            best.collect::<Option<Vec<Clause>>>().map(|clauses| clauses.concat()).into_iter().collect()
        }
        _ => Vec::new(),
    }
}

/// Splits `literal` wherever the dump may have a line break, a UID or a location. Text that is not ASCII is dropped,
/// because the file may be in another encoding.
fn split_literal(literal: &[u8]) -> impl Iterator<Item = String> {
    let is_word_byte = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let is_operator_byte = |byte: &u8| b"<>=".contains(byte);
    let fragments =
        literal.chunk_by(move |a, b| is_word_byte(a) && is_word_byte(b) || is_operator_byte(a) && is_operator_byte(b));
    fragments
        .filter(|fragment| fragment[0].is_ascii_graphic())
        .map(|fragment| String::from_utf8_lossy(fragment).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_rejected_only_if_it_cannot_match() {
        let cases = [
            (r"step \(1\)", "stepD.24 (1);", true),
            (r"set \(reg:SI 90\) \(plus", "(set (reg:SI 90)\n        (plus:SI", true),
            ("rotate|r<<", "_1 = x r<< 5;", true),
            ("rotate|r<<", "_1 = x + 5;", false),
            ("(?i)ROTATE", "(rotate:SI", true),
            ("(abs)?.", "x", true),
            ("abs|.", "x", true),
        ];
        for (pattern, text, expected) in cases {
            assert_eq!(Prefilter::new(pattern, false).may_contain_match(text), expected, "{pattern} in {text}");
        }
    }
}
