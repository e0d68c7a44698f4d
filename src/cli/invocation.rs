//! Runs a command on its input, which is either one session or the units of a project.

use std::fmt::Debug;

use anyhow::{Result, bail};
use itertools::Itertools;

use super::args::{BatchArgs, InputArgs};
use super::project::{ProjectRunner, Summary, UnitTask};
use super::status::CommandStatus;
use super::unit_search::find_defining_unit;
use crate::driver::Project;
use crate::report::{self, Output};
use crate::session::{Query, Session};

/// The limit on the names in one message.
const MAX_LISTED_NAMES: usize = 8;

pub struct Invocation<'a> {
    input: &'a InputArgs,
    batch: BatchArgs,
    /// The value of `-f`.
    function: Option<&'a str>,
    query: Query,
    cache_key: String,
}

impl<'a> Invocation<'a> {
    /// `options` has the command and every option that affects a unit's result. It may contain `input`.
    pub fn new(input: &'a InputArgs, options: &impl Debug, query: Query) -> Invocation<'a> {
        let cache_key = format!("{options:?}").replace(&format!("{input:?}"), "");
        Invocation { input, batch: BatchArgs::default(), function: None, query, cache_key }
    }

    pub fn with_batch(self, batch: BatchArgs) -> Invocation<'a> {
        Invocation { batch, cache_key: self.cache_key.replace(&format!("{batch:?}"), ""), ..self }
    }

    /// In a project, only the unit that defines `function` is compiled for the query.
    pub fn with_function(self, function: impl Into<Option<&'a String>>) -> Invocation<'a> {
        Invocation { function: function.into().map(String::as_str), ..self }
    }

    /// Runs a `command` that has no conclusion. The status is the worst of any unit.
    pub fn run(
        &self,
        out: &mut Output,
        command: impl Fn(&Session, &mut Output) -> Result<CommandStatus> + Sync,
    ) -> Result<CommandStatus> {
        self.run_with_conclusion(out, command, |status, _, _| Ok(status))
    }

    /// Runs `analyze` on the session, or on that of each unit, and then `conclude` with the names of the units that
    /// failed. If one did, the result is an error.
    pub fn run_with_conclusion<S: Summary>(
        &self,
        out: &mut Output,
        analyze: impl Fn(&Session, &mut Output) -> Result<S> + Sync,
        conclude: impl FnOnce(S, &[String], &mut Output) -> Result<CommandStatus>,
    ) -> Result<CommandStatus> {
        if self.function.is_some() && self.batch.shard.is_some() {
            bail!("-f selects one unit, so --shard has nothing to divide\nDrop one of the two.");
        }
        if let Some(project) = self.input.open_project()? {
            return self.run_on_project(&project, out, analyze, conclude);
        }
        self.input.print_project_hint();
        self.input.run_with_session(&self.query, |session| {
            let range = self.batch.select_range(session.units().len());
            let Some(session) = session.select_units(range) else { return report_empty_shard(out) };
            let status = analyze(&session, out).and_then(|summary| conclude(summary, &[], out));
            out.flush()?;
            session.collect_warnings().iter().for_each(|warning| out.print_message(warning));
            status
        })
    }

    fn run_on_project<S: Summary>(
        &self,
        project: &Project,
        out: &mut Output,
        analyze: impl Fn(&Session, &mut Output) -> Result<S> + Sync,
        conclude: impl FnOnce(S, &[String], &mut Output) -> Result<CommandStatus>,
    ) -> Result<CommandStatus> {
        let mut runner = ProjectRunner::new(self.batch.count_workers())?;
        let units = match self.function {
            Some(name) => vec![find_defining_unit(project, name, &mut runner, out)?],
            None => project.units[self.batch.select_range(project.units.len())].iter().collect(),
        };
        if units.is_empty() {
            return report_empty_shard(out);
        }
        if !project.skipped_sources.is_empty() && self.function.is_none() {
            let names = project.skipped_sources.iter().map(|path| path.file_name().unwrap_or_default().display());
            out.print_message(&format!("skipped the sources for which GCC writes no dumps: {}", format_names(names)));
        }
        let task = UnitTask { cache_key: &self.cache_key, query: &self.query, analyze };
        let summary = runner.run_task(&units, &task, out)?;
        let failed_units = &runner.failed_units;
        let has_result = units.iter().any(|unit| !failed_units.contains(&unit.name));
        let status = if has_result { conclude(summary, failed_units, out) } else { Ok(CommandStatus::Incomplete) };
        if failed_units.is_empty() {
            return status;
        }
        if let Err(error) = status {
            out.print_message(&format!("{error:#}"));
        }
        let (count, names) = (report::format_count(failed_units.len(), "unit"), format_names(failed_units.iter()));
        bail!("the results omit {count} that failed: {names}\nFix the errors above, and run this again.")
    }
}

fn report_empty_shard(out: &mut Output) -> Result<CommandStatus> {
    out.print_message("this shard is empty, because there are fewer units than shards");
    Ok(CommandStatus::Success)
}

fn format_names(mut names: impl ExactSizeIterator<Item = impl std::fmt::Display>) -> String {
    let listed = names.by_ref().take(MAX_LISTED_NAMES).join(", ");
    if names.len() == 0 { listed } else { format!("{listed} and {} more", names.len()) }
}
