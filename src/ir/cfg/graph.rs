//! Basic blocks and edges.

use std::ops::{Index, Range};

use crate::cache::ByteSize;
use crate::ir::evidence::Evidence;
use crate::ir::jumps::Jump;

/// A block's position in the dump, after the entry and exit blocks. It is not GCC's number for the block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(pub usize);

impl BlockId {
    pub const ENTRY: BlockId = BlockId(0);
    pub const EXIT: BlockId = BlockId(1);
    const FIRST: BlockId = BlockId(2);
}

#[derive(Clone, Debug)]
pub struct BasicBlock {
    /// GCC's number. `None` where the dump prints none, as before the `cfg` pass.
    pub number: Option<u32>,
    /// Includes its labels, notes and comments.
    pub item_ids: Range<usize>,
    /// At most one edge to each block.
    pub successors: Vec<Edge>,
    pub predecessors: Vec<BlockId>,
    /// Recorded if `successors` are exactly GCC's. Inferred if some may be missing or spurious.
    pub evidence: Evidence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    pub target: BlockId,
    pub kind: EdgeKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EdgeKind {
    /// Taken without a jump. In cfglayout RTL its target need not be the next block.
    Fallthrough,
    /// A `goto`, a return, or a jump insn that is taken.
    Jump,
    /// The arms of a GIMPLE condition.
    True,
    False,
    /// Of a `switch`, a jump table or a computed jump.
    Case,
    /// Of an exception, a `longjmp` or a nonlocal `goto`.
    Abnormal,
}

#[derive(Debug)]
pub struct ControlFlowGraph {
    blocks: Vec<BasicBlock>,
}

impl BasicBlock {
    pub(super) fn new(number: Option<u32>, item_ids: Range<usize>) -> BasicBlock {
        BasicBlock { number, item_ids, successors: Vec::new(), predecessors: Vec::new(), evidence: Evidence::Recorded }
    }

    pub fn find_successor(&self, kind: EdgeKind) -> Option<BlockId> {
        self.successors.iter().find(|edge| edge.kind == kind).map(|edge| edge.target)
    }
}

impl ControlFlowGraph {
    /// A graph whose only edge leads from the entry to the first of `blocks`.
    pub(super) fn new(blocks: Vec<BasicBlock>) -> ControlFlowGraph {
        let first = if blocks.is_empty() { BlockId::EXIT } else { BlockId::FIRST };
        let entry_and_exit = [0, 1].map(|number| BasicBlock::new(Some(number), 0..0));
        let mut graph = ControlFlowGraph { blocks: entry_and_exit.into_iter().chain(blocks).collect() };
        graph.add_edge(BlockId::ENTRY, first, EdgeKind::Fallthrough);
        graph
    }

    /// Includes the entry and exit blocks.
    pub fn blocks(&self) -> &[BasicBlock] {
        &self.blocks
    }

    /// In dump order, without the entry and exit blocks.
    pub fn block_ids(&self) -> impl DoubleEndedIterator<Item = BlockId> + use<> {
        (BlockId::FIRST.0..self.blocks.len()).map(BlockId)
    }

    /// The block that contains an item. Declarations, barriers and jump tables are in none.
    pub fn find_block(&self, item_id: usize) -> Option<BlockId> {
        let index = self.blocks.partition_point(|block| block.item_ids.end <= item_id);
        self.blocks.get(index)?.item_ids.contains(&item_id).then_some(BlockId(index))
    }

    /// The block that is printed after `block`.
    pub fn find_next_block(&self, block: BlockId) -> Option<BlockId> {
        Some(BlockId(block.0 + 1)).filter(|next| next.0 < self.blocks.len())
    }

    /// The weakest evidence of any block.
    pub fn compute_evidence(&self) -> Evidence {
        self.blocks.iter().map(|block| block.evidence).fold(Evidence::Recorded, Ord::max)
    }

    /// The items from the start of `block` to the start of the next, or to the end of the dump.
    pub fn get_extended_items(&self, block: BlockId) -> Range<usize> {
        self[block].item_ids.start..self.find_next_block(block).map_or(usize::MAX, |next| self[next].item_ids.start)
    }

    /// The blocks that no known edge enters.
    pub(super) fn collect_orphans(&self) -> Vec<BlockId> {
        self.block_ids().filter(|&block| self[block].predecessors.is_empty()).collect()
    }

    pub(super) fn add_edge(&mut self, source: BlockId, target: BlockId, kind: EdgeKind) {
        // Either list may be long, as around the dispatch of an interpreter.
        let (successors, predecessors) = (&self[source].successors, &self[target].predecessors);
        let exists = match successors.len() < predecessors.len() {
            true => successors.iter().any(|edge| edge.target == target),
            false => predecessors.contains(&source),
        };
        if !exists {
            self.blocks[source.0].successors.push(Edge { target, kind });
            self.blocks[target.0].predecessors.push(source);
        }
    }

    /// Adds the edge to the block that `jump` names.
    pub(super) fn add_jump(&mut self, source: BlockId, jump: &Jump, kind: EdgeKind) {
        match self.find_block(jump.to) {
            Some(target) => self.add_edge(source, target, kind),
            None => self.mark_inferred(source),
        }
        self.blocks[source.0].evidence = self[source].evidence.max(jump.evidence);
    }

    pub(super) fn mark_inferred(&mut self, block: BlockId) {
        self.blocks[block.0].evidence = Evidence::Inferred;
    }
}

impl Index<BlockId> for ControlFlowGraph {
    type Output = BasicBlock;

    fn index(&self, block: BlockId) -> &BasicBlock {
        &self.blocks[block.0]
    }
}

impl ByteSize for ControlFlowGraph {
    fn byte_size(&self) -> usize {
        self.blocks.iter().map(|block| size_of::<BasicBlock>() + 64 + 32 * block.successors.len()).sum()
    }
}
