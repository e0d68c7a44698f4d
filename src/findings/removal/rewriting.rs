//! Finds the assumption behind a test that is constant for every input only as the front end rewrote it.
//!
//! The front end turns signed `a + b < a` into `b < 0`, and `x + 1 < 0` into `x < -1`. No dump has the addition.

use itertools::Itertools;

use super::conditions::{Comparison, find_condition};
use super::expression::{find_defining_value, format_expression};
use super::interval::Interval;
use super::ranges::compute_interval;
use crate::arith::{BinaryOp, IntType, UnaryOp};
use crate::correlate::SourceDefinition;
use crate::findings::statements::find_variable_name;
use crate::ir::Body;
use crate::syntax::tree::{Node, NodeKind, StatementKind, parse_statement};
use crate::syntax::words::iter_words;
use crate::text::Location;

pub enum Rewriting {
    /// The source has the test as it is, or arithmetic that cannot overflow.
    Harmless,
    /// Holds the arithmetic of the source.
    AssumesNoOverflow(String),
    Unknown,
}

/// Compares the test `item_id` with the source at `location`, or without one with the whole function.
pub fn find_rewriting(
    definition: &SourceDefinition,
    body: &Body,
    item_id: usize,
    location: Option<&Location>,
) -> Rewriting {
    let Some(condition) = find_condition(body, item_id) else { return Rewriting::Unknown };
    let is_sum = |operand| find_defining_value(body, operand).is_some_and(|(_, value)| is_arithmetic(value));
    let is_temporary = |operand: &Node| operand.as_name().is_some_and(|name| body.symbols().is_temporary(name));
    if condition.operands.iter().any(|operand| is_temporary(operand) && is_sum(operand)) {
        return Rewriting::Harmless;
    }
    let subject = format_expression(body, condition);
    let names =
        iter_words(&subject).filter(|word| !word.starts_with(|first: char| first.is_ascii_digit() || first == '-'));
    let search = RewritingSearch { body, item_id, condition, names: names.collect() };
    let line = location.map(|location| Location { column: None, ..location.clone() });
    let statements = line.map_or(0..definition.statements.len(), |line| definition.find_statements_at(&line));
    let is_macro = |(name, next): (&str, &str)| {
        next == "(" && name.contains(char::is_uppercase) && !name.contains(char::is_lowercase)
    };
    let rewritings = statements.filter_map(|index| {
        let text = &definition.source.text()[definition.get_span(index)];
        let tokens = definition.iter_token_texts(index).collect_vec();
        if text.contains(&subject) || !tokens.iter().any(|token| search.names.contains(token)) {
            return None;
        }
        let has_arithmetic = tokens.iter().any(|token| ["+", "-", "*"].contains(token));
        let has_comparison = tokens.iter().any(|token| ["<", "<=", ">", ">="].contains(token));
        match has_arithmetic && has_comparison {
            true => Some(search.examine_statement(text.trim_prefix("if").trim_prefix("while").trim_prefix("return"))),
            false => tokens.into_iter().tuple_windows().any(is_macro).then_some(Rewriting::Unknown),
        }
    });
    rewritings.into_iter().find(|rewriting| !matches!(rewriting, Rewriting::Harmless)).unwrap_or(Rewriting::Harmless)
}

pub fn is_arithmetic(node: &Node) -> bool {
    matches!(
        node.kind,
        NodeKind::Binary(BinaryOp::Plus | BinaryOp::Minus | BinaryOp::Mult) | NodeKind::Unary(UnaryOp::Negate)
    )
}

struct RewritingSearch<'b> {
    body: &'b Body,
    item_id: usize,
    condition: &'b Node,
    /// The identifiers of the test.
    names: Vec<&'b str>,
}

impl RewritingSearch<'_> {
    fn examine_statement(&self, expression: &str) -> Rewriting {
        let text = format!("{};", expression.trim());
        let Ok(StatementKind::Expression(root)) = parse_statement(&text).map(|statement| statement.kind) else {
            return Rewriting::Unknown;
        };
        let operands = root.walk().filter_map(Comparison::from_node).flat_map(|it| [it.left, it.right]);
        let is_tested = |node: &&Node| iter_words(&text[node.span.range()]).any(|word| self.names.contains(&word));
        for arithmetic in operands.filter(|operand| is_arithmetic(operand)).filter(is_tested) {
            match self.evaluate(arithmetic) {
                Some((interval, ty)) if !ty.signed || Interval::from_type(ty).contains(interval) => {}
                Some(_) => return Rewriting::AssumesNoOverflow(text[arithmetic.span.range()].to_owned()),
                None => return Rewriting::Unknown,
            }
        }
        Rewriting::Harmless
    }

    /// The exact values of a source expression, and its type after the usual arithmetic conversions.
    fn evaluate(&self, node: &Node) -> Option<(Interval, IntType)> {
        let int = IntType::signed(self.body.program().target().data_layout.int_bits);
        match (&node.kind, &node.operands[..]) {
            (NodeKind::Integer { value, .. }, _) => Some((Interval::from_constant(*value), int)),
            (NodeKind::Binary(op), [left, right]) => {
                let ((left, left_type), (right, right_type)) = (self.evaluate(left)?, self.evaluate(right)?);
                Some((left.apply(*op, right)?, std::cmp::max_by_key(left_type, right_type, |ty| (ty.bits, !ty.signed))))
            }
            (NodeKind::Unary(UnaryOp::Negate), [operand]) => {
                let (interval, ty) = self.evaluate(operand)?;
                Some((Interval::from_constant(0).apply(BinaryOp::Minus, interval)?, ty))
            }
            _ => {
                let types = self.body.types();
                let declared =
                    node.as_name().map_or_else(|| types.find_node_type(node), |name| types.find_name_type(name))?.value;
                // Pointer arithmetic may not wrap either.
                let ty = declared.to_int_type().filter(|ty| ty.bits <= 64)?;
                let ty = IntType { signed: ty.signed || declared.is_pointer(), ..ty };
                let is_variable = |operand: &&Node| {
                    let variable = operand.as_name().and_then(|name| find_variable_name(self.body, name));
                    variable.is_some() && variable == node.as_name()
                };
                let tested = self.condition.operands.iter().find(is_variable).filter(|_| !declared.is_pointer());
                let interval = tested.and_then(|operand| compute_interval(self.body, self.item_id, operand, &[]));
                Some((interval.unwrap_or(Interval::from_type(ty)), if ty.bits < int.bits { int } else { ty }))
            }
        }
    }
}
