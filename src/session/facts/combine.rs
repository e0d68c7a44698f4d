//! The attempts of `combine` on one insn.

use itertools::Itertools;

use super::section::FactSection;
use crate::database::{Function, PassId};
use crate::syntax::Level;
use crate::syntax::combine_log::{
    CombineCosts, CombineOutcome, has_combine_attempts, iter_combine_attempts, parse_logged_pattern,
};
use crate::syntax::rtl::Uid;

const MAX_ATTEMPT_COUNT: usize = 24;

/// Returns `None` if `combine` was not dumped for `function`, or if the insn `uid` of `pass` did not exist there.
pub fn describe_combine_attempts(function: &Function, pass: PassId, uid: Uid) -> Option<FactSection> {
    let combine = function.unit().find_pass(Level::Rtl, "combine")?;
    let dump = function.get_dump(combine)?;
    let mut section = FactSection::new(format!("Insn {uid} in combine"));
    let mut attempts = iter_combine_attempts(dump.get_log(), uid);
    for attempt in attempts.by_ref().take(MAX_ATTEMPT_COUNT) {
        let term = format!("{} → {}", attempt.sources.iter().format(", "), attempt.destination);
        section.push_entry(term, describe_outcome(&attempt.outcome));
    }
    match attempts.count() {
        0 if section.entries.is_empty() => {
            // `dumpview compile` always requests the details.
            let has_details = function.unit().manifest().is_some() || has_combine_attempts(dump.get_log());
            if (has_details || pass > combine) && dump.items.iter().all(|item| item.uid != Some(uid)) {
                return None;
            }
            let hint = if has_details { "" } else { ", which lists them under -fdump-rtl-combine-details" };
            section.push_entry("attempts", format!("none in the log{hint}"));
        }
        0 => {}
        count => section.push_entry("…", format!("{count} more; L at combine shows the log")),
    }
    Some(section)
}

fn describe_outcome(outcome: &CombineOutcome) -> String {
    let format_costs = |costs: &Option<CombineCosts>| {
        costs.map_or_default(|CombineCosts { original, replacement }| format!(": cost {original} → {replacement}"))
    };
    match outcome {
        CombineOutcome::Combined(costs) => format!("combined{}", format_costs(costs)),
        CombineOutcome::Rejected(costs) => format!("rejected as more expensive{}", format_costs(costs)),
        CombineOutcome::Unmatched(pattern) => {
            let compact = parse_logged_pattern(pattern).map(|insn| insn.format_compact(false).text().to_owned());
            format!("failed: no pattern matches  {}", compact.unwrap_or_else(|| pattern.split_whitespace().join(" ")))
        }
        CombineOutcome::Blocked => "failed: not safe to merge; GCC logs no reason".into(),
        CombineOutcome::Unknown => "not combined; the log gives no reason".into(),
    }
}
