//! Floating-point arithmetic on the bits of each format, with the same results on every host.
//!
//! An operation on a NaN gives its first NaN operand, and an invalid operation gives a positive quiet NaN. Processors
//! differ in this, and C does not specify it.

mod decomposed;
mod native;
mod software;
mod text;

pub use decomposed::{FloatClass, decompose};
pub use software::{apply_fmod, convert, get_infinity, get_quiet_nan, scale_by_power_of_two};
pub use text::{format_float, parse_literal};

use super::operation::{FloatFormat, FloatOp};
use super::value::Value;

/// `operands` are fully defined. Returns `None` if the result is unknown.
#[inline]
pub fn apply(op: FloatOp, format: FloatFormat, operands: &[Value], result_width: u32) -> Option<u128> {
    native::apply(op, format, operands, result_width).or_else(|| software::apply(op, format, operands, result_width))
}

#[cfg(test)]
mod tests {
    use super::FloatFormat::*;
    use super::*;

    #[test]
    fn software_arithmetic_matches_the_host() {
        use FloatOp::*;
        let mut random = fastrand::Rng::with_seed(1);
        let special = [0.0, -0.0, 0.5, -1.5, 2.5, -0.9, 5e-324, 2147483648.0, -2147483648.5, f64::INFINITY, f64::NAN];
        let mut generate = || match random.u8(..3) {
            0 => special[random.usize(..special.len())].to_bits(),
            1 => (random.f64() * 1e10 - 5e9).to_bits(),
            _ => random.u64(..),
        };
        let arithmetic = [Add, Subtract, Multiply, Divide, SquareRoot, FusedMultiplyAdd, Equal, Less, LessEqual];
        let conversions = [true, false].map(|is_signed| [FromInteger { is_signed }, ToInteger { is_signed }]);
        let others = [Unordered, ConvertTo(Single)];
        for _ in 0..500 {
            let operands = [(); 3].map(|()| Value::new(generate().into(), 64));
            for &op in arithmetic.iter().chain(conversions.as_flattened()).chain(&others) {
                let expected = native::apply(op, Double, &operands, 32);
                let actual = software::apply(op, Double, &operands, 32);
                assert!(expected.is_none() || actual == expected, "{op:?} of {operands:x?}");
            }
        }
    }

    #[test]
    fn wide_square_roots_are_correctly_rounded() {
        for (format, expected) in
            [(Extended, 0x3fff_b504_f333_f9de_6484), (Quad, 0x3fff_6a09_e667_f3bc_c908_b2fb_1366_ea95), (Half, 0x3da8)]
        {
            let two = Value::new(parse_literal("2.0e+0", format).unwrap(), format.width());
            assert_eq!(apply(FloatOp::SquareRoot, format, &[two], format.width()), Some(expected));
        }
    }

    #[test]
    fn literals_are_read_as_gcc_prints_them() {
        let parse = |text| parse_literal(text, Double).map(|bits| f64::from_bits(bits as u64));
        let texts = ["1.000000000000000055511151231257827e-1", "-0x0.cp+2", " -Inf", "+Inf", "1e", "x"];
        assert_eq!(texts.map(parse), [Some(0.1), Some(-3.0), Some(-f64::INFINITY), Some(f64::INFINITY), None, None]);
        assert_eq!(parse_literal("-0.0", Single), Some(0x8000_0000));
    }
}
