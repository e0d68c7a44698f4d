//! Turns a sequence of insns, lowered to a function, into terms.

use std::ops::ControlFlow;

use compact_str::CompactString;

use super::graph::TermGraph;
use super::memory::{Address, TermMemory, normalize_address};
use super::term::{Term, TermId};
use super::translator::{Environment, Frame, PathEnd, Translator};
use crate::lir::function::{Function, Statement};
use crate::lir::instruction::{Access, Instruction, Symbol};

/// `subject` applies to the inputs for which `condition` holds.
#[derive(Clone, Debug)]
pub struct Conditional<T> {
    pub condition: TermId,
    pub subject: T,
}

#[derive(Clone, Debug, Default)]
pub struct FunctionTerms {
    /// `None` if no path returns a value.
    pub result: Option<TermId>,
    /// The item ID and the value of each [`Instruction::Trace`], in the order of execution.
    pub traces: Vec<Conditional<(u32, TermId)>>,
    /// The operations that have no term. `result` is meaningless on a path that reaches one.
    pub unsupported: Vec<Conditional<CompactString>>,
    pub assumptions: Vec<Conditional<CompactString>>,
}

/// Adds the terms of `function` to `graph`. `arguments` have the widths of its parameters.
pub fn translate_function(
    graph: &mut TermGraph,
    function: &Function,
    arguments: &[TermId],
    big_endian: bool,
) -> FunctionTerms {
    let mut terms = FunctionTerms::default();
    let flow = Translator::new(graph, TermMemory::new(big_endian)).run_function(&mut terms, function, arguments, None);
    FunctionTerms { result: flow.continue_value().flatten(), ..terms }
}

impl Environment for FunctionTerms {
    type State = TermMemory;

    fn resolve_symbol(&mut self, graph: &mut TermGraph, symbol: &Symbol, width: u32) -> TermId {
        graph.add_term(Term::Address(symbol.clone()), width)
    }

    fn merge_states(&mut self, graph: &mut TermGraph, condition: TermId, states: [TermMemory; 2]) -> TermMemory {
        let [if_true, mut merged] = states;
        merged.merge(graph, condition, &if_true);
        merged
    }

    fn execute(
        &mut self,
        translator: &mut Translator<TermMemory>,
        frame: Frame,
        statement: &Statement<Instruction>,
    ) -> ControlFlow<()> {
        let get_width = |operand| frame.function.get_width(operand);
        let (result, value) = match statement.kind {
            Instruction::Float { result, .. } => {
                (result, translator.graph.opaque(Some("floating-point arithmetic".into()), get_width(result)))
            }
            Instruction::Unknown { result, ref subject } => {
                (result, translator.graph.opaque(Some(subject.clone()), get_width(result)))
            }
            Instruction::Load { result, access } => {
                let address = read_address(translator, frame, access);
                let (graph, memory) = translator.split_state();
                let (width, is_adjacent) = (get_width(result), memory.has_base(address.0));
                let make_unwritten = |graph: &mut TermGraph| match is_adjacent {
                    true => graph.adjacent_memory(width),
                    false => graph.opaque(None, width),
                };
                (result, memory.load(graph, address, width, make_unwritten))
            }
            _ => return self.execute_without_result(translator, frame, statement),
        };
        translator.write_operand(frame, result, value);
        ControlFlow::Continue(())
    }

    fn end_path(&mut self, translator: &mut Translator<TermMemory>, end: PathEnd) {
        let subject = if end == PathEnd::Loop { "a loop" } else { "a jump out of the code" };
        self.unsupported.push(make_conditional(translator, subject.into()));
    }
}

impl FunctionTerms {
    fn execute_without_result(
        &mut self,
        translator: &mut Translator<TermMemory>,
        frame: Frame,
        statement: &Statement<Instruction>,
    ) -> ControlFlow<()> {
        match statement.kind {
            Instruction::Store { value, access } => {
                let (address, value) = (read_address(translator, frame, access), translator.read_operand(frame, value));
                let (graph, memory) = translator.split_state();
                memory.store(graph, address, value);
            }
            Instruction::Trace { value, .. } => {
                let subject = (statement.item_id, translator.read_operand(frame, value));
                self.traces.push(make_conditional(translator, subject));
            }
            Instruction::Assume { ref subject } => self.assumptions.push(make_conditional(translator, subject.clone())),
            // The result of the operation that it guards is undefined too.
            Instruction::UndefinedIf { .. } => {}
            ref other => {
                let subject = match other {
                    Instruction::Unsupported { subject } => subject.clone(),
                    Instruction::Call(_) => "a call".into(),
                    _ => "an operation on a block of memory".into(),
                };
                self.unsupported.push(make_conditional(translator, subject));
                return ControlFlow::Break(());
            }
        }
        ControlFlow::Continue(())
    }
}

fn make_conditional<T>(translator: &mut Translator<TermMemory>, subject: T) -> Conditional<T> {
    Conditional { condition: translator.compute_condition(), subject }
}

fn read_address(translator: &mut Translator<TermMemory>, frame: Frame, access: Access) -> Address {
    let base = translator.read_operand(frame, access.base);
    normalize_address(translator.graph, (base, access.offset.into()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lir::builder::FunctionBuilder;
    use crate::lir::instruction::{Argument, ArgumentClass};
    use crate::lir::{BinaryOp, Terminator};

    /// Stores 0x1122 and, if the argument is not zero, overwrites the first byte with the argument.
    fn build_conditional_store() -> Function {
        let mut builder = FunctionBuilder::default();
        let to_argument = |operand| Argument { operand, class: ArgumentClass::Integer { is_signed: false } };
        let (byte, address) = (builder.add_variable(8), builder.address(Symbol::Named("buffer".into()), 32));
        builder.add_parameter(to_argument(byte));
        let initial = builder.constant(0x1122, 16);
        builder.store(address.into(), initial);
        let condition = builder.binary_with_constant(BinaryOp::NotEqual, byte, 0);
        let (if_true, if_false) = (builder.add_block(), builder.add_block());
        builder.terminate(Terminator::Branch { condition, if_true, if_false });
        builder.switch_to_block(if_true);
        builder.store(address.into(), byte);
        builder.terminate(Terminator::Jump(if_false));
        builder.switch_to_block(if_false);
        let result = builder.load(address.into(), 16);
        builder.terminate(Terminator::Return(Some(to_argument(result))));
        builder.finish()
    }

    #[test]
    fn joined_paths_select_their_stores_in_either_byte_order() {
        for (big_endian, input, expected) in [(false, 0, 0x1122), (false, 0xab, 0x11ab), (true, 0xab, 0xab22)] {
            let mut graph = TermGraph::default();
            let argument = graph.add_term(Term::Input(0), 8);
            let terms = translate_function(&mut graph, &build_conditional_store(), &[argument], big_endian);
            assert_eq!(graph.evaluate_terms(&[input], None)[terms.result.unwrap().0].to_defined(), Some(expected));
        }
    }
}
