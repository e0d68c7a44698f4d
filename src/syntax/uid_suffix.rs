//! The suffixes that the `-uid` dump modifier appends to names: `countD.1982`, `intD.6`, `retryL.3` for a label
//! and `redC.5528` for a named constant.
//!
//! An anonymous declaration is printed as `D.2067` with or without the modifier, so that is a name, not a suffix.

use std::borrow::Cow;

use crate::text::{Span, find_string_end};

/// Iterates over the UID suffixes in `text`, outside string literals.
///
/// A temporary for a variable named `LED` is printed as `LED.4`, which has the same form. [`detect_uid_suffixes`]
/// tells whether a dump can contain such a name.
pub fn iter_uid_suffixes(text: &str) -> impl Iterator<Item = Span> + '_ {
    // The path in a location may have many dots. Without an early exit, this loop is vectorized.
    let pairs = text.as_bytes().iter().zip(text.as_bytes().get(1..).unwrap_or_default());
    let has_candidate =
        pairs.fold(false, |any, (&letter, &next)| any | (matches!(letter, b'D' | b'L' | b'C') & (next == b'.')));
    let mut offset = if has_candidate { 0 } else { text.len() };
    std::iter::from_fn(move || {
        loop {
            let index = offset + memchr::memchr2(b'.', b'"', text.as_bytes().get(offset..)?)?;
            offset = index + 1;
            if text.as_bytes()[index] == b'"' {
                offset = find_string_end(text.as_bytes(), index);
            } else if let Some(suffix) = match_suffix(text, index) {
                return Some(suffix);
            }
        }
    })
}

/// Returns `text` as GCC prints it without `-uid`.
pub fn strip_uid_suffixes(text: &str) -> Cow<'_, str> {
    let (mut stripped, mut start) = (String::new(), 0);
    for suffix in iter_uid_suffixes(text) {
        stripped.push_str(&text[start..suffix.start as usize]);
        start = suffix.end as usize;
    }
    if start == 0 { Cow::Borrowed(text) } else { Cow::Owned(stripped + &text[start..]) }
}

/// Whether the matches of [`iter_uid_suffixes`] are UIDs, in a function that has these `declarations`.
///
/// A match on a type or a parameter is always a UID, and so is a number too large for a temporary's counter; D prints
/// no UID on types. Otherwise a match on a declared variable may be a temporary's own name,
/// and nothing is treated as a UID.
pub fn detect_uid_suffixes<'t>(declarations: impl Iterator<Item = &'t str>) -> bool {
    let mut is_ambiguous = false;
    for text in declarations {
        for suffix in iter_uid_suffixes(text) {
            let rest = &text[suffix.end as usize..];
            let is_large_number = suffix.range().len() >= "D.1000".len();
            if is_large_number
                || rest.starts_with([',', ')'])
                || rest.starts_with(' ') && !rest[1..].starts_with(['=', '['])
            {
                return true;
            }
            is_ambiguous = true;
        }
    }
    !is_ambiguous
}

/// Matches `D.NUMBER`, `L.NUMBER` or `C.NUMBER` around the dot at `dot_index`, if it ends a name.
fn match_suffix(text: &str, dot_index: usize) -> Option<Span> {
    let name = text[..dot_index].strip_suffix(['D', 'L', 'C'])?;
    let number = &text[dot_index + 1..];
    let rest = number.trim_start_matches(|character: char| character.is_ascii_digit());
    // The name continues in the SSA name `LED.4_7`, and in `LED.4D.2040`.
    let is_name_end = rest.len() < number.len() && !rest.starts_with(is_identifier_character);
    // The UID of a constant follows those of the built-in declarations, so `CRC.3` is a temporary.
    let is_temporary = text[..dot_index].ends_with('C') && number.len() - rest.len() < 3;
    (is_name_end && !is_temporary && ends_with_name(name)).then(|| Span::new(name.len(), text.len() - rest.len()))
}

fn is_identifier_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

