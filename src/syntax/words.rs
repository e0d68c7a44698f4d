//! A lexer for the identifiers and numbers of a GENERIC or GIMPLE statement, for callers that cannot afford a parse.

use rustc_hash::FxHashSet;

use super::decoration::measure_location;
use super::splitter::split_location;
use crate::text::{Location, find_string_end};

/// Yields the identifiers and numbers of `text` in order, skipping locations and string literals.
pub fn iter_words(text: &str) -> impl Iterator<Item = &str> {
    let bytes = text.as_bytes();
    let mut offset = 0;
    std::iter::from_fn(move || {
        loop {
            let start = offset;
            let first = *bytes.get(offset)?;
            offset += 1;
            let is_sign = first == b'-' && bytes.get(offset).is_some_and(u8::is_ascii_digit);
            if is_sign || (is_word_byte(first) && first != b'.') {
                // A dot is part of `x.0_1` and `2.5`, but ends the word in `pair.first`.
                while bytes.get(offset).is_some_and(|&byte| is_word_byte(byte))
                    && (bytes[offset] != b'.' || is_followed_by_digit(bytes, offset))
                {
                    offset += 1;
                }
                return Some(&text[start..offset]);
            } else if first == b'[' {
                offset = start + measure_location(&text[start..]).unwrap_or(1);
            } else if first == b'"' {
                offset = find_string_end(bytes, start);
            }
        }
    })
}

/// Counts the decimal integers in `text`, including block numbers.
pub fn count_integers(text: &str) -> usize {
    iter_words(text).filter(|word| is_integer(word)).count()
}

/// Whether `statement` ends in an integer operand, as `x_1 = y_2 + 3;` does.
pub fn ends_with_integer(statement: &str) -> bool {
    statement.strip_suffix(';').and_then(|code| code.rsplit(' ').next()).is_some_and(is_integer)
}

/// Whether `statement` ends like `x_1 = 3;`.
pub fn assigns_integer(statement: &str) -> bool {
    ends_with_integer(statement) && statement.rsplit(' ').nth(1) == Some("=")
}

/// Returns the identifiers that occur in `old` and not in `new`.
pub fn find_removed_identifiers<'t>(old: &'t str, new: &str) -> FxHashSet<&'t str> {
    let mut identifiers: FxHashSet<&str> = iter_words(old).filter(|word| !is_integer(word)).collect();
    iter_words(new).for_each(|word| _ = identifiers.remove(word));
    identifiers
}

pub fn differs_only_in_digits(old: &str, new: &str) -> bool {
    let [old, new] = [old, new].map(|text| text.bytes().filter(|byte| !byte.is_ascii_digit()));
    old.eq(new)
}

fn is_integer(word: &str) -> bool {
    word.parse::<i128>().is_ok()
}

/// A table is faster than six comparisons, and every statement of every changed dump is scanned.
fn is_word_byte(byte: u8) -> bool {
    const TABLE: [bool; 256] = {
        let (mut table, mut index) = ([false; 256], 0);
        while index < table.len() {
            table[index] = matches!(index as u8, b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' | b'_' | b'.' | b'$' | 0x80..);
            index += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

fn is_followed_by_digit(bytes: &[u8], offset: usize) -> bool {
    bytes.get(offset + 1).is_some_and(u8::is_ascii_digit)
}

/// Yields every `[file:line:column]` in `text`, including those of a PHI's arguments.
pub fn iter_locations(text: &str) -> impl Iterator<Item = Location> {
    let starts = text.match_indices('[').map(|(start, _)| &text[start..]);
    starts.filter_map(|rest| Location::parse(rest[1..measure_location(rest)?].trim_end().trim_suffix(']')))
}

/// Removes every `[file:line:column]` from `text`.
pub fn strip_locations(text: &str) -> String {
    let (mut stripped, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(start) = memchr::memchr(b'[', rest.as_bytes()) {
        let (kept_end, next) = match measure_location(&rest[start..]) {
            Some(length) => (start, rest[start + length..].trim_start()),
            None => (start + 1, &rest[start + 1..]),
        };
        stripped.push_str(&rest[..kept_end]);
        rest = next;
    }
    stripped + rest
}

/// Removes the location and the annotation lines that precede a statement.
fn strip_preamble(statement: &str) -> &str {
    let last_line = &statement[memchr::memrchr(b'\n', statement.as_bytes()).map_or(0, |offset| offset + 1)..];
    split_location(last_line.trim_ascii_start()).1
}

/// Returns the type and name of a declaration in GENERIC, which are the same in both places that print it.
pub fn extract_declarator(statement: &str) -> &str {
    let code = split_location(split_location(statement).1.trim_prefix("<<cleanup_point").trim_start()).1;
    let code = code.split_once(" = ").map_or(code, |(declarator, _)| declarator);
    code.split_once(';').map_or(code, |(declarator, _)| declarator)
}

/// Returns the left-hand side of an assignment, a call or a PHI.
pub fn find_assignment_target(statement: &str) -> Option<&str> {
    let code = strip_preamble(statement).trim_prefix("# ");
    let is_operator = |&offset: &usize| code[..offset].ends_with(' ') && code[offset + 1..].starts_with([' ', '{']);
    let target = &code[..memchr::memchr_iter(b'=', code.as_bytes()).find(is_operator)? - 1];
    // In `f ("a = b");` the sign belongs to an argument.
    let has_arguments = memchr::memchr_iter(b'(', target.as_bytes()).any(|offset| target[..offset].ends_with(' '));
    (!has_arguments).then_some(target)
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn locations_and_string_literals_are_skipped() {
        let words: Vec<_> = iter_words(r#"[a.c:4:5 discrim 1] x.0_1 = f (s.v[i_2], "a\" b", -7);"#).collect();
        assert_eq!(words, ["x.0_1", "f", "s", "v", "i_2", "-7"]);
    }

    #[test]
    fn assignment_target_excludes_location_and_call_arguments() {
        let statements = ["[a.c:1:2] m_9 = k_8 + 8;", "# s_2 = PHI <0(2)>", "p_1->x = 3;", "f (\"a = b\");"];
        assert_eq!(statements.map(find_assignment_target), [Some("m_9"), Some("s_2"), Some("p_1->x"), None]);
    }
}
