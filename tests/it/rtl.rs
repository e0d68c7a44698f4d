//! The semantics of RTL on each target, against native execution of the same programs.

use std::process::Command;

use tempfile::TempDir;

use crate::support::{get_fixture_path, has_gcc, run_command, run_dumpview};

/// One pass for each form that RTL takes: virtual registers, cfglayout, no prologue yet, a prologue, and complete.
const PASSES: [&str; 5] = ["expand", "combine", "reload", "pro_and_epilogue", "final"];
const PROGRAMS: [(&str, &str); 6] =
    [("flags", "-O2"), ("floats", "-O2"), ("frames", "-O0"), ("frames", "-O2"), ("jumps", "-O2"), ("vectors", "-O3")];

fn compare_with_native_runs(compiler: &str, flags: &str) {
    if !has_gcc("gcc-12") || !has_gcc(compiler) {
        return;
    }
    for (name, level) in PROGRAMS {
        let (directory, source) = (TempDir::new().unwrap(), get_fixture_path(&format!("rtl/{name}.c")));
        let (mut build, executable) = (Command::new("gcc-12"), directory.path().join("native"));
        build.arg(&source).arg("-o").arg(&executable);
        run_command(build, b"").expect_success();
        let expected = run_command(Command::new(executable), b"").expect_success();
        let arguments = format!("compile '{}' -o out --cc {compiler} -- {level} {flags}", source.display());
        run_dumpview(&directory, &arguments).expect_success();
        for pass in PASSES.into_iter().filter(|&pass| pass != "combine" || level != "-O0") {
            let rows = run_dumpview(&directory, &format!("run out -f main -p rtl:{pass} --json")).parse_json();
            let actual = (rows[0]["result"].as_str(), rows[0]["output"].as_str());
            assert_eq!(actual, (Some("0"), Some(&*expected)), "{name}.c {level} at {pass}: {}", rows[0]["stopped"]);
        }
    }
}

#[test]
fn x86_64_matches_native_runs() {
    compare_with_native_runs("gcc-12", "-fstack-protector-strong");
}

#[test]
fn i686_matches_native_runs() {
    compare_with_native_runs("i686-linux-gnu-gcc-12", "");
}

#[test]
fn arm_matches_native_runs() {
    compare_with_native_runs("arm-linux-gnueabihf-gcc-12", "-marm");
}

#[test]
fn thumb_2_with_soft_float_matches_native_runs() {
    compare_with_native_runs("arm-linux-gnueabihf-gcc-12", "-mthumb -mcpu=cortex-m3 -mfloat-abi=soft -fno-pic");
}

#[test]
fn aarch64_matches_native_runs() {
    compare_with_native_runs("aarch64-linux-gnu-gcc-12", "");
}

#[test]
fn rv32_matches_native_runs() {
    compare_with_native_runs("riscv64-linux-gnu-gcc-12", "-march=rv32im -mabi=ilp32 -fno-pic");
}

#[test]
fn rv64_matches_native_runs() {
    compare_with_native_runs("riscv64-linux-gnu-gcc-12", "");
}
