//! The built-in and internal functions whose result depends only on their arguments.

use super::bit_count::{count_bits, update_crc};
use super::complex::{divide_complex, multiply_complex};
use super::emitter::Emitter;
use super::integer::{lower_integer_binary, test_negative};
use super::intrinsic::Builtin;
use super::operator::{apply_binary, apply_unary, compare_values, convert_lanes, select_values, unify_values};
use super::overflow::{ExactOp, lower_checked_arithmetic, lower_saturating_arithmetic};
use super::rvalue::{Lowered, Rvalue, Scalar, Shape, Unsupported, ValueType, require_type};
use super::scalar::{Comparison, convert_scalar, lower_binary, lower_comparison, lower_unary};
use super::vector::widen_half;
use crate::arith::{self, IntType, Rounding};
use crate::lir::float;
use crate::lir::instruction::Operand;
use crate::lir::operation::{BinaryOp, FloatOp, UnaryOp, sign_extend};

/// `expected` is the type of the call's destination, if that is known.
pub fn lower_builtin(
    emitter: &mut Emitter,
    builtin: Builtin,
    arguments: &[Rvalue],
    expected: Option<ValueType>,
) -> Lowered<Rvalue> {
    use Builtin::*;
    let int = Scalar::Integer(IntType::signed(emitter.target.data_layout.int_bits));
    let int_result = expected.unwrap_or(int.into());
    let make_constant =
        |emitter: &mut Emitter, bits, ty: ValueType| Rvalue::new(ty, [emitter.constant(bits, ty.element.width())]);
    Ok(match (builtin, arguments) {
        (Argument(index), _) if index < arguments.len() => arguments[index].clone(),
        (LoopVectorized, _) => make_constant(emitter, 1, int_result),
        (ConstantP, _) => {
            emitter.assume("that `__builtin_constant_p` gives 0 until a pass folds it");
            make_constant(emitter, 0, int_result)
        }
        (Crc { is_reflected }, [crc, data, polynomial]) => {
            let ty = require_type(expected)?;
            if data.is_literal {
                emitter.assume("that a constant passed to `.CRC` has 8 bits");
            }
            let bit_count = if data.is_literal { 8 } else { data.ty.element.width() };
            let [crc, data, polynomial] = [crc, data, polynomial].map(Rvalue::to_scalar);
            let operands = [(crc?, ty.element.width()), (data?, bit_count), (polynomial?, ty.element.width())];
            let operands = operands.map(|(operand, width)| emitter.resize(operand, width, false));
            Rvalue::new(ty, [update_crc(emitter, operands, is_reflected)])
        }
        (MachineAddress, _) => {
            let pointer = emitter.pointer_type();
            Rvalue::from_scalar(pointer, emitter.unknown(pointer.width(), "a return address or a frame address"))
        }
        (Count(count, rank), [operand, at_zero @ ..]) => {
            count_bits(emitter, count, rank, operand, at_zero.first(), int_result)?
        }
        (SwapBytes, [operand]) => {
            let operand = convert_lanes(emitter, operand, require_type(expected)?.element);
            Rvalue::try_from_fn(operand.ty, |index| Ok(emitter.unary(UnaryOp::SwapBytes, operand.lanes[index])))?
        }
        (Unary(op), [operand]) => apply_unary(emitter, op, operand.clone(), expected)?,
        (Binary(op), [left, right]) => apply_binary(emitter, op, [left.clone(), right.clone()], expected)?,
        (WithComplement(op), [left, right]) => {
            let complement = apply_unary(emitter, arith::UnaryOp::BitNot, right.clone(), expected)?;
            apply_binary(emitter, op, [left.clone(), complement], expected)?
        }
        (Checked(_) | Saturating(_) | WithCarry(_), [left, right, carry @ ..]) => {
            lower_exact_arithmetic(emitter, builtin, [left, right], carry.first(), require_type(expected)?)?
        }
        (SaturatingTruncate, [operand]) => {
            let zero = make_constant(emitter, 0, Scalar::BOOL.into());
            lower_exact_arithmetic(emitter, Saturating(ExactOp::Add), [operand, &zero], None, require_type(expected)?)?
        }
        (DivMod, [left, right]) => {
            let [left, right] =
                unify_values(emitter, [left.clone(), right.clone()], expected.map(|ty| ty.element.into()))?;
            let (part, left, right) = (left.ty.element, left.to_scalar()?, right.to_scalar()?);
            let ops = [arith::BinaryOp::Div(Rounding::Trunc), arith::BinaryOp::Mod(Rounding::Trunc)];
            Rvalue::try_from_fn(make_complex_type(part), |index| lower_binary(emitter, ops[index], part, left, right))?
        }
        (Average { .. } | AbsoluteDifference | CopySign | XorSign | AddSub, [left, right]) => {
            let [left, right] = unify_values(emitter, [left.clone(), right.clone()], expected)?;
            Rvalue::try_from_fn(left.ty, |index| {
                combine_lanes(emitter, builtin, left.ty.element, index, left.lanes[index], right.get_lane(index)?)
            })?
        }
        (Spaceship, [left, right, ..]) => {
            compare_three_ways(emitter, [left.clone(), right.clone()], int_result.element)?
        }
        (Float(op), [first, ..]) => {
            let ty = expected.unwrap_or(first.ty);
            apply_float_function(emitter, op, arguments, ty)?
        }
        (FusedMultiplyAdd { negates_product, negates_addend }, [left, right, addend]) => {
            if emitter.semantics.is_none_or(|semantics| semantics.may_contract_float) {
                emitter.assume("that fusing a multiplication and an addition does not change the result");
            }
            let mut operands = unify_values(emitter, [left.clone(), right.clone(), addend.clone()], expected)?;
            for index in [(0, negates_product), (2, negates_addend)]
                .into_iter()
                .filter_map(|(index, is_negated)| is_negated.then_some(index))
            {
                operands[index] = apply_unary(emitter, arith::UnaryOp::Negate, operands[index].clone(), None)?;
            }
            apply_float_function(emitter, FloatOp::FusedMultiplyAdd, &operands, operands[0].ty)?
        }
        (SignBit | IsNan | IsInfinite | IsFinite | RoundToInteger(_), [operand]) => {
            Rvalue::try_from_fn(int_result, |index| {
                classify_float(emitter, builtin, operand.ty.element, operand.get_lane(index)?, int_result.element)
            })?
        }
        (Complex(op), [a, b, c, d]) => {
            let part = require_type(expected)?.element;
            let [a, b, c, d] = [a, b, c, d].map(|value| convert_lanes(emitter, value, part).to_scalar());
            let lower = if op == arith::BinaryOp::Mult { multiply_complex } else { divide_complex };
            Rvalue::new(make_complex_type(part), lower(emitter, part, [a?, b?], [c?, d?])?)
        }
        (Reduce(op), [.., vector]) => {
            let element = expected.map_or(vector.ty.element, |ty| ty.element);
            let operands: Vec<Rvalue> =
                arguments.iter().map(|argument| convert_lanes(emitter, argument, element)).collect();
            let mut lanes = operands.iter().flat_map(|operand| operand.lanes.iter().copied());
            let first = lanes.next().ok_or_else(|| Unsupported::new("a reduction of no lanes"))?;
            Rvalue::from_scalar(
                element,
                lanes.try_fold(first, |total, lane| lower_binary(emitter, op, element, total, lane))?,
            )
        }
        (Widen(half, op), _) => widen_half(emitter, half, Some(op), arguments, require_type(expected)?)?,
        (CompareAndSelect, [left, right, if_true, if_false, code]) => {
            let code = get_constant_argument(emitter, code)?;
            let comparison = decode_comparison(emitter, code)?;
            let mask = compare_values(emitter, comparison, [left.clone(), right.clone()], None)?;
            select_values(emitter, &mask, [if_true.clone(), if_false.clone()], expected)?
        }
        (Select, [mask, if_true, if_false]) => {
            select_values(emitter, mask, [if_true.clone(), if_false.clone()], expected)?
        }
        (SetLane, [vector, element, position]) => {
            let [vector] = unify_values(emitter, [vector.clone()], expected)?;
            let (element, position) =
                (convert_lanes(emitter, element, vector.ty.element).to_scalar()?, position.to_scalar()?);
            Rvalue::try_from_fn(vector.ty, |index| {
                Ok(select_at(emitter, position, index, element, vector.lanes[index]))
            })?
        }
        (ExtractLane, [vector, position]) => {
            let (position, undefined) = (position.to_scalar()?, emitter.add_variable(vector.ty.element.width()));
            let lanes = vector.lanes.iter().enumerate();
            let element =
                lanes.fold(undefined, |other, (index, &lane)| select_at(emitter, position, index, lane, other));
            Rvalue { is_literal: vector.is_literal, ..Rvalue::from_scalar(vector.ty.element, element) }
        }
        (ConvertLanes, [vector]) => convert_lanes(emitter, vector, require_type(expected)?.element),
        _ => return Err(Unsupported::new("a built-in function with the wrong number of arguments")),
    })
}

