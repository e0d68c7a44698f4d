//! Searches one function at one pass. Insns are matched as the file is read; any other section is then split.

use std::cell::Cell;

use bstr::ByteSlice;

use super::pattern::CodePattern;
use crate::database::{Function, LocatedSection, PassId, SectionSearch};
use crate::syntax::splitter::InsnSearch;
use crate::syntax::{FunctionDump, Level};

/// The matches in one function at one pass. Never empty.
pub struct SectionMatches {
    located: LocatedSection,
    pub items: Vec<ItemMatch>,
}

pub struct ItemMatch {
    position: ItemPosition,
    /// GCC's text of the item, joined into one line. A statement has locations and UID suffixes only if the match needs them.
    pub text: String,
}

/// Where an item starts. Counting lines would slow the search, and only JSON output has them.
#[derive(Clone, Copy)]
enum ItemPosition {
    FileOffset(u64),
    /// Counted from zero.
    SectionLine(u32),
}

impl SectionMatches {
    pub fn function(&self) -> &Function {
        &self.located.function
    }

    pub fn pass(&self) -> PassId {
        self.located.section.pass
    }

    /// Counts the lines of the dump, to find the 1-based one on which each of `items` starts.
    pub fn find_lines(&self) -> Vec<u32> {
        let (offsets, added_lines): (Vec<u64>, Vec<u32>) = (self.items.iter())
            .map(|item| match item.position {
                ItemPosition::FileOffset(offset) => (offset, 0),
                ItemPosition::SectionLine(line) => (self.located.section.range.start, line),
            })
            .unzip();
        let lines = self.function().unit().find_line_numbers(self.pass(), offsets.into_iter());
        lines.into_iter().zip(added_lines).map(|(line, added)| line.saturating_add(added)).collect()
    }
}

/// The search of one section's bytes.
pub struct ByteSearch<'a> {
    pattern: &'a CodePattern,
    /// `None` if only splitting the section can find the matches.
    insns: Option<InsnSearch<ItemMatch>>,
    /// The size of the matches that this search and the others in its file may still keep.
    remaining_bytes: &'a Cell<usize>,
    may_match: bool,
}

impl<'a> ByteSearch<'a> {
    pub fn new(pattern: &'a CodePattern, level: Level, remaining_bytes: &'a Cell<usize>) -> ByteSearch<'a> {
        ByteSearch {
            pattern,
            insns: (level == Level::Rtl).then(InsnSearch::default),
            remaining_bytes,
            may_match: false,
        }
    }

    /// Returns the matches in `located`, which is the section that was searched.
    pub fn finish(self, located: LocatedSection) -> Option<SectionMatches> {
        match self.insns.and_then(InsnSearch::finish) {
            Some(items) => (!items.is_empty()).then_some(SectionMatches { located, items }),
            None => self.may_match.then(|| search_items(located, self.pattern)).flatten(),
        }
    }

    /// Whether [`Self::finish`] needs no further read of the file.
    pub fn has_matched_insns(&self) -> bool {
        self.insns.is_some()
    }
}

impl SectionSearch for ByteSearch<'_> {
    fn search_chunk(&mut self, file_offset: u64, chunk: &[u8]) {
        let (pattern, remaining_bytes) = (self.pattern, self.remaining_bytes);
        let is_truncated = chunk.last().is_some_and(|&last| last != b'\n');
        let offsets = pattern.prefilter.iter_offsets(chunk).filter(|_| remaining_bytes.get() > 0);
        let Some((insns, offsets)) = self.insns.as_mut().zip(offsets) else {
            self.insns = None;
            self.may_match = self.may_match || is_truncated || pattern.prefilter.may_overlap_match(chunk);
            return;
        };
        insns.search_chunk(chunk, offsets.inspect(|_| self.may_match = true), |start, insn| {
            let text = pattern.match_insn(&insn.to_str_lossy())?;
            remaining_bytes.update(|remaining| remaining.saturating_sub(text.len()));
            Some(ItemMatch { position: ItemPosition::FileOffset(file_offset + start as u64), text })
        });
        if is_truncated {
            insns.skip_text();
            self.may_match = true;
        }
    }

    fn may_match(&self) -> bool {
        self.may_match
    }
}

pub fn search_section(mut located: LocatedSection, pattern: &CodePattern) -> Option<SectionMatches> {
    let (unit, unlimited) = (located.function.unit(), Cell::new(usize::MAX));
    let level = unit.pass(located.section.pass).level;
    if level != Level::Rtl {
        return search_items(located, pattern);
    }
    located.section = unit.skip_long_log(located.section);
    let mut search = ByteSearch::new(pattern, level, &unlimited);
    unit.search_section(&located.section, &mut search);
    search.finish(located)
}

fn search_items(mut located: LocatedSection, pattern: &CodePattern) -> Option<SectionMatches> {
    let unit = located.function.unit();
    located.section = unit.skip_long_log(located.section);
    let text = unit.read_section(&located.section).filter(|text| pattern.prefilter.may_contain_match(text))?;
    let dump = FunctionDump::split(unit.pass(located.section.pass).level, text);
    let to_match = |(item_id, text): (usize, String)| ItemMatch {
        position: ItemPosition::SectionLine(dump.items[item_id].line),
        text,
    };
    let items: Vec<ItemMatch> = pattern.iter_items(&dump).map(to_match).collect();
    (!items.is_empty()).then_some(SectionMatches { located, items })
}
