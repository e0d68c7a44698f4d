//! Times a process until it exits, or until its terminal screen satisfies a predicate.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{mem, thread};

use anyhow::{Context, Result, ensure};
use portable_pty::{CommandBuilder, MasterPty, PtySize, native_pty_system};
use serde::{Deserialize, Serialize};

const SCREEN: PtySize = PtySize { rows: 50, cols: 200, pixel_width: 0, pixel_height: 0 };
const TIMEOUT: Duration = Duration::from_secs(120);
/// Runs are repeated until this time has elapsed, and at least twice, because the first run warms the page cache.
const TIME_BUDGET: Duration = Duration::from_secs(3);
const MAX_RUNS: usize = 16;
/// Makes the benchmark run [`print_child_measurement`] on the remaining arguments.
pub const MEASURE_FLAG: &str = "--measure";

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Measurement {
    pub wall: Duration,
    pub cpu: Duration,
    pub peak_bytes: u64,
}

/// Returns the binary to measure: `$DUMPVIEW`, or else the one that Cargo built.
pub fn get_binary_path() -> OsString {
    std::env::var_os("DUMPVIEW").unwrap_or(env!("CARGO_BIN_EXE_dumpview").into())
}

/// Returns the run with the median wall time, excluding the warm-up run.
pub fn measure_median(mut run: impl FnMut() -> Result<Measurement>) -> Result<Measurement> {
    run()?;
    let (start, mut measurements) = (Instant::now(), vec![]);
    while measurements.is_empty() || (measurements.len() < MAX_RUNS && start.elapsed() < TIME_BUDGET) {
        measurements.push(run()?);
    }
    measurements.sort_by_key(|measurement| measurement.wall);
    Ok(measurements[measurements.len() / 2])
}

/// On Linux a child's peak memory is at least its parent's, so a new and small process starts the command.
pub fn measure_command(arguments: &[OsString]) -> Result<Measurement> {
    let output = Command::new(std::env::current_exe()?).arg(MEASURE_FLAG).args(arguments).output()?;
    serde_json::from_slice::<Result<Measurement, String>>(&output.stdout)?.map_err(anyhow::Error::msg)
}

pub fn print_child_measurement(arguments: &[OsString]) -> Result<()> {
    Ok(serde_json::to_writer(std::io::stdout(), &measure_child(arguments).map_err(|error| format!("{error:#}")))?)
}

fn measure_child(arguments: &[OsString]) -> Result<Measurement> {
    let mut command = Command::new(&arguments[0]);
    command.args(&arguments[1..]).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let start = Instant::now();
    let mut child = command.spawn().with_context(|| format!("cannot run {}", arguments[0].display()))?;
    // Some tools do less work when they see that their output goes to /dev/null.
    std::io::copy(&mut child.stdout.take().context("no output")?, &mut std::io::sink())?;
    let (status, measurement) = wait_for_process(child.id());
    ensure!(libc::WIFEXITED(status) && libc::WEXITSTATUS(status) < 2, "{} failed", arguments[0].display());
    Ok(Measurement { wall: start.elapsed(), ..measurement })
}

/// Waits for `process` with `wait4`, because the standard library does not report resource usage.
fn wait_for_process(process: u32) -> (i32, Measurement) {
    let mut status = 0;
    // SAFETY: `rusage` is plain integers, and both pointers are to live locals.
    let usage = unsafe {
        let mut usage: libc::rusage = mem::zeroed();
        libc::wait4(process as i32, &mut status, 0, &mut usage);
        usage
    };
    (status, to_measurement(usage))
}

/// Times `task` in this process, which must be otherwise idle.
pub fn measure_in_process<T>(task: impl FnOnce() -> T) -> Measurement {
    // SAFETY: as in `wait_for_process`.
    let measure_usage = || unsafe {
        let mut usage: libc::rusage = mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        to_measurement(usage)
    };
    let (before, start) = (measure_usage(), Instant::now());
    std::hint::black_box(task());
    let (wall, after) = (start.elapsed(), measure_usage());
    Measurement { wall, cpu: after.cpu - before.cpu, ..after }
}

fn to_measurement(usage: libc::rusage) -> Measurement {
    let duration = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    let peak_bytes = usage.ru_maxrss as u64 * if cfg!(target_os = "macos") { 1 } else { 1024 };
    Measurement { wall: Duration::ZERO, cpu: duration(usage.ru_utime) + duration(usage.ru_stime), peak_bytes }
}

/// The peak memory of a running `process` since its `exec`. Only Linux reports it.
fn read_own_peak_bytes(process: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kilobytes = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
    Some(kilobytes.parse::<u64>().ok()? * 1024)
}

/// A program running in a pseudo-terminal.
pub struct PtySession {
    child: Box<dyn portable_pty::Child + Send + Sync>,
    input: Box<dyn Write + Send>,
    /// Each chunk has its arrival time, so that terminal emulation is not measured.
    output: Receiver<(Instant, Vec<u8>)>,
    screen: vt100::Parser,
    start_time: Instant,
    _master: Box<dyn MasterPty + Send>,
}

impl PtySession {
    pub fn start(arguments: &[OsString]) -> Result<PtySession> {
        let pair = native_pty_system().openpty(SCREEN)?;
        let (mut reader, (sender, output)) = (pair.master.try_clone_reader()?, mpsc::channel());
        thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(read @ 1..) = reader.read(&mut buffer) {
                let _ = sender.send((Instant::now(), buffer[..read].to_vec()));
            }
        });
        let mut command = CommandBuilder::from_argv(arguments.to_vec());
        command.env("TERM", "xterm-256color");
        let (input, screen, start_time) = (
            pair.master.take_writer()?,
            vt100::Parser::new(SCREEN.rows.try_into()?, SCREEN.cols.try_into()?, 0),
            Instant::now(),
        );
        Ok(PtySession {
            child: pair.slave.spawn_command(command)?,
            input,
            output,
            screen,
            start_time,
            _master: pair.master,
        })
    }

    /// Returns the time from the start, or from the last key, until the screen satisfies `is_ready`.
    pub fn wait_until(&mut self, is_ready: impl Fn(&str) -> bool) -> Result<Duration> {
        loop {
            let (arrival_time, bytes) =
                self.output.recv_timeout(TIMEOUT).context("timed out waiting for the screen")?;
            self.screen.process(&bytes);
            if is_ready(&self.screen.screen().contents()) {
                return Ok(arrival_time.saturating_duration_since(self.start_time));
            }
        }
    }

    /// Waits until there is no output for `idle_time`. Returns the latency of the last output, if there was any.
    pub fn wait_for_idle(&mut self, idle_time: Duration) -> Option<Duration> {
        let mut last = None;
        while let Ok((arrival_time, bytes)) = self.output.recv_timeout(idle_time) {
            self.screen.process(&bytes);
            last = Some(arrival_time.saturating_duration_since(self.start_time));
        }
        last
    }

    pub fn send_key(&mut self, key: &str) -> Result<()> {
        self.start_time = Instant::now();
        Ok(self.input.write_all(key.as_bytes())?)
    }

    pub fn close(self, wall: Duration) -> Result<Measurement> {
        let process = self.child.process_id().context("no process")?;
        let own_peak_bytes = read_own_peak_bytes(process);
        self.child.clone_killer().kill()?;
        let Measurement { cpu, peak_bytes, .. } = wait_for_process(process).1;
        Ok(Measurement { wall, cpu, peak_bytes: own_peak_bytes.unwrap_or(peak_bytes) })
    }
}
