//! What the labels and the constant pool symbols of a function stand for, as data.

use std::rc::Rc;

use compact_str::{CompactString, format_compact};
use rustc_hash::FxHashMap;

use crate::lir::instruction::Symbol;
use crate::syntax::FunctionDump;
use crate::syntax::rtl::{Atom, Expr, Insn, InsnKind, Mode, Uid};
use crate::target::{Unspec, WordLayout};

/// A constant that the assembly lacks, because it lies among the code or a later pass removed it.
#[derive(Clone, Debug)]
pub struct PoolEntry {
    pub offset: u32,
    pub mode: Mode,
    pub value: Expr,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AddressKey {
    Label(Uid),
    Symbol(CompactString),
}

#[derive(Clone, Debug)]
pub enum Referent {
    Symbol(Symbol),
    Pool(Rc<[PoolEntry]>),
    /// A constant that a later pass removed, and whose value no insn states.
    Missing,
}

/// A symbol that it lacks is the one of that name in the assembly.
pub type Referents = FxHashMap<AddressKey, Referent>;

impl AddressKey {
    pub fn from_expr(expr: &Expr) -> Option<AddressKey> {
        let symbol = expr.as_symbol().map(|name| AddressKey::Symbol(name.trim_prefix('*').into()));
        symbol.or_else(|| expr.as_label_ref().map(AddressKey::Label))
    }
}

/// The symbol of a `code_label`, or of the note that replaces a deleted one.
pub fn find_label_symbol(label: &Insn, layout: WordLayout) -> Option<Symbol> {
    Some(Symbol::Label(format_compact!("{}{}", layout.get_family().label_prefix, label.label_number?)))
}

/// The literal pool that follows the label in item `label_id`. It is empty if the label precedes code.
pub fn read_literal_pool(dump: &FunctionDump, label_id: usize, layout: WordLayout) -> Vec<PoolEntry> {
    let insns = (label_id + 1..dump.items.len()).map_while(|item_id| dump.get_insn(item_id));
    let mut offset = 0;
    let read_entry = |insn: &Insn| {
        let pattern = insn.pattern.as_ref()?;
        let Atom::Text(name) = &pattern.atom else { return None };
        let (&Unspec::PoolEntry(size), [value]) =
            (layout.get_family().semantics.find_unspec(name)?, &*pattern.operands)
        else {
            return None;
        };
        let mode = if value.mode == Mode::Void { Mode::Int(8 * size) } else { value.mode.clone() };
        offset += size;
        Some(PoolEntry { offset: offset - size, mode, value: value.clone() })
    };
    insns.filter(|insn| insn.kind != InsnKind::Note).map_while(read_entry).collect()
}
