//! Finds the candidates that compute a wide value one word at a time and have no `REG_EQUAL` note.
//!
//! The operation is identified by executing the insns on test inputs.

use std::cmp::Reverse;

use itertools::Itertools;

use super::candidate::{Candidate, CandidateBasis};
use super::expansion::ExpansionForm;
use super::insn_sequence::InsnSequence;
use super::wide::find_wide_operation;
use crate::arith::{BinaryOp, IntType};
use crate::findings::verify::{InsnSlice, IntegerOperation, SliceEvaluator};
use crate::ir::StorageSet;
use crate::syntax::FunctionDump;
use crate::syntax::rtl::{Code, Expr, Mode};

pub fn find_multiword_candidates(sequence: &InsnSequence) -> impl Iterator<Item = Candidate> {
    (0..sequence.insns.len()).filter_map(|index| find_candidates_ending_at(sequence, index)).flatten()
}

/// The candidates whose last word the insn at `index` writes.
fn find_candidates_ending_at(sequence: &InsnSequence, index: usize) -> Option<Vec<Candidate>> {
    let output = sequence.insns[index].iter_writes().find_map(|word| find_completed_value(sequence, index, word))?;
    let ty = IntType::unsigned(output.mode.int_bits()?);
    // The last word may be written on one of two paths.
    let end = sequence.find_join(index).unwrap_or(index);
    let members = sequence.compute_backward_slice(end, &output, |lvalue, reader| {
        let register = lvalue.strip_subregs();
        let is_wide_register = register.code == Code::Reg && register.mode.int_bits() == Some(ty.bits);
        is_wide_register && *register != output && sequence.evaluate_constant(register, reader).is_none()
    })?;
    // If words are only copied around one wide insn, that insn is the operation.
    if members.iter().any(|&member| find_wide_operation(sequence.insns[member], sequence.layout).is_some()) {
        return None;
    }
    let inputs = find_operands(sequence.list_live_in(&members), sequence.layout.word_bits, ty)?;
    let range = *members.first()?..=end;
    let slice = sequence.build_slice(members, inputs, &output);
    let hypotheses = list_hypotheses(sequence.dump, &slice, ty)?;
    let swapped = (slice.inputs.len() == 2)
        .then(|| InsnSlice { inputs: slice.inputs.iter().rev().cloned().collect(), ..slice.clone() });
    let slices = [slice].into_iter().chain(swapped).collect_vec();
    let candidates = hypotheses.into_iter().cartesian_product(slices).map(|(operation, slice)| Candidate {
        operation,
        form: ExpansionForm::MultipleInsns,
        range: range.clone(),
        slice,
        basis: CandidateBasis::Behavior,
    });
    Some(test_hypotheses(sequence, candidates))
}

/// Returns the wide lvalue that contains `word`, if the insn at `index` is the last in its run to write a word of it.
pub fn find_completed_value(sequence: &InsnSequence, index: usize, word: &Expr) -> Option<Expr> {
    let word_bits = word.mode.int_bits().filter(|&bits| bits == sequence.layout.word_bits)?;
    if word.code == Code::Mem {
        let mut earlier = sequence.iter_earlier_sets(word, index);
        return earlier.find_map(|(_, destination, _)| join_words(word, destination, word_bits));
    }
    let register = word.strip_subregs();
    register.mode.int_bits().filter(|&bits| sequence.layout.is_wide(bits))?;
    if sequence.iter_later_writers(register, index).any(|later| sequence.writes_subreg_of(later, register)) {
        return None;
    }
    let own_sets = sequence.insns[index].iter_sets();
    let earlier_sets =
        sequence.iter_earlier_sets(register, index).map(|(_, destination, source)| (destination, source));
    // A copy or a constant only initializes the register, but a widening multiply computes both words.
    let mut computed = own_sets.chain(earlier_sets).filter(|(it, source)| it.code == Code::Subreg || !source.is_copy());
    let mut written = StorageSet::new(sequence.layout);
    let is_complete = computed.any(|(destination, _)| {
        written.insert(destination);
        written.covers(register)
    });
    is_complete.then(|| register.clone())
}

/// Returns the double-word `mem` that two adjacent words of memory form.
fn join_words(first: &Expr, second: &Expr, word_bits: u32) -> Option<Expr> {
    let ((first_base, first_offset), (second_base, second_offset)) = (first.split_address()?, second.split_address()?);
    let is_adjacent = first_base == second_base && first_offset.abs_diff(second_offset) == u128::from(word_bits / 8);
    let are_words = first.mode == Mode::Int(word_bits) && first.mode == second.mode;
    let lower = if first_offset < second_offset { first } else { second };
    (is_adjacent && are_words).then(|| Expr { mode: Mode::Int(word_bits * 2), ..lower.clone() })
}

