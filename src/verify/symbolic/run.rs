//! Executes instructions on terms, through the unit's own callees.

use std::ops::ControlFlow;

use compact_str::{CompactString, format_compact};
use itertools::Itertools;

use super::addresses::Pointee;
use super::calls::{CallSignatures, ExternalCall, convert_scalar};
use super::machine::{BlockOperation, Machine, PathState, Translated};
use super::transfer::apply_float;
use crate::lir::image::Definition;
use crate::lir::terms::{Environment, Frame, PathEnd, Term, TermGraph, TermId, Translator};
use crate::lir::{Access, Argument, ArgumentClass, BinaryOp, Call, Function, Instruction, Statement, Symbol};
use crate::syntax::Level;
use crate::verify::harness::{CalleeKind, CalleeTable};
use crate::verify::interpreter::Module;
use crate::verify::signature::EntrySignature;

/// The operations of one run, with those of its callees.
const MAX_OPERATION_COUNT: usize = 20_000;
const MAX_TERM_COUNT: usize = 200_000;
const MAX_CALL_DEPTH: usize = 16;
const NULL_PAGE_SIZE: i32 = 4096;

/// Continues with the result, if there is one, unless no path returns.
pub type CallFlow = ControlFlow<(), Option<TermId>>;

pub struct Run<'r> {
    pub machine: &'r mut Machine,
    call_signatures: &'r mut CallSignatures,
    pub signature: &'r EntrySignature,
    module: &'r dyn Module,
    level: Level,
    /// Whether to check the rules that only the source obeys.
    pub is_strict: bool,
    call_stack: Vec<CompactString>,
    operation_count: usize,
    /// The end of the local variables so far, from the frame base.
    frame_size: u128,
    /// The conditions of undefined behavior.
    pub violations: Vec<TermId>,
    pub gaps: Vec<(TermId, CompactString)>,
    /// The condition and the history of each path that ends the program.
    pub terminations: Vec<(TermId, TermId)>,
    pub reads: Vec<((CompactString, usize), TermId)>,
    /// Ends the whole run.
    pub error: Option<CompactString>,
}

