//! Follows every cast of a function through the GIMPLE passes, by the SSA name that it defines.

use compact_str::CompactString;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::cast::{CastSignature, CastTypeResolver, StatementRole, classify_statement};
use super::data_flow::DataFlowChange;
use super::rewrite::RewriteSearch;
use crate::database::{ItemRef, PassId};
use crate::findings::context::DetectorContext;
use crate::findings::facts::CastRewrite;
use crate::findings::pass_role::PassRole;
use crate::findings::transitions::{GimpleTransition, has_every_dump};
use crate::ir::Body;
use crate::syntax::{ItemKind, Level};
use crate::text::Location;

/// Where a cast first appears. If several casts end in one statement, the least origin describes it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum CastOrigin {
    /// The statement is in the function's first dump in SSA form.
    Initial(usize),
    Inlined,
    Copied,
    Added(PassId),
}

pub struct CastHistory {
    pub origin: CastOrigin,
    pub location: Option<Location>,
    /// The pass that removed it, or else the first that moved or merged it.
    pub rewrite: Option<CastRewrite>,
    /// The statements that show `rewrite`.
    pub rewrite_items: Vec<ItemRef>,
    pub signature: CastSignature,
}

#[derive(Default)]
pub struct CastHistories {
    /// `None` until the function is in SSA form, and after a dump that the casts cannot be followed to.
    first_pass: Option<PassId>,
    is_abandoned: bool,
    histories: Vec<CastHistory>,
    resolver: CastTypeResolver,
    /// For each SSA name, the indices of the histories whose conversion its definition performs.
    carriers: FxHashMap<CompactString, Vec<usize>>,
}

impl CastHistories {
    pub fn new(context: &DetectorContext) -> CastHistories {
        CastHistories { is_abandoned: !has_every_dump(context, Level::Gimple), ..CastHistories::default() }
    }

    pub fn visit(&mut self, context: &DetectorContext, transition: &GimpleTransition) {
        let (before, after) = (&transition.before, &transition.after);
        if self.is_abandoned {
            return;
        } else if transition.has_role(PassRole::BuildsSsa) {
            // The detector reads this dump too, and shares its parsed statements and types.
            return self.start(context.get_body(after.pass()).unwrap_or(after));
        } else if self.first_pass.is_none() && is_clone(context) {
            self.start(before);
        }
        if self.first_pass.is_none() {
            return;
        }
        if context.function.unit().omits_between(before.pass(), after.pass()) {
            self.abandon();
        } else if transition.renumbers_names() {
            self.renumber_carriers(before, after).unwrap_or_else(|| self.abandon());
        } else if transition.has_changed_statements() {
            self.follow_carriers(context, transition);
            self.add_new_casts(transition);
        }
    }

    /// The pass whose item IDs [`CastOrigin::Initial`] has. `None` if the casts were not followed.
    pub fn first_pass(&self) -> Option<PassId> {
        self.first_pass
    }

    /// Returns the index and the history of the cast that is the statement `item_id` of [`Self::first_pass`].
    pub fn find_initial(&self, item_id: usize) -> Option<(usize, &CastHistory)> {
        let index = self.histories.partition_point(|it| it.origin < CastOrigin::Initial(item_id));
        Some((index, self.histories.get(index).filter(|it| it.origin == CastOrigin::Initial(item_id))?))
    }

    /// Yields each statement of `last`, which is the last GIMPLE, with the index of a history that ends in it.
    pub fn iter_survivors(&self, last: &Body) -> impl Iterator<Item = (usize, usize)> {
        let defined = self.carriers.iter().filter_map(|(name, it)| Some((last.symbols().find_definition(name)?, it)));
        defined.flat_map(|(item_id, indices)| indices.iter().map(move |&index| (item_id, index))).sorted_unstable()
    }

    pub fn get_history(&self, index: usize) -> &CastHistory {
        &self.histories[index]
    }

    fn start(&mut self, body: &Body) {
        self.first_pass = Some(body.pass());
        self.add_casts(body, body.dump().iter_item_ids(ItemKind::Code), CastOrigin::Initial);
    }

