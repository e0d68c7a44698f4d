//! Finds the extent of each preprocessing token. Any text is accepted: an invalid token is [`CTokenKind::Stray`].

use crate::text::{Span, find_unescaped};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CTokenKind {
    Name,
    /// A typedef name in scope. Assigned after lexing, by `mark_typedef_names`.
    TypedefName,
    /// An identifier with a known value. Assigned after lexing, by macro expansion.
    Enumerator(i32),
    Keyword,
    Number,
    Character,
    String,
    Punctuator,
    Newline,
    Stray,
}

/// Yields the tokens of the span `part` of `text`, without white space and comments.
pub fn scan_tokens(text: &str, part: Span) -> impl Iterator<Item = (CTokenKind, Span)> {
    let (text, mut offset) = (&text[..part.end as usize], part.start as usize);
    std::iter::from_fn(move || {
        while let Some(length) = measure_white_space(&text[offset..]) {
            offset += length;
        }
        let (kind, length) = scan_token(&text[offset..])?;
        offset += length;
        Some((kind, Span::new(offset - length, offset)))
    })
}

/// The length of the blank, line splice or comment that starts `text`.
fn measure_white_space(text: &str) -> Option<usize> {
    match text.as_bytes() {
        [b' ' | b'\t' | b'\r' | b'\x0b' | b'\x0c', ..] => Some(1),
        [b'\\', b'\n', ..] => Some(2),
        [b'/', b'*', body @ ..] => memchr::memmem::find(body, b"*/").map(|length| length + 4),
        bytes @ [b'/', b'/', ..] => {
            Some(memchr::memchr_iter(b'\n', bytes).find(|&end| bytes[end - 1] != b'\\').unwrap_or(bytes.len()))
        }
        _ => None,
    }
}

/// Returns the kind and length of the token that starts `text`. An unterminated comment or literal is one token with
/// the rest of its extent, which keeps lexing linear.
fn scan_token(text: &str) -> Option<(CTokenKind, usize)> {
    use CTokenKind::*;
    let bytes = text.as_bytes();
    Some(match bytes {
        [b'\n', ..] => (Newline, 1),
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
            let length = bytes.iter().take_while(|&&byte| is_word_byte(byte)).count();
            (if is_keyword(&text[..length]) { Keyword } else { Name }, length)
        }
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Number, measure_number(bytes)),
        [quote @ (b'\'' | b'"'), ..] => match measure_literal(bytes) {
            Some(length) => (if *quote == b'"' { String } else { Character }, length),
            None => (Stray, text.find('\n').unwrap_or(text.len())),
        },
        [b'/', b'*', ..] => (Stray, text.len()),
        _ => match measure_punctuator(bytes) {
            Some(length) => (Punctuator, length),
            None => (Stray, text.chars().next()?.len_utf8()),
        },
    })
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn measure_number(bytes: &[u8]) -> usize {
    let continues_number = |&&[previous, byte]: &&[u8; 2]| {
        is_word_byte(byte) || byte == b'.' || matches!([previous, byte], [b'e' | b'E' | b'p' | b'P', b'+' | b'-'])
    };
    1 + bytes.array_windows().take_while(continues_number).count()
}

/// `bytes` starts with the opening quote. `None` if the line ends before the closing one.
fn measure_literal(bytes: &[u8]) -> Option<usize> {
    let end = 1 + find_unescaped(&bytes[1..], [bytes[0], b'\n'])?;
    (bytes[end] != b'\n').then_some(end + 1)
}

fn measure_punctuator(bytes: &[u8]) -> Option<usize> {
    let operator_length = match bytes {
        [b'.', b'.', b'.', ..] => return Some(3),
        [b'-', b'>', ..] => return Some(2),
        [first, second, ..] if first == second && b"#+-&|".contains(first) => return Some(2),
        [first, ..] if b"();,{}[]?:~#.".contains(first) => return Some(1),
        [b'<', b'<', ..] | [b'>', b'>', ..] => 2,
        [first, ..] if b"=+-*/%&|^<>!".contains(first) => 1,
        _ => return None,
    };
    Some(operator_length + usize::from(bytes.get(operator_length) == Some(&b'=')))
}

pub fn is_type_keyword(word: &str) -> bool {
    matches!(word, "void" | "_Bool" | "char" | "short" | "int" | "long" | "signed" | "unsigned" | "float" | "double")
}

fn is_keyword(word: &str) -> bool {
    is_type_keyword(word)
        || matches!(word, "const" | "volatile" | "restrict" | "enum" | "struct" | "union" | "sizeof")
        || matches!(word, "typeof" | "_Alignof" | "_Generic" | "_Static_assert" | "__builtin_va_arg")
        || matches!(word, "typedef" | "static" | "extern" | "inline" | "register" | "auto")
        || matches!(word, "if" | "else" | "while" | "do" | "for" | "switch" | "case" | "default")
        || matches!(word, "goto" | "break" | "continue" | "return")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split_tokens(text: &str) -> Vec<&str> {
        scan_tokens(text, Span::new(0, text.len())).map(|(_, span)| &text[span]).collect()
    }

    #[test]
    fn each_token_is_the_longest_possible() {
        assert_eq!(
            split_tokens("a+++b<<=c->d..e...##"),
            "a ++ + b <<= c -> d . . e ... ##".split(' ').collect::<Vec<_>>()
        );
        assert_eq!(split_tokens(r#"0xe+1 .5f-1 "a\"b"'\''"#), ["0xe+1", ".5f", "-", "1", r#""a\"b""#, r"'\''"]);
    }

    #[test]
    fn comments_are_skipped_unless_they_are_unterminated() {
        assert_eq!(split_tokens("a/*/ \n*/b// c\\\nd\né'x y\n/* z\n"), ["a", "b", "\n", "é", "'x y", "\n", "/* z\n"]);
    }
}
