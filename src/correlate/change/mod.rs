//! The differences between two dumps of a function, from pass to pass or from build to build.
//!
//! Addresses, UIDs, locations, notes, profile counts and declarations are not compared, and a consistent
//! renumbering of SSA names, pseudos, basic blocks and labels is not a change.

mod block_matcher;
mod builds;
mod diff;
mod fingerprint;
mod item_matcher;
mod timeline;
mod word_diff;

pub use block_matcher::{BlockOutcome, match_blocks};
pub use builds::{ComparisonResult, PassComparison, compare_at_pass, compare_passes, find_reordered_passes};
pub use diff::{DiffRow, diff_dumps};
pub use item_matcher::StatementChanges;
pub(super) use item_matcher::match_unchanged_statements;
pub use timeline::{PassEffect, Timeline, TimelineStep, build_timeline, find_previous_dump};
pub use word_diff::diff_words;
