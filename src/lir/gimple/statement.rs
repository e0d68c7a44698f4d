//! The statements that do not transfer control: assignments, calls and inline assembly.

use super::call::lower_call;
use super::context::{Context, RESULT_NAME};
use super::destination::Destination;
use super::expression::evaluate;
use super::operator::convert_lanes;
use super::padding::clobber_record_padding;
use super::reference::{Lvalue, Usage, evaluate_address, is_in_memory, resolve_reference};
use super::rvalue::{Lowered, Rvalue, Unsupported, ValueType, require_type};
use super::storage::Storage;
use crate::ir::{Evidence, Fact};
use crate::syntax::tree::{ClobberKind, InlineAsm, Node, NodeKind, TreeCode};

pub fn lower_expression_statement(context: &mut Context, node: &Node) -> Lowered<()> {
    match (&node.kind, &node.operands[..]) {
        (NodeKind::Call, _) => lower_call(context, None, node),
        (NodeKind::Assign, [target, call]) if call.kind == NodeKind::Call => lower_call(context, Some(target), call),
        (NodeKind::Assign, [target, value]) => match value.as_clobber() {
            Some(kind) => lower_clobber(context, target, kind),
            None => lower_assignment(context, target, value),
        },
        _ => Err(Unsupported::new("a statement that is not GIMPLE")),
    }
}

fn lower_assignment(context: &mut Context, target: &Node, value: &Node) -> Lowered<()> {
    let value_type = if target.as_symbol().is_some() { None } else { find_stored_type(context, value)? };
    let destination = Destination::resolve(context, target, value_type)?;
    if value.has_code(TreeCode::Constructor) && value.operands.is_empty() {
        destination.fill(context, Some(0))?;
        destination.as_aggregate().into_iter().for_each(|lvalue| clobber_record_padding(context, lvalue));
        return Ok(());
    }
    if let Some(lvalue) = destination.as_aggregate() {
        if let Some(bytes) = value.as_string().filter(|_| is_character_array(context, lvalue)) {
            return copy_string(context, lvalue, value, bytes.len() as u32);
        } else if is_in_memory(context, value)? {
            let source = resolve_reference(context, value, Usage::default())?;
            return copy_aggregate(context, lvalue, &source).map(|()| clobber_record_padding(context, lvalue));
        }
    }
    let value = evaluate(context, value, destination.ty)?;
    destination.write(context, value)
}

/// A store does not convert, so its value's type is more reliable than what its reference shows.
fn find_stored_type(context: &mut Context, value: &Node) -> Lowered<Option<ValueType>> {
    Ok(match &value.kind {
        NodeKind::AddressOf => Some(context.emitter.pointer_type().into()),
        NodeKind::Name(name) => match context.get_storage(name)? {
            Storage::Registers(registers) => Some(registers.ty),
            Storage::Function(_) => Some(context.emitter.pointer_type().into()),
            Storage::Memory { .. } => None,
        },
        _ => None,
    })
}

/// GCC prints a string and its address alike.
fn is_character_array(context: &mut Context, lvalue: &Lvalue) -> bool {
    let ty = lvalue.ty.as_ref().map(|ty| &ty.value);
    if ty.is_some_and(|ty| ty.element().is_some_and(|element| element.is_arithmetic())) {
        return true;
    }
    let may_be_pointer =
        lvalue.size.is_none_or(|size| 8 * u64::from(size.value) == u64::from(context.emitter.pointer_width()));
    if may_be_pointer && !ty.is_some_and(|ty| ty.is_pointer()) {
        context.emitter.assume("that a store of a string stores its address");
    }
    !may_be_pointer
}

/// The array's bytes after the string are zero.
fn copy_string(context: &mut Context, array: &Lvalue, string: &Node, length: u32) -> Lowered<()> {
    let (size, source) = (array.require_size(context)?, evaluate_address(context, string)?);
    let (emitter, length) = (&mut context.emitter, length.min(size));
    let start = array.location.compute_address(emitter)?;
    if length < size {
        emitter.fill_memory(start, Some(0), size);
    }
    emitter.copy_memory(start, source, length);
    Ok(())
}

