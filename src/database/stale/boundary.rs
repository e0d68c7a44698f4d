//! Finds the point in the sequence of mtimes at which the latest compilation started.

use std::time::{Duration, SystemTime};

use itertools::Itertools;

use super::headers::{are_contradictory, have_same_last_function};
use super::write_order::{
    FindSource, MAX_SELECTED_DUMPS, MIN_SIGNIFICANT_CHAIN, collect_chain, collect_chain_mtimes, implies_tree_all,
    is_edit_between, is_in_name_order, is_in_write_order, is_isolating_gap, is_mandatory, is_opened_at_startup,
    is_start_marker, iter_end_markers, measure_gap,
};
use crate::database::name::DumpFamily;
use crate::database::pass::Pass;

/// About one tick of the kernel's clock. No compiler exits and starts again faster.
const MIN_GAP: Duration = Duration::from_millis(3);
/// A shuffle is unlikely to put this many optional dumps before every mandatory one.
const MIN_SIGNIFICANT_STALE_COUNT: usize = 20;

/// A hypothesis that `old` and `new` are from different compilations. Both are sorted by mtime, and neither is empty.
struct Partition<'p> {
    old: &'p [&'p Pass],
    new: &'p [&'p Pass],
    /// The end of `old` that has no gap in it. Evidence must concern these files, or `old` could end in fresh ones.
    old_tail: &'p [&'p Pass],
    /// The required dumps of `old` and of `new`. A long compilation has many gaps, and most fail on these alone.
    required: (&'p [&'p Pass], &'p [&'p Pass]),
    assembly: Option<&'p Pass>,
}

/// Returns the mtime of the first file of the latest compilation, if any of `passes` is older.
pub fn find_compilation_start(
    passes: &[&Pass],
    assembly: Option<&Pass>,
    find_source: &FindSource,
) -> Option<SystemTime> {
    let sorted = passes.iter().copied().sorted_by_key(|pass| (pass.mtime(), pass.number)).collect_vec();
    let clusters = sorted.chunk_by(|earlier, later| measure_gap(earlier.mtime(), later.mtime()) < MIN_GAP);
    let required = sorted.iter().copied().filter(|pass| is_mandatory(pass) || pass.name == "original").collect_vec();
    let mut old_count = sorted.len();
    clusters.rev().tuple_windows().find_map(|(new_head, old_tail)| {
        old_count -= new_head.len();
        let (old, new) = sorted.split_at(old_count);
        let required = required.split_at(required.partition_point(|pass| pass.mtime() < new[0].mtime()));
        Partition { old, new, old_tail, required, assembly }.is_boundary(find_source).then(|| new[0].mtime())
    })
}

