//! What the prover is asked, and what it answers.

use super::valuation::Valuation;
use crate::lir::terms::TermId;

/// States that the terms of each pair are equal wherever the hypothesis holds.
#[derive(Clone, Debug)]
pub struct Claim {
    /// One bit.
    pub hypothesis: TermId,
    /// The expected term and the actual one, which have one width.
    pub pairs: Vec<(TermId, TermId)>,
    /// The width of the parts into which the target splits a wider value.
    pub word_bits: u32,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Proved,
    /// The difference may rest on an undefined or uninterpreted value, so replay it before reporting it.
    Refuted(Valuation),
    /// The budget ran out.
    Unknown,
}

/// Work that may still be done. It counts conflicts and gates instead of time, so a verdict is the same on every machine.
/// It is negative after a circuit that cost more than was left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget(pub i64);

impl Budget {
    /// Roughly a tenth of a second.
    pub const INTERACTIVE: Budget = Budget(10_000);
    /// Roughly a second.
    pub const THOROUGH: Budget = Budget(100_000);

    pub fn is_exhausted(self) -> bool {
        self.0 <= 0
    }

    pub fn charge(&mut self, cost: u64) {
        self.0 = self.0.saturating_sub_unsigned(cost);
    }

    /// Runs `work` with at most `limit` of this budget.
    pub fn lend<T>(&mut self, limit: i64, work: impl FnOnce(&mut Budget) -> T) -> T {
        let lent = self.0.min(limit);
        let mut remaining = Budget(lent);
        let result = work(&mut remaining);
        self.0 -= lent - remaining.0;
        result
    }
}
