//! libgcc's integer routines, such as `__udivdi3` and `__popcountsi2`.

use super::call::{Returned, Routine, SIGNED, ShimCall, found, require_defined};
use crate::lir::{AliasClass, BinaryOp, UnaryOp, Value};
use crate::verify::machine::{Behavior, Stop, Termination};

pub fn find(name: &str) -> Option<Routine> {
    let (operation, width) = split_routine_name(name)?;
    build_routine(operation, width)
}

/// Splits `__udivdi3` into `udiv` and the width of `DImode`.
pub fn split_routine_name(name: &str) -> Option<(&str, u32)> {
    split_integer_mode(name.strip_prefix("__")?.strip_suffix(['2', '3', '4'])?)
}

pub fn find_binary_op(operation: &str) -> Option<BinaryOp> {
    use BinaryOp::*;
    Some(match operation {
        "mul" => Multiply,
        "div" => SignedDivide,
        "udiv" => UnsignedDivide,
        "mod" => SignedRemainder,
        "umod" => UnsignedRemainder,
        "ashl" => ShiftLeft,
        "ashr" => SignedShiftRight,
        "lshr" => UnsignedShiftRight,
        _ => return None,
    })
}

/// Splits `udivdi` into `udiv` and the width of `DImode`.
pub fn split_integer_mode(name: &str) -> Option<(&str, u32)> {
    let modes = [("qi", 8), ("hi", 16), ("si", 32), ("di", 64), ("ti", 128)];
    modes.into_iter().find_map(|(mode, width)| Some((name.strip_suffix(mode)?, width)))
}

/// The width of a count or of a comparison's result. Some targets read a whole word, and others an `int`.
pub fn get_flag_width(call: &mut dyn ShimCall) -> u32 {
    let layout = call.data_layout();
    layout.word_bits.max(layout.int_bits)
}

/// `operation` is the name of a routine without its mode.
pub fn build_routine(operation: &str, width: u32) -> Option<Routine> {
    use BinaryOp::*;
    let zero = Value::new(0, width);
    match operation {
        _ if let Some(op) = find_binary_op(operation) => build_binary(op, width, None),
        "addv" => build_binary(Add, width, Some(SignedAddOverflows)),
        "subv" => build_binary(Subtract, width, Some(SignedSubtractOverflows)),
        "mulv" => build_binary(Multiply, width, Some(SignedMultiplyOverflows)),
        "divmod" | "udivmod" => {
            let is_signed = operation == "divmod";
            found(move |call| {
                let ([quotient, remainder], address) = (read_and_divide(call, width, is_signed)?, call.read_pointer()?);
                if address != 0 {
                    call.memory().store(address, remainder, AliasClass::Any)?;
                }
                Ok(Returned::Passed(SIGNED, quotient))
            })
        }
        "cmp" => build_comparison(SignedLess, width, 0),
        "ucmp" => build_comparison(UnsignedLess, width, 0),
        "neg" => build_unary(width, |value| Ok(value.apply_unary(UnaryOp::Negate, value.width))),
        "bswap" => build_unary(width, |value| Ok(value.apply_unary(UnaryOp::SwapBytes, value.width))),
        "negv" | "absv" => {
            let is_absolute = operation == "absv";
            build_unary(width, move |value| {
                abort_if(SignedSubtractOverflows, zero, value)?;
                let negated = zero.apply_binary(Subtract, value);
                Ok(if is_absolute { value.apply_binary(SignedLess, zero).select(negated, value) } else { negated })
            })
        }
        _ => build_bit_count(operation, width),
    }
}

fn build_unary(width: u32, apply: impl Fn(Value) -> Result<Value, Stop> + 'static) -> Option<Routine> {
    found(move |call| Ok(Returned::Passed(SIGNED, apply(call.read_argument(SIGNED, width)?)?)))
}

/// With `overflows`, it is a routine for `-ftrapv`.
pub fn build_binary(op: BinaryOp, width: u32, overflows: Option<BinaryOp>) -> Option<Routine> {
    found(move |call| {
        let right_width = if op.is_shift_or_rotate() { call.data_layout().int_bits } else { width };
        let (left, right) = (call.read_argument(SIGNED, width)?, call.read_argument(SIGNED, right_width)?);
        overflows.map(|predicate| abort_if(predicate, left, right)).transpose()?;
        Ok(Returned::Passed(SIGNED, apply_checked(op, left, right)?))
    })
}

fn abort_if(predicate: BinaryOp, left: Value, right: Value) -> Result<(), Stop> {
    let holds = require_defined(left.apply_binary(predicate, right))? != 0;
    if holds { Err(Stop::Terminated(Termination::Abort)) } else { Ok(()) }
}

fn apply_checked(op: BinaryOp, left: Value, right: Value) -> Result<Value, Stop> {
    if op.is_division() && right.to_defined() == Some(0) {
        return Err(Stop::undefined(Behavior::Division, "division by zero"));
    }
    Ok(left.apply_binary(op, right))
}

/// Reads two arguments, and returns their quotient and remainder.
pub fn read_and_divide(call: &mut dyn ShimCall, width: u32, is_signed: bool) -> Result<[Value; 2], Stop> {
    use BinaryOp::*;
    let (left, right) = (call.read_argument(SIGNED, width)?, call.read_argument(SIGNED, width)?);
    let ops = if is_signed { [SignedDivide, SignedRemainder] } else { [UnsignedDivide, UnsignedRemainder] };
    Ok([apply_checked(ops[0], left, right)?, left.apply_binary(ops[1], right)])
}

/// The routine returns `less_result` for less, one more for equal, and two more for greater.
pub fn build_comparison(less: BinaryOp, width: u32, less_result: i128) -> Option<Routine> {
    found(move |call| {
        let (left, right) = (call.read_argument(SIGNED, width)?, call.read_argument(SIGNED, width)?);
        let results = [0, 1, 2].map(|offset| Value::new((less_result + offset) as u128, get_flag_width(call)));
        let otherwise = right.apply_binary(less, left).select(results[2], results[1]);
        Ok(Returned::Passed(SIGNED, left.apply_binary(less, right).select(results[0], otherwise)))
    })
}

fn build_bit_count(operation: &str, width: u32) -> Option<Routine> {
    let count: fn(u128, u32) -> u32 = match operation {
        "popcount" => |bits, _| bits.count_ones(),
        "parity" => |bits, _| bits.count_ones() % 2,
        "clz" => |bits, width| bits.leading_zeros() - (u128::BITS - width),
        "ctz" => |bits, width| bits.trailing_zeros().min(width),
        "ffs" => |bits, _| if bits == 0 { 0 } else { bits.trailing_zeros() + 1 },
        "clrsb" => |bits, width| {
            let aligned = bits << (u128::BITS - width);
            aligned.leading_zeros().max(aligned.leading_ones()).min(width) - 1
        },
        _ => return None,
    };
    found(move |call| {
        let (operand, result_width) = (call.read_argument(SIGNED, width)?, get_flag_width(call));
        let result = operand.to_defined().map(|bits| Value::new(count(bits, width).into(), result_width));
        Ok(Returned::Passed(SIGNED, result.unwrap_or(Value::new_undefined(result_width))))
    })
}
