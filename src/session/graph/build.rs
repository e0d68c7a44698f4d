//! Orders the blocks of one pass, and labels their edges.

use itertools::Itertools;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, Walker};
use rustc_hash::FxHashMap;

use super::model::{BlockName, FlowGraph, GraphEdge, GraphNode};
use crate::database::{Function, PassId};
use crate::ir::{BlockId, Body, Edge, EdgeKind, Evidence};
use crate::session::document::RowChange;
use crate::session::render::DisplayOptions;
use crate::syntax::edges::{EdgeCause, parse_edge_causes};
use crate::syntax::probabilities::{parse_label_probabilities, parse_successor_probabilities, parse_taken_probability};
use crate::syntax::tree::{StatementKind, SwitchCase};
use crate::syntax::{ItemKind, ItemSubkind, Level};

/// The most case values that the label of one edge lists.
const MAX_CASE_COUNT: usize = 3;

impl FlowGraph {
    /// Returns `None` unless `pass` has GIMPLE or RTL for `function`.
    pub fn build(function: &Function, pass: PassId, display: DisplayOptions) -> Option<FlowGraph> {
        let has_blocks = |body: &Body| matches!(body.dump().level, Level::Gimple | Level::Rtl);
        let body = Body::get(function, pass).filter(has_blocks).filter(|body| !body.dump().items.is_empty())?;
        Some(FlowGraph::from_body(&body, display))
    }

    pub(super) fn from_body(body: &Body, display: DisplayOptions) -> FlowGraph {
        let (order, names) = (order_blocks(body), name_blocks(body));
        let indices: FxHashMap<BlockId, usize> = order.iter().copied().zip(0..).collect();
        let mut graph = FlowGraph::default();
        for (source, &block) in order.iter().enumerate() {
            let successors = &body.cfg()[block].successors;
            let labels = if successors.len() > 1 { EdgeLabels::read(body, block) } else { EdgeLabels::default() };
            let causes = FxHashMap::from_iter(parse_edge_causes(body.dump(), body.cfg().get_extended_items(block)));
            let format_condition = |edge: &Edge| match (
                body.cfg()[edge.target].number.and_then(|number| causes.get(&number)),
                edge.kind,
            ) {
                (Some(EdgeCause::Exception), _) => "EH".into(),
                (Some(EdgeCause::Abnormal), EdgeKind::Abnormal) => "abnormal".into(),
                (_, kind) if successors.len() == 1 && kind != EdgeKind::Abnormal => String::new(),
                _ => labels.format_condition(body, edge),
            };
            graph.edges.extend(successors.iter().map(|edge| GraphEdge {
                source,
                target: indices.get(&edge.target).copied(),
                condition: format_condition(edge),
                probability: labels.probabilities.get(&edge.target).copied(),
                is_back_edge: body.dominators().dominates(edge.target, block),
                change: RowChange::Same,
            }));
            graph.nodes.push(build_node(body, block, &names, display));
        }
        body.loops().loops().iter().for_each(|found| graph.nodes[indices[&found.header]].is_loop_header = true);
        graph
    }
}

fn build_node(body: &Body, block: BlockId, names: &[BlockName], display: DisplayOptions) -> GraphNode {
    let (dump, item_ids) = (body.dump(), body.cfg()[block].item_ids.clone());
    // The frame and the edges replace labels and `goto`s.
    let is_displayed = |&item_id: &usize| match (dump.items[item_id].kind, dump.items[item_id].subkind) {
        (_, ItemSubkind::Goto | ItemSubkind::BasicBlock | ItemSubkind::Comment) => false,
        (kind, _) => matches!(kind, ItemKind::Code | ItemKind::Annotation) && display.is_visible(dump, item_id),
    };
    GraphNode {
        block,
        name: names[block.0],
        change: RowChange::Same,
        statements: item_ids.clone().filter(is_displayed).collect(),
        item_ranges: vec![item_ids],
        merged_blocks: Vec::new(),
        immediate_dominator: body.dominators().get_immediate_dominator(block).map(|parent| names[parent.0].number),
        loop_depth: body.loops().get_depth(block) as usize,
        is_loop_header: false,
        is_folded_loop: false,
        is_inferred: body.cfg()[block].evidence == Evidence::Inferred,
    }
}

/// Blocks without a number get those after the largest that the dump has.
fn name_blocks(body: &Body) -> Vec<BlockName> {
    let blocks = body.cfg().blocks();
    let mut last_number = blocks.iter().filter_map(|block| block.number).max().unwrap_or_default();
    let mut take_number = || {
        last_number = last_number.saturating_add(1);
        last_number
    };
    let numbers = blocks.iter().map(|block| block.number);
    numbers.map(|it| BlockName { number: it.unwrap_or_else(&mut take_number), is_recorded: it.is_some() }).collect()
}

