//! Finds the end of a statement that spans lines, as statement expressions and much of C++ do.

use super::location::measure_leading_location;
use crate::text::find_string_end;

#[derive(Clone, Copy, PartialEq)]
enum Bracket {
    Parenthesis,
    Brace,
    /// The `<` of `SAVE_EXPR <` and the like, inside which `>` may be an operator.
    NamedOperator,
    /// The `<` of template arguments or of a generated name, inside which it may not.
    Template,
}

/// The brackets that are open after some lines of a statement.
#[derive(Default)]
pub struct BracketStack {
    open: Vec<Bracket>,
    /// Whether one was closed by another kind, which means that the statement is corrupt.
    pub is_mismatched: bool,
}

impl BracketStack {
    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    pub fn scan_line(&mut self, line: &str) {
        let bytes = line.as_bytes();
        let mut offset = 0;
        while let Some(&byte) = bytes.get(offset) {
            let (before, rest) = bytes.split_at(offset);
            offset += match byte {
                b'"' if !before.ends_with(b"operator") && !before.ends_with(b"operator\"") => find_string_end(rest, 0),
                b'<' | b'>' if before.ends_with(b"operator") => 1 + usize::from(rest.get(1) == Some(&byte)),
                b'[' if is_location_start(before, rest) => measure_leading_location(&line[offset..]).unwrap_or(1),
                b'<' => self.open_angle(before, rest),
                b'>' => self.close_angle(before, rest),
                b'(' => self.open(Bracket::Parenthesis, 1),
                b'{' => self.open(Bracket::Brace, 1),
                b')' => self.close(Bracket::Parenthesis),
                b'}' => self.close(Bracket::Brace),
                _ => 1,
            };
        }
        // No name spans lines.
        while self.open.pop_if(|open| *open == Bracket::Template).is_some() {}
    }

    fn open(&mut self, bracket: Bracket, count: usize) -> usize {
        self.open.extend(std::iter::repeat_n(bracket, count));
        count
    }

    fn close(&mut self, bracket: Bracket) -> usize {
        while self.open.pop_if(|open| *open == Bracket::Template).is_some() {}
        self.is_mismatched |= self.open.pop() != Some(bracket);
        1
    }

    fn open_angle(&mut self, before: &[u8], rest: &[u8]) -> usize {
        match rest {
            [b'<', b'<', b'<', ..] => self.open(Bracket::NamedOperator, 3),
            _ if rest.starts_with(b"<<cleanup_point") => self.open(Bracket::NamedOperator, 2),
            _ if before.ends_with(b"_EXPR ") || before.ends_with(b"_REF ") => self.open(Bracket::NamedOperator, 1),
            [b'<', b'<' | b'=' | b'>', b' ', ..] => 2,
            [b'<', b' ', ..] => 1,
            _ => self.open(Bracket::Template, 1),
        }
    }

    fn close_angle(&mut self, before: &[u8], rest: &[u8]) -> usize {
        let is_spaced = [&b" "[..], b" r", b" u"].iter().any(|end| before.ends_with(end));
        match (self.open.last(), rest) {
            _ if before.ends_with(b"-") => {}
            (Some(Bracket::Template), _) => drop(self.open.pop()),
            (_, [b'>', b'>' | b'=', b' ', ..]) if is_spaced && !before.ends_with(b"++ ") => return 2,
            // The vector operators pad their brackets.
            (_, [b'>', b' ', next, ..]) if is_spaced && !b" ;,)>".contains(next) => {}
            _ => drop(self.open.pop_if(|open| *open == Bracket::NamedOperator)),
        }
        1
    }
}

/// Whether a `[` may start a location, as opposed to an index or a designator.
fn is_location_start(before: &[u8], rest: &[u8]) -> bool {
    let is_designator = rest[1..].iter().find(|byte| !matches!(byte, b'0'..=b'9' | b' ' | b'.')) == Some(&b']');
    !is_designator && before.last().is_none_or(|last| b" (<[{&*-~!,".contains(last))
}
