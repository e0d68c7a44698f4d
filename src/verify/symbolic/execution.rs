//! Calls the entry function on terms, and sums up what the caller can observe.

use std::ops::ControlFlow;
use std::sync::Arc;

use compact_str::{CompactString, ToCompactString};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::addresses::AddressResolver;
use super::calls::{CallSignatures, HISTORY_WIDTH};
use super::machine::{Machine, PathState, Translated};
use super::memory::MemoryGraph;
use super::run::{CallFlow, Run};
use super::statics::StaticLayout;
use super::transfer::FRAME_ADDRESS;
use crate::lir::rtl::{STACK_POINTER, get_machine_register};
use crate::lir::terms::{Term, TermGraph, TermId, Translator};
use crate::lir::{BinaryOp, Image, UnaryOp};
use crate::syntax::Level;
use crate::target::WordLayout;
use crate::verify::convention::{extends_with_sign, locate_entry_arguments, locate_entry_result};
use crate::verify::interpreter::Module;
use crate::verify::signature::EntrySignature;

/// Runs one function at any pass, on the same inputs and into the same graph.
pub struct SymbolicExecutor {
    pub graph: TermGraph,
    pub arguments: Vec<TermId>,
    signature: Arc<EntrySignature>,
    machine: Machine,
    initial_history: TermId,
    call_signatures: CallSignatures,
}

/// What one pass does.
#[derive(Clone)]
pub struct SymbolicBehavior {
    /// Whether it fails, whether it returns, the result, the history, and the byte at the arbitrary address.
    pub observations: [TermId; 5],
    /// The bit that tells whether it is free of undefined behavior.
    pub is_defined: TermId,
    /// The first operation on any path that has no term, or that rests on a guess.
    pub gap: Option<CompactString>,
    /// The value of each load and unknown call, by the symbol of its function and its item.
    pub reads: Vec<((CompactString, usize), TermId)>,
}

impl SymbolicExecutor {
    pub fn new(signature: Arc<EntrySignature>, image: Arc<Image>, layout: WordLayout) -> SymbolicExecutor {
        let mut graph = TermGraph::default();
        let widths = signature.iter_parameter_types().map(|(_, width)| width).chain([
            layout.pointer_bits,
            layout.pointer_bits,
            HISTORY_WIDTH,
        ]);
        let mut arguments =
            widths.enumerate().map(|(index, width)| graph.add_term(Term::Input(index), width)).collect_vec();
        let [initial_history, probe_address, frame_base] = [(); 3].map(|()| arguments.pop().unwrap_or(TermId(0)));
        let (statics, memory) = (StaticLayout::new(image, layout.big_endian), MemoryGraph::new(layout.big_endian));
        let machine = Machine { layout, statics, memory, addresses: AddressResolver::new(frame_base), probe_address };
        SymbolicExecutor {
            graph,
            arguments,
            signature,
            machine,
            initial_history,
            call_signatures: CallSignatures::default(),
        }
    }

    /// Returns `hypothesis` together with what is known about the memory that the passes so far have read.
    pub fn add_memory_facts(&mut self, hypothesis: TermId) -> TermId {
        let facts = self.machine.memory.relate_initial_bytes(&mut self.graph, self.machine.probe_address);
        self.graph.binary(BinaryOp::And, hypothesis, facts)
    }

    /// `level` is that of every function in `module`. The error names what has no terms.
    pub fn execute(
        &mut self,
        module: &dyn Module,
        level: Level,
        is_strict: bool,
    ) -> Result<SymbolicBehavior, CompactString> {
        let SymbolicExecutor { graph, arguments, signature, machine, initial_history: history, call_signatures } = self;
        if machine.layout.pointer_bits < 32 {
            return Err("a target with 16-bit pointers".into());
        }
        machine.memory.start_run();
        let state = PathState {
            private: machine.memory.add_initial(None),
            shared: machine.memory.add_initial(Some(*history)),
            history: *history,
        };
        let mut run = Run::new(machine, call_signatures, signature, module, level, is_strict);
        let translator = &mut Translator::new(graph, state);
        let flow = if level == Level::Rtl {
            call_rtl_entry(&mut run, translator, arguments)
        } else {
            call_gimple_entry(&mut run, translator, arguments)
        };
        let flow = run.error.take().map_or(flow, Err)?;
        Ok(summarize(run, translator, flow))
    }
}

fn call_gimple_entry(
    run: &mut Run,
    translator: &mut Translator<PathState>,
    arguments: &[TermId],
) -> Translated<CallFlow> {
    let result_width = run.signature.get_result_type().map(|(_, width)| width);
    let arguments =
        arguments.iter().copied().zip(run.signature.iter_parameter_types().map(|(class, _)| class)).collect_vec();
    let flow = run
        .call_function(translator, run.signature.function.key(), &arguments, result_width)?
        .ok_or("a function without code")?;
    if let (true, ControlFlow::Continue(Some(result))) = (run.is_strict, flow) {
        let is_uninitialized = test_uninitialized(translator.graph, result);
        run.add_violation(translator, is_uninitialized);
    }
    Ok(flow.map_continue(|result| result.filter(|_| result_width.is_some())))
}

