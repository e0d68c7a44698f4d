//! Makes one call of the program in any snapshot, and never repeats a run of the same code.

use std::sync::{Arc, Mutex, PoisonError};

use super::entry::{CallError, EntryCall};
use super::execution::{CodePosition, Execution, StopReport};
use super::harness::{CalleeTable, Generator, Harness, TestCase};
use super::interpreter::{Interpreter, Trace};
use super::loader::{Dependency, Loader};
use super::machine::{AddressOrder, Behavior, MachineState, MemoryOptions, Stop};
use super::signature::EntrySignature;
use super::snapshot::{Phase, Pipeline, Snapshot};
use crate::database::{Function, PassId, Unit};
use crate::ir::{Body, Program};
use crate::lir::{Image, LoweringOptions};
use crate::target::Target;

pub const DEFAULT_STEP_LIMIT: u64 = 1_000_000_000;
/// Each variable that a test case gains costs one more run.
const MAX_RESTART_COUNT: usize = 32;
/// They differ in every bit.
const FILL_BYTES: [u8; 2] = [0x5a, 0xa5];
const MAX_REPORTED_CALL_DEPTH: usize = 32;

pub struct Executor {
    pub call: EntryCall,
    pub pipeline: Pipeline,
    pub target: Target,
    pub image: Arc<Image>,
    finished_runs: Mutex<Vec<Arc<FinishedRun>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RunOptions {
    /// Strict memory implies the other rules of the source language.
    pub memory: MemoryOptions,
    pub step_limit: u64,
    /// Whether to run in the other byte order than the target is taken to have.
    swaps_byte_order: bool,
}

struct FinishedRun {
    options: RunOptions,
    phase: Option<Phase>,
    dependencies: Vec<Dependency>,
    execution: Arc<Execution>,
}

impl RunOptions {
    pub fn new(step_limit: u64) -> RunOptions {
        RunOptions { memory: MemoryOptions::default(), step_limit, swaps_byte_order: false }
    }

    pub fn to_strict(self) -> RunOptions {
        RunOptions { memory: MemoryOptions { is_strict: true, ..self.memory }, ..self }
    }

    pub fn to_reordered(self) -> RunOptions {
        RunOptions { memory: MemoryOptions { order: AddressOrder::Descending, ..self.memory }, ..self }
    }

    fn with_fill(self, byte: u8) -> RunOptions {
        RunOptions { memory: MemoryOptions { fill: Some(byte), ..self.memory }, ..self }
    }
}

impl Executor {
    /// Parses each of `arguments` in the type of its parameter.
    pub fn new(function: &Function, arguments: &[String]) -> Result<Executor, CallError> {
        let pipeline = Pipeline::new(function.unit());
        Ok(Executor::from_call(EntryCall::new(EntrySignature::read(function, &pipeline), arguments)?, pipeline))
    }

    /// For generated inputs, which [`Self::with_test_case`] gives it.
    pub fn without_arguments(function: &Function) -> Executor {
        let pipeline = Pipeline::new(function.unit());
        let signature = Arc::new(EntrySignature::read(function, &pipeline));
        Executor::from_call(EntryCall::from_test_case(signature, Arc::default()), pipeline)
    }

    pub fn with_test_case(&self, case: Arc<TestCase>) -> Executor {
        Executor::from_call(EntryCall::from_test_case(self.call.signature.clone(), case), self.pipeline.clone())
    }

    fn from_call(call: EntryCall, pipeline: Pipeline) -> Executor {
        let (target, image) = (*Program::get(call.function.unit()).target(), Image::get(call.function.unit()));
        Executor { call, pipeline, target, image, finished_runs: Mutex::default() }
    }

