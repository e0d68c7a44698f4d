//! The build that the viewer shows: opening functions in it, and replacing it on a reload.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use itertools::Itertools;

use crate::driver::watcher::WatchStatus;
use crate::session::overview::InitialView;
use crate::session::{Function, PanePass, PassId, Query, Session};
use crate::tui::actions::ActionResult;
use crate::tui::input::ViewerEffect;
use crate::tui::jobs::{BuildRelation, JobKind, JobOutput, OpenTarget, ReloadOutput, Scheduler};
use crate::tui::options::{BaselineBuild, BuildRequest, LoadResult, ViewerOptions};

pub struct BuildState {
    /// `loaded` is replaced on each reload. `function` is the function to open as soon as a build has it.
    options: ViewerOptions,
    watch_status: WatchStatus,
    rebuild_count: u32,
    /// Shared with a running reload, because the user may open another function before it ends.
    open_function: Arc<Mutex<Option<Function>>>,
}

impl BuildState {
    pub fn new(options: ViewerOptions) -> BuildState {
        BuildState { options, watch_status: WatchStatus::default(), rebuild_count: 0, open_function: Arc::default() }
    }

    pub fn title(&self) -> &str {
        &self.options.title
    }

    pub fn session(&self) -> Option<&Session> {
        self.options.loaded.session.as_ref()
    }

    pub fn baseline(&self) -> Option<&BaselineBuild> {
        self.options.baseline.as_ref()
    }

    pub fn unit_names(&self) -> &[String] {
        &self.options.unit_names
    }

    /// An index into [`Self::unit_names`].
    pub fn unit(&self) -> Option<usize> {
        self.options.unit
    }

    /// Closes the build, so that the next reload opens `unit`. Returns the build's session.
    pub fn select_unit(&mut self, unit: usize) -> Option<Session> {
        if self.options.unit.replace(unit).is_some() {
            self.options.function = None;
        }
        self.set_open_function(None);
        let loaded = &mut self.options.loaded;
        (loaded.error, loaded.warnings, loaded.dependencies, self.rebuild_count) = Default::default();
        loaded.session.take()
    }

    pub fn set_open_function(&self, function: Option<Function>) {
        *self.open_function.lock().unwrap_or_else(PoisonError::into_inner) = function;
    }

    pub fn error(&self) -> Option<&str> {
        self.options.loaded.error.as_deref()
    }

    /// Returns those of the viewer's own compilation, or else those in the manifest of the open unit.
    pub fn get_warnings(&self) -> Option<String> {
        if self.compiles() {
            return self.options.loaded.warnings.clone();
        }
        let function = self.open_function.lock().unwrap_or_else(PoisonError::into_inner).clone()?;
        Some(function.unit().manifest()?.diagnostics.clone()).filter(|text| !text.is_empty())
    }

    /// Counts the warnings. GCC may translate them, and then they are not counted.
    pub fn format_warning_notice(&self) -> Option<String> {
        Some(match self.get_warnings()?.lines().filter(|line| line.contains("warning: ")).count() {
            0 => "the compiler printed messages; W shows them".into(),
            1 => "1 compiler warning; W shows it".into(),
            count => format!("{count} compiler warnings; W shows them"),
        })
    }

    pub fn compiles(&self) -> bool {
        self.options.compiles
    }

    pub fn is_watching(&self) -> bool {
        self.options.watch
    }

    /// `None` without `--watch`.
    pub fn format_watch_status(&self) -> Option<String> {
        let mode = if self.watch_status.is_polling { "watching (polling)" } else { "watching" };
        let build = (self.rebuild_count > 0).then(|| format!(", build {}", self.rebuild_count + 1));
        self.options.watch.then(|| format!("{mode}{}", build.unwrap_or_default()))
    }

    pub fn set_watch_status(&mut self, status: WatchStatus) {
        self.watch_status = status;
    }

    /// Whether a compiler is writing the unit of `function`, or any unit if there is no function.
    pub fn is_compiling(&self, function: Option<&Function>) -> bool {
        // Units of one name in different directories are not distinguished, which only delays a reload.
        let is_shown = |unit: &PathBuf| {
            function.is_none_or(|function| unit.file_name() == Path::new(function.unit().name()).file_name())
        };
        self.watch_status.compiling_units.iter().any(is_shown)
    }

    /// The pass that `--pass` names, in the unit of `function`.
    pub fn find_requested_pass(&self, function: &Function) -> Option<PassId> {
        self.session()?.find_pass(function.unit(), self.options.pass.as_ref()?).ok()
    }

    pub fn request_first_function(&self, scheduler: &mut Scheduler) {
        let Some(session) = self.session().cloned() else { return };
        let (name, baseline) = (self.options.function.clone(), self.options.baseline.clone());
        scheduler.submit(JobKind::OpenFunction, move |_| {
            let named = name.and_then(|name| session.find_function(&name).ok());
            let baseline = baseline.as_ref().map(|baseline| &baseline.session);
            let function = named.or_else(|| session.choose_initial_function(baseline));
            function.map_or(JobOutput::None, |function| {
                JobOutput::Function(session.build_initial_view(function), OpenTarget::Default)
            })
        });
    }

