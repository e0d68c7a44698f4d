//! Reads each term as an unbounded integer whose low bits are the term's.

use std::rc::Rc;

use num_bigint::BigInt;
use rustc_hash::FxHashMap;

use super::atoms::{Atom, AtomTable};
use super::interval::{BoundedPolynomial, Interval};
use super::polynomial::{Polynomial, compute_power_of_two};
use crate::lir::terms::{Term, TermGraph, TermId};
use crate::lir::{BinaryOp, UnaryOp, Value, get_mask, sign_extend};

/// A larger polynomial becomes an atom. A product of two double words has about ten monomials.
const MAX_MONOMIAL_COUNT: usize = 48;
const MAX_DEGREE: usize = 8;
/// A mask with more runs of ones is not arithmetic in disguise.
const MAX_MASK_RUN_COUNT: u32 = 2;

pub struct TermFacts {
    pub value: BoundedPolynomial,
    /// The bits that are not constant count as undefined.
    pub known_bits: Value,
    /// Whether the term has no polynomial of its own.
    pub is_atom: bool,
}

#[derive(Default)]
pub struct Algebra {
    pub atoms: AtomTable,
    facts: FxHashMap<TermId, Rc<TermFacts>>,
}

impl TermFacts {
    pub fn get_constant(&self) -> Option<u128> {
        self.known_bits.to_defined()
    }

    /// The bits that may be set.
    fn get_possible_ones(&self) -> u128 {
        self.known_bits.bits | self.known_bits.undefined
    }
}

/// The low `width` bits of `value`.
pub fn truncate_integer(value: &BigInt, width: u32) -> u128 {
    u128::try_from(value & BigInt::from(get_mask(width))).unwrap_or(0)
}

impl Algebra {
    pub fn get_facts(&self, id: TermId) -> Rc<TermFacts> {
        Rc::clone(&self.facts[&id])
    }

    /// Makes `value` the integer of the term `id`, whatever its operands are.
    pub fn bind_term(&mut self, id: TermId, value: BoundedPolynomial, width: u32) {
        let facts = self.build_facts(value, Value::new_undefined(width), false);
        self.facts.insert(id, Rc::new(facts));
    }

    /// Its operands must have been added.
    pub fn add_term(&mut self, graph: &TermGraph, id: TermId) -> Rc<TermFacts> {
        let width = graph.get_width(id);
        let known_bits = graph.propagate_value(id, |operand| self.facts[&operand].known_bits);
        let value = match known_bits.to_defined() {
            Some(bits) => Some(BoundedPolynomial::from_constant(sign_extend(bits, width))),
            None => self.translate_term(graph.get_term(id), width).map(|value| self.drop_multiples(value, width)),
        };
        let facts = match value.filter(|value| is_small(&value.polynomial)) {
            Some(value) => self.build_facts(value, known_bits, false),
            None => {
                let interval = Interval::new(known_bits.bits, known_bits.bits | known_bits.undefined);
                let value = self.atoms.add_atom(Atom::Term(id), interval);
                self.build_facts(value, known_bits, true)
            }
        };
        Rc::clone(self.facts.entry(id).or_insert(Rc::new(facts)))
    }

    /// The value of the term as a signed or an unsigned integer.
    pub fn read_integer(&mut self, id: TermId, is_signed: bool) -> BoundedPolynomial {
        let facts = self.get_facts(id);
        self.atoms.wrap(&facts.value, facts.known_bits.width, is_signed)
    }

    fn build_facts(&self, value: BoundedPolynomial, known_bits: Value, is_atom: bool) -> TermFacts {
        let Value { bits, undefined, width } = known_bits;
        let known_bits = match value.polynomial.reduce(width).as_constant().or(value.interval.as_point()) {
            Some(constant) => Value::new(truncate_integer(constant, width), width),
            None if value.interval.low >= BigInt::ZERO && value.interval.high.bits() < width.into() => {
                Value::new_partial(bits, undefined & get_mask(value.interval.high.bits() as u32), width)
            }
            None => known_bits,
        };
        match known_bits.to_defined() {
            Some(bits) => {
                TermFacts { value: BoundedPolynomial::from_constant(sign_extend(bits, width)), known_bits, is_atom }
            }
            None => TermFacts { value, known_bits, is_atom },
        }
    }

