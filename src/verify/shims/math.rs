//! `<math.h>`. No function sets `errno`.

use super::call::{Returned, Routine, SIGNED, ShimCall, ShimResult, found, require_defined};
use super::soft_float::{apply_float, raise_to_integer};
use crate::lir::float::{self, FloatClass, decompose};
use crate::lir::{AliasClass, ArgumentClass, BinaryOp, FloatFormat, FloatOp, Rounding, UnaryOp, Value};
use crate::target::DataLayout;
use crate::verify::machine::Stop;

/// A function in all of its formats.
#[derive(Clone, Copy)]
enum MathFunction {
    /// With its number of operands.
    Exact(FloatOp, usize),
    /// With the width of its result.
    RoundToInteger(Rounding, fn(DataLayout) -> u32),
    /// Computed by the host in double precision.
    Unary(fn(f64) -> f64),
    Binary(fn(f64, f64) -> f64),
    Other(fn(&mut dyn ShimCall, FloatFormat) -> ShimResult),
}

pub fn find(name: &str) -> Option<Routine> {
    let name = name.trim_prefix("__");
    // The format of `long double` depends on the target.
    let suffixes = [("", Some(FloatFormat::Double)), ("f", Some(FloatFormat::Single)), ("l", None)];
    let (function, format) =
        suffixes.into_iter().find_map(|(suffix, format)| Some((find_function(name.strip_suffix(suffix)?)?, format)))?;
    let assumption = format!("the last digits of the result of `{name}`");
    found(move |call| {
        let format = format.map_or_else(|| call.get_long_double_format(), Ok)?;
        let result = match function {
            MathFunction::Exact(op, operand_count) => {
                let operands = (0..operand_count).map(|_| call.read_float(format)).collect::<Result<Vec<_>, _>>()?;
                apply_float(call, op, format, &operands, format.width())
            }
            MathFunction::RoundToInteger(rounding, get_width) => {
                let (operand, width) = (call.read_float(format)?, get_width(call.data_layout()));
                let rounded = apply_float(call, FloatOp::RoundToIntegral(rounding), format, &[operand], format.width());
                let integer = apply_float(call, FloatOp::ToInteger { is_signed: true }, format, &[rounded], width);
                return Ok(Returned::Passed(SIGNED, integer));
            }
            MathFunction::Unary(compute) => from_double(compute(read_as_double(call, format)?), format),
            MathFunction::Binary(compute) => {
                from_double(compute(read_as_double(call, format)?, read_as_double(call, format)?), format)
            }
            MathFunction::Other(compute) => return compute(call, format),
        };
        // GCC folds a call to the correctly rounded result, which a library need not give.
        if matches!(function, MathFunction::Unary(_) | MathFunction::Binary(_)) {
            call.state().assume(&assumption);
        }
        Ok(Returned::Passed(ArgumentClass::Float(format), result))
    })
}

fn find_function(name: &str) -> Option<MathFunction> {
    use MathFunction::*;
    Some(match name {
        "sqrt" => Exact(FloatOp::SquareRoot, 1),
        "fmin" => Exact(FloatOp::Minimum, 2),
        "fmax" => Exact(FloatOp::Maximum, 2),
        "fma" => Exact(FloatOp::FusedMultiplyAdd, 3),
        "sin" => Unary(f64::sin),
        "cos" => Unary(f64::cos),
        "tan" => Unary(f64::tan),
        "asin" => Unary(f64::asin),
        "acos" => Unary(f64::acos),
        "atan" => Unary(f64::atan),
        "sinh" => Unary(f64::sinh),
        "cosh" => Unary(f64::cosh),
        "tanh" => Unary(f64::tanh),
        "asinh" => Unary(f64::asinh),
        "acosh" => Unary(f64::acosh),
        "atanh" => Unary(f64::atanh),
        "exp" => Unary(f64::exp),
        "exp2" => Unary(f64::exp2),
        "expm1" => Unary(f64::exp_m1),
        "log" => Unary(f64::ln),
        "log2" => Unary(f64::log2),
        "log10" => Unary(f64::log10),
        "log1p" => Unary(f64::ln_1p),
        "cbrt" => Unary(f64::cbrt),
        "pow" => Binary(f64::powf),
        "atan2" => Binary(f64::atan2),
        "hypot" => Binary(f64::hypot),
        "sincos" => Other(|call, format| {
            for (part, address) in compute_sine_and_cosine(call, format)?.into_iter().zip(call.read_pointers::<2>()?) {
                call.memory().store(address, part, AliasClass::Any)?;
            }
            Ok(Returned::Void)
        }),
        // GCC's own form of `sincos`.
        "cexpi" => Other(|call, format| {
            let [sine, cosine] = compute_sine_and_cosine(call, format)?;
            call.write_complex_result(format, [cosine, sine]).map(|()| Returned::Void)
        }),
        "powi" => Other(raise_to_integer),
        "fabs" => Other(|call, format| Ok(replace_sign(call.read_float(format)?, Value::new(0, 1), format))),
        "copysign" => Other(|call, format| {
            let (magnitude, sign) = (call.read_float(format)?, call.read_float(format)?);
            Ok(replace_sign(magnitude, sign.apply_unary(UnaryOp::Extract(sign.width as u8 - 1), 1), format))
        }),
        "fmod" => Other(|call, format| {
            let remainder = float::apply_fmod(read_bits(call, format)?, read_bits(call, format)?, format);
            Ok(Returned::from_float(remainder, format))
        }),
        "ldexp" | "scalbn" => Other(|call, format| {
            let scaled = float::scale_by_power_of_two(read_bits(call, format)?, call.read_int()? as i32, format);
            Ok(Returned::from_float(scaled, format))
        }),
        "frexp" => Other(split_exponent),
        "modf" => Other(split_fraction),
        "isnan" => Other(|call, format| classify(call, format, |_, class| class == FloatClass::Nan)),
        "finite" => Other(|call, format| classify(call, format, |_, class| matches!(class, FloatClass::Finite { .. }))),
        "signbit" => Other(|call, format| classify(call, format, |is_negative, _| is_negative)),
        _ => match name.split_at_checked(if name.starts_with("ll") { 2 } else { 1 })? {
            _ if let Some(rounding) = parse_rounding(name) => Exact(FloatOp::RoundToIntegral(rounding), 1),
            ("i", rest) => RoundToInteger(parse_rounding(rest)?, |layout| layout.int_bits),
            ("l", rest) => RoundToInteger(parse_rounding(rest)?, |layout| layout.long_bits),
            ("ll", rest) => RoundToInteger(parse_rounding(rest)?, |layout| layout.long_long_bits),
            _ => return None,
        },
    })
}

