//! Draws the inputs of a check from the sampler, within the domain of its specification.

use fastrand::Rng;

use super::equivalence::EquivalenceCheck;
use super::problem::EquivalenceProblem;
use crate::arith::IntType;
use crate::verify::prover::list_critical_dividends;
use crate::verify::samples::{IntegerSampler, Magnitude};

const SEED: u64 = 0x6475_6d70;
const TEST_COUNT: u64 = 96;

/// The sign bit alternates, so that a few samples cover both signs.
pub fn generate_random_inputs(check: &EquivalenceCheck) -> impl Iterator<Item = Vec<u128>> {
    let (mut random, types) = (Rng::with_seed(SEED), check.input_types());
    (0u128..).map(move |index| {
        let mut generate_input = |ty: &IntType| random.u128(..) & ty.mask() >> 1 | (index & 1) << (ty.bits - 1);
        check.constrain_inputs(types.iter().map(&mut generate_input).collect())
    })
}

pub fn generate_test_inputs(
    EquivalenceProblem { check, graph, .. }: &EquivalenceProblem,
) -> impl Iterator<Item = Vec<u128>> {
    let sampler =
        IntegerSampler::new(graph.iter_ids().filter_map(|id| Some((graph.get_constant(id)?, graph.get_width(id)))));
    let (mut random, types) = (Rng::with_seed(SEED), check.input_types());
    let samples = (0..TEST_COUNT).map(move |index| {
        types
            .iter()
            .map(|ty| sampler.choose_integer(&mut random, ty.bits, Magnitude::from_sample_index(index)))
            .collect()
    });
    let division = check.get_operation().filter(|operation| operation.is_division());
    let critical = division.and_then(|it| Some((it.compute_intervals(), it.ty.extend(it.right_constant()?))));
    let critical = critical.into_iter().flat_map(|(intervals, divisor)| {
        intervals.into_iter().rev().flat_map(move |interval| list_critical_dividends(interval, divisor))
    });
    critical.map(|dividend| vec![dividend as u128]).chain(samples).map(|inputs| check.constrain_inputs(inputs))
}
