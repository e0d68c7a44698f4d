//! The kinds of job, and how each affects the timing of frames.

use std::time::Duration;

use crate::tui::page::PaneId;

/// At most one job of each kind is current. Submitting another cancels it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum JobKind {
    Reload,
    OpenFunction,
    Page(PaneId),
    VisibleRows(PaneId),
    /// The rows just outside the viewport.
    PrefetchedRows(PaneId),
    Links(PaneId),
    /// For every pane of the open function that lacks them.
    Marks,
    BaselineMarks,
    Branches(PaneId),
    /// The work of one key, such as a search.
    Command,
    Findings,
    BaselineFindings,
    Trace,
    Verification,
    FunctionTrace,
    Timeline,
    Comparison,
    Functions,
    Sizes,
    Summaries,
    /// Lists the other units of a directory.
    Scan,
    /// Compiles the open build again, for the passes that its panes did not need.
    Completion,
    /// Frees the previous build, which takes as long as reading the next.
    Cleanup,
}

use JobKind::*;

impl JobKind {
    pub fn loads_code(self) -> bool {
        matches!(self, OpenFunction | Page(_) | VisibleRows(_))
    }

    /// Whether the job reads the open build's files. Rendering rows uses only the loaded document.
    pub fn reads_dumps(self) -> bool {
        !matches!(self, Reload | Completion | Cleanup | VisibleRows(_) | PrefetchedRows(_))
    }

    /// Whether the next key may act differently once the job has completed.
    pub fn affects_next_key(self) -> bool {
        self.loads_code()
            || matches!(self, Command | Functions | Timeline | Findings | Trace | Comparison)
            || matches!(self, Verification | FunctionTrace)
    }

    /// How long a frame waits for the job instead of being drawn incomplete.
    pub fn get_frame_timeout(self) -> Duration {
        Duration::from_millis(match self {
            _ if self.loads_code() => 30,
            Links(_) | Marks | BaselineMarks | Command | Trace => 2,
            _ => 0,
        })
    }

    /// Whether the job's output refers to the rows of the page that pane `id` currently has.
    pub fn depends_on_page(self, id: PaneId) -> bool {
        matches!(self, VisibleRows(pane) | PrefetchedRows(pane) | Links(pane) | Branches(pane) if pane == id)
    }

    pub fn describe_activity(self) -> &'static str {
        match self {
            Reload | Cleanup => "reloading",
            OpenFunction | Page(_) | VisibleRows(_) | PrefetchedRows(_) | Branches(_) => "reading",
            Links(_) | Marks | BaselineMarks => "linking",
            Command => "searching",
            Findings | BaselineFindings | Trace | Summaries => "analyzing",
            Timeline | Comparison => "comparing passes",
            Verification | FunctionTrace => "running",
            Functions | Sizes | Scan => "indexing",
            Completion => "dumping passes",
        }
    }
}
