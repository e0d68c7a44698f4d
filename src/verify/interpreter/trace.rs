//! A record of the statements that a run executed, for the stepper.

use compact_str::CompactString;

use crate::lir::{Value, ValueFormat};

const MAX_STEP_COUNT: usize = 100_000;

#[derive(Debug, Default)]
pub struct Trace {
    pub steps: Vec<TraceStep>,
    /// Whether the run executed more statements than a trace holds.
    pub is_truncated: bool,
}

/// One execution of a statement or insn. A call has a second step, for its result, if its callee is traced.
#[derive(Debug)]
pub struct TraceStep {
    pub symbol: CompactString,
    pub item_id: usize,
    /// The number of calls that are active, including its own.
    pub depth: usize,
    pub assignments: Vec<(CompactString, Value, ValueFormat)>,
}

impl Trace {
    /// Returns the step for this statement, which it adds unless it is the latest.
    pub(super) fn enter_statement(&mut self, symbol: &str, item_id: usize, depth: usize) -> Option<&mut TraceStep> {
        if self.steps.last().is_none_or(|last| (last.item_id, last.depth) != (item_id, depth)) {
            self.is_truncated |= self.steps.len() == MAX_STEP_COUNT;
            if !self.is_truncated {
                self.steps.push(TraceStep { symbol: symbol.into(), item_id, depth, assignments: Vec::new() });
            }
        }
        self.steps.last_mut().filter(|_| !self.is_truncated)
    }
}