pub fn get_constant_argument(emitter: &Emitter, argument: &Rvalue) -> Lowered<u128> {
    let constant = emitter.get_constant(argument.to_scalar()?);
    constant.ok_or_else(|| Unsupported::new("a variable where a built-in function takes a constant"))
}

fn make_complex_type(element: Scalar) -> ValueType {
    ValueType { element, shape: Shape::Complex }
}

fn select_at(emitter: &mut Emitter, position: Operand, index: usize, if_equal: Operand, otherwise: Operand) -> Operand {
    let is_equal = emitter.binary_with_constant(BinaryOp::Equal, position, index as u128);
    emitter.select(is_equal, if_equal, otherwise)
}

/// `.VCOND` takes the number of a tree code, which differs between releases.
fn decode_comparison(emitter: &mut Emitter, code: u128) -> Lowered<Comparison> {
    use Comparison::*;
    use arith::BinaryOp::{Eq, Ge, Gt, Le, Lt, Ne};
    let less_code = match emitter.gcc_release {
        Some(12) => 108,
        Some(14) => 109,
        release => {
            emitter.assume("the numbering of tree codes in `.VCOND`");
            if release > Some(14) { 109 } else { 108 }
        }
    };
    let ordered = [Plain(Lt), Plain(Le), Plain(Gt), Plain(Ge), LessOrGreater, Plain(Eq), Plain(Ne)];
    let unordered = [Unordered, Ordered, Negated(Ge), Negated(Gt), Negated(Le), Negated(Lt), UnorderedOrEqual];
    let comparison = ordered.into_iter().chain(unordered).zip(less_code..).find(|&(_, number)| number == code);
    comparison.map(|(comparison, _)| comparison).ok_or_else(|| Unsupported::new("`.VCOND` with an unknown comparison"))
}

