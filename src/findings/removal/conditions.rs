//! The comparisons that are known to hold at a point of a function, because of the branches that lead there.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::expression::find_defining_value;
use super::interval::Relation;
use crate::arith::{BinaryOp, UnaryOp};
use crate::ir::{BlockId, Body, EdgeKind};
use crate::syntax::ItemSubkind;
use crate::syntax::tree::{Node, NodeKind, StatementKind};

const MAX_DOMINATORS: usize = 32;
/// How many definitions deep a condition is decomposed.
const MAX_DEPTH: u32 = 6;

/// The position just before a statement, or on an edge.
#[derive(Clone, Copy)]
pub struct ProgramPoint {
    pub block: BlockId,
    pub item_id: usize,
    /// The target of the edge, for a point at the end of `block`.
    pub successor: Option<BlockId>,
}

#[derive(Clone, Copy)]
pub struct Comparison<'b> {
    pub left: &'b Node,
    pub relation: Relation,
    pub right: &'b Node,
}

pub struct ConditionIndex<'b> {
    body: &'b Body,
    by_point: RefCell<FxHashMap<PointKey, Rc<[Comparison<'b>]>>>,
}

type PointKey = (BlockId, Option<BlockId>);

impl ProgramPoint {
    pub fn before_statement(body: &Body, item_id: usize) -> Option<ProgramPoint> {
        Some(ProgramPoint { block: body.cfg().find_block(item_id)?, item_id, successor: None })
    }

    pub fn on_edge(body: &Body, source: BlockId, target: BlockId) -> ProgramPoint {
        ProgramPoint { block: source, item_id: body.cfg()[source].item_ids.end, successor: Some(target) }
    }

    /// Whether every path to this point executes the statement `item_id`.
    pub fn is_dominated_by(self, body: &Body, item_id: usize) -> bool {
        let precedes = |block| {
            if block == self.block { item_id < self.item_id } else { body.dominators().dominates(block, self.block) }
        };
        body.cfg().find_block(item_id).is_some_and(precedes)
    }
}

impl<'b> Comparison<'b> {
    pub fn from_node(node: &'b Node) -> Option<Comparison<'b>> {
        let (NodeKind::Binary(op), [left, right]) = (&node.kind, &node.operands[..]) else { return None };
        Some(Comparison { left, relation: Relation::from_operator(*op)?, right })
    }

    /// The comparison as it is, and with its operands swapped.
    pub fn list_orientations(self) -> [Comparison<'b>; 2] {
        [self, Comparison { left: self.right, relation: self.relation.swap_operands(), right: self.left }]
    }
}

impl<'b> ConditionIndex<'b> {
    pub fn new(body: &'b Body) -> ConditionIndex<'b> {
        ConditionIndex { body, by_point: RefCell::default() }
    }

    /// The outermost comparison comes first.
    pub fn get_comparisons(&self, point: ProgramPoint) -> Rc<[Comparison<'b>]> {
        let (cfg, dominators) = (self.body.cfg(), self.body.dominators());
        let collect = || {
            let blocks = std::iter::successors(Some(point.block), |&block| dominators.get_immediate_dominator(block));
            let entries = blocks.take(MAX_DOMINATORS).filter_map(|block| match cfg[block].predecessors[..] {
                [source] => Some((source, block)),
                _ => None,
            });
            let mut comparisons = Vec::new();
            for (source, target) in point.successor.map(|target| (point.block, target)).into_iter().chain(entries) {
                self.add_edge_condition(source, target, &mut comparisons);
            }
            comparisons.into_iter().rev().collect()
        };
        self.by_point.borrow_mut().entry((point.block, point.successor)).or_insert_with(collect).clone()
    }

    fn add_edge_condition(&self, source: BlockId, target: BlockId, comparisons: &mut Vec<Comparison<'b>>) {
        let (block, dump) = (&self.body.cfg()[source], self.body.dump());
        let test = block.item_ids.clone().rfind(|&item_id| dump.items[item_id].subkind == ItemSubkind::If);
        if let Some(condition) = test.and_then(|item_id| find_condition(self.body, item_id))
            && let [Some(if_true), Some(_)] = [EdgeKind::True, EdgeKind::False].map(|kind| block.find_successor(kind))
        {
            self.add_condition(condition, target == if_true, MAX_DEPTH, comparisons);
        }
    }

    /// Adds what follows from `node` being nonzero if `is_true`, and zero otherwise.
    fn add_condition(&self, node: &'b Node, is_true: bool, depth: u32, comparisons: &mut Vec<Comparison<'b>>) {
        let add_operand = |operand: &'b Node, is_true, comparisons: &mut Vec<_>| {
            if let Some((_, value)) = (depth > 0).then(|| find_defining_value(self.body, operand)).flatten() {
                self.add_condition(value, is_true, depth - 1, comparisons);
            }
        };
        match (&node.kind, &node.operands[..]) {
            (NodeKind::Binary(op), [left, right]) if let Some(comparison) = Comparison::from_node(node) => {
                let relation = if is_true { comparison.relation } else { comparison.relation.negate() };
                comparisons.push(Comparison { relation, ..comparison });
                if matches!(op, BinaryOp::Eq | BinaryOp::Ne) && right.as_integer() == Some(0) {
                    add_operand(left, relation != Relation::EQUAL, comparisons);
                }
            }
            (NodeKind::Binary(op), operands) if *op == if is_true { BinaryOp::BitAnd } else { BinaryOp::BitOr } => {
                operands.iter().for_each(|operand| add_operand(operand, is_true, comparisons));
            }
            (NodeKind::Unary(UnaryOp::BitNot), [operand]) if self.is_comparison(operand) => {
                add_operand(operand, !is_true, comparisons)
            }
            (NodeKind::Cast(_), [operand]) if is_true || self.is_comparison(operand) => {
                add_operand(operand, is_true, comparisons)
            }
            (NodeKind::Call, [callee, operand, _]) if callee.as_name() == Some("__builtin_expect") => {
                add_operand(operand, is_true, comparisons);
            }
            (NodeKind::Name(_), _) => add_operand(node, is_true, comparisons),
            _ => {}
        }
    }

    fn is_comparison(&self, name: &Node) -> bool {
        find_defining_value(self.body, name).is_some_and(|(_, value)| Comparison::from_node(value).is_some())
    }
}

/// The comparison of an `if`, or the one that an assignment evaluates.
pub fn find_condition(body: &Body, item_id: usize) -> Option<&Node> {
    let (dump, subkind) = (body.dump(), body.dump().items[item_id].subkind);
    let has_operator =
        || ["== ", "!= ", " < ", " > ", "<= ", ">= "].iter().any(|op| dump.get_text(item_id).contains(op));
    let may_be_test = subkind == ItemSubkind::If || (subkind == ItemSubkind::Other && has_operator());
    let statement = may_be_test.then(|| dump.get_statement(item_id))??;
    let condition = match &statement.kind {
        StatementKind::If { condition, .. } => condition,
        _ => statement.as_assignment()?.1,
    };
    Comparison::from_node(condition).map(|_| condition)
}
