//! Finds the source files that dumps name.
//!
//! A location spells its path as on the compiler's command line, relative to a directory that no dump records. The
//! dumps may have moved since, with or without their sources, or come from another operating system.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::file::decode_dump_text;
use super::name::DumpFamily;
use super::pass::Pass;
use crate::driver::CompilationManifest;
use crate::syntax::probe;
use crate::text::SourceFile;

/// How far above the dump directory the compiler's working directory may be.
const MAX_ANCESTOR_DEPTH: usize = 8;
const FILE_DIRECTIVE_SEARCH_BYTES: u64 = 2048;
const LOCATION_SEARCH_BYTES: u64 = 1 << 20;

#[derive(Debug)]
pub struct SourceSearch {
    dump_directory: PathBuf,
    dump_base: String,
    /// The compiler's working directory, from the manifest.
    working_directory: Option<PathBuf>,
    /// The main source as the manifest spells it, and its path from the dump directory.
    recorded_source: Option<(String, Option<String>)>,
}

impl SourceSearch {
    pub fn new(dump_directory: &Path, dump_base: &str, manifest: Option<&CompilationManifest>) -> SourceSearch {
        SourceSearch {
            dump_directory: dump_directory.to_owned(),
            dump_base: dump_base.to_owned(),
            working_directory: manifest.map(|manifest| PathBuf::from(&manifest.directory)),
            recorded_source: manifest.map(|manifest| (manifest.source.clone(), manifest.relative_source.clone())),
        }
    }

    /// Tries the whole of `spelled_path` from each base directory, then ever shorter suffixes of it.
    pub fn find_path(&self, spelled_path: &str) -> Option<PathBuf> {
        let dump_directory = self.dump_directory.canonicalize().unwrap_or_else(|_| self.dump_directory.clone());
        if let Some((source, Some(relative_path))) = &self.recorded_source
            && source == spelled_path
            && let Some(path) = find_file(&dump_directory, Path::new(relative_path), false)
        {
            return Some(normalize_path(&path)).filter(|normalized| normalized.is_file()).or(Some(path));
        }
        let mut ancestors = dump_directory.ancestors().take(MAX_ANCESTOR_DEPTH);
        let mut bases: Vec<&Path> =
            self.working_directory.as_deref().into_iter().chain(ancestors.by_ref().take(2)).collect();
        bases.push(Path::new(""));
        bases.extend(ancestors);

        // A backslash is an ordinary character in a Unix file name, and a separator in a path from Windows.
        let is_windows_path = spelled_path.contains('\\');
        let converted_path = PathBuf::from(spelled_path.replace('\\', "/"));
        let paths = is_windows_path.then(|| Path::new(spelled_path)).into_iter().chain([converted_path.as_path()]);
        paths
            .flat_map(iter_suffixes)
            .find_map(|suffix| bases.iter().find_map(|base| find_file(base, &suffix, is_windows_path)))
    }

    /// Returns a spelling of the compiled file for which [`Self::find_path`] succeeds.
    pub fn find_main_spelling(&self, passes: &[Pass]) -> Option<String> {
        let recorded = self.recorded_source.as_ref().map(|(source, _)| source.clone());
        let stated = recorded.or_else(|| read_file_directive(passes));
        // A compilation that also links prefixes the program's name, and CMake's object names double the suffix.
        let base = self.dump_base.as_str();
        let guesses =
            [Some(base), base.rsplit_once('.').map(|(stem, _)| stem), base.split_once('-').map(|(_, source)| source)];
        let names =
            stated.as_deref().into_iter().chain(guesses.into_iter().flatten().filter(|name| name.contains('.')));
        let located = names.clone().filter_map(|name| find_spelling_in_locations(passes, name));
        names.map(str::to_owned).chain(located).find(|spelling| self.find_path(spelling).is_some())
    }

    pub fn find_main_path(&self, passes: &[Pass]) -> Option<PathBuf> {
        self.find_path(&self.find_main_spelling(passes)?)
    }

    /// Reads the text that the compiler saw for `spelled_path`. The result has the snapshot's path.
    pub fn read_snapshot(&self, manifest: &CompilationManifest, spelled_path: &str) -> Option<SourceFile> {
        SourceFile::read(&self.dump_directory.join(&manifest.find_snapshot(spelled_path)?.name)).ok()
    }

