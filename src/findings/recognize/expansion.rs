use std::ops::RangeInclusive;

use super::gimple_operation::GimpleOperation;
use crate::findings::verify::{EquivalenceCheck, InsnSlice, IntegerOperation, Specification};
use crate::text::Location;

/// One operation, and the insns that `expand` emitted for it.
#[derive(Clone, Debug)]
pub struct Expansion {
    /// `None` if GIMPLE was not dumped, or if `expand` itself introduced the operation.
    pub statement: Option<GimpleOperation>,
    pub operation: IntegerOperation,
    pub form: ExpansionForm,
    /// Indices into the insn sequence.
    pub range: RangeInclusive<usize>,
    pub slice: InsnSlice,
    /// The modular inverse of the divisor, if the insns test a remainder with it and do not compute the remainder.
    pub inverse: Option<u128>,
    pub location: Option<Location>,
    /// The insns have the statement's location or, without a statement, state the operation explicitly.
    pub is_recorded: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExpansionForm {
    SingleInsn,
    MultipleInsns,
    Libcall(String),
}

impl Expansion {
    /// Whether the insns compare a remainder with a constant, and do not compute it.
    pub fn is_remainder_test(&self) -> bool {
        self.inverse.is_some() || self.operation.test.is_some()
    }

    pub fn to_check(&self) -> EquivalenceCheck {
        EquivalenceCheck { specification: Specification::Operation(self.operation), slice: self.slice.clone() }
    }
}
