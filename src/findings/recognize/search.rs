//! Finds a division or multiplication that has no `REG_EQUAL` note, among the insns that depend on one value.

use std::ops::Range;

use itertools::Itertools;

use super::candidate::{Candidate, CandidateBasis};
use super::expansion::ExpansionForm;
use super::gimple_operation::GimpleOperation;
use super::insn_sequence::InsnSequence;
use crate::arith::{BinaryOp, IntType};
use crate::findings::facts::OperatorClass;
use crate::findings::verify::IntegerOperation;
use crate::ir::StorageSet;
use crate::syntax::rtl::{Code, Expr, Insn, InsnKind};

/// A sequence reads its operand within this many insns. Those before load constants.
const MAX_CONSTANT_LOADS: usize = 4;

/// Returns the first sequence of available insns that begins at one of `starts` and computes `statement`.
pub fn find_by_behavior(
    sequence: &InsnSequence,
    statement: &GimpleOperation,
    starts: &[usize],
    is_available: impl Fn(usize) -> bool,
) -> Option<Candidate> {
    // Each operand that was tried, with the insns that depend on it alone. A later start in them finds nothing new.
    let mut tried: Vec<(&Expr, Range<usize>)> = Vec::new();
    starts.iter().find_map(|&start| {
        let input = find_first_operand(sequence, statement, start)?;
        tried.retain(|(_, range)| range.contains(&start));
        if tried.iter().any(|(other, _)| *other == input) {
            return None;
        }
        let range = start..sequence.iter_forward_slice(start, input).take_while(|&it| is_available(it)).last()? + 1;
        tried.push((input, range.clone()));
        // A part of a signed sequence is also correct for non-negative values. GCC's code for a value that it knows
        // to be non-negative is a single shift or mask.
        let allows_non_negative = statement.is_strength_reduced || is_only_arithmetic(sequence, start, &is_available);
        // A wide result can pass the tests before a rare borrow is subtracted from its high word.
        let is_complete = |candidate: &Candidate| {
            !(candidate.range.end() + 1..range.end).any(|it| sequence.writes_subreg_of(it, &candidate.slice.output))
        };
        let mut candidates = (range.clone())
            .flat_map(|end| list_candidates(sequence, statement, input, start, end).unwrap_or_default())
            .filter(|candidate| allows_non_negative || !candidate.operation.is_non_negative)
            .filter(|candidate| is_complete(candidate) && candidate.is_plausible(sequence));
        let first = candidates.next()?;
        // A multiword division computes intermediate remainders that the final one does not depend on.
        let first_end = sequence.get_item(*first.range.end()).item_id;
        let is_independent = |later: &Candidate| !later.slice.item_ids.contains(&first_end);
        // If the final remainder is wrong, an unused intermediate one must not be checked in its place.
        let find_faulty = || {
            let ends = (*first.range.end() + 1..range.end).rev();
            let last = ends.filter_map(|end| list_candidates(sequence, statement, input, start, end)?.pop()).next()?;
            let is_same_sequence = is_independent(&last) && last.range.start() == first.range.start();
            (is_same_sequence && is_result_unused(sequence, &first))
                .then_some(Candidate { operation: first.operation, ..last })
        };
        let is_wide = input.mode.int_bits().is_some_and(|bits| sequence.layout.is_wide(bits));
        is_wide.then(|| candidates.find(is_independent).or_else(find_faulty)).flatten().or(Some(first))
    })
}

/// Whether the output of `candidate` is a pseudo that no insn reads, except those that write it.
fn is_result_unused(sequence: &InsnSequence, candidate: &Candidate) -> bool {
    let output = candidate.slice.output.strip_subregs();
    let is_output = |lvalue: &Expr| lvalue.shares_storage(output);
    let is_reader = |insn: &&Insn| insn.iter_reads().any(is_output) && !insn.iter_writes().any(is_output);
    let mut others =
        sequence.insns[..*candidate.range.start()].iter().chain(&sequence.insns[candidate.range.end() + 1..]);
    output.as_reg().is_some_and(|register| register.name.is_none()) && !others.any(is_reader)
}

