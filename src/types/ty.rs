//! Types and their sizes.

use std::sync::Arc;

use compact_str::CompactString;

use super::integer::Integer;
use crate::arith::IntType;
use crate::target::DataLayout;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub kind: TypeKind,
    pub is_const: bool,
    pub is_volatile: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    Void,
    /// Includes enumerations.
    Integer(Integer),
    /// Plain `char`, where the dumps do not show whether it is signed.
    CharOfUnknownSign,
    /// An IEEE 754 binary format, by its width in bits.
    Real(u32),
    /// A floating type whose format depends on the target, such as `long double`: its name and its size in bytes.
    TargetReal(CompactString, Option<u32>),
    /// The pointee, and the pointer's width in bits. Includes references.
    Pointer(Arc<Type>, u32),
    /// The element, which has the array's qualifiers, and the length if it is known.
    Array(Arc<Type>, Option<u32>),
    /// The element, and the lane count unless the vector is scalable.
    Vector(Arc<Type>, Option<u32>),
    /// The type of the real and of the imaginary part.
    Complex(Arc<Type>),
    Record(RecordType),
    /// The signature is `None` where only a dump's spelling of the type is known.
    Function(Option<Arc<FunctionType>>),
    /// A name that nothing defines.
    Unknown(CompactString),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FunctionType {
    pub result: Type,
    /// `None` for a function that is declared with `()`.
    pub parameters: Option<Vec<Type>>,
    pub is_variadic: bool,
}

/// A structure or union. Its fields are held apart, since they may point back to it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RecordType {
    /// Such as `struct node`.
    pub name: CompactString,
    /// `None` if it is incomplete, or if its definition is unknown.
    pub id: Option<RecordId>,
    /// In bytes.
    pub size: Option<u32>,
}

/// Identifies a record's definition within one unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RecordId(pub usize);

impl Type {
    pub const VOID: Type = Type::new(TypeKind::Void);
    pub const BOOL: Type = Type::new(TypeKind::Integer(Integer::BOOL));

    pub const fn new(kind: TypeKind) -> Type {
        Type { kind, is_const: false, is_volatile: false }
    }

    pub fn int(layout: DataLayout) -> Type {
        Integer::int(layout).into()
    }

    pub fn from_int_type(ty: IntType, layout: DataLayout) -> Type {
        Integer::from_bits(ty.bits, ty.signed, layout).into()
    }

    pub fn size_type(layout: DataLayout) -> Type {
        Integer::size_type(layout).into()
    }

    pub fn pointer_to(pointee: Type, layout: DataLayout) -> Type {
        Type::new(TypeKind::Pointer(Arc::new(pointee), layout.pointer_bits))
    }

    pub fn array_of(element: Type, length: Option<u32>) -> Type {
        Type::new(TypeKind::Array(Arc::new(element), length))
    }

    pub fn to_unqualified(&self) -> Type {
        Type::new(self.kind.clone())
    }

    /// Adds qualifiers, and keeps those that it has.
    pub fn with_qualifiers(self, is_const: bool, is_volatile: bool) -> Type {
        match self.kind {
            TypeKind::Array(element, length) => {
                Type::array_of(Arc::unwrap_or_clone(element).with_qualifiers(is_const, is_volatile), length)
            }
            kind => Type { kind, is_const: self.is_const || is_const, is_volatile: self.is_volatile || is_volatile },
        }
    }

    pub fn as_integer(&self) -> Option<Integer> {
        if let TypeKind::Integer(integer) = self.kind { Some(integer) } else { None }
    }

    /// The width and sign that arithmetic uses. A pointer is unsigned.
    pub fn to_int_type(&self) -> Option<IntType> {
        match self.kind {
            TypeKind::Integer(integer) => Some(integer.ty),
            TypeKind::Pointer(_, bits) => Some(IntType::unsigned(bits)),
            _ => None,
        }
    }

    pub fn as_record(&self) -> Option<&RecordType> {
        if let TypeKind::Record(record) = &self.kind { Some(record) } else { None }
    }

    pub fn as_function(&self) -> Option<&FunctionType> {
        if let TypeKind::Function(signature) = &self.kind { signature.as_deref() } else { None }
    }

    pub fn pointee(&self) -> Option<&Type> {
        if let TypeKind::Pointer(pointee, _) = &self.kind { Some(pointee) } else { None }
    }

    /// The element of an array.
    pub fn element(&self) -> Option<&Type> {
        if let TypeKind::Array(element, _) = &self.kind { Some(element) } else { None }
    }

    /// The element of an array of any number of dimensions, or else the type itself.
    pub fn innermost(&self) -> &Type {
        self.element().map_or(self, Type::innermost)
    }

    pub fn is_void(&self) -> bool {
        self.kind == TypeKind::Void
    }

    pub fn is_bool(&self) -> bool {
        self.as_integer() == Some(Integer::BOOL)
    }

    pub fn is_real(&self) -> bool {
        matches!(self.kind, TypeKind::Real(_) | TypeKind::TargetReal(..))
    }

    pub fn is_pointer(&self) -> bool {
        self.pointee().is_some()
    }

    pub fn is_arithmetic(&self) -> bool {
        self.is_real() || matches!(self.kind, TypeKind::Integer(_) | TypeKind::CharOfUnknownSign)
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self.kind, TypeKind::Array(..) | TypeKind::Record(_))
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.kind, TypeKind::Unknown(_))
    }

    /// The number of value bits of a scalar.
    pub fn precision(&self) -> Option<u32> {
        match self.kind {
            TypeKind::CharOfUnknownSign => Some(8),
            TypeKind::Real(bits) => Some(bits),
            _ => self.to_int_type().map(|ty| ty.bits),
        }
    }

    /// In bytes. `None` if the type is incomplete or unknown, or takes 4 GB or more.
    pub fn size(&self) -> Option<u32> {
        match &self.kind {
            TypeKind::Array(element, count) | TypeKind::Vector(element, count) => {
                element.size()?.checked_mul((*count)?)
            }
            TypeKind::Complex(part) => part.size()?.checked_mul(2),
            TypeKind::Record(RecordType { size, .. }) | TypeKind::TargetReal(_, size) => *size,
            _ => Some(self.precision()?.div_ceil(8).next_power_of_two()),
        }
    }
}

impl From<Integer> for Type {
    fn from(integer: Integer) -> Type {
        Type::new(TypeKind::Integer(integer))
    }
}

impl From<FunctionType> for Type {
    fn from(signature: FunctionType) -> Type {
        Type::new(TypeKind::Function(Some(Arc::new(signature))))
    }
}
