//! The parts of a conversion specification that `printf` and `scanf` share.

use crate::target::DataLayout;
use crate::verify::machine::Stop;

/// A length modifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    Char,
    Short,
    Default,
    Long,
    /// Also `long double`.
    LongLong,
    Pointer,
}

impl Length {
    /// Removes a length modifier from the start of `format`.
    pub fn take(format: &mut &[u8]) -> Length {
        let length;
        (length, *format) = match *format {
            [b'h', b'h', rest @ ..] => (Length::Char, rest),
            [b'h', rest @ ..] => (Length::Short, rest),
            [b'l', b'l', rest @ ..] | [b'L' | b'j' | b'q', rest @ ..] => (Length::LongLong, rest),
            [b'l', rest @ ..] => (Length::Long, rest),
            [b'z' | b't', rest @ ..] => (Length::Pointer, rest),
            rest => (Length::Default, rest),
        };
        length
    }

    /// The width of the integer type that it selects.
    pub fn get_width(self, layout: DataLayout) -> u32 {
        match self {
            Length::Char => 8,
            Length::Short => layout.short_bits,
            Length::Default => layout.int_bits,
            Length::Long => layout.long_bits,
            Length::LongLong => layout.long_long_bits,
            Length::Pointer => layout.pointer_bits,
        }
    }
}

/// Removes the bytes that `is_taken` accepts from the start of `text`, and returns them.
pub fn take_while<'t>(text: &mut &'t [u8], is_taken: impl Fn(u8) -> bool) -> &'t [u8] {
    let taken;
    (taken, *text) = text.split_at(text.iter().take_while(|&&byte| is_taken(byte)).count());
    taken
}

/// Removes a decimal number from the start of `format`. It saturates.
pub fn take_number(format: &mut &[u8]) -> Option<usize> {
    let digits = take_while(format, |byte| byte.is_ascii_digit()).iter().map(|digit| usize::from(digit - b'0'));
    digits.reduce(|number, digit| number.saturating_mul(10).saturating_add(digit))
}

/// Removes `byte` from the start of `text`, and returns whether it was there.
pub fn take_byte(text: &mut &[u8], byte: u8) -> bool {
    text.strip_prefix(&[byte]).map(|rest| *text = rest).is_some()
}

pub fn describe_unsupported(letter: u8, length: Length) -> Stop {
    let modifier = if length == Length::Long { "l" } else { "" };
    Stop::unsupported(format_args!("the conversion `%{modifier}{}`", letter.escape_ascii()))
}
