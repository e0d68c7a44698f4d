//! Type checking of binary operators, assignments and pointer arithmetic.

use super::Sema;
use super::conversion::{cast, check_scalar, convert, is_null_pointer};
use super::lvalue::check_modifiable;
use crate::arith::{BinaryOp, Rounding, UnaryOp};
use crate::c::compatibility::are_compatible_unqualified;
use crate::c::tree::{Tree, TreeKind};
use crate::c::{CompileError, SourcePosition};
use crate::types::{Integer, Type};

impl Sema<'_> {
    pub(super) fn build_binary(
        &mut self,
        op: BinaryOp,
        left: Tree,
        right: Tree,
        position: SourcePosition,
    ) -> Result<Tree, CompileError> {
        use BinaryOp::*;
        let node = |operands: [Tree; 2], ty: Type| Ok(Tree::new(TreeKind::Binary(op), operands, ty, position));
        let is_integer = |operand: &Tree| operand.ty.as_integer().is_some();
        let are_integers = is_integer(&left) && is_integer(&right);
        let accepts_reals = op.is_comparison() || matches!(op, Plus | Minus | Mult | Div(Rounding::Trunc));
        let common = self.find_common_type(&left.ty, &right.ty).filter(|_| are_integers || accepts_reals);
        let pointer = if op.is_comparison() { self.find_common_pointer(&left, &right, position) } else { None };
        match (op, common.or(pointer)) {
            (AndIf | OrIf, _) => {
                node([self.convert_to_truth_value(left)?, self.convert_to_truth_value(right)?], Type::int(self.layout))
            }
            (ShiftLeft | ShiftRight, Some(_)) => {
                let operands = [self.promote(left, position), self.promote(right, position)];
                let ty = operands[0].ty.to_unqualified();
                node(operands, ty)
            }
            (_, Some(ty)) => {
                let operands = [convert(left, &ty, position), convert(right, &ty, position)];
                node(operands, if op.is_comparison() { Type::int(self.layout) } else { ty })
            }
            (Plus | Minus, _) if left.ty.is_pointer() && is_integer(&right) => {
                self.build_pointer_offset(op, left, right, position)
            }
            (Plus, _) if is_integer(&left) && right.ty.is_pointer() => {
                self.build_pointer_offset(op, right, left, position)
            }
            (Minus, _) if left.ty.is_pointer() && has_same_pointee(&left, &right) => {
                self.build_pointer_difference(left, right, position)
            }
            _ => position.reject(format!(
                "invalid operands to binary `{}`: `{}` and `{}`",
                op.symbol(),
                left.ty,
                right.ty
            )),
        }
    }

    /// Builds `pointer op count`, scaling `count` by the element size.
    fn build_pointer_offset(
        &self,
        op: BinaryOp,
        pointer: Tree,
        count: Tree,
        position: SourcePosition,
    ) -> Result<Tree, CompileError> {
        let (size, size_type) = (self.get_pointee_size(&pointer.ty, position)?, Type::size_type(self.layout));
        let sign = if op == BinaryOp::Minus { -1 } else { 1 };
        let bytes = if let Some(literal) = count.as_literal() {
            Tree::from_integer(sign * literal.to_bits() * size, size_type, position)
        } else {
            let mut bytes = cast(count, &size_type, position);
            if size != 1 {
                let operands = [bytes, Tree::from_integer(size, size_type.clone(), position)];
                bytes = Tree::new(TreeKind::Binary(BinaryOp::Mult), operands, size_type.clone(), position);
            }
            if sign < 0 { Tree::new(TreeKind::Unary(UnaryOp::Negate), [bytes], size_type, position) } else { bytes }
        };
        let ty = pointer.ty.to_unqualified();
        Ok(Tree::new(TreeKind::Binary(BinaryOp::Plus), [pointer, bytes], ty, position))
    }

    /// Builds `left - right`, divided by the element size.
    fn build_pointer_difference(
        &self,
        left: Tree,
        right: Tree,
        position: SourcePosition,
    ) -> Result<Tree, CompileError> {
        let size = self.get_pointee_size(&left.ty, position)?;
        let ty = Type::from(Integer::from_bits(self.layout.pointer_bits, true, self.layout));
        let bytes = Tree::new(TreeKind::Binary(BinaryOp::Minus), [left, right], ty.clone(), position);
        if size == 1 {
            return Ok(bytes);
        }
        let operands = [bytes, Tree::from_integer(size, ty.clone(), position)];
        Ok(Tree::new(TreeKind::Binary(BinaryOp::Div(Rounding::Exact)), operands, ty, position))
    }

    pub(super) fn build_conditional(
        &mut self,
        [condition, then, otherwise]: [Tree; 3],
        position: SourcePosition,
    ) -> Result<Tree, CompileError> {
        let is_same_record = then.ty.as_record().is_some() && are_compatible_unqualified(&then.ty, &otherwise.ty);
        let common = match then.ty.is_void() || otherwise.ty.is_void() {
            true => Some(Type::VOID),
            false if is_same_record => Some(then.ty.to_unqualified()),
            false => self.find_common_type(&then.ty, &otherwise.ty),
        };
        let Some(ty) = common.or_else(|| self.find_common_pointer(&then, &otherwise, position)) else {
            return position.reject(format!("`{}` and `{}` have no common type", then.ty, otherwise.ty));
        };
        let operands =
            [self.convert_to_truth_value(condition)?, convert(then, &ty, position), convert(otherwise, &ty, position)];
        Ok(Tree::new(TreeKind::Conditional, operands, ty, position))
    }

    pub(super) fn build_assignment(
        &mut self,
        target: Tree,
        value: Tree,
        position: SourcePosition,
    ) -> Result<Tree, CompileError> {
        check_modifiable(&target, position)?;
        let ty = target.ty.to_unqualified();
        Ok(Tree::new(TreeKind::Assign, [target, self.convert_for_assignment(value, &ty, position)?], ty, position))
    }

    /// Lowers `a += b` to `a = a + b`, after saving subexpressions with side effects in temporaries.
    pub(super) fn build_compound_assignment(
        &mut self,
        op: BinaryOp,
        mut target: Tree,
        mut value: Tree,
        position: SourcePosition,
    ) -> Result<Tree, CompileError> {
        check_modifiable(&target, position)?;
        let mut saves = Vec::new();
        if value.has_side_effects {
            value = self.save_value(value, &mut saves);
        }
        self.stabilize_lvalue(&mut target, &mut saves);
        let result = self.build_binary(op, target.clone(), value, position)?;
        Ok(build_sequence(saves, self.build_assignment(target, result, position)?))
    }

    pub(super) fn build_increment(
        &mut self,
        op: BinaryOp,
        postfix: bool,
        target: Tree,
        position: SourcePosition,
    ) -> Result<Tree, CompileError> {
        check_modifiable(&target, position)?;
        check_scalar(&target)?;
        // The arithmetic is performed in the type of `amount`.
        let amount = match self.find_common_type(&target.ty, &Type::int(self.layout)) {
            Some(common) => Tree::from_integer(1, common, position),
            None => {
                Tree::from_integer(self.get_pointee_size(&target.ty, position)?, Type::size_type(self.layout), position)
            }
        };
        let ty = target.ty.to_unqualified();
        Ok(Tree::new(TreeKind::Increment { op, postfix }, [target, amount], ty, position))
    }

    /// Returns the size in bytes of the type that `pointer` points to. As in GCC, that of `void` is 1.
    fn get_pointee_size(&self, pointer: &Type, position: SourcePosition) -> Result<i128, CompileError> {
        match pointer.pointee().and_then(|ty| if ty.is_void() { Some(1) } else { self.complete_type(ty).size() }) {
            Some(size @ 1..) => Ok(size.into()),
            _ => position.reject_unrecognized(format!("arithmetic on `{pointer}`, whose pointee has no size")),
        }
    }

    /// Returns the composite type of two pointers in a comparison or conditional expression.
    fn find_common_pointer(&mut self, left: &Tree, right: &Tree, position: SourcePosition) -> Option<Type> {
        let (a, b) = match (left.ty.pointee(), right.ty.pointee()) {
            (Some(_), _) if is_null_pointer(right) => return Some(left.ty.to_unqualified()),
            (_, Some(_)) if is_null_pointer(left) => return Some(right.ty.to_unqualified()),
            (a, b) => (a?, b?),
        };
        let is_compatible = are_compatible_unqualified(a, b);
        if !is_compatible && !a.is_void() && !b.is_void() {
            self.warn(position, format!("`{}` and `{}` point to incompatible types", left.ty, right.ty));
        }
        let pointee = if is_compatible { a.clone() } else { Type::VOID };
        Some(self.build_pointer_type(pointee.with_qualifiers(a.is_const || b.is_const, a.is_volatile || b.is_volatile)))
    }
}

/// Builds a comma expression that evaluates each of `effects` and then `value`.
pub fn build_sequence(effects: Vec<Tree>, value: Tree) -> Tree {
    let (ty, position) = (value.ty.to_unqualified(), value.position);
    effects.into_iter().rfold(value, |rest, effect| Tree::new(TreeKind::Comma, [effect, rest], ty.clone(), position))
}

fn has_same_pointee(left: &Tree, right: &Tree) -> bool {
    left.ty.pointee().zip(right.ty.pointee()).is_some_and(|(a, b)| are_compatible_unqualified(a, b))
}
