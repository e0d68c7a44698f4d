//! Statements, declarations and signatures.

use super::expression::ExpressionBuilder;
use super::grammar::{Pair, ParseResult, Rule, parse_number, require};
use super::inline_asm::build_inline_asm;
use super::tuple::{build_assign_tuple, build_call_tuple, build_cond_tuple};
use crate::syntax::tree::name::parse_type_name;
use crate::syntax::tree::{
    Declaration, EhRegion, Label, Name, Node, NodeKind, PhiArgument, Statement, StatementKind, StorageClass,
    SwitchCase, TreeCode, TypeName,
};
use crate::text::{SyntaxError, parse_leading_integer};

/// Builds the statement that an entry rule of the grammar matched.
pub fn build_statement(item: Pair, requires_terminator: bool) -> ParseResult<Statement> {
    let mut builder = ExpressionBuilder::default();
    builder.is_gimple = item.as_rule() == Rule::gimple_item;
    if item.as_rule() == Rule::signature_item {
        return Ok(Statement { kind: build_signature(&mut builder, item)?, location: None, eh_region: None });
    }
    let starts_with_location = item.as_str().trim_start().starts_with('[');
    let mut parts = item.into_inner().filter(|part| !matches!(part.as_rule(), Rule::annotation | Rule::EOI));
    let mut eh_region = None;
    let first = loop {
        let part = require(parts.next())?;
        match part.as_rule() {
            Rule::location => builder.locations.push(&part),
            Rule::eh_region => eh_region = Some(parse_eh_region(part)?),
            _ => break part,
        }
    };
    let location = if starts_with_location { builder.locations.get_first() } else { None };
    let (call_attributes, others): (Vec<Pair>, Vec<Pair>) =
        parts.partition(|part| matches!(part.as_rule(), Rule::call_flag | Rule::static_chain));
    let mut kind = if others.is_empty() {
        if requires_terminator {
            check_terminator(&first)?;
        }
        build_kind(&mut builder, first)?
    } else if first.as_rule() == Rule::declaration
        && first.clone().into_inner().any(|part| part.as_rule() == Rule::expression)
    {
        StatementKind::Declaration(build_declaration(&mut builder, first, others)?)
    } else {
        StatementKind::Expression(builder.build_sequence([first].into_iter().chain(others))?.node)
    };
    // GIMPLE prints a call's attributes after the statement's semicolon.
    if let Some(detail) = builder.build_call_detail(call_attributes.into_iter())? {
        require(find_call(&mut kind))?.detail = Some(Box::new(detail));
    }
    builder.locations.assign_to_nodes(&mut kind);
    Ok(Statement { kind, location, eh_region })
}

pub fn find_call(statement: &mut StatementKind) -> Option<&mut Node> {
    let StatementKind::Expression(node) = statement else { return None };
    let value = if node.kind == NodeKind::Assign { node.operands.last_mut()? } else { node };
    (value.kind == NodeKind::Call).then_some(value)
}

fn parse_eh_region(pair: Pair) -> ParseResult<EhRegion> {
    let variant = if pair.as_str().starts_with("[LP") { EhRegion::LandingPad } else { EhRegion::MustNotThrow };
    parse_number(&mut pair.into_inner()).map(variant)
}

