//! A verdict in words, for both front ends.

use itertools::Itertools;

use super::verification::Verification;
use crate::verify::{Culprit, Execution, StopReport, Verdict};

#[derive(Clone, Debug)]
pub struct VerdictText {
    /// Continues the verdict's name.
    pub headline: String,
    pub details: Vec<VerdictDetail>,
}

#[derive(Clone, Debug)]
pub enum VerdictDetail {
    /// A label and its value.
    Field(String, String),
    SourceLine(String),
    Note(&'static str),
}

impl VerdictText {
    pub fn new(verification: &Verification) -> VerdictText {
        let Verification { function, verdict, pass_count, .. } = verification;
        let format_pass = |pass| function.unit().format_pass_label(pass);
        let (headline, details) = match verdict {
            Verdict::Proved => (format!(": all {pass_count} passes agree for every input"), Vec::new()),
            Verdict::TestedOnInputs { input_count, obstacle } => {
                let inputs = if *input_count == 1 { "input" } else { "inputs" };
                (
                    format!(
                        ": all {pass_count} passes agree on {input_count} generated {inputs}; not proved, as {obstacle}"
                    ),
                    Vec::new(),
                )
            }
            Verdict::Tested(execution) => {
                let output = if execution.output.is_empty() { "" } else { " and print the same" };
                (format!(": all {pass_count} passes give {}{output}", execution.format_result()), Vec::new())
            }
            Verdict::Refuted { culprit, expected, actual } => {
                describe_refutation(verification, culprit, [expected, actual])
            }
            Verdict::Unexpected { pass, expected, actual } => {
                let details = vec![
                    make_field("expected", expected),
                    make_field("actual", format!("{}, at {}", actual.format_result(), format_pass(*pass))),
                    VerdictDetail::Note(
                        "The front end is at fault, unless the expectation is wrong or it has folded an undefined expression.",
                    ),
                ];
                (": the result is wrong before any pass has run".to_owned(), details)
            }
            Verdict::Undefined(report) => (format!(" behavior in the program: {}", report.stop), list_calls(report)),
            Verdict::Unchecked { pass: None, reason } => (format!(": {reason}"), Vec::new()),
            Verdict::Unchecked { pass: Some(pass), reason } => {
                let headline = format!(": {} of {pass_count} passes agree", verification.count_checked_passes());
                (headline, vec![make_field(format_pass(*pass), reason)])
            }
        };
        VerdictText { headline, details }
    }
}

fn make_field(label: impl Into<String>, value: impl Into<String>) -> VerdictDetail {
    VerdictDetail::Field(label.into(), value.into())
}

fn describe_refutation(
    verification: &Verification,
    culprit: &Culprit,
    executions: [&Execution; 2],
) -> (String, Vec<VerdictDetail>) {
    let unit = verification.function.unit();
    let (pass, last_good_pass) = (unit.format_pass_label(culprit.pass), unit.format_pass_label(culprit.last_good_pass));
    let subject = if culprit.is_ipa { "an IPA pass".to_owned() } else { format!("pass {pass}") };
    let object =
        culprit.function.as_ref().map_or("the program".to_owned(), |function| format!("`{}`", function.label()));
    let [expected, actual] = describe_difference(executions);
    let call = format!("{}({})", verification.function.label(), verification.arguments.join(", "));
    let mut details = Vec::from_iter(verification.counterexample.as_ref().map(|_| make_field("input", call)));
    details
        .extend([make_field(format!("after {last_good_pass}"), expected), make_field(format!("after {pass}"), actual)]);
    if !culprit.suspects.is_empty() {
        let suspects = culprit.suspects.iter().map(|&pass| unit.format_pass_label(pass)).join(", ");
        details
            .push(make_field("suspects", format!("{suspects}, which lie between the two and could not be evaluated")));
    }
    if unit.manifest().is_none() {
        details.push(make_field("suspects", "any pass between the two that was not dumped"));
    }
    (format!(": {subject} miscompiles {object}"), details)
}

fn list_calls(report: &StopReport) -> Vec<VerdictDetail> {
    let mut details = Vec::new();
    for (depth, position) in report.call_stack.iter().enumerate() {
        let location = position.location.as_ref().map_or_else(|| position.description.clone(), ToString::to_string);
        let label = if depth == 0 { "at" } else { "called at" };
        details.push(make_field(label, format!("{location}, in `{}`", position.function.label())));
        let source_line = position.location.as_ref().filter(|_| depth == 0).and_then(|location| {
            Some(position.function.unit().find_source(&location.file)?.get_line(location.line)?.trim().to_owned())
        });
        details.extend(source_line.map(VerdictDetail::SourceLine));
    }
    details
}

/// Describes each run by the first that differs of its effects, its result and its lines of output.
pub fn describe_difference(executions: [&Execution; 2]) -> [String; 2] {
    let results = executions.map(Execution::format_result);
    if let Some(difference) =
        executions[0].find_effect_difference(executions[1]).filter(|it| !it.is_at_return || results[0] == results[1])
    {
        return difference.descriptions;
    } else if results[0] != results[1] {
        return results;
    }
    let [first, second] = executions.map(|execution| execution.output.split_inclusive(|&byte| byte == b'\n'));
    let index = first.clone().zip(second.clone()).take_while(|(first, second)| first == second).count();
    [first, second].map(|mut lines| match lines.nth(index) {
        Some(line) => format!("{:?} on line {} of the output", String::from_utf8_lossy(line), index + 1),
        None => format!("no line {} of output", index + 1),
    })
}
