//! The meaning of GIMPLE. Each program in `fixtures/gimple` returns the line of a check that fails, or zero.

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::support::{assert_all, find_files, get_fixture_path, has_gcc, run_dumpview};

/// The structured form, the first with PHIs, and the one with every optimization.
const PASSES: [&str; 3] = ["gimple", "ssa", "optimized"];

fn check_passes(source: &Path, compiler: &str) -> Result<(), String> {
    let directory = TempDir::new().unwrap();
    let source = shlex::try_quote(source.to_str().unwrap()).unwrap();
    run_dumpview(&directory, &format!("compile {source} -o . --cc {compiler} -- -O3 -w")).expect_success();
    PASSES.into_iter().try_for_each(|pass| {
        let rows = run_dumpview(&directory, &format!("run . -f main -p {pass} --json")).parse_json();
        let is_correct = rows.first().is_some_and(|row| row["result"] == "0");
        is_correct.then_some(()).ok_or_else(|| format!("{source} with {compiler}: {rows:?}"))
    })
}

fn check_programs(compiler: &str) {
    if has_gcc(compiler) {
        assert_all(find_files(&get_fixture_path("gimple"), ".c").iter().map(|source| check_passes(source, compiler)));
    }
}

#[test]
fn each_program_passes_its_checks_as_an_executable() {
    let directory = TempDir::new().unwrap();
    let executable = directory.path().join("program");
    for source in find_files(&get_fixture_path("gimple"), ".c").iter().filter(|_| has_gcc("gcc-12")) {
        let mut compile = Command::new("gcc-12");
        assert!(compile.arg("-w").arg(source).arg("-o").arg(&executable).arg("-lm").status().unwrap().success());
        assert_eq!(Command::new(&executable).status().unwrap().code(), Some(0), "{}", source.display());
    }
}

#[test]
fn programs_run_on_the_host() {
    check_programs("gcc-12");
}

#[test]
fn programs_run_on_a_target_with_quad_precision_and_interleaved_loads() {
    check_programs("aarch64-linux-gnu-gcc-12");
}

#[test]
fn programs_run_on_a_32_bit_big_endian_target() {
    check_programs("powerpc-linux-gnu-gcc-12");
}
