//! The input and the result of a compilation.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::cleanup::CancellationCheck;
use super::dump_profile::DumpProfile;
use super::manifest::CompilationManifest;

#[derive(Clone, Debug)]
pub enum CompilerChoice {
    /// `description` replaces the default machine description.
    BuiltIn { description: Option<PathBuf> },
    /// A command such as `xgcc -B.`.
    Gcc { command: String },
}

#[derive(Clone, Copy)]
pub struct CompileRequest<'a> {
    pub source: &'a Path,
    pub compiler: &'a CompilerChoice,
    pub flags: &'a [OsString],
    pub dump_profile: &'a DumpProfile,
    pub output_directory: &'a Path,
    pub is_cancelled: CancellationCheck<'a>,
}

#[derive(Debug, Default)]
pub struct Compilation {
    pub manifest: CompilationManifest,
    /// The compiler's errors and warnings.
    pub diagnostics: String,
    /// Every file whose modification or creation can change the result. Some may not exist.
    pub dependencies: Vec<PathBuf>,
    /// Whether the compilation failed and the output directory still holds the previous one.
    pub kept_previous_output: bool,
}

/// Where a compiler writes, before its output is installed.
#[derive(Clone, Debug)]
pub struct Staging {
    /// Holds exactly the files to install.
    pub output_directory: PathBuf,
    /// Holds everything else.
    pub work_directory: PathBuf,
    /// The source's file name, which starts the name of each dump.
    pub base: String,
}

impl Staging {
    /// The operand of `-dumpbase`.
    pub fn get_dump_base(&self) -> PathBuf {
        self.output_directory.join(&self.base)
    }

    pub fn get_assembly_name(&self) -> String {
        format!("{}.s", split_extension(&self.base).0)
    }
}

/// Splits `a.b.c` into `a.b` and `.c`.
pub fn split_extension(name: &str) -> (&str, &str) {
    name.split_at(name.rfind('.').filter(|&index| index > 0).unwrap_or(name.len()))
}