impl Partition<'_> {
    fn is_boundary(&self, find_source: &FindSource) -> bool {
        self.is_new_one_compilation()
            && (self.has_contradictory_headers()
                || (self.is_unlike_copy() && self.violates_write_order())
                || self.has_source_edit(find_source))
    }

    /// Whether `new` has a dump of code, is in write order, and lacks no dump that its options imply.
    fn is_new_one_compilation(&self) -> bool {
        let is_complete = |family| !has_all_option(self.new, family) || self.is_family_complete(family);
        self.new.iter().any(|pass| !is_opened_at_startup(pass) || matches!(pass.name.as_str(), "original" | "combine"))
            && is_complete(DumpFamily::Tree)
            && is_complete(DumpFamily::Rtl)
            && is_in_write_order(self.new)
    }

    /// Whether `new` has every mandatory dump of `family` that `old` has, up to the point where the compiler stopped.
    fn is_family_complete(&self, family: DumpFamily) -> bool {
        let (old_required, new_required) = self.required;
        let is_missing = |old: &&&Pass| {
            old.family == family && !new_required.iter().any(|new| new.family == family && new.name == old.name)
        };
        old_required.iter().filter(is_missing).min_by_key(|pass| pass.number).is_none_or(|first_missing| {
            first_missing.name != "original"
                && collect_chain(new_required).iter().all(|pass| pass.number < first_missing.number)
                && (self.has_start_marker() || self.is_assembly_new())
                && collect_chain_mtimes(old_required).is_sorted()
        })
    }

    /// Whether a copy in arbitrary order, or an edit of some dumps, is an implausible cause of the partition.
    fn is_unlike_copy(&self) -> bool {
        if is_in_name_order(&[self.old, self.new].concat()) || self.is_edit_of_every_dump() {
            return false;
        }
        let (old_chain, new_chain) = (collect_chain_mtimes(self.old), collect_chain_mtimes(self.new));
        let start = self.new[0].mtime();
        let end = self.new.iter().copied().chain(self.assembly).map(Pass::mtime).max().unwrap_or(start);
        let is_isolated = is_isolating_gap(measure_gap(self.get_last_old().mtime(), start), measure_gap(start, end));
        if self.has_any_all_option() {
            let has_progress = new_chain.iter().dedup().count() > 2 || self.old.len() >= MIN_SIGNIFICANT_STALE_COUNT;
            return is_isolated || (new_chain.len() >= MIN_SIGNIFICANT_CHAIN && has_progress);
        }
        // An editor also leaves a few newer dumps, but only a compiler rewrites the assembly with them.
        let has_long_chain = old_chain.len() >= MIN_SIGNIFICANT_CHAIN && old_chain.first() < old_chain.last();
        self.is_assembly_new() && old_chain.is_sorted() && (is_isolated || (has_long_chain && !new_chain.is_empty()))
    }

    /// Whether a command such as `sed -i *r.*` has replaced the files of `new`. GCC overwrites an existing dump, writes
    /// the assembly last, and up to version 12 closes `combine` at exit.
    fn is_edit_of_every_dump(&self) -> bool {
        let is_replaced = |pass: &&Pass| pass.file.created > Some(self.get_last_old().mtime());
        self.assembly.is_some_and(|_| !self.is_assembly_new())
            && self.new.iter().all(|pass| pass.family == DumpFamily::Rtl && is_replaced(pass))
            && self.new.iter().any(|pass| pass.name == "combine")
            && is_in_name_order(self.new)
    }

    fn violates_write_order(&self) -> bool {
        let is_dump = |pass: &&Pass| pass.byte_count() > 0 && !is_opened_at_startup(pass);
        (self.has_start_marker() && self.old.iter().any(is_dump))
            || (self.new.iter().any(is_dump) && self.has_old_ended())
            || self.has_inverted_passes()
    }

    fn has_old_ended(&self) -> bool {
        let last_dump = self.old.iter().rfind(|pass| !is_opened_at_startup(pass)).map(|pass| pass.mtime());
        let tail_start = self.old_tail[0].mtime();
        iter_end_markers(self.old).any(|marker| Some(marker.mtime()) >= last_dump && marker.mtime() >= tail_start)
    }

    /// Whether a pass dumped the last function before an earlier pass did.
    fn has_inverted_passes(&self) -> bool {
        let mut mandatory = self.old_tail.iter().filter(|pass| is_mandatory(pass));
        let first_new = self.new.iter().filter(|pass| is_mandatory(pass)).map(|pass| pass.number).min();
        // An optional pass is also older if the last function skips it.
        let has_optional_inversion = || {
            let optional = self.find_last_old_dump()?;
            Some(have_same_last_function(self.find_new_predecessor(optional)?, optional))
        };
        mandatory.any(|pass| first_new.is_some_and(|first| first < pass.number))
            || has_optional_inversion() == Some(true)
    }

    /// The last pass in `new` that every function runs before `pass`. A target may run its own passes earlier than
    /// their numbers say, but none before `expand`.
    fn find_new_predecessor(&self, pass: &Pass) -> Option<&Pass> {
        let is_candidate = |new: &&Pass| match new.family {
            DumpFamily::Tree => is_mandatory(new) || new.name.starts_with("fixup_cfg"),
            _ => matches!(new.name.as_str(), "expand" | "rtl"),
        };
        self.new
            .iter()
            .copied()
            .filter(is_candidate)
            .filter(|new| new.number < pass.number)
            .max_by_key(|new| new.number)
    }

    fn has_contradictory_headers(&self) -> bool {
        let new_dump = self.new.iter().copied().rfind(|pass| pass.is_in_pipeline() && !is_opened_at_startup(pass));
        self.find_last_old_dump().zip(new_dump).is_some_and(|(old, new)| are_contradictory(old, new))
    }

    fn has_source_edit(&self, find_source: &FindSource) -> bool {
        // After an edit during a compilation, `old` holds the few optional passes that the later functions skipped.
        let may_be_one_compilation = self.has_any_all_option()
            && self.old.len() <= MAX_SELECTED_DUMPS
            && !self.old.iter().any(|pass| is_mandatory(pass) || pass.name == "original");
        let is_still_open = !self.has_any_all_option() && iter_end_markers(self.new).next().is_some();
        let is_old_ordered = self.old.len() <= MAX_SELECTED_DUMPS || collect_chain_mtimes(self.old).is_sorted();
        !may_be_one_compilation
            && !is_still_open
            && is_old_ordered
            && is_edit_between(self.get_last_old(), self.new[0], find_source)
    }

    fn get_last_old(&self) -> &Pass {
        self.old[self.old.len() - 1]
    }

    /// The dump with the highest number in `old_tail` that can have function headers.
    fn find_last_old_dump(&self) -> Option<&Pass> {
        let has_headers = |pass: &&Pass| pass.is_in_pipeline() && pass.byte_count() > 0 && pass.name != "original";
        self.old_tail.iter().copied().filter(has_headers).max_by_key(|pass| pass.number)
    }

    fn has_start_marker(&self) -> bool {
        self.new.iter().any(|pass| is_start_marker(pass))
    }

    fn has_any_all_option(&self) -> bool {
        [DumpFamily::Tree, DumpFamily::Ipa, DumpFamily::Rtl].into_iter().any(|family| has_all_option(self.new, family))
    }

    fn is_assembly_new(&self) -> bool {
        self.assembly.is_some_and(|assembly| assembly.mtime() >= self.new[0].mtime())
    }
}

/// Whether `passes` look like the output of `-fdump-FAMILY-all`.
fn has_all_option(passes: &[&Pass], family: DumpFamily) -> bool {
    let members = || passes.iter().filter(|pass| pass.family == family);
    members().nth(MAX_SELECTED_DUMPS).is_some() || members().any(|pass| implies_tree_all(pass))
}
