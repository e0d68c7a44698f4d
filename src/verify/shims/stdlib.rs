//! The parts of `<stdlib.h>` that compute: numbers from text, sorting, searching and random numbers.

use super::call::Returned::{self, Pointer, Void};
use super::call::{PlainRoutine, ShimCall, ShimResult, UNSIGNED};
use super::number_parser::{parse_float_prefix, parse_integer_prefix};
use crate::lir::{BinaryOp, FloatFormat, Value, get_mask};
use crate::target::DataLayout;
use crate::verify::machine::{AllocationKind, PassedValue, Stop};

/// Selects the width of an integer type.
type GetWidth = fn(DataLayout) -> u32;
const INT: GetWidth = |layout| layout.int_bits;
const LONG: GetWidth = |layout| layout.long_bits;
const LONG_LONG: GetWidth = |layout| layout.long_long_bits;

pub fn find(name: &str) -> Option<PlainRoutine> {
    Some(match name {
        "abs" => |call| compute_absolute_value(call, INT),
        "labs" => |call| compute_absolute_value(call, LONG),
        "llabs" | "imaxabs" => |call| compute_absolute_value(call, LONG_LONG),
        "ffs" => |call| find_first_set(call, INT),
        "ffsl" => |call| find_first_set(call, LONG),
        "ffsll" => |call| find_first_set(call, LONG_LONG),
        "atoi" => |call| convert_decimal(call, INT),
        "atol" => |call| convert_decimal(call, LONG),
        "atoll" => |call| convert_decimal(call, LONG_LONG),
        "strtol" => |call| convert_integer(call, LONG, true),
        "strtoul" => |call| convert_integer(call, LONG, false),
        "strtoll" | "strtoimax" => |call| convert_integer(call, LONG_LONG, true),
        "strtoull" | "strtoumax" => |call| convert_integer(call, LONG_LONG, false),
        "atof" => |call| {
            let (bits, _) = parse_float_prefix(&call.read_string()?, FloatFormat::Double);
            Ok(Returned::from_float(bits, FloatFormat::Double))
        },
        "strtof" => |call| convert_float(call, FloatFormat::Single),
        "strtod" => |call| convert_float(call, FloatFormat::Double),
        "strtold" => |call| call.get_long_double_format().and_then(|format| convert_float(call, format)),
        "rand" => |call| generate_random(call, INT),
        "random" => |call| generate_random(call, LONG),
        "srand" | "srandom" => |call| {
            let seed = call.read_int()?;
            call.library().random.set_seed(seed as u32);
            Ok(Void)
        },
        "qsort" => sort_array,
        "bsearch" => search_array,
        _ => return None,
    })
}

fn compute_absolute_value(call: &mut dyn ShimCall, get_width: GetWidth) -> ShimResult {
    let width = get_width(call.data_layout());
    Ok(Returned::from_integer(call.read_signed(width)?.abs(), width))
}

fn find_first_set(call: &mut dyn ShimCall, get_width: GetWidth) -> ShimResult {
    let (width, result_width) = (get_width(call.data_layout()), INT(call.data_layout()));
    let bits = call.read_signed(width)?;
    Ok(Returned::from_integer(if bits == 0 { 0 } else { i128::from(bits.trailing_zeros()) + 1 }, result_width))
}

fn generate_random(call: &mut dyn ShimCall, get_width: GetWidth) -> ShimResult {
    let width = get_width(call.data_layout());
    let number = u128::from(call.library().random.generate_number()) & get_mask(width - 1);
    Ok(Returned::from_integer(number as i128, width))
}

fn convert_decimal(call: &mut dyn ShimCall, get_width: GetWidth) -> ShimResult {
    let (layout, (value, _)) = (call.data_layout(), parse_integer_prefix(&call.read_string()?, 10));
    let width = get_width(layout);
    // `atoi` truncates the result of `strtol`.
    Ok(Returned::from_integer(saturate(value, width.max(layout.long_bits), true), width))
}

fn convert_integer(call: &mut dyn ShimCall, get_width: GetWidth, is_signed: bool) -> ShimResult {
    const ERANGE: u128 = 34;
    let ([start, end_pointer], radix, layout) = (call.read_pointers()?, call.read_int()?, call.data_layout());
    let (value, length) = parse_integer_prefix(&call.load_string(start, u64::MAX)?, radix as u32);
    store_end(call, end_pointer, start, length)?;
    let result = saturate(value, get_width(layout), is_signed);
    if result != value {
        let errno = call.locate_errno()?;
        call.store_integer(errno, ERANGE, layout.int_bits)?;
    }
    Ok(Returned::from_integer(result, get_width(layout)))
}

