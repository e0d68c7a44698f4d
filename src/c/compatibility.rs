//! Compatible types: those that two declarations of one entity may have.

use crate::types::{FunctionType, Rank, Type, TypeKind};

pub fn are_compatible(left: &Type, right: &Type) -> bool {
    (left.is_const, left.is_volatile) == (right.is_const, right.is_volatile) && are_compatible_unqualified(left, right)
}

/// Ignores the outermost qualifiers.
pub fn are_compatible_unqualified(left: &Type, right: &Type) -> bool {
    use TypeKind::{Array, Function, Pointer, Record};
    match (&left.kind, &right.kind) {
        (Pointer(left, _), Pointer(right, _)) => are_compatible(left, right),
        (Array(left, left_length), Array(right, right_length)) => {
            left_length.zip(*right_length).is_none_or(|(a, b)| a == b) && are_compatible(left, right)
        }
        (Record(left), Record(right)) => left.id == right.id,
        (Function(Some(left)), Function(Some(right))) => are_compatible_functions(left, right),
        (left, right) => left == right,
    }
}

fn are_compatible_functions(left: &FunctionType, right: &FunctionType) -> bool {
    let have_compatible_parameters = match (&left.parameters, &right.parameters) {
        (Some(left), Some(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(a, b)| are_compatible(a, b))
        }
        // A call without a prototype promotes its arguments.
        (Some(types), None) | (None, Some(types)) => !types.iter().any(is_changed_by_promotion),
        (None, None) => true,
    };
    left.is_variadic == right.is_variadic && have_compatible_parameters && are_compatible(&left.result, &right.result)
}

fn is_changed_by_promotion(ty: &Type) -> bool {
    ty.kind == TypeKind::Real(32) || ty.as_integer().is_some_and(|integer| integer.rank < Rank::Int)
}
