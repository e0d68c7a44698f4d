//! Builds a graph in which terms that have the same polynomial are one node.

use num_bigint::BigInt;
use rustc_hash::FxHashMap;

use super::algebra::{Algebra, truncate_integer};
use super::interval::Interval;
use super::polynomial::{Polynomial, compute_power_of_two};
use crate::lir::terms::{Term, TermGraph, TermId};
use crate::lir::{BinaryOp, UnaryOp, get_mask, sign_extend};
use crate::text::grow_stack;

/// Its methods are named for the operation that they add, and take and return representatives.
pub struct Normalizer {
    pub graph: TermGraph,
    pub algebra: Algebra,
    /// For a term, another that is equal for a reason that a solver would not find.
    pub lemmas: FxHashMap<TermId, TermId>,
    word_bits: u32,
    /// Indexed by term: an equal term, or the term itself if it is a representative.
    replacements: Vec<TermId>,
    /// By width and reduced polynomial.
    classes: FxHashMap<(u32, Polynomial), TermId>,
    extractions: FxHashMap<(TermId, u32, u32), TermId>,
}

impl Normalizer {
    pub fn new(word_bits: u32) -> Normalizer {
        let (graph, algebra, lemmas, replacements, classes, extractions) = Default::default();
        Normalizer { graph, algebra, lemmas, word_bits, replacements, classes, extractions }
    }

    pub fn find_representative(&self, mut id: TermId) -> TermId {
        while self.replacements[id.0] != id {
            id = self.replacements[id.0];
        }
        id
    }

    /// Makes `representative` stand for the representative `id` in every later term.
    pub fn replace(&mut self, id: TermId, representative: TermId) {
        self.replacements[id.0] = self.find_representative(representative);
    }

    pub fn add_term(&mut self, term: Term, width: u32) -> TermId {
        match term {
            Term::Unary(op, operand) => self.unary(op, operand, width),
            Term::Binary(op, left, right) => self.binary(op, left, right),
            Term::Select(condition, if_true, if_false) => self.select(condition, if_true, if_false),
            _ => self.intern(term, width),
        }
    }

    pub fn constant(&mut self, bits: u128, width: u32) -> TermId {
        self.intern(Term::Constant(bits & get_mask(width)), width)
    }

    pub fn unary(&mut self, op: UnaryOp, operand: TermId, width: u32) -> TermId {
        let operand_width = self.graph.get_width(operand);
        match op {
            UnaryOp::Resize | UnaryOp::SignExtend if width <= operand_width => self.extract(operand, 0, width),
            UnaryOp::Extract(offset) if u32::from(offset) + width <= operand_width => {
                self.extract(operand, offset.into(), width)
            }
            _ => self.intern(Term::Unary(op, operand), width),
        }
    }

    /// Moves the extraction toward the leaves, so that it does not matter in which mode a pass computes the bits.
    pub fn extract(&mut self, id: TermId, offset: u32, width: u32) -> TermId {
        let key = (self.graph.find_field_source(id, offset, width), width);
        let ((id, offset), width) = key;
        if width == self.graph.get_width(id) {
            return self.find_representative(id);
        } else if let Some(&known) = self.extractions.get(&(id, offset, width)) {
            return self.find_representative(known);
        }
        let result = grow_stack(|| self.narrow_operation(id, offset, width));
        let result = result.unwrap_or_else(|| self.intern(Term::Unary(UnaryOp::Extract(offset as u8), id), width));
        self.extractions.insert((id, offset, width), result);
        result
    }

