//! Which passes changed a function.

use std::sync::Arc;

use itertools::Itertools;

use super::fingerprint::{Fingerprint, compute_fingerprint};
use crate::database::{DumpFormat, Function, PassId};
use crate::parallel::map_ordered;
use crate::syntax::FunctionDump;

/// Consecutive passes often print the same code. On two workers, one would wait for the other to hash it.
const PASSES_PER_TASK: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PassEffect {
    /// Includes the first dump of each level.
    Changed,
    Unchanged,
    /// The dump has the pass's log for the function, but no code.
    LogOnly,
    /// The position of the pass in the pipeline is unknown, so it has no predecessor to compare with.
    Unordered,
}

#[derive(Clone, Copy, Debug)]
pub struct TimelineStep {
    pub pass: PassId,
    pub effect: PassEffect,
}

#[derive(Clone, Debug, Default)]
pub struct Timeline {
    /// The passes whose dumps contain the function, in pipeline order.
    pub steps: Vec<TimelineStep>,
    /// The last pass that has the function, if later dumps lack it or the compilation failed.
    pub stops_after: Option<PassId>,
}

impl Timeline {
    pub fn iter_changed(&self) -> impl DoubleEndedIterator<Item = PassId> + '_ {
        self.steps.iter().filter(|step| step.effect == PassEffect::Changed).map(|step| step.pass)
    }

    pub fn get_effect(&self, pass: PassId) -> Option<PassEffect> {
        self.steps.iter().find(|step| step.pass == pass).map(|step| step.effect)
    }
}

/// Reads `function` from every dump. Returns `None` once `is_cancelled` returns true.
pub fn build_timeline(function: &Function, is_cancelled: &dyn Fn() -> bool) -> Option<Timeline> {
    let unit = function.unit();
    let passes: Vec<PassId> = unit.pass_ids().filter(|&pass| unit.pass(pass).format == DumpFormat::Code).collect();
    let read_pass =
        |&pass: &PassId| Some((pass, compute_fingerprint(unit.pass(pass).level, function.read_code_text(pass)?)));
    let read_passes = |passes: &&[PassId]| passes.iter().filter_map(read_pass).collect_vec();
    let (mut steps, mut previous_state) = (Vec::new(), None);
    let add_steps = |fingerprints: Vec<(PassId, Option<Fingerprint>)>| {
        for (pass, fingerprint) in fingerprints {
            let effect = match fingerprint.map(|fingerprint| (unit.pass(pass).level, fingerprint)) {
                _ if unit.pass(pass).is_unordered => PassEffect::Unordered,
                None => PassEffect::LogOnly,
                Some(state) if previous_state.replace(state) == Some(state) => PassEffect::Unchanged,
                Some(_) => PassEffect::Changed,
            };
            steps.push(TimelineStep { pass, effect });
        }
        if is_cancelled() { Err(()) } else { Ok(()) }
    };
    map_ordered(&passes.chunks(PASSES_PER_TASK).collect_vec(), read_passes, add_steps).ok()?;

    let last_pass = steps.iter().rfind(|step| step.effect != PassEffect::Unordered).map(|step| step.pass);
    let has_failed = unit.manifest().is_some_and(|manifest| manifest.failed);
    let is_premature = |&pass: &PassId| {
        let is_final = matches!(unit.pass(pass).name.as_str(), "final" | "dfinish" | "asm");
        !is_final && (has_failed || unit.iter_pipeline().next_back() > Some(pass))
    };
    Some(Timeline { steps, stops_after: last_pass.filter(is_premature) })
}

/// Finds the input of `pass`. Returns `None` for the first pass of a level and for one outside the pipeline.
pub fn find_previous_dump(function: &Function, pass: PassId) -> Option<(PassId, Arc<FunctionDump>)> {
    let level = Some(function.unit().pass(pass)).filter(|pass| pass.is_in_pipeline())?.level;
    let mut earlier_passes = function.unit().iter_pipeline_at(level).rev().filter(|&earlier| earlier < pass);
    earlier_passes
        .find_map(|earlier| Some((earlier, function.get_dump(earlier).filter(|dump| !dump.items.is_empty())?)))
}
