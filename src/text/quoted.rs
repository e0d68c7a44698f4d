//! Finds the end of text in which a backslash escapes the next byte.

/// The offset of the first of `delimiters` that is not escaped.
pub fn find_unescaped(bytes: &[u8], delimiters: [u8; 2]) -> Option<usize> {
    let mut start = 0;
    loop {
        let found = start + memchr::memchr3(delimiters[0], delimiters[1], b'\\', bytes.get(start..)?)?;
        if bytes[found] != b'\\' {
            return Some(found);
        }
        start = found + 2;
    }
}

/// Splits `bytes`, which starts inside a string literal, after the closing quote or else at its end.
pub fn split_string(bytes: &[u8]) -> (&[u8], &[u8]) {
    bytes.split_at(find_unescaped(bytes, [b'"'; 2]).map_or(bytes.len(), |quote| quote + 1))
}

/// The offset after the string literal whose opening quote is at `start`.
pub fn find_string_end(bytes: &[u8], start: usize) -> usize {
    bytes.len() - split_string(&bytes[start + 1..]).1.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backslash_escapes_one_byte() {
        assert_eq!(find_string_end(br#"x "a\"b\\" y"#, 2), 10);
        assert_eq!(find_unescaped(b"a\\\nb\nc'", *b"'\n"), Some(4));
    }

    #[test]
    fn an_unterminated_string_ends_with_the_text() {
        assert_eq!(find_string_end(br#""a\"#, 0), 3);
        assert_eq!(find_unescaped(br#"a\""#, [b'"'; 2]), None);
    }
}
