//! The viewer in a real pseudo-terminal: watching, resizing, suspending, and restoring the terminal.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::num::NonZero;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, ExitStatus, PtyPair, PtySize, native_pty_system};
use tempfile::TempDir;

use crate::support::{TIMEOUT, copy_fixture, copy_tree, find_files, get_fixture_path, has_gcc, run_dumpview};

const GAUGE: &str = "screens/i686";
const HALVE: &str = "unsigned halve(unsigned x) {\n  return x / 10;\n}\n";

struct PseudoTerminal {
    pty: PtyPair,
    child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    /// The emulated screen, and every byte that was written to the terminal.
    output: Arc<Mutex<(vt100::Parser, Vec<u8>)>>,
    initial_termios: String,
}

fn build_viewer_command(directory: &Path, arguments: &str) -> CommandBuilder {
    let mut command = CommandBuilder::new(env!("CARGO_BIN_EXE_dumpview"));
    command.args(shlex::split(arguments).unwrap());
    command.cwd(directory);
    command.env("TERM", "xterm-256color");
    ["DUMPVIEW_CC", "NO_COLOR"].iter().for_each(|name| command.env_remove(name));
    command
}

fn to_nonzero(count: u16) -> NonZero<u16> {
    NonZero::new(count).unwrap()
}

impl PseudoTerminal {
    fn spawn(command: CommandBuilder) -> PseudoTerminal {
        let pty = native_pty_system().openpty(PtySize { rows: 40, cols: 140, ..PtySize::default() }).unwrap();
        let initial_termios = format!("{:?}", pty.master.get_termios());
        let child = pty.slave.spawn_command(command).unwrap();
        let output = Arc::new(Mutex::new((vt100::Parser::new(to_nonzero(40), to_nonzero(140), 0), Vec::new())));
        let (mut reader, shared) = (pty.master.try_clone_reader().unwrap(), output.clone());
        thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = reader.read(&mut bytes) {
                let (parser, raw_output) = &mut *shared.lock().unwrap();
                parser.process(&bytes[..count]);
                raw_output.extend(&bytes[..count]);
            }
        });
        PseudoTerminal { keyboard: pty.master.take_writer().unwrap(), pty, child, output, initial_termios }
    }

    fn spawn_on_gauge() -> PseudoTerminal {
        let terminal = PseudoTerminal::spawn(build_viewer_command(&get_fixture_path(GAUGE), ". -f add"));
        terminal.wait_for_text("RTL  split2");
        terminal
    }

    fn get_screen(&self) -> vt100::Screen {
        self.output.lock().unwrap().0.screen().clone()
    }

    #[track_caller]
    fn wait_until(&self, description: &str, predicate: impl Fn(&vt100::Screen) -> bool) {
        let start = Instant::now();
        while !predicate(&self.get_screen()) {
            assert!(
                start.elapsed() < TIMEOUT,
                "timed out waiting for {description}:\n{}",
                self.get_screen().contents()
            );
            thread::sleep(Duration::from_millis(10));
        }
    }

    #[track_caller]
    fn wait_for_text(&self, text: &str) {
        self.wait_until(text, |screen| screen.contents().contains(text));
    }

    /// Waits for a line that has `text` somewhere after the gutter sign `sign`.
    #[track_caller]
    fn wait_for_marked_line(&self, sign: char, text: &str) {
        let has_both = |line: String| line.split_once(sign).is_some_and(|(_, rest)| rest.contains(text));
        self.wait_until(text, |screen| screen.rows(0, screen.size().1.get()).any(has_both));
    }

    fn send_keys(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    fn send_signal(&self, name: &str) {
        let process = self.child.process_id().unwrap().to_string();
        assert!(Command::new("sh").args(["-c", "kill -s $0 $1", name, &process]).status().unwrap().success());
    }

    #[track_caller]
    fn wait_until_restored(&self) {
        self.wait_until("the terminal to be restored", |screen| {
            let has_mouse = screen.mouse_protocol_mode() != vt100::MouseProtocolMode::None;
            let is_cooked = format!("{:?}", self.pty.master.get_termios()) == self.initial_termios;
            !screen.alternate_screen() && !screen.hide_cursor() && !has_mouse && is_cooked
        });
    }

    #[track_caller]
    fn wait_for_exit(&mut self) -> ExitStatus {
        self.wait_until_restored();
        self.child.wait().unwrap()
    }
}

