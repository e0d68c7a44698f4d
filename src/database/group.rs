//! The file names that share a directory and a base name.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use compact_str::CompactString;

use super::file::DumpFile;
use super::name::{DumpFamily, DumpName};
use super::pass::Pass;

/// Holds only names, so that scanning a large build tree needs no call to `stat`.
#[derive(Debug, Default)]
pub struct DumpGroup {
    pub directory: PathBuf,
    /// `directory` relative to the input, as it precedes a file name in output.
    pub display_prefix: String,
    pub base: OsString,
    /// What follows `base` in each name, such as `.253r.expand`.
    pub suffixes: Vec<CompactString>,
    /// If the user named each file instead, none is excluded as stale and no assembly is added.
    pub is_from_directory_scan: bool,
}

impl DumpGroup {
    pub fn format_name(&self, suffix: &str) -> String {
        format!("{}{}{suffix}", self.display_prefix, self.base.display())
    }

    pub fn build_path(&self, suffix: &str) -> PathBuf {
        let mut file_name = self.base.clone();
        file_name.push(suffix);
        self.directory.join(file_name)
    }

    pub fn has_dumps(&self) -> bool {
        self.suffixes
            .iter()
            .any(|suffix| self.open_pass(suffix).is_ok_and(|pass| pass.is_some_and(|pass| pass.byte_count() > 0)))
    }

    /// Returns `None` for a file that has the name of a dump but not the content.
    pub fn open_pass(&self, suffix: &str) -> io::Result<Option<Pass>> {
        let (file, display_path) = (DumpFile::stat(self.build_path(suffix))?, self.format_name(suffix));
        let name = DumpName::parse(&display_path).filter(|name| name.is_dump_at(&file.path));
        Ok(name.map(|name| Pass::new(name, display_path.clone(), file)))
    }

    /// `recorded_name` is the assembly's file name in the manifest.
    pub fn find_assembly(&self, recorded_name: Option<&str>) -> Option<Pass> {
        let recorded_path = recorded_name.map(|name| self.directory.join(name));
        recorded_path.into_iter().chain(self.build_output_paths("s")).find_map(|path| {
            let display_path = format!("{}{}", self.display_prefix, path.file_name()?.display());
            Some(Pass::new_unnumbered("asm", DumpFamily::Asm, u32::MAX, display_path, DumpFile::stat(path).ok()?))
        })
    }

    /// The usual paths of the compiler's output with this `extension`: `a.c.s` and `a.s` for the base `a.c`.
    pub fn build_output_paths(&self, extension: &str) -> [PathBuf; 2] {
        [
            self.build_path(&format!(".{extension}")),
            self.directory.join(Path::new(&self.base).with_extension(extension)),
        ]
    }
}
