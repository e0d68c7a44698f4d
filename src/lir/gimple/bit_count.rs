//! The built-in functions that examine each bit of an integer: the counts, and CRCs.

use super::emitter::Emitter;
use super::intrinsic::BitCount;
use super::operator::convert_lanes;
use super::rvalue::{Lowered, Rvalue, Scalar, Unsupported, ValueType};
use crate::lir::builder::FunctionBuilder;
use crate::lir::instruction::Operand;
use crate::lir::operation::{BinaryOp, UnaryOp};
use crate::types::{Integer, Rank};

/// An internal function is emitted only where the target defines its result for zero, which is then the width unless
/// `at_zero` gives it. The built-in ones leave that result undefined.
pub fn count_bits(
    emitter: &mut Emitter,
    count: BitCount,
    rank: Option<Rank>,
    operand: &Rvalue,
    at_zero: Option<&Rvalue>,
    result_type: ValueType,
) -> Lowered<Rvalue> {
    let operand = match rank {
        Some(rank) => {
            convert_lanes(emitter, operand, Scalar::Integer(Integer::new(rank, false, emitter.target.data_layout).ty))
        }
        None if operand.is_literal => {
            return Err(Unsupported::new("a count of the bits of a constant of unknown width"));
        }
        None => operand.clone(),
    };
    let (width, result) = (operand.ty.element.width(), result_type.element);
    Rvalue::try_from_fn(result_type, |index| {
        let value = operand.get_lane(index)?;
        let (op, input) = match count {
            BitCount::Clz => (UnaryOp::CountLeadingZeros, value),
            BitCount::Ctz | BitCount::Ffs => (UnaryOp::CountTrailingZeros, value),
            BitCount::Popcount | BitCount::Parity => (UnaryOp::CountOnes, value),
            BitCount::Clrsb => {
                let sign = emitter.binary_with_constant(BinaryOp::SignedShiftRight, value, (width - 1).into());
                (UnaryOp::CountLeadingZeros, emitter.binary(BinaryOp::Xor, value, sign))
            }
        };
        let total = emitter.unary(op, input);
        let total = emitter.resize(total, result.width(), false);
        let (nonzero_result, zero_result) = match (count, at_zero) {
            (BitCount::Parity, _) => return Ok(emitter.binary_with_constant(BinaryOp::And, total, 1)),
            (BitCount::Clrsb, _) => return Ok(emitter.binary_with_constant(BinaryOp::Subtract, total, 1)),
            (BitCount::Ffs, _) => {
                (emitter.binary_with_constant(BinaryOp::Add, total, 1), emitter.constant(0, result.width()))
            }
            (BitCount::Clz | BitCount::Ctz, Some(at_zero)) => {
                (total, convert_lanes(emitter, at_zero, result).get_lane(index)?)
            }
            (BitCount::Clz | BitCount::Ctz, None) if rank.is_some() => {
                let test_zero = |builder: &mut FunctionBuilder| builder.binary_with_constant(BinaryOp::Equal, value, 0);
                emitter.check_input_rule("the zeros of 0 are counted", test_zero);
                (total, emitter.unknown(result.width(), "`__builtin_clz` or `__builtin_ctz` of zero"))
            }
            _ => return Ok(total),
        };
        let is_nonzero = emitter.test_nonzero(value);
        Ok(emitter.select(is_nonzero, nonzero_result, zero_result))
    })
}

/// Divides by `polynomial` one bit at a time, from the most significant. A reflected CRC mirrors its inputs and result.
pub fn update_crc(emitter: &mut Emitter, [crc, data, polynomial]: [Operand; 3], is_reflected: bool) -> Operand {
    let mirror = |emitter: &mut Emitter, operand| {
        if is_reflected { emitter.unary(UnaryOp::ReverseBits, operand) } else { operand }
    };
    let (mut crc, data) = (mirror(emitter, crc), mirror(emitter, data));
    for index in (0..emitter.get_width(data)).rev() {
        let (top, bit) = (emitter.extract_sign(crc), emitter.extract(data, index, 1));
        let (shifted, differs) =
            (emitter.binary_with_constant(BinaryOp::ShiftLeft, crc, 1), emitter.binary(BinaryOp::Xor, top, bit));
        let reduced = emitter.binary(BinaryOp::Xor, shifted, polynomial);
        crc = emitter.select(differs, reduced, shifted);
    }
    mirror(emitter, crc)
}
