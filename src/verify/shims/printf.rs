//! Expands a `printf` format.

use super::call::ShimCall;
use super::conversion::{Length, describe_unsupported, take_byte, take_number, take_while};
use super::float_format::format_magnitude;
use super::va_list::VariadicReader;
use crate::lir::float::{FloatClass, decompose};
use crate::lir::{FloatFormat, get_mask, sign_extend};
use crate::verify::machine::Stop;

/// The limit on a field width, and on the precision of a number.
const MAX_FIELD_BYTES: usize = 1 << 16;

struct Specification<'f> {
    flags: &'f [u8],
    is_left_aligned: bool,
    width: usize,
    precision: Option<usize>,
    length: Length,
    letter: u8,
}

/// A converted value before padding.
struct Field {
    /// The sign and the radix prefix, which zero padding follows.
    prefix: String,
    body: Vec<u8>,
    allows_zero_padding: bool,
}

pub fn format_text(
    call: &mut dyn ShimCall,
    arguments: &mut VariadicReader,
    mut format: &[u8],
) -> Result<Vec<u8>, Stop> {
    let mut text = Vec::new();
    loop {
        text.extend(take_while(&mut format, |byte| byte != b'%'));
        if !take_byte(&mut format, b'%') {
            call.count_steps(text.len() as u64);
            return Ok(text);
        }
        let specification = Specification::take(&mut format, call, arguments)?;
        if specification.letter == b'n' {
            let (address, width) = (arguments.read_pointer(call)?, specification.length.get_width(call.data_layout()));
            call.store_integer(address, text.len() as u128, width)?;
        } else {
            specification.append_padded(specification.convert(call, arguments)?, &mut text);
        }
    }
}

impl<'f> Specification<'f> {
    /// Removes what follows a `%` from `format`, and reads the argument of each `*`.
    fn take(format: &mut &'f [u8], call: &mut dyn ShimCall, arguments: &mut VariadicReader) -> Result<Self, Stop> {
        let int_bits = call.data_layout().int_bits;
        let mut take_count = |format: &mut &[u8]| match take_byte(format, b'*') {
            true => arguments.read_integer(call, int_bits).map(|bits| sign_extend(bits, int_bits)),
            false => Ok(take_number(format).unwrap_or(0) as i128),
        };
        let flags = take_while(format, |byte| b"-+ #0'".contains(&byte));
        let width = take_count(format)?;
        let precision = take_byte(format, b'.').then(|| take_count(format)).transpose()?;
        let (length, letter) = (Length::take(format), format.split_off_first().copied().unwrap_or(0));
        let (is_left_aligned, width) = (width < 0 || flags.contains(&b'-'), width.unsigned_abs() as usize);
        let precision = precision.and_then(|precision| usize::try_from(precision).ok());
        if width > MAX_FIELD_BYTES || letter != b's' && precision > Some(MAX_FIELD_BYTES) {
            return Err(Stop::unsupported(format_args!("a field width or precision above {MAX_FIELD_BYTES}")));
        }
        Ok(Specification { flags, is_left_aligned, width, precision, length, letter })
    }

    fn convert(&self, call: &mut dyn ShimCall, arguments: &mut VariadicReader) -> Result<Field, Stop> {
        let layout = call.data_layout();
        let body = match (self.letter, self.length) {
            (b'd' | b'i' | b'u' | b'o' | b'x' | b'X' | b'b', _) => {
                let width = self.length.get_width(layout);
                let bits = arguments.read_integer(call, width.max(layout.int_bits))?;
                return Ok(self.convert_integer(bits & get_mask(width), width));
            }
            (b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A', length) => {
                let format =
                    if length == Length::LongLong { call.get_long_double_format()? } else { FloatFormat::Double };
                let (is_negative, class) = decompose(arguments.read_float(call, format)?, format);
                if class == FloatClass::Nan {
                    call.state().assume("the sign of a NaN");
                }
                return Ok(self.convert_float(is_negative, class, format));
            }
            (b'%', _) => vec![b'%'],
            (b'c', Length::Default) => vec![arguments.read_integer(call, layout.int_bits)? as u8],
            (b's', Length::Default) => {
                let address = arguments.read_pointer(call)?;
                call.load_string(address, self.precision.map_or(u64::MAX, |precision| precision as u64))?
            }
            (b'p', _) => match arguments.read_pointer(call)? {
                0 => b"(nil)".to_vec(),
                address => format!("{address:#x}").into_bytes(),
            },
            (letter, length) => return Err(describe_unsupported(letter, length)),
        };
        Ok(Field { prefix: String::new(), body, allows_zero_padding: false })
    }

    fn has_flag(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn get_sign(&self, is_negative: bool) -> &'static str {
        match (is_negative, self.has_flag(b'+'), self.has_flag(b' ')) {
            (true, ..) => "-",
            (_, true, _) => "+",
            (.., true) => " ",
            _ => "",
        }
    }

    fn convert_integer(&self, bits: u128, width: u32) -> Field {
        let signed = sign_extend(bits, width);
        let digits = match self.letter {
            _ if bits == 0 => String::new(),
            b'd' | b'i' => signed.unsigned_abs().to_string(),
            b'o' => format!("{}{bits:o}", if self.has_flag(b'#') { "0" } else { "" }),
            b'x' => format!("{bits:x}"),
            b'X' => format!("{bits:X}"),
            b'b' => format!("{bits:b}"),
            _ => bits.to_string(),
        };
        let prefix = match self.letter {
            b'd' | b'i' => self.get_sign(signed < 0).to_owned(),
            b'x' | b'X' | b'b' if self.has_flag(b'#') && bits != 0 => format!("0{}", char::from(self.letter)),
            _ => String::new(),
        };
        let digit_count = self.precision.unwrap_or(1).max((self.letter == b'o' && self.has_flag(b'#')).into());
        let body = "0".repeat(digit_count.saturating_sub(digits.len())) + &digits;
        Field { prefix, body: body.into_bytes(), allows_zero_padding: self.precision.is_none() }
    }

    fn convert_float(&self, is_negative: bool, class: FloatClass, format: FloatFormat) -> Field {
        let (letter, allows_zero_padding) =
            (self.letter.to_ascii_lowercase(), matches!(class, FloatClass::Finite { .. }));
        let mut prefix =
            self.get_sign(is_negative).to_owned() + if letter == b'a' && allows_zero_padding { "0x" } else { "" };
        let mut body = format_magnitude(class, format, letter, self.precision, self.has_flag(b'#'));
        if self.letter.is_ascii_uppercase() {
            [&mut prefix, &mut body].into_iter().for_each(|text| text.make_ascii_uppercase());
        }
        Field { prefix, body: body.into_bytes(), allows_zero_padding }
    }

    fn append_padded(&self, field: Field, text: &mut Vec<u8>) {
        let (prefix, body) = (field.prefix.as_bytes(), &field.body[..]);
        let pad_with = |byte: u8| vec![byte; self.width.saturating_sub(prefix.len() + body.len())];
        text.extend(match (self.is_left_aligned, field.allows_zero_padding && self.has_flag(b'0')) {
            (true, _) => [prefix, body, &pad_with(b' ')].concat(),
            (_, true) => [prefix, &pad_with(b'0'), body].concat(),
            _ => [&pad_with(b' '), prefix, body].concat(),
        });
    }
}
