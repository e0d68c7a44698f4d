use serde::Serialize;

use super::check::CheckResult;
use super::operator_class::OperatorClass;
use crate::arith::BinaryOp;

/// An operation that is wider than a word.
#[derive(Clone, Debug, Serialize)]
pub struct Split {
    pub op: OperatorClass,
    pub from_bits: u32,
    pub to_bits: u32,
    pub method: SplitMethod,
    pub symbol: Option<String>,
    #[serde(flatten)]
    pub check: CheckResult,
    #[serde(skip)]
    pub operator: BinaryOp,
    #[serde(skip)]
    pub carry: Option<Carry>,
    /// The position of the splitter in the machine description, such as `i386.md:5711`.
    #[serde(skip)]
    pub splitter: Option<String>,
    /// Some of the new insns are still wider than a word.
    #[serde(skip)]
    pub is_partial: bool,
    /// No statement has the operation. `expand` added it, as it does to truncate the value of a bit-field.
    #[serde(skip)]
    pub is_implicit: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SplitMethod {
    Carry,
    Words,
    Libcall,
    /// One insn whose output template emits several instructions.
    Template,
}

/// The carry or borrow from the low word to the high word.
#[derive(Clone, Debug)]
pub struct Carry {
    pub storage: CarryStorage,
    /// The stored bit is 1 when there is no carry, as in subtraction on some targets.
    pub is_inverted: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CarryStorage {
    Flags,
    Register(String),
    /// The target has no carry bit, so a comparison of the low words recomputes it.
    Compare,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum CarryKind {
    Carry,
    Borrow,
}

/// The role of an insn in a split.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SplitRole {
    /// The wide insn before the pass that splits it.
    Unsplit,
    Copy,
    Computes(ResultWords),
    RecomputesCarry(CarryKind),
    SetsCarry(CarryKind),
    ClearsCarry(CarryKind),
    LowWordWithCarryOut(CarryKind),
    HighWordWithCarryIn(CarryKind),
}

/// The words of the result that depend on an insn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResultWords {
    Low,
    High,
    Both,
    /// One word; the byte order is unknown.
    Either,
}

impl CarryKind {
    pub fn from_class(class: OperatorClass) -> CarryKind {
        if class == OperatorClass::Plus { CarryKind::Carry } else { CarryKind::Borrow }
    }
}
