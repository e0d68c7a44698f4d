//! Closed intervals of integers, for types of at most 64 bits.

use std::cmp::Ordering;

use crate::arith::{BinaryOp, IntType, Rounding};

/// Never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

/// The orderings of two values for which a comparison holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relation([bool; 3]);

impl Relation {
    pub const EQUAL: Relation = Relation([false, true, false]);

    pub fn from_operator(op: BinaryOp) -> Option<Relation> {
        use BinaryOp::*;
        op.is_comparison().then_some(Relation([
            matches!(op, Lt | Le | Ne),
            matches!(op, Le | Eq | Ge),
            matches!(op, Gt | Ge | Ne),
        ]))
    }

    pub fn between(left: Interval, right: Interval) -> Relation {
        Relation([left.low < right.high, left.intersect(right).is_some(), left.high > right.low])
    }

    pub fn negate(self) -> Relation {
        Relation(self.0.map(|holds| !holds))
    }

    pub fn swap_operands(self) -> Relation {
        Relation([self.0[2], self.0[1], self.0[0]])
    }

    /// The value of `comparison` for operands that are in this relation, if it is the same for all.
    pub fn decide(self, comparison: Relation) -> Option<bool> {
        let mut values = (0..3).filter(|&index| self.0[index]).map(|index| comparison.0[index]);
        values.next().filter(|&first| values.all(|value| value == first))
    }

    fn allows(self, ordering: Ordering) -> bool {
        self.0[(ordering as i8 + 1) as usize]
    }
}

impl Interval {
    pub const BOOLEAN: Interval = Interval { low: 0, high: 1 };

    pub fn new(low: i128, high: i128) -> Option<Interval> {
        (low <= high).then_some(Interval { low, high })
    }

    pub fn from_constant(value: i128) -> Interval {
        Interval { low: value, high: value }
    }

    pub fn from_type(ty: IntType) -> Interval {
        let low = if ty.signed { -(1 << (ty.bits - 1)) } else { 0 };
        Interval { low, high: low + ty.mask() as i128 }
    }

    pub fn contains(self, other: Interval) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub fn intersect(self, other: Interval) -> Option<Interval> {
        Interval::new(self.low.max(other.low), self.high.min(other.high))
    }

