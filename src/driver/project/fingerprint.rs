//! Hashes everything outside the command line that a compilation depends on. Each file is read once per process.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::{env, fs};

use itertools::Itertools;
use regex::bytes::Regex;
use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use super::memo::Memo;
use crate::driver::cleanup::ScratchDirectory;
use crate::driver::command_line::{CommandLine, OptionKind, to_os_string};
use crate::driver::dependencies::list_user_directories;
use crate::driver::language::SourceLanguage;
use crate::driver::manifest::OutputFile;
use crate::driver::sandbox::Sandbox;

/// Ends the search for headers in a cycle of symbolic links.
const MAX_SEARCH_DEPTH: usize = 6;

static TESTED_HEADER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?-u)__has_include(?:_next)?\s*\(\s*[<"]([^>"\n]+)"#).expect("it is a constant"));

#[derive(Default)]
pub struct Fingerprinter {
    files: Memo<PathBuf, Option<Arc<InputFile>>>,
    programs: Memo<PathBuf, Option<String>>,
    listings: Memo<PathBuf, Arc<[OsString]>>,
    toolchains: Memo<u128, Option<u128>>,
}

struct InputFile {
    hash: u128,
    /// The operands of `__has_include`, which GCC does not list as dependencies.
    tested_headers: Vec<PathBuf>,
}

/// The names that an `#include` of a compilation may have spelled.
struct HeaderNames<'a> {
    files: FxHashSet<&'a OsStr>,
    directories: FxHashSet<&'a OsStr>,
}

pub fn hash_value(value: impl Hash) -> u128 {
    let mut hasher = Xxh3Default::new();
    value.hash(&mut hasher);
    hasher.digest128()
}

impl Fingerprinter {
    pub fn hash_program(&self, path: &Path) -> Option<String> {
        self.programs.get_or_insert_with(path.into(), || Some(OutputFile::from_path(String::new(), path).ok()?.hash))
    }

    /// Hashes the driver, the compiler proper and the assembler, with the options that the driver's specs give them.
    pub fn hash_toolchain(&self, command_line: &CommandLine) -> Option<u128> {
        let CommandLine { program, directory, environment, .. } = command_line;
        let is_selected = |kind| matches!(kind, OptionKind::Target | OptionKind::Assembler);
        let language = command_line.language_override.as_deref().or(match command_line.detect_language() {
            Some(SourceLanguage::C) => Some("c"),
            Some(SourceLanguage::Cxx) => Some("c++"),
            _ => None,
        });
        // A C++ driver compiles `.c` files as C++.
        let is_cxx_driver = program.iter().any(|word| word.to_string_lossy().contains("++"));
        let language = if is_cxx_driver && language == Some("c") { Some("c++") } else { language };
        let arguments = command_line.iter_arguments(is_selected).collect_vec();
        let key = hash_value((program, directory, environment, language?, arguments));
        self.toolchains.get_or_insert_with(key, || {
            let scratch = ScratchDirectory::new_in(&env::temp_dir()).ok()?;
            let sandbox = Sandbox::new(command_line, scratch.path().join("probe")).ok()?;
            let mut command = sandbox.build_command(is_selected);
            command.args(["-###", "-pipe", "-c", "-o", "/dev/null", "-x", language?, "/dev/null"]);
            let output = sandbox.run_command(&mut command).ok().filter(|output| output.status.success())?;
            let plan = String::from_utf8_lossy_owned(output.stderr);
            let commands = plan.lines().filter(|line| line.starts_with(' '));
            let subprograms = commands.filter_map(|line| Some(shlex::Shlex::new(line).next()?.into()));
            let paths = program.iter().cloned().chain(subprograms).filter_map(|name| find_program(&name, command_line));
            Some(hash_value((&plan, paths.map(|path| self.hash_program(&path)).collect_vec())))
        })
    }

    /// Hashes the contents of `inputs`, and the names of the files that could replace one of them in a search path.
    pub fn hash_inputs(&self, command_line: &CommandLine, inputs: &[PathBuf]) -> u128 {
        let files = inputs.iter().map(|path| self.read_input(path)).collect_vec();
        let tested_headers = files.iter().flatten().flat_map(|file| &file.tested_headers);
        let headers = inputs.iter().chain(tested_headers).collect_vec();
        let names = HeaderNames {
            files: headers.iter().filter_map(|path| path.file_name()).collect(),
            directories: headers.iter().filter_map(|path| path.parent()).flatten().collect(),
        };
        let includer_directories = inputs.iter().filter_map(|path| path.parent()).unique().map(Path::to_owned);
        let mut candidates = BTreeSet::new();
        for directory in includer_directories.chain(list_user_directories(command_line)).unique() {
            self.collect_candidates(&directory, &names, MAX_SEARCH_DEPTH, &mut candidates);
        }
        let precompiled_headers = candidates.iter().filter(|path| is_precompiled(path.as_os_str()));
        let precompiled_hashes = precompiled_headers.map(|path| self.hash_program(path)).collect_vec();
        let content_hashes = files.iter().map(|file| file.as_ref().map(|file| file.hash)).collect_vec();
        hash_value((inputs, content_hashes, precompiled_hashes, candidates))
    }

    fn read_input(&self, path: &Path) -> Option<Arc<InputFile>> {
        self.files.get_or_insert_with(path.into(), || {
            let bytes = path.is_file().then(|| fs::read(path).ok())??;
            let operands = TESTED_HEADER.captures_iter(&bytes).map(|captures| to_os_string(&captures[1]).into());
            Some(Arc::new(InputFile { hash: xxh3_128(&bytes), tested_headers: operands.collect() }))
        })
    }

    fn collect_candidates(&self, directory: &Path, names: &HeaderNames, depth: usize, paths: &mut BTreeSet<PathBuf>) {
        let list_names = || fs::read_dir(directory).into_iter().flatten().flatten().map(|it| it.file_name()).collect();
        for name in self.listings.get_or_insert_with(directory.into(), list_names).iter() {
            if names.files.contains(name.as_os_str()) || is_precompiled(name) {
                paths.insert(directory.join(name));
            }
            if depth > 0 && names.directories.contains(name.as_os_str()) {
                self.collect_candidates(&directory.join(name), names, depth - 1, paths);
            }
        }
    }
}

/// GCC reads such a file instead of a header, and lists neither.
fn is_precompiled(name: &OsStr) -> bool {
    name.as_encoded_bytes().ends_with(b".gch")
}

/// Resolves a program's name as `execvp` does.
fn find_program(name: &OsString, command_line: &CommandLine) -> Option<PathBuf> {
    let search_path = command_line.get_variable("PATH").filter(|_| Path::new(name).components().count() == 1);
    let search_path = search_path.unwrap_or_default();
    env::split_paths(&search_path).map(|path| command_line.directory.join(path).join(name)).find(|path| path.is_file())
}
