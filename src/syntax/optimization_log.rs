//! The `optimized:` and `missed:` messages that `-fopt-info` prints, as they appear in the dumps from GCC 9 on.

use crate::text::Location;

#[derive(Debug, PartialEq, Eq)]
pub struct OptimizationMessage<'t> {
    pub location: Option<Location>,
    /// `optimized:` rather than `missed:`.
    pub is_applied: bool,
    pub text: &'t str,
}

impl<'t> OptimizationMessage<'t> {
    pub fn parse(line: &'t str) -> Option<OptimizationMessage<'t>> {
        // Few lines of a log are messages, and `contains` is much faster than `split_once`.
        line.contains("ed: ").then_some(())?;
        [("optimized: ", true), ("missed: ", false)].into_iter().find_map(|(label, is_applied)| {
            let (prefix, text) = line.split_once(label)?;
            let location = if prefix.is_empty() { None } else { Location::parse(prefix.strip_suffix(": ")?) };
            Some(OptimizationMessage { location, is_applied, text: text.trim() })
        })
    }
}

fn iter_messages(log: &str) -> impl Iterator<Item = OptimizationMessage<'_>> {
    log.lines().filter_map(OptimizationMessage::parse)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unrolling {
    /// Straight-line code replaced the loop.
    Complete,
    /// The loop never takes its back edge.
    SingleIteration,
    /// The loop remains, with several copies of its body.
    Partial,
}

/// Yields the message of each loop that a pass unrolled, without its profile count.
pub fn iter_unrolled_loops(log: &str) -> impl Iterator<Item = (OptimizationMessage<'_>, Unrolling)> {
    iter_messages(log).filter(|message| message.is_applied).filter_map(|message| {
        let text = message.text.split(" (header").next()?;
        let unrolling = match text {
            _ if text.ends_with("completely unrolled") => Unrolling::Complete,
            _ if text.starts_with("loop turned into non-loop") => Unrolling::SingleIteration,
            _ if text.starts_with("loop unrolled") || text.starts_with("applying unroll and jam") => Unrolling::Partial,
            _ => return None,
        };
        Some((OptimizationMessage { text, ..message }, unrolling))
    })
}

/// Whether the log of `dom` or `vrp` reports that it threaded a jump.
pub fn has_threaded_jump(log: &str) -> bool {
    log.contains("Threaded jump")
}

/// Whether the RTL unroller unrolled a loop. It logs this without `-details`, but with no location.
pub fn has_unrolled_loop(log: &str) -> bool {
    log.contains("\n;; Unrolled loop ")
}

/// Yields the result of each PHI that `sccp` replaced by a closed form. It logs them without `-details`.
pub fn iter_final_values(log: &str) -> impl Iterator<Item = &str> {
    let entries = log.split("final value replacement:\n").skip(1);
    entries.filter_map(|entry| entry.lines().next()?.split_once(" = PHI")?.0.rsplit(' ').next())
}
