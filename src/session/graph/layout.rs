//! Lays a graph out as rows, and routes its edges.

use std::ops::Range;

use itertools::Itertools;

use super::lanes::{Lane, Wire, assign_lanes};
use super::model::FlowGraph;
use crate::session::document::RowChange;

/// Deeper loops are not indented further, and their back edges run on the right.
const MAX_INDENTED_DEPTH: usize = 4;
/// An edge that passes more blocks than this gets no lane, because neither end would be visible from its middle.
const MAX_WIRE_SPAN: usize = 40;
/// The most blocks that the title of a block lists.
const MAX_LISTED_BLOCKS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GraphRowKind {
    /// The top border, with the block's name.
    Header,
    /// An item ID.
    Statement(usize),
    /// An index into the edges.
    Edge(usize),
    /// The bottom border, with the block's last edge.
    Footer(Option<usize>),
}

#[derive(Clone, Copy)]
pub struct GraphRow {
    /// An index into the nodes.
    pub node: usize,
    pub kind: GraphRowKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Route {
    /// Straight down to the next block.
    Down,
    /// Along the lane of its loop.
    Left,
    Right,
    Exit,
}

pub struct GraphLayout {
    pub graph: FlowGraph,
    pub rows: Vec<GraphRow>,
    /// The first row of each node, and then the row count.
    header_rows: Vec<usize>,
    /// The row of each edge.
    edge_rows: Vec<usize>,
    /// The edges that enter each node.
    incoming_edges: Vec<Vec<usize>>,
    pub(super) routes: Vec<Route>,
    /// One for each level of nesting, the outermost first.
    pub(super) left_lanes: Vec<Lane>,
    /// The innermost first.
    pub(super) right_lanes: Vec<Lane>,
    /// The width of the widest statement. No block is drawn wider than that requires.
    pub statement_width: usize,
}

impl GraphRow {
    pub fn get_edge(self) -> Option<usize> {
        match self.kind {
            GraphRowKind::Edge(edge) | GraphRowKind::Footer(Some(edge)) => Some(edge),
            _ => None,
        }
    }

    pub fn is_statement(self) -> bool {
        matches!(self.kind, GraphRowKind::Statement(_))
    }
}

impl GraphLayout {
    pub fn new(graph: FlowGraph) -> GraphLayout {
        let (rows, header_rows, left_lanes, right_lanes) = Default::default();
        let mut layout = GraphLayout {
            edge_rows: vec![0; graph.edges.len()],
            incoming_edges: vec![Vec::new(); graph.nodes.len()],
            routes: (0..graph.edges.len()).map(|edge| choose_route(&graph, edge)).collect(),
            statement_width: 0,
            graph,
            rows,
            header_rows,
            left_lanes,
            right_lanes,
        };
        (0..layout.graph.nodes.len()).for_each(|node| layout.add_rows(node));
        layout.header_rows.push(layout.rows.len());
        layout.left_lanes = layout.route_back_edges();
        layout.right_lanes = layout.route_other_edges();
        layout
    }

    fn add_rows(&mut self, node: usize) {
        self.header_rows.push(self.rows.len());
        let statements = self.graph.nodes[node].statements.iter().map(|&item_id| GraphRowKind::Statement(item_id));
        self.rows.extend([GraphRowKind::Header].into_iter().chain(statements).map(|kind| GraphRow { node, kind }));
        let edges = self.graph.find_edges_from(node).sorted_by_key(|&edge| self.routes[edge] == Route::Down);
        let first_row = self.rows.len();
        for edge in edges {
            self.edge_rows[edge] = self.rows.len();
            self.graph.edges[edge].target.into_iter().for_each(|target| self.incoming_edges[target].push(edge));
            self.rows.push(GraphRow { node, kind: GraphRowKind::Edge(edge) });
        }
        let last_edge = (self.rows.len() > first_row).then(|| self.rows.pop()).flatten().and_then(GraphRow::get_edge);
        self.rows.push(GraphRow { node, kind: GraphRowKind::Footer(last_edge) });
    }

    fn route_back_edges(&self) -> Vec<Lane> {
        let depth = (0..self.graph.nodes.len()).map(|node| self.get_indentation(node)).max().unwrap_or(0);
        let mut lanes = Vec::from_iter(std::iter::repeat_with(Lane::default).take(depth));
        for header in 0..self.graph.nodes.len() {
            let edges = self.iter_incoming_edges(header).filter(|&edge| self.routes[edge] == Route::Left).collect_vec();
            if !edges.is_empty() {
                lanes[self.get_indentation(header) - 1].insert_wire(self.build_wire(&edges));
            }
        }
        lanes
    }

