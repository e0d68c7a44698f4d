//! Type checking of expressions.

use super::call::BuiltinOperator;
use super::conversion::{cast, check_scalar};
use super::lvalue::to_rvalue;
use super::scope::{Binding, ScopeKey};
use super::string::concatenate_literals;
use super::{AnalyzeExpression, Sema};
use crate::arith::{BinaryOp, Constant, Derivation, UnaryOp};
use crate::c::ast::{self, PrefixOp};
use crate::c::compatibility::{are_compatible, are_compatible_unqualified};
use crate::c::omitted_names::find_omitting_header;
use crate::c::tree::{Tree, TreeKind};
use crate::c::{CompileError, SourcePosition, headers, literal_parser};
use crate::types::{Integer, Rank, Type};

/// Slightly below the dump parser's limit, so that every generated dump can be parsed.
const MAX_EXPRESSION_DEPTH: usize = crate::text::MAX_DEPTH / 1000 * 1000;

impl<'a> AnalyzeExpression<'a> for Sema<'a> {
    fn analyze_expression(&mut self, expr: &ast::AstExpr<'a>) -> Result<Tree, CompileError> {
        match self.analyze_expression_kind(&expr.kind, expr.position)? {
            typed if typed.depth <= MAX_EXPRESSION_DEPTH => Ok(typed),
            _ => expr
                .position
                .reject_unsupported(&format!("expressions more than {MAX_EXPRESSION_DEPTH} operators deep")),
        }
    }

    fn evaluate_constant(&mut self, expr: &ast::AstExpr<'a>) -> Result<Option<Constant>, CompileError> {
        let mut value = self.analyze_value(expr)?;
        if value.ty.as_integer().is_none() {
            return expr.position.reject(format!("expected an integer expression, found type `{}`", value.ty));
        }
        self.constant_folder.fold_expr(&mut value);
        Ok(value.as_literal().and_then(|literal| literal.as_integer()))
    }
}

impl<'a> Sema<'a> {
    pub(super) fn analyze_value(&mut self, expr: &ast::AstExpr<'a>) -> Result<Tree, CompileError> {
        self.analyze_expression(expr).and_then(|typed| self.convert_to_value(typed))
    }

    pub(super) fn analyze_value_or_void(&mut self, expr: &ast::AstExpr<'a>) -> Result<Tree, CompileError> {
        self.analyze_expression(expr)
            .and_then(|typed| if typed.ty.is_void() { Ok(typed) } else { self.convert_to_value(typed) })
    }

    fn analyze_expression_kind(
        &mut self,
        kind: &ast::AstExprKind<'a>,
        position: SourcePosition,
    ) -> Result<Tree, CompileError> {
        use ast::AstExprKind::*;
        match kind {
            Name(name) => self.resolve_name(name, position),
            Number(text) => literal_parser::parse_number(text, position, self.layout)
                .map(|(value, ty)| Tree::from_literal(value, ty, position)),
            Character(text) => Ok(Tree::from_integer(
                literal_parser::parse_character(text, position, self.layout)?,
                Type::int(self.layout),
                position,
            )),
            Enumerator(value) => Ok(Tree::from_integer((*value).into(), Type::int(self.layout), position)),
            String(parts) => {
                concatenate_literals(parts, position).and_then(|bytes| self.build_string_literal(bytes, position))
            }
            Prefix(prefix, operand) => self.analyze_prefix(*prefix, operand, position),
            Increment { op, postfix, target } => {
                self.analyze_expression(target).and_then(|target| self.build_increment(*op, *postfix, target, position))
            }
            Binary(op, operands) => self.analyze_binary(*op, &operands[0], &operands[1], position),
            Assign(op, operands) => self.analyze_assignment(*op, operands, position),
            Comma(operands) => self.analyze_comma(operands, position),
            Index(operands) => self.analyze_subscript(operands, position),
            Conditional(operands) => self.analyze_conditional(operands, position),
            Call(callee, arguments) => self.analyze_call(callee, arguments, position),
            Cast(name, operand) => self.analyze_cast(name, operand, position),
            SizeOfType(name) => self.resolve_type_name(name).and_then(|ty| self.build_size_of(&ty, position)),
            AlignOfType(name) => self.resolve_type_name(name).and_then(|ty| self.build_align_of(&ty, position)),
            Member(record, name) => {
                self.analyze_expression(record).and_then(|record| self.build_member(record, name, position))
            }
            CompoundLiteral(name, items) => {
                self.resolve_type_name(name).and_then(|ty| self.build_compound_literal(ty, items, position))
            }
            VaArg(list, name) => self.analyze_va_arg(list, name, position),
            GenericSelection(control, associations) => self.analyze_generic_selection(control, associations),
        }
    }

