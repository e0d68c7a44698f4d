//! Attributes each insn of a range to a statement of its expression tree, by location, features and data flow.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::trees::{EmittedInsn, ExpandedStatement};
use crate::correlate::features::{FeatureOperation, FeatureSet, MatchFeature};
use crate::correlate::link_table::LinkEdge;
use crate::ir::{AccessKind, Body, Evidence, collect_register_accesses};
use crate::syntax::rtl::{Code, Expr, Insn};
use crate::text::Location;

/// The candidates for an insn are the users of its operands, and this many members around the previous choice.
const CANDIDATE_RADIUS: usize = 48;
/// For reading an intermediate value of the statement.
const CONTINUATION_SCORE: i32 = 3;
/// For reading a value that may already be the statement's result.
const POSSIBLE_CONTINUATION_SCORE: i32 = 1;
/// For reading the result of one of the statement's operands.
const OPERAND_SCORE: i32 = 2;
/// Less than the weight of an operation that the statement itself has.
const SYNTHESIZED_WEIGHT: i32 = 3;

pub struct InsnAttribution<'a> {
    statements: &'a [ExpandedStatement<'a>],
    rtl: &'a Body,
    has_markers: bool,
    statement_counts: FxHashMap<&'a Location, usize>,
}

/// The member of the tree that an insn is attributed to.
#[derive(Clone, Copy)]
struct AttributedInsn {
    member: usize,
    /// The weight of the features that they share.
    shared_weight: i32,
    /// Whether the insn has the statement's own operation or result.
    is_distinctive: bool,
}

/// An attributed insn whose result a later insn reads.
struct ProducerInsn<'a> {
    member: usize,
    location: Option<&'a Location>,
    may_hold_result: bool,
}

impl<'a> InsnAttribution<'a> {
    pub fn new(statements: &'a [ExpandedStatement<'a>], rtl: &'a Body, has_markers: bool) -> InsnAttribution<'a> {
        let mut statement_counts = FxHashMap::default();
        statements.iter().filter_map(|it| it.location).for_each(|at| *statement_counts.entry(at).or_default() += 1);
        InsnAttribution { statements, rtl, has_markers, statement_counts }
    }

    /// Adds the edges between the `members` of one tree and its `insns`.
    pub fn attribute_insns(&self, members: &[usize], insns: &[&EmittedInsn], edges: &mut Vec<LinkEdge>) {
        let locations = members.iter().map(|&member| self.statements[member].location).collect();
        let has_locations = !self.statement_counts.is_empty();
        let mut tree =
            TreeAttribution { statements: self.statements, rtl: self.rtl, members, insns, locations, has_locations };
        let mut choices = tree.choose_members();
        if !has_locations && members.len() > 1 {
            // Each statement takes the location of its principal insn. That separates the `minus` inside a division
            // from the subtraction that uses the quotient.
            let principals = find_principal_insns(&choices, members.len()).into_iter();
            tree.locations = principals.map(|index| insns[index?].insn.location.as_ref()).collect();
            choices = tree.choose_members();
        }

        let principals = find_principal_insns(&choices, members.len());
        let mut insns_by_member = vec![Vec::new(); members.len()];
        for (index, (&emitted, choice)) in insns.iter().zip(&choices).enumerate() {
            let statement = tree.get_statement(choice.member);
            let is_only_statement_there =
                |at: &Location| Some(at) == emitted.insn.location.as_ref() && self.statement_counts[at] == 1;
            let is_recorded =
                statement.location.is_some_and(is_only_statement_there) || self.has_markers && members.len() == 1;
            let edge = LinkEdge::between(statement.item_id, emitted.item_id, Evidence::recorded_if(is_recorded));
            edges.push(LinkEdge { is_principal: principals[choice.member] == Some(index), ..edge });
            insns_by_member[choice.member].push(emitted);
        }
        tree.attach_absorbed(insns_by_member, edges);
    }
}

/// One tree and its insns. A member is an index into `members`.
struct TreeAttribution<'a> {
    statements: &'a [ExpandedStatement<'a>],
    rtl: &'a Body,
    members: &'a [usize],
    insns: &'a [&'a EmittedInsn<'a>],
    /// By member.
    locations: Vec<Option<&'a Location>>,
    /// Whether the GIMPLE dump records locations.
    has_locations: bool,
}

impl<'a> TreeAttribution<'a> {
    fn get_statement(&self, member: usize) -> &'a ExpandedStatement<'a> {
        &self.statements[self.members[member]]
    }

    fn find_member(&self, statement_index: usize) -> Option<usize> {
        self.members.binary_search(&statement_index).ok()
    }

    fn find_user(&self, member: usize) -> Option<usize> {
        self.find_member(self.get_statement(member).user?)
    }

