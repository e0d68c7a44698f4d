use compact_str::CompactString;
use serde::Serialize;

use super::integer::IntegerValue;

/// Whether a sequence of insns computes the operation that it implements.
#[derive(Clone, Debug, PartialEq, Serialize, strum::Display)]
#[serde(tag = "check", rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum CheckResult {
    /// Correct for every input.
    Proved,
    /// Correct on edge values and seeded random inputs, but the prover ran out of budget or the lowering made a guess.
    Tested,
    Refuted {
        counterexample: Counterexample,
    },
    Unchecked {
        /// JSON has its rendered text.
        #[serde(skip)]
        reason: UncheckedReason,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Counterexample {
    pub inputs: Vec<IntegerValue>,
    pub expected: IntegerValue,
    pub actual: IntegerValue,
}

#[derive(Clone, Debug, PartialEq)]
pub enum UncheckedReason {
    Evaluation(EvaluationError),
    Libcall,
    /// An output template emits the instructions, so no RTL describes them.
    OutputTemplate,
    /// No insn computes the remainder, and those that test it for equality were not identified.
    RemainderNotComputed,
    /// The result is a condition code, whose users were not identified.
    NoResultValue,
    UnknownOperands,
    /// The dumps do not show which target of the jumps is that of a true condition.
    UnknownBranchArms,
    /// The pass replaced several insns at once, so the new insns may compute more than the operation.
    MultipleInsnsReplaced,
    /// The pass has no log, so the set of new insns is inferred.
    ReplacementNotLogged,
    AutoIncrement,
    /// The insns are correct only for a dividend whose top bit is clear, and no dump shows that it is.
    RangeNotShown,
}

/// Why insns have no result for some input. Each variant names its subject.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum EvaluationError {
    #[error("the result depends on {0}")]
    Undefined(CompactString),
    #[error("{0} cannot be evaluated")]
    Unsupported(CompactString),
    #[error("the result differs under a guess about {0}")]
    Assumed(CompactString),
}

impl From<UncheckedReason> for CheckResult {
    fn from(reason: UncheckedReason) -> CheckResult {
        CheckResult::Unchecked { reason }
    }
}
