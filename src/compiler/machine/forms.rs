//! Parses a machine description to S-expressions with source positions.

use crate::c::{CompileError, SourcePosition};
use crate::text::{SourceFile, find_unescaped, parse_leading_integer};

/// Several hundred times the size of the built-in description, and ten times its nesting depth.
const MAX_BYTES: usize = 4 << 20;
const MAX_DEPTH: usize = 100;

#[derive(Clone, Copy)]
pub struct FormPosition<'s>(&'s SourceFile, usize);

impl FormPosition<'_> {
    pub fn to_position(self) -> SourcePosition {
        SourcePosition::from_offset(self.0, self.1)
    }

    pub fn reject<T>(self, message: impl Into<String>) -> Result<T, CompileError> {
        self.to_position().reject(message)
    }
}

pub struct MdForm<'s> {
    pub kind: MdFormKind<'s>,
    pub position: FormPosition<'s>,
}

pub enum MdFormKind<'s> {
    /// `(name:mode items...)`. `mode` may be empty.
    List {
        name: &'s str,
        mode: &'s str,
        items: Vec<MdForm<'s>>,
    },
    Vector(Vec<MdForm<'s>>),
    /// The contents, without quotes.
    String(&'s str),
    Integer(i128),
    Word,
}

pub fn parse(source: &SourceFile) -> Result<Vec<MdForm<'_>>, CompileError> {
    if source.text().len() > MAX_BYTES {
        return FormPosition(source, 0).reject(format!("a description may be at most {} MB", MAX_BYTES >> 20));
    }
    let (mut reader, mut forms) = (FormReader { source, rest: source.text() }, Vec::new());
    while let Some(first) = reader.peek_byte() {
        if first != b'(' {
            return reader.get_position().reject("expected `(define_insn` or `(define_split`");
        }
        forms.extend(reader.read_form(0)?);
    }
    Ok(forms)
}

struct FormReader<'s> {
    source: &'s SourceFile,
    /// The suffix of `source` that has not been read.
    rest: &'s str,
}

impl<'s> FormReader<'s> {
    /// The end of the input counts as the end of its last line that is not blank.
    fn get_position(&self) -> FormPosition<'s> {
        let text = self.source.text();
        FormPosition(
            self.source,
            if self.rest.is_empty() { text.trim_end().len() } else { text.len() - self.rest.len() },
        )
    }

    /// Skips white space and comments, and returns the next byte.
    fn peek_byte(&mut self) -> Option<u8> {
        self.rest = self.rest.trim_ascii_start();
        while self.rest.starts_with(';') {
            self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest.trim_ascii_start());
        }
        self.rest.bytes().next()
    }

    fn take_text(&mut self, length: usize) -> &'s str {
        let text;
        (text, self.rest) = self.rest.split_at(length);
        text
    }

    /// Returns `None` if no form starts here.
    fn read_form(&mut self, depth: usize) -> Result<Option<MdForm<'s>>, CompileError> {
        let (first, position) = (self.peek_byte(), self.get_position());
        let kind = match first {
            Some(b'(' | b'[') if depth == MAX_DEPTH => {
                return position.reject(format!("the nesting depth of expressions exceeds {MAX_DEPTH}"));
            }
            Some(b'(') => {
                let (name, mode) = self.read_head()?;
                MdFormKind::List { name, mode, items: self.read_items(b')', depth + 1)? }
            }
            Some(b'[') => {
                self.take_text(1);
                MdFormKind::Vector(self.read_items(b']', depth + 1)?)
            }
            Some(b'"') if let Some(length) = measure_string(self.rest) => {
                MdFormKind::String(&self.take_text(length)[1..length - 1])
            }
            Some(b'"') => return position.reject("unterminated string"),
            Some(b'{') => return position.reject("C code is not supported in a machine description"),
            _ if let Some(length) = measure_integer(self.rest) => {
                MdFormKind::Integer(parse_leading_integer(self.take_text(length)))
            }
            _ if let Some(length) = measure_word(self.rest) => {
                self.take_text(length);
                MdFormKind::Word
            }
            _ => return Ok(None),
        };
        Ok(Some(MdForm { kind, position }))
    }

    /// Reads `(name` or `(name:mode`.
    fn read_head(&mut self) -> Result<(&'s str, &'s str), CompileError> {
        self.take_text(1);
        self.peek_byte();
        let Some(length) = measure_word(self.rest) else {
            return self.get_position().reject("expected a name after `(`");
        };
        let name = self.take_text(length);
        let mode_length = self.rest.strip_prefix(':').and_then(measure_word);
        Ok((name, mode_length.map_or("", |length| &self.take_text(1 + length)[1..])))
    }

    /// Reads forms through the closing bracket `closer`.
    fn read_items(&mut self, closer: u8, depth: usize) -> Result<Vec<MdForm<'s>>, CompileError> {
        let items = std::iter::from_fn(|| self.read_form(depth).transpose()).collect::<Result<_, _>>()?;
        if self.peek_byte() != Some(closer) {
            return self.get_position().reject(format!("expected `{}`", char::from(closer)));
        }
        self.take_text(1);
        Ok(items)
    }
}

/// `text` starts with the opening quote. The length includes both quotes.
fn measure_string(text: &str) -> Option<usize> {
    Some(find_unescaped(&text.as_bytes()[1..], [b'"'; 2])? + 2)
}

fn measure_integer(text: &str) -> Option<usize> {
    let measure_digits = |digits: &str, radix| {
        let rest = digits.trim_start_matches(|digit: char| digit.is_digit(radix));
        (rest.len() < digits.len()).then_some(text.len() - rest.len())
    };
    let magnitude = text.trim_prefix('-');
    magnitude.strip_prefix("0x").and_then(|digits| measure_digits(digits, 16)).or_else(|| measure_digits(magnitude, 10))
}

fn measure_word(text: &str) -> Option<usize> {
    let length = text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"_<>".contains(byte)).count();
    matches!(text.bytes().next()?, b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'<').then_some(length)
}
