//! Resolves a function or pass name from the command line, and suggests similar names on failure.

use std::fmt;

use itertools::Itertools;

use super::facade::Session;
use crate::database::{DumpFormat, Function, Pass, PassId, Unit};

const MAX_CANDIDATES: usize = 12;
const MAX_SUGGESTIONS: usize = 5;

#[derive(Debug, thiserror::Error)]
pub struct LookupError {
    /// `function` or `pass`.
    entity: &'static str,
    name: String,
    is_ambiguous: bool,
    /// Each starts with a name that resolves.
    pub candidates: Vec<String>,
    /// The command that lists all names.
    hint: &'static str,
}

impl LookupError {
    pub fn for_function(name: &str, is_ambiguous: bool, candidates: Vec<String>) -> LookupError {
        let hint = "`dumpview functions` lists them all.";
        LookupError { entity: "function", name: name.to_owned(), is_ambiguous, candidates, hint }
    }
}

impl fmt::Display for LookupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let LookupError { entity, name, candidates, hint, .. } = self;
        match (self.is_ambiguous, candidates.is_empty()) {
            (true, _) => write!(f, "more than one {entity} is named `{name}`. Which one?")?,
            (false, false) => write!(f, "no {entity} is named `{name}`. The nearest are:")?,
            (false, true) => write!(f, "no {entity} is named `{name}`")?,
        }
        candidates.iter().take(MAX_CANDIDATES).try_for_each(|candidate| write!(f, "\n  {candidate}"))?;
        if candidates.len() > MAX_CANDIDATES {
            write!(f, "\n  and {} more", candidates.len() - MAX_CANDIDATES)?;
        }
        write!(f, "\n{hint}")
    }
}

impl Session {
    /// Resolves a name, a symbol or `UNIT:NAME` to exactly one function.
    pub fn find_function(&self, name: &str) -> Result<Function, LookupError> {
        let (is_ambiguous, candidates) = match self.find_matching_functions(name).into_iter().exactly_one() {
            Ok(function) => return Ok(function),
            Err(matches) if matches.len() > 1 => (true, matches.collect()),
            Err(_) => (
                false,
                find_similar_names(name.rsplit(':').next().unwrap_or(name), self.list_functions(), Function::bare_name),
            ),
        };
        let candidates = candidates.iter().map(|function| self.format_candidate(function)).collect();
        Err(LookupError::for_function(name, is_ambiguous, candidates))
    }

    /// Returns every function that `name` matches.
    pub fn find_matching_functions(&self, name: &str) -> Vec<Function> {
        for (colon, _) in name.match_indices(':') {
            let units = self.find_matching_units(&name[..colon]);
            let matched =
                filter_best_matches(&name[colon + 1..], units.into_iter().flat_map(Unit::functions).collect());
            if !matched.is_empty() {
                return matched;
            }
        }
        filter_best_matches(name, self.list_functions())
    }

    /// Prefers the unit whose whole name is `name`.
    fn find_matching_units(&self, name: &str) -> Vec<&Unit> {
        if let Some(unit) = self.first_unit().filter(|unit| unit.name() == name) {
            return vec![unit];
        }
        match self.units().iter().find(|unit| unit.name() == name) {
            Some(exact) => vec![exact],
            None => self.units().iter().filter(|unit| is_unit_named(unit.name(), name)).collect(),
        }
    }

    /// Formats a value of `-f` that resolves to `function`.
    pub fn format_function_key(&self, function: &Function) -> String {
        match self.units() {
            [_] => function.key().to_owned(),
            _ => format!("{}:{}", function.unit().name(), function.key()),
        }
    }

    fn format_candidate(&self, function: &Function) -> String {
        let (key, label) = (self.format_function_key(function), function.label());
        if label == function.key() { key } else { format!("{key}  ({label})") }
    }

