//! `<string.h>` and `<strings.h>`, except the functions that allocate.

use super::call::Returned::{Int, Pointer, Void};
use super::call::{PlainRoutine, SIGNED, ShimCall, ShimResult};
use crate::lir::{UnaryOp, Value};
use crate::verify::machine::{AddressOrder, Behavior, Stop};

const UNLIMITED: u64 = u64::MAX;

pub fn find(name: &str) -> Option<PlainRoutine> {
    Some(match name {
        "memcpy" => |call| copy_disjoint(call).map(|(destination, _)| Pointer(destination)),
        "mempcpy" => |call| copy_disjoint(call).map(|(destination, size)| Pointer(destination + size)),
        "memmove" => |call| {
            let [destination, source, size] = call.read_pointers()?;
            copy_memory(call, destination, source, size).map(|()| Pointer(destination))
        },
        "bcopy" => |call| {
            let [source, destination, size] = call.read_pointers()?;
            copy_memory(call, destination, source, size).map(|()| Void)
        },
        "memset" => |call| {
            let (destination, width) = (call.read_pointer()?, call.data_layout().int_bits);
            let byte = call.read_argument(SIGNED, width)?.apply_unary(UnaryOp::Resize, 8);
            fill_memory(call, destination, byte)
        },
        "bzero" | "explicit_bzero" => |call| {
            let destination = call.read_pointer()?;
            fill_memory(call, destination, Value::new(0, 8))
        },
        "memcmp" | "bcmp" | "memcmp_eq" | "__memcmpeq" => |call| compare(call, true, None),
        "strcmp" | "strcoll" | "strcmp_eq" => |call| compare(call, false, Some(|byte| *byte)),
        "strncmp" | "strncmp_eq" => |call| compare(call, true, Some(|byte| *byte)),
        "strcasecmp" => |call| compare(call, false, Some(u8::to_ascii_lowercase)),
        "strncasecmp" => |call| compare(call, true, Some(u8::to_ascii_lowercase)),
        "strlen" => |call| {
            let text = call.read_pointer()?;
            call.measure_string(text, UNLIMITED).map(Pointer)
        },
        "strnlen" => |call| {
            let [text, limit] = call.read_pointers()?;
            call.measure_string(text, limit).map(Pointer)
        },
        "strcpy" => |call| copy_string(call, false).map(|(destination, _)| Pointer(destination)),
        "stpcpy" => |call| copy_string(call, false).map(|(destination, length)| Pointer(destination + length)),
        "strncpy" => |call| copy_string(call, true).map(|(destination, _)| Pointer(destination)),
        "stpncpy" => |call| copy_string(call, true).map(|(destination, length)| Pointer(destination + length)),
        "strcat" => |call| append_string(call, false),
        "strncat" => |call| append_string(call, true),
        "memchr" => |call| {
            let (start, expected, size) = (call.read_pointer()?, call.read_int()? as u8, call.read_pointer()?);
            Ok(Pointer(call.find_byte(start, size, |byte| byte == expected)?.map_or(0, |index| start + index)))
        },
        "strchr" | "index" => |call| {
            let (start, expected) = (call.read_pointer()?, call.read_int()? as u8);
            let address = skip_bytes(call, start, |byte| byte != expected)?;
            Ok(Pointer(if call.load_byte(address)? == expected { address } else { 0 }))
        },
        "strrchr" | "rindex" => |call| {
            let (start, expected) = (call.read_pointer()?, call.read_int()? as u8);
            let text = [call.load_string(start, UNLIMITED)?, vec![0]].concat();
            Ok(Pointer(memchr::memrchr(expected, &text).map_or(0, |index| start + index as u64)))
        },
        "strstr" => |call| {
            let (start, needle) = (call.read_pointer()?, call.read_string()?);
            let text = call.load_string(start, UNLIMITED)?;
            Ok(Pointer(memchr::memmem::find(&text, &needle).map_or(0, |index| start + index as u64)))
        },
        "strspn" => |call| find_span(call, true).map(|(start, end)| Pointer(end - start)),
        "strcspn" => |call| find_span(call, false).map(|(start, end)| Pointer(end - start)),
        "strpbrk" => |call| {
            let (_, end) = find_span(call, false)?;
            Ok(Pointer(if call.load_byte(end)? == 0 { 0 } else { end }))
        },
        "strtok" => split_token,
        _ => return None,
    })
}

fn copy_memory(call: &mut dyn ShimCall, destination: u64, source: u64, size: u64) -> Result<(), Stop> {
    note_null_operand(call, size, [destination, source]);
    call.count_steps(size);
    call.memory().copy(destination, source, size)
}

