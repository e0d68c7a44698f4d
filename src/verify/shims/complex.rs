//! libgcc's complex multiplication and division, such as `__muldc3`. GIMPLE's calls of them are lowered in place.

use super::call::{Returned, Routine, ShimCall, found};
use super::soft_float::apply_float;
use crate::lir::FloatOp::{self, Add, Divide, Multiply, Subtract};
use crate::lir::{FloatFormat, Value, get_mask};

pub fn find(name: &str) -> Option<Routine> {
    let (operation @ ("mul" | "div"), mode) = name.strip_circumfix("__", "c3")?.split_at_checked(3)? else {
        return None;
    };
    let format = match mode {
        "s" => FloatFormat::Single,
        "d" => FloatFormat::Double,
        "x" => FloatFormat::Extended,
        "t" => FloatFormat::Quad,
        _ => return None,
    };
    let compute = if operation == "mul" { multiply } else { divide };
    found(move |call| {
        call.state().assume("the rounding of a complex product or quotient");
        let operands =
            [call.read_float(format)?, call.read_float(format)?, call.read_float(format)?, call.read_float(format)?];
        let mut parts =
            compute(&mut |op, left, right| apply_float(call, op, format, &[left, right], left.width), operands);
        // libgcc then recovers an infinity.
        if parts.iter().all(|&part| is_nan(call, part, format)) {
            parts = [call.state().get_unknown("a complex product or quotient that is not finite", format.width()); 2];
        }
        call.write_complex_result(format, parts).map(|()| Returned::Void)
    })
}

type Apply<'a> = &'a mut dyn FnMut(FloatOp, Value, Value) -> Value;

fn is_nan(call: &mut dyn ShimCall, value: Value, format: FloatFormat) -> bool {
    apply_float(call, FloatOp::Unordered, format, &[value, value], 1).bits == 1
}

fn multiply(apply: Apply, [a, b, c, d]: [Value; 4]) -> [Value; 2] {
    let [ac, bd, ad, bc] = [(a, c), (b, d), (a, d), (b, c)].map(|(left, right)| apply(Multiply, left, right));
    [apply(Subtract, ac, bd), apply(Add, ad, bc)]
}

/// Smith's method, which scales by the larger part of the divisor.
fn divide(apply: Apply, [a, b, c, d]: [Value; 4]) -> [Value; 2] {
    let get_magnitude = |part: Value| part.bits & get_mask(part.width - 1);
    let is_swapped = get_magnitude(c) < get_magnitude(d);
    let [small, large, first, second] = if is_swapped { [c, d, a, b] } else { [d, c, b, a] };
    let ratio = apply(Divide, small, large);
    let [small, first_scaled, second_scaled] = [small, first, second].map(|part| apply(Multiply, part, ratio));
    let imaginary =
        if is_swapped { apply(Subtract, second_scaled, first) } else { apply(Subtract, first, second_scaled) };
    let denominator = apply(Add, small, large);
    [apply(Add, first_scaled, second), imaginary].map(|numerator| apply(Divide, numerator, denominator))
}
