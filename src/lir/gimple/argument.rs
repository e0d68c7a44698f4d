//! The values that calls pass and functions return.
//!
//! A dump prints no type for a constant. The receiver converts a scalar to its own type, so any type that holds the
//! value will do, except for a variadic argument, whose size decides where the next one is.

use compact_str::CompactString;
use itertools::Itertools;

use super::context::Context;
use super::emitter::Emitter;
use super::expression::{evaluate, fit_literal};
use super::memory::spill_value;
use super::operator::{coerce_value, convert_lanes};
use super::reference::{Usage, is_in_memory, resolve_reference};
use super::rvalue::{Lowered, Rvalue, Scalar, Shape, Unsupported};
use super::signature::find_callee_signature;
use crate::arith::IntType;
use crate::cache::{self, ByteSize};
use crate::database::Unit;
use crate::lir::float;
use crate::lir::instruction::{Argument, ArgumentClass};
use crate::lir::operation::FloatFormat;
use crate::syntax::raw::{RawGraph, RawNode};
use crate::syntax::tree::{Node, TreeCode};
use crate::target::VariadicArguments;
use crate::types::{Integer, Type};

/// What a call names.
#[derive(Clone, Copy)]
pub enum CalleeName<'n> {
    /// A function of the unit, by its symbol.
    Defined(&'n str),
    External(&'n str),
    Indirect,
}

/// Returns the arguments, and their [`typed_argument_count`](crate::lir::Call::typed_argument_count).
pub fn lower_arguments(context: &mut Context, callee: CalleeName, nodes: &[Node]) -> Lowered<(Box<[Argument]>, usize)> {
    let (unit, types) = (context.body.function().unit(), context.body.program().types());
    let prototype = if let CalleeName::External(name) = callee { types.find_parameter_types(name) } else { None };
    let lower = |(index, node): (usize, &Node)| {
        pass_value(context, node, |context, literal| {
            let CalleeName::Defined(callee) = callee else {
                return prototype?
                    .get(index)
                    .filter(|ty| is_scalar_match(literal, ty))
                    .cloned()
                    .map(LiteralType::Declared);
            };
            if let Some((_, ty)) = find_callee_signature(unit, callee)?.parameters.get(index) {
                return (literal.ty.shape != Shape::Scalar).then(|| LiteralType::Declared(ty.clone()));
            }
            let width = find_variadic_width(unit, callee, nodes, index);
            if width.is_none() {
                context.emitter.assume(format_args!("the type of a constant that is passed to `{callee}`"));
            }
            width.map(LiteralType::Width)
        })
    };
    let arguments: Box<[Argument]> = nodes.iter().enumerate().map(lower).try_collect()?;
    // Without a prototype, any argument may be variadic, and a constant may have any width.
    let variadic_rule = context.emitter.target.to_word_layout().get_calling_convention().variadic_arguments;
    let is_typed = |(index, argument): &(usize, &Argument)| match (argument.class, prototype) {
        (ArgumentClass::Aggregate { .. }, _) => false,
        (_, Some(parameters)) if *index < parameters.len() => !parameters[*index].is_unknown(),
        (class, _) => {
            matches!(class, ArgumentClass::Integer { .. })
                && variadic_rule != VariadicArguments::OnStack
                && context.emitter.get_constant(argument.operand).is_none()
        }
    };
    let typed_count = arguments.iter().enumerate().take_while(is_typed).count();
    Ok((arguments, typed_count))
}

fn is_scalar_match(literal: &Rvalue, ty: &Type) -> bool {
    literal.ty.shape == Shape::Scalar && literal.ty.element.as_format().is_some() == ty.is_real()
}

pub fn lower_result(context: &mut Context, node: &Node) -> Lowered<Argument> {
    pass_value(context, node, |context, literal| {
        let ty = context.types.find_result_type()?.value;
        (context.to_value_type(&ty).is_some() || literal.ty.shape != Shape::Scalar).then_some(LiteralType::Declared(ty))
    })
}

/// What is known of a constant's type.
enum LiteralType {
    Declared(Type),
    Width(u32),
}

fn pass_value(
    context: &mut Context,
    node: &Node,
    find_literal_type: impl FnOnce(&mut Context, &Rvalue) -> Option<LiteralType>,
) -> Lowered<Argument> {
    if node.has_code(TreeCode::WithSizeExpr) {
        return Err(Unsupported::new("an argument of variable size"));
    }
    let value = if is_in_memory(context, node)? {
        let lvalue = resolve_reference(context, node, Usage::default())?;
        let ty = lvalue.ty.as_ref().map(|ty| &ty.value);
        if lvalue.has_alias_type || ty.is_none_or(|ty| Scalar::from_type(ty, &context.emitter.target).is_none()) {
            let (size, operand) =
                (lvalue.require_size(context)?, lvalue.location.compute_address(&mut context.emitter)?);
            return Ok(Argument { operand, class: context.classify_aggregate(ty, size) });
        }
        lvalue.load(context, None)?
    } else {
        evaluate(context, node, None)?
    };
    let value = match value.is_literal.then(|| find_literal_type(context, &value)).flatten() {
        Some(LiteralType::Declared(ty)) if let Some(ty) = context.to_value_type(&ty) => {
            coerce_value(&mut context.emitter, value, ty)?
        }
        // `{}` is a record of zeros.
        Some(LiteralType::Declared(ty)) if let (true, Some(size)) = (value.lanes.is_empty(), ty.size()) => {
            let operand = context.emitter.allocate_in_entry("", size);
            context.emitter.fill_memory(operand, Some(0), size);
            return Ok(Argument { operand, class: context.classify_aggregate(Some(&ty), size) });
        }
        Some(LiteralType::Width(width))
            if value.ty.shape != Shape::Scalar || value.ty.element.as_format().is_some() =>
        {
            fit_literal(&mut context.emitter, &value, width)?
        }
        Some(LiteralType::Width(width @ 1..=128)) => {
            convert_lanes(&mut context.emitter, &value, Scalar::Integer(IntType::signed(width)))
        }
        _ if value.is_literal => narrow_literal(&mut context.emitter, &value)?,
        _ => value,
    };
    Ok(match value.ty.shape {
        Shape::Scalar => Argument { operand: value.lanes[0], class: value.ty.element.to_argument_class() },
        _ => Argument {
            operand: spill_value(&mut context.emitter, &value)?,
            class: ArgumentClass::Aggregate { size: value.ty.size(), alignment: value.ty.alignment() },
        },
    })
}

/// Gives a scalar constant the first promoted type that holds it.
fn narrow_literal(emitter: &mut Emitter, literal: &Rvalue) -> Lowered<Rvalue> {
    let unknown = || Unsupported::new("a vector or complex constant whose type the dump does not state");
    let bits = literal.to_scalar().ok().and_then(|operand| emitter.get_constant(operand)).ok_or_else(unknown)?;
    let scalar = match literal.ty.element.as_format() {
        Some(format) => {
            let is_exact =
                float::convert(float::convert(bits, format, FloatFormat::Double), FloatFormat::Double, format) == bits;
            is_exact.then_some(Scalar::from_format(FloatFormat::Double))
        }
        None => {
            let widths = [emitter.target.data_layout.int_bits, 32, 64].into_iter();
            let mut types = widths.flat_map(|bits| [IntType::signed(bits), IntType::unsigned(bits)]);
            types.find(|ty| ty.extend(bits) == bits as i128).map(Scalar::Integer)
        }
    };
    Ok(convert_lanes(emitter, literal, scalar.unwrap_or(literal.ty.element)))
}

/// The arguments of each call of one function in the source.
struct SourceCalls(Vec<Vec<SourceArgument>>);

struct SourceArgument {
    width: Option<u32>,
    constant: Option<i128>,
    /// The visible characters of a string constant, such as the format that tells two calls apart.
    string: Option<Vec<u8>>,
}

impl SourceArgument {
    fn may_become(&self, node: &Node) -> bool {
        let strings = self.string.as_ref().zip(node.as_string());
        (self.constant.is_none() || self.constant == node.as_integer())
            && strings.is_none_or(|(source, bytes)| *source == list_visible_bytes(bytes))
    }
}

/// Raw GENERIC prints a string unescaped, up to its first NUL.
fn list_visible_bytes(string: &[u8]) -> Vec<u8> {
    string.iter().copied().take_while(|&byte| byte != 0).filter(u8::is_ascii_graphic).collect()
}

/// Raw GENERIC has the type of every argument. Optimization makes arguments constant, but never changes a constant one.
fn find_variadic_width(unit: &Unit, callee: &str, arguments: &[Node], index: usize) -> Option<u32> {
    let name: CompactString = unit.find_function(callee)?.name().split('.').next()?.into();
    let calls = cache::get_or_build(unit.to_cache_key(&name), || read_source_calls(unit, &name))?;
    let is_compatible = |(source, node): (&SourceArgument, &Node)| source.may_become(node);
    let matching =
        calls.0.iter().filter(|call| call.len() == arguments.len() && call.iter().zip(arguments).all(is_compatible));
    matching.map(|call| call[index].width).all_equal_value().ok()?
}

fn read_source_calls(unit: &Unit, callee: &str) -> Option<SourceCalls> {
    let (pass, mut calls) = (unit.find_raw_generic()?, Vec::new());
    let dumps = unit.functions().into_iter().filter_map(|function| function.get_dump(pass));
    for dump in dumps.filter(|dump| dump.text.contains(callee)) {
        let Some(graph) = RawGraph::from_dump(&dump) else { continue };
        let find_callee = |call| graph.get_name(graph.get_child(graph.get_child(call, "fn")?, "op 0")?);
        let describe = |argument: &RawNode| {
            let size = graph.get_child(argument, "type").and_then(|ty| graph.get_integer(graph.get_child(ty, "size")?));
            let is_wrapper = |node: &&RawNode| matches!(node.code.as_str(), "nop_expr" | "addr_expr");
            let mut chain = std::iter::successors(Some(argument), |node| graph.get_child(node, "op 0")).take(3);
            let string = chain.find(|node| !is_wrapper(node)).and_then(|node| node.get_text("strg"));
            SourceArgument {
                width: size.and_then(|size| size.try_into().ok()),
                constant: graph.get_integer(argument),
                string: string.map(|string| list_visible_bytes(string.as_bytes())),
            }
        };
        for call in graph.iter_nodes().filter(|&node| node.code == "call_expr" && find_callee(node) == Some(callee)) {
            calls.push(graph.get_operands(call).into_iter().skip(1).map(describe).collect());
        }
    }
    Some(SourceCalls(calls))
}

impl ByteSize for SourceCalls {
    fn byte_size(&self) -> usize {
        self.0.iter().map(|call| size_of_val(&call[..])).sum()
    }
}

/// The type of a `va_arg` whose result is unused, which GIMPLE does not print. Raw GENERIC has no positions, so this is
/// known only if every `va_arg` of the function takes a scalar of one size.
pub fn find_skipped_argument_type(context: &Context) -> Option<Type> {
    let (function, layout) = (context.body.function(), context.emitter.target.data_layout);
    let dump = function.get_dump(function.unit().find_raw_generic()?)?;
    let graph = RawGraph::from_dump(&dump)?;
    let find_width = |node: &RawNode| {
        let ty = graph
            .get_child(node, "type")
            .filter(|ty| matches!(ty.get_tree_code(), TreeCode::PointerType) || graph.to_int_type(ty).is_some())?;
        u32::try_from(graph.get_integer(graph.get_child(ty, "size")?)?).ok().filter(|bits| (1..=128).contains(bits))
    };
    let widths = graph.iter_nodes().filter(|node| node.get_tree_code() == TreeCode::VaArgExpr).map(find_width);
    let width = widths.into_iter().all_equal_value().ok()??;
    Some(Integer::from_precision(IntType::unsigned(width), layout).into())
}
