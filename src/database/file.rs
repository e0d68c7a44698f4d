//! Reads ranges of a file that a compiler may rewrite at any time.
//!
//! GCC truncates its dumps in place, which raises SIGBUS in a reader that has mapped them. Reads are therefore
//! positioned and bounded. Each opens the file again, so that a build tree needs few descriptors.

use std::fs::{self, File, Metadata};
use std::io;
use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::SystemTime;

use bstr::ByteVec;
use xxhash_rust::xxh3::xxh3_64;

/// Small enough to stay in the CPU cache between the read and the search.
const CHUNK_BYTES: u64 = 128 << 10;
const TAIL_BYTES: u64 = 1024;
/// Ten times the largest function seen in a dump of SQLite.
pub const MAX_SECTION_BYTES: u64 = 256 << 20;

#[derive(Debug)]
pub struct DumpFile {
    pub path: PathBuf,
    /// The size at the first `stat`. Bytes that a running compiler appends later are not read.
    pub len: u64,
    pub modified: SystemTime,
    pub created: Option<SystemTime>,
    /// The ctime. It is later than `modified` if `touch -d`, `tar` or the like assigned the mtime.
    pub changed: Option<SystemTime>,
    /// The temporary copy of a pipe's content.
    spool: Option<Arc<File>>,
    /// The cumulative newline count at the end of each chunk counted so far.
    line_counts: OnceLock<Box<Mutex<Vec<u32>>>>,
    /// A hash of the [`TAIL_BYTES`] before `len`, which distinguishes an append from a rewrite with longer content.
    tail_hash: OnceLock<u64>,
    read_error: OnceLock<Box<str>>,
}

