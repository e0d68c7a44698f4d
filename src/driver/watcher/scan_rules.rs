//! The rules of the dump directory scan. The caller supplies them, so the watcher and the scan cover the same files.

use std::ffi::OsStr;
use std::path::Path;

/// The parts of a dump's file name that the watcher uses.
pub struct WatchedDump {
    /// The prefix that all dumps of the unit share.
    pub base_name: String,
    /// Whether GCC keeps the file open from the start of a compilation to its end.
    pub spans_compilation: bool,
}

#[derive(Clone, Copy)]
pub struct ScanRules {
    /// Returns `None` for a file name that is not a dump's.
    pub parse_dump_name: fn(&str) -> Option<WatchedDump>,
    /// Whether the scan skips a directory entry with this name.
    pub is_excluded: fn(&OsStr) -> bool,
}

impl ScanRules {
    pub fn parse_dump_path(&self, path: &Path) -> Option<WatchedDump> {
        (self.parse_dump_name)(&path.file_name()?.to_string_lossy())
    }
}

#[cfg(test)]
pub const TEST_RULES: ScanRules = ScanRules {
    parse_dump_name: |file_name| {
        let (base_name, pass) = file_name.split_once(".0t.")?;
        Some(WatchedDump { base_name: base_name.to_owned(), spans_compilation: pass == "original" })
    },
    is_excluded: |name| name == ".git",
};
