//! The `printf` conversions `%f`, `%e`, `%g` and `%a`. They are exact, and round ties to even.

use num_bigint::BigUint;

use crate::lir::FloatFormat;
use crate::lir::float::FloatClass;

const DEFAULT_PRECISION: usize = 6;

/// The value `significand * 2^exponent`.
#[derive(Clone, Copy)]
struct Magnitude {
    significand: u128,
    exponent: i32,
}

/// `letter` is in lower case. `keeps_point` is the `#` flag. The result of `%a` has no `0x`.
pub fn format_magnitude(
    class: FloatClass,
    format: FloatFormat,
    letter: u8,
    precision: Option<usize>,
    keeps_point: bool,
) -> String {
    let magnitude = match class {
        FloatClass::Nan => return "nan".to_owned(),
        FloatClass::Infinite => return "inf".to_owned(),
        FloatClass::Finite { significand, exponent } => Magnitude { significand, exponent },
    };
    let digit_count = precision.unwrap_or(DEFAULT_PRECISION);
    let (digits, fraction_length, suffix) = match letter {
        b'a' => magnitude.to_hexadecimal(format, precision),
        b'f' => magnitude.to_fixed(digit_count),
        _ => {
            let fraction_length = if letter == b'g' { digit_count.saturating_sub(1) } else { digit_count };
            let (digits, exponent) = magnitude.to_scientific(fraction_length);
            if letter == b'g' && (-4..=fraction_length as i32).contains(&exponent) {
                magnitude.to_fixed((fraction_length as i32 - exponent) as usize)
            } else {
                (digits, fraction_length, format!("e{exponent:+03}"))
            }
        }
    };
    let digits = "0".repeat((fraction_length + 1).saturating_sub(digits.len())) + &digits;
    let (whole, fraction) = digits.split_at(digits.len() - fraction_length);
    let drops_zeros = letter == b'g' && !keeps_point || letter == b'a' && precision.is_none();
    let fraction = if drops_zeros { fraction.trim_end_matches('0') } else { fraction };
    format!("{whole}{}{fraction}{suffix}", if fraction.is_empty() && !keeps_point { "" } else { "." })
}

/// Digits, how many of them follow the point, and the exponent.
type Digits = (String, usize, String);

impl Magnitude {
    /// Multiplies by `2^twos * 10^tens`, and rounds to an integer.
    fn round_scaled(self, twos: i32, tens: i32) -> BigUint {
        let scale = |twos: i32, tens: i32| BigUint::from(10_u8).pow(tens.max(0) as u32) << twos.max(0);
        let twos = self.exponent + twos;
        let (numerator, denominator) = (scale(twos, tens) * self.significand, scale(-twos, -tens));
        let (quotient, twice_remainder) = (&numerator / &denominator, (numerator % &denominator) << 1);
        let rounds_up = twice_remainder > denominator || twice_remainder == denominator && quotient.bit(0);
        quotient + u8::from(rounds_up)
    }

    fn to_fixed(self, fraction_length: usize) -> Digits {
        (self.round_scaled(0, fraction_length as i32).to_string(), fraction_length, String::new())
    }

    /// Returns one digit more than `fraction_length`, and the decimal exponent of the first.
    fn to_scientific(self, fraction_length: usize) -> (String, i32) {
        let Some(top_bit) = self.significand.checked_ilog2() else { return (String::new(), 0) };
        // The estimate is never too high.
        let mut exponent = (f64::from(self.exponent + top_bit as i32) * std::f64::consts::LOG10_2).floor() as i32;
        loop {
            let digits = self.round_scaled(0, fraction_length as i32 - exponent).to_string();
            if digits.len() <= fraction_length + 1 {
                return (digits, exponent);
            }
            exponent += 1;
        }
    }

    /// As in glibc, the digits are those of the stored significand, so an x87 value has four bits before the point.
    fn to_hexadecimal(self, format: FloatFormat, precision: Option<usize>) -> Digits {
        let (stored_length, min_exponent) = match format {
            FloatFormat::Extended => (15, -16385),
            FloatFormat::Quad => (28, -16382),
            _ => (13, -1022),
        };
        let exponent = if self.significand == 0 { 0 } else { (self.exponent + 4 * stored_length).max(min_exponent) };
        let fraction_length = precision.unwrap_or(stored_length as usize);
        let digits = self.round_scaled(4 * fraction_length as i32 - exponent, 0).to_str_radix(16);
        (digits, fraction_length, format!("p{exponent:+}"))
    }
}