fn check_terminator(pair: &Pair) -> ParseResult<()> {
    let is_required = matches!(pair.as_rule(), Rule::expression | Rule::r#return | Rule::goto | Rule::declaration);
    // GENERIC prints no terminator after an empty statement, or after one that `-slim` omits.
    let is_terminated = pair.as_str().ends_with([';', '}'])
        || pair.as_str().ends_with(">>>")
        || matches!(pair.as_str(), "0" | "<STATEMENT_LIST>")
        || pair.get_input()[pair.as_span().end()..].contains([';', '>']);
    if is_required && !is_terminated { Err(SyntaxError::new("missing `;`")) } else { Ok(()) }
}

fn build_kind(builder: &mut ExpressionBuilder, pair: Pair) -> ParseResult<StatementKind> {
    Ok(match pair.as_rule() {
        Rule::expression => match builder.build(pair)?.node {
            node if node.has_code(TreeCode::ReturnExpr) => StatementKind::Return(node.operands.into_vec().pop()),
            node => StatementKind::Expression(node),
        },
        Rule::declaration | Rule::prototype => {
            StatementKind::Declaration(build_declaration(builder, pair, Vec::new())?)
        }
        Rule::branch => build_branch(builder, pair)?,
        Rule::r#else => StatementKind::Else,
        Rule::goto | Rule::tuple_goto => build_goto(builder, pair)?,
        Rule::r#return | Rule::tuple_return => {
            let mut values = pair.into_inner().filter(|part| part.as_rule() != Rule::null).peekable();
            StatementKind::Return(if values.peek().is_some() {
                Some(builder.build_sequence(values)?.node)
            } else {
                None
            })
        }
        Rule::switch | Rule::tuple_switch => build_switch(builder, pair)?,
        Rule::label | Rule::tuple_label | Rule::block_comment => StatementKind::Label(parse_label(pair)?),
        Rule::case_label => StatementKind::CaseLabel(parse_case_range(&pair)),
        Rule::phi | Rule::tuple_phi => build_phi(builder, pair)?,
        Rule::resx => StatementKind::Resx(parse_number(&mut pair.into_inner())?),
        Rule::eh_dispatch => StatementKind::EhDispatch(parse_number(&mut pair.into_inner())?),
        Rule::inline_asm | Rule::tuple_asm => StatementKind::Asm(Box::new(build_inline_asm(builder, pair)?)),
        Rule::debug_bind | Rule::tuple_debug_bind => {
            let mut nodes = builder.build_list(pair.into_inner())?.into_iter().map(|subtree| subtree.node);
            StatementKind::DebugBind { variable: Box::new(require(nodes.next())?), value: require(nodes.next())? }
        }
        Rule::directive | Rule::tuple_directive | Rule::tuple_loop => StatementKind::Directive,
        Rule::tuple_assign => build_assign_tuple(builder, pair)?,
        Rule::tuple_call => build_call_tuple(builder, pair)?,
        Rule::tuple_cond => build_cond_tuple(builder, pair)?,
        _ => StatementKind::Other,
    })
}

fn build_signature(builder: &mut ExpressionBuilder, pair: Pair) -> ParseResult<StatementKind> {
    let (mut name, mut result, mut parameters) = (Name::default(), None, Vec::new());
    for part in pair.into_inner() {
        match part.as_rule() {
            Rule::result_type => result = Some(parse_type_name(part.as_str())),
            Rule::declared_name => name = Name::parse(part.as_str()),
            Rule::parameter if !matches!(part.as_str(), "..." | "void") => {
                parameters.push(build_declaration(builder, part, Vec::new())?);
            }
            _ => {}
        }
    }
    Ok(StatementKind::Signature { name, result, parameters })
}

/// `comma_operands` continue the initializer, which GCC does not parenthesize when it is a comma expression.
fn build_declaration<'t>(
    builder: &mut ExpressionBuilder,
    pair: Pair<'t>,
    mut comma_operands: Vec<Pair<'t>>,
) -> ParseResult<Declaration> {
    let mut declaration = Declaration::default();
    for part in pair.into_inner() {
        let text = part.as_str();
        match part.as_rule() {
            Rule::declared_type | Rule::result_type => {
                (declaration.storage, declaration.ty) = split_storage_class(text);
                declaration.is_function = part.as_rule() == Rule::result_type;
            }
            Rule::declared_name => declaration.name = Name::parse(text),
            Rule::bounds => declaration.ty.push_str(&parse_type_name(text)),
            Rule::assembler_name => declaration.assembler_name = Some(text.trim_prefix('*').into()),
            Rule::expression => {
                declaration.initializer =
                    Some(Box::new(builder.build_sequence([part].into_iter().chain(comma_operands.drain(..)))?.node))
            }
            Rule::value_expression => {
                declaration.value_expression = Some(Box::new(builder.build_sequence(part.into_inner())?.node));
            }
            _ => {}
        }
    }
    Ok(declaration)
}

