use itertools::Itertools;
use num_bigint::BigInt;

use super::kind::Render;
use crate::arith::{BinaryOp, Rounding};
use crate::findings::facts::{
    CheckResult, Division, DivisionMethod, DivisionResultKind, DivisionRole, DivisionStep, OperatorClass,
    ResponsiblePass,
};
use crate::verify::prover::QuotientFormula;

impl Render for Division {
    fn render_title(&self) -> String {
        let is_remainder = self.op == OperatorClass::Mod;
        let result = match self.method {
            DivisionMethod::Multiply if is_multiword(self) => format!("{}-bit multiplications", self.word_bits),
            DivisionMethod::Multiply => format!("× {}", render_multiplier(self)),
            DivisionMethod::Libcall => self.symbol.as_deref().unwrap_or_default().into(),
            DivisionMethod::Instruction => "divide".into(),
            DivisionMethod::Compare => "compare".into(),
            DivisionMethod::Shift if is_remainder && self.has_mask => "mask".into(),
            DivisionMethod::Shift => "shift".into(),
        };
        let operator = if is_remainder { BinaryOp::Mod(self.rounding) } else { BinaryOp::Div(self.rounding) };
        format!("{} {} {} → {result}", self.divisor.ty, operator.symbol(), self.divisor)
    }

    fn render_summary(&self, _pass: &ResponsiblePass) -> String {
        let noun = if self.op == OperatorClass::Mod { "remainder of division" } else { "division" };
        let rounding = match self.rounding {
            Rounding::Trunc => "",
            Rounding::Exact => ", known to be exact,",
            Rounding::Floor => ", rounding down,",
            Rounding::Ceil => ", rounding up,",
            Rounding::Round => ", rounding to nearest,",
        };
        format!("The {noun} by {}{rounding} {}.", self.divisor, render_method(self))
    }

    fn render_derivation(&self) -> Vec<String> {
        let mut lines = match (&self.formula, self.multiplier) {
            (Some(formula), Some(multiplier)) => render_reciprocal(self, formula, multiplier),
            (None, Some(multiplier)) => {
                Vec::from_iter(render_inverse(self, multiplier).or_else(|| render_word_reciprocal(self, multiplier)))
            }
            (_, None) => Vec::new(),
        };
        if self.assumes_non_negative && matches!(self.check, CheckResult::Proved | CheckResult::Tested) {
            lines
                .push("The insns need a dividend whose top bit is 0, which follows from the GIMPLE before them".into());
        }
        lines
    }
}

pub fn render_role(role: DivisionRole) -> String {
    let result = role.result.map(|result| match result {
        DivisionResultKind::Quotient => "the quotient".into(),
        DivisionResultKind::Remainder => "the remainder".into(),
    });
    role.step.map(render_step).into_iter().chain(result).join(": ")
}

fn render_step(step: DivisionStep) -> String {
    let text = match step {
        DivisionStep::Call => "the call",
        DivisionStep::Divide => "divides",
        DivisionStep::LoadMultiplier => "the multiplier",
        DivisionStep::ExtendDividend => "widens n",
        DivisionStep::PreShift => "shifts out the divisor's even part",
        DivisionStep::Multiply => "multiplies",
        DivisionStep::MultiplyHighPart => "multiplies, keeping the high half",
        DivisionStep::ExtractHighPart => "keeps the high half",
        DivisionStep::ShiftRight(count) => return format!("shifts right by {count}"),
        DivisionStep::ExtractSign => "the sign of n: 0 or -1",
        DivisionStep::AddBias => "biases a negative n, to round toward zero",
        DivisionStep::SelectBias => "takes the bias only if n is negative",
        DivisionStep::SubtractHighPart => "n less the high half, so that the add cannot overflow",
        DivisionStep::SubtractSign => "corrects by the sign, to round toward zero",
        DivisionStep::AddTopBit => "adds the term for the multiplier's top bit",
        DivisionStep::MultiplyQuotient => "multiplies the quotient back",
        DivisionStep::SubtractProduct => "subtracts it from n",
    };
    text.into()
}

