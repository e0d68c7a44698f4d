//! Primitives that pair the elements of two sequences by key.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput, Interner};
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// The most elements of each side that [`align_ranges`] diffs at once.
const ALIGNMENT_WINDOW: usize = 8192;

/// The histogram algorithm gives more natural matches, but rescans its input for each hunk. Myers has a cost limit.
const MAX_HISTOGRAM_LENGTH: usize = 512;

/// A hash that replaces a value where only equality matters.
pub type MatchKey = u64;

/// Pairs of a left index and a right index.
pub type IndexPairs = Vec<(usize, usize)>;

/// A range of left indices and a range of right indices.
pub type Hunk = (Range<usize>, Range<usize>);

/// The indices that have one key. Most keys are unique.
pub type IndexGroup = SmallVec<usize, 2>;

pub fn hash_key(value: impl Hash) -> MatchKey {
    FxBuildHasher.hash_one(value)
}

/// Returns the index pairs of a long common subsequence.
pub fn find_common_subsequence<T: Hash + Eq>(
    left: impl Iterator<Item = T>,
    right: impl Iterator<Item = T>,
) -> IndexPairs {
    let mut input =
        InternedInput { before: Vec::new(), after: Vec::new(), interner: Interner::new(left.size_hint().0) };
    input.update_before(left);
    input.update_after(right);
    let is_short = input.before.len().max(input.after.len()) <= MAX_HISTOGRAM_LENGTH;
    let diff = Diff::compute(if is_short { Algorithm::Histogram } else { Algorithm::Myers }, &input);
    let left_indices = (0..input.before.len()).filter(|&index| !diff.is_removed(index as u32));
    let right_indices = (0..input.after.len()).filter(|&index| !diff.is_added(index as u32));
    left_indices.zip(right_indices).collect()
}

/// Finds a common subsequence within a hunk, one window at a time so that the cost is linear.
pub fn align_ranges<K: Hash + Eq>(
    (mut left, mut right): Hunk,
    left_key: impl Fn(usize) -> K,
    right_key: impl Fn(usize) -> K,
) -> IndexPairs {
    let mut pairs = Vec::new();
    while !left.is_empty() && !right.is_empty() {
        let is_last_window = left.len().max(right.len()) <= ALIGNMENT_WINDOW;
        let window_pairs = find_common_subsequence(
            left.clone().take(ALIGNMENT_WINDOW).map(&left_key),
            right.clone().take(ALIGNMENT_WINDOW).map(&right_key),
        );
        // Pairs in the second half of a window are recomputed in the next, which has more context.
        let accepted = window_pairs.into_iter().take_while(|&(a, b)| is_last_window || a.min(b) < ALIGNMENT_WINDOW / 2);
        let previous_count = pairs.len();
        pairs.extend(accepted.map(|(a, b)| (left.start + a, right.start + b)));
        if is_last_window {
            break;
        }
        let mut advance = 0;
        if let Some(&(a, b)) = pairs[previous_count..].last() {
            advance = (a - left.start).max(b - right.start);
            (left.start, right.start) = (a + 1, b + 1);
        }
        // Few elements matched, so assume an insertion on the longer side.
        if advance < ALIGNMENT_WINDOW / 4 {
            let longer = if left.len() > right.len() { &mut left } else { &mut right };
            longer.start += ALIGNMENT_WINDOW / 4;
        }
    }
    pairs
}

/// Yields each of the ascending `pairs` with the unpaired hunk before it, and finally the hunk after the last pair.
pub fn split_at_pairs(
    pairs: &[(usize, usize)],
    (left, right): Hunk,
) -> impl Iterator<Item = (Hunk, Option<(usize, usize)>)> {
    let mut next_start = (left.start, right.start);
    pairs.iter().copied().map(Some).chain([None]).map(move |pair| {
        let (left_end, right_end) = pair.unwrap_or((left.end, right.end));
        let (left_start, right_start) = std::mem::replace(&mut next_start, (left_end + 1, right_end + 1));
        ((left_start..left_end, right_start..right_end), pair)
    })
}

/// Returns a long subset of `pairs` that ascends on both sides.
pub fn retain_ascending(mut pairs: IndexPairs) -> IndexPairs {
    pairs.sort_unstable();
    let mut by_right = pairs.clone();
    by_right.sort_unstable_by_key(|&(_, right)| right);
    find_common_subsequence(pairs.iter(), by_right.iter()).into_iter().map(|(index, _)| pairs[index]).collect()
}

/// Yields the left indices and the right indices of each key that occurs on the left.
pub fn group_by_key<K: Hash + Eq>(
    left: impl Iterator<Item = (usize, K)>,
    right: impl Iterator<Item = (usize, K)>,
) -> impl Iterator<Item = (IndexGroup, IndexGroup)> {
    let mut groups: FxHashMap<K, (IndexGroup, IndexGroup)> = FxHashMap::default();
    for (index, key) in left {
        groups.entry(key).or_default().0.push(index);
    }
    for (index, key) in right {
        if let Some(group) = groups.get_mut(&key) {
            group.1.push(index);
        }
    }
    groups.into_values()
}

