//! The files of one compilation.

use std::cell::RefCell;
use std::io;
use std::path::{Path, PathBuf};

use elsa::FrozenVec;
use rustc_hash::FxHashMap;

use crate::text::SourceFile;

/// Files are only added, so tokens can borrow their text while more are read.
pub struct SourceSet<'m> {
    main: &'m SourceFile,
    others: FrozenVec<Box<SourceFile>>,
    /// Each path that an `#include` searched, with its file index if it could be read.
    searched_paths: RefCell<FxHashMap<PathBuf, Option<u32>>>,
}

impl<'m> SourceSet<'m> {
    pub fn new(main: &'m SourceFile) -> SourceSet<'m> {
        SourceSet { main, others: FrozenVec::new(), searched_paths: RefCell::default() }
    }

    /// `index` is a [`crate::c::SourcePosition::file`].
    pub fn get_file(&self, index: u32) -> &SourceFile {
        index.checked_sub(1).and_then(|index| self.others.get(index as usize)).unwrap_or(self.main)
    }

    /// Iterates in index order.
    pub fn iter_files(&self) -> impl Iterator<Item = &SourceFile> {
        [self.main].into_iter().chain(&self.others)
    }

    /// Returns each path that an `#include` searched, with whether it was read. Sorted.
    pub fn list_searched_paths(&self) -> Vec<(PathBuf, bool)> {
        let mut paths: Vec<_> =
            self.searched_paths.borrow().iter().map(|(path, index)| (path.clone(), index.is_some())).collect();
        paths.sort();
        paths
    }

    /// Returns the index of `file`.
    pub(super) fn add_file(&self, file: SourceFile) -> u32 {
        self.others.push(Box::new(file));
        self.others.len() as u32
    }

    /// Returns the index of the header at `path`, or `None` if there is no such file.
    pub(super) fn read_header(&self, path: &Path) -> io::Result<Option<u32>> {
        let mut searched_paths = self.searched_paths.borrow_mut();
        let index = searched_paths.entry(path.to_owned()).or_default();
        if index.is_none() && path.is_file() {
            *index = Some(self.add_file(SourceFile::read(path)?));
        }
        Ok(*index)
    }
}
