use serde::{Serialize, Serializer};

use super::check::CheckResult;
use super::integer::IntegerValue;
use super::operator_class::OperatorClass;
use crate::arith::Rounding;
use crate::verify::prover::QuotientFormula;

/// A division or remainder by a constant.
#[derive(Clone, Debug, Serialize)]
pub struct Division {
    /// `Div` or `Mod`.
    pub op: OperatorClass,
    pub divisor: IntegerValue,
    pub signed: bool,
    pub bits: u32,
    pub method: DivisionMethod,
    /// The constant in the insns, zero-extended.
    #[serde(serialize_with = "serialize_hex")]
    pub multiplier: Option<u128>,
    pub symbol: Option<String>,
    #[serde(flatten)]
    pub check: CheckResult,
    #[serde(skip)]
    pub rounding: Rounding,
    /// The closed form of the quotient, if the proof derived one.
    #[serde(skip)]
    pub formula: Option<QuotientFormula>,
    #[serde(skip)]
    pub word_bits: u32,
    /// The insns include a bitwise AND or an equivalent extraction.
    #[serde(skip)]
    pub has_mask: bool,
    /// The insns are correct only for a dividend whose top bit is clear.
    #[serde(skip)]
    pub assumes_non_negative: bool,
    /// The insns test the remainder with a modular inverse, and do not compute it.
    #[serde(skip)]
    pub is_divisibility_test: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DivisionMethod {
    Multiply,
    Shift,
    Compare,
    Instruction,
    Libcall,
}

/// The role of an insn in a division. At least one field is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DivisionRole {
    pub step: Option<DivisionStep>,
    pub result: Option<DivisionResultKind>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DivisionStep {
    Call,
    Divide,
    LoadMultiplier,
    ExtendDividend,
    /// Shifts out the power of two in an even divisor before the multiplication.
    PreShift,
    Multiply,
    MultiplyHighPart,
    ExtractHighPart,
    ShiftRight(i128),
    ExtractSign,
    AddBias,
    SelectBias,
    SubtractHighPart,
    SubtractSign,
    /// Adds the term for the bit of the multiplier that does not fit its mode.
    AddTopBit,
    MultiplyQuotient,
    SubtractProduct,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DivisionResultKind {
    Quotient,
    Remainder,
}

fn serialize_hex<S: Serializer>(value: &Option<u128>, serializer: S) -> Result<S::Ok, S::Error> {
    value.map(|value| format!("{value:#x}")).serialize(serializer)
}
