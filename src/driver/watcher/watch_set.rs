//! The watched paths, resolved to the spelling that file events use.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::path::{self, Path, PathBuf};

#[derive(Default)]
pub struct WatchSet {
    /// The directories that are scanned for dumps.
    roots: BTreeSet<PathBuf>,
    /// Every other path: files, symbolic links, and paths that do not exist yet.
    files: BTreeSet<PathBuf>,
}

impl WatchSet {
    pub fn resolve(paths: &[PathBuf]) -> WatchSet {
        let mut set = WatchSet::default();
        paths.iter().for_each(|path| set.insert(path));
        set
    }

    /// Inserts both a symbolic link and its target: an editor may replace the link or write through it.
    pub fn insert(&mut self, path: &Path) {
        for path in [resolve_parent(path), path.canonicalize().ok()].into_iter().flatten() {
            let is_directory = path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir());
            if is_directory { &mut self.roots } else { &mut self.files }.insert(path);
        }
    }

    pub fn iter_roots(&self) -> impl Iterator<Item = &PathBuf> {
        self.roots.iter()
    }

    /// The nearest existing ancestor of each path. A watch on the path itself would end when the path is replaced.
    pub fn find_parent_directories(&self) -> BTreeSet<PathBuf> {
        let parents: BTreeSet<_> = self.roots.iter().chain(&self.files).filter_map(|path| path.parent()).collect();
        parents.iter().filter_map(|parent| parent.ancestors().find(|path| path.is_dir())).map(Path::to_owned).collect()
    }

    pub fn iter_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter()
    }

    pub fn has_file(&self, path: &Path) -> bool {
        self.files.contains(path)
    }

    /// `path` relative to each root that contains it.
    pub fn iter_relative_paths<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = &'a Path> {
        self.roots.iter().filter_map(move |root| path.strip_prefix(root).ok())
    }

    /// Whether `path` is a watched path or an ancestor of one.
    pub fn has_path_under(&self, path: &Path) -> bool {
        // Paths are ordered by component, so the descendants of a path follow it directly.
        let range = (Bound::Included(path), Bound::Unbounded);
        let mut successors =
            [&self.roots, &self.files].into_iter().filter_map(|set| set.range::<Path, _>(range).next());
        successors.any(|successor| successor.starts_with(path))
    }
}

/// Makes `path` absolute, and resolves symbolic links and dots in all but its last component.
fn resolve_parent(path: &Path) -> Option<PathBuf> {
    let path = path::absolute(path).ok()?;
    path.file_name()?;
    path.ancestors().skip(1).find_map(|parent| Some(parent.canonicalize().ok()?.join(path.strip_prefix(parent).ok()?)))
}
