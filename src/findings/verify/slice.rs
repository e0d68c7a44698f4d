use crate::database::{ItemRef, PassId};
use crate::syntax::FunctionDump;
use crate::syntax::rtl::{Expr, Insn};
use crate::target::WordLayout;

/// The insns of one dump that together compute one result.
#[derive(Clone, Debug)]
pub struct InsnSlice {
    pub pass: PassId,
    pub layout: WordLayout,
    /// In order, including the labels that the jumps target.
    pub item_ids: Vec<usize>,
    pub inputs: Vec<Expr>,
    /// `pc` if the result is a branch.
    pub output: Expr,
    /// `Some` if the result is a branch.
    pub exits: Option<BranchExits>,
    /// The pseudos that a pass substituted for the words of the inputs and the output.
    pub word_pseudos: Vec<WordPseudo>,
}

/// The result of a condition for each way in which control leaves its insns.
#[derive(Clone, Debug)]
pub struct BranchExits {
    /// The item ID of each label outside the slice that it jumps to.
    pub labels: Vec<(usize, bool)>,
    pub fallthrough: bool,
    /// Otherwise the dumps do not show which exits are those of a true condition.
    pub are_arms_known: bool,
}

#[derive(Clone, Debug)]
pub struct WordPseudo {
    pub pseudo: Expr,
    /// The `subreg` that it replaces.
    pub word: Expr,
}

impl BranchExits {
    pub fn swap_arms(&mut self) {
        self.labels.iter_mut().for_each(|(_, result)| *result = !*result);
        self.fallthrough = !self.fallthrough;
    }
}

impl InsnSlice {
    /// Omits labels.
    pub fn iter_insns<'a>(&self, dump: &'a FunctionDump) -> impl Iterator<Item = (ItemRef, &'a Insn)> {
        let insns = self
            .item_ids
            .iter()
            .filter_map(|&item_id| Some((ItemRef { pass: self.pass, item_id }, dump.get_insn(item_id)?)));
        insns.filter(|(_, insn)| insn.kind.is_executable())
    }

    pub fn iter_input_widths(&self) -> impl Iterator<Item = u32> {
        self.inputs.iter().map(|input| self.get_width(input))
    }

    /// The width of the mode of `expr`, or of a word if it has none.
    pub fn get_width(&self, expr: &Expr) -> u32 {
        expr.mode.int_bits().unwrap_or(self.layout.word_bits).clamp(1, u128::BITS)
    }
}