    fn abandon(&mut self) {
        *self = CastHistories { is_abandoned: true, ..CastHistories::default() };
    }

    fn add_casts(&mut self, body: &Body, item_ids: impl Iterator<Item = usize>, origin: impl Fn(usize) -> CastOrigin) {
        let types = body.types();
        // Raw GIMPLE names the tree code instead of the type.
        let may_be_cast =
            |&item_id: &usize| ["= (", "_expr"].iter().any(|it| body.dump().get_text(item_id).contains(it));
        for item_id in item_ids
            .filter(may_be_cast)
            .filter(|&item_id| classify_statement(body, item_id) == Some(StatementRole::Cast))
        {
            let name = body.find_ssa_result(item_id).filter(|&name| !self.carriers.contains_key(name));
            if let Some((name, signature)) = name.zip(self.resolver.find_signature(body, &types, item_id)) {
                self.carriers.insert(name.into(), vec![self.histories.len()]);
                let (origin, location) = (origin(item_id), body.get_location(item_id));
                self.histories.push(CastHistory { origin, location, rewrite: None, rewrite_items: vec![], signature });
            }
        }
    }

    fn add_new_casts(&mut self, transition: &GimpleTransition) {
        use PassRole::*;
        let origin = if transition.has_role(InlinesCalls) {
            CastOrigin::Inlined
        } else if [CopiesBlocks, DuplicatesBlocks, VersionsLoops].into_iter().any(|role| transition.has_role(role)) {
            CastOrigin::Copied
        } else {
            CastOrigin::Added(transition.after.pass())
        };
        let changes = transition.get_changes();
        let item_ids = changes.changed.iter().map(|&(_, new)| new).chain(changes.added.iter().copied());
        self.add_casts(&transition.after, item_ids, |_| origin);
    }

    /// Maps the carriers by the order of the definitions, across a pass that changes the SSA versions.
    fn renumber_carriers(&mut self, before: &Body, after: &Body) -> Option<()> {
        let [old_names, new_names] = [before, after].map(|body| {
            body.dump().iter_item_ids(ItemKind::Code).filter_map(|item_id| body.find_ssa_result(item_id)).collect_vec()
        });
        (old_names.len() == new_names.len()).then_some(())?;
        let mut rename = |(old, new): (&str, &str)| Some((new.into(), self.carriers.remove(old)?));
        self.carriers = old_names.into_iter().zip(new_names).filter_map(&mut rename).collect();
        Some(())
    }

    fn follow_carriers(&mut self, context: &DetectorContext, transition: &GimpleTransition) {
        if self.carriers.is_empty() {
            return;
        }
        let flow = DataFlowChange::new(transition);
        let search = RewriteSearch::new(transition, &flow, &self.resolver);
        let take_carrier = |definition: usize| {
            let name = transition.before.find_ssa_result(definition)?;
            Some((name, definition, self.carriers.remove(name)?))
        };
        let affected = flow.list_affected_statements().into_iter().filter_map(take_carrier).collect_vec();
        for (name, definition, indices) in affected {
            for index in indices {
                let history = &mut self.histories[index];
                let rewrite = search.find_rewrite(definition, history.signature);
                for &successor in &rewrite.successors {
                    let indices = self.carriers.entry(successor.into()).or_default();
                    indices.extend(Some(index).filter(|index| !indices.contains(index)));
                }
                let is_same_statement = rewrite.successors == [name];
                if rewrite.successors.is_empty() || (history.rewrite.is_none() && !is_same_statement) {
                    let pass = context.get_responsible_pass(transition.after.pass());
                    history.rewrite = Some(CastRewrite { pass, kind: rewrite.kind });
                    history.rewrite_items =
                        rewrite.item_ids.iter().map(|&it| transition.after.to_item_ref(it)).collect();
                }
            }
        }
    }
}

/// A clone has no dump of its own at the pass that builds SSA form.
pub fn is_clone(context: &DetectorContext) -> bool {
    PassRole::BuildsSsa.find_first_pass(context.function.unit()).is_some_and(|it| context.function.is_inherited_at(it))
}
