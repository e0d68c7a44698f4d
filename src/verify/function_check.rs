//! Checks one function for all inputs: by proof where that succeeds, and otherwise on generated inputs.

use compact_str::CompactString;
use itertools::Itertools;

use super::executor::{DEFAULT_STEP_LIMIT, Executor, RunOptions};
use super::reference::Agreement;
use super::refinement::{ProofChain, StepOutcome};
use super::snapshot::get_own_body;
use super::sweep::{Sweep, SweepExtent};
use super::test_suite::{PassOutcome, TestInput, TestSuite};
use super::verdict::Verdict;
use crate::database::PassId;
use crate::syntax::Level;

pub struct FunctionCheck {
    pub verdict: Verdict,
    /// For the passes up to the one that decided the verdict.
    pub agreements: Vec<(PassId, Agreement)>,
    /// If a pass is refuted, the call that shows it.
    pub counterexample: Option<Executor>,
}

struct Checker<'c> {
    executor: &'c Executor,
    suite: TestSuite<'c>,
    has_generated_inputs: bool,
    is_cancelled: &'c dyn Fn() -> bool,
}

impl FunctionCheck {
    /// `executor` has no arguments yet. The verdict is meaningless once `is_cancelled` has returned true.
    pub fn run(executor: &Executor, is_cancelled: &dyn Fn() -> bool) -> FunctionCheck {
        let function = &executor.call.function;
        let passes =
            executor.pipeline.iter_passes().filter(|&pass| get_own_body(function, pass).is_some()).collect_vec();
        let scalars = executor.call.signature.require_scalars();
        let (Some(&first), Ok(())) = (passes.first(), &scalars) else {
            let reason = scalars.map_or_else(|stop| stop.to_string(), |()| "no dump has its GIMPLE or RTL".to_owned());
            return FunctionCheck {
                verdict: Verdict::Unchecked { pass: None, reason },
                agreements: Vec::new(),
                counterexample: None,
            };
        };
        let checker =
            Checker { executor, suite: TestSuite::new(executor, first), has_generated_inputs: false, is_cancelled };
        checker.check_passes(&passes)
    }
}

impl Checker<'_> {
    fn check_passes(mut self, passes: &[PassId]) -> FunctionCheck {
        let mut chain = ProofChain::start(self.executor, passes[0]);
        let mut obstacle: Option<CompactString> = chain.as_ref().err().cloned();
        let mut agreements: Vec<(PassId, Agreement)> = Vec::new();
        for &pass in passes.iter().take_while(|_| !(self.is_cancelled)()) {
            let loader = self.executor.create_loader(pass.into(), RunOptions::new(0), false);
            match chain.as_mut().map(|chain| chain.prove_step(pass, &loader)) {
                Ok(StepOutcome::Proved(base)) => {
                    let inherited = agreements.iter().rfind(|(earlier, _)| *earlier == base);
                    agreements.push((pass, inherited.map_or(Agreement::Agrees, |(_, agreement)| agreement.clone())));
                    continue;
                }
                Ok(StepOutcome::Unproved(reason, hints)) => {
                    obstacle.get_or_insert(reason);
                    hints.iter().for_each(|hints| self.suite.add_overlapping_inputs(hints));
                    let input = hints.and_then(|hints| self.suite.add_input(0, hints));
                    let differing = input.filter(|input| input.compare_pass(pass, &loader) == Agreement::Differs);
                    if let Some(refutation) = differing.and_then(|input| assign_blame(input, self.is_cancelled)) {
                        return refutation;
                    }
                }
                Err(_) => {}
            }
            self.generate_inputs();
            let agreement = match self.suite.test_pass(pass, &loader) {
                PassOutcome::Decided(agreement) => agreement,
                PassOutcome::Differs(input) if let Some(refutation) = assign_blame(input, self.is_cancelled) => {
                    return refutation;
                }
                PassOutcome::Differs(_) => {
                    Agreement::Unchecked("the behavior differs, but no pass can be blamed".to_owned())
                }
            };
            agreements.push((pass, agreement));
        }
        let first_unchecked =
            agreements.iter().find_map(|(pass, agreement)| Some((*pass, agreement.as_unchecked_reason()?)));
        let verdict = match (first_unchecked, obstacle) {
            (Some((pass, reason)), _) => Verdict::Unchecked { pass: Some(pass), reason: reason.to_owned() },
            (None, Some(obstacle)) => Verdict::TestedOnInputs {
                input_count: self.suite.iter_unexcused_inputs().count(),
                obstacle: obstacle.into(),
            },
            (None, None) => Verdict::Proved,
        };
        FunctionCheck { verdict, agreements, counterexample: None }
    }

    /// Without the driver's flags the first GIMPLE may lack types, which `ssa` declares.
    fn generate_inputs(&mut self) {
        if std::mem::replace(&mut self.has_generated_inputs, true) {
            return;
        }
        self.suite.generate_inputs();
        let typed_pass = self.executor.unit().find_pass(Level::Gimple, "ssa").filter(|&pass| pass > self.suite.pass);
        if let Some(pass) = typed_pass.filter(|_| self.suite.inputs.is_empty() && self.suite.has_gap()) {
            self.suite = TestSuite::new(self.executor, pass);
            self.suite.generate_inputs();
        }
    }
}

/// Runs `input` at every pass, as a call that the user gave. Returns `None` unless that refutes a pass.
fn assign_blame(input: &TestInput, is_cancelled: &dyn Fn() -> bool) -> Option<FunctionCheck> {
    let executor = input.executor.with_test_case(input.executor.call.get_test_case()?.clone());
    let sweep = Sweep::run(&executor, DEFAULT_STEP_LIMIT, SweepExtent::UntilVerdict, is_cancelled);
    let verdict = Some(Verdict::decide(&executor, &sweep, None)).filter(|it| matches!(it, Verdict::Refuted { .. }))?;
    Some(FunctionCheck { verdict, agreements: sweep.list_agreements(), counterexample: Some(executor) })
}
