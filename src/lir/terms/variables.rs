//! The values of variables along each path. Where paths join, a selection is built only for a variable that is read.

use rustc_hash::FxHashMap;

use super::graph::TermGraph;
use super::term::TermId;
use crate::lir::instruction::{MachineRegister, Operand};
use crate::text::grow_stack;

/// A stretch of one path, with the writes in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScopeId(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Variable {
    /// Of the call with this serial number.
    Local(u32, Operand),
    Result(u32),
    Register(MachineRegister),
}

#[derive(Clone, Copy)]
pub enum Predecessor {
    /// Every variable is undefined.
    None,
    One(ScopeId),
    /// The condition, the scope if it holds, and the scope if it does not.
    Join(TermId, ScopeId, ScopeId),
}

#[derive(Default)]
pub struct Variables {
    predecessors: Vec<Predecessor>,
    values: FxHashMap<(usize, Variable), TermId>,
}

impl Variables {
    pub fn add_scope(&mut self, predecessor: Predecessor) -> ScopeId {
        self.predecessors.push(predecessor);
        ScopeId(self.predecessors.len() - 1)
    }

    /// `scope` must have no successor yet.
    pub fn write(&mut self, scope: ScopeId, variable: Variable, value: TermId) {
        self.values.insert((scope.0, variable), value);
    }

    pub fn read(&mut self, graph: &mut TermGraph, scope: ScopeId, variable: Variable, width: u32) -> TermId {
        if let Some(&value) = self.values.get(&(scope.0, variable)) {
            return graph.resize(value, width, false);
        }
        let predecessor = self.predecessors[scope.0];
        let mut read_in = |graph: &mut TermGraph, scope| grow_stack(|| self.read(graph, scope, variable, width));
        let value = match predecessor {
            Predecessor::None => graph.opaque(None, width),
            Predecessor::One(previous) => read_in(graph, previous),
            Predecessor::Join(condition, if_true, if_false) => {
                let (if_true, if_false) = (read_in(graph, if_true), read_in(graph, if_false));
                graph.select(condition, if_true, if_false)
            }
        };
        self.write(scope, variable, value);
        value
    }
}