    /// Whether the main source has a snapshot, and the file at `path` has another text.
    pub fn differs_from_snapshot(&self, manifest: &CompilationManifest, path: &Path) -> bool {
        let snapshot = self.read_snapshot(manifest, &manifest.source);
        snapshot.zip(SourceFile::read(path).ok()).is_some_and(|(snapshot, current)| snapshot.text() != current.text())
    }
}

/// Whether `spelled_path`, from any operating system, ends with the component `file_name`.
pub fn has_file_name(spelled_path: &str, file_name: &str) -> bool {
    let parts = spelled_path.len().checked_sub(file_name.len()).and_then(|start| spelled_path.split_at_checked(start));
    parts.is_some_and(|(directory, name)| {
        name.eq_ignore_ascii_case(file_name) && (directory.is_empty() || directory.ends_with(['/', '\\']))
    })
}

/// Removes `.` and `..` without consulting the file system.
pub fn normalize_path(path: &Path) -> PathBuf {
    let mut normalized = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normalized.file_name().is_some() => drop(normalized.pop()),
            _ => normalized.push(component),
        }
    }
    normalized
}

/// `../a/b.c`, then `a/b.c`, then `b.c`.
fn iter_suffixes(path: &Path) -> impl Iterator<Item = PathBuf> {
    let names: Vec<_> = path.components().filter(|component| matches!(component, Component::Normal(_))).collect();
    [path.to_owned()].into_iter().chain((0..names.len()).map(move |start| names[start..].iter().collect()))
}

/// Finds a regular file. U+FFFD in `relative_path` matches bytes that are not UTF-8, as it does in a decoded dump.
fn find_file(base: &Path, relative_path: &Path, ignores_case: bool) -> Option<PathBuf> {
    let exact_path = base.join(relative_path);
    if exact_path.is_file() {
        return Some(exact_path);
    }
    if !ignores_case && !relative_path.to_string_lossy().contains(char::REPLACEMENT_CHARACTER) {
        return None;
    }
    let append_component = |directory: PathBuf, component: Component| {
        let exact_path = directory.join(component);
        if exact_path.exists() {
            return Some(exact_path);
        }
        let expected = component.as_os_str().to_string_lossy();
        let mut names = fs::read_dir(Path::new(".").join(&directory)).ok()?.flatten().map(|entry| entry.file_name());
        let name = names.find(|name| {
            let name = name.to_string_lossy();
            name == expected || (ignores_case && name.eq_ignore_ascii_case(&expected))
        })?;
        Some(directory.join(name))
    };
    relative_path.components().try_fold(base.to_owned(), append_component).filter(|path| path.is_file())
}

fn read_file_directive(passes: &[Pass]) -> Option<String> {
    let assembly = passes.iter().rfind(|pass| pass.family == DumpFamily::Asm)?;
    probe::parse_file_directive(&decode_dump_text(assembly.file.read(0..FILE_DIRECTIVE_SEARCH_BYTES)?))
}

/// The dumps that are likeliest to have source locations: the first of RTL, which needs no option, then of GIMPLE.
pub fn iter_located_dumps(passes: &[Pass]) -> impl Iterator<Item = &Pass> {
    let dumps = passes.iter().filter(|pass| pass.is_in_pipeline() && pass.byte_count() > 0 && pass.name != "original");
    [DumpFamily::Rtl, DumpFamily::Tree]
        .into_iter()
        .filter_map(move |family| dumps.clone().find(|pass| pass.family == family))
}

/// Finds the path that the first locations give to a file named `file_name`.
fn find_spelling_in_locations(passes: &[Pass], file_name: &str) -> Option<String> {
    iter_located_dumps(passes).find_map(|pass| {
        let text = decode_dump_text(pass.file.read(0..LOCATION_SEARCH_BYTES)?);
        let candidates = text.lines().filter(|line| line.contains(file_name));
        let mut locations = candidates.filter_map(|line| probe::find_line_location(pass.level, line));
        locations.find(|location| has_file_name(&location.file, file_name)).map(|location| location.file.to_string())
    })
}
