//! Decides a lowered problem: tests look for a counterexample, and then a proof is attempted.

use std::hash::{Hash, Hasher};

use super::problem::EquivalenceProblem;
use super::proof::{prove_by_solver, prove_division};
use super::samples::{generate_random_inputs, generate_test_inputs};
use crate::cache::{self, ByteSize, CacheKey};
use crate::findings::facts::{CheckResult, OperatorClass, UncheckedReason};
use crate::lir::terms::TermId;
use crate::verify::prover::QuotientFormula;

const PROBE_COUNT: usize = 8;

struct Verdict(CheckResult, Option<QuotientFormula>);

impl ByteSize for Verdict {
    fn byte_size(&self) -> usize {
        2 * size_of::<Verdict>()
    }
}

/// Also returns the closed form of a quotient, if the proof derived one.
pub fn decide_equivalence(problem: &EquivalenceProblem) -> (CheckResult, Option<QuotientFormula>) {
    match problem.check.slice.exits.as_ref().is_none_or(|exits| exits.are_arms_known) {
        true => get_verdict(problem),
        false => (UncheckedReason::UnknownBranchArms.into(), None),
    }
}

/// Whether the result bits in `mask` are correct on a few random inputs. That suffices to identify an operation.
pub fn passes_probes(problem: &EquivalenceProblem, mask: u128) -> bool {
    generate_random_inputs(problem.check).take(PROBE_COUNT).all(|inputs| {
        problem.run_sample(&inputs).is_ok_and(|sample| (sample.expected.pattern ^ sample.actual.pattern) & mask == 0)
    })
}

/// Whether the slice is likely to implement the specification.
pub fn is_plausible(problem: &EquivalenceProblem) -> bool {
    let run_further_checks = || match problem.check.get_operation() {
        // A part of a comparison is correct on all but a few inputs.
        Some(it) if it.is_predicate() || it.classify() == Some(OperatorClass::Compare) => get_verdict(problem).0,
        // With a large divisor, nearly every random input has the quotient zero.
        Some(it) if it.is_division() => problem.run_tests(generate_test_inputs(problem)),
        _ => CheckResult::Tested,
    };
    passes_probes(problem, u128::MAX) && !matches!(run_further_checks(), CheckResult::Refuted { .. })
}

/// A program has many instances of the same few sequences, which share one verdict.
fn get_verdict(problem: &EquivalenceProblem) -> (CheckResult, Option<QuotientFormula>) {
    let verdict = cache::get_or_insert_with(CacheKey::shared(CanonicalProblem(problem)), || {
        match problem.run_tests(generate_test_inputs(problem)) {
            CheckResult::Tested if !problem.actual.assumptions.is_empty() => Verdict(CheckResult::Tested, None),
            CheckResult::Tested if let Some(formula) = prove_division(problem) => Verdict(CheckResult::Proved, formula),
            CheckResult::Tested => Verdict(prove_by_solver(problem), None),
            result => Verdict(result, None),
        }
    });
    (verdict.0.clone(), verdict.1.clone())
}

/// Hashes all that a verdict depends on, which excludes registers, addresses and the numbering of terms.
struct CanonicalProblem<'a>(&'a EquivalenceProblem<'a>);

impl Hash for CanonicalProblem<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let EquivalenceProblem { check, graph, expected, actual } = self.0;
        let conditionals = [expected, actual].map(|side| [&side.unsupported, &side.assumptions]);
        let conditions = conditionals.iter().flatten().copied().flatten().map(|it| it.condition);
        let cone = graph.list_cone(conditions.chain(expected.result).chain(actual.result), |_| false);
        let renumber = |id| TermId(cone.partition_point(|&other| other < id));
        (check.get_operation(), check.input_types(), check.result_type(), check.find_shift_count()).hash(state);
        (check.slice.layout.word_bits, expected.result.map(renumber), actual.result.map(renumber)).hash(state);
        for list in conditionals.iter().flatten() {
            list.len().hash(state);
            list.iter().for_each(|it| (renumber(it.condition), &it.subject).hash(state));
        }
        cone.iter().for_each(|&id| (graph.get_term(id).map_operands(renumber), graph.get_width(id)).hash(state));
    }
}
