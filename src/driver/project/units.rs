//! The translation units of a project, each with a unique name.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use itertools::Itertools;

use super::entry::{DATABASE_NAME, Entry, ProjectError, is_same_file, read_entries};
use crate::driver::command_line::{CommandLine, OptionKind};
use crate::driver::compilation::CompilerChoice;
use crate::driver::error::DriverError;
use crate::driver::language::SourceLanguage;
use crate::driver::manifest::CompilationManifest;

#[derive(Debug)]
pub struct Project {
    /// The compilation database.
    pub path: PathBuf,
    /// Sorted by name, and never empty.
    pub units: Vec<ProjectUnit>,
    /// The sources that have no dumps, such as assembly files.
    pub skipped_sources: Vec<PathBuf>,
}

/// One source file with one set of flags.
#[derive(Clone, Debug)]
pub struct ProjectUnit {
    /// The source, relative to the directory that has all sources. If the project compiles it in several ways, a
    /// directory that identifies the target precedes it.
    pub name: String,
    /// The absolute path.
    pub source: PathBuf,
    /// The operand of `--cc` that compiles the unit as its build does.
    command: String,
    /// The arguments that follow `command`.
    flags: Vec<OsString>,
}

impl Project {
    /// Whether an input names a compilation database. Its directory does not, because that may also hold dumps.
    pub fn is_database(path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.ends_with(".json") && !name.ends_with(CompilationManifest::SUFFIX) && !path.is_dir()
    }

    /// Returns the database in the directory `path`, or else `path`.
    pub fn locate_database(path: &Path) -> PathBuf {
        if path.is_dir() { path.join(DATABASE_NAME) } else { path.to_owned() }
    }

    /// Reads a compilation database, or the one in a directory. Runs no program.
    pub fn open(path: &Path) -> Result<Project, ProjectError> {
        let path = Project::locate_database(path);
        let (entries, skipped): (Vec<_>, Vec<_>) = read_entries(&path)?.into_iter().partition(has_dumps);
        let directories = entries.iter().map(|entry| entry.source.parent().unwrap_or(&entry.source));
        let root =
            directories.reduce(find_common_ancestor).ok_or_else(|| ProjectError::Empty(path.clone()))?.to_owned();
        let units = entries.into_iter().map(|entry| ProjectUnit::from_entry(entry, &root));
        let units_by_source = units.into_group_map_by(|unit| unit.name.clone()).into_values();
        let units = units_by_source.flat_map(distinguish_variants).sorted_by(|a, b| a.name.cmp(&b.name)).collect();
        Ok(Project { path, units, skipped_sources: skipped.into_iter().map(|entry| entry.source).unique().collect() })
    }

    /// Finds the first unit that compiles `source`.
    pub fn find_unit(&self, source: &Path) -> Result<&ProjectUnit, ProjectError> {
        let to_error = || ProjectError::UnlistedSource { database: self.path.clone(), path: source.to_owned() };
        self.units.iter().find(|unit| is_same_file(&unit.source, source)).ok_or_else(to_error)
    }

    /// Replaces each unit's compiler with `compiler`, and appends `flags` to its own.
    pub fn override_commands(&mut self, compiler: Option<&str>, flags: &[OsString]) {
        for unit in &mut self.units {
            unit.flags = flags.to_vec();
            if let Some(compiler) = compiler {
                // A whole command after `--` keeps its flags and directory, and loses its compiler.
                let flags = flags.iter().filter_map(|flag| Some(shlex::try_quote(flag.to_str()?).ok()?.into_owned()));
                let command = std::mem::replace(&mut unit.command, compiler.to_owned());
                unit.flags = vec![[command].into_iter().chain(flags).join(" ").into()];
            }
        }
    }
}

impl ProjectUnit {
    fn from_entry(Entry { source, command }: Entry, root: &Path) -> ProjectUnit {
        let components = source.strip_prefix(root).unwrap_or(&source).components();
        let names = components.filter(|component| matches!(component, Component::Normal(_)));
        let name = names.map(|name| name.as_os_str().display()).join("/");
        ProjectUnit { name, source, command, flags: Vec::new() }
    }

    /// The `compiler` of its `CompileRequest`.
    pub fn to_compiler_choice(&self) -> CompilerChoice {
        CompilerChoice::Gcc { command: self.command.clone() }
    }

    /// The `flags` of its `CompileRequest`.
    pub fn flags(&self) -> &[OsString] {
        &self.flags
    }

    pub(super) fn parse_command_line(&self) -> Result<CommandLine, DriverError> {
        CommandLine::parse(&self.command, &self.flags, &self.source, &std::env::current_dir()?)
    }
}

/// A source with an unknown extension has dumps if `-x` names its language.
fn has_dumps(entry: &Entry) -> bool {
    let find_language_override = || ProjectUnit::from_entry(entry.clone(), Path::new("")).parse_command_line();
    let is_compiled = |language: String| !language.starts_with("assembler") && !language.starts_with("cu");
    SourceLanguage::from_path(&entry.source).is_some()
        || find_language_override().is_ok_and(|command_line| command_line.language_override.is_some_and(is_compiled))
}

fn find_common_ancestor<'a>(left: &'a Path, right: &'a Path) -> &'a Path {
    left.ancestors().find(|ancestor| right.starts_with(ancestor)).unwrap_or(Path::new(""))
}

/// Drops the units of one source that repeat an earlier one's flags, and gives the others distinct names.
fn distinguish_variants(units: Vec<ProjectUnit>) -> Vec<ProjectUnit> {
    if units.len() == 1 {
        return units;
    }
    let describe_unit = |unit: ProjectUnit| match unit.parse_command_line() {
        Ok(command_line) => {
            let output = command_line.directory.join(command_line.find_value(OptionKind::Output).unwrap_or_default());
            let flags = command_line.iter_arguments(OptionKind::affects_assembly).cloned();
            let directory = command_line.directory.clone().into();
            (unit, command_line.program.iter().cloned().chain(flags).chain([directory]).collect_vec(), output)
        }
        Err(_) => (unit.clone(), vec![unit.command.into()], PathBuf::new()),
    };
    let variants = units.into_iter().map(describe_unit).unique_by(|(_, arguments, _)| arguments.clone());
    let (mut units, outputs): (Vec<_>, Vec<_>) = variants.map(|(unit, _, output)| (unit, output)).unzip();
    if units.len() > 1 {
        let labels = find_distinct_components(&outputs);
        for (index, unit) in units.iter_mut().enumerate() {
            let label = labels.as_ref().map_or((index + 1).to_string(), |labels| labels[index].clone());
            unit.name = format!("{label}/{}", unit.name);
        }
    }
    units
}

/// Finds the first component at which all `paths` differ, which is the target's directory in CMake and Meson.
fn find_distinct_components(paths: &[PathBuf]) -> Option<Vec<String>> {
    let get_name = |path: &PathBuf, index: usize| match path.components().nth(index)? {
        Component::Normal(name) => Some(name.to_string_lossy().into_owned()),
        _ => None,
    };
    let list_names = |index| paths.iter().map(|path| get_name(path, index)).collect::<Option<Vec<_>>>();
    (0..paths.first()?.components().count()).filter_map(list_names).find(|names| names.iter().all_unique())
}
