//! Asks the SAT solver whether two terms can differ.
//!
//! It starts with the terms that only one of the two uses. Each spurious solution adds more: the terms that both use,
//! the hypothesis, the fact that equal operands give equal results, and last the circuits of products and quotients.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::algebra::truncate_integer;
use super::circuit::Circuit;
use super::claim::{Budget, Outcome};
use super::encoding::{
    Word, encode_binary, encode_constant, encode_equality, encode_input, encode_less, encode_select, encode_unary,
    is_expensive,
};
use super::interval::Interval;
use super::normalizer::Normalizer;
use super::valuation::Valuation;
use crate::lir::terms::{Term, TermGraph, TermId};
use crate::lir::{BinaryOp, get_mask};
use crate::text::grow_stack;

/// How many operations below the shared terms each round adds.
const SHARED_DEPTHS: [u32; 2] = [2, u32::MAX];

/// What a query knows about its terms.
#[derive(Clone, Copy)]
pub struct QueryContext<'q> {
    pub normalizer: &'q Normalizer,
    /// Bits that may be assumed to be set.
    pub hypotheses: &'q [TermId],
    /// Gives a value to the leaves that the query does not reach.
    pub default_valuation: &'q Valuation,
}

struct Query<'q> {
    normalizer: &'q Normalizer,
    graph: &'q TermGraph,
    circuit: Circuit,
    words: BTreeMap<TermId, Word>,
    shared: FxHashSet<TermId>,
    /// The shared terms whose operands are not encoded.
    cut_terms: Vec<TermId>,
    /// The terms whose operands are encoded, but not their operation.
    abstract_terms: Vec<TermId>,
}

impl QueryContext<'_> {
    pub fn decide_equality(self, left: TermId, right: TermId, budget: &mut Budget) -> Outcome {
        let mut query = Query::new(self.normalizer, left, right);
        let (mut depths, mut hypotheses) = (SHARED_DEPTHS.into_iter(), self.hypotheses.to_vec());
        loop {
            match query.circuit.solve(budget) {
                None => return Outcome::Unknown,
                Some(false) => return Outcome::Proved,
                Some(true) if !query.cut_terms.is_empty() => {
                    query.expand_cut_terms(depths.next().unwrap_or(u32::MAX));
                    continue;
                }
                Some(true) => {}
            }
            let solution = query.read_solution();
            let valuation = query.build_valuation(&solution, self.default_valuation);
            let values = valuation.evaluate_terms(query.graph);
            let holds = |id: &TermId| values[id.0] == 1;
            if values[left.0] != values[right.0] && self.hypotheses.iter().all(holds) {
                return Outcome::Refuted(valuation);
            }
            let is_congruent = !query.add_congruences(&solution);
            let mut added = hypotheses.extract_if(.., |id| !holds(id)).collect_vec();
            if added.is_empty() && is_congruent {
                added = std::mem::take(&mut hypotheses);
            }
            if added.is_empty() && is_congruent && !query.expand_abstract_terms(&solution) {
                return Outcome::Refuted(valuation);
            }
            for hypothesis in added {
                let word = query.encode_term(hypothesis, u32::MAX);
                query.circuit.add_clause(&word);
            }
        }
    }
}

