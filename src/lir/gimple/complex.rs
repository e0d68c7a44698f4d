//! Complex multiplication and division, before `cplxlower` expands them and as the libgcc calls that it leaves.

use super::emitter::Emitter;
use super::rvalue::{Lowered, Scalar};
use super::scalar::{lower_binary, lower_unary};
use crate::arith::BinaryOp::{self, Div, Lt, Minus, Mult, Plus};
use crate::arith::{Rounding, UnaryOp};
use crate::lir::instruction::Operand;
use crate::lir::operation::{self, FloatOp};

/// The real and the imaginary part.
type Parts = [Operand; 2];

pub fn multiply_complex(emitter: &mut Emitter, part: Scalar, [a, b]: Parts, [c, d]: Parts) -> Lowered<Parts> {
    let mut apply = |op: BinaryOp, left, right| lower_binary(emitter, op, part, left, right);
    let [ac, bd, ad, bc] = [apply(Mult, a, c)?, apply(Mult, b, d)?, apply(Mult, a, d)?, apply(Mult, b, c)?];
    let product = [apply(Minus, ac, bd)?, apply(Plus, ad, bc)?];
    Ok(limit_to_specified(emitter, part, product))
}

/// Smith's method, which scales by the larger part of the divisor. GCC uses it for integers too.
pub fn divide_complex(emitter: &mut Emitter, part: Scalar, [a, b]: Parts, [c, d]: Parts) -> Lowered<Parts> {
    let magnitudes = [lower_unary(emitter, UnaryOp::Abs, part, c)?, lower_unary(emitter, UnaryOp::Abs, part, d)?];
    let is_swapped = lower_binary(emitter, Lt, part, magnitudes[0], magnitudes[1])?;
    let [small, large, first, second] =
        [(c, d), (d, c), (a, b), (b, a)].map(|(swapped, plain)| emitter.select(is_swapped, swapped, plain));
    let mut apply = |op: BinaryOp, left, right| lower_binary(emitter, op, part, left, right);
    let ratio = apply(Div(Rounding::Trunc), small, large)?;
    let [small, first_scaled, second_scaled] =
        [apply(Mult, small, ratio)?, apply(Mult, first, ratio)?, apply(Mult, second, ratio)?];
    let (denominator, real) = (apply(Plus, small, large)?, apply(Plus, first_scaled, second)?);
    let imaginary = [apply(Minus, second_scaled, first)?, apply(Minus, first, second_scaled)?];
    let imaginary = emitter.select(is_swapped, imaginary[0], imaginary[1]);
    let mut divide = |numerator| lower_binary(emitter, Div(Rounding::Trunc), part, numerator, denominator);
    let quotient = [divide(real)?, divide(imaginary)?];
    Ok(limit_to_specified(emitter, part, quotient))
}

/// C leaves the rounding open, and libgcc recovers an infinity where both parts come out as NaN.
fn limit_to_specified(emitter: &mut Emitter, part: Scalar, result: Parts) -> Parts {
    let Some(format) = part.as_format() else { return result };
    emitter.assume("the rounding of a complex product or quotient");
    let is_nan = result.map(|part| emitter.float(FloatOp::Unordered, format, &[part, part]));
    let are_both_nan = emitter.binary(operation::BinaryOp::And, is_nan[0], is_nan[1]);
    let unknown = emitter.unknown(format.width(), "a complex product or quotient that is not finite");
    result.map(|part| emitter.select(are_both_nan, unknown, part))
}
