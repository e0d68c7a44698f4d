//! States a problem as a claim for the prover.

use itertools::Itertools;

use super::constant::evaluate_binary;
use super::equivalence::EquivalenceCheck;
use super::problem::EquivalenceProblem;
use crate::arith::{BinaryOp, Rounding};
use crate::findings::facts::CheckResult;
use crate::lir;
use crate::lir::terms::{Term, TermGraph, TermId};
use crate::verify::prover::{Budget, Claim, DivisionClaim, Outcome, QuotientFormula, prove};

/// `Some` if the slice is a correct division by a constant. It holds the formula for the largest inputs, if any.
pub fn prove_division(problem: &EquivalenceProblem) -> Option<Option<QuotientFormula>> {
    let EquivalenceProblem { check, graph, actual, .. } = problem;
    let operation = check.get_operation().filter(|it| it.test.is_none() && it.ty.bits <= 64)?;
    let (BinaryOp::Div(rounding) | BinaryOp::Mod(rounding)) = operation.op else { return None };
    let (ty, divisor) = (operation.ty, operation.right_constant().filter(|_| rounding != Rounding::Exact)?);
    let claim = DivisionClaim {
        graph,
        dividends: &graph.iter_ids().filter(|&id| *graph.get_term(id) == Term::Input(0)).collect_vec(),
        divisor: ty.extend(divisor),
        result: actual.result?,
        is_remainder: matches!(operation.op, BinaryOp::Mod(_)),
        is_signed: ty.signed,
        excluded_conditions: &actual.unsupported.iter().map(|it| it.condition).collect_vec(),
        compute_quotient: &|n| Some(ty.extend(evaluate_binary(BinaryOp::Div(rounding), ty, n as u128, divisor)?)),
    };
    let prove_interval = |interval| match claim.prove(interval) {
        None => (rounding == Rounding::Trunc && claim.has_remainder_in_range(interval)).then_some(None),
        formula => Some(formula),
    };
    operation.compute_intervals().into_iter().map(prove_interval).collect::<Option<Vec<_>>>()?.pop()
}

/// Gives `Tested` if the budget runs out, so the tests must have passed.
pub fn prove_by_solver(problem: &EquivalenceProblem) -> CheckResult {
    let (EquivalenceProblem { check, expected, actual, .. }, mut graph) = (problem, problem.graph.clone());
    let Some(results) = expected.result.zip(actual.result) else { return CheckResult::Tested };
    let types = check.input_types().into_iter().enumerate();
    let inputs = types.map(|(index, ty)| graph.add_term(Term::Input(index), ty.bits)).collect_vec();
    let (hypothesis, zero) = (build_hypothesis(check, &mut graph, &inputs), graph.constant(0, 1));
    let restated = restate_exact_division(check, &mut graph, &inputs, results.1);
    let decide = |results| {
        let unreached = expected.unsupported.iter().chain(&actual.unsupported).map(|it| (zero, it.condition));
        let pairs = unreached.chain([results]).collect();
        prove(&graph, &Claim { hypothesis, pairs, word_bits: check.slice.layout.word_bits }, &mut choose_budget(check))
    };
    match restated.map(decide).filter(|it| matches!(it, Outcome::Proved)).unwrap_or_else(|| decide(results)) {
        Outcome::Proved => CheckResult::Proved,
        Outcome::Refuted(valuation) => {
            let values = valuation.evaluate_terms(&graph);
            problem.run_tests([check.constrain_inputs(inputs.iter().map(|input| values[input.0]).collect())])
        }
        Outcome::Unknown => CheckResult::Tested,
    }
}

/// No affordable budget proves a division by a reciprocal that has no formula, so little is spent on one.
fn choose_budget(check: &EquivalenceCheck) -> Budget {
    let is_reciprocal = check.get_operation().is_some_and(|operation| {
        let divisor = operation.right_constant().map(|it| operation.ty.extend(it).unsigned_abs());
        operation.is_division() && operation.test.is_none() && divisor.is_some_and(|it| !it.is_power_of_two())
    });
    Budget(Budget::INTERACTIVE.0 / if is_reciprocal { 10 } else { 1 })
}

/// The condition that the specification is defined for `inputs`, or a weaker one.
fn build_hypothesis(check: &EquivalenceCheck, graph: &mut TermGraph, inputs: &[TermId]) -> TermId {
    let count = check.find_shift_count().map(|index| (inputs[index], u128::from(check.result_type().bits - 1)));
    let operation = check.get_operation().zip(inputs.first());
    let sign = operation.filter(|(it, _)| it.is_non_negative).map(|(it, &dividend)| (dividend, it.ty.mask() >> 1));
    let low_bits = find_exact_divisor(check).zip(inputs.first()).map(|(divisor, &dividend)| {
        (apply_constant(graph, lir::BinaryOp::And, dividend, lir::get_mask(divisor.trailing_zeros())), 0)
    });
    let always = graph.constant(1, 1);
    [count, sign, low_bits].into_iter().flatten().fold(always, |hypothesis, (term, limit)| {
        let condition = apply_constant(graph, lir::BinaryOp::UnsignedLessEqual, term, limit);
        graph.binary(lir::BinaryOp::And, hypothesis, condition)
    })
}

/// For a divisor `odd * 2^k`, returns `n >> k` and `quotient * odd`.
///
/// An odd factor is invertible, so if they are equal, `quotient` is correct for every multiple `n` of the divisor.
fn restate_exact_division(
    check: &EquivalenceCheck,
    graph: &mut TermGraph,
    inputs: &[TermId],
    quotient: TermId,
) -> Option<(TermId, TermId)> {
    let (divisor, ty) = (find_exact_divisor(check)?, check.result_type());
    let shift = if ty.signed { lir::BinaryOp::SignedShiftRight } else { lir::BinaryOp::UnsignedShiftRight };
    let dividend = *inputs.first().filter(|&&input| graph.get_width(input) == ty.bits && ty.bits <= 64)?;
    let shifted = apply_constant(graph, shift, dividend, divisor.trailing_zeros().into());
    let odd_part = divisor >> divisor.trailing_zeros();
    Some((shifted, apply_constant(graph, lir::BinaryOp::Multiply, quotient, odd_part as u128)))
}

fn find_exact_divisor(check: &EquivalenceCheck) -> Option<i128> {
    let operation = check.get_operation().filter(|it| it.op == BinaryOp::Div(Rounding::Exact))?;
    Some(operation.ty.extend(operation.right_constant().filter(|&divisor| divisor != 0)?))
}

fn apply_constant(graph: &mut TermGraph, op: lir::BinaryOp, left: TermId, right: u128) -> TermId {
    let right = graph.constant(right, graph.get_width(left));
    graph.binary(op, left, right)
}
