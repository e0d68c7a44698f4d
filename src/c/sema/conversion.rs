//! Implicit conversions and casts.

use super::Sema;
use crate::arith::{BinaryOp, Derivation, IntType};
use crate::c::compatibility::are_compatible_unqualified;
use crate::c::promotion::{find_common_integer, promote_integer};
use crate::c::tree::{Tree, TreeKind};
use crate::c::{CompileError, Literal, SourcePosition};
use crate::types::{Type, TypeKind};

/// Wraps `value` in a conversion, unless it already has type `to`.
pub fn cast(value: Tree, to: &Type, position: SourcePosition) -> Tree {
    if value.ty.kind == to.kind {
        value
    } else if to.is_bool() {
        build_nonzero_test(value, Type::BOOL, position)
    } else {
        Tree::new(TreeKind::Convert, [value], to.to_unqualified(), position)
    }
}

/// Like [`cast`], but retypes a constant whose value is preserved, so that the dumps show no fold.
pub fn convert(value: Tree, to: &Type, position: SourcePosition) -> Tree {
    let retyped = value.as_literal().and_then(|literal| {
        let converted = literal.convert(to, &mut Derivation::disabled())?;
        let same_sign = !to.is_real() && converted.to_bits() == literal.to_bits();
        let round_trips = converted.convert(&value.ty, &mut Derivation::disabled())? == literal;
        (round_trips && (same_sign || to.is_real())).then_some(converted)
    });
    match retyped {
        Some(literal) => Tree::from_literal(literal, to.to_unqualified(), value.position),
        None => cast(value, to, position),
    }
}

fn build_nonzero_test(value: Tree, result: Type, position: SourcePosition) -> Tree {
    let zero = Tree::from_integer(0, value.ty.to_unqualified(), position);
    Tree::new(TreeKind::Binary(BinaryOp::Ne), [value, zero], result, position)
}

pub fn is_null_pointer(value: &Tree) -> bool {
    match (&value.kind, &value.operands[..]) {
        (TreeKind::Convert, [inner]) => {
            (value.ty.pointee() == Some(&Type::VOID) || value.ty.as_integer().is_some()) && is_null_pointer(inner)
        }
        _ => value.as_literal().and_then(Literal::as_integer).is_some_and(|constant| constant.value() == 0),
    }
}

pub fn check_scalar(value: &Tree) -> Result<(), CompileError> {
    match value.ty.is_aggregate() {
        true => value.position.reject(format!("expected a number or a pointer, found type `{}`", value.ty)),
        false => Ok(()),
    }
}

impl Sema<'_> {
    pub(super) fn promote(&self, value: Tree, position: SourcePosition) -> Tree {
        match value.ty.as_integer() {
            Some(integer) => convert(value, &promote_integer(integer, self.layout).into(), position),
            None => value,
        }
    }

    /// The usual arithmetic conversions. Returns `None` unless both types are arithmetic.
    pub(super) fn find_common_type(&self, left: &Type, right: &Type) -> Option<Type> {
        use TypeKind::{Integer, Real};
        match (&left.kind, &right.kind) {
            (Integer(left), Integer(right)) => Some(find_common_integer(*left, *right, self.layout).into()),
            (Real(left), Real(right)) => Some(Type::new(Real(*left.max(right)))),
            (Real(bits), Integer(_)) | (Integer(_), Real(bits)) => Some(Type::new(Real(*bits))),
            _ => None,
        }
    }

    /// Converts the scalar `value` to an `int` that is 0 or 1.
    pub(super) fn convert_to_truth_value(&self, value: Tree) -> Result<Tree, CompileError> {
        check_scalar(&value)?;
        Ok(match value.kind {
            _ if value.is_truth_value() => Tree { ty: Type::int(self.layout), ..value },
            TreeKind::Literal(Literal::Integer(constant)) => {
                Tree::from_integer((constant.value() != 0).into(), Type::int(self.layout), value.position)
            }
            _ => {
                let position = value.position;
                build_nonzero_test(value, Type::int(self.layout), position)
            }
        })
    }

    /// Applies the conversions of assignment, which also apply to arguments and return values.
    pub(super) fn convert_for_assignment(
        &mut self,
        value: Tree,
        to: &Type,
        position: SourcePosition,
    ) -> Result<Tree, CompileError> {
        let from = &value.ty;
        match (from.pointee(), to.pointee()) {
            _ if from.is_arithmetic() && to.is_arithmetic() => self.check_constant_fits(&value, to),
            (Some(_), None) if to.is_bool() => {}
            (None, Some(_)) if is_null_pointer(&value) => {}
            (Some(source), Some(target)) => {
                let discards_qualifiers =
                    (source.is_const && !target.is_const) || (source.is_volatile && !target.is_volatile);
                if discards_qualifiers
                    || !(are_compatible_unqualified(source, target) || source.is_void() || target.is_void())
                {
                    self.warn(
                        position,
                        format!("incompatible pointer conversion from `{from}` to `{to}` without a cast"),
                    );
                }
            }
            _ if from.is_aggregate() || to.is_aggregate() => {
                return match are_compatible_unqualified(from, to) {
                    true => Ok(value),
                    false => position.reject(format!("cannot convert `{from}` to `{to}`")),
                };
            }
            _ => return position.reject(format!("cannot convert `{from}` to `{to}` without a cast")),
        }
        Ok(convert(value, to, position))
    }

    fn check_constant_fits(&mut self, value: &Tree, to: &Type) {
        let (Some(constant), Some(target)) = (value.as_literal().and_then(Literal::as_integer), to.as_integer()) else {
            return;
        };
        let read = |signed| IntType { signed, ..target.ty }.extend(constant.value() as u128);
        if !to.is_bool() && read(true) != constant.value() && read(false) != constant.value() {
            let result = read(target.ty.signed);
            self.warn(value.position, format!("overflow in the conversion to `{to}` changes {constant} to {result}"));
        }
    }
}
