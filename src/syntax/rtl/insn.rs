//! The elements of a function's insn chain.

use super::attributes::Flags;
use super::expr::{Expr, Uid};
use super::note::{NoteKind, RegNoteKind};
use crate::text::{InternedStr, Location};

#[derive(Clone, Debug)]
pub struct Insn {
    pub kind: InsnKind,
    pub flags: Flags,
    /// `None` under `-fdump-unnumbered`.
    pub uid: Option<Uid>,
    pub block: Option<u32>,
    /// `None` for labels, barriers and most notes.
    pub pattern: Option<Expr>,
    /// The insns of a delay-slot `sequence`.
    pub sequence_insns: Vec<Insn>,
    pub location: Option<Location>,
    /// The name of the machine description's pattern that matched, such as `*addsi_1`.
    pub name: Option<InternedStr>,
    /// `None` unless this is a note. The line-number notes of GCC 3 have only a location.
    pub note_kind: Option<NoteKind>,
    pub notes: Vec<RegNote>,
    /// The `use`s and `clobber`s that follow a call's notes.
    pub call_usage: Vec<Expr>,
    /// `JUMP_LABEL`, printed as `-> 90`. Slim dumps and old releases omit it.
    pub jump_label: Option<JumpLabel>,
    /// For a label, even a deleted one, its number in the assembly.
    pub label_number: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum InsnKind {
    Insn,
    JumpInsn,
    CallInsn,
    DebugInsn,
    CodeLabel,
    JumpTableData,
    Barrier,
    Note,
}

impl InsnKind {
    pub fn is_executable(self) -> bool {
        matches!(self, InsnKind::Insn | InsnKind::JumpInsn | InsnKind::CallInsn)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JumpLabel {
    /// A `code_label`. For a table jump, it is the label of the table.
    Label(Uid),
    Return,
    SimpleReturn,
}

#[derive(Clone, Debug)]
pub struct RegNote {
    pub kind: RegNoteKind,
    pub value: Option<Expr>,
}

impl Insn {
    pub fn new(kind: InsnKind) -> Insn {
        Insn {
            kind,
            flags: Flags::default(),
            uid: None,
            block: None,
            pattern: None,
            sequence_insns: Vec::new(),
            location: None,
            name: None,
            note_kind: None,
            notes: Vec::new(),
            call_usage: Vec::new(),
            jump_label: None,
            label_number: None,
        }
    }

    /// The first register note of `kind`.
    pub fn find_note(&self, kind: RegNoteKind) -> Option<&RegNote> {
        self.notes.iter().find(|note| note.kind == kind)
    }

    /// The value that the `REG_EQUAL` note gives for the insn's result.
    pub fn get_equal_note(&self) -> Option<&Expr> {
        self.find_note(RegNoteKind::Equal)?.value.as_ref()
    }

    /// `call_insn/u` or `call_insn/i`
    pub fn is_const_or_pure_call(&self) -> bool {
        self.kind == InsnKind::CallInsn && (self.flags.has('u') || self.flags.has('i'))
    }

    /// `call_insn/j`
    pub fn is_sibling_call(&self) -> bool {
        self.kind == InsnKind::CallInsn && self.flags.has('j')
    }

    /// Every expression of the pattern, the delay slots and the notes, in preorder.
    pub fn iter_expressions(&self) -> impl Iterator<Item = &Expr> {
        let patterns = self.pattern.iter().chain(self.sequence_insns.iter().flat_map(|inner| &inner.pattern));
        let notes = self.notes.iter().flat_map(|note| &note.value);
        patterns.chain(notes).chain(&self.call_usage).flat_map(Expr::walk)
    }

    /// The destination and source of each `set`, including those in a `parallel` or a `cond_exec`.
    pub fn iter_sets(&self) -> impl Iterator<Item = (&Expr, &Expr)> {
        self.pattern.iter().flat_map(Expr::walk).filter_map(Expr::as_set)
    }
}
