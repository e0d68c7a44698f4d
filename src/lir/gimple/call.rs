//! Calls, and the built-in functions that have side effects.

use compact_str::CompactString;

use super::argument::{CalleeName, find_skipped_argument_type, lower_arguments};
use super::atomic::lower_atomic;
use super::builtin::{get_constant_argument, lower_builtin};
use super::context::Context;
use super::destination::Destination;
use super::emitter::Emitter;
use super::expression::{evaluate, evaluate_all, fit_literal};
use super::intrinsic::{Builtin, Intrinsic};
use super::masked::{lower_mask_load, lower_mask_store, transpose_lanes};
use super::memory::load_value;
use super::operator::{convert_lanes, select_values, unify_values};
use super::rvalue::{Lowered, Rvalue, Shape, Unsupported, ValueType, require_type};
use super::signature::find_callee_signature;
use super::variadic::{get_first_argument_address, lower_va_arg, lower_va_copy, lower_va_start};
use crate::arith::BinaryOp;
use crate::lir::function::Terminator;
use crate::lir::instruction::{Argument, ArgumentClass, Call, Content, Instruction, Operand};
use crate::syntax::ItemKind;
use crate::syntax::tree::{Node, Statement};

/// The second argument of `.DEFERRED_INIT` under `-ftrivial-auto-var-init=zero`.
const AUTO_INIT_ZERO: i128 = 2;

pub fn lower_call(context: &mut Context, target: Option<&Node>, call: &Node) -> Lowered<()> {
    let (callee, arguments) = call.operands.split_first().ok_or_else(|| Unsupported::new("a call without a callee"))?;
    let name = callee.as_symbol().filter(|name| context.is_external(name));
    let symbol: Option<CompactString> =
        name.map(|name| context.globals.find_function_symbol(name)).transpose()?.flatten().map(Into::into);
    let intrinsic = match (call.as_internal_call(), name) {
        _ if symbol.is_some() => None,
        (Some((function, _)), _) => {
            let intrinsic = Intrinsic::from_internal_function(&function.to_string());
            Some(intrinsic.ok_or_else(|| Unsupported::new(format_args!("`.{function}`")))?)
        }
        (None, name) => name.and_then(|name| Intrinsic::from_callee(name.as_str())),
    };
    let destination = target.map(|target| Destination::resolve(context, target, None)).transpose()?;
    if let Some(intrinsic) = intrinsic {
        return lower_intrinsic(context, intrinsic, arguments, destination.as_ref());
    }
    let callee = match name {
        Some(name) => context.globals.get_function_address(&mut context.emitter, name)?,
        None => evaluate_pointer(context, callee)?,
    };
    let is_pack = |last: &Node| last.operands.first().and_then(Node::as_name) == Some("__builtin_va_arg_pack");
    let forwards_variadic_arguments = arguments.last().is_some_and(is_pack);
    let arguments = &arguments[..arguments.len() - usize::from(forwards_variadic_arguments)];
    let external_name = name.map_or(CalleeName::Indirect, |name| CalleeName::External(name.as_str()));
    let (arguments, typed_argument_count) =
        lower_arguments(context, symbol.as_deref().map_or(external_name, CalleeName::Defined), arguments)?;
    let emit_call = |emitter: &mut Emitter, result, result_content| {
        emitter.emit(Instruction::Call(Box::new(Call {
            callee,
            arguments,
            typed_argument_count,
            forwards_variadic_arguments,
            result,
            result_content,
        })))
    };
    let Some(destination) = destination else {
        emit_call(&mut context.emitter, None, Content::Integer);
        return Ok(());
    };
    if let Some(lvalue) = destination.as_aggregate() {
        let (size, operand) = (lvalue.require_size(context)?, lvalue.location.compute_address(&mut context.emitter)?);
        let class = context.classify_aggregate(lvalue.ty.as_ref().map(|ty| &ty.value), size);
        emit_call(&mut context.emitter, Some(Argument { operand, class }), Content::Integer);
        return Ok(());
    }
    let find_declared =
        || context.to_value_type(&find_callee_signature(context.body.function().unit(), symbol.as_ref()?)?.result);
    let (ty, emitter) = (require_type(destination.ty.or_else(find_declared))?, &mut context.emitter);
    let result = if ty.shape == Shape::Scalar {
        let result = emitter.add_variables(ty);
        emit_call(
            emitter,
            Some(Argument { operand: result.lanes[0], class: ty.element.to_argument_class() }),
            ty.element.to_content(),
        );
        result
    } else {
        let (operand, class) = (
            emitter.allocate_in_entry("", ty.size()),
            ArgumentClass::Aggregate { size: ty.size(), alignment: ty.alignment() },
        );
        emit_call(emitter, Some(Argument { operand, class }), Content::Integer);
        load_value(emitter, operand.into(), ty)?
    };
    destination.write(context, result)
}

/// Evaluates an address or a size.
pub fn evaluate_pointer(context: &mut Context, node: &Node) -> Lowered<Operand> {
    let (value, pointer) = (evaluate(context, node, None)?, context.emitter.pointer_type());
    convert_lanes(&mut context.emitter, &value, pointer).to_scalar()
}