    /// Builds a test case by running the source with `loader`, which has the functions at `pass`.
    pub fn generate_case(
        &self,
        loader: &Loader,
        pass: PassId,
        options: RunOptions,
        mut generator: Generator,
    ) -> Result<Arc<TestCase>, Stop> {
        let mut case = TestCase::default();
        for scalar in self.call.signature.parameters.iter().filter_map(|parameter| parameter.scalar) {
            let value = generator.choose_argument(&mut case, scalar.to_content(), scalar.width());
            case.arguments.push((value, scalar.to_argument_class()));
        }
        let (mut harness, mut restart_count) = (self.create_harness(Arc::new(case), Some(generator)), 0);
        loop {
            let state = MachineState::new(self.target, options.memory, options.step_limit);
            let mut interpreter = Interpreter::new(loader, self.unit().pass(pass).level, state);
            let (result, case) = (self.call.run(&mut interpreter, &self.image, Some(harness)), Arc::default());
            let Some(finished) = interpreter.harness.take() else { return result.map(|_| case) };
            if !finished.needs_restart || restart_count == MAX_RESTART_COUNT {
                return result.map(|_| finished.case);
            }
            (harness, restart_count) = (self.create_harness(finished.case, finished.generator), restart_count + 1);
        }
    }

    fn create_harness(&self, case: Arc<TestCase>, generator: Option<Generator>) -> Harness {
        Harness::new(case, generator, CalleeTable::get(self.unit()), self.image.clone())
    }

    pub fn unit(&self) -> &Unit {
        self.call.function.unit()
    }

    /// Runs the call, and stops it as unsupported if it depends on something that the dumps do not state.
    pub fn execute(&self, snapshot: Snapshot, options: RunOptions) -> Arc<Execution> {
        self.execute_loaded(&self.create_loader(snapshot, options, false), snapshot, options)
    }

    /// [`Self::execute`] with a loader for the same snapshot and strictness, which other calls may share.
    pub fn execute_loaded(&self, loader: &Loader, snapshot: Snapshot, options: RunOptions) -> Arc<Execution> {
        let run = |options| self.run_once(loader, snapshot, options);
        let execution = resolve_undefined_bits(run, options);
        if self.target.big_endian.is_none()
            && execution.result.is_ok()
            && !execution.agrees_with(&resolve_undefined_bits(run, RunOptions { swaps_byte_order: true, ..options }))
        {
            let stop = Stop::unsupported("code that depends on the byte order, which the dumps do not show,");
            return Arc::new(execution.with_stop(stop));
        }
        execution
    }

    /// Runs the call, and records each statement that it executes.
    pub fn trace(&self, snapshot: Snapshot, options: RunOptions) -> (Execution, Trace) {
        self.interpret(&self.create_loader(snapshot, options, true), snapshot, options)
    }

    pub fn find_body(&self, snapshot: Snapshot, symbol: &str) -> Option<Body> {
        self.create_loader(snapshot, RunOptions::new(0), false).find_body(symbol)
    }

    pub fn create_loader<'l>(&'l self, snapshot: Snapshot<'l>, options: RunOptions, is_traced: bool) -> Loader<'l> {
        let checks_source_rules = options.memory.is_strict;
        let checks_input_rules = checks_source_rules && self.call.get_test_case().is_some();
        let options = LoweringOptions { checks_source_rules, checks_input_rules, is_traced };
        Loader::new(self.unit(), &self.pipeline, &self.image, snapshot, options)
    }

    fn run_once(&self, loader: &Loader, snapshot: Snapshot, options: RunOptions) -> Arc<Execution> {
        let lock_runs = || self.finished_runs.lock().unwrap_or_else(PoisonError::into_inner);
        let phase = self.pipeline.get_phase(snapshot.pass);
        let is_same_run = |run: &&Arc<FinishedRun>| {
            // A stop has a position, which is valid only for the same dump items.
            let compares_items = run.execution.result.is_err();
            (run.options, run.phase) == (options, phase)
                && run.dependencies.iter().all(|it| loader.satisfies(it, compares_items))
        };
        let last_run = lock_runs().last().cloned();
        if let Some(run) = last_run.as_ref().filter(is_same_run) {
            return run.execution.clone();
        }
        let finished_runs = lock_runs().clone();
        if let Some(run) = finished_runs.iter().rfind(is_same_run) {
            return run.execution.clone();
        }
        loader.take_dependencies();
        let (mut execution, _) = self.interpret(loader, snapshot, options);
        let dependencies = loader.take_dependencies();
        execution.called_symbols = dependencies.iter().map(|it| it.symbol.clone()).collect();
        // Every run is kept, and nearly all print the same.
        if let Some(run) = finished_runs.iter().find(|run| run.execution.output == execution.output) {
            execution.output = run.execution.output.clone();
        }
        let execution = Arc::new(execution);
        lock_runs().push(Arc::new(FinishedRun { options, phase, dependencies, execution: execution.clone() }));
        execution
    }

