//! What one run of the program did.

use std::fmt;
use std::sync::Arc;

use compact_str::CompactString;

use super::harness::{Difference, Effects};
use super::machine::Stop;
use crate::database::{Function, ItemRef};
use crate::ir::Body;
use crate::lir::Value;
use crate::syntax::Level;
use crate::syntax::decoration::strip_decorations;
use crate::text::Location;

#[derive(Clone, Debug)]
pub struct Execution {
    /// The result as text, or `None` for `void`.
    pub result: Result<Option<String>, StopReport>,
    /// `None` unless the function returned one.
    pub result_value: Option<Value>,
    pub output: Arc<[u8]>,
    /// Empty unless the inputs are generated.
    pub effects: Effects,
    /// Counts a byte that is copied or filled as a step, since a later pass may do that in a loop.
    pub step_count: u64,
    pub is_rtl: bool,
    /// The first guess that the run relied on.
    pub assumption: Option<CompactString>,
    /// The source of the latest value that the dumps do not state.
    pub unknown_source: Option<CompactString>,
    /// The functions that it called, in the order of their first calls. Includes library functions.
    pub called_symbols: Vec<CompactString>,
}

#[derive(Clone, Debug)]
pub struct StopReport {
    pub stop: Stop,
    /// Innermost first. It is cut off in a deep recursion.
    pub call_stack: Vec<CodePosition>,
}

/// A statement or an insn.
#[derive(Clone, Debug)]
pub struct CodePosition {
    pub function: Function,
    pub item: ItemRef,
    /// The statement's text, or the insn's UID.
    pub description: String,
    pub location: Option<Location>,
}

impl Execution {
    /// Whether both ran to their end, with the same result and output.
    pub fn agrees_with(&self, other: &Execution) -> bool {
        matches!((&self.result, &other.result), (Ok(own), Ok(others)) if own == others) && self.output == other.output
    }

    /// Whether `other` agrees with this run, and has its effects too.
    pub fn is_refined_by(&self, other: &Execution) -> bool {
        self.agrees_with(other) && self.find_effect_difference(other).is_none()
    }

    /// `None` also if `other` did not run to its end.
    pub fn find_effect_difference(&self, other: &Execution) -> Option<Difference> {
        other.result.as_ref().ok().and_then(|_| self.effects.find_difference(&other.effects))
    }

    pub fn get_stop(&self) -> Option<&Stop> {
        self.result.as_ref().err().map(|report| &report.stop)
    }

    /// Returns a run that stopped for `stop`, at the position where this one stopped if it did.
    pub fn with_stop(&self, stop: Stop) -> Execution {
        let call_stack = self.result.as_ref().err().map_or_default(|report| report.call_stack.clone());
        Execution { result: Err(StopReport { stop, call_stack }), ..self.clone() }
    }

    pub fn format_result(&self) -> String {
        match &self.result {
            Ok(value) => value.as_deref().unwrap_or("void").to_owned(),
            Err(report) => format!("stopped: {report}"),
        }
    }
}

impl CodePosition {
    pub fn new(body: &Body, item_id: usize) -> CodePosition {
        let dump = body.dump();
        let description = match dump.items[item_id].uid {
            Some(uid) if dump.level == Level::Rtl => format!("insn {uid}"),
            _ => format!("`{}`", strip_decorations(dump, item_id).trim()),
        };
        let (function, item) = (body.function().clone(), body.to_item_ref(item_id));
        CodePosition { function, item, description, location: body.get_location(item_id) }
    }
}

impl fmt::Display for CodePosition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in `{}`", self.description, self.function.name())?;
        self.location.as_ref().map_or(Ok(()), |location| write!(f, " ({}:{})", location.file, location.line))
    }
}

impl fmt::Display for StopReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.stop)?;
        self.call_stack.first().map_or(Ok(()), |position| write!(f, ", at {position}"))
    }
}
