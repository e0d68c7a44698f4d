//! Determines from file events when a compilation, or an editor's save, is complete.
//!
//! A period without events does not imply the end of a compilation, because one pass can take seconds. GCC keeps a
//! few dumps open throughout, so a compilation is complete once events have stopped and those dumps are closed.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use rustc_hash::FxHashMap;

use super::backend::{EventSource, POLL_INTERVAL};
use super::scan_rules::{ScanRules, WatchedDump};

/// The delay after the close of a dump that spans the compilation.
const CLOSE_DELAY: Duration = Duration::from_millis(8);
/// The delay after the last write to a source file.
pub const SAVE_DELAY: Duration = Duration::from_millis(25);
/// The delay after any other event.
pub const IDLE_DELAY: Duration = Duration::from_millis(250);
/// Longer than the poll interval, so that a running compiler is seen again before the delay expires.
const POLLING_IDLE_DELAY: Duration = POLL_INTERVAL.saturating_mul(3);
/// The longest wait for a close event, which may have been lost.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct WatchStatus {
    /// The units whose dumps are being written, each as its directory joined with its base name.
    pub compiling_units: Vec<PathBuf>,
    /// Whether a change was completed since the previous status.
    pub has_changed: bool,
    /// Whether some directory is watched by polling.
    pub is_polling: bool,
}

pub struct Debouncer {
    rules: ScanRules,
    compilations: BTreeMap<PathBuf, ActiveCompilation>,
    /// The time of the last close of each dump that spans a compilation.
    close_times: FxHashMap<PathBuf, SystemTime>,
    /// The deadline of changes that belong to no compilation.
    change_deadline: Option<Instant>,
}

struct ActiveCompilation {
    last_event: Instant,
    /// When a dump that spans the compilation was closed, if no later write has followed.
    closed_at: Option<Instant>,
    deadline: Instant,
    source: EventSource,
}

impl Debouncer {
    pub fn new(rules: ScanRules) -> Debouncer {
        let (compilations, close_times) = Default::default();
        Debouncer { rules, compilations, close_times, change_deadline: None }
    }

    /// Returns whether `event` closed a dump that spans a compilation. That matters even for a dump that is not
    /// watched, because it would otherwise look open.
    pub fn record_close(&mut self, path: &Path, dump: &WatchedDump, event: DumpEvent) -> bool {
        let is_close = dump.spans_compilation && !event.is_creation && event.source.reports_close();
        if is_close {
            self.close_times.insert(path.to_owned(), SystemTime::now());
        }
        is_close
    }

    pub fn record_dump_event(&mut self, path: &Path, dump: WatchedDump, event: DumpEvent) {
        let (is_close, DumpEvent { source, time, .. }) = (self.record_close(path, &dump, event), event);
        let entry = self.compilations.entry(path.with_file_name(dump.base_name));
        let closed_at = match &entry {
            // The first event of a unit does not end its compilation: other dumps may follow.
            Entry::Vacant(_) => None,
            Entry::Occupied(_) if is_close => Some(time),
            Entry::Occupied(previous) => previous.get().closed_at.filter(|&closed_at| time - closed_at < CLOSE_DELAY),
        };
        let delay = match source {
            EventSource::Polling => POLLING_IDLE_DELAY,
            EventSource::Native if closed_at.is_some() => CLOSE_DELAY,
            EventSource::Native => IDLE_DELAY,
        };
        entry.insert_entry(ActiveCompilation { last_event: time, closed_at, deadline: time + delay, source });
    }

    /// Records a change that belongs to no compilation, to be reported at `deadline`.
    pub fn record_change(&mut self, deadline: Instant) {
        self.change_deadline = Some(deadline);
    }

    pub fn get_next_deadline(&self) -> Option<Instant> {
        self.compilations.values().map(|compilation| compilation.deadline).chain(self.change_deadline).min()
    }

