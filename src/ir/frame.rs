//! The size of a function's stack frame, read from its prologue.

use super::body::Body;
use crate::syntax::rtl::{Code, Expr, Insn};
use crate::syntax::{ItemKind, ItemSubkind};
use crate::target::RegisterRole;

/// The bytes that the call and the prologue allocate. `rtl` is the dump of `pro_and_epilogue`.
///
/// `None` if the prologue moves the stack pointer by an amount that is not a constant, or in a loop.
pub fn measure_stack_frame(rtl: &Body) -> Option<u64> {
    let (dump, target) = (rtl.dump(), rtl.program().target());
    let is_stack_pointer = |expr: &Expr| {
        let role = expr.as_reg().and_then(|register| target.to_word_layout().get_register_role(register));
        role == Some(RegisterRole::StackPointer)
    };
    let end = dump.iter_subkind(ItemSubkind::Note).find(|&note| dump.get_text(note).contains("NOTE_INSN_PROLOGUE_END"));
    let start = (0..end.unwrap_or(0)).rfind(|&item_id| dump.items[item_id].subkind == ItemSubkind::BasicBlock);
    let iter_insns =
        |item_ids: std::ops::Range<usize>| item_ids.filter(|&item_id| dump.items[item_id].kind == ItemKind::Code);
    let (start, end) = (start.unwrap_or(0), end.unwrap_or(0));
    if iter_insns(0..start).any(|item_id| dump.get_insn(item_id).is_some_and(|insn| insn.flags.has('f'))) {
        return None;
    }
    let mut byte_count = i128::from(target.measure_return_address()?);
    for item_id in iter_insns(start..end) {
        byte_count -= measure_adjustment(dump.get_insn(item_id)?, &is_stack_pointer)?;
    }
    u64::try_from(byte_count).ok()
}

/// The constant that `insn` adds to the stack pointer.
fn measure_adjustment(insn: &Insn, is_stack_pointer: &impl Fn(&Expr) -> bool) -> Option<i128> {
    let as_offset = |sum: &Expr| match (&sum.code, &sum.operands[..]) {
        (Code::Plus, [base, offset]) if is_stack_pointer(base) => offset.as_int(),
        _ => None,
    };
    let find_new_value = |pattern: &'_ Expr| {
        let mut sets = pattern.walk().filter_map(Expr::as_set);
        sets.find(|(destination, _)| is_stack_pointer(destination)).map(|(_, source)| as_offset(source))
    };
    let pattern = insn.pattern.as_ref()?;
    if let Some(offset) = find_new_value(pattern) {
        // A large offset is in a register, and a note gives its value for the unwinder.
        return offset.or_else(|| insn.notes.iter().find_map(|note| find_new_value(note.value.as_ref()?)?));
    }
    let mut accesses = pattern.walk().filter(|expr| expr.code == Code::Mem);
    let push = accesses.find_map(|mem| {
        mem.operands.first().filter(|it| it.operands.first().is_some_and(is_stack_pointer)).zip(Some(mem))
    });
    match push {
        Some((address, _)) if address.code == Code::PreModify => as_offset(address.operands.get(1)?),
        Some((address, mem)) if matches!(address.code, Code::PreDec | Code::PostDec) => {
            Some(-i128::from(mem.mode.int_bits()? / 8))
        }
        _ => Some(0),
    }
}
