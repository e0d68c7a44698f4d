//! Classifies each insn of a division by its operation and by the steps that precede it.

use itertools::Itertools;

use super::multiplier::find_constant_factor;
use crate::arith::{BinaryOp, Rounding};
use crate::findings::facts::{DivisionMethod, DivisionResultKind, DivisionRole, DivisionStep};
use crate::findings::finding::{Site, SiteRole};
use crate::findings::recognize::{Expansion, InsnSequence};
use crate::findings::verify::{IntegerOperation, SliceEvaluator, generate_random_inputs, list_observable_writes};
use crate::syntax::FunctionDump;
use crate::syntax::rtl::{Code, Expr, Insn, InsnKind};

pub fn label_insns(
    sequence: &InsnSequence,
    expansion: &Expansion,
    method: DivisionMethod,
    multiplier: Option<u128>,
) -> Vec<Site> {
    let get_item_id = |index: usize| sequence.get_item(index).item_id;
    let is_member = |&index: &usize| {
        expansion.slice.item_ids.contains(&get_item_id(index)) && sequence.insns[index].kind.is_executable()
    };
    let members = expansion.range.clone().filter(is_member).collect_vec();
    let last = members.last().copied().filter(|_| !expansion.is_remainder_test());
    let (quotient, remainder) = match expansion.operation.op {
        _ if expansion.is_remainder_test() => (None, None),
        BinaryOp::Div(_) => (last, None),
        _ => {
            let quotient_item = find_quotient_item(sequence.dump, expansion);
            (members.iter().copied().find(|&index| Some(get_item_id(index)) == quotient_item), last)
        }
    };
    let mut classifier = RoleClassifier { sequence, expansion, method, multiplier, is_after_multiply: false };
    let build_site = |index: usize| {
        let insn = sequence.insns[index];
        let step = match method {
            DivisionMethod::Libcall => (insn.kind == InsnKind::CallInsn).then_some(DivisionStep::Call),
            // In a multiword division, an insn's code does not determine its role.
            _ if sequence.layout.is_wide(expansion.operation.ty.bits) => None,
            _ if quotient.is_none_or(|quotient| index <= quotient) => classifier.classify_quotient_step(index, insn),
            _ if insn.is_copy() => None,
            _ if Some(index) == remainder => Some(DivisionStep::SubtractProduct),
            _ => Some(DivisionStep::MultiplyQuotient),
        };
        let results = [(quotient, DivisionResultKind::Quotient), (remainder, DivisionResultKind::Remainder)];
        // A divmod insn computes both, and the operation needs only the remainder.
        let result = results.into_iter().rfind(|&(producer, _)| producer == Some(index)).map(|(_, result)| result);
        let role = (step.is_some() || result.is_some()).then_some(SiteRole::Division(DivisionRole { step, result }));
        Site::from_insn(sequence.get_item(index), insn, role)
    };
    members.into_iter().map(build_site).collect()
}

/// The first insn of a remainder's sequence that writes the quotient.
fn find_quotient_item(dump: &FunctionDump, expansion: &Expansion) -> Option<usize> {
    /// A high-part product that still needs a fixup equals the quotient for most dividends, but not for all.
    const SAMPLE_COUNT: usize = 32;
    let (BinaryOp::Mod(rounding), slice) = (expansion.operation.op, &expansion.slice) else { return None };
    let division = IntegerOperation { op: BinaryOp::Div(rounding), ..expansion.operation };
    let evaluator = SliceEvaluator::with_observer(slice, dump, |_, insn| list_observable_writes(insn));
    let find_producer = |inputs: Vec<u128>| {
        let (quotient, ty) = (division.compute_expected(&inputs)?, division.ty);
        let insns = evaluator.trace_insns(&[ty.extend(*inputs.first()?) as u128]).ok()?;
        Some(insns.iter().find(|insn| insn.iter_low_bits(ty.bits).any(|(_, bits)| bits == quotient))?.item_id)
    };
    generate_random_inputs(&expansion.to_check()).take(SAMPLE_COUNT).filter_map(find_producer).max()
}