    /// Removes the changes and compilations that are complete at `now`. `get_watch_start` returns the time from which
    /// a directory has been watched.
    pub fn take_status(&mut self, now: Instant, get_watch_start: impl Fn(&Path) -> Option<SystemTime>) -> WatchStatus {
        let mut has_changed = self.change_deadline.take_if(|deadline| *deadline <= now).is_some();
        let mut compilations = std::mem::take(&mut self.compilations);
        compilations.retain(|unit, compilation| {
            if compilation.deadline > now {
                return true;
            }
            compilation.deadline = now + IDLE_DELAY;
            let is_running = compilation.source.reports_close()
                && now - compilation.last_event < CLOSE_TIMEOUT
                && unit.parent().and_then(&get_watch_start).is_some_and(|start| self.has_open_dump(unit, start));
            has_changed |= !is_running;
            is_running
        });
        self.compilations = compilations;
        WatchStatus { compiling_units: self.compilations.keys().cloned().collect(), has_changed, is_polling: false }
    }

    /// Whether a dump that spans the compilation of `unit` was modified after its last close and after `watch_start`.
    fn has_open_dump(&self, unit: &Path, watch_start: SystemTime) -> bool {
        let entries = unit.parent().and_then(|directory| directory.read_dir().ok());
        entries.into_iter().flatten().flatten().any(|entry| {
            let path = entry.path();
            let dump = self.rules.parse_dump_path(&path);
            dump.is_some_and(|dump| dump.spans_compilation && unit.ends_with(dump.base_name)) && {
                let closed = self.close_times.get(&path).map_or(watch_start, |&time| time.max(watch_start));
                entry.metadata().and_then(|metadata| metadata.modified()).is_ok_and(|modified| modified > closed)
            }
        })
    }
}

#[derive(Clone, Copy)]
pub struct DumpEvent {
    pub is_creation: bool,
    pub source: EventSource,
    pub time: Instant,
}

#[cfg(test)]
mod tests {
    use super::super::scan_rules::TEST_RULES;
    use super::*;

    fn take_status(debouncer: &mut Debouncer, now: Instant) -> WatchStatus {
        debouncer.take_status(now, |_| Some(SystemTime::UNIX_EPOCH))
    }

    fn record_write(debouncer: &mut Debouncer, path: &Path, source: EventSource, time: Instant) {
        let dump = TEST_RULES.parse_dump_path(path).unwrap();
        debouncer.record_dump_event(path, dump, DumpEvent { is_creation: false, source, time });
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn compilation_ends_at_the_close_event_and_not_at_a_pause() {
        let directory = tempfile::tempdir().unwrap();
        let (original, ssa) = (directory.path().join("a.c.0t.original"), directory.path().join("a.c.0t.ssa"));
        let mut debouncer = Debouncer::new(TEST_RULES);
        std::fs::File::create(&original).unwrap();
        let start = Instant::now();
        record_write(&mut debouncer, &ssa, EventSource::Native, start);

        let after_pause = start + Duration::from_secs(5);
        let compiling = WatchStatus { compiling_units: vec![directory.path().join("a.c")], ..WatchStatus::default() };
        assert_eq!(take_status(&mut debouncer, after_pause), compiling);

        record_write(&mut debouncer, &original, EventSource::Native, after_pause);
        let complete = WatchStatus { has_changed: true, ..WatchStatus::default() };
        assert_eq!(take_status(&mut debouncer, after_pause + CLOSE_DELAY), complete);
        assert_eq!(debouncer.get_next_deadline(), None);
    }

    #[test]
    fn compilation_without_open_dumps_ends_after_the_idle_delay() {
        let (mut debouncer, start) = (Debouncer::new(TEST_RULES), Instant::now());
        record_write(&mut debouncer, Path::new("missing/a.c.0t.ssa"), EventSource::Native, start);
        assert!(!take_status(&mut debouncer, start + CLOSE_DELAY).has_changed);
        assert!(take_status(&mut debouncer, start + IDLE_DELAY).has_changed);
    }

    #[test]
    fn polled_write_is_not_a_close_event() {
        let (mut debouncer, start) = (Debouncer::new(TEST_RULES), Instant::now());
        for path in ["missing/a.c.0t.ssa", "missing/a.c.0t.original"] {
            record_write(&mut debouncer, Path::new(path), EventSource::Polling, start);
        }
        assert!(!take_status(&mut debouncer, start + POLL_INTERVAL * 2).has_changed);
        assert!(take_status(&mut debouncer, start + POLLING_IDLE_DELAY).has_changed);
    }
}
