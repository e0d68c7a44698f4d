//! The constraints on array, function and member types.

use crate::c::{CompileError, SourcePosition};
use crate::types::{Field, FunctionType, Type};

/// Leaves room for several such objects in a 32-bit address space.
const MAX_OBJECT_BYTES: i128 = 1 << 28;
/// Typedefs of function types can double the length of a type's spelling at each step.
const MAX_FUNCTION_TYPE_PARTS: usize = 4096;

pub fn check_object_size(bytes: i128, position: SourcePosition) -> Result<(), CompileError> {
    match bytes > MAX_OBJECT_BYTES {
        true => position.reject_unsupported(&format!("objects of more than {} MB", MAX_OBJECT_BYTES >> 20)),
        false => Ok(()),
    }
}

pub fn build_array_type(element: Type, length: Option<i128>, position: SourcePosition) -> Result<Type, CompileError> {
    match (element.size(), length) {
        (None, _) => return position.reject(format!("the array element type `{element}` is incomplete")),
        (_, Some(..0)) => return position.reject("an array's length cannot be negative"),
        (Some(0), _) | (_, Some(0)) => return position.reject_unsupported("arrays of size zero"),
        (Some(size), _) => check_object_size(i128::from(size) * length.unwrap_or(0), position)?,
    }
    Ok(Type::array_of(element, length.map(|length| length as u32)))
}

pub fn build_function_type(signature: FunctionType, position: SourcePosition) -> Result<Type, CompileError> {
    if signature.result.element().is_some() || signature.result.as_function().is_some() {
        return position.reject("a function cannot return an array or a function");
    }
    let function = Type::from(signature);
    let mut pending = vec![&function];
    for _ in 0..MAX_FUNCTION_TYPE_PARTS {
        let Some(ty) = pending.pop() else { return Ok(function) };
        pending.extend(ty.pointee().or(ty.element()));
        if let Some(FunctionType { result, parameters, .. }) = ty.as_function() {
            pending.extend(parameters.iter().flatten().chain([result]));
        }
    }
    position.reject_unsupported(&format!("function types of more than {MAX_FUNCTION_TYPE_PARTS} parts"))
}

/// Returns a field whose offset is still to be assigned. `width` is that of a bit-field.
pub fn build_field(
    name: Option<&str>,
    ty: Type,
    width: Option<i128>,
    position: SourcePosition,
) -> Result<Field, CompileError> {
    let min_width = i128::from(name.is_some());
    match (width, ty.as_integer().map(|integer| i128::from(integer.ty.bits))) {
        (Some(_), None) => position.reject(format!("a bit-field must have an integer type, not `{ty}`")),
        (Some(width), Some(bits)) if !(min_width..=bits).contains(&width) => {
            position.reject(format!("the width of this `{ty}` bit-field must be from {min_width} to {bits}"))
        }
        _ if ty.size().is_none() && ty.element().is_none() => {
            position.reject(format!("a member cannot have the incomplete type `{ty}`"))
        }
        _ => Ok(Field { name: name.map(Into::into), ty, bit_offset: 0, bit_width: width.map(|width| width as u32) }),
    }
}
