//! Evaluates the right side of an assignment, a condition or an argument.

use super::bits::{BitRange, insert_bits, reinterpret_bits};
use super::context::Context;
use super::emitter::Emitter;
use super::integer::lower_integer_unary;
use super::operator::{apply_binary, apply_unary, compare_values, convert_lanes, select_values, unify_values};
use super::reference::{Usage, evaluate_address, get_bit_range, is_in_memory, read_name, resolve_reference};
use super::rvalue::{Lowered, Rvalue, Scalar, Shape, Unsupported, ValueType, require_type};
use super::scalar::{Comparison, lower_unary};
use super::vector::{concatenate_vectors, lower_vector_code};
use crate::arith::{BinaryOp, IntType, UnaryOp};
use crate::lir::float;
use crate::lir::operation::{FloatFormat, MAX_WIDTH};
use crate::syntax::tree::{Node, NodeKind, TreeCode};

/// GIMPLE nests a constant in a constructor in a comparison in a conditional, and no more.
const MAX_DEPTH: usize = 16;

/// `expected` is the type that the value must have, if that is known. A constant may still come back untyped.
pub fn evaluate(context: &mut Context, node: &Node, expected: Option<ValueType>) -> Lowered<Rvalue> {
    evaluate_nested(context, node, expected, 0)
}

pub fn evaluate_all(context: &mut Context, nodes: &[Node]) -> Lowered<Vec<Rvalue>> {
    nodes.iter().map(|node| evaluate(context, node, None)).collect()
}

fn evaluate_nested(context: &mut Context, node: &Node, expected: Option<ValueType>, depth: usize) -> Lowered<Rvalue> {
    let pointer = context.emitter.pointer_type();
    let make_literal = |scalar, operand| Rvalue { is_literal: true, ..Rvalue::from_scalar(scalar, operand) };
    let mut evaluate_operand = |operand| evaluate_nested(context, operand, None, depth + 1);
    Ok(match (&node.kind, &node.operands[..]) {
        _ if depth > MAX_DEPTH => return Err(Unsupported::new("an expression that is nested too deeply")),
        (NodeKind::Name(name), _) => read_name(context, name, expected)?,
        (NodeKind::Integer { value, .. }, _) => {
            make_literal(Scalar::INTEGER_LITERAL, context.emitter.constant(*value as u128, MAX_WIDTH))
        }
        (NodeKind::Real(text), _) => {
            let bits = parse_real(&mut context.emitter, text)?;
            make_literal(Scalar::REAL_LITERAL, context.emitter.constant(bits, MAX_WIDTH))
        }
        // GCC prints the address of a string without `&`.
        (NodeKind::String, _) => Rvalue::from_scalar(pointer, evaluate_address(context, node)?),
        (NodeKind::AddressOf, [inner]) => Rvalue::from_scalar(pointer, evaluate_address(context, inner)?),
        (kind, [left, right]) if let Some(comparison) = Comparison::from_node_kind(kind) => {
            let operands = [evaluate_operand(left)?, evaluate_operand(right)?];
            compare_values(&mut context.emitter, comparison, operands, expected)?
        }
        (NodeKind::Binary(op), [left, right]) => {
            let operands = [evaluate_operand(left)?, evaluate_operand(right)?];
            apply_binary(&mut context.emitter, *op, operands, expected)?
        }
        (NodeKind::Unary(op), [operand]) => {
            let operand = evaluate_operand(operand)?;
            apply_unary(&mut context.emitter, *op, operand, expected)?
        }
        (NodeKind::Cast(spelling), [operand]) => {
            let operand = evaluate_operand(operand)?;
            let ty = expected.or_else(|| context.accept_value_type(&context.types.find_node_type(node)?, spelling));
            let ty = ty.ok_or_else(|| Unsupported::new(format_args!("a value of type `{spelling}`")))?;
            convert_lanes(&mut context.emitter, &operand, ty.element)
        }
        (NodeKind::Conditional | NodeKind::Other(TreeCode::VecCondExpr), [condition, if_true, if_false]) => {
            let (condition, alternatives) =
                (evaluate_operand(condition)?, [evaluate_operand(if_true)?, evaluate_operand(if_false)?]);
            select_values(&mut context.emitter, &condition, alternatives, expected)?
        }
        (NodeKind::Other(TreeCode::AssertExpr | TreeCode::ParenExpr | TreeCode::ObjTypeRef), [operand, ..]) => {
            evaluate_operand(operand)?
        }
        _ if is_in_memory(context, node)? => {
            resolve_reference(context, node, Usage::for_access(expected))?.load(context, expected)?
        }
        (NodeKind::Other(code), operands) => {
            let values = operands.iter().map(|operand| evaluate_nested(context, operand, None, depth + 1));
            let values = values.collect::<Lowered<Vec<Rvalue>>>()?;
            let expected = expected.or_else(|| context.to_value_type(&context.types.find_node_type(node)?.value));
            apply_tree_code(&mut context.emitter, code, operands, &values, expected)?
        }
        _ => return Err(Unsupported::new("an expression that is not GIMPLE")),
    })
}

