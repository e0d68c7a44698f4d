//! Shorter spellings of integer types and of C++ names, for display.

use cpp_demangle::{DemangleOptions, Symbol};

use crate::text::{Span, find_string_end};

/// Each spelling precedes its prefixes. The abbreviations do not depend on the target's sizes.
const TYPE_ABBREVIATIONS: [(&str, &str); 17] = [
    ("long long unsigned int", "ullong"),
    ("long long int", "llong"),
    ("long unsigned int", "ulong"),
    ("long int", "long"),
    ("short unsigned int", "ushort"),
    ("short int", "short"),
    ("unsigned long long", "ullong"),
    ("unsigned long", "ulong"),
    ("unsigned int", "uint"),
    ("unsigned short", "ushort"),
    ("unsigned char", "uchar"),
    ("signed long long", "llong"),
    ("signed long", "long"),
    ("signed int", "int"),
    ("signed short", "short"),
    ("signed char", "schar"),
    ("__int128 unsigned", "uint128"),
];

/// The template arguments that the standard containers have by default.
const DEFAULT_ARGUMENTS: [&str; 6] = [
    ", std::allocator<",
    ", std::char_traits<",
    ", std::less<",
    ", std::hash<",
    ", std::equal_to<",
    ", std::default_delete<",
];

/// Finds each integer type outside the string literals of a statement, with its abbreviation.
pub fn find_type_abbreviations(text: &str) -> Vec<(Span, &'static str)> {
    let is_word_byte = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..);
    let (bytes, mut found, mut offset) = (text.as_bytes(), Vec::new(), 0);
    while let Some(rest @ [first, ..]) = bytes.get(offset..) {
        // `-uid` appends `D.6` to the last word.
        let ends_word = |after: &[u8]| after.starts_with(b"D.") || !after.first().is_some_and(is_word_byte);
        let is_match = |(name, _): &&(&str, &str)| rest.strip_prefix(name.as_bytes()).is_some_and(ends_word);
        offset = if let Some((name, abbreviation)) = TYPE_ABBREVIATIONS.iter().find(is_match) {
            found.push((Span::new(offset, offset + name.len()), *abbreviation));
            offset + name.len()
        } else if *first == b'"' {
            find_string_end(text.as_bytes(), offset)
        } else {
            offset + rest.iter().take_while(|byte| is_word_byte(byte)).count().max(1)
        };
    }
    found
}

/// Demangles `symbol` without its return type and default template arguments.
pub fn demangle_briefly(symbol: &str, with_parameters: bool) -> Option<String> {
    let options = DemangleOptions::new().no_return_type();
    let options = if with_parameters { options } else { options.no_params() };
    let symbol = symbol.starts_with("_Z").then(|| Symbol::new(symbol).ok())??;
    Some(remove_default_arguments(symbol.demangle_with_options(&options).ok()?))
}

fn remove_default_arguments(mut name: String) -> String {
    for prefix in DEFAULT_ARGUMENTS {
        while let Some(start) = name.find(prefix) {
            let mut depth = 0;
            let length = name[start..].find(|character| {
                depth += i32::from(character == '<') - i32::from(character == '>');
                character == '>' && depth == 0
            });
            name.replace_range(start..length.map_or(name.len(), |length| start + length + 1), "");
        }
    }
    let name =
        name.replace("std::__cxx11::", "std::").replace(" >", ">").replace("std::basic_string<char>", "std::string");
    name.replace(" [clone ", " [")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_are_abbreviated_only_as_whole_words_outside_strings() {
        let text = r#"f ((long long unsigned intD.12) xlong int, "long int", (unsigned char) unsigned int8)"#;
        let found = find_type_abbreviations(text).into_iter().map(|(span, short)| (&text[span], short));
        assert_eq!(Vec::from_iter(found), [("long long unsigned int", "ullong"), ("unsigned char", "uchar")]);
    }

    #[test]
    fn default_template_arguments_are_omitted() {
        assert_eq!(demangle_briefly("_Z5orderRSt6vectorIlSaIlEE", true).unwrap(), "order(std::vector<long>&)");
    }
}