impl<'r> Run<'r> {
    pub fn new(
        machine: &'r mut Machine,
        call_signatures: &'r mut CallSignatures,
        signature: &'r EntrySignature,
        module: &'r dyn Module,
        level: Level,
        is_strict: bool,
    ) -> Run<'r> {
        let (call_stack, operation_count, frame_size, violations, gaps, terminations, reads, error) =
            Default::default();
        Run {
            machine,
            call_signatures,
            signature,
            module,
            level,
            is_strict,
            call_stack,
            operation_count,
            frame_size,
            violations,
            gaps,
            terminations,
            reads,
            error,
        }
    }

    pub fn add_violation(&mut self, translator: &mut Translator<PathState>, test: TermId) {
        let path = translator.compute_condition();
        self.violations.push(translator.graph.binary(BinaryOp::And, path, test));
    }

    fn terminate_path(&mut self, translator: &mut Translator<PathState>) {
        self.terminations.push((translator.compute_condition(), translator.split_state().1.history));
    }

    fn record_read(&mut self, statement: &Statement<Instruction>, value: TermId) {
        let symbol = self.call_stack.last().filter(|_| self.is_strict);
        self.reads.extend(symbol.map(|symbol| ((symbol.clone(), statement.item_id as usize), value)));
    }

    fn allocate_local(&mut self, graph: &mut TermGraph, size: u128, alignment: u32) -> TermId {
        let start = (self.frame_size + 1).next_multiple_of(alignment.max(1).into());
        self.frame_size = start + size;
        graph.binary_with_constant(BinaryOp::Add, self.machine.addresses.frame_base, start)
    }

    /// `None` if the unit does not define `symbol`.
    pub fn call_function(
        &mut self,
        translator: &mut Translator<PathState>,
        symbol: &str,
        arguments: &[(TermId, ArgumentClass)],
        result_width: Option<u32>,
    ) -> Translated<Option<CallFlow>> {
        let load_alias = || match self.module.image()?.find_definition(symbol)? {
            Definition::Function(target) => self.module.load_function(target),
            _ => None,
        };
        let Some(code) = self.module.load_function(symbol).or_else(load_alias) else { return Ok(None) };
        self.operation_count += code.ops.len();
        if self.call_stack.iter().any(|caller| caller == symbol) {
            return Err("recursion".into());
        } else if self.operation_count > MAX_OPERATION_COUNT || self.call_stack.len() == MAX_CALL_DEPTH {
            return Err("code of this size".into());
        }
        let arguments = self.receive_arguments(translator, &code.function, arguments)?;
        self.call_stack.push(symbol.into());
        let flow = translator.run_function(self, &code.function, &arguments, result_width);
        self.call_stack.pop();
        Ok(Some(flow))
    }

    fn receive_arguments(
        &mut self,
        translator: &mut Translator<PathState>,
        callee: &Function,
        arguments: &[(TermId, ArgumentClass)],
    ) -> Translated<Vec<TermId>> {
        let (graph, state) = translator.split_state();
        let receive = |(parameter, &(value, class)): (&Argument, _)| match parameter.class {
            ArgumentClass::Aggregate { size, alignment } if class == parameter.class => {
                let (copy, size) =
                    (self.allocate_local(graph, size.into(), alignment), graph.constant(size.into(), 32));
                *state = self.machine.copy(graph, *state, [copy, value, size])?;
                Ok(copy)
            }
            _ => convert_scalar(graph, value, class, (parameter.class, callee.get_width(parameter.operand))),
        };
        callee.parameters.iter().zip(arguments).map(receive).collect()
    }

    fn execute_call(
        &mut self,
        translator: &mut Translator<PathState>,
        frame: Frame,
        statement: &Statement<Instruction>,
        call: &Call,
    ) -> Translated<ControlFlow<()>> {
        let callee = translator.read_operand(frame, call.callee);
        let symbol = translator
            .graph
            .get_constant(callee)
            .and_then(|address| self.machine.statics.find_name(address as u64))
            .cloned();
        let arguments =
            call.arguments.iter().map(|it| (translator.read_operand(frame, it.operand), it.class)).collect_vec();
        let result_width = call.result.map(|result| frame.function.get_width(result.operand));
        if let Some(flow) = symbol
            .as_ref()
            .map_or(Ok(None), |symbol| self.call_function(translator, symbol, &arguments, result_width))?
        {
            match (call.result, flow) {
                (
                    Some(Argument { operand, class: ArgumentClass::Aggregate { size, .. } }),
                    ControlFlow::Continue(Some(source)),
                ) => {
                    let (destination, size) =
                        (translator.read_operand(frame, operand), translator.graph.constant(size.into(), 32));
                    let (graph, state) = translator.split_state();
                    *state = self.machine.copy(graph, *state, [destination, source, size])?;
                }
                (Some(result), ControlFlow::Continue(Some(value))) => {
                    translator.write_operand(frame, result.operand, value)
                }
                _ => {}
            }
            return Ok(flow.map_continue(drop));
        }
        let mut external = ExternalCall::new(self.machine, translator, frame, call, self.level == Level::Rtl)?;
        if let Some(is_undefined) = symbol.as_ref().map_or(Ok(None), |symbol| external.perform_routine(symbol))? {
            self.add_violation(translator, is_undefined);
            return Ok(ControlFlow::Continue(()));
        }
        let kind = CalleeTable::get(self.signature.function.unit()).get_kind(symbol.as_deref());
        let result = external.perform_unknown(self.call_signatures, symbol, callee)?;
        result.into_iter().for_each(|result| self.record_read(statement, result));
        if kind == CalleeKind::DoesNotReturn {
            self.terminate_path(translator);
            return Ok(ControlFlow::Break(()));
        }
        Ok(ControlFlow::Continue(()))
    }

    /// A pointer that is used with a small offset is not null. After the source, a sum may be an index instead.
    fn resolve_access(
        &mut self,
        translator: &mut Translator<PathState>,
        frame: Frame,
        access: Access,
    ) -> Translated<Pointee> {
        let pointer = translator.read_operand(frame, access.base);
        let is_base = matches!(translator.graph.get_term(pointer), Term::Input(_) | Term::Apply(..) | Term::Select(..));
        if (is_base || self.is_strict) && (0..NULL_PAGE_SIZE).contains(&access.offset) {
            let is_null = self.machine.test_null(translator.graph, pointer);
            self.add_violation(translator, is_null);
        }
        self.machine.resolve_pointer(translator.graph, pointer, access.offset.into())
    }

    fn execute_instruction(
        &mut self,
        translator: &mut Translator<PathState>,
        frame: Frame,
        statement: &Statement<Instruction>,
    ) -> Translated<ControlFlow<()>> {
        let get_width = |operand| frame.function.get_width(operand);
        match statement.kind {
            Instruction::Call(ref call) => return self.execute_call(translator, frame, statement, call),
            Instruction::Load { result, access } => {
                let pointee = self.resolve_access(translator, frame, access)?;
                let (graph, state) = translator.split_state();
                let loaded = self.machine.load(graph, *state, &pointee, get_width(result) / 8, access.alias_class);
                translator.write_operand(frame, result, loaded.value);
                self.add_violation(translator, loaded.has_conflict);
                self.record_read(statement, loaded.value);
            }
            Instruction::Store { value, access } => {
                let (pointee, value) =
                    (self.resolve_access(translator, frame, access)?, translator.read_operand(frame, value));
                let (graph, state) = translator.split_state();
                *state = self.machine.store(graph, *state, &pointee, value, access.alias_class)?;
            }
            Instruction::CopyMemory { destination, source, size }
            | Instruction::FillMemory { destination, byte: source, size } => {
                let operands = [destination, source, size].map(|operand| translator.read_operand(frame, operand));
                let is_copy = matches!(statement.kind, Instruction::CopyMemory { .. });
                let operation = if is_copy { BlockOperation::Copy } else { BlockOperation::Fill };
                let (graph, state) = translator.split_state();
                let is_undefined = self.machine.apply_block_operation(graph, state, operation, operands)?;
                self.add_violation(translator, is_undefined);
            }
            Instruction::Allocate { result, size, alignment, .. } => {
                let size = translator.read_operand(frame, size);
                let size = translator
                    .graph
                    .get_constant(size)
                    .filter(|&size| size < 1 << 24)
                    .ok_or("a stack frame of variable size")?;
                let address = self.allocate_local(translator.graph, size, alignment);
                translator.write_operand(frame, result, address);
            }
            Instruction::Float { op, format, result, ref operands } => {
                let operands = operands.iter().map(|&operand| translator.read_operand(frame, operand)).collect();
                let value = apply_float(translator.graph, op, format, operands, get_width(result));
                translator.write_operand(frame, result, value);
            }
            Instruction::Unknown { result, ref subject } => {
                let value = translator.graph.opaque(Some(subject.clone()), get_width(result));
                translator.write_operand(frame, result, value);
            }
            Instruction::UndefinedIf { predicate, left, right, .. } => {
                let [left, right] = [left, right].map(|operand| translator.read_operand(frame, operand));
                let test = translator.graph.binary(predicate, left, right);
                self.add_violation(translator, test);
            }
            Instruction::Unsupported { ref subject } | Instruction::Assume { ref subject } => {
                let is_guess = matches!(statement.kind, Instruction::Assume { .. });
                let subject =
                    if is_guess { format_compact!("an unconfirmed assumption ({subject})") } else { subject.clone() };
                self.gaps.push((translator.compute_condition(), subject));
                return Ok(ControlFlow::Break(()));
            }
            Instruction::VariadicArguments { .. } => return Err("variadic arguments".into()),
            _ => {}
        }
        Ok(ControlFlow::Continue(()))
    }
}

