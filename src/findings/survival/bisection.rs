//! Finds the passes at which tracked insns change, without reading the dumps of all the others.

use super::insns::{InsnTracker, TrackedInsn};
use crate::database::PassId;
use crate::ir::Body;
use crate::syntax::{FunctionDump, Level};

/// Maps `insns`, which are intact in `first`, to their successors in `last`. They share each dump that is read.
pub fn advance_insns(
    tracker: &mut InsnTracker,
    first: &Body,
    passes_between: &[PassId],
    last: &Body,
    insns: Vec<TrackedInsn>,
) -> Vec<TrackedInsn> {
    let (mut intact, changed): (Vec<_>, Vec<_>) = insns.into_iter().partition(|insn| insn.is_intact(last));
    if changed.is_empty() {
        return intact;
    }
    let read_code = |index: usize| {
        let (function, pass) = (first.function(), passes_between[index]);
        let dump = FunctionDump::split(Level::Rtl, function.read_code_text(pass)?);
        (!dump.items.is_empty()).then(|| (index, Body::new_uncached(function, pass, dump)))
    };
    let half = passes_between.len() / 2;
    intact.extend(match (half..passes_between.len()).chain((0..half).rev()).find_map(read_code) {
        Some((index, middle)) => {
            let insns = advance_insns(tracker, first, &passes_between[..index], &middle, changed);
            advance_insns(tracker, &middle, &passes_between[index + 1..], last, insns)
        }
        None => tracker.find_successors(first, last, changed),
    });
    intact
}
