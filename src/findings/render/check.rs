use itertools::Itertools;

use crate::findings::facts::{CheckResult, Counterexample, UncheckedReason};

/// The counterexample, or the reason why there was no check. `None` if the check passed.
pub fn render_check_note(check: &CheckResult) -> Option<String> {
    match check {
        CheckResult::Proved | CheckResult::Tested => None,
        CheckResult::Refuted { counterexample: Counterexample { inputs, expected, actual } } => {
            let subject = if inputs.len() == 1 { "operand is" } else { "operands are" };
            let inputs = inputs.iter().join(" and ");
            Some(format!("When the {subject} {inputs}, the insns give {actual}, not {expected}."))
        }
        CheckResult::Unchecked { reason } => Some(format!("Not checked: {}", render_unchecked_reason(reason))),
    }
}

pub fn render_unchecked_reason(reason: &UncheckedReason) -> String {
    let text = match reason {
        UncheckedReason::Evaluation(error) => return error.to_string(),
        UncheckedReason::Libcall => "the library routine is not in the dumps",
        UncheckedReason::OutputTemplate => "the words are handled in assembly text, which is not evaluated",
        UncheckedReason::RemainderNotComputed => {
            "the remainder is never computed, and the insns that test it were not identified"
        }
        UncheckedReason::NoResultValue => {
            "the result is in the flags, and the insn that tests them is not part of the split"
        }
        UncheckedReason::UnknownOperands => "its operands and result could not be identified in the insns",
        UncheckedReason::UnknownBranchArms => "the dumps do not show which jump target is the true arm",
        UncheckedReason::MultipleInsnsReplaced => "the pass changed more than this one insn",
        UncheckedReason::ReplacementNotLogged => "the pass does not log which insns replaced it",
        UncheckedReason::RangeNotShown => {
            "the insns are correct only if the top bit of the dividend is 0, which the dumps do not show"
        }
        UncheckedReason::AutoIncrement => "an operand has an auto-increment address",
    };
    text.into()
}
