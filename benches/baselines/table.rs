//! The Markdown table of results.

use std::time::Duration;

use anyhow::Result;

use crate::measure::Measurement;

pub fn print_header() {
    println!("| task | dumpview | CPU | peak memory | baseline | its time | ratio |\n|---|--:|--:|--:|---|--:|--:|");
}

/// A baseline that fails, for example because it is not installed, affects only its own cells.
pub fn print_row(task: &str, measurement: Result<Measurement>, baseline: Option<(&str, Result<Duration>)>) {
    let measurement = match measurement {
        Ok(measurement) => measurement,
        Err(error) => return println!("| {task} | {error:#} | | | | | |"),
    };
    let baseline = match baseline {
        Some((name, Ok(time))) => {
            format!("{name} | {} | {:.1}x", format_duration(time), time.div_duration_f64(measurement.wall))
        }
        Some((name, Err(error))) => format!("{name} | {error} |"),
        None => "| |".to_owned(),
    };
    println!(
        "| {task} | {} | {} | {} MB | {baseline} |",
        format_duration(measurement.wall),
        format_duration(measurement.cpu),
        measurement.peak_bytes / 1_000_000
    );
}

pub fn format_duration(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds @ 1.0.. => format!("{seconds:.1} s"),
        seconds @ 0.01.. => format!("{:.0} ms", seconds * 1000.0),
        seconds => format!("{:.1} ms", seconds * 1000.0),
    }
}
