//! The viewer's configuration, as the command line gives it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use crate::driver::CancellationCheck;
use crate::session::{Query, Session};

/// The result of opening the inputs, after compiling those that are source files.
pub struct LoadResult {
    pub session: Option<Session>,
    /// The compiler's diagnostics if compilation failed, or else the error from opening the dumps.
    pub error: Option<String>,
    /// The diagnostics of a compilation that succeeded.
    pub warnings: Option<String>,
    /// The files and directories that the result depends on.
    pub dependencies: Vec<PathBuf>,
    pub start_time: SystemTime,
}

impl LoadResult {
    /// For a project of which no unit is open yet.
    pub fn new_empty() -> LoadResult {
        let (session, error, warnings, dependencies) = Default::default();
        LoadResult { session, error, warnings, dependencies, start_time: SystemTime::now() }
    }
}

pub struct BuildRequest {
    /// An index into the units of the project, if the input is one.
    pub unit: Option<usize>,
    /// The loader may supply more than this requires.
    pub query: Query,
}

pub type Loader = Arc<dyn Fn(&BuildRequest, CancellationCheck) -> LoadResult + Send + Sync>;

/// The build given with `--against`.
#[derive(Clone)]
pub struct BaselineBuild {
    pub title: String,
    pub session: Session,
}

pub struct ViewerOptions {
    /// The inputs, as the header shows them.
    pub title: String,
    pub loaded: LoadResult,
    /// `None` if the input cannot be read twice.
    pub loader: Option<Loader>,
    /// Whether `loader` compiles into a new directory, which leaves the previous build readable.
    pub compiles: bool,
    /// The units of a project, each of which is compiled when it is opened. Empty for other inputs.
    pub unit_names: Vec<String>,
    /// The index of the one that `loaded` has.
    pub unit: Option<usize>,
    pub baseline: Option<BaselineBuild>,
    pub function: Option<String>,
    pub pass: Option<String>,
    pub watch: bool,
    pub color: bool,
}
