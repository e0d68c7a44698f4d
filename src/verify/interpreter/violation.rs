//! Describes a failed check of a language rule.

use crate::lir::{BinaryOp, Value, Violation, sign_extend};
use crate::verify::machine::{Behavior, Stop};

pub fn describe_violation(violation: Violation, predicate: BinaryOp, left: Value, right: Value) -> Stop {
    let width = left.width;
    let (left, right) = (sign_extend(left.bits, width), sign_extend(right.bits, width));
    let (behavior, description) = match violation {
        Violation::Overflow => {
            let expression = match predicate {
                BinaryOp::SignedSubtractOverflows if left == 0 => format!("-({right})"),
                BinaryOp::SignedSubtractOverflows => format!("{left} - {right}"),
                BinaryOp::SignedMultiplyOverflows => format!("{left} * {right}"),
                _ => format!("{left} + {right}"),
            };
            (Behavior::Overflow, format!("{expression} overflows a signed integer of {width} bits"))
        }
        Violation::DivisionOverflow => (Behavior::Overflow, "the least signed value is divided by -1".to_owned()),
        Violation::DivisionByZero => (Behavior::Division, "division by zero".to_owned()),
        Violation::ShiftCount => (Behavior::Shift, format!("a value of {left} bits is shifted by {right}")),
        Violation::ArrayIndex => (Behavior::Bounds, format!("index {right} is outside an array of {left} elements")),
        Violation::InputRule(description) => (Behavior::Bounds, description.to_owned()),
        Violation::FloatConversion => (
            Behavior::Overflow,
            "a floating-point value is converted to an integer type that cannot hold it".to_owned(),
        ),
    };
    Stop::undefined(behavior, description)
}
