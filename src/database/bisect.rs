//! Finds one function in a large dump by binary search.
//!
//! After the IPA passes GCC takes one function at a time through all the others, so every late dump has the same
//! function order. One indexed dump therefore ranks the functions of the rest. The early optimizations do likewise.

use std::ops::{ControlFlow, Range};

use super::file::DumpFile;
use super::scan;
use crate::syntax::function_header::FunctionHeader;

/// About one read.
const LINEAR_SCAN_BYTES: u64 = 128 << 10;

/// The file is not sorted by rank, and needs a full index.
#[derive(Debug, PartialEq)]
pub struct OutOfOrder;

/// Returns the range of the function with `target_rank`, if the file has it. Ranks must ascend through the file.
pub fn bisect_section(
    file: &DumpFile,
    target_rank: u64,
    get_rank: impl Fn(&FunctionHeader) -> Option<u64>,
) -> Result<Option<Range<u64>>, OutOfOrder> {
    let (mut offsets, mut ranks) = (0..file.len, 0..=u64::MAX);
    while offsets.start + LINEAR_SCAN_BYTES < offsets.end {
        let middle = offsets.start.midpoint(offsets.end);
        let mut next = None;
        scan::for_each_header(file, middle..offsets.end, |offset, header| {
            next = Some((offset, get_rank(&header)));
            ControlFlow::Break(())
        });
        match next.map(|(offset, rank)| (offset, rank.filter(|rank| ranks.contains(rank)))) {
            None => offsets.end = middle,
            Some((_, None)) => return Err(OutOfOrder),
            Some((offset, Some(rank))) if rank < target_rank => (offsets.start, ranks) = (offset, rank..=*ranks.end()),
            Some((_, Some(rank))) => (offsets.end, ranks) = (middle, *ranks.start()..=rank),
        }
    }
    let (mut start, mut end, mut last_rank) = (None, file.len, None);
    scan::for_each_header(file, offsets.start..file.len, |offset, header| {
        last_rank = get_rank(&header).filter(|&rank| Some(rank) >= last_rank);
        if last_rank.is_none_or(|rank| rank > target_rank) {
            end = offset;
            return ControlFlow::Break(());
        }
        start = start.or((last_rank == Some(target_rank)).then_some(offset));
        ControlFlow::Continue(())
    });
    last_rank.map(|_| start.map(|start| start..end)).ok_or(OutOfOrder)
}

#[cfg(test)]
mod tests {
    use std::path::PathBuf;

    use super::*;

    fn create_dump(order: impl Iterator<Item = u64>) -> DumpFile {
        let format_section = |n: u64| {
            let header = format!("\n;; Function f{n} (f{n}, funcdef_no={n})\n");
            header.repeat(1 + n as usize % 2) + &"(insn)\n".repeat(if n == 50 { 90_000 } else { n as usize * 9 })
        };
        DumpFile::spool_stream(PathBuf::new(), &mut order.map(format_section).collect::<String>().as_bytes()).unwrap()
    }

    fn get_rank(header: &FunctionHeader) -> Option<u64> {
        header.funcdef_number.map(u64::from)
    }

    #[test]
    fn bisection_matches_linear_scan() {
        let file = create_dump((1..200).filter(|n| n % 7 != 0));
        let scanned = scan::split_by_headers(&file);
        for requested in 0..202 {
            let expected = scanned.iter().find(|extent| get_rank(&extent.header) == Some(requested));
            assert_eq!(
                bisect_section(&file, requested, get_rank),
                Ok(expected.map(|extent| extent.range.clone())),
                "{requested}"
            );
        }
    }

    #[test]
    fn unsorted_file_is_rejected() {
        assert_eq!(bisect_section(&create_dump((1..200).rev()), 20, get_rank), Err(OutOfOrder));
    }
}
