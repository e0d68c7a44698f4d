//! A graph of pure operations in which equal terms are one node.

use compact_str::CompactString;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::term::{Term, TermId};
use crate::lir::operation::{BinaryOp, UnaryOp, get_mask};
use crate::lir::value::Value;

#[derive(Clone, Debug, Default)]
pub struct TermGraph {
    /// Each term with its width.
    nodes: Vec<(Term, u32)>,
    ids: FxHashMap<(Term, u32), TermId>,
}

impl TermGraph {
    pub fn get_term(&self, id: TermId) -> &Term {
        &self.nodes[id.0].0
    }

    pub fn get_width(&self, id: TermId) -> u32 {
        self.nodes[id.0].1
    }

    pub fn get_constant(&self, id: TermId) -> Option<u128> {
        if let Term::Constant(bits) = *self.get_term(id) { Some(bits) } else { None }
    }

    pub fn iter_ids(&self) -> impl ExactSizeIterator<Item = TermId> + use<> {
        (0..self.nodes.len()).map(TermId)
    }

    /// Adds `term` as it is. The methods that are named for an operation simplify it first.
    pub fn add_term(&mut self, term: Term, width: u32) -> TermId {
        *self.ids.entry((term, width)).or_insert_with_key(|node| {
            self.nodes.push(node.clone());
            TermId(self.nodes.len() - 1)
        })
    }

    pub fn constant(&mut self, bits: u128, width: u32) -> TermId {
        self.add_term(Term::Constant(bits & get_mask(width)), width)
    }

    pub fn opaque(&mut self, subject: Option<CompactString>, width: u32) -> TermId {
        self.add_term(Term::Opaque { serial: self.nodes.len(), subject }, width)
    }

    pub fn adjacent_memory(&mut self, width: u32) -> TermId {
        self.add_term(Term::AdjacentMemory { serial: self.nodes.len() }, width)
    }

    /// Truncates or extends `id` to `width`.
    pub fn resize(&mut self, id: TermId, width: u32, is_signed: bool) -> TermId {
        self.unary(if is_signed { UnaryOp::SignExtend } else { UnaryOp::Resize }, id, width)
    }

    pub fn unary(&mut self, op: UnaryOp, operand: TermId, width: u32) -> TermId {
        let operand_width = self.get_width(operand);
        match op {
            _ if let Some(bits) = self.get_constant(operand) => {
                self.constant(op.apply(bits, operand_width, width), width)
            }
            UnaryOp::Resize | UnaryOp::SignExtend if width <= operand_width => self.extract(operand, 0, width),
            UnaryOp::Extract(offset) if u32::from(offset) + width <= operand_width => {
                self.extract(operand, offset.into(), width)
            }
            UnaryOp::Not if let Term::Unary(UnaryOp::Not, inner) = *self.get_term(operand) => inner,
            _ => self.add_term(Term::Unary(op, operand), width),
        }
    }

    /// Returns `width` bits of `id` from `offset` up.
    pub fn extract(&mut self, id: TermId, offset: u32, width: u32) -> TermId {
        let (id, offset) = self.find_field_source(id, offset, width);
        match *self.get_term(id) {
            _ if width == self.get_width(id) => id,
            Term::Constant(bits) => self.constant(bits >> offset, width),
            _ => self.add_term(Term::Unary(UnaryOp::Extract(offset as u8), id), width),
        }
    }

    /// Follows `width` bits of `id`, from `offset` up, through the terms that only move bits.
    pub fn find_field_source(&self, mut id: TermId, mut offset: u32, width: u32) -> (TermId, u32) {
        loop {
            let end = offset + width;
            (id, offset) = match *self.get_term(id) {
                _ if width == self.get_width(id) => return (id, offset),
                Term::Unary(UnaryOp::Extract(start), inner) if end + u32::from(start) <= self.get_width(inner) => {
                    (inner, offset + u32::from(start))
                }
                Term::Unary(UnaryOp::Resize | UnaryOp::SignExtend, inner) if end <= self.get_width(inner) => {
                    (inner, offset)
                }
                Term::Binary(BinaryOp::Insert(start), base, field) => {
                    let (field_start, field_end) = (u32::from(start), u32::from(start) + self.get_width(field));
                    if field_start <= offset && end <= field_end {
                        (field, offset - field_start)
                    } else if end <= field_start || field_end <= offset {
                        (base, offset)
                    } else {
                        return (id, offset);
                    }
                }
                _ => return (id, offset),
            };
        }
    }

