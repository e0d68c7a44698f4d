//! Shared test utilities: running the binary, locating fixtures, and comparing snapshots.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use tempfile::TempDir;
use walkdir::WalkDir;

/// Turns a hang into a failure. It is far above any normal run time, so that no test depends on speed.
pub const TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Debug)]
pub struct CommandOutput {
    pub stdout: String,
    pub stderr: String,
    /// `None` if a signal terminated the process.
    pub exit_code: Option<i32>,
}

impl CommandOutput {
    /// Asserts exit status 0 and returns standard output.
    #[track_caller]
    pub fn expect_success(self) -> String {
        assert_eq!(self.exit_code, Some(0), "{self:#?}");
        self.stdout
    }

    /// Asserts exit status 2 and returns standard error.
    #[track_caller]
    pub fn expect_error(self) -> String {
        assert_eq!(self.exit_code, Some(2), "{self:#?}");
        self.stderr
    }

    pub fn parse_json(&self) -> Vec<serde_json::Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// Builds a command for the binary, isolated from the environment variables that configure it.
pub fn build_command(directory: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_dumpview"));
    command.current_dir(directory).env_remove("DUMPVIEW_CC").env_remove("NO_COLOR").env("DUMPVIEW_CACHE_MB", "0");
    command
}

pub fn run_command(command: Command, stdin: &[u8]) -> CommandOutput {
    let output = assert_cmd::Command::from_std(command).timeout(TIMEOUT).write_stdin(stdin).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    CommandOutput { stdout, stderr, exit_code: output.status.code() }
}

/// Runs `dumpview` in a directory, with arguments quoted as for a shell.
pub fn run_dumpview(directory: impl AsRef<Path>, arguments: &str) -> CommandOutput {
    let mut command = build_command(directory.as_ref());
    command.args(shlex::split(arguments).unwrap());
    run_command(command, b"")
}

pub fn get_project_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub fn get_fixture_path(path: &str) -> PathBuf {
    get_project_root().join("fixtures").join(path)
}

/// Finds the files under `directory` whose names end with `suffix`, sorted by name.
pub fn find_files(directory: &Path, suffix: &str) -> Vec<PathBuf> {
    let entries = WalkDir::new(directory).sort_by_file_name().into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path);
    files.filter(|path| path.to_string_lossy().ends_with(suffix)).collect()
}

pub fn copy_tree(source: &Path, destination: &Path) {
    for file in find_files(source, "") {
        let target = destination.join(file.strip_prefix(source).unwrap());
        fs::create_dir_all(target.parent().unwrap()).unwrap();
        fs::copy(&file, target).unwrap();
    }
}

/// Copies a directory under `fixtures/` to a temporary directory that the test may modify.
pub fn copy_fixture(path: &str) -> TempDir {
    let target = TempDir::new().unwrap();
    copy_tree(&get_fixture_path(path), target.path());
    target
}

/// Whether the command `name` is a real GCC. If not, the caller skips its test; with `CI` set, the test fails instead.
#[track_caller]
pub fn has_gcc(name: &str) -> bool {
    let version = Command::new(name).arg("--version").output().map(|output| output.stdout).unwrap_or_default();
    let is_installed = String::from_utf8_lossy(&version).contains("Free Software Foundation");
    if !is_installed {
        assert!(
            env::var_os("CI").is_none_or(|value| value.is_empty()),
            "`{name}` is required in CI but is not installed"
        );
        eprintln!("skipped: {name} is not installed");
    }
    is_installed
}

/// Compares `actual` with the file `snapshot`, or with `UPDATE_EXPECT=1` overwrites the file. The error shows the first
/// difference.
pub fn compare_snapshot(snapshot: &Path, actual: &str) -> Result<(), String> {
    let expected = fs::read_to_string(snapshot).unwrap_or_default();
    if expected == actual {
        return Ok(());
    }
    if env::var_os("UPDATE_EXPECT").is_some() {
        return fs::write(snapshot, actual).map_err(|error| error.to_string());
    }
    let common_line_count = expected.lines().zip(actual.lines()).take_while(|(a, b)| a == b).count();
    let excerpt = |text: &str| text.lines().skip(common_line_count).take(12).collect::<Vec<_>>().join("\n");
    let (position, expected, actual) =
        (format!("{}:{}", snapshot.display(), common_line_count + 1), excerpt(&expected), excerpt(actual));
    Err(format!("{position}\n--- expected\n{expected}\n--- actual\n{actual}\n"))
}

/// Asserts that `results` is not empty and has no error. Reports all errors at once.
#[track_caller]
pub fn assert_all(results: impl IntoIterator<Item = Result<(), String>>) {
    let results: Vec<_> = results.into_iter().collect();
    assert!(!results.is_empty(), "no fixtures were found");
    let failures: Vec<String> = results.into_iter().filter_map(Result::err).collect();
    assert!(
        failures.is_empty(),
        "{}\nIf the new output is correct, run `UPDATE_EXPECT=1 cargo test`.",
        failures.join("\n")
    );
}