impl Environment for Run<'_> {
    type State = PathState;

    fn resolve_symbol(&mut self, graph: &mut TermGraph, symbol: &Symbol, width: u32) -> TermId {
        let address = self.machine.statics.resolve_symbol(symbol);
        self.error = self.error.take().or(address.is_none().then(|| "a weak symbol".into()));
        graph.constant(address.unwrap_or(0).into(), width)
    }

    fn merge_states(&mut self, graph: &mut TermGraph, condition: TermId, states: [PathState; 2]) -> PathState {
        self.machine.join_states(graph, condition, states)
    }

    fn execute(
        &mut self,
        translator: &mut Translator<PathState>,
        frame: Frame,
        statement: &Statement<Instruction>,
    ) -> ControlFlow<()> {
        let flow = match self.error {
            Some(_) => return ControlFlow::Break(()),
            None if translator.graph.iter_ids().len() > MAX_TERM_COUNT => Err("code of this size".into()),
            None => self.execute_instruction(translator, frame, statement),
        };
        flow.unwrap_or_else(|subject| ControlFlow::Break(_ = self.error.get_or_insert(subject)))
    }

    fn end_path(&mut self, translator: &mut Translator<PathState>, end: PathEnd) {
        match end {
            PathEnd::Trap => self.terminate_path(translator),
            PathEnd::Unreachable => self.violations.push(translator.compute_condition()),
            PathEnd::Loop => _ = self.error.get_or_insert("a loop".into()),
        }
    }
}
