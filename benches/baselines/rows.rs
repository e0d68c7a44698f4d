//! The tasks that are timed on a workload, and their baselines.

use std::ffi::OsString;
use std::fs::File;
use std::time::Duration;

use anyhow::{Context, Result};
use dumpview::database::Function;
use dumpview::session::Session;
use dumpview::syntax::Level;
use itertools::Itertools;

use crate::measure::{Measurement, PtySession, get_binary_path, measure_command, measure_in_process, measure_median};
use crate::table::{print_header, print_row};
use crate::workload::{Workload, generate_large_source};

const KEY_COUNT: usize = 200;
const PAGE_DOWN: &str = "\x1b[6~";
/// Extracts one function from each file named after it, and hashes it.
const MAWK: &str = r#"name=$1; shift; for dump; do
  mawk -v start=";; Function $name (" '/^;; Function /{ inside = index($0, start) == 1 } inside' "$dump" | cksum
done"#;

/// Builds an argument vector from values that convert to `OsString`.
macro_rules! argv {
    ($($argument:expr),*) => { Vec::from([$(OsString::from(&$argument)),*]) };
}

pub struct CommandTask {
    pub name: String,
    /// Without the program.
    pub arguments: Vec<OsString>,
    baseline: Option<Baseline>,
}

enum Baseline {
    /// A label and a command line.
    Command(&'static str, Vec<OsString>),
    /// GCC writing the dumps.
    Compilation,
}

pub fn print_caption(workload: &Workload) {
    let (directory, largest) = (&workload.directory, format_function_key(&workload.largest));
    let (megabytes, unit_count) = (workload.count_bytes() / 1_000_000, workload.units.len());
    println!("\n{}: {megabytes} MB in {unit_count} units; the largest function is {largest}\n", directory.display());
}

pub fn print_table(workload: &Workload, is_viewer_only: bool) -> Result<()> {
    let program = &get_binary_path();
    print_caption(workload);
    print_header();
    let frame_time = print_viewer_rows(program, workload);
    if !is_viewer_only {
        print_command_rows(program, workload);
    }
    print_row(
        "findings, median, once indexed",
        measure_findings(workload),
        frame_time.map(|frame_time| ("three frames", Ok(3 * frame_time))),
    );
    Ok(())
}

/// Returns the time to draw a frame of lines that were not displayed before.
fn print_viewer_rows(program: &OsString, workload: &Workload) -> Option<Duration> {
    let (directory, viewer) = (&workload.directory, build_viewer_command(program, workload));
    let first_frame = measure_median(|| measure_first_frame(&viewer, is_code_visible));
    let first_frame_time = first_frame.as_ref().ok().map(|measurement| measurement.wall);
    print_row("first frame", first_frame, Some(("vim -O", get_wall_time(measure_vim(workload)))));
    let keys = measure_scrolling(&viewer, "");
    let frame_time = keys.as_ref().ok().map(|(_, new_page)| *new_page);
    print_row(
        "first frame, with no -f",
        measure_median(|| measure_first_frame(&argv![program, directory], is_code_visible)),
        None,
    );
    print_row(
        "key to frame, p99",
        keys.map(|(slowest, _)| slowest),
        frame_time.map(|frame_time| ("a frame of new lines", Ok(frame_time))),
    );
    print_row(
        "end of a compile to fresh panes",
        measure_reload(&viewer, workload),
        Some(("first frame", first_frame_time.context("none"))),
    );
    let watcher = measure_watch_overhead(program);
    let compiler = watcher.as_ref().ok().map(|(_, compiler)| ("GCC's CPU", Ok(*compiler)));
    print_row("CPU of watching GCC write", watcher.map(|(watcher, _)| watcher), compiler);
    frame_time
}

fn print_command_rows(program: &OsString, workload: &Workload) {
    let measure = |arguments: Vec<OsString>| measure_median(|| measure_command(&arguments));
    for CommandTask { name, arguments, baseline } in list_command_tasks(workload) {
        let baseline = baseline.map(|baseline| match baseline {
            Baseline::Command(name, arguments) => (name, get_wall_time(measure(arguments))),
            Baseline::Compilation => (workload.compile_time.1, Ok(workload.compile_time.0)),
        });
        print_row(&name, measure([argv![program], arguments].concat()), baseline);
    }
}

pub fn list_command_tasks(workload: &Workload) -> Vec<CommandTask> {
    let (directory, largest, median) =
        (&workload.directory, &format_function_key(&workload.largest), &format_function_key(&workload.median));
    let mut tasks = Vec::new();
    let mut add_task =
        |name: &str, arguments, baseline| tasks.push(CommandTask { name: name.into(), arguments, baseline });
    for (name, function) in [("passes, largest", &workload.largest), ("passes, median", &workload.median)] {
        let mut mawk = argv!["sh", "-c", MAWK, "sh", function.name()];
        mawk.extend(function.unit().passes().iter().map(|pass| pass.file_path().into()));
        let arguments = argv!["passes", directory, "-f", format_function_key(function)];
        add_task(name, arguments, Some(Baseline::Command("mawk, cksum", mawk)));
    }
    let ripgrep = |pattern| Some(Baseline::Command("rg", argv!["rg", "--no-ignore", pattern, directory]));
    add_task("functions", argv!["functions", directory], ripgrep("^;; Function "));
    for (frequency, pattern) in [("rare", "rotate|r<<|r>>"), ("common", "zero_extend")] {
        for (scope, arguments) in [("", Vec::new()), (" -f, largest", argv!["-f", largest])] {
            let arguments = [argv!["grep", pattern, directory], arguments].concat();
            add_task(&format!("grep{scope}, {frequency} pattern"), arguments, ripgrep(pattern));
        }
    }
    if let Some(pass) = workload.largest.unit().iter_pipeline_at(Level::Rtl).nth(1) {
        let pass = workload.largest.unit().pass(pass).numbered_name();
        add_task("show --diff, largest", argv!["show", directory, "-f", largest, "-p", pass, "--diff"], None);
    }
    add_task("explain, median", argv!["explain", directory, "-f", median], None);
    add_task("explain, largest", argv!["explain", directory, "-f", largest], None);
    for command in ["explain", "check"] {
        add_task(command, argv![command, directory], Some(Baseline::Compilation));
    }
    add_task("diff with itself", argv!["diff", directory, directory], None);
    tasks
}

pub fn build_viewer_command(program: &OsString, workload: &Workload) -> Vec<OsString> {
    argv![program, workload.directory, "-f", format_function_key(&workload.largest)]
}

fn get_wall_time(measurement: Result<Measurement>) -> Result<Duration> {
    measurement.map(|measurement| measurement.wall)
}

/// Measures each function once, because a second run would hit the parse cache.
fn measure_findings(workload: &Workload) -> Result<Measurement> {
    let session = Session::open(&[&workload.directory])?;
    let explain = |function: &Function| {
        session.build_timeline(function, &|| false);
        measure_in_process(|| session.detect_findings(function))
    };
    let mut measurements = workload.median_sample.iter().map(explain).sorted_by_key(|measurement| measurement.wall);
    measurements.nth(workload.median_sample.len() / 2).context("no function")
}

fn format_function_key(function: &Function) -> String {
    format!("{}:{}", function.unit().name(), function.key())
}

pub fn measure_first_frame(arguments: &[OsString], is_ready: impl Fn(&str) -> bool) -> Result<Measurement> {
    let mut terminal = PtySession::start(arguments)?;
    let ready = terminal.wait_until(is_ready);
    let measurement = terminal.close(*ready.as_ref().unwrap_or(&Duration::ZERO));
    ready.and(measurement)
}

/// The footer is drawn last, and a pane's title appears together with its code.
pub fn is_frame_complete(screen: &str) -> bool {
    screen.contains("quit") && !screen.to_lowercase().contains("reading…")
}

pub fn is_code_visible(screen: &str) -> bool {
    is_frame_complete(screen) && screen.contains(" = ")
}

fn measure_vim(workload: &Workload) -> Result<Measurement> {
    let (header, dumps) = (format!(";; Function {} ", workload.largest.name()), workload.list_pane_dumps());
    let search = format!("silent! windo call search('^\\V{header}') | normal! zt");
    let mut vim =
        argv!["vim", "-u", "NONE", "-i", "NONE", "-N", "-n", "-R", "-c", search, "-c", "redraw | echo 'ready'", "-O"];
    vim.extend(dumps.iter().map(OsString::from));
    measure_median(|| {
        measure_first_frame(&vim, |screen| screen.lines().next_back().is_some_and(|last| last.starts_with("ready")))
    })
}

/// Sends `first_keys`, and scrolls by lines and pages after the background jobs finish. Returns the p99 latency with the
/// peak memory of the whole session, and the median latency of keys that redraw every line.
pub fn measure_scrolling(viewer: &[OsString], first_keys: &str) -> Result<(Measurement, Duration)> {
    let mut terminal = PtySession::start(viewer)?;
    terminal.wait_until(is_code_visible)?;
    terminal.send_key(first_keys)?;
    terminal.wait_for_idle(Duration::from_secs(2));
    let mut measure_keys = |keys: &[&str], count: usize, percentile: usize| {
        let mut times = Vec::new();
        for key in keys.iter().cycle().take(count) {
            terminal.send_key(key)?;
            times.extend(terminal.wait_for_idle(Duration::from_millis(40)));
        }
        times.sort();
        times.get(times.len() * percentile / 100).copied().context("no key changed the screen")
    };
    let slowest = measure_keys(&["j", "j", "j", PAGE_DOWN], KEY_COUNT, 99)?;
    let new_page = measure_keys(&["G", "g"], KEY_COUNT / 10, 50)?;
    Ok((terminal.close(slowest)?, new_page))
}

/// Opens some dumps for writing and closes them unmodified, which raises the events that end a compilation.
pub fn measure_reload(viewer: &[OsString], workload: &Workload) -> Result<Measurement> {
    let mut terminal = PtySession::start(&[viewer, &argv!["--watch"]].concat())?;
    terminal.wait_until(is_code_visible)?;
    let mut times = Vec::new();
    for build in 2..7 {
        terminal.wait_for_idle(Duration::from_secs(1));
        terminal.send_key("")?;
        for dump in workload.list_pane_dumps().iter().rev() {
            File::options().append(true).open(dump)?;
        }
        times
            .push(terminal.wait_until(|screen| screen.contains(&format!("build {build}")) && is_code_visible(screen))?);
    }
    times.sort();
    terminal.close(times[times.len() / 2])
}

/// Returns the CPU time of the watching viewer, including its startup, and that of GCC.
pub fn measure_watch_overhead(program: &OsString) -> Result<(Measurement, Duration)> {
    let directory = tempfile::tempdir()?;
    std::fs::write(directory.path().join("unit.c"), generate_large_source())?;
    let mut terminal = PtySession::start(&argv![program, directory.path(), "--watch"])?;
    terminal.wait_until(|screen| screen.contains("watching"))?;
    let compile = "cd \"$0\" && exec ${CC:-gcc} -O2 -S -fdump-tree-all -fdump-rtl-all unit.c";
    let compiled = measure_command(&argv!["sh", "-c", compile, directory.path()])?;
    let watcher = terminal.close(Duration::ZERO)?;
    Ok((Measurement { wall: watcher.cpu, ..watcher }, compiled.cpu))
}