/// A constant has its mathematical value, in the narrowest type that holds it.
fn get_exact_operand(emitter: &mut Emitter, value: &Rvalue, index: usize) -> Lowered<(Operand, IntType)> {
    let (lane, ty) = (value.get_lane(index)?, value.ty.element.to_int_type()?);
    let Some(number) = emitter.get_constant(lane).filter(|_| value.is_literal).map(|bits| sign_extend(bits, ty.bits))
    else {
        return Ok((lane, ty));
    };
    let magnitude_bits = 128 - if number < 0 { !number } else { number }.leading_zeros();
    let ty = IntType { bits: (magnitude_bits + u32::from(number < 0)).max(1), signed: number < 0 };
    Ok((emitter.constant(number as u128, ty.bits), ty))
}

fn lower_exact_arithmetic(
    emitter: &mut Emitter,
    builtin: Builtin,
    [left, right]: [&Rvalue; 2],
    carry: Option<&Rvalue>,
    ty: ValueType,
) -> Lowered<Rvalue> {
    let int_type = ty.element.to_int_type()?;
    if int_type.bits == 128 && !int_type.signed && [left, right].iter().any(|operand| operand.is_literal) {
        emitter.assume("the sign of a 128-bit constant");
    }
    let get_operands = |emitter: &mut Emitter, index| {
        Ok([get_exact_operand(emitter, left, index)?, get_exact_operand(emitter, right, index)?])
    };
    let (Builtin::Checked(op) | Builtin::WithCarry(op) | Builtin::Saturating(op)) = builtin else {
        return Err(Unsupported::new("exact arithmetic without an operator"));
    };
    if builtin == Builtin::Saturating(op) {
        return Rvalue::try_from_fn(ty, |index| {
            let operands = get_operands(emitter, index)?;
            Ok(lower_saturating_arithmetic(emitter, op, operands, int_type))
        });
    }
    let operands = get_operands(emitter, 0)?;
    let mut result = lower_checked_arithmetic(emitter, op, operands, int_type);
    if let Some(carry) = carry {
        let (operands, first_overflows) =
            ([(result.wrapped, int_type), get_exact_operand(emitter, carry, 0)?], result.overflows);
        result = lower_checked_arithmetic(emitter, op, operands, int_type);
        result.overflows = emitter.binary(BinaryOp::Or, first_overflows, result.overflows);
    }
    Ok(Rvalue::new(
        make_complex_type(ty.element),
        [result.wrapped, emitter.resize(result.overflows, int_type.bits, false)],
    ))
}

