//! The padding of a record, which an assignment of the record need not preserve.

use super::context::Context;
use super::memory::clobber_padding;
use super::reference::Lvalue;
use crate::ir::TypeTable;
use crate::types::Type;

/// No pass copies a larger object member by member.
const MAX_SCALARIZED_SIZE: u32 = 4096;
const MAX_TYPE_DEPTH: usize = 32;

/// Follows an assignment to the aggregate `lvalue`.
pub fn clobber_record_padding(context: &mut Context, lvalue: &Lvalue) {
    let size = lvalue.size.map(|size| size.value).filter(|&size| size <= MAX_SCALARIZED_SIZE);
    let (true, Some(size)) = (context.emitter.options.checks_input_rules, size) else { return };
    let mut is_used = vec![false; size as usize];
    if let Some(ty) = lvalue.ty.as_ref().filter(|ty| ty.value.size() == Some(size)) {
        mark_used_bytes(context.body.program().types(), &ty.value, &mut is_used, 0);
    }
    let mut offset = 0;
    for run in is_used.chunk_by(|left, right| left == right) {
        let end = offset + run.len() as u32;
        if !run[0] {
            clobber_padding(&mut context.emitter, lvalue.location.access, offset..end);
        }
        offset = end;
    }
}

/// `is_used` starts at an object of type `ty`. A record whose layout is unknown counts as all padding.
fn mark_used_bytes(types: &TypeTable, ty: &Type, is_used: &mut [bool], depth: usize) {
    let size = ty.size().map_or(0, |size| is_used.len().min(size as usize));
    match ty.element() {
        _ if depth == MAX_TYPE_DEPTH || size == 0 => {}
        Some(element) => {
            let elements = is_used[..size].chunks_mut(element.size().unwrap_or(1).max(1) as usize);
            elements.for_each(|bytes| mark_used_bytes(types, element, bytes, depth + 1));
        }
        None if ty.as_record().is_none() => is_used[..size].fill(true),
        None => {
            for field in types.find_record(ty).map_or_default(|record| &record.fields[..]) {
                let bytes = is_used.get_mut((field.bit_offset / 8) as usize..).unwrap_or_default();
                match field.bit_width.map(|width| (field.bit_offset as usize % 8 + width as usize).div_ceil(8)) {
                    Some(length) => bytes.iter_mut().take(length).for_each(|is_used| *is_used = true),
                    None => mark_used_bytes(types, &field.ty, bytes, depth + 1),
                }
            }
        }
    }
}
