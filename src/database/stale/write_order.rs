//! The order in which one run of GCC writes its files, as observed for versions 5 to 16.
//!
//! A pass reopens its dump for each function, so the mtime is that of the last function that ran the pass. A few
//! files are instead opened at startup and flushed at exit.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use itertools::Itertools;

use crate::database::name::DumpFamily;
use crate::database::pass::Pass;

/// Created at startup by `-fdump-tree-all`, and flushed at exit if anything was written.
const TREE_ALL_REPORTS: [&str; 3] = ["earlydebug", "debug", "statistics"];
/// The number of `optimized` in GCC 12, the last version known to keep `original` open until exit.
const GCC_12_OPTIMIZED_NUMBER: u32 = 252;
/// The least time from a command to its first dump.
const COMPILER_STARTUP: Duration = Duration::from_millis(8);
/// `-fdump-FAMILY-all` writes more files than this. Users name fewer.
pub const MAX_SELECTED_DUMPS: usize = 12;
/// A shuffle is unlikely to leave this many mandatory dumps in order.
pub const MIN_SIGNIFICANT_CHAIN: usize = 7;

/// Returns the path and the mtime of the main source. It is called only when needed, because it searches directories.
pub type FindSource<'a> = dyn Fn() -> Option<(PathBuf, SystemTime)> + 'a;

/// Whether the pass runs on every function at every optimization level.
pub fn is_mandatory(pass: &Pass) -> bool {
    use DumpFamily::{Rtl, Tree};
    matches!(
        (pass.family, pass.name.as_str()),
        (Tree, "gimple" | "omplower" | "lower" | "eh" | "cfg" | "ssa" | "release_ssa" | "optimized")
            | (Rtl, "rtl" | "expand" | "vregs" | "into_cfglayout" | "jump" | "reginfo" | "outof_cfglayout" | "split1")
            | (Rtl, "ira" | "lreg" | "greg" | "reload" | "flow2" | "pro_and_epilogue" | "shorten" | "final")
    )
}

pub fn implies_tree_all(pass: &Pass) -> bool {
    TREE_ALL_REPORTS.contains(&pass.name.as_str())
}

/// Whether the file's mtime is the start of its compilation.
pub fn is_start_marker(pass: &Pass) -> bool {
    pass.byte_count() == 0 && implies_tree_all(pass)
}

/// Whether some version of GCC creates the file at startup, so that its pass number does not order its mtime.
pub fn is_opened_at_startup(pass: &Pass) -> bool {
    let names = ["original", "combine", "profile_estimate", "tu", "class"];
    implies_tree_all(pass)
        || names.contains(&pass.name.as_str())
        || (pass.family == DumpFamily::Ipa && pass.number == 0)
}

/// Iterates over the files among `passes` whose mtime is the end of their compilation.
///
/// A copy or an interrupted compiler can write such a file at any time, so it must be newer than the first mandatory dump.
pub fn iter_end_markers<'p>(passes: &[&'p Pass]) -> impl Iterator<Item = &'p Pass> {
    let first_mtime = collect_chain_mtimes(passes).into_iter().min();
    let closes_original_early =
        passes.iter().any(|pass| pass.name == "optimized" && pass.number > GCC_12_OPTIMIZED_NUMBER);
    passes.iter().copied().filter(move |pass| {
        let is_flushed_at_exit =
            implies_tree_all(pass) || pass.name == "cgraph" || (pass.name == "original" && !closes_original_early);
        is_flushed_at_exit && pass.byte_count() > 0 && first_mtime.is_some_and(|first| pass.mtime() > first)
    })
}

/// The mandatory dumps in pass order.
pub fn collect_chain<'p>(passes: &[&'p Pass]) -> Vec<&'p Pass> {
    passes.iter().copied().filter(|pass| is_mandatory(pass)).sorted_by_key(|pass| pass.number).collect()
}

pub fn collect_chain_mtimes(passes: &[&Pass]) -> Vec<SystemTime> {
    collect_chain(passes).into_iter().map(Pass::mtime).collect()
}

/// Whether one compilation can have written the start markers and the mandatory dumps in this order.
pub fn is_in_write_order(passes: &[&Pass]) -> bool {
    let start = passes.iter().filter(|pass| is_start_marker(pass)).map(|pass| pass.mtime()).max();
    start.into_iter().chain(collect_chain_mtimes(passes)).is_sorted()
}

