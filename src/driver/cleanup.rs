//! Temporary directories and compiler processes, which are released on exit and on a fatal signal.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;
use std::{fs, io, thread};

/// Starts the name of every temporary directory. Directory scans skip it.
pub const STAGING_PREFIX: &str = ".dumpview-";
/// The file in a temporary directory that its process keeps locked.
const LOCK_NAME: &str = ".dumpview-lock";
const CANCELLATION_INTERVAL: Duration = Duration::from_millis(10);

/// Returns whether the result of a compilation is no longer needed.
pub type CancellationCheck<'a> = &'a (dyn Fn() -> bool + Sync);

struct Registry {
    directories: Vec<PathBuf>,
    process_groups: Vec<u32>,
    /// Once set, no resource can be acquired.
    is_released: bool,
    exits_on_signal: bool,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    directories: Vec::new(),
    process_groups: Vec::new(),
    is_released: false,
    exits_on_signal: true,
});

impl Registry {
    fn lock() -> MutexGuard<'static, Registry> {
        REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn lock_for_acquisition() -> io::Result<MutexGuard<'static, Registry>> {
        platform::install_signal_handler();
        let registry = Registry::lock();
        if registry.is_released { Err(io::Error::other("dumpview is exiting")) } else { Ok(registry) }
    }

    fn release(&mut self) {
        self.is_released = true;
        platform::terminate_process_groups(&std::mem::take(&mut self.process_groups));
        self.directories.iter().for_each(|directory| remove_directory(directory));
    }
}

/// A temporary directory that is removed on drop. Its path is absolute.
#[derive(Debug)]
pub struct ScratchDirectory {
    path: PathBuf,
    /// `None` if the file system cannot lock.
    lock: Option<File>,
}

impl ScratchDirectory {
    pub fn new_in(parent: &Path) -> io::Result<ScratchDirectory> {
        let mut registry = Registry::lock_for_acquisition()?;
        let path = tempfile::Builder::new().prefix(STAGING_PREFIX).tempdir_in(std::path::absolute(parent)?)?.keep();
        registry.directories.push(path.clone());
        Ok(ScratchDirectory { lock: create_lock(&path).ok(), path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for ScratchDirectory {
    fn drop(&mut self) {
        // NFS cannot remove a directory that has an open file.
        drop(self.lock.take());
        remove_directory(&self.path);
        // Removing every dump of a large unit takes long enough to delay a compilation that waits for the registry.
        Registry::lock().directories.retain(|directory| *directory != self.path);
    }
}

/// The file gets its final name only once it is locked, so that no other process finds it unlocked.
fn create_lock(directory: &Path) -> io::Result<File> {
    let lock = tempfile::NamedTempFile::new_in(directory)?;
    lock.as_file().lock()?;
    Ok(lock.persist(directory.join(LOCK_NAME))?)
}

/// Removes the temporary directories in `parent` whose process was killed. One without a lock file may be the user's.
pub fn remove_abandoned_directories(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let open_lock = || File::options().read(true).write(true).open(entry.path().join(LOCK_NAME));
        let is_abandoned = entry.file_name().to_string_lossy().starts_with(STAGING_PREFIX)
            && entry.file_type().is_ok_and(|file_type| file_type.is_dir())
            && open_lock().is_ok_and(|lock| lock.try_lock().is_ok());
        if is_abandoned {
            remove_directory(&entry.path());
        }
    }
}

/// Runs `command` in a new process group, so that terminating it also reaches `cc1`, and captures its output.
/// Returns `None` if it was terminated because `is_cancelled` returned true.
pub fn run_process(command: &mut Command, is_cancelled: CancellationCheck) -> io::Result<Option<Output>> {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    let mut registry = Registry::lock_for_acquisition()?;
    let child = command.spawn()?;
    let process_group = child.id();
    registry.process_groups.push(process_group);
    drop(registry);

    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(child.wait_with_output()));
    let output = loop {
        if is_cancelled() {
            // The pipes close once every process of the group has exited.
            platform::terminate_process_group(process_group, |timeout| receiver.recv_timeout(timeout).is_ok());
            break None;
        }
        if let Ok(output) = receiver.recv_timeout(CANCELLATION_INTERVAL) {
            break Some(output);
        }
    };
    Registry::lock().process_groups.retain(|&other| other != process_group);
    output.transpose()
}

/// Delays the response to a signal until `critical_section` has returned.
pub fn run_uninterrupted<T>(critical_section: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let _registry = Registry::lock_for_acquisition()?;
    critical_section()
}

/// Makes a signal release the resources without exiting, for a caller that must first restore the terminal.
pub fn defer_exit_on_signal() {
    Registry::lock().exits_on_signal = false;
}

/// Terminates every running compiler and removes every temporary directory. No compilation can start afterwards.
pub fn release_all_resources() {
    Registry::lock().release();
}

/// Retries, because another thread may still be creating files in `directory`.
fn remove_directory(directory: &Path) {
    (0..10).any(|_| fs::remove_dir_all(directory).is_ok() || !directory.exists());
}

#[cfg(unix)]
mod platform {
    use std::sync::Once;
    use std::thread;
    use std::time::{Duration, Instant};

    use libc::{SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM};
    use signal_hook::iterator::Signals;

    /// How long a wrapper such as a container runtime has to forward SIGTERM.
    const GRACE_PERIOD: Duration = Duration::from_millis(200);

    pub fn install_signal_handler() {
        static INSTALLED: Once = Once::new();
        INSTALLED.call_once(|| {
            let Ok(mut signals) = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM]) else { return };
            thread::spawn(move || {
                for signal in signals.forever() {
                    let mut registry = super::Registry::lock();
                    registry.release();
                    if registry.exits_on_signal {
                        let _ = signal_hook::low_level::emulate_default_handler(signal);
                    }
                }
            });
        });
    }

    pub fn terminate_process_groups(groups: &[u32]) {
        let send_signal = |signal| groups.iter().filter(|&&group| signal_group(group, signal)).count();
        let deadline = Instant::now() + GRACE_PERIOD;
        send_signal(SIGTERM);
        while send_signal(0) > 0 && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(2));
        }
        send_signal(SIGKILL);
    }

    /// `wait_for_exit` returns whether the group has exited within a timeout.
    pub fn terminate_process_group(group: u32, wait_for_exit: impl Fn(Duration) -> bool) {
        let _ =
            [SIGTERM, SIGKILL].into_iter().any(|signal| !signal_group(group, signal) || wait_for_exit(GRACE_PERIOD));
    }

    /// Returns whether the group exists.
    fn signal_group(group: u32, signal: i32) -> bool {
        // SAFETY: `killpg` takes no pointers, and every group was created by `run_process`.
        unsafe { libc::killpg(group.cast_signed(), signal) == 0 }
    }
}

/// Console control events already reach every attached process.
#[cfg(not(unix))]
mod platform {
    pub fn install_signal_handler() {}

    pub fn terminate_process_groups(_groups: &[u32]) {}

    pub fn terminate_process_group(_group: u32, wait_for_exit: impl Fn(std::time::Duration) -> bool) {
        wait_for_exit(std::time::Duration::MAX);
    }
}
