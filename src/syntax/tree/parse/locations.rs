//! Assigns the locations that `-lineno` prints to their nodes.

use std::collections::VecDeque;

use super::grammar::Pair;
use crate::syntax::tree::{Node, StatementKind};
use crate::text::Location;

/// More locations than this before one token are not adjusted, which keeps a long run linear.
const MAX_RUN_LENGTH: usize = 8;

/// The locations of one statement, in text order, each with the offset of the token that follows it.
#[derive(Default)]
pub struct LocationQueue(VecDeque<(u32, Option<Location>)>);

impl LocationQueue {
    pub fn push(&mut self, pair: &Pair) {
        let (span, statement) = (pair.as_span(), pair.get_input());
        let next_token = (statement.len() - statement[span.end()..].trim_start().len()) as u32;
        // Consecutive locations all precede the same token.
        let previous = self.0.iter_mut().rev().take(MAX_RUN_LENGTH);
        for (offset, _) in previous.take_while(|(offset, _)| *offset as usize == span.start()) {
            *offset = next_token;
        }
        self.0.push_back((next_token, pair.as_str().trim_end().strip_circumfix('[', ']').and_then(Location::parse)));
    }

    pub fn get_first(&self) -> Option<Location> {
        self.0.front()?.1.clone()
    }

    /// GCC prints a node's location just before its text, so nodes with the same start take theirs in preorder.
    pub fn assign_to_nodes(mut self, statement: &mut StatementKind) {
        let mut pending: Vec<&mut Node> = match statement {
            _ if self.0.is_empty() => return,
            StatementKind::Expression(node)
            | StatementKind::If { condition: node, .. }
            | StatementKind::Switch { index: node, .. }
            | StatementKind::ComputedGoto(node)
            | StatementKind::Return(Some(node)) => vec![node],
            StatementKind::Declaration(declaration) => declaration.initializer.as_deref_mut().into_iter().collect(),
            StatementKind::Phi { arguments, .. } => {
                arguments.iter_mut().rev().map(|argument| &mut argument.value).collect()
            }
            StatementKind::Asm(asm) => {
                asm.outputs.iter_mut().chain(&mut asm.inputs).rev().map(|operand| &mut operand.value).collect()
            }
            _ => return,
        };
        while let Some(node) = pending.pop() {
            while self.0.pop_front_if(|(offset, _)| *offset < node.span.start).is_some() {}
            let entry = self.0.pop_front_if(|(offset, _)| *offset == node.span.start);
            node.location = entry.and_then(|(_, location)| location);
            pending.extend(node.operands.iter_mut().rev());
        }
    }
}
