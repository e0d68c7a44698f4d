//! Compares one function in two builds, pass by pass.

use itertools::Itertools;

use super::fingerprint::compute_fingerprint;
use crate::correlate::align::retain_ascending;
use crate::database::{Function, PassId, Unit};
use crate::syntax::Level;
use crate::syntax::canonical::unify_release_spellings;
use crate::syntax::splitter::{find_code_start, split_section};

/// A pass that both builds dumped, with the function's code in at least one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PassComparison {
    pub left: PassId,
    pub right: PassId,
    pub verdict: ComparisonResult,
    /// Whether some pass that both builds run has so far run in only one, because a release moved it.
    pub is_reordered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ComparisonResult {
    Same,
    Differs,
    /// The right build has no code for the function here: the pass skipped it, or it was inlined.
    OnlyLeft,
    OnlyRight,
}

/// Yields the comparisons lazily, in pipeline order. A pass that the builds run at different points is left out.
pub fn compare_passes<'a>(
    left: &'a Function,
    right: &'a Function,
) -> impl DoubleEndedIterator<Item = PassComparison> + 'a {
    let common = find_common_passes(left.unit(), right.unit());
    let ordered = retain_ascending(common.iter().map(|(left, right)| (left.0, right.0)).collect());
    let (ordered, moved): (Vec<_>, Vec<_>) =
        common.into_iter().partition(|(a, b)| ordered.binary_search(&(a.0, b.0)).is_ok());
    let is_other_release = has_other_numbering(left.unit(), right.unit());
    ordered.into_iter().filter_map(move |passes @ (left_pass, right_pass)| {
        let is_reordered = moved.iter().any(|&(a, b)| (a < left_pass) != (b < right_pass));
        Some(PassComparison { is_reordered, ..compare_pair(left, right, passes, is_other_release)? })
    })
}

/// Compares at one pass of each build. Returns `None` if neither has code for the function.
pub fn compare_at_pass(left: &Function, right: &Function, passes: (PassId, PassId)) -> Option<PassComparison> {
    compare_pair(left, right, passes, has_other_numbering(left.unit(), right.unit()))
}

/// Lists, for each unit, the passes that both dumped but that precede its pass of `passes` only in that unit.
pub fn find_reordered_passes(left: &Unit, right: &Unit, passes: (PassId, PassId)) -> [Vec<PassId>; 2] {
    let common = find_common_passes(left, right);
    let only_left = common.iter().filter(|&&(a, b)| a < passes.0 && b > passes.1).map(|&(a, _)| a);
    let only_right = common.iter().filter(|&&(a, b)| a > passes.0 && b < passes.1).map(|&(_, b)| b);
    [only_left.collect(), only_right.sorted().collect()]
}

fn compare_pair(
    left: &Function,
    right: &Function,
    passes: (PassId, PassId),
    is_other_release: bool,
) -> Option<PassComparison> {
    let level = left.unit().pass(passes.0).level;
    let read_sections = || [left.read_code_text(passes.0), right.read_code_text(passes.1)];
    let verdict = match compare_sections(level, read_sections())? {
        ComparisonResult::Differs if is_other_release => {
            compare_sections(level, read_sections().map(|text| Some(unify_release_spellings(level, text?))))?
        }
        verdict => verdict,
    };
    Some(PassComparison { left: passes.0, right: passes.1, verdict, is_reordered: false })
}

/// Every release numbers its passes differently, so this tells two releases apart without a manifest.
fn has_other_numbering(left: &Unit, right: &Unit) -> bool {
    let get_numbers = |pass: PassId| {
        let (pass, mut others) = (left.pass(pass), right.passes().iter());
        Some((pass.number, others.rfind(|other| other.family == pass.family && other.name == pass.name)?.number))
    };
    let numbered = left.iter_pipeline().rev().filter(|&pass| !left.pass(pass).tag.is_empty());
    numbered.filter_map(get_numbers).next().is_some_and(|(left, right)| left != right)
}

/// Returns `None` if neither section has code.
fn compare_sections(level: Level, [left, right]: [Option<String>; 2]) -> Option<ComparisonResult> {
    if left == right {
        let text = left?;
        let has_code = find_code_start(level, &text).is_some() || !split_section(level, &text).items.is_empty();
        return has_code.then_some(ComparisonResult::Same);
    }
    match [left, right].map(|text| Some(compute_fingerprint(level, text?)?.code_hash)) {
        [None, None] => None,
        [Some(_), None] => Some(ComparisonResult::OnlyLeft),
        [None, Some(_)] => Some(ComparisonResult::OnlyRight),
        [left, right] if left == right => Some(ComparisonResult::Same),
        _ => Some(ComparisonResult::Differs),
    }
}

/// Passes match by level and name, because their numbers depend on the version and the target.
fn find_common_passes(left: &Unit, right: &Unit) -> Vec<(PassId, PassId)> {
    let get_key = |unit: &Unit, pass| (unit.pass(pass).level, unit.pass(pass).name.clone());
    let mut right_passes = right.iter_pipeline().rev().into_group_map_by(|&pass| get_key(right, pass));
    left.iter_pipeline().filter_map(|pass| Some((pass, right_passes.get_mut(&get_key(left, pass))?.pop()?))).collect()
}