/// Whether the available insns around `index`, within its run, have exactly one arithmetic insn.
fn is_only_arithmetic(sequence: &InsnSequence, index: usize, is_available: impl Fn(usize) -> bool) -> bool {
    let run = sequence.get_run(index);
    let before = (run.start..index).rev().take_while(|&other| is_available(other));
    let after = (index..run.end).take_while(|&other| is_available(other));
    before.chain(after).filter(|&other| is_arithmetic(sequence.insns[other])).exactly_one().is_ok()
}

pub fn is_arithmetic(insn: &Insn) -> bool {
    insn.kind.is_executable() && insn.iter_source_expressions().any(|it| !it.is_copy() && !it.code.is_extension())
}

/// Whether `run` has a constant that is characteristic of a division by the statement's divisor.
pub fn has_division_constant(sequence: &InsnSequence, statement: &GimpleOperation, run: Range<usize>) -> bool {
    let Some((divisor, ty)) = statement.right_constant().map(i128::unsigned_abs).zip(statement.ty) else {
        return false;
    };
    let is_characteristic = |constant: i128| {
        if divisor.is_power_of_two() {
            let shift = divisor.ilog2();
            return [divisor - 1, shift.into(), ty.bits.saturating_sub(shift).into()].contains(&(constant as u128));
        }
        // The product of a multiplier and its divisor is slightly above a power of two.
        let product = ty.truncate(constant).checked_mul(divisor);
        product.is_some_and(|product| product > 0xffff && product >> (product.ilog2() - 8) == 0x100)
    };
    let expressions = sequence.insns[run].iter().flat_map(|insn| insn.iter_source_expressions());
    !statement.is_strength_reduced && expressions.filter_map(Expr::as_int).any(is_characteristic)
}

/// Returns all of `run` as a candidate if it is a function of one value, whether or not it computes `statement`.
pub fn match_whole_run(sequence: &InsnSequence, statement: &GimpleOperation, run: Range<usize>) -> Option<Candidate> {
    let input = find_first_operand(sequence, statement, run.start)?;
    let end = run.clone().rfind(|&it| sequence.insns[it].kind == InsnKind::Insn && !sequence.insns[it].is_copy())?;
    sequence.iter_forward_slice(run.start, input).find(|&index| index == end)?;
    let candidate = list_candidates(sequence, statement, input, run.start, end)?.into_iter().next()?;
    let item_ids = &candidate.slice.item_ids;
    let mut arithmetic = run.filter(|&index| is_arithmetic(sequence.insns[index]));
    // The sequence is one insn exactly if GIMPLE has already reduced the division to a shift or a mask.
    let has_expected_length = (item_ids.len() == 1) == statement.is_strength_reduced;
    (has_expected_length && arithmetic.all(|it| item_ids.contains(&sequence.get_item(it).item_id))).then_some(candidate)
}

/// Adds the insns that widen the dividend from its type to the mode of the arithmetic. They may be the faulty ones.
pub fn include_operand_extension(sequence: &InsnSequence, candidate: &Candidate) -> Option<Candidate> {
    let ([input], start) = (&candidate.slice.inputs[..], *candidate.range.start()) else { return None };
    let bits = Some(candidate.operation.ty.bits);
    let is_widened = candidate.operation.is_division() && input.mode.int_bits() > bits;
    let members =
        sequence.compute_backward_slice(start.checked_sub(1).filter(|_| is_widened)?, input, |lvalue, _| {
            lvalue.mode.int_bits() == bits || lvalue.strip_subregs().mode.int_bits() == bits
        })?;
    let [operand] = sequence.list_live_in(&members)[..] else { return None };
    let operand = [operand, operand.strip_subregs()].into_iter().find(|lvalue| lvalue.mode.int_bits() == bits)?;
    let expressions = members.iter().flat_map(|&member| sequence.insns[member].iter_source_expressions()).collect_vec();
    // A mask or a shift with another constant may belong to another statement.
    let idiom_constants = [candidate.operation.ty.mask() as i128, (input.mode.int_bits()? - bits?).into()];
    let has_idiom = expressions.iter().filter_map(|expr| expr.as_int()).any(|it| idiom_constants.contains(&it));
    let is_extension_step = |expr: &&Expr| {
        let is_idiom = matches!(expr.code, Code::Ashift | Code::Ashiftrt | Code::Lshiftrt | Code::And);
        expr.is_copy() || expr.code.is_extension() || (is_idiom && has_idiom && operand.code != Code::Subreg)
    };
    if sequence.get_run(start).start > members[0] || !expressions.iter().all(is_extension_step) {
        return None;
    }
    let mut slice = sequence.build_slice(members.iter().copied(), vec![operand.clone()], &candidate.slice.output);
    slice.item_ids = slice.item_ids.into_iter().merge(candidate.slice.item_ids.iter().copied()).dedup().collect();
    Some(Candidate { range: members[0]..=*candidate.range.end(), slice, ..candidate.clone() })
}