    fn choose_members(&self) -> Vec<AttributedInsn> {
        let mut choices: Vec<Option<AttributedInsn>> = Vec::with_capacity(self.insns.len());
        let mut previous_member = 0;
        for (index, emitted) in self.insns.iter().enumerate() {
            let producers = self.find_producers(index, &choices);
            let (candidates, is_located) = self.list_candidates(emitted, previous_member, &producers);
            let scored = candidates.into_iter().map(|member| self.score_member(member, emitted, &producers));
            let best = scored.min_by_key(|&(score, _)| -score).filter(|&(score, _)| score > 0 || is_located);
            previous_member = best.map_or(previous_member, |(_, choice)| choice.member);
            choices.push(best.map(|(_, choice)| choice));
        }
        self.fill_from_users(choices)
    }

    /// Also returns whether a recorded location determines the candidate.
    fn list_candidates(
        &self,
        emitted: &EmittedInsn,
        previous_member: usize,
        producers: &[ProducerInsn],
    ) -> (Vec<usize>, bool) {
        let root = self.members.len() - 1;
        let window = previous_member.saturating_sub(CANDIDATE_RADIUS)
            ..self.members.len().min(previous_member + CANDIDATE_RADIUS);
        let users = producers.iter().filter_map(|it| self.find_user(it.member)).filter(|user| !window.contains(user));
        let nearby = window.clone().chain(users);
        let is_at_insn =
            |&member: &usize| self.locations[member].is_some_and(|at| Some(at) == emitted.insn.location.as_ref());
        let mut candidates = nearby.clone().filter(is_at_insn).collect_vec();
        // A deferred load may have the location of its user, but its memory attributes quote its own statement.
        if emitted.insn.iter_sets().any(|(_, source)| source.code == Code::Mem) {
            let is_quoted = |&member: &usize| self.get_statement(member).features.has_same_reference(&emitted.features);
            let quoted = nearby.clone().filter(is_quoted).collect_vec();
            if !quoted.is_empty() && !candidates.iter().any(is_quoted) {
                return (quoted, false);
            }
        }
        let is_located = candidates.len() == 1 && self.has_locations;
        if candidates.is_empty() {
            candidates.extend(nearby);
        } else if !self.has_locations {
            candidates.extend(nearby.filter(|&member| self.locations[member].is_none()));
        }
        // A deferred statement never stores, so this is the root's store or an argument of its call.
        if emitted.features.performs(FeatureOperation::Store) && candidates.contains(&root) {
            candidates = vec![root];
        }
        (candidates, is_located)
    }

    fn score_member(&self, member: usize, emitted: &EmittedInsn, producers: &[ProducerInsn]) -> (i32, AttributedInsn) {
        let mut choice = AttributedInsn { member, shared_weight: 0, is_distinctive: false };
        for feature in emitted.features.iter().filter(|&feature| self.get_statement(member).features.contains(feature))
        {
            choice.shared_weight += feature.weight();
            choice.is_distinctive |= matches!(feature, MatchFeature::Performs(_) | MatchFeature::Writes(_));
        }
        // An inline expansion has no operation of its own to be recognized by.
        let statement = self.get_statement(member);
        if statement.features.performs(FeatureOperation::Call)
            && statement.synthesized_operations.iter().any(|&class| emitted.features.performs(class))
        {
            choice.shared_weight += SYNTHESIZED_WEIGHT;
            choice.is_distinctive = true;
        }
        let continuation_score = producers
            .iter()
            .filter(|producer| producer.member == member && producer.location == emitted.insn.location.as_ref())
            .map(|producer| if producer.may_hold_result { POSSIBLE_CONTINUATION_SCORE } else { CONTINUATION_SCORE })
            .max();
        let is_operand = |&other: &usize| self.get_statement(other).user == Some(self.members[member]);
        let operand_count = producers.iter().map(|producer| producer.member).dedup().filter(is_operand).count();
        (choice.shared_weight + continuation_score.unwrap_or(0) + OPERAND_SCORE * operand_count as i32, choice)
    }

