//! Follows every path of a loop-free function at once. An [`Environment`] gives memory and calls their meaning.

use std::ops::ControlFlow;

use itertools::Itertools;

use super::graph::TermGraph;
use super::term::TermId;
use super::variables::{Predecessor, ScopeId, Variable, Variables};
use crate::lir::function::{BlockId, Function, Statement, SwitchCase, Terminator};
use crate::lir::instruction::{Argument, ArgumentClass, Instruction, MachineRegister, Operand, OperandKind, Symbol};
use crate::lir::operation::{BinaryOp, UnaryOp};
use crate::text::grow_stack;

pub trait Environment {
    /// What a path carries besides its variables.
    type State: Clone;

    fn resolve_symbol(&mut self, graph: &mut TermGraph, symbol: &Symbol, width: u32) -> TermId;

    /// `states` are the one if `condition` holds, and the one if it does not.
    fn merge_states(&mut self, graph: &mut TermGraph, condition: TermId, states: [Self::State; 2]) -> Self::State;

    /// Executes any instruction but a unary operation, a binary one or a selection. A break ends the path.
    fn execute(
        &mut self,
        translator: &mut Translator<Self::State>,
        frame: Frame,
        statement: &Statement<Instruction>,
    ) -> ControlFlow<()>;

    fn end_path(&mut self, translator: &mut Translator<Self::State>, end: PathEnd);
}

/// How a path ends without returning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathEnd {
    Trap,
    Unreachable,
    /// It takes a backward edge.
    Loop,
}

/// One call of a function.
#[derive(Clone, Copy)]
pub struct Frame<'f> {
    pub function: &'f Function,
    serial: u32,
}

#[derive(Clone)]
struct Path<S> {
    /// The bits that are all set on it, outermost first.
    conditions: Vec<TermId>,
    scope: ScopeId,
    state: S,
}

pub struct Translator<'g, S> {
    pub graph: &'g mut TermGraph,
    variables: Variables,
    path: Path<S>,
    frame_count: u32,
}

