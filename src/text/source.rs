use std::path::{Path, PathBuf};
use std::{fs, io};

use bstr::ByteVec;

use super::Span;

/// How much longer a replacement character is than the byte that it replaces.
const EXTRA_BYTES: usize = char::REPLACEMENT_CHARACTER.len_utf8() - 1;

/// A source file and the offsets of its lines.
#[derive(Debug)]
pub struct SourceFile {
    pub path: PathBuf,
    text: String,
    line_starts: Box<[u32]>,
    /// For each replacement character, its offset in `text` and the offset of the one Latin-1 byte that it replaces.
    replacements: Vec<(u32, u32)>,
}

impl SourceFile {
    /// Far above the largest amalgamated C files, and small enough for a [`Span`].
    pub const MAX_BYTES: u64 = 256 << 20;

    pub fn read(path: &Path) -> io::Result<SourceFile> {
        let metadata = fs::metadata(path)?;
        if !metadata.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        if metadata.len() > Self::MAX_BYTES {
            return Err(io::Error::other(format!("larger than the limit of {} MB", Self::MAX_BYTES >> 20)));
        }
        Ok(SourceFile::new(path, fs::read(path)?.into_string_lossy()))
    }

    /// Drops a byte-order mark, and ends a line at CRLF or a lone CR, as GCC does.
    pub fn new(path: &Path, text: impl Into<String>) -> SourceFile {
        let mut text: String = text.into();
        text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
        if memchr::memchr(b'\r', text.as_bytes()).is_some() {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        let line_breaks = memchr::memchr_iter(b'\n', text.as_bytes()).map(|offset| offset as u32 + 1);
        let line_starts = [0].into_iter().chain(line_breaks).filter(|&offset| (offset as usize) < text.len()).collect();
        let offsets = memchr::memmem::find_iter(text.as_bytes(), "\u{fffd}").zip(0..);
        let replacements =
            offsets.map(|(offset, index)| (offset as u32, (offset - EXTRA_BYTES * index) as u32)).collect();
        SourceFile { path: path.to_owned(), text, line_starts, replacements }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn line_count(&self) -> u32 {
        self.line_starts.len() as u32
    }

    /// The span of a line, counted from 1, without its newline.
    pub fn get_line_span(&self, line: u32) -> Option<Span> {
        let start = *self.line_starts.get(line.checked_sub(1)? as usize)? as usize;
        let next_start = self.line_starts.get(line as usize).map_or(self.text.len(), |&next| next as usize);
        Some(Span::new(start, start + self.text[start..next_start].trim_suffix('\n').len()))
    }

    pub fn get_line(&self, line: u32) -> Option<&str> {
        Some(&self.text()[self.get_line_span(line)?])
    }

    /// The offset in [`Self::text`] of one of GCC's line and column pairs.
    pub fn find_offset(&self, line: u32, column: u32) -> Option<usize> {
        let span = self.get_line_span(line)?;
        let encoded = self.to_encoded_offset(span.start as usize) + column.saturating_sub(1) as usize;
        let preceding_count = self.replacements.partition_point(|&(_, replaced)| (replaced as usize) < encoded);
        let offset = encoded + EXTRA_BYTES * preceding_count;
        span.range().contains(&offset).then(|| self.text.floor_char_boundary(offset))
    }

    /// GCC's line and column for an offset in [`Self::text`].
    pub fn find_position(&self, offset: usize) -> (u32, u32) {
        let line = self.line_starts.partition_point(|&start| start as usize <= offset).max(1);
        let start = self.line_starts.get(line - 1).map_or(0, |&start| start as usize);
        let width = self.to_encoded_offset(offset).saturating_sub(self.to_encoded_offset(start));
        (line as u32, width as u32 + 1)
    }

    /// Converts an offset in `text` to one that counts each replacement character as one byte.
    fn to_encoded_offset(&self, offset: usize) -> usize {
        offset - EXTRA_BYTES * self.replacements.partition_point(|&(start, _)| start as usize + EXTRA_BYTES < offset)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lone_carriage_return_ends_a_line() {
        let source = SourceFile::new(Path::new("a.c"), "#define K 1\rint a;\r\n\rint b;\r");
        assert_eq!((source.line_count(), source.get_line(2), source.get_line(4)), (4, Some("int a;"), Some("int b;")));
    }

    #[test]
    fn columns_count_bytes_in_the_file_encoding() {
        let decoded = String::from_utf8_lossy(b"\xef\xbb\xbfint a;\r\n/* \xe9 */ b\r\n");
        let source = SourceFile::new(Path::new("a.c"), decoded);
        assert_eq!((source.line_count(), source.get_line(1)), (2, Some("int a;")));
        let offset = source.find_offset(2, 9).unwrap();
        assert_eq!(&source.text()[offset..], "b\n");
        assert_eq!(source.find_position(offset), (2, 9));
    }
}
