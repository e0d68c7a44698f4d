//! `explain`: the findings of many functions, computed in parallel and printed in order.

use anyhow::{Result, bail};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::filters::DenyRule;
use super::invocation::Invocation;
use super::project::Summary;
use super::{CommandStatus, allocator, args, progress};
use crate::findings::render::render_title;
use crate::findings::{Finding, Kind, list_required_dumps};
use crate::report::{self, FindingsDigest, FindingsReport, Output};
use crate::session::{Function, HistoryEntry, Session, map_ordered, run_in_cache_scope};
use crate::text::Location;

/// The limit on the denied findings that are listed on standard error.
const MAX_LISTED_DENIALS: usize = 50;

/// What a worker thread computes for one function.
struct FunctionResult {
    function: Function,
    /// The findings that the options select.
    findings: Vec<Finding>,
    /// Those of them that are printed in full.
    report: FindingsReport,
    history: Option<(Location, Vec<HistoryEntry>)>,
    denials: Vec<String>,
}

/// What the conclusion needs of each unit.
#[derive(Default, Serialize, Deserialize)]
struct ExplainSummary {
    digest: FindingsDigest,
    denials: Vec<String>,
    finding_count: usize,
    refuted_count: usize,
    /// Whether some unit has the file of `--line`.
    has_line_file: bool,
}

impl Summary for ExplainSummary {
    fn merge(&mut self, next: ExplainSummary) {
        self.digest.merge(next.digest);
        self.denials.extend(next.denials);
        self.finding_count += next.finding_count;
        self.refuted_count += next.refuted_count;
        self.has_line_file |= next.has_line_file;
    }
}

pub fn run_explain(args: &args::ExplainArgs, out: &mut Output) -> Result<CommandStatus> {
    allocator::unmap_large_blocks();
    let invocation =
        Invocation::new(&args.input, args, args.to_query()).with_batch(args.batch).with_function(&args.function);
    invocation.run_with_conclusion(
        out,
        |session, out| explain_session(args, session, out),
        |summary, _, out| print_conclusion(args, summary, out),
    )
}

fn explain_session(args: &args::ExplainArgs, session: &Session, out: &mut Output) -> Result<ExplainSummary> {
    let functions = match &args.function {
        Some(name) => vec![session.find_function(name)?],
        None => progress::run_with_spinner("indexing", || session.list_functions()),
    };
    let file_filter = args.line.as_ref().filter(|filter| filter.file.is_some());
    let has_line_file = file_filter.is_none_or(|filter| session.has_source_file(|path| filter.matches_file(path)));
    let mut summary = ExplainSummary { has_line_file, ..ExplainSummary::default() };
    if !has_line_file {
        return Ok(summary);
    }
    check_required_dumps(&args.deny, &functions)?;
    let is_grouped = !args.json && !args.all && args.function.is_none() && args.line.is_none();
    let explain = |function: &Function| explain_function(args, session, function, is_grouped);
    // After a single function, freeing the cache would only delay the exit.
    let explain = |function: &Function| match functions.len() {
        1 => explain(function),
        _ => run_in_cache_scope(|| explain(function)),
    };
    progress::run_with_bar("explaining", functions.len(), |progress| {
        map_ordered(&functions, explain, |result| {
            progress.inc(1);
            summary.finding_count += result.findings.len();
            summary.refuted_count += result.findings.iter().filter(|finding| finding.is_refuted()).count();
            summary.denials.extend(result.denials);
            if is_grouped {
                summary.digest.add_findings(&result.function, &result.findings);
            }
            progress.suspend(|| {
                result.report.print(out)?;
                if let Some((location, changes)) = result.history {
                    report::print_history(out, &result.function, &location, &changes)?;
                }
                out.flush_if_terminal()
            })
        })
    })?;
    Ok(summary)
}

