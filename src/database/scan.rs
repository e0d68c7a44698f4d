//! Finds the byte range of each function in one file.

use std::ops::{ControlFlow, Range};
use std::sync::LazyLock;

use bstr::ByteSlice;
use memchr::memmem::Finder;

use super::file::DumpFile;
use crate::syntax::function_header::{FunctionHeader, HEADER_PREFIX};

/// One function's section of a file.
#[derive(Clone, Debug)]
pub struct FunctionExtent {
    pub header: FunctionHeader,
    pub range: Range<u64>,
}

/// Splits at each `;; Function` line.
pub fn split_by_headers(file: &DumpFile) -> Vec<FunctionExtent> {
    let mut extents = Vec::new();
    for_each_header(file, 0..file.len, |start, header| {
        // A few passes repeat the header between their log and their result.
        let is_repeated =
            extents.last().is_some_and(|last: &FunctionExtent| last.header == header && header.symbol.is_some());
        if !is_repeated {
            push_extent(&mut extents, header, start..file.len);
        }
        ControlFlow::Continue(())
    });
    extents
}

/// Calls `visit` with the offset and the parse of each `;; Function` line in `range`.
pub fn for_each_header(
    file: &DumpFile,
    range: Range<u64>,
    mut visit: impl FnMut(u64, FunctionHeader) -> ControlFlow<()>,
) {
    file.for_each_chunk(range, |offset, bytes| {
        let mut headers = iter_header_offsets(bytes).filter_map(|index| Some((index, parse_header(&bytes[index..])?)));
        headers.try_for_each(|(index, header)| visit(offset + index as u64, header))
    });
}

/// Iterates over the starts of the `;; Function` lines in `bytes`.
pub fn iter_header_offsets(bytes: &[u8]) -> impl Iterator<Item = usize> {
    static FINDER: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(HEADER_PREFIX));
    FINDER.find_iter(bytes).filter(move |&index| index == 0 || bytes[index - 1] == b'\n')
}

/// Parses the line that starts `bytes`. A header without a newline is truncated, and its name may be a prefix of the
/// real one.
pub fn parse_header(bytes: &[u8]) -> Option<FunctionHeader> {
    let rest = bytes.strip_prefix(HEADER_PREFIX.as_bytes())?;
    Some(FunctionHeader::parse(&rest[..memchr::memchr(b'\n', rest)?].to_str_lossy()))
}

/// Splits at each signature that precedes a body, for the tree dumps that have no headers.
pub fn split_by_signatures(file: &DumpFile, range: Range<u64>) -> Vec<FunctionExtent> {
    let mut extents = Vec::new();
    let mut signature = String::new();
    let (mut start, mut next_offset) = (0, None);
    for_each_unindented_line(file, range.clone(), |line, bytes| {
        let is_adjacent = next_offset.take() == Some(line.start);
        // An anonymous structure, such as a pointer to a member function, is printed over several lines.
        let precedes_fields = |text: &[u8]| text.ends_with(b"struct") || text.ends_with(b"union");
        if precedes_fields(signature.as_bytes()) && bytes.starts_with(b"}") {
            signature.push_str(&String::from_utf8_lossy(&bytes[1..]));
            next_offset = Some(line.end);
        } else if is_adjacent && is_body_start(bytes) && signature.ends_with(')') {
            push_extent(&mut extents, FunctionHeader::from_name(&signature), start..range.end);
        } else if bytes.ends_with(b")") || precedes_fields(bytes) {
            let is_continuation =
                is_adjacent && (signature.starts_with("__attribute__") || signature.contains("__GIMPLE"));
            start = if is_continuation { start } else { line.start };
            signature.clear();
            signature.push_str(&String::from_utf8_lossy(bytes));
            next_offset = Some(line.end);
        }
    });
    extents
}

fn is_body_start(line: &[u8]) -> bool {
    if line.starts_with(b"@1 ") {
        return true;
    }
    let has_location = line.starts_with(b"[");
    [&b"{"[..], b"gimple_bind <"].iter().any(|opener| line == *opener || (has_location && line.ends_with(opener)))
}

/// Splits assembly at its labels. `find_symbol` maps a label to the function that it starts, if any.
pub fn split_by_labels<'a>(file: &DumpFile, find_symbol: impl Fn(&str) -> Option<&'a str>) -> Vec<FunctionExtent> {
    let mut extents = Vec::new();
    for_each_unindented_line(file, 0..file.len, |line, bytes| {
        let label = memchr::memchr(b':', bytes).and_then(|colon| str::from_utf8(&bytes[..colon]).ok());
        if let Some(symbol) = label.and_then(&find_symbol) {
            push_extent(
                &mut extents,
                FunctionHeader { symbol: Some(symbol.into()), ..FunctionHeader::default() },
                line.start..file.len,
            );
        }
    });
    let finder = Finder::new("\t.size\t");
    file.for_each_chunk(0..file.len, |offset, bytes| {
        for index in finder.find_iter(bytes) {
            let line = bytes[index..].split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
            let start = offset + index as u64;
            let enclosing = extents.partition_point(|extent| extent.range.start < start).checked_sub(1);
            let operands = String::from_utf8_lossy(&line[finder.needle().len()..]);
            let symbol = operands.split(',').next().and_then(&find_symbol);
            if let Some(extent) =
                enclosing.map(|index| &mut extents[index]).filter(|last| last.header.symbol.as_deref() == symbol)
            {
                extent.range.end = start + line.len() as u64;
            }
        }
        ControlFlow::Continue(())
    });
    extents
}

/// Calls `visit` with the range and the trimmed text of each line that is not indented.
pub fn for_each_unindented_line(file: &DumpFile, range: Range<u64>, mut visit: impl FnMut(Range<u64>, &[u8])) {
    file.for_each_chunk(range, |offset, bytes| {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', bytes) {
            if !bytes[start].is_ascii_whitespace() {
                visit(offset + start as u64..offset + end as u64 + 1, bytes[start..end].trim_ascii_end());
            }
            start = end + 1;
        }
        ControlFlow::Continue(())
    });
}

/// Appends an extent, and ends the previous one where it starts.
pub fn push_extent(extents: &mut Vec<FunctionExtent>, header: FunctionHeader, range: Range<u64>) {
    if let Some(last) = extents.last_mut() {
        last.range.end = range.start;
    }
    extents.push(FunctionExtent { header, range });
}
