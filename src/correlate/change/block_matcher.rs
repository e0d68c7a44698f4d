//! Matches the basic blocks of two passes by their contents, because GCC renumbers blocks whenever it deletes one.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::diff::diff_dumps;
use super::fingerprint::compute_fingerprint;
use crate::correlate::align::{IndexPairs, MatchKey, hash_key};
use crate::ir::{BlockId, Body, ControlFlowGraph};
use crate::syntax::words::strip_locations;
use crate::syntax::{FunctionDump, ItemKind, ItemSubkind, Level};

/// An item that is unique in both dumps is stronger evidence than one that a diff aligns, which may be a copy.
const UNIQUE_ITEM_VOTES: usize = 3;

/// What a pass did to a basic block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockOutcome {
    /// It is this block of the later pass.
    Kept(BlockId),
    /// Its statements were joined with those of another, which is this block of the later pass.
    Merged(BlockId),
    Removed,
}

impl BlockOutcome {
    pub fn get_block(self) -> Option<BlockId> {
        match self {
            BlockOutcome::Kept(block) | BlockOutcome::Merged(block) => Some(block),
            BlockOutcome::Removed => None,
        }
    }
}

/// Returns the outcome of each block of `before`, indexed by its ID.
pub fn match_blocks(before: &Body, after: &Body) -> Vec<BlockOutcome> {
    let (old, new) = (&**before.cfg(), &**after.cfg());
    let [old_hash, new_hash] =
        [before, after].map(|body| compute_fingerprint(body.dump().level, body.dump().text.clone()));
    if old_hash == new_hash && old.blocks().len() == new.blocks().len() {
        return (0..old.blocks().len()).map(|index| BlockOutcome::Kept(BlockId(index))).collect();
    }
    let mut matcher = BlockMatcher {
        old,
        new,
        outcomes: vec![BlockOutcome::Removed; old.blocks().len()],
        is_matched: vec![false; new.blocks().len()],
    };
    let candidates = rank_candidates(before, after);
    let fixed_pairs = [BlockId::ENTRY, BlockId::EXIT].map(|block| (block, block));
    fixed_pairs
        .iter()
        .chain(&candidates)
        .for_each(|&(old_block, new_block)| _ = matcher.try_keep(old_block, new_block));
    matcher.match_merged(&candidates);
    matcher.match_successors();
    // Jump threading joins blocks that were not neighbors.
    for (old_block, new_block) in candidates.into_iter().filter(|&(_, new_block)| matcher.is_matched[new_block.0]) {
        if matcher.outcomes[old_block.0] == BlockOutcome::Removed {
            matcher.outcomes[old_block.0] = BlockOutcome::Merged(new_block);
        }
    }
    matcher.outcomes
}

/// Lists the pairs of blocks that share items, the best supported first.
fn rank_candidates(before: &Body, after: &Body) -> Vec<(BlockId, BlockId)> {
    let (old_dump, new_dump) = (before.dump(), after.dump());
    let unique = pair_unique_items(old_dump, new_dump).into_iter().map(|pair| (pair, UNIQUE_ITEM_VOTES));
    // UIDs identify every insn that remains, so only GIMPLE needs a diff.
    let rows = if old_dump.level == Level::Rtl { Vec::new() } else { diff_dumps(old_dump, new_dump) };
    let aligned = rows.into_iter().filter_map(|row| row.before().zip(row.after()));
    let aligned = aligned.filter(|&(item_id, _)| is_identifying(old_dump, item_id)).map(|pair| (pair, 1));
    let mut votes: FxHashMap<(BlockId, BlockId), usize> = FxHashMap::default();
    for ((old_item, new_item), count) in unique.chain(aligned) {
        if let Some(blocks) = before.cfg().find_block(old_item).zip(after.cfg().find_block(new_item)) {
            *votes.entry(blocks).or_default() += count;
        }
    }
    votes.into_iter().sorted_by_key(|&(blocks, count)| (Reverse(count), blocks)).map(|(blocks, _)| blocks).collect()
}

