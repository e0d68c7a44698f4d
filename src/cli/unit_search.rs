//! Finds the unit of a project that defines the function of `-f`, from compilations that write few dumps.

use anyhow::Result;
use itertools::Itertools;

use super::progress;
use super::project::{ProjectRunner, UnitTask};
use crate::driver::{Project, ProjectUnit};
use crate::report::{FunctionRecord, Output};
use crate::session::{LookupError, Query, Session, find_similar_names, is_unit_named};
use crate::syntax::function_name::extract_bare_name;

/// The `functions` command shares the cached lists.
pub const FUNCTION_LIST_KEY: &str = "functions";

pub fn list_function_records(session: &Session, _: &mut Output) -> Result<Vec<FunctionRecord>> {
    Ok(progress::run_with_spinner("indexing", || session.list_functions()).iter().map(FunctionRecord::new).collect())
}

pub fn find_defining_unit<'p>(
    project: &'p Project,
    name: &str,
    runner: &mut ProjectRunner,
    out: &mut Output,
) -> Result<&'p ProjectUnit> {
    let (units, function_name) = select_by_prefix(project, name).unwrap_or((project.units.iter().collect(), name));
    if let [unit] = units[..] {
        return Ok(unit);
    }
    let query = &Query::Functions;
    let task = UnitTask { cache_key: &format!("{FUNCTION_LIST_KEY:?}"), query, analyze: list_function_records };
    let records = runner.run_task(&units, &task, out)?;
    let identifier = extract_identifier(function_name);
    let may_match = |record: &&FunctionRecord| {
        record.symbol.as_deref() == Some(function_name) || extract_identifier(&record.function) == identifier
    };
    let unit_names = records.iter().filter(may_match).map(|record| &record.unit).dedup().collect_vec();
    let units = units.into_iter().filter(|unit| unit_names.contains(&&unit.name)).collect_vec();
    if let [unit] = units[..] {
        return Ok(unit);
    }

    // Only a session resolves scopes and parameter types.
    let analyze = |session: &Session, _: &mut Output| {
        Ok(session.find_matching_functions(function_name).iter().map(FunctionRecord::new).collect_vec())
    };
    let task = UnitTask { cache_key: &format!("find {function_name}"), query, analyze };
    let mut matches = runner.run_task(&units, &task, out)?;
    // A whole name takes precedence over the end of a qualified one.
    if matches.iter().any(|record| record.function == function_name) {
        matches.retain(|record| record.function == function_name);
    }
    let unit_name = matches.iter().map(|record| &record.unit).all_equal_value().ok();
    if let Some(unit) = units.into_iter().find(|unit| Some(&unit.name) == unit_name) {
        return Ok(unit);
    }
    let is_ambiguous = !matches.is_empty();
    let candidates =
        if is_ambiguous { matches } else { find_similar_names(&identifier, records, |it| it.function.clone()) };
    let format_key = |it: FunctionRecord| format!("{}:{}", it.unit, it.symbol.unwrap_or(it.function));
    Err(LookupError::for_function(name, is_ambiguous, candidates.into_iter().map(format_key).collect()).into())
}

/// Splits `UNIT:NAME` into the units that UNIT matches, and NAME.
fn select_by_prefix<'p, 'n>(project: &'p Project, name: &'n str) -> Option<(Vec<&'p ProjectUnit>, &'n str)> {
    let (prefix, function_name) = name.split_once(':').filter(|(_, rest)| !rest.starts_with(':'))?;
    let units = match project.units.iter().find(|unit| unit.name == prefix) {
        Some(exact) => vec![exact],
        None => project.units.iter().filter(|unit| is_unit_named(&unit.name, prefix)).collect(),
    };
    (!units.is_empty()).then_some((units, function_name))
}

/// The name without scopes and types.
fn extract_identifier(name: &str) -> String {
    extract_bare_name(name).rsplit("::").next().unwrap_or_default().to_owned()
}
