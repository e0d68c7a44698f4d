//! Prints a value in its type.

use super::float::format_float;
use super::instruction::ValueFormat;
use super::operation::sign_extend;
use super::value::Value;

/// A value with undefined bits is printed in hexadecimal, with `?` for each digit that has one.
pub fn format_value(value: Value, format: ValueFormat) -> String {
    let Value { bits, undefined, width } = value;
    match format {
        _ if value == Value::new_undefined(width) => "undefined".to_owned(),
        _ if undefined != 0 => {
            let format_digit = |shift: u32| match undefined >> shift & 0xf {
                0 => format!("{:x}", bits >> shift & 0xf),
                _ => "?".to_owned(),
            };
            format!("0x{}", (0..width).step_by(4).rev().map(format_digit).collect::<String>())
        }
        ValueFormat::Signed => sign_extend(bits, width).to_string(),
        ValueFormat::Unsigned => bits.to_string(),
        ValueFormat::Hexadecimal => format!("{bits:#x}"),
        ValueFormat::Float(format) => format_float(bits, format),
    }
}
