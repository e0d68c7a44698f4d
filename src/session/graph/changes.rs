//! Marks the blocks and edges that a pass added, and inserts those that it removed.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::model::{FlowGraph, GraphEdge, GraphNode};
use crate::correlate::change::{BlockOutcome, match_blocks};
use crate::ir::{BlockId, Body};
use crate::session::document::RowChange;
use crate::session::render::DisplayOptions;

impl FlowGraph {
    /// Builds the union of the graphs of two consecutive passes.
    pub(crate) fn from_change(before: &Body, after: &Body, display: DisplayOptions) -> FlowGraph {
        let outcomes = match_blocks(before, after);
        let [old, new] = [before, after].map(|body| FlowGraph::from_body(body, display));
        let nodes = merge_nodes(&old, &new, &outcomes);
        let index_nodes = |is_removed: bool| -> FxHashMap<BlockId, usize> {
            let positions = nodes.iter().positions(|node| (node.change == RowChange::Removed) == is_removed);
            positions.map(|index| (nodes[index].block, index)).collect()
        };
        let (present, removed) = (index_nodes(false), index_nodes(true));
        let mut new_edges = renumber_edges(&new, |node| present[&node.block]);
        let mut old_edges = renumber_edges(&old, |node| match outcomes[node.block.0].get_block() {
            Some(block) => present[&block],
            None => removed[&node.block],
        });
        // An edge between two blocks that were merged is now inside one.
        old_edges.retain(|edge| edge.is_back_edge || edge.target != Some(edge.source));

        let get_ends = |edge: &GraphEdge| (edge.source, edge.target);
        let [old_ends, new_ends] =
            [&old_edges, &new_edges].map(|edges| FxHashSet::from_iter(edges.iter().map(get_ends)));
        let added = new_edges.iter_mut().filter(|edge| !old_ends.contains(&get_ends(edge)));
        added.for_each(|edge| edge.change = RowChange::Added);
        let removed = old_edges.into_iter().filter(|edge| !new_ends.contains(&get_ends(edge))).unique_by(get_ends);
        let removed = removed.map(|edge| GraphEdge { change: RowChange::Removed, is_back_edge: false, ..edge });
        FlowGraph { edges: removed.chain(new_edges).sorted_by_key(|edge| edge.source).collect(), nodes }
    }

    /// Returns whether some block gained a successor and whether some block lost one, apart from the empty blocks that
    /// the pass inserted or bypassed.
    pub(crate) fn compare_successors(&self) -> (bool, bool) {
        let [old, new] = [RowChange::Added, RowChange::Removed].map(|absent| self.collect_successors(absent));
        (!new.is_subset(&old), !old.is_subset(&new))
    }

    /// Pairs each block that has statements with its next such blocks, in the graph without the `absent` edges.
    fn collect_successors(&self, absent: RowChange) -> FxHashSet<(usize, Option<usize>)> {
        let iter_targets = |node: usize| {
            self.edges[self.find_edges_from(node)]
                .iter()
                .filter(move |edge| edge.change != absent)
                .map(|edge| edge.target)
        };
        let is_empty = |node: usize| self.nodes[node].statements.is_empty();
        let skip_empty_blocks = |target: Option<usize>| {
            let get_next = |node: &Option<usize>| iter_targets(node.filter(|&it| is_empty(it))?).exactly_one().ok();
            // An infinite loop may consist of empty blocks.
            std::iter::successors(Some(target), get_next).take(self.nodes.len()).last().flatten()
        };
        let sources = (0..self.nodes.len()).filter(|&node| !is_empty(node));
        sources.flat_map(|node| iter_targets(node).map(move |target| (node, skip_empty_blocks(target)))).collect()
    }

    /// Formats the counts of added and removed blocks and edges, such as `blocks +1, edges +3 -2`.
    pub fn summarize_changes(&self) -> String {
        let format_counts = |noun: &str, changes: Vec<RowChange>| {
            let counts =
                [('+', RowChange::Added), ('-', RowChange::Removed)].into_iter().filter_map(|(sign, change)| {
                    let count = changes.iter().filter(|&&other| other == change).count();
                    (count > 0).then(|| format!(" {sign}{count}"))
                });
            Some(String::from_iter(counts)).filter(|counts| !counts.is_empty()).map(|counts| format!("{noun}{counts}"))
        };
        let blocks = format_counts("blocks", self.nodes.iter().map(|node| node.change).collect());
        blocks.into_iter().chain(format_counts("edges", self.edges.iter().map(|edge| edge.change).collect())).join(", ")
    }
}

fn renumber_edges(graph: &FlowGraph, find_index: impl Fn(&GraphNode) -> usize) -> Vec<GraphEdge> {
    let renumber = |index: usize| find_index(&graph.nodes[index]);
    let edges = graph.edges.iter().cloned();
    edges.map(|edge| GraphEdge { source: renumber(edge.source), target: edge.target.map(renumber), ..edge }).collect()
}

/// Inserts each removed node of `old` after the node that preceded it.
fn merge_nodes(old: &FlowGraph, new: &FlowGraph, outcomes: &[BlockOutcome]) -> Vec<GraphNode> {
    let mut removed_after: FxHashMap<BlockId, Vec<&GraphNode>> = FxHashMap::default();
    let (mut origins, mut previous) = (FxHashMap::<BlockId, Vec<&GraphNode>>::default(), BlockId::ENTRY);
    for node in &old.nodes {
        match outcomes[node.block.0].get_block() {
            Some(block) => {
                origins.entry(block).or_default().push(node);
                previous = block;
            }
            None => removed_after.entry(previous).or_default().push(node),
        }
    }
    let (mut nodes, mut previous_block, mut previous_depth) = (Vec::new(), BlockId::ENTRY, 0);
    for next in new.nodes.iter().map(Some).chain([None]) {
        // A removed block must not interrupt a loop of the new graph, nor start one.
        let min_depth = next.map_or(0, GraphNode::count_enclosing_loops);
        nodes.extend(removed_after.get(&previous_block).into_iter().flatten().map(|&node| GraphNode {
            change: RowChange::Removed,
            loop_depth: node.loop_depth.min(previous_depth).max(min_depth),
            is_loop_header: false,
            ..node.clone()
        }));
        let Some(node) = next else { break };
        let origins = origins.remove(&node.block).unwrap_or_default();
        let change = if origins.is_empty() { RowChange::Added } else { RowChange::Same };
        let merged_blocks = origins.iter().filter(|_| origins.len() > 1).map(|origin| origin.name).collect();
        nodes.push(GraphNode { change, merged_blocks, ..node.clone() });
        (previous_block, previous_depth) = (node.block, node.loop_depth);
    }
    nodes
}
