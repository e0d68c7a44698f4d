//! Canonicalizes a GENERIC or GIMPLE statement.

use super::writer::{CanonicalWriter, NameKind, split_leading_digits, split_trailing_digits, split_while};
use crate::syntax::decoration::{BlockHeader, measure_location, measure_profile};
use crate::text::split_string;

/// `text` has no `-uid` suffixes. Whitespace, locations and profile counts are dropped.
pub fn canonicalize_statement(text: &str, is_ssa_name: &dyn Fn(&str) -> bool, writer: &mut CanonicalWriter) {
    if let Some(header) = BlockHeader::parse(text) {
        return canonicalize_statement(&header.to_label(false), is_ssa_name, writer);
    }
    let text = strip_annotations(text);
    let mut lexer = StatementLexer { text, is_ssa_name, writer };
    let mut rest = text.as_bytes();
    while !rest.is_empty() {
        rest = lexer.take_token(rest);
    }
}

/// With `-alias`, lines such as `# RANGE ...` stand between a statement's location and its code.
fn strip_annotations(text: &str) -> &str {
    let is_annotation = |line: &str| line.contains("# ") && !line.contains('"');
    match memchr::memrchr(b'\n', text.as_bytes()).map(|newline| text.split_at(newline)) {
        Some((preamble, code)) if preamble.lines().all(is_annotation) => code.trim_ascii_start(),
        _ => text,
    }
}

struct StatementLexer<'a> {
    text: &'a str,
    is_ssa_name: &'a dyn Fn(&str) -> bool,
    writer: &'a mut CanonicalWriter,
}

/// Each method takes a suffix of `text`, and returns what follows the part that it wrote.
impl StatementLexer<'_> {
    fn take_token<'t>(&mut self, rest: &'t [u8]) -> &'t [u8] {
        let offset = self.text.len() - rest.len();
        match rest {
            [b' ' | b'\n', after @ ..] => after,
            [b'[', ..] if let Some(length) = measure_annotation(&self.text[offset..]) => &rest[length..],
            // Debug markers also occur inside the statements of GENERIC that span several lines.
            [b'#', after @ ..] if after.starts_with(b" DEBUG ") => split_while(rest, |byte| byte != b'\n').1,
            [b'"', after @ ..] => self.copy_prefix(split_string(after)),
            [b'<', b'b', b'b', b' ', after @ ..] => self.take_number(b"<bb", NameKind::Block, after),
            [b'<', b'L', after @ ..] if self.is_label(offset, after) => self.take_number(b"<", NameKind::Label, after),
            // The predecessor block of a PHI argument.
            [b'(', b'0'..=b'9', ..] if self.text.starts_with('#') => {
                self.take_number(b"(", NameKind::Block, &rest[1..])
            }
            [b'0'..=b'9', ..] => {
                self.copy_prefix(split_while(rest, |byte| byte.is_ascii_alphanumeric() || byte == b'.'))
            }
            [first, ..] if is_letter(*first) => self.take_identifier(offset, rest),
            [first, after @ ..] => {
                self.writer.write_byte(*first);
                after
            }
            [] => rest,
        }
    }

    /// Tells the label `<L1>` at `offset` from a variable `L1` in `PHI <L1_3(2), ...>` or `ABS_EXPR <L1>`.
    fn is_label(&self, offset: usize, after_prefix: &[u8]) -> bool {
        matches!(split_leading_digits(after_prefix), ([_, ..], [b'>', ..]))
            && !self.text.as_bytes()[..offset].trim_ascii_end().ends_with(b"_EXPR")
    }

    fn copy_prefix<'t>(&mut self, (prefix, rest): (&[u8], &'t [u8])) -> &'t [u8] {
        self.writer.write_text(prefix);
        rest
    }

    fn take_number<'t>(&mut self, prefix: &[u8], kind: NameKind, rest: &'t [u8]) -> &'t [u8] {
        let (digits, rest) = split_leading_digits(rest);
        self.writer.write_text(prefix);
        self.writer.write_name(kind, digits);
        rest
    }

    /// Takes a name such as `x`, `x_3`, `D.2067` or `iftmp.1_9`, which starts at `offset`.
    fn take_identifier<'t>(&mut self, offset: usize, rest: &'t [u8]) -> &'t [u8] {
        let (word, rest) = split_while(rest, |byte| is_letter(byte) || byte.is_ascii_digit());
        if let [b'.', b'0'..=b'9', ..] = rest {
            return self.take_numbered_suffix(word, &rest[1..]);
        }
        let ((stem, digits), before) = (split_trailing_digits(word), &self.text.as_bytes()[..offset]);
        let is_field = || stem != b"_" && (before.ends_with(b".") || before.ends_with(b"->"));
        match stem {
            [.., b'_']
                if !digits.is_empty() && !is_field() && (self.is_ssa_name)(&self.text[offset..][..word.len()]) =>
            {
                self.writer.write_text(stem);
                self.writer.write_name(NameKind::Value, digits);
            }
            b"__BB" if !digits.is_empty() => self.writer.write_name(NameKind::Block, digits),
            // The UID of an anonymous type, such as `<T3f1>`.
            _ if word.starts_with(b"T") && before.ends_with(b"*<") => {}
            _ => self.writer.write_text(word),
        }
        rest
    }

    /// Takes the `1_9` of `iftmp.1_9`, or the `2067` of `D.2067`.
    fn take_numbered_suffix<'t>(&mut self, stem: &[u8], rest: &'t [u8]) -> &'t [u8] {
        let (number, rest) = split_leading_digits(rest);
        if let [b'_', b'0'..=b'9', ..] = rest {
            self.writer.write_text(stem);
            return self.take_number(b"_", NameKind::Value, &rest[1..]);
        }
        self.writer.write_variable(stem, number);
        rest
    }
}

fn measure_annotation(text: &str) -> Option<usize> {
    measure_location(text).or_else(|| measure_profile(text))
}

fn is_letter(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || matches!(byte, b'_' | b'$' | 0x80..)
}
