//! Times the interpreter against valgrind, and `verify` against recompiling with each pass disabled.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;
use itertools::Itertools;

use crate::measure::{get_binary_path, measure_command, measure_median};
use crate::table::{print_header, print_row};

const PROGRAMS: [(&str, &str); 4] = [
    ("sieve", include_str!("programs/sieve.c")),
    ("sort", include_str!("programs/sort.c")),
    ("checksum", include_str!("programs/checksum.c")),
    ("matrix", include_str!("programs/matrix.c")),
];
const TEST_CASE: &str = include_str!("../../fixtures/verify/miscompiled/dse_loop_pointer.c");

pub fn print_table() -> Result<()> {
    let directory = tempfile::tempdir()?;
    std::env::set_current_dir(directory.path())?;
    print_header();
    for (name, text) in PROGRAMS {
        fs::write("a.c", text)?;
        measure_command(&split_command("gcc -O0 a.c -o native"))?;
        measure_command(&split_command("dumpview compile a.c -o out --cc gcc -- -O2"))?;
        let valgrind = measure_median(|| measure_command(&split_command("valgrind ./native")))?.wall;
        for pass in ["gimple", "optimized", "final"] {
            let command = split_command(&format!("dumpview run out -f main -p {pass}"));
            let measurement = measure_median(|| measure_command(&command));
            print_row(&format!("{name} at `{pass}`"), measurement, Some(("valgrind", Ok(valgrind))));
        }
    }
    fs::write("a.c", TEST_CASE)?;
    let command = [split_command("dumpview verify a.c --cc"), vec!["gcc -Os".into()]].concat();
    let baseline = ("each pass disabled", time_disabling_each_pass(Path::new("a.c")));
    print_row("compile and `verify` a small test case", measure_median(|| measure_command(&command)), Some(baseline));
    Ok(())
}

fn split_command(line: &str) -> Vec<OsString> {
    line.split(' ').map(|word| if word == "dumpview" { get_binary_path() } else { word.into() }).collect()
}

/// Compiles, links and runs `source` once for each enabled GIMPLE and RTL pass. Some cannot be disabled, and fail.
fn time_disabling_each_pass(source: &Path) -> Result<Duration> {
    let start = Instant::now();
    let listing = Command::new("gcc").args(["-Os", "-S", "-fdump-passes"]).arg(source).output()?.stderr;
    for line in String::from_utf8_lossy(&listing).lines() {
        if let Some((pass, ":", "ON")) = line.split_whitespace().collect_tuple()
            && (pass.starts_with("tree-") || pass.starts_with("rtl-"))
        {
            let compiled =
                Command::new("gcc").args(["-Os", "-o", "native", &format!("-fdisable-{pass}")]).arg(source).output()?;
            if compiled.status.success() {
                Command::new("./native").output()?;
            }
        }
    }
    Ok(start.elapsed())
}