impl<'g, S: Clone> Translator<'g, S> {
    pub fn new(graph: &'g mut TermGraph, state: S) -> Translator<'g, S> {
        let mut variables = Variables::default();
        let path = Path { conditions: Vec::new(), scope: variables.add_scope(Predecessor::None), state };
        Translator { graph, variables, path, frame_count: 0 }
    }

    /// The state of the present path, with the graph.
    pub fn split_state(&mut self) -> (&mut TermGraph, &mut S) {
        (self.graph, &mut self.path.state)
    }

    /// The bit that tells whether the present path is taken.
    pub fn compute_condition(&mut self) -> TermId {
        self.graph.conjunction(self.path.conditions.iter().copied())
    }

    pub fn read_operand(&mut self, frame: Frame, operand: Operand) -> TermId {
        let info = frame.function.get_operand(operand);
        match info.kind {
            OperandKind::Constant(bits) => self.graph.constant(bits, info.width),
            _ => self.variables.read(self.graph, self.path.scope, frame.to_variable(operand), info.width),
        }
    }

    pub fn write_operand(&mut self, frame: Frame, operand: Operand, value: TermId) {
        self.variables.write(self.path.scope, frame.to_variable(operand), value);
    }

    pub fn read_register(&mut self, register: MachineRegister, width: u32) -> TermId {
        self.variables.read(self.graph, self.path.scope, Variable::Register(register), width)
    }

    pub fn write_register(&mut self, register: MachineRegister, value: TermId) {
        self.variables.write(self.path.scope, Variable::Register(register), value);
    }

    /// Continues the present path through `function`. Breaks if no path returns, and otherwise gives the result, in
    /// `result_width` bits or else in those of the first return that has a value.
    pub fn run_function<E: Environment<State = S>>(
        &mut self,
        environment: &mut E,
        function: &Function,
        arguments: &[TermId],
        mut result_width: Option<u32>,
    ) -> ControlFlow<(), Option<TermId>> {
        let frame = self.enter_frame(environment, function, arguments);
        let (mut incoming, mut returns) = (vec![Vec::new(); function.blocks.len()], Vec::new());
        incoming[0].push(self.path.clone());
        for BlockId(index) in sort_blocks(function) {
            let block = &function.blocks[index as usize];
            let Some(path) = self.merge_paths(environment, std::mem::take(&mut incoming[index as usize]), 0) else {
                continue;
            };
            self.path = path;
            if block.statements.iter().try_for_each(|statement| self.execute(environment, frame, statement)).is_break()
            {
                continue;
            }
            match block.terminator.kind {
                Terminator::Trap => environment.end_path(self, PathEnd::Trap),
                Terminator::Unreachable => environment.end_path(self, PathEnd::Unreachable),
                Terminator::Return(result) => {
                    if let Some(Argument { operand, class }) = result {
                        let value = self.read_operand(frame, operand);
                        let width = *result_width.get_or_insert(self.graph.get_width(value));
                        let value =
                            self.graph.resize(value, width, class == ArgumentClass::Integer { is_signed: true });
                        self.variables.write(self.path.scope, Variable::Result(frame.serial), value);
                    }
                    returns.push(self.path.clone());
                }
                ref jump => self.fork_path(frame, jump, |target, path| incoming[target.0 as usize].push(path)),
            }
        }
        // Only a backward edge leads to a block that has been translated.
        for path in incoming.into_iter().flatten() {
            self.path = path;
            environment.end_path(self, PathEnd::Loop);
        }
        let Some(path) = self.merge_paths(environment, returns, 0) else { return ControlFlow::Break(()) };
        self.path = path;
        let result = Variable::Result(frame.serial);
        ControlFlow::Continue(result_width.map(|width| self.variables.read(self.graph, self.path.scope, result, width)))
    }

    fn enter_frame<'f>(
        &mut self,
        environment: &mut impl Environment,
        function: &'f Function,
        arguments: &[TermId],
    ) -> Frame<'f> {
        self.frame_count += 1;
        let frame = Frame { function, serial: self.frame_count };
        for (parameter, &argument) in function.parameters.iter().zip(arguments) {
            self.write_operand(frame, parameter.operand, argument);
        }
        for (operand, info) in (0..).map(Operand).zip(&function.operands) {
            if let OperandKind::Address(symbol) = &info.kind {
                let address = environment.resolve_symbol(self.graph, symbol, info.width);
                self.write_operand(frame, operand, address);
            }
        }
        frame
    }

    fn execute<E: Environment<State = S>>(
        &mut self,
        environment: &mut E,
        frame: Frame,
        statement: &Statement<Instruction>,
    ) -> ControlFlow<()> {
        let (result, value) = match statement.kind {
            Instruction::Unary { op, result, operand } => {
                let operand = self.read_operand(frame, operand);
                (result, self.graph.unary(op, operand, frame.function.get_width(result)))
            }
            Instruction::Binary { op, result, left, right } => {
                let [left, right] = [left, right].map(|operand| self.read_operand(frame, operand));
                (result, self.graph.binary(op, left, right))
            }
            Instruction::Select { result, condition, if_true, if_false } => {
                let [condition, if_true, if_false] =
                    [condition, if_true, if_false].map(|it| self.read_operand(frame, it));
                (result, self.graph.select(condition, if_true, if_false))
            }
            _ => return environment.execute(self, frame, statement),
        };
        self.write_operand(frame, result, value);
        ControlFlow::Continue(())
    }

    /// Passes to `add_edge` each successor of `jump` that may be taken, with its path.
    fn fork_path(&mut self, frame: Frame, jump: &Terminator, mut add_edge: impl FnMut(BlockId, Path<S>)) {
        let (tests, last_target) = match *jump {
            Terminator::Branch { condition, if_true, if_false } => {
                (vec![(self.read_operand(frame, condition), if_true)], if_false)
            }
            Terminator::Switch { value, ref cases, default } => {
                let value = self.read_operand(frame, value);
                (cases.iter().map(|case| (test_case(self.graph, value, case), case.target)).collect(), default)
            }
            Terminator::Jump(target) => (Vec::new(), target),
            _ => return,
        };
        let mut remaining = self.path.clone();
        for (test, target) in tests {
            match self.graph.get_constant(test) {
                Some(0) => {}
                Some(_) => return add_edge(target, remaining),
                None => {
                    add_edge(target, self.narrow_path(&remaining, test));
                    let opposite = self.graph.unary(UnaryOp::Not, test, 1);
                    remaining = self.narrow_path(&remaining, opposite);
                }
            }
        }
        add_edge(last_target, remaining);
    }

    fn narrow_path(&mut self, path: &Path<S>, condition: TermId) -> Path<S> {
        let conditions = path.conditions.iter().copied().chain([condition]).collect();
        Path { conditions, scope: self.variables.add_scope(Predecessor::One(path.scope)), state: path.state.clone() }
    }

    /// `paths` have the same first `depth` conditions. Those that parted last are joined first, so that each selection
    /// has only its own branch as its condition, as it has after if-conversion.
    fn merge_paths<E: Environment<State = S>>(
        &mut self,
        environment: &mut E,
        mut paths: Vec<Path<S>>,
        depth: usize,
    ) -> Option<Path<S>> {
        if paths.len() < 2 {
            return paths.pop();
        }
        let groups = paths.into_iter().into_group_map_by(|path| path.conditions.get(depth).copied());
        let groups = groups.into_iter().sorted_by_key(|(condition, _)| *condition);
        let merged = groups.flat_map(|(condition, group)| match condition {
            Some(_) => Vec::from_iter(grow_stack(|| self.merge_paths(environment, group, depth + 1))),
            None => group,
        });
        merged.collect_vec().into_iter().reduce(|first, second| self.join_paths(environment, first, second))
    }

    fn join_paths<E: Environment<State = S>>(
        &mut self,
        environment: &mut E,
        first: Path<S>,
        second: Path<S>,
    ) -> Path<S> {
        let depth = first.conditions.iter().zip(&second.conditions).take_while(|(a, b)| a == b).count();
        let [first_rest, second_rest] = [&first, &second].map(|path| &path.conditions[depth..]);
        let [first_test, second_test] =
            [first_rest, second_rest].map(|rest| self.graph.conjunction(rest.iter().copied()));
        let (selector, either) = match (first_rest, second_rest) {
            ([branch, first_tail @ ..], [opposite, second_tail @ ..])
                if self.graph.unary(UnaryOp::Not, *branch, 1) == *opposite =>
            {
                let [if_true, if_false] =
                    [first_tail, second_tail].map(|tail| self.graph.conjunction(tail.iter().copied()));
                (*branch, self.graph.select(*branch, if_true, if_false))
            }
            _ => (first_test, self.graph.binary(BinaryOp::Or, first_test, second_test)),
        };
        let remaining_condition = self.graph.get_constant(either).is_none().then_some(either);
        Path {
            conditions: first.conditions[..depth].iter().copied().chain(remaining_condition).collect(),
            scope: self.variables.add_scope(Predecessor::Join(selector, first.scope, second.scope)),
            state: environment.merge_states(self.graph, selector, [first.state, second.state]),
        }
    }
}

