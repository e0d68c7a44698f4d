//! Opens the inputs on the command line as a session, compiling those that are source files.

use std::env;
use std::ffi::OsStr;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::args::{CompilerArgs, InputArgs};
use super::progress;
use super::sources::{SourceJob, is_source};
use crate::driver::{CancellationCheck, Compilation, DumpProfile, Project, ProjectUnit, ScratchDirectory};
use crate::report;
use crate::session::{OpenError, Query, Session};

#[derive(Debug, thiserror::Error)]
#[error("the compiler left no dumps\nCheck that {0} defines a function.")]
pub struct NoFunctions(PathBuf);

/// The result of one attempt to open the inputs. A failed compilation may still leave dumps.
pub struct LoadedInputs {
    pub session: Result<Session>,
    /// One for each source file.
    pub compilations: Vec<Compilation>,
}

impl LoadedInputs {
    /// The errors and warnings of the compilers.
    pub fn collect_diagnostics(&self) -> String {
        self.compilations.iter().map(|compilation| compilation.diagnostics.as_str()).collect()
    }

    pub fn has_failed(&self) -> bool {
        self.compilations.iter().any(|compilation| compilation.manifest.failed)
    }

    /// Collects every file whose modification or creation can change a compilation. Some may not exist.
    pub fn collect_dependencies(&self) -> Vec<PathBuf> {
        self.compilations.iter().flat_map(|compilation| compilation.dependencies.iter().cloned()).unique().collect()
    }
}

/// Compiles one unit of a project. Prints nothing.
pub fn load_unit(unit: &ProjectUnit, query: &Query, is_cancelled: CancellationCheck) -> LoadedInputs {
    load_sources(&[SourceJob::from_unit(unit)], &[], query, is_cancelled)
}

impl InputArgs {
    /// Prints nothing, so that the viewer can call it again after every save.
    pub fn load(&self, query: &Query, is_cancelled: CancellationCheck) -> LoadedInputs {
        let (sources, dumps): (Vec<_>, Vec<_>) = self.paths.iter().cloned().partition(|path| is_source(path));
        let session = match self.list_jobs(&sources) {
            _ if sources.is_empty() => self.open_dumps(),
            Ok(mut jobs) => {
                separate_equal_names(&mut jobs);
                return load_sources(&jobs, &dumps, query, is_cancelled);
            }
            Err(error) => Err(error),
        };
        LoadedInputs { session, compilations: Vec::new() }
    }

    /// Prints the diagnostics and runs `command`. After a failed compilation it runs on the partial dumps, and the
    /// result is an error.
    pub fn run_with_session<T>(&self, query: &Query, command: impl FnOnce(Session) -> Result<T>) -> Result<T> {
        let loaded = progress::run_with_spinner("compiling", || self.load(query, &|| false));
        report::print_to_stderr(&loaded.collect_diagnostics());
        let failed = loaded.compilations.iter().find(|compilation| compilation.manifest.failed);
        let result = loaded.session.and_then(command);
        if let Some(compilation) = failed {
            bail!("compilation of {} failed\nFix the errors above, and run this again.", compilation.manifest.source);
        }
        result
    }

    fn open_dumps(&self) -> Result<Session> {
        let CompilerArgs { cc, md, compile_commands } = &self.compiler;
        if !self.flags.is_empty() || md.is_some() || cc.is_some() {
            bail!(
                "--cc, --md and the flags after -- are for compiling, but no input is a source file\nName one, or drop them."
            );
        } else if compile_commands.is_some() {
            bail!("--compile-commands is for compiling, but no input is a source file\nName one, or drop it.");
        }
        let mut databases = self.paths.iter().filter(|path| path.is_dir()).map(|path| Project::locate_database(path));
        Session::open(&self.paths).map_err(|error| match error {
            OpenError::NoDumps(inputs) if let Some(path) = databases.find(|path| path.is_file()) => {
                OpenError::NoDumps(format!("{inputs}\nTo compile the project there, name {}.", path.display())).into()
            }
            error => error.into(),
        })
    }
}

fn separate_equal_names(jobs: &mut [SourceJob]) {
    let mut names = FxHashSet::default();
    for (index, job) in jobs.iter_mut().enumerate() {
        if !names.insert(job.source.file_name().map(OsStr::to_owned)) {
            job.subdirectory = index.to_string().into();
        }
    }
}

fn load_sources(jobs: &[SourceJob], dumps: &[PathBuf], query: &Query, is_cancelled: CancellationCheck) -> LoadedInputs {
    let load_dumps = |profile: DumpProfile| {
        let mut compilations = Vec::new();
        LoadedInputs { session: compile_and_open(jobs, dumps, &profile, is_cancelled, &mut compilations), compilations }
    };
    let loaded = load_dumps(query.select_dumps());
    loaded.session.as_ref().ok().and_then(|session| query.select_additional_dumps(session)).map_or(loaded, load_dumps)
}

fn compile_and_open(
    jobs: &[SourceJob],
    dumps: &[PathBuf],
    profile: &DumpProfile,
    is_cancelled: CancellationCheck,
    compilations: &mut Vec<Compilation>,
) -> Result<Session> {
    let temporary_directory = env::temp_dir();
    let scratch = ScratchDirectory::new_in(&temporary_directory).map_err(|error| {
        anyhow!("cannot write to {}: {error}\nSet TMPDIR to another directory.", temporary_directory.display())
    })?;
    for job in jobs {
        if !job.source.exists() {
            bail!(OpenError::Missing(job.source.clone()));
        }
        compilations.push(job.compile(scratch.path(), profile, is_cancelled)?);
    }
    match Session::open(&[dumps, &[scratch.path().to_owned()]].concat()) {
        Err(OpenError::NoDumps(_)) => bail!(NoFunctions(jobs[0].source.clone())),
        opened => Ok(opened?.with_guard(scratch)),
    }
}