    fn resolve_name(&mut self, name: &'a str, position: SourcePosition) -> Result<Tree, CompileError> {
        match self.scopes.find(ScopeKey::Name(name)) {
            Some(&Binding::Variable(id)) => Ok(self.build_variable_reference(id, position)),
            Some(&Binding::Enumerator(value)) => {
                let fits_int = Integer::int(self.layout).ty.extend(value as u128) == value;
                Ok(Tree::from_integer(value, Integer::new(Rank::Int, fits_int, self.layout).into(), position))
            }
            Some(Binding::Type(_)) => position.reject(format!("`{name}` is a type, not a value")),
            None if let ("__func__", Some(function)) = (name, self.body.name) => {
                self.build_string_literal(function.into(), position)
            }
            None if name.starts_with("__") => position.reject_unsupported(&format!("`{name}`")),
            None if let Some(feature) = self.describe_omitted_name(name) => position.reject_unsupported(&feature),
            None => position.reject(format!("`{name}` is not declared{}", suggest_header(name))),
        }
    }

    /// `None` unless a standard header that the source includes should declare `name`.
    fn describe_omitted_name(&self, name: &str) -> Option<String> {
        let header = find_omitting_header(name)
            .filter(|header| self.source_paths.iter().any(|path| path.as_os_str() == *header))?;
        Some(format!("`{name}` of <{header}>"))
    }

    fn analyze_va_arg(
        &mut self,
        list: &ast::AstExpr<'a>,
        name: &ast::TypeName<'a>,
        position: SourcePosition,
    ) -> Result<Tree, CompileError> {
        let (list, ty) = (self.analyze_expression(list)?, self.resolve_type_name(name)?);
        self.build_va_arg(list, ty, position)
    }

    fn analyze_generic_selection(
        &mut self,
        control: &ast::AstExpr<'a>,
        associations: &[(Option<ast::TypeName<'a>>, ast::AstExpr<'a>)],
    ) -> Result<Tree, CompileError> {
        let ty = self.analyze_value(control)?.ty.to_unqualified();
        let mut selected = None;
        for (name, value) in associations {
            match name {
                Some(name) if are_compatible(&self.resolve_type_name(name)?, &ty) => selected = Some(value),
                Some(_) => {}
                None => selected = selected.or(Some(value)),
            }
        }
        match selected {
            Some(value) => self.analyze_expression(value),
            None => control.position.reject(format!("`_Generic` has no association for `{ty}`")),
        }
    }

    fn analyze_binary(
        &mut self,
        op: BinaryOp,
        a: &ast::AstExpr<'a>,
        b: &ast::AstExpr<'a>,
        position: SourcePosition,
    ) -> Result<Tree, CompileError> {
        let (left, right) = (self.analyze_value(a)?, self.analyze_value(b)?);
        self.build_binary(op, left, right, position)
    }

