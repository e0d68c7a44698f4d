//! A function's definition in the user's source, split into statements.
//!
//! The source is not preprocessed and may be C++, so only brackets and separators are used.

use std::sync::Arc;

use crate::cache::ByteSize;
use crate::text::{InternedStr, Location, SourceFile, Span, find_unescaped};

pub struct SourceDefinition {
    pub source: Arc<SourceFile>,
    /// The name of the source file in the dumps.
    pub file: InternedStr,
    /// The offset of the body's opening brace.
    pub body_start: u32,
    /// The tokens of each statement. A declarator, a condition and a clause of a `for` count as one each.
    pub statements: Vec<Vec<Span>>,
}

impl SourceDefinition {
    /// `line` is any line of the function. It distinguishes overloads and `#if` variants. `is_skipped` tests
    /// whether a conditional directive excludes an offset.
    pub fn find(
        source: Arc<SourceFile>,
        file: &str,
        name: &str,
        line: Option<u32>,
        is_skipped: impl Fn(&SourceFile, u32) -> bool,
    ) -> Option<SourceDefinition> {
        let text = source.text();
        let name = name.rsplit("::").next()?.split(['.', '<']).next().filter(|name| !name.is_empty())?;
        let starts_word = |offset: &usize| !text.as_bytes()[..*offset].last().copied().is_some_and(is_identifier_byte);
        let mut bodies: Vec<Vec<Span>> = memchr::memmem::find_iter(text.as_bytes(), name)
            .filter(starts_word)
            .filter_map(|offset| parse_body(text, offset, name))
            .collect();
        if bodies.len() > 1 {
            let get_line = |token: &Span| source.find_position(token.start as usize).0;
            bodies.retain(|body| body.first().map(get_line) <= line && line <= body.last().map(get_line));
        }
        let mut body = bodies.pop()?;
        let whole = body.first()?.to(*body.last()?);
        if text[whole].contains('#') {
            body.retain(|token| !is_skipped(&source, token.start));
        }
        let statements = split_statements(text, &body);
        Some(SourceDefinition { source, file: file.into(), body_start: whole.start, statements })
    }

    pub fn get_location(&self, token: Span) -> Location {
        let (line, column) = self.source.find_position(token.start as usize);
        Location { file: self.file, line, column: Some(column) }
    }

    pub fn get_span(&self, statement_index: usize) -> Span {
        let tokens = &self.statements[statement_index];
        tokens[0].to(tokens[tokens.len() - 1])
    }

    pub fn iter_token_texts(&self, statement_index: usize) -> impl Iterator<Item = &str> {
        self.statements[statement_index].iter().map(|&token| &self.source.text()[token])
    }

    /// Returns the index of the statement that contains the caret or, without a column, of all that overlap the line.
    pub fn find_statements_at(&self, location: &Location) -> std::ops::Range<usize> {
        let caret = location.column.and_then(|column| self.source.find_offset(location.line, column));
        let range = caret.map(|caret| Span::new(caret, caret + 1)).or_else(|| self.source.get_line_span(location.line));
        let Some(range) = range else { return 0..0 };
        let first = self.statements.partition_point(|tokens| tokens[tokens.len() - 1].end <= range.start);
        first..self.statements.partition_point(|tokens| tokens[0].start < range.end)
    }

    /// Returns the first and last line of a statement.
    pub fn get_line_range(&self, statement_index: usize) -> std::ops::RangeInclusive<u32> {
        let tokens = &self.statements[statement_index];
        self.get_location(tokens[0]).line..=self.get_location(tokens[tokens.len() - 1]).line
    }
}

impl ByteSize for SourceDefinition {
    fn byte_size(&self) -> usize {
        self.statements.iter().map(|tokens| size_of_val(tokens) + size_of_val(&tokens[..])).sum()
    }
}

/// Returns the token at the caret of `location` or, without a column, the line without its indentation.
pub fn find_source_token(source: &SourceFile, location: &Location) -> Option<Span> {
    let Some(column) = location.column else {
        let line = source.get_line_span(location.line)?;
        let indent = source.text()[line].len() - source.text()[line].trim_start().len();
        return Some(Span { start: line.start + indent as u32, ..line });
    };
    let caret = source.find_offset(location.line, column)?;
    tokenize(source.text(), caret).next().filter(|token| token.start as usize == caret)
}

