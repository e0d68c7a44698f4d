//! Differential tests against GCC.

use std::ops::Range;
use std::process::Command;
use std::{env, fs};

use itertools::Itertools;
use rayon::prelude::*;
use tempfile::TempDir;

use super::description::{OPTIONAL_PATTERNS, remove_patterns};
use super::generator::{GCC_PRELUDE, HEADER, RandomProgram, generate_program, translate_for_gcc};
use super::harness::compile;
use crate::support::{assert_all, has_gcc, run_command, run_dumpview};
use crate::verifying::verify_text;

/// Programs share one file and one `main`, because starting a process costs as much as running a program.
const BATCH_SIZE: u64 = 5;
/// With `-fsigned-char`, PowerPC has the sizes, the byte order and the record layout of ark32.
const REFERENCE_GCC: &str = "powerpc-linux-gnu-gcc-12";
const EMULATOR: &str = "qemu-ppc";
const GCC_FLAGS: &str = "-fwrapv -fsigned-char -ffp-contract=off -w";

/// Set `RANDOM_PROGRAMS=5000` for the full run, best with `--release`.
#[test]
fn random_programs_match_gcc() {
    let count = env::var("RANDOM_PROGRAMS").map_or(4, |count| count.parse().unwrap());
    let has_emulator = env::var_os("CI").is_some() || Command::new(EMULATOR).arg("--version").output().is_ok();
    if has_gcc(REFERENCE_GCC) && has_emulator {
        let batches = (0..count).step_by(BATCH_SIZE as usize).map(|first| first..count.min(first + BATCH_SIZE));
        assert_all(batches.collect_vec().into_par_iter().flat_map(compare_with_gcc).collect::<Vec<_>>());
    }
}

fn compare_with_gcc(seeds: Range<u64>) -> Vec<Result<(), String>> {
    // The `-O0` build cycles through the reduced machine descriptions.
    let description = remove_patterns(OPTIONAL_PATTERNS[(seeds.start / BATCH_SIZE) as usize % OPTIONAL_PATTERNS.len()]);
    let programs = seeds.map(generate_program).collect_vec();
    let text = format!("{HEADER}{}", programs.iter().map(|program| &program.text).join("\n"));
    let source = add_main(&text, &programs);
    let expected = run_with_gcc(REFERENCE_GCC, EMULATOR, &port_to_gcc(&source));
    assert_eq!(expected.lines().count(), programs.len());
    let builds = [compile(&source, None, "-O2 -fwrapv"), compile(&source, Some(&description), "-O0 -fwrapv")];
    let check = |build: &TempDir| {
        let run = run_dumpview(build, "run out -f main --json");
        let passes = run.parse_json();
        let is_right =
            passes.len() >= 7 && passes.iter().all(|pass| pass["output"] == expected && pass["result"] == "0");
        is_right.then_some(()).ok_or_else(|| format!("{source}\nshould print\n{expected}{}{}", run.stdout, run.stderr))
    };
    builds.iter().map(check).collect()
}

fn port_to_gcc(source: &str) -> String {
    [GCC_PRELUDE, &translate_for_gcc(source)].concat()
}

/// Returns a program that prints the result of each of `programs`, which `text` defines.
fn add_main(text: &str, programs: &[RandomProgram]) -> String {
    let print = |program: &RandomProgram| {
        format!(
            "printf(\"%llu\\n\", (unsigned long long) {}({}ULL));",
            program.entry,
            program.arguments.iter().join("ULL, ")
        )
    };
    let main = format!("#include <stdio.h>\nint main(void) {{\n{}\n}}\n", programs.iter().map(print).join("\n"));
    [text, &main].concat()
}

/// Compiles `source` without optimization, runs it through `launcher`, and returns its output.
fn run_with_gcc(gcc: &str, launcher: &str, source: &str) -> String {
    let directory = TempDir::new().unwrap();
    let executable = directory.path().join("program");
    let compile_source = |source: &str| {
        let mut gcc = Command::new(gcc);
        gcc.args(GCC_FLAGS.split(' ')).args(["-static", "-x", "c", "-", "-o"]).arg(&executable);
        run_command(gcc, source.as_bytes())
    };
    let mut compilation = compile_source(source);
    // GCC 12 crashes on a few constant comma expressions. A statement expression has the same value.
    if compilation.stderr.contains("internal compiler error") {
        compilation = compile_source(&source.replace("operator (__VA_ARGS__)", "operator ({ __VA_ARGS__; })"));
    }
    compilation.expect_success();
    let mut launcher = Command::new(launcher);
    launcher.arg(executable);
    run_command(launcher, b"").expect_success()
}

/// Tests the interpreter: every pass of the host's GCC must print what its executable does.
#[test]
fn random_programs_verify_as_they_run_natively() {
    let check = |(seed, level): (u64, &str)| {
        let programs = [generate_program(1_000_000 + seed)];
        let source = port_to_gcc(&add_main(&format!("{HEADER}{}", programs[0].text), &programs));
        let verdict = verify_text(&source, &format!("gcc-12 {GCC_FLAGS} {level}"), "");
        let is_right = verdict["check"] == "tested" && verdict["output"] == run_with_gcc("gcc-12", "env", &source);
        is_right.then_some(()).ok_or_else(|| format!("{source}\nat {level}: {verdict}"))
    };
    if has_gcc("gcc-12") {
        let count = env::var("RANDOM_PROGRAMS").map_or(6, |count| count.parse().unwrap());
        let jobs = (0..count).zip(["-O2", "-O3", "-Os"].into_iter().cycle()).collect_vec();
        assert_all(jobs.into_par_iter().map(check).collect::<Vec<_>>());
    }
}

/// Uses i686, because GCC for x86-64 computes a 64-bit product and expands some multipliers to shifts and adds.
#[test]
fn multipliers_and_shifts_match_gcc() {
    let Some(gcc) = ["i686-linux-gnu-gcc-12", "i686-linux-gnu-gcc"].into_iter().find(|name| has_gcc(name)) else {
        return;
    };
    let mut random = fastrand::Rng::with_seed(1);
    let divisors =
        (3..100).chain([641, 1000, 1_000_000_007]).chain((0..50).map(|_| random.i32(3..) >> random.u8(..20)));
    let functions = divisors.filter(|d| d.count_ones() > 1).unique().map(|d| {
        let forms = [("unsigned", "u", ""), ("int", "s", ""), ("int", "m", "-")];
        forms.map(|(ty, name, sign)| format!("{ty} {name}{d}({ty} n) {{ return n / {sign}{d}; }}\n")).concat()
    });
    let directory = compile(&functions.collect::<String>(), None, "-O2");
    run_dumpview(&directory, &format!("compile a.c -o real --cc {gcc}")).expect_success();
    let [built_in, reference] = ["out", "real"].map(|build| {
        let expand = fs::read_to_string(directory.path().join(build).join("a.c.253r.expand")).unwrap();
        expand.split(";; Full RTL generated").skip(1).map(extract_constants).collect_vec()
    });
    assert!(built_in.len() > 400 && built_in.iter().all(|constants| constants.len() > 1));
    assert_eq!(built_in, reference);
}

/// Returns the `const_int` values in order, up to and including the divisor in the `REG_EQUAL` note.
fn extract_constants(insns: &str) -> Vec<i64> {
    let (before, note) = insns.split_once("div:SI").unwrap();
    let values = |text: &str| {
        text.split("(const_int ").skip(1).map(|rest| rest.split(' ').next().unwrap().parse().unwrap()).collect_vec()
    };
    [values(before), values(note)[..1].to_vec()].concat()
}