fn copy_aggregate(context: &mut Context, destination: &Lvalue, source: &Lvalue) -> Lowered<()> {
    // Where `MEM` shows no type, the alias type of a block copy says nothing of its size.
    let is_usable = |lvalue: &&Lvalue| {
        context.has_access_types
            || !lvalue.has_alias_type
            || lvalue.ty.as_ref().is_some_and(|ty| !ty.value.is_arithmetic())
    };
    let sizes = [destination, source].into_iter().filter(is_usable).filter_map(|lvalue| lvalue.size);
    let size = match sizes.collect::<Vec<_>>()[..] {
        [first, second] if first.value != second.value && first.evidence == second.evidence => None,
        [first, second] if second.evidence < first.evidence => Some(second),
        [first, ..] => Some(first),
        [] => None,
    };
    let Fact { value: size, evidence } = size.ok_or_else(|| destination.describe_unknown_type())?;
    let emitter = &mut context.emitter;
    emitter.assume_if_inferred(evidence, "the size of a copy");
    let (destination, source) =
        (destination.location.compute_address(emitter)?, source.location.compute_address(emitter)?);
    emitter.copy_memory(destination, source, size);
    Ok(())
}

/// Ignoring a clobber only hides a fault, so one whose extent is uncertain does nothing.
fn lower_clobber(context: &mut Context, target: &Node, kind: ClobberKind) -> Lowered<()> {
    // The `nrv` pass renames a local to the result, and leaves the clobber that ended its scope.
    if target.as_name() == Some(RESULT_NAME) {
        return Ok(());
    }
    if let (Some(name), ClobberKind::StorageEnd | ClobberKind::Unspecified) = (target.as_symbol(), kind)
        && context.end_lifetime(name).unwrap_or(true)
    {
        return Ok(());
    }
    let Ok(destination) = Destination::resolve(context, target, None) else { return Ok(()) };
    let is_certain = match destination.as_lvalue() {
        Some(lvalue) => lvalue.size.is_some_and(|size| size.evidence == Evidence::Recorded),
        None => destination.ty.is_some(),
    };
    if is_certain { destination.fill(context, None) } else { Ok(()) }
}

/// An empty template is a barrier: each output keeps the value of the input that shares its location.
pub fn lower_inline_asm(context: &mut Context, asm: &InlineAsm) -> Lowered<()> {
    if !asm.template.trim().is_empty() {
        return Err(Unsupported::new("inline assembly"));
    }
    let mut results = Vec::new();
    for (index, output) in asm.outputs.iter().enumerate() {
        let tied = asm.inputs.iter().find(|input| input.constraint.split(',').any(|it| it.parse() == Ok(index)));
        if tied.is_none() && is_in_memory(context, &output.value)? && output.constraint.contains(['m', 'g']) {
            continue;
        }
        let destination = Destination::resolve(context, &output.value, None)?;
        let ty =
            require_type(destination.ty).map_err(|_| Unsupported::new("inline assembly with an aggregate output"))?;
        let value = match tied {
            Some(input) => {
                let value = evaluate(context, &input.value, Some(ty))?;
                let formats = [value.ty, ty].map(|ty| (ty.shape, ty.element.as_format()));
                // Of a pair of registers, a narrower output takes the first, which is the high one if big-endian.
                let keeps_low_bits = value.ty.size() > ty.size() && !context.emitter.is_big_endian();
                if !value.is_literal && (formats[0] != formats[1] || value.ty.size() != ty.size() && !keeps_low_bits) {
                    return Err(Unsupported::new("inline assembly that ties operands of different types"));
                }
                let value = convert_lanes(&mut context.emitter, &value, ty.element);
                Rvalue::new(value.ty, value.lanes.iter().map(|&lane| context.emitter.copy(lane)))
            }
            None => Rvalue::try_from_fn(ty, |_| {
                Ok(context.emitter.unknown(ty.element.width(), "an output of inline assembly"))
            })?,
        };
        results.push((destination, value));
    }
    results.into_iter().try_for_each(|(destination, value)| destination.write(context, value))
}