/// For an unsigned type, a negative value is in range if its magnitude is.
fn saturate(value: i128, width: u32, is_signed: bool) -> i128 {
    let maximum = get_mask(width - u32::from(is_signed)) as i128;
    match is_signed {
        true => value.clamp(-maximum - 1, maximum),
        false if value.abs() > maximum => maximum,
        false => value,
    }
}

fn convert_float(call: &mut dyn ShimCall, format: FloatFormat) -> ShimResult {
    let [start, end_pointer] = call.read_pointers()?;
    let (bits, length) = parse_float_prefix(&call.load_string(start, u64::MAX)?, format);
    store_end(call, end_pointer, start, length).map(|()| Returned::from_float(bits, format))
}

fn store_end(call: &mut dyn ShimCall, end_pointer: u64, start: u64, length: usize) -> Result<(), Stop> {
    if end_pointer == 0 { Ok(()) } else { call.store_pointer(end_pointer, start + length as u64) }
}

/// Calls the comparison function `callback`, and returns whether each predicate holds for zero and its result.
fn test_order<const N: usize>(
    call: &mut dyn ShimCall,
    callback: u64,
    operands: [u64; 2],
    predicates: [BinaryOp; N],
) -> Result<[bool; N], Stop> {
    let arguments = operands.map(|address| PassedValue { value: call.state().to_pointer(address), class: UNSIGNED });
    let order = call.call_function(callback, &arguments)?;
    let results = predicates.map(|predicate| Value::new(0, order.width).apply_binary(predicate, order).to_defined());
    if results.contains(&None) {
        return Err(Stop::uninitialized("the result of a comparison function"));
    }
    Ok(results.map(|result| result == Some(1)))
}

/// A stable merge sort of the elements' addresses, which then moves the elements.
fn sort_array(call: &mut dyn ShimCall) -> ShimResult {
    let [base, count, size, callback] = call.read_pointers()?;
    if count < 2 || size == 0 {
        return Ok(Void);
    }
    // This comes first, so that a count beyond the array is rejected before any work is done.
    let byte_count = count.saturating_mul(size);
    call.memory().copy(base, base, byte_count)?;
    let order = merge_sort(call, callback, &(0..count).map(|index| base + index * size).collect::<Vec<_>>())?;
    let memory = call.memory();
    let buffer = memory.allocate(AllocationKind::Heap, "", byte_count, 1)?;
    for (index, element) in (0..).zip(order) {
        memory.copy(buffer + index * size, element, size)?;
    }
    memory.copy(base, buffer, byte_count)?;
    memory.release(buffer);
    Ok(Void)
}

fn merge_sort(call: &mut dyn ShimCall, callback: u64, elements: &[u64]) -> Result<Vec<u64>, Stop> {
    if elements.len() < 2 {
        return Ok(elements.to_vec());
    }
    let (left, right) = elements.split_at(elements.len() / 2);
    let (left, right) = (merge_sort(call, callback, left)?, merge_sort(call, callback, right)?);
    let (mut left, mut right, mut merged) = (&left[..], &right[..], Vec::with_capacity(elements.len()));
    while let (Some(&first), Some(&second)) = (left.first(), right.first()) {
        let [is_greater] = test_order(call, callback, [first, second], [BinaryOp::SignedLess])?;
        merged.extend(if is_greater { &mut right } else { &mut left }.split_off_first());
    }
    Ok([&merged, left, right].concat())
}

fn search_array(call: &mut dyn ShimCall) -> ShimResult {
    let [key, base, count, size, callback] = call.read_pointers()?;
    let mut candidates = 0..count;
    while !candidates.is_empty() {
        let middle = candidates.start.midpoint(candidates.end);
        let element = base.wrapping_add(middle.wrapping_mul(size));
        match test_order(call, callback, [key, element], [BinaryOp::Equal, BinaryOp::SignedLess])? {
            [true, _] => return Ok(Pointer(element)),
            [_, true] => candidates.start = middle + 1,
            _ => candidates.end = middle,
        }
    }
    Ok(Pointer(0))
}
