//! Finds the insns of a section's last chain that contain given offsets, from chunks of the section, without splitting it.

use std::sync::LazyLock;

use bstr::ByteSlice;
use memchr::memmem::Finder;
use memchr::{memchr, memrchr};

use super::classify::FALLTHROUGH_COMMENT;
use super::rtl::{END_OF_CHAIN, InsnHeader, iter_first_notes};
use super::slim;
use crate::syntax::item::ItemKind;

/// The state of the search in one section. `T` is what the caller keeps of an insn.
pub struct InsnSearch<T> {
    insns: Vec<T>,
    /// Something since the start of the chain is so unusual that only splitting the section can tell its insns.
    is_ambiguous: bool,
    /// The last insn so far has no successor.
    is_complete: bool,
    /// The previous chunk ended with a selected insn, which the next one may continue.
    has_open_insn: bool,
}

impl<T> Default for InsnSearch<T> {
    fn default() -> Self {
        InsnSearch { insns: Vec::new(), is_ambiguous: false, is_complete: false, has_open_insn: false }
    }
}

impl<T> InsnSearch<T> {
    /// Searches the next `chunk` of whole lines. `select` gets the offset and the text of each executable insn that
    /// contains one of the ascending `offsets`.
    pub fn search_chunk(
        &mut self,
        chunk: &[u8],
        offsets: impl Iterator<Item = usize>,
        mut select: impl FnMut(usize, &[u8]) -> Option<T>,
    ) {
        self.is_ambiguous |= self.has_open_insn && is_continuation(chunk);
        self.has_open_insn = false;
        let mut offsets = offsets.peekable();
        if offsets.peek().is_none() && self.insns.is_empty() && !self.is_ambiguous {
            return;
        }
        let mut position = self.skip_earlier_chains(chunk);
        for offset in offsets {
            if offset < position {
                continue;
            }
            let start = find_insn_start(chunk, offset);
            position = find_insn_end(chunk, offset);
            let text = &chunk[start..position];
            match InsnHeader::parse(text) {
                // An asm template may continue on lines that are not indented.
                Some(_) if has_asm_template(text) => self.is_ambiguous = true,
                Some(header) if header.class.0 == ItemKind::Code => self.insns.extend(select(start, text.trim_ascii())),
                Some(_) => {}
                None => self.is_ambiguous |= !text.starts_with(b";;"),
            }
            self.has_open_insn = position == chunk.len();
        }
        if !self.insns.is_empty() {
            self.is_complete = ends_with_last_insn(chunk).unwrap_or(self.is_complete);
        }
    }

    /// Records that part of a line was not searched.
    pub fn skip_text(&mut self) {
        self.is_ambiguous = true;
    }

    /// Returns the selected insns, or `None` if the caller must split the section.
    pub fn finish(self) -> Option<Vec<T>> {
        (!self.is_ambiguous && (self.is_complete || self.insns.is_empty())).then_some(self.insns)
    }

    /// If a chain starts in `chunk`, all earlier text was log. Returns the offset of the last such chain, or zero.
    fn skip_earlier_chains(&mut self, chunk: &[u8]) -> usize {
        let Some(start) = iter_first_notes(chunk).last() else { return 0 };
        self.insns.clear();
        // GCC 3.4 may append the first note to a line of log.
        self.is_ambiguous = start > 0 && chunk[start - 1] != b'\n';
        start
    }
}

fn has_asm_template(insn: &[u8]) -> bool {
    static FINDER: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new("(asm_"));
    FINDER.find(insn).is_some()
}

fn is_continuation(rest: &[u8]) -> bool {
    matches!(rest.first(), Some(b' ' | b'\t')) && !rest.starts_with(FALLTHROUGH_COMMENT.as_bytes())
}

/// The start of the nearest line at or before `offset` that continues no other.
fn find_insn_start(chunk: &[u8], mut offset: usize) -> usize {
    while let Some(newline) = memrchr(b'\n', &chunk[..offset]) {
        if !is_continuation(&chunk[newline + 1..]) {
            return newline + 1;
        }
        offset = newline;
    }
    0
}

/// The start of the first line after `offset` that continues no other.
fn find_insn_end(chunk: &[u8], mut offset: usize) -> usize {
    while let Some(length) = memchr(b'\n', &chunk[offset..]) {
        offset += length + 1;
        if !is_continuation(&chunk[offset..]) {
            return offset;
        }
    }
    chunk.len()
}

/// Whether the last insn of `chunk`, in either format, ends a chain of full insns. `None` if it has no insn.
fn ends_with_last_insn(chunk: &[u8]) -> Option<bool> {
    chunk.rsplit_str("\n").find_map(|line| match line.trim_ascii_start().first() {
        _ if line.starts_with(b"(") => Some(InsnHeader::parse(line).is_some_and(|header| header.next == END_OF_CHAIN)),
        Some(b'0'..=b'9' | b'#') => slim::split_uid(str::from_utf8(line).ok()?).map(|_| false),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOG: &str = "deleting\n(insn 9 8 0 2 (use (reg 1)) -1\n     (nil))\n";
    const FIRST: &str = "(note 1 0 2 NOTE_INSN_DELETED)\n(insn 2 1 3 2 (use\n";
    const REST: &str = "        (reg 2)) -1\n     (nil))\n(note 3 2 0 NOTE_INSN_DELETED)\n";

    fn search(chunks: &[&str], word: &str) -> Option<Vec<String>> {
        let mut search = InsnSearch::default();
        for chunk in chunks {
            let offsets = chunk.match_indices(word).map(|(offset, _)| offset);
            search.search_chunk(chunk.as_bytes(), offsets, |_, text| Some(String::from_utf8_lossy(&text[..7]).into()));
        }
        search.finish()
    }

    #[test]
    fn insns_that_the_log_quotes_are_dropped() {
        assert_eq!(search(&[LOG, &[FIRST, REST].concat()], "use").unwrap(), ["(insn 2"]);
        assert_eq!(search(&[&[LOG, FIRST, REST].concat()], "deleting").unwrap(), [""; 0]);
    }

    #[test]
    fn a_divided_insn_or_a_truncated_chain_is_ambiguous() {
        assert_eq!(search(&[FIRST, REST], "use"), None);
        assert_eq!(search(&[FIRST, REST], "reg"), None);
        assert_eq!(search(&[FIRST], "use"), None);
    }
}
