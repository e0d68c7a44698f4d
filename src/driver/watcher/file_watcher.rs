//! The watcher's thread: keeps the directory watches up to date, and turns their events into status reports.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use notify::event::ModifyKind;
use notify::{EventKind, RecursiveMode};
use rustc_hash::FxHashSet;
use walkdir::WalkDir;

use super::backend::{Backend, EventHandler, EventSource};
use super::debouncer::{Debouncer, DumpEvent, IDLE_DELAY, SAVE_DELAY, WatchStatus};
use super::scan_rules::{ScanRules, WatchedDump};
use super::watch_set::WatchSet;
use super::write_filter::WriteFilter;

/// On these systems one watch covers a tree without following links, and the number of watches is tightly limited.
const HAS_RECURSIVE_WATCHES: bool = cfg!(any(target_os = "macos", windows));
/// The wait for further events after the first of a batch, so that each does not wake the thread.
const BATCH_DELAY: Duration = Duration::from_micros(500);
/// The further wait during a compilation, when most events only postpone its deadline. Any other event ends it.
const COMPILATION_BATCH_DELAY: Duration = Duration::from_millis(100);

/// Watches until it is dropped.
pub struct FileWatcher {
    commands: Sender<WatchCommand>,
}

struct PathEvent {
    path: PathBuf,
    dump: Option<WatchedDump>,
    kind: EventKind,
    source: EventSource,
    time: Instant,
}

enum WatchCommand {
    HandleEvent(PathEvent),
    RecoverFromOverflow,
    SetPaths(Vec<PathBuf>, SystemTime),
    Stop,
}

impl FileWatcher {
    /// Each of `paths` is a file or a dump directory, and need not exist yet. The caller started to read them at
    /// `read_time`, so a file that was modified since then is reported as changed.
    pub fn start(
        paths: Vec<PathBuf>,
        read_time: SystemTime,
        rules: ScanRules,
        report: impl Fn(WatchStatus) + Send + 'static,
    ) -> FileWatcher {
        FileWatcher::start_with_backend(Backend::new, paths, read_time, rules, report)
    }

    fn start_with_backend(
        create_backend: impl FnOnce(EventHandler) -> Backend,
        paths: Vec<PathBuf>,
        read_time: SystemTime,
        rules: ScanRules,
        report: impl Fn(WatchStatus) + Send + 'static,
    ) -> FileWatcher {
        let (commands, receiver) = mpsc::channel();
        let sender = commands.clone();
        let (urgent_sender, urgent_events) = mpsc::sync_channel(1);
        let filter = Arc::new(WriteFilter::default());
        let handler_filter = filter.clone();
        let backend = create_backend(Arc::new(move |event, source| {
            let (mut is_urgent, kind, time) = (event.need_rescan(), event.kind, Instant::now());
            if is_urgent {
                let _ = sender.send(WatchCommand::RecoverFromOverflow);
            }
            for path in event.paths {
                let dump = rules.parse_dump_path(&path);
                if kind.is_access() && dump.as_ref().is_some_and(|dump| !handler_filter.keeps_close(&path, dump, time))
                {
                    continue;
                }
                is_urgent |= dump.as_ref().is_none_or(|dump| dump.spans_compilation);
                let _ = sender.send(WatchCommand::HandleEvent(PathEvent { path, dump, kind, source, time }));
            }
            if is_urgent {
                let _ = urgent_sender.try_send(());
            }
        }));
        let (watch_set, debouncer) = (WatchSet::default(), Debouncer::new(rules));
        let mut state = WatcherState { rules, paths: Vec::new(), watch_set, backend, debouncer };
        state.set_paths(paths, read_time);
        thread::spawn(move || state.run(&receiver, &urgent_events, &filter, report));
        FileWatcher { commands }
    }

    /// Replaces the paths, for example after a source file has gained an `#include`.
    pub fn set_paths(&self, paths: Vec<PathBuf>, read_time: SystemTime) {
        let _ = self.commands.send(WatchCommand::SetPaths(paths, read_time));
    }
}

impl Drop for FileWatcher {
    fn drop(&mut self) {
        let _ = self.commands.send(WatchCommand::Stop);
    }
}

struct WatcherState {
    rules: ScanRules,
    paths: Vec<PathBuf>,
    watch_set: WatchSet,
    backend: Backend,
    debouncer: Debouncer,
}