    pub fn binary(&mut self, op: BinaryOp, left: TermId, right: TermId) -> TermId {
        use BinaryOp::*;
        let width = self.graph.get_width(left);
        let sort_key = |id| (self.graph.get_constant(id).is_some(), id);
        let constant = self.graph.get_constant(right);
        match op {
            _ if op.is_commutative() && sort_key(left) > sort_key(right) => self.binary(op, right, left),
            And | Or if left == right => left,
            Xor if left == right => self.constant(0, width),
            NotEqual | UnsignedLessEqual | SignedLessEqual => {
                let opposite = if op == NotEqual {
                    Equal
                } else if op == SignedLessEqual {
                    SignedLess
                } else {
                    UnsignedLess
                };
                let opposite = self.binary(opposite, right, left);
                self.unary(UnaryOp::Not, opposite, 1)
            }
            And if let Some(mask) =
                constant.filter(|mask| matches!(mask.wrapping_add(1), 0x100 | 0x1_0000 | 0x1_0000_0000)) =>
            {
                let low_part = self.extract(left, 0, mask.count_ones());
                self.unary(UnaryOp::Resize, low_part, width)
            }
            _ if op.is_division() => self.divide(op, left, right),
            Equal => {
                let result = self.intern(Term::Binary(op, left, right), 1);
                let lemma = constant.and_then(|remainder| self.test_remainder_by_inverse(left, remainder));
                self.lemmas.extend(lemma.filter(|&lemma| lemma > result).map(|lemma| (result, lemma)));
                result
            }
            _ => {
                let result = self.intern(Term::Binary(op, left, right), if op.is_predicate() { 1 } else { width });
                self.split_into_words(result)
            }
        }
    }

    pub fn binary_with_constant(&mut self, op: BinaryOp, left: TermId, right: u128) -> TermId {
        let right = self.constant(right, if op.is_shift_or_rotate() { 32 } else { self.graph.get_width(left) });
        self.binary(op, left, right)
    }

    fn select(&mut self, condition: TermId, if_true: TermId, if_false: TermId) -> TermId {
        // An arm that tests the same condition has only one live arm itself.
        let resolve = |arm, is_true| match *self.graph.get_term(arm) {
            Term::Select(inner, when_true, when_false) if inner == condition => {
                self.find_representative(if is_true { when_true } else { when_false })
            }
            _ => arm,
        };
        let (if_true, if_false) = (resolve(if_true, true), resolve(if_false, false));
        match *self.graph.get_term(condition) {
            Term::Constant(bit) => {
                if bit == 0 {
                    if_false
                } else {
                    if_true
                }
            }
            _ if if_true == if_false => if_true,
            Term::Unary(UnaryOp::Not, opposite) => self.select(opposite, if_false, if_true),
            _ => {
                let result = self.intern(Term::Select(condition, if_true, if_false), self.graph.get_width(if_true));
                self.split_into_words(result)
            }
        }
    }

    fn intern(&mut self, term: Term, width: u32) -> TermId {
        let id = self.graph.add_term(term, width);
        if id.0 == self.replacements.len() {
            self.replacements.push(id);
            let facts = self.algebra.add_term(&self.graph, id);
            self.replacements[id.0] = match facts.get_constant() {
                Some(_) if self.graph.get_constant(id).is_some() => id,
                Some(bits) => self.constant(bits, width),
                None => *self.classes.entry((width, facts.value.polynomial.reduce(width))).or_insert(id),
            };
        }
        self.find_representative(id)
    }

    fn narrow_operation(&mut self, id: TermId, offset: u32, width: u32) -> Option<TermId> {
        use BinaryOp::*;
        Some(match *self.graph.get_term(id) {
            Term::Unary(op @ (UnaryOp::Resize | UnaryOp::SignExtend), operand) if offset == 0 => {
                self.unary(op, operand, width)
            }
            Term::Unary(op, operand) if op == UnaryOp::Not || op == UnaryOp::Negate && offset == 0 => {
                let operand = self.extract(operand, offset, width);
                self.unary(op, operand, width)
            }
            Term::Binary(op, left, right)
                if matches!(op, And | Or | Xor) || matches!(op, Add | Subtract | Multiply) && offset == 0 =>
            {
                let [left, right] = [left, right].map(|operand| self.extract(operand, offset, width));
                self.binary(op, left, right)
            }
            Term::Binary(ShiftLeft, left, right)
                if offset == 0 && self.graph.get_constant(right).is_some_and(|count| count < width.into()) =>
            {
                let left = self.extract(left, 0, width);
                self.binary(ShiftLeft, left, right)
            }
            Term::Select(condition, if_true, if_false) => {
                let [if_true, if_false] = [if_true, if_false].map(|operand| self.extract(operand, offset, width));
                self.select(condition, if_true, if_false)
            }
            _ => return None,
        })
    }

