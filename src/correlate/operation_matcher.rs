//! Matches the operations of two expression DAGs.
//!
//! Operations are paired in rounds, from the strongest evidence to the weakest. A round sees only the operations
//! that are still unpaired, so an imprecise key never overrides a precise one.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::align::{MatchKey, Matching, group_by_key, hash_key, iter_unpaired};
use super::expression_dag::{DagOperation, ExpressionDag, Operator};
use super::link_table::{Endpoint, LinkEdge};
use crate::ir::Evidence;
use crate::syntax::Level;

/// Matches GENERIC with later GENERIC, or with the GIMPLE that it was lowered to.
pub fn match_generic(earlier: &ExpressionDag, later: &ExpressionDag, later_level: Level) -> Vec<LinkEdge> {
    let mut matcher = OperationMatcher::new(earlier, later, Level::Generic);
    matcher.match_by_location_and_content();
    matcher.match_by_content();
    // Gimplification neither inlines nor reorders, so what remains between two pairs is the same code.
    matcher.match_in_order(|operation| Some(operation.shallow_key));
    matcher.match_in_order(|operation| Some(hash_key(operation.operator)));
    matcher.match_by_location();
    matcher.attach_temporaries();
    matcher.into_edges(later_level)
}

/// Matches GIMPLE any number of passes apart. `unchanged` has the item IDs of statements known to correspond.
pub fn match_gimple(earlier: &ExpressionDag, later: &ExpressionDag, unchanged: &[(usize, usize)]) -> Vec<LinkEdge> {
    // A function that was merged with an identical one has that one's locations.
    let locations: FxHashSet<MatchKey> = earlier.iter_locations().collect();
    if !locations.is_empty() && !later.iter_locations().any(|location| locations.contains(&location)) {
        return match_gimple(&earlier.without_locations(), &later.without_locations(), unchanged);
    }
    let mut matcher = OperationMatcher::new(earlier, later, Level::Gimple);
    matcher.match_by_location_and_content();
    matcher.match_statements(unchanged);
    matcher.match_by_content();
    if matcher.are_ssa_names_stable() {
        matcher.match_in_order(|operation| operation.target());
    }
    matcher.match_in_order(|operation| Some(hash_key((operation.variable()?, operation.operator))));
    matcher.match_by_location();
    matcher.attach_copies(|operation| Some(hash_key((operation.location()?, operation.operator))));
    matcher.attach_copies(|operation| Some(hash_key((operation.location()?, operation.deep_key))));
    matcher.attach_returns();
    matcher.into_edges(Level::Gimple)
}

/// Returns the key of an operation for one round, or `None` to exclude the operation from it.
type KeyFunction = fn(&DagOperation) -> Option<MatchKey>;

struct DagSide<'a> {
    dag: &'a ExpressionDag,
    /// Between two GIMPLE dumps, a statement is represented by its value and not by its assignment.
    skips_secondary: bool,
    /// The user of each operation that has exactly one.
    single_users: Vec<Option<usize>>,
}

impl<'a> DagSide<'a> {
    fn new(dag: &'a ExpressionDag, skips_secondary: bool) -> DagSide<'a> {
        let (mut single_users, mut use_counts) = (vec![None; dag.operations.len()], vec![0; dag.operations.len()]);
        for (index, operation) in dag.operations.iter().enumerate() {
            for input in dag.iter_inputs(index).filter(|_| !(skips_secondary && operation.is_secondary)) {
                use_counts[input] += 1;
                single_users[input] = (use_counts[input] == 1).then_some(index);
            }
        }
        DagSide { dag, skips_secondary, single_users }
    }

    fn get(&self, index: usize) -> &'a DagOperation {
        &self.dag.operations[index]
    }

    fn is_eligible(&self, index: usize) -> bool {
        !(self.skips_secondary && self.get(index).is_secondary)
    }

    fn bind(&self, get_key: KeyFunction) -> impl Fn(usize) -> Option<MatchKey> {
        move |index| get_key(self.get(index)).filter(|_| self.is_eligible(index))
    }
}