/// Also checks what the caller relies on: the extension of the result, the stack pointer and the preserved registers.
fn call_rtl_entry(run: &mut Run, translator: &mut Translator<PathState>, arguments: &[TermId]) -> Translated<CallFlow> {
    let (layout, recorded, types) =
        (run.machine.layout, run.signature.get_rtl_locations(), run.signature.iter_parameter_types().collect_vec());
    for part in
        locate_entry_arguments(layout, FRAME_ADDRESS, &types, recorded).map_err(|stop| stop.to_compact_string())?
    {
        let value = translator.graph.extract(arguments[part.index], part.bit_offset, part.width);
        run.machine.write_location(translator, &part.location, (value, types[part.index].0), part.defined_width)?;
    }
    translator.write_register(STACK_POINTER, run.machine.addresses.frame_base);
    let preserved =
        layout.get_calling_convention().preserved_registers.iter().map(|&number| get_machine_register(number, 0));
    let preserved =
        preserved.map(|register| (register, translator.read_register(register, layout.word_bits))).collect_vec();
    if run
        .call_function(translator, run.signature.function.key(), &[], None)?
        .ok_or("a function without code")?
        .is_break()
    {
        return Ok(ControlFlow::Break(()));
    }
    let stack = translator.read_register(STACK_POINTER, layout.pointer_bits);
    let mut pairs =
        vec![(run.machine.addresses.frame_base, run.machine.addresses.simplify_pointer(translator.graph, stack))];
    pairs.extend(
        preserved
            .into_iter()
            .map(|(register, initial)| (initial, translator.read_register(register, layout.word_bits))),
    );
    let mut result = None;
    if let Some((class, width)) = run.signature.get_result_type() {
        let (location, extended_width) =
            locate_entry_result(layout, (class, width), recorded).map_err(|stop| stop.to_compact_string())?;
        let extended = run.machine.read_location(translator, &location, class, extended_width)?;
        let value = *result.insert(translator.graph.extract(extended, 0, width));
        pairs.push((translator.graph.resize(value, extended_width, extends_with_sign(class, width, layout)), extended));
    }
    for (expected, actual) in pairs.into_iter().filter(|(expected, actual)| expected != actual) {
        let differs = translator.graph.binary(BinaryOp::NotEqual, expected, actual);
        run.add_violation(translator, differs);
    }
    Ok(ControlFlow::Continue(result))
}

fn summarize(run: Run, translator: &mut Translator<PathState>, flow: CallFlow) -> SymbolicBehavior {
    let (graph, &mut state) = translator.split_state();
    let [is_defined, is_modelled] = [run.violations, run.gaps.iter().map(|gap| gap.0).collect()].map(|conditions| {
        let opposites =
            conditions.into_iter().unique().map(|condition| graph.unary(UnaryOp::Not, condition, 1)).collect_vec();
        graph.conjunction(opposites)
    });
    let (mut returns, mut history) = (graph.constant(flow.is_continue().into(), 1), state.history);
    for (condition, final_history) in run.terminations {
        let continues = graph.unary(UnaryOp::Not, condition, 1);
        (returns, history) =
            (graph.binary(BinaryOp::And, returns, continues), graph.select(condition, final_history, history));
    }
    let width = run.signature.get_result_type().map_or(1, |(_, width)| width);
    let result = flow.continue_value().flatten().unwrap_or_else(|| graph.constant(0, width));
    let [result, probe] = [result, run.machine.read_probe(graph, state)].map(|value| {
        let zero = graph.constant(0, graph.get_width(value));
        graph.select(returns, value, zero)
    });
    let observations = [graph.binary(BinaryOp::And, is_defined, is_modelled), returns, result, history, probe];
    SymbolicBehavior { observations, is_defined, gap: run.gaps.into_iter().next().map(|gap| gap.1), reads: run.reads }
}

/// The bit that tells whether `value` is nothing but an uninitialized variable.
fn test_uninitialized(graph: &mut TermGraph, value: TermId) -> TermId {
    let is_copy = |id| {
        matches!(
            graph.get_term(id),
            Term::Select(..) | Term::Unary(UnaryOp::Resize | UnaryOp::SignExtend | UnaryOp::Extract(0), _)
        )
    };
    let mut tests: FxHashMap<TermId, TermId> = FxHashMap::default();
    for (id, is_copy) in
        graph.list_cone([value], |id| !is_copy(id)).into_iter().map(|id| (id, is_copy(id))).collect_vec()
    {
        let test = match *graph.get_term(id) {
            Term::Select(condition, if_true, if_false) => graph.select(condition, tests[&if_true], tests[&if_false]),
            Term::Unary(_, operand) if is_copy => tests[&operand],
            ref term => graph.constant(matches!(term, Term::Opaque { subject: None, .. }).into(), 1),
        };
        tests.insert(id, test);
    }
    tests[&value]
}