fn split_storage_class(spelling: &str) -> (StorageClass, TypeName) {
    let (storage, ty) = match spelling.split_once(' ') {
        Some(("static", ty)) => (StorageClass::Static, ty),
        Some(("extern", ty)) => (StorageClass::Extern, ty),
        Some(("typedef", ty)) => (StorageClass::Typedef, ty),
        Some(("register", ty)) => (StorageClass::Automatic, ty),
        _ => (StorageClass::Automatic, spelling),
    };
    (storage, parse_type_name(ty))
}

fn build_branch(builder: &mut ExpressionBuilder, pair: Pair) -> ParseResult<StatementKind> {
    let (arms, condition): (Vec<Pair>, Vec<Pair>) =
        pair.into_inner().partition(|part| matches!(part.as_rule(), Rule::goto | Rule::empty_arm));
    let condition = builder.build_sequence(condition.into_iter())?.node;
    let mut labels = arms.into_iter().map(|arm| parse_label(arm).ok());
    Ok(StatementKind::If { condition, then_label: labels.next().flatten(), else_label: labels.next().flatten() })
}

/// `goto p;` is taken as a jump to a label. The splitter, which knows the function's labels, corrects that.
fn build_goto(builder: &mut ExpressionBuilder, pair: Pair) -> ParseResult<StatementKind> {
    let target = require(pair.into_inner().next())?;
    Ok(match target.as_rule() {
        Rule::expression => StatementKind::ComputedGoto(builder.build(target)?.node),
        _ => StatementKind::Goto(Label::parse(target.as_str())),
    })
}

fn build_switch(builder: &mut ExpressionBuilder, pair: Pair) -> ParseResult<StatementKind> {
    let (cases, index): (Vec<Pair>, Vec<Pair>) = pair.into_inner().partition(|part| part.as_rule() == Rule::case);
    let index = builder.build_sequence(index.into_iter())?.node;
    Ok(StatementKind::Switch { index, cases: cases.into_iter().map(parse_case).collect::<ParseResult<_>>()? })
}

fn parse_case(pair: Pair) -> ParseResult<SwitchCase> {
    let range = parse_case_range(&pair);
    Ok(SwitchCase { range, label: Label::parse(require(pair.into_inner().next_back())?.as_str()) })
}

fn parse_case_range(case: &Pair) -> Option<(i128, i128)> {
    let integers = case.clone().into_inner().filter(|part| part.as_rule() == Rule::integer);
    let mut values = integers.map(|integer| parse_leading_integer(integer.as_str()));
    let low = values.next()?;
    Some((low, values.next().unwrap_or(low)))
}

fn build_phi(builder: &mut ExpressionBuilder, pair: Pair) -> ParseResult<StatementKind> {
    let mut parts = pair.into_inner();
    let result = builder.build(require(parts.next())?)?.node;
    let mut arguments = Vec::with_capacity(parts.len());
    for argument in parts.map(Pair::into_inner) {
        let from_block = parse_number(&mut argument.clone())?;
        arguments.push(PhiArgument { value: builder.build_sequence(argument)?.node, from_block });
    }
    Ok(StatementKind::Phi { result, arguments })
}

/// The label that a goto or a label definition names.
fn parse_label(pair: Pair) -> ParseResult<Label> {
    let name = require(pair.into_inner().next())?;
    Ok(match name.as_rule() {
        Rule::number => Label::Block(parse_leading_integer(name.as_str()) as u32),
        _ => Label::parse(name.as_str()),
    })
}
