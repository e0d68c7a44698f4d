//! libgcc's floating-point routines, such as `__adddf3` and `__fixunssfsi`.

use super::call::{Returned, Routine, SIGNED, ShimCall, ShimResult, found};
use super::libgcc::{get_flag_width, split_integer_mode};
use crate::lir::float::{self, parse_literal};
use crate::lir::{ArgumentClass, BinaryOp, FloatFormat, FloatOp, Value};

/// How a routine passes a floating-point value of some format.
pub type GetClass = fn(FloatFormat) -> ArgumentClass;

pub fn find(name: &str) -> Option<Routine> {
    let name = name.strip_prefix("__")?.trim_end_matches(['2', '3']);
    if let Some((stem, width)) = split_integer_mode(name) {
        let (operation @ ("fix" | "fixuns"), format) = split_float_mode(stem)? else { return None };
        return build_to_integer(format, width, operation == "fix", ArgumentClass::Float);
    }
    let (stem, format) = split_float_mode(name)?;
    match (stem, split_float_mode(stem), split_integer_mode(stem)) {
        ("eq" | "ne" | "lt" | "le" | "cmp", ..) => build_comparison(format, ArgumentClass::Float, [-1, 0, 1, 1]),
        ("gt" | "ge", ..) => build_comparison(format, ArgumentClass::Float, [-1, 0, 1, -1]),
        ("unord", ..) => build_comparison(format, ArgumentClass::Float, [0, 0, 0, 1]),
        ("powi", ..) => found(move |call| raise_to_integer(call, format)),
        (_, Some(("extend" | "trunc", from)), _) => build_conversion(from, format, ArgumentClass::Float),
        (_, _, Some((operation @ ("float" | "floatun"), width))) => {
            build_from_integer(width, operation == "float", format, ArgumentClass::Float)
        }
        _ => build_arithmetic(stem, format, ArgumentClass::Float),
    }
}

/// Splits `adddf` into `add` and the format of `DFmode`.
fn split_float_mode(name: &str) -> Option<(&str, FloatFormat)> {
    use FloatFormat::*;
    let modes = [("hf", Half), ("sf", Single), ("df", Double), ("xf", Extended), ("tf", Quad)];
    modes.into_iter().find_map(|(mode, format)| Some((name.strip_suffix(mode)?, format)))
}

/// Like an instruction, it gives an undefined result for undefined operands.
pub fn apply_float(call: &mut dyn ShimCall, op: FloatOp, format: FloatFormat, operands: &[Value], width: u32) -> Value {
    if operands.iter().any(|operand| operand.undefined != 0) {
        return Value::new_undefined(width);
    }
    match float::apply(op, format, operands, width) {
        Some(bits) => Value::new(bits, width),
        None => call.state().get_unknown("a conversion of a floating-point value that is out of range", width),
    }
}

pub fn negate_float(value: Value) -> Value {
    value.apply_binary(BinaryOp::Xor, Value::new(1 << (value.width - 1), value.width))
}

/// `operation` is `add`, `sub`, `mul`, `div` or `neg`.
pub fn build_arithmetic(operation: &str, format: FloatFormat, get_class: GetClass) -> Option<Routine> {
    let op = match operation {
        "add" => Some(FloatOp::Add),
        "sub" => Some(FloatOp::Subtract),
        "mul" => Some(FloatOp::Multiply),
        "div" => Some(FloatOp::Divide),
        "neg" => None,
        _ => return None,
    };
    let (class, width) = (get_class(format), format.width());
    found(move |call| {
        let left = call.read_argument(class, width)?;
        let Some(op) = op else { return Ok(Returned::Passed(class, negate_float(left))) };
        let operands = [left, call.read_argument(class, width)?];
        Ok(Returned::Passed(class, apply_float(call, op, format, &operands, width)))
    })
}

/// `results` are those for less, equal, greater and unordered.
pub fn build_comparison(format: FloatFormat, get_class: GetClass, results: [i8; 4]) -> Option<Routine> {
    found(move |call| {
        let (class, width) = (get_class(format), get_flag_width(call));
        let operands = [call.read_argument(class, format.width())?, call.read_argument(class, format.width())?];
        let [less, equal, greater, unordered] = results.map(|result| Value::new(result as u128, width));
        let cases = [(FloatOp::Less, less), (FloatOp::Equal, equal), (FloatOp::Unordered, unordered)];
        let select = |other, (op, result)| apply_float(call, op, format, &operands, 1).select(result, other);
        Ok(Returned::Passed(SIGNED, cases.into_iter().fold(greater, select)))
    })
}

pub fn build_conversion(from: FloatFormat, to: FloatFormat, get_class: GetClass) -> Option<Routine> {
    build_unary(FloatOp::ConvertTo(to), from, (get_class(from), from.width()), (get_class(to), to.width()))
}

pub fn build_to_integer(format: FloatFormat, width: u32, is_signed: bool, get_class: GetClass) -> Option<Routine> {
    // A 32-bit result is sign-extended in a 64-bit register, whatever its type.
    build_unary(FloatOp::ToInteger { is_signed }, format, (get_class(format), format.width()), (SIGNED, width))
}

pub fn build_from_integer(width: u32, is_signed: bool, format: FloatFormat, get_class: GetClass) -> Option<Routine> {
    let operand = (ArgumentClass::Integer { is_signed }, width);
    build_unary(FloatOp::FromInteger { is_signed }, format, operand, (get_class(format), format.width()))
}

/// `operand` and `result` each give a class and a width.
fn build_unary(
    op: FloatOp,
    format: FloatFormat,
    operand: (ArgumentClass, u32),
    result: (ArgumentClass, u32),
) -> Option<Routine> {
    found(move |call| {
        let value = call.read_argument(operand.0, operand.1)?;
        Ok(Returned::Passed(result.0, apply_float(call, op, format, &[value], result.1)))
    })
}

/// Multiplies by repeated squaring. GCC may choose another order, which rounds differently.
pub fn raise_to_integer(call: &mut dyn ShimCall, format: FloatFormat) -> ShimResult {
    call.state().assume("the rounding of `powi`");
    let (mut square, exponent, width) = (call.read_float(format)?, call.read_int()?, format.width());
    let one = Value::new(parse_literal("1", format).unwrap_or(0), width);
    let mut product = one;
    for bit in 0..u64::BITS - exponent.unsigned_abs().leading_zeros() {
        if exponent.unsigned_abs() >> bit & 1 == 1 {
            product = apply_float(call, FloatOp::Multiply, format, &[product, square], width);
        }
        square = apply_float(call, FloatOp::Multiply, format, &[square, square], width);
    }
    let result =
        if exponent < 0 { apply_float(call, FloatOp::Divide, format, &[one, product], width) } else { product };
    Ok(Returned::Passed(ArgumentClass::Float(format), result))
}
