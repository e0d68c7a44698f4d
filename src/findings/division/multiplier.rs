//! Finds the constant by which a division's insns multiply the dividend.

use itertools::Itertools;

use crate::arith::IntType;
use crate::findings::recognize::{Expansion, InsnSequence};
use crate::syntax::rtl::{Code, Expr};
use crate::verify::prover::QuotientFormula;

/// The constant operand of a multiplication.
#[derive(Clone, Copy)]
pub struct ConstantFactor {
    pub value: i128,
    /// The width of its mode.
    pub bits: u32,
}

/// The multiplication may be one insn, or shifts and adds that only a `REG_EQUAL` note or `formula` describes.
pub fn find_multiplier(
    sequence: &InsnSequence,
    expansion: &Expansion,
    formula: Option<&QuotientFormula>,
) -> Option<u128> {
    let ty = expansion.operation.ty;
    let divisor = ty.extend(expansion.operation.right_constant()?).unsigned_abs();
    // A remainder also multiplies the quotient by the divisor.
    let is_magic = |&ConstantFactor { value, bits }: &ConstantFactor| {
        value != 0 && ![value.unsigned_abs(), IntType::unsigned(bits).truncate(value)].contains(&divisor)
    };
    let is_full_width = |factor: &ConstantFactor| factor.bits >= ty.bits;
    let insns = || expansion.range.clone().map(|index| (index, sequence.insns[index]));
    let in_patterns = insns().flat_map(|(index, insn)| {
        insn.iter_source_expressions().filter_map(move |expr| find_constant_factor(sequence, index, expr))
    });
    let in_patterns = in_patterns.filter(is_magic).collect_vec();
    let in_formula = || Some(ConstantFactor { value: formula?.multiplier.magnitude().try_into().ok()?, bits: ty.bits });
    let in_notes = || {
        let factors = insns().filter_map(|(index, insn)| find_constant_factor(sequence, index, insn.get_equal_note()?));
        factors.filter(is_magic).filter(is_full_width).max_by_key(|factor| factor.value.unsigned_abs())
    };
    let full_width = in_patterns.iter().copied().find(is_full_width).or_else(in_formula).or_else(in_notes);
    let ConstantFactor { value, bits } = full_width.or(in_patterns.first().copied())?;
    // A wider multiplication holds a signed multiplier sign-extended.
    let fits_type = IntType::signed(ty.bits).extend(value as u128) == value;
    Some(IntType::unsigned(if fits_type { bits.min(ty.bits) } else { bits }).truncate(value))
}

/// `expr` belongs to the insn at `index`.
pub fn find_constant_factor(sequence: &InsnSequence, index: usize, expr: &Expr) -> Option<ConstantFactor> {
    let is_product = matches!(expr.code, Code::Mult | Code::SmulHighpart | Code::UmulHighpart);
    expr.operands.iter().filter(|_| is_product).find_map(|operand| {
        let operand = if operand.code.is_extension() { operand.operands.first()? } else { operand };
        let value = sequence.evaluate_constant(operand, index)?;
        Some(ConstantFactor { value, bits: operand.mode.int_bits().or(expr.mode.int_bits())? })
    })
}
