//! `malloc` and its relatives. A block never grows in place, so a stale pointer is always detected.

use super::call::Returned::{Int, Pointer, Void};
use super::call::{PlainRoutine, ShimCall, ShimResult};
use crate::lir::Value;
use crate::verify::machine::{AllocationKind, Stop};

const DEFAULT_ALIGNMENT: u64 = 16;
const MAX_ALIGNMENT: u64 = 1 << 24;

pub fn find(name: &str) -> Option<PlainRoutine> {
    Some(match name {
        "malloc" => |call| {
            let size = call.read_pointer()?;
            allocate_block(call, size, DEFAULT_ALIGNMENT).map(Pointer)
        },
        "calloc" => |call| {
            let [count, element_size] = call.read_pointers()?;
            let size = count.saturating_mul(element_size);
            let block = allocate_block(call, size, DEFAULT_ALIGNMENT)?;
            call.memory().fill(block, Value::new(0, 8), if block == 0 { 0 } else { size }).map(|()| Pointer(block))
        },
        "aligned_alloc" | "memalign" => |call| {
            let [alignment, size] = call.read_pointers()?;
            allocate_block(call, size, alignment).map(Pointer)
        },
        "posix_memalign" => |call| {
            const ENOMEM: i64 = 12;
            let [result, alignment, size] = call.read_pointers()?;
            match allocate_block(call, size, alignment)? {
                0 => Ok(Int(ENOMEM)),
                block => call.store_pointer(result, block).map(|()| Int(0)),
            }
        },
        "realloc" => resize_block,
        "free" => |call| {
            let block = call.read_pointer()?;
            free_block(call, block).map(|()| Void)
        },
        "strdup" | "__strdup" => |call| {
            let text = call.read_string()?;
            allocate_string(call, &text)
        },
        "strndup" | "__strndup" => |call| {
            let [source, limit] = call.read_pointers()?;
            let text = call.load_string(source, limit)?;
            allocate_string(call, &text)
        },
        _ => return None,
    })
}

/// Returns null for a size that no object can have. A smaller one beyond the memory limit stops the run.
fn allocate_block(call: &mut dyn ShimCall, size: u64, alignment: u64) -> Result<u64, Stop> {
    if size >> (call.data_layout().pointer_bits - 1) != 0 {
        // GCC may delete the call, and with it the failure.
        call.state().assume(format_args!("that an allocation of {size} bytes fails"));
        return Ok(0);
    } else if !alignment.is_power_of_two() || alignment > MAX_ALIGNMENT {
        return Err(Stop::unsupported(format_args!("an allocation with alignment {alignment}")));
    }
    call.count_steps(size);
    call.memory().allocate(AllocationKind::Heap, "", size, alignment.max(DEFAULT_ALIGNMENT))
}

fn free_block(call: &mut dyn ShimCall, block: u64) -> Result<(), Stop> {
    if block != 0 {
        call.memory().get_heap_size(block)?;
        call.memory().release(block);
    }
    Ok(())
}

fn resize_block(call: &mut dyn ShimCall) -> ShimResult {
    let [old_block, size] = call.read_pointers()?;
    if old_block == 0 {
        return allocate_block(call, size, DEFAULT_ALIGNMENT).map(Pointer);
    }
    let old_size = call.memory().get_heap_size(old_block)?;
    let block = if size == 0 { 0 } else { allocate_block(call, size, DEFAULT_ALIGNMENT)? };
    if block != 0 || size == 0 {
        call.memory().copy(block, old_block, size.min(old_size))?;
        call.memory().release(old_block);
    }
    Ok(Pointer(block))
}

fn allocate_string(call: &mut dyn ShimCall, text: &[u8]) -> ShimResult {
    let block = allocate_block(call, text.len() as u64 + 1, DEFAULT_ALIGNMENT)?;
    call.store_string(block, text).map(|()| Pointer(block))
}
