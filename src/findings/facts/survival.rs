use compact_str::CompactString;

use super::pass::ResponsiblePass;
use crate::database::ItemRef;

/// Whether an insn of a finding is in the last RTL.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Survival {
    /// The dumps end early, or the insns could not be identified.
    #[default]
    Unknown,
    Survives(Survivors),
    Removed(ResponsiblePass),
    /// It has no insn, and no dump shows a pass that removed one.
    NoInsn,
}

/// What remains of a finding. Each list is empty if it is unknown.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Survivors {
    /// In the last RTL.
    pub insns: Vec<ItemRef>,
    /// Of the instructions that `insns` emit.
    pub mnemonics: Vec<CompactString>,
}

impl From<Vec<ItemRef>> for Survivors {
    fn from(insns: Vec<ItemRef>) -> Survivors {
        Survivors { insns, mnemonics: Vec::new() }
    }
}

impl Survival {
    /// The value of the `survives` field in JSON.
    pub fn as_bool(&self) -> Option<bool> {
        (*self != Survival::Unknown).then_some(matches!(self, Survival::Survives(_)))
    }

    pub fn get_removing_pass(&self) -> Option<&ResponsiblePass> {
        if let Survival::Removed(pass) = self { Some(pass) } else { None }
    }
}
