//! The text of an execution trace.

use super::conversion::render_example;
use crate::arith::IntType;
use crate::findings::facts::EvaluationError;
use crate::findings::verify::SampleResult;

pub const CONVERSION_INSN_ROLE: &str = "part of the conversion";

/// Why a finding has no execution trace.
#[derive(Debug, thiserror::Error)]
pub enum TraceError {
    #[error("This finding has no insns to step through.")]
    NoInsns,
    #[error("This cannot be stepped through, because its dump can no longer be read.")]
    UnreadableDump,
    #[error("This cannot be stepped through, because {0}.")]
    Evaluation(#[from] EvaluationError),
}

pub fn render_sample_outcome(sample: Result<SampleResult, EvaluationError>) -> String {
    match sample {
        Ok(SampleResult { expected, actual, .. }) if expected == actual => {
            format!("The result is {actual}, as expected.")
        }
        Ok(SampleResult { expected, actual, .. }) => format!("The result is {actual}, but should be {expected}."),
        Err(error) => format!("The result is unknown, because {error}."),
    }
}

pub fn render_conversion_outcome(from: IntType, to: IntType, input: u128) -> String {
    format!("{}.", render_example(from, to, input))
}

pub fn render_marked_bits(from: IntType, to: IntType) -> &'static str {
    match from.bits.cmp(&to.bits) {
        std::cmp::Ordering::Equal => "the same bits, with a new meaning",
        std::cmp::Ordering::Greater => "the marked bits of the operand are dropped",
        _ if from.signed => "the marked bits are copies of the sign",
        _ => "the marked bits are zeros",
    }
}