    /// Gives a double-word bitwise operation or selection the same atoms as the two that it will be split into.
    fn split_into_words(&mut self, id: TermId) -> TermId {
        let (width, half) = (self.graph.get_width(id), self.word_bits);
        let is_bitwise = matches!(
            self.graph.get_term(id),
            Term::Select(..) | Term::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor, ..)
        );
        if width != 2 * half || !is_bitwise || !self.algebra.get_facts(id).is_atom {
            return id;
        }
        let [low, high] = [0, half].map(|offset| self.extract(id, offset, half));
        let low = self.unary(UnaryOp::Resize, low, width);
        let joined = self.intern(Term::Binary(BinaryOp::Insert(half as u8), low, high), width);
        self.replace(id, joined);
        joined
    }

    fn divide(&mut self, op: BinaryOp, dividend: TermId, divisor: TermId) -> TermId {
        use BinaryOp::*;
        let (width, is_signed) = (self.graph.get_width(dividend), matches!(op, SignedDivide | SignedRemainder));
        let is_power = |&bits: &u128| bits.is_power_of_two() && !(is_signed && sign_extend(bits, width) < 0);
        let Some(power) = self.graph.get_constant(divisor).filter(is_power) else {
            // The code for a remainder computes the quotient first, which is then merged with this one.
            self.intern(Term::Binary(if is_signed { SignedDivide } else { UnsignedDivide }, dividend, divisor), width);
            return self.intern(Term::Binary(op, dividend, divisor), width);
        };
        let quotient = if is_signed {
            let sign = self.binary_with_constant(SignedShiftRight, dividend, (width - 1).into());
            let bias = self.binary_with_constant(And, sign, power - 1);
            let biased = self.binary(Add, dividend, bias);
            self.binary_with_constant(SignedShiftRight, biased, power.ilog2().into())
        } else {
            self.binary_with_constant(UnsignedShiftRight, dividend, power.ilog2().into())
        };
        if matches!(op, SignedDivide | UnsignedDivide) {
            return quotient;
        }
        let multiple = self.binary_with_constant(ShiftLeft, quotient, power.ilog2().into());
        self.binary(Subtract, dividend, multiple)
    }

    /// If `id` is `n % d`, tests it for `remainder` without dividing.
    ///
    /// The matching dividends are `first + d * j` for `j` up to `last_index`. Multiplying `n - first` by the inverse of
    /// the odd part of `d`, and rotating the power of two out, is a bijection that maps each of them to its `j`.
    fn test_remainder_by_inverse(&mut self, id: TermId, remainder: u128) -> Option<TermId> {
        use BinaryOp::*;
        let Term::Binary(op @ (SignedRemainder | UnsignedRemainder), dividend, divisor) = *self.graph.get_term(id)
        else {
            return None;
        };
        let (width, is_signed) = (self.graph.get_width(id), op == SignedRemainder);
        let to_integer = |bits| if is_signed { BigInt::from(sign_extend(bits, width)) } else { BigInt::from(bits) };
        let (divisor, remainder) = (to_integer(self.graph.get_constant(divisor)?), to_integer(remainder));
        (BigInt::ZERO <= remainder && remainder < divisor).then_some(())?;
        let Interval { low, high } = Interval::from_width(width, is_signed);
        let first = if remainder == BigInt::ZERO { low / &divisor * &divisor } else { remainder };
        let (last_index, shift) = ((high - &first) / &divisor, divisor.trailing_zeros()?);
        let inverse = truncate_integer(&(divisor >> shift).modinv(&compute_power_of_two(width))?, width);
        let product = self.binary_with_constant(Multiply, dividend, inverse);
        let offset =
            self.binary_with_constant(Subtract, product, truncate_integer(&first, width).wrapping_mul(inverse));
        let index = self.binary_with_constant(RotateRight, offset, shift.into());
        Some(self.binary_with_constant(UnsignedLessEqual, index, truncate_integer(&last_index, width)))
    }
}
