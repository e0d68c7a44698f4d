//! Matches RTL with later RTL, and with assembly.
//!
//! An insn keeps its UID from pass to pass, and the passes that replace insns log the UIDs. The remaining links,
//! such as those of reloads and propagated constants, are inferred from locations and registers.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::features::{FeatureOperation, MatchFeature};
use super::link_table::LinkEdge;
use crate::ir::{AccessKind, Body, Evidence};
use crate::syntax::rewrites::Rewrite;
use crate::syntax::rtl::{Expr, Insn, Uid};
use crate::syntax::{FunctionDump, ItemKind};

/// How many insns with the same location, on each side of a new insn, are candidates for its origin.
const NEIGHBOR_LIMIT: usize = 12;

/// `rewrites` are those of the passes after `earlier`, up to `later` inclusive, in order.
pub fn match_rtl<'a>(earlier: &Body, later: &Body, rewrites: impl Iterator<Item = &'a Rewrite>) -> Vec<LinkEdge> {
    let mut ancestors: FxHashMap<Uid, Vec<Uid>> = FxHashMap::default();
    for rewrite in rewrites {
        let inherited = rewrite.old.iter().flat_map(|old| get_ancestors(&ancestors, old)).copied();
        let inherited = inherited.sorted_unstable().dedup().collect_vec();
        ancestors.extend(rewrite.new.iter().map(|&new| (new, inherited.clone())));
    }
    let mut edges = Vec::new();
    for (uid, item_id) in later.iter_insn_uids() {
        let ancestor_ids = get_ancestors(&ancestors, &uid).iter().filter_map(|&uid| earlier.find_insn(uid));
        edges.extend(ancestor_ids.map(|ancestor_id| LinkEdge::between(ancestor_id, item_id, Evidence::Recorded)));
    }
    link_new_insns(earlier.dump(), later.dump(), &mut edges);
    link_propagated_insns(earlier, later.dump(), &mut edges);
    edges
}

fn get_ancestors<'a>(ancestors: &'a FxHashMap<Uid, Vec<Uid>>, uid: &'a Uid) -> &'a [Uid] {
    ancestors.get(uid).map_or(std::slice::from_ref(uid), Vec::as_slice)
}

/// Requires the UIDs that `-dp` writes beside the instructions.
pub fn match_assembly(rtl: &Body, assembly: &FunctionDump) -> Vec<LinkEdge> {
    let link = |item_id: usize| {
        Some(LinkEdge::between(rtl.find_insn(assembly.items[item_id].uid?)?, item_id, Evidence::Recorded))
    };
    assembly.iter_item_ids(ItemKind::Code).filter_map(link).collect()
}

/// Links each insn that appeared without a log entry to the most similar nearby insn that has its location.
fn link_new_insns(earlier: &FunctionDump, later: &FunctionDump, edges: &mut Vec<LinkEdge>) {
    let ancestor_ids: FxHashMap<usize, usize> =
        edges.iter().map(|it| (it.later.item_id(), it.earlier.item_id())).collect();
    if later.iter_item_ids(ItemKind::Code).all(|item_id| ancestor_ids.contains_key(&item_id)) {
        return;
    }
    let surviving_ids: FxHashSet<usize> = edges.iter().map(|edge| edge.earlier.item_id()).collect();
    let located = earlier.iter_item_ids(ItemKind::Code).filter_map(|id| Some((earlier.get_location(id)?, id)));
    let ids_by_location = located.into_group_map();
    let find_origin = |item_id: usize, position: usize| {
        let peer_ids = ids_by_location.get(&later.get_location(item_id)?)?;
        let features = InsnFeatures::from_insn(later.get_insn(item_id)?);
        let middle = peer_ids.partition_point(|&peer_id| peer_id < position);
        let candidates = &peer_ids[middle.saturating_sub(NEIGHBOR_LIMIT)..peer_ids.len().min(middle + NEIGHBOR_LIMIT)];
        let scored = candidates.iter().filter_map(|&peer_id| {
            let peer = InsnFeatures::from_insn(earlier.get_insn(peer_id)?);
            let score = peer.score_similarity(&features, !surviving_ids.contains(&peer_id));
            (score > 1).then(|| (score, Reverse(peer_id.abs_diff(position + 1)), peer_id))
        });
        scored.max().map(|(.., peer_id)| peer_id)
    };
    let mut position = 0;
    for item_id in later.iter_item_ids(ItemKind::Code) {
        if let Some(&ancestor_id) = ancestor_ids.get(&item_id) {
            position = ancestor_id;
        } else if let Some(origin_id) = find_origin(item_id, position) {
            edges.push(LinkEdge::between(origin_id, item_id, Evidence::Inferred));
            position = origin_id;
        }
    }
}