    fn interpret(&self, loader: &Loader, snapshot: Snapshot, options: RunOptions) -> (Execution, Trace) {
        let mut target = self.target;
        target.data_layout.big_endian ^= options.swaps_byte_order;
        let mut state = MachineState::new(target, options.memory, options.step_limit);
        let entry = &self.call.function;
        // If every dump follows the IPA passes, they all have the same specialization.
        let is_after_ipa = self.pipeline.get_phase(snapshot.pass) > Some(Phase::Early)
            && self.pipeline.iter_passes().next().is_some_and(|first| self.pipeline.precedes_ipa(first));
        if is_after_ipa && self.call.has_arguments() && !self.image.is_public_function(entry.key()) {
            state.assume(format_args!("arguments like those that the unit passes to the static `{}`", entry.name()));
        }
        let mut interpreter = Interpreter::new(loader, self.unit().pass(snapshot.pass).level, state);
        let harness = self.call.get_test_case().map(|case| self.create_harness(case.clone(), None));
        let result = self.call.run(&mut interpreter, &self.image, harness).map_err(|stop| {
            let entries = interpreter.iter_call_stack().take(MAX_REPORTED_CALL_DEPTH);
            let positions =
                entries.filter_map(|entry| Some(CodePosition::new(&loader.find_body(&entry.symbol)?, entry.item_id)));
            StopReport { stop, call_stack: positions.collect() }
        });
        let step_count = interpreter.get_step_count().saturating_add(interpreter.state.memory.bulk_byte_count());
        let MachineState { output, assumption, unknown_source, .. } = interpreter.state;
        let (output, called_symbols) = (output.into(), Vec::new());
        let (result_value, result) = (result.as_ref().ok().and_then(|it| it.value), result.map(|it| it.text));
        let is_rtl = self.pipeline.get_phase(snapshot.pass) == Some(Phase::Rtl);
        let effects = interpreter.harness.map_or_default(|harness| harness.effects);
        (
            Execution {
                result,
                result_value,
                output,
                effects,
                is_rtl,
                step_count,
                assumption,
                unknown_source,
                called_symbols,
            },
            interpreter.trace,
        )
    }
}

/// Decides what a stop on an undefined bit means, by running again with a value for everything uninitialized.
///
/// Optimized code may branch on an uninitialized value where both ways lead to the same end.
fn resolve_undefined_bits(run: impl Fn(RunOptions) -> Arc<Execution>, options: RunOptions) -> Arc<Execution> {
    let is_stuck =
        |execution: &Execution| execution.get_stop().and_then(Stop::get_behavior) == Some(Behavior::Uninitialized);
    let execution = run(options);
    if !is_stuck(&execution) {
        return execution;
    }
    let [first, second] = FILL_BYTES.map(|byte| run(options.with_fill(byte)));
    if let Some(stuck) = [&first, &second].into_iter().find(|filled| is_stuck(filled)) {
        let source = stuck.unknown_source.as_deref().unwrap_or("a register that nothing has set");
        Arc::new(stuck.with_stop(Stop::unsupported(format!("code that depends on {source}"))))
    } else if options.memory.is_strict {
        execution
    } else if first.agrees_with(&second) {
        first
    } else {
        // If either run met a gap in the interpreter, nothing shows that the value matters.
        let is_unsupported = |filled: &Arc<Execution>| matches!(filled.get_stop(), Some(Stop::Unsupported(_)));
        [first, second].into_iter().find(is_unsupported).unwrap_or(execution)
    }
}
