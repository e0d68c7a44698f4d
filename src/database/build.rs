//! Scans the inputs and groups their dumps into units.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use itertools::Itertools;
use rustc_hash::FxHashMap;
use walkdir::{DirEntry, WalkDir};

use super::file::DumpFile;
use super::group::DumpGroup;
use super::name::DumpName;
use super::stream;
use super::unit::Unit;
use crate::driver::STAGING_PREFIX;

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("{} does not exist\nName a directory of dumps, dump files or a source file.", .0.display())]
    Missing(PathBuf),
    #[error("cannot read {}: {}\nCheck its permissions, or name another input.", .0.display(), .1)]
    Unreadable(PathBuf, io::Error),
    #[error("{} is not a regular file or a directory\nTo read a pipe, give it as standard input: dumpview - < PIPE", .0.display())]
    NotRegularFile(PathBuf),
    #[error(
        "no GCC dumps in {0}\nCompile with -fdump-tree-all-lineno -fdump-rtl-all, or let dumpview do it: \
         dumpview FILE.c --cc gcc\nWith -flto, RTL dumps also need -ffat-lto-objects."
    )]
    NoDumps(String),
}

/// The units of all inputs.
#[derive(Clone, Debug, Default)]
pub struct Build {
    /// Sorted by name.
    pub units: Vec<Unit>,
    /// The units whose dumps are all empty, such as those that define only data.
    pub empty_units: Vec<Unit>,
    /// One for each directory that could not be read.
    pub warnings: Vec<String>,
}

#[derive(Default)]
struct InputScanner {
    /// Keyed by the path of the dumps without their suffix.
    groups: FxHashMap<Vec<u8>, DumpGroup>,
    build: Build,
}

impl Build {
    /// Opens directories, dump files, and `-` for standard input.
    pub fn open(inputs: &[impl AsRef<Path>]) -> Result<Build, OpenError> {
        let mut scanner = InputScanner::default();
        for input in inputs {
            scanner.add_input(input.as_ref(), inputs.len() > 1)?;
        }
        let InputScanner { groups, mut build } = scanner;
        for mut group in groups.into_values() {
            group.suffixes.shrink_to_fit();
            let units = if group.has_dumps() { &mut build.units } else { &mut build.empty_units };
            units.push(Unit::from_group(group));
        }
        if build.units.is_empty() {
            let format_input = |input: &Path| {
                if input == Path::new("-") { "standard input".into() } else { input.display().to_string() }
            };
            let first_warnings = build.warnings.iter().take(3).map(|warning| format!("\n{warning}")).join("");
            return Err(OpenError::NoDumps(
                inputs.iter().map(|input| format_input(input.as_ref())).join(", ") + &first_warnings,
            ));
        }
        build.units.sort_by(|a, b| a.name().cmp(b.name()));
        Ok(build)
    }

    /// Scans `root`, from which `unit` has already been opened. The result has that very unit, with its indexes.
    pub fn open_around(root: &Path, unit: Unit) -> Build {
        let mut build = Build::open(&[root]).unwrap_or_default();
        build.units.retain(|other| other.name() != unit.name());
        build.units.insert(build.units.partition_point(|other| other.name() < unit.name()), unit);
        build
    }
}

impl InputScanner {
    fn add_input(&mut self, input: &Path, has_other_inputs: bool) -> Result<(), OpenError> {
        let to_open_error = |error: io::Error| match error.kind() {
            io::ErrorKind::NotFound => OpenError::Missing(input.to_owned()),
            _ => OpenError::Unreadable(input.to_owned(), error),
        };
        if input == Path::new("-") {
            self.add_stream(
                "stdin",
                DumpFile::spool_stream(input.to_owned(), &mut io::stdin().lock()).map_err(to_open_error)?,
            );
            return Ok(());
        }
        let metadata = fs::metadata(input).map_err(to_open_error)?;
        let name = input.file_name().unwrap_or_default().to_string_lossy();
        if metadata.is_dir() {
            fs::read_dir(input).map_err(to_open_error)?;
            self.add_directory(input, has_other_inputs);
            return Ok(());
        }
        // Opening a named pipe blocks until it has a writer. One from the shell's `<(...)` already does.
        if !metadata.is_file() && !input.starts_with("/dev/fd") && input != Path::new("/dev/stdin") {
            return Err(OpenError::NotRegularFile(input.to_owned()));
        }
        let mut file = fs::File::open(input).map_err(to_open_error)?;
        if !metadata.is_file() {
            self.add_stream(&name, DumpFile::spool_stream(input.to_owned(), &mut file).map_err(to_open_error)?);
        } else if DumpName::parse(&name)
            .is_some_and(|name| !name.tag.is_empty() || (has_other_inputs && name.is_dump_at(input)))
        {
            // `-fdump-rtl-all=a.c.rtl` writes a stream, so a lone `BASE.PASS` is read as one.
            self.add_dump(input, if has_other_inputs { Path::new("") } else { get_parent_directory(input) }, false);
        } else {
            self.add_stream(&name, DumpFile::new(input.to_owned(), &metadata));
        }
        Ok(())
    }

