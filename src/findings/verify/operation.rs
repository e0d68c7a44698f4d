use super::constant::evaluate_binary;
use crate::arith::{BinaryOp, IntType, Rounding};
use crate::findings::facts::OperatorClass;

/// An integer operation that serves as a specification. A negation is a subtraction from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IntegerOperation {
    pub op: BinaryOp,
    pub ty: IntType,
    /// The constant operands. The other operands are the inputs.
    pub constants: [Option<u128>; 2],
    /// The top bit of the input is assumed clear. GCC then chooses the cheaper of the signed and unsigned code.
    pub is_non_negative: bool,
    /// `Some` if the result is not the remainder, but whether that equals a constant.
    pub test: Option<RemainderTest>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RemainderTest {
    pub remainder: u128,
    /// `==` rather than `!=`.
    pub is_equality: bool,
}

impl IntegerOperation {
    pub fn new(op: BinaryOp, ty: IntType, constants: [Option<i128>; 2]) -> IntegerOperation {
        IntegerOperation {
            op,
            ty,
            constants: constants.map(|constant| Some(ty.truncate(constant?))),
            is_non_negative: false,
            test: None,
        }
    }

    pub fn classify(&self) -> Option<OperatorClass> {
        OperatorClass::from_binary_op(self.op, self.constants[0] == Some(0))
    }

    /// Whether it computes a quotient or a remainder.
    pub fn is_division(&self) -> bool {
        matches!(self.op, BinaryOp::Div(_) | BinaryOp::Mod(_))
    }

    /// Whether its result is 0 or 1.
    pub fn is_predicate(&self) -> bool {
        self.op.is_comparison() || self.test.is_some()
    }

    /// The divisor, factor or count, if the left operand is not constant.
    pub fn right_constant(&self) -> Option<u128> {
        self.constants[1].filter(|_| self.constants[0].is_none())
    }

    pub fn compute_expected(&self, inputs: &[u128]) -> Option<u128> {
        let mut inputs = inputs.iter().copied();
        let [a, b] = self.constants.map(|constant| constant.or_else(|| inputs.next()));
        evaluate_binary(self.op, self.ty, a?, b?)
    }

    /// Maps arbitrary bit patterns to inputs for which the operation is defined.
    pub fn constrain_inputs(&self, inputs: &mut [u128]) {
        for input in inputs.iter_mut() {
            *input &= self.ty.mask() >> u32::from(self.is_non_negative);
        }
        if let (BinaryOp::Div(Rounding::Exact), Some(divisor), [n]) = (self.op, self.constants[1], inputs) {
            let remainder = evaluate_binary(BinaryOp::Mod(Rounding::Trunc), self.ty, *n, divisor).unwrap_or(0);
            *n = n.wrapping_sub(remainder) & self.ty.mask();
        }
    }

    /// The inclusive ranges of the negative and of the non-negative inputs.
    pub fn compute_intervals(&self) -> Vec<(i128, i128)> {
        let max = self.ty.mask() >> u32::from(self.ty.signed || self.is_non_negative);
        let max = i128::try_from(max).unwrap_or(i128::MAX);
        let negative = (self.ty.signed && !self.is_non_negative).then_some((-max - 1, -1));
        negative.into_iter().chain([(0, max)]).collect()
    }
}
