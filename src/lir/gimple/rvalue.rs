//! The values that GIMPLE computes with: scalars, complex numbers and vectors. Records and arrays stay in memory.

use std::fmt;

use compact_str::{CompactString, ToCompactString};
use smallvec::SmallVec;

use crate::arith::IntType;
use crate::lir::instruction::{ArgumentClass, Content, Operand, ValueFormat};
use crate::lir::operation::FloatFormat;
use crate::target::{LongDoubleFormat, Target};
use crate::types::{Type, TypeKind};

/// Each lane costs instructions, so a longer vector can only be copied.
const MAX_LANE_COUNT: u32 = 1024;

/// Names what cannot be lowered.
#[derive(Debug)]
pub struct Unsupported(pub CompactString);

pub type Lowered<T> = Result<T, Unsupported>;

impl Unsupported {
    pub fn new(subject: impl fmt::Display) -> Unsupported {
        Unsupported(subject.to_compact_string())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Integer(IntType),
    /// By its width.
    Pointer(u32),
    /// Plain `char`, where the dumps do not show whether it is signed.
    CharOfUnknownSign,
    /// The format, and the size in bytes, which may include padding.
    Float(FloatFormat, u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Scalar,
    Complex,
    /// By its lane count.
    Vector(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ValueType {
    pub element: Scalar,
    pub shape: Shape,
}

pub type Lanes = SmallVec<Operand, 4>;

#[derive(Clone, Debug)]
pub struct Rvalue {
    pub ty: ValueType,
    /// In memory order.
    pub lanes: Lanes,
    /// Dumps print no type for a constant. It has the widest one until it meets a typed value.
    pub is_literal: bool,
}

impl Scalar {
    pub const BOOL: Scalar = Scalar::Integer(IntType::BOOL);
    pub const INTEGER_LITERAL: Scalar = Scalar::Integer(IntType::signed(128));
    pub const REAL_LITERAL: Scalar = Scalar::from_format(FloatFormat::Quad);

    pub const fn from_format(format: FloatFormat) -> Scalar {
        Scalar::Float(format, format.width() / 8)
    }

    /// `None` unless `ty` is a scalar whose representation is known.
    pub fn from_type(ty: &Type, target: &Target) -> Option<Scalar> {
        Some(match &ty.kind {
            TypeKind::Integer(integer) => Scalar::Integer(integer.ty),
            TypeKind::Pointer(_, bits) => Scalar::Pointer(*bits),
            TypeKind::CharOfUnknownSign => Scalar::CharOfUnknownSign,
            TypeKind::Real(32) => Scalar::from_format(FloatFormat::Single),
            TypeKind::Real(64) => Scalar::from_format(FloatFormat::Double),
            TypeKind::TargetReal(name, size) => match name.as_str() {
                "_Float16" => Scalar::from_format(FloatFormat::Half),
                "_Float128" | "__float128" => Scalar::from_format(FloatFormat::Quad),
                "long double" | "_Float64x" | "__float80" => {
                    Scalar::find_long_double(target).filter(|scalar| Some(scalar.size()) == *size)?
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    pub fn find_long_double(target: &Target) -> Option<Scalar> {
        let (format, size) = target.find_long_double()?;
        let format = match format {
            LongDoubleFormat::Double => FloatFormat::Double,
            LongDoubleFormat::Extended => FloatFormat::Extended,
            LongDoubleFormat::Quad => FloatFormat::Quad,
        };
        Some(Scalar::Float(format, size))
    }

    pub fn width(self) -> u32 {
        match self {
            Scalar::Integer(IntType { bits, .. }) | Scalar::Pointer(bits) => bits,
            Scalar::CharOfUnknownSign => 8,
            Scalar::Float(format, _) => format.width(),
        }
    }

    /// In bytes.
    pub fn size(self) -> u32 {
        match self {
            Scalar::Float(_, size) => size,
            _ => self.width().div_ceil(8).next_power_of_two(),
        }
    }

    pub fn to_content(self) -> Content {
        match self {
            Scalar::BOOL => Content::Boolean,
            Scalar::Pointer(_) => Content::Pointer,
            _ => self.as_format().map_or(Content::Integer, Content::Float),
        }
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Scalar::Integer(IntType { signed: true, .. }))
    }

    pub fn as_format(self) -> Option<FloatFormat> {
        if let Scalar::Float(format, _) = self { Some(format) } else { None }
    }

    pub(super) fn to_format(self) -> Lowered<FloatFormat> {
        self.as_format().ok_or_else(|| Unsupported::new("a floating-point operation on an integer"))
    }

    pub(super) fn to_int_type(self) -> Lowered<IntType> {
        match self {
            Scalar::Float(..) => Err(Unsupported::new("an integer operation on a floating-point value")),
            _ => Ok(IntType { bits: self.width(), signed: self.is_signed() }),
        }
    }

    pub fn to_argument_class(self) -> ArgumentClass {
        self.as_format().map_or(ArgumentClass::Integer { is_signed: self.is_signed() }, ArgumentClass::Float)
    }

    pub fn to_value_format(self) -> ValueFormat {
        match self {
            Scalar::Float(format, _) => ValueFormat::Float(format),
            Scalar::Pointer(_) => ValueFormat::Hexadecimal,
            _ if self.is_signed() => ValueFormat::Signed,
            _ => ValueFormat::Unsigned,
        }
    }
}

impl ValueType {
    /// `None` for a type whose values stay in memory, or whose representation is unknown.
    pub fn from_type(ty: &Type, target: &Target) -> Option<ValueType> {
        let (element, shape) = match &ty.kind {
            TypeKind::Complex(part) => (&**part, Shape::Complex),
            TypeKind::Vector(element, Some(count @ 1..=MAX_LANE_COUNT)) => (&**element, Shape::Vector(*count)),
            _ => (ty, Shape::Scalar),
        };
        Some(ValueType { element: Scalar::from_type(element, target)?, shape })
    }

    pub fn lane_count(self) -> u32 {
        match self.shape {
            Shape::Scalar => 1,
            Shape::Complex => 2,
            Shape::Vector(count) => count,
        }
    }

    /// The distance between lanes in bits. Only a mask has lanes of less than a byte.
    pub fn lane_stride(self) -> u32 {
        match self.shape {
            Shape::Vector(_) if self.element.width() < 8 => self.element.width(),
            _ => 8 * self.element.size(),
        }
    }

    /// In bytes.
    pub fn size(self) -> u32 {
        (self.lane_count() * self.lane_stride()).div_ceil(8)
    }

    /// In bytes, on a target that aligns each scalar and vector to its size.
    pub fn alignment(self) -> u32 {
        let size = if self.shape == Shape::Complex { self.element.size() } else { self.size() };
        1 << size.max(1).trailing_zeros()
    }

    pub fn with_element(self, element: Scalar) -> ValueType {
        ValueType { element, ..self }
    }
}

impl From<Scalar> for ValueType {
    fn from(element: Scalar) -> ValueType {
        ValueType { element, shape: Shape::Scalar }
    }
}

impl Rvalue {
    pub fn new(ty: ValueType, lanes: impl IntoIterator<Item = Operand>) -> Rvalue {
        Rvalue { ty, lanes: lanes.into_iter().collect(), is_literal: false }
    }

    pub fn from_scalar(scalar: Scalar, operand: Operand) -> Rvalue {
        Rvalue::new(scalar.into(), [operand])
    }

    /// Computes each lane from its index.
    pub fn try_from_fn(ty: ValueType, compute: impl FnMut(usize) -> Lowered<Operand>) -> Lowered<Rvalue> {
        let lanes = (0..ty.lane_count() as usize).map(compute).collect::<Lowered<_>>()?;
        Ok(Rvalue { ty, lanes, is_literal: false })
    }

    pub fn to_scalar(&self) -> Lowered<Operand> {
        match self.ty.shape {
            Shape::Scalar => self.get_lane(0),
            _ => Err(Unsupported::new("a vector or complex value in place of a scalar")),
        }
    }

    /// A scalar serves as every lane.
    pub fn get_lane(&self, index: usize) -> Lowered<Operand> {
        let lane = self.lanes.get(if self.ty.shape == Shape::Scalar { 0 } else { index });
        lane.copied().ok_or_else(|| Unsupported::new("an operation on vectors of different lengths"))
    }
}

/// For an operation whose operands do not determine its type.
pub fn require_type(ty: Option<ValueType>) -> Lowered<ValueType> {
    ty.ok_or_else(|| Unsupported::new("an operation whose type the dump does not state"))
}
