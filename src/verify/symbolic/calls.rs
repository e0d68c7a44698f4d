//! Calls of functions that the unit does not define.

use compact_str::{CompactString, ToCompactString, format_compact};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::machine::{BlockOperation, Machine, PathState, Translated};
use super::transfer::{FRAME_ADDRESS, convert_float};
use crate::lir::rtl::{FLOAT_ARGUMENTS_FLAG, STACK_POINTER, get_machine_register};
use crate::lir::terms::{Frame, Term, TermGraph, TermId, Translator, UninterpretedFunction};
use crate::lir::{Argument, ArgumentClass, BinaryOp, Call, MAX_WIDTH, UnaryOp};
use crate::verify::convention::{ArgumentLocator, locate_result};
use crate::verify::harness::describe_call;
use crate::verify::shims::{IntegerRoutine, identify_integer_routine};

pub const HISTORY_WIDTH: u32 = 64;
const UNSIGNED: ArgumentClass = ArgumentClass::Integer { is_signed: false };

/// The classes and widths with which GIMPLE calls each function, since RTL does not state them.
#[derive(Default)]
pub struct CallSignatures(FxHashMap<Option<CompactString>, CallSignature>);

#[derive(Clone)]
struct CallSignature {
    /// `None` if two calls differ, or if RTL may pass one otherwise.
    parameters: Option<Vec<(ArgumentClass, u32)>>,
    result: Option<(ArgumentClass, u32)>,
}

pub struct ExternalCall<'c, 'g> {
    machine: &'c mut Machine,
    translator: &'c mut Translator<'g, PathState>,
    frame: Frame<'c>,
    call: &'c Call,
    /// Takes the place of the arguments of `call` in RTL.
    locator: Option<ArgumentLocator>,
    argument_index: usize,
}

/// Adapts a scalar of the class `from` to its receiver.
pub fn convert_scalar(
    graph: &mut TermGraph,
    value: TermId,
    from: ArgumentClass,
    (to, width): (ArgumentClass, u32),
) -> Translated<TermId> {
    match (from, to) {
        (ArgumentClass::Integer { is_signed }, ArgumentClass::Integer { .. }) => {
            Ok(graph.resize(value, width, is_signed))
        }
        (ArgumentClass::Float(from), ArgumentClass::Float(to)) => Ok(convert_float(graph, value, from, to)),
        _ => Err("a call that passes a value in another type than its receiver declares".into()),
    }
}

impl<'c, 'g> ExternalCall<'c, 'g> {
    pub fn new(
        machine: &'c mut Machine,
        translator: &'c mut Translator<'g, PathState>,
        frame: Frame<'c>,
        call: &'c Call,
        is_rtl: bool,
    ) -> Translated<Self> {
        let mut locator = None;
        if is_rtl {
            let (stack, flag) = (
                translator.read_register(STACK_POINTER, machine.layout.pointer_bits),
                translator.read_register(FLOAT_ARGUMENTS_FLAG, 1),
            );
            let offset =
                machine.addresses.find_frame_offset(translator.graph, stack).ok_or("a stack frame of variable size")?;
            let has_float_flag = translator.graph.get_constant(flag) == Some(1);
            locator = Some(ArgumentLocator::new(
                machine.layout,
                FRAME_ADDRESS.wrapping_add_signed(offset as i64),
                has_float_flag,
            ));
        }
        Ok(ExternalCall { machine, translator, frame, call, locator, argument_index: 0 })
    }

    /// Performs the call if `symbol` is a routine that passes turn operations into. Returns the bit that tells whether
    /// the behavior is undefined.
    pub fn perform_routine(&mut self, symbol: &str) -> Translated<Option<TermId>> {
        if let Some((routine, width)) = identify_integer_routine(symbol) {
            let is_undefined = self.translator.graph.constant(0, 1);
            return self
                .perform_integer_routine(routine, width)
                .map(|divides_by_zero| divides_by_zero.or(Some(is_undefined)));
        } else if !matches!(symbol, "memcpy" | "memmove" | "memset") {
            return Ok(None);
        }
        let pointer = (UNSIGNED, self.machine.layout.pointer_bits);
        let source_type = if symbol == "memset" { (UNSIGNED, 8) } else { pointer };
        let operands = [self.read_argument(pointer)?, self.read_argument(source_type)?, self.read_argument(pointer)?];
        let (graph, state) = self.translator.split_state();
        let operation = if symbol == "memset" { BlockOperation::Fill } else { BlockOperation::Copy };
        let is_undefined = self.machine.apply_block_operation(graph, state, operation, operands)?;
        self.finish(Some((operands[0], UNSIGNED))).map(|()| Some(is_undefined))
    }

