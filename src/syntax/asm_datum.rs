//! The assembler directives that emit data or padding.

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;

use super::asm_lexer::iter_asm_tokens;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AsmDatum<'t> {
    Zeros(u64),
    Bytes(Vec<u8>),
    Integer {
        width: ScalarWidth,
        value: i128,
    },
    /// The address of a symbol plus a constant.
    Address {
        width: ScalarWidth,
        symbol: &'t str,
        addend: i128,
    },
    /// Any other operand, such as `.L5-.L3`. `width` is `None` if the directive has no fixed size.
    Expression {
        directive: &'t str,
        width: Option<ScalarWidth>,
        text: &'t str,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ScalarWidth {
    Bytes(u8),
    /// `.word`, which is 2 or 4 bytes depending on the target.
    Word,
}

/// An alignment directive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Alignment<'t> {
    pub directive: &'t str,
    pub operands: &'t str,
}

impl<'t> Alignment<'t> {
    pub fn parse(directive: &'t str, operands: &'t str) -> Option<Alignment<'t>> {
        let is_alignment = matches!(directive, ".align" | ".even")
            || [".p2align", ".balign"].iter().any(|prefix| directive.starts_with(prefix));
        is_alignment.then_some(Alignment { directive, operands })
    }

    /// Returns a multiple of the alignment in bytes. The operand of `.align` is a byte count on some targets and an
    /// exponent on others, so one that could be either is read as an exponent, which gives more.
    pub fn to_max_bytes(self) -> u64 {
        const MAX_EXPONENT: u32 = 31;
        let operand = self.operands.split(',').next().and_then(|operand| parse_integer(operand.trim()));
        let operand = operand.and_then(|operand| u32::try_from(operand).ok()).unwrap_or(1);
        if self.directive.starts_with(".balign") || self.directive == ".align" && operand >= 16 {
            u64::from(operand).next_power_of_two()
        } else {
            1 << operand.min(MAX_EXPONENT)
        }
    }
}

/// Returns the width of each operand of a directive such as `.long`.
pub fn get_scalar_width(directive: &str) -> Option<ScalarWidth> {
    Some(ScalarWidth::Bytes(match directive {
        ".word" => return Some(ScalarWidth::Word),
        ".byte" => 1,
        ".short" | ".value" | ".half" | ".hword" | ".2byte" | ".uaword" | ".uahalf" => 2,
        ".3byte" => 3,
        ".long" | ".int" | ".4byte" | ".ualong" => 4,
        ".quad" | ".xword" | ".dword" | ".8byte" | ".uaquad" | ".uaxword" => 8,
        ".octa" => 16,
        _ => return None,
    }))
}

/// Parses a data directive into one datum for each operand. Returns `None` for any other directive.
pub fn parse_data<'t>(directive: &'t str, operands: &'t str) -> Option<Vec<AsmDatum<'t>>> {
    if let Some(width) = get_scalar_width(directive) {
        return Some(operands.split(',').map(|operand| parse_scalar(directive, width, operand.trim())).collect());
    }
    let literal = iter_asm_tokens(operands).exactly_one().ok().filter(|token| token.starts_with('"'));
    let (datum, width) = match directive {
        ".zero" | ".space" | ".skip" => {
            (parse_integer(operands).and_then(|count| count.try_into().ok()).map(AsmDatum::Zeros), None)
        }
        ".ascii" => (literal.map(unescape_string).map(AsmDatum::Bytes), None),
        ".string" | ".asciz" => (literal.map(|text| AsmDatum::Bytes([unescape_string(text), vec![0]].concat())), None),
        ".base64" => (BASE64_STANDARD.decode(operands.trim_matches('"')).ok().map(AsmDatum::Bytes), None),
        ".gpword" | ".float" | ".single" => (None, Some(ScalarWidth::Bytes(4))),
        ".gpdword" | ".double" => (None, Some(ScalarWidth::Bytes(8))),
        ".uleb128" | ".sleb128" | ".fill" | ".incbin" => (None, None),
        _ => return None,
    };
    Some(vec![datum.unwrap_or(AsmDatum::Expression { directive, width, text: operands })])
}

fn parse_scalar<'t>(directive: &'t str, width: ScalarWidth, text: &'t str) -> AsmDatum<'t> {
    match (parse_integer(text), parse_address(text)) {
        (Some(value), _) => AsmDatum::Integer { width, value },
        (_, Some((symbol, addend))) if symbol != "." => AsmDatum::Address { width, symbol, addend },
        _ => AsmDatum::Expression { directive, width: Some(width), text },
    }
}