impl Drop for PseudoTerminal {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            let _ = self.child.kill();
        }
    }
}

fn replace_in_file(file: &Path, from: &str, to: &str) {
    fs::write(file, fs::read_to_string(file).unwrap().replace(from, to)).unwrap();
}

#[test]
fn q_and_ctrl_c_restore_the_terminal() {
    for keys in ["q", "\x03", "f\x03"] {
        let mut terminal = PseudoTerminal::spawn_on_gauge();
        assert!(terminal.get_screen().alternate_screen());
        terminal.send_keys(keys);
        assert!(terminal.wait_for_exit().success());
    }
}

#[test]
fn signals_restore_the_terminal_and_terminate_the_process() {
    for name in ["TERM", "INT", "HUP"] {
        let mut terminal = PseudoTerminal::spawn_on_gauge();
        terminal.send_signal(name);
        assert!(terminal.wait_for_exit().signal().is_some(), "{name}");
    }
}

#[test]
#[ignore = "the next test runs this one in a terminal"]
fn panics_on_the_screen() {
    if std::env::var_os("PANIC_ON_THE_SCREEN").is_some() {
        let _screen = dumpview::tui::TerminalGuard::enter().unwrap();
        panic!("the message survives");
    }
}

#[test]
fn panic_restores_the_terminal_before_it_is_printed() {
    let mut command = CommandBuilder::new(std::env::current_exe().unwrap());
    command.args(["--ignored", "--nocapture", "panics_on_the_screen"]);
    command.env("PANIC_ON_THE_SCREEN", "1");
    command.env("RUST_BACKTRACE", "0");
    let mut terminal = PseudoTerminal::spawn(command);
    terminal.wait_for_text("test result");
    assert!(!terminal.wait_for_exit().success());
    assert!(terminal.get_screen().contents().contains("the message survives"));
}

#[test]
fn ctrl_z_suspends_and_sigcont_redraws() {
    let mut terminal = PseudoTerminal::spawn_on_gauge();
    terminal.send_keys("\x1a");
    terminal.wait_until_restored();
    // SIGCONT has no effect until the process has stopped.
    terminal.wait_until("the viewer to resume", |screen| {
        terminal.send_signal("CONT");
        screen.alternate_screen() && screen.contents().contains("RTL  split2")
    });
    terminal.send_keys("q");
    assert!(terminal.wait_for_exit().success());
}

#[test]
fn layout_adapts_to_the_terminal_size() {
    let terminal = PseudoTerminal::spawn_on_gauge();
    for (rows, cols, columns) in [(24, 80, 2), (1, 1, 0), (20, 50, 1), (40, 140, 3)] {
        terminal.output.lock().unwrap().0.screen_mut().set_size(to_nonzero(rows), to_nonzero(cols));
        terminal.pty.master.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        terminal.wait_until("the new layout", |screen| {
            let (text, last_row) = (screen.contents(), screen.rows(0, cols).last().unwrap());
            let titles = ["GENERIC", "GIMPLE", "RTL"].iter().filter(|title| text.contains(*title)).count();
            titles == columns && (columns == 0 || last_row.contains("q quit"))
        });
    }
}

