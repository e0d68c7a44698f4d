//! Verifies a function or one call of it at every pass, and finds what the pass at fault changed.

use std::sync::Arc;

use itertools::Itertools;

use super::changes::PassDiff;
use super::facade::Session;
use super::run::list_simulated_inputs;
use crate::correlate::change::diff_dumps;
use crate::database::{Function, PassId, Unit};
use crate::syntax::Level;
use crate::verify::{
    Agreement, CallError, Culprit, Executor, FunctionCheck, Reproducer, Sweep, SweepExtent, TestCase, Verdict,
};

pub struct VerifyRequest<'r> {
    pub arguments: &'r [String],
    pub expected_result: Option<&'r str>,
    pub step_limit: u64,
    /// Whether the function is only one of all in its unit, so that the program may prepare what it reads.
    pub is_whole_unit: bool,
}

#[derive(Clone, Debug)]
pub struct Verification {
    pub function: Function,
    pub verdict: Verdict,
    /// For the passes up to the one that decided the verdict.
    pub agreements: Vec<(PassId, Agreement)>,
    /// Includes the passes after that one.
    pub pass_count: usize,
    /// Those of the call that was given, or of the counterexample.
    pub arguments: Vec<String>,
    pub counterexample: Option<GeneratedCounterexample>,
    /// What the pass at fault changed in the function at fault, if both versions are of one level.
    pub diff: Option<PassDiff>,
    /// Describes the inputs that the call read from the interpreter instead of the host.
    pub simulated_inputs: Vec<&'static str>,
}

#[derive(Clone, Debug)]
pub struct GeneratedCounterexample {
    pub case: Arc<TestCase>,
    /// A C program that makes the call.
    pub program: String,
}

impl Session {
    /// Runs the call that `request` gives, or the only call of a function that has no parameters. Checks any other
    /// function for all inputs. The verdict is meaningless once `is_cancelled` has returned true.
    pub fn verify_function(
        function: &Function,
        request: &VerifyRequest,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<Verification, CallError> {
        let executor = match Executor::new(function, request.arguments) {
            Err(CallError::Count { given: 0, .. }) if request.expected_result.is_none() => {
                return Ok(verify_for_all_inputs(function, is_cancelled));
            }
            executor => executor?,
        };
        let expected_result = request.expected_result.map(|text| executor.call.normalize_result(text)).transpose()?;
        let sweep = Sweep::run(&executor, request.step_limit, SweepExtent::UntilVerdict, is_cancelled);
        let verdict = Verdict::decide(&executor, &sweep, expected_result.as_deref());
        let is_part_of_program = request.is_whole_unit && function.name() != "main";
        let needs_environment = match verdict {
            Verdict::Undefined(_) => sweep.reference.as_ref().is_some_and(|it| it.uses_global_variable(&executor)),
            Verdict::Refuted { .. } => false,
            Verdict::Tested(_) => executor.call.signature.result_type.is_void(),
            _ => true,
        };
        Ok(match is_part_of_program && needs_environment {
            true => verify_for_all_inputs(function, is_cancelled),
            false => Verification {
                arguments: request.arguments.to_vec(),
                simulated_inputs: list_simulated_inputs(function, &sweep.runs),
                ..Verification::new(&executor, verdict, sweep.list_agreements())
            },
        })
    }

    /// Lists each unit's `main` and then its other emitted functions. With `prefers_main`, a `main` stands for its unit.
    pub fn list_entry_functions(&self, prefers_main: bool) -> Vec<Function> {
        let list_in_unit = |unit: &Unit| {
            let main = unit.find_function("main");
            // A unit that emits nothing has only the GENERIC of its headers' inline functions.
            let has_code = |function: &Function| {
                unit.iter_pipeline_at(Level::Gimple)
                    .chain(unit.iter_pipeline_at(Level::Rtl))
                    .any(|it| function.is_in(it))
            };
            let is_listed = |function: &Function| {
                function.byte_count() > 0
                    && has_code(function)
                    && main.as_ref().is_none_or(|it| !prefers_main && it != function)
            };
            main.iter().cloned().chain(unit.functions().into_iter().filter(is_listed)).collect_vec()
        };
        self.units().iter().flat_map(list_in_unit).collect()
    }
}

impl Verification {
    fn new(executor: &Executor, verdict: Verdict, agreements: Vec<(PassId, Agreement)>) -> Verification {
        let (function, last_pass) = (executor.call.function.clone(), agreements.last().map(|&(pass, _)| pass));
        let later_passes =
            executor.pipeline.iter_passes().filter(|&pass| Some(pass) > last_pass && function.is_in(pass));
        let pass_count = agreements.len() + if verdict.is_success() { 0 } else { later_passes.count() };
        let (mut diff, mut counterexample) = (None, None);
        if let Verdict::Refuted { culprit, expected, actual } = &verdict {
            diff = diff_culprit(executor, culprit);
            counterexample = executor.call.get_test_case().map(|case| {
                let (signature, layout) = (&*executor.call.signature, executor.target.data_layout);
                GeneratedCounterexample {
                    case: case.clone(),
                    program: Reproducer { signature, case, expected, actual, layout }.to_string(),
                }
            });
        }
        Verification {
            function,
            verdict,
            agreements,
            pass_count,
            arguments: executor.call.format_arguments(),
            counterexample,
            diff,
            simulated_inputs: Vec::new(),
        }
    }

    pub fn count_checked_passes(&self) -> usize {
        self.agreements.iter().filter(|(_, agreement)| agreement.as_unchecked_reason().is_none()).count()
    }
}

fn verify_for_all_inputs(function: &Function, is_cancelled: &dyn Fn() -> bool) -> Verification {
    let executor = Executor::without_arguments(function);
    let FunctionCheck { verdict, agreements, counterexample } = FunctionCheck::run(&executor, is_cancelled);
    Verification::new(counterexample.as_ref().unwrap_or(&executor), verdict, agreements)
}

fn diff_culprit(executor: &Executor, culprit: &Culprit) -> Option<PassDiff> {
    let find_body = |pass| executor.pipeline.find_body(culprit.function.as_ref()?, pass);
    let (earlier, later) = (find_body(culprit.last_good_pass)?, find_body(culprit.pass)?);
    let (before, after) = (earlier.dump().clone(), later.dump().clone());
    (before.level == after.level).then(|| PassDiff {
        previous: earlier.pass(),
        rows: diff_dumps(&before, &after),
        before,
        after,
    })
}