    pub fn request_function(
        &mut self,
        session: Session,
        function: Function,
        target: OpenTarget,
        scheduler: &mut Scheduler,
    ) {
        self.options.function = None;
        scheduler.submit(JobKind::OpenFunction, move |_| match function.unit().is_outdated() {
            true => JobOutput::DumpsChanged,
            false => JobOutput::Function(session.build_initial_view(function), target),
        });
    }

    /// Loads what the panes need to show `passes` of `function`. It cancels a compilation that is still running.
    pub fn request_reload(
        &self,
        function: Option<&Function>,
        mut passes: Vec<PanePass>,
        scheduler: &mut Scheduler,
    ) -> ActionResult {
        if function.is_none() {
            passes.extend(self.options.pass.clone().map(|name| PanePass { name, is_diff: false }));
        }
        let function = function.map(format_qualified_key).or_else(|| self.options.function.clone());
        scheduler.cancel(JobKind::Completion);
        self.request_load(JobKind::Reload, Query::Panes { function, passes }, scheduler)
    }

    /// Loads the remaining passes, if the build has only those of the panes.
    pub fn request_completion(&self, scheduler: &mut Scheduler) {
        if self.compiles() && self.session().is_some_and(Session::has_omitted_passes) {
            let _ = self.request_load(JobKind::Completion, Query::Complete, scheduler);
        }
    }

    fn request_load(&self, kind: JobKind, query: Query, scheduler: &mut Scheduler) -> ActionResult {
        let loader = self.options.loader.clone().ok_or("standard input cannot be read again")?;
        let (previous, name) = (self.session().cloned(), self.options.function.clone());
        let (request, open_function) = (BuildRequest { unit: self.options.unit, query }, self.open_function.clone());
        scheduler.submit(kind, move |is_cancelled| {
            let loaded = loader(&request, is_cancelled);
            if is_cancelled() {
                return JobOutput::None;
            }
            let relation = match loaded.session.as_ref().zip(previous.as_ref()) {
                _ if kind == JobKind::Reload => BuildRelation::Rebuild,
                Some((session, previous)) if session.has_same_code(previous) => BuildRelation::Completion,
                _ => BuildRelation::Mismatch,
            };
            let open_function = open_function.lock().unwrap_or_else(PoisonError::into_inner).clone();
            let view = loaded.session.as_ref().and_then(|session| {
                let find_by_name = |name: String| session.find_function(&name).ok();
                // The key finds it without listing every unit.
                let function = (name.and_then(find_by_name))
                    .or_else(|| find_by_name(format_qualified_key(open_function.as_ref()?)))
                    .or_else(|| session.find_counterpart(open_function.as_ref()?, previous.as_ref()?))
                    .or_else(|| session.choose_initial_function(None))?;
                Some(session.build_initial_view(function))
            });
            let is_previous_outdated = open_function.is_some_and(|function| function.unit().is_outdated());
            JobOutput::Reload(ReloadOutput { loaded, view, is_previous_outdated, relation })
        });
        Ok(())
    }

    /// Records the result of a reload. If the new build replaces the previous one, returns the function to show in it
    /// and the previous session.
    pub fn apply_reload(
        &mut self,
        ReloadOutput { loaded, view, relation, .. }: ReloadOutput,
        has_open_function: bool,
        effects: &mut Vec<ViewerEffect>,
    ) -> Option<(InitialView, Option<Session>)> {
        let LoadResult { session, error, warnings, mut dependencies, start_time } = loaded;
        let current = &mut self.options.loaded;
        if error.is_some() {
            // A compilation that fails may stop before it has read all its headers.
            dependencies = current.dependencies.iter().cloned().chain(dependencies).unique().collect();
        }
        effects.push(ViewerEffect::Watch(dependencies.clone(), start_time));
        // The completion of a failed compilation fails too.
        let is_new_error = error.is_some() && relation != BuildRelation::Completion;
        let keeps_previous_build = has_open_function && is_new_error && self.options.compiles;
        (current.dependencies, current.warnings) = (dependencies, warnings);
        current.error = error.or_else(|| view.is_none().then(|| "The new dumps contain no function.".to_owned()));
        let view = view.filter(|_| !keeps_previous_build)?;
        self.rebuild_count += u32::from(has_open_function && relation != BuildRelation::Completion);
        Some((view, std::mem::replace(&mut current.session, session)))
    }

    /// Records that a reload has replaced `function` by another. Returns whether that is because the new build lacks
    /// it, in which case it is opened again when a later build has it.
    pub fn record_function_change(&mut self, function: &Function) -> bool {
        let is_missing = self.options.function.take().is_none();
        self.options.function = is_missing.then(|| function.key().to_owned());
        is_missing
    }
}

fn format_qualified_key(function: &Function) -> String {
    format!("{}:{}", function.unit().name(), function.key())
}