/// Whether the markers of one compilation enclose every dump.
pub fn is_enclosed_by_markers(passes: &[&Pass]) -> bool {
    let start = passes.iter().filter(|pass| is_start_marker(pass)).map(|pass| pass.mtime()).max();
    let end = iter_end_markers(passes).map(Pass::mtime).min();
    start.zip(end).is_some_and(|(start, end)| {
        // The files that are open until exit close just after each other.
        let is_enclosed = |pass: &&Pass| match is_opened_at_startup(pass) {
            true => measure_gap(end, pass.mtime()) < COMPILER_STARTUP,
            false => (start..=end).contains(&pass.mtime()),
        };
        passes.iter().all(is_enclosed)
    })
}

/// Whether the mtimes are in an order that GCC produces and a copy in name order or creation order does not.
pub fn has_compiler_mtimes(passes: &[&Pass], assembly: Option<&Pass>) -> bool {
    let chain = collect_chain(passes);
    let (Some(first), Some(last)) = (chain.first(), chain.last()) else { return false };
    let is_written_last = |pass: &Pass| pass.mtime() >= last.mtime() && pass.mtime() > first.mtime();
    let has_start_marker = passes.iter().any(|pass| is_start_marker(pass));
    // Name order puts the start markers last, and creation order puts the assembly and the end markers first.
    let mut last_files = iter_end_markers(passes).chain(assembly).filter(|pass| is_written_last(pass));
    let is_unlike_copy = last_files.any(|pass| has_start_marker || pass.number < first.number);
    is_unlike_copy && is_in_write_order(passes)
}

/// Returns the start of the compilation, if the mtimes are certainly the compiler's own.
pub fn find_compiler_start(passes: &[&Pass], assembly: Option<&Pass>) -> Option<SystemTime> {
    let chain = collect_chain(passes);
    let measure_lifetime = |pass: &Pass| Some(measure_gap(pass.file.created?, pass.mtime()));
    // A copy closes each file before it creates the next, but GCC keeps these open while it writes the others.
    let was_open_throughout = |pass: &Pass| {
        let is_nested = |dump: &&Pass| {
            dump.file.created > pass.file.created
                && dump.mtime() <= pass.mtime()
                && measure_lifetime(dump).map(|lifetime| lifetime * 2 + COMPILER_STARTUP) <= measure_lifetime(pass)
        };
        pass.file.changed == Some(pass.mtime()) && chain.last().is_some_and(is_nested)
    };
    let mut long_lived = passes.iter().copied().filter(|pass| pass.name == "original").chain(assembly);
    let is_certain = (chain.len() >= MIN_SIGNIFICANT_CHAIN && has_compiler_mtimes(passes, assembly))
        || (is_in_write_order(passes) && long_lived.any(was_open_throughout));
    let markers = passes.iter().filter(|pass| is_start_marker(pass));
    markers.chain(chain.first()).map(|pass| pass.mtime()).min().filter(|_| is_certain)
}

pub fn find_mtime_range(passes: &[&Pass]) -> Option<(SystemTime, SystemTime)> {
    passes.iter().map(|pass| pass.mtime()).minmax().into_option()
}

/// Whether `gap` is too long for a pause in a copy, and much longer than the `duration` of the files beside it.
pub fn is_isolating_gap(gap: Duration, duration: Duration) -> bool {
    gap >= Duration::from_secs(1) && gap / 10 > duration
}

/// Whether the source was saved after `earlier`, and long enough before `later` to start a compiler.
///
/// The mtime of `earlier` must have been in place by then, and that of `later` must be from a write.
pub fn is_edit_between(earlier: &Pass, later: &Pass, find_source: &FindSource) -> bool {
    const SLOW_COPY_BYTES_PER_MICROSECOND: u64 = 50;
    let delay = COMPILER_STARTUP + Duration::from_micros(later.byte_count() / SLOW_COPY_BYTES_PER_MICROSECOND);
    let is_edit = |(path, mtime): (PathBuf, SystemTime)| {
        let is_checkout_order = [earlier.file_path(), &path, later.file_path()].map(Path::file_name).is_sorted();
        mtime > earlier.mtime() && measure_gap(mtime, later.mtime()) >= delay && !is_checkout_order
    };
    earlier.file.changed <= Some(later.mtime())
        && later.file.changed == Some(later.mtime())
        && measure_gap(earlier.mtime(), later.mtime()) >= delay
        && find_source().is_some_and(is_edit)
}

/// Whether a checkout, which writes files in name order with arbitrary pauses, can have produced the mtimes.
pub fn is_in_name_order(passes: &[&Pass]) -> bool {
    passes.iter().sorted_by_key(|pass| &pass.path).map(|pass| pass.mtime()).is_sorted()
}

/// Zero if `later` is not after `earlier`.
pub fn measure_gap(earlier: SystemTime, later: SystemTime) -> Duration {
    later.duration_since(earlier).unwrap_or_default()
}