    fn add_directory(&mut self, root: &Path, has_other_inputs: bool) {
        for entry in walk_directory(root) {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {}
                Ok(entry) => self.add_dump(entry.path(), if has_other_inputs { Path::new("") } else { root }, true),
                Err(error) => self.build.warnings.push(format!("skipped a directory: {error}")),
            }
        }
    }

    fn add_dump(&mut self, path: &Path, root: &Path, is_from_directory_scan: bool) {
        let Some(file_name) = path.file_name() else { return };
        let display_name = file_name.to_string_lossy();
        let Some(name) = DumpName::parse(&display_name) else { return };
        let suffix = &display_name[name.base.len()..];
        let path_bytes = path.as_os_str().as_encoded_bytes();
        let key = &path_bytes[..path_bytes.len().saturating_sub(suffix.len())];
        let add_suffix = |group: &mut DumpGroup| {
            group.is_from_directory_scan |= is_from_directory_scan;
            group.suffixes.push(suffix.into());
        };
        if let Some(group) = self.groups.get_mut(key) {
            return add_suffix(group);
        }
        let directory = get_parent_directory(path);
        let components = directory.strip_prefix(root).unwrap_or(directory).iter().filter(|&component| component != ".");
        let display_prefix =
            components.map(|component| component.to_string_lossy().trim_end_matches('/').to_owned() + "/").collect();
        // `name.base` is lossy if the file name is not UTF-8.
        let base =
            suffix.matches('.').fold(file_name, |name, _| Path::new(name).file_stem().unwrap_or(name)).to_owned();
        let group = DumpGroup { directory: directory.to_owned(), display_prefix, base, ..DumpGroup::default() };
        add_suffix(self.groups.entry(key.to_owned()).or_insert(group));
    }

    fn add_stream(&mut self, name: &str, file: DumpFile) {
        let directory = get_parent_directory(&file.path).to_owned();
        let passes = stream::split_passes(file, name);
        if !passes.is_empty() {
            self.build.units.push(Unit::from_stream(name, directory, passes));
        }
    }
}

/// Opens the dumps of one unit as a scan of `root` would. `None` if they are all empty.
pub(super) fn open_scanned_files(root: &Path, paths: impl Iterator<Item = PathBuf>) -> Option<Unit> {
    let mut scanner = InputScanner::default();
    paths.for_each(|path| scanner.add_dump(&path, root, true));
    scanner.groups.into_values().next().filter(DumpGroup::has_dumps).map(Unit::from_group)
}

/// Yields `root` and every entry below it that is searched for dumps.
///
/// Symbolic links to directories are not followed, so the walk terminates and finds each unit once.
fn walk_directory(root: &Path) -> impl Iterator<Item = Result<DirEntry, walkdir::Error>> + use<> {
    WalkDir::new(root).into_iter().filter_entry(|entry| entry.depth() == 0 || !is_excluded_directory(entry.file_name()))
}

/// Whether the walk skips a directory: `.git`, or one that a compilation is still writing.
pub fn is_excluded_directory(name: &OsStr) -> bool {
    name == ".git" || name.as_encoded_bytes().starts_with(STAGING_PREFIX.as_bytes())
}

fn get_parent_directory(file: &Path) -> &Path {
    file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
