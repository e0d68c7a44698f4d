//! The insn chain of a function, and its printing in GCC's RTL dump format.

use std::cell::OnceCell;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::context::{PassContext, put};
use super::machine::{DefineInsn, MachineDescription, RtlStage};
use crate::c::{CompileError, SourcePosition};
use crate::syntax::rtl::{Atom, Code, Expr, InsnKind, Uid};

pub struct InsnChain<'m> {
    pub machine: &'m MachineDescription,
    pub stage: RtlStage,
    pub entries: Vec<ChainEntry<'m>>,
    pub last_uid: Uid,
    /// Added to a label's UID to form a label number that is unique in the unit.
    pub label_base: u32,
    /// The highest pseudo number plus one.
    pub register_count: u32,
    /// The sizes of the frame areas, in ascending address order.
    pub outgoing_bytes: u64,
    pub variable_bytes: u64,
}

pub struct ChainEntry<'m> {
    pub uid: Uid,
    pub kind: ChainEntryKind<'m>,
}

pub enum ChainEntryKind<'m> {
    Insn(Box<ChainInsn<'m>>),
    Label,
    Barrier,
    /// A `NOTE_INSN_BASIC_BLOCK`, with the block number.
    Block(usize),
    /// The note kind, without the `NOTE_INSN_` prefix.
    Note(&'static str),
}

pub struct ChainInsn<'m> {
    pub kind: InsnKind,
    pub pattern: Expr,
    pub jump_target: Option<Uid>,
    pub position: SourcePosition,
    /// `None` for a `use`, which emits no instruction.
    pub template: Option<&'m DefineInsn>,
    /// The `REG_EQUAL` note.
    pub equal_note: Option<Expr>,
    /// The argument registers and stack slots of a call.
    pub uses: Vec<Expr>,
    /// Caches the dump text, which most passes repeat. A pass must replace a printed insn, not modify it.
    printed: OnceCell<String>,
}

impl<'m> ChainEntry<'m> {
    pub fn as_insn(&self) -> Option<&ChainInsn<'m>> {
        if let ChainEntryKind::Insn(insn) = &self.kind { Some(insn) } else { None }
    }

    pub fn as_insn_mut(&mut self) -> Option<&mut ChainInsn<'m>> {
        if let ChainEntryKind::Insn(insn) = &mut self.kind { Some(insn) } else { None }
    }
}

fn classify_pattern(pattern: &Expr) -> InsnKind {
    let first = if pattern.code == Code::Parallel { &pattern.operands[0] } else { pattern };
    let (destination, source) = first.as_set().unwrap_or((first, first));
    match (&destination.code, &source.code) {
        (_, Code::Call) => InsnKind::CallInsn,
        (Code::Pc | Code::Return, _) => InsnKind::JumpInsn,
        _ => InsnKind::Insn,
    }
}

fn find_jump_label(pattern: &Expr) -> Option<Uid> {
    match (&pattern.code, &pattern.atom) {
        (Code::LabelRef, Atom::Int(uid)) => Some(*uid as Uid),
        _ => pattern.operands.iter().find_map(find_jump_label),
    }
}

impl ChainInsn<'_> {
    /// Whether the insn copies a register to itself.
    pub fn is_noop_move(&self) -> bool {
        self.pattern
            .as_set()
            .is_some_and(|(destination, source)| destination.code == Code::Reg && destination == source)
    }
}

impl<'m> InsnChain<'m> {
    pub fn allocate_uid(&mut self) -> Uid {
        self.last_uid += 1;
        self.last_uid
    }

    pub fn push(&mut self, kind: ChainEntryKind<'m>) {
        let uid = self.allocate_uid();
        self.entries.push(ChainEntry { uid, kind });
    }

