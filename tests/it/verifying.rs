//! `verify` on real GCC: correct programs, undefined ones, and GCC's own bugs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use itertools::iproduct;
use rayon::prelude::*;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{assert_all, find_files, get_fixture_path, has_gcc, run_command, run_dumpview};

const COMPILERS: [&str; 7] = [
    "gcc-12 -O3",
    "i686-linux-gnu-gcc-12 -O2",
    "arm-linux-gnueabihf-gcc-12 -marm -O2",
    "arm-linux-gnueabihf-gcc-12 -mthumb -mcpu=cortex-m3 -mfloat-abi=soft -Os",
    "aarch64-linux-gnu-gcc-12 -O3",
    "riscv64-linux-gnu-gcc-12 -O0",
    "riscv64-linux-gnu-gcc-12 -march=rv32im -mabi=ilp32 -O2",
];

fn verify_source(source: &Path, compiler: &str, arguments: &str) -> Value {
    let command = format!("verify '{}' --cc '{compiler} -w' --json {arguments}", source.display());
    let output = run_dumpview(source.parent().unwrap(), &command);
    output.parse_json().into_iter().next().unwrap_or_else(|| panic!("{output:?}"))
}

pub fn verify_text(program: &str, compiler: &str, arguments: &str) -> Value {
    let directory = TempDir::new().unwrap();
    fs::write(directory.path().join("a.c"), program).unwrap();
    verify_source(&directory.path().join("a.c"), compiler, arguments)
}

/// Returns the text after `// NAME: ` in `source`.
pub fn read_directive(source: &Path, name: &str) -> String {
    let text = fs::read_to_string(source).unwrap();
    text.lines().find_map(|line| line.strip_prefix(&format!("// {name}: "))).unwrap().to_owned()
}

fn check_each(sources: &str, check: impl Fn(&Path) -> Result<(), String> + Sync) {
    if has_gcc("gcc-12") {
        assert_all(find_files(&get_fixture_path(sources), ".c").par_iter().map(|it| check(it)).collect::<Vec<_>>());
    }
}

#[test]
fn correct_programs_pass_on_every_target() {
    let compilers = COMPILERS.into_iter().filter(|compiler| has_gcc(compiler.split(' ').next().unwrap()));
    let jobs: Vec<_> = iproduct!(find_files(&get_fixture_path("verify/programs"), ".c"), compilers).collect();
    let check = |(source, compiler): &(PathBuf, &str)| {
        let verdict = verify_source(source, compiler, "--expect 0");
        let is_complete = verdict["check"] == "tested" && verdict["checked_pass_count"].as_u64() > Some(30);
        is_complete.then_some(()).ok_or(format!("{} with {compiler}: {verdict}", source.display()))
    };
    if !jobs.is_empty() {
        assert_all(jobs.par_iter().map(check).collect::<Vec<_>>());
    }
}

#[test]
fn undefined_behavior_is_reported_with_its_kind_and_line() {
    check_each("verify/undefined", |source| {
        let line = fs::read_to_string(source).unwrap().lines().position(|line| line.ends_with("// here")).unwrap() + 1;
        let verdict = verify_source(source, "gcc-12 -O2", "");
        let actual = json!([verdict["check"], verdict["behavior"], verdict["line"]]);
        (actual == json!(["undefined", read_directive(source, "undefined"), line]))
            .then_some(())
            .ok_or(verdict.to_string())
    });
}

/// The native executable tells whether the installed release still has the bug.
#[test]
fn a_pass_is_blamed_exactly_if_the_native_executable_fails() {
    check_each("verify/miscompiled", |source| {
        let (directory, flags) = (TempDir::new().unwrap(), read_directive(source, "flags"));
        let executable = directory.path().join("native");
        let mut gcc = Command::new("gcc-12");
        gcc.args(flags.split(' ')).arg(source).arg("-o").arg(&executable);
        run_command(gcc, b"").expect_success();
        let verdict = verify_source(source, &format!("gcc-12 {flags}"), "--expect 0");
        let is_right = match run_command(Command::new(executable), b"").exit_code {
            Some(0) => verdict["check"] == "tested",
            _ => {
                verdict["check"] == "refuted"
                    && read_directive(source, "culprit").split(' ').any(|it| verdict["pass"] == it)
            }
        };
        is_right.then_some(()).ok_or(format!("{}: {verdict}", source.display()))
    });
}

#[test]
fn behavior_that_the_language_leaves_open_blames_no_pass() {
    let programs = [
        "int main(void) { int a, b; int *volatile p = &a, *volatile q = &b; return (unsigned long) p < (unsigned long) q; }",
        "int main(void) { int a; return __builtin_printf(\"%p\", (void *) &a) < 0; }",
        "__SIZE_TYPE__ strlen(const char *s) { return 7; } int main(void) { const char *s = \"ab\"; return strlen(s); }",
        "static inline int is_constant(int x) { return __builtin_constant_p(x); } int main(void) { return is_constant(3); }",
    ];
    for program in programs.into_iter().filter(|_| has_gcc("gcc-12")) {
        let verdict = verify_text(program, "gcc-12 -O2", "");
        assert!(verdict["check"] == "unchecked" || verdict["check"] == "tested", "{program}: {verdict}");
    }
}

#[test]
fn a_static_function_is_not_blamed_for_arguments_that_its_callers_never_pass() {
    let program = "__attribute__((noinline, noclone)) static int halve(int x) { return x / 2; }
                   int caller(unsigned char x) { return halve(x); }";
    if has_gcc("gcc-12") {
        assert_eq!(verify_text(program, "gcc-12 -O2", "-f halve -- -7")["check"], "unchecked");
    }
}

#[test]
fn a_nested_function_blames_no_pass() {
    let program = "int main(void) { int size = 10; int add(void) { return size + 5; } return add(); }";
    if has_gcc("arm-linux-gnueabihf-gcc-12") {
        let verdict = verify_text(program, "arm-linux-gnueabihf-gcc-12 -O2", "");
        assert!(verdict["check"] == "unchecked" && verdict["reason"].as_str().unwrap().contains("nested"), "{verdict}");
    }
}

#[test]
fn limits_and_host_access_stop_the_run_with_a_reason() {
    let cases = [
        ("volatile int v; int main(void) { for (;;) v = 1; }", "step limit of 3000000"),
        ("int depth(int n) { return depth(n) + 1; } int main(void) { return depth(0); }", "call depth limit"),
        ("char *volatile p; int main(void) { p = __builtin_alloca(1L << 40); return 0; }", "memory limit"),
        ("int system(const char *); int main(void) { return system(\"true\"); }", "`system`"),
    ];
    for (program, reason) in cases.into_iter().filter(|_| has_gcc("gcc-12")) {
        let verdict = verify_text(program, "gcc-12 -O2", "--steps 3000000");
        assert!(verdict["check"] == "unchecked" && verdict["reason"].as_str().unwrap().contains(reason), "{verdict}");
    }
}
