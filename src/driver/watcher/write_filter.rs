//! Drops redundant events before they are sent to the watcher's thread.
//!
//! GCC closes a dump for every function and pass. Of a burst of those events, only one needs to postpone the deadline.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::scan_rules::WatchedDump;

/// Much shorter than any delay of the debouncer.
const BURST_DURATION: Duration = Duration::from_millis(1);

#[derive(Default)]
pub struct WriteFilter {
    is_enabled: AtomicBool,
    /// The unit of the last write that was kept, and its time.
    last_write: Mutex<Option<(PathBuf, Instant)>>,
}

impl WriteFilter {
    /// One dump can stand for its unit only if the watcher ignores all or none of the unit's dumps.
    pub fn set_enabled(&self, is_enabled: bool) {
        self.is_enabled.store(is_enabled, Ordering::Relaxed);
    }

    /// Whether to keep the event that closed `dump` at `path`.
    pub fn keeps_close(&self, path: &Path, dump: &WatchedDump, time: Instant) -> bool {
        if dump.spans_compilation || !self.is_enabled.load(Ordering::Relaxed) {
            return true;
        }
        let unit = path.with_file_name(&dump.base_name);
        let mut last_write = self.last_write.lock().unwrap_or_else(PoisonError::into_inner);
        let is_in_burst =
            last_write.as_ref().is_some_and(|(last, start)| *last == unit && time < *start + BURST_DURATION);
        if !is_in_burst {
            *last_write = Some((unit, time));
        }
        !is_in_burst
    }
}

#[cfg(test)]
mod tests {
    use super::super::scan_rules::TEST_RULES;
    use super::*;

    #[test]
    fn only_a_pass_dump_in_a_burst_of_its_unit_is_dropped() {
        let (filter, start) = (WriteFilter::default(), Instant::now());
        let keeps = |path: &str, time| {
            filter.keeps_close(path.as_ref(), &TEST_RULES.parse_dump_path(path.as_ref()).unwrap(), time)
        };
        let paths = ["x/a.0t.cfg", "x/a.0t.ssa", "x/a.0t.original", "y/a.0t.ssa", "y/b.0t.ssa"];
        assert_eq!(paths.map(|path| keeps(path, start)), [true; 5]);
        filter.set_enabled(true);
        assert_eq!(paths.map(|path| keeps(path, start)), [true, false, true, true, true]);
        assert!(keeps("y/b.0t.ssa", start + BURST_DURATION));
    }
}
