//! Recovers the values of constant pool symbols that the assembly lacks, because a later pass removed their loads.

use std::sync::Arc;

use compact_str::CompactString;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::facts::iter_insns;
use super::symbols::{AddressKey, PoolEntry};
use crate::cache::{self, ByteSize};
use crate::database::Function;
use crate::syntax::rtl::{Code, Expr, Insn, RegNoteKind};
use crate::syntax::{FunctionDump, Level};

/// The passes that add to a load a note with its value.
const NOTING_PASSES: [&str; 4] = ["expand", "cse1", "ira", "reload"];
/// The first of these that runs may replace a load with a move of the constant.
const SPLITTING_PASSES: [&str; 3] = ["split2", "split4", "split3"];

/// By symbol name.
#[derive(Default)]
pub struct PoolConstants(pub FxHashMap<CompactString, PoolEntry>);

impl PoolConstants {
    /// Returns those that any pass shows for `function`.
    pub fn get(function: &Function) -> Arc<PoolConstants> {
        cache::get_or_insert_with(function.to_cache_key(()), || {
            let get_dump = |name| function.get_dump(function.unit().find_pass(Level::Rtl, name)?);
            let mut constants = PoolConstants::default();
            if let Some((before, after)) = get_dump("reload").zip(SPLITTING_PASSES.into_iter().find_map(get_dump)) {
                constants.add_replacements(&before, &after);
            }
            NOTING_PASSES
                .into_iter()
                .filter_map(get_dump)
                .for_each(|dump| constants.add_loads(&dump, find_constant_note));
            constants
        })
    }

    /// Returns those that the notes of one dump show.
    pub fn from_notes(dump: &FunctionDump) -> PoolConstants {
        let mut constants = PoolConstants::default();
        constants.add_loads(dump, find_constant_note);
        constants
    }

    /// The insn that replaces a load has a new UID, but the same destination and the same successor.
    fn add_replacements<'d>(&mut self, before: &'d FunctionDump, after: &'d FunctionDump) {
        let successors: FxHashMap<_, _> = iter_insns(before).map(|insn| insn.uid).tuple_windows().collect();
        let predecessors: FxHashMap<_, _> =
            iter_insns(after).tuple_windows().map(|(insn, next)| (next.uid, insn)).collect();
        self.add_loads(before, |load| {
            let replacement =
                predecessors.get(successors.get(&load.uid)?).filter(|insn| !successors.contains_key(&insn.uid))?;
            let (destination, value) = replacement.pattern.as_ref()?.as_set()?;
            (destination == load.iter_sets().next()?.0 && is_constant(value)).then_some(value)
        });
    }

    /// `find_value` gives the constant that an insn loads.
    fn add_loads<'d>(&mut self, dump: &'d FunctionDump, find_value: impl Fn(&'d Insn) -> Option<&'d Expr>) {
        // The pool symbol whose address each register holds.
        let mut addresses: FxHashMap<u32, &Expr> = FxHashMap::default();
        for insn in iter_insns(dump) {
            let Some((destination, source)) = insn.iter_sets().next() else { continue };
            let find_symbol = |address: &'d Expr| match address.as_reg() {
                Some(register) => addresses.get(&register.number).copied(),
                None if address.walk().any(|part| matches!(part.code, Code::ConstInt | Code::Mem)) => None,
                None => address.walk().find(|part| part.is_constant_pool_address()),
            };
            let load = source.operands.first().filter(|_| source.code == Code::FloatExtend).unwrap_or(source);
            let loaded_symbol = load.operands.first().filter(|_| load.code == Code::Mem).and_then(find_symbol);
            if let Some(AddressKey::Symbol(name)) = loaded_symbol.and_then(AddressKey::from_expr)
                && let Some(value) = find_value(insn)
            {
                let mode = if value.code == Code::ConstDouble { load.mode.clone() } else { value.mode.clone() };
                self.0.insert(
                    name,
                    PoolEntry { offset: 0, mode: load.mode.clone(), value: Expr { mode, ..value.clone() } },
                );
            }
            match (destination.as_reg(), find_symbol(source)) {
                (Some(register), Some(symbol)) => drop(addresses.insert(register.number, symbol)),
                (Some(register), None) => drop(addresses.remove(&register.number)),
                (None, _) => {}
            }
        }
    }
}

impl ByteSize for PoolConstants {
    fn byte_size(&self) -> usize {
        512 * self.0.len()
    }
}

fn is_constant(value: &Expr) -> bool {
    value.iter_lvalues().next().is_none()
}

fn find_constant_note(insn: &Insn) -> Option<&Expr> {
    insn.get_equal_note()
        .or_else(|| insn.find_note(RegNoteKind::Equiv)?.value.as_ref())
        .filter(|value| is_constant(value))
}
