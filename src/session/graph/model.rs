//! Basic blocks in display order, and the edges between them.

use std::fmt;
use std::ops::Range;

use crate::ir::BlockId;
use crate::session::document::RowChange;

#[derive(Default)]
pub struct FlowGraph {
    /// In a topological order of the forward edges, in which the blocks of each loop are adjacent.
    pub nodes: Vec<GraphNode>,
    /// Sorted by source.
    pub edges: Vec<GraphEdge>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockName {
    pub number: u32,
    /// Whether `number` is GCC's. A dump from before the `cfg` pass has none.
    pub is_recorded: bool,
}

#[derive(Clone)]
pub struct GraphNode {
    pub(super) block: BlockId,
    pub name: BlockName,
    /// A removed node is a block of the previous pass, and its item IDs refer to that dump.
    pub change: RowChange,
    /// The items that are displayed in the block.
    pub statements: Vec<usize>,
    /// Every item that the node stands for. A folded loop has a range for each block.
    pub item_ranges: Vec<Range<usize>>,
    /// The blocks of the previous pass that were joined with this one.
    pub merged_blocks: Vec<BlockName>,
    /// The number of the immediate dominator, which is 0 for the entry. `None` if the block is unreachable.
    pub immediate_dominator: Option<u32>,
    pub loop_depth: usize,
    pub is_loop_header: bool,
    pub is_folded_loop: bool,
    /// Whether the dump leaves some of its successors uncertain.
    pub is_inferred: bool,
}

#[derive(Clone)]
pub struct GraphEdge {
    /// An index into the nodes.
    pub source: usize,
    /// `None` is the exit block.
    pub target: Option<usize>,
    /// Such as `true`, `taken` or `case 3`. Empty for a block's only successor, unless it is an EH or abnormal edge.
    pub condition: String,
    /// A percentage. `None` for a block's only successor.
    pub probability: Option<f64>,
    pub is_back_edge: bool,
    pub change: RowChange,
}

impl FlowGraph {
    /// Returns the indices of the edges that leave the node at `index`.
    pub fn find_edges_from(&self, index: usize) -> Range<usize> {
        self.edges.partition_point(|edge| edge.source < index)..self.edges.partition_point(|edge| edge.source <= index)
    }

    /// Returns the nodes of the loop that has its header at index `header`.
    pub fn find_loop_nodes(&self, header: usize) -> Range<usize> {
        let depth = self.nodes[header].loop_depth;
        let members = self.nodes[header + 1..].iter().take_while(|node| node.count_enclosing_loops() >= depth);
        header..header + 1 + members.count()
    }

    /// Returns the header of the innermost loop that contains the node at `index`.
    pub fn find_loop_header(&self, index: usize) -> Option<usize> {
        let depth = self.nodes[index].loop_depth;
        self.nodes[..=index].iter().rposition(|node| node.is_loop_header && node.loop_depth == depth)
    }
}

impl GraphNode {
    /// Counts the loops that contain the block, except one that it is the header of.
    pub(super) fn count_enclosing_loops(&self) -> usize {
        self.loop_depth - usize::from(self.is_loop_header)
    }
}

impl GraphEdge {
    /// Formats the condition and the probability, such as `true 94.5%`.
    pub fn format_label(&self) -> String {
        let probability =
            self.probability.map_or_default(|value| format!("{value:.1}").trim_suffix(".0").to_owned() + "%");
        format!("{} {probability}", self.condition).trim().to_owned()
    }
}

impl fmt::Display for BlockName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "bb {}{}", if self.is_recorded { "" } else { "~" }, self.number)
    }
}
