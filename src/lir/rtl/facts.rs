//! What the lowering of a function at one pass needs from its dumps at other passes.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::jump_tables::{JumpTables, read_jump_tables};

use crate::cache::{self, ByteSize};
use crate::database::Function;
use crate::syntax::rtl::{Code, Elimination, Expr, Insn, Mode, NoteKind, find_frame_comment_value, parse_eliminations};
use crate::syntax::{FunctionDump, ItemKind, ItemSubkind, Level};
use crate::target::{PretendArguments, RegisterRole, WordLayout};

#[derive(Default)]
pub struct FunctionFacts {
    pub eliminations: Vec<Elimination>,
    /// Read only if the eliminations do not give the size of the frame.
    pub prologue: Option<PrologueEffect>,
    /// The bytes of register arguments that the function keeps below its stack arguments. `None` if unknown.
    pub pretend_bytes: Option<u32>,
    /// The register in which the prologue leaves the address of the arguments, having realigned the stack.
    pub realignment_register: Option<Expr>,
    /// The pseudo for the address of the global offset table, if no insn sets it before register allocation.
    pub pic_register: Option<Expr>,
    pub result_registers: Vec<Expr>,

    pub tables_before_cfglayout: JumpTables,
    pub tables_after_cfglayout: JumpTables,
}

/// Offsets from the stack pointer at the start of the prologue.
#[derive(Clone, Debug, Default)]
pub struct PrologueEffect {
    pub stack_pointer: i64,
    /// By register number.
    pub registers: FxHashMap<u32, i64>,
}

/// On some targets the log has zero for every elimination that is impossible.
pub fn lacks_offset(elimination: &Elimination) -> bool {
    !elimination.is_possible && elimination.offset == 0
}

pub fn iter_insns(dump: &FunctionDump) -> impl Iterator<Item = &Insn> {
    dump.iter_item_ids(ItemKind::Code).filter_map(|item_id| dump.get_insn(item_id))
}

impl FunctionFacts {
    pub fn get(function: &Function, layout: WordLayout) -> Arc<FunctionFacts> {
        cache::get_or_insert_with(function.to_cache_key(()), || FunctionFacts::read(function, layout))
    }

    fn read(function: &Function, layout: WordLayout) -> FunctionFacts {
        let unit = function.unit();
        let get_dump = |name| function.get_dump(unit.find_pass(Level::Rtl, name)?);
        let Some(expansion) = unit.iter_pipeline_at(Level::Rtl).find_map(|pass| function.get_dump(pass)) else {
            return FunctionFacts::default();
        };
        let reload_log = unit.find_pass(Level::Rtl, "reload").and_then(|pass| function.read_text(pass));
        let eliminations = reload_log.map_or_default(|log| parse_eliminations(&log));
        let lacks_stack_offset =
            |it: &Elimination| Some(it.to) == layout.get_family().frame.stack_pointer && lacks_offset(it);
        let get_last_dump = || unit.iter_pipeline_at(Level::Rtl).rev().find_map(|pass| function.get_dump(pass));
        let prologue_dump = (eliminations.is_empty() || eliminations.iter().any(lacks_stack_offset))
            .then(|| get_dump("pro_and_epilogue").or_else(get_last_dump))
            .flatten();
        let tables_before_cfglayout = read_jump_tables(&expansion);
        let later_dump = (!tables_before_cfglayout.is_empty()).then(|| get_dump("outof_cfglayout")).flatten();
        let uses = iter_insns(&expansion).flat_map(|insn| &insn.pattern).filter(|pattern| pattern.code == Code::Use);
        FunctionFacts {
            eliminations,
            prologue: prologue_dump.map(|dump| measure_prologue(&dump, layout)),
            pretend_bytes: find_pretend_bytes(function, &expansion, layout),
            realignment_register: find_realignment_register(&expansion, layout).cloned(),
            pic_register: find_pic_register(&expansion, layout).cloned(),
            result_registers: uses.flat_map(|item| &item.operands).filter(|it| is_hard_register(it)).cloned().collect(),

            tables_before_cfglayout,
            tables_after_cfglayout: later_dump.map_or_default(|dump| read_jump_tables(&dump)),
        }
    }
}

impl ByteSize for FunctionFacts {
    fn byte_size(&self) -> usize {
        let entry_count: usize = self.tables_before_cfglayout.values().map(|table| table.labels.len()).sum();
        1024 + 8 * entry_count
    }
}

fn is_hard_register(expr: &Expr) -> bool {
    expr.as_reg().is_some_and(|register| register.name.is_some())
}

fn has_role(expr: &Expr, role: RegisterRole, layout: WordLayout) -> bool {
    expr.as_reg().and_then(|register| layout.get_register_role(register)) == Some(role)
}