    /// The cases of a switch share a wire, and so do the other edges into one block.
    fn route_other_edges(&self) -> Vec<Lane> {
        let edges = self.graph.edges.iter().enumerate().filter(|&(index, _)| self.routes[index] == Route::Right);
        let keyed = edges.filter_map(|(index, edge)| {
            let target = edge.target.filter(|target| target.abs_diff(edge.source) <= MAX_WIRE_SPAN)?;
            let is_case = edge.condition.starts_with("case") || edge.condition == "default";
            Some(((is_case, if is_case { edge.source } else { target }, edge.change as u8), index))
        });
        let groups = keyed.into_group_map().into_values().sorted();
        assign_lanes(groups.map(|edges| self.build_wire(&edges)).collect())
    }

    fn build_wire(&self, edges: &[usize]) -> Wire {
        let rows = edges.iter().flat_map(|&edge| [Some(self.edge_rows[edge]), self.find_target_row(edge)]).flatten();
        let change = edges.iter().map(|&edge| self.graph.edges[edge].change).all_equal_value().unwrap_or_default();
        Wire::new(rows.collect(), change)
    }

    /// The number of loop lanes to the left of a node.
    pub(super) fn get_indentation(&self, node: usize) -> usize {
        self.graph.nodes[node].loop_depth.min(MAX_INDENTED_DEPTH)
    }

    pub fn get_node_rows(&self, node: usize) -> Range<usize> {
        self.header_rows[node]..self.header_rows[node + 1]
    }

    pub fn get_edge_row(&self, edge: usize) -> usize {
        self.edge_rows[edge]
    }

    pub fn find_target_row(&self, edge: usize) -> Option<usize> {
        self.graph.edges[edge].target.map(|target| self.header_rows[target])
    }

    /// In the order of their rows.
    pub fn iter_incoming_edges(&self, node: usize) -> impl Iterator<Item = usize> + Clone + '_ {
        self.incoming_edges[node].iter().copied()
    }

    pub fn get_change(&self, row: usize) -> RowChange {
        let row = self.rows[row];
        row.get_edge().map_or(self.graph.nodes[row.node].change, |edge| self.graph.edges[edge].change)
    }

    /// Formats the text of a row that is not a statement.
    pub fn format_label(&self, row: usize) -> String {
        match (self.rows[row].kind, self.rows[row].get_edge()) {
            (_, Some(edge)) => self.format_edge(edge),
            (GraphRowKind::Header, _) => self.format_title(self.rows[row].node),
            _ => String::new(),
        }
    }

    fn format_edge(&self, index: usize) -> String {
        let edge = &self.graph.edges[index];
        let is_removed = edge.change == RowChange::Removed;
        let target = match edge.target {
            _ if self.routes[index] == Route::Down && !is_removed => String::new(),
            Some(target) => {
                format!("{} {}", if edge.is_back_edge { '↑' } else { '→' }, self.format_node_name(target))
            }
            None => "exit".to_owned(),
        };
        let parts = [if is_removed { "was" } else { "" }, &edge.format_label(), &target];
        parts.into_iter().filter(|part| !part.is_empty()).join(" ")
    }

    /// A removed block has its number from the previous pass, which another block may have now.
    fn format_node_name(&self, node: usize) -> String {
        let node = &self.graph.nodes[node];
        format!("{}{}", if node.change == RowChange::Removed { "old " } else { "" }, node.name)
    }

    fn format_title(&self, index: usize) -> String {
        let node = &self.graph.nodes[index];
        let format_list = |prefix: &str, numbers: Vec<u32>| {
            let ellipsis = if numbers.len() > MAX_LISTED_BLOCKS { ",…" } else { "" };
            let listed = numbers.iter().take(MAX_LISTED_BLOCKS).join(",");
            (!numbers.is_empty()).then(|| format!("{prefix} {listed}{ellipsis}"))
        };
        let unrouted = self.iter_incoming_edges(index).filter(|&edge| !self.has_wire(edge));
        let sources = unrouted.map(|edge| self.graph.nodes[self.graph.edges[edge].source].name.number);
        let parts = [
            Some(self.format_node_name(index)),
            node.is_loop_header.then(|| format!("loop, depth {}", node.loop_depth)),
            node.is_folded_loop.then(|| match node.item_ranges.len() {
                1 => "folded loop".to_owned(),
                count => format!("folded loop of {count} blocks"),
            }),
            format_list("merges old", node.merged_blocks.iter().map(|name| name.number).collect()),
            format_list("from", sources.collect()),
        ];
        parts.into_iter().flatten().join(" · ")
    }

    fn has_wire(&self, edge: usize) -> bool {
        let row = self.edge_rows[edge];
        let mut wires = self.right_lanes.iter().filter_map(|lane| lane.find_wire(row, row));
        self.routes[edge] != Route::Right || wires.any(|wire| wire.rows.binary_search(&row).is_ok())
    }
}

fn choose_route(graph: &FlowGraph, index: usize) -> Route {
    let edge = &graph.edges[index];
    match edge.target {
        None => Route::Exit,
        Some(target) if target == edge.source + 1 => Route::Down,
        Some(target) if edge.is_back_edge && (1..=MAX_INDENTED_DEPTH).contains(&graph.nodes[target].loop_depth) => {
            Route::Left
        }
        Some(_) => Route::Right,
    }
}