fn combine_lanes(
    emitter: &mut Emitter,
    builtin: Builtin,
    scalar: Scalar,
    index: usize,
    left: Operand,
    right: Operand,
) -> Lowered<Operand> {
    use arith::BinaryOp::{BitAnd, BitOr, BitXor, Max, Min, Minus, Plus, ShiftRight};
    let ty = IntType { bits: scalar.width(), signed: scalar.is_signed() };
    let [one, sign_bit] = [1, 1 << (ty.bits - 1)].map(|bits| emitter.constant(bits, ty.bits));
    if builtin == Builtin::AddSub {
        return lower_binary(emitter, if index.is_multiple_of(2) { Minus } else { Plus }, scalar, left, right);
    }
    let mut apply = |op, left, right| lower_integer_binary(emitter, op, ty, left, right);
    let (op, first, second) = match builtin {
        Builtin::Average { rounds_up } => {
            let differences = apply(BitXor, left, right);
            let half = apply(ShiftRight, differences, one);
            if rounds_up { (Minus, apply(BitOr, left, right), half) } else { (Plus, apply(BitAnd, left, right), half) }
        }
        Builtin::AbsoluteDifference => (Minus, apply(Max, left, right), apply(Min, left, right)),
        _ => {
            let flips = if builtin == Builtin::CopySign { apply(BitXor, left, right) } else { right };
            (BitXor, left, apply(BitAnd, flips, sign_bit))
        }
    };
    Ok(apply(op, first, second))
}

/// Gives -1, 0 or 1. Releases differ in the result for a NaN.
fn compare_three_ways(emitter: &mut Emitter, operands: [Rvalue; 2], result: Scalar) -> Lowered<Rvalue> {
    let [left, right] = unify_values(emitter, operands, None)?;
    let mut ordering = emitter.unknown(result.width(), "`.SPACESHIP` of a NaN");
    for (op, value) in [(arith::BinaryOp::Lt, u128::MAX), (arith::BinaryOp::Eq, 0), (arith::BinaryOp::Gt, 1)] {
        let holds = lower_binary(emitter, op, left.ty.element, left.to_scalar()?, right.to_scalar()?)?;
        let value = emitter.constant(value, result.width());
        ordering = emitter.select(holds, value, ordering);
    }
    Ok(Rvalue::from_scalar(result, ordering))
}

fn apply_float_function(emitter: &mut Emitter, op: FloatOp, arguments: &[Rvalue], ty: ValueType) -> Lowered<Rvalue> {
    let arity = match op {
        FloatOp::FusedMultiplyAdd => 3,
        FloatOp::Minimum | FloatOp::Maximum => 2,
        _ => 1,
    };
    if arguments.len() != arity {
        return Err(Unsupported::new("a mathematical function with the wrong number of arguments"));
    }
    let format = ty.element.to_format()?;
    let arguments: Vec<Rvalue> =
        arguments.iter().map(|argument| convert_lanes(emitter, argument, ty.element)).collect();
    Rvalue::try_from_fn(ty, |index| {
        let operands: Vec<Operand> =
            arguments.iter().map(|argument| argument.get_lane(index)).collect::<Lowered<_>>()?;
        Ok(emitter.float(op, format, &operands))
    })
}

/// For the functions from a floating type to an integer.
fn classify_float(
    emitter: &mut Emitter,
    builtin: Builtin,
    scalar: Scalar,
    operand: Operand,
    result: Scalar,
) -> Lowered<Operand> {
    let format = scalar.to_format()?;
    let magnitude = lower_unary(emitter, arith::UnaryOp::Abs, scalar, operand)?;
    let infinity = emitter.constant(float::get_infinity(format), format.width());
    let truth = match builtin {
        Builtin::RoundToInteger(rounding) => {
            let whole = emitter.float(FloatOp::RoundToIntegral(rounding), format, &[operand]);
            return Ok(emitter.float_to_integer(format, whole, result.width(), true));
        }
        Builtin::SignBit => test_negative(emitter, IntType::signed(format.width()), operand),
        Builtin::IsNan => lower_comparison(emitter, Comparison::Unordered, scalar, operand, operand)?,
        Builtin::IsInfinite => emitter.float(FloatOp::Equal, format, &[magnitude, infinity]),
        _ => emitter.float(FloatOp::Less, format, &[magnitude, infinity]),
    };
    // Both say only that the result is not zero, and targets differ in its value.
    if matches!(builtin, Builtin::SignBit | Builtin::IsInfinite) {
        emitter.emit_if(truth, |emitter| emitter.assume("that `signbit` and `isinf` give 1 for true"));
    }
    Ok(convert_scalar(emitter, truth, Scalar::BOOL, result))
}