struct OperationMatcher<'a> {
    earlier: DagSide<'a>,
    later: DagSide<'a>,
    earlier_level: Level,
    matching: Matching,
    pairs: Vec<(usize, usize, Evidence)>,
    /// How many of `pairs` have been propagated to their neighbors.
    propagated_count: usize,
}

impl<'a> OperationMatcher<'a> {
    fn new(earlier: &'a ExpressionDag, later: &'a ExpressionDag, earlier_level: Level) -> OperationMatcher<'a> {
        let matching = Matching::new(earlier.operations.len(), later.operations.len());
        let [earlier, later] = [earlier, later].map(|dag| DagSide::new(dag, earlier_level == Level::Gimple));
        OperationMatcher { earlier, later, earlier_level, matching, pairs: Vec::new(), propagated_count: 0 }
    }

    fn match_by_location_and_content(&mut self) {
        self.match_by_count(|it| Some(hash_key((it.location()?, it.exact_key))), Evidence::Recorded);
        self.match_by_count(|it| Some(hash_key((it.location()?, it.shallow_key))), Evidence::Recorded);
    }

    fn match_statements(&mut self, item_pairs: &[(usize, usize)]) {
        for &(earlier_id, later_id) in item_pairs {
            let indices =
                self.earlier.dag.find_item_operations(earlier_id).zip(self.later.dag.find_item_operations(later_id));
            for (earlier, later) in indices {
                if self.earlier.is_eligible(earlier) {
                    self.add_pair(earlier, later, Evidence::Inferred);
                }
            }
        }
    }

    fn match_by_content(&mut self) {
        self.match_in_order(|it| Some(hash_key((it.location(), it.exact_key))));
        self.match_by_count(|it| Some(hash_key((it.location()?, it.operator))), Evidence::Recorded);
        self.match_in_order(|it| Some(it.deep_key));
        self.match_by_count(|it| Some(it.deep_key), Evidence::Inferred);
        if self.are_ssa_names_stable() {
            self.match_in_order(|it| Some(hash_key((it.target()?, it.operator))));
        }
        self.propagate_along_data_flow();
        self.match_in_order(|it| Some(hash_key((it.location()?, it.shallow_key))));
        self.match_in_order(|it| it.has_named_operand.then_some(it.shallow_key));
        self.propagate_along_data_flow();
    }

    /// Pairs what remains at each location: `x * 2` may have become `x << 1`.
    fn match_by_location(&mut self) {
        self.match_in_order(|it| Some(hash_key((it.location()?, it.operator))));
        self.match_by_count(|it| it.location(), Evidence::Inferred);
        self.propagate_along_data_flow();
    }

    /// Whether 98% of the pairs so far assign the same name. `release_ssa` renumbers all names.
    fn are_ssa_names_stable(&self) -> bool {
        let targets =
            self.pairs.iter().filter_map(|&(a, b, _)| self.earlier.get(a).target().zip(self.later.get(b).target()));
        let (equal_count, count) = targets.fold((0, 0), |(equal, all), (a, b)| (equal + usize::from(a == b), all + 1));
        count > 0 && equal_count * 100 >= count * 98
    }

    fn add_pair(&mut self, earlier: usize, later: usize, evidence: Evidence) {
        let locations = self.earlier.get(earlier).location().zip(self.later.get(later).location());
        // `m = k + 8` is located at the `+` in GENERIC and at the `m` in GIMPLE.
        let is_compatible = self.earlier_level == Level::Generic || locations.is_none_or(|(a, b)| a == b);
        if is_compatible && self.matching.try_pair(earlier, later) {
            self.pairs.push((earlier, later, evidence));
        }
    }

    fn match_by_count(&mut self, get_key: KeyFunction, evidence_if_unique: Evidence) {
        let proposals = self.matching.propose_equal_counts(&self.earlier.bind(get_key), &self.later.bind(get_key));
        for (earlier, later, is_unique) in proposals {
            self.add_pair(earlier, later, if is_unique { evidence_if_unique } else { Evidence::Inferred });
        }
    }

    fn match_in_order(&mut self, get_key: KeyFunction) {
        let proposals = self.matching.propose_in_order(&self.earlier.bind(get_key), &self.later.bind(get_key));
        proposals.into_iter().for_each(|(earlier, later)| self.add_pair(earlier, later, Evidence::Inferred));
    }

    /// Extends each pair to its inputs and to its single user, where the operators agree.
    fn propagate_along_data_flow(&mut self) {
        while let Some(&(earlier, later, _)) = self.pairs.get(self.propagated_count) {
            self.propagated_count += 1;
            let users = self.earlier.single_users[earlier].zip(self.later.single_users[later]);
            let (left, right) = (self.earlier.dag, self.later.dag);
            let in_order = left.iter_inputs(earlier).zip(right.iter_inputs(later));
            let swapped = left.iter_inputs(earlier).zip(right.iter_inputs(later).rev());
            for (earlier, later) in in_order.chain(swapped).chain(users) {
                if self.earlier.get(earlier).operator == self.later.get(later).operator {
                    self.add_pair(earlier, later, Evidence::Inferred);
                }
            }
        }
    }

    /// Links the copies that unrolling and jump threading make to their original.
    fn attach_copies(&mut self, get_key: KeyFunction) {
        let groups = {
            let (earlier_keys, later_keys) = (self.earlier.bind(get_key), self.later.bind(get_key));
            let originals =
                (0..self.earlier.single_users.len()).filter_map(|index| Some((index, earlier_keys(index)?)));
            group_by_key(originals, iter_unpaired(&self.matching.partner_of_right, &later_keys)).collect_vec()
        };
        for (originals, copies) in groups {
            let [original] = originals[..] else { continue };
            for copy in copies {
                self.matching.partner_of_right[copy] = Some(original);
                self.pairs.push((original, copy, Evidence::Inferred));
            }
        }
    }

    /// Links every unpaired `return` to the single one that they were merged into.
    fn attach_returns(&mut self) {
        let find_returns =
            |side: &DagSide| side.dag.operations.iter().positions(|it| it.operator == Operator::Return).collect_vec();
        if let [merged] = find_returns(&self.later)[..] {
            let unpaired =
                find_returns(&self.earlier).into_iter().filter(|&it| self.matching.partner_of_left[it].is_none());
            self.pairs.extend(unpaired.map(|index| (index, merged, Evidence::Inferred)));
        }
    }

    /// Links each copy that gimplification adds, such as `g.0_1 = g`, to the expression that uses or feeds it.
    fn attach_temporaries(&mut self) {
        for (index, operation) in self.later.dag.operations.iter().enumerate().rev() {
            if operation.operator == Operator::Copy && self.matching.partner_of_right[index].is_none() {
                let neighbor = self.later.single_users[index].or(self.later.dag.iter_inputs(index).next());
                let expression = neighbor.and_then(|neighbor| self.matching.partner_of_right[neighbor]);
                self.pairs.extend(expression.map(|expression| (expression, index, Evidence::Inferred)));
            }
        }
    }

    fn into_edges(mut self, later_level: Level) -> Vec<LinkEdge> {
        let to_endpoint = |operation: &DagOperation, level| match level {
            Level::Generic => operation.to_endpoint(),
            _ => Endpoint::new(operation.item_id(), None),
        };
        self.pairs.sort_by_key(|&(earlier, later, _)| (later, earlier));
        let edges = self.pairs.iter().map(|&(earlier, later, evidence)| LinkEdge {
            earlier: to_endpoint(self.earlier.get(earlier), self.earlier_level),
            later: to_endpoint(self.later.get(later), later_level),
            evidence,
            is_principal: self.matching.partner_of_right[later] == Some(earlier),
        });
        let signatures = self.earlier.dag.signature_id.zip(self.later.dag.signature_id);
        edges.chain(signatures.map(|(earlier, later)| LinkEdge::between(earlier, later, Evidence::Recorded))).collect()
    }
}
