//! Passes the sections of a dump to a search, with one read of the file.

use std::ops::{ControlFlow, Range};

use itertools::Itertools;

use super::function::Function;
use super::ids::PassId;
use super::scan::{iter_header_offsets, parse_header};
use super::unit::{Section, Unit};
use crate::syntax::Level;
use crate::syntax::function_header::FunctionHeader;

/// One function's section of a dump.
#[derive(Clone)]
pub struct LocatedSection {
    pub function: Function,
    pub section: Section,
}

/// A search of the undecoded text of one section.
pub trait SectionSearch {
    /// `chunk` is at `file_offset`. It has whole lines, unless its last line is too long and the rest of that is skipped.
    fn search_chunk(&mut self, file_offset: u64, chunk: &[u8]);

    fn may_match(&self) -> bool;
}

/// The text from one `;; Function` line to the next, or before the first.
struct ScannedSection<S> {
    header: FunctionHeader,
    range: Range<u64>,
    search: S,
}

impl Unit {
    /// Returns the sections of `pass` that may match, in file order, each with its search. If the headers do not
    /// identify the functions, it returns every section, without a search. `may_match` is a cheaper test of a whole file.
    pub fn search_sections<S: SectionSearch>(
        &self,
        pass: PassId,
        may_match: impl Fn(&[u8]) -> bool,
        start_search: impl Fn() -> S,
    ) -> Vec<(LocatedSection, Option<S>)> {
        let scanned = self.scan_with_searches(pass, may_match, start_search);
        if !scanned.iter().any(|section| section.search.may_match()) {
            return Vec::new();
        }
        let dump = self.pass(pass);
        let has_symbols = dump.level != Level::Generic && dump.stream_sections.is_none();
        let locate = |ScannedSection { header, range, search }| {
            let function = self.find_function(header.symbol.as_deref().filter(|_| has_symbols)?)?;
            Some((LocatedSection { function, section: Section { pass, range } }, Some(search)))
        };
        // If a function is printed twice, its last section is the result of the pass.
        let last_sections = scanned.into_iter().rev().unique_by(|section| section.header.key().to_owned());
        let located: Option<Vec<_>> = last_sections.filter(|section| section.search.may_match()).map(locate).collect();
        let mut sections = located.unwrap_or_else(|| self.iter_indexed_sections(pass).map(|it| (it, None)).collect());
        sections.sort_by_key(|(located, _)| located.section.range.start);
        sections
    }

    pub fn search_section(&self, section: &Section, search: &mut impl SectionSearch) {
        self.pass(section.pass).file.for_each_chunk(section.range.clone(), |offset, chunk| {
            search.search_chunk(offset, chunk);
            ControlFlow::Continue(())
        });
    }

    /// The 1-based line of each of the ascending `offsets` in the file of `pass`. Zero if the file is unreadable.
    pub fn find_line_numbers(&self, pass: PassId, offsets: impl Iterator<Item = u64>) -> Vec<u32> {
        let (file, mut previous) = (&self.pass(pass).file, None);
        let find_line = |offset: u64| {
            let line = match previous {
                Some((start, line)) => line + memchr::memchr_iter(b'\n', &file.read(start..offset)?).count() as u32,
                None => file.find_line_number(offset)?,
            };
            previous = Some((offset, line));
            Some(line)
        };
        offsets.map(find_line).map(Option::unwrap_or_default).collect()
    }

    fn iter_indexed_sections(&self, pass: PassId) -> impl Iterator<Item = LocatedSection> {
        let functions = self.functions().into_iter().filter(move |function| !function.is_inherited_at(pass));
        functions.filter_map(move |function| Some(LocatedSection { section: function.find_section(pass)?, function }))
    }

    fn scan_with_searches<S: SectionSearch>(
        &self,
        pass: PassId,
        may_match: impl Fn(&[u8]) -> bool,
        start_search: impl Fn() -> S,
    ) -> Vec<ScannedSection<S>> {
        let file = &self.pass(pass).file;
        let start_section = |header, start| ScannedSection { header, range: start..file.len, search: start_search() };
        let (mut sections, mut current) = (Vec::new(), start_section(FunctionHeader::default(), 0));
        file.for_each_chunk(0..file.len, |offset, bytes| {
            if bytes.len() as u64 == file.len && !may_match(bytes) {
                return ControlFlow::Break(());
            }
            let mut start = 0;
            for end in iter_header_offsets(bytes).chain([bytes.len()]) {
                current.search.search_chunk(offset + start as u64, &bytes[start..end]);
                // A few passes repeat the header between their log and their result.
                if let Some(header) = parse_header(&bytes[end..]).filter(|header| *header != current.header) {
                    current.range.end = offset + end as u64;
                    let next = start_section(header, current.range.end);
                    sections.push(std::mem::replace(&mut current, next));
                }
                start = end;
            }
            ControlFlow::Continue(())
        });
        sections.push(current);
        sections
    }
}
