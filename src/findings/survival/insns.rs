//! Follows insns through the RTL passes. An insn keeps its UID, but a pass may move its work to other insns.

use std::collections::{BTreeSet, HashMap};
use std::iter::once;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::features::{Feature, FeatureClass};
use crate::correlate::Links;
use crate::database::PassId;
use crate::findings::pass_role::PassRole;
use crate::ir::Body;
use crate::syntax::ItemKind;
use crate::syntax::rewrites::{Rewrite, RewriteKind};
use crate::syntax::rtl::{Expr, Insn, Uid};

/// How many insns on each side of a changed insn are searched for a successor that no log names.
const SEARCH_DISTANCE: usize = 24;
/// The same for an equal insn in another block, counting notes and labels.
const TWIN_DISTANCE: usize = 512;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TrackedInsn {
    pub finding_index: usize,
    pub uid: Uid,
    /// The insn does the finding's work from this pass on, as long as it has one of `features`.
    first_pass: PassId,
    class: FeatureClass,
    features: Vec<Feature>,
}

impl TrackedInsn {
    /// `None` if the insn has no feature of `class`.
    pub fn new(finding_index: usize, body: &Body, uid: Uid, class: FeatureClass) -> Option<TrackedInsn> {
        let features = list_features(body, uid, class);
        (!features.is_empty()).then(|| TrackedInsn { finding_index, uid, first_pass: body.pass(), class, features })
    }

    /// Whether the insn only stands for work that a later pass may make visible again.
    pub fn is_latent(&self) -> bool {
        self.class == FeatureClass::StoredComparison
    }

    pub fn is_intact(&self, body: &Body) -> bool {
        body.pass() <= self.first_pass
            || list_features(body, self.uid, self.class).iter().any(|feature| self.features.contains(feature))
    }

    fn shares_feature(&self, other: &TrackedInsn) -> bool {
        self.features.iter().any(|feature| other.features.contains(feature))
    }
}

pub struct InsnTracker<'a> {
    links: &'a Links,
    /// For each finding, the last pass that changed or deleted one of its insns.
    pub last_changes: FxHashMap<usize, PassId>,
}

impl InsnTracker<'_> {
    pub fn new(links: &Links) -> InsnTracker<'_> {
        InsnTracker { links, last_changes: FxHashMap::default() }
    }

    /// Returns the successors in `after` of the `insns` that its pass changed or deleted.
    pub fn find_successors(&mut self, before: &Body, after: &Body, insns: Vec<TrackedInsn>) -> Vec<TrackedInsn> {
        self.last_changes
            .extend(insns.iter().filter(|insn| !insn.is_latent()).map(|insn| (insn.finding_index, after.pass())));
        let log = self.links.get_rewrites(after.pass());
        let rewrites = log.iter().flat_map(|log| log.iter()).enumerate();
        let rewrites =
            rewrites.flat_map(|(order, rewrite)| rewrite.old.iter().map(move |&uid| (uid, (order, rewrite))));
        let is_new = |&(uid, item_id): &(Uid, usize)| {
            after.dump().items[item_id].kind == ItemKind::Code && before.find_insn(uid).is_none()
        };
        let new_insns = after.iter_insn_uids().filter(is_new).collect();
        let search = SuccessorSearch { before, after, rewrites: rewrites.into_group_map(), new_insns };
        insns.iter().flat_map(|insn| search.find_successors(insn)).unique().collect()
    }
}

struct SuccessorSearch<'a> {
    before: &'a Body,
    after: &'a Body,
    /// The logged rewrites of each insn, with their positions in the log.
    rewrites: HashMap<Uid, Vec<(usize, &'a Rewrite)>>,
    /// The UID and item ID of each insn that the pass added, in order.
    new_insns: Vec<(Uid, usize)>,
}