/// GCC tests `n % d == c` by a multiplication with the modular inverse of `d`.
pub fn match_inverse_multiply(sequence: &InsnSequence, statement: &GimpleOperation, index: usize) -> Option<Candidate> {
    let is_divisibility_test = statement.is_only_compared && statement.classify() == Some(OperatorClass::Mod);
    let divisor = statement.right_constant().filter(|_| is_divisibility_test)?.unsigned_abs();
    let odd_part = divisor.checked_shr(divisor.trailing_zeros()).filter(|&odd_part| odd_part > 1)?;
    let (output, source) = sequence.insns[index].iter_sets().next()?;
    let product = sequence.insns[index].get_equal_note().unwrap_or(source);
    let ty = IntType::unsigned(product.mode.int_bits().filter(|_| product.code == Code::Mult)?);
    let factor = ty.truncate(product.operands.iter().find_map(|operand| sequence.evaluate_constant(operand, index))?);
    (factor.wrapping_mul(odd_part) & ty.mask() == 1).then(|| Candidate {
        operation: statement.to_operation(ty),
        form: ExpansionForm::MultipleInsns,
        range: index..=index,
        slice: sequence.build_slice([index], Vec::new(), output),
        basis: CandidateBasis::Inverse(factor),
    })
}

/// The first live-in value of the insns from `start`, if it is at least as wide as the statement's type.
fn find_first_operand<'a>(sequence: &InsnSequence<'a>, statement: &GimpleOperation, start: usize) -> Option<&'a Expr> {
    let mut written = StorageSet::new(sequence.layout);
    let operand =
        sequence.insns[start..sequence.get_run(start).end].iter().take(MAX_CONSTANT_LOADS).find_map(|&insn| {
            let operand = insn.iter_reads().find(|lvalue| !written.overlaps(lvalue));
            insn.iter_writes().for_each(|lvalue| written.insert(lvalue));
            operand
        })?;
    let min_bits = statement.ty.map_or(1, |ty| ty.bits);
    [operand, operand.strip_subregs()].into_iter().find(|lvalue| lvalue.mode.int_bits() >= Some(min_bits))
}

/// Returns the slice of the insn at `end` once for each signedness that GCC may have expanded `statement` with.
fn list_candidates(
    sequence: &InsnSequence,
    statement: &GimpleOperation,
    input: &Expr,
    start: usize,
    end: usize,
) -> Option<Vec<Candidate>> {
    let bits = input.mode.int_bits()?;
    let min_bits = statement.ty.map_or(bits, |ty| ty.bits);
    let mut outputs = sequence.insns[end].iter_writes().flat_map(|lvalue| [lvalue, lvalue.strip_subregs()]);
    let output = outputs.find(|lvalue| lvalue.mode.int_bits() >= Some(min_bits))?;
    let mut members = sequence.compute_backward_slice(end, output, |lvalue, _| lvalue.shares_storage(input))?;
    members.retain(|&member| member >= start);
    let range = *members.first()?..=end;
    let slice = sequence.build_slice(members, vec![input.clone()], output);
    let [signed, unsigned] = [IntType::signed(bits), IntType::unsigned(bits)].map(|ty| statement.to_operation(ty));
    let may_be_non_negative = statement.op != BinaryOp::Mult && statement.ty.is_some_and(|ty| ty.signed);
    let non_negative = may_be_non_negative.then_some(IntegerOperation { is_non_negative: true, ..signed });
    let candidates = [signed, unsigned].into_iter().dedup().chain(non_negative).map(|operation| Candidate {
        operation,
        form: ExpansionForm::MultipleInsns,
        range: range.clone(),
        slice: slice.clone(),
        basis: CandidateBasis::Behavior,
    });
    Some(candidates.collect())
}
