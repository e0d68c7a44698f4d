//! Removes the unused results and redundant copies that a lowering leaves.

use super::function::{Function, Statement};
use super::instruction::{Instruction, Operand, OperandInfo};
use super::operation::UnaryOp;

pub fn simplify_function(function: &mut Function) {
    let mut use_counts = function.count_uses();
    let Function { operands, blocks, .. } = function;
    for block in blocks.iter_mut().rev() {
        let mut kept: Vec<Statement<Instruction>> = Vec::with_capacity(block.statements.len());
        for mut statement in block.statements.drain(..).rev() {
            let is_pure = statement.kind.is_pure();
            if let Some(result) = statement.kind.get_result_mut() {
                match use_counts[result.0 as usize] {
                    0 if is_pure => {
                        statement.kind.visit_inputs_mut(|operand| use_counts[operand.0 as usize] -= 1);
                        continue;
                    }
                    // `t = ...; x = t` becomes `x = ...`.
                    1 if let Some(copy) = kept.last().and_then(|next| find_copy(&next.kind, *result, operands)) => {
                        *result = copy;
                        kept.pop();
                    }
                    _ => {}
                }
            }
            kept.push(statement);
        }
        kept.reverse();
        block.statements = kept;
    }
}

/// Returns the destination of `instruction` if it is a copy of `source`.
fn find_copy(instruction: &Instruction, source: Operand, operands: &[OperandInfo]) -> Option<Operand> {
    let Instruction::Unary { op: UnaryOp::Resize, result, operand } = *instruction else { return None };
    (operand == source && operands[result.0 as usize].width == operands[source.0 as usize].width).then_some(result)
}
