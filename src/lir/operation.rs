//! The pure operations, and their results for defined operands.

pub const MAX_WIDTH: u32 = 128;

/// The result has the width of the operand, unless noted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Not,
    Negate,
    /// Gives the width for zero.
    CountLeadingZeros,
    /// Gives the width for zero.
    CountTrailingZeros,
    CountOnes,
    SwapBytes,
    ReverseBits,
    /// Zero-extends or truncates to the width of the result. With equal widths it is a copy.
    Resize,
    /// The result is at least as wide as the operand.
    SignExtend,
    /// The bits from this offset up, as many as the result has.
    Extract(u8),
}

/// Both operands have one width, except that a shift or rotate count may have any. A predicate gives one bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    /// Each division and remainder is undefined for a divisor of zero.
    UnsignedDivide,
    SignedDivide,
    UnsignedRemainder,
    SignedRemainder,
    And,
    Or,
    Xor,
    /// Each shift is undefined for a count of the width or more.
    ShiftLeft,
    UnsignedShiftRight,
    SignedShiftRight,
    /// Each rotate takes its count modulo the width.
    RotateLeft,
    RotateRight,
    /// Replaces the bits of the left operand from this offset up with the right operand, which may be narrower.
    Insert(u8),
    Equal,
    NotEqual,
    UnsignedLess,
    UnsignedLessEqual,
    SignedLess,
    SignedLessEqual,
    SignedAddOverflows,
    SignedSubtractOverflows,
    SignedMultiplyOverflows,
    UnsignedMultiplyOverflows,
}

/// A binary floating-point format. Values are held as their bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatFormat {
    Half,
    Single,
    Double,
    /// The 80 bits of the x87 format, without padding.
    Extended,
    Quad,
}

/// Operands and result have the instruction's format, unless noted. Results are rounded to nearest, ties to even.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    SquareRoot,
    /// `a * b + c` with one rounding.
    FusedMultiplyAdd,
    /// As `fmin`: a NaN operand is ignored.
    Minimum,
    Maximum,
    RoundToIntegral(Rounding),
    /// Each comparison gives one bit. These three are false for a NaN.
    Equal,
    Less,
    LessEqual,
    Unordered,
    ConvertTo(FloatFormat),
    /// From an integer of the operand's width.
    FromInteger {
        is_signed: bool,
    },
    /// Truncates to an integer of the result's width. The result is unknown if it is out of range.
    ToInteger {
        is_signed: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    Down,
    Up,
    TowardZero,
    NearestTiesToEven,
    NearestTiesAway,
}

/// Returns `width` one bits.
#[inline(always)]
pub const fn get_mask(width: u32) -> u128 {
    // The interpreter's inner loop has only narrow values, and a load is faster than two variable shifts.
    const NARROW_MASKS: &[u64; 65] = &{
        let (mut masks, mut width) = ([0; 65], 1);
        while width <= 64 {
            masks[width] = u64::MAX >> (64 - width);
            width += 1;
        }
        masks
    };
    if width <= 64 { NARROW_MASKS[width as usize] as u128 } else { u128::MAX >> MAX_WIDTH.saturating_sub(width) }
}

/// Reads the low `width` bits of `bits` as a signed integer.
#[inline(always)]
pub const fn sign_extend(bits: u128, width: u32) -> i128 {
    if width <= 64 {
        let mask = get_mask(width) as u64;
        let sign = mask ^ (mask >> 1);
        ((bits as u64 & mask) ^ sign).wrapping_sub(sign) as i64 as i128
    } else {
        ((bits as i128) << (MAX_WIDTH - width)) >> (MAX_WIDTH - width)
    }
}

impl UnaryOp {
    /// `operand` has `width` bits.
    #[inline(always)]
    pub fn apply(self, operand: u128, width: u32, result_width: u32) -> u128 {
        let padding = MAX_WIDTH - width;
        let result = match self {
            UnaryOp::Not => !operand,
            UnaryOp::Negate => operand.wrapping_neg(),
            UnaryOp::CountLeadingZeros => (operand.leading_zeros() - padding).into(),
            UnaryOp::CountTrailingZeros => operand.trailing_zeros().min(width).into(),
            UnaryOp::CountOnes => operand.count_ones().into(),
            UnaryOp::SwapBytes => operand.swap_bytes() >> padding,
            UnaryOp::ReverseBits => operand.reverse_bits() >> padding,
            UnaryOp::Resize => operand,
            UnaryOp::SignExtend => sign_extend(operand, width) as u128,
            UnaryOp::Extract(offset) => operand >> offset,
        };
        result & get_mask(result_width)
    }
}

impl BinaryOp {
    pub const fn is_predicate(self) -> bool {
        use BinaryOp::*;
        matches!(self, Equal | NotEqual | UnsignedLess | UnsignedLessEqual | SignedLess | SignedLessEqual)
            || matches!(self, SignedAddOverflows | SignedSubtractOverflows)
            || matches!(self, SignedMultiplyOverflows | UnsignedMultiplyOverflows)
    }

    pub const fn is_commutative(self) -> bool {
        use BinaryOp::*;
        matches!(self, Add | Multiply | And | Or | Xor | Equal | NotEqual)
            || matches!(self, SignedAddOverflows | SignedMultiplyOverflows | UnsignedMultiplyOverflows)
    }

    /// Whether it gives a quotient or a remainder.
    pub const fn is_division(self) -> bool {
        use BinaryOp::*;
        matches!(self, UnsignedDivide | SignedDivide | UnsignedRemainder | SignedRemainder)
    }

