//! The run that defines the program's behavior, and whether another run refutes it.

use std::sync::{Arc, OnceLock};

use super::execution::{Execution, StopReport};
use super::executor::{DEFAULT_STEP_LIMIT, Executor, RunOptions};
use super::interpreter::Module;
use super::machine::{Behavior, Limit, Stop};
use super::snapshot::Phase;
use crate::database::PassId;
use crate::lir::image::Definition;
use crate::lir::{OperandInfo, OperandKind, Symbol};

/// A pass that needs this many times the steps of the reference is treated as nonterminating.
const MAX_SLOWDOWN_FACTOR: u64 = 200;
const MIN_STEP_LIMIT: u64 = 1_000_000;

pub struct Reference {
    pub pass: PassId,
    pub execution: Arc<Execution>,
    /// The undefined behavior that a run under the rules of the source language met.
    pub violation: Option<StopReport>,
    options: RunOptions,
    depends_on_addresses: OnceLock<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Agreement {
    Agrees,
    Differs,
    /// With the reason.
    Unchecked(String),
}

impl Agreement {
    pub fn as_unchecked_reason(&self) -> Option<&str> {
        if let Agreement::Unchecked(reason) = self { Some(reason) } else { None }
    }
}

impl Reference {
    /// Runs `pass` under the rules of the source language, and without them if it breaks one.
    pub fn run(executor: &Executor, pass: PassId, options: RunOptions) -> Reference {
        let strict = executor.execute(pass.into(), options.to_strict());
        let (execution, violation) = match &strict.result {
            Err(report @ StopReport { stop: Stop::Undefined(_), .. }) => {
                let mut relaxed = Execution::clone(&executor.execute(pass.into(), options));
                // The verdict on the violation depends on the guesses before it only.
                relaxed.assumption = strict.assumption.clone();
                (Arc::new(relaxed), Some(report.clone()))
            }
            _ => (strict, None),
        };
        Reference { pass, execution, violation, options, depends_on_addresses: OnceLock::new() }
    }

    /// For a run under the rules of the source language that has ended.
    pub fn from_execution(pass: PassId, execution: Arc<Execution>) -> Reference {
        let options = RunOptions::new(DEFAULT_STEP_LIMIT);
        Reference { pass, execution, violation: None, options, depends_on_addresses: OnceLock::new() }
    }

    /// Returns the undefined behavior, if it is certain and the source's own.
    pub fn find_source_violation(&self, executor: &Executor) -> Option<&StopReport> {
        let is_certain = self.execution.assumption.is_none() && executor.pipeline.is_unoptimized(self.pass);
        // Flags that were not recorded may have defined these two.
        let depends_on_flags =
            |stop: &Stop| matches!(stop.get_behavior(), Some(Behavior::Overflow | Behavior::Aliasing));
        let has_flags = executor.unit().manifest().is_some();
        self.violation.as_ref().filter(|report| is_certain && (has_flags || !depends_on_flags(&report.stop)))
    }

    /// Whether the functions that it ran name a writable global, which the rest of the program may have to prepare.
    pub fn uses_global_variable(&self, executor: &Executor) -> bool {
        let loader = executor.create_loader(self.pass.into(), self.options, false);
        let is_variable = |operand: &OperandInfo| {
            let OperandKind::Address(Symbol::Named(name)) = &operand.kind else { return false };
            matches!(executor.image.find_definition(name), Some(Definition::Object { object, .. }) if !object.is_read_only)
        };
        let mut functions = self.execution.called_symbols.iter().filter_map(|symbol| loader.load_function(symbol));
        functions.any(|code| code.function.operands.iter().any(is_variable))
    }

    /// The options for the runs that are compared with it.
    pub fn get_later_options(&self) -> RunOptions {
        let limit = match self.execution.get_stop() {
            // Running to the full limit at each of 200 passes would take minutes.
            Some(Stop::Limit(Limit::Steps(limit))) => limit / 100,
            _ => self.execution.step_count.saturating_mul(MAX_SLOWDOWN_FACTOR),
        };
        RunOptions::new(limit.max(MIN_STEP_LIMIT).min(self.options.step_limit))
    }