    /// Removes the multiples of `2^width` from a value that may wrap anyway.
    fn drop_multiples(&self, value: BoundedPolynomial, width: u32) -> BoundedPolynomial {
        let value = self.atoms.tighten(value);
        if (&value.interval.high - &value.interval.low).bits() <= width.into() {
            return value;
        }
        let constant = sign_extend(truncate_integer(&value.polynomial.constant, width), width);
        let reduced = value.polynomial.reduce(width).with_constant(constant);
        if reduced == value.polynomial { value } else { self.atoms.bound(reduced) }
    }

    fn get_value(&self, id: TermId) -> BoundedPolynomial {
        self.facts[&id].value.clone()
    }

    fn translate_term(&mut self, term: &Term, width: u32) -> Option<BoundedPolynomial> {
        match *term {
            Term::Unary(op, operand) => self.translate_unary(op, operand, width),
            Term::Binary(op, left, right) if op.is_predicate() => self.translate_predicate(op, left, right),
            Term::Binary(op, left, right) => self.translate_binary(op, left, right, width),
            Term::Select(condition, if_true, if_false) => {
                if let Some(bit) = self.facts[&condition].get_constant() {
                    return Some(self.get_value(if bit == 0 { if_false } else { if_true }));
                }
                // A branch around an increment adds its condition.
                let (if_true, if_false) = (self.get_value(if_true), self.get_value(if_false));
                let difference = (if_true.polynomial - if_false.polynomial.clone()).reduce(width);
                let step = sign_extend(truncate_integer(difference.as_constant()?, width), width);
                Some(if_false + self.read_integer(condition, false) * BoundedPolynomial::from_constant(step))
            }
            _ => None,
        }
    }

    fn translate_unary(&mut self, op: UnaryOp, operand: TermId, width: u32) -> Option<BoundedPolynomial> {
        let operand_width = self.facts[&operand].known_bits.width;
        Some(match op {
            UnaryOp::Negate => -self.get_value(operand),
            UnaryOp::Not => BoundedPolynomial::from_constant(-1) - self.get_value(operand),
            UnaryOp::Resize | UnaryOp::SignExtend => self.read_integer(operand, op == UnaryOp::SignExtend),
            UnaryOp::Extract(offset) if u32::from(offset) + width <= operand_width => {
                let value = self.get_value(operand);
                self.atoms.shift_right(&value, offset.into())
            }
            _ => return None,
        })
    }

    fn translate_binary(&mut self, op: BinaryOp, left: TermId, right: TermId, width: u32) -> Option<BoundedPolynomial> {
        use BinaryOp::*;
        let (left_facts, right_facts) = (self.get_facts(left), self.get_facts(right));
        let (a, b) = (left_facts.value.clone(), right_facts.value.clone());
        let count = right_facts.get_constant().filter(|&count| count < width.into()).map(|count| count as u32);
        Some(match op {
            Add => a + b,
            Subtract => a - b,
            Multiply => multiply_if_small(a, b)?,
            Or | Xor if left_facts.get_possible_ones() & right_facts.get_possible_ones() == 0 => a + b,
            And | Or | Xor => {
                let (operand, mask) = match (left_facts.get_constant(), right_facts.get_constant()) {
                    (Some(mask), _) => (&b, mask),
                    (_, mask) => (&a, mask?),
                };
                let common = self.apply_mask(operand, mask, width)?;
                if op == And { common } else { a + b - (common << u32::from(op == Xor)) }
            }
            ShiftLeft => a << count?,
            UnsignedShiftRight | SignedShiftRight => {
                let (count, value) = (count?, self.read_integer(left, op == SignedShiftRight));
                self.atoms.shift_right(&value, count)
            }
            RotateLeft | RotateRight => {
                let (count, value) = (count?, self.read_integer(left, false));
                let left_count = if op == RotateLeft { count } else { width - count };
                self.atoms.shift_right(&value, width - left_count) + (a << left_count)
            }
            Insert(offset) => {
                let (offset, field_width) = (u32::from(offset), right_facts.known_bits.width);
                let field = if offset + field_width < width { self.read_integer(right, false) } else { b };
                let kept_bits = get_mask(width) & !(get_mask(field_width) << offset);
                let base = self.read_integer(left, false);
                self.apply_mask(&base, kept_bits, width)? + (field << offset)
            }
            UnsignedDivide | SignedDivide => self.divide(left, right, op == SignedDivide)?.0,
            UnsignedRemainder | SignedRemainder => self.divide(left, right, op == SignedRemainder)?.1,
            _ => return None,
        })
    }

