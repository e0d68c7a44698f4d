//! One operation on constants: its value by the low-level IR, and its steps in double-word arithmetic.

use crate::arith::{BinaryOp, Constant, Derivation, IntType};
use crate::findings::facts::Fold;
use crate::findings::verify::{evaluate_binary, evaluate_unary};
use crate::syntax::tree::NodeKind;

pub struct ConstantOperation<'a> {
    pub kind: &'a NodeKind,
    pub values: Vec<i128>,
    pub operand_type: Option<IntType>,
    pub result_type: Option<IntType>,
}

impl ConstantOperation<'_> {
    /// The dump prints a constant with the signedness of its type, so the widest type represents it exactly.
    fn get_type(&self) -> IntType {
        let signed = self.values.iter().all(|&value| value <= i64::MAX.into());
        self.operand_type.unwrap_or(IntType { bits: Constant::MAX_BITS, signed })
    }

    /// `None` if the result is undefined, or depends on an unknown type.
    pub fn evaluate(&self) -> Option<i128> {
        // An `i128` cannot hold every value of a 128-bit type.
        let ty = Some(self.get_type()).filter(|ty| ty.bits.max(self.result_type.map_or(0, |it| it.bits)) <= 64)?;
        let result = match (self.kind, &self.values[..]) {
            (NodeKind::Cast(_), &[value]) => return Some(self.result_type?.extend(ty.extend(value as u128) as u128)),
            (&NodeKind::Unary(op), &[value]) => ty.extend(evaluate_unary(op, ty, value as u128)?),
            (&NodeKind::Binary(op), &[left, right]) if op != BinaryOp::WidenMult => {
                let bits = evaluate_binary(op, ty, left as u128, right as u128)?;
                if op.is_comparison() {
                    return Some(bits as i128);
                }
                ty.extend(bits)
            }
            _ => return None,
        };
        // Without a type, accept only a result that is the same in every integer type.
        let is_small = || self.values.iter().chain([&result]).all(|value| (0..128).contains(value));
        (self.operand_type.is_some() || is_small()).then_some(result)
    }

    /// Adds the steps and the overflow flag to `fold`, if the constant folder arrives at its value.
    pub fn add_derivation(&self, fold: Fold) -> Fold {
        let mut derivation = Derivation::enabled();
        match self
            .fold_constants(&mut derivation)
            .filter(|it| it.ty().truncate(it.value()) == it.ty().truncate(fold.value))
        {
            Some(result) => Fold { overflow: Some(result.overflow), derivation: derivation.into_steps(), ..fold },
            None => fold,
        }
    }

    fn fold_constants(&self, derivation: &mut Derivation) -> Option<Constant> {
        let ty = Some(self.get_type()).filter(|ty| ty.bits <= Constant::MAX_BITS)?;
        let first = Constant::new(ty, *self.values.first()?);
        match *self.kind {
            NodeKind::Cast(_) => Some(first.convert(self.result_type?, derivation)),
            NodeKind::Unary(op) => Some(first.fold_unary(op, derivation)),
            NodeKind::Binary(op) => first.fold_binary(op, Constant::new(ty, *self.values.get(1)?), derivation),
            _ => None,
        }
    }
}