fn lower_intrinsic(
    context: &mut Context,
    intrinsic: Intrinsic,
    arguments: &[Node],
    destination: Option<&Destination>,
) -> Lowered<()> {
    use Intrinsic::*;
    let (pointer, expected) = (context.emitter.pointer_type(), destination.and_then(|destination| destination.ty));
    let result = match (intrinsic, arguments, destination) {
        (Ignored, ..) | (Pure(_) | Conditional(_) | MaskLoad, _, None) => return Ok(()),
        (Trap | Unreachable, ..) => {
            context.emitter.end_block(if intrinsic == Trap { Terminator::Trap } else { Terminator::Unreachable });
            return Ok(());
        }
        (Alloca, [size, alignment @ ..], _) => {
            let bits = alignment.first().and_then(Node::as_integer).and_then(|bits| u32::try_from(bits).ok());
            let size = evaluate_pointer(context, size)?;
            Rvalue::from_scalar(
                pointer,
                context.emitter.allocate("", size, (bits.unwrap_or(0) / 8).next_power_of_two()),
            )
        }
        (StackSave, ..) => Rvalue::from_scalar(
            pointer,
            context.emitter.define(pointer.width(), |result| Instruction::SaveStack { result }),
        ),
        (StackRestore, [marker], _) => {
            let marker = evaluate_pointer(context, marker)?;
            context.emitter.emit(Instruction::RestoreStack { marker });
            return Ok(());
        }
        (DeferredInit, [_, kind, ..], Some(destination)) => {
            return destination.fill(context, (kind.as_integer() == Some(AUTO_INIT_ZERO)).then_some(0));
        }
        (DeferredInit, ..) => return Ok(()),
        (VaStart, [list, ..], _) => return lower_va_start(context, list),
        (VaCopy, [destination, source], _) => return lower_va_copy(context, destination, source),
        (VaArg, [list, ..], _) => {
            let skipped_type = destination.is_none().then(|| find_skipped_argument_type(context)).flatten();
            return lower_va_arg(context, list, destination, skipped_type.as_ref());
        }
        (NextArg, ..) => Rvalue::from_scalar(pointer, get_first_argument_address(&mut context.emitter)),
        (LoadLanes | StoreLanes, [source], Some(destination)) => {
            return transpose_lanes(context, destination, source, intrinsic == LoadLanes);
        }
        (ObjectSize, [_, kind], _) => {
            // The wrappers of `_FORTIFY_SOURCE` pass it to a function that behaves alike for any size that suffices.
            if !calls_checking_function(context) {
                context.emitter.assume("that `__builtin_object_size` knows no size until a pass folds it");
            }
            let is_minimum = kind.as_integer().is_some_and(|kind| kind & 2 != 0);
            Rvalue::from_scalar(pointer, context.emitter.size_constant(if is_minimum { 0 } else { u128::MAX }))
        }
        // The argument of this one need not be a value.
        (Pure(builtin @ Builtin::ConstantP), ..) => lower_builtin(&mut context.emitter, builtin, &[], expected)?,
        _ => {
            let values = evaluate_all(context, arguments)?;
            let Some(result) = apply_intrinsic(&mut context.emitter, intrinsic, &values, expected)? else {
                return Ok(());
            };
            result
        }
    };
    destination.map_or(Ok(()), |destination| destination.write(context, result))
}

/// Whether one of the next statements calls a function such as `__builtin___memcpy_chk`.
fn calls_checking_function(context: &Context) -> bool {
    let dump = context.body.dump();
    let following =
        (context.item_id + 1..dump.items.len()).filter(|&item_id| dump.items[item_id].kind == ItemKind::Code);
    let nodes = following.take(4).filter_map(|item_id| dump.get_statement(item_id)).flat_map(Statement::iter_nodes);
    nodes.filter_map(Node::as_name).any(|name| name.ends_with("_chk"))
}

/// For those whose arguments are all values.
fn apply_intrinsic(
    emitter: &mut Emitter,
    intrinsic: Intrinsic,
    arguments: &[Rvalue],
    expected: Option<ValueType>,
) -> Lowered<Option<Rvalue>> {
    Ok(Some(match (intrinsic, arguments) {
        (Intrinsic::Pure(builtin), _) => lower_builtin(emitter, builtin, arguments, expected)?,
        (Intrinsic::Atomic(op, size), _) => lower_atomic(emitter, op, size, arguments)?,
        (Intrinsic::Conditional(builtin), [mask, operands @ .., fallback]) => {
            let mut operands = operands.to_vec();
            // A lane that is masked off may have a divisor of zero, so it divides by a number whose bits are all ones.
            if let (Builtin::Binary(BinaryOp::Div(_) | BinaryOp::Mod(_)), [_, divisor]) = (builtin, &mut operands[..]) {
                let [typed] = unify_values(emitter, [divisor.clone()], expected)?;
                let ones =
                    Rvalue::try_from_fn(typed.ty, |_| Ok(emitter.constant(u128::MAX, typed.ty.element.width())))?;
                *divisor = select_values(emitter, mask, [typed, ones], None)?;
            }
            let result = lower_builtin(emitter, builtin, &operands, expected)?;
            select_values(emitter, mask, [result, fallback.clone()], expected)?
        }
        (Intrinsic::MaskLoad, [address, _, mask, fallback @ ..]) => {
            lower_mask_load(emitter, address, mask, fallback.first(), require_type(expected)?)?
        }
        (Intrinsic::MaskStore, [address, alignment, mask, value]) => {
            // Only the alignment hints at the type of a constant: it is that of a lane, or of the whole vector.
            let mut value = value.clone();
            if value.is_literal {
                emitter.assume("the type of the constant in `.MASK_STORE`");
                let (bits, lane_count) = (get_constant_argument(emitter, alignment)? as u32, value.ty.lane_count());
                let width = if bits > 64 { bits } else { bits * lane_count };
                value = fit_literal(emitter, &value, width)?;
            }
            return lower_mask_store(emitter, address, mask, &value).map(|()| None);
        }
        _ => return Err(Unsupported::new("a built-in function with the wrong number of arguments")),
    }))
}
