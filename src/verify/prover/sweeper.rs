//! Merges each term of the actual side with an equal term of the expected side, from the leaves up.
//!
//! Simulation proposes the pairs. Once the operands of a product are merged, the product is too, so the solver sees only
//! what a pass changed.

use std::hash::{Hash, Hasher};

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

use super::algebra::truncate_integer;
use super::claim::{Budget, Outcome};
use super::division::DivisionClaim;
use super::interval::Interval;
use super::normalizer::Normalizer;
use super::query::QueryContext;
use super::valuation::Valuation;
use crate::lir::terms::{Term, TermGraph, TermId};
use crate::lir::{BinaryOp, UnaryOp, get_mask, sign_extend};

const MAX_COST_PER_MERGE: i64 = 600;
const MAX_ATTEMPTS_PER_TERM: usize = 4;
const MAX_SAMPLE_COUNT: usize = 96;
/// The offset and width of each part of a term that may be a term of its own after a pass.
const FIELDS: [(u32, u32); 6] = [(0, 8), (0, 16), (0, 32), (32, 32), (0, 64), (64, 64)];

/// What the terms of an import are merged with, beyond those of the same polynomial.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MergeTargets {
    None,
    Constants,
    /// The constants, and the terms that existed at [`Sweeper::index_terms`].
    IndexedTerms,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Field {
    term: TermId,
    offset: u32,
    width: u32,
}

pub struct Sweeper<'s> {
    source: &'s TermGraph,
    pub normalizer: Normalizer,
    /// The normalized term of each term of `source`.
    imported: FxHashMap<TermId, TermId>,
    hypotheses: Vec<TermId>,
    /// Valuations under which the hypothesis holds, each with the values of the normalized terms.
    samples: Vec<(Valuation, Vec<u128>)>,
    default_valuation: Valuation,
    /// The samples that the signatures cover.
    signature_length: usize,
    fields_by_signature: FxHashMap<u64, Vec<Field>>,
    /// The terms that are indexed, or for which a merge has failed.
    settled: FxHashSet<TermId>,
}

