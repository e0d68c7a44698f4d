//! Matches a regular expression against the statements or insns of one dump.

use itertools::Itertools;
use regex::{Regex, RegexBuilder};

use super::prefilter::Prefilter;
use crate::syntax::decoration::{find_statement_locations, scan_insn_location};
use crate::syntax::words::strip_locations;
use crate::syntax::{AsmLine, FunctionDump, ItemKind, Level};
use crate::text::Span;

pub struct CodePattern {
    regex: Regex,
    pub(super) prefilter: Prefilter,
}

impl CodePattern {
    pub fn new(pattern: &str, ignores_case: bool) -> Result<CodePattern, regex::Error> {
        let regex = RegexBuilder::new(pattern).case_insensitive(ignores_case).build()?;
        Ok(CodePattern { regex, prefilter: Prefilter::new(pattern, ignores_case) })
    }

    pub fn find_spans(&self, text: &str) -> Vec<Span> {
        self.regex.find_iter(text).map(|found| Span::new(found.start(), found.end())).collect()
    }

    /// Iterates over the ID and the matching text of each item that matches.
    pub(super) fn iter_items(&self, dump: &FunctionDump) -> impl Iterator<Item = (usize, String)> {
        let item_ids = match self.prefilter.iter_offsets(dump.text.as_bytes()) {
            Some(offsets) => dump.iter_code_at(offsets).collect_vec(),
            None => dump.iter_item_ids(ItemKind::Code).collect(),
        };
        item_ids.into_iter().filter_map(|item_id| Some((item_id, self.match_item(dump, item_id)?)))
    }

    /// A statement also matches as it is printed without `-lineno` and `-uid`, so that a pattern suits every dump.
    fn match_item(&self, dump: &FunctionDump, item_id: usize) -> Option<String> {
        let text = dump.get_text(item_id);
        match dump.level {
            Level::Asm => self.match_text(&text[AsmLine::parse(text).code].replace('\t', " ")),
            Level::Rtl => self.match_insn(text),
            Level::Generic | Level::Gimple => self.match_text(&strip_locations(&dump.strip_uids(text))).or_else(|| {
                self.match_text(text).filter(|line| self.has_match_outside(line, &find_statement_locations(line)))
            }),
        }
    }

    /// Returns the insn `text` as one line if that matches.
    pub(super) fn match_insn(&self, text: &str) -> Option<String> {
        let line = join_lines(text);
        let first_end = self.regex.shortest_match(&line)?;
        let location = scan_insn_location(&line).filter(|location| (location.start as usize) < first_end);
        location.is_none_or(|location| self.has_match_outside(&line, &[location])).then_some(line)
    }

    fn match_text(&self, text: &str) -> Option<String> {
        Some(join_lines(text)).filter(|line| self.regex.is_match(line))
    }

    /// A match inside one of `locations` counts only if it has a colon, as `a.c:17` has and `17` has not.
    fn has_match_outside(&self, line: &str, locations: &[Span]) -> bool {
        self.regex.find_iter(line).any(|found| {
            let span = Span::new(found.start(), found.end());
            found.as_str().contains(':') || !locations.iter().any(|location| location.contains(span))
        })
    }
}

fn join_lines(text: &str) -> String {
    let (mut line, mut start) = (String::with_capacity(text.len()), 0);
    for newline in memchr::memchr_iter(b'\n', text.trim_suffix('\n').as_bytes()) {
        line.push_str(text[start..newline].trim_ascii());
        line.push(' ');
        start = newline + 1;
    }
    line + text[start..].trim_ascii()
}
