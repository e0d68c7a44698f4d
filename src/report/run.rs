//! The output of `run`.

use std::borrow::Cow;
use std::io;

use serde::Serialize;

use super::output::{Output, TextStyle, print_message};
use super::table::{compute_column_width, pad_cell};
use crate::session::{Level, RunResults, RunVerdict, Unit, describe_difference};

#[derive(Serialize)]
struct RunRecord<'a> {
    pass: &'a str,
    level: Level,
    #[serde(flatten)]
    outcome: RunRecordOutcome<'a>,
    output: Cow<'a, str>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum RunRecordOutcome<'a> {
    Result(Option<&'a str>),
    Stopped(String),
}

/// Prints the result of each pass, and the program's output wherever that changes. Reports the first difference, or
/// else the unchecked passes, on standard error.
pub fn print_run_results(out: &mut Output, unit: &Unit, results: &RunResults, json: bool) -> io::Result<()> {
    let divergent_pass = results.find_first_difference().map(|(run, _)| run.pass);
    let width = compute_column_width(results.runs.iter().map(|run| &unit.pass(run.pass).name));
    let mut outputs: Vec<(&str, &[u8])> = Vec::new();
    for run in &results.runs {
        let (name, level, execution) = (&unit.pass(run.pass).name, unit.pass(run.pass).level, &run.execution);
        if json {
            let outcome = match &execution.result {
                Ok(value) => RunRecordOutcome::Result(value.as_deref()),
                Err(report) => RunRecordOutcome::Stopped(report.to_string()),
            };
            out.write_json(&RunRecord {
                pass: name,
                level,
                outcome,
                output: String::from_utf8_lossy(&execution.output),
            })?;
            continue;
        }
        let style = match execution.result {
            _ if divergent_pass == Some(run.pass) => TextStyle::Failure,
            Err(_) => TextStyle::Dim,
            Ok(_) => TextStyle::Plain,
        };
        out.write_line(&[
            (TextStyle::Dim, &pad_cell(&level.to_string(), "gimple".len())),
            (TextStyle::Name, &pad_cell(name, width)),
            (style, &execution.format_result()),
        ])?;
        let previous_output = outputs.last().map_or(&[][..], |(_, output)| output);
        if *execution.output != *previous_output && (execution.result.is_ok() || outputs.is_empty()) {
            outputs.push((name, &execution.output));
        }
    }
    for &(pass, output) in &outputs {
        let heading = if outputs.len() == 1 { "\noutput:".to_owned() } else { format!("\noutput from {pass} on:") };
        out.write_line(&[(TextStyle::Heading, &heading)])?;
        String::from_utf8_lossy(output).lines().try_for_each(|line| out.write_line(&[(TextStyle::Plain, line)]))?;
    }
    out.flush()?;
    if let Some(message) = format_conclusion(unit, results) {
        print_message(&message);
    }
    Ok(())
}

fn format_conclusion(unit: &Unit, results: &RunResults) -> Option<String> {
    if let Some(violation) = &results.violation {
        return Some(format!("the program has undefined behavior: {violation}"));
    }
    if let Some((run, previous)) = results.find_first_difference() {
        let [actual, expected] = describe_difference([&run.execution, &previous.execution]);
        let pass = unit.format_pass_label(run.pass);
        return Some(format!("the first pass that differs is {pass}: {actual}, instead of {expected}"));
    }
    let (first, reason) =
        results.iter_unchecked().next().filter(|_| results.get_verdict() == RunVerdict::Incomplete)?;
    let pass = unit.format_pass_label(first.pass);
    Some(match (results.iter_unchecked().count(), results.runs.len()) {
        _ if first.execution.result.is_ok() => format!("unchecked: at pass {pass}, {reason}"),
        (_, 1) => format!("unchecked: pass {pass} could not be evaluated"),
        (count, total) => format!("unchecked: {count} of {total} passes could not be evaluated, starting with {pass}"),
    })
}