impl SuccessorSearch<'_> {
    fn find_successors(&self, insn: &TrackedInsn) -> Vec<TrackedInsn> {
        let (related, is_combined) = self.collect_rewritten_insns(insn.uid);
        let list_acquiring =
            |class| related.iter().filter_map(|&uid| self.find_acquired(insn, class, uid, &related)).collect_vec();
        if insn.is_latent() || (is_combined && insn.class == FeatureClass::Extension) {
            let extensions = Some(list_acquiring(FeatureClass::Extension)).filter(|it| !it.is_empty());
            return extensions.unwrap_or_else(|| list_acquiring(FeatureClass::StoredComparison));
        } else if is_combined {
            // Other constants are no evidence: a mask that becomes a narrow store leaves an offset.
            let is_related = |it: &TrackedInsn| insn.class != FeatureClass::Constant || it.shares_feature(insn);
            return list_acquiring(insn.class).into_iter().filter(is_related).collect();
        }
        let Some(item_id) = self.before.find_insn(insn.uid) else { return Vec::new() };
        let (adjacent, distant) = self.list_new_insns(item_id);
        // A replacement may work differently: a zero extension to two words becomes a load of zero.
        let classes = [insn.class, FeatureClass::Operator, FeatureClass::Constant];
        let classes = &classes[..if self.after.find_insn(insn.uid).is_none() { classes.len() } else { 1 }];
        let find_replacing = |uid: Uid| classes.iter().find_map(|&class| self.find_acquired(insn, class, uid, &[uid]));
        // A peephole that clears a register in place of an extension also emits the other insns again.
        let is_clearing =
            |it: &TrackedInsn| insn.class == FeatureClass::Extension && it.class != FeatureClass::Operator;
        let logged = related.into_iter().filter_map(find_replacing).max_set_by_key(is_clearing);
        // If-conversion emits a whole block again, so the unlogged insns that are most like the old one are chosen.
        let rank = |it: &TrackedInsn| (it.class == insn.class, it.shares_feature(insn));
        let replacements = if logged.is_empty() {
            adjacent.into_iter().filter_map(find_replacing).max_set_by_key(rank)
        } else {
            logged
        };
        if !replacements.is_empty() {
            return replacements;
        }
        // A user may express the work with other operators, as an address does a shift. A moved copy may not.
        let find_moved = |uid: Uid| self.find_acquired(insn, insn.class, uid, &[uid]);
        let users = self.list_connected_insns(item_id).into_iter().filter_map(find_moved);
        let copies = distant.into_iter().filter_map(find_moved).filter(|it| it.shares_feature(insn));
        let twin =
            self.find_twin(item_id).and_then(|uid| TrackedInsn::new(insn.finding_index, self.after, uid, insn.class));
        users.chain(copies).chain(twin).collect()
    }

    /// The equal insn that cross-jumping keeps in place of the insn `item_id`.
    fn find_twin(&self, item_id: usize) -> Option<Uid> {
        let (dump, pass_name) = (self.before.dump(), &self.after.function().unit().pass(self.after.pass()).name);
        let insn = dump.get_insn(item_id).filter(|_| PassRole::CrossJumps.is_role_of(pass_name))?;
        let name = insn.name.as_deref()?;
        let nearby = (1..TWIN_DISTANCE).flat_map(|distance| [item_id.checked_sub(distance), Some(item_id + distance)]);
        let similar = nearby.flatten().filter(|&id| id < dump.items.len() && dump.get_text(id).contains(name));
        let twins = similar.filter_map(|id| dump.get_insn(id)).filter(|other| other.pattern == insn.pattern);
        twins.filter_map(|twin| twin.uid).find(|&uid| self.after.find_insn(uid).is_some())
    }

    /// Returns `uid` with the insns that the log relates to it, and whether they were combined.
    fn collect_rewritten_insns(&self, uid: Uid) -> (Vec<Uid>, bool) {
        let (mut related, mut pending, mut is_combined) = (BTreeSet::from([uid]), vec![(uid, 0)], false);
        let mut visited = BTreeSet::new();
        while let Some((uid, start)) = pending.pop() {
            let rewrites = self.rewrites.get(&uid).into_iter().flatten();
            for &(order, rewrite) in rewrites.filter(|(order, _)| *order >= start) {
                if visited.len() < SEARCH_DISTANCE && visited.insert(order) {
                    is_combined = rewrite.kind == RewriteKind::Combine;
                    related.extend(rewrite.old.iter().chain(&rewrite.new));
                    pending.extend(rewrite.new.iter().map(|&new| (new, order + 1)));
                }
            }
        }
        (related.into_iter().collect(), is_combined)
    }

    /// Tracks `uid` if it has features of `class` that it did not get from `origins` other than `insn`.
    fn find_acquired(&self, insn: &TrackedInsn, class: FeatureClass, uid: Uid, origins: &[Uid]) -> Option<TrackedInsn> {
        let mut successor = TrackedInsn::new(insn.finding_index, self.after, uid, class)?;
        let is_merged =
            |&&origin: &&Uid| origin != insn.uid && (origin == uid || self.after.find_insn(origin).is_none());
        for feature in origins.iter().filter(is_merged).flat_map(|&origin| list_features(self.before, origin, class)) {
            if let Some(position) = successor.features.iter().position(|other| *other == feature) {
                successor.features.remove(position);
            }
        }
        (!successor.features.is_empty()).then_some(successor)
    }

    /// Returns the new insns that have the position and location of the insn `item_id`, and those that may be copies.
    fn list_new_insns(&self, item_id: usize) -> (Vec<Uid>, Vec<Uid>) {
        let (items, location) = (&self.before.dump().items, self.before.get_location(item_id));
        let find_remaining = |id: usize| self.after.find_insn(items[id].uid?);
        let start = (0..item_id).rev().take(4 * SEARCH_DISTANCE).find_map(find_remaining).unwrap_or(0);
        let end = (item_id + 1..items.len()).take(4 * SEARCH_DISTANCE).find_map(find_remaining).unwrap_or(usize::MAX);
        let middle = self.new_insns.partition_point(|&(_, new_id)| new_id < start);
        let (mut adjacent, mut distant) = (Vec::new(), Vec::new());
        for &(uid, new_id) in self.new_insns[middle.saturating_sub(SEARCH_DISTANCE)..].iter().take(2 * SEARCH_DISTANCE)
        {
            let new_location = self.after.get_location(new_id);
            if new_location == location && (start..end).contains(&new_id) {
                adjacent.push(uid);
            } else if new_location == location || new_location.is_none() {
                distant.push(uid);
            }
        }
        (adjacent, distant)
    }

    /// Returns the nearby insns that use the result of the insn `item_id`, or that compute its operand.
    fn list_connected_insns(&self, item_id: usize) -> Vec<Uid> {
        let (before, dump) = (self.before, self.before.dump());
        let Some(insn) = dump.get_insn(item_id) else { return Vec::new() };
        let to_number = |lvalue: &Expr| Some(lvalue.strip_subregs().as_reg()?.number);
        let is_code = |&id: &usize| dump.items[id].kind == ItemKind::Code;

        let earlier = (0..item_id).rev().filter(is_code).take(SEARCH_DISTANCE);
        let find_definition =
            |number| before.iter_register_references(earlier.clone(), number).find(|it| it.is_definition);
        let producer = insn.iter_reads().filter_map(to_number).filter_map(find_definition).map(|it| it.item_id).max();
        let mut connected = Vec::from_iter(producer.and_then(|id| dump.items[id].uid));

        let mut results = insn.iter_writes().filter_map(to_number).collect_vec();
        for id in (item_id + 1..dump.items.len()).filter(is_code).take(SEARCH_DISTANCE) {
            if results.iter().any(|&number| before.iter_register_references(once(id), number).next().is_some()) {
                match dump.items[id].uid.filter(|&uid| self.after.find_insn(uid).is_some()) {
                    Some(uid) => connected.push(uid),
                    // It was propagated in turn.
                    None => {
                        results.extend(dump.get_insn(id).into_iter().flat_map(Insn::iter_writes).filter_map(to_number))
                    }
                }
            }
        }
        connected
    }
}

fn list_features(body: &Body, uid: Uid, class: FeatureClass) -> Vec<Feature> {
    find_insn(body, uid).map_or_default(|insn| class.list_features(insn))
}

/// Looks into delay slots.
fn find_insn(body: &Body, uid: Uid) -> Option<&Insn> {
    let insn = body.dump().get_insn(body.find_insn(uid)?)?;
    insn.sequence_insns.iter().chain([insn]).find(|insn| insn.uid == Some(uid))
}