impl DumpFile {
    pub fn new(mut path: PathBuf, metadata: &Metadata) -> DumpFile {
        // A build tree has tens of thousands of files.
        path.shrink_to_fit();
        DumpFile {
            path,
            len: metadata.len(),
            modified: metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH),
            created: metadata.created().ok(),
            changed: get_ctime(metadata),
            spool: None,
            line_counts: OnceLock::new(),
            tail_hash: OnceLock::new(),
            read_error: OnceLock::new(),
        }
    }

    pub fn stat(path: PathBuf) -> io::Result<Arc<DumpFile>> {
        match fs::metadata(&path)? {
            metadata if metadata.is_file() => Ok(Arc::new(DumpFile::new(path, &metadata))),
            _ => Err(io::Error::other("not a regular file")),
        }
    }

    /// Copies `stream` to an unlinked temporary file.
    pub fn spool_stream(path: PathBuf, stream: &mut dyn io::Read) -> io::Result<DumpFile> {
        let mut spool = tempfile::tempfile()?;
        io::copy(stream, &mut spool)?;
        let file = DumpFile::new(path, &spool.metadata()?);
        Ok(DumpFile { spool: Some(Arc::new(spool)), ..file })
    }

    /// The cause of the first failed read.
    pub fn read_error(&self) -> Option<&str> {
        self.read_error.get().map(AsRef::as_ref)
    }

    pub fn has_changed(&self) -> bool {
        self.spool.is_none() && !fs::metadata(&self.path).is_ok_and(|metadata| self.matches_metadata(&metadata))
    }

    pub fn read(&self, range: Range<u64>) -> Option<Vec<u8>> {
        self.with_open_file(|file| {
            let len = range.end.min(self.len).saturating_sub(range.start);
            if len > MAX_SECTION_BYTES {
                let limit = MAX_SECTION_BYTES >> 20;
                return Err(io::Error::other(format!("a section of {len} bytes exceeds the limit of {limit} MB")));
            }
            let mut bytes = vec![0; len as usize];
            self.fill_buffer(file, &mut bytes, range.start).map(|()| bytes)
        })
    }

    /// The first few lines.
    pub fn read_header(&self) -> Option<Vec<u8>> {
        self.read(0..4096)
    }

    pub fn header_contains(&self, needle: &str) -> bool {
        self.read_header().is_some_and(|header| memchr::memmem::find(&header, needle.as_bytes()).is_some())
    }

    /// Calls `visit` with the offset and bytes of each run of whole lines. A line longer than a chunk is truncated.
    pub fn for_each_chunk(&self, range: Range<u64>, mut visit: impl FnMut(u64, &[u8]) -> ControlFlow<()>) {
        self.with_open_file(|file| {
            let (mut offset, end) = (range.start, range.end.min(self.len));
            let mut buffer = vec![0; CHUNK_BYTES.min(end.saturating_sub(offset)) as usize];
            let mut is_inside_line = false;
            while offset < end {
                let bytes = &mut buffer[..CHUNK_BYTES.min(end - offset) as usize];
                self.fill_buffer(file, bytes, offset)?;
                let last_newline = (offset + CHUNK_BYTES < end).then(|| find_chunk_end(bytes)).flatten();
                let end_of_lines = last_newline.map_or(bytes.len(), |last| last + 1);
                let skipped_bytes = match is_inside_line {
                    true => memchr::memchr(b'\n', bytes).map_or(end_of_lines, |first| first + 1),
                    false if offset == 0 && bytes.starts_with(b"\xef\xbb\xbf") => 3,
                    false => 0,
                };
                if visit(offset + skipped_bytes as u64, &bytes[skipped_bytes..end_of_lines]).is_break() {
                    break;
                }
                is_inside_line = last_newline.is_none();
                offset += end_of_lines as u64;
            }
            Ok(())
        });
    }

    /// The 1-based number of the line that contains `offset`.
    pub fn find_line_number(&self, offset: u64) -> Option<u32> {
        let count_newlines = |bytes: &[u8]| memchr::memchr_iter(b'\n', bytes).count() as u32;
        let chunk = (offset / CHUNK_BYTES) as usize;
        self.with_open_file(|file| {
            let mut buffer = vec![0; CHUNK_BYTES.min(offset) as usize];
            let mut counts = self.line_counts.get_or_init(Box::default).lock().unwrap_or_else(PoisonError::into_inner);
            while counts.len() < chunk {
                read_at(file, &mut buffer, counts.len() as u64 * CHUNK_BYTES)?;
                let total = counts.last().unwrap_or(&0).saturating_add(count_newlines(&buffer));
                counts.push(total);
            }
            let preceding_lines = chunk.checked_sub(1).map_or(0, |previous| counts[previous]);
            drop(counts);
            let rest = &mut buffer[..(offset % CHUNK_BYTES) as usize];
            read_at(file, rest, chunk as u64 * CHUNK_BYTES)?;
            Ok(preceding_lines.saturating_add(count_newlines(rest) + 1))
        })
    }

    fn with_open_file<T>(&self, operation: impl FnOnce(&File) -> io::Result<T>) -> Option<T> {
        let result = match &self.spool {
            Some(spool) => operation(spool),
            None => self.open().and_then(|file| {
                let value = operation(&file)?;
                if self.tail_hash.get().is_none() {
                    self.check_tail(&file)?;
                }
                Ok(value)
            }),
        };
        result.map_err(|error| self.read_error.get_or_init(|| describe_error(&error).into())).ok()
    }

    /// Fails if another compilation has rewritten the file, so that two compilations are never mixed.
    fn open(&self) -> io::Result<File> {
        let file = open_without_blocking(&self.path)?;
        let metadata = file.metadata()?;
        if metadata.is_file() && metadata.len() > self.len {
            self.check_tail(&file)?;
        } else if !metadata.is_file() || !self.matches_metadata(&metadata) {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(file)
    }

    /// Fails if the last bytes before `len` differ from those that were read first.
    fn check_tail(&self, file: &File) -> io::Result<()> {
        let tail = &mut [0; TAIL_BYTES as usize][..self.len.min(TAIL_BYTES) as usize];
        read_at(file, tail, self.len - tail.len() as u64)?;
        let hash = xxh3_64(tail);
        if *self.tail_hash.get_or_init(|| hash) == hash { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }

    /// Sets `tail_hash` if `buffer` includes those bytes, which saves a small file its second read.
    fn fill_buffer(&self, file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        read_at(file, buffer, offset)?;
        let tail_start = self.len.saturating_sub(TAIL_BYTES);
        if offset <= tail_start && offset + buffer.len() as u64 == self.len {
            self.tail_hash.get_or_init(|| xxh3_64(&buffer[(tail_start - offset) as usize..]));
        }
        Ok(())
    }

    fn matches_metadata(&self, metadata: &Metadata) -> bool {
        metadata.len() == self.len && metadata.modified().map_or(true, |time| time == self.modified)
    }
}

/// Finds the newline at which to end a chunk: before a line that is not indented if one is near, so that no insn is divided.
fn find_chunk_end(bytes: &[u8]) -> Option<usize> {
    const MAX_LINE_COUNT: usize = 64;
    let mut newlines = memchr::memrchr_iter(b'\n', bytes).take(MAX_LINE_COUNT).peekable();
    let last = *newlines.peek()?;
    let precedes_item = |&newline: &usize| bytes.get(newline + 1).is_some_and(|next| !matches!(next, b' ' | b'\t'));
    Some(newlines.find(precedes_item).unwrap_or(last))
}

/// `path` may have become a named pipe, whose `open` would wait for a writer.
fn open_without_blocking(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
    options.read(true).open(path)
}

fn describe_error(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => "it was rewritten while open".to_owned(),
        _ => error.to_string(),
    }
}

