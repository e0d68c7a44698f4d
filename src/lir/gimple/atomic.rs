//! The `__atomic` and `__sync` functions. A program has one thread, so they are plain accesses.

use super::builtin::get_constant_argument;
use super::emitter::Emitter;
use super::integer::lower_integer_binary;
use super::intrinsic::{AtomicOp, ExchangeForm};
use super::rvalue::{Lowered, Rvalue, Scalar, Shape, Unsupported, ValueType};
use crate::arith::{self, IntType};
use crate::lir::operation::{BinaryOp, UnaryOp};

/// `size` is that of the operand in bytes, unless an argument gives it.
pub fn lower_atomic(emitter: &mut Emitter, op: AtomicOp, size: u32, arguments: &[Rvalue]) -> Lowered<Rvalue> {
    let missing = || Unsupported::new("an atomic operation with too few arguments");
    let size = match op {
        AtomicOp::CompareExchange(ExchangeForm::ReturnsBoth) => {
            (get_constant_argument(emitter, arguments.get(3).ok_or_else(missing)?)? as u32 & 0xff).clamp(1, 16)
        }
        _ => size,
    };
    let (ty, pointer_width) = (IntType::unsigned(8 * size), emitter.pointer_width());
    let get_argument = |emitter: &mut Emitter, index: usize, width| {
        let argument = arguments.get(index).ok_or_else(missing)?;
        Ok(emitter.resize(argument.to_scalar()?, width, argument.ty.element.is_signed()))
    };
    let access = get_argument(emitter, 0, pointer_width)?.into();
    let old = emitter.load(access, ty.bits);
    let (new, result) = match op {
        AtomicOp::Load => return Ok(Rvalue::from_scalar(Scalar::Integer(ty), old)),
        AtomicOp::Clear => (emitter.constant(0, ty.bits), old),
        AtomicOp::Exchange => (get_argument(emitter, 1, ty.bits)?, old),
        AtomicOp::Modify { op, returns_old } => {
            let operand = get_argument(emitter, 1, ty.bits)?;
            let new = lower_integer_binary(emitter, op.unwrap_or(arith::BinaryOp::BitAnd), ty, old, operand);
            let new = if op.is_some() { new } else { emitter.unary(UnaryOp::Not, new) };
            (new, if returns_old { old } else { new })
        }
        AtomicOp::CompareExchange(form) => {
            let is_indirect = form == ExchangeForm::ThroughPointer;
            let given = get_argument(emitter, 1, if is_indirect { pointer_width } else { ty.bits })?;
            let expected = if is_indirect { emitter.load(given.into(), ty.bits) } else { given };
            let (desired, succeeds) =
                (get_argument(emitter, 2, ty.bits)?, emitter.binary(BinaryOp::Equal, old, expected));
            let new = emitter.select(succeeds, desired, old);
            if is_indirect {
                emitter.store(given.into(), old);
            }
            emitter.store(access, new);
            let element = Scalar::Integer(ty);
            return Ok(match form {
                ExchangeForm::ReturnsOld => Rvalue::from_scalar(element, old),
                ExchangeForm::ReturnsBoth => Rvalue::new(
                    ValueType { element, shape: Shape::Complex },
                    [old, emitter.resize(succeeds, ty.bits, false)],
                ),
                _ => Rvalue::from_scalar(Scalar::BOOL, succeeds),
            });
        }
    };
    emitter.store(access, new);
    Ok(Rvalue::from_scalar(Scalar::Integer(ty), result))
}
