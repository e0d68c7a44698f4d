//! `diff` on pairs of builds that differ in one respect, or only in respects that must be ignored.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{CommandOutput, has_gcc, run_dumpview};

const HOST_GCC: &str = "gcc-12";
/// The cross compilers use section anchors, literal pools and other directives than the host's.
const COMPILERS: [&str; 3] = [HOST_GCC, "arm-linux-gnueabihf-gcc-12", "powerpc-linux-gnu-gcc-12"];

const PROGRAM: &str = r#"
static const int table[4] = {1, 2, 3, 9};
const char *message = "first";
char buffer[100];
__attribute__((section(".registers"), aligned(32))) int control = 4;
__attribute__((section(".status"))) int status = 8;
__attribute__((weak)) int fallback = 2;
void print(const char *, double);
int get_entry(int i) { static int count = 5; return table[i] + count++; }
__attribute__((constructor)) void start(void) { print("hello", 2.5); }
int lookup(int i) { switch (i) { case 0: return 11; case 1: return 7; case 2: return 19; case 3: return 77; } return 0; }
int spin(int i) { retry: __asm__ volatile ("" : "+r" (i)); if (i--) goto retry; return i; }
"#;

/// Two build directories, `a` and `b`.
struct Builds(TempDir);

impl Builds {
    fn new() -> Builds {
        Builds(TempDir::new().unwrap())
    }

    /// Compiles `source` as `path`, whose absolute form ends up in the dumps.
    fn compile(&self, compiler: &str, path: &str, source: &str, flags: &str) -> &Builds {
        let path = self.0.path().join(path);
        let directory = path.parent().unwrap();
        fs::create_dir_all(directory).unwrap();
        fs::write(&path, source).unwrap();
        let status =
            Command::new(compiler).arg("-O2").args(flags.split(' ')).arg(&path).current_dir(directory).status();
        assert!(status.unwrap().success(), "{compiler} {flags}");
        self
    }

    fn diff(&self, arguments: &str) -> CommandOutput {
        run_dumpview(self.0.path(), &format!("diff a b --json {arguments}"))
    }

    /// Returns the values of `fields` in each row, after checking that the builds differ.
    #[track_caller]
    fn list_differences(&self, fields: &[&str]) -> Value {
        let output = self.diff("");
        assert_eq!(output.exit_code, Some(1), "{output:#?}");
        output
            .parse_json()
            .iter()
            .map(|row| fields.iter().map(|&field| row[field].clone()).collect::<Value>())
            .collect()
    }
}

#[test]
fn each_kind_of_data_difference_names_its_symbol() {
    let cases = [
        ("3, 9}", "3, 8}", json!([null, "table", "contents"])),
        ("\"first\"", "\"final\"", json!([null, "message", "contents"])),
        ("count = 5", "count = 6", json!([null, "count.0", "contents"])),
        ("int status = 8", "int status = 9", json!([null, "status", "contents"])),
        ("__attribute__((weak))", "", json!([null, "fallback", "attributes"])),
        ("char buffer", "__attribute__((visibility(\"hidden\"))) char buffer", json!([null, "buffer", "attributes"])),
        ("buffer[100]", "buffer[104]", json!([null, "buffer", "size"])),
        ("aligned(32)", "aligned(64)", json!([null, "control", "alignment"])),
        ("int spin", "__attribute__((section(\".fast\"))) int spin", json!(["spin", "spin", "section"])),
        ("int spin", "__attribute__((aligned(128))) int spin", json!(["spin", "spin", "alignment"])),
        ("__attribute__((constructor))", "", json!([null, ".init_array", null])),
    ];
    for compiler in COMPILERS.into_iter().filter(|compiler| has_gcc(compiler)) {
        let builds = Builds::new();
        builds.compile(compiler, "a/x.c", PROGRAM, "-S -fdump-rtl-final");
        for (old, new, expected) in &cases {
            builds.compile(compiler, "b/x.c", &PROGRAM.replace(old, new), "-S -fdump-rtl-final");
            let rows = builds.list_differences(&["function", "symbol", "property"]);
            assert!(rows.as_array().unwrap().contains(expected), "{compiler}, `{old}`: {rows}");
        }
    }
}

#[test]
fn constants_that_rtl_only_references_are_compared() {
    if !has_gcc(HOST_GCC) {
        return;
    }
    let builds = Builds::new();
    builds.compile(HOST_GCC, "a/x.c", PROGRAM, "-S -fdump-rtl-final");
    for (old, new, prefix) in [("hello", "howdy", ".LC"), ("2.5", "2.7", ".LC"), ("return 77", "return 78", "CSWTCH.")]
    {
        builds.compile(HOST_GCC, "b/x.c", &PROGRAM.replace(old, new), "-S -fdump-rtl-final");
        let rows = builds.list_differences(&["function", "symbol"]);
        assert!(rows[0][0].is_null() && rows[0][1].as_str().unwrap().starts_with(prefix), "`{old}`: {rows}");
    }
}