#[cfg(unix)]
fn get_ctime(metadata: &Metadata) -> Option<SystemTime> {
    use std::os::unix::fs::MetadataExt;
    let since_epoch =
        std::time::Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?);
    SystemTime::UNIX_EPOCH.checked_add(since_epoch)
}

/// A copy on Windows keeps the mtime and has a new creation time.
#[cfg(windows)]
fn get_ctime(metadata: &Metadata) -> Option<SystemTime> {
    metadata.created().ok().max(metadata.modified().ok())
}

#[cfg(unix)]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(windows)]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    match std::os::windows::fs::FileExt::seek_read(file, buffer, offset)? {
        read if read == buffer.len() => Ok(()),
        _ => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}

/// Decodes `bytes` and restores the line endings that GCC wrote.
pub fn decode_dump_text(bytes: Vec<u8>) -> String {
    // The lossy conversion in `std` has no fast path for ASCII.
    let text = bytes.into_string_lossy();
    // GCC writes no trailing space in a header, so one means that the text was copied from a terminal that pads lines.
    match text.split_once('\n') {
        Some((first_line, _)) if first_line.ends_with('\r') && !first_line.ends_with(" \r") => {
            text.replace("\r\n", "\n")
        }
        Some((first_line, _)) if first_line.ends_with([' ', '\t', '\r']) => {
            text.lines().flat_map(|line| [line.trim_end(), "\n"]).collect()
        }
        _ => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_start_at_line_starts_and_lines_are_counted_across_them() {
        let text = format!("{}{}\nlast", "a line of text\n".repeat(30_000), "x".repeat(400_000));
        let file = DumpFile::spool_stream(PathBuf::new(), &mut text.as_bytes()).unwrap();
        let mut starts = Vec::new();
        file.for_each_chunk(0..file.len, |offset, bytes| {
            starts.extend(bytes.split(|&byte| byte == b'\n').filter_map(|line| line.first().copied()));
            assert!(bytes.is_empty() || offset == 0 || text.as_bytes()[offset as usize - 1] == b'\n');
            ControlFlow::Continue(())
        });
        assert_eq!(starts, [b"a".repeat(30_000), b"xl".to_vec()].concat());
        assert_eq!(file.find_line_number(file.len - 1), Some(30_002));
        assert_eq!(file.find_line_number(15 * 10_000), Some(10_001));
    }
}
