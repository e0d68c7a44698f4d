//! The verdicts in the log of the loop vectorizer.

use super::optimization_log::OptimizationMessage;
use crate::text::Location;

/// The vectorizer's decision on one loop.
#[derive(Debug, PartialEq, Eq)]
pub struct VectorizerVerdict<'t> {
    pub location: Option<Location>,
    pub is_applied: bool,
    /// The message of success, or that of the obstacle without the statement that it quotes.
    pub reason: Option<&'t str>,
    pub details: VectorizerDetails,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct VectorizerDetails {
    pub obstacle: Option<VectorizerObstacle>,
    /// A run-time test for overlapping pointers selects between the vector loop and a scalar copy.
    pub has_alias_check: bool,
    /// A floating-point sum adds the lanes one at a time, to keep the order of the source.
    pub has_ordered_reduction: bool,
    /// An access skips elements. That ends no attempt, but makes the vector code more expensive.
    pub has_nonconsecutive_access: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorizerObstacle {
    VolatileAccess,
    Call,
    ControlFlow,
    InnerLoops,
    UnknownIterationCount,
    Dependence,
    AliasCheck,
    Epilogue,
    Cost,
    Recurrence,
    IndirectAccess,
    UnsupportedOperation,
    UnsupportedType,
}

/// Phrases that identify each obstacle. Each vector mode may fail for another reason, and the first in this list that
/// any has is the loop's. The smallest mode often fails only because it cannot hold two elements, so that comes last.
const OBSTACLES: [(VectorizerObstacle, &[&str]); 13] = [
    (VectorizerObstacle::VolatileAccess, &["volatile type"]),
    (VectorizerObstacle::Call, &["contains function calls"]),
    (VectorizerObstacle::ControlFlow, &["control flow in loop"]),
    (VectorizerObstacle::InnerLoops, &["consecutive inner loops", "multiple nested loops"]),
    (VectorizerObstacle::UnknownIterationCount, &["iterations cannot be computed"]),
    (VectorizerObstacle::AliasCheck, &["need a runtime alias check"]),
    (VectorizerObstacle::Epilogue, &["would need to be peeled"]),
    (VectorizerObstacle::Cost, &["not profitable", "never be profitable"]),
    (VectorizerObstacle::Dependence, &["possible dependence", "possible alias"]),
    (VectorizerObstacle::Recurrence, &["unsupported use in stmt"]),
    (VectorizerObstacle::UnsupportedOperation, &["relevant stmt not supported", "relevant phi not supported"]),
    (VectorizerObstacle::IndirectAccess, &["for gather load", "for scatter store", "data ref analysis failed"]),
    (VectorizerObstacle::UnsupportedType, &["unsupported data-type", "no vectype"]),
];

/// The vectorizer logs failures for each vector mode that it tries, and then one verdict.
pub fn parse_vectorizer_verdicts(log: &str) -> Vec<VectorizerVerdict<'_>> {
    let (mut verdicts, mut failures) = (Vec::<VectorizerVerdict>::new(), Vec::new());
    let mut details = VectorizerDetails::default();
    for line in log.lines() {
        details.has_ordered_reduction |= line.ends_with("(fold-left) reduction.");
        let Some(OptimizationMessage { location, is_applied, text }) = OptimizationMessage::parse(line) else {
            continue;
        };
        if text.starts_with("loop vectorized") || text.starts_with("couldn't vectorize loop") {
            let reason = if is_applied { Some(text) } else { choose_failure(&failures) };
            details.obstacle = reason.and_then(rank_failure).map(|rank| OBSTACLES[rank].0);
            let (reason, details) = (reason.map(strip_operands), std::mem::take(&mut details));
            verdicts.push(VectorizerVerdict { location, is_applied, reason, details });
            failures.clear();
        } else if !is_applied {
            details.has_nonconsecutive_access |= text.starts_with("not consecutive access");
            failures.push(text);
        } else if let Some(last) = verdicts.last_mut() {
            last.details.has_alias_check |= text.ends_with("because of possible aliasing");
        }
    }
    verdicts
}

/// The index in [`OBSTACLES`].
fn rank_failure(text: &str) -> Option<usize> {
    OBSTACLES.iter().position(|(_, phrases)| phrases.iter().any(|phrase| text.contains(phrase)))
}

fn choose_failure<'t>(failures: &[&'t str]) -> Option<&'t str> {
    // An unknown message that ends an attempt still says more than the failure of the smallest mode.
    let rank = |text: &&str| match rank_failure(text) {
        Some(rank) => 2 * rank + 1,
        None if text.starts_with("not vectorized") => 2 * OBSTACLES.len() - 2,
        None => usize::MAX,
    };
    failures.iter().copied().rev().filter(|text| !text.starts_with("bad ")).min_by_key(rank)
}

fn strip_operands(message: &str) -> &str {
    let text = message.trim_prefix("not vectorized").trim_start_matches([':', ',', ' ']);
    let last_words = ["data-refs", "gather/scatter", "gather load", "scatter store", "analysis failed"];
    let end = text.find(": ").or_else(|| last_words.iter().find_map(|word| Some(text.find(word)? + word.len())));
    text[..end.unwrap_or(text.len())].trim_end_matches(['.', ':'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_obstacle_is_not_that_of_the_smallest_vector_mode() {
        let log = "\
            a.c:3:9: missed:   not vectorized: relevant stmt not supported: _6 = n_9 * _10;\n\
            a.c:2:3: missed:   not vectorized: unsupported data-type\n\
            a.c:2:3: missed: couldn't vectorize loop\n\
            a.c:5:3: missed:   would need a runtime alias check\n\
            a.c:5:3: missed:   not vectorized: unsupported data-type\n\
            a.c:5:3: missed: couldn't vectorize loop\n\
            a.c:7:3: missed:  not vectorized: estimated iteration count too small.\n\
            a.c:7:3: optimized: loop vectorized using 16 byte vectors\n\
            a.c:7:3: optimized:  loop versioned for vectorization because of possible aliasing\n";
        let verdicts = parse_vectorizer_verdicts(log);
        let summaries = verdicts.iter().map(|it| (it.reason.unwrap(), it.details.obstacle, it.details.has_alias_check));
        assert_eq!(
            summaries.collect::<Vec<_>>(),
            [
                ("relevant stmt not supported", Some(VectorizerObstacle::UnsupportedOperation), false),
                ("would need a runtime alias check", Some(VectorizerObstacle::AliasCheck), false),
                ("loop vectorized using 16 byte vectors", None, true)
            ]
        );
    }
}
