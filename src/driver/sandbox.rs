//! Runs the user's compiler so that the files it writes implicitly stay in a private directory.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use super::cleanup::{CancellationCheck, run_process};
use super::command_line::{CommandLine, OptionKind, join_option};
use super::dump_files::DumpSuffix;
use super::error::DriverError;
use super::language::SourceLanguage;
use super::overlay;
use super::version::GccVersion;

/// Environment variables that make GCC write elsewhere.
const OUTPUT_VARIABLES: [&str; 5] = [
    "DEPENDENCIES_OUTPUT",
    "SUNPRO_DEPENDENCIES",
    "GCC_COMPARE_DEBUG",
    "CXX_MODULE_MAPPER",
    "EXPERIMENTAL_SARIF_SOCKET",
];

pub struct Sandbox<'a> {
    pub command_line: &'a CommandLine,
    pub private_directory: PathBuf,
    /// The user's working directory, or its mirror.
    pub working_directory: PathBuf,
    /// Options that redirect module files. They precede the user's options.
    redirections: Vec<OsString>,
    is_cancelled: CancellationCheck<'a>,
}

impl<'a> Sandbox<'a> {
    /// Creates a sandbox for a probe, which does not read the source and runs to completion.
    pub fn new(command_line: &'a CommandLine, private_directory: PathBuf) -> Result<Sandbox<'a>, DriverError> {
        fs::create_dir(&private_directory)?;
        let working_directory = command_line.directory.clone();
        Ok(Sandbox {
            command_line,
            private_directory,
            working_directory,
            redirections: Vec::new(),
            is_cancelled: &|| false,
        })
    }

    /// Creates a sandbox for compiling the source.
    pub fn for_source(
        command_line: &'a CommandLine,
        private_directory: PathBuf,
        version: GccVersion,
        is_cancelled: CancellationCheck<'a>,
    ) -> Result<Sandbox<'a>, DriverError> {
        let mut sandbox = Sandbox { is_cancelled, ..Sandbox::new(command_line, private_directory)? };
        match command_line.detect_language() {
            // A mirror would change the absolute name of the profile.
            Some(SourceLanguage::Fortran) if command_line.has_option(OptionKind::ProfileData) => {
                let directory = OsString::from(&sandbox.private_directory);
                sandbox.redirections.extend(["-I".into(), directory.clone(), "-J".into(), directory]);
            }
            // These write `.mod` files, `.ali` files and GCC 3's dumps to the working directory.
            Some(SourceLanguage::Fortran | SourceLanguage::Ada) => sandbox.mirror_working_directory(version)?,
            _ if !version.has_tree_dumps() => sandbox.mirror_working_directory(version)?,
            _ => match command_line.find_value(OptionKind::ModuleMapper) {
                Some(mapper) => sandbox.redirect_module_mapper(mapper)?,
                None if command_line.has_option(OptionKind::CxxModules) => sandbox.mirror_working_directory(version)?,
                None => {}
            },
        }
        Ok(sandbox)
    }

    fn mirror_working_directory(&mut self, version: GccVersion) -> Result<(), DriverError> {
        let CommandLine { directory, source, program, options, .. } = self.command_line;
        let words = options.iter().flat_map(|option| &option.arguments).chain(program).map(OsString::as_os_str);
        let parent_counts = words.chain([source.as_os_str()]).map(|word| word.to_string_lossy().matches("..").count());
        // One more level serves `#include "../a.h"`.
        let ancestor_count = parent_counts.max().unwrap_or_default() + 1;
        let base = source.file_name().unwrap_or_default().to_string_lossy();
        // GCC opens these for writing, which would follow a link.
        let is_overwritten = |name: &str| name.ends_with(".ali") || DumpSuffix::parse(name, &base).is_some();
        let root = self.private_directory.join("mirror");
        self.working_directory = overlay::mirror_directory(directory, ancestor_count, &root, is_overwritten)?;
        if version.is_at_least(4, 3) {
            let mapping = [self.working_directory.as_os_str(), directory.as_os_str()].join("=".as_ref());
            self.redirections.push(join_option("-fdebug-prefix-map=", mapping));
        }
        Ok(())
    }

    fn redirect_module_mapper(&mut self, mapper: &str) -> Result<(), DriverError> {
        let path = self.working_directory.join(mapper);
        if !path.is_file() {
            return Err(DriverError::UnsupportedModuleMapper(mapper.to_owned()));
        }
        let mapping = fs::read_to_string(&path).map_err(|error| DriverError::UnreadableInput(path, error))?;
        let copy = self.private_directory.join("modules.map");
        fs::write(&copy, overlay::mirror_module_mapping(&mapping, &self.working_directory, &self.private_directory)?)?;
        self.redirections.push(join_option("-fmodule-mapper=", copy));
        Ok(())
    }

    /// Builds a command with the user's options of the kinds that `is_selected` accepts.
    pub fn build_command(&self, is_selected: impl Fn(OptionKind) -> bool) -> Command {
        let CommandLine { program, environment, .. } = self.command_line;
        let mut command = Command::new(&program[0]);
        command.args(&program[1..]).args(&self.redirections).args(self.command_line.iter_arguments(is_selected));
        command.current_dir(&self.working_directory).envs(environment.iter().cloned());
        // The `gcc` on the PATH may be a link to ccache.
        command.env("TMPDIR", &self.private_directory).env("CCACHE_DISABLE", "1");
        for name in OUTPUT_VARIABLES {
            command.env_remove(name);
        }
        command
    }

    /// Appends the source, and the search path that `-J` implies.
    pub fn append_source(&self, command: &mut Command) {
        let command_line = self.command_line;
        // In Fortran, -J is also where modules are written.
        let search_option = if command_line.detect_language() == Some(SourceLanguage::D) { "-J" } else { "-I" };
        command.args(command_line.iter_values(OptionKind::ModuleDirectory).flat_map(|path| [search_option, path]));
        command.args(command_line.language_override.iter().flat_map(|language| ["-x", language]));
        command.arg(&command_line.source);
    }

    pub fn get_path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.private_directory.join(name)
    }

    pub fn run_command(&self, command: &mut Command) -> Result<Output, DriverError> {
        let program = self.command_line.program[0].to_string_lossy();
        let output = run_process(command, self.is_cancelled);
        output.map_err(|error| DriverError::CannotRun(program.into_owned(), error))?.ok_or(DriverError::Cancelled)
    }
}
