use super::operation::IntegerOperation;
use super::slice::InsnSlice;
use crate::arith::IntType;
use crate::findings::facts::OperatorClass;
use crate::syntax::rtl::Expr;

/// A slice of insns and its specification.
#[derive(Clone, Debug)]
pub struct EquivalenceCheck {
    pub specification: Specification,
    pub slice: InsnSlice,
}

#[derive(Clone, Debug)]
pub enum Specification {
    /// The operation of a statement.
    Operation(IntegerOperation),
    /// The source of the insn that the slice replaced, which has the same inputs.
    Expression(Expr),
}

impl EquivalenceCheck {
    pub fn get_operation(&self) -> Option<&IntegerOperation> {
        if let Specification::Operation(operation) = &self.specification { Some(operation) } else { None }
    }

    pub fn result_type(&self) -> IntType {
        match &self.specification {
            Specification::Operation(operation) if operation.is_predicate() => {
                self.slice.output.mode.int_bits().map_or(IntType::BOOL, IntType::unsigned)
            }
            Specification::Expression(expr) if expr.code.is_comparison() => IntType::BOOL,
            Specification::Operation(operation) => operation.ty,
            Specification::Expression(expr) => get_unsigned_type(expr),
        }
    }

    pub fn input_types(&self) -> Vec<IntType> {
        let get_type = |input: &Expr| match &self.specification {
            Specification::Operation(operation) => {
                IntType { bits: operation.ty.bits.min(get_unsigned_type(input).bits), ..operation.ty }
            }
            Specification::Expression(_) => get_unsigned_type(input),
        };
        self.slice.inputs.iter().map(get_type).collect()
    }

    /// The index of the input that is a shift count, which must be less than the width of the result.
    pub fn find_shift_count(&self) -> Option<usize> {
        let is_shift = |op| OperatorClass::from_binary_op(op, false) == Some(OperatorClass::Shift);
        match &self.specification {
            Specification::Operation(operation) => self
                .slice
                .inputs
                .len()
                .checked_sub(1)
                .filter(|_| is_shift(operation.op) && operation.constants[1].is_none()),
            Specification::Expression(expr) => {
                let count =
                    expr.operands.get(1).filter(|_| expr.code.as_binary().is_some_and(|(op, _)| is_shift(op)))?;
                self.slice.inputs.iter().position(|input| input == count)
            }
        }
    }

    /// Maps arbitrary bit patterns to inputs for which the specification is defined.
    pub fn constrain_inputs(&self, mut inputs: Vec<u128>) -> Vec<u128> {
        if let Some(operation) = self.get_operation() {
            operation.constrain_inputs(&mut inputs);
        }
        if let Some(count) = self.find_shift_count().and_then(|index| inputs.get_mut(index)) {
            *count %= u128::from(self.result_type().bits);
        }
        inputs.iter().zip(self.input_types()).map(|(&input, ty)| input & ty.mask()).collect()
    }
}

fn get_unsigned_type(expr: &Expr) -> IntType {
    IntType::unsigned(expr.mode.int_bits().unwrap_or(u128::BITS).min(u128::BITS))
}
