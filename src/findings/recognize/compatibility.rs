//! Decides whether a candidate sequence can implement a statement, and against which operation to check it.

use super::candidate::{Candidate, CandidateBasis};
use super::expansion::ExpansionForm;
use super::gimple_operation::GimpleOperation;
use super::insn_sequence::InsnSequence;
use crate::arith::{BinaryOp, IntType, Rounding};
use crate::findings::verify::IntegerOperation;

#[derive(Clone, Copy, PartialEq)]
pub enum Strictness {
    /// The insns must compute the statement's operation, in a mode of the width of its type.
    SameWidth,
    /// The insns must compute the statement's operation, possibly in a wider mode.
    Equivalent,
    /// The insns need only have its form, so that incorrect ones are checked and refuted.
    Structural,
}

/// Returns the specification of `candidate` as an implementation of `statement`, which has the same operation class.
///
/// `is_recorded` is whether the dumps record that the insns belong to the statement.
pub fn match_operation(
    sequence: &InsnSequence,
    statement: &GimpleOperation,
    candidate: &Candidate,
    strictness: Strictness,
    is_recorded: bool,
) -> Option<IntegerOperation> {
    let (actual, layout) = (candidate.operation, sequence.layout);
    let mut expected = statement.to_operation(actual.ty);
    if strictness == Strictness::SameWidth && statement.ty.map(|ty| ty.bits) != Some(actual.ty.bits) {
        return None;
    }
    let has_equal_constants = |bits: u32| {
        let ty = IntType::unsigned(bits);
        actual.constants.map(|constant| Some(ty.truncate(actual.ty.extend(constant?))))
            == expected.constants.map(|constant| Some(constant? & ty.mask()))
    };
    let fits_mode =
        expected.ty.bits <= actual.ty.bits && layout.is_wide(expected.ty.bits) == layout.is_wide(actual.ty.bits);
    let is_multiplicative = actual.is_division() || actual.op == BinaryOp::Mult;
    let is_same_sum = matches!(expected.op, BinaryOp::Plus | BinaryOp::Minus)
        && actual.op == expected.op
        && actual.constants.map(|it| it.is_some()) == expected.constants.map(|it| it.is_some())
        && (is_recorded || has_equal_constants(layout.word_bits));
    let is_same_location =
        statement.location.is_some() && statement.location.as_ref() == sequence.get_location(*candidate.range.end());
    // A statement of unknown type may not be wide, so only its location ties it to wide insns.
    let is_identified = statement.ty.is_some() || is_same_location;
    let is_strict = strictness != Strictness::Structural;
    let is_compatible = match candidate.basis {
        CandidateBasis::LibcallName => !is_strict && is_identified,
        CandidateBasis::OneWordBehavior => !is_strict && fits_mode && is_same_sum,
        _ if is_multiplicative || is_strict => {
            fits_mode && has_equal_constants(expected.ty.bits) && (is_multiplicative || actual.op == expected.op)
        }
        _ if is_same_sum => fits_mode,
        // Targets rewrite shifts, masks and comparisons, so the operation that the insns state is the specification.
        _ => return (fits_mode && is_identified).then_some(actual),
    };
    // Without a record, the statement may be another than these insns implement.
    if expected.op == BinaryOp::ShiftRight && !is_same_location {
        expected.ty.signed = actual.ty.signed;
    }
    let has_other_signedness =
        expected.ty.signed != actual.ty.signed && (expected.ty.signed || expected.ty.bits == actual.ty.bits);
    expected.is_non_negative =
        has_other_signedness && actual.is_division() && candidate.basis != CandidateBasis::LibcallName;
    // GCC builds the other roundings on a truncating division, and the note describes only that part.
    let is_partial = actual.is_division() && expected.op != actual.op && expected.op != BinaryOp::Div(Rounding::Exact);
    let needs_test = (is_strict || is_partial) && candidate.form == ExpansionForm::MultipleInsns;
    (is_compatible && (!needs_test || candidate.is_plausible_for(expected, sequence))).then_some(expected)
}
