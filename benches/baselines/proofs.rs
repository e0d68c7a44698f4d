//! Times `verify` on generated loop-free functions against GCC compiling and dumping them.

use std::ffi::OsString;
use std::fs;

use anyhow::{Context, Result};

use crate::measure::{get_binary_path, measure_command};
use crate::table::{print_header, print_row};

#[path = "../../tests/it/proofs/generator.rs"]
mod generator;

const FUNCTION_COUNT: usize = 41;
/// The tests use other seeds.
const SEED: u64 = 1000;
const COMPILERS: [&str; 3] =
    ["gcc-12", "arm-linux-gnueabihf-gcc-12 -marm", "riscv64-linux-gnu-gcc-12 -march=rv32im -mabi=ilp32"];

/// Each function is a unit of its own. A row has the function whose ratio to GCC is the median.
pub fn print_table() -> Result<()> {
    let directory = tempfile::tempdir()?;
    std::env::set_current_dir(directory.path())?;
    print_header();
    for compiler in COMPILERS {
        let run_dumpview = |arguments: &[&str]| {
            measure_command(
                &[get_binary_path()].into_iter().chain(arguments.iter().map(OsString::from)).collect::<Vec<_>>(),
            )
        };
        let baseline = format!("{compiler} -O2 -w -S -fdump-tree-all -fdump-rtl-all a.c");
        let mut measurements = Vec::new();
        for function in generator::generate_functions(SEED, FUNCTION_COUNT) {
            fs::write("a.c", function)?;
            run_dumpview(&["compile", "a.c", "-o", "out", "--cc", &format!("{compiler} -O2 -w")])?;
            let gcc = measure_command(&baseline.split(' ').map(OsString::from).collect::<Vec<_>>())?;
            measurements.push((run_dumpview(&["verify", "out"])?, gcc.wall));
        }
        measurements.sort_by(|a, b| a.0.wall.div_duration_f64(a.1).total_cmp(&b.0.wall.div_duration_f64(b.1)));
        let (measurement, gcc) =
            measurements.into_iter().nth(FUNCTION_COUNT / 2).context("no function was measured")?;
        print_row(&format!("a median function, `{compiler}`"), Ok(measurement), Some(("GCC", Ok(gcc))));
    }
    Ok(())
}