fn render_method(division: &Division) -> String {
    let (is_remainder, multiplier) = (division.op == OperatorClass::Mod, render_multiplier(division));
    let has_fixup = division.rounding == Rounding::Trunc && division.signed && !division.assumes_non_negative;
    let fixup = if has_fixup { ", with a fix-up so that negative values round toward zero" } else { "" };
    match division.method {
        DivisionMethod::Multiply if division.is_divisibility_test => {
            format!("is only compared, so it became a multiplication by the inverse {multiplier} and a comparison")
        }
        DivisionMethod::Multiply if is_multiword(division) => {
            format!("became a sequence of {}-bit multiplications, shifts and additions", division.word_bits)
        }
        DivisionMethod::Multiply if is_remainder => {
            format!("became a multiplication by {multiplier}, and a subtraction of the quotient times the divisor")
        }
        DivisionMethod::Multiply => format!("became a multiplication by {multiplier}"),
        DivisionMethod::Libcall => {
            format!("became a call to the library routine {}", division.symbol.as_deref().unwrap_or_default())
        }
        DivisionMethod::Instruction if division.divisor.compute_magnitude().is_power_of_two() => {
            "stayed a divide insn in RTL, which the target may still print as shifts".into()
        }
        DivisionMethod::Instruction => "stayed a divide insn".into(),
        DivisionMethod::Compare => "became a comparison, because the quotient can only be 0 or 1".into(),
        DivisionMethod::Shift if division.is_divisibility_test => {
            "is only compared, so it became a test of bits".into()
        }
        DivisionMethod::Shift if is_remainder && division.has_mask => format!("became a mask{fixup}"),
        DivisionMethod::Shift if is_remainder => format!("became shifts{fixup}"),
        DivisionMethod::Shift => format!("became a right shift{fixup}"),
    }
}

/// Whether the multiplier is only one of the constants in a sequence that works on words.
fn is_multiword(division: &Division) -> bool {
    division.bits > division.word_bits && division.formula.is_none() && !division.is_divisibility_test
}

fn render_multiplier(division: &Division) -> String {
    division.multiplier.map_or_else(|| "its reciprocal".into(), |multiplier| format!("{multiplier:#x}"))
}

/// Derives a fixed-point reciprocal. `insn_multiplier` may lack the top bit of the formula's multiplier.
fn render_reciprocal(division: &Division, formula: &QuotientFormula, insn_multiplier: u128) -> Vec<String> {
    let (QuotientFormula { shift, pre_shift, .. }, magnitude) = (formula, division.divisor.compute_magnitude());
    let multiplier = BigInt::from(formula.multiplier.magnitude().clone());
    let dividend = if *pre_shift == 0 { "n".to_owned() } else { format!("(n >> {pre_shift})") };
    let domain = if division.signed { ", for n ≥ 0" } else { "" };
    let mut lines = vec![format!("n / {magnitude} = {dividend} × {multiplier:#x} >> {shift}{domain}")];
    let divisor = magnitude >> pre_shift;
    let error = &multiplier * divisor - (BigInt::from(1) << shift);
    if error > BigInt::ZERO && error < divisor.into() {
        let rounding = format!("2^{shift} / {divisor} rounded up, by {error}/{divisor}");
        lines.push(format!("{multiplier:#x} is {rounding}: too little to change any quotient"));
    }
    if multiplier > insn_multiplier.into() {
        let bits = multiplier.bits();
        lines.push(format!("The multiply cannot hold all {bits} bits, so an add supplies the top bit"));
    }
    lines
}

/// `None` unless `multiplier` is the modular inverse of the divisor's odd part, or its negation.
fn render_inverse(division: &Division, multiplier: u128) -> Option<String> {
    let (magnitude, mask, bits) = (division.divisor.compute_magnitude(), division.divisor.ty.mask(), division.bits);
    let odd_part = magnitude >> magnitude.trailing_zeros();
    let inverse = match multiplier.wrapping_mul(odd_part) & mask {
        1 => "the inverse",
        product if product == mask => "minus the inverse",
        _ => return None,
    };
    let is_exact = division.rounding == Rounding::Exact || division.is_divisibility_test;
    // A single-word reciprocal may equal the inverse by coincidence, as that of 3 does.
    (is_exact || is_multiword(division)).then_some(())?;
    let remainder = if is_exact { "" } else { ", so the insns first find the remainder and take it off" };
    let property = format!("it divides any multiple of {odd_part} exactly{remainder}");
    Some(format!("{multiplier:#x} is {inverse} of {odd_part} modulo 2^{bits}: {property}"))
}

/// `None` unless `multiplier` is the reciprocal for a division of two words by one normalized word.
fn render_word_reciprocal(division: &Division, multiplier: u128) -> Option<String> {
    let (magnitude, Division { bits, word_bits, .. }) = (division.divisor.compute_magnitude(), division);
    let normalized = magnitude << word_bits.checked_sub(128 - magnitude.leading_zeros())?;
    let is_reciprocal =
        *bits == 2 * word_bits && division.divisor.ty.mask() / normalized == multiplier.saturating_add(1 << word_bits);
    is_reciprocal.then(|| {
        format!(
            "{multiplier:#x} is (2^{bits} - 1) / {normalized:#x} - 2^{word_bits}, the reciprocal of {magnitude} \
             shifted to fill a word; each of two steps gives one word of the quotient"
        )
    })
}
