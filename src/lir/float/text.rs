//! Floating-point values as text.

use rustc_apfloat::{Float, Round};

use super::software::with_format;
use crate::lir::operation::FloatFormat;

/// Parses a decimal or hexadecimal constant as GCC prints it, and rounds it to nearest. A NaN gets the default payload
/// and, unless the text has one, a positive sign, although the real constant may differ in both.
pub fn parse_literal(text: &str, format: FloatFormat) -> Option<u128> {
    let text = text.trim();
    let magnitude = text.strip_prefix(['+', '-']).unwrap_or(text);
    let is_numeric = magnitude.starts_with(|first: char| first.is_ascii_digit() || first == '.')
        && magnitude.ends_with(|last: char| last.is_ascii_digit() || last == '.');
    with_format!(format, F => {
        let value = match magnitude.to_ascii_lowercase().as_str() {
            "inf" | "infinity" => F::INFINITY,
            "nan" | "qnan" => F::NAN,
            "snan" => F::snan(None),
            _ if is_numeric => F::from_str_r(magnitude, Round::NearestTiesToEven).ok()?.value,
            _ => return None,
        };
        Some(if text.starts_with('-') { -value } else { value }.to_bits())
    })
}

/// Formats a value in decimal, with enough digits to identify it.
pub fn format_float(bits: u128, format: FloatFormat) -> String {
    match format {
        FloatFormat::Single => format!("{:?}", f32::from_bits(bits as u32)),
        FloatFormat::Double => format!("{:?}", f64::from_bits(bits as u64)),
        _ => with_format!(format, F => F::from_bits(bits).to_string()),
    }
}
