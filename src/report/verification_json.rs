//! The output of `verify`, as JSON.

use std::borrow::Cow;
use std::io;

use serde::Serialize;

use super::output::Output;
use crate::session::{
    Behavior, CodePosition, Culprit, Execution, ItemRef, Level, PassId, Verdict, Verification, describe_difference,
};

#[derive(Serialize)]
struct VerificationRecord<'a> {
    unit: &'a str,
    function: &'a str,
    check: &'a str,
    pass_count: usize,
    checked_pass_count: usize,
    #[serde(flatten)]
    details: Details<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Details<'a> {
    Proved {},
    TestedOnInputs {
        input_count: usize,
        reason: &'a str,
    },
    Tested {
        result: String,
        output: Cow<'a, str>,
    },
    Refuted {
        pass: &'a str,
        level: Level,
        last_good_pass: Option<&'a str>,
        suspects: Vec<&'a str>,
        culprit_function: Option<&'a str>,
        sites: Vec<SiteRecord<'a>>,
        counterexample: Counterexample<'a>,
    },
    Undefined {
        behavior: Option<Behavior>,
        description: String,
        #[serde(flatten)]
        position: SourcePosition<'a>,
        call_stack: Vec<CallRecord<'a>>,
    },
    Unchecked {
        pass: Option<&'a str>,
        reason: &'a str,
    },
}

#[derive(Serialize)]
struct SiteRecord<'a> {
    level: Level,
    dump: &'a str,
    line: u32,
}

#[derive(Serialize)]
struct Counterexample<'a> {
    inputs: &'a [String],
    expected: String,
    actual: String,
    expected_output: Option<Cow<'a, str>>,
    actual_output: Cow<'a, str>,
    program: Option<&'a str>,
}

#[derive(Serialize)]
struct SourcePosition<'a> {
    file: Option<&'a str>,
    line: Option<u32>,
    column: Option<u32>,
}

#[derive(Serialize)]
struct CallRecord<'a> {
    function: &'a str,
    #[serde(flatten)]
    position: SourcePosition<'a>,
}

pub fn print_verification_json(out: &mut Output, verification: &Verification) -> io::Result<()> {
    let unit = verification.function.unit();
    let get_name = |pass: PassId| unit.pass(pass).name.as_str();
    let details = match &verification.verdict {
        Verdict::Proved => Details::Proved {},
        Verdict::TestedOnInputs { input_count, obstacle } => {
            Details::TestedOnInputs { input_count: *input_count, reason: obstacle }
        }
        Verdict::Tested(execution) => {
            Details::Tested { result: execution.format_result(), output: decode_output(execution) }
        }
        Verdict::Refuted { culprit, expected, actual } => Details::Refuted {
            pass: get_name(culprit.pass),
            level: unit.pass(culprit.pass).level,
            last_good_pass: Some(get_name(culprit.last_good_pass)),
            suspects: culprit.suspects.iter().copied().map(get_name).chain(culprit.is_ipa.then_some("ipa")).collect(),
            culprit_function: culprit.function.as_ref().map(|function| function.name()),
            sites: list_changed_sites(verification, culprit),
            counterexample: {
                let [expected_text, actual_text] = match expected.find_effect_difference(actual) {
                    Some(_) => describe_difference([expected, actual]),
                    None => [expected, actual].map(|execution| execution.format_result()),
                };
                let counterexample =
                    Counterexample::new(verification, expected_text, Some(decode_output(expected)), actual);
                Counterexample { actual: actual_text, ..counterexample }
            },
        },
        Verdict::Unexpected { expected, actual, .. } => Details::Refuted {
            pass: "front-end",
            level: Level::Generic,
            last_good_pass: None,
            suspects: Vec::new(),
            culprit_function: None,
            sites: Vec::new(),
            counterexample: Counterexample::new(verification, expected.clone(), None, actual),
        },
        Verdict::Undefined(report) => Details::Undefined {
            behavior: report.stop.get_behavior(),
            description: report.stop.to_string(),
            position: SourcePosition::new(report.call_stack.first()),
            call_stack: (report.call_stack.iter())
                .map(|call| CallRecord { function: call.function.name(), position: SourcePosition::new(Some(call)) })
                .collect(),
        },
        Verdict::Unchecked { pass, reason } => Details::Unchecked { pass: pass.map(get_name), reason },
    };
    out.write_json(&VerificationRecord {
        unit: unit.name(),
        function: verification.function.name(),
        check: verification.verdict.get_name(),
        pass_count: verification.pass_count,
        checked_pass_count: verification.count_checked_passes(),
        details,
    })
}

/// Lists what the pass added or changed by its own dump, and what it removed by the dump before.
fn list_changed_sites<'a>(verification: &'a Verification, culprit: &Culprit) -> Vec<SiteRecord<'a>> {
    let (Some(diff), Some(function)) = (&verification.diff, &culprit.function) else { return Vec::new() };
    let items = diff.rows.iter().filter(|row| row.is_change()).filter_map(|row| {
        let removed = row.before().map(|item_id| ItemRef { pass: diff.previous, item_id });
        row.after().map(|item_id| ItemRef { pass: culprit.pass, item_id }).or(removed)
    });
    let locate = |item: ItemRef| {
        let pass = verification.function.unit().pass(item.pass);
        SiteRecord { level: pass.level, dump: &pass.path, line: function.find_dump_line(item) }
    };
    items.map(locate).collect()
}

fn decode_output(execution: &Execution) -> Cow<'_, str> {
    String::from_utf8_lossy(&execution.output)
}

impl<'a> Counterexample<'a> {
    fn new(
        verification: &'a Verification,
        expected: String,
        expected_output: Option<Cow<'a, str>>,
        actual: &'a Execution,
    ) -> Self {
        Counterexample {
            inputs: &verification.arguments,
            program: verification.counterexample.as_ref().map(|it| it.program.as_str()),
            expected,
            actual: actual.format_result(),
            expected_output,
            actual_output: decode_output(actual),
        }
    }
}

impl<'a> SourcePosition<'a> {
    fn new(position: Option<&'a CodePosition>) -> Self {
        let location = position.and_then(|position| position.location.as_ref());
        SourcePosition {
            file: location.map(|location| location.file.as_str()),
            line: location.map(|location| location.line),
            column: location.and_then(|location| location.column),
        }
    }
}