impl WatcherState {
    fn run(
        mut self,
        commands: &Receiver<WatchCommand>,
        urgent_events: &Receiver<()>,
        filter: &WriteFilter,
        report: impl Fn(WatchStatus),
    ) {
        let mut previous = WatchStatus::default();
        loop {
            filter.set_enabled(!self.watch_set.iter_files().any(|file| self.rules.parse_dump_path(file).is_some()));
            let mut status =
                self.debouncer.take_status(Instant::now(), |directory| self.backend.get_start_time(directory));
            status.is_polling = self.backend.is_polling();
            if status != previous {
                previous = WatchStatus { has_changed: false, ..status.clone() };
                report(status);
            }
            let deadline = self.debouncer.get_next_deadline();
            let timeout = deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));
            let first = commands.recv_timeout(timeout).ok().inspect(|_| thread::sleep(BATCH_DELAY));
            if deadline.is_some_and(|deadline| deadline > Instant::now() + COMPILATION_BATCH_DELAY) {
                let _ = urgent_events.recv_timeout(COMPILATION_BATCH_DELAY);
            }
            for command in first.into_iter().chain(commands.try_iter()).collect::<Vec<_>>() {
                match command {
                    WatchCommand::HandleEvent(event) => self.handle_event(event),
                    WatchCommand::RecoverFromOverflow => self.recover_from_overflow(),
                    WatchCommand::SetPaths(paths, read_time) => self.set_paths(paths, read_time),
                    WatchCommand::Stop => return,
                }
            }
        }
    }

    fn set_paths(&mut self, paths: Vec<PathBuf>, read_time: SystemTime) {
        if paths == self.paths {
            return;
        }
        let previous: FxHashSet<PathBuf> = std::mem::replace(&mut self.paths, paths).into_iter().collect();
        self.synchronize_watches();
        let unwatched_interval = read_time..=SystemTime::now();
        let was_modified = |path: &PathBuf| {
            let metadata = path.metadata().ok().filter(|metadata| metadata.is_file());
            metadata
                .and_then(|metadata| metadata.modified().ok())
                .is_some_and(|time| unwatched_interval.contains(&time))
        };
        if self.paths.iter().filter(|path| !previous.contains(*path)).any(was_modified) {
            self.debouncer.record_change(Instant::now() + SAVE_DELAY);
        }
    }

    fn handle_event(&mut self, PathEvent { ref path, dump, kind, source, time }: PathEvent) {
        let is_metadata = matches!(kind, EventKind::Modify(ModifyKind::Metadata(_)));
        let is_replaced =
            kind.is_create() || kind.is_remove() || matches!(kind, EventKind::Modify(ModifyKind::Name(_)));
        let (is_file, is_scanned) = (self.watch_set.has_file(path), self.is_scanned(path));
        let event = DumpEvent { is_creation: kind.is_create(), source, time };
        match dump {
            _ if is_metadata => {}
            Some(dump) if is_file || is_scanned => self.debouncer.record_dump_event(path, dump, event),
            Some(dump) => _ = self.debouncer.record_close(path, &dump, event),
            _ if is_file => self.debouncer.record_change(time + SAVE_DELAY),
            _ => {}
        }
        // A change of permissions can make a directory readable.
        if is_replaced || is_metadata && !is_file && !self.backend.is_watched(path) {
            self.update_watches(path, is_replaced, is_scanned);
        }
    }

    /// A directory that is moved takes its dumps with it without an event for each, so it counts as a change itself.
    fn update_watches(&mut self, path: &Path, is_replaced: bool, is_scanned: bool) {
        let was_removed = is_replaced && self.backend.unwatch_tree(path);
        let was_added = if self.watch_set.has_path_under(path) {
            self.synchronize_watches()
        } else {
            is_scanned && self.watch_tree(path, &mut FxHashSet::default())
        };
        let is_in_recursive_watch = HAS_RECURSIVE_WATCHES && is_scanned && is_replaced && path.extension().is_none();
        if was_removed || was_added || is_in_recursive_watch {
            self.debouncer.record_change(Instant::now() + IDLE_DELAY);
        }
    }

    /// After the kernel's event queue has overflowed, any watch may refer to a replaced directory.
    fn recover_from_overflow(&mut self) {
        self.backend.unwatch_tree(Path::new(""));
        self.synchronize_watches();
        self.debouncer.record_change(Instant::now() + IDLE_DELAY);
    }

    /// Whether the scan of some root reaches `path`.
    fn is_scanned(&self, path: &Path) -> bool {
        self.watch_set.iter_relative_paths(path).any(|relative| !relative.iter().any(self.rules.is_excluded))
    }

    /// Watches exactly the directories that the paths require. Returns whether a watch was added.
    fn synchronize_watches(&mut self) -> bool {
        let (mut required, mut was_added) = (FxHashSet::default(), false);
        self.watch_set = WatchSet::resolve(&self.paths);
        let roots: Vec<PathBuf> = self.watch_set.iter_roots().cloned().collect();
        for root in &roots {
            was_added |= self.watch_tree(root, &mut required);
        }
        let parents = self.watch_set.find_parent_directories();
        for parent in &parents {
            was_added |= self.backend.watch(parent, RecursiveMode::NonRecursive);
        }
        let is_obsolete = |directory: &&PathBuf| !required.contains(*directory) && !parents.contains(*directory);
        let obsolete: Vec<PathBuf> = self.backend.iter_directories().filter(is_obsolete).cloned().collect();
        obsolete.iter().for_each(|directory| self.backend.unwatch(directory));
        // A directory that was created before its parent had a watch produced no event.
        if was_added && self.has_outdated_watch_set(&roots, parents.iter()) {
            self.synchronize_watches();
        }
        was_added
    }

    fn has_outdated_watch_set<'a>(&self, roots: &[PathBuf], parents: impl Iterator<Item = &'a PathBuf>) -> bool {
        !self.watch_set.find_parent_directories().iter().eq(parents)
            || !WatchSet::resolve(&self.paths).iter_roots().eq(roots)
    }

    /// Watches each directory that a scan of `root` enters, and adds it to `visited`. Returns whether a watch was added.
    fn watch_tree(&mut self, root: &Path, visited: &mut FxHashSet<PathBuf>) -> bool {
        if HAS_RECURSIVE_WATCHES {
            visited.insert(root.to_owned());
            let is_root = self.watch_set.iter_roots().any(|known| known == root);
            return is_root && self.backend.watch(root, RecursiveMode::Recursive);
        }
        let (is_excluded, mut was_added) = (self.rules.is_excluded, false);
        let walk = WalkDir::new(root).follow_root_links(false).into_iter();
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_excluded(entry.file_name())).flatten() {
            if entry.file_type().is_dir() {
                was_added |= self.backend.watch(entry.path(), RecursiveMode::NonRecursive);
                visited.insert(entry.into_path());
            } else if entry.file_type().is_symlink() && self.rules.parse_dump_path(entry.path()).is_some() {
                was_added |= self.watch_link_target(entry.path());
            }
        }
        was_added
    }

    /// The scan reads a dump through a symbolic link, so the link's target is watched too.
    fn watch_link_target(&mut self, link: &Path) -> bool {
        let Some(target) = link.canonicalize().ok().filter(|target| target.is_file()) else { return false };
        self.watch_set.insert(&target);
        target.parent().is_some_and(|parent| self.backend.watch(parent, RecursiveMode::NonRecursive))
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use notify::{Config, ErrorKind, Watcher, WatcherKind};
    use tempfile::TempDir;

    use super::super::scan_rules::TEST_RULES;
    use super::*;

    const TIMEOUT: Duration = Duration::from_secs(60);

    /// Behaves as inotify does when `fs.inotify.max_user_watches` is reached.
    struct ExhaustedWatcher;

    impl Watcher for ExhaustedWatcher {
        fn new<F: notify::EventHandler>(_: F, _: Config) -> notify::Result<Self> {
            Ok(ExhaustedWatcher)
        }

        fn watch(&mut self, _: &Path, _: RecursiveMode) -> notify::Result<()> {
            Err(notify::Error::new(ErrorKind::MaxFilesWatch))
        }

        fn unwatch(&mut self, _: &Path) -> notify::Result<()> {
            Err(notify::Error::watch_not_found())
        }

        fn kind() -> WatcherKind {
            WatcherKind::NullWatcher
        }
    }

    struct WatcherTest {
        watcher: FileWatcher,
        reports: Receiver<WatchStatus>,
    }

    impl WatcherTest {
        fn start(create_backend: impl FnOnce(EventHandler) -> Backend, path: PathBuf) -> WatcherTest {
            let (sender, reports) = mpsc::channel();
            let report = move |status| drop(sender.send(status));
            let now = SystemTime::now();
            let watcher = FileWatcher::start_with_backend(create_backend, vec![path], now, TEST_RULES, report);
            WatcherTest { watcher, reports }
        }

        #[track_caller]
        fn wait_for_change(&self) -> WatchStatus {
            let mut reports = std::iter::from_fn(|| self.reports.recv_timeout(TIMEOUT).ok());
            reports.find(|status| status.has_changed).expect("no change was reported")
        }
    }

    fn create_directories(names: &[&str]) -> TempDir {
        let directory = TempDir::new().unwrap();
        names.iter().for_each(|name| fs::create_dir_all(directory.path().join(name)).unwrap());
        directory
    }

    #[test]
    fn watches_cover_exactly_the_scanned_directories() {
        let directory = create_directories(&["build/src/deep", "build/.git/objects", "outside"]);
        let base = directory.path().canonicalize().unwrap();
        symlink(base.join("outside"), base.join("build/link")).unwrap();
        let (backend, debouncer) = (Backend::new(Arc::new(|_, _| {})), Debouncer::new(TEST_RULES));
        let mut state =
            WatcherState { rules: TEST_RULES, paths: Vec::new(), watch_set: WatchSet::default(), backend, debouncer };
        state.set_paths(vec![base.join("build")], SystemTime::now());

        fs::create_dir_all(base.join("build/new/.git")).unwrap();
        symlink(base.join("outside"), base.join("build/new_link")).unwrap();
        for created in ["build/new", "build/new/.git", "build/new_link"] {
            let kind = EventKind::Create(notify::event::CreateKind::Any);
            let (path, source) = (base.join(created), EventSource::Native);
            state.handle_event(PathEvent { path, dump: None, kind, source, time: Instant::now() });
        }
        let watched: Vec<_> = state.backend.iter_directories().map(|path| path.strip_prefix(&base).unwrap()).collect();
        assert_eq!(watched, ["", "build", "build/new", "build/src", "build/src/deep"].map(Path::new));
    }

    #[test]
    fn dumps_in_new_and_renamed_subdirectories_are_reported() {
        let directory = create_directories(&[]);
        let test = WatcherTest::start(Backend::new, directory.path().to_owned());
        fs::create_dir_all(directory.path().join("old/deep")).unwrap();
        test.wait_for_change();
        fs::rename(directory.path().join("old"), directory.path().join("new")).unwrap();
        test.wait_for_change();
        fs::write(directory.path().join("new/deep/a.c.0t.ssa"), "").unwrap();
        let mut reports = std::iter::from_fn(|| test.reports.recv_timeout(TIMEOUT).ok());
        let unit = reports.find_map(|mut status| status.compiling_units.pop()).unwrap();
        assert!(unit.ends_with("new/deep/a.c"), "{unit:?}");
    }

    #[test]
    fn target_of_a_linked_dump_is_watched() {
        let directory = create_directories(&["build", "outside"]);
        let target = directory.path().join("outside/a.c.0t.ssa");
        fs::write(&target, "old").unwrap();
        symlink(&target, directory.path().join("build/a.c.0t.ssa")).unwrap();
        let test = WatcherTest::start(Backend::new, directory.path().join("build"));
        fs::write(&target, "new").unwrap();
        assert_eq!(test.wait_for_change().compiling_units, [] as [PathBuf; 0]);
    }

    #[test]
    fn named_dump_is_reported_once_the_unnamed_dumps_of_its_unit_are_closed() {
        let directory = create_directories(&[]);
        let [named, unnamed] = ["a.c.0t.ssa", "a.c.0t.original"].map(|name| directory.path().join(name));
        let test = WatcherTest::start(Backend::new, named.clone());
        let spanning = fs::File::create(unnamed).unwrap();
        // The kernel's coarse clock could otherwise date the file before the start of the watch.
        spanning.set_modified(SystemTime::now()).unwrap();
        fs::write(named, "code").unwrap();
        drop(spanning);
        // This is shorter than the debouncer's timeout for a lost close event.
        let mut reports = std::iter::from_fn(|| test.reports.recv_timeout(TIMEOUT / 2).ok());
        assert!(reports.any(|status| status.has_changed));
    }

    #[test]
    fn polling_replaces_inotify_at_its_watch_and_instance_limits() {
        for native in [Some(Box::new(ExhaustedWatcher) as Box<dyn Watcher + Send>), None] {
            let directory = create_directories(&["src"]);
            let create_backend = |handler| Backend::with_native_watcher(native, handler);
            let test = WatcherTest::start(create_backend, directory.path().to_owned());
            fs::write(directory.path().join("src/a.c.0t.ssa"), "").unwrap();
            assert!(test.wait_for_change().is_polling);
        }
    }

    #[test]
    fn file_system_without_events_is_polled() {
        let test = WatcherTest::start(Backend::new, "/proc/sys/kernel/ostype".into());
        assert!(test.reports.recv_timeout(TIMEOUT).unwrap().is_polling);
    }

    #[test]
    fn file_modified_before_its_watch_was_added_is_reported() {
        let directory = create_directories(&["include"]);
        let test = WatcherTest::start(Backend::new, directory.path().join("a.c"));
        let header = directory.path().join("include/a.h");
        fs::write(&header, "").unwrap();
        test.watcher.set_paths(vec![header], SystemTime::now() - TIMEOUT);
        assert!(!test.wait_for_change().is_polling);
    }
}
