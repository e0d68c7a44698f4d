//! A bit vector of which some bits may be undefined, and how each operation propagates them.

use super::operation::{BinaryOp, UnaryOp, get_mask};

/// An undefined bit is zero in `bits`, and so is every bit above `width` in both masks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    pub bits: u128,
    pub undefined: u128,
    pub width: u32,
}

impl Value {
    /// Truncates `bits` to `width`.
    pub const fn new(bits: u128, width: u32) -> Value {
        Value::new_partial(bits, 0, width)
    }

    pub const fn new_undefined(width: u32) -> Value {
        Value::new_partial(0, u128::MAX, width)
    }

    pub const fn new_partial(bits: u128, undefined: u128, width: u32) -> Value {
        let mask = get_mask(width);
        Value { bits: bits & !undefined & mask, undefined: undefined & mask, width }
    }

    /// Returns `None` if any bit is undefined.
    pub fn to_defined(self) -> Option<u128> {
        (self.undefined == 0).then_some(self.bits)
    }

    pub fn apply_unary(self, op: UnaryOp, result_width: u32) -> Value {
        let apply = |bits| op.apply(bits, self.width, result_width);
        let undefined = match op {
            _ if self.undefined == 0 => 0,
            UnaryOp::Not => self.undefined,
            UnaryOp::Negate => spread_upward(self.undefined),
            // A count is monotonic in each bit, so the two extremes decide whether it is defined.
            UnaryOp::CountLeadingZeros | UnaryOp::CountTrailingZeros | UnaryOp::CountOnes => {
                if apply(self.bits) == apply(self.get_maximum()) { 0 } else { 0xff }
            }
            UnaryOp::SwapBytes | UnaryOp::ReverseBits | UnaryOp::Resize | UnaryOp::SignExtend | UnaryOp::Extract(_) => {
                apply(self.undefined)
            }
        };
        Value::new_partial(apply(self.bits), undefined, result_width)
    }

    pub fn apply_binary(self, op: BinaryOp, right: Value) -> Value {
        let result_width = if op.is_predicate() { 1 } else { self.width };
        let apply = |left_bits, right_bits| op.apply(left_bits, right_bits, self.width, right.width);
        let Some(bits) = apply(self.bits, right.bits) else { return Value::new_undefined(result_width) };
        let either = self.undefined | right.undefined;
        let undefined = match op {
            _ if either == 0 => 0,
            BinaryOp::And => either & self.get_maximum() & right.get_maximum(),
            BinaryOp::Or => either & !bits,
            BinaryOp::Xor => either,
            // A carry is monotonic in the operands, so it is defined wherever the extreme results agree.
            BinaryOp::Add => either | (bits ^ self.get_maximum().wrapping_add(right.get_maximum())),
            BinaryOp::Subtract => {
                either | (self.bits.wrapping_sub(right.get_maximum()) ^ self.get_maximum().wrapping_sub(right.bits))
            }
            BinaryOp::Multiply => spread_upward(
                self.undefined.unbounded_shl(right.get_maximum().trailing_zeros())
                    | right.undefined.unbounded_shl(self.get_maximum().trailing_zeros()),
            ),
            BinaryOp::Insert(_) => apply(self.undefined, right.undefined).unwrap_or(u128::MAX),
            _ if op.is_shift_or_rotate() && right.undefined == 0 => {
                apply(self.undefined, right.bits).unwrap_or(u128::MAX)
            }
            BinaryOp::Equal | BinaryOp::NotEqual => ((self.bits ^ right.bits) & !either == 0).into(),
            BinaryOp::UnsignedLess | BinaryOp::UnsignedLessEqual | BinaryOp::SignedLess | BinaryOp::SignedLessEqual => {
                let is_signed = matches!(op, BinaryOp::SignedLess | BinaryOp::SignedLessEqual);
                let (left_range, right_range) = (self.get_range(is_signed), right.get_range(is_signed));
                (apply(left_range.0, right_range.1) != apply(left_range.1, right_range.0)).into()
            }
            _ => u128::MAX,
        };
        Value::new_partial(bits, undefined, result_width)
    }

    /// `self` is the condition. If it is undefined, so is each bit in which the alternatives may differ.
    pub fn select(self, if_true: Value, if_false: Value) -> Value {
        match self.to_defined() {
            Some(0) => if_false,
            Some(_) => if_true,
            None => {
                let undefined = if_true.undefined | if_false.undefined | (if_true.bits ^ if_false.bits);
                Value::new_partial(if_true.bits, undefined, if_true.width)
            }
        }
    }

    fn get_maximum(self) -> u128 {
        self.bits | self.undefined
    }

    /// Returns the least and the greatest value that it may have.
    fn get_range(self, is_signed: bool) -> (u128, u128) {
        let undefined_sign = self.undefined & (u128::from(is_signed) << (self.width - 1));
        (self.bits | undefined_sign, self.get_maximum() & !undefined_sign)
    }
}

/// Sets every bit above the lowest set bit.
fn spread_upward(mask: u128) -> u128 {
    mask | mask.wrapping_neg()
}

#[cfg(test)]
mod tests {
    use itertools::{Itertools, iproduct};

    use super::BinaryOp::*;
    use super::Value;

    const WIDTH: u32 = 3;

    fn iter_instances(value: Value) -> impl Iterator<Item = u128> + Clone {
        (0..1 << WIDTH).filter(move |bits| bits & !value.undefined == value.bits)
    }

    #[test]
    fn a_defined_result_bit_is_the_same_for_every_value_of_the_undefined_bits() {
        let masks = iproduct!(0..1 << WIDTH, 0..1 << WIDTH);
        let values = masks.map(|(bits, undefined)| Value::new_partial(bits, undefined, WIDTH)).unique().collect_vec();
        let exact = [Add, Subtract, And, Or, Xor, Equal, NotEqual, UnsignedLess, SignedLess, SignedLessEqual];
        let conservative = [Multiply, SignedDivide, ShiftLeft, SignedShiftRight, RotateRight, SignedAddOverflows];
        for (&op, &left, &right) in iproduct!(exact.iter().chain(&conservative), &values, &values) {
            let result = left.apply_binary(op, right);
            let instances = iproduct!(iter_instances(left), iter_instances(right));
            let results = instances.filter_map(|(left, right)| op.apply(left, right, WIDTH, WIDTH)).collect_vec();
            assert!(results.iter().all(|bits| bits & !result.undefined == result.bits), "{op:?} {left:?} {right:?}");
            if exact.contains(&op) {
                let varying = results.iter().fold(0, |varying, bits| varying | (bits ^ results[0]));
                assert_eq!(result.undefined, varying, "{op:?} {left:?} {right:?}");
            }
        }
    }
}