/// The insns that copy the parameters, and the UID of the note that follows them.
pub fn split_entry_code(expansion: &FunctionDump) -> Option<(impl Iterator<Item = &Insn>, u32)> {
    let note_id = expansion.iter_subkind(ItemSubkind::FunctionBegin).next()?;
    let item_ids = expansion.iter_item_ids(ItemKind::Code).take_while(move |&item_id| item_id < note_id);
    Some((item_ids.filter_map(|item_id| expansion.get_insn(item_id)), expansion.items[note_id].uid?))
}

fn find_pretend_bytes(function: &Function, expansion: &FunctionDump, layout: WordLayout) -> Option<u32> {
    match layout.get_family().frame.pretend_arguments {
        PretendArguments::Never => Some(0),
        PretendArguments::InAssemblyComment(key) => {
            find_frame_comment_value(&function.read_text(function.unit().iter_pipeline_at(Level::Asm).next()?)?, key)
        }
        PretendArguments::StoredOnEntry => {
            let last_register = layout.get_calling_convention().integer_registers.last();
            let find_end = |(destination, source): (&Expr, &Expr)| {
                let (base, offset) = destination.split_address()?;
                let is_last =
                    is_hard_register(source) && source.as_reg().map(|register| &register.number) == last_register;
                let offset = u16::try_from(offset)
                    .ok()
                    .filter(|_| is_last && has_role(base, RegisterRole::IncomingArguments, layout))?;
                Some(u32::from(offset) + layout.word_bits / 8)
            };
            Some(split_entry_code(expansion)?.0.flat_map(Insn::iter_sets).find_map(find_end).unwrap_or(0))
        }
    }
}

/// Expansion ends by inserting a copy of that register at the start of the function, so the copy has a late UID.
fn find_realignment_register(expansion: &FunctionDump, layout: WordLayout) -> Option<&Expr> {
    let (insns, note_uid) = split_entry_code(expansion)?;
    let sources = insns.filter(|insn| insn.uid > Some(note_uid)).flat_map(Insn::iter_sets).map(|(_, source)| source);
    let candidates = layout.get_family().frame.realignment_registers;
    sources
        .filter(|source| is_hard_register(source))
        .find(|source| source.as_reg().is_some_and(|it| candidates.contains(&it.number)))
}

/// It is the first pseudo that expansion creates.
fn find_pic_register(expansion: &FunctionDump, layout: WordLayout) -> Option<&Expr> {
    let insns = iter_insns(expansion).filter(|_| layout.get_family().frame.has_implicit_pic_register);
    let pseudos =
        insns.flat_map(Insn::iter_expressions).filter(|expr| expr.code == Code::Reg && !is_hard_register(expr));
    let first = pseudos.min_by_key(|pseudo| pseudo.as_reg().map(|register| register.number))?;
    let is_set = iter_insns(expansion).flat_map(Insn::iter_writes).any(|destination| destination.shares_storage(first));
    (!is_set && first.get_variable().is_none() && first.mode == Mode::Int(layout.pointer_bits)).then_some(first)
}

/// Follows the stack pointer and its copies through the prologue. Without its note, that is at most the first insn.
fn measure_prologue(dump: &FunctionDump, layout: WordLayout) -> PrologueEffect {
    let is_end =
        |&item_id: &usize| dump.get_insn(item_id).is_some_and(|insn| insn.note_kind == Some(NoteKind::PrologueEnd));
    let item_ids = match dump.iter_subkind(ItemSubkind::Note).find(is_end) {
        Some(end) => {
            dump.iter_subkind(ItemSubkind::BasicBlock).take_while(|&start| start < end).last().unwrap_or(0)..end
        }
        None => dump.iter_item_ids(ItemKind::Code).next().map_or(0..0, |first| first..first + 1),
    };
    let is_stack_pointer = |expr: &Expr| has_role(expr, RegisterRole::StackPointer, layout);
    // A constant that is built in a register counts as an offset too.
    let mut effect = PrologueEffect::default();
    for (destination, source) in item_ids.filter_map(|item_id| dump.get_insn(item_id)).flat_map(Insn::iter_sets) {
        if destination.operands.first().is_some_and(|address| matches!(address.code, Code::PreDec | Code::PostDec)) {
            effect.stack_pointer -= i64::from(destination.mode.get_size_bits().unwrap_or(0) / 8);
        }
        let evaluate = |term: &Expr| match term.as_reg() {
            _ if is_stack_pointer(term) => Some(effect.stack_pointer),
            Some(register) => effect.registers.get(&register.number).copied(),
            None => i64::try_from(term.as_int()?).ok(),
        };
        let value = match (&source.code, &*source.operands) {
            (Code::Plus, [left, right]) => {
                evaluate(left).zip(evaluate(right)).and_then(|(left, right)| left.checked_add(right))
            }
            _ => evaluate(source),
        };
        match (destination.as_reg(), value.filter(|&value| i32::try_from(value).is_ok())) {
            (_, Some(value)) if is_stack_pointer(destination) => effect.stack_pointer = value,
            (Some(register), Some(value)) => drop(effect.registers.insert(register.number, value)),
            (Some(register), None) => drop(effect.registers.remove(&register.number)),
            _ => {}
        }
    }
    effect
}