    /// Finds the attributed insns of the range that define the pseudos that insn `index` reads, sorted by member.
    fn find_producers(&self, index: usize, choices: &[Option<AttributedInsn>]) -> Vec<ProducerInsn<'a>> {
        let find_producer = |number| {
            let [earlier, _] = self.split_accesses(number, index);
            let definitions = earlier.iter().rev().filter(|&&(_, kind)| is_definition(kind));
            let mut indices = definitions.filter_map(|&(item_id, _)| self.find_insn(item_id));
            indices.find_map(|index| Some(self.describe_producer(choices[index]?, self.insns[index])))
        };
        let pseudos = self.list_pseudos(index, |kind| kind == AccessKind::Use);
        pseudos.into_iter().filter_map(find_producer).sorted_by_key(|producer| producer.member).collect()
    }

    /// An extending load produces the result of the conversion that uses the load.
    fn describe_producer(&self, choice: AttributedInsn, emitted: &EmittedInsn<'a>) -> ProducerInsn<'a> {
        let converts = |member| self.get_statement(member).features.performs(FeatureOperation::Convert);
        let absorbs_conversion = emitted.features.performs(FeatureOperation::Convert) && !converts(choice.member);
        let conversion = self.find_user(choice.member).filter(|&user| absorbs_conversion && converts(user));
        let (member, location) = (conversion.unwrap_or(choice.member), emitted.insn.location.as_ref());
        ProducerInsn { member, location, may_hold_result: choice.is_distinctive }
    }

    /// Attributes an insn that matches no statement, such as the load of a magic number, like the insn that uses it.
    fn fill_from_users(&self, mut choices: Vec<Option<AttributedInsn>>) -> Vec<AttributedInsn> {
        let mut next_member = self.members.len() - 1;
        for index in (0..choices.len()).rev() {
            let find_user = |number| {
                let [_, later] = self.split_accesses(number, index);
                let mut uses = later.iter().filter(|&&(_, kind)| kind == AccessKind::Use);
                uses.find_map(|&(item_id, _)| choices[self.find_insn(item_id)?])
            };
            let choice = choices[index].unwrap_or_else(|| {
                let user = self.list_pseudos(index, is_definition).into_iter().find_map(find_user);
                AttributedInsn {
                    member: user.map_or(next_member, |it| it.member),
                    shared_weight: 0,
                    is_distinctive: false,
                }
            });
            (choices[index], next_member) = (Some(choice), choice.member);
        }
        choices.into_iter().flatten().collect()
    }

    /// Data flow cannot change the result for a tree of one statement, so there no pseudos are listed.
    fn list_pseudos(&self, index: usize, is_selected: fn(AccessKind) -> bool) -> Vec<u32> {
        let accesses =
            if self.members.len() > 1 { collect_register_accesses(self.insns[index].insn) } else { Vec::new() };
        let registers = accesses.into_iter().filter(|it| is_selected(it.kind)).filter_map(|it| it.register.as_reg());
        registers.filter(|register| register.name.is_none()).map(|register| register.number).collect()
    }

    /// Returns the accesses to a register within the range, before and after insn `index`.
    fn split_accesses(&self, number: u32, index: usize) -> [&[(usize, AccessKind)]; 2] {
        let accesses = self.rtl.register_def_use().get_accesses(number);
        let find = |item_id| accesses.partition_point(|&(access_id, _)| access_id < item_id);
        let [first, current, last] = [0, index, self.insns.len() - 1].map(|index| self.insns[index].item_id);
        [&accesses[find(first)..find(current)], &accesses[find(current + 1)..find(last + 1)]]
    }

    fn find_insn(&self, item_id: usize) -> Option<usize> {
        self.insns.binary_search_by_key(&item_id, |emitted| emitted.item_id).ok()
    }

    /// Links each statement without insns to the insn of an operand or user that also implements it, as a load
    /// implements the addition in its address.
    fn attach_absorbed(&self, mut insns_by_member: Vec<Vec<&'a EmittedInsn<'a>>>, edges: &mut Vec<LinkEdge>) {
        for member in (0..self.members.len()).rev() {
            let statement = self.get_statement(member);
            let neighbors =
                statement.operands.iter().chain(&statement.user).filter_map(|&index| self.find_member(index));
            let mut hosts = neighbors.flat_map(|neighbor| &insns_by_member[neighbor]);
            if insns_by_member[member].is_empty()
                && let Some(&host) = hosts.find(|emitted| has_absorbed_operation(emitted.insn, &statement.features))
            {
                let is_principal = statement.features.performs(FeatureOperation::Convert);
                edges.push(LinkEdge { is_principal, ..LinkEdge::secondary_between(statement.item_id, host.item_id) });
                insns_by_member[member].push(host);
            }
        }
    }
}

fn is_definition(kind: AccessKind) -> bool {
    matches!(kind, AccessKind::Set | AccessKind::PartialSet)
}

/// Whether `insn` has one of the operations in `features`, together with a memory access or a multiplication.
fn has_absorbed_operation(insn: &Insn, features: &FeatureSet) -> bool {
    let computations =
        insn.pattern.iter().flat_map(Expr::walk).filter_map(MatchFeature::from_computation).collect_vec();
    let is_host =
        |it: &MatchFeature| matches!(it, MatchFeature::Performs(FeatureOperation::Load | FeatureOperation::Multiply));
    computations.iter().any(|&it| matches!(it, MatchFeature::Performs(_)) && features.contains(it))
        && computations.iter().any(is_host)
}

/// Returns, for each member, the index of the distinctive insn that shares the most with it.
fn find_principal_insns(choices: &[AttributedInsn], member_count: usize) -> Vec<Option<usize>> {
    let mut principals: Vec<Option<usize>> = vec![None; member_count];
    for (index, choice) in choices.iter().enumerate().filter(|(_, choice)| choice.is_distinctive) {
        if principals[choice.member].is_none_or(|best| choices[best].shared_weight <= choice.shared_weight) {
            principals[choice.member] = Some(index);
        }
    }
    principals
}
