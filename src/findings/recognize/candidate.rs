use std::ops::RangeInclusive;

use super::expansion::ExpansionForm;
use super::insn_sequence::InsnSequence;
use crate::findings::verify::{
    EquivalenceCheck, EquivalenceProblem, InsnSlice, IntegerOperation, Specification, is_plausible, passes_probes,
};

/// Insns that may implement one operation.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub operation: IntegerOperation,
    pub form: ExpansionForm,
    /// Indices into the insn sequence.
    pub range: RangeInclusive<usize>,
    pub slice: InsnSlice,
    pub basis: CandidateBasis,
}

/// How the operation of a candidate is known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CandidateBasis {
    /// An insn or its `REG_EQUAL` note states it.
    Explicit,
    /// It is an explicit sequence together with the insns that continue it.
    Extended,
    /// The insns compute it on test inputs.
    Behavior,
    /// One word of the result is correct on test inputs. The constants are as unreliable as the insns.
    OneWordBehavior,
    /// They are all the insns at the location of one statement.
    Location,
    /// The name of a libcall gives the operator, but not the operands.
    LibcallName,
    /// The insn multiplies by this modular inverse of the divisor.
    Inverse(u128),
}

impl Candidate {
    pub fn len(&self) -> usize {
        self.range.end() - self.range.start() + 1
    }

    pub fn is_plausible(&self, sequence: &InsnSequence) -> bool {
        self.is_plausible_for(self.operation, sequence)
    }

    pub fn is_plausible_for(&self, operation: IntegerOperation, sequence: &InsnSequence) -> bool {
        let check = EquivalenceCheck { specification: Specification::Operation(operation), slice: self.slice.clone() };
        is_plausible(&EquivalenceProblem::new(&check, sequence.dump))
    }

    /// Whether the result bits in `mask` are correct on a few inputs.
    pub fn passes_probes(&self, sequence: &InsnSequence, mask: u128) -> bool {
        let specification = Specification::Operation(self.operation);
        let check = EquivalenceCheck { specification, slice: self.slice.clone() };
        passes_probes(&EquivalenceProblem::new(&check, sequence.dump), mask)
    }
}
