//! Times the built-in compiler against GCC dumping the same passes, on generated and on textbook programs.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::measure::{get_binary_path, measure_command, measure_median};
use crate::rows::{is_frame_complete, measure_first_frame};

const GCC: &str = "gcc -O2 -S -dp -fdump-tree-original-lineno -fdump-tree-gimple-lineno -fdump-tree-ssa-lineno \
    -fdump-tree-ccp1-details-lineno -fdump-tree-optimized-lineno -fdump-rtl-expand-details -fdump-rtl-reload \
    -fdump-rtl-split2 -fdump-rtl-final";

pub fn print_table() -> Result<()> {
    println!("\n| compile with all dumps | dumpview's CPU | GCC's CPU | ratio |\n|---|--:|--:|--:|");
    for (function_count, loop_count) in [(50, 1), (500, 1), (1, 50), (1, 500)] {
        let directory = tempfile::tempdir()?;
        let source = directory.path().join("unit.c");
        fs::write(&source, generate_program(function_count, loop_count))?;
        print_row(&format!("functions: {function_count}, loops in each: {loop_count}"), measure_compilers(&source)?);
    }
    let programs = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/programs");
    let mut results = Vec::new();
    for entry in fs::read_dir(&programs)? {
        let source = entry?.path();
        if source.extension().is_some_and(|extension| extension == "c") {
            results.push((source.file_name().unwrap_or_default().to_owned(), measure_compilers(&source)?));
        }
    }
    results.sort_by(|(_, left), (_, right)| compute_ratio(*left).total_cmp(&compute_ratio(*right)));
    for (rank, index) in [("worst", 0), ("second worst", 1), ("median", results.len() / 2), ("best", results.len() - 1)]
    {
        print_row(
            &format!("{rank} of {} textbook programs: {}", results.len(), results[index].0.display()),
            results[index].1,
        );
    }
    print_first_frame(&programs.join("hello.c"))
}

/// Returns the CPU time of the built-in compiler and of GCC, each writing to a new directory.
fn measure_compilers(source: &Path) -> Result<[Duration; 2]> {
    let measure = |command: &[OsString], output_name: &str| {
        let run = || {
            let directory = tempfile::tempdir()?;
            let paths = [source.into(), "-o".into(), directory.path().join(output_name).into()];
            measure_command(&[command, &paths].concat())
        };
        measure_median(run).map(|measurement| measurement.cpu)
    };
    let gcc: Vec<OsString> = GCC.split(' ').map(OsString::from).collect();
    Ok([measure(&[get_binary_path(), "compile".into()], "")?, measure(&gcc, "unit.s")?])
}

fn compute_ratio([built_in, gcc]: [Duration; 2]) -> f64 {
    gcc.div_duration_f64(built_in)
}

fn print_row(label: &str, times @ [built_in, gcc]: [Duration; 2]) {
    println!("| {label} | {built_in:.1?} | {gcc:.1?} | {:.1}x |", compute_ratio(times));
}

fn print_first_frame(source: &Path) -> Result<()> {
    let is_ready = |screen: &str| is_frame_complete(screen) && screen.contains("call greet");
    let viewer = measure_median(|| measure_first_frame(&[get_binary_path(), source.into()], is_ready))?;
    let gcc = ["gcc".into(), "-O2".into(), "-S".into(), source.into(), "-o".into(), "-".into()];
    let gcc = measure_median(|| measure_command(&gcc))?;
    println!("\nFirst frame of hello.c: {:.1?}. gcc -O2 -S: {:.1?}.", viewer.wall, gcc.wall);
    Ok(())
}

fn generate_program(function_count: usize, loop_count: usize) -> String {
    let generate_loop = |seed: usize| {
        let (divisor, factor) = (seed + 3, 2 * seed + 5);
        format!(
            "for (int i = 0; i < count; i++) {{
               total += step / {divisor} + p[i] * {factor};
               if (total & 1) step += table[i & 3]; else step ^= count;
             }}\n"
        )
    };
    let generate_function = |number: usize| {
        let body: String = (number..number + loop_count).map(generate_loop).collect();
        format!(
            "unsigned long long f{number}(unsigned long long total, unsigned step, signed char count, int *p) {{
               short table[4] = {{1, 2, 3, 6 * 7}};\n{body}return total / 1000 + step;\n}}\n"
        )
    };
    (0..function_count).map(generate_function).collect()
}