/// Parses `symbol`, `symbol+8` or `symbol - 8`. The symbol `.` is the location counter.
pub fn parse_address(text: &str) -> Option<(&str, i128)> {
    let mut tokens = iter_asm_tokens(text);
    let symbol = tokens
        .next()
        .filter(|token| token.starts_with(|first: char| first.is_alphabetic() || "_.$".contains(first)))?;
    let addend = match (tokens.next(), tokens.next(), tokens.next()) {
        (None, ..) => 0,
        (Some("+"), Some(number), None) => parse_integer(number)?,
        (Some("-"), Some(number), None) => parse_integer(number)?.wrapping_neg(),
        _ => return None,
    };
    Some((symbol, addend))
}

/// Parses the operand of an [`AsmDatum::Expression`] that has the value `symbol - base + addend`.
pub fn parse_relocation<'t>(directive: &str, text: &'t str) -> Option<(&'t str, Option<&'t str>, i128)> {
    get_scalar_width(directive)?;
    // These mark the address of a function: ARM's `f(target1)` and AVR's `gs(f)`.
    let text = text.strip_circumfix("gs(", ')').unwrap_or(text).trim_suffix("(target1)");
    let (mut symbol, mut base, mut addend, mut is_negative) = (None, None, 0_i128, false);
    for token in iter_asm_tokens(text) {
        match (token, parse_integer(token)) {
            ("+" | "-", _) => is_negative = token == "-",
            (_, Some(value)) => addend = addend.wrapping_add(if is_negative { value.wrapping_neg() } else { value }),
            _ => {
                let (name, _) = parse_address(token).filter(|(name, _)| *name != ".")?;
                let operand = if is_negative { &mut base } else { &mut symbol };
                operand.replace(name).is_none().then_some(())?;
            }
        }
    }
    Some((symbol?, base, addend))
}

/// Parses a decimal, hexadecimal or octal integer with an optional minus sign.
pub fn parse_integer(text: &str) -> Option<i128> {
    let magnitude = text.trim_prefix('-');
    let value = match magnitude.strip_prefix("0x") {
        Some(digits) => u128::from_str_radix(digits, 16),
        None => u128::from_str_radix(magnitude, if magnitude.starts_with('0') { 8 } else { 10 }),
    };
    let value = value.ok()?.cast_signed();
    Some(if text.starts_with('-') { value.wrapping_neg() } else { value })
}

/// Returns the bytes of a string literal, as assembly and tree dumps spell it, without a terminator.
pub fn unescape_string(literal: &str) -> Vec<u8> {
    let mut rest = literal.trim_prefix('"').as_bytes();
    let mut bytes = Vec::new();
    loop {
        let byte;
        (byte, rest) = match rest {
            [] | [b'"', ..] => return bytes,
            [b'\\', b'x', digits @ ..] => take_escaped_number(digits, 16, 2),
            [b'\\', b'0'..=b'7', ..] => take_escaped_number(&rest[1..], 8, 3),
            // The escapes of the consecutive codes 8 to 13.
            [b'\\', letter, after @ ..] => {
                (memchr::memchr(*letter, b"btnvfr").map_or(*letter, |at| 8 + at as u8), after)
            }
            [byte, after @ ..] => (*byte, after),
        };
        bytes.push(byte);
    }
}

fn take_escaped_number(text: &[u8], radix: u32, max_digit_count: usize) -> (u8, &[u8]) {
    let digits = text.iter().take(max_digit_count).map_while(|&digit| char::from(digit).to_digit(radix));
    let (value, digit_count) = digits.fold((0, 0), |(value, count), digit| (value * radix + digit, count + 1));
    (value as u8, &text[digit_count..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_operand_is_classified() {
        let width = ScalarWidth::Bytes(4);
        let expected = [
            AsmDatum::Integer { width, value: -16 },
            AsmDatum::Address { width, symbol: ".LC3", addend: 1 },
            AsmDatum::Expression { directive: ".long", width: Some(width), text: ".L5-.L3" },
        ];
        assert_eq!(parse_data(".long", "-0x10, .LC3+1, .L5-.L3").unwrap(), expected);
        assert_eq!(parse_data(".string", r#""a\"\n\377""#).unwrap(), [AsmDatum::Bytes(b"a\"\n\xff\0".to_vec())]);
        assert_eq!(parse_data(".base64", r#""AQID""#).unwrap(), [AsmDatum::Bytes(vec![1, 2, 3])]);
    }
}
