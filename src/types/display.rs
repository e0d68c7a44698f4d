//! Types as GCC's dumps spell them: `const char *`, `int * const`, `int[3] *`.

use std::fmt;

use itertools::Itertools;

use super::ty::{FunctionType, Type, TypeKind};

impl Type {
    /// The bounds of an array, such as `[2][3]`.
    pub fn format_bounds(&self) -> String {
        match &self.kind {
            TypeKind::Array(element, Some(length)) => format!("[{length}]{}", element.format_bounds()),
            TypeKind::Array(element, None) => format!("[]{}", element.format_bounds()),
            _ => String::new(),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let qualifiers = [(self.is_const, "const"), (self.is_volatile, "volatile")];
        let mut qualifiers = qualifiers.into_iter().filter_map(|(is_present, word)| is_present.then_some(word));
        if !self.is_pointer() {
            qualifiers.try_for_each(|word| write!(f, "{word} "))?;
        }
        match &self.kind {
            TypeKind::Void => f.write_str("void"),
            TypeKind::Integer(integer) if integer.has_bit_field_precision() => {
                write!(f, "<unnamed-{}:{}>", if integer.ty.signed { "signed" } else { "unsigned" }, integer.ty.bits)
            }
            TypeKind::Integer(integer) => f.write_str(integer.name()),
            TypeKind::CharOfUnknownSign => f.write_str("char"),
            TypeKind::Real(32) => f.write_str("float"),
            TypeKind::Real(64) => f.write_str("double"),
            TypeKind::Real(bits) => write!(f, "_Float{bits}"),
            TypeKind::Pointer(pointee, _) if let Some(signature) = pointee.as_function() => {
                write!(f, "{} (*) ({})", signature.result, format_parameters(signature))
            }
            TypeKind::Pointer(pointee, _) => {
                write!(f, "{pointee} *")?;
                qualifiers.try_for_each(|word| write!(f, " {word}"))
            }
            TypeKind::Array(..) => write!(f, "{}{}", self.innermost(), self.format_bounds()),
            TypeKind::Vector(element, Some(lane_count)) => write!(f, "vector({lane_count}) {element}"),
            TypeKind::Vector(element, None) => write!(f, "vector {element}"),
            TypeKind::Complex(part) => write!(f, "complex {part}"),
            TypeKind::Record(record) => f.write_str(&record.name),
            TypeKind::Function(None) => f.write_str("function"),
            TypeKind::Function(Some(signature)) => write!(f, "{} ({})", signature.result, format_parameters(signature)),
            TypeKind::TargetReal(name, _) | TypeKind::Unknown(name) => f.write_str(name),
        }
    }
}

fn format_parameters(signature: &FunctionType) -> String {
    match signature.parameters.as_deref() {
        None => String::new(),
        Some([]) => "void".to_owned(),
        Some(types) => format!("{}{}", types.iter().format(", "), if signature.is_variadic { ", ..." } else { "" }),
    }
}