    pub fn compare(&self, executor: &Executor, execution: &Execution) -> Agreement {
        if self.execution.is_refined_by(execution) {
            return Agreement::Agrees;
        }
        let is_behavior = match execution.get_stop() {
            None | Some(Stop::Undefined(_) | Stop::Terminated(_)) => {
                self.execution.result.is_ok() || execution.result.is_ok()
            }
            Some(Stop::Limit(Limit::Steps(limit))) => *limit < self.options.step_limit && self.execution.result.is_ok(),
            Some(Stop::Unsupported(_) | Stop::Guess(_) | Stop::Limit(_)) => false,
        };
        match &execution.result {
            Err(report) if !is_behavior => Agreement::Unchecked(report.to_string()),
            _ => {
                let doubt =
                    execution.assumption.as_deref().map(describe_assumption).or_else(|| self.find_doubt(executor));
                doubt
                    .or_else(|| self.find_effect_doubt(executor, execution))
                    .map_or(Agreement::Differs, Agreement::Unchecked)
            }
        }
    }

    /// Whether a generated input may be one for which passes are free to differ.
    pub fn is_input_doubtful(&self, executor: &Executor) -> bool {
        self.execution.effects.doubt.is_some() || self.depends_on_addresses(executor)
    }

    fn find_effect_doubt(&self, executor: &Executor, execution: &Execution) -> Option<String> {
        // A pass may add a call of a library function that has no model.
        if let Some(doubt) = &execution.effects.doubt {
            return Some(describe_doubt(doubt));
        }
        let difference = self.execution.find_effect_difference(execution)?;
        // Only the convention says where RTL passes an argument, and an option or an attribute may override it.
        let is_convention_wrong = |first_rtl: PassId| {
            let first = executor.execute(first_rtl.into(), self.get_later_options());
            self.execution.find_effect_difference(&first).is_none_or(|it| it.is_in_argument())
                && !self.execution.is_refined_by(&first)
        };
        if difference.has_undefined_bits() {
            Some(format!("{}, which may stand for a value that the dumps do not state", difference.descriptions[1]))
        } else {
            let first_rtl = executor
                .pipeline
                .iter_phase(Phase::Rtl)
                .next()
                .filter(|_| execution.is_rtl && difference.is_in_argument());
            first_rtl
                .is_some_and(is_convention_wrong)
                .then(|| describe_assumption("the calling convention of an unknown function"))
        }
    }

    fn depends_on_addresses(&self, executor: &Executor) -> bool {
        let run_reordered = || executor.execute(self.pass.into(), self.get_later_options().to_reordered());
        *self.depends_on_addresses.get_or_init(|| !self.execution.is_refined_by(&run_reordered()))
    }

    /// Returns the reason why a different behavior may be correct too.
    pub fn find_doubt(&self, executor: &Executor) -> Option<String> {
        let label = executor.unit().format_pass_label(self.pass);
        if let Some(assumption) = &self.execution.assumption {
            return Some(describe_assumption(assumption));
        } else if let Some(report) = self.violation.as_ref().or(self.execution.result.as_ref().err()) {
            return Some(format!("the behavior differs from that at {label}, where: {report}"));
        }
        let input_doubt = self.execution.effects.doubt.as_deref().map(describe_doubt);
        let describe_addresses =
            || "the behavior depends on the addresses of objects, or on another unspecified value".to_owned();
        input_doubt.or_else(|| self.depends_on_addresses(executor).then(describe_addresses))
    }
}

fn describe_doubt(doubt: &str) -> String {
    format!("the passes disagree, but {doubt}")
}

pub fn describe_assumption(subject: &str) -> String {
    format!("the passes disagree, but that may depend on a guess: {subject}")
}
