//! The attempts that `combine` logs under `-details`.

use super::rtl::{Insn, Uid, parse_insn};
use crate::text::parse_leading_integer;

#[derive(Debug, PartialEq)]
pub struct CombineAttempt<'t> {
    /// The insns that were substituted into `destination`.
    pub sources: Vec<Uid>,
    pub destination: Uid,
    pub outcome: CombineOutcome<'t>,
}

#[derive(Debug, PartialEq)]
pub enum CombineOutcome<'t> {
    Combined(Option<CombineCosts>),
    /// The result matched a pattern, but is more expensive.
    Rejected(Option<CombineCosts>),
    /// The text of the first result that matched no pattern of the machine description.
    Unmatched(&'t str),
    /// Merging the insns is not safe. GCC does not log which check failed.
    Blocked,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CombineCosts {
    pub original: i64,
    pub replacement: i64,
}

const ATTEMPT_PREFIX: &str = "\nTrying ";

pub fn has_combine_attempts(log: &str) -> bool {
    log.contains(ATTEMPT_PREFIX)
}

/// Iterates over the attempts that involve the insn `uid`.
pub fn iter_combine_attempts(log: &str, uid: Uid) -> impl Iterator<Item = CombineAttempt<'_>> {
    log.split(ATTEMPT_PREFIX).skip(1).filter_map(move |entry| {
        let (sources, destination) = entry.lines().next()?.strip_suffix(':')?.split_once(" -> ")?;
        let sources: Vec<Uid> = sources.split(", ").map(|source| source.parse().ok()).collect::<Option<_>>()?;
        let destination = destination.parse().ok()?;
        // The last entry extends to the end of the log.
        let body = entry.split("\n\n").next()?;
        (destination == uid || sources.contains(&uid)).then(|| CombineAttempt {
            sources,
            destination,
            outcome: parse_outcome(body),
        })
    })
}

/// Parses a pattern that the log prints without an insn around it.
pub fn parse_logged_pattern(pattern: &str) -> Option<Insn> {
    parse_insn(&format!("(insn 0 0 0 {pattern} -1\n     (nil))")).ok()
}

fn parse_outcome(entry: &str) -> CombineOutcome<'_> {
    let find_cost = |prefix: &str| {
        let line = entry.lines().rfind(|line| line.starts_with(prefix))?;
        i64::try_from(parse_leading_integer(line.rsplit(' ').next()?)).ok()
    };
    let costs = find_cost("original cost").zip(find_cost("replacement cost"));
    let costs = costs.map(|(original, replacement)| CombineCosts { original, replacement });
    if entry.contains("\nmodifying insn ") {
        CombineOutcome::Combined(costs)
    } else if entry.contains("\nrejecting combination ") {
        CombineOutcome::Rejected(costs)
    } else if let Some((_, rest)) = entry.split_once("\nFailed to match this instruction:\n") {
        let end = rest.match_indices('\n').find(|&(index, _)| !rest[index + 1..].starts_with(' '));
        CombineOutcome::Unmatched(&rest[..end.map_or(rest.len(), |(index, _)| index)])
    } else if entry.contains("\nCan't combine ") {
        CombineOutcome::Blocked
    } else {
        CombineOutcome::Unknown
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_outcome_is_read_for_the_requested_insn() {
        let log = "\nTrying 2 -> 7:\nallowing combination of insns 2 and 7\noriginal costs 4 + 4 = 8\nreplacement cost 4\n\
                   modifying insn i3     7: r87:SI=r88:SI\n\nTrying 3 -> 4:\nCan't combine i2 into i3\n\n\
                   Trying 7, 8 -> 9:\nFailed to match this instruction:\n(set (reg:SI 90)\n    (reg:SI 91))\n\
                   Successfully matched this instruction:\n(use (reg:SI 90))\n\n\
                   Trying 7 -> 10:\nrejecting combination of insns 7 and 10\noriginal costs 4 + 4 = 8\nreplacement cost 12\n";
        let expected = [
            CombineOutcome::Combined(Some(CombineCosts { original: 8, replacement: 4 })),
            CombineOutcome::Unmatched("(set (reg:SI 90)\n    (reg:SI 91))"),
            CombineOutcome::Rejected(Some(CombineCosts { original: 8, replacement: 12 })),
        ];
        assert_eq!(Vec::from_iter(iter_combine_attempts(log, 7).map(|attempt| attempt.outcome)), expected);
    }
}
