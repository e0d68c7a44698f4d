//! Reads the parts of an insn's pattern.

use super::error::Lowered;
use crate::syntax::rtl::{Atom, Code, Expr, Insn, Mode};

/// The pattern of an insn without its `cond_exec`, as a list of side effects.
pub fn get_side_effects(insn: &Insn) -> &[Expr] {
    let body = insn.pattern.as_ref().map(|pattern| match (&pattern.code, &*pattern.operands) {
        (Code::CondExec, [_, body]) => body,
        _ => pattern,
    });
    body.map_or_default(|body| if body.code == Code::Parallel { &body.operands } else { std::slice::from_ref(body) })
}

/// The value that a compare-and-swap gives to `destination`, which is its memory, the flags or a register.
pub fn rewrite_compare_and_swap(insn: &Insn, destination: &Expr, expected_index: usize) -> Option<Expr> {
    let memory = insn.iter_sets().map(|(target, _)| target).find(|target| target.code == Code::Mem)?;
    let [expected, new] =
        insn.iter_sets().find_map(|(_, source)| source.operands.get(expected_index..)?.first_chunk())?;
    let comparands = [memory.clone(), expected.clone()];
    Some(match &destination.mode {
        mode if mode.is_condition_code() => Expr::new(Code::Compare, mode.clone(), comparands),
        mode if destination.code == Code::Mem => {
            let is_equal = Expr::new(Code::Eq, Mode::Void, comparands);
            Expr::new(Code::IfThenElse, mode.clone(), [is_equal, new.clone(), memory.clone()])
        }
        _ => memory.clone(),
    })
}

pub fn is_empty_asm(expr: &Expr) -> bool {
    matches!((&expr.code, &expr.atom), (Code::AsmInput | Code::AsmOperands, Atom::Text(template)) if template.trim().is_empty())
}

/// An empty template leaves in each output what was there: the input that is tied to it, or the contents of its memory.
pub fn find_asm_input<'e>(insn: &Insn, destination: &'e Expr, asm: &'e Expr) -> Lowered<&'e Expr> {
    let output_index = insn.iter_sets().position(|(output, _)| std::ptr::eq(output, destination));
    let is_tied = |constraint: &Expr| matches!(&constraint.atom, Atom::Text(text) if text.parse().ok() == output_index);
    let input = match &*asm.operands {
        [inputs, constraints, ..] => {
            constraints.operands.iter().position(is_tied).and_then(|index| inputs.operands.get(index))
        }
        _ => None,
    };
    input.or(Some(destination).filter(|it| it.code == Code::Mem)).ok_or_else(|| "an output of inline assembly".into())
}
