//! A value for everything that the terms leave open.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use fastrand::Rng;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::lir::get_mask;
use crate::lir::terms::{Term, TermGraph, TermId};
use crate::verify::samples::{IntegerSampler, Magnitude};

/// Whatever has no assigned value gets a pseudorandom one.
#[derive(Clone, Debug)]
pub struct Valuation {
    seed: u64,
    sampler: Arc<IntegerSampler>,
    /// By a hash of a leaf, or of an operation and the values of its operands. It is the same in every graph.
    assigned: FxHashMap<u64, u128>,
}

impl Valuation {
    pub(super) fn new(sampler: IntegerSampler) -> Valuation {
        Valuation { seed: 0, sampler: Arc::new(sampler), assigned: FxHashMap::default() }
    }

    /// Returns a valuation that keeps about half of the assigned values, or all of them if `seed` is zero.
    pub(super) fn mutate(&self, seed: u64) -> Valuation {
        let kept = self.assigned.iter().filter(|&(&key, _)| seed == 0 || Rng::with_seed(key ^ seed).bool());
        Valuation { seed, sampler: self.sampler.clone(), assigned: kept.map(|(&key, &bits)| (key, bits)).collect() }
    }

    /// Gives `bits` to a leaf, or to an operation that is open for the operands that `get_operand` gives.
    pub(super) fn assign(&mut self, graph: &TermGraph, id: TermId, get_operand: impl Fn(TermId) -> u128, bits: u128) {
        self.assigned.entry(compute_key(graph, id, get_operand)).or_insert(bits);
    }

    /// Returns the value of every term, indexed by ID.
    pub fn evaluate_terms(&self, graph: &TermGraph) -> Vec<u128> {
        let mut values = Vec::new();
        self.extend_values(graph, &mut values);
        values
    }

    /// Adds the values of the terms that `values` lacks.
    pub(super) fn extend_values(&self, graph: &TermGraph, values: &mut Vec<u128>) {
        for id in graph.iter_ids().skip(values.len()) {
            let get_operand = |operand: TermId| values[operand.0];
            values.push(graph.apply_operation(id, get_operand).unwrap_or_else(|| {
                let (key, width) = (compute_key(graph, id, get_operand), graph.get_width(id));
                self.assigned.get(&key).map_or_else(|| self.choose_value(key, width), |bits| bits & get_mask(width))
            }));
        }
    }

    fn choose_value(&self, key: u64, width: u32) -> u128 {
        let mut random = Rng::with_seed(key ^ self.seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        self.sampler.choose_integer(&mut random, width, Magnitude::from_sample_index(self.seed))
    }
}

fn compute_key(graph: &TermGraph, id: TermId, get_operand: impl Fn(TermId) -> u128) -> u64 {
    fn hash(value: impl Hash) -> u64 {
        FxBuildHasher.hash_one(value)
    }
    let term: &Term = graph.get_term(id);
    let operation = hash((term.map_operands(|_| TermId(0)), graph.get_width(id)));
    term.iter_operands().fold(operation, |key, operand| hash((key, get_operand(operand))))
}
