//! Builds expression trees from the grammar's flat lists of operands and operators.

use std::iter::Peekable;

use pest::iterators::Pairs;

use super::grammar::{Pair, ParseResult, Rule, parse_number, require};
use super::locations::LocationQueue;
use super::subtree::Subtree;
use super::token::{self, ASSIGNMENT, CONDITIONAL, get_precedence};
use crate::arith::BinaryOp;
use crate::syntax::tree::name::parse_type_name;
use crate::syntax::tree::{CallAttributes, Name, NodeDetail, NodeKind, TreeCode};
use crate::text::{MAX_DEPTH, Span, SyntaxError, parse_leading_integer, with_sufficient_stack};

type Tokens<'t> = Peekable<Pairs<'t, Rule>>;

/// The state for the expressions of one statement.
#[derive(Default)]
pub struct ExpressionBuilder {
    pub locations: LocationQueue,
    /// GIMPLE dereferences only names, so its `*p[i]` means `(*p)[i]`. GCC 9 prints that, and all print `*.LC0[i]`.
    pub is_gimple: bool,
    recursion_depth: usize,
}

impl ExpressionBuilder {
    /// Builds an expression, a primary expression, or a statement nested in an expression.
    pub fn build(&mut self, pair: Pair) -> ParseResult<Subtree> {
        let (span, text) = (Span::from(pair.as_span()), pair.as_str());
        let (kind, detail) = match pair.as_rule() {
            Rule::expression | Rule::address => return self.build_operators(&mut pair.into_inner().peekable(), 0),
            Rule::name | Rule::plain_operand | Rule::declared_name | Rule::loop_hint => {
                (NodeKind::Name(Name::parse(text)), None)
            }
            Rule::integer => {
                (NodeKind::Integer { value: parse_leading_integer(text), overflow: text.ends_with("(OVF)") }, None)
            }
            Rule::real => (NodeKind::Real(text.trim_start().into()), None),
            Rule::string => (NodeKind::String, Some(NodeDetail::String(token::decode_string(text)))),
            Rule::clobber => {
                (NodeKind::Other(TreeCode::Clobber), Some(NodeDetail::Clobber(token::parse_clobber_kind(text))))
            }
            Rule::group | Rule::cleanup_point => return Ok(self.build_sequence(pair.into_inner())?.with_extent(span)),
            Rule::memory => return self.build_memory(pair),
            Rule::named_operator | Rule::unknown_tree | Rule::view_convert | Rule::virtual_callee | Rule::poly_int => {
                return self.build_named_operator(pair);
            }
            _ => return self.build_compound(pair),
        };
        Ok(Subtree::new_leaf(kind, span).with_detail(detail))
    }

