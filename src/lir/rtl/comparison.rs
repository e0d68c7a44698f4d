//! The comparison codes, on integers and on floating-point values.

use super::modes::Element;
use crate::lir::builder::FunctionBuilder;
use crate::lir::instruction::Operand;
use crate::lir::operation::{BinaryOp, FloatFormat, FloatOp, UnaryOp};
use crate::syntax::rtl::Code;

/// Includes the comparisons that apply only to floating-point values.
pub fn is_comparison(code: &Code) -> bool {
    use Code::*;
    code.is_comparison() || matches!(code, Unordered | Ordered | Uneq | Unlt | Unle | Ungt | Unge | Ltgt)
}

/// Gives one bit, or `None` if `code` does not apply to `element`.
pub fn compare(
    builder: &mut FunctionBuilder,
    code: &Code,
    element: Element,
    left: Operand,
    right: Operand,
) -> Option<Operand> {
    match element {
        Element::Integer(_) => compare_integers(builder, code, left, right),
        Element::Float(format) => compare_floats(builder, code, format, left, right),
    }
}

fn compare_integers(builder: &mut FunctionBuilder, code: &Code, left: Operand, right: Operand) -> Option<Operand> {
    let op = match code {
        Code::Eq => BinaryOp::Equal,
        Code::Ne => BinaryOp::NotEqual,
        Code::Lt | Code::Gt => BinaryOp::SignedLess,
        Code::Le | Code::Ge => BinaryOp::SignedLessEqual,
        Code::Ltu | Code::Gtu => BinaryOp::UnsignedLess,
        Code::Leu | Code::Geu => BinaryOp::UnsignedLessEqual,
        _ => return None,
    };
    let is_swapped = matches!(code, Code::Gt | Code::Ge | Code::Gtu | Code::Geu);
    Some(if is_swapped { builder.binary(op, right, left) } else { builder.binary(op, left, right) })
}

fn compare_floats(
    builder: &mut FunctionBuilder,
    code: &Code,
    format: FloatFormat,
    left: Operand,
    right: Operand,
) -> Option<Operand> {
    use Code::*;
    let mut test = |op, operands: [Operand; 2]| builder.float(op, format, &operands);
    // The second code of each pair is the negation of the first.
    let result = match code {
        Eq | Ne => test(FloatOp::Equal, [left, right]),
        Lt | Unge => test(FloatOp::Less, [left, right]),
        Le | Ungt => test(FloatOp::LessEqual, [left, right]),
        Gt | Unle => test(FloatOp::Less, [right, left]),
        Ge | Unlt => test(FloatOp::LessEqual, [right, left]),
        Unordered | Ordered => test(FloatOp::Unordered, [left, right]),
        Ltgt | Uneq => {
            let (is_less, is_greater) = (test(FloatOp::Less, [left, right]), test(FloatOp::Less, [right, left]));
            builder.binary(BinaryOp::Or, is_less, is_greater)
        }
        _ => return None,
    };
    let is_negated = matches!(code, Ne | Unge | Ungt | Unle | Unlt | Ordered | Uneq);
    Some(if is_negated { builder.unary(UnaryOp::Not, result) } else { result })
}
