//! Expressions that designate objects: members, elements and dereferences, and taking their addresses.

use std::rc::Rc;

use super::Sema;
use super::conversion::cast;
use crate::arith::IntType;
use crate::c::token::CToken;
use crate::c::tree::{Tree, TreeKind};
use crate::c::{CompileError, SourcePosition};
use crate::types::{Field, Integer, Type};

impl Sema<'_> {
    /// Converts an array to a pointer to its first element, and a function to a pointer to it.
    pub(super) fn decay(&mut self, expr: Tree) -> Tree {
        let position = expr.position;
        match expr.ty.element().or(expr.ty.as_function().and(Some(&expr.ty))).cloned() {
            Some(pointee) => self.build_address(expr, pointee, position),
            None => expr,
        }
    }

    /// Like [`Self::decay`], for a context that needs a value.
    pub(super) fn convert_to_value(&mut self, expr: Tree) -> Result<Tree, CompileError> {
        let value = self.decay(expr);
        match value.ty.size() {
            Some(_) => Ok(value),
            None if value.ty.is_void() => value.position.reject("invalid use of a `void` expression as a value"),
            None => value.position.reject(format!("invalid use of the incomplete type `{}`", value.ty)),
        }
    }

    pub(super) fn build_address(&mut self, mut object: Tree, pointee: Type, position: SourcePosition) -> Tree {
        let ty = self.build_pointer_type(pointee);
        match object.kind {
            TreeKind::Dereference => return to_rvalue(cast(object.operands.remove(0), &ty, position), position),
            TreeKind::Variable(id) => self.unit.variables[id.0].is_address_taken = true,
            _ => {}
        }
        Tree::new(TreeKind::AddressOf, [object], ty, position)
    }

    pub(super) fn build_dereference(&self, pointer: Tree, position: SourcePosition) -> Result<Tree, CompileError> {
        match pointer.ty.pointee().filter(|target| !target.is_void()).map(|target| self.complete_type(target)) {
            Some(target) => Ok(Tree::new(TreeKind::Dereference, [pointer], target, position)),
            None => position.reject(format!("cannot dereference `{}`: not a pointer to an object type", pointer.ty)),
        }
    }

    pub(super) fn build_member(
        &self,
        record: Tree,
        name: &CToken,
        position: SourcePosition,
    ) -> Result<Tree, CompileError> {
        let (_, field) = self.find_member(&record.ty, name)?;
        let ty = self.get_member_type(&field).with_qualifiers(record.ty.is_const, record.ty.is_volatile);
        Ok(Tree::new(TreeKind::Member(field), [record], ty, position))
    }

    /// Returns the member `name` of `record`, and the index of the field that is or contains it.
    pub(super) fn find_member(&self, record: &Type, name: &CToken) -> Result<(usize, Rc<Field>), CompileError> {
        let layout = self.unit.records.find_layout(record);
        layout.and_then(|layout| layout.find_member(name.text)).cloned().ok_or_else(|| {
            let hint = match record.pointee().and_then(Type::as_record) {
                Some(_) => "; use `->` with a pointer",
                None if layout.is_none() && record.as_record().is_some() => ", because it is incomplete",
                None => "",
            };
            name.position.make_error(format!("`{record}` has no member `{}`{hint}", name.text))
        })
    }

    /// As in GCC, the type of a bit-field has the field's width as its precision.
    pub(super) fn get_member_type(&self, field: &Field) -> Type {
        match (field.ty.as_integer(), field.bit_width) {
            (Some(Integer { ty: IntType { bits, signed }, .. }), Some(width)) if width != bits => {
                let integer =
                    Integer { ty: IntType { bits: width, signed }, ..Integer::from_bits(width, signed, self.layout) };
                Type::from(integer).with_qualifiers(field.ty.is_const, field.ty.is_volatile)
            }
            _ => field.ty.clone(),
        }
    }

    /// Makes the address of `object` safe to evaluate twice, by appending assignments to `saves`.
    pub(super) fn stabilize_lvalue(&mut self, object: &mut Tree, saves: &mut Vec<Tree>) {
        if let TreeKind::CompoundLiteral(id) = object.kind {
            let variable = self.build_variable_reference(id, object.position);
            return saves.push(std::mem::replace(object, variable));
        }
        for operand in object.operands.iter_mut().filter(|operand| operand.has_side_effects) {
            match operand.ty.is_aggregate() {
                true => self.stabilize_lvalue(operand, saves),
                false => *operand = self.save_value(operand.clone(), saves),
            }
        }
    }
}

/// Makes `(int) x` and `+x` non-assignable when they need no conversion.
pub fn to_rvalue(expr: Tree, position: SourcePosition) -> Tree {
    let ty = expr.ty.to_unqualified();
    if expr.is_lvalue() { Tree::new(TreeKind::Convert, [expr], ty, position) } else { expr }
}

pub fn check_modifiable(target: &Tree, position: SourcePosition) -> Result<(), CompileError> {
    if !target.is_lvalue() || target.ty.as_function().is_some() {
        position.reject("the target of an assignment must be an lvalue")
    } else if target.ty.element().is_some() {
        position.reject("an array cannot be assigned")
    } else if target.ty.is_const {
        position.reject(format!("cannot assign to a read-only lvalue of type `{}`", target.ty))
    } else {
        Ok(())
    }
}
