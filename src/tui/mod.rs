//! The viewer: state, an update function, and drawing that changes nothing.
//!
//! `Viewer` routes each input to the components, which own their state. After every update each component requests
//! the data that it lacks from the scheduler. The runtime executes those jobs on worker threads and delivers their
//! results as further updates, so the main thread never parses or reads a file.

mod actions;
mod components;
mod finding_list;
mod input;
mod jobs;
mod key;
mod options;
mod page;
mod pane;
mod runtime;
pub mod script;
mod viewer;
mod widgets;
mod workspace;

pub use options::{BaselineBuild, BuildRequest, LoadResult, Loader, ViewerOptions};
pub use runtime::{ExitReason, TerminalGuard, run_viewer};
pub use widgets::highlight::preload_syntaxes;
