//! The generated inputs on which the source of a function is defined, with what it does on each.

use std::cell::Cell;
use std::sync::Arc;

use itertools::Itertools;

use super::executor::{Executor, RunOptions};
use super::harness::{Generator, Hints, Overlap};
use super::interpreter::Module;
use super::loader::Loader;
use super::machine::Stop;
use super::reference::{Agreement, Reference};
use super::samples::IntegerSampler;
use crate::database::PassId;
use crate::lir::OperandKind;

/// The steps of the source on one input.
const STEP_LIMIT: u64 = 20_000;
const MAX_ATTEMPT_COUNT: u64 = 128;
const MAX_INPUT_COUNT: usize = 48;
const MAX_OVERLAP_COUNT: usize = 6;
/// Once the source has taken this many steps on all inputs together, no more are added.
const MAX_TOTAL_STEP_COUNT: u64 = 40_000;

pub struct TestSuite<'e> {
    executor: &'e Executor,
    pub pass: PassId,
    strict_loader: Loader<'e>,
    sampler: Arc<IntegerSampler>,
    pub inputs: Vec<TestInput>,
    /// Why each other input was skipped.
    rejections: Vec<Stop>,
}

pub struct TestInput {
    pub executor: Executor,
    reference: Reference,
    /// Whether a pass differs for it in a way that may be correct.
    is_excused: Cell<bool>,
}

pub enum PassOutcome<'s> {
    Decided(Agreement),
    Differs(&'s TestInput),
}

impl<'e> TestSuite<'e> {
    /// Starts with no inputs. `pass` stands for the source.
    pub fn new(executor: &'e Executor, pass: PassId) -> TestSuite<'e> {
        let strict_loader = executor.create_loader(pass.into(), RunOptions::new(0).to_strict(), false);
        let code = strict_loader.load_function(executor.call.function.key());
        let constants = code.iter().flat_map(|code| &code.function.operands).filter_map(|operand| match operand.kind {
            OperandKind::Constant(bits) => Some((bits, operand.width)),
            _ => None,
        });
        let sampler = Arc::new(IntegerSampler::new(constants));
        TestSuite { executor, pass, strict_loader, sampler, inputs: Vec::new(), rejections: Vec::new() }
    }

    pub fn generate_inputs(&mut self) {
        for seed in 0..MAX_ATTEMPT_COUNT {
            let step_count: u64 = self.inputs.iter().map(|input| input.reference.execution.step_count).sum();
            if self.inputs.len() >= MAX_INPUT_COUNT || step_count > MAX_TOTAL_STEP_COUNT {
                break;
            }
            self.add_input(seed, Hints::default());
        }
    }

    /// Adds variants of `hints` in which two arguments point to one object or to neighbors in an array. Their types must be
    /// equal, because the interpreter does not detect every violation of the aliasing rule.
    pub fn add_overlapping_inputs(&mut self, hints: &Hints) {
        let pointees = self.executor.call.signature.parameters.iter().enumerate().filter_map(|(index, parameter)| {
            let pointee = parameter.ty.pointee()?.to_unqualified();
            Some((index, pointee.size().filter(|&size| size > 1)?, pointee))
        });
        let pairs = pointees.array_combinations().filter(|[earlier, later]| earlier.2 == later.2);
        for [(earlier_index, size, pointee), (argument_index, ..)] in pairs.take(MAX_OVERLAP_COUNT) {
            let step = if pointee.is_arithmetic() { size.into() } else { 0 };
            for offset in [0, step, -step].into_iter().dedup() {
                self.add_input(
                    0,
                    Hints { overlap: Some(Overlap { earlier_index, argument_index, offset }), ..hints.clone() },
                );
            }
        }
    }

    /// Returns the new input, unless the source is undefined for it or it is not new.
    pub fn add_input(&mut self, seed: u64, hints: Hints) -> Option<&TestInput> {
        let has_overlap = hints.overlap.is_some();
        let (options, generator) =
            (RunOptions::new(STEP_LIMIT).to_strict(), Generator::new(seed, self.sampler.clone(), hints));
        let case = self.executor.generate_case(&self.strict_loader, self.pass, options, generator);
        let case = case.map_err(|stop| self.rejections.push(stop)).ok()?;
        if self.inputs.iter().any(|input| input.executor.call.get_test_case() == Some(&case)) {
            return None;
        }
        let executor = self.executor.with_test_case(case);
        let execution = executor.execute_loaded(&self.strict_loader, self.pass.into(), options);
        if let Some(stop) = execution.get_stop() {
            self.rejections.push(stop.clone());
            return None;
        }
        let mut bodies = execution.called_symbols.iter().filter_map(|it| executor.find_body(self.pass.into(), it));
        if has_overlap && bodies.any(|body| body.dump().has_restrict_parameter()) {
            return None;
        }
        let reference = Reference::from_execution(self.pass, execution);
        Some(self.inputs.push_mut(TestInput { executor, reference, is_excused: Cell::new(false) }))
    }

    /// Runs every input with `loader`, which has the functions at `pass`.
    pub fn test_pass(&self, pass: PassId, loader: &Loader) -> PassOutcome<'_> {
        let (mut gap, mut doubt, mut has_agreed) = (None, None, false);
        for input in self.iter_unexcused_inputs() {
            match input.compare_pass(pass, loader) {
                Agreement::Agrees => has_agreed = true,
                Agreement::Differs => return PassOutcome::Differs(input),
                Agreement::Unchecked(reason) if input.reference.is_input_doubtful(&input.executor) => {
                    input.is_excused.set(true);
                    doubt = Some(reason);
                }
                Agreement::Unchecked(reason) => _ = gap.get_or_insert(reason),
            }
        }
        let reason = gap.or_else(|| (!has_agreed).then(|| doubt.unwrap_or_else(|| self.describe_rejections())));
        PassOutcome::Decided(reason.map_or(Agreement::Agrees, Agreement::Unchecked))
    }

    pub fn iter_unexcused_inputs(&self) -> impl Iterator<Item = &TestInput> {
        self.inputs.iter().filter(|input| !input.is_excused.get())
    }

    /// Whether some input was skipped for a gap in the interpreter or in the dumps.
    pub fn has_gap(&self) -> bool {
        self.rejections.iter().any(|stop| matches!(stop, Stop::Unsupported(_)))
    }

    /// Names the commonest reason, and prefers a gap to undefined behavior.
    fn describe_rejections(&self) -> String {
        let reasons = self.rejections.iter().map(|stop| (matches!(stop, Stop::Unsupported(_)), stop.to_string()));
        match reasons.sorted().dedup_with_count().max_by_key(|(count, (is_gap, _))| (*is_gap, *count)) {
            Some((_, (true, reason))) => reason,
            other => format!("no generated input is valid, such as one where: {}", other.map_or_default(|it| it.1.1)),
        }
    }
}

impl TestInput {
    pub fn compare_pass(&self, pass: PassId, loader: &Loader) -> Agreement {
        let execution = self.executor.execute_loaded(loader, pass.into(), self.reference.get_later_options());
        self.reference.compare(&self.executor, &execution)
    }
}
