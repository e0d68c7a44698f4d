//! What the position of a dump in the pipeline means for its insns.

use std::hash::Hash;

use crate::ir::Body;
use crate::syntax::Level;
use crate::syntax::edges::parse_successors;
use crate::syntax::rtl::{Code, NoteKind};

#[derive(Clone, Copy, Debug, Hash)]
pub struct Stage {
    pub has_prologue: bool,
    /// Whether the `stack` pass has run. `None` if the dumps do not show it.
    pub has_float_stack: Option<bool>,
}

/// What the lowering of `body` depends on, besides the text from its first item to its last.
pub fn get_stage(body: &Body) -> impl Hash + use<> {
    let item_count = body.dump().items.len();
    (Stage::from_body(body), parse_successors(body.dump(), item_count.saturating_sub(1)..usize::MAX))
}

impl Stage {
    pub fn from_body(body: &Body) -> Stage {
        let unit = body.function().unit();
        let has_run = |name| unit.find_pass(Level::Rtl, name).map(|pass| pass <= body.pass());
        let family = body.program().target().to_word_layout().get_family();
        let prologue_pass = if family.frame.has_prologue_after_reload { "reload" } else { "pro_and_epilogue" };
        let has_prologue = has_run(prologue_pass).unwrap_or_else(|| shows_prologue(body));
        let has_float_stack = match has_run("stack") {
            _ if !has_prologue || family.registers.float_stack.is_empty() => Some(false),
            None => has_run("final").filter(|&has_run| has_run),
            known => known,
        };
        Stage { has_prologue, has_float_stack }
    }
}

fn shows_prologue(body: &Body) -> bool {
    let dump = body.dump();
    (0..dump.items.len()).filter_map(|item_id| dump.get_insn(item_id)).any(|insn| {
        matches!(insn.note_kind, Some(NoteKind::PrologueEnd | NoteKind::EpilogueBeg))
            || insn.iter_expressions().any(|expr| matches!(expr.code, Code::Return | Code::SimpleReturn))
    })
}
