//! Reports changes to watched files, and the start and end of each compilation that writes dumps.

mod backend;
mod debouncer;
mod file_system;
mod file_watcher;
mod scan_rules;
mod watch_set;
mod write_filter;

pub use debouncer::WatchStatus;
pub use file_watcher::FileWatcher;
pub use scan_rules::{ScanRules, WatchedDump};
