//! Expands GIMPLE statements.

use super::call::CallResult;
use super::operation::OperandMode;
use super::state::Expander;
use crate::compiler::ark32;
use crate::compiler::gimple::{GimpleStatement, GimpleStatementKind, MemoryReference, Rvalue};
use crate::syntax::rtl::Expr;
use crate::types::Type;

impl Expander<'_, '_> {
    pub(super) fn expand_statement(&mut self, statement: &GimpleStatement) {
        match &statement.kind {
            GimpleStatementKind::Assign(target, value) => {
                let destination = target.map(|name| self.get_pseudo(name));
                // Allocate the operands' pseudos before the checkpoint, so that they are not treated as temporaries.
                value.direct_operands().iter().for_each(|&operand| _ = self.expand_operand(operand));
                let (checkpoint, ty) = (self.emitter.get_checkpoint(), target.map(|name| &self.body[name].ty));
                if let Some((result, destination)) = self.expand_rvalue(value, ty).zip(destination) {
                    self.emitter.move_to_target(checkpoint, &result, &destination);
                }
            }
            GimpleStatementKind::Store(reference, Rvalue::Copy(operand)) => {
                let value = self.expand_operand(*operand);
                self.expand_store(reference, &value);
            }
            GimpleStatementKind::Store(reference, value) => self.expand_aggregate_store(reference, value),
            GimpleStatementKind::Clear(reference) => {
                let address = self.expand_address(reference);
                self.emit_block_clear(address, &reference.ty, reference.ty.size().unwrap_or(0));
            }
        }
    }

    fn expand_aggregate_store(&mut self, target: &MemoryReference, value: &Rvalue) {
        let (destination, size) = (self.expand_address(target), target.ty.size().unwrap_or(0));
        if let Rvalue::Call(callee, arguments) = value {
            self.expand_call(*callee, arguments, CallResult::Aggregate(destination, &target.ty));
        } else if let Rvalue::Load(source) = value {
            // A string literal may be shorter than the array that it initializes.
            let (address, copied_size) = (self.expand_address(source), source.ty.size().unwrap_or(0).min(size));
            self.emit_block_move(destination.clone(), address, &target.ty, copied_size);
            if copied_size < size {
                self.emit_block_clear(
                    ark32::offset_address(&destination, copied_size.into()),
                    &target.ty,
                    size - copied_size,
                );
            }
        }
    }

    /// `ty` and the result are `None` for a call whose value is unused.
    fn expand_rvalue(&mut self, value: &Rvalue, ty: Option<&Type>) -> Option<Expr> {
        Some(match value {
            Rvalue::Copy(operand) => self.expand_operand(*operand).value,
            Rvalue::Convert(operand) => {
                let operand = self.expand_operand(*operand);
                self.expand_in_precision(ty?, |expander, mode| expander.emitter.expand_conversion(&operand, mode))
            }
            Rvalue::Unary(op, operand) => {
                let operand = self.expand_operand(*operand);
                self.expand_in_precision(ty?, |expander, _| expander.emitter.expand_unary(*op, &operand))
            }
            Rvalue::Binary(op, operands) => {
                let [a, b] = operands.map(|operand| self.expand_operand(operand));
                self.expand_in_precision(ty?, |expander, result| {
                    expander.emitter.expand_binary(*op, &a, &b, &result.mode)
                })
            }
            Rvalue::Load(reference) => self.expand_load(reference),
            Rvalue::Address(reference) => {
                let address = self.expand_address(reference);
                self.materialize_address(address)
            }
            Rvalue::Call(callee, arguments) => {
                self.expand_call(*callee, arguments, ty.map_or(CallResult::Unused, CallResult::Scalar))?
            }
        })
    }

    /// Runs `expand` for a result of type `ty`. A bit-field type is computed in whole words and then reduced.
    fn expand_in_precision(&mut self, ty: &Type, expand: impl FnOnce(&mut Self, &OperandMode) -> Expr) -> Expr {
        let result = OperandMode::from_type(ty);
        let Some(integer) = ty.as_integer().filter(|integer| integer.has_bit_field_precision()) else {
            return expand(self, &result);
        };
        let promoted = OperandMode { mode: result.get_promoted_mode(), ..result };
        let word = expand(self, &promoted);
        ark32::gen_lowpart(result.mode, &self.emitter.extract_bits(&word, &promoted.mode, 0, integer.ty))
    }
}
