//! Finds the directives of a C file without lexing the code between them.

use memchr::{memchr3, memmem};

use crate::text::{Span, find_unescaped};

#[derive(Clone, Copy)]
pub struct Directive<'t> {
    pub name: &'t str,
    /// The identifier that follows `name`, or an empty string.
    pub subject: &'t str,
    /// From the first operand to the end of the logical line.
    pub operands: Span,
}

pub fn list_directives(text: &str) -> Vec<Directive<'_>> {
    let (bytes, mut offset, mut directives) = (text.as_bytes(), 0, Vec::new());
    while let Some(start) = memchr3(b'#', b'/', b'"', &bytes[offset..]).map(|index| offset + index) {
        offset = start + 1;
        match &bytes[start..] {
            [b'/', b'*', rest @ ..] => offset = memmem::find(rest, b"*/").map_or(bytes.len(), |end| start + end + 4),
            [b'/', b'/', ..] => offset = find_end(bytes, offset, b'\n'),
            [b'"', ..] if !is_character_constant(bytes, start) => {
                offset = bytes.len().min(find_end(bytes, offset, b'"') + 1);
            }
            [b'#', ..] if starts_line(&text[..start]) => {
                let end = find_end(bytes, offset, b'\n');
                let (name, rest) = split_identifier(&text[offset..end]);
                let operands = Span::new(end - rest.trim_start().len(), end);
                directives.push(Directive { name, subject: split_identifier(rest).0, operands });
            }
            _ => {}
        }
    }
    directives
}

pub fn is_identifier_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn split_identifier(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(text.find(|character| !is_identifier_character(character)).unwrap_or(text.len()))
}

fn starts_line(before: &str) -> bool {
    let before = before.trim_end_matches([' ', '\t']);
    before.is_empty() || (before.ends_with('\n') && !before.ends_with("\\\n"))
}

fn is_character_constant(bytes: &[u8], quote: usize) -> bool {
    matches!(bytes[..quote], [.., b'\''] | [.., b'\'', b'\\']) && bytes.get(quote + 1) == Some(&b'\'')
}

/// The offset of the first `delimiter` or newline from `start` on that no backslash escapes, or else of the end.
fn find_end(bytes: &[u8], start: usize, delimiter: u8) -> usize {
    find_unescaped(&bytes[start..], [delimiter, b'\n']).map_or(bytes.len(), |offset| start + offset)
}

#[cfg(test)]
mod tests {
    use super::list_directives;

    #[test]
    fn comments_and_strings_have_no_directives() {
        let text = "/*\n#endif\n*/ f('\"', \"/*\\\"\");\n # define A(x) \\\n #x /* a\n#else */\n// \\\n#if\n#undef A";
        let directives: Vec<_> = list_directives(text).iter().map(|it| (it.name, it.subject)).collect();
        assert_eq!(directives, [("define", "A"), ("undef", "A")]);
    }
}
