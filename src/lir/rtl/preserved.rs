//! The registers that a function with a prologue preserves without showing it.
//!
//! With `-fipa-ra`, a caller keeps values in any register that the callee's final code does not write, although the
//! callee may still write it at an earlier pass.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::facts::{FunctionFacts, iter_insns};
use super::modes::get_width;
use super::registers::{STACK_POINTER, get_machine_register};
use crate::cache::{self, ByteSize};
use crate::ir::Body;
use crate::lir::instruction::MachineRegister;
use crate::syntax::rtl::{Code, Expr};
use crate::syntax::{FunctionDump, Level};
use crate::target::WordLayout;

/// The chunks of a wide register that are preserved.
const WIDE_CHUNK_COUNT: u32 = 2;

/// A hard register's number, and whether it is wide.
struct RegisterSet(BTreeSet<(u32, bool)>);

/// Returns the machine registers to restore on leaving the function, each with its width.
pub fn list_registers_kept_by_callers(
    body: &Body,
    facts: &FunctionFacts,
    layout: WordLayout,
) -> Vec<(MachineRegister, u32)> {
    let Some(final_writes) = find_final_writes(body, layout) else { return Vec::new() };
    let sibling_calls = iter_insns(body.dump()).filter(|insn| insn.is_sibling_call());
    let outputs = sibling_calls.flat_map(|insn| insn.iter_expressions()).chain(&facts.result_registers);
    let outputs = RegisterSet::from_exprs(outputs, layout).0;
    let kept = &(&RegisterSet::from_writes(body.dump(), layout).0 - &final_writes.0) - &outputs;
    let iter_chunks = |(number, is_wide)| {
        let (count, width) = if is_wide { (WIDE_CHUNK_COUNT, 64) } else { (1, layout.word_bits) };
        (0..count).map(move |index| (get_machine_register(number, index), width))
    };
    kept.into_iter().flat_map(iter_chunks).collect()
}

/// Returns the machine registers that a plain `return` restores, each with its width.
pub fn list_registers_restored_by_return(layout: WordLayout) -> Vec<(MachineRegister, u32)> {
    let convention = &layout.get_family().frame;
    let to_machine =
        |number| if Some(number) == convention.stack_pointer { STACK_POINTER } else { get_machine_register(number, 0) };
    convention.restored_by_return.iter().map(|&number| (to_machine(number), layout.word_bits)).collect()
}

/// `None` if `body` is the function's last RTL.
fn find_final_writes(body: &Body, layout: WordLayout) -> Option<Arc<RegisterSet>> {
    let function = body.function();
    let mut later_passes = function.unit().iter_pipeline_at(Level::Rtl).filter(|&pass| pass > body.pass());
    let last_pass = later_passes.rfind(|&pass| function.is_in(pass))?;
    cache::get_or_build(function.to_cache_key(last_pass), || {
        Some(RegisterSet::from_writes(&*function.get_dump(last_pass)?, layout))
    })
}

impl RegisterSet {
    fn from_writes(dump: &FunctionDump, layout: WordLayout) -> RegisterSet {
        use Code::*;
        let exprs = iter_insns(dump).flat_map(|insn| &insn.pattern).flat_map(Expr::walk);
        let writes = exprs.filter(|expr| {
            matches!(expr.code, Set | Clobber | PreInc | PreDec | PostInc | PostDec | PreModify | PostModify)
        });
        let destinations = writes.filter_map(|write| write.operands.first()).flat_map(Expr::iter_lvalues);
        RegisterSet::from_exprs(destinations.map(Expr::strip_subregs), layout)
    }

    /// Ignores flags, the stack pointer and the floating-point stack.
    fn from_exprs<'e>(exprs: impl Iterator<Item = &'e Expr>, layout: WordLayout) -> RegisterSet {
        let file = &layout.get_family().registers;
        let registers = exprs.filter_map(|expr| Some((expr.as_reg()?, get_width(&expr.mode, layout).ok()?)));
        let registers = registers.filter(|(register, _)| {
            register.name.is_some()
                && layout.get_register_role(register).is_none()
                && !file.float_stack.contains(&register.number)
        });
        let numbers = registers.flat_map(|(register, width)| {
            let is_wide = (file.is_wide)(register);
            let count = width.div_ceil(if is_wide { file.wide_bits } else { layout.word_bits });
            (0..count).map(move |index| (register.number.saturating_add(index), is_wide))
        });
        RegisterSet(numbers.collect())
    }
}

impl ByteSize for RegisterSet {
    fn byte_size(&self) -> usize {
        16 * self.0.len()
    }
}
