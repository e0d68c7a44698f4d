//! Prints a GIMPLE operand as C, with each temporary replaced by its definition.

use itertools::Itertools;

use crate::arith::{BinaryOp, UnaryOp};
use crate::findings::statements::{find_accessed_pointer, find_variable_name};
use crate::ir::Body;
use crate::syntax::tree::{Node, NodeKind};

/// How many definitions deep a temporary is expanded.
const MAX_DEPTH: u32 = 5;
const ELIDED: &str = "…";

pub fn format_expression(body: &Body, node: &Node) -> String {
    format_node(body, node, MAX_DEPTH, false)
}

/// The value that a statement assigns to the SSA name `node`, with that statement.
pub fn find_defining_value<'b>(body: &'b Body, node: &Node) -> Option<(usize, &'b Node)> {
    let item_id = body.symbols().find_definition(body.symbols().as_ssa_name(node)?)?;
    Some((item_id, body.dump().get_statement(item_id)?.as_assignment()?.1))
}

fn format_node(body: &Body, node: &Node, depth: u32, is_operand: bool) -> String {
    let format_operand = |operand| format_node(body, operand, depth, true);
    match (&node.kind, &node.operands[..]) {
        (NodeKind::Integer { value, .. }, _) => value.to_string(),
        (NodeKind::Name(name), _) if body.symbols().as_ssa_name(node).is_none() => name.to_string(),
        (NodeKind::Name(name), _) => match (find_variable_name(body, name.as_str()), find_defining_value(body, node)) {
            (Some(variable), _) => variable.to_owned(),
            (None, Some((_, value))) if depth > 0 => format_node(body, value, depth - 1, is_operand),
            (None, _) => ELIDED.into(),
        },
        // Most conversions are implicit in the source.
        (NodeKind::Cast(_), [operand]) => format_node(body, operand, depth, is_operand),
        (NodeKind::Binary(BinaryOp::Ne), [flag, zero])
            if zero.as_integer() == Some(0) && is_condition(body, flag, depth) =>
        {
            format_node(body, flag, depth, is_operand)
        }
        (NodeKind::Binary(op @ (BinaryOp::Min | BinaryOp::Max)), [left, right]) => {
            format!("{}({}, {})", op.tree_code().trim_suffix("_expr"), format_operand(left), format_operand(right))
        }
        (NodeKind::Binary(op), [left, right]) => {
            // Only a bitwise operator binds less tightly than a comparison.
            let is_bitwise = |side| {
                let value = find_defining_value(body, side).map(|(_, value)| &value.kind);
                !matches!(value, Some(NodeKind::Binary(BinaryOp::Plus | BinaryOp::Minus | BinaryOp::Mult)))
            };
            let [left, right] =
                [left, right].map(|side| format_node(body, side, depth, !op.is_comparison() || is_bitwise(side)));
            let text = format!("{left} {} {right}", op.symbol().trim_suffix("[ex]"));
            if is_operand { format!("({text})") } else { text }
        }
        (NodeKind::Unary(UnaryOp::Abs), [operand]) => format!("abs({})", format_node(body, operand, depth, false)),
        (NodeKind::Unary(op), [operand]) => format!("{}{}", op.symbol(), format_operand(operand)),
        (NodeKind::AddressOf, [operand]) => format!("&{}", format_operand(operand)),
        (NodeKind::Index, [array, index]) => {
            format!("{}[{}]", format_operand(array), format_node(body, index, depth, false))
        }
        (NodeKind::Field(field), [record]) => match format_operand(record) {
            text if text.starts_with('*') => format!("{}->{field}", &text[1..]),
            text => format!("{text}.{field}"),
        },
        (NodeKind::Dereference | NodeKind::Memory(_), _) => {
            let has_offset = node.walk().any(|inner| matches!(inner.kind, NodeKind::Binary(_)));
            match find_accessed_pointer(node).map_or(ELIDED.into(), format_operand) {
                pointer if let Ok(address) = pointer.parse::<u64>() => format!("*{address:#x}"),
                pointer if has_offset => format!("{}[{ELIDED}]", pointer.trim_prefix('&')),
                pointer => pointer.strip_prefix('&').map_or_else(|| format!("*{pointer}"), str::to_owned),
            }
        }
        (NodeKind::Call, [callee, first, ..]) if callee.as_name() == Some("__builtin_expect") => {
            format_node(body, first, depth, is_operand)
        }
        (NodeKind::Call, [callee, arguments @ ..]) => {
            let arguments = arguments.iter().map(|argument| format_node(body, argument, 0, false));
            format!("{}({})", format_operand(callee).trim_prefix("__builtin_"), arguments.format(", "))
        }
        _ => ELIDED.into(),
    }
}

/// Whether `node` is a temporary that holds the result of comparisons.
fn is_condition(body: &Body, node: &Node, depth: u32) -> bool {
    let is_temporary = depth > 0 && node.as_name().is_some_and(|name| body.symbols().is_temporary(name));
    let Some((_, value)) = is_temporary.then(|| find_defining_value(body, node)).flatten() else { return false };
    match (&value.kind, &value.operands[..]) {
        (NodeKind::Binary(BinaryOp::BitAnd | BinaryOp::BitOr) | NodeKind::Cast(_), [operand, ..])
        | (NodeKind::Call, [_, operand, _]) => is_condition(body, operand, depth - 1),
        (NodeKind::Binary(op), _) => op.is_comparison(),
        _ => false,
    }
}
