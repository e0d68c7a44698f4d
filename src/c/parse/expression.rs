//! Expressions, type names and initializers, which are mutually recursive through casts, array lengths and compound
//! literals.

use std::sync::LazyLock;

use pest::pratt_parser::{Assoc, Op, PrattParser};

use super::builder::{AstBuilder, ChildPairs, Pair, Rule};
use crate::arith::BinaryOp;
use crate::c::CompileError;
use crate::c::ast::{
    AstExpr, AstExprKind, AstInitializer, CompoundSpecifier, Declarator, DeclaratorPart, Designator, Enumeration,
    InitializerItem, MemberDeclaration, PrefixOp, RecordSpecifier, Specifiers, StaticAssertion, TypeName,
};
use crate::c::token::CTokenKind;

/// From the lowest precedence to the highest.
static PRECEDENCE: LazyLock<PrattParser<Rule>> = LazyLock::new(|| {
    use Rule::*;
    let levels =
        [comma, assign, conditional, or, and, bit_or, bit_xor, bit_and, equality, relation, shift, sum, product];
    let get_associativity = |rule| if matches!(rule, assign | conditional) { Assoc::Right } else { Assoc::Left };
    let parser =
        levels.into_iter().fold(PrattParser::new(), |parser, rule| parser.op(Op::infix(rule, get_associativity(rule))));
    parser
        .op(Op::prefix(prefix) | Op::prefix(cast))
        .op(Op::postfix(index) | Op::postfix(call) | Op::postfix(member_access) | Op::postfix(increment))
});

