//! Runs the programs in `fixtures/library`, which use libc, libgcc and static data, and compares what they print with
//! the output of their native executables.

use std::fs;

use rayon::prelude::*;

use crate::support::{assert_all, find_files, get_fixture_path, has_gcc, run_dumpview};

/// The programs print the same on each of these.
const COMPILERS: [&str; 3] = ["gcc-12", "aarch64-linux-gnu-gcc-12", "arm-linux-gnueabihf-gcc-12 -fno-pic"];

#[test]
fn programs_print_what_their_native_executables_do() {
    let sources = find_files(&get_fixture_path("library"), ".c");
    let is_installed = |command: &&str| command.split(' ').next().is_some_and(has_gcc);
    let cases: Vec<_> = itertools::iproduct!(COMPILERS.into_iter().filter(is_installed), &sources).collect();
    let check_case = |&(compiler, source): &(&str, &std::path::PathBuf)| {
        let directory = tempfile::TempDir::new().unwrap();
        let command = format!("compile '{}' --cc '{compiler}' -o . -- -O2 -w", source.display());
        run_dumpview(&directory, &command).expect_success();
        let expected = fs::read_to_string(source.with_extension("out")).unwrap();
        ["gimple", "optimized", "final"].map(|pass| {
            let output = run_dumpview(&directory, &format!("run . -f main -p {pass} --json"));
            let is_equal =
                output.parse_json().first().is_some_and(|run| run["result"] == "0" && run["output"] == *expected);
            is_equal.then_some(()).ok_or_else(|| format!("{} with {compiler} at {pass}: {output:?}", source.display()))
        })
    };
    if !cases.is_empty() {
        assert_all(cases.par_iter().flat_map_iter(check_case).collect::<Vec<_>>());
    }
}
