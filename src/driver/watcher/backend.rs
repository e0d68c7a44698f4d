//! Watches a set of directories, each with the native watcher if that works for it and by polling otherwise.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use notify::{Config, Event, EventKindMask, PollWatcher, RecommendedWatcher, RecursiveMode, Watcher};

use super::file_system::delivers_events;

pub const POLL_INTERVAL: Duration = Duration::from_millis(400);
/// GCC closes a dump for every function and pass. Reading those events in batches avoids a wakeup for each.
/// It must stay well below the debouncer's delay after a close event.
const BATCH_INTERVAL: Duration = Duration::from_millis(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventSource {
    Native,
    Polling,
}

impl EventSource {
    /// Only inotify reports that a file was closed.
    pub fn reports_close(self) -> bool {
        self == EventSource::Native && cfg!(target_os = "linux")
    }
}

pub type EventHandler = Arc<dyn Fn(Event, EventSource) + Send + Sync>;

pub struct Backend {
    /// `None` if the system has no inotify instance left.
    native: Option<Box<dyn Watcher + Send>>,
    /// Started on first use, because its thread wakes up periodically.
    polling: Option<PollWatcher>,
    handler: EventHandler,
    directories: BTreeMap<PathBuf, DirectoryWatch>,
}

struct DirectoryWatch {
    source: EventSource,
    start_time: SystemTime,
}

impl Backend {
    pub fn new(handler: EventHandler) -> Backend {
        let (forward, mut batch_start) = (handler.clone(), Instant::now());
        // An error concerns one unreadable or removed entry. Reacting with a rescan would produce it again, forever.
        let handle_event = move |event: notify::Result<Event>| {
            event.into_iter().for_each(|event| forward(event, EventSource::Native));
            if batch_start.elapsed() > BATCH_INTERVAL / 8 {
                thread::sleep(BATCH_INTERVAL);
                batch_start = Instant::now();
            }
        };
        let config = Config::default().with_follow_symlinks(false).with_event_kinds(select_native_events());
        let native = RecommendedWatcher::new(handle_event, config).ok();
        Backend::with_native_watcher(native.map(|watcher| Box::new(watcher) as _), handler)
    }

    pub fn with_native_watcher(native: Option<Box<dyn Watcher + Send>>, handler: EventHandler) -> Backend {
        Backend { native, polling: None, handler, directories: BTreeMap::new() }
    }

    pub fn is_polling(&self) -> bool {
        self.polling.is_some()
    }

    pub fn is_watched(&self, directory: &Path) -> bool {
        self.directories.contains_key(directory)
    }

    /// A file in `directory` that was closed before this time has produced no event.
    pub fn get_start_time(&self, directory: &Path) -> Option<SystemTime> {
        self.directories.get(directory).map(|watch| watch.start_time)
    }

    pub fn iter_directories(&self) -> impl Iterator<Item = &PathBuf> {
        self.directories.keys()
    }

    /// Returns whether a watch was added. An unreadable directory is skipped, as the scan skips it.
    pub fn watch(&mut self, directory: &Path, mode: RecursiveMode) -> bool {
        if self.is_watched(directory) || directory.read_dir().is_err() {
            return false;
        }
        let native = self.native.as_mut().filter(|_| delivers_events(directory));
        let source = if native.is_some_and(|native| native.watch(directory, mode).is_ok()) {
            Some(EventSource::Native)
        } else {
            self.start_polling(directory, mode).ok().map(|()| EventSource::Polling)
        };
        self.directories.extend(
            source.map(|source| (directory.to_owned(), DirectoryWatch { source, start_time: SystemTime::now() })),
        );
        source.is_some()
    }

    fn start_polling(&mut self, directory: &Path, mode: RecursiveMode) -> notify::Result<()> {
        let polling = match &mut self.polling {
            Some(polling) => polling,
            None => {
                let forward = self.handler.clone();
                let handle_event = move |event: notify::Result<Event>| {
                    event.into_iter().for_each(|event| forward(event, EventSource::Polling));
                };
                let config = Config::default().with_follow_symlinks(false).with_poll_interval(POLL_INTERVAL);
                self.polling.insert(PollWatcher::new(handle_event, config)?)
            }
        };
        polling.watch(directory, mode)
    }

    /// Removes the watches of `root` and its descendants. Returns whether there were any.
    pub fn unwatch_tree(&mut self, root: &Path) -> bool {
        let descendants = self.directories.range(root.to_owned()..).map(|(directory, _)| directory);
        let removed: Vec<_> = descendants.take_while(|directory| directory.starts_with(root)).cloned().collect();
        removed.iter().for_each(|directory| self.unwatch(directory));
        !removed.is_empty()
    }

    pub fn unwatch(&mut self, directory: &Path) {
        // This fails for a deleted directory, whose watch the kernel has already removed.
        let _ =
            match (self.directories.remove(directory).map(|watch| watch.source), &mut self.native, &mut self.polling) {
                (Some(EventSource::Native), Some(native), _) => native.unwatch(directory),
                (Some(EventSource::Polling), _, Some(polling)) => polling.unwatch(directory),
                _ => Ok(()),
            };
    }
}

/// An event for each of GCC's writes would slow it down, so close events replace them where they exist.
fn select_native_events() -> EventKindMask {
    let write_events =
        if EventSource::Native.reports_close() { EventKindMask::ACCESS_CLOSE } else { EventKindMask::MODIFY_DATA };
    EventKindMask::CREATE
        | EventKindMask::REMOVE
        | EventKindMask::MODIFY_NAME
        | EventKindMask::MODIFY_META
        | write_events
}
