//! Evaluates a call at one pass or at each.

use itertools::Itertools;

use super::facade::Session;
use crate::database::{Function, PassId};
use crate::ir::Program;
use crate::target::LayoutOrigin;
use crate::verify::machine::{Behavior, Stop, Termination};
use crate::verify::shims::describe_simulated_input;
use crate::verify::{Agreement, CallError, Executor, PassRun, RunOptions, StopReport, Sweep, SweepExtent};

pub struct RunResults {
    /// In pass order. Never empty.
    pub runs: Vec<PassRun>,
    /// The undefined behavior of the source, which leaves no pass to blame.
    pub violation: Option<StopReport>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunVerdict {
    /// Every pass returned the same value.
    Agreed,
    /// Two passes differ, or every pass trapped.
    Failed,
    /// No difference was found, but some pass could not be evaluated.
    Incomplete,
}

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error(transparent)]
    Call(#[from] CallError),
    #[error(
        "pass `{pass}` has no GIMPLE or RTL for `{function}`\n`dumpview passes --all` lists the passes that contain it."
    )]
    Pass { pass: String, function: String },
}

impl Session {
    /// Returns the width that is assumed for `long`, if the function's unit does not record it.
    pub fn get_assumed_long_bits(&self, function: &Function) -> Option<u32> {
        let target = *Program::get(function.unit()).target();
        (target.origin == LayoutOrigin::Assumed).then_some(target.data_layout.long_bits)
    }

    /// Runs `function` at `only_pass`, or else at each GIMPLE and RTL pass.
    pub fn run_function(
        &self,
        function: &Function,
        only_pass: Option<PassId>,
        arguments: &[String],
        step_limit: u64,
    ) -> Result<RunResults, RunError> {
        let executor = Executor::new(function, arguments)?;
        let results = match only_pass {
            Some(pass) => {
                let run = |_| PassRun::new_reference(pass, executor.execute(pass.into(), RunOptions::new(step_limit)));
                RunResults {
                    runs: executor.pipeline.find_body(function, pass).map(run).into_iter().collect(),
                    violation: None,
                }
            }
            None => {
                let Sweep { runs, reference } = Sweep::run(&executor, step_limit, SweepExtent::AllPasses, &|| false);
                RunResults { runs, violation: reference.and_then(|it| it.find_source_violation(&executor).cloned()) }
            }
        };
        if results.runs.is_empty() { Err(describe_missing_code(function, only_pass)) } else { Ok(results) }
    }
}

/// Describes the inputs, such as standard input, that `runs` of `function` read from the interpreter instead of the host.
pub fn list_simulated_inputs(function: &Function, runs: &[PassRun]) -> Vec<&'static str> {
    let symbols = runs.iter().flat_map(|run| &run.execution.called_symbols).unique();
    let describe =
        |symbol| describe_simulated_input(symbol).filter(|_| function.unit().find_function(symbol).is_none());
    symbols.filter_map(|symbol| describe(symbol)).unique().collect()
}

fn describe_missing_code(function: &Function, pass: Option<PassId>) -> RunError {
    let pass = pass.map_or_default(|pass| function.unit().format_pass_label(pass));
    RunError::Pass { pass, function: function.name().to_owned() }
}

impl RunResults {
    /// Returns the first run that differs from the earlier ones, and the last of those that was evaluated.
    pub fn find_first_difference(&self) -> Option<(&PassRun, &PassRun)> {
        let index = self.runs.iter().position(|run| run.agreement == Agreement::Differs)?;
        Some((&self.runs[index], self.runs[..index].iter().rfind(|run| run.agreement == Agreement::Agrees)?))
    }

    /// Iterates over the passes that neither confirm nor refute the result.
    pub fn iter_unchecked(&self) -> impl Iterator<Item = (&PassRun, &str)> {
        self.runs.iter().filter_map(|run| Some((run, run.agreement.as_unchecked_reason()?)))
    }

    pub fn get_verdict(&self) -> RunVerdict {
        let is_trap = |run: &PassRun| match run.execution.get_stop() {
            Some(stop) => Stop::get_behavior(stop).is_some_and(|behavior| behavior != Behavior::Uninitialized),
            None => [Termination::Abort, Termination::Trap]
                .map(|it| it.to_string())
                .contains(&run.execution.format_result()),
        };
        let finished = self.runs.iter().filter(|run| run.execution.result.is_ok());
        let has_undefined_result =
            self.violation.is_some() && finished.clone().any(|run| run.agreement != Agreement::Agrees);
        if self.find_first_difference().is_some() || has_undefined_result || self.runs.iter().all(is_trap) {
            RunVerdict::Failed
        } else if self.iter_unchecked().next().is_some() {
            RunVerdict::Incomplete
        } else {
            RunVerdict::Agreed
        }
    }
}