    /// Extends the history, and returns the result. `symbol` is `None` for an indirect call.
    pub fn perform_unknown(
        &mut self,
        signatures: &mut CallSignatures,
        symbol: Option<CompactString>,
        callee: TermId,
    ) -> Translated<Option<TermId>> {
        let describe_gap = || format_compact!("{} with arguments of unknown types", describe_call(symbol.as_deref()));
        let CallSignature { parameters, result } = match self.locator {
            Some(_) => signatures.0.get(&symbol).cloned().ok_or_else(describe_gap)?,
            None => self.record_signature(signatures, symbol.clone())?,
        };
        let arguments: Vec<TermId> =
            parameters.ok_or_else(describe_gap)?.into_iter().map(|ty| self.read_argument(ty)).try_collect()?;
        let (graph, state) = self.translator.split_state();
        arguments.iter().try_for_each(|&argument| self.machine.check_escape(graph, argument))?;
        let operands =
            [state.history, callee, self.machine.read_probe(graph, *state)].into_iter().chain(arguments).collect();
        state.history = graph.add_term(Term::Apply(UninterpretedFunction::Call, operands), HISTORY_WIDTH);
        state.shared = self.machine.memory.add_initial(Some(state.history));
        let make_result = |(class, width)| {
            (graph.add_term(Term::Apply(UninterpretedFunction::CallResult, [state.history].into()), width), class)
        };
        let result = result.map(make_result);
        self.finish(result).map(|()| result.map(|(value, _)| value))
    }

    fn record_signature(
        &self,
        signatures: &mut CallSignatures,
        symbol: Option<CompactString>,
    ) -> Translated<CallSignature> {
        if self.call.arguments.iter().chain(&self.call.result).any(Argument::is_aggregate)
            || self.call.forwards_variadic_arguments
        {
            return Err("an aggregate that is passed to or from an unknown function".into());
        }
        let describe = |argument: &Argument| (argument.class, self.frame.function.get_width(argument.operand));
        let own = CallSignature {
            parameters: Some(self.call.arguments.iter().map(describe).collect()),
            result: self.call.result.as_ref().map(describe),
        };
        let is_typed = self.call.typed_argument_count == self.call.arguments.len();
        let known = signatures
            .0
            .entry(symbol)
            .or_insert_with(|| CallSignature { parameters: own.parameters.clone().filter(|_| is_typed), result: None });
        let list_widths = |signature: &CallSignature| {
            signature
                .parameters
                .iter()
                .flatten()
                .map(|&(class, width)| (matches!(class, ArgumentClass::Float(_)), width))
                .collect_vec()
        };
        if list_widths(known) != list_widths(&own) {
            known.parameters = None;
        }
        known.result = known.result.or(own.result);
        Ok(own)
    }

    /// Returns the bit that tells whether it divides by zero, if it is a division.
    fn perform_integer_routine(&mut self, routine: IntegerRoutine, width: u32) -> Translated<Option<TermId>> {
        use BinaryOp::*;
        let (layout, left) = (self.machine.layout, self.read_argument((UNSIGNED, width))?);
        let ops = match routine {
            IntegerRoutine::Unary(op) => {
                let result = self.translator.graph.unary(op, left, width);
                let result = if op == UnaryOp::SwapBytes {
                    result
                } else {
                    self.translator.graph.resize(result, layout.word_bits, false)
                };
                return self.finish(Some((result, UNSIGNED))).map(|()| None);
            }
            IntegerRoutine::Binary(op) => vec![op],
            IntegerRoutine::DivisionPair { is_signed: true } => vec![SignedDivide, SignedRemainder],
            IntegerRoutine::DivisionPair { is_signed: false } => vec![UnsignedDivide, UnsignedRemainder],
        };
        let right = self.read_argument((UNSIGNED, if ops[0].is_shift_or_rotate() { 32 } else { width }))?;
        let graph = &mut *self.translator.graph;
        let mut results = ops.iter().map(|&op| graph.binary(op, left, right)).collect_vec();
        if layout.big_endian {
            results.reverse();
        }
        let (result, is_zero) = (graph.concatenate(&results), graph.binary_with_constant(Equal, right, 0));
        self.finish(Some((result, UNSIGNED))).map(|()| ops[0].is_division().then_some(is_zero))
    }

    fn read_argument(&mut self, (class, width): (ArgumentClass, u32)) -> Translated<TermId> {
        if let Some(locator) = &mut self.locator {
            let location = locator.locate_argument(class, width).map_err(|stop| stop.to_compact_string())?;
            return self.machine.read_location(self.translator, &location, class, width);
        }
        let argument = self.call.arguments.get(self.argument_index).ok_or("a call with too few arguments")?;
        self.argument_index += 1;
        let value = self.translator.read_operand(self.frame, argument.operand);
        convert_scalar(self.translator.graph, value, argument.class, (class, width))
    }

    /// Delivers `result`. In RTL, every other register that a callee may change becomes undefined.
    fn finish(&mut self, result: Option<(TermId, ArgumentClass)>) -> Translated<()> {
        let (layout, translator) = (self.machine.layout, &mut *self.translator);
        if self.locator.is_none() {
            if let Some((Argument { operand, class }, (value, own_class))) = self.call.result.zip(result) {
                let value = convert_scalar(
                    translator.graph,
                    value,
                    own_class,
                    (class, self.frame.function.get_width(operand)),
                )?;
                translator.write_operand(self.frame, operand, value);
            }
            return Ok(());
        }
        for &number in layout.get_calling_convention().clobbered_registers {
            let undefined = translator.graph.opaque(None, layout.word_bits);
            translator.write_register(get_machine_register(number, 0), undefined);
        }
        let Some((value, class)) = result else { return Ok(()) };
        let width = translator.graph.get_width(value);
        let defined_width =
            if layout.get_family().registers.word_extension.is_some() { MAX_WIDTH } else { width.max(8) };
        let locations = locate_result(layout, class, width).map_err(|stop| stop.to_compact_string())?;
        locations
            .iter()
            .try_for_each(|location| self.machine.write_location(translator, location, (value, class), defined_width))
    }
}