impl<'q> Query<'q> {
    fn new(normalizer: &'q Normalizer, left: TermId, right: TermId) -> Query<'q> {
        let graph = &normalizer.graph;
        let [left_cone, right_cone] = [left, right].map(|root| {
            let cone = graph.list_cone([root], |_| false);
            let lemmas = cone.iter().filter_map(|id| normalizer.lemmas.get(id).copied());
            FxHashSet::from_iter(graph.list_cone(lemmas, |_| false).into_iter().chain(cone))
        });
        let (words, cut_terms, abstract_terms) = Default::default();
        let (circuit, shared) = (Circuit::new(), &left_cone & &right_cone);
        let mut query = Query { normalizer, graph, circuit, words, shared, cut_terms, abstract_terms };
        let [left, right] = [left, right].map(|root| query.encode_term(root, 0));
        let differences = left.iter().zip(&right).map(|(&left, &right)| query.circuit.xor(left, right)).collect_vec();
        query.circuit.add_clause(&differences);
        query
    }

    /// `depth` is the number of shared operations that may still be encoded on the way to the leaves.
    fn encode_term(&mut self, id: TermId, depth: u32) -> Word {
        if let Some(word) = self.words.get(&id) {
            return word.clone();
        }
        let is_free = !self.shared.contains(&id) || self.graph.is_wiring(id);
        let word = match depth.checked_sub((!is_free).into()) {
            Some(depth) => grow_stack(|| self.encode_operation(id, depth, false)),
            None => {
                self.cut_terms.push(id);
                None
            }
        };
        let word = word.unwrap_or_else(|| self.encode_placeholder(id));
        self.words.insert(id, word.clone());
        if let Some(&lemma) = self.normalizer.lemmas.get(&id) {
            let equal = self.encode_term(lemma, depth);
            self.connect_words(&word, &equal);
        }
        word
    }

    /// `None` for a leaf, and for an operation that stays abstract.
    fn encode_operation(&mut self, id: TermId, depth: u32, is_forced: bool) -> Option<Word> {
        let (term, width) = (self.graph.get_term(id), self.graph.get_width(id) as usize);
        let operands = term.iter_operands().map(|operand| self.encode_term(operand, depth)).collect_vec();
        let circuit = &mut self.circuit;
        match (term, &operands[..]) {
            (&Term::Constant(bits), _) => Some(encode_constant(circuit, bits, width)),
            (&Term::Unary(op, _), [operand]) => Some(encode_unary(circuit, op, operand, width)),
            (&Term::Binary(op, ..), [left, right]) if is_forced || !is_expensive(circuit, op, left, right) => {
                Some(encode_binary(circuit, op, left, right))
            }
            (Term::Select(..), [condition, if_true, if_false]) => {
                Some(encode_select(circuit, condition[0], if_true, if_false))
            }
            (Term::Binary(..) | Term::Apply(..), _) => {
                self.abstract_terms.push(id);
                None
            }
            _ => None,
        }
    }

    /// Returns bits that are constrained only by the term's known bits and its interval.
    fn encode_placeholder(&mut self, id: TermId) -> Word {
        let (facts, width, circuit) =
            (self.normalizer.algebra.get_facts(id), self.graph.get_width(id), &mut self.circuit);
        let mut word = encode_constant(circuit, facts.known_bits.bits, width as usize);
        for (index, input) in encode_input(circuit, width as usize).into_iter().enumerate() {
            if facts.known_bits.undefined >> index & 1 == 1 {
                word[index] = input;
            }
        }
        let interval = &facts.value.interval;
        if let Some(is_signed) =
            [false, true].into_iter().find(|&it| Interval::from_width(width, it).contains(interval))
        {
            let [low, high] = [&interval.low, &interval.high]
                .map(|bound| encode_constant(circuit, truncate_integer(bound, width), width as usize));
            for (left, right) in [(&word, &low), (&high, &word)] {
                let is_outside = encode_less(circuit, left, right, is_signed);
                circuit.add_clause(&[!is_outside]);
            }
        }
        word
    }

    fn connect_words(&mut self, left: &Word, right: &Word) {
        for (&left, &right) in left.iter().zip(right) {
            self.circuit.add_clause(&[left, !right]);
            self.circuit.add_clause(&[!left, right]);
        }
    }

    fn define_placeholder(&mut self, id: TermId, depth: u32, is_forced: bool) {
        if let Some(word) = self.encode_operation(id, depth, is_forced) {
            self.connect_words(&word, &self.words[&id].clone());
        }
    }

    fn expand_cut_terms(&mut self, depth: u32) {
        std::mem::take(&mut self.cut_terms).into_iter().for_each(|id| self.define_placeholder(id, depth - 1, false));
    }

    /// Encodes the abstract operations that `solution` gets wrong. Returns whether there were any.
    fn expand_abstract_terms(&mut self, solution: &BTreeMap<TermId, u128>) -> bool {
        let graph = self.graph;
        let is_wrong =
            |id: &mut TermId| graph.apply_operation(*id, |it| solution[&it]).is_some_and(|bits| bits != solution[id]);
        let wrong = self.abstract_terms.extract_if(.., is_wrong).collect_vec();
        wrong.iter().for_each(|&id| self.define_placeholder(id, u32::MAX, true));
        !wrong.is_empty()
    }

    /// Rules out each pair of abstract terms with equal operands and different results. Returns whether there was one.
    fn add_congruences(&mut self, solution: &BTreeMap<TermId, u128>) -> bool {
        let (graph, mut is_added) = (self.graph, false);
        for [first, second] in self.abstract_terms.iter().copied().array_combinations() {
            let is_equal = |&(left, right): &(TermId, TermId)| {
                (solution[&left] ^ solution[&right]) & get_mask(graph.get_width(left).min(graph.get_width(right))) == 0
            };
            let mut pairings = list_operand_pairings(graph, first, second).into_iter();
            let Some(pairs) = pairings.find(|pairs| pairs.iter().all(is_equal) && !is_equal(&(first, second))) else {
                continue;
            };
            let mut test_equality =
                |(left, right)| encode_equality(&mut self.circuit, &self.words[&left], &self.words[&right]);
            let mut clause = pairs.into_iter().map(|pair| !test_equality(pair)).collect_vec();
            clause.push(test_equality((first, second)));
            self.circuit.add_clause(&clause);
            is_added = true;
        }
        is_added
    }

    fn read_solution(&self) -> BTreeMap<TermId, u128> {
        self.words.iter().map(|(&id, word)| (id, self.circuit.read_solution(word))).collect()
    }

    fn build_valuation(&self, solution: &BTreeMap<TermId, u128>, default_valuation: &Valuation) -> Valuation {
        let (mut valuation, get_operand) = (default_valuation.clone(), |operand| solution[&operand]);
        for (&id, &bits) in solution.iter().filter(|(id, _)| self.graph.apply_operation(**id, get_operand).is_none()) {
            valuation.assign(self.graph, id, get_operand, bits);
        }
        valuation
    }
}

/// Lists the ways to pair the operands of two terms so that equal operands imply equal results. The low bits of a
/// product depend only on those of its factors, so two products need not have one width.
fn list_operand_pairings(graph: &TermGraph, first: TermId, second: TermId) -> Vec<Vec<(TermId, TermId)>> {
    let [first_term, second_term] = [first, second].map(|id| graph.get_term(id));
    let pairs = first_term.iter_operands().zip(second_term.iter_operands()).collect_vec();
    let has_same_widths =
        pairs.iter().chain([&(first, second)]).all(|&(a, b)| graph.get_width(a) == graph.get_width(b));
    match *first_term {
        _ if first_term.map_operands(|_| first) != second_term.map_operands(|_| first) => Vec::new(),
        Term::Binary(op, left, right) if op.is_commutative() && (has_same_widths || op == BinaryOp::Multiply) => {
            vec![[right, left].into_iter().zip(second_term.iter_operands()).collect(), pairs]
        }
        _ => Vec::from_iter(has_same_widths.then_some(pairs)),
    }
}