    /// Builds each expression or nested statement in `pairs`.
    pub fn build_list<'t>(&mut self, pairs: impl Iterator<Item = Pair<'t>>) -> ParseResult<Vec<Subtree>> {
        let mut subtrees = Vec::new();
        for pair in pairs {
            match pair.as_rule() {
                Rule::location => self.locations.push(&pair),
                Rule::type_name | Rule::declared_type | Rule::result_type | Rule::bounds | Rule::assembler_name => {}
                Rule::asm_template | Rule::asm_qualifier | Rule::annotation | Rule::debug_bind | Rule::debug_marker => {
                }
                Rule::call_flag | Rule::static_chain | Rule::eh_region | Rule::number | Rule::null | Rule::EOI => {}
                _ => subtrees.push(self.build(pair)?),
            }
        }
        Ok(subtrees)
    }

    /// Builds one expression as itself, and several as a `COMPOUND_EXPR`.
    pub fn build_sequence<'t>(&mut self, pairs: impl Iterator<Item = Pair<'t>>) -> ParseResult<Subtree> {
        let mut operands = self.build_list(pairs)?;
        if operands.len() == 1 {
            return require(operands.pop());
        }
        let end = operands.first().map_or(0, |first| first.extent.end);
        Subtree::new(NodeKind::Other(TreeCode::CompoundExpr), Span { start: end, end }, operands)
    }

    /// Collects the call flags and the static chain in `pairs`. `None` if there are none.
    pub fn build_call_detail<'t>(&mut self, pairs: impl Iterator<Item = Pair<'t>>) -> ParseResult<Option<NodeDetail>> {
        let mut attributes: Option<CallAttributes> = None;
        for pair in pairs.filter(|pair| matches!(pair.as_rule(), Rule::call_flag | Rule::static_chain)) {
            let attributes = attributes.get_or_insert_default();
            match pair.as_str() {
                "tail call" => attributes.is_tail_call = true,
                "must tail call" => attributes.is_must_tail_call = true,
                "return slot optimization" => attributes.has_return_slot_optimization = true,
                _ => attributes.static_chain = Some(self.build_sequence(pair.into_inner())?.node),
            }
        }
        Ok(attributes.map(NodeDetail::Call))
    }

    /// Precedence climbing: consumes operands while the operators between them have at least `min_precedence`.
    fn build_operators(&mut self, tokens: &mut Tokens, min_precedence: u8) -> ParseResult<Subtree> {
        self.recursion_depth += 1;
        // A parenthesized right operand takes two calls for one level of the tree.
        if self.recursion_depth > 2 * MAX_DEPTH {
            return Err(SyntaxError::too_deep());
        }
        let subtree = with_sufficient_stack(self.recursion_depth, || {
            let mut left = self.build_operand(tokens)?;
            while let Some(operator) = tokens.next_if(|next| get_precedence(next) >= min_precedence) {
                left = self.build_infix(left, operator, tokens)?;
            }
            Ok(left)
        });
        self.recursion_depth -= 1;
        subtree
    }

    fn build_infix(&mut self, left: Subtree, operator: Pair, tokens: &mut Tokens) -> ParseResult<Subtree> {
        let (precedence, span) = (get_precedence(&operator), Span::from(operator.as_span()));
        if precedence == CONDITIONAL {
            let if_true = self.build_sequence(operator.into_inner())?;
            // GCC does not parenthesize an assignment in the last operand.
            let if_false = self.build_operators(tokens, ASSIGNMENT)?;
            return Subtree::new(NodeKind::Conditional, span.truncate(1), [left, if_true, if_false]);
        }
        let right = self.build_operators(tokens, if precedence == ASSIGNMENT { precedence } else { precedence + 1 })?;
        let (kind, detail) = token::parse_infix(operator.as_str());
        Ok(Subtree::new(kind, span, [left, right])?.with_detail(detail))
    }

    fn build_operand(&mut self, tokens: &mut Tokens) -> ParseResult<Subtree> {
        let mut prefixes = Vec::new();
        let mut subtree = loop {
            let pair = require(tokens.next())?;
            match pair.as_rule() {
                Rule::location => self.locations.push(&pair),
                Rule::prefix | Rule::cast | Rule::pointer_cast => prefixes.push(pair),
                _ => break self.build(pair)?,
            }
        };
        if let Some(star) = prefixes.pop_if(|prefix| self.is_gimple && prefix.as_str() == "*") {
            subtree = Subtree::new(NodeKind::Dereference, star.as_span().into(), [subtree])?;
        }
        while let Some(postfix) = tokens.next_if(|next| !matches!(next.as_rule(), Rule::infix | Rule::conditional)) {
            subtree = self.build_postfix(subtree, postfix)?;
        }
        prefixes.into_iter().rev().try_fold(subtree, |operand, prefix| {
            let span = prefix.as_span().into();
            Subtree::new(token::parse_prefix(prefix), span, [operand])
        })
    }

    fn build_postfix(&mut self, base: Subtree, pair: Pair) -> ParseResult<Subtree> {
        let (span, text, rule) = (Span::from(pair.as_span()), pair.as_str(), pair.as_rule());
        let mut parts = pair.into_inner();
        match rule {
            Rule::call => {
                let arguments = self.build_list(parts.clone())?;
                let call = build_call(base, arguments)?.with_span(span);
                Ok(if text.ends_with(']') { call.with_detail(self.build_call_detail(parts)?) } else { call })
            }
            Rule::index => {
                let layout = if text.ends_with('}') { parts.next_back() } else { None };
                let index = self.build_sequence(parts)?;
                let detail = layout.map(|layout| self.build_array_layout(layout)).transpose()?;
                Ok(Subtree::new(NodeKind::Index, span.truncate(1), [base, index])?.with_span(span).with_detail(detail))
            }
            Rule::field => {
                let name = Name::parse_member(require(parts.next())?.as_str());
                let offset = self.build_list(parts)?.pop().map(|offset| NodeDetail::FieldOffset(offset.node));
                let is_arrow = text.starts_with("->");
                let record =
                    if is_arrow { Subtree::new(NodeKind::Dereference, span.truncate(2), [base])? } else { base };
                Ok(Subtree::new(NodeKind::Field(name), span, [record])?.with_detail(offset))
            }
            _ => {
                let code =
                    if text.starts_with('+') { TreeCode::PostincrementExpr } else { TreeCode::PostdecrementExpr };
                Subtree::new(NodeKind::Other(code), span.truncate(2), [base])
            }
        }
    }

    fn build_array_layout(&mut self, pair: Pair) -> ParseResult<NodeDetail> {
        let mut values = self.build_list(pair.into_inner())?.into_iter().map(|value| value.node);
        Ok(NodeDetail::ArrayLayout { lower_bound: require(values.next())?, element_size: require(values.next())? })
    }

    /// A constructor, a block, or a statement nested in an expression.
    fn build_compound(&mut self, pair: Pair) -> ParseResult<Subtree> {
        let span = Span::from(pair.as_span());
        let code = match pair.as_rule() {
            Rule::constructor => TreeCode::Constructor,
            Rule::designated => TreeCode::Designator,
            Rule::block => TreeCode::BindExpr,
            Rule::declaration | Rule::prototype => TreeCode::DeclExpr,
            Rule::r#return => TreeCode::ReturnExpr,
            Rule::branch => TreeCode::CondExpr,
            Rule::goto => TreeCode::GotoExpr,
            _ => TreeCode::Statement,
        };
        let operands = self.build_list(pair.into_inner())?;
        Ok(Subtree::new(NodeKind::Other(code), span.truncate(0), operands)?.with_span(span))
    }

    /// An operator that is spelled by name, such as `MIN_EXPR <a, b>`.
    fn build_named_operator(&mut self, pair: Pair) -> ParseResult<Subtree> {
        let span = Span::from(pair.as_span());
        let mut parts = pair.into_inner();
        let Some(code) = parts.next() else { return Ok(Subtree::new_leaf(NodeKind::Other(TreeCode::ErrorMark), span)) };
        if matches!(code.as_str(), "expr_stmt" | "must_not_throw_expr") {
            return Ok(self.build_sequence(parts)?.with_extent(span));
        }
        let ty = parts.peek().filter(|first| first.as_rule() == Rule::type_name);
        let detail = ty.map(|ty| NodeDetail::Type(parse_type_name(ty.as_str())));
        let subtree =
            Subtree::new(token::parse_operator(code.as_str()), code.as_span().into(), self.build_list(parts)?)?;
        Ok(subtree.with_span(span).with_detail(detail))
    }

    fn build_memory(&mut self, pair: Pair) -> ParseResult<Subtree> {
        let span = Span::from(pair.as_span());
        let keyword = if pair.as_str().starts_with('_') { "__MEM" } else { "MEM" };
        let (mut access_type, mut detail, mut terms) = (None, None, Vec::new());
        for part in pair.into_inner() {
            match part.as_rule() {
                Rule::type_name => access_type = Some(parse_type_name(part.as_str())),
                Rule::address_part => self.add_address_part(part, &mut terms)?,
                Rule::dependence => {
                    let numbers = &mut part.into_inner();
                    detail =
                        Some(NodeDetail::Dependence { clique: parse_number(numbers)?, base: parse_number(numbers)? });
                }
                _ => terms.push(self.build(part)?),
            }
        }
        let mut terms = terms.into_iter();
        let first = require(terms.next())?;
        let address = terms.try_fold(first, |sum, term| Subtree::new_implicit(BinaryOp::Plus, sum, term))?;
        let memory = Subtree::new(NodeKind::Memory(access_type), span.truncate(keyword.len()), [address])?;
        Ok(memory.with_span(span).with_detail(detail))
    }

    /// Before GCC 11 an indexed address is a list: `base: p, index: i, step: 4, offset: 0B`.
    fn add_address_part(&mut self, pair: Pair, terms: &mut Vec<Subtree>) -> ParseResult<()> {
        let mut parts = pair.into_inner();
        let key = require(parts.next())?;
        let value = self.build(require(parts.next())?)?;
        let term = match key.as_str() {
            "symbol: " => Subtree::new(NodeKind::AddressOf, key.as_span().into(), [value])?,
            "step: " => Subtree::new_implicit(BinaryOp::Mult, require(terms.pop())?, value)?,
            _ => value,
        };
        terms.push(term);
        Ok(())
    }
}

/// A call, or an operator that `-gimple` spells as one.
pub fn build_call(callee: Subtree, arguments: Vec<Subtree>) -> ParseResult<Subtree> {
    let token = callee.node.token;
    match callee.node.as_name() {
        Some("__MIN") => Subtree::new(NodeKind::Binary(BinaryOp::Min), token, arguments),
        Some("__MAX") => Subtree::new(NodeKind::Binary(BinaryOp::Max), token, arguments),
        Some(name @ ("__complex__" | "__BIT_INSERT" | "__VEC_PERM")) => {
            Subtree::new(token::parse_operator(name), token, arguments)
        }
        _ => Subtree::new(NodeKind::Call, token, [callee].into_iter().chain(arguments)),
    }
}
