//! Runs the call at each pass, and compares each run with the reference.

use std::sync::Arc;

use itertools::Itertools;

use super::execution::Execution;
use super::executor::{Executor, RunOptions};
use super::machine::Stop;
use super::reference::{Agreement, Reference, describe_assumption};
use super::snapshot::get_own_body;
use crate::database::PassId;
use crate::parallel::map_ordered;

/// Neighboring passes mostly have the same code, so one worker takes them and runs it once.
const PASSES_PER_JOB: usize = 8;

#[derive(Clone, Debug)]
pub struct PassRun {
    pub pass: PassId,
    pub execution: Arc<Execution>,
    pub agreement: Agreement,
}

/// The run of each pass that printed a function that the call uses, in pass order.
pub struct Sweep {
    pub runs: Vec<PassRun>,
    /// `None` if no pass could be evaluated.
    pub reference: Option<Reference>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SweepExtent {
    AllPasses,
    /// Ends once the verdict is known.
    UntilVerdict,
}

impl PassRun {
    /// For a run that has nothing to be compared with.
    pub fn new_reference(pass: PassId, execution: Arc<Execution>) -> PassRun {
        let agreement =
            execution.result.as_ref().map_or_else(|it| Agreement::Unchecked(it.to_string()), |_| Agreement::Agrees);
        PassRun { pass, execution, agreement }
    }
}

impl Sweep {
    /// `is_cancelled` is polled between passes.
    pub fn run(executor: &Executor, step_limit: u64, extent: SweepExtent, is_cancelled: &dyn Fn() -> bool) -> Sweep {
        let (pipeline, entry, options) = (&executor.pipeline, &executor.call.function, RunOptions::new(step_limit));
        let mut sweep = Sweep { runs: Vec::new(), reference: None };
        let mut passes = pipeline.iter_passes();
        let reference = loop {
            let Some(pass) = passes.find(|&pass| get_own_body(entry, pass).is_some()) else { return sweep };
            let reference = Reference::run(executor, pass, options);
            let (execution, is_ordered) = (reference.execution.clone(), !executor.unit().pass(pass).is_unordered);
            let is_supported =
                reference.violation.is_some() || !matches!(execution.get_stop(), Some(Stop::Unsupported(_)));
            sweep.runs.push(PassRun::new_reference(pass, execution));
            if is_supported && is_ordered {
                break sweep.reference.insert(reference);
            }
        };
        let is_decided = reference.find_source_violation(executor).is_some() || reference.execution.result.is_err();
        if extent == SweepExtent::UntilVerdict && is_decided {
            return sweep;
        }
        let later_options = reference.get_later_options();
        let run_pass = |&pass: &PassId| {
            pipeline.find_body(entry, pass)?;
            let execution = executor.execute(pass.into(), later_options);
            let mut functions =
                execution.called_symbols.iter().filter_map(|symbol| executor.unit().find_function(symbol));
            let is_relevant = entry.is_in(pass) || functions.any(|function| function.is_in(pass));
            is_relevant.then_some((pass, execution))
        };
        let passes = passes.collect_vec();
        let _ = map_ordered(
            &passes.chunks(PASSES_PER_JOB).collect_vec(),
            |passes| passes.iter().filter_map(run_pass).collect_vec(),
            |executions| {
                for (pass, execution) in executions {
                    let differs = sweep.add_run(executor, pass, execution, options) == Agreement::Differs;
                    if differs && extent == SweepExtent::UntilVerdict {
                        return Err(());
                    }
                }
                if is_cancelled() { Err(()) } else { Ok(()) }
            },
        );
        sweep.discard_guesses();
        sweep
    }

    /// Returns the first run that differs, and the runs before it.
    pub fn find_first_difference(&self) -> Option<(&PassRun, &[PassRun])> {
        let index = self.runs.iter().position(|run| run.agreement == Agreement::Differs)?;
        Some((&self.runs[index], &self.runs[..index]))
    }

    pub fn list_agreements(&self) -> Vec<(PassId, Agreement)> {
        self.runs.iter().map(|run| (run.pass, run.agreement.clone())).collect()
    }

    /// Iterates over the runs that neither confirm nor refute the behavior, with the reasons.
    pub fn iter_unchecked(&self) -> impl Iterator<Item = (PassId, &str)> {
        self.runs.iter().filter_map(|run| Some((run.pass, run.agreement.as_unchecked_reason()?)))
    }

    fn add_run(
        &mut self,
        executor: &Executor,
        pass: PassId,
        execution: Arc<Execution>,
        options: RunOptions,
    ) -> Agreement {
        let Some(reference) = &mut self.reference else { return Agreement::Agrees };
        let is_ordered = !executor.unit().pass(pass).is_unordered;
        let is_certain = execution.result.is_ok() && execution.assumption.is_none();
        // Once a pass has folded what the reference had to guess, the passes after it can be checked against it.
        if is_ordered && is_certain && reference.execution.assumption.is_some() && reference.violation.is_none() {
            *reference = Reference::run(executor, pass, options);
        }
        let agreement = match reference.compare(executor, &execution) {
            Agreement::Differs if !is_ordered => {
                Agreement::Unchecked("the behavior differs, but the position of the pass is unknown".to_owned())
            }
            agreement => agreement,
        };
        self.runs.push(PassRun { pass, execution, agreement: agreement.clone() });
        agreement
    }

    /// If the passes disagree, a result that rests on a guess may be the wrong one, so it is not shown.
    fn discard_guesses(&mut self) {
        let finished = self.runs.iter().map(|run| &run.execution).filter(|execution| execution.result.is_ok());
        if finished.tuple_windows().all(|(earlier, later)| earlier.agrees_with(later)) {
            return;
        }
        for run in &mut self.runs {
            if let (Ok(_), Some(assumption)) = (&run.execution.result, &run.execution.assumption) {
                run.agreement = Agreement::Unchecked(describe_assumption(assumption));
                run.execution = Arc::new(run.execution.with_stop(Stop::Guess(assumption.as_str().into())));
            }
        }
    }
}
