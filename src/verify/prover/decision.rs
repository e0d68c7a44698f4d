//! Decides a claim, by the cheapest method that suffices.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::claim::{Budget, Claim, Outcome};
use super::sweeper::{MergeTargets, Sweeper};
use super::valuation::Valuation;
use crate::lir::terms::{Term, TermGraph, TermId};
use crate::lir::{BinaryOp, UnaryOp};
use crate::verify::samples::IntegerSampler;

const SAMPLE_COUNT: usize = 24;
/// Most inputs may violate the hypothesis.
const MAX_SAMPLE_ATTEMPTS: u64 = 160;
const MAX_CASE_DEPTH: u32 = 6;
/// The cost of a query before its claim is split into cases instead.
const MAX_COST_BEFORE_SPLIT: i64 = 3000;

/// A claim with a graph that has nothing else.
struct Problem {
    graph: TermGraph,
    claim: Claim,
    /// The conditions that the hypothesis has gained by splitting into cases.
    case_conditions: Vec<TermId>,
}

pub fn prove(graph: &TermGraph, claim: &Claim, budget: &mut Budget) -> Outcome {
    let pairs = claim.pairs.iter().copied().filter(|(expected, actual)| expected != actual).collect_vec();
    if pairs.is_empty() {
        return Outcome::Proved;
    }
    let claim = Claim { pairs, ..claim.clone() };
    // Most changes are correct whatever their operands are, and then the rest of the function does not matter.
    let local = Problem::from_difference(graph, &claim);
    match budget.lend(budget.0 / 4, |budget| local.decide(false, budget)) {
        Outcome::Proved => Outcome::Proved,
        _ => Problem::new(graph, &claim, |_| false).decide(true, budget),
    }
}

impl Problem {
    /// Copies the terms of `claim`. Each for which `is_cut` holds becomes an arbitrary value.
    fn new(source: &TermGraph, claim: &Claim, is_cut: impl Fn(TermId) -> bool) -> Problem {
        let (mut graph, mut copies) = (TermGraph::default(), FxHashMap::default());
        let roots = claim.pairs.iter().flat_map(|&(expected, actual)| [expected, actual]).chain([claim.hypothesis]);
        for id in source.list_cone(roots, &is_cut) {
            let term = match is_cut(id) {
                true => Term::Opaque { serial: usize::MAX - id.0, subject: None },
                false => source.get_term(id).map_operands(|operand| copies[&operand]),
            };
            copies.insert(id, graph.add_term(term, source.get_width(id)));
        }
        let pairs = claim.pairs.iter().map(|(expected, actual)| (copies[expected], copies[actual])).collect();
        let claim = Claim { hypothesis: copies[&claim.hypothesis], pairs, word_bits: claim.word_bits };
        Problem { graph, claim, case_conditions: Vec::new() }
    }

    /// A stronger claim: it has no hypothesis, and the operations that both sides share are arbitrary values.
    fn from_difference(source: &TermGraph, claim: &Claim) -> Problem {
        let shared = find_shared_terms(source, claim);
        let unconditional = Claim { hypothesis: claim.pairs[0].0, ..claim.clone() };
        let mut problem = Problem::new(source, &unconditional, |id| shared.contains(&id) && !source.is_wiring(id));
        problem.claim.hypothesis = problem.graph.constant(1, 1);
        problem
    }

    fn decide(&self, may_split: bool, budget: &mut Budget) -> Outcome {
        let Problem { graph, claim, case_conditions } = self;
        let constants = graph.iter_ids().filter_map(|id| Some((graph.get_constant(id)?, graph.get_width(id))));
        let default_valuation = Valuation::new(IntegerSampler::new(constants));
        let samples = match self.find_samples(&default_valuation, budget) {
            Ok(samples) => samples,
            Err(outcome) => return outcome,
        };
        let mut sweeper = Sweeper::new(graph, claim.word_bits, &samples, default_valuation);
        sweeper.assume(claim.hypothesis);
        let expected_targets = if case_conditions.is_empty() { MergeTargets::None } else { MergeTargets::Constants };
        budget.lend(budget.0 / 2, |budget| {
            claim.pairs.iter().for_each(|pair| _ = sweeper.import_term(pair.0, expected_targets, budget));
            sweeper.index_terms();
            claim.pairs.iter().for_each(|pair| _ = sweeper.import_term(pair.1, MergeTargets::IndexedTerms, budget));
        });
        for &(expected, actual) in &claim.pairs {
            let case = Claim { pairs: vec![(expected, actual)], ..claim.clone() };
            let condition = may_split.then(|| self.choose_case_condition(&case, &sweeper)).flatten();
            let limit = if condition.is_some() { MAX_COST_BEFORE_SPLIT } else { i64::MAX };
            let (expected, actual) = (sweeper.get_imported(expected), sweeper.get_imported(actual));
            let outcome = match (budget.lend(limit, |it| sweeper.decide_equality(expected, actual, it)), condition) {
                (Outcome::Unknown, Some(condition)) => self.decide_cases(&case, condition, budget),
                (outcome, _) => outcome,
            };
            if !matches!(outcome, Outcome::Proved) {
                return outcome;
            }
        }
        Outcome::Proved
    }