fn is_identifying(dump: &FunctionDump, item_id: usize) -> bool {
    let item = &dump.items[item_id];
    match dump.level {
        Level::Rtl => item.kind != ItemKind::Annotation || item.subkind == ItemSubkind::BasicBlock,
        _ => item.kind == ItemKind::Code && item.subkind != ItemSubkind::Goto,
    }
}

fn pair_unique_items(before: &FunctionDump, after: &FunctionDump) -> IndexPairs {
    let [old_items, new_items] = [before, after].map(index_unique_items);
    old_items.into_iter().filter_map(|(key, item_id)| item_id.zip(*new_items.get(&key)?)).collect()
}

/// Maps each UID or statement text to its item, or to `None` if several items have it.
fn index_unique_items(dump: &FunctionDump) -> FxHashMap<MatchKey, Option<usize>> {
    let mut items = FxHashMap::default();
    for item_id in (0..dump.items.len()).filter(|&item_id| is_identifying(dump, item_id)) {
        let key = dump.items[item_id].uid.map_or_else(|| hash_key(strip_locations(dump.get_text(item_id))), hash_key);
        items.entry(key).and_modify(|item| *item = None).or_insert(Some(item_id));
    }
    items
}

struct BlockMatcher<'g> {
    old: &'g ControlFlowGraph,
    new: &'g ControlFlowGraph,
    outcomes: Vec<BlockOutcome>,
    /// Indexed by the blocks of `new`.
    is_matched: Vec<bool>,
}

impl BlockMatcher<'_> {
    fn try_keep(&mut self, old_block: BlockId, new_block: BlockId) -> bool {
        let is_free = self.outcomes[old_block.0] == BlockOutcome::Removed && !self.is_matched[new_block.0];
        if is_free {
            (self.outcomes[old_block.0], self.is_matched[new_block.0]) = (BlockOutcome::Kept(new_block), true);
        }
        is_free
    }

    /// A block is merged if its statements are now in the block that a neighbor became.
    fn match_merged(&mut self, candidates: &[(BlockId, BlockId)]) {
        let mut pending = candidates.iter().copied().sorted().collect_vec();
        // The second sweep finds the chains that grow toward the entry.
        for _ in 0..2 {
            for &(old_block, new_block) in &pending {
                let block = &self.old[old_block];
                let mut neighbors = block.successors.iter().map(|edge| &edge.target).chain(&block.predecessors);
                if self.outcomes[old_block.0] == BlockOutcome::Removed
                    && neighbors.any(|neighbor| self.outcomes[neighbor.0].get_block() == Some(new_block))
                {
                    self.outcomes[old_block.0] = BlockOutcome::Merged(new_block);
                }
            }
            pending.reverse();
        }
    }

    /// Matches the blocks that share no statement, such as empty ones, through the edges from matched blocks.
    fn match_successors(&mut self) {
        let (old, new) = (self.old, self.new);
        let matched =
            self.outcomes.iter().enumerate().filter_map(|(index, it)| Some((BlockId(index), it.get_block()?)));
        let mut pending = matched.collect_vec();
        while let Some((old_block, new_block)) = pending.pop() {
            // Edges of one kind, such as the cases of a switch, correspond in order.
            let new_targets = new[new_block].successors.iter().filter(|edge| !self.is_matched[edge.target.0]);
            let mut new_targets = new_targets.rev().map(|edge| (edge.kind as u8, edge.target)).into_group_map();
            for edge in &old[old_block].successors {
                let is_unmatched = self.outcomes[edge.target.0] == BlockOutcome::Removed;
                let target = new_targets.get_mut(&(edge.kind as u8)).filter(|_| is_unmatched).and_then(Vec::pop);
                pending.extend(target.filter(|&target| self.try_keep(edge.target, target)).map(|it| (edge.target, it)));
            }
        }
    }
}