#[test]
fn clipboard_editor_and_mouse_effects_reach_the_terminal() {
    let directory = TempDir::new().unwrap();
    let mut command =
        build_viewer_command(directory.path(), &format!("'{}' -f add", get_fixture_path(GAUGE).display()));
    command.env("VISUAL", r#"sh -c 'echo editing; read typed; echo "$typed $0 $1" > edited'"#);
    let mut terminal = PseudoTerminal::spawn(command);
    terminal.wait_for_text("RTL  split2");
    terminal.send_keys("\x1b[<0;1;4M\x1b[<0;1;4mg");
    terminal.wait_for_marked_line('▶', "a gauge");
    terminal.send_keys("E");
    terminal.wait_for_text("editing");
    terminal.send_keys("every key\n");
    terminal.wait_for_text("RTL split2");
    let edited = fs::read_to_string(directory.path().join("edited")).unwrap();
    assert!(edited.starts_with("every key +1 /") && edited.ends_with("gauge.c\n"), "{edited}");

    terminal.send_keys("jjyM");
    terminal
        .wait_until("mouse capture to end", |screen| screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None);
    let sent = String::from_utf8_lossy(&terminal.output.lock().unwrap().1).into_owned();
    // `int half = 21;` in base 64.
    assert!(sent.contains("\x1b]52;c;aW50IGhhbGYgPSAyMTs="));
}

#[test]
fn watched_directory_can_be_created_removed_and_recreated() {
    let parent = TempDir::new().unwrap();
    let (dumps, changed) = (parent.path().join("build/out"), copy_fixture(GAUGE));
    let mut terminal =
        PseudoTerminal::spawn(build_viewer_command(parent.path(), "build/out --watch -f length -p expand"));
    terminal.wait_for_text("Waiting for dumps");
    copy_tree(&get_fixture_path(GAUGE), &dumps);
    terminal.wait_for_text("RTL  expand");
    terminal.send_keys("\x1b[Z/ret\r");
    terminal.wait_for_marked_line('▶', "return");

    fs::remove_dir_all(parent.path().join("build")).unwrap();
    terminal.wait_for_text("does not exist");
    replace_in_file(&find_files(changed.path(), ".optimized")[0], "/ 10;", "/ 1000;");
    copy_tree(changed.path(), &dumps);
    terminal.wait_for_marked_line('•', "/ 1000");
    terminal.wait_for_marked_line('▶', "return");
    assert!(!terminal.get_screen().contents().contains("does not exist"));
}

#[test]
#[cfg(target_os = "linux")]
fn dumps_are_reloaded_only_after_the_compilation_ends() {
    let dumps = copy_fixture(GAUGE);
    let mut terminal = PseudoTerminal::spawn(build_viewer_command(dumps.path(), ". --watch -f length -p optimized"));
    terminal.wait_for_text("/ 10;");
    let original = find_files(dumps.path(), ".original").remove(0);
    let text = fs::read(&original).unwrap();
    let mut open_dump = File::create(&original).unwrap();
    for suffix in [".ccp1", ".optimized"] {
        replace_in_file(&find_files(dumps.path(), suffix)[0], "/ 10;", "/ 1000;");
    }
    terminal.wait_for_text("compiling");
    // A parallel build creates directories, which must not end the compilation.
    fs::create_dir(dumps.path().join("objects")).unwrap();
    thread::sleep(Duration::from_millis(600));
    terminal.send_keys("{");
    terminal.wait_for_text("(waiting)");
    assert!(!terminal.get_screen().contents().contains("/ 1000"));

    open_dump.write_all(&text).unwrap();
    drop(open_dump);
    terminal.wait_for_text("/ 1000");
    terminal.wait_for_text("GIMPLE  ccp1");
    // The viewer's own reads have not triggered another reload.
    terminal.send_keys("}d?");
    terminal.wait_for_text("Help");
    terminal.wait_for_text("build 2");
}

#[test]
fn source_is_recompiled_on_every_save() {
    let directory = TempDir::new().unwrap();
    let (source, temporary_directory) = (directory.path().join("halve.c"), directory.path().join("tmp"));
    fs::write(&source, HALVE).unwrap();
    fs::create_dir(&temporary_directory).unwrap();
    let mut command = build_viewer_command(directory.path(), "halve.c --watch");
    command.env("TMPDIR", &temporary_directory);
    let mut terminal = PseudoTerminal::spawn(command);
    terminal.wait_for_text("x / 10");

    let save_by_renaming = |text: &str| {
        fs::write(source.with_extension("new"), text).unwrap();
        fs::rename(source.with_extension("new"), &source).unwrap();
    };
    save_by_renaming(&HALVE.replace("/ 10", "/ missing"));
    terminal.wait_for_text("missing");
    terminal.send_keys("\x1b");
    terminal.wait_for_text("return x / 10");
    terminal.wait_for_text("the last build failed");
    save_by_renaming(&HALVE.replace("10", "7"));
    terminal.wait_for_marked_line('•', "x / 7");

    terminal.send_keys("q");
    assert!(terminal.wait_for_exit().success());
    assert_eq!(fs::read_dir(&temporary_directory).unwrap().count(), 0);
}

#[test]
fn included_headers_are_watched() {
    for option in [""].into_iter().chain(has_gcc("gcc").then_some("--cc gcc")) {
        let directory = TempDir::new().unwrap();
        fs::write(directory.path().join("by.h"), "#define BY 10\n").unwrap();
        fs::write(directory.path().join("halve.c"), format!("#include \"by.h\"\n{}", HALVE.replace("10", "BY")))
            .unwrap();
        let terminal =
            PseudoTerminal::spawn(build_viewer_command(directory.path(), &format!("halve.c --watch {option}")));
        terminal.wait_for_text("x / 10");
        replace_in_file(&directory.path().join("by.h"), "10", "7");
        terminal.wait_for_marked_line('•', "x / 7");
    }
}

#[test]
fn incorrect_carry_in_the_machine_description_is_refuted_on_save() {
    let directory = TempDir::new().unwrap();
    fs::write(directory.path().join("add.c"), "long long add(long long a, long long b) { return a + b; }\n").unwrap();
    run_dumpview(directory.path(), "compile add.c -o out").expect_success();
    let description = directory.path().join("mine.md");
    fs::copy(directory.path().join("out/ark32.md"), &description).unwrap();
    let mut terminal = PseudoTerminal::spawn(build_viewer_command(directory.path(), "add.c --watch --md mine.md"));
    terminal.wait_for_text("proved ✓");
    replace_in_file(&description, "ltu", "geu");
    terminal.wait_for_text("refuted: pass split2 miscompiles `add`");
    terminal.send_keys("s");
    terminal.wait_for_text("Stepping  add(");
    terminal.send_keys("V");
    terminal.wait_for_text("refuted ✗");
}

#[test]
fn system_header_and_missing_header_are_watched() {
    if has_gcc("gcc") {
        let directory = TempDir::new().unwrap();
        let (vendor, generated) = (directory.path().join("vendor"), directory.path().join("build/generated"));
        fs::create_dir(&vendor).unwrap();
        fs::write(vendor.join("base.h"), "#define BASE 10\n").unwrap();
        let source =
            format!("#include <base.h>\n#include <config/offset.h>\n{}", HALVE.replace("10", "(BASE + OFFSET)"));
        fs::write(directory.path().join("halve.c"), source).unwrap();
        let arguments = "halve.c --watch --cc gcc -- -isystem vendor -Ibuild/generated";
        let terminal = PseudoTerminal::spawn(build_viewer_command(directory.path(), arguments));
        terminal.wait_for_text("config/offset.h: No such file");

        fs::create_dir_all(generated.join("config")).unwrap();
        fs::write(generated.join("config/offset.h"), "#define OFFSET 1\n").unwrap();
        terminal.wait_for_text("x / 11");
        replace_in_file(&vendor.join("base.h"), "10", "6");
        terminal.wait_for_marked_line('•', "x / 7");
    }
}

#[test]
fn editor_reads_the_terminal_when_the_dumps_are_piped_in() {
    let dumps = copy_fixture(GAUGE);
    let mut command = CommandBuilder::new("sh");
    command.args(["-c", r#"cat *.optimized | "$0" - -f add"#, env!("CARGO_BIN_EXE_dumpview")]);
    command.cwd(dumps.path());
    command.env("VISUAL", r#"sh -c 'echo editing; read typed; echo "$typed" > edited'"#);
    let mut terminal = PseudoTerminal::spawn(command);
    terminal.wait_for_text("int half = 21;");
    terminal.send_keys("\x1b[<0;1;5M\x1b[<0;1;5mE");
    terminal.wait_for_text("editing");
    terminal.send_keys("from the terminal\n");
    terminal.wait_for_text("q quit");
    assert_eq!(fs::read_to_string(dumps.path().join("edited")).unwrap(), "from the terminal\n");
}

#[test]
fn editor_is_not_started_on_a_piped_dump() {
    let dumps = copy_fixture(GAUGE);
    let mut command = CommandBuilder::new("sh");
    command.args(["-c", r#"cat *.optimized | "$0" - -f add"#, env!("CARGO_BIN_EXE_dumpview")]);
    command.cwd(dumps.path());
    command.env("VISUAL", "sh -c 'touch edited'");
    let mut terminal = PseudoTerminal::spawn(command);
    terminal.wait_for_text("int half = 21;");
    terminal.send_keys("E");
    terminal.wait_for_text("no file to edit");
    assert!(!dumps.path().join("edited").exists());
}

/// A zombie has exited, although its parent has not reaped it yet.
#[cfg(target_os = "linux")]
fn has_exited(process_id: &str) -> bool {
    !fs::read_to_string(format!("/proc/{process_id}/status")).is_ok_and(|status| !status.contains("State:\tZ"))
}

#[test]
#[cfg(target_os = "linux")]
fn quitting_and_signals_terminate_a_running_compiler() {
    if !has_gcc("gcc") {
        return;
    }
    for signal in [None, Some("TERM")] {
        let directory = TempDir::new().unwrap();
        let (source, pid_file) = (directory.path().join("halve.c"), directory.path().join("pid"));
        let (path, wrapper) = (directory.path().display(), directory.path().join("cc"));
        // The blocking process is a child of the wrapper, as cc1 is of gcc.
        let script = format!(
            "#!/bin/sh\nif [ -e '{path}/block' ]; then sleep 600 & echo $! >> '{path}/pid'; wait; fi\nexec gcc \"$@\"\n"
        );
        fs::write(&wrapper, script).unwrap();
        fs::write(&source, HALVE).unwrap();
        let arguments = format!("halve.c --watch --cc \"sh '{}'\"", wrapper.display());
        let mut terminal = PseudoTerminal::spawn(build_viewer_command(directory.path(), &arguments));
        terminal.wait_for_text("x / 10");

        File::create(directory.path().join("block")).unwrap();
        replace_in_file(&source, "10", "7");
        let read_process_ids = || fs::read_to_string(&pid_file).unwrap_or_default();
        terminal.wait_until("the compiler to start", |_| read_process_ids().ends_with('\n'));
        match signal {
            Some(name) => terminal.send_signal(name),
            None => terminal.send_keys("q"),
        }
        assert_eq!(terminal.wait_for_exit().success(), signal.is_none());
        terminal.wait_until("the compiler to exit", |_| read_process_ids().lines().all(has_exited));
    }
}

/// A viewer that watches `halve.c`. Its compiler is slow, and waits for the file `go` before it dumps every pass.
struct StagedViewer {
    terminal: PseudoTerminal,
    directory: TempDir,
}

impl StagedViewer {
    /// `extra_flags` apply only to the compilation of every pass.
    fn spawn(extra_flags: &str) -> StagedViewer {
        let directory = TempDir::new().unwrap();
        let script = format!(
            "case \"$*\" in\n*-fdump-tree-all*) echo $$ >> pid; until [ -e go ]; do sleep 0.05; done; set -- \"$@\" {extra_flags};;\n\
             *-fdump-tree-optimized*) sleep 0.2;;\nesac\nexec gcc \"$@\"\n"
        );
        fs::write(directory.path().join("cc"), script).unwrap();
        fs::write(directory.path().join("halve.c"), HALVE.replace("10", "BY")).unwrap();
        fs::create_dir(directory.path().join("tmp")).unwrap();
        let mut command = build_viewer_command(directory.path(), "halve.c --watch --cc 'sh cc' -- -w -DBY=10");
        command.env("TMPDIR", directory.path().join("tmp"));
        let terminal = PseudoTerminal::spawn(command);
        terminal.wait_for_text("the findings and the timeline follow");
        StagedViewer { terminal, directory }
    }

    fn allow_completion(&self) {
        File::create(self.directory.path().join("go")).unwrap();
    }
}

#[test]
fn panes_precede_the_other_passes_and_stay_in_place() {
    if !has_gcc("gcc") {
        return;
    }
    let mut viewer = StagedViewer::spawn("");
    viewer.terminal.send_keys("\x1b[Z/return _\r");
    viewer.terminal.wait_for_marked_line('▶', "return _");
    viewer.terminal.send_keys("H");
    viewer.terminal.wait_for_text("H will act once");
    viewer.allow_completion();
    viewer.terminal.wait_for_text("History");
    viewer.terminal.send_keys("\x1b");
    viewer.terminal.wait_for_text("GIMPLE  optimized");
    viewer.terminal.wait_for_text("D division");
    viewer.terminal.wait_for_marked_line('▶', "return _");
    let screen = viewer.terminal.get_screen().contents();
    assert!(!screen.contains('•') && !screen.contains("build 2"), "{screen}");
}

#[test]
fn different_code_from_the_second_compilation_is_reported() {
    if has_gcc("gcc") {
        let viewer = StagedViewer::spawn("-DBY=7");
        viewer.allow_completion();
        viewer.terminal.wait_for_text("compiling it is not reproducible");
        viewer.terminal.wait_for_marked_line('•', "x / 7");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn save_cancels_the_outdated_compilation() {
    if !has_gcc("gcc") {
        return;
    }
    let StagedViewer { mut terminal, directory } = StagedViewer::spawn("");
    let read_process_ids = || fs::read_to_string(directory.path().join("pid")).unwrap_or_default();
    let count_directories = || fs::read_dir(directory.path().join("tmp")).unwrap().count();
    terminal.wait_until("the compiler to start", |_| read_process_ids().ends_with('\n'));
    let outdated = read_process_ids();
    replace_in_file(&directory.path().join("halve.c"), "BY", "7");
    terminal.wait_for_marked_line('•', "x / 7");
    // The directories are those of the panes, and of the compilation that completes them.
    terminal.wait_until("only the new compiler to run", |_| {
        has_exited(outdated.trim()) && read_process_ids().lines().count() == 2 && count_directories() == 2
    });
    terminal.send_keys("q");
    assert!(terminal.wait_for_exit().success());
    terminal.wait_until("the compiler to exit", |_| read_process_ids().lines().all(has_exited));
    assert_eq!(count_directories(), 0);
}

/// The process is idle if all its threads sleep, and their context switch counts do not change.
#[test]
#[cfg(target_os = "linux")]
fn unreadable_subdirectory_leaves_the_watcher_idle_until_it_becomes_readable() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    let directory = TempDir::new().unwrap();
    let (readable, unreadable) = (directory.path().join("readable"), directory.path().join("unreadable"));
    copy_tree(&get_fixture_path(GAUGE), &readable);
    fs::create_dir(&unreadable).unwrap();
    fs::set_permissions(&unreadable, fs::Permissions::from_mode(0o000)).unwrap();
    let mut command = build_viewer_command(directory.path(), ". --watch -f add");
    if directory.path().metadata().unwrap().uid() == 0 {
        // Without these capabilities root is subject to file permissions.
        let launcher = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"];
        command.get_argv_mut().splice(..0, launcher.map(Into::into));
    }
    let terminal = PseudoTerminal::spawn(command);
    terminal.wait_for_text("unreadable");

    let threads = format!("/proc/{}/task", terminal.child.process_id().unwrap());
    let sample_threads = || -> Vec<String> {
        let entries = fs::read_dir(&threads).unwrap().flatten();
        entries.filter_map(|entry| fs::read_to_string(entry.path().join("status")).ok()).collect()
    };
    terminal.wait_until("every thread to be idle", |_| {
        let before = sample_threads();
        thread::sleep(Duration::from_millis(300));
        before.iter().all(|status| status.contains("State:\tS")) && before == sample_threads()
    });
    assert!(!terminal.get_screen().contents().contains("build 2"));

    fs::set_permissions(&unreadable, fs::Permissions::from_mode(0o755)).unwrap();
    terminal.wait_for_text("build 2");
    assert!(!terminal.get_screen().contents().contains("unreadable"));
}
