//! Reads a number from the start of a string, as `strtol`, `strtod` and `scanf` do.

use crate::lir::FloatFormat;
use crate::lir::float::parse_literal;

/// As `isspace`, which unlike `u8::is_ascii_whitespace` includes the vertical tab.
pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// Skips white space and a sign. Returns whether the sign is a minus, and the rest.
fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match &text[text.iter().take_while(|&&byte| is_space(byte)).count()..] {
        [sign @ (b'+' | b'-'), rest @ ..] => (*sign == b'-', rest),
        rest => (false, rest),
    }
}

fn iter_digits(text: &[u8], radix: u32) -> impl Iterator<Item = u32> + Clone {
    text.iter().map_while(move |&byte| char::from(byte).to_digit(radix))
}

fn strip_hex_prefix(text: &[u8]) -> Option<&[u8]> {
    text.strip_prefix(b"0x").or(text.strip_prefix(b"0X"))
}

/// Returns the value, which saturates, and the number of bytes read. A `radix` of 0 follows the prefix.
pub fn parse_integer_prefix(text: &[u8], radix: u32) -> (i128, usize) {
    let (is_negative, rest) = split_sign(text);
    let hex_digits = strip_hex_prefix(rest).filter(|digits| iter_digits(digits, 16).next().is_some());
    let (radix, rest) = match (radix, hex_digits) {
        (0 | 16, Some(digits)) => (16, digits),
        (0, None) => (if rest.starts_with(b"0") { 8 } else { 10 }, rest),
        (2..=36, _) => (radix, rest),
        _ => return (0, 0),
    };
    let digits = iter_digits(rest, radix);
    let append_digit = |value: i128, digit: u32| value.saturating_mul(radix.into()).saturating_add(digit.into());
    match (digits.clone().fold(0, append_digit), digits.count()) {
        (_, 0) => (0, 0),
        (value, count) => (if is_negative { -value } else { value }, text.len() - rest.len() + count),
    }
}

/// Returns the bits of the value and the number of bytes read.
pub fn parse_float_prefix(text: &[u8], format: FloatFormat) -> (u128, usize) {
    let (is_negative, rest) = split_sign(text);
    let starts_with = |word: &&str| rest.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word.as_bytes()));
    let word = ["infinity", "inf", "nan"].into_iter().find(starts_with).map(|word| (word.to_owned(), word.len()));
    let hexadecimal = || {
        let (literal, length) = scan_number(strip_hex_prefix(rest)?, 16, b'p')?;
        Some((format!("0x{literal}"), length + 2))
    };
    let Some((literal, length)) = word.or_else(hexadecimal).or_else(|| scan_number(rest, 10, b'e')) else {
        return (0, 0);
    };
    let sign = if is_negative { "-" } else { "" };
    parse_literal(&format!("{sign}{literal}"), format).map_or((0, 0), |bits| (bits, text.len() - rest.len() + length))
}

/// Returns a literal that has both a point and an exponent, and the number of bytes read.
fn scan_number(text: &[u8], radix: u32, exponent_letter: u8) -> Option<(String, usize)> {
    // Beyond this every format has overflowed or underflowed.
    const MAX_EXPONENT: i128 = 1 << 20;
    let (whole, rest) = text.split_at(iter_digits(text, radix).count());
    let (fraction, rest) =
        rest.strip_prefix(b".").map_or((&[][..], rest), |rest| rest.split_at(iter_digits(rest, radix).count()));
    let (exponent, exponent_length) = match rest {
        [letter, digits @ ..] if letter.to_ascii_lowercase() == exponent_letter && !digits.starts_with(b" ") => {
            let (exponent, length) = parse_integer_prefix(digits, 10);
            (exponent.clamp(-MAX_EXPONENT, MAX_EXPONENT), length + usize::from(length > 0))
        }
        _ => (0, 0),
    };
    let literal =
        format!("0{}.{}0{}{exponent}", whole.escape_ascii(), fraction.escape_ascii(), exponent_letter as char);
    (whole.len() + fraction.len() > 0).then_some((literal, text.len() - rest.len() + exponent_length))
}
