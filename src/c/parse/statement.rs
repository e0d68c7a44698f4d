//! Declarations and statements, which are mutually recursive through function bodies.

use super::builder::{AstBuilder, ChildPairs, Pair, Rule};
use crate::c::CompileError;
use crate::c::ast::{
    AstDeclaration, AstLabel, AstStatement, AstStatementKind, CompoundStatement, DeclaratorList, LoopStatement,
    Specifiers,
};

impl<'a> AstBuilder<'_, 'a> {
    pub(super) fn build_declaration(&self, pair: Pair) -> Result<AstDeclaration<'a>, CompileError> {
        match pair.as_rule() {
            Rule::static_assertion => self.build_static_assertion(pair).map(AstDeclaration::StaticAssertion),
            Rule::implicit_int => self.build_implicit_int_function(pair).map(AstDeclaration::Declarators),
            _ => self.build_declarator_list(pair).map(AstDeclaration::Declarators),
        }
    }

    fn build_declarator_list(&self, pair: Pair) -> Result<DeclaratorList<'a>, CompileError> {
        let mut parts = ChildPairs::new(&pair);
        let specifiers = self.build_specifiers(parts.next_required())?;
        let mut node = DeclaratorList { specifiers, declarators: Vec::new(), body: None };
        for part in parts {
            if part.as_rule() == Rule::block {
                node.body = Some(self.build_block(part)?);
            } else {
                let mut children = ChildPairs::new(&part);
                let declarator = self.build_declarator(children.next_required())?;
                node.declarators
                    .push((declarator, children.next().map(|pair| self.build_initializer(pair)).transpose()?));
            }
        }
        Ok(node)
    }

    /// Builds a definition without specifiers, such as `main() {}`.
    fn build_implicit_int_function(&self, pair: Pair) -> Result<DeclaratorList<'a>, CompileError> {
        let (position, mut parts) = (self.get_first_token(&pair).position, ChildPairs::new(&pair));
        Ok(DeclaratorList {
            specifiers: Specifiers { position, tokens: Vec::new(), compound_types: Vec::new() },
            declarators: vec![(self.build_declarator(parts.next_required())?, None)],
            body: Some(self.build_block(parts.next_required())?),
        })
    }

    fn build_block(&self, pair: Pair) -> Result<CompoundStatement<'a>, CompileError> {
        let statements = ChildPairs::new(&pair).map(|part| self.build_statement(part)).collect::<Result<_, _>>()?;
        Ok(CompoundStatement {
            open: self.get_first_token(&pair).position,
            close: self.get_last_token(&pair).position,
            statements,
        })
    }

    fn build_statement(&self, pair: Pair) -> Result<AstStatement<'a>, CompileError> {
        let kind = self.build_nested(&pair, 1, || self.build_statement_kind(pair.clone()))?;
        Ok(AstStatement { kind, position: self.get_first_token(&pair).position })
    }

    fn build_statement_kind(&self, pair: Pair) -> Result<AstStatementKind<'a>, CompileError> {
        let mut parts = ChildPairs::new(&pair);
        let boxed = |pair: Pair| self.build_substatement(pair).map(Box::new);
        Ok(match pair.as_rule() {
            Rule::declaration | Rule::static_assertion => AstStatementKind::Declaration(self.build_declaration(pair)?),
            Rule::block => AstStatementKind::Block(self.build_block(pair)?),
            Rule::if_else => AstStatementKind::If {
                condition: self.build_expression(parts.next_required())?,
                then: boxed(parts.next_required())?,
                otherwise: parts.next().map(boxed).transpose()?,
            },
            Rule::while_loop | Rule::do_loop | Rule::for_loop => AstStatementKind::Loop(self.build_loop(pair)?),
            Rule::switch => {
                AstStatementKind::Switch(self.build_expression(parts.next_required())?, boxed(parts.next_required())?)
            }
            Rule::case | Rule::default | Rule::label => {
                let label = match pair.as_rule() {
                    Rule::case => AstLabel::Case(self.build_expression(parts.next_required())?),
                    Rule::label => AstLabel::Named(self.get_first_token(&parts.next_required()).text),
                    _ => AstLabel::Default,
                };
                AstStatementKind::Labeled(
                    label,
                    parts.next().map(|pair| self.build_statement(pair).map(Box::new)).transpose()?,
                )
            }
            Rule::goto => AstStatementKind::Goto(self.get_first_token(&parts.next_required()).text),
            Rule::break_statement => AstStatementKind::Break,
            Rule::continue_statement => AstStatementKind::Continue,
            Rule::return_statement => AstStatementKind::Return(self.build_optional_expression(parts.next())?),
            _ => AstStatementKind::Expression(self.build_optional_expression(parts.next())?),
        })
    }

    /// Builds the body of an `if`, a loop or a `switch`.
    fn build_substatement(&self, pair: Pair) -> Result<AstStatement<'a>, CompileError> {
        match pair.as_rule() {
            Rule::declaration => {
                self.get_first_token(&pair).position.reject("expected a statement; enclose this declaration in braces")
            }
            _ => self.build_statement(pair),
        }
    }

    fn build_loop(&self, pair: Pair) -> Result<Box<LoopStatement<'a>>, CompileError> {
        let mut parts: Vec<Pair> = ChildPairs::new(&pair).collect();
        let is_pre_test = pair.as_rule() != Rule::do_loop;
        let body = self.build_substatement(parts.remove(if is_pre_test { parts.len() - 1 } else { 0 }))?;
        let (initializer, condition, step) = match &parts[..] {
            [initializer, test, step @ ..] => {
                (Some(self.build_statement(initializer.clone())?), ChildPairs::new(test).next(), step.first())
            }
            only_condition => (None, only_condition.first().cloned(), None),
        };
        let (condition, step) =
            (self.build_optional_expression(condition)?, self.build_optional_expression(step.cloned())?);
        Ok(Box::new(LoopStatement { initializer, condition, step, body, is_pre_test }))
    }
}
