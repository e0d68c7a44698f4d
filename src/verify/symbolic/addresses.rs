//! Tells the addresses in the stack frames, which nothing outside can reach, from all others.

use crate::lir::terms::{Address, Term, TermGraph, TermId, split_sum};
use crate::lir::{BinaryOp, sign_extend};

/// The frame base is a multiple of this.
const FRAME_ALIGNMENT: i128 = 4096;
/// How many selections between pointers an access may go through.
const MAX_SELECTION_DEPTH: u32 = 6;

pub enum Pointee {
    /// Relative to the frame base.
    Private(Address),
    Shared(Address),
    /// The condition, and the pointee if it holds and if it does not.
    Either(TermId, Box<[Pointee; 2]>),
}

pub struct AddressResolver {
    /// The stack pointer at the outermost call.
    pub frame_base: TermId,
    /// Indexed by term.
    depends_on_frame: Vec<bool>,
}

impl AddressResolver {
    pub fn new(frame_base: TermId) -> AddressResolver {
        AddressResolver { frame_base, depends_on_frame: Vec::new() }
    }

    pub fn depends_on_frame(&mut self, graph: &TermGraph, id: TermId) -> bool {
        for new in (self.depends_on_frame.len()..=id.0).map(TermId) {
            let is_inherited = graph.get_term(new).iter_operands().any(|operand| self.depends_on_frame[operand.0]);
            self.depends_on_frame.push(new == self.frame_base || is_inherited);
        }
        self.depends_on_frame[id.0]
    }

    /// `None` if `pointer` depends on the frame base otherwise than by adding to it.
    pub fn resolve(&mut self, graph: &mut TermGraph, pointer: TermId, offset: i128) -> Option<Pointee> {
        self.resolve_sum(graph, vec![pointer], offset, MAX_SELECTION_DEPTH)
    }

    /// The constant distance of `pointer` from the frame base, if it has one on every path.
    pub fn find_frame_offset(&mut self, graph: &mut TermGraph, pointer: TermId) -> Option<i128> {
        fn find_offset(graph: &TermGraph, pointee: &Pointee) -> Option<i128> {
            match pointee {
                Pointee::Private((base, offset)) => graph.get_constant(*base).map(|_| *offset),
                Pointee::Shared(_) => None,
                Pointee::Either(_, arms) => {
                    find_offset(graph, &arms[0]).filter(|&it| Some(it) == find_offset(graph, &arms[1]))
                }
            }
        }
        let pointee = self.resolve(graph, pointer, 0)?;
        find_offset(graph, &pointee)
    }

    /// Replaces a pointer into the frame by the simplest equal term, so that paths that agree on it need no selection.
    pub fn simplify_pointer(&mut self, graph: &mut TermGraph, pointer: TermId) -> TermId {
        let offset = self.find_frame_offset(graph, pointer);
        offset.map_or(pointer, |offset| graph.binary_with_constant(BinaryOp::Add, self.frame_base, offset as u128))
    }

    fn resolve_sum(
        &mut self,
        graph: &mut TermGraph,
        mut pending: Vec<TermId>,
        mut offset: i128,
        depth: u32,
    ) -> Option<Pointee> {
        let (width, mut addends, mut is_private) = (graph.get_width(self.frame_base), Vec::new(), false);
        while let Some(sum) = pending.pop() {
            let (parts, constant) = split_sum(graph, sum);
            offset = offset.wrapping_add(constant);
            addends.extend(parts);
        }
        addends.sort_unstable();
        for (index, &addend) in addends.iter().enumerate() {
            let is_constant = |id| split_sum(graph, id).0.is_empty();
            if let Term::Select(condition, if_true, if_false) = *graph.get_term(addend)
                && (addends.len() == 1 && is_constant(if_true) && is_constant(if_false)
                    || self.depends_on_frame(graph, addend))
            {
                let mut resolve_arm = |arm| {
                    let mut replaced = addends.clone();
                    replaced[index] = arm;
                    self.resolve_sum(graph, replaced, offset, depth.checked_sub(1)?)
                };
                return Some(Pointee::Either(condition, Box::new([resolve_arm(if_true)?, resolve_arm(if_false)?])));
            }
        }
        let mut base = None;
        for addend in addends {
            if !self.depends_on_frame(graph, addend) {
                base = Some(base.map_or(addend, |base| graph.binary(BinaryOp::Add, base, addend)));
            } else if std::mem::replace(&mut is_private, true) {
                return None;
            } else if addend != self.frame_base {
                offset = offset.wrapping_add(self.find_aligned_offset(graph, addend)?);
            }
        }
        let address = (base.unwrap_or_else(|| graph.constant(0, width)), sign_extend(offset as u128, width));
        Some(if is_private { Pointee::Private(address) } else { Pointee::Shared(address) })
    }

    /// The distance from the frame base of a pointer into the frame whose low bits are cleared.
    fn find_aligned_offset(&mut self, graph: &mut TermGraph, id: TermId) -> Option<i128> {
        let Term::Binary(BinaryOp::And, pointer, mask) = *graph.get_term(id) else { return None };
        let mask = sign_extend(graph.get_constant(mask)?, graph.get_width(id));
        (mask | (FRAME_ALIGNMENT - 1) == -1).then_some(self.find_frame_offset(graph, pointer)? & mask)
    }
}
