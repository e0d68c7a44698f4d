//! Parses one statement of GENERIC or GIMPLE.

mod expression;
mod grammar;
mod inline_asm;
mod locations;
mod statement;
mod subtree;
#[cfg(test)]
mod tests;
mod token;
mod tuple;

use expression::ExpressionBuilder;
use grammar::{ParseResult, Rule, TreeParser, require};

use super::{Name, Node, NodeKind, Statement, StatementKind};
use crate::text::{SyntaxError, parse_with};

/// Parses a statement or declaration of GENERIC or GIMPLE, such as one that a pass's log quotes.
pub fn parse_statement(text: &str) -> ParseResult<Statement> {
    let text = text.trim_end();
    parse_item(Rule::generic_item, text).or_else(|error| parse_item(Rule::gimple_item, text).map_err(|_| error))
}

/// Parses the GENERIC statement that is the whole body of a directive, which GCC prints without a `;`.
pub fn parse_directive_body(text: &str) -> ParseResult<Statement> {
    parse_with::<TreeParser, _, _>(Rule::generic_item, text, |item| statement::build_statement(item, false))
}

/// Parses a statement of a GIMPLE body, where an expression statement must be an assignment or a call.
pub fn parse_gimple(text: &str) -> ParseResult<Statement> {
    let mut statement = parse_item(Rule::gimple_item, text)?;
    // A GIMPLE callee is never a field, so the dots in `f.resolver` belong to its name.
    let callee = statement::find_call(&mut statement.kind).and_then(|call| call.operands.first_mut());
    if let Some(callee) = callee.filter(|callee| matches!(callee.kind, NodeKind::Field(_))) {
        (callee.kind, callee.token) = (NodeKind::Name(Name::parse(&text[callee.span])), callee.span);
        callee.operands = Box::default();
    }
    match &statement.kind {
        StatementKind::Expression(node) if !matches!(node.kind, NodeKind::Assign | NodeKind::Call) => {
            Err(SyntaxError::new("expected an assignment or a call"))
        }
        _ if statement.as_assignment().is_some_and(|(target, _)| is_rvalue(target)) => {
            Err(SyntaxError::new("the target of the assignment is not an lvalue"))
        }
        _ => Ok(statement),
    }
}

/// Parses a GIMPLE goto whose operand is known not to be a label.
pub fn parse_computed_goto(text: &str) -> ParseResult<Statement> {
    parse_with::<TreeParser, _, _>(Rule::gimple_item, text, |item| {
        let operand = require(
            item.clone()
                .into_inner()
                .flatten()
                .find(|pair| matches!(pair.as_rule(), Rule::declared_name | Rule::expression)),
        )?;
        let kind = StatementKind::ComputedGoto(ExpressionBuilder::default().build(operand)?.node);
        Ok(Statement { kind, ..statement::build_statement(item, true)? })
    })
}

pub fn parse_declaration(text: &str) -> ParseResult<Statement> {
    parse_item(Rule::declaration_item, text)
}

pub fn parse_signature(text: &str) -> ParseResult<Statement> {
    parse_item(Rule::signature_item, text)
}

fn parse_item(rule: Rule, text: &str) -> ParseResult<Statement> {
    parse_with::<TreeParser, _, _>(rule, text, |item| statement::build_statement(item, true))
}

fn is_rvalue(node: &Node) -> bool {
    use NodeKind::*;
    matches!(node.kind, Integer { .. } | Real(_) | Unary(_) | Binary(_) | Cast(_) | Call | AddressOf)
}