#[test]
fn paths_numbering_comments_and_debug_information_are_ignored() {
    let renumbered = format!("\n\ntypedef int unused; int declared(int, int);\n{PROGRAM}");
    for compiler in COMPILERS.into_iter().filter(|compiler| has_gcc(compiler)) {
        let detailed = "-S -g -dp -fverbose-asm -fdump-tree-all-lineno-uid-blocks -fdump-rtl-final-blocks";
        let builds = Builds::new();
        builds.compile(compiler, "a/x.c", PROGRAM, "-S -fdump-tree-cfg -fdump-tree-optimized -fdump-rtl-final");
        assert_eq!(builds.compile(compiler, "b/y.c", &renumbered, detailed).diff("").expect_success(), "");
    }
}

#[test]
fn a_new_function_does_not_implicate_those_whose_labels_it_shifts() {
    if !has_gcc(HOST_GCC) {
        return;
    }
    let extended = format!("int puts(const char *); void greet(int n) {{ while (n--) puts(\"hi\"); }}\n{PROGRAM}");
    let builds = Builds::new();
    builds.compile(HOST_GCC, "a/x.c", PROGRAM, "-S -fdump-rtl-final");
    builds.compile(HOST_GCC, "b/x.c", &extended, "-S -fdump-rtl-final");
    assert_eq!(builds.list_differences(&["function", "only_in"]), json!([["greet", "b"]]));
}

#[test]
fn order_counts_in_a_named_section_only() {
    if !has_gcc(HOST_GCC) {
        return;
    }
    for (attribute, expected_status) in [("__attribute__((section(\".table\")))", 1), ("", 0)] {
        let [first, second] = ["first", "second"].map(|name| format!("{attribute} int {name} = 1;\n"));
        let builds = Builds::new();
        builds.compile(HOST_GCC, "a/x.c", &format!("{first}{second}void f(void) {{}}"), "-S -fdump-rtl-final");
        builds.compile(HOST_GCC, "b/x.c", &format!("{second}{first}void f(void) {{}}"), "-S -fdump-rtl-final");
        assert_eq!(builds.diff("").exit_code, Some(expected_status), "`{attribute}`");
    }
}

#[test]
fn one_function_is_compared_with_the_data_that_it_reaches() {
    if !has_gcc(HOST_GCC) {
        return;
    }
    for flags in ["-S -fdump-tree-optimized", "-c -fdump-tree-optimized"] {
        let builds = Builds::new();
        builds.compile(HOST_GCC, "a/x.c", PROGRAM, flags);
        builds.compile(HOST_GCC, "b/x.c", &PROGRAM.replace("3, 9}", "3, 8}"), flags);
        assert_eq!(builds.diff("-f get_entry").parse_json()[0]["symbol"], "table", "{flags}");
        builds.diff("-f spin").expect_success();
    }
}

#[test]
fn object_files_stand_in_for_missing_assembly() {
    if !has_gcc(HOST_GCC) {
        return;
    }
    let builds = Builds::new();
    builds.compile(HOST_GCC, "a/x.c", PROGRAM, "-c -fdump-tree-optimized");
    builds.compile(HOST_GCC, "b/x.c", PROGRAM, "-c -g -fdump-tree-optimized").diff("").expect_success();
    builds.compile(HOST_GCC, "b/x.c", &PROGRAM.replace("3, 9}", "3, 8}"), "-c -fdump-tree-optimized");
    assert_eq!(builds.list_differences(&["function", "symbol", "pass"]), json!([[null, "table", "object"]]));
    // These flags change nothing before RTL.
    builds.compile(
        HOST_GCC,
        "b/x.c",
        PROGRAM,
        "-c -fdump-tree-optimized -fno-omit-frame-pointer -mtune=k8 -fcf-protection",
    );
    assert_eq!(builds.diff("").exit_code, Some(1));
}

#[test]
fn object_files_differ_in_constructor_priority_and_common_alignment() {
    if !has_gcc(HOST_GCC) {
        return;
    }
    for template in [
        "__attribute__((constructor(N))) void f(void) { __asm__(\"nop\"); }",
        "int u __attribute__((aligned(N))); void f(void) {}",
    ] {
        let builds = Builds::new();
        for (path, number) in [("a/x.c", "128"), ("b/x.c", "256")] {
            builds.compile(HOST_GCC, path, &template.replace('N', number), "-c -fcommon -fdump-rtl-final");
        }
        assert_eq!(builds.diff("").exit_code, Some(1), "{template}");
    }
}

