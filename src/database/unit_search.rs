//! Opens one unit of a directory tree, without listing the directories of the others.

use std::fs::{self, DirEntry};
use std::path::{Component, Path};

use itertools::Itertools;

use super::build::{is_excluded_directory, open_scanned_files};
use super::name::DumpName;
use super::unit::Unit;

/// A directory with fewer files than this has a few units at most, and is scanned as quickly as it is searched.
const MIN_SEARCHED_FILE_COUNT: usize = 1000;

/// Whether `root` has subdirectories or many units, so that opening one unit saves time.
pub fn is_large_tree(root: &Path) -> bool {
    let is_subdirectory =
        |it: &DirEntry| it.file_type().is_ok_and(|it| it.is_dir()) && !is_excluded_directory(&it.file_name());
    let mut entries = fs::read_dir(root).into_iter().flatten().flatten().enumerate();
    entries.any(|(index, entry)| index >= MIN_SEARCHED_FILE_COUNT || is_subdirectory(&entry))
}

/// Opens the unit that a scan of `root` would name `name`.
pub fn open_named_unit(root: &Path, name: &str) -> Option<Unit> {
    let (parent, base) = name.rsplit_once('/').unwrap_or(("", name));
    let mut directory = root.to_owned();
    for component in Path::new(parent).components() {
        directory.push(component);
        let is_scanned = matches!(component, Component::Normal(name) if !is_excluded_directory(name));
        if !is_scanned || directory.is_symlink() {
            return None;
        }
    }
    let (_, files) = list_directory(&directory)?;
    open_unit(root, &directory, &files, base)
}

/// Opens the first unit under `root`, in the order of their names, that `is_acceptable` accepts.
pub fn open_first_unit(root: &Path, is_acceptable: &dyn Fn(&Unit) -> bool) -> Option<Unit> {
    search_directory(root, root, is_acceptable)
}

fn search_directory(root: &Path, directory: &Path, is_acceptable: &dyn Fn(&Unit) -> bool) -> Option<Unit> {
    let (subdirectories, files) = list_directory(directory)?;
    let bases = files.iter().filter_map(|name| Some(DumpName::parse(name)?.base)).unique().map(str::to_owned);
    let prefixes = subdirectories.into_iter().map(|name| name + "/").chain(bases);
    prefixes.sorted().find_map(|prefix| match prefix.strip_suffix('/') {
        Some(name) => search_directory(root, &directory.join(name), is_acceptable),
        None => open_unit(root, directory, &files, &prefix).filter(is_acceptable),
    })
}

fn open_unit(root: &Path, directory: &Path, files: &[String], base: &str) -> Option<Unit> {
    let is_own = |name: &&String| name.starts_with(base) && DumpName::parse(name).is_some_and(|it| it.base == base);
    open_scanned_files(root, files.iter().filter(is_own).map(|name| directory.join(name)))
}

/// Returns the names of the subdirectories that a scan enters, and those of the files. Omits those that are not UTF-8.
fn list_directory(directory: &Path) -> Option<(Vec<String>, Vec<String>)> {
    let (mut subdirectories, mut files) = (Vec::new(), Vec::new());
    for entry in fs::read_dir(directory).ok()?.flatten() {
        match (entry.file_name(), entry.file_type().is_ok_and(|it| it.is_dir())) {
            (name, true) if is_excluded_directory(&name) => {}
            (name, true) => subdirectories.extend(name.into_string().ok()),
            (name, false) => files.extend(name.into_string().ok()),
        }
    }
    Some((subdirectories, files))
}