/// Pairs, in order, the indices of each key that is equally frequent on both sides. The flag marks a unique key.
pub fn pair_equal_counts<K: Hash + Eq>(
    left: impl Iterator<Item = (usize, K)>,
    right: impl Iterator<Item = (usize, K)>,
) -> impl Iterator<Item = (usize, usize, bool)> {
    group_by_key(left, right).filter(|(left, right)| left.len() == right.len()).flat_map(|(left, right)| {
        let is_unique = left.len() == 1;
        left.into_iter().zip(right).map(move |(left, right)| (left, right, is_unique))
    })
}

/// Returns the key of an element for one round, or `None` to exclude the element from it.
pub type KeyLookup<'a> = &'a dyn Fn(usize) -> Option<MatchKey>;

/// A one-to-one matching that grows in rounds. A round proposes pairs among the unpaired elements.
pub struct Matching {
    pub partner_of_left: Vec<Option<usize>>,
    pub partner_of_right: Vec<Option<usize>>,
}

/// An element in an ordered round. Existing pairs anchor the alignment.
#[derive(PartialEq, Eq, Hash)]
enum AlignmentToken {
    Paired(usize),
    Unpaired(MatchKey),
}

impl Matching {
    pub fn new(left_count: usize, right_count: usize) -> Matching {
        Matching { partner_of_left: vec![None; left_count], partner_of_right: vec![None; right_count] }
    }

    /// Returns false if `left` or `right` is already paired.
    pub fn try_pair(&mut self, left: usize, right: usize) -> bool {
        let are_unpaired = self.partner_of_left[left].is_none() && self.partner_of_right[right].is_none();
        if are_unpaired {
            (self.partner_of_left[left], self.partner_of_right[right]) = (Some(right), Some(left));
        }
        are_unpaired
    }

    /// Applies [`pair_equal_counts`] to the unpaired elements. The result is sorted, so hash order has no effect.
    pub fn propose_equal_counts(&self, left: KeyLookup, right: KeyLookup) -> Vec<(usize, usize, bool)> {
        pair_equal_counts(iter_unpaired(&self.partner_of_left, left), iter_unpaired(&self.partner_of_right, right))
            .sorted_unstable()
            .collect()
    }

    /// Proposes elements with equal keys that lie between the same pairs on both sides.
    pub fn propose_in_order(&self, left: KeyLookup, right: KeyLookup) -> IndexPairs {
        let left_keys: FxHashSet<MatchKey> = iter_unpaired(&self.partner_of_left, left).map(|(_, key)| key).collect();
        if !iter_unpaired(&self.partner_of_right, right).any(|(_, key)| left_keys.contains(&key)) {
            return Vec::new();
        }
        let tokenize = |partners: &[Option<usize>], keys: KeyLookup, is_left: bool| -> (Vec<_>, Vec<_>) {
            let get_token = |index: usize| match partners[index] {
                Some(partner) => Some(AlignmentToken::Paired(if is_left { index } else { partner })),
                None => keys(index).map(AlignmentToken::Unpaired),
            };
            (0..partners.len()).filter_map(|index| Some((index, get_token(index)?))).unzip()
        };
        let (left_indices, left_tokens) = tokenize(&self.partner_of_left, left, true);
        let (right_indices, right_tokens) = tokenize(&self.partner_of_right, right, false);
        let pairs = find_common_subsequence(left_tokens.into_iter(), right_tokens.into_iter());
        pairs.into_iter().map(|(a, b)| (left_indices[a], right_indices[b])).collect()
    }
}

pub fn iter_unpaired(partners: &[Option<usize>], keys: KeyLookup) -> impl Iterator<Item = (usize, MatchKey)> {
    (0..partners.len()).filter(|&index| partners[index].is_none()).filter_map(|index| Some((index, keys(index)?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_subsequence_preserves_order() {
        assert_eq!(find_common_subsequence("abxcd".chars(), "aybcd".chars()), [(0, 0), (1, 2), (3, 3), (4, 4)]);
    }

    #[test]
    fn alignment_survives_an_insertion_longer_than_the_window() {
        let (length, inserted_count) = (3 * ALIGNMENT_WINDOW, 2 * ALIGNMENT_WINDOW);
        let right_key = |index: usize| match index.checked_sub(ALIGNMENT_WINDOW) {
            Some(offset) if offset < inserted_count => usize::MAX - index,
            Some(_) => index - inserted_count,
            None => index,
        };
        assert_eq!(align_ranges((0..length, 0..length + inserted_count), |index| index, right_key).len(), length);
    }
}
