//! Chooses the function and passes of the first frame.

use std::cell::Cell;
use std::cmp::Reverse;
use std::path::Path;

use itertools::Itertools;
use rayon::prelude::*;

use super::summary::find_header_name;
use crate::database::{Function, PassId, Unit, is_large_tree, open_first_unit, open_named_unit};
use crate::findings::Finding;
use crate::session::facade::Session;
use crate::session::function_list::{is_library_function, is_probe_unit};
use crate::syntax::{ItemKind, Level};

/// Findings are detected before the first frame for a function with at most this much optimized GIMPLE.
const MAX_EAGER_FUNCTION_BYTES: u64 = 4 << 10;
/// In a unit with more GIMPLE than this, indexing the dumps for findings would delay the first frame.
const MAX_EAGER_UNIT_BYTES: u64 = 64 << 10;
/// How many functions are examined to choose the initial one.
const MAX_INITIAL_CANDIDATES: usize = 24;
/// A unit with more dump text than this has megabytes of source, which is worth prefetching.
const MIN_PREFETCH_UNIT_BYTES: u64 = 1 << 30;

pub struct InitialView {
    pub function: Function,
    /// The pass for each of GENERIC, GIMPLE and RTL.
    pub passes: [Option<PassId>; 3],
    pub warnings: Vec<String>,
    /// Whether the findings are cheap enough to detect before the first frame.
    pub explains_eagerly: bool,
}

impl Session {
    /// Opens the directory `root` for the first frame. Only the unit of `function`, which is `UNIT:NAME`, or else the first
    /// unit is searched for. `None` if that does not find a function, or if `root` is small.
    pub fn open_lazily(root: &Path, function: Option<&str>) -> Option<Session> {
        if !is_large_tree(root) {
            return None;
        }
        let Some(name) = function else {
            let unit = open_first_unit(root, &|unit| !is_probe_unit(unit) && !unit.functions().is_empty())?;
            return Some(Session::open_around(root, unit));
        };
        let (unit_name, key) = name.split_once(':').filter(|(_, key)| !key.starts_with(':'))?;
        let unit = open_named_unit(root, unit_name).filter(|unit| unit.find_function(key).is_some())?;
        Some(Session::open_around(root, unit))
    }

    /// Starts reading the source of a single large unit, which takes as long as indexing its functions.
    pub fn prefetch_source(&self) {
        if let Some(unit) = self.first_unit().or_else(|| self.units().iter().exactly_one().ok())
            && unit.passes().iter().map(|pass| pass.byte_count()).sum::<u64>() > MIN_PREFETCH_UNIT_BYTES
        {
            let unit = unit.clone();
            std::thread::spawn(move || unit.resolve_main_source());
        }
    }

    /// Chooses, among the user's own functions, one that differs from the `other` build, or else the one with the most
    /// kinds of finding. Falls back to the largest function of the first unit where that would be slow.
    pub fn choose_initial_function(&self, other: Option<&Session>) -> Option<Function> {
        let units = self.first_unit().map_or_else(|| self.units(), std::slice::from_ref);
        let units = units.iter().sorted_by_key(|unit| is_probe_unit(unit));
        let functions = select_own_functions(units.map(Unit::functions).find(|functions| !functions.is_empty())?);
        let largest = functions.iter().min_by_key(|function| Reverse(function.byte_count())).cloned();
        let candidates = functions.iter().take(MAX_INITIAL_CANDIDATES);
        let candidates: Vec<&Function> = candidates.filter(|function| self.is_cheap_to_explain(function)).collect();
        if let Some(other) = other {
            let differs = |function: &&Function| self.describe_divergence(function, other).is_some();
            return candidates.into_par_iter().find_first(differs).cloned().or(largest);
        }
        let compute_rank = |(index, function): (usize, &Function)| {
            let findings = self.detect_findings(function);
            let kinds = findings.iter().filter(|finding| !is_header_finding(finding)).map(Finding::kind).unique();
            (findings.iter().any(Finding::is_refuted), kinds.clone().count(), kinds.max(), Reverse(index))
        };
        let (_, kind_count, _, Reverse(best_index)) =
            candidates.par_iter().copied().enumerate().map(compute_rank).max().unwrap_or_default();
        if kind_count > 0 { Some(candidates[best_index].clone()) } else { largest }
    }

    /// Selects the last GENERIC pass, and the passes before and after expansion: the last GIMPLE and the first RTL.
    pub fn build_initial_view(&self, function: Function) -> InitialView {
        let (unit, has_function) = (function.unit(), |&pass: &PassId| function.is_in(pass));
        let find_last = |level| unit.iter_pipeline_at(level).rfind(has_function);
        let first_rtl = unit.iter_pipeline_at(Level::Rtl).chain(unit.iter_pipeline_at(Level::Asm)).find(has_function);
        InitialView {
            passes: [find_last(Level::Generic).or(unit.find_raw_generic()), find_last(Level::Gimple), first_rtl],
            warnings: self.collect_warnings(),
            explains_eagerly: self.is_cheap_to_explain(&function),
            function,
        }
    }

    /// Findings read every dump of a unit, which takes longer than the rest of the first frame of a tree.
    fn is_cheap_to_explain(&self, function: &Function) -> bool {
        self.first_unit().is_none()
            && function.byte_count() <= MAX_EAGER_FUNCTION_BYTES
            && function.unit().functions().iter().map(Function::byte_count).sum::<u64>() <= MAX_EAGER_UNIT_BYTES
    }
}

/// Applies each preference that leaves some function.
fn select_own_functions(mut functions: Vec<Function>) -> Vec<Function> {
    let mut prefer = |is_preferred: &dyn Fn(&Function) -> bool| {
        let preferred = functions.iter().filter(|function| is_preferred(function)).cloned().collect_vec();
        if !preferred.is_empty() {
            functions = preferred;
        }
    };
    prefer(&|function| function.byte_count() > 0);
    prefer(&|function| !is_library_function(function));
    // Only C++ emits many functions from headers. The others would not repay reading a dump for each.
    let remaining_count = Cell::new(MAX_INITIAL_CANDIDATES);
    prefer(&|function| {
        function.symbol().is_none_or(|symbol| !symbol.starts_with("_Z"))
            || remaining_count.replace(remaining_count.get().saturating_sub(1)) > 0 && !is_defined_in_header(function)
    });
    functions
}

/// Tests the function's first located statement before inlining.
fn is_defined_in_header(function: &Function) -> bool {
    let mut passes = function.unit().iter_pipeline_at(Level::Gimple);
    let dump = passes.find(|&pass| function.unit().pass(pass).name == "cfg").and_then(|pass| function.get_dump(pass));
    let location =
        dump.and_then(|dump| dump.iter_item_ids(ItemKind::Code).find_map(|item_id| dump.get_location(item_id)));
    location.as_ref().and_then(find_header_name).is_some()
}

/// Whether `finding` is about code that was inlined from a header, which is no place to start reading.
pub fn is_header_finding(finding: &Finding) -> bool {
    finding.location.as_ref().and_then(find_header_name).is_some() && !finding.is_refuted()
}
