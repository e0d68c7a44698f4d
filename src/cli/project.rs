//! Runs a command on each unit of a project: in parallel, through the result cache, and with its output in order.

use std::env;

use anyhow::{Result, anyhow};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::input::{NoFunctions, load_unit};
use super::progress;
use super::status::CommandStatus;
use crate::driver::{Compilation, ProjectUnit, ResultCache};
use crate::parallel::map_ordered_with_workers;
use crate::report::{self, CapturedOutput, Output};
use crate::session::{Query, Session};

const CACHE_LIMIT_VARIABLE: &str = "DUMPVIEW_CACHE_MB";
const DEFAULT_CACHE_MEGABYTES: u32 = 256;

/// What a command keeps of each unit for its conclusion.
pub trait Summary: Default + Send + Serialize + DeserializeOwned {
    /// Adds the summary of the next unit.
    fn merge(&mut self, next: Self);
}

impl<T: Send + Serialize + DeserializeOwned> Summary for Vec<T> {
    fn merge(&mut self, next: Vec<T>) {
        self.extend(next);
    }
}

impl Summary for CommandStatus {
    fn merge(&mut self, next: CommandStatus) {
        if *self != CommandStatus::Failure && next != CommandStatus::Success {
            *self = next;
        }
    }
}

pub struct ProjectRunner {
    cache: Option<ResultCache>,
    worker_count: usize,
    /// The units that could not be compiled or analyzed. Each has been reported.
    pub failed_units: Vec<String>,
}

/// The work on one unit.
pub struct UnitTask<'a, F> {
    /// Identifies `analyze`, with every option that affects it.
    pub cache_key: &'a str,
    pub query: &'a Query,
    pub analyze: F,
}

#[derive(Default, Serialize, Deserialize)]
struct UnitResult<S> {
    output: CapturedOutput,
    summary: S,
}

struct UnitFailure {
    /// The compiler's own.
    diagnostics: String,
    error: anyhow::Error,
    /// Whether the unit compiled, so that `error` is the command's.
    has_session: bool,
}

impl ProjectRunner {
    pub fn new(worker_count: usize) -> Result<ProjectRunner> {
        let megabytes = match env::var(CACHE_LIMIT_VARIABLE).ok().filter(|value| !value.is_empty()) {
            Some(value) => value.parse().map_err(|_| {
                anyhow!("{CACHE_LIMIT_VARIABLE} is `{value}`\nSet it to a number of megabytes, or to 0 for no cache.")
            })?,
            None => DEFAULT_CACHE_MEGABYTES,
        };
        let cache = ResultCache::open(u64::from(megabytes) * 1_000_000);
        Ok(ProjectRunner { cache, worker_count, failed_units: Vec::new() })
    }

    /// Prints the output of each unit, and returns their merged summaries. If there is only one unit, an error of the
    /// command is returned as it would be for a source file.
    pub fn run_task<S: Summary>(
        &mut self,
        units: &[&ProjectUnit],
        task: &UnitTask<impl Fn(&Session, &mut Output) -> Result<S> + Sync>,
        out: &mut Output,
    ) -> Result<S> {
        let (cache, format, mut total) = (self.cache.as_ref(), out.get_format(), S::default());
        progress::run_with_bar("compiling", units.len(), |progress| {
            let run_unit = |&unit: &&ProjectUnit| {
                let slot = cache.and_then(|cache| cache.find_slot(unit, (task.cache_key, format)));
                let result = slot.as_ref().and_then(|slot| slot.read()).map(Ok).unwrap_or_else(|| {
                    let (result, compilation) = task.compile_and_analyze(unit, Output::new_captured(format))?;
                    slot.inspect(|slot| _ = slot.write(&compilation, &result));
                    Ok(result)
                });
                progress.inc(1);
                (unit.name.clone(), result)
            };
            map_ordered_with_workers(self.worker_count, units, run_unit, |(name, result)| {
                progress.suspend(|| match result {
                    Ok(UnitResult { output, summary }) => {
                        total.merge(summary);
                        Ok(out.replay(&output)?)
                    }
                    Err(UnitFailure { error, has_session: true, .. }) if units.len() == 1 => Err(error),
                    Err(UnitFailure { diagnostics, error, .. }) => {
                        out.flush()?;
                        report::print_to_stderr(&diagnostics);
                        report::print_message(&format!("{name}: {error:#}"));
                        self.failed_units.push(name);
                        Ok(())
                    }
                })
            })
        })?;
        Ok(total)
    }
}

impl<S: Summary, F: Fn(&Session, &mut Output) -> Result<S>> UnitTask<'_, F> {
    /// The dumps exist only during this call.
    fn compile_and_analyze(
        &self,
        unit: &ProjectUnit,
        mut out: Output,
    ) -> Result<(UnitResult<S>, Compilation), UnitFailure> {
        let mut loaded = load_unit(unit, self.query, &|| false);
        if loaded.has_failed() {
            return Err(UnitFailure {
                diagnostics: loaded.collect_diagnostics(),
                error: anyhow!("compilation failed"),
                has_session: false,
            });
        }
        let has_session = loaded.session.is_ok();
        let summary = match loaded.session {
            Err(error) if error.is::<NoFunctions>() => Ok(S::default()),
            Err(error) => Err(error),
            Ok(session) if session.units().iter().all(|unit| unit.functions().is_empty()) => Ok(S::default()),
            Ok(session) => {
                let summary = (self.analyze)(&session, &mut out);
                session.collect_warnings().iter().for_each(|warning| out.print_message(warning));
                session.evict_cached_dumps();
                summary
            }
        };
        let summary = summary.map_err(|error| UnitFailure { diagnostics: String::new(), error, has_session })?;
        Ok((UnitResult { output: out.into_captured(), summary }, loaded.compilations.pop().unwrap_or_default()))
    }
}