    pub fn binary(&mut self, op: BinaryOp, left: TermId, right: TermId) -> TermId {
        use BinaryOp::*;
        let (width, right_width) = (self.get_width(left), self.get_width(right));
        let result_width = if op.is_predicate() { 1 } else { width };
        match (self.get_constant(left), self.get_constant(right)) {
            (Some(left), Some(right)) if let Some(bits) = op.apply(left, right, width, right_width) => {
                self.constant(bits, result_width)
            }
            (Some(_), None) if matches!(op, And | Or) && width == 1 => self.binary(op, right, left),
            (_, Some(bit)) if matches!(op, And | Or) && width == 1 => {
                if (bit == 1) == (op == And) {
                    left
                } else {
                    right
                }
            }
            (Some(bits), _) if op == And && bits == get_mask(width) => right,
            _ if let Insert(offset) = op
                && let Some(whole) = self.find_joined_term(left, offset.into(), right) =>
            {
                whole
            }
            _ => self.add_term(Term::Binary(op, left, right), result_width),
        }
    }

    /// If the low `offset` bits of `low` and all of `high` are the two parts of one term, returns that term.
    fn find_joined_term(&self, low: TermId, offset: u32, high: TermId) -> Option<TermId> {
        let Term::Unary(UnaryOp::Extract(start), whole) = *self.get_term(high) else { return None };
        let width = self.get_width(low);
        let is_top_part = u32::from(start) == offset && offset + self.get_width(high) == width;
        let get_low_source = |id| match self.find_field_source(id, 0, offset) {
            (source, 0) if let Term::Unary(UnaryOp::Extract(0), inner) = *self.get_term(source) => (inner, 0),
            source => source,
        };
        (is_top_part && self.get_width(whole) == width && get_low_source(low) == get_low_source(whole)).then_some(whole)
    }

    pub fn select(&mut self, condition: TermId, if_true: TermId, if_false: TermId) -> TermId {
        match *self.get_term(condition) {
            Term::Constant(0) => if_false,
            Term::Constant(_) => if_true,
            _ if if_true == if_false => if_true,
            Term::Unary(UnaryOp::Not, opposite) => self.select(opposite, if_false, if_true),
            _ if let Term::Select(inner, when_true, _) = *self.get_term(if_true)
                && inner == condition =>
            {
                self.select(condition, when_true, if_false)
            }
            _ => self.add_term(Term::Select(condition, if_true, if_false), self.get_width(if_true)),
        }
    }

    /// The bit that tells whether all of `bits` are set.
    pub fn conjunction(&mut self, bits: impl IntoIterator<Item = TermId>) -> TermId {
        let one = self.constant(1, 1);
        bits.into_iter().fold(one, |all, bit| self.binary(BinaryOp::And, all, bit))
    }

    /// Joins `parts`, least significant first.
    pub fn concatenate(&mut self, parts: &[TermId]) -> TermId {
        let width = parts.iter().map(|&part| self.get_width(part)).sum();
        let (mut result, mut offset) = (self.constant(0, width), 0);
        for &part in parts {
            result = match offset {
                0 => self.resize(part, width, false),
                _ => self.binary(BinaryOp::Insert(offset as u8), result, part),
            };
            offset += self.get_width(part);
        }
        result
    }

    /// [`Self::binary`] with a constant of the width of `left`.
    pub fn binary_with_constant(&mut self, op: BinaryOp, left: TermId, right: u128) -> TermId {
        let right = self.constant(right, self.get_width(left));
        if self.get_constant(right) == Some(0) && op == BinaryOp::Add { left } else { self.binary(op, left, right) }
    }

    /// Lists `roots` and the terms that they depend on, in ascending order, without the operands of those that
    /// `is_cut` accepts.
    pub fn list_cone(&self, roots: impl IntoIterator<Item = TermId>, is_cut: impl Fn(TermId) -> bool) -> Vec<TermId> {
        let (mut pending, mut visited) = (Vec::from_iter(roots), FxHashSet::default());
        while let Some(id) = pending.pop() {
            if visited.insert(id) && !is_cut(id) {
                pending.extend(self.get_term(id).iter_operands());
            }
        }
        visited.into_iter().sorted_unstable().collect()
    }

    /// Whether `id` is a leaf, or only moves, masks or inverts bits.
    pub fn is_wiring(&self, id: TermId) -> bool {
        use {BinaryOp::*, UnaryOp::*};
        match *self.get_term(id) {
            Term::Unary(op, _) => !matches!(op, Negate | CountLeadingZeros | CountTrailingZeros | CountOnes),
            Term::Binary(Insert(_), ..) => true,
            Term::Binary(op, _, right) => {
                (matches!(op, And | Or | Xor) || op.is_shift_or_rotate()) && self.get_constant(right).is_some()
            }
            Term::Select(..) | Term::Apply(..) => false,
            _ => true,
        }
    }

