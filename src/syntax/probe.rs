//! Lexical tests on parts of a file, for decisions that precede splitting it into functions and items.

use memchr::memmem;

use super::Level;
use super::splitter::{find_quoted_location, split_location};
use crate::text::Location;

/// What the text of a section shows about the pass that wrote it. A stream of several passes has no other evidence.
#[derive(Clone, Copy, Debug)]
pub struct SectionTraits {
    pub level: Level,
    pub is_raw: bool,
    pub is_expand: bool,
}

impl SectionTraits {
    /// GIMPLE has no marker of its own, so it is the default.
    pub const GIMPLE: SectionTraits = SectionTraits { level: Level::Gimple, is_raw: false, is_expand: false };

    /// Adds the evidence in the next chunk of the section.
    pub fn update(&mut self, chunk: &[u8]) {
        let contains_any = |needles: &[&str]| needles.iter().any(|needle| contains(chunk, needle));
        if contains(chunk, "\n;; enabled by -") {
            (self.level, self.is_raw) = (Level::Generic, is_raw_generic(chunk));
        } else if contains_any(&["\n(note", "\n(insn", ": NOTE_INSN_"]) {
            self.level = Level::Rtl;
        }
        self.is_expand |= contains_any(&["\n;; Full RTL generated", "\n;; Generating RTL for"]);
    }
}

/// Whether `bytes` has the first node of a graph from `-fdump-tree-original-raw`.
pub fn is_raw_generic(bytes: &[u8]) -> bool {
    contains(bytes, "\n@1 ")
}

/// Whether `bytes` has the note that every function's RTL has once.
pub fn has_function_begin_note(bytes: &[u8]) -> bool {
    contains(bytes, " NOTE_INSN_FUNCTION_BEG")
}

/// Whether an assembly or object file from `-flto` declares that it holds no machine code.
pub fn has_slim_lto_symbol(bytes: &[u8]) -> bool {
    contains(bytes, "__gnu_lto_slim")
}

/// The location of the statement that starts on `line`, or of the insn whose pattern ends on it.
pub fn find_line_location(level: Level, line: &str) -> Option<Location> {
    match level {
        Level::Generic | Level::Gimple => Location::parse(split_location(line.trim_start()).0?),
        Level::Rtl => find_quoted_location(line),
        Level::Asm => None,
    }
}

/// The source name in the first `.file` directive of `assembly`. GCC writes bytes outside ASCII as octal escapes.
pub fn parse_file_directive(assembly: &str) -> Option<String> {
    let mut rest = assembly.split_once("\t.file\t")?.1.split_once('"')?.1.as_bytes();
    let mut name = Vec::new();
    loop {
        let (byte, tail) = match rest {
            [b'"', ..] => return Some(String::from_utf8_lossy_owned(name)),
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', tail @ ..] => {
                ((high & 7) << 6 | (middle & 7) << 3 | low & 7, tail)
            }
            [b'\\', byte, tail @ ..] | [byte, tail @ ..] => (*byte, tail),
            [] => return None,
        };
        name.push(byte);
        rest = tail;
    }
}

fn contains(haystack: &[u8], needle: &str) -> bool {
    memmem::find(haystack, needle.as_bytes()).is_some()
}

/// The text from the opening brace of the last body in a section of a GIMPLE dump that has basic blocks.
pub fn find_gimple_body(section: &str) -> Option<&str> {
    Some(section[memmem::rfind(section.as_bytes(), b"\n{\n")?..].trim_end())
}

/// Whether the attribute line that ends `log` declares the parameter at the zero-based `index` as `nonnull`.
pub fn declares_nonnull(log: &str, index: usize) -> bool {
    let attributes = log.lines().next_back().filter(|line| line.starts_with("__attribute__")).unwrap_or_default();
    let is_separate_word = |(start, _): &(usize, &str)| !attributes[..*start].ends_with('_');
    attributes.match_indices("nonnull").filter(is_separate_word).any(|(start, name)| {
        let positions = attributes[start + name.len()..].strip_prefix(" (").and_then(|rest| rest.split(')').next());
        positions.is_none_or(|positions| positions.split(", ").any(|position| position.parse() == Ok(index + 1)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn file_directive_escapes_are_decoded() {
        assert_eq!(parse_file_directive("\t.file\t\"a\\\"b\\\\\\303\\251.c\"\n\t.text\n").unwrap(), "a\"b\\é.c");
        assert_eq!(parse_file_directive("\t.file\t\"truncated"), None);
    }
}