/// GCC prints enough digits for the widest format to hold a constant of any format exactly.
fn parse_real(emitter: &mut Emitter, text: &str) -> Lowered<u128> {
    let number = text.trim_suffix("(OVF)");
    if number.ends_with("Nan") {
        emitter.assume("the sign and payload of a NaN");
    }
    let parse = |number| float::parse_literal(number, FloatFormat::Quad);
    let bits = parse(number).or_else(|| parse(number.strip_suffix(['f', 'l'])?));
    bits.ok_or_else(|| Unsupported::new(format_args!("the constant `{text}`")))
}

/// `values` are those of `operands`.
fn apply_tree_code(
    emitter: &mut Emitter,
    code: &TreeCode,
    operands: &[Node],
    values: &[Rvalue],
    expected: Option<ValueType>,
) -> Lowered<Rvalue> {
    use TreeCode::*;
    Ok(match (code, values) {
        (Constructor, _) => {
            let element = find_element_type(values, expected);
            let vector = join_elements(emitter, values, element);
            // The elements that are left out are zero, as in a constant.
            Rvalue {
                is_literal: vector.is_literal || expected.is_some_and(|ty| ty.lane_count() > vector.ty.lane_count()),
                ..vector
            }
        }
        (ComplexExpr | ComplexCst, [_, _]) => {
            let element = find_element_type(values, expected);
            let parts = join_elements(emitter, values, element);
            Rvalue { ty: ValueType { shape: Shape::Complex, ..parts.ty }, ..parts }
        }
        (RealpartExpr | ImagpartExpr, [whole]) => {
            let part = Rvalue::from_scalar(whole.ty.element, whole.get_lane(usize::from(*code == ImagpartExpr))?);
            Rvalue { is_literal: whole.is_literal, ..part }
        }
        (ConjExpr, [operand]) => {
            let [operand] = unify_values(emitter, [operand.clone()], expected)?;
            let imaginary = lower_unary(emitter, UnaryOp::Negate, operand.ty.element, operand.get_lane(1)?)?;
            Rvalue::new(operand.ty, [operand.lanes[0], imaginary])
        }
        (AbsuExpr, [operand]) => {
            let bits = expected.map_or(operand.ty.element, |ty| ty.element).width();
            let operand = convert_lanes(emitter, operand, Scalar::Integer(IntType::signed(bits)));
            let lanes = operand
                .lanes
                .iter()
                .map(|&lane| lower_integer_unary(emitter, UnaryOp::Abs, IntType::signed(bits), lane));
            Rvalue::new(operand.ty.with_element(Scalar::Integer(IntType::unsigned(bits))), lanes)
        }
        (WidenMultPlusExpr | WidenMultMinusExpr, [left, right, addend]) => {
            let product = apply_binary(emitter, BinaryOp::WidenMult, [left.clone(), right.clone()], expected)?;
            let op = if *code == WidenMultPlusExpr { BinaryOp::Plus } else { BinaryOp::Minus };
            apply_binary(emitter, op, [addend.clone(), product], expected)?
        }
        (ViewConvertExpr, [operand]) => {
            let ty = require_type(expected)?;
            let (width, operand) = (ty.lane_count() * ty.lane_stride(), fit_literal(emitter, operand, 8 * ty.size())?);
            reinterpret_bits(emitter, &operand, BitRange { offset: 0, width }, ty)?
        }
        (BitFieldRef, [operand, _, _]) if !operand.is_literal => {
            let range = get_bit_range(&operands[2], &operands[1])?;
            let is_lane = operand.ty.shape != Shape::Scalar && operand.ty.lane_stride() == range.width;
            let own_type = if is_lane {
                operand.ty.element
            } else {
                Scalar::Integer(IntType::unsigned(range.width.min(MAX_WIDTH)))
            };
            let ty = expected.unwrap_or(own_type.into());
            match operand.ty.shape {
                // The precision of an integer may be less than its size, and a big-endian position counts within it.
                Shape::Scalar if ty.shape == Shape::Scalar && operand.ty.element.as_format().is_none() => {
                    let whole = operand.ty.element.width();
                    let shift = range.compute_shift(whole.max(range.offset + range.width), emitter.is_big_endian());
                    let field = emitter.extract(operand.to_scalar()?, shift, range.width);
                    Rvalue::new(ty, [emitter.resize(field, ty.element.width(), ty.element.is_signed())])
                }
                _ => reinterpret_bits(emitter, operand, range, ty)?,
            }
        }
        (BitInsertExpr, [base, field, _]) => {
            let [base] = unify_values(emitter, [base.clone()], expected)?;
            let field = match base.ty.shape {
                Shape::Vector(_) if field.is_literal => convert_lanes(emitter, field, base.ty.element),
                _ if field.is_literal => {
                    return Err(Unsupported::new("`BIT_INSERT_EXPR` of a constant of unknown width"));
                }
                _ => field.clone(),
            };
            let width = if field.ty.shape == Shape::Scalar { field.ty.element.width() } else { 8 * field.ty.size() };
            let offset = get_bit_range(&operands[2], &operands[2]).map_or(0, |range| range.offset);
            insert_bits(emitter, &base, BitRange { offset, width }, &field)?
        }
        _ => lower_vector_code(emitter, code, values, expected)?
            .ok_or_else(|| Unsupported::new(format_args!("`{code}`")))?,
    })
}