    fn analyze_assignment(
        &mut self,
        op: Option<BinaryOp>,
        sides: &[ast::AstExpr<'a>; 2],
        position: SourcePosition,
    ) -> Result<Tree, CompileError> {
        let (target, value) = (self.analyze_expression(&sides[0])?, self.analyze_value(&sides[1])?);
        match op {
            Some(op) => self.build_compound_assignment(op, target, value, position),
            None => self.build_assignment(target, value, position),
        }
    }

    fn analyze_comma(
        &mut self,
        [first, second]: &[ast::AstExpr<'a>; 2],
        position: SourcePosition,
    ) -> Result<Tree, CompileError> {
        let operands = [self.analyze_value_or_void(first)?, self.analyze_value_or_void(second)?];
        let ty = operands[1].ty.to_unqualified();
        Ok(Tree::new(TreeKind::Comma, operands, ty, position))
    }

    fn analyze_conditional(
        &mut self,
        [condition, then, otherwise]: &[ast::AstExpr<'a>; 3],
        position: SourcePosition,
    ) -> Result<Tree, CompileError> {
        let operands =
            [self.analyze_value(condition)?, self.analyze_value_or_void(then)?, self.analyze_value_or_void(otherwise)?];
        self.build_conditional(operands, position)
    }

    fn analyze_prefix(
        &mut self,
        prefix: PrefixOp,
        operand: &ast::AstExpr<'a>,
        position: SourcePosition,
    ) -> Result<Tree, CompileError> {
        let takes_lvalue = matches!(prefix, PrefixOp::SizeOf | PrefixOp::AddressOf);
        let typed = if takes_lvalue { self.analyze_expression(operand)? } else { self.analyze_value(operand)? };
        let ty = typed.ty.clone();
        let op = match prefix {
            _ if takes_lvalue && typed.is_bit_field() => {
                return position.reject("a bit-field has no address and no size");
            }
            PrefixOp::SizeOf => return self.build_size_of(&ty, position),
            PrefixOp::AddressOf if typed.is_lvalue() => return Ok(self.build_address(typed, ty, position)),
            PrefixOp::AddressOf => return position.reject("the operand of unary `&` must be an lvalue"),
            PrefixOp::Dereference => return self.build_dereference(typed, position),
            PrefixOp::Not => {
                check_scalar(&typed)?;
                let operands = [typed, Tree::from_integer(0, ty.to_unqualified(), position)];
                return Ok(Tree::new(TreeKind::Binary(BinaryOp::Eq), operands, Type::int(self.layout), position));
            }
            PrefixOp::Plus if ty.is_arithmetic() => return Ok(to_rvalue(self.promote(typed, position), position)),
            PrefixOp::Minus if ty.is_arithmetic() => UnaryOp::Negate,
            PrefixOp::Complement if ty.as_integer().is_some() => UnaryOp::BitNot,
            _ => return position.reject(format!("invalid operand type `{ty}` for a unary operator")),
        };
        let promoted = self.promote(typed, position);
        let ty = promoted.ty.to_unqualified();
        // A negated number is a literal, so that the dumps show no fold.
        let is_negative_literal = op == UnaryOp::Negate && matches!(operand.kind, ast::AstExprKind::Number(_));
        Ok(
            match promoted
                .as_literal()
                .filter(|_| is_negative_literal)
                .and_then(|literal| literal.fold_unary(op, &mut Derivation::disabled()))
            {
                Some(negative) => Tree::from_literal(negative, ty, position),
                None => Tree::new(TreeKind::Unary(op), [promoted], ty, position),
            },
        )
    }

    fn build_size_of(&self, ty: &Type, position: SourcePosition) -> Result<Tree, CompileError> {
        let size =
            ty.size().ok_or_else(|| position.make_error(format!("`sizeof` applied to the incomplete type `{ty}`")))?;
        Ok(Tree::from_integer(size.into(), Type::size_type(self.layout), position))
    }

    fn build_align_of(&self, ty: &Type, position: SourcePosition) -> Result<Tree, CompileError> {
        let size = self.build_size_of(ty, position)?;
        Ok(Tree::from_integer(self.unit.records.get_alignment(ty).into(), size.ty, position))
    }

    fn analyze_subscript(
        &mut self,
        [base, index]: &[ast::AstExpr<'a>; 2],
        position: SourcePosition,
    ) -> Result<Tree, CompileError> {
        let (base, index) = (self.analyze_expression(base)?, self.analyze_value(index)?);
        if let Some(element) = base.ty.element().filter(|_| index.ty.as_integer().is_some()).cloned() {
            return Ok(Tree::new(TreeKind::Index, [base, self.promote(index, position)], element, position));
        }
        let base = self.decay(base);
        if !base.ty.is_pointer() && !index.ty.is_pointer() {
            return position.reject(format!("`{}` is neither an array nor a pointer", base.ty));
        }
        let is_zero_index =
            index.as_literal().is_some_and(|index| index.as_integer().is_some() && index.to_bits() == 0);
        let address = if is_zero_index { base } else { self.build_binary(BinaryOp::Plus, base, index, position)? };
        self.build_dereference(address, position)
    }

    fn analyze_cast(
        &mut self,
        name: &ast::TypeName<'a>,
        operand: &ast::AstExpr<'a>,
        position: SourcePosition,
    ) -> Result<Tree, CompileError> {
        let to = self.resolve_type_name(name)?;
        let value = if to.is_void() { self.analyze_value_or_void(operand)? } else { self.analyze_value(operand)? };
        let from = &value.ty;
        let needs_same_type = !to.is_void() && (to.is_aggregate() || from.is_aggregate() || to.as_function().is_some());
        if (needs_same_type && !are_compatible_unqualified(from, &to))
            || (to.is_pointer() && from.is_real())
            || (to.is_real() && from.is_pointer())
        {
            return position.reject_unrecognized(format!("`{from}` cannot be cast to `{to}`"));
        }
        Ok(to_rvalue(cast(value, &to, position), position))
    }

    fn analyze_call(
        &mut self,
        callee: &ast::AstExpr<'a>,
        arguments: &[ast::AstExpr<'a>],
        position: SourcePosition,
    ) -> Result<Tree, CompileError> {
        let undeclared_name = match callee.kind {
            ast::AstExprKind::Name(name) if self.scopes.find(ScopeKey::Name(name)).is_none() => Some(name),
            _ => None,
        };
        let analyze_arguments =
            |sema: &mut Self| arguments.iter().map(|argument| sema.analyze_value(argument)).collect::<Result<_, _>>();
        match undeclared_name {
            Some(name) if let Some(operator) = BuiltinOperator::from_name(name) => {
                analyze_arguments(self).and_then(|arguments| self.build_builtin_operator(operator, arguments, position))
            }
            Some(name) if !name.starts_with("__") && self.describe_omitted_name(name).is_none() => {
                position.reject_unrecognized(format!("the function `{name}` is not declared{}", suggest_header(name)))
            }
            _ => {
                let (callee, arguments) = (self.analyze_value(callee)?, analyze_arguments(self)?);
                self.build_call(callee, arguments, position)
            }
        }
    }
}

fn suggest_header(name: &str) -> String {
    headers::find_declaring_header(name).map_or_default(|header| format!("; add `#include <{header}>`"))
}
