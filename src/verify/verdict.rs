//! Decides who is at fault, if anyone: the program, the front end or a pass.

use std::sync::Arc;

use super::blame::{Culprit, find_culprit};
use super::execution::{Execution, StopReport};
use super::executor::Executor;
use super::reference::Reference;
use super::snapshot::Phase;
use super::sweep::Sweep;
use crate::database::PassId;

#[derive(Clone, Debug)]
pub enum Verdict {
    /// Every pass behaves like the source, for every input on which that is defined.
    Proved,
    /// Every pass was run, and behaves like this.
    Tested(Arc<Execution>),
    /// Every pass that is not proved agrees on the generated inputs. `obstacle` says why one is not proved.
    TestedOnInputs {
        input_count: usize,
        obstacle: String,
    },
    Refuted {
        culprit: Culprit,
        expected: Arc<Execution>,
        actual: Arc<Execution>,
    },
    /// The first GIMPLE already differs from the result that the user expects.
    Unexpected {
        pass: PassId,
        expected: String,
        actual: Arc<Execution>,
    },
    Undefined(StopReport),
    /// `pass` is the first that could not be evaluated, if any has code.
    Unchecked {
        pass: Option<PassId>,
        reason: String,
    },
}

impl Verdict {
    pub fn get_name(&self) -> &'static str {
        match self {
            Verdict::Proved => "proved",
            Verdict::Tested(_) | Verdict::TestedOnInputs { .. } => "tested",
            Verdict::Refuted { .. } | Verdict::Unexpected { .. } => "refuted",
            Verdict::Undefined(_) => "undefined",
            Verdict::Unchecked { .. } => "unchecked",
        }
    }

    /// Whether nothing failed and every pass was checked.
    pub fn is_success(&self) -> bool {
        matches!(self, Verdict::Proved | Verdict::Tested(_) | Verdict::TestedOnInputs { .. })
    }

    /// `expected_result` is normalized.
    pub fn decide(executor: &Executor, sweep: &Sweep, expected_result: Option<&str>) -> Verdict {
        if let Some(reference) = &sweep.reference {
            let (pass, actual) = (reference.pass, reference.execution.clone());
            if let Some(report) = reference.find_source_violation(executor) {
                return Verdict::Undefined(report.clone());
            }
            if let Some(report) = reference.violation.as_ref().filter(|_| executor.pipeline.is_unoptimized(pass)) {
                let reason = format!("the behavior may be undefined, which these dumps cannot confirm: {report}");
                return Verdict::Unchecked { pass: Some(pass), reason };
            }
            if let Some(expected) = expected_result.filter(|&it| actual.result.is_ok() && it != actual.format_result())
            {
                let doubt = find_front_end_doubt(executor, reference, expected);
                let Some(doubt) = doubt else {
                    return Verdict::Unexpected { pass, expected: expected.to_owned(), actual };
                };
                let reason = format!("the result is {} instead of {expected}; {doubt}", actual.format_result());
                return Verdict::Unchecked { pass: Some(pass), reason };
            }
            if let Some((bad, earlier_runs)) = sweep.find_first_difference() {
                let culprit = find_culprit(executor, reference, bad, earlier_runs);
                return Verdict::Refuted { culprit, expected: actual, actual: bad.execution.clone() };
            }
        }
        match (sweep.iter_unchecked().next(), &sweep.reference) {
            (Some((pass, reason)), _) => Verdict::Unchecked { pass: Some(pass), reason: reason.to_owned() },
            (None, Some(reference)) => Verdict::Tested(reference.execution.clone()),
            (None, None) => {
                Verdict::Unchecked { pass: None, reason: "no dump in the pipeline has its GIMPLE or RTL".to_owned() }
            }
        }
    }
}

/// Returns the reason why the front end may be right although `reference` does not give `expected_result`.
fn find_front_end_doubt(executor: &Executor, reference: &Reference, expected_result: &str) -> Option<String> {
    if !executor.pipeline.is_unoptimized(reference.pass) {
        return Some("no earlier pass could be evaluated".to_owned());
    }
    // No pass repairs a fault of the front end, so such a program depends on being optimized.
    let repairs_result = |&pass: &PassId| {
        executor.execute(pass.into(), reference.get_later_options()).format_result() == expected_result
    };
    let mut last_passes =
        [Phase::Late, Phase::Rtl].into_iter().filter_map(|phase| executor.pipeline.iter_phase(phase).last());
    let repaired = last_passes.find(repairs_result);
    let repaired = repaired.map(|pass| format!("it is as expected at {}", executor.unit().format_pass_label(pass)));
    repaired.or_else(|| reference.find_doubt(executor))
}