/// `None` if all of `elements` are constants.
fn find_element_type(elements: &[Rvalue], expected: Option<ValueType>) -> Option<Scalar> {
    let typed = elements.iter().find(|element| !element.is_literal)?;
    Some(expected.unwrap_or(typed.ty).element)
}

fn join_elements(emitter: &mut Emitter, elements: &[Rvalue], ty: Option<Scalar>) -> Rvalue {
    let element = ty.or(elements.first().map(|first| first.ty.element)).unwrap_or(Scalar::INTEGER_LITERAL);
    let parts: Vec<Rvalue> = elements.iter().map(|part| convert_lanes(emitter, part, element)).collect();
    Rvalue { is_literal: ty.is_none(), ..concatenate_vectors(&parts, element) }
}

/// Gives a constant the type that has `width` bits in all. A typed value is unchanged.
pub fn fit_literal(emitter: &mut Emitter, value: &Rvalue, width: u32) -> Lowered<Rvalue> {
    if !value.is_literal {
        return Ok(value.clone());
    }
    let element = match (width.checked_div(value.ty.lane_count()).unwrap_or(0), value.ty.element.as_format()) {
        (bits @ 1..=MAX_WIDTH, None) => Some(Scalar::Integer(IntType::unsigned(bits))),
        (32, Some(_)) => Some(Scalar::from_format(FloatFormat::Single)),
        (64, Some(_)) => Some(Scalar::from_format(FloatFormat::Double)),
        (bits, _) => {
            emitter.assume("that a wide floating-point constant is a `long double`");
            Scalar::find_long_double(&emitter.target).filter(|scalar| 8 * scalar.size() == bits)
        }
    };
    Ok(convert_lanes(
        emitter,
        value,
        element.ok_or_else(|| Unsupported::new("a constant whose type the dump does not state"))?,
    ))
}