    /// Each run of ones in `mask` selects the difference of two floors.
    fn apply_mask(&mut self, value: &BoundedPolynomial, mut mask: u128, width: u32) -> Option<BoundedPolynomial> {
        ((mask & !(mask << 1)).count_ones() <= MAX_MASK_RUN_COUNT).then_some(())?;
        let mut sum = BoundedPolynomial::from_constant(0);
        while mask != 0 {
            let start = mask.trailing_zeros();
            let length = (mask >> start).trailing_ones();
            let shifted = self.atoms.shift_right(value, start);
            let field = if start + length == width { shifted } else { self.atoms.wrap(&shifted, length, false) };
            sum = sum + (field << start);
            mask &= !(get_mask(length) << start);
        }
        Some(sum)
    }

    /// Returns the quotient and the remainder.
    fn divide(
        &mut self,
        left: TermId,
        right: TermId,
        is_signed: bool,
    ) -> Option<(BoundedPolynomial, BoundedPolynomial)> {
        let (dividend, divisor) = (self.read_integer(left, is_signed), self.read_integer(right, is_signed));
        let Interval { low, high } = &dividend.interval;
        let is_floor = *low >= BigInt::ZERO && divisor.interval.low > BigInt::ZERO;
        let atom = Atom::Quotient(dividend.polynomial.clone(), divisor.polynomial.clone(), is_floor);
        let Some(constant) = divisor.interval.as_point().filter(|&constant| *constant != BigInt::ZERO) else {
            // The quotient for a divisor of zero is arbitrary, so nothing bounds it.
            let quotient = self.atoms.add_atom(atom, Interval::new(-compute_power_of_two(128), u128::MAX));
            return Some((quotient.clone(), dividend - multiply_if_small(quotient, divisor)?));
        };
        let quotients = Interval::from_point(&(low / constant)).join(Interval::from_point(&(high / constant)));
        let quotient = self.atoms.add_atom(atom, quotients);
        let max: BigInt = divisor.interval.compute_max_magnitude() - 1;
        let remainders = Interval::new(low.clone().clamp(-&max, BigInt::ZERO), high.clone().clamp(BigInt::ZERO, max));
        Some((quotient.clone(), (dividend - quotient * divisor).restrict(remainders)))
    }

    fn translate_predicate(&mut self, op: BinaryOp, left: TermId, right: TermId) -> Option<BoundedPolynomial> {
        use BinaryOp::*;
        let width = self.facts[&left].known_bits.width;
        let is_signed = !matches!(op, Equal | NotEqual | UnsignedLess | UnsignedLessEqual | UnsignedMultiplyOverflows);
        let (a, b) = (self.read_integer(left, is_signed), self.read_integer(right, is_signed));
        let one = BoundedPolynomial::from_constant(1);
        // A difference of two operands is negative if it has ones above their width.
        let mut test_negative = |difference: BoundedPolynomial| -self.atoms.shift_right(&difference, width);
        let exact = match op {
            UnsignedLess | SignedLess => return Some(test_negative(a - b)),
            UnsignedLessEqual | SignedLessEqual => return Some(one - test_negative(b - a)),
            Equal | NotEqual => {
                let differs = test_negative(a.clone() - b.clone()) + test_negative(b - a);
                let differs = differs.restrict(Interval::new(0, 1));
                return Some(if op == Equal { one - differs } else { differs });
            }
            SignedAddOverflows => (a + b).interval,
            SignedSubtractOverflows => (a - b).interval,
            _ => a.interval.compute_product(&b.interval),
        };
        Interval::from_width(width, is_signed).contains(&exact).then(|| BoundedPolynomial::from_constant(0))
    }
}

fn is_small(polynomial: &Polynomial) -> bool {
    polynomial.count_monomials() <= MAX_MONOMIAL_COUNT
        && polynomial.iter_monomials().all(|(monomial, _)| monomial.len() <= MAX_DEGREE)
}

fn multiply_if_small(left: BoundedPolynomial, right: BoundedPolynomial) -> Option<BoundedPolynomial> {
    let monomial_count = left.polynomial.count_monomials() * right.polynomial.count_monomials();
    (monomial_count <= 2 * MAX_MONOMIAL_COUNT).then(|| left * right)
}
