//! A slice and its specification as terms over the same inputs.

use compact_str::CompactString;

use super::equivalence::EquivalenceCheck;
use super::lowering::{lower_slice, lower_specification};
use super::observation::{add_arguments, find_result};
use crate::findings::facts::{CheckResult, Counterexample, EvaluationError, IntegerValue, UncheckedReason};
use crate::lir::Value;
use crate::lir::terms::{FunctionTerms, TermGraph, translate_function};
use crate::syntax::FunctionDump;

/// Any pattern will do. This one has no run of equal bits that a correct operand is likely to share.
const ADJACENT_MEMORY_PATTERN: u128 = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835;

pub struct EquivalenceProblem<'a> {
    pub check: &'a EquivalenceCheck,
    /// Its inputs have the check's input types.
    pub graph: TermGraph,
    /// The results of both sides have the check's result type.
    pub expected: FunctionTerms,
    pub actual: FunctionTerms,
}

#[derive(Clone, Debug)]
pub struct SampleResult {
    pub expected: IntegerValue,
    pub actual: IntegerValue,
    /// A guess that the evaluation relied on.
    pub assumption: Option<CompactString>,
}

impl<'a> EquivalenceProblem<'a> {
    pub fn new(check: &'a EquivalenceCheck, dump: &FunctionDump) -> EquivalenceProblem<'a> {
        let (slice, mut graph) = (&check.slice, TermGraph::default());
        let (arguments, bits) = (add_arguments(&mut graph, slice, check.input_types()), check.result_type().bits);
        let [expected, actual] = [lower_specification(check), lower_slice(slice, dump, &[])].map(|function| {
            let terms = translate_function(&mut graph, &function, &arguments, slice.layout.big_endian);
            let result = terms.result.map(|result| match graph.get_width(result) >= bits {
                true => graph.extract(result, 0, bits),
                false => graph.opaque(Some("bits that the output does not have".into()), bits),
            });
            FunctionTerms { result, ..terms }
        });
        EquivalenceProblem { check, graph, expected, actual }
    }

    pub fn run_sample(&self, inputs: &[u128]) -> Result<SampleResult, EvaluationError> {
        // A replaced insn names all of its operands, so no other memory may affect the result.
        let memory_pattern = self.check.get_operation().is_none().then_some(ADJACENT_MEMORY_PATTERN);
        let values = self.graph.evaluate_terms(inputs, memory_pattern);
        let mut assumptions = self.expected.assumptions.iter().chain(&self.actual.assumptions);
        Ok(SampleResult {
            expected: self.read_result(&self.expected, &values)?,
            actual: self.read_result(&self.actual, &values)?,
            assumption: assumptions
                .find(|it| values[it.condition.0].to_defined() != Some(0))
                .map(|it| it.subject.clone()),
        })
    }

    /// Runs both sides on each of `samples`, up to the first counterexample.
    pub fn run_tests(&self, samples: impl IntoIterator<Item = Vec<u128>>) -> CheckResult {
        let mut first_error = None;
        for inputs in samples {
            let error = match self.run_sample(&inputs) {
                Ok(sample) if sample.expected == sample.actual => continue,
                Ok(SampleResult { assumption: Some(subject), .. }) => EvaluationError::Assumed(subject),
                Ok(SampleResult { expected, actual, .. }) => {
                    let inputs = inputs.into_iter().zip(self.check.input_types());
                    let inputs = inputs.map(|(pattern, ty)| IntegerValue { ty, pattern }).collect();
                    return CheckResult::Refuted { counterexample: Counterexample { inputs, expected, actual } };
                }
                Err(error) => error,
            };
            first_error.get_or_insert(error);
        }
        first_error.map_or(CheckResult::Tested, |error| UncheckedReason::Evaluation(error).into())
    }

    fn read_result(&self, side: &FunctionTerms, values: &[Value]) -> Result<IntegerValue, EvaluationError> {
        let result = find_result(side, values)?;
        let describe_cause = || {
            let cause = self.graph.find_undefined_cause(result, values);
            EvaluationError::Undefined(cause.unwrap_or("an uninitialized value".into()))
        };
        let pattern = values[result.0].to_defined().ok_or_else(describe_cause)?;
        Ok(IntegerValue { ty: self.check.result_type(), pattern })
    }
}