    pub fn unite(self, other: Interval) -> Interval {
        Interval { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// Encloses the values modulo the size of `ty`.
    pub fn wrap(self, ty: IntType) -> Interval {
        let (low, high) = (ty.extend(self.low as u128), ty.extend(self.high as u128));
        let is_contiguous = self.high.checked_sub(self.low) == Some(high - low);
        if is_contiguous { Interval { low, high } } else { Interval::from_type(ty) }
    }

    /// Encloses the values that are in `relation` to some value of `other`.
    pub fn restrict(self, relation: Relation, other: Interval) -> Option<Interval> {
        let [is_less, is_equal, is_greater] =
            [Ordering::Less, Ordering::Equal, Ordering::Greater].map(|it| relation.allows(it));
        let parts = [
            Interval::new(self.low, other.high - 1).filter(|_| is_less),
            is_equal.then_some(other),
            Interval::new(other.low + 1, self.high).filter(|_| is_greater),
        ];
        parts.into_iter().filter_map(|part| part?.intersect(self)).reduce(Interval::unite)
    }

    /// Encloses the exact results. `None` if nothing is known about them.
    pub fn apply(self, op: BinaryOp, right: Interval) -> Option<Interval> {
        let enclose = |compute: fn(i128, i128) -> Option<i128>| {
            let corners =
                [(self.low, right.low), (self.low, right.high), (self.high, right.low), (self.high, right.high)];
            let results: Option<Vec<_>> =
                corners.into_iter().map(|(a, b)| compute(a, b).map(Interval::from_constant)).collect();
            results?.into_iter().reduce(Interval::unite)
        };
        let (is_constant, is_natural) =
            (self.low == self.high && right.low == right.high, self.low >= 0 && right.low >= 0);
        let is_shift_count = Interval { low: 0, high: 63 }.contains(right);
        match op {
            BinaryOp::Plus => enclose(i128::checked_add),
            BinaryOp::Minus => enclose(i128::checked_sub),
            BinaryOp::Mult => enclose(i128::checked_mul),
            BinaryOp::Min => enclose(|a, b| Some(a.min(b))),
            BinaryOp::Max => enclose(|a, b| Some(a.max(b))),
            BinaryOp::ShiftLeft if is_shift_count => enclose(|a, b| a.checked_mul(1 << b)),
            BinaryOp::ShiftRight if is_shift_count => enclose(|a, b| Some(a >> b)),
            BinaryOp::ShiftRight | BinaryOp::Div(Rounding::Trunc) if self.low >= 0 && right.low == 0 => {
                Interval::new(0, self.high)
            }
            BinaryOp::Div(Rounding::Trunc | Rounding::Exact) if right.low > 0 => enclose(i128::checked_div),
            BinaryOp::Mod(Rounding::Trunc) if is_constant => enclose(i128::checked_rem),
            BinaryOp::Mod(Rounding::Trunc) => {
                let limit = right.low.abs().max(right.high.abs()) - 1;
                Interval::new(self.low.min(0).max(-limit), self.high.max(0).min(limit))
            }
            BinaryOp::BitAnd if is_constant => enclose(|a, b| Some(a & b)),
            BinaryOp::BitOr if is_constant => enclose(|a, b| Some(a | b)),
            BinaryOp::BitXor if is_constant => enclose(|a, b| Some(a ^ b)),
            BinaryOp::BitAnd => {
                Interval::new(0, [self, right].iter().filter(|it| it.low >= 0).map(|it| it.high).min()?)
            }
            BinaryOp::BitOr | BinaryOp::BitXor if is_natural => {
                let mask = (self.high.max(right.high) as u128 + 1).next_power_of_two() as i128 - 1;
                Interval::new(if op == BinaryOp::BitOr { self.low.max(right.low) } else { 0 }, mask)
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::*;

    fn iter_intervals() -> impl Iterator<Item = Interval> + Clone {
        iproduct!(-5..=5, -5..=5).filter_map(|(low, high)| Interval::new(low, high))
    }

    #[test]
    fn results_enclose_those_of_every_pair_of_operands() {
        type Operation = fn(i128, i128) -> Option<i128>;
        let operations: [(BinaryOp, Operation); 9] = [
            (BinaryOp::Minus, i128::checked_sub),
            (BinaryOp::Mult, i128::checked_mul),
            (BinaryOp::Div(Rounding::Trunc), i128::checked_div),
            (BinaryOp::Mod(Rounding::Trunc), i128::checked_rem),
            (BinaryOp::ShiftLeft, |a, b| a.checked_shl(b.try_into().ok()?)),
            (BinaryOp::ShiftRight, |a, b| a.checked_shr(b.try_into().ok()?)),
            (BinaryOp::BitAnd, |a, b| Some(a & b)),
            (BinaryOp::BitOr, |a, b| Some(a | b)),
            (BinaryOp::BitXor, |a, b| Some(a ^ b)),
        ];
        for ((op, compute), left, right) in iproduct!(operations, iter_intervals(), iter_intervals()) {
            let Some(result) = left.apply(op, right) else { continue };
            for value in iproduct!(left.low..=left.high, right.low..=right.high).filter_map(|(a, b)| compute(a, b)) {
                assert!(result.contains(Interval::from_constant(value)), "{left:?} {op:?} {right:?}");
                let ty = IntType::signed(3);
                assert!(result.wrap(ty).contains(Interval::from_constant(ty.extend(value as u128))), "{result:?}");
            }
        }
    }

    #[test]
    fn restriction_keeps_every_value_that_can_satisfy_the_comparison() {
        for (op, left, right) in
            iproduct!([BinaryOp::Lt, BinaryOp::Ge, BinaryOp::Ne], iter_intervals(), iter_intervals())
        {
            let relation = Relation::from_operator(op).unwrap();
            let pairs = iproduct!(left.low..=left.high, right.low..=right.high);
            let satisfying = pairs.filter(|(a, b)| relation.allows(a.cmp(b))).map(|(a, _)| Interval::from_constant(a));
            assert_eq!(left.restrict(relation, right), satisfying.reduce(Interval::unite));
        }
    }
}