/// Groups the words in `live_in` into one or two operands, those of type `ty` first.
pub fn find_operands(mut live_in: Vec<&Expr>, word_bits: u32, ty: IntType) -> Option<Vec<Expr>> {
    // Two operands may be adjacent in memory, so words are paired from the lowest address.
    live_in.reverse();
    live_in.sort_by_key(|lvalue| Reverse(lvalue.split_address().map(|(_, offset)| offset)));
    let mut operands: Vec<Expr> = Vec::new();
    while let Some(lvalue) = live_in.pop() {
        let pair = live_in.iter().enumerate().find_map(|(index, it)| Some((index, join_words(lvalue, it, word_bits)?)));
        let operand = match pair {
            Some((index, joined)) => {
                live_in.remove(index);
                joined
            }
            None => lvalue.strip_subregs().clone(),
        };
        if !operands.contains(&operand) {
            operands.push(operand);
        }
    }
    operands.sort_by_key(|operand| operand.mode.int_bits() != Some(ty.bits));
    (operands.len() <= 2 && operands.first()?.mode.int_bits() == Some(ty.bits)).then_some(operands)
}

/// The operations that `slice` may compute. A constant operand is derived from the result for a special input.
fn list_hypotheses(dump: &FunctionDump, slice: &InsnSlice, ty: IntType) -> Option<Vec<IntegerOperation>> {
    use BinaryOp::*;
    let signed = IntType { signed: true, ..ty };
    if slice.inputs.len() == 2 {
        let ops = [Plus, Minus, BitAnd, BitOr, BitXor, Mult, ShiftLeft, ShiftRight, RotateLeft, RotateRight];
        let typed_ops = ops.into_iter().map(|op| (op, ty)).chain([(ShiftRight, signed)]);
        return Some(typed_ops.map(|(op, ty)| IntegerOperation::new(op, ty, [None, None])).collect());
    }
    let inputs = [0, 1, ty.mask(), 1 << (ty.bits - 1)];
    let evaluator = SliceEvaluator::new(slice, dump);
    let results = inputs.map(|input| evaluator.compute_result(&[input]).ok()?.to_defined());
    let [Some(at_zero), Some(at_one), Some(at_ones), Some(at_top_bit)] = results else { return None };
    let build = |op, ty, constant: u128| IntegerOperation::new(op, ty, [None, Some(constant as i128)]);
    let left_count = at_one.trailing_zeros().into();
    let right_count = (ty.bits - 1).saturating_sub(at_top_bit.trailing_zeros()).into();
    let is_copy = results == inputs.map(Some);
    (!is_copy).then(|| {
        vec![
            build(Plus, ty, at_zero),
            build(BitXor, ty, at_zero),
            IntegerOperation::new(Minus, ty, [Some(at_zero as i128), None]),
            IntegerOperation::new(Minus, ty, [Some(0), None]),
            build(BitAnd, ty, at_ones),
            build(BitOr, ty, at_zero),
            build(ShiftLeft, ty, left_count),
            build(RotateLeft, ty, left_count),
            build(ShiftRight, ty, right_count),
            build(ShiftRight, signed, right_count),
        ]
    })
}

/// Returns the first candidate whose result is correct, or else each sum that has one correct word.
fn test_hypotheses(sequence: &InsnSequence, candidates: impl Iterator<Item = Candidate>) -> Vec<Candidate> {
    let low_word = IntType::unsigned(sequence.layout.word_bits).mask();
    let is_correct = |candidate: &Candidate, mask: u128| candidate.passes_probes(sequence, mask);
    let mut sums = Vec::new();
    for candidate in candidates {
        if is_correct(&candidate, u128::MAX) {
            return vec![candidate];
        }
        let IntegerOperation { op, constants: [_, addend], .. } = candidate.operation;
        // If the addend's low word is zero, a plain copy of the low word would match.
        if matches!(op, BinaryOp::Plus | BinaryOp::Minus) && addend.is_none_or(|addend| addend & low_word != 0) {
            sums.push(Candidate { basis: CandidateBasis::OneWordBehavior, ..candidate });
        }
    }
    sums.retain(|sum| is_correct(sum, low_word) || is_correct(sum, !low_word));
    sums
}
