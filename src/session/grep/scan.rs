//! Runs a pattern over the dumps of one function or of whole units.

use std::cell::Cell;

use super::pattern::CodePattern;
use super::section::{ByteSearch, SectionMatches, search_section};
use crate::database::{DumpFormat, Function, LocatedSection, PassId, Unit};
use crate::parallel::map_ordered;
use crate::session::facade::Session;

/// The size of the matches that a worker keeps for one dump. The remaining sections are searched as they are delivered.
const MAX_RETAINED_BYTES: usize = 1 << 20;
/// A worker takes consecutive dumps up to this size at once, because waking a thread costs as much as searching a small one.
const BATCH_BYTES: u64 = 1 << 20;

/// The matches in the first sections of a dump, and the later sections that may match.
#[derive(Default)]
struct DumpMatches {
    matches: Vec<SectionMatches>,
    deferred: Vec<LocatedSection>,
}

impl Session {
    /// Searches `passes` of `function`, and delivers the matches in that order until `deliver` fails.
    pub fn grep_function<E>(
        function: &Function,
        passes: &[PassId],
        pattern: &CodePattern,
        mut deliver: impl FnMut(SectionMatches) -> Result<(), E>,
    ) -> Result<(), E> {
        let search = |&pass: &PassId| {
            let section = function.find_section(pass)?;
            search_section(LocatedSection { function: function.clone(), section }, pattern)
        };
        map_ordered(passes, search, |matches| matches.map_or(Ok(()), &mut deliver))
    }

    /// Searches every function in `dumps`, and delivers the matches in that order until `deliver` fails.
    /// `deliver` also gets a `None` after each dump, to report progress or to cancel.
    pub fn grep_dumps<E>(
        dumps: &[(&Unit, PassId)],
        pattern: &CodePattern,
        mut deliver: impl FnMut(Option<SectionMatches>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut deliver_dump = |DumpMatches { matches, deferred }| {
            matches.into_iter().try_for_each(|matches| deliver(Some(matches)))?;
            let search = |located: &LocatedSection| search_section(located.clone(), pattern);
            map_ordered(&deferred, search, |matches| matches.map_or(Ok(()), |matches| deliver(Some(matches))))?;
            deliver(None)
        };
        let search_batch = |batch: &&[(&Unit, PassId)]| -> Vec<DumpMatches> {
            batch.iter().map(|&(unit, pass)| search_dump(unit, pass, pattern)).collect()
        };
        map_ordered(&split_into_batches(dumps), search_batch, |batch| batch.into_iter().try_for_each(&mut deliver_dump))
    }

    /// Lists the dumps of `unit` that contain code.
    pub fn list_searchable_passes(unit: &Unit) -> Vec<PassId> {
        unit.pass_ids().filter(|&pass| unit.pass(pass).format == DumpFormat::Code).collect()
    }
}

fn split_into_batches<'d, 'u>(dumps: &'d [(&'u Unit, PassId)]) -> Vec<&'d [(&'u Unit, PassId)]> {
    let mut byte_count = 0;
    let batches = dumps.split_inclusive(|&(unit, pass)| {
        byte_count += unit.pass(pass).byte_count();
        let is_full = byte_count >= BATCH_BYTES;
        if is_full {
            byte_count = 0;
        }
        is_full
    });
    batches.collect()
}

fn search_dump(unit: &Unit, pass: PassId, pattern: &CodePattern) -> DumpMatches {
    let (remaining_bytes, mut result) = (Cell::new(MAX_RETAINED_BYTES), DumpMatches::default());
    let start_search = || ByteSearch::new(pattern, unit.pass(pass).level, &remaining_bytes);
    for (located, search) in
        unit.search_sections(pass, |bytes| pattern.prefilter.may_overlap_match(bytes), start_search)
    {
        match search.filter(|search| search.has_matched_insns() && result.deferred.is_empty()) {
            Some(search) => result.matches.extend(search.finish(located)),
            None if remaining_bytes.get() == 0 => result.deferred.push(located),
            None => {
                let matches = search_section(located, pattern);
                let byte_count = matches.iter().flat_map(|it| &it.items).map(|item| item.text.len()).sum();
                remaining_bytes.update(|remaining| remaining.saturating_sub(byte_count));
                result.matches.extend(matches);
            }
        }
    }
    result
}
