//! Nodes under construction.

use super::grammar::ParseResult;
use crate::arith::BinaryOp;
use crate::syntax::tree::{Node, NodeDetail, NodeKind};
use crate::text::{MAX_DEPTH, Span, SyntaxError};

pub struct Subtree {
    pub node: Node,
    /// The node's span, extended over any enclosing parentheses.
    pub extent: Span,
    height: usize,
}

impl Subtree {
    pub fn new_leaf(kind: NodeKind, span: Span) -> Subtree {
        let node = Node { kind, operands: Box::default(), span, token: span, location: None, detail: None };
        Subtree { node, extent: span, height: 1 }
    }

    /// A node whose span covers `token` and `operands`.
    pub fn new(kind: NodeKind, token: Span, operands: impl IntoIterator<Item = Subtree>) -> ParseResult<Subtree> {
        let mut subtree = Subtree::new_leaf(kind, token);
        let operands = operands.into_iter();
        let mut nodes = Vec::with_capacity(operands.size_hint().0);
        for operand in operands {
            subtree.extent = subtree.extent.to(operand.extent);
            subtree.height = subtree.height.max(operand.height + 1);
            nodes.push(operand.node);
        }
        subtree.node.operands = nodes.into();
        subtree.node.span = subtree.extent;
        if subtree.height > MAX_DEPTH { Err(SyntaxError::too_deep()) } else { Ok(subtree) }
    }

    /// A binary operation that has no token in the dump.
    pub fn new_implicit(operator: BinaryOp, left: Subtree, right: Subtree) -> ParseResult<Subtree> {
        let token = Span { start: left.extent.end, end: left.extent.end };
        Subtree::new(NodeKind::Binary(operator), token, [left, right])
    }

    /// Extends the node's span over delimiters that belong to it.
    pub fn with_span(mut self, span: Span) -> Subtree {
        self.extent = self.extent.to(span);
        self.node.span = self.extent;
        self
    }

    /// Records enclosing delimiters that are not part of the node.
    pub fn with_extent(self, extent: Span) -> Subtree {
        Subtree { extent, ..self }
    }

    pub fn with_detail(mut self, detail: Option<NodeDetail>) -> Subtree {
        self.node.detail = detail.map(Box::new);
        self
    }
}
