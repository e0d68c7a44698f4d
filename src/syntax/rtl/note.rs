//! The kinds of note insns and of register notes. Both sets are open, and display as GCC spells them.

use std::fmt;

use crate::text::InternedStr;

#[derive(Clone, Debug, PartialEq, Eq, Hash, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum NoteKind {
    BasicBlock,
    FunctionBeg,
    PrologueEnd,
    EpilogueBeg,
    Deleted,
    DeletedLabel,
    DeletedDebugLabel,
    BlockBeg,
    BlockEnd,
    EhRegionBeg,
    EhRegionEnd,
    VarLocation,
    BeginStmt,
    InlineEntry,
    SwitchTextSections,
    Cfi,
    CfiLabel,
    /// Without the `NOTE_INSN_` prefix.
    #[strum(default)]
    Unknown(InternedStr),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum RegNoteKind {
    Dead,
    Unused,
    Equal,
    Equiv,
    Inc,
    Nonneg,
    Noalias,
    LabelTarget,
    LabelOperand,
    BrProb,
    ArgsSize,
    CallDecl,
    EhRegion,
    Noreturn,
    Setjmp,
    NonLocalGoto,
    Returned,
    FrameRelatedExpr,
    /// Without the `REG_` prefix.
    #[strum(default)]
    Unknown(InternedStr),
}

impl NoteKind {
    const PREFIX: &str = "NOTE_INSN_";

    pub fn from_name(name: &str) -> NoteKind {
        name.trim_prefix(Self::PREFIX).into()
    }
}

impl RegNoteKind {
    const PREFIX: &str = "REG_";

    /// `None` if `name` lacks the prefix of a register note.
    pub fn from_name(name: &str) -> Option<RegNoteKind> {
        name.strip_prefix(Self::PREFIX).map(Into::into)
    }
}

impl fmt::Display for NoteKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = if let NoteKind::Unknown(name) = self { name.as_str() } else { <&'static str>::from(self) };
        write!(f, "{}{name}", Self::PREFIX)
    }
}

impl fmt::Display for RegNoteKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = if let RegNoteKind::Unknown(name) = self { name.as_str() } else { <&'static str>::from(self) };
        write!(f, "{}{name}", Self::PREFIX)
    }
}
