//! The `grep` command.

use std::io;

use anyhow::{Result, anyhow};
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::invocation::Invocation;
use super::project::Summary;
use super::{CommandStatus, args, progress};
use crate::report::{GrepReport, Output};
use crate::session::grep::{CodePattern, MatchSummaries, SectionMatches};
use crate::session::{LookupError, PassId, Session, Unit};

/// In increasing precedence over the outcomes of other units.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum SearchOutcome {
    #[default]
    NoCode,
    /// Holds the message of the error.
    UnknownPass(String),
    NoMatch,
    Match,
}

impl Summary for SearchOutcome {
    fn merge(&mut self, next: SearchOutcome) {
        *self = std::mem::take(self).max(next);
    }
}

pub fn run_grep(args: &args::GrepArgs, out: &mut Output) -> Result<CommandStatus> {
    // An error in the pattern is reported before any source is compiled.
    let pattern = build_pattern(args)?;
    let invocation =
        Invocation::new(&args.input, args, args.to_query()).with_batch(args.batch).with_function(&args.function);
    let search = |session: &Session, out: &mut Output| search_session(args, &pattern, session, out);
    invocation.run_with_conclusion(out, search, |outcome, _, _| match outcome {
        SearchOutcome::UnknownPass(message) => Err(anyhow!(message)),
        outcome => Ok(CommandStatus::from_failure(outcome != SearchOutcome::Match)),
    })
}

fn build_pattern(args: &args::GrepArgs) -> Result<CodePattern> {
    let pattern = if args.fixed_strings { regex::escape(&args.pattern) } else { args.pattern.clone() };
    CodePattern::new(&pattern, args.ignore_case).map_err(|error| {
        anyhow!("{error}\nEscape the character with a backslash, or add -F to match the text literally.")
    })
}

fn search_session(
    args: &args::GrepArgs,
    pattern: &CodePattern,
    session: &Session,
    out: &mut Output,
) -> Result<SearchOutcome> {
    let function = args.function.as_ref().map(|name| session.find_function(name)).transpose()?;
    let units = function.as_ref().map_or(session.units(), |function| std::slice::from_ref(function.unit()));
    let dumps = match select_dumps(session, units, args.pass.as_deref()) {
        Ok(dumps) => dumps,
        Err(error) => return Ok(SearchOutcome::UnknownPass(error.to_string())),
    };
    let is_subset = args.batch.shard.is_some() || args.input.find_database().is_some();
    let shows_unit = units.len() > 1 || (is_subset && function.is_none());
    let report = GrepReport { pattern, is_json: args.json, shows_unit };
    let (mut summaries, mut has_match) = (MatchSummaries::default(), false);
    progress::run_with_bar("searching", dumps.len(), |progress| -> io::Result<()> {
        let mut deliver = |matches: SectionMatches| {
            has_match = true;
            if args.summary {
                summaries.add_matches(&matches);
                return Ok(());
            }
            progress.suspend(|| report.print_matches(out, &matches))
        };
        match &function {
            Some(function) => {
                Session::grep_function(function, &dumps.iter().map(|&(_, pass)| pass).collect_vec(), pattern, deliver)
            }
            None => Session::grep_dumps(&dumps, pattern, |matches| {
                progress.inc(u64::from(matches.is_none()));
                matches.map_or(Ok(()), &mut deliver)
            }),
        }
    })?;
    report.print_summaries(out, summaries.as_slice())?;
    Ok(if has_match { SearchOutcome::Match } else { SearchOutcome::NoMatch })
}

/// A named pass is an error only if no unit has it.
fn select_dumps<'u>(
    session: &Session,
    units: &'u [Unit],
    pass_name: Option<&str>,
) -> Result<Vec<(&'u Unit, PassId)>, LookupError> {
    let list_passes = |unit: &'u Unit| Session::list_searchable_passes(unit).into_iter().map(move |pass| (unit, pass));
    // The first use of a unit reads the metadata of all its files.
    let Some(name) = pass_name else {
        return Ok(match units {
            [only] => list_passes(only).collect(),
            _ => units.par_iter().flat_map_iter(list_passes).collect(),
        });
    };
    let (dumps, errors): (Vec<_>, Vec<_>) =
        units.iter().map(|unit| session.find_pass(unit, name).map(|pass| (unit, pass))).partition_result();
    match errors.into_iter().next() {
        Some(error) if dumps.is_empty() => Err(error),
        _ => Ok(dumps.into_iter().filter(|&(unit, pass)| list_passes(unit).any(|(_, other)| other == pass)).collect()),
    }
}