impl Frame<'_> {
    fn to_variable(self, operand: Operand) -> Variable {
        match self.function.get_operand(operand).kind {
            OperandKind::Machine(register) => Variable::Register(register),
            _ => Variable::Local(self.serial, operand),
        }
    }
}

fn test_case(graph: &mut TermGraph, value: TermId, case: &SwitchCase) -> TermId {
    let [low, length] = [case.low, case.high - case.low].map(|bits| graph.constant(bits, graph.get_width(value)));
    if case.low == case.high {
        return graph.binary(BinaryOp::Equal, value, low);
    }
    let index = graph.binary(BinaryOp::Subtract, value, low);
    graph.binary(BinaryOp::UnsignedLessEqual, index, length)
}

/// Returns the reachable blocks in reverse postorder.
fn sort_blocks(function: &Function) -> Vec<BlockId> {
    let (mut postorder, mut is_visited) = (Vec::new(), vec![false; function.blocks.len()]);
    let mut pending = vec![(BlockId(0), false)];
    while let Some((block, is_finished)) = pending.pop() {
        if is_finished {
            postorder.push(block);
        } else if !std::mem::replace(&mut is_visited[block.0 as usize], true) {
            pending.push((block, true));
            let successors = function.blocks[block.0 as usize].terminator.kind.list_successors();
            pending.extend(successors.into_iter().map(|successor| (successor, false)));
        }
    }
    postorder.reverse();
    postorder
}
