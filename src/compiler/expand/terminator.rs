//! Expands terminators, and translates out of SSA form: each PHI becomes a copy on each incoming edge.

use rustc_hash::FxHashSet;

use super::operation::TypedRtx;
use super::state::Expander;
use crate::arith::BinaryOp;
use crate::compiler::ark32::attach_variable;
use crate::compiler::gimple::{GimpleBlockId, GimpleBody, GimpleOperand, NameId, Terminator};
use crate::syntax::rtl::{Code, Expr, Mode, Uid};

/// Returns whether each block, and finally the function exit, may need a label.
pub fn find_jump_targets(body: &GimpleBody) -> Vec<bool> {
    let mut targets = vec![false; body.blocks.len() + 1];
    for (id, block) in body.blocks.iter().enumerate() {
        match &block.terminator {
            Terminator::Goto(target) => targets[*target] |= *target != id + 1,
            Terminator::Return(_) | Terminator::ReturnAggregate(_) | Terminator::End => {
                targets[body.blocks.len()] |= id + 1 != body.blocks.len()
            }
            terminator => terminator.targets().iter().for_each(|&target| targets[target] = true),
        }
    }
    targets
}

fn reverse_condition(code: &Code) -> Code {
    use Code::*;
    let pairs = [[Eq, Ne], [Lt, Ge], [Gt, Le], [Ltu, Geu], [Gtu, Leu]];
    pairs.into_iter().filter(|pair| pair.contains(code)).flatten().find(|other| other != code).unwrap_or(Ne)
}

/// The label and destination of an edge that is split to hold PHI copies.
type SplitEdge = (Uid, GimpleBlockId);

impl Expander<'_, '_> {
    pub(super) fn expand_terminator(&mut self, id: GimpleBlockId) {
        let (block, end) = (&self.body.blocks[id], self.body.blocks.len());
        let mut split_edges = Vec::new();
        let mut fallthrough = end;
        match (&block.terminator, block.terminator_position) {
            (Terminator::Goto(target), position) => {
                (fallthrough, self.emitter.position) = (*target, position.unwrap_or(self.emitter.position))
            }
            (_, None) => {}
            (terminator, Some(position)) => {
                self.expand_with_log(self.get_printer().format_block_terminator(terminator), position, |expander| {
                    fallthrough = expander.expand_branches(id, terminator, &mut split_edges).unwrap_or(end);
                })
            }
        }
        self.expand_edge(id, fallthrough, split_edges.is_empty());
        while let Some((label, target)) = split_edges.pop() {
            self.emitter.emit_label(label);
            self.expand_edge(id, target, split_edges.is_empty());
        }
    }

    /// Emits the conditional jumps, and returns the fall-through block.
    fn expand_branches(
        &mut self,
        id: GimpleBlockId,
        terminator: &Terminator,
        split_edges: &mut Vec<SplitEdge>,
    ) -> Option<GimpleBlockId> {
        match terminator {
            Terminator::If(op, operands, [then, otherwise]) => {
                let (code, a, b) = self.expand_condition(*op, *operands);
                let (code, taken, fallthrough) =
                    if *then == id + 1 { (reverse_condition(&code), otherwise, then) } else { (code, then, otherwise) };
                let label = self.get_edge_label(*taken, split_edges);
                self.emitter.emit_branch(code, &a, &b, label);
                Some(*fallthrough)
            }
            Terminator::Switch(index, cases, targets) => {
                for (&case, &target) in cases.iter().zip(targets) {
                    let ((code, a, b), label) = (
                        self.expand_condition(BinaryOp::Eq, [*index, GimpleOperand::Literal(case)]),
                        self.get_edge_label(target, split_edges),
                    );
                    self.emitter.emit_branch(code, &a, &b, label);
                }
                targets.last().copied()
            }
            Terminator::Return(value) => {
                let TypedRtx { value, ty } = self.expand_operand(*value);
                let result = self
                    .result
                    .get_or_insert_with(|| attach_variable(self.emitter.create_pseudo(&ty.mode), "<retval>", 0));
                self.emitter.emit_move(result, &value);
                None
            }
            Terminator::ReturnAggregate(value) => {
                let (destination, source) = (self.result_address.clone()?, self.expand_address(value));
                self.emit_block_move(destination, source, &value.ty, value.ty.size().unwrap_or(0));
                None
            }
            Terminator::Goto(_) | Terminator::End => None,
        }
    }

    /// Lowers a condition to an SImode comparison.
    fn expand_condition(&mut self, op: BinaryOp, operands: [GimpleOperand; 2]) -> (Code, Expr, Expr) {
        let [a, b] = operands.map(|operand| self.expand_operand(operand));
        match self.emitter.prepare_comparison(op, &a, &b) {
            (code, Mode::SI, [a, b]) => (code, a, b),
            (code, mode, [a, b]) => (Code::Ne, self.emitter.emit_store_flag(code, &mode, &a, &b), Expr::int(0)),
        }
    }

    fn get_edge_label(&mut self, target: GimpleBlockId, split_edges: &mut Vec<SplitEdge>) -> Uid {
        if self.body.blocks[target].phis.is_empty() {
            return self.labels[target];
        }
        let label = self.emitter.create_label();
        split_edges.push((label, target));
        label
    }

    fn expand_edge(&mut self, from: GimpleBlockId, to: GimpleBlockId, may_fall_through: bool) {
        let phis = self.body.blocks.get(to).map_or(&[][..], |block| &block.phis);
        let results: FxHashSet<_> = phis.iter().map(|phi| phi.result).collect();
        let mut copies = Vec::new();
        for phi in phis {
            let (_, source) = phi.arguments[phi.arguments.partition_point(|&(block, _)| block < from)];
            if source.as_name().is_some_and(|name| name == phi.result || self.is_undefined(name)) {
                continue;
            }
            let TypedRtx { mut value, ty } = self.expand_operand(source);
            // PHIs are parallel copies, so a source that is another PHI's result must be saved first.
            if source.as_name().is_some_and(|name| results.contains(&name)) {
                value = self.emitter.copy_to_pseudo(&value, &ty.mode);
            }
            copies.push((self.get_pseudo(phi.result), value));
        }
        copies.iter().for_each(|(destination, value)| self.emitter.emit_move(destination, value));
        if !(may_fall_through && to == from + 1) {
            self.emitter.emit_jump(self.labels[to]);
        }
    }

    fn is_undefined(&self, name: NameId) -> bool {
        self.body[name].is_default && !self.body.parameters.contains(&Some(name))
    }
}
