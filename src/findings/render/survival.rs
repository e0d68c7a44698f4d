use itertools::Itertools;

use crate::findings::facts::{Survival, Survivors};

/// More are summarized as a count.
const MAX_MNEMONICS: usize = 8;

/// A sentence about the insns of a sequence in the last RTL. Empty if nothing is known.
pub fn render_sequence_survival(survival: &Survival) -> String {
    match survival {
        Survival::Survives(survivors) => format!(" It survives {}.", render_survivors(survivors)),
        Survival::Removed(pass) => format!(" No insn of it survives: {pass} removed the last."),
        Survival::Unknown | Survival::NoInsn => String::new(),
    }
}

/// Such as ``as `uxth` ``.
pub fn render_survivors(Survivors { mnemonics, .. }: &Survivors) -> String {
    match mnemonics.len() {
        0 => "to the last RTL".into(),
        1..=MAX_MNEMONICS => format!("as {}", mnemonics.iter().map(|mnemonic| format!("`{mnemonic}`")).join(", ")),
        count => format!("as {count} instructions"),
    }
}
