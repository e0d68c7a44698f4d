//! The links between two dumps, searchable from either side.

use itertools::Itertools;

use crate::cache::ByteSize;
use crate::ir::Evidence;
use crate::text::Span;

/// An item, or one token of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Endpoint {
    /// 32 bits, because a large function has a hundred thousand endpoints.
    item_id: u32,
    pub token: Option<Span>,
}

impl Endpoint {
    pub fn new(item_id: usize, token: Option<Span>) -> Endpoint {
        Endpoint { item_id: item_id as u32, token }
    }

    pub fn item_id(self) -> usize {
        self.item_id as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkDirection {
    /// From the earlier pass to the later.
    Forward,
    Backward,
}

#[derive(Clone, Copy, Debug)]
pub struct LinkEdge {
    pub earlier: Endpoint,
    pub later: Endpoint,
    pub evidence: Evidence,
    /// Whether the later item implements the earlier one's own operation, and so shares its source location.
    pub is_principal: bool,
}

impl LinkEdge {
    /// A principal edge between whole items.
    pub fn between(earlier_id: usize, later_id: usize, evidence: Evidence) -> LinkEdge {
        let [earlier, later] = [earlier_id, later_id].map(|item_id| Endpoint::new(item_id, None));
        LinkEdge { earlier, later, evidence, is_principal: true }
    }

    /// An inferred edge to an item that only contributes to the earlier one.
    pub fn secondary_between(earlier_id: usize, later_id: usize) -> LinkEdge {
        LinkEdge { is_principal: false, ..LinkEdge::between(earlier_id, later_id, Evidence::Inferred) }
    }

    pub fn get_source(&self, direction: LinkDirection) -> Endpoint {
        if direction == LinkDirection::Forward { self.earlier } else { self.later }
    }

    pub fn get_target(&self, direction: LinkDirection) -> Endpoint {
        if direction == LinkDirection::Forward { self.later } else { self.earlier }
    }
}

/// A [`LinkEdge`] without its tokens.
#[derive(Clone, Copy, Debug)]
struct ItemEdge {
    earlier_id: u32,
    later_id: u32,
    evidence: Evidence,
    is_principal: bool,
}

#[derive(Debug, Default)]
pub struct LinkTable {
    edges: Box<[ItemEdge]>,
    /// The earlier and the later token of each edge. Empty if no edge has one, as in every table without GENERIC.
    tokens: Box<[[Option<Span>; 2]]>,
    /// For each direction, the indices of the edges sorted by source.
    orders: [Vec<u32>; 2],
}

impl LinkTable {
    pub fn new(edges: Vec<LinkEdge>) -> LinkTable {
        let orders = [LinkDirection::Forward, LinkDirection::Backward].map(|direction| {
            (0..edges.len() as u32).sorted_by_key(|&index| edges[index as usize].get_source(direction)).collect()
        });
        let tokens = edges.iter().map(|edge| [edge.earlier.token, edge.later.token]);
        let has_tokens = tokens.clone().any(|tokens| tokens != [None; 2]);
        let to_item_edge = |&LinkEdge { earlier, later, evidence, is_principal }: &LinkEdge| ItemEdge {
            earlier_id: earlier.item_id,
            later_id: later.item_id,
            evidence,
            is_principal,
        };
        LinkTable {
            edges: edges.iter().map(to_item_edge).collect(),
            tokens: if has_tokens { tokens.collect() } else { Box::default() },
            orders,
        }
    }

    fn get_edge(&self, index: usize) -> LinkEdge {
        let ItemEdge { earlier_id, later_id, evidence, is_principal } = self.edges[index];
        let [earlier_token, later_token] = self.tokens.get(index).copied().unwrap_or_default();
        let earlier = Endpoint { item_id: earlier_id, token: earlier_token };
        LinkEdge { earlier, later: Endpoint { item_id: later_id, token: later_token }, evidence, is_principal }
    }

    /// Yields the edges whose source is the item `item_id` or any token of it.
    pub fn iter_item_edges(&self, direction: LinkDirection, item_id: usize) -> impl Iterator<Item = LinkEdge> {
        let edges = self.iter_edges_from(direction, Endpoint::new(item_id, None));
        edges.take_while(move |edge| edge.get_source(direction).item_id() == item_id)
    }

    /// Yields the edges whose source is exactly `source`.
    pub fn iter_endpoint_edges(&self, direction: LinkDirection, source: Endpoint) -> impl Iterator<Item = LinkEdge> {
        self.iter_edges_from(direction, source).take_while(move |edge| edge.get_source(direction) == source)
    }

    fn iter_edges_from(&self, direction: LinkDirection, first_source: Endpoint) -> impl Iterator<Item = LinkEdge> {
        let (order, get_edge) = (&self.orders[direction as usize], |&index: &u32| self.get_edge(index as usize));
        let start = order.partition_point(|index| get_edge(index).get_source(direction) < first_source);
        order[start..].iter().map(get_edge)
    }
}

impl ByteSize for LinkTable {
    fn byte_size(&self) -> usize {
        self.edges.len() * (size_of::<ItemEdge>() + 2 * size_of::<u32>()) + size_of_val(&self.tokens[..])
    }
}
