//! Runs each probe once in a process, for each compiler and set of target flags.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::sync::{Arc, Mutex, PoisonError};

use super::command_line::{CommandLine, OptionKind};
use super::error::DriverError;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ProbeKey {
    /// The compiler, its target flags and the probe's own options.
    words: Vec<OsString>,
    environment: Vec<(String, String)>,
    /// `None` if no word can be a relative path, so that the units of a project's many directories share a probe.
    directory: Option<PathBuf>,
}

type CachedOutput = Arc<Mutex<Option<Output>>>;

static OUTPUTS: Mutex<BTreeMap<ProbeKey, CachedOutput>> = Mutex::new(BTreeMap::new());

/// Returns the output of an earlier successful probe with these `options`, or else calls `run_probe`. A thread that
/// needs a running probe waits for it.
pub fn get_probe_output(
    command_line: &CommandLine,
    options: &[OsString],
    run_probe: impl FnOnce() -> Result<Output, DriverError>,
) -> Result<Output, DriverError> {
    let key = build_key(command_line, options);
    let entry = OUTPUTS.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
    let mut cached = entry.lock().unwrap_or_else(PoisonError::into_inner);
    let output = cached.clone().map_or_else(run_probe, Ok)?;
    *cached = output.status.success().then(|| output.clone());
    Ok(output)
}

fn build_key(command_line: &CommandLine, options: &[OsString]) -> ProbeKey {
    let CommandLine { program, environment, directory, .. } = command_line;
    let flags = || program[1..].iter().chain(command_line.iter_arguments(|kind| kind == OptionKind::Target));
    let is_code_flag = |flag: &OsString| {
        let flag = flag.to_string_lossy();
        (flag.starts_with("-m") || flag.starts_with("-f")) && !flag.contains('/')
    };
    let compiler = Path::new(&program[0]);
    let is_independent = (compiler.is_absolute() || compiler.components().count() == 1) && flags().all(is_code_flag);
    ProbeKey {
        words: program[..1].iter().chain(flags()).chain(options).cloned().collect(),
        environment: environment.clone(),
        directory: (!is_independent).then(|| directory.clone()),
    }
}
