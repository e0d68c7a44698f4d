//! The facade through which the viewer and the reports reach every other layer.

mod absence;
mod builds;
mod changes;
mod check;
pub mod document;
mod facade;
mod facts;
mod findings;
pub mod function_list;
mod function_trace;
mod glossary;
pub mod graph;
pub mod grep;
mod history;
mod lookup;
mod loop_origin;
mod loops;
pub mod navigate;
pub mod overview;
mod query;
pub mod render;
mod run;
pub mod search;
pub mod selection;
mod size;
mod source_files;
mod template;
mod threading;
mod verdict_text;
mod verification;

pub use builds::{Divergence, OutputDifference};
pub use changes::PassDiff;
pub use facade::Session;
pub use facts::describe_pass;
pub use function_trace::{EntryPoint, FunctionTrace};
pub use lookup::{LookupError, find_similar_names, is_unit_named};
pub use query::{PanePass, Query};
pub use run::{RunError, RunResults, RunVerdict, list_simulated_inputs};
pub use size::{FunctionSize, measure_functions};
pub use verdict_text::{VerdictDetail, VerdictText, describe_difference};
pub use verification::{Verification, VerifyRequest};

pub use crate::cache::run_in_cache_scope;
pub use crate::correlate::HistoryEntry;
pub use crate::correlate::change::{
    ComparisonResult, DiffRow, PassComparison, PassEffect, Timeline, TimelineStep, diff_words,
};
pub use crate::correlate::symbols::{Mismatch, SymbolProperty};
pub use crate::database::{DumpDiagnostic, DumpName, ParseStatistics, is_excluded_directory};
pub use crate::database::{DumpFamily, DumpFormat, Function, ItemRef, OpenError, Pass, PassId, Unit};
pub use crate::findings::render::{
    render_check_note, render_derivation, render_role, render_summary, render_title, render_unchecked_reason,
};
pub use crate::findings::{
    CheckResult, ExecutionTrace, Finding, FindingDetail, Kind, LoopOperation, Rank, Site, TraceStep, TraceValue,
};
pub use crate::ir::Evidence;
pub use crate::parallel::map_ordered;
pub use crate::syntax::stack_usage::FrameKind;
pub use crate::syntax::{FunctionDump, ItemKind, Level};
pub use crate::verify::machine::Behavior;
pub use crate::verify::{
    Agreement, CallError, CodePosition, Culprit, DEFAULT_STEP_LIMIT, Execution, PassRun, StopReport, Verdict,
};
