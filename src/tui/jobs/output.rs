//! The values that jobs return, grouped by the component that receives them.

use std::collections::HashMap;
use std::sync::Arc;

use super::kind::JobKind;
use crate::session::document::{Document, JumpTarget};
use crate::session::function_list::FunctionListing;
use crate::session::navigate::BranchArrow;
use crate::session::overview::{BuildComparison, FunctionSummary, InitialView};
use crate::session::selection::{FindingMarks, LinkResolution};
use crate::session::{
    EntryPoint, ExecutionTrace, Finding, FunctionSize, FunctionTrace, ItemRef, PassId, Timeline, VerdictText,
    Verification,
};
use crate::tui::options::LoadResult;
use crate::tui::page::{CursorSnapshot, HighlightedRow, PaneContent, PaneId};

pub enum JobOutput {
    None,
    Error(String),
    /// The dump files are no longer those that were opened.
    DumpsChanged,
    Reload(ReloadOutput),
    Function(InitialView, OpenTarget),
    Functions(Vec<FunctionListing>),
    Sizes(Vec<FunctionSize>),
    /// Each with its index in `Functions`.
    Summaries(Vec<(usize, FunctionSummary)>),
    /// A pass to show as a graph, with its changes.
    GraphDiff(PassId),
    /// A document for the overlay, with the row for its cursor.
    Overlay(Arc<Document>, usize),
    /// The cursor that a jump started from, and its target.
    Jump(CursorSnapshot, JumpTarget),
    Pane(PaneId, PaneOutput),
    /// The marks of some panes, each with the document that they refer to.
    Marks(Vec<((PaneId, Arc<Document>), FindingMarks)>),
    Analysis(AnalysisOutput),
}

/// What to select in a function once it is open.
#[derive(Clone, Copy)]
pub enum OpenTarget {
    Default,
    /// An index into its findings.
    Finding(usize),
    Item(ItemRef),
    /// The code that the verification found at fault.
    Verdict,
}

pub struct ReloadOutput {
    pub loaded: LoadResult,
    /// `None` if the new build has no function.
    pub view: Option<InitialView>,
    /// Whether the dumps of the open function have been replaced or removed.
    pub is_previous_outdated: bool,
    pub relation: BuildRelation,
}

/// How a new build relates to the one on the screen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BuildRelation {
    Rebuild,
    /// It adds the remaining passes of the same code.
    Completion,
    /// It was to add the remaining passes, but has other code.
    Mismatch,
}

pub enum PaneOutput {
    Page(LoadedPage),
    Rows(JobKind, Vec<(usize, HighlightedRow)>),
    Links(LinkResolution),
    Branches(Vec<BranchArrow>),
}

pub struct LoadedPage {
    pub content: PaneContent,
    pub document: Arc<Document>,
    pub cursor_row: usize,
    /// Whether it shows the same code as the page that it replaces, so that the scroll position is kept.
    pub is_continuation: bool,
    /// Whether the cursor is on a change that the selection must not scroll away from.
    pub is_at_change: bool,
}

pub enum AnalysisOutput {
    /// The findings, and the indices of those that each pass is responsible for.
    Findings(Arc<[Finding]>, HashMap<PassId, Vec<usize>>),
    BaselineFindings(Arc<[Finding]>),
    Trace(Result<ExecutionTrace, String>),
    Verification(Result<Box<VerifiedCall>, String>),
    FunctionTrace(Result<FunctionTrace, String>),
    /// The timeline, and a notice if the dumps end before the last pass.
    Timeline(Option<Timeline>, Option<String>),
    Comparison(BuildComparison),
    /// The warnings about the dumps, once every directory has been listed.
    Warnings(Vec<String>),
}

pub struct VerifiedCall {
    pub entry: EntryPoint,
    pub verification: Verification,
    pub text: VerdictText,
}