/// GCC assumes that the operands are not null even if `size` is zero, and may delete a later test.
fn note_null_operand(call: &mut dyn ShimCall, size: u64, operands: [u64; 2]) {
    if size == 0 && operands.contains(&0) {
        call.state().assume("that a null pointer may be passed with a size of zero");
    }
}

/// Returns the destination and the size. GCC itself copies an object onto itself with `memcpy`.
fn copy_disjoint(call: &mut dyn ShimCall) -> Result<(u64, u64), Stop> {
    let [destination, source, size] = call.read_pointers()?;
    copy_memory(call, destination, source, size)?;
    match destination.abs_diff(source) {
        distance if distance == 0 || distance >= size => Ok((destination, size)),
        distance => {
            let description =
                format!("`memcpy` of {size} bytes between overlapping ranges, at a distance of {distance}");
            Err(Stop::undefined(Behavior::Bounds, description))
        }
    }
}

fn fill_memory(call: &mut dyn ShimCall, destination: u64, byte: Value) -> ShimResult {
    let size = call.read_pointer()?;
    note_null_operand(call, size, [destination; 2]);
    call.count_steps(size);
    call.memory().fill(destination, byte, size).map(|()| Pointer(destination))
}

fn read_limit(call: &mut dyn ShimCall, has_limit: bool) -> Result<u64, Stop> {
    if has_limit { call.read_pointer() } else { Ok(UNLIMITED) }
}

/// With `fold_case`, the operands are strings, and each of their bytes is compared after applying it.
fn compare(call: &mut dyn ShimCall, has_limit: bool, fold_case: Option<fn(&u8) -> u8>) -> ShimResult {
    let ([left, right], limit) = (call.read_pointers()?, read_limit(call, has_limit)?);
    note_null_operand(call, limit, [left, right]);
    let (mut index, mut difference, mut is_at_end) = (0, 0, false);
    while index < limit && difference == 0 && !is_at_end {
        let bytes = [call.load_byte(left.wrapping_add(index))?, call.load_byte(right.wrapping_add(index))?];
        let [left_byte, right_byte] = bytes.map(|byte| fold_case.map_or(byte, |fold| fold(&byte)));
        difference = i64::from(left_byte) - i64::from(right_byte);
        is_at_end = fold_case.is_some() && left_byte == 0;
        index += 1;
    }
    call.count_steps(index);
    // Only the sign is specified, so the run that detects a dependence on unspecified values gets another magnitude.
    Ok(Int(if call.memory().options().order == AddressOrder::Descending { 3 * difference } else { difference }))
}

/// Returns the destination and the length of the string there. A limit is also the size to fill with zeros.
fn copy_string(call: &mut dyn ShimCall, has_limit: bool) -> Result<(u64, u64), Stop> {
    let ([destination, source], limit) = (call.read_pointers()?, read_limit(call, has_limit)?);
    let length = call.measure_string(source, limit)?;
    call.memory().copy(destination, source, length)?;
    let zero_count = if has_limit { limit - length } else { 1 };
    call.memory().fill(destination + length, Value::new(0, 8), zero_count)?;
    Ok((destination, length))
}

fn append_string(call: &mut dyn ShimCall, has_limit: bool) -> ShimResult {
    let ([destination, source], limit) = (call.read_pointers()?, read_limit(call, has_limit)?);
    let (length, text) = (call.measure_string(destination, UNLIMITED)?, call.load_string(source, limit)?);
    call.store_string(destination + length, &text).map(|()| Pointer(destination))
}

/// Returns the address of the first byte that `is_skipped` rejects, or of the terminator.
fn skip_bytes(call: &mut dyn ShimCall, start: u64, is_skipped: impl Fn(u8) -> bool) -> Result<u64, Stop> {
    Ok(start + call.find_byte(start, UNLIMITED, |byte| byte == 0 || !is_skipped(byte))?.unwrap_or(0))
}

/// Returns the bounds of the prefix of the first argument whose bytes are all in the second, or all not in it.
fn find_span(call: &mut dyn ShimCall, is_in_set: bool) -> Result<(u64, u64), Stop> {
    let (start, set) = (call.read_pointer()?, call.read_string()?);
    Ok((start, skip_bytes(call, start, |byte| set.contains(&byte) == is_in_set)?))
}

fn split_token(call: &mut dyn ShimCall) -> ShimResult {
    let (text, delimiters) = (call.read_pointer()?, call.read_string()?);
    let rest = if text == 0 { call.library().next_token } else { text };
    let start = skip_bytes(call, rest, |byte| delimiters.contains(&byte))?;
    let end = skip_bytes(call, start, |byte| !delimiters.contains(&byte))?;
    let has_delimiter = call.load_byte(end)? != 0;
    if has_delimiter {
        call.store_string(end, b"")?;
    }
    call.library().next_token = end + u64::from(has_delimiter);
    Ok(Pointer(if start == end { 0 } else { start }))
}