struct RoleClassifier<'a, 'dump> {
    sequence: &'a InsnSequence<'dump>,
    expansion: &'a Expansion,
    method: DivisionMethod,
    multiplier: Option<u128>,
    is_after_multiply: bool,
}

impl RoleClassifier<'_, '_> {
    fn classify_quotient_step(&mut self, index: usize, insn: &Insn) -> Option<DivisionStep> {
        let (ty, (_, source)) = (self.expansion.operation.ty, insn.iter_sets().next()?);
        let is_multiplier = |value: i128| self.multiplier.is_some_and(|it| ty.truncate(value) == it & ty.mask());
        let mut factors =
            insn.iter_source_expressions().filter_map(|it| find_constant_factor(self.sequence, index, it));
        if factors.any(|factor| is_multiplier(factor.value)) {
            self.is_after_multiply = true;
            return Some(if source.code == Code::Mult {
                DivisionStep::Multiply
            } else {
                DivisionStep::MultiplyHighPart
            });
        }
        if source.as_int().or(insn.get_equal_note().and_then(Expr::as_int)).is_some_and(is_multiplier) {
            return Some(DivisionStep::LoadMultiplier);
        }
        if self.expansion.is_remainder_test() {
            return None;
        }
        let reads_dividend = insn.iter_reads().any(|lvalue| self.expansion.slice.inputs.contains(lvalue));
        match source.code {
            Code::Div | Code::Udiv | Code::Mod | Code::Umod => Some(DivisionStep::Divide),
            Code::SignExtend | Code::ZeroExtend if reads_dividend => Some(DivisionStep::ExtendDividend),
            Code::Lshiftrt | Code::Ashiftrt => {
                let count = self.sequence.evaluate_constant(source.operands.get(1)?, index)?;
                self.classify_shift(source, count, reads_dividend)
            }
            _ => self.classify_fixup(source, reads_dividend),
        }
    }

    fn classify_shift(&self, shift: &Expr, count: i128, reads_dividend: bool) -> Option<DivisionStep> {
        let reads_sign_bit = reads_dividend && Some(count + 1) == shift.mode.int_bits().map(i128::from);
        let is_power_of_two = self.method == DivisionMethod::Shift;
        let is_type_width = count == self.expansion.operation.ty.bits.into();
        Some(match shift.code {
            Code::Ashiftrt if reads_sign_bit => DivisionStep::ExtractSign,
            _ if reads_dividend && !is_power_of_two => DivisionStep::PreShift,
            _ if self.is_after_multiply && is_type_width => DivisionStep::ExtractHighPart,
            _ if self.is_after_multiply || is_power_of_two => DivisionStep::ShiftRight(count),
            _ => return None,
        })
    }

    /// Only truncating division has fixups with a fixed form.
    fn classify_fixup(&self, source: &Expr, reads_dividend: bool) -> Option<DivisionStep> {
        let IntegerOperation { op, ty, .. } = self.expansion.operation;
        let (BinaryOp::Div(Rounding::Trunc) | BinaryOp::Mod(Rounding::Trunc)) = op else { return None };
        let is_quotient = matches!(op, BinaryOp::Div(_));
        let is_biased = self.method == DivisionMethod::Shift && (reads_dividend || is_quotient);
        Some(match source.code {
            Code::Plus if is_biased => DivisionStep::AddBias,
            Code::IfThenElse if is_biased && is_quotient => DivisionStep::SelectBias,
            _ if !self.is_after_multiply => return None,
            Code::Minus if reads_dividend => DivisionStep::SubtractHighPart,
            Code::Minus if ty.signed => DivisionStep::SubtractSign,
            Code::Plus if reads_dividend || !ty.signed => DivisionStep::AddTopBit,
            _ => return None,
        })
    }
}