    /// Resolves `expand`, `rtl:pre` or `143t.pre` to exactly one pass.
    pub fn find_pass(&self, unit: &Unit, name: &str) -> Result<PassId, LookupError> {
        let mut matches = unit.pass_ids().filter(|&pass| is_named(unit.pass(pass), name)).collect_vec();
        if matches.iter().any(|&pass| unit.pass(pass).format != DumpFormat::Report) {
            matches.retain(|&pass| unit.pass(pass).format != DumpFormat::Report);
        }
        let (is_ambiguous, candidates) = match matches[..] {
            [pass] => return Ok(pass),
            [] => {
                let bare_name = name.rsplit([':', '.']).next().unwrap_or(name);
                (false, find_similar_names(bare_name, unit.pass_ids().collect(), |&pass| unit.pass(pass).name.clone()))
            }
            _ => (true, matches),
        };
        let format_pass =
            |&pass: &PassId| format!("{}  ({})", unit.format_pass_label(pass), unit.pass(pass).numbered_name());
        let candidates = candidates.iter().map(format_pass).collect();
        let hint = "`dumpview passes --all -f FUNCTION` lists them all.";
        Err(LookupError { entity: "pass", name: name.to_owned(), is_ambiguous, candidates, hint })
    }
}

/// Whether `name` is the trailing path components of `unit_name`, with or without the file extension.
pub fn is_unit_named(unit_name: &str, name: &str) -> bool {
    let has_suffix = |path: &str| path.strip_suffix(name).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'));
    has_suffix(unit_name) || unit_name.rsplit_once('.').is_some_and(|(stem, _)| has_suffix(stem))
}

fn is_named(pass: &Pass, name: &str) -> bool {
    match name.split_once(':') {
        Some((kind, name)) => name == pass.name && (kind == pass.family.to_string() || kind == pass.level.to_string()),
        // `compile` pads the number with a zero to avoid overwriting a modified dump.
        None => {
            name == pass.name
                || [pass.tag.as_str(), &pass.numbered_name()]
                    .iter()
                    .any(|tag| tag.trim_start_matches('0') == name.trim_start_matches('0'))
        }
    }
}

/// Keeps the functions that match `name` under the strictest rule that matches any.
fn filter_best_matches(name: &str, functions: Vec<Function>) -> Vec<Function> {
    // An exact symbol takes precedence over an equal name, but only within its own unit.
    let has_name = |function: &Function| {
        function.name() == name
            && function.unit().find_function(name).is_none_or(|matched| matched.symbol() != Some(name))
    };
    let strip_spaces = |text: &str| text.replace(' ', "");
    let rules: [&dyn Fn(&Function) -> bool; 5] = [
        &|function| function.symbol() == Some(name) || has_name(function),
        &|function| strip_spaces(&function.label()) == strip_spaces(name),
        &|function| function.bare_name() == name,
        &|function| function.bare_name().strip_suffix(name).is_some_and(|scope| scope.ends_with("::")),
        &|function| {
            name.contains(['<', '('])
                && iter_abbreviations(function).any(|abbreviation| strip_spaces(&abbreviation) == strip_spaces(name))
        },
    ];
    let filter_matches =
        |rule: &&dyn Fn(&Function) -> bool| functions.iter().filter(|&function| rule(function)).cloned().collect_vec();
    rules.iter().map(filter_matches).find(|matches| !matches.is_empty()).unwrap_or_default()
}

/// Iterates over the C++ spellings of `function`, omitting any of the return type, outer scopes and parameters.
fn iter_abbreviations(function: &Function) -> impl Iterator<Item = String> {
    let label = function.label();
    let without_parameters = label.rsplit_once('(').map_or("", |(name, _)| name).to_owned();
    [function.name().to_owned(), without_parameters, label].into_iter().flat_map(|spelling| {
        let starts = spelling.match_indices([':', ' ']).map(|(index, _)| index + 1).chain([0]);
        starts.map(|start| spelling[start..].to_owned()).collect_vec()
    })
}

/// Returns the items whose names are most similar to `query`, or all items if there are only a few.
pub fn find_similar_names<T>(query: &str, items: Vec<T>, get_name: impl Fn(&T) -> String) -> Vec<T> {
    let query = query.to_lowercase();
    let min_score = if items.len() <= MAX_SUGGESTIONS { 0.0 } else { 0.6 };
    let scored = items.into_iter().map(|item| {
        let name = get_name(&item).to_lowercase();
        (strsim::jaro_winkler(&query, &name) + f64::from(name.contains(&query)), item)
    });
    let similar = scored.filter(|(score, _)| *score >= min_score).sorted_by(|a, b| b.0.total_cmp(&a.0));
    similar.take(MAX_SUGGESTIONS).map(|(_, item)| item).collect()
}
