//! Memory whose addresses are terms. Addresses with different bases are assumed not to overlap.

use std::collections::BTreeMap;

use super::graph::TermGraph;
use super::term::{Term, TermId};
use crate::lir::operation::{BinaryOp, sign_extend};

/// A base and a byte offset.
pub type Address = (TermId, i128);

#[derive(Clone)]
pub struct TermMemory {
    big_endian: bool,
    /// The stored term that each byte is a part of, and the byte's bit offset in it.
    bytes: BTreeMap<Address, (TermId, u32)>,
}

impl TermMemory {
    pub fn new(big_endian: bool) -> TermMemory {
        TermMemory { big_endian, bytes: BTreeMap::new() }
    }

    /// Yields the address of each byte of a value, with its bit offset in the value.
    fn iter_bytes(&self, (base, offset): Address, width: u32) -> impl Iterator<Item = (Address, u32)> + use<> {
        let (size, big_endian) = (width / 8, self.big_endian);
        (0..size).map(move |index| {
            let position = if big_endian { size - 1 - index } else { index };
            ((base, offset.wrapping_add(position.into())), 8 * index)
        })
    }

    pub fn store(&mut self, graph: &TermGraph, address: Address, value: TermId) {
        let bytes = self.iter_bytes(address, graph.get_width(value));
        self.bytes.extend(bytes.map(|(address, bit_offset)| (address, (value, bit_offset))));
    }

    /// Whether any byte at an offset from `base` has been accessed.
    pub fn has_base(&self, base: TermId) -> bool {
        self.bytes.range((base, i128::MIN)..=(base, i128::MAX)).next().is_some()
    }

    /// `None` unless the byte at `address` has been accessed.
    pub fn find_byte(&self, graph: &mut TermGraph, address: Address) -> Option<TermId> {
        self.bytes.get(&address).map(|&(term, bit_offset)| graph.extract(term, bit_offset, 8))
    }

    /// `make_unwritten` gives `width` bits, from which the bytes that were never accessed are taken, now and later.
    pub fn load(
        &mut self,
        graph: &mut TermGraph,
        address: Address,
        width: u32,
        make_unwritten: impl FnOnce(&mut TermGraph) -> TermId,
    ) -> TermId {
        if self.iter_bytes(address, width).any(|(address, _)| !self.bytes.contains_key(&address)) {
            let unwritten = make_unwritten(graph);
            for (address, bit_offset) in self.iter_bytes(address, width) {
                self.bytes.entry(address).or_insert((unwritten, bit_offset));
            }
        }
        let bytes: Vec<_> = self.iter_bytes(address, width).map(|(address, _)| self.bytes[&address]).collect();
        let runs = bytes.chunk_by(|low, high| *high == (low.0, low.1 + 8));
        let parts: Vec<_> = runs.map(|run| graph.extract(run[0].0, run[0].1, 8 * run.len() as u32)).collect();
        graph.concatenate(&parts)
    }

    /// Takes the contents of `other` if `condition` holds.
    pub fn merge(&mut self, graph: &mut TermGraph, condition: TermId, other: &TermMemory) {
        let addresses: Vec<Address> = self.bytes.keys().chain(other.bytes.keys()).copied().collect();
        let mut merged = BTreeMap::new();
        for address in addresses {
            let [(if_true, true_offset), (if_false, false_offset)] = [other, self]
                .map(|memory| memory.bytes.get(&address).copied().unwrap_or_else(|| (graph.opaque(None, 8), 0)));
            let byte = if true_offset == false_offset && graph.get_width(if_true) == graph.get_width(if_false) {
                (graph.select(condition, if_true, if_false), true_offset)
            } else {
                let bytes = (graph.extract(if_true, true_offset, 8), graph.extract(if_false, false_offset, 8));
                (graph.select(condition, bytes.0, bytes.1), 0)
            };
            merged.insert(address, byte);
        }
        self.bytes = merged;
    }
}

/// Moves the constant addends of `base` to `offset`, and puts the others in one order.
pub fn normalize_address(graph: &mut TermGraph, (base, offset): Address) -> Address {
    let (addends, constant) = split_sum(graph, base);
    let sum = addends.into_iter().reduce(|left, right| graph.binary(BinaryOp::Add, left, right));
    let width = graph.get_width(base);
    (sum.unwrap_or_else(|| graph.constant(0, width)), sign_extend(offset.wrapping_add(constant) as u128, width))
}

/// Returns the addends of `sum` that are not constant, in ascending order, and the total of the others.
pub fn split_sum(graph: &TermGraph, sum: TermId) -> (Vec<TermId>, i128) {
    /// A sum whose operands are shared may have exponentially many addends.
    const MAX_ADDEND_COUNT: usize = 8;
    let (mut pending, mut addends, mut constant) = (vec![sum], Vec::new(), 0_i128);
    let get_signed = |id| Some(sign_extend(graph.get_constant(id)?, graph.get_width(id)));
    while let Some(id) = pending.pop() {
        match *graph.get_term(id) {
            _ if let Some(value) = get_signed(id) => constant = constant.wrapping_add(value),
            Term::Binary(BinaryOp::Add, left, right) if pending.len() + addends.len() < MAX_ADDEND_COUNT => {
                pending.extend([left, right]);
            }
            Term::Binary(BinaryOp::Subtract, left, right) if let Some(value) = get_signed(right) => {
                constant = constant.wrapping_sub(value);
                pending.push(left);
            }
            _ => addends.push(id),
        }
    }
    addends.sort_unstable();
    (addends, constant)
}
