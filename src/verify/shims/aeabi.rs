//! The names that the ARM run-time ABI gives to libgcc's routines.

use super::call::{Returned, Routine, UNSIGNED, found};
use super::libgcc::{self, read_and_divide};
use super::soft_float::{self, GetClass};
use crate::lir::{BinaryOp, FloatFormat, UnaryOp};

/// These routines take floating-point values in core registers, even under the hard-float ABI.
const IN_CORE_REGISTERS: GetClass = |_| UNSIGNED;

/// An integer routine that is one or two operations, whichever name the target gives it.
#[derive(Clone, Copy)]
pub enum IntegerRoutine {
    Unary(UnaryOp),
    Binary(BinaryOp),
    /// The quotient is in the first registers and the remainder in the next, as the halves of a double-width integer are.
    DivisionPair {
        is_signed: bool,
    },
}

/// Also returns the width of the operands.
pub fn identify_integer_routine(name: &str) -> Option<(IntegerRoutine, u32)> {
    let (operation, width) = match name.strip_prefix("__aeabi_") {
        Some("idiv") => ("div", 32),
        Some("uidiv") => ("udiv", 32),
        Some("lmul") => ("mul", 64),
        Some("llsl") => ("ashl", 64),
        Some("llsr") => ("lshr", 64),
        Some("lasr") => ("ashr", 64),
        Some(name @ ("idivmod" | "uidivmod" | "ldivmod" | "uldivmod")) => {
            let width = if name.ends_with("ldivmod") { 64 } else { 32 };
            return Some((IntegerRoutine::DivisionPair { is_signed: !name.starts_with('u') }, width));
        }
        _ => libgcc::split_routine_name(name)?,
    };
    let routine = match operation {
        "popcount" => IntegerRoutine::Unary(UnaryOp::CountOnes),
        "clz" => IntegerRoutine::Unary(UnaryOp::CountLeadingZeros),
        "ctz" => IntegerRoutine::Unary(UnaryOp::CountTrailingZeros),
        "bswap" => IntegerRoutine::Unary(UnaryOp::SwapBytes),
        _ => IntegerRoutine::Binary(libgcc::find_binary_op(operation)?),
    };
    Some((routine, width))
}

pub fn find(name: &str) -> Option<Routine> {
    match name.strip_prefix("__aeabi_")? {
        _ if let Some((routine, width)) = identify_integer_routine(name) => match routine {
            IntegerRoutine::Binary(op) => libgcc::build_binary(op, width, None),
            IntegerRoutine::DivisionPair { is_signed } => build_division(width, is_signed),
            IntegerRoutine::Unary(_) => None,
        },
        "lcmp" => libgcc::build_comparison(BinaryOp::SignedLess, 64, -1),
        "ulcmp" => libgcc::build_comparison(BinaryOp::UnsignedLess, 64, -1),
        name => name.split_once('2').map_or_else(|| find_float_operation(name), |(from, to)| find_conversion(from, to)),
    }
}

fn build_division(width: u32, is_signed: bool) -> Option<Routine> {
    found(move |call| {
        let mut halves = read_and_divide(call, width, is_signed)?;
        if call.data_layout().big_endian {
            halves.reverse();
        }
        let pair =
            halves[0].apply_unary(UnaryOp::Resize, 2 * width).apply_binary(BinaryOp::Insert(width as u8), halves[1]);
        Ok(Returned::Passed(UNSIGNED, pair))
    })
}

fn parse_format(letter: &str) -> Option<FloatFormat> {
    match letter {
        "f" => Some(FloatFormat::Single),
        "d" => Some(FloatFormat::Double),
        _ => None,
    }
}

/// Returns the width of a type such as `ul`, and whether it is signed.
fn parse_integer_type(letters: &str) -> Option<(u32, bool)> {
    let width = match letters.trim_prefix('u') {
        "i" => 32,
        "l" => 64,
        _ => return None,
    };
    Some((width, !letters.starts_with('u')))
}

fn find_float_operation(name: &str) -> Option<Routine> {
    let (letter, operation) = name.split_at_checked(1)?;
    let format = parse_format(letter)?;
    let results = match operation {
        "cmplt" => [1, 0, 0, 0],
        "cmple" => [1, 1, 0, 0],
        "cmpeq" => [0, 1, 0, 0],
        "cmpge" => [0, 1, 1, 0],
        "cmpgt" => [0, 0, 1, 0],
        "cmpun" => [0, 0, 0, 1],
        _ => return soft_float::build_arithmetic(operation, format, IN_CORE_REGISTERS),
    };
    soft_float::build_comparison(format, IN_CORE_REGISTERS, results)
}

fn find_conversion(from: &str, to: &str) -> Option<Routine> {
    match (parse_format(from), parse_format(to)) {
        (Some(from), Some(to)) => soft_float::build_conversion(from, to, IN_CORE_REGISTERS),
        (Some(format), None) => {
            let (width, is_signed) = parse_integer_type(to.strip_suffix('z')?)?;
            soft_float::build_to_integer(format, width, is_signed, IN_CORE_REGISTERS)
        }
        (None, format) => {
            let (width, is_signed) = parse_integer_type(from)?;
            soft_float::build_from_integer(width, is_signed, format?, IN_CORE_REGISTERS)
        }
    }
}
