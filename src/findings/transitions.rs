//! A function before and after each GIMPLE pass that changed it.
//!
//! The dumps are not cached, because there are about a hundred and each is used once.

use std::cell::OnceCell;
use std::sync::Arc;

use super::context::DetectorContext;
use super::finding::Finding;
use super::pass_role::PassRole;
use crate::correlate::StatementChanges;
use crate::database::{Function, PassId, Unit};
use crate::ir::Body;
use crate::parallel::for_each_prefetched;
use crate::syntax::{FunctionDump, Level, probe};

/// Below this size of optimized GIMPLE, handing a transition to another thread takes as long as preparing it.
const MIN_PREFETCHED_BYTES: u64 = 32 << 10;

pub struct GimpleTransition {
    pub before: Arc<Body>,
    pub after: Arc<Body>,
    changes: OnceCell<StatementChanges>,
}

/// A detector that examines every transition of a function.
pub trait TransitionDetector {
    fn visit(&mut self, transition: &GimpleTransition);

    fn finish(self: Box<Self>) -> Vec<Finding>;
}

impl GimpleTransition {
    /// `None` if `pass` did not change `function`, or if the dump of its predecessor may be missing.
    pub fn load(function: &Function, pass: PassId) -> Option<GimpleTransition> {
        let unit = function.unit();
        let text = read_own_text(function, pass).filter(|_| has_every_gimple_pass(unit))?;
        let mut earlier_passes = unit.iter_pipeline_at(Level::Gimple).rev().filter(|&earlier| earlier < pass);
        let (previous_pass, previous_text) = earlier_passes.find_map(|earlier| {
            Some((earlier, function.read_code_text(earlier).filter(|text| probe::find_gimple_body(text).is_some())?))
        })?;
        if unit.omits_between(previous_pass, pass)
            || probe::find_gimple_body(&previous_text) == probe::find_gimple_body(&text)
        {
            return None;
        }
        Some(GimpleTransition::new(
            split_body(function, previous_pass, previous_text)?,
            split_body(function, pass, text)?,
        ))
    }

    fn new(before: Arc<Body>, after: Arc<Body>) -> GimpleTransition {
        GimpleTransition { before, after, changes: OnceCell::new() }
    }

    pub fn has_role(&self, role: PassRole) -> bool {
        role.is_role_of(&self.after.function().unit().pass(self.after.pass()).name)
    }

    /// Whether equal SSA names on the two sides are unrelated, which makes [`Self::get_changes`] meaningless.
    pub fn renumbers_names(&self) -> bool {
        self.has_role(PassRole::BuildsSsa) || self.has_role(PassRole::CompactsSsa)
    }

    /// A dump also differs from the previous one in its declarations, block numbers and comments.
    pub fn has_changed_statements(&self) -> bool {
        *self.get_changes() != StatementChanges::default()
    }

    /// Builds the analyses that every [`TransitionDetector`] needs of most transitions.
    pub fn build_common_analyses(&self) {
        if !self.renumbers_names() && self.has_changed_statements() {
            self.after.ssa_def_use();
        }
    }

    pub fn get_changes(&self) -> &StatementChanges {
        self.changes.get_or_init(|| StatementChanges::between(self.before.dump(), self.after.dump()))
    }
}

/// Visits the transitions in pipeline order.
pub fn for_each_transition(context: &DetectorContext, visit: impl FnMut(&GimpleTransition)) {
    for_each_prepared_transition(context, |transition| _ = transition.after.symbols(), visit);
}

/// [`for_each_transition`] for a `visit` that is likely to need the analyses that `prepare` builds. For a large function
/// another thread reads and prepares the next transition meanwhile.
pub fn for_each_prepared_transition(
    context: &DetectorContext,
    prepare: fn(&GimpleTransition),
    mut visit: impl FnMut(&GimpleTransition),
) {
    let transitions = iter_transitions(context.function);
    if context.function.byte_count() < MIN_PREFETCHED_BYTES {
        transitions.for_each(|transition| visit(&transition));
    } else {
        for_each_prefetched(transitions.inspect(prepare), |transition| visit(&transition));
    }
}

fn iter_transitions(function: &Function) -> impl Iterator<Item = GimpleTransition> + Send {
    let mut previous = None::<Arc<Body>>;
    function.unit().iter_pipeline_at(Level::Gimple).filter_map(move |pass| {
        let text = read_own_text(function, pass)?;
        let is_unchanged =
            |dump: &FunctionDump| text.trim_end().ends_with(dump.text[dump.get_log().len()..].trim_end());
        if previous.as_ref().is_some_and(|before| is_unchanged(before.dump())) {
            return None;
        }
        let after = split_body(function, pass, text)?;
        Some(GimpleTransition::new(previous.replace(after.clone())?, after))
    })
}

/// Whether a pass that was not dumped may have changed `function` since its last dump before the GIMPLE `pass`.
pub fn follows_omitted_pass(function: &Function, pass: PassId) -> bool {
    let unit = function.unit();
    let previous =
        unit.iter_pipeline_at(Level::Gimple).rev().find(|&earlier| earlier < pass && function.is_in(earlier));
    previous.is_some_and(|previous| unit.omits_between(previous, pass))
}

/// The dumps that a clone inherits belong to its parent.
pub fn read_own_text(function: &Function, pass: PassId) -> Option<String> {
    function.read_text(pass).filter(|_| !function.is_inherited_at(pass))
}

fn split_body(function: &Function, pass: PassId, text: String) -> Option<Arc<Body>> {
    let dump = FunctionDump::split(Level::Gimple, text);
    (!dump.items.is_empty()).then(|| Arc::new(Body::new_uncached(function, pass, dump)))
}

/// Whether the dumps look like those of `-fdump-tree-all`. Nobody requests these passes by name. A selection that
/// dumpview made counts too, since it has every dump that the requested findings read.
pub fn has_every_gimple_pass(unit: &Unit) -> bool {
    unit.has_omitted_passes()
        || [PassRole::LowersOpenMp, PassRole::BuildsSsa].iter().all(|role| role.find_first_pass(unit).is_some())
}

/// The first dump after the interprocedural passes, which shows their effect.
pub fn find_first_late_pass(unit: &Unit) -> Option<PassId> {
    let last_early = PassRole::CompactsSsa.find_first_pass(unit)?;
    PassRole::FixesCfg.iter_passes(unit).find(|&pass| pass > last_early)
}

/// Whether a change between two consecutive dumps of `level` is the work of the later one's pass.
pub fn has_every_dump(context: &DetectorContext, level: Level) -> bool {
    /// Even at `-O0`, GCC has more passes at each level. With fewer dumps, the user has selected some.
    const MIN_PIPELINE_LENGTH: usize = 12;
    let unit = context.function.unit();
    unit.manifest().is_some() || unit.iter_pipeline_at(level).count() >= MIN_PIPELINE_LENGTH
}