    /// Builds an insn from `pattern`. Fails if no `define_insn` matches.
    pub fn recognize_insn(&self, pattern: Expr, position: SourcePosition) -> Result<Box<ChainInsn<'m>>, CompileError> {
        let template = self.machine.recognize(&pattern, self.stage);
        if template.is_none() && pattern.code != Code::Use {
            let text = pattern.display_as_dump(0).to_string().split_whitespace().collect::<Vec<_>>().join(" ");
            return position.reject(format!("no `define_insn` in {} matches {text}", self.machine.file_name));
        }
        let (kind, jump_target) = (classify_pattern(&pattern), find_jump_label(&pattern));
        Ok(Box::new(ChainInsn {
            kind,
            jump_target,
            pattern,
            position,
            template,
            equal_note: None,
            uses: Vec::new(),
            printed: OnceCell::new(),
        }))
    }

    pub fn push_insn(&mut self, pattern: Expr, position: SourcePosition) -> Result<(), CompileError> {
        self.recognize_insn(pattern, position).map(|insn| self.push(ChainEntryKind::Insn(insn)))
    }

    /// Returns the error for the required pattern `name`.
    pub fn make_missing_pattern_error(&self, name: &str, position: SourcePosition) -> CompileError {
        position.make_error(format!(
            "the required pattern `{name}` is missing from {}, or has nonstandard operands",
            self.machine.file_name
        ))
    }

    pub fn count_label_uses(&self) -> FxHashMap<Uid, usize> {
        let mut uses = FxHashMap::default();
        for label in self.entries.iter().filter_map(|entry| entry.as_insn()?.jump_target) {
            *uses.entry(label).or_default() += 1;
        }
        uses
    }

    pub fn print(&self, context: PassContext, out: &mut String) {
        let (mut block, uses) = (None, self.count_label_uses());
        for (index, entry) in self.entries.iter().enumerate() {
            // A label belongs to the block of the following note.
            let start = if matches!(entry.kind, ChainEntryKind::Label) { &self.entries[index + 1] } else { entry };
            match start.kind {
                ChainEntryKind::Block(number) => block = Some(number),
                ChainEntryKind::Barrier => block = None,
                _ => {}
            }
            self.print_entry(context, index, block, uses.get(&entry.uid).copied().unwrap_or(0), out);
        }
    }

    /// Prints the insns in `range` as in the expand log, without basic blocks.
    pub fn print_range(&self, context: PassContext, range: Range<usize>, out: &mut String) {
        for index in range.filter(|&index| !matches!(self.entries[index].kind, ChainEntryKind::Block(_))) {
            self.print_entry(context, index, None, 0, out);
            out.push('\n');
        }
    }

    fn print_entry(&self, context: PassContext, index: usize, block: Option<usize>, uses: usize, out: &mut String) {
        let ChainEntry { uid, kind } = &self.entries[index];
        let uid_at = |index: usize| self.entries.get(index).map_or(0, |entry| entry.uid);
        let code = match kind {
            ChainEntryKind::Insn(insn) => insn.kind,
            ChainEntryKind::Label => InsnKind::CodeLabel,
            ChainEntryKind::Barrier => InsnKind::Barrier,
            ChainEntryKind::Block(_) | ChainEntryKind::Note(_) => InsnKind::Note,
        };
        put!(out, "({code} {uid} {} {}", uid_at(index.wrapping_sub(1)), uid_at(index + 1));
        block.into_iter().for_each(|block| put!(out, " {block}"));
        match kind {
            ChainEntryKind::Insn(insn) => match insn.printed.get() {
                Some(text) => out.push_str(text),
                None => {
                    let start = out.len();
                    print_insn(context, insn, out);
                    insn.printed.get_or_init(|| out[start..].to_owned());
                }
            },
            ChainEntryKind::Label => put!(out, " {} (nil) [{uses} uses]", self.label_base + uid),
            ChainEntryKind::Barrier => {}
            ChainEntryKind::Block(number) => put!(out, " [bb {number}] NOTE_INSN_BASIC_BLOCK"),
            ChainEntryKind::Note(note) => put!(out, " NOTE_INSN_{note}"),
        }
        out.push_str(")\n");
    }
}

fn print_insn(context: PassContext, insn: &ChainInsn, out: &mut String) {
    put!(
        out,
        " {} \"{}\":{}:{} ",
        insn.pattern.display_as_dump(1),
        context.get_file_name(insn.position),
        insn.position.line,
        insn.position.column
    );
    match insn.template {
        Some(template) => put!(out, "{} {{{}}}", template.number, template.name),
        None => out.push_str("-1"),
    }
    match &insn.equal_note {
        Some(equal) => put!(out, "\n     (expr_list:REG_EQUAL {}\n        (nil))", equal.display_as_dump(2)),
        None => out.push_str("\n     (nil)"),
    }
    match insn.kind {
        InsnKind::CallInsn => {
            for (index, used) in insn.uses.iter().enumerate() {
                let depth = (index + 1).min(8);
                put!(out, "\n{:2$}(expr_list:{} (use {3})", "", used.mode, 4 * depth, used.display_as_dump(depth + 2));
            }
            put!(out, "\n{:1$}(nil){2}", "", 4 * (insn.uses.len() + 1).min(8), ")".repeat(insn.uses.len()));
        }
        InsnKind::JumpInsn => match insn.jump_target {
            Some(label) => put!(out, "\n -> {label}"),
            None => out.push_str("\n -> return"),
        },
        _ => {}
    }
}
