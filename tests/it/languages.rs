//! Language features and front ends with their own dump syntax, compiled by a real GCC.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::Command;

use dumpview::syntax::{FunctionDump, ItemKind, Level};
use tempfile::TempDir;

use crate::support::{find_files, get_fixture_path, has_gcc, run_dumpview};

/// The passes whose syntax differs: before and after lowering, in SSA form, and the last.
const TREE_PASSES: [&str; 6] = ["original", "gimple", "omplower", "cfg", "ssa", "optimized"];
const PLAIN: &str = "";
const DRIVER_MODIFIERS: &str = "-lineno-uid-blocks";

/// Compiles `source`, leaving its dumps in `directory`.
fn compile_with_dumps(command: &str, source: &OsStr, modifiers: &str, directory: &Path) {
    let mut words = command.split(' ');
    let mut compiler = Command::new(words.next().unwrap());
    compiler.args(words).args(["-S", "-w"]).arg(source).current_dir(directory);
    compiler.args(TREE_PASSES.map(|pass| format!("-fdump-tree-{pass}{modifiers}")));
    let output = compiler.arg(format!("-fdump-rtl-expand{}", modifiers.trim_prefix("-raw"))).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[track_caller]
fn assert_all_items_parse(directory: &Path) {
    let totals = run_dumpview(directory, "check --json .");
    let last = totals.parse_json().pop().unwrap();
    assert_eq!(last["unparsed"], 0, "{}", totals.stdout);
    assert!(last["statements"].as_u64() > Some(0) && last["insns"].as_u64() > Some(0), "{last}");
}

#[track_caller]
fn assert_source_parses(command: &str, source: &str, modifier_sets: &[&str]) {
    if !has_gcc(command.split(' ').next().unwrap()) {
        return;
    }
    let source = get_fixture_path("languages").join(source);
    for modifiers in modifier_sets {
        let directory = TempDir::new().unwrap();
        compile_with_dumps(command, source.as_os_str(), modifiers, directory.path());
        assert_all_items_parse(directory.path());
    }
}

#[test]
fn openmp_constructs_parse() {
    assert_source_parses("gcc-12 -fopenmp", "openmp.c", &[DRIVER_MODIFIERS, "-raw"]);
}

#[test]
fn openacc_constructs_parse() {
    assert_source_parses("gcc-12 -fopenacc", "openacc.c", &[PLAIN, "-raw"]);
}

#[test]
fn coroutines_parse() {
    assert_source_parses("g++-12 -std=c++20", "coroutines.cc", &[DRIVER_MODIFIERS]);
}

#[test]
fn array_construction_parses() {
    assert_source_parses("g++-12", "arrays.cc", &[DRIVER_MODIFIERS, "-nouid"]);
    assert_source_parses("g++-12 -fsanitize=undefined", "arrays.cc", &[PLAIN]);
}

#[test]
fn sanitizer_instrumentation_parses() {
    assert_source_parses("gcc-12 -fsanitize=address,undefined,float-cast-overflow", "sanitizers.c", &[PLAIN]);
}

#[test]
fn loop_pragmas_decimal_floats_and_target_clones_parse() {
    assert_source_parses("gcc-12 -O1", "extensions.c", &[PLAIN, DRIVER_MODIFIERS, "-nouid"]);
}

#[test]
fn transactions_parse() {
    assert_source_parses("gcc-12 -fgnu-tm", "transactions.c", &[PLAIN, "-raw"]);
}

#[test]
fn scalable_vectors_parse() {
    assert_source_parses("aarch64-linux-gnu-gcc-12 -O3 -march=armv8-a+sve", "scalable_vectors.c", &[PLAIN]);
}

#[test]
fn fortran_parses_from_generic_on() {
    assert_source_parses("gfortran-12 -fopenmp", "fortran.f90", &[DRIVER_MODIFIERS, "-raw"]);
}

#[cfg(target_os = "linux")]
#[test]
fn locations_keep_file_names_with_brackets_quotes_and_invalid_utf8() {
    use std::os::unix::ffi::OsStrExt;

    if !has_gcc("gcc-12") {
        return;
    }
    for name in [&b"a\\n.c"[..], b"[x] y] (1.c", b"a \"b'.c", b"\xe9.c"] {
        let (directory, name) = (TempDir::new().unwrap(), OsStr::from_bytes(name));
        fs::copy(get_fixture_path("languages/locations.c"), directory.path().join(name)).unwrap();
        compile_with_dumps("gcc-12 -O1 -dumpbase unit.c", name, DRIVER_MODIFIERS, directory.path());
        assert_all_items_parse(directory.path());
        for (level, suffix) in [(Level::Gimple, ".optimized"), (Level::Rtl, ".expand")] {
            let text = fs::read(&find_files(directory.path(), suffix)[0]).unwrap();
            let dump = FunctionDump::split(level, String::from_utf8_lossy_owned(text));
            let first = dump.iter_item_ids(ItemKind::Code).find_map(|item_id| dump.get_location(item_id));
            assert_eq!(first.unwrap().file, *name.to_string_lossy());
        }
    }
}
