//! One node of a [`TermGraph`](super::TermGraph).

use compact_str::CompactString;
use smallvec::SmallVec;

use crate::lir::instruction::Symbol;
use crate::lir::operation::{BinaryOp, FloatFormat, FloatOp, UnaryOp};

/// The operands of a term have lower IDs than it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TermId(pub usize);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Input(usize),
    Constant(u128),
    Address(Symbol),
    /// An undefined value, distinct from every other. `subject` names it, unless it is merely uninitialized.
    Opaque {
        serial: usize,
        subject: Option<CompactString>,
    },
    /// Memory that was not written, at another offset from an address that was.
    AdjacentMemory {
        serial: usize,
    },
    Unary(UnaryOp, TermId),
    Binary(BinaryOp, TermId, TermId),
    /// The condition, the value if it is true, and the value if it is false.
    Select(TermId, TermId, TermId),
    Apply(UninterpretedFunction, Box<[TermId]>),
}

/// A function of which nothing is known but that equal operands give equal results.
///
/// A history is a token for the calls of unknown functions so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UninterpretedFunction {
    /// From a history and an address to what the caller or the last callee has left there.
    Memory,
    /// From a history and all that a callee receives to the next history.
    Call,
    /// From a history to the result of its last call.
    CallResult,
    Float(FloatOp, FloatFormat),
}

impl Term {
    pub fn iter_operands(&self) -> impl Iterator<Item = TermId> + use<> {
        let operands: SmallVec<TermId, 3> = match *self {
            Term::Unary(_, operand) => SmallVec::from_iter([operand]),
            Term::Binary(_, left, right) => SmallVec::from_iter([left, right]),
            Term::Select(condition, if_true, if_false) => SmallVec::from_iter([condition, if_true, if_false]),
            Term::Apply(_, ref operands) => operands.iter().copied().collect(),
            _ => SmallVec::new(),
        };
        operands.into_iter()
    }

    pub fn map_operands(&self, map: impl Fn(TermId) -> TermId) -> Term {
        match *self {
            Term::Unary(op, operand) => Term::Unary(op, map(operand)),
            Term::Binary(op, left, right) => Term::Binary(op, map(left), map(right)),
            Term::Select(condition, if_true, if_false) => Term::Select(map(condition), map(if_true), map(if_false)),
            Term::Apply(function, ref operands) => Term::Apply(function, operands.iter().copied().map(map).collect()),
            _ => self.clone(),
        }
    }
}