    /// Returns the operand of an extension, and `None` for any other term.
    pub fn find_extended_term(&self, id: TermId) -> Option<TermId> {
        if let Term::Unary(UnaryOp::Resize | UnaryOp::SignExtend, operand) = *self.get_term(id) {
            Some(operand)
        } else {
            None
        }
    }

    /// Computes `id` from the bits of its operands. `None` if they do not determine it.
    pub fn apply_operation(&self, id: TermId, get_operand: impl Fn(TermId) -> u128) -> Option<u128> {
        match *self.get_term(id) {
            Term::Constant(bits) => Some(bits),
            Term::Unary(op, operand) => {
                Some(op.apply(get_operand(operand), self.get_width(operand), self.get_width(id)))
            }
            Term::Binary(op, left, right) => {
                op.apply(get_operand(left), get_operand(right), self.get_width(left), self.get_width(right))
            }
            Term::Select(condition, if_true, if_false) => {
                Some(get_operand(if get_operand(condition) == 0 { if_false } else { if_true }))
            }
            _ => None,
        }
    }

    /// Computes `id` from operands of which some bits may be undefined.
    pub fn propagate_value(&self, id: TermId, get_operand: impl Fn(TermId) -> Value) -> Value {
        match self.nodes[id.0] {
            (Term::Constant(bits), width) => Value::new(bits, width),
            (Term::Unary(op, operand), width) => get_operand(operand).apply_unary(op, width),
            (Term::Binary(op, left, right), _) => get_operand(left).apply_binary(op, get_operand(right)),
            (Term::Select(condition, if_true, if_false), _) => {
                get_operand(condition).select(get_operand(if_true), get_operand(if_false))
            }
            (_, width) => Value::new_undefined(width),
        }
    }

    /// Returns the value of every term, indexed by ID. A missing input is undefined, and so is adjacent memory
    /// unless it has a `memory_pattern`.
    pub fn evaluate_terms(&self, inputs: &[u128], memory_pattern: Option<u128>) -> Vec<Value> {
        let mut values: Vec<Value> = Vec::with_capacity(self.nodes.len());
        for id in self.iter_ids() {
            values.push(match self.nodes[id.0] {
                (Term::Input(index), width) if let Some(&bits) = inputs.get(index) => Value::new(bits, width),
                (Term::AdjacentMemory { .. }, width) if let Some(bits) = memory_pattern => Value::new(bits, width),
                _ => self.propagate_value(id, |operand| values[operand.0]),
            });
        }
        values
    }

    /// Names an origin of the undefined bits of `id` in `values`. `None` if they are only uninitialized.
    pub fn find_undefined_cause(&self, id: TermId, values: &[Value]) -> Option<CompactString> {
        let is_defined = |id: TermId| values[id.0].undefined == 0;
        let mut undefined_terms = self.list_cone([id], is_defined).into_iter().rev().filter(|&id| !is_defined(id));
        undefined_terms.find_map(|id| match *self.get_term(id) {
            Term::Opaque { ref subject, .. } => subject.clone(),
            Term::Address(_) => Some("the address of a symbol".into()),
            Term::Apply(..) => Some("floating-point arithmetic".into()),
            Term::Binary(op, left, right) if is_defined(left) && is_defined(right) => {
                Some(if op.is_shift_or_rotate() { "an out-of-range shift count" } else { "a division by zero" }.into())
            }
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::*;

    #[test]
    fn simplified_extraction_has_the_bits_of_its_operand() {
        let mut graph = TermGraph::default();
        let [base, field] = [(0, 12), (1, 4)].map(|(index, width)| graph.add_term(Term::Input(index), width));
        let extended = graph.unary(UnaryOp::SignExtend, base, 16);
        let inserted = graph.binary(BinaryOp::Insert(5), extended, field);
        let (inputs, expected_bits) = ([0xabc, 0x6], 0xfadc_u128);
        for (offset, width) in iproduct!(0..16, 1..=16).filter(|(offset, width)| offset + width <= 16) {
            let upper = graph.extract(inserted, offset / 2, 16 - offset / 2);
            let part = graph.extract(upper, offset - offset / 2, width);
            let expected = Value::new(expected_bits >> offset, width);
            assert_eq!(graph.evaluate_terms(&inputs, None)[part.0], expected, "{width} bits at {offset}");
        }
    }
}
