//! C's integer promotions and usual arithmetic conversions.

use crate::target::DataLayout;
use crate::types::{Integer, Rank};

pub fn promote_integer(integer: Integer, layout: DataLayout) -> Integer {
    match integer.rank {
        _ if integer.ty.bits < layout.int_bits => Integer::int(layout),
        rank if rank < Rank::Int => Integer::new(Rank::Int, integer.ty.signed, layout),
        _ => integer,
    }
}

/// Returns the type in which a binary operator combines operands of types `left` and `right`.
pub fn find_common_integer(left: Integer, right: Integer, layout: DataLayout) -> Integer {
    let (left, right) = (promote_integer(left, layout), promote_integer(right, layout));
    // As in GCC, a bit-field that is wider than `int` keeps its precision.
    if left.has_bit_field_precision() || right.has_bit_field_precision() {
        return std::cmp::max_by_key(left, right, |integer| (integer.ty.bits, !integer.ty.signed));
    }
    let (higher, lower) = if left.rank >= right.rank { (left, right) } else { (right, left) };
    let represents_lower = lower.ty.signed || higher.ty.bits > lower.ty.bits;
    Integer::new(higher.rank, higher.ty.signed && represents_lower, layout)
}