#[test]
fn builds_without_assembly_or_objects_are_never_called_the_same() {
    if !has_gcc(HOST_GCC) {
        return;
    }
    let builds = Builds::new();
    for (build, source) in [("a", PROGRAM), ("b", &PROGRAM.replace("3, 9}", "3, 8}"))] {
        builds.compile(HOST_GCC, &format!("{build}/x.c"), source, "-c -fdump-tree-optimized");
        fs::remove_file(builds.0.path().join(build).join("x.o")).unwrap();
    }
    let output = builds.diff("");
    assert_eq!(output.exit_code, Some(3), "{output:#?}");
    assert!(output.stderr.contains("data and sections of x.c could not be compared"), "{output:#?}");
}

#[test]
fn a_unit_without_functions_is_compared() {
    if !has_gcc(HOST_GCC) {
        return;
    }
    let (builds, flags) = (Builds::new(), "-S -fdump-tree-all");
    builds.compile(HOST_GCC, "a/x.c", "void f(void) {}", flags).compile(HOST_GCC, "b/x.c", "void f(void) {}", flags);
    builds.compile(HOST_GCC, "b/font.c", "char font[] = {1, 2};", flags);
    assert_eq!(builds.list_differences(&["unit", "symbol", "only_in"]), json!([["font.c", "font", "b"]]));
    builds.compile(HOST_GCC, "a/font.c", "char font[] = {1, 3};", flags);
    assert_eq!(builds.list_differences(&["unit", "symbol", "only_in"]), json!([["font.c", "font", null]]));
}

#[test]
fn globals_with_a_numeric_suffix_are_distinct() {
    if !has_gcc(HOST_GCC) {
        return;
    }
    let builds = Builds::new();
    for (path, name) in [("a/x.c", "UART_1"), ("b/x.c", "UART_2")] {
        let source = format!("extern int {name}; void enable(void) {{ {name} = 1; }}");
        builds.compile(HOST_GCC, path, &source, "-c -fdump-tree-optimized");
    }
    assert_eq!(builds.list_differences(&["function", "pass"]), json!([["enable", "optimized"]]));
}

#[test]
fn variables_spelled_like_labels_are_distinct() {
    if !has_gcc(HOST_GCC) {
        return;
    }
    for expression in ["__builtin_abs(NAME)", "NAME < 3 ? NAME : 3"] {
        let builds = Builds::new();
        for (path, name) in [("a/x.c", "L1"), ("b/x.c", "L2")] {
            let source = format!("extern int L1, L2; int get(void) {{ return {}; }}", expression.replace("NAME", name));
            builds.compile(HOST_GCC, path, &source, "-c -fdump-tree-original");
        }
        assert_eq!(builds.list_differences(&["function", "pass"]), json!([["get", "original"]]));
    }
}

#[test]
fn builtin_compiler_builds_differ_in_a_table() {
    let builds = Builds::new();
    for (build, last) in [("a", 4), ("b", 9)] {
        let source = format!("static const int table[2] = {{1, {last}}}; int get(int i) {{ return table[i]; }}");
        fs::write(builds.0.path().join("x.c"), source).unwrap();
        run_dumpview(builds.0.path(), &format!("compile x.c -o {build}")).expect_success();
    }
    assert_eq!(builds.list_differences(&["function", "symbol"]), json!([[null, "table"]]));
}

#[test]
fn code_after_a_long_log_is_compared_and_checked() {
    let builds = Builds::new();
    let write_dump = |build: &str, logged_value: u32, pattern: &str| {
        let format_chain = |pattern: &str| {
            format!("(note 1 0 2 NOTE_INSN_DELETED)\n(insn 2 1 0 2 (set (reg:SI 90) {pattern}) -1\n     (nil))\n")
        };
        let logged_chain = format_chain(&format!("(const_int {logged_value})"));
        let log = format!("{};;\n", ";; live in 6 [bp] 7 [sp]".repeat(10)).repeat(20_000);
        let text = format!(";; Function f (f, funcdef_no=0)\n{logged_chain}{log}{}", format_chain(pattern));
        fs::create_dir_all(builds.0.path().join(build)).unwrap();
        fs::write(builds.0.path().join(build).join("t.c.253r.expand"), text).unwrap();
    };
    write_dump("a", 1, "(const_int 5)");
    write_dump("b", 2, "(const_int 5)");
    assert!(builds.diff("").parse_json().is_empty());
    write_dump("b", 1, "(plus:SI (const_int 5))");
    assert_eq!(builds.diff("").parse_json()[0]["function"], "f");
    // The header, three lines of the first chain, the log and a note precede the malformed insn.
    let report = run_dumpview(builds.0.path(), "check b");
    assert!((report.stdout + &report.stderr).contains(":20006"));
}
