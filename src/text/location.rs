use std::fmt;

use super::InternedStr;

/// A position in the user's source, as GCC counts: lines and byte columns, both from 1.
///
/// The column is a caret on an operator or a name, not the start of a range.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    /// Spelled as on the compiler's command line.
    pub file: InternedStr,
    pub line: u32,
    pub column: Option<u32>,
}

impl Location {
    /// Parses `file:line` or `file:line:column`, with optional quotes around the file and ` discrim N` after it.
    pub fn parse(text: &str) -> Option<Location> {
        let text =
            text.trim_end_matches(|digit: char| digit.is_ascii_digit()).strip_suffix(" discrim ").unwrap_or(text);
        let (rest, last) = text.rsplit_once(':')?;
        let last = last.parse().ok()?;
        let with_column = rest.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?, Some(last))));
        let (file, line, column) = with_column.unwrap_or((rest, last, None));
        // GCC prints an unknown position as `0:0`.
        (line != 0).then(|| Location { file: file.strip_circumfix('"', '"').unwrap_or(file).into(), line, column })
    }

    pub fn is_same_line(&self, other: &Location) -> bool {
        self.line == other.line && self.file == other.file
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)?;
        self.column.map_or(Ok(()), |column| write!(f, ":{column}"))
    }
}