impl<'s> Sweeper<'s> {
    pub fn new(
        source: &'s TermGraph,
        word_bits: u32,
        samples: &[Valuation],
        default_valuation: Valuation,
    ) -> Sweeper<'s> {
        let (imported, hypotheses, fields_by_signature, settled) = Default::default();
        Sweeper {
            source,
            normalizer: Normalizer::new(word_bits),
            imported,
            hypotheses,
            samples: samples.iter().map(|valuation| (valuation.clone(), Vec::new())).collect(),
            default_valuation,
            signature_length: samples.len(),
            fields_by_signature,
            settled,
        }
    }

    /// Lets the solver assume the bit `hypothesis` of the source graph.
    pub fn assume(&mut self, hypothesis: TermId) {
        let is_conjunction = |id| matches!(self.source.get_term(id), Term::Binary(BinaryOp::And, ..));
        let conjuncts = self.source.list_cone([hypothesis], |id| !is_conjunction(id));
        for conjunct in conjuncts.into_iter().filter(|&id| !is_conjunction(id)).collect_vec() {
            let conjunct = self.import_term(conjunct, MergeTargets::None, &mut Budget(0));
            self.hypotheses.push(conjunct);
        }
        // What is imported from now on may be simplified by the hypothesis, which must stay as it is.
        self.imported.clear();
    }

    /// Returns the normalized term for `root` of the source graph.
    pub fn import_term(&mut self, root: TermId, targets: MergeTargets, budget: &mut Budget) -> TermId {
        for id in self.source.list_cone([root], |id| self.imported.contains_key(&id)) {
            if !self.imported.contains_key(&id) {
                let term = self.source.get_term(id).map_operands(|operand| self.get_imported(operand));
                let normalized = self.normalizer.add_term(term, self.source.get_width(id));
                self.imported.insert(id, normalized);
                if targets != MergeTargets::None && !budget.is_exhausted() && self.settled.insert(normalized) {
                    self.merge_term(id, targets, budget);
                }
            }
        }
        self.get_imported(root)
    }

    pub fn get_imported(&self, id: TermId) -> TermId {
        self.normalizer.find_representative(self.imported[&id])
    }

    /// Makes every present term a target for later merges.
    pub fn index_terms(&mut self) {
        self.update_samples();
        let graph = &self.normalizer.graph;
        for term in graph.iter_ids().filter(|&id| self.normalizer.find_representative(id) == id) {
            self.settled.insert(term);
            let width = graph.get_width(term);
            let parts = FIELDS.into_iter().filter(|&(offset, part)| part < width && offset + part <= width);
            for (offset, width) in parts.chain([(0, width)]).filter(|_| is_worth_merging(graph, term)) {
                let field = Field { term, offset, width };
                self.fields_by_signature.entry(self.compute_signature(field)).or_default().push(field);
            }
        }
    }

    pub fn decide_equality(&self, left: TermId, right: TermId, budget: &mut Budget) -> Outcome {
        let Sweeper { normalizer, hypotheses, default_valuation, .. } = self;
        match left == right {
            true => Outcome::Proved,
            false if budget.is_exhausted() => Outcome::Unknown,
            false => QueryContext { normalizer, hypotheses, default_valuation }.decide_equality(left, right, budget),
        }
    }

    fn update_samples(&mut self) {
        self.samples.iter_mut().for_each(|(valuation, values)| valuation.extend_values(&self.normalizer.graph, values));
    }

    /// A single bit is negated if its first sample is set, so that it matches its complement too.
    fn iter_values(&self, field: Field) -> impl Iterator<Item = u128> + Clone {
        let values =
            self.samples.iter().map(move |(_, values)| values[field.term.0] >> field.offset & get_mask(field.width));
        let complement = values.clone().next().filter(|_| field.width == 1).unwrap_or(0);
        values.map(move |value| value ^ complement)
    }

    fn compute_signature(&self, field: Field) -> u64 {
        let mut hasher = FxHasher::default();
        self.iter_values(field).take(self.signature_length).for_each(|value| value.hash(&mut hasher));
        hasher.finish()
    }

    fn merge_term(&mut self, source_id: TermId, targets: MergeTargets, budget: &mut Budget) {
        let (term, mut rejected) = (self.imported[&source_id], Vec::new());
        if !is_worth_merging(&self.normalizer.graph, term) {
            return;
        }
        while rejected.len() < MAX_ATTEMPTS_PER_TERM
            && let Some(candidate) = self.find_candidate(term, targets, &rejected)
        {
            let outcome =
                budget.lend(MAX_COST_PER_MERGE, |budget| match self.prove_division(source_id, candidate, budget) {
                    true => Outcome::Proved,
                    false => self.decide_equality(candidate, term, budget),
                });
            match outcome {
                Outcome::Proved => return self.normalizer.replace(term, candidate),
                Outcome::Refuted(valuation) if self.samples.len() < MAX_SAMPLE_COUNT => {
                    self.samples.push((valuation, Vec::new()));
                }
                _ => {}
            }
            rejected.push(candidate);
        }
    }

    /// Returns a term that has the value of `term` in every sample.
    fn find_candidate(&mut self, term: TermId, targets: MergeTargets, rejected: &[TermId]) -> Option<TermId> {
        self.update_samples();
        let width = self.normalizer.graph.get_width(term);
        let own = Field { term, offset: 0, width };
        let first_value = self.samples.first().map_or(0, |(_, values)| values[term.0]);
        if self.iter_values(own).all_equal() {
            let constant = self.normalizer.constant(first_value, width);
            return Some(constant).filter(|constant| !rejected.contains(constant));
        }
        let fields = self
            .fields_by_signature
            .get(&self.compute_signature(own))
            .filter(|_| targets == MergeTargets::IndexedTerms)?;
        let matches = fields.iter().rev().copied().filter(|&field| self.iter_values(field).eq(self.iter_values(own)));
        let matches = matches
            .sorted_by_key(|field| (field.width != width, field.width != self.normalizer.graph.get_width(field.term)));
        matches.into_iter().find_map(|field| {
            let is_complement = self.samples[0].1[field.term.0] >> field.offset & get_mask(field.width) != first_value;
            let mut part = self.normalizer.extract(field.term, field.offset, field.width.min(width));
            if is_complement {
                part = self.normalizer.binary_with_constant(BinaryOp::Xor, part, 1);
            }
            let candidate = self.normalizer.unary(UnaryOp::Resize, part, width);
            // A term that depends on `term` cannot stand for it.
            let is_independent =
                self.normalizer.graph.list_cone([candidate], |id| id < term).binary_search(&term).is_err();
            (is_independent && !rejected.contains(&candidate)).then_some(candidate)
        })
    }

    /// Whether `candidate` is a division by a constant that the source term `result` computes by other means.
    fn prove_division(&mut self, result: TermId, candidate: TermId, budget: &mut Budget) -> bool {
        let graph = &self.normalizer.graph;
        let division = graph.find_extended_term(candidate).unwrap_or(candidate);
        let Term::Binary(op @ (BinaryOp::SignedDivide | BinaryOp::UnsignedDivide), dividend, divisor) =
            *graph.get_term(division)
        else {
            return false;
        };
        let (width, is_signed) = (graph.get_width(division), op == BinaryOp::SignedDivide);
        let Some(divisor) = graph.get_constant(divisor).filter(|&divisor| divisor != 0 && width <= 64) else {
            return false;
        };
        let divisor = if is_signed { sign_extend(divisor, width) } else { divisor as i128 };
        // The code may read the dividend before its extension.
        let holders = std::iter::successors(Some(dividend), |&id| graph.find_extended_term(id)).collect_vec();
        let is_dividend = |id: TermId| id != result && holders.contains(&self.get_imported(id));
        let dividends =
            self.source.list_cone([result], is_dividend).into_iter().filter(|&id| is_dividend(id)).collect_vec();
        let claim = DivisionClaim {
            graph: self.source,
            dividends: &dividends,
            divisor,
            result,
            is_remainder: false,
            is_signed,
            excluded_conditions: &[],
            compute_quotient: &|dividend| Some(dividend / divisor),
        };
        // The quotient of the least value by -1 does not fit.
        let is_whole = divisor != -1 && (candidate == division || !is_signed && graph.get_width(candidate) > width);
        let range = self.normalizer.algebra.read_integer(dividend, is_signed).interval;
        let half = 1_i128 << (width - 1);
        let parts = if is_signed { [(-half, -1), (0, half - 1)] } else { [(0, half - 1), (0, 2 * half - 1)] };
        let [first_holds, second_holds] = parts.map(|(low, high)| {
            let Interval { low, high } = range.clone().intersect(Interval::new(low, high));
            let [low, high] = [low, high].map(|bound| truncate_integer(&bound, 128) as i128);
            is_whole && (low > high || claim.prove((low, high)).is_some())
        });
        let holds_without_sign_bit = if is_signed { second_holds } else { first_holds };
        if first_holds && second_holds || !holds_without_sign_bit {
            return first_holds && second_holds;
        }
        // For a dividend whose sign bit is clear, GCC takes the cheaper of the signed and the unsigned code.
        let (sign, zero) = (self.normalizer.extract(dividend, width - 1, 1), self.normalizer.constant(0, 1));
        matches!(self.decide_equality(sign, zero, budget), Outcome::Proved)
    }
}

/// An extension is merged once its operand is.
fn is_worth_merging(graph: &TermGraph, id: TermId) -> bool {
    graph.get_constant(id).is_none() && graph.find_extended_term(id).is_none()
}