fn print_conclusion(args: &args::ExplainArgs, summary: ExplainSummary, out: &mut Output) -> Result<CommandStatus> {
    let ExplainSummary { digest, denials, finding_count, refuted_count, has_line_file } = summary;
    if let Some(file) = args.line.as_ref().and_then(|filter| filter.file.as_ref()).filter(|_| !has_line_file) {
        bail!("--line: no unit has a source file `{}`; name a compiled file or one of its headers", file.display());
    }
    digest.print(out, !args.kind.is_empty())?;
    out.flush()?;
    if finding_count == 0 && !args.json && denials.is_empty() {
        report::print_message("no findings");
    } else if refuted_count > 0 {
        report::print_message(&format!("{refuted_count} of {finding_count} findings refuted"));
    }
    denials.iter().take(MAX_LISTED_DENIALS).for_each(|denial| report::print_message(denial));
    if denials.len() > MAX_LISTED_DENIALS {
        report::print_message(&format!("{} more findings denied", denials.len() - MAX_LISTED_DENIALS));
    }
    Ok(CommandStatus::from_failure(refuted_count > 0 || !denials.is_empty()))
}

fn explain_function(
    args: &args::ExplainArgs,
    session: &Session,
    function: &Function,
    is_grouped: bool,
) -> FunctionResult {
    let printed_kinds = if args.kind.is_empty() { Kind::VARIANTS } else { &args.kind };
    let kinds = printed_kinds.iter().copied().chain(args.deny.iter().map(|rule| rule.kind)).collect_vec();
    let is_on_line =
        |location: Option<&Location>| args.line.as_ref().is_none_or(|line| location.is_some_and(|it| line.matches(it)));
    let mut findings = session.detect_findings_of_kinds(function, &kinds);
    findings.retain(|finding| is_on_line(finding.location.as_ref()));
    let denials = findings.iter().filter_map(|finding| describe_denial(&args.deny, function, finding)).collect();
    findings.retain(|finding| printed_kinds.contains(&finding.kind()));
    let detailed = findings.iter().filter(|finding| !is_grouped || finding.is_refuted()).cloned().collect();
    let line = args.line.as_ref().filter(|_| !args.json);
    let history =
        line.and_then(|line| session.compute_line_history(function, line.line)).filter(|(at, _)| is_on_line(Some(at)));
    FunctionResult {
        function: function.clone(),
        findings,
        report: FindingsReport::new(function, detailed, args.json),
        history,
        denials,
    }
}

fn describe_denial(rules: &[DenyRule], function: &Function, finding: &Finding) -> Option<String> {
    let rule = rules.iter().find(|rule| rule.matches(finding))?;
    let position = finding.location.as_ref().map_or_else(|| function.unit().name().to_owned(), ToString::to_string);
    Some(format!("{position}: in {}: {} {} [{rule}]", function.name(), finding.kind(), render_title(finding)))
}

/// A gate must not pass because the dumps that would fail it are missing.
fn check_required_dumps(rules: &[DenyRule], functions: &[Function]) -> Result<()> {
    let compiled = functions.iter().filter(|function| !rules.is_empty() && function.symbol().is_some());
    for (unit, rule) in compiled.map(Function::unit).dedup().cartesian_product(rules) {
        let missing = list_required_dumps(rule.kind).iter().filter(|dumps| !dumps.is_met_by(unit)).join(" ");
        if !missing.is_empty() && unit.manifest().is_none_or(|manifest| manifest.failed) {
            bail!("cannot check `{rule}`: {} lacks dumps; compile it with {missing}", unit.name());
        }
    }
    Ok(())
}

/// Replaces the viewer when standard output is not a terminal.
pub fn explain_without_terminal(view: &args::ViewArgs, out: &mut Output) -> Result<CommandStatus> {
    let (input, function, (kind, deny, batch)) = (view.input.clone(), view.function.clone(), Default::default());
    let args = args::ExplainArgs { input, function, kind, line: None, all: false, deny, batch, json: false };
    run_explain(&args, out)
}