fn parse_rounding(name: &str) -> Option<Rounding> {
    Some(match name {
        "floor" => Rounding::Down,
        "ceil" => Rounding::Up,
        "trunc" => Rounding::TowardZero,
        "round" => Rounding::NearestTiesAway,
        "rint" | "nearbyint" | "roundeven" => Rounding::NearestTiesToEven,
        _ => return None,
    })
}

fn read_bits(call: &mut dyn ShimCall, format: FloatFormat) -> Result<u128, Stop> {
    require_defined(call.read_float(format)?)
}

fn read_as_double(call: &mut dyn ShimCall, format: FloatFormat) -> Result<f64, Stop> {
    Ok(f64::from_bits(float::convert(read_bits(call, format)?, format, FloatFormat::Double) as u64))
}

fn from_double(value: f64, format: FloatFormat) -> Value {
    let bits = float::convert(value.to_bits().into(), FloatFormat::Double, format);
    Value::new(if value.is_nan() { float::get_quiet_nan(format) } else { bits }, format.width())
}

fn replace_sign(value: Value, sign: Value, format: FloatFormat) -> Returned {
    Returned::Passed(ArgumentClass::Float(format), value.apply_binary(BinaryOp::Insert(value.width as u8 - 1), sign))
}

fn classify(call: &mut dyn ShimCall, format: FloatFormat, test: fn(bool, FloatClass) -> bool) -> ShimResult {
    let (is_negative, class) = decompose(read_bits(call, format)?, format);
    Ok(Returned::Int(test(is_negative, class).into()))
}

fn compute_sine_and_cosine(call: &mut dyn ShimCall, format: FloatFormat) -> Result<[Value; 2], Stop> {
    call.state().assume("the last digits of the results of `sincos`");
    let angle = read_as_double(call, format)?;
    Ok([angle.sin(), angle.cos()].map(|result| from_double(result, format)))
}

fn split_exponent(call: &mut dyn ShimCall, format: FloatFormat) -> ShimResult {
    let (bits, address, width) = (read_bits(call, format)?, call.read_pointer()?, call.data_layout().int_bits);
    let exponent = match decompose(bits, format).1 {
        FloatClass::Finite { significand: significand @ 1.., exponent } => exponent + significand.ilog2() as i32 + 1,
        _ => 0,
    };
    call.store_integer(address, exponent as u128, width)?;
    Ok(Returned::from_float(float::scale_by_power_of_two(bits, -exponent, format), format))
}

fn split_fraction(call: &mut dyn ShimCall, format: FloatFormat) -> ShimResult {
    let (bits, address, width) = (read_bits(call, format)?, call.read_pointer()?, format.width());
    let ((is_negative, class), value) = (decompose(bits, format), Value::new(bits, width));
    let whole = apply_float(call, FloatOp::RoundToIntegral(Rounding::TowardZero), format, &[value], width);
    call.memory().store(address, whole, AliasClass::Any)?;
    let fraction = match class {
        FloatClass::Infinite => Value::new(0, width),
        _ => apply_float(call, FloatOp::Subtract, format, &[value, whole], width),
    };
    Ok(replace_sign(fraction, Value::new(is_negative.into(), 1), format))
}
