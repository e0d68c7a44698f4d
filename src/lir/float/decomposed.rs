//! A floating-point value apart from its format.

use rustc_apfloat::{Category, Float};

use super::software::{split_exponent, with_format};
use crate::lir::operation::FloatFormat;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatClass {
    Nan,
    Infinite,
    /// The magnitude `significand * 2^exponent`. Unless it is zero, `significand` has the format's full precision.
    Finite {
        significand: u128,
        exponent: i32,
    },
}

/// Returns whether the sign bit is set, and the magnitude.
pub fn decompose(bits: u128, format: FloatFormat) -> (bool, FloatClass) {
    with_format!(format, F => {
        let value = F::from_bits(bits);
        let (significand, exponent) = match value.category() {
            Category::NaN => return (value.is_negative(), FloatClass::Nan),
            Category::Infinity => return (value.is_negative(), FloatClass::Infinite),
            Category::Zero => (0, 0),
            Category::Normal => split_exponent(value),
        };
        (value.is_negative(), FloatClass::Finite { significand, exponent })
    })
}
