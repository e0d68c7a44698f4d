//! `va_start`, `va_copy` and `va_arg`. The `stdarg` pass expands the last into accesses to the target's `va_list`, so
//! all three keep a real one, whose registers are used up.

use super::context::Context;
use super::destination::Destination;
use super::emitter::Emitter;
use super::expression::evaluate;
use super::memory::{MemoryLocation, load_value};
use super::reference::{Usage, is_in_memory, resolve_reference};
use super::rvalue::{Lowered, Shape, Unsupported};
use crate::ir::{Evidence, TypeTable};
use crate::lir::instruction::{Instruction, Operand};
use crate::lir::operation::BinaryOp;
use crate::syntax::tree::{Node, NodeKind};
use crate::target::VariadicAbi;
use crate::types::{Type, TypeKind};

fn find_abi(emitter: &Emitter) -> Lowered<VariadicAbi> {
    emitter.target.find_variadic_abi().ok_or_else(|| Unsupported::new("a variadic function on this target"))
}

pub fn get_first_argument_address(emitter: &mut Emitter) -> Operand {
    let width = emitter.pointer_width();
    emitter.define(width, |result| Instruction::VariadicArguments { result })
}

/// Evaluates a pointer to a `va_list`.
fn locate_list(context: &mut Context, pointer: &Node, abi: VariadicAbi) -> Lowered<MemoryLocation> {
    // An option or another operating system may select another ABI on the same processor.
    if let (NodeKind::AddressOf, [list]) = (&pointer.kind, &pointer.operands[..])
        && let Some(ty) = context.types.find_node_type(list).filter(|ty| ty.evidence == Evidence::Recorded)
        && ty.value.size().is_some_and(|size| size != abi.list_size)
    {
        return Err(Unsupported::new("a `va_list` of another ABI"));
    }
    Ok(evaluate(context, pointer, None)?.to_scalar()?.into())
}

pub fn lower_va_start(context: &mut Context, list: &Node) -> Lowered<()> {
    let abi = find_abi(&context.emitter)?;
    let (list, emitter) = (locate_list(context, list, abi)?, &mut context.emitter);
    // The pointers to saved registers are never followed, but an optimizer may compute with them.
    emitter.fill_memory(list.access.base, Some(0), abi.list_size);
    let counters = abi.counters.iter().map(|&(offset, size, value)| (offset, emitter.constant(value.into(), 8 * size)));
    let mut members: Vec<(u32, Operand)> = counters.collect();
    members.push((abi.pointer_offset, get_first_argument_address(emitter)));
    for (offset, value) in members {
        let member = list.add_bytes(emitter, offset.into());
        emitter.store(member.access, value);
    }
    Ok(())
}

/// The source is passed by value: an array decays to a pointer, a record is in memory, and a pointer is the whole list.
pub fn lower_va_copy(context: &mut Context, destination: &Node, source: &Node) -> Lowered<()> {
    let abi = find_abi(&context.emitter)?;
    let destination = locate_list(context, destination, abi)?;
    let source = if is_in_memory(context, source)? {
        resolve_reference(context, source, Usage::default())?.location.compute_address(&mut context.emitter)?
    } else {
        let pointer = evaluate(context, source, None)?.to_scalar()?;
        if abi.counters.is_empty() {
            context.emitter.store(destination.access, pointer);
            return Ok(());
        }
        pointer
    };
    context.emitter.copy_memory(destination.access.base, source, abi.list_size);
    Ok(())
}

/// `unused_type` is the type of an argument that is only skipped.
pub fn lower_va_arg(
    context: &mut Context,
    list: &Node,
    destination: Option<&Destination>,
    unused_type: Option<&Type>,
) -> Lowered<()> {
    let (abi, table) = (find_abi(&context.emitter)?, context.body.program().types());
    let aggregate = destination.and_then(Destination::as_aggregate);
    let value_type = destination.and_then(|it| it.ty).or_else(|| context.to_value_type(unused_type?));
    let record_type = aggregate.and_then(|lvalue| lvalue.ty.as_ref()).map(|ty| &ty.value).or(unused_type);
    let (size, alignment, is_aggregate) = match (value_type, record_type) {
        (Some(ty), _) => (ty.size(), ty.alignment(), ty.shape != Shape::Scalar),
        (None, Some(ty)) if let Some(size) = ty.size() => (size, table.compute_alignment(ty), true),
        _ => return Err(Unsupported::new("`va_arg` of a type that the dump does not state")),
    };
    // Targets make exceptions for these in what they pass by reference.
    let is_special =
        is_aggregate && (value_type.is_some() || record_type.is_some_and(|ty| is_floating_record(table, ty, 0)));
    let slot = abi
        .locate_argument(size, alignment, is_aggregate)
        .filter(|slot| !(slot.is_by_reference && is_special && abi.has_float_exceptions));
    let slot = slot.ok_or_else(|| Unsupported::new("`va_arg` of this aggregate on this target"))?;
    let (list, emitter) = (locate_list(context, list, abi)?, &mut context.emitter);
    let (next, width) = (list.add_bytes(emitter, abi.pointer_offset.into()).access, emitter.pointer_width());
    let start = emitter.load(next, width);
    let start = emitter.binary_with_constant(BinaryOp::Add, start, (slot.alignment - 1).into());
    let start = emitter.binary_with_constant(BinaryOp::And, start, !u128::from(slot.alignment - 1));
    let end = emitter.binary_with_constant(BinaryOp::Add, start, slot.size.into());
    emitter.store(next, end);
    let address = match slot.is_by_reference {
        true => emitter.load(start.into(), width),
        false => emitter.binary_with_constant(BinaryOp::Add, start, slot.padding.into()),
    };
    match (destination, aggregate, value_type) {
        (_, Some(lvalue), _) => {
            let copy = lvalue.location.compute_address(emitter)?;
            emitter.copy_memory(copy, address, size);
            Ok(())
        }
        (Some(destination), _, Some(ty)) => {
            let value = load_value(emitter, address.into(), ty)?;
            destination.write(context, value)
        }
        _ => Ok(()),
    }
}

/// Whether `ty` may be a homogeneous aggregate: at most 64 bytes, with only floating-point and vector members.
fn is_floating_record(table: &TypeTable, ty: &Type, depth: usize) -> bool {
    let element = ty.innermost();
    match table.find_record(element).filter(|_| depth < 8) {
        _ if ty.size() > Some(64) => false,
        Some(record) => record.fields.iter().all(|field| is_floating_record(table, &field.ty, depth + 1)),
        None => element.is_real() || matches!(element.kind, TypeKind::Complex(_) | TypeKind::Vector(..)),
    }
}