impl<'a> AstBuilder<'_, 'a> {
    pub(super) fn build_expression(&self, pair: Pair) -> Result<AstExpr<'a>, CompileError> {
        let items = pair.clone().into_inner();
        // Every item other than a name or number may add a nesting level.
        let operands = items.clone().filter(|item| matches!(item.as_rule(), Rule::name | Rule::number)).count();
        self.build_nested(&pair, items.len() - operands, || {
            // The cast before each list of initializers is the type of a compound literal, not an operator.
            let (mut literal_types, mut sequence) = (Vec::new(), Vec::new());
            for item in items {
                literal_types.extend(sequence.pop_if(|_| item.as_rule() == Rule::initializer_list));
                sequence.push(item);
            }
            let mut literal_types = literal_types.into_iter();
            PRECEDENCE
                .map_primary(|primary| match primary.as_rule() {
                    Rule::initializer_list if let Some(ty) = literal_types.next() => {
                        self.build_compound_literal(ty, primary)
                    }
                    _ => self.build_primary(primary),
                })
                .map_prefix(|operator, operand| self.build_prefix(operator, operand?))
                .map_postfix(|operand, operator| self.build_postfix(operand?, operator))
                .map_infix(|left, operator, right| self.build_infix(left?, operator, right?))
                .parse(sequence.into_iter())
        })
    }

    pub(super) fn build_optional_expression(&self, pair: Option<Pair>) -> Result<Option<AstExpr<'a>>, CompileError> {
        pair.map(|pair| self.build_expression(pair)).transpose()
    }

    fn build_primary(&self, pair: Pair) -> Result<AstExpr<'a>, CompileError> {
        let (token, span) = (self.get_first_token(&pair), self.get_span(&pair));
        let kind = match pair.as_rule() {
            Rule::name => AstExprKind::Name(token.text),
            Rule::number => match token.kind {
                CTokenKind::Enumerator(value) => AstExprKind::Enumerator(value),
                _ => AstExprKind::Number(token.text),
            },
            Rule::character => AstExprKind::Character(token.text),
            Rule::string => {
                AstExprKind::String(self.tokens[self.get_token_range(&pair)].iter().map(|part| part.text).collect())
            }
            Rule::type_query => {
                let ty = Box::new(self.build_type_name(ChildPairs::new(&pair).next_required())?);
                if token.text == "sizeof" { AstExprKind::SizeOfType(ty) } else { AstExprKind::AlignOfType(ty) }
            }
            Rule::va_arg => {
                let mut parts = ChildPairs::new(&pair);
                let list = self.build_expression(parts.next_required())?;
                AstExprKind::VaArg(Box::new(list), Box::new(self.build_type_name(parts.next_required())?))
            }
            Rule::generic_selection => self.build_generic_selection(pair)?,
            _ => return Ok(AstExpr { span, ..self.build_expression(ChildPairs::new(&pair).next_required())? }),
        };
        Ok(AstExpr { kind, position: token.position, span })
    }

    fn build_generic_selection(&self, pair: Pair) -> Result<AstExprKind<'a>, CompileError> {
        let mut parts = ChildPairs::new(&pair);
        let control = self.build_expression(parts.next_required())?;
        let associations = parts.map(|association| {
            let mut children = ChildPairs::new(&association);
            let (ty, value) = match (children.next_required(), children.next()) {
                (ty, Some(value)) => (Some(self.build_type_name(ty)?), value),
                (value, None) => (None, value),
            };
            Ok((ty, self.build_expression(value)?))
        });
        Ok(AstExprKind::GenericSelection(Box::new(control), associations.collect::<Result<_, _>>()?))
    }

    fn build_compound_literal(&self, cast: Pair, list: Pair) -> Result<AstExpr<'a>, CompileError> {
        let (position, span) = (self.get_first_token(&list).position, self.get_span(&cast).to(self.get_span(&list)));
        let (ty, items) =
            (self.build_type_name(ChildPairs::new(&cast).next_required())?, self.build_initializer(list)?);
        Ok(AstExpr { kind: AstExprKind::CompoundLiteral(Box::new(ty), Box::new(items)), position, span })
    }

    pub(super) fn build_initializer(&self, pair: Pair) -> Result<AstInitializer<'a>, CompileError> {
        if pair.as_rule() != Rule::initializer_list {
            return self.build_expression(pair).map(AstInitializer::Value);
        }
        let items = ChildPairs::new(&pair).map(|item| self.build_initializer_item(item));
        Ok(AstInitializer::Braced(
            self.get_first_token(&pair).position,
            self.build_nested(&pair, 1, || items.collect())?,
        ))
    }

    fn build_initializer_item(&self, pair: Pair) -> Result<InitializerItem<'a>, CompileError> {
        let (mut parts, mut designators) = (ChildPairs::new(&pair), Vec::new());
        loop {
            let part = parts.next_required();
            designators.push(match part.as_rule() {
                Rule::index => Designator::Index(self.build_expression(ChildPairs::new(&part).next_required())?),
                Rule::member_access => Designator::Member(self.get_last_token(&part)),
                _ => return Ok(InitializerItem { designators, value: self.build_initializer(part)? }),
            });
        }
    }

    fn build_prefix(&self, operator: Pair, operand: AstExpr<'a>) -> Result<AstExpr<'a>, CompileError> {
        let token = self.get_first_token(&operator);
        let (span, operand) = (token.span.to(operand.span), Box::new(operand));
        let kind = match token.text {
            "(" => {
                AstExprKind::Cast(Box::new(self.build_type_name(ChildPairs::new(&operator).next_required())?), operand)
            }
            "++" | "--" => {
                AstExprKind::Increment { op: parse_binary_op(&token.text[1..]), postfix: false, target: operand }
            }
            "+" => AstExprKind::Prefix(PrefixOp::Plus, operand),
            "-" => AstExprKind::Prefix(PrefixOp::Minus, operand),
            "!" => AstExprKind::Prefix(PrefixOp::Not, operand),
            "~" => AstExprKind::Prefix(PrefixOp::Complement, operand),
            "*" => AstExprKind::Prefix(PrefixOp::Dereference, operand),
            "&" => AstExprKind::Prefix(PrefixOp::AddressOf, operand),
            _ => AstExprKind::Prefix(PrefixOp::SizeOf, operand),
        };
        Ok(AstExpr { kind, position: token.position, span })
    }

    fn build_postfix(&self, operand: AstExpr<'a>, operator: Pair) -> Result<AstExpr<'a>, CompileError> {
        let token = self.get_first_token(&operator);
        let span = operand.span.to(self.get_span(&operator));
        let position = if operator.as_rule() == Rule::call { operand.position } else { token.position };
        let mut children = ChildPairs::new(&operator);
        let kind = match operator.as_rule() {
            Rule::index => AstExprKind::Index(Box::new([operand, self.build_expression(children.next_required())?])),
            Rule::call => {
                let arguments = children.map(|argument| self.build_expression(argument)).collect::<Result<_, _>>()?;
                AstExprKind::Call(Box::new(operand), arguments)
            }
            Rule::member_access => {
                let dereference = |pointer| AstExpr {
                    kind: AstExprKind::Prefix(PrefixOp::Dereference, Box::new(pointer)),
                    position,
                    span,
                };
                let object = if token.text == "->" { dereference(operand) } else { operand };
                AstExprKind::Member(Box::new(object), self.get_last_token(&operator))
            }
            _ => AstExprKind::Increment {
                op: parse_binary_op(&token.text[1..]),
                postfix: true,
                target: Box::new(operand),
            },
        };
        Ok(AstExpr { kind, position, span })
    }

    fn build_infix(&self, left: AstExpr<'a>, operator: Pair, right: AstExpr<'a>) -> Result<AstExpr<'a>, CompileError> {
        // GCC's caret for `?:` is at the colon, which is the operator's last token.
        let (token, span) = (self.get_last_token(&operator), left.span.to(right.span));
        let kind = match operator.as_rule() {
            Rule::conditional => AstExprKind::Conditional(Box::new([
                left,
                self.build_expression(ChildPairs::new(&operator).next_required())?,
                right,
            ])),
            Rule::comma => AstExprKind::Comma(Box::new([left, right])),
            Rule::assign => {
                AstExprKind::Assign(BinaryOp::from_spelling(token.text.trim_end_matches('=')), Box::new([left, right]))
            }
            _ => AstExprKind::Binary(parse_binary_op(token.text), Box::new([left, right])),
        };
        Ok(AstExpr { kind, position: token.position, span })
    }

    pub(super) fn build_type_name(&self, pair: Pair) -> Result<TypeName<'a>, CompileError> {
        let mut parts = ChildPairs::new(&pair);
        Ok(TypeName {
            specifiers: self.build_specifiers(parts.next_required())?,
            declarator: self.build_declarator(parts.next_required())?,
        })
    }

    pub(super) fn build_specifiers(&self, pair: Pair) -> Result<Specifiers<'a>, CompileError> {
        let position = self.get_first_token(&pair).position;
        let mut node = Specifiers { position, tokens: Vec::new(), compound_types: Vec::new() };
        for part in ChildPairs::new(&pair) {
            match part.as_rule() {
                Rule::keyword | Rule::typedef_name => node.tokens.push(self.get_first_token(&part)),
                _ => node.compound_types.push(self.build_nested(&pair, 1, || self.build_compound_specifier(part))?),
            }
        }
        Ok(node)
    }

    fn build_compound_specifier(&self, pair: Pair) -> Result<CompoundSpecifier<'a>, CompileError> {
        let first = ChildPairs::new(&pair).next_required();
        match (pair.as_rule(), first.as_rule()) {
            (Rule::enumeration, _) => self.build_enumeration(pair).map(CompoundSpecifier::Enumeration),
            (Rule::record, _) => self.build_record(pair).map(CompoundSpecifier::Record),
            (_, Rule::type_name) => self.build_type_name(first).map(CompoundSpecifier::TypeOfType),
            _ => self.build_expression(first).map(CompoundSpecifier::TypeOfExpression),
        }
    }

    fn build_record(&self, pair: Pair) -> Result<RecordSpecifier<'a>, CompileError> {
        let mut node = RecordSpecifier { keyword: self.get_first_token(&pair), tag: None, members: None };
        for part in ChildPairs::new(&pair) {
            if part.as_rule() == Rule::name {
                node.tag = Some(self.get_first_token(&part));
            } else {
                let members = ChildPairs::new(&part).map(|member| self.build_member_declaration(member));
                node.members = Some(members.collect::<Result<_, _>>()?);
            }
        }
        Ok(node)
    }

    fn build_member_declaration(&self, pair: Pair) -> Result<MemberDeclaration<'a>, CompileError> {
        if pair.as_rule() == Rule::static_assertion {
            return self.build_static_assertion(pair).map(MemberDeclaration::StaticAssertion);
        }
        let mut parts = ChildPairs::new(&pair);
        let specifiers = self.build_specifiers(parts.next_required())?;
        let members = parts.map(|member| {
            let mut children = ChildPairs::new(&member);
            Ok((self.build_declarator(children.next_required())?, self.build_optional_expression(children.next())?))
        });
        Ok(MemberDeclaration::Members(specifiers, members.collect::<Result<_, _>>()?))
    }

    pub(super) fn build_static_assertion(&self, pair: Pair) -> Result<StaticAssertion<'a>, CompileError> {
        let mut parts = ChildPairs::new(&pair);
        let condition = self.build_expression(parts.next_required())?;
        let literals = parts.flat_map(|string| &self.tokens[self.get_token_range(&string)]);
        Ok(StaticAssertion { condition, message: literals.map(|literal| literal.text).collect() })
    }

    fn build_enumeration(&self, pair: Pair) -> Result<Enumeration<'a>, CompileError> {
        let mut node = Enumeration { tag: None, enumerators: Vec::new() };
        for part in ChildPairs::new(&pair) {
            if part.as_rule() != Rule::enumerators {
                node.tag = Some(self.get_first_token(&part));
                continue;
            }
            for enumerator in ChildPairs::new(&part) {
                let value = self.build_optional_expression(ChildPairs::new(&enumerator).nth(1))?;
                node.enumerators.push((self.get_first_token(&enumerator), value));
            }
        }
        Ok(node)
    }

    /// In `*(inner)[2][3]` the pointer applies first, then `[3]`, then `[2]`, then the inner declarator.
    pub(super) fn build_declarator(&self, pair: Pair) -> Result<Declarator<'a>, CompileError> {
        self.build_nested(&pair, pair.clone().into_inner().len(), || {
            let (mut parts, mut suffixes) = (Vec::new(), Vec::new());
            let mut inner =
                Declarator { position: self.get_first_token(&pair).position, name: None, parts: Vec::new() };
            for part in ChildPairs::new(&pair) {
                let (token, mut children) = (self.get_first_token(&part), ChildPairs::new(&part));
                match part.as_rule() {
                    Rule::pointer => {
                        parts.push(DeclaratorPart::Pointer(self.tokens[self.get_token_range(&part)][1..].to_vec()))
                    }
                    Rule::name => (inner.position, inner.name) = (token.position, Some(token.text)),
                    Rule::declarator => inner = self.build_declarator(part)?,
                    Rule::array => {
                        suffixes.push(DeclaratorPart::Array(self.build_optional_expression(children.next())?))
                    }
                    _ => {
                        let (ellipses, types): (Vec<_>, Vec<_>) =
                            children.partition(|child| child.as_rule() == Rule::ellipsis);
                        let parameters =
                            types.into_iter().map(|ty| self.build_type_name(ty)).collect::<Result<_, _>>()?;
                        suffixes.push(DeclaratorPart::Function { parameters, is_variadic: !ellipses.is_empty() });
                    }
                }
            }
            parts.extend(suffixes.into_iter().rev().chain(inner.parts));
            Ok(Declarator { parts, ..inner })
        })
    }
}

fn parse_binary_op(spelling: &str) -> BinaryOp {
    BinaryOp::from_spelling(spelling).expect("each binary operator of C has the same symbol in GENERIC")
}
