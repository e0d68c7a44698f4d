//! Matches a string against a `scanf` format.

use super::call::ShimCall;
use super::conversion::{Length, describe_unsupported, take_byte, take_number, take_while};
use super::number_parser::{is_space, parse_float_prefix, parse_integer_prefix};
use super::va_list::VariadicReader;
use crate::lir::{AliasClass, FloatFormat, Value};
use crate::verify::machine::Stop;

enum Scanned {
    Number(Value),
    Bytes(Vec<u8>),
}

/// Returns the number of assignments, or `None` if the input ends before the first.
pub fn scan_text(
    call: &mut dyn ShimCall,
    arguments: &mut VariadicReader,
    mut format: &[u8],
    whole_input: &[u8],
) -> Result<Option<u32>, Stop> {
    let (mut input, mut assignment_count) = (whole_input, 0);
    let is_complete = loop {
        let Some(&byte) = format.split_off_first() else { break true };
        if is_space(byte) {
            take_while(&mut input, is_space);
            continue;
        } else if byte != b'%' || take_byte(&mut format, b'%') {
            take_while(&mut input, |next| byte == b'%' && is_space(next));
            if take_byte(&mut input, byte) { continue } else { break false }
        }
        let (is_assigned, width) = (!take_byte(&mut format, b'*'), take_number(&mut format));
        let (length, letter) = (Length::take(&mut format), format.split_off_first().copied().unwrap_or(0));
        take_while(&mut input, |next| !b"c[n".contains(&letter) && is_space(next));
        let field = &input[..width.unwrap_or(if letter == b'c' { 1 } else { usize::MAX }).min(input.len())];
        let (scanned, byte_count) = match letter {
            b'n' => {
                let position = (whole_input.len() - input.len()) as u128;
                (Scanned::Number(Value::new(position, length.get_width(call.data_layout()))), 0)
            }
            _ => match scan_field(call, field, letter, length, &mut format)? {
                (_, 0) => break false,
                result => result,
            },
        };
        input = &input[byte_count..];
        if is_assigned {
            let address = arguments.read_pointer(call)?;
            match scanned {
                Scanned::Number(value) => call.memory().store(address, value, AliasClass::Any)?,
                Scanned::Bytes(bytes) => call.memory().write_bytes(address, &bytes)?,
            }
            assignment_count += u32::from(letter != b'n');
        }
    };
    Ok((is_complete || assignment_count > 0 || !input.is_empty()).then_some(assignment_count))
}

/// Returns the value at the start of `field` and its length, which is 0 if there is none.
fn scan_field(
    call: &mut dyn ShimCall,
    field: &[u8],
    letter: u8,
    length: Length,
    format: &mut &[u8],
) -> Result<(Scanned, usize), Stop> {
    let scan_string = |is_member: &dyn Fn(u8) -> bool| {
        let text = take_while(&mut &*field, is_member);
        (Scanned::Bytes([text, &[0]].concat()), text.len())
    };
    let radix = match (letter.to_ascii_lowercase(), length) {
        (b'd' | b'u', _) => 10,
        (b'i', _) => 0,
        (b'o', _) => 8,
        (b'x', _) => 16,
        (b'a' | b'e' | b'f' | b'g', _) => {
            let float_format = match length {
                Length::LongLong => call.get_long_double_format()?,
                Length::Long => FloatFormat::Double,
                _ => FloatFormat::Single,
            };
            let (bits, byte_count) = parse_float_prefix(field, float_format);
            return Ok((Scanned::Number(Value::new(bits, float_format.width())), byte_count));
        }
        (b'c', Length::Default) => return Ok((Scanned::Bytes(field.to_vec()), field.len())),
        (b's', Length::Default) => return Ok(scan_string(&|byte| !is_space(byte))),
        (b'[', Length::Default) => {
            let set = take_scan_set(format);
            return Ok(scan_string(&|byte| set[usize::from(byte)]));
        }
        _ => return Err(describe_unsupported(letter, length)),
    };
    let (value, byte_count) = parse_integer_prefix(field, radix);
    Ok((Scanned::Number(Value::new(value as u128, length.get_width(call.data_layout()))), byte_count))
}

/// Removes what follows `%[` from `format`, and returns whether each byte is in the set.
fn take_scan_set(format: &mut &[u8]) -> [bool; 256] {
    let is_negated = take_byte(format, b'^');
    let mut set = [is_negated; 256];
    let mut is_first = true;
    while !format.is_empty() && (std::mem::take(&mut is_first) || !take_byte(format, b']')) {
        let (members, length) = match **format {
            [low, b'-', high, ..] if high != b']' => (low..=high, 3),
            _ => (format[0]..=format[0], 1),
        };
        members.for_each(|byte| set[usize::from(byte)] = !is_negated);
        *format = &format[length..];
    }
    set
}
