//! The first and last pass at which each function matches.

use rustc_hash::FxHashMap;

use super::pattern::CodePattern;
use super::section::SectionMatches;
use crate::database::{Function, ItemRef, PassId};
use crate::syntax::Level;

pub struct MatchSummary {
    pub function: Function,
    pub first_pass: PassId,
    pub last_pass: PassId,
}

/// One summary for each function, in the order of their first matches.
#[derive(Default)]
pub struct MatchSummaries {
    summaries: Vec<MatchSummary>,
    indices: FxHashMap<Function, usize>,
}

impl MatchSummary {
    pub(super) fn find_first_item(&self, pattern: &CodePattern) -> Option<ItemRef> {
        let dump = self.function.read_dump_uncached(self.first_pass)?;
        let (item_id, _) = pattern.iter_items(&dump).next()?;
        Some(ItemRef { pass: self.first_pass, item_id })
    }

    /// Finds the pass whose code no longer matches. `None` if the function's code ends at the last match.
    pub fn find_removing_pass(&self) -> Option<PassId> {
        find_next_code_pass(&self.function, self.last_pass)
    }
}

/// Finds the first pass after `pass` that dumped code for `function`. Assembly does not count: it spells everything
/// differently, so a match that it lacks is not gone.
pub(super) fn find_next_code_pass(function: &Function, pass: PassId) -> Option<PassId> {
    let has_code = |&later: &PassId| function.read_dump_uncached(later).is_some_and(|dump| !dump.items.is_empty());
    let unit = function.unit();
    unit.iter_pipeline().filter(|&later| later > pass && unit.pass(later).level != Level::Asm).find(has_code)
}

impl MatchSummaries {
    /// Call it in pass order. A pass whose position in the pipeline is unknown is ignored.
    pub fn add_matches(&mut self, matches: &SectionMatches) {
        let (function, pass) = (matches.function(), matches.pass());
        if function.unit().pass(pass).is_in_pipeline() {
            let index = *self.indices.entry(function.clone()).or_insert_with(|| {
                self.summaries.push(MatchSummary { function: function.clone(), first_pass: pass, last_pass: pass });
                self.summaries.len() - 1
            });
            self.summaries[index].last_pass = pass;
        }
    }

    pub fn as_slice(&self) -> &[MatchSummary] {
        &self.summaries
    }
}
