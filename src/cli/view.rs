//! Builds the viewer's options from the command line, and runs it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Result, anyhow, bail};
use itertools::Itertools;

use super::args::{InputArgs, ViewArgs};
use super::input::LoadedInputs;
use super::project::ProjectRunner;
use super::sources::is_source;
use super::unit_search::find_defining_unit;
use super::view_loader::BuildLoader;
use super::{allocator, progress};
use crate::driver::{self, Project};
use crate::report::{self, Output};
use crate::session::{Function, OpenError, PanePass, Query, Session};
use crate::tui::{self, BaselineBuild, BuildRequest, ExitReason, LoadResult, Loader, ViewerOptions};

pub fn run(view: &ViewArgs, color: bool) -> Result<()> {
    allocator::limit_arena_count();
    allocator::unmap_large_blocks();
    tui::preload_syntaxes();
    view.input.print_project_hint();
    // A comparison of builds starts at the first pass that differs, so it needs them all.
    let options = ViewerOptions { color, ..build_staged_options(view, view.against.is_none())? };
    driver::defer_exit_on_signal();
    // `color` already accounts for NO_COLOR and --color.
    crossterm::style::force_color_output(true);
    let exit_reason = tui::run_viewer(options);
    // A reload may still be running a compiler.
    driver::release_all_resources();
    if let ExitReason::Signal(signal) = exit_reason? {
        signal_hook::low_level::emulate_default_handler(signal)?;
    }
    Ok(())
}

/// Builds options with which every compilation writes all dumps, so that no screen depends on timing.
pub fn build_options(view: &ViewArgs) -> Result<ViewerOptions> {
    build_staged_options(view, false)
}

/// Reports errors in the arguments before the viewer switches to the alternate screen.
fn build_staged_options(view: &ViewArgs, allows_preview: bool) -> Result<ViewerOptions> {
    let input = &view.input;
    let is_stream = input.paths.iter().any(|path| path.as_os_str() == "-");
    if view.watch && is_stream {
        bail!("standard input cannot be watched\nWrite the dumps to a directory, and watch that.");
    }
    let project = input.open_project()?;
    let unit = project.as_ref().map(|project| select_first_unit(view, project)).transpose()?.flatten();
    let title = format_title(project.as_ref().map_or(&input.paths, |it| std::slice::from_ref(&it.path)));
    let unit_names: Vec<String> = project.iter().flat_map(|it| &it.units).map(|unit| unit.name.clone()).collect();
    let compiles = project.is_some() || input.paths.iter().any(|path| is_source(path));
    let loader = BuildLoader { input: input.clone(), project, allows_preview };
    let loaded = match unit.is_some() || unit_names.is_empty() {
        true => load_first_build(view, &loader, unit)?,
        false => LoadResult::new_empty(),
    };
    let loader: Loader = Arc::new(move |request, is_cancelled| {
        let start_time = SystemTime::now();
        loader.to_load_result(loader.load(request, is_cancelled), start_time)
    });
    Ok(ViewerOptions {
        title,
        loaded,
        compiles,
        loader: (!is_stream).then_some(loader),
        unit_names,
        unit,
        baseline: view.against.as_ref().map(|path| load_baseline(input, path)).transpose()?,
        function: view.function.clone(),
        pass: view.pass.clone(),
        watch: view.watch,
        color: false,
    })
}

/// The index of the unit that defines the function of `-f`, or of the only one. Otherwise the user picks one.
fn select_first_unit(view: &ViewArgs, project: &Project) -> Result<Option<usize>> {
    if view.against.is_some() {
        bail!(
            "--against compares one build with another, not a project\nName a source file, and add --compile-commands."
        );
    }
    let Some(name) = &view.function else { return Ok((project.units.len() == 1).then_some(0)) };
    let mut runner = ProjectRunner::new(std::thread::available_parallelism().map_or(1, usize::from))?;
    let unit = find_defining_unit(project, name, &mut runner, &mut Output::new(false))?;
    Ok(project.units.element_offset(unit))
}

fn load_first_build(view: &ViewArgs, loader: &BuildLoader, unit: Option<usize>) -> Result<LoadResult> {
    let start_time = SystemTime::now();
    let passes = view.pass.iter().map(|name| PanePass { name: name.clone(), is_diff: false }).collect();
    let request = BuildRequest { unit, query: Query::Panes { function: view.function.clone(), passes } };
    let loaded = progress::run_with_spinner("compiling", || loader.load(&request, &|| false));
    loaded.session.iter().for_each(Session::prefetch_source);
    let has_code = |session: &Session| {
        session.first_unit().is_some() || session.units().iter().any(|unit| !unit.functions().is_empty())
    };
    let can_wait = view.watch && (loaded.has_failed() || loaded.session.as_ref().err().is_none_or(is_recoverable));
    match &loaded.session {
        Ok(session) if has_code(session) => check_names(view, session)?,
        _ if can_wait => {}
        _ => return Err(report_missing_code(loaded)),
    }
    Ok(loader.to_load_result(loaded, start_time))
}

fn report_missing_code(loaded: LoadedInputs) -> anyhow::Error {
    report::print_to_stderr(&loaded.collect_diagnostics());
    if loaded.has_failed() {
        return anyhow!("compilation failed\nFix the errors above, or add --watch to recompile on every save.");
    }
    loaded.session.err().unwrap_or_else(|| {
        anyhow!("the dumps contain no function\nCheck that the source defines one, and that compilation succeeded.")
    })
}

fn load_baseline(input: &InputArgs, path: &Path) -> Result<BaselineBuild> {
    let baseline = input.with_path(path);
    Ok(BaselineBuild {
        title: format_title(&baseline.paths),
        session: baseline.run_with_session(&Query::Analysis, Ok)?,
    })
}

/// Whether a later build could resolve `error`.
fn is_recoverable(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(OpenError::Missing(_) | OpenError::NoDumps(_)))
}

fn check_names(view: &ViewArgs, session: &Session) -> Result<()> {
    let function = view.function.as_ref().map(|name| session.find_function(name)).transpose()?;
    let unit = function.as_ref().map(Function::unit).or(session.first_unit()).unwrap_or_else(|| &session.units()[0]);
    view.pass.as_ref().map(|name| session.find_pass(unit, name)).transpose()?;
    Ok(())
}

fn format_title(paths: &[PathBuf]) -> String {
    match paths {
        [first, _, _, ..] => format!("{} and {} more", first.display(), paths.len() - 1),
        _ => paths.iter().map(|path| path.display()).join(" "),
    }
}
