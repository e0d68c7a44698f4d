//! Times the control-flow graph of a function with about 2,000 basic blocks.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::measure::{Measurement, PtySession, get_binary_path, measure_command, measure_median};
use crate::rows::{is_code_visible, measure_scrolling};
use crate::table::{print_header, print_row};
use crate::workload::compile_with_dumps;

/// Each loop has about five blocks after optimization.
const LOOP_COUNT: usize = 400;

pub fn print_table() -> Result<()> {
    let directory = tempfile::tempdir()?;
    compile_with_dumps(directory.path(), "unit.c", &generate_source())?;
    let build_arguments = |command: &[&str]| -> Vec<OsString> {
        let selection = [directory.path().into(), "-f".into(), "scan".into(), "-p".into(), "optimized".into()];
        [get_binary_path()].into_iter().chain(command.iter().map(OsString::from)).chain(selection).collect()
    };
    let viewer = build_arguments(&[]);
    println!();
    print_header();
    let code_time = measure_scrolling(&viewer, "").map(|(slowest, _)| slowest.wall);
    let graph_time = measure_scrolling(&viewer, "B").map(|(slowest, _)| slowest);
    print_row("graph of 2,000 blocks: key to frame, p99", graph_time, Some(("the same as code", code_time)));
    print_row("graph of 2,000 blocks: opening it", measure_median(|| measure_opening(&viewer)), None);
    let [cfg, show] = ["cfg", "show"].map(|command| measure_median(|| measure_command(&build_arguments(&[command]))));
    print_row("cfg of 2,000 blocks", cfg, Some(("show", show.map(|measurement| measurement.wall))));
    Ok(())
}

fn measure_opening(viewer: &[OsString]) -> Result<Measurement> {
    let mut terminal = PtySession::start(viewer)?;
    terminal.wait_until(is_code_visible)?;
    terminal.wait_for_idle(Duration::from_secs(2));
    terminal.send_key("B")?;
    let elapsed = terminal.wait_until(|screen| screen.contains('▼')).context("the graph did not appear")?;
    terminal.close(elapsed)
}

fn generate_source() -> String {
    let generate_loop = |index| {
        format!("for (int i = 0; i < get_count({index}); i++) if (p[i]) emit({index}); else skip(i, {index});\n")
    };
    let body: String = (0..LOOP_COUNT).map(generate_loop).collect();
    format!("int get_count(int);\nvoid emit(int), skip(int, int);\nvoid scan(const int *p) {{\n{body}}}\n")
}