    pub const fn is_shift_or_rotate(self) -> bool {
        use BinaryOp::*;
        matches!(self, ShiftLeft | UnsignedShiftRight | SignedShiftRight | RotateLeft | RotateRight)
    }

    /// `left` has `width` bits, and `right` has `right_width`. Returns `None` if the result is undefined.
    #[inline(always)]
    pub fn apply(self, left: u128, right: u128, width: u32, right_width: u32) -> Option<u128> {
        let mask = get_mask(width);
        let (signed_left, signed_right) = (sign_extend(left, width), sign_extend(right, width));
        let overflows = |exact: Option<i128>| exact.is_none_or(|exact| sign_extend(exact as u128, width) != exact);
        let shift_count = || (right < width.into()).then_some(right as u32);
        let rotate_left = |count: u32| left.unbounded_shl(count) | left.unbounded_shr(width - count);
        let result = match self {
            BinaryOp::Add => left.wrapping_add(right),
            BinaryOp::Subtract => left.wrapping_sub(right),
            BinaryOp::Multiply => left.wrapping_mul(right),
            BinaryOp::UnsignedDivide => left.checked_div(right)?,
            BinaryOp::UnsignedRemainder => left.checked_rem(right)?,
            BinaryOp::SignedDivide => (right != 0).then(|| signed_left.wrapping_div(signed_right))? as u128,
            BinaryOp::SignedRemainder => (right != 0).then(|| signed_left.wrapping_rem(signed_right))? as u128,
            BinaryOp::And => left & right,
            BinaryOp::Or => left | right,
            BinaryOp::Xor => left ^ right,
            BinaryOp::ShiftLeft => left << shift_count()?,
            BinaryOp::UnsignedShiftRight => left >> shift_count()?,
            BinaryOp::SignedShiftRight => (signed_left >> shift_count()?) as u128,
            BinaryOp::RotateLeft => rotate_left((right % u128::from(width)) as u32),
            BinaryOp::RotateRight => rotate_left(width - (right % u128::from(width)) as u32),
            BinaryOp::Insert(offset) => left & !(get_mask(right_width) << offset) | right << offset,
            BinaryOp::Equal => (left == right).into(),
            BinaryOp::NotEqual => (left != right).into(),
            BinaryOp::UnsignedLess => (left < right).into(),
            BinaryOp::UnsignedLessEqual => (left <= right).into(),
            BinaryOp::SignedLess => (signed_left < signed_right).into(),
            BinaryOp::SignedLessEqual => (signed_left <= signed_right).into(),
            BinaryOp::SignedAddOverflows => overflows(signed_left.checked_add(signed_right)).into(),
            BinaryOp::SignedSubtractOverflows => overflows(signed_left.checked_sub(signed_right)).into(),
            BinaryOp::SignedMultiplyOverflows => overflows(signed_left.checked_mul(signed_right)).into(),
            BinaryOp::UnsignedMultiplyOverflows => left.checked_mul(right).is_none_or(|exact| exact > mask).into(),
        };
        Some(result & mask)
    }
}

impl FloatFormat {
    pub const fn width(self) -> u32 {
        match self {
            FloatFormat::Half => 16,
            FloatFormat::Single => 32,
            FloatFormat::Double => 64,
            FloatFormat::Extended => 80,
            FloatFormat::Quad => 128,
        }
    }

    #[inline(always)]
    pub const fn is_nan(self, bits: u128) -> bool {
        let infinity = match self {
            FloatFormat::Half => 0x7c00,
            FloatFormat::Single => 0xff << 23,
            FloatFormat::Double => 0x7ff << 52,
            FloatFormat::Extended => 0xffff << 63,
            FloatFormat::Quad => 0x7fff << 112,
        };
        bits & get_mask(self.width() - 1) > infinity
    }
}

#[cfg(test)]
mod tests {
    use super::BinaryOp::*;

    #[test]
    fn every_8_bit_operation_matches_native_arithmetic() {
        for (left, right) in itertools::iproduct!(0..=u8::MAX, 0..=u8::MAX) {
            let (signed_left, signed_right) = (left as i8, right as i8);
            let cases = [
                (Subtract, Some(left.wrapping_sub(right))),
                (Multiply, Some(left.wrapping_mul(right))),
                (UnsignedRemainder, left.checked_rem(right)),
                (SignedDivide, (right != 0).then(|| signed_left.wrapping_div(signed_right) as u8)),
                (SignedRemainder, (right != 0).then(|| signed_left.wrapping_rem(signed_right) as u8)),
                (ShiftLeft, left.checked_shl(right.into())),
                (SignedShiftRight, signed_left.checked_shr(right.into()).map(|result| result as u8)),
                (RotateLeft, Some(left.rotate_left(right.into()))),
                (RotateRight, Some(left.rotate_right(right.into()))),
                (SignedLess, Some((signed_left < signed_right).into())),
                (SignedAddOverflows, Some(signed_left.overflowing_add(signed_right).1.into())),
                (SignedSubtractOverflows, Some(signed_left.overflowing_sub(signed_right).1.into())),
                (SignedMultiplyOverflows, Some(signed_left.overflowing_mul(signed_right).1.into())),
                (UnsignedMultiplyOverflows, Some(left.overflowing_mul(right).1.into())),
            ];
            for (op, expected) in cases {
                let actual = op.apply(left.into(), right.into(), 8, 8);
                assert_eq!(actual, expected.map(u128::from), "{op:?} of {left} and {right}");
            }
        }
    }
}
