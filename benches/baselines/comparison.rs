//! Compares two binaries on the tasks of a workload. Their runs alternate, so a drift of the machine affects both.

use std::ffi::OsString;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use itertools::Itertools;

use crate::measure::{Measurement, get_binary_path, measure_command};
use crate::rows::{
    CommandTask, build_viewer_command, is_code_visible, list_command_tasks, measure_first_frame, measure_reload,
    measure_scrolling, measure_watch_overhead, print_caption,
};
use crate::table::format_duration;
use crate::workload::Workload;

/// Each task is repeated until this time has elapsed, within the limits on the number of runs.
const TIME_BUDGET: Duration = Duration::from_secs(15);
const MIN_RUNS: usize = 3;
const MAX_RUNS: usize = 101;

pub fn print_table(workload: &Workload, reference: &Path, is_viewer_only: bool) -> Result<()> {
    let programs = [reference.canonicalize()?.into(), get_binary_path()];
    let print_row = |task: &str, run: &dyn Fn(&OsString) -> Result<Measurement>| {
        let cells = measure_alternately(&programs, run).map(format_cells);
        println!("| {task} | {} |", cells.unwrap_or_else(|error| format!("{error:#} | |")));
    };
    let build_viewer = |program: &OsString| build_viewer_command(program, workload);
    print_caption(workload);
    println!("| task | time | CPU | peak memory |\n|---|--:|--:|--:|");
    print_row("first frame", &|program| measure_first_frame(&build_viewer(program), is_code_visible));
    print_row("first frame, with no -f", &|program| {
        measure_first_frame(&[program.clone(), workload.directory.clone().into()], is_code_visible)
    });
    print_row("key to frame, p99", &|program| Ok(measure_scrolling(&build_viewer(program), "")?.0));
    print_row("end of a compile to fresh panes", &|program| measure_reload(&build_viewer(program), workload));
    print_row("CPU of watching GCC write", &|program| Ok(measure_watch_overhead(program)?.0));
    if !is_viewer_only {
        for CommandTask { name, arguments, .. } in list_command_tasks(workload) {
            print_row(&name, &|program| {
                measure_command(&[program].into_iter().chain(&arguments).cloned().collect_vec())
            });
        }
    }
    Ok(())
}

/// Returns the median of each quantity for each of `programs`.
fn measure_alternately(
    programs: &[OsString; 2],
    run: &dyn Fn(&OsString) -> Result<Measurement>,
) -> Result<[Measurement; 2]> {
    let (start, mut runs) = (Instant::now(), [Vec::new(), Vec::new()]);
    for round in (0..MAX_RUNS).take_while(|&round| round < MIN_RUNS || start.elapsed() < TIME_BUDGET) {
        // Neither always runs second, when the page cache is warmer.
        for index in [round % 2, 1 - round % 2] {
            runs[index].push(run(&programs[index])?);
        }
    }
    Ok(runs.map(|runs| Measurement {
        wall: find_median(runs.iter().map(|run| run.wall)),
        cpu: find_median(runs.iter().map(|run| run.cpu)),
        peak_bytes: find_median(runs.iter().map(|run| run.peak_bytes)),
    }))
}

fn find_median<T: Copy + Ord>(values: impl Iterator<Item = T>) -> T {
    let sorted = values.sorted().collect_vec();
    sorted[sorted.len() / 2]
}

fn format_cells([old, new]: [Measurement; 2]) -> String {
    let format_change = |old: Duration, new: Duration| {
        format!(
            "{} → {}, {:+.0}%",
            format_duration(old),
            format_duration(new),
            100.0 * (new.div_duration_f64(old) - 1.0)
        )
    };
    let [old_megabytes, new_megabytes] = [old, new].map(|measurement| measurement.peak_bytes / 1_000_000);
    let (wall, cpu) = (format_change(old.wall, new.wall), format_change(old.cpu, new.cpu));
    format!("{wall} | {cpu} | {old_megabytes} → {new_megabytes} MB")
}