/// Links each deleted insn to the successor of its user, if that has acquired its operation or constant.
fn link_propagated_insns(earlier: &Body, later: &FunctionDump, edges: &mut Vec<LinkEdge>) {
    let mut successor_ids = edges.iter().map(|edge| (edge.earlier.item_id(), edge.later.item_id())).into_group_map();
    let get_computations = |dump: &FunctionDump, item_id| {
        dump.get_insn(item_id).map_or_default(|it| InsnFeatures::from_insn(it).computations)
    };
    let deleted_ids = earlier.dump().iter_item_ids(ItemKind::Code).filter(|id| !successor_ids.contains_key(id));
    // In reverse, so that a chain of propagated insns ends at one successor.
    for item_id in deleted_ids.collect_vec().into_iter().rev() {
        let computations = get_computations(earlier.dump(), item_id);
        let Some(user_id) = computations.first().and_then(|_| find_next_user(earlier, item_id)) else { continue };
        let user_computations = get_computations(earlier.dump(), user_id);
        let has_acquired = |&successor_id: &usize| {
            let acquired = get_computations(later, successor_id);
            computations.iter().any(|feature| acquired.contains(feature) && !user_computations.contains(feature))
        };
        if let Some(successor_id) = successor_ids.get(&user_id).and_then(|ids| ids.iter().copied().find(has_acquired)) {
            edges.push(LinkEdge::secondary_between(item_id, successor_id));
            successor_ids.insert(item_id, vec![successor_id]);
        }
    }
}

/// Returns the next insn that accesses the pseudo that `item_id` sets, if that access is a use.
fn find_next_user(body: &Body, item_id: usize) -> Option<usize> {
    let (destination, _) = body.dump().get_insn(item_id)?.iter_sets().next()?;
    let register = get_pseudo_number(destination).and(destination.as_reg())?;
    let accesses = body.register_def_use().get_accesses(register.number);
    let &(user_id, kind) = accesses.get(accesses.partition_point(|&(access_id, _)| access_id <= item_id))?;
    (kind == AccessKind::Use).then_some(user_id)
}

/// The features of an insn that survive its replacement.
struct InsnFeatures {
    pseudos: Vec<u32>,
    /// Its operations and constants.
    computations: Vec<MatchFeature>,
}

impl InsnFeatures {
    fn from_insn(insn: &Insn) -> InsnFeatures {
        let iter_exprs = || insn.pattern.iter().flat_map(Expr::walk);
        InsnFeatures {
            pseudos: iter_exprs().filter_map(get_pseudo_number).collect(),
            computations: iter_exprs().filter_map(MatchFeature::from_computation).collect(),
        }
    }

    fn score_similarity(&self, new: &InsnFeatures, is_deleted: bool) -> usize {
        use FeatureOperation::{Add, Load};
        let pseudo_count = new.pseudos.iter().filter(|number| self.pseudos.contains(number)).count();
        // Every stack access has an addition, a load and a constant, so these do not relate it to a surviving insn.
        let is_distinctive = |feature: &&MatchFeature| {
            is_deleted || !matches!(feature, MatchFeature::Performs(Add | Load) | MatchFeature::Constant(_))
        };
        let shared = new.computations.iter().filter(is_distinctive).filter(|it| self.computations.contains(it));
        let are_both_moves = self.computations.is_empty() && new.computations.is_empty();
        2 * (pseudo_count + shared.count()) + usize::from(is_deleted) * (1 + usize::from(are_both_moves))
    }
}

/// Returns the number of a pseudo, or of the pseudo that a hard register was allocated to.
fn get_pseudo_number(expr: &Expr) -> Option<u32> {
    let register = expr.as_reg()?;
    if register.name.is_some() { register.original } else { Some(register.number) }
}