/// Whether `text` ends with a name, including the names that end with punctuation or a space.
fn ends_with_name(text: &str) -> bool {
    const NAMES_WITH_TRAILING_SPACE: [&str; 9] =
        ["__ct", "__ct_base", "__ct_comp", "__dt", "__dt_base", "__dt_comp", "__dt_del", "__conv_op", "__as_base"];
    if let Some(name) = text.strip_suffix(' ') {
        let last_word = &name[name.trim_end_matches(is_identifier_character).len()..];
        return NAMES_WITH_TRAILING_SPACE.contains(&last_word) || last_word.starts_with("__builtin_");
    }
    let ends_with_arguments =
        text.ends_with(']') || text.ends_with('>') && !text.ends_with("->") || ends_with_type_parameters(text);
    // Ada quotes the name of an operator: `p."+"`.
    text.ends_with(is_identifier_character)
        || text.ends_with('"')
        || ends_with_arguments
        || ends_with_operator_name(text)
}

/// Matches Fortran's `integer(kind=4)` and D's `Pair!(int, long)`, but not a cast.
fn ends_with_type_parameters(text: &str) -> bool {
    let mut depth = 0;
    let mut parentheses = memchr::memrchr2_iter(b'(', b')', text.as_bytes());
    let is_opening = |&index: &usize| {
        depth += if text.as_bytes()[index] == b')' { 1 } else { -1 };
        depth == 0
    };
    text.ends_with(')')
        && parentheses
            .find(is_opening)
            .is_some_and(|opening| text[..opening].ends_with(|last| last == '!' || is_identifier_character(last)))
}

/// Matches `operator+`, `operator()` and a conversion to a pointer or reference, such as `operator const char*`.
fn ends_with_operator_name(text: &str) -> bool {
    let stem = text.strip_suffix("()").unwrap_or(text).trim_end_matches(|symbol| "+-*/%^&|~!=<>,".contains(symbol));
    let is_type_character = |character| is_identifier_character(character) || " :<>,*".contains(character);
    let is_conversion = || {
        let qualified_name = &stem[stem.trim_end_matches(is_type_character).len()..];
        text.ends_with(['*', '&']) && stem.ends_with(is_identifier_character) && qualified_name.contains("operator ")
    };
    stem.strip_suffix("operator").is_some_and(|scope| scope.is_empty() || scope.ends_with([':', ' ', '&', '(']))
        || is_conversion()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suffixes_are_stripped_from_named_declarations() {
        let cases = [
            ("tD.2005.xD.1979 = (long intD.8) LCDD.2001;", "t.x = (long int) LCD;"),
            ("intD.6[0:D.2026] * v.1D.2031;", "int[0:D.2026] * v.1;"),
            ("_25 = _24->D.1984.cD.1982;", "_25 = _24->D.1984.c;"),
            ("LED.4D.2040 = LEDD.1990;", "LED.4 = LED;"),
            ("switch (_2) <default: outL.16, case 0: <L8>>", "switch (_2) <default: out, case 0: <L8>>"),
            ("V<int>::operator[]D.24 (operator->D.25 (&D.3));", "V<int>::operator[] (operator-> (&D.3));"),
            ("S::operator const char*D.31 (get<int>D.32 (*D.5));", "S::operator const char* (get<int> (*D.5));"),
            ("integer(kind=8)D.9 ubound.0D.4218;", "integer(kind=8) ubound.0;"),
            ("struct Map!(f, const(char))D.1500 m;", "struct Map!(f, const(char)) m;"),
            (r#"pk."+"D.5030 (redC.5528, CRC.3);"#, r#"pk."+" (red, CRC.3);"#),
            ("__ct_comp D.2426 (&wD.2400);", "__ct_comp  (&w);"),
            (r#"putsD.9 ("aD.12 \"bD.3", größeD.77);"#, r#"puts ("aD.12 \"bD.3", größe);"#),
        ];
        for (text, expected) in cases {
            assert_eq!(strip_uid_suffixes(text), expected);
        }
    }

    #[test]
    fn anonymous_declarations_and_ssa_names_are_unchanged() {
        for text in ["D.2067 = MEM[(int *)D.12] - -D.13;", "goto <D.2020>;", "CTRL.0_1 = CTRL;", "x = \"D.1"] {
            assert_eq!(strip_uid_suffixes(text), text);
        }
    }

    #[test]
    fn declared_temporary_disables_detection_unless_a_type_has_a_uid() {
        assert!(!detect_uid_suffixes(["f (uint8_t x)", "uint8_t CTRL.0;"].into_iter()));
        assert!(detect_uid_suffixes(["int g (struct  a)", "ulong lenD.1575;"].into_iter()));
        assert!(detect_uid_suffixes(["f ()", "uint8_tD.15 CTRL.0D.1410;"].into_iter()));
    }
}
