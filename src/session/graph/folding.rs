//! Reduces a large graph: a loop folds into one node, and an outline keeps only each block's branch.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::model::{FlowGraph, GraphEdge, GraphNode};
use crate::session::document::RowChange;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct GraphOptions {
    /// The block numbers of the headers of the folded loops.
    pub folded_loops: BTreeSet<u32>,
    /// Whether only the statements that select an edge are displayed.
    pub is_outline: bool,
}

impl GraphOptions {
    /// Folds or unfolds the loop at the node `index` of `graph`. Outside every loop, applies to all outermost loops.
    pub fn toggle_loop(&mut self, graph: &FlowGraph, index: usize) -> Result<(), String> {
        if graph.nodes[index].is_folded_loop {
            self.folded_loops.remove(&graph.nodes[index].name.number);
        } else if let Some(header) = graph.find_loop_header(index) {
            self.folded_loops.insert(graph.nodes[header].name.number);
        } else if graph.nodes.iter().any(|node| node.is_loop_header) {
            let headers = graph.nodes.iter().filter(|node| node.is_loop_header && node.loop_depth == 1);
            self.folded_loops.extend(headers.map(|node| node.name.number));
        } else if std::mem::take(&mut self.folded_loops).is_empty() {
            return Err("the function has no loop at this pass".into());
        }
        Ok(())
    }
}

impl FlowGraph {
    pub fn reduce(mut self, options: &GraphOptions) -> FlowGraph {
        for index in (0..self.nodes.len()).filter(|_| options.is_outline) {
            let edges = &self.edges[self.find_edges_from(index)];
            let kept_count = usize::from(edges.iter().any(|edge| !edge.condition.is_empty() || edge.target.is_none()));
            let statements = &mut self.nodes[index].statements;
            statements.drain(..statements.len().saturating_sub(kept_count));
        }
        if options.folded_loops.is_empty() { self } else { self.fold_loops(&options.folded_loops) }
    }

    fn fold_loops(self, headers: &BTreeSet<u32>) -> FlowGraph {
        let (mut nodes, mut new_indices) = (Vec::new(), Vec::new());
        while let Some(node) = self.nodes.get(new_indices.len()) {
            let start = new_indices.len();
            let is_folded = node.is_loop_header && headers.contains(&node.name.number);
            let members = if is_folded { self.find_loop_nodes(start) } else { start..start + 1 };
            new_indices.resize(members.end, nodes.len());
            nodes.push(if is_folded { fold_nodes(&self.nodes[members]) } else { node.clone() });
        }
        let edges = self.edges.into_iter().filter_map(|edge| {
            let (source, target) = (new_indices[edge.source], edge.target.map(|target| new_indices[target]));
            if !nodes[source].is_folded_loop {
                return Some(GraphEdge { source, target, ..edge });
            }
            let exit = GraphEdge { source, target, condition: String::new(), probability: None, ..edge };
            (target != Some(source)).then_some(exit)
        });
        FlowGraph { edges: edges.unique_by(|edge| (edge.source, edge.target)).collect(), nodes }
    }
}

/// `members` starts with the loop's header.
fn fold_nodes(members: &[GraphNode]) -> GraphNode {
    let present = members.iter().filter(|node| node.change != RowChange::Removed);
    GraphNode {
        statements: Vec::new(),
        item_ranges: present.flat_map(|node| node.item_ranges.clone()).collect(),
        loop_depth: members[0].count_enclosing_loops(),
        is_loop_header: false,
        is_folded_loop: true,
        ..members[0].clone()
    }
}
