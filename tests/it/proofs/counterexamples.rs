//! Wrong code is refuted at its pass, with a program that shows the fault.

use std::fs;
use std::path::Path;
use std::process::Command;

use regex::Regex;
use serde_json::Value;
use tempfile::TempDir;

use super::{compile_text, verify_all};
use crate::directories::compile_with_gcc;
use crate::support::{find_files, get_fixture_path, has_gcc, run_command, run_dumpview};
use crate::verifying::read_directive;

fn find_refutation(directory: &TempDir) -> Option<Value> {
    verify_all(directory).into_iter().find(|verdict| verdict["check"] == "refuted")
}

/// Links the counterexample's program with `a.c`, compiled with `flags`, and returns its exit status.
fn run_reproducer(directory: &Path, verdict: &Value, flags: &str) -> Option<i32> {
    fs::write(directory.join("main.c"), verdict["counterexample"]["program"].as_str().unwrap()).unwrap();
    let mut gcc = Command::new("gcc-12");
    gcc.current_dir(directory).args(flags.split(' ')).args(["a.c", "main.c", "-o", "native"]);
    run_command(gcc, b"").expect_success();
    run_command(Command::new(directory.join("native")), b"").exit_code
}

#[test]
fn bugs_of_gcc_12_are_refuted_without_a_main() {
    for source in find_files(&get_fixture_path("verify/functions"), ".c") {
        let [compiler, flags, culprit] = ["compiler", "flags", "culprit"].map(|name| read_directive(&source, name));
        if has_gcc(&compiler) {
            let directory = compile_text(&fs::read_to_string(&source).unwrap(), &format!("{compiler} {flags}"));
            let verdict = find_refutation(&directory).unwrap();
            assert_eq!(verdict["pass"], culprit, "{verdict}");
            if compiler == "gcc-12" {
                assert_eq!(
                    ["-O0", &flags].map(|flags| run_reproducer(directory.path(), &verdict, flags)),
                    [Some(0), Some(1)]
                );
            }
        }
    }
}

/// Replaces text in the `optimized` dump, which must not look stale afterwards.
fn plant_fault(directory: &TempDir, edit: impl Fn(String) -> String) {
    let dump = &find_files(&directory.path().join("out"), ".optimized")[0];
    let modified = fs::metadata(dump).unwrap().modified().unwrap();
    fs::write(dump, edit(fs::read_to_string(dump).unwrap())).unwrap();
    fs::File::options().write(true).open(dump).unwrap().set_modified(modified).unwrap();
}

/// The refutation's program must pass with the source as it is, and fail with `wrong_source`.
fn assert_reproduced(directory: &TempDir, wrong_source: &str) {
    let verdict = find_refutation(directory).unwrap_or_else(|| panic!("{wrong_source}"));
    assert_eq!(verdict["pass"], "optimized", "{verdict}");
    assert_eq!(run_reproducer(directory.path(), &verdict, "-O0"), Some(0), "{verdict}");
    fs::write(directory.path().join("a.c"), wrong_source).unwrap();
    assert_ne!(run_reproducer(directory.path(), &verdict, "-O0"), Some(0), "{verdict}");
}

#[test]
fn a_wrong_constant_in_a_store_call_or_rare_result_is_refuted_with_its_program() {
    let cases = [
        ("int f(int x) { return x == 123456789 ? 1 : x * 77777 == 5; }", "123456789", "123456788"),
        ("struct s { int *p; }; void f(struct s *s, int n) { while (n-- > 0) s->p[n] += 77; }", "77", "78"),
        ("int g(int, int); int f(int x) { return g(x, 1) > 9000 ? g(x, 4242) : 0; }", "4242", "4243"),
        ("extern int shared; void f(int x) { if (shared == 31415926) shared = x ^ 999; }", "999", "998"),
        ("int f(int (*g)(int), int x) { return g(x + 4242) + 1; }", "4242", "4243"),
        (r#"void g(int, const char *); void f(int x) { g(x, "hello"); }"#, r#""hello""#, r#""hellp""#),
        (r#"int printf(const char *, ...); void f(int x) { printf("%d %d\n", x, 4242); }"#, "4242", "4243"),
    ];
    for (source, right, wrong) in cases.into_iter().filter(|_| has_gcc("gcc-12")) {
        let directory = compile_text(source, "gcc-12 -O1");
        let pattern = Regex::new(&format!("([ (]){right}([;)])")).unwrap();
        plant_fault(&directory, |text| pattern.replace_all(&text, format!("${{1}}{wrong}${{2}}")).into_owned());
        assert_reproduced(&directory, &source.replace(right, wrong));
    }
}

/// Each fault replaces the dump by that of the second source.
#[test]
fn ignored_aliasing_and_a_hoisted_load_are_refuted() {
    let cases = [
        ("int f(int *p, int *q) { *p = 1; *q = 2; return *p; }", "int f(int *p, int *q) { *p = 1; *q = 2; return 1; }"),
        (
            "void f(int *d, int *s) { d[0] = s[0]; d[1] = s[1]; }",
            "void f(int *d, int *s) { int a = s[0], b = s[1]; d[0] = a; d[1] = b; }",
        ),
        (
            "int f(int *p, int x) { return x ? *p : 0; }",
            "int f(int *p, int x) { int v = *(volatile int *)p; return x ? v : 0; }",
        ),
    ];
    for (source, wrong_source) in cases.into_iter().filter(|_| has_gcc("gcc-12")) {
        let [directory, wrong] = [source, wrong_source].map(|source| compile_text(source, "gcc-12 -O1"));
        plant_fault(&directory, |_| {
            fs::read_to_string(&find_files(&wrong.path().join("out"), ".optimized")[0]).unwrap()
        });
        assert_reproduced(&directory, wrong_source);
    }
}

#[test]
fn a_removed_static_variable_is_not_an_input() {
    let source = "static int bias = 5, last; int add(int x) { return bias + x; } void set(int x) { last = x; }";
    let Some(directory) = compile_with_gcc("a.c", source, "gcc-12 -O2 -fdump-tree-all") else { return };
    let verdicts = run_dumpview(&directory, "verify . --json").parse_json();
    assert!(verdicts.len() == 2 && verdicts.iter().all(|verdict| verdict["check"] != "refuted"), "{verdicts:?}");
}

#[test]
fn a_library_call_that_expansion_adds_is_not_refuted() {
    let source = "__thread int total; int f(_Atomic int *p) { return total += ++*p; }";
    for (compiler, flags) in [("gcc-12", "-fPIC"), ("aarch64-linux-gnu-gcc-12", "-moutline-atomics")] {
        if has_gcc(compiler) {
            assert_eq!(find_refutation(&compile_text(source, &format!("{compiler} -O2 {flags}"))), None);
        }
    }
}

/// ARM addresses the arrays from one anchor, so RTL gives `pool` less alignment than GIMPLE's own allocation has.
#[test]
fn a_dependence_on_the_alignment_of_a_global_is_not_refuted() {
    if has_gcc("arm-linux-gnueabihf-gcc-12") {
        let source = "char tag[3], pool[64]; \
            void f(int n) { tag[n & 1] = 1; while (n-- & 3) pool[(-(unsigned) pool & 7) + (n & 3)] = n; }";
        assert_eq!(find_refutation(&compile_text(source, "arm-linux-gnueabihf-gcc-12 -Os")), None);
    }
}