/// Returns the tokens from `{` to `}`, if the occurrence of `name` at `offset` starts a definition.
fn parse_body(text: &str, offset: usize, name: &str) -> Option<Vec<Span>> {
    const MAX_PARAMETER_TOKENS: usize = 2048;
    let mut tokens = tokenize(text, offset).peekable();
    tokens.next_if(|&token| &text[token] == name)?;
    tokens.next_if(|&token| &text[token] == ")");
    tokens.next_if(|&token| &text[token] == "(")?;
    let mut depth = 1;
    tokens.by_ref().take(MAX_PARAMETER_TOKENS).find(|&token| {
        depth += get_depth_delta(&text[token], "(", ")");
        depth == 0
    })?;
    while tokens.next_if(|&token| matches!(&text[token], "const" | "noexcept" | "override")).is_some() {}
    tokens.peek().filter(|&&token| &text[token] == "{")?;
    let mut body = Vec::new();
    for token in tokens {
        body.push(token);
        depth += get_depth_delta(&text[token], "{", "}");
        // The branches of an `#if` may each open a brace, but a function's last brace starts its line.
        if depth == 0 || (&text[token] == "}" && depth > 0 && is_definition_end(text, token)) {
            break;
        }
    }
    Some(body)
}

fn is_definition_end(text: &str, brace: Span) -> bool {
    text[..brace.start as usize].ends_with('\n') && text[brace.end as usize..].starts_with("\n\n")
}

fn get_depth_delta(token: &str, open: &str, close: &str) -> i32 {
    i32::from(token == open) - i32::from(token == close)
}

fn split_statements(text: &str, body: &[Span]) -> Vec<Vec<Span>> {
    let mut statements = vec![Vec::new()];
    let (mut depth, mut is_in_condition) = (0, false);
    for &token in body {
        let word = &text[token];
        depth += get_depth_delta(word, "(", ")");
        let is_label = word == ":" && !statements.last().into_iter().flatten().any(|&earlier| &text[earlier] == "?");
        let closes_condition = is_in_condition && word == ")" && depth == 0;
        is_in_condition = (is_in_condition && !closes_condition) || matches!(word, "if" | "while" | "for" | "switch");
        statements.last_mut().into_iter().filter(|_| closes_condition).for_each(|statement| statement.push(token));
        if matches!(word, ";" | "{" | "}" | "else" | "do")
            || (word == "," && depth == 0)
            || is_label
            || closes_condition
        {
            statements.push(Vec::new());
        } else if let Some(statement) = statements.last_mut() {
            statement.push(token);
        }
    }
    statements.retain(|statement| !statement.is_empty());
    statements
}

/// Yields the tokens from `offset` on, skipping comments and preprocessing directives.
fn tokenize(text: &str, mut offset: usize) -> impl Iterator<Item = Span> {
    const OPERATORS: [&str; 22] = [
        "<<=", ">>=", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=", "-=", "*=", "/=", "%=",
        "&=", "|=", "^=", "::",
    ];
    std::iter::from_fn(move || {
        loop {
            let rest = text[offset..].trim_ascii_start();
            let start = text.len() - rest.len();
            let (length, is_token) = match rest.as_bytes() {
                [] => return None,
                [b'/', b'*', ..] => (rest[2..].find("*/").map_or(rest.len(), |end| end + 4), false),
                [b'/', b'/', ..] | [b'#', ..] => (measure_delimited(rest, b'\n'), false),
                [quote @ (b'"' | b'\''), ..] => (measure_delimited(rest, *quote), true),
                [first, ..] if is_identifier_byte(*first) => {
                    (rest.bytes().take_while(|&byte| is_identifier_byte(byte)).count(), true)
                }
                _ => (
                    OPERATORS.iter().find(|operator| rest.starts_with(**operator)).map_or(1, |found| found.len()),
                    true,
                ),
            };
            offset = start + length;
            if is_token {
                return Some(Span::new(start, offset));
            }
        }
    })
}

/// Returns the length up to and including the first unescaped `end` byte or newline.
fn measure_delimited(text: &str, end: u8) -> usize {
    find_unescaped(&text.as_bytes()[1..], [end, b'\n']).map_or(text.len(), |offset| offset + 2)
}

fn is_identifier_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use itertools::Itertools;

    use super::*;

    const SOURCE: &str = "int f(int);\nint g(int x) { return f(x); }\nint f(int n) {\n  int a = 1, b = g(n); // };\n\
                          #if X\n  for (; a <<= 2; a++) if (b) b = '}';\n#endif\n}\n";

    #[test]
    fn definition_is_split_into_statements() {
        let source = Arc::new(SourceFile::new(Path::new("a.c"), SOURCE));
        let found = SourceDefinition::find(source, "a.c", "f", None, |_, _| false).unwrap();
        let statements = (0..found.statements.len()).map(|index| found.iter_token_texts(index).join(" ")).collect_vec();
        assert_eq!(statements, ["int a = 1", "b = g ( n )", "for (", "a <<= 2", "a ++ )", "if ( b )", "b = '}'"]);
    }

    #[test]
    fn caret_selects_a_multi_character_operator() {
        let source = SourceFile::new(Path::new("a.c"), SOURCE);
        let token = find_source_token(&source, &Location { file: "a.c".into(), line: 6, column: Some(12) }).unwrap();
        assert_eq!(&source.text()[token], "<<=");
    }
}
