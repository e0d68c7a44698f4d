//! Constants of scalar types, and their folding.

use std::fmt;

use crate::arith::{BinaryOp, Constant, Derivation, IntType, UnaryOp};
use crate::types::{Type, TypeKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Literal {
    Integer(Constant),
    /// The bit pattern of a `double`.
    Double(u64),
    /// The bit pattern of a `float`.
    Float(u32),
    Pointer(Constant),
}

impl Literal {
    /// Converts the 64-bit integer `value` to the scalar type `ty`.
    pub fn from_integer(value: i128, ty: &Type) -> Literal {
        let number = Literal::Integer(Constant::new(IntType::signed(64), value));
        number.convert(ty, &mut Derivation::disabled()).unwrap_or(number)
    }

    /// Rounds `value` to a `float` if `bits` is 32, else keeps it as a `double`.
    pub fn from_real(value: f64, bits: u32) -> Literal {
        // The sign of a computed NaN depends on the host.
        let value = if value.is_nan() { f64::NAN } else { value };
        if bits == 32 { Literal::Float((value as f32).to_bits()) } else { Literal::Double(value.to_bits()) }
    }

    pub fn as_integer(self) -> Option<Constant> {
        if let Literal::Integer(constant) = self { Some(constant) } else { None }
    }

    /// Returns the value and the width in bits of a `float` or `double`.
    fn as_real(self) -> Option<(f64, u32)> {
        match self {
            Literal::Double(bits) => Some((f64::from_bits(bits), 64)),
            Literal::Float(bits) => Some((f32::from_bits(bits).into(), 32)),
            Literal::Integer(_) | Literal::Pointer(_) => None,
        }
    }

    /// Returns the value of an integer or pointer, or the bit pattern of a floating-point constant.
    pub fn to_bits(self) -> i128 {
        match self {
            Literal::Integer(constant) | Literal::Pointer(constant) => constant.value(),
            Literal::Double(bits) => bits.into(),
            Literal::Float(bits) => bits.into(),
        }
    }

    pub fn has_overflow(self) -> bool {
        self.as_integer().is_some_and(|constant| constant.overflow)
    }

    pub fn clear_overflow(mut self) -> Literal {
        if let Literal::Integer(constant) = &mut self {
            constant.overflow = false;
        }
        self
    }

    /// Returns `None` if `to` is not a scalar type.
    pub fn convert(self, to: &Type, derivation: &mut Derivation) -> Option<Literal> {
        let mut to_integer = |ty: IntType| match self {
            Literal::Integer(constant) | Literal::Pointer(constant) => Some(constant.convert(ty, derivation)),
            _ => Some(truncate_real(self.as_real()?.0, ty)),
        };
        match (&to.kind, self.as_real()) {
            (TypeKind::Integer(integer), _) => to_integer(integer.ty).map(Literal::Integer),
            (TypeKind::Pointer(_, bits), _) => to_integer(IntType::unsigned(*bits)).map(Literal::Pointer),
            (TypeKind::Real(bits), Some((value, _))) => Some(Literal::from_real(value, *bits)),
            // Converting through `double` would round twice.
            (TypeKind::Real(32), None) => Some(Literal::Float((self.to_bits() as f32).to_bits())),
            (TypeKind::Real(_), None) => Some(Literal::from_real(self.to_bits() as f64, 64)),
            _ => None,
        }
    }

    pub fn fold_unary(self, op: UnaryOp, derivation: &mut Derivation) -> Option<Literal> {
        match (self.as_real(), op) {
            (Some((value, bits)), UnaryOp::Negate) => Some(Literal::from_real(-value, bits)),
            _ => Some(Literal::Integer(self.as_integer()?.fold_unary(op, derivation))),
        }
    }

    /// Returns `None` if the operation is not folded: see [`Constant::fold_binary`].
    pub fn fold_binary(
        self,
        op: BinaryOp,
        other: Literal,
        result: &Type,
        derivation: &mut Derivation,
    ) -> Option<Literal> {
        use Literal::{Integer, Pointer};
        if let (Integer(a) | Pointer(a), Integer(b) | Pointer(b)) = (self, other) {
            return Integer(a.fold_binary(op, b, derivation)?).convert(result, &mut Derivation::disabled());
        }
        // A `double` has more than twice the precision of a `float`, so double rounding is harmless here.
        let ((a, bits), (b, _)) = (self.as_real()?, other.as_real()?);
        let is_true = match op {
            BinaryOp::Plus => return Some(Literal::from_real(a + b, bits)),
            BinaryOp::Minus => return Some(Literal::from_real(a - b, bits)),
            BinaryOp::Mult => return Some(Literal::from_real(a * b, bits)),
            BinaryOp::Div(_) => return Some(Literal::from_real(a / b, bits)),
            BinaryOp::Lt => a < b,
            BinaryOp::Le => a <= b,
            BinaryOp::Gt => a > b,
            BinaryOp::Ge => a >= b,
            BinaryOp::Eq => a == b,
            BinaryOp::Ne => a != b,
            _ => return None,
        };
        Some(Literal::from_integer(is_true.into(), result))
    }
}

/// Rounds toward zero. As in GCC, an out-of-range value saturates and sets the overflow flag.
fn truncate_real(value: f64, ty: IntType) -> Constant {
    let max = (ty.mask() >> u32::from(ty.signed)) as i128;
    let saturated = (value as i128).clamp(if ty.signed { -max - 1 } else { 0 }, max);
    let mut constant = Constant::new(ty, saturated);
    constant.overflow = saturated != value as i128 || value.is_nan();
    constant
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, self.as_real()) {
            (Literal::Integer(constant), _) => constant.fmt(f),
            (_, None) => write!(f, "{}B", self.to_bits()),
            (_, Some((value, _))) if value.is_nan() => f.write_str(" Nan"),
            (_, Some((value, _))) if value.is_infinite() => f.write_str(if value < 0.0 { " -Inf" } else { " Inf" }),
            (_, Some((value, _))) if value == 0.0 => write!(f, "{value:.1}"),
            (_, Some((value, _))) => {
                let shortest = format!("{value:e}");
                let (digits, exponent) = shortest.split_once('e').unwrap_or_default();
                let point = if digits.contains('.') { "" } else { ".0" };
                write!(f, "{digits}{point}e{}{exponent}", if exponent.starts_with('-') { "" } else { "+" })
            }
        }
    }
}
