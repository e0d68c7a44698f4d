//! `verify` with no arguments: proofs, generated inputs, and counterexamples.

mod counterexamples;
mod faults;
mod generator;
mod verdicts;

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::run_dumpview;

/// The compilers for x86-64, ARM and rv32.
const COMPILERS: [&str; 3] =
    ["gcc-12", "arm-linux-gnueabihf-gcc-12 -marm", "riscv64-linux-gnu-gcc-12 -march=rv32im -mabi=ilp32"];

fn get_program_name(compiler: &str) -> &str {
    compiler.split(' ').next().unwrap()
}

/// Reads a count from the environment variable `name`, for a longer run than the default.
fn read_count(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |count| count.parse().unwrap())
}

/// Compiles `source` as `a.c`, with its dumps in `out`.
fn compile_text(source: &str, compiler: &str) -> TempDir {
    let directory = TempDir::new().unwrap();
    fs::write(directory.path().join("a.c"), source).unwrap();
    run_dumpview(&directory, &format!("compile a.c -o out --cc '{compiler} -w'")).expect_success();
    directory
}

fn verify_all(directory: &TempDir) -> Vec<Value> {
    run_dumpview(directory, "verify out --json").parse_json()
}
