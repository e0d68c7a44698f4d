//! Finds the passes at which jump threading redirected an edge.

use super::facade::Session;
use super::graph::FlowGraph;
use super::render::DisplayOptions;
use crate::correlate::change::find_previous_dump;
use crate::database::{Function, PassId};
use crate::findings::PassRole;
use crate::ir::Body;
use crate::syntax::Level;
use crate::syntax::optimization_log::has_threaded_jump;

impl Session {
    /// Finds the next such pass after `current`, or else the first. `dom` and `vrp` also fold conditions, which only
    /// removes edges.
    pub fn find_threading_pass(function: &Function, current: Option<PassId>) -> Option<PassId> {
        let unit = function.unit();
        let redirects_edge = |pass: PassId| {
            let (previous, dump) = find_previous_dump(function, pass)?;
            let (before, after) = (Body::new(function, previous, dump), Body::get(function, pass)?);
            let (has_gained, has_lost) =
                FlowGraph::from_change(&before, &after, DisplayOptions::default()).compare_successors();
            // A threaded edge only disappears if its new target was merged with its source.
            let has_threaded = unit.pass(pass).name.contains("thread") || has_threaded_jump(after.dump().get_log());
            Some(has_gained || has_lost && has_threaded)
        };
        let threads_jumps = |pass: &PassId| PassRole::ThreadsJumps.is_role_of(&unit.pass(*pass).name);
        let passes = unit.iter_pipeline_at(Level::Gimple).filter(threads_jumps);
        let (earlier, later): (Vec<_>, Vec<_>) = passes.partition(|&pass| Some(pass) <= current);
        later.into_iter().chain(earlier).find(|&pass| redirects_edge(pass) == Some(true))
    }
}
