//! Links inlined code to the call that it replaced. The dumps give such code only the callee's lines.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::cache::{self, ByteSize};
use crate::correlate::{Link, Links};
use crate::database::{Function, PassId};
use crate::findings::{self, Finding, FindingDetail, Kind};
use crate::ir::Evidence;
use crate::text::Location;

/// The limit on the functions that are searched for one call.
const MAX_CALLEES: usize = 32;

/// Finds the calls in `function` through which the code at `origin` was inlined.
pub fn find_call_locations<'f>(function: &Function, findings: &'f [Finding], origin: &Location) -> Vec<&'f Location> {
    let origin = Location { column: None, ..origin.clone() };
    let calls =
        iter_inlined_calls(function, findings).filter(|(_, callee)| get_inlined_lines(callee).0.contains(&origin));
    calls.map(|(location, _)| location).collect()
}

/// Finds the items of `pass` that come from the functions that were inlined at `line`.
pub fn find_inlined_items(function: &Function, findings: &[Finding], line: &Location, pass: PassId) -> Vec<Link> {
    let (links, calls) = (Links::get(function), iter_inlined_calls(function, findings));
    let lines = calls
        .filter(|(location, _)| location.is_same_line(line))
        .flat_map(|(_, callee)| get_inlined_lines(&callee).0.clone());
    // Two inlined copies of one function have the same lines.
    lines
        .flat_map(|line| links.find_items_at(&line, pass))
        .map(|link| Link { evidence: Evidence::Inferred, ..link })
        .collect()
}

/// Builds what [`find_call_locations`] needs. It stays cached while the result is alive.
pub fn load_inlined_lines(function: &Function, findings: &[Finding]) -> impl Iterator<Item = Arc<InlinedLines>> {
    iter_inlined_calls(function, findings).map(|(_, callee)| get_inlined_lines(&callee))
}

fn iter_inlined_calls<'f>(
    function: &Function,
    findings: &'f [Finding],
) -> impl Iterator<Item = (&'f Location, Function)> {
    findings.iter().filter_map(move |finding| match &finding.detail {
        FindingDetail::Inline(verdict) if verdict.applied => Some((
            finding.location.as_ref()?,
            function.unit().find_function(&verdict.callee).filter(|it| it != function)?,
        )),
        _ => None,
    })
}

/// The lines of a callee, and of the functions that are inlined into it in turn.
pub struct InlinedLines(FxHashSet<Location>);

impl ByteSize for InlinedLines {
    fn byte_size(&self) -> usize {
        2 * size_of::<Location>() * self.0.len()
    }
}

/// Every move of the cursor asks for those of each inlined call.
fn get_inlined_lines(callee: &Function) -> Arc<InlinedLines> {
    cache::get_or_insert_with(callee.unit().to_cache_key(callee.key()), || InlinedLines(collect_lines(callee)))
}

fn collect_lines(callee: &Function) -> FxHashSet<Location> {
    let (mut pending, mut visited, mut lines) = (vec![callee.clone()], FxHashSet::default(), FxHashSet::default());
    while let Some(function) = pending.pop().filter(|_| visited.len() < MAX_CALLEES) {
        if !visited.insert(function.key().to_owned()) {
            continue;
        }
        let links = Links::get(&function);
        if let Some(definition) = links.get_definition() {
            let numbers = (0..definition.statements.len()).flat_map(|index| definition.get_line_range(index));
            lines.extend(numbers.map(|line| Location { file: definition.file.as_str().into(), line, column: None }));
        }
        let nested = findings::detect_findings(&function, links, &[Kind::Inline]);
        pending.extend(iter_inlined_calls(&function, &nested).map(|(_, callee)| callee));
    }
    lines
}
