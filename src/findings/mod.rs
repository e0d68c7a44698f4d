//! Findings: what the compiler did to an expression, in which pass, and whether the result is correct.
//!
//! A detector for each kind returns typed facts, and `render` turns them into text.

mod analyses;
mod context;
mod conversion;
mod coverage;
mod detectors;
mod division;
mod facts;
mod finding;
mod fold;
mod function_uses;
mod inlining;
mod inputs;
mod libcall;
mod loops;
mod multiply;
mod pass_role;
mod rank;
mod recognize;
mod removal;
pub mod render;
mod replay;
mod spill;
mod split;
mod statements;
mod survival;
mod trace;
mod transitions;
mod trap;
mod verify;

pub use context::DetectorContext;
pub use coverage::list_lines_without_code;
pub use detectors::detect_findings;
pub use facts::*;
pub use finding::{Finding, FindingDetail, Kind, Site, SiteRole};
pub use inputs::{has_omitted_input, list_requested_dumps, list_required_dumps};
pub use loops::is_vectorizer_statement;
pub use pass_role::PassRole;
pub use rank::Rank;
pub use replay::Replay;
pub use trace::{ExecutionTrace, TraceStep, TraceValue, trace_finding};