/// Sorts the blocks in reverse postorder, with each loop at the position of its header. Unreachable blocks come last.
fn order_blocks(body: &Body) -> Vec<BlockId> {
    let cfg = body.cfg();
    // The successor that is visited last comes first, so this order of edges keeps the dump's order where possible.
    let edges = cfg.blocks().iter().enumerate().flat_map(|(source, block)| {
        block.successors.iter().map(move |edge| (source as u32, edge.target.0 as u32)).sorted().rev()
    });
    let digraph = DiGraph::<(), ()>::from_edges(edges);
    let postorder = DfsPostOrder::new(&digraph, NodeIndex::new(BlockId::ENTRY.0)).iter(&digraph).collect_vec();
    let mut ranks = vec![usize::MAX; cfg.blocks().len()];
    postorder.iter().rev().enumerate().for_each(|(rank, node)| ranks[node.index()] = rank);

    let mut paths = vec![Vec::new(); cfg.blocks().len()];
    for found in body.loops().loops() {
        found.blocks.iter().for_each(|block| paths[block.0].push(ranks[found.header.0]));
    }
    paths.iter_mut().zip(ranks).for_each(|(path, rank)| path.push(rank));
    cfg.block_ids().sorted_by_key(|block| &paths[block.0]).collect()
}

/// What the dump states about the edges of one block, by their targets.
#[derive(Default)]
struct EdgeLabels {
    probabilities: FxHashMap<BlockId, f64>,
    cases: FxHashMap<BlockId, Vec<String>>,
}

impl EdgeLabels {
    fn read(body: &Body, block: BlockId) -> EdgeLabels {
        let (cfg, mut labels) = (body.cfg(), EdgeLabels::default());
        cfg[block].item_ids.clone().for_each(|item_id| labels.read_jump(body, block, item_id));
        let recorded = FxHashMap::from_iter(parse_successor_probabilities(body.dump(), cfg.get_extended_items(block)));
        for &Edge { target, .. } in &cfg[block].successors {
            labels.probabilities.extend(cfg[target].number.and_then(|number| Some((target, *recorded.get(&number)?))));
        }
        labels
    }

    fn read_jump(&mut self, body: &Body, block: BlockId, item_id: usize) {
        let (cfg, dump) = (body.cfg(), body.dump());
        let targets = body.jumps().get_jumps_from(item_id).iter().filter_map(|jump| cfg.find_block(jump.to));
        let (targets, text) = (targets.collect_vec(), dump.get_text(item_id));
        if let Some(taken) = (dump.level == Level::Rtl).then(|| parse_taken_probability(text)).flatten() {
            let edges = [(EdgeKind::Jump, taken), (EdgeKind::Fallthrough, 100.0 - taken)].into_iter();
            self.probabilities
                .extend(edges.filter_map(|(kind, value)| Some((cfg[block].find_successor(kind)?, value))));
        } else if dump.level == Level::Gimple && !targets.is_empty() {
            let probabilities = Some(parse_label_probabilities(text)).filter(|values| values.len() == targets.len());
            self.probabilities.extend(targets.iter().copied().zip(probabilities.unwrap_or_default()));
            if let Some(StatementKind::Switch { cases, .. }) = dump.get_statement(item_id).map(|it| &it.kind)
                && cases.len() == targets.len()
            {
                targets
                    .into_iter()
                    .zip(cases)
                    .for_each(|(it, case)| self.cases.entry(it).or_default().push(format_case(case)));
            }
        }
    }

    fn format_condition(&self, body: &Body, edge: &Edge) -> String {
        match (edge.kind, self.cases.get(&edge.target)) {
            (_, Some(cases)) if cases[0] == "default" => "default".into(),
            (_, Some(cases)) => {
                let ellipsis = if cases.len() > MAX_CASE_COUNT { ",…" } else { "" };
                format!("case {}{ellipsis}", cases.iter().take(MAX_CASE_COUNT).format(","))
            }
            (EdgeKind::True, _) => "true".into(),
            (EdgeKind::False, _) => "false".into(),
            (EdgeKind::Case, _) => "case".into(),
            (EdgeKind::Abnormal, _) => "EH or abnormal".into(),
            (EdgeKind::Jump, _) if body.dump().level == Level::Rtl => "taken".into(),
            (EdgeKind::Fallthrough, _) if body.dump().level == Level::Rtl => "fallthru".into(),
            (EdgeKind::Jump | EdgeKind::Fallthrough, _) => String::new(),
        }
    }
}

fn format_case(case: &SwitchCase) -> String {
    match case.range {
        Some((low, high)) if low == high => low.to_string(),
        Some((low, high)) => format!("{low}..{high}"),
        None => "default".into(),
    }
}
