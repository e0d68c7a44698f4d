//! The pushes and pops of a stack of floating-point registers, which the insns only imply.

use super::expression::ExpressionLowering;
use crate::syntax::rtl::{Code, Expr, Insn, RegNoteKind};
use crate::target::Unspec;

pub fn is_float_stack_register(values: &ExpressionLowering, expr: &Expr) -> bool {
    expr.as_reg().is_some_and(|register| values.registers.is_in_float_stack(register))
}

/// An insn pops once for each floating-point register that it notes as dead.
pub fn count_float_stack_pops(values: &ExpressionLowering, insn: &Insn) -> usize {
    let dead = insn.notes.iter().filter(|note| note.kind == RegNoteKind::Dead).flat_map(|note| &note.value);
    dead.filter(|register| is_float_stack_register(values, register)).count()
}

/// A move to the top of the stack is a push, unless it pops. An operation on the stack's registers is not.
pub fn pushes_float_stack(values: &ExpressionLowering, insn: &Insn) -> bool {
    let mut sets = insn.iter_sets().filter(|(destination, _)| is_float_stack_register(values, destination));
    let (Some((destination, source)), None) = (sets.next(), sets.next()) else { return false };
    let is_conversion = matches!(source.code, Code::FloatExtend | Code::FloatTruncate)
        || values.find_unspec(source) == Some(&Unspec::Code(Code::FloatTruncate));
    let moved = source.operands.first().filter(|_| is_conversion).unwrap_or(source);
    let top = values.layout.get_family().registers.float_stack.start;
    destination.as_reg().is_some_and(|register| register.number == top)
        && count_float_stack_pops(values, insn) == 0
        && (is_float_stack_register(values, moved) || !source.walk().any(|part| is_float_stack_register(values, part)))
}