    /// Returns valuations under which the hypothesis holds, unless the search for them decides the claim.
    fn find_samples(&self, default_valuation: &Valuation, budget: &mut Budget) -> Result<Vec<Valuation>, Outcome> {
        let (Problem { graph, claim, .. }, mut samples) = (self, Vec::new());
        let mut add_samples = |origin: &Valuation| {
            for seed in 0..MAX_SAMPLE_ATTEMPTS {
                let valuation = origin.mutate(seed);
                let values = valuation.evaluate_terms(graph);
                if values[claim.hypothesis.0] == 0 {
                    continue;
                } else if claim.pairs.iter().any(|(expected, actual)| values[expected.0] != values[actual.0]) {
                    return Err(Outcome::Refuted(valuation));
                }
                samples.push(valuation);
                if samples.len() == SAMPLE_COUNT {
                    break;
                }
            }
            Ok(samples.len())
        };
        if add_samples(default_valuation)? == 0 {
            let mut sweeper = Sweeper::new(graph, claim.word_bits, &[], default_valuation.clone());
            let hypothesis = sweeper.import_term(claim.hypothesis, MergeTargets::None, budget);
            let zero = sweeper.normalizer.constant(0, 1);
            match budget.lend(MAX_COST_BEFORE_SPLIT, |budget| sweeper.decide_equality(hypothesis, zero, budget)) {
                Outcome::Refuted(witness) => drop(add_samples(&witness)?),
                Outcome::Proved => return Err(Outcome::Proved),
                Outcome::Unknown => {}
            }
        }
        Ok(samples)
    }

    /// Prefers the outermost selection that only one side has.
    fn choose_case_condition(&self, claim: &Claim, sweeper: &Sweeper) -> Option<TermId> {
        let (expected, actual) = claim.pairs[0];
        if self.case_conditions.len() as u32 == MAX_CASE_DEPTH
            || sweeper.get_imported(expected) == sweeper.get_imported(actual)
        {
            return None;
        }
        let normalized = &sweeper.normalizer.graph;
        let [expected_cone, actual_cone] =
            [expected, actual].map(|root| normalized.list_cone([sweeper.get_imported(root)], |_| false));
        let is_shared =
            |id| [&expected_cone, &actual_cone].iter().all(|it| it.binary_search(&sweeper.get_imported(id)).is_ok());
        let is_open = |condition| {
            normalized.get_constant(sweeper.get_imported(condition)).is_none()
                && !self.case_conditions.contains(&condition)
        };
        let selections = self.graph.list_cone([expected, actual], |_| false).into_iter();
        let conditions = selections.filter_map(|id| match *self.graph.get_term(id) {
            Term::Select(condition, ..) if is_open(condition) => Some((!is_shared(id), id, condition)),
            _ => None,
        });
        conditions.max().map(|(.., condition)| condition)
    }

    fn decide_cases(&self, claim: &Claim, condition: TermId, budget: &mut Budget) -> Outcome {
        let mut graph = self.graph.clone();
        let cases = [condition, graph.unary(UnaryOp::Not, condition, 1)];
        let hypotheses = cases.map(|case| graph.binary(BinaryOp::And, claim.hypothesis, case));
        let case_conditions = self.case_conditions.iter().copied().chain([condition]).collect();
        let mut problem = Problem { graph, claim: claim.clone(), case_conditions };
        for hypothesis in hypotheses {
            problem.claim.hypothesis = hypothesis;
            // Normalizing the terms again is work too.
            budget.charge(problem.graph.iter_ids().len() as u64);
            match problem.decide(!budget.is_exhausted(), budget) {
                Outcome::Proved => {}
                outcome => return outcome,
            }
        }
        Outcome::Proved
    }
}

fn find_shared_terms(graph: &TermGraph, claim: &Claim) -> FxHashSet<TermId> {
    let (expected, actual): (Vec<_>, Vec<_>) = claim.pairs.iter().copied().unzip();
    let [expected, actual] = [expected, actual].map(|roots| FxHashSet::from_iter(graph.list_cone(roots, |_| false)));
    &expected & &actual
}
