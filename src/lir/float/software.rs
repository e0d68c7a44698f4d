//! Every operation in every format, in software.

use num_bigint::BigUint;
use rustc_apfloat::{Float, FloatConvert, Round, Status};

use crate::lir::operation::{FloatFormat, FloatOp, Rounding, get_mask, sign_extend};
use crate::lir::value::Value;

/// Evaluates `$body` with `$float` as the type that implements `$format`.
macro_rules! with_format {
    ($format:expr, $float:ident => $body:expr) => {
        with_format!($format, $float => $body; Half Half, Single Single, Double Double, Extended X87DoubleExtended, Quad Quad)
    };
    ($format:expr, $float:ident => $body:expr; $($variant:ident $implementation:ident),*) => {
        match $format {
            $(FloatFormat::$variant => {
                type $float = rustc_apfloat::ieee::$implementation;
                $body
            })*
        }
    };
}
pub(super) use with_format;

pub fn apply(op: FloatOp, format: FloatFormat, operands: &[Value], result_width: u32) -> Option<u128> {
    with_format!(format, F => apply_in::<F>(op, format, operands, result_width))
}

fn apply_in<F: Float>(op: FloatOp, format: FloatFormat, operands: &[Value], result_width: u32) -> Option<u128> {
    let get = |index: usize| operands.get(index).map(|operand| F::from_bits(operand.bits));
    let Value { bits, width, .. } = *operands.first()?;
    let result = match op {
        FloatOp::Add => (get(0)? + get(1)?).value,
        FloatOp::Subtract => (get(0)? - get(1)?).value,
        FloatOp::Multiply => (get(0)? * get(1)?).value,
        FloatOp::Divide => (get(0)? / get(1)?).value,
        FloatOp::SquareRoot => compute_square_root(get(0)?)?,
        FloatOp::FusedMultiplyAdd => get(0)?.mul_add(get(1)?, get(2)?).value,
        // Zeros are ordered by sign, so that exchanging the operands never changes the result.
        FloatOp::Minimum | FloatOp::Maximum => match (get(0)?, get(1)?) {
            (nan, other) | (other, nan) if nan.is_nan() => other,
            (left, right) if op == FloatOp::Minimum => left.minimum(right),
            (left, right) => left.maximum(right),
        },
        FloatOp::RoundToIntegral(rounding) => get(0)?.round_to_integral(to_round(rounding)).value,
        FloatOp::Equal => return Some((get(0)? == get(1)?).into()),
        FloatOp::Less => return Some((get(0)? < get(1)?).into()),
        FloatOp::LessEqual => return Some((get(0)? <= get(1)?).into()),
        FloatOp::Unordered => return Some((get(0)?.is_nan() || get(1)?.is_nan()).into()),
        FloatOp::ConvertTo(to) => return Some(convert(bits, format, to)),
        FloatOp::FromInteger { is_signed: true } => F::from_i128(sign_extend(bits, width)).value,
        FloatOp::FromInteger { is_signed: false } => F::from_u128(bits).value,
        FloatOp::ToInteger { is_signed } => return truncate_to_integer(get(0)?, is_signed, result_width),
    };
    Some(result.to_bits())
}

fn to_round(rounding: Rounding) -> Round {
    match rounding {
        Rounding::Down => Round::TowardNegative,
        Rounding::Up => Round::TowardPositive,
        Rounding::TowardZero => Round::TowardZero,
        Rounding::NearestTiesToEven => Round::NearestTiesToEven,
        Rounding::NearestTiesAway => Round::NearestTiesToAway,
    }
}

fn truncate_to_integer<F: Float>(value: F, is_signed: bool, width: u32) -> Option<u128> {
    let magnitude = value.abs().to_u128(128);
    let limit = match (is_signed, value.is_negative()) {
        (false, false) => get_mask(width),
        (false, true) => 0,
        (true, is_negative) => get_mask(width - 1) + u128::from(is_negative),
    };
    let fits = !magnitude.status.contains(Status::INVALID_OP) && magnitude.value <= limit;
    fits.then(|| if value.is_negative() { magnitude.value.wrapping_neg() } else { magnitude.value } & get_mask(width))
}

/// Returns the integer `m` of `F::PRECISION` bits and the exponent `e` for which a finite `value` is `m * 2^e` in magnitude.
pub(super) fn split_exponent<F: Float>(value: F) -> (u128, i32) {
    let exponent = value.ilogb() - (F::PRECISION as i32 - 1);
    (value.abs().scalbn(-exponent).to_u128(128).value, exponent)
}

fn compute_square_root<F: Float>(value: F) -> Option<F> {
    if value.is_nan() || value.is_zero() || value.is_pos_infinity() {
        return Some((value + value).value);
    } else if value.is_negative() {
        return Some(F::NAN);
    }
    // The root gets at least one extra bit, and below that a bit that is set if it is inexact.
    let (significand, exponent) = split_exponent(value);
    let shift = F::PRECISION as i32 + 2;
    let shift = shift + ((exponent - shift) & 1);
    let radicand = BigUint::from(significand) << shift;
    let root = radicand.sqrt();
    let sticky = u128::try_from(&root).ok()? << 1 | u128::from(&root * &root != radicand);
    Some(F::from_u128(sticky).value.scalbn((exponent - shift) / 2 - 1))
}

/// Rounds to nearest.
pub fn convert(bits: u128, from: FloatFormat, to: FloatFormat) -> u128 {
    with_format!(from, From => with_format!(to, To => {
        FloatConvert::<To>::convert(From::from_bits(bits), &mut false).value.to_bits()
    }))
}

/// The remainder of a truncating division, which is exact.
pub fn apply_fmod(dividend: u128, divisor: u128, format: FloatFormat) -> u128 {
    with_format!(format, F => F::from_bits(dividend).c_fmod(F::from_bits(divisor)).value.to_bits())
}

pub fn scale_by_power_of_two(bits: u128, exponent: i32, format: FloatFormat) -> u128 {
    with_format!(format, F => F::from_bits(bits).scalbn(exponent).to_bits())
}

pub fn get_infinity(format: FloatFormat) -> u128 {
    with_format!(format, F => F::INFINITY.to_bits())
}

pub fn get_quiet_nan(format: FloatFormat) -> u128 {
    with_format!(format, F => F::NAN.to_bits())
}
