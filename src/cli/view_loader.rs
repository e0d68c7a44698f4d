//! Loads the builds that the viewer shows: first what its panes need, and then everything.

use std::time::{Duration, Instant, SystemTime};

use itertools::Itertools;

use super::args::{CompilerArgs, InputArgs};
use super::input::{LoadedInputs, load_unit};
use crate::driver::{CancellationCheck, Project};
use crate::session::{Query, Session};
use crate::tui::{BuildRequest, LoadResult};

/// After a quicker compilation than this, the viewer waits for every pass instead of showing the panes first.
const MIN_PREVIEW_COMPILE_TIME: Duration = Duration::from_millis(100);

pub struct BuildLoader {
    pub input: InputArgs,
    /// The units of `input`, if it is a project.
    pub project: Option<Project>,
    /// Whether a request for the panes may get less than everything.
    pub allows_preview: bool,
}

impl BuildLoader {
    pub fn load(&self, BuildRequest { unit, query }: &BuildRequest, is_cancelled: CancellationCheck) -> LoadedInputs {
        let load_query = |query: &Query| match self.project.as_ref().zip(*unit) {
            Some((project, index)) => load_unit(&project.units[index], query, is_cancelled),
            None => self.input.load(query, is_cancelled),
        };
        let (Query::Panes { function, .. }, true) = (query, self.allows_preview) else {
            return load_query(&Query::Complete);
        };
        if let Some(session) = self.open_directory_lazily(function.as_deref()) {
            return LoadedInputs { session: Ok(session), compilations: Vec::new() };
        }
        let start = Instant::now();
        let loaded = load_query(query);
        let has_compiled = !loaded.compilations.is_empty() && !loaded.has_failed();
        let is_preview = has_compiled && loaded.session.as_ref().is_ok_and(Session::has_omitted_passes);
        if is_preview && start.elapsed() < MIN_PREVIEW_COMPILE_TIME { load_query(&Query::Complete) } else { loaded }
    }

    /// Options for a compiler make a directory an error, which the ordinary path reports.
    fn open_directory_lazily(&self, function: Option<&str>) -> Option<Session> {
        match (&self.input.paths[..], &self.input.flags[..], &self.input.compiler) {
            ([root], [], CompilerArgs { cc: None, md: None, compile_commands: None }) if root.as_os_str() != "-" => {
                Session::open_lazily(root, function)
            }
            _ => None,
        }
    }

    pub fn to_load_result(&self, loaded: LoadedInputs, start_time: SystemTime) -> LoadResult {
        let inputs = self.input.paths.iter().chain(&self.input.compiler.md).filter(|_| self.project.is_none());
        let dependencies = inputs.cloned().chain(loaded.collect_dependencies()).unique().collect();
        let diagnostics = Some(loaded.collect_diagnostics().trim_end().to_owned()).filter(|text| !text.is_empty());
        let (error, warnings) = if loaded.has_failed() { (diagnostics, None) } else { (None, diagnostics) };
        let error = error.or_else(|| loaded.session.as_ref().err().map(|error| format!("{error:#}")));
        LoadResult { session: loaded.session.ok(), error, warnings, dependencies, start_time }
    }
}
