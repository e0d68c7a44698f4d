//! A command on a source file compiles for only the dumps that it reads, and prints what a complete compilation gives.

use std::fs;

use dumpview::session::Session;
use tempfile::TempDir;

use crate::driving::write_files;
use crate::support::{copy_tree, get_fixture_path, has_gcc, run_dumpview};

/// Logs its arguments, one run on each line.
const LOGGING_COMPILER: &str = "echo \"$@\" >> log\nexec gcc-12 \"$@\"\n";

/// Asserts that each of `commands` prints the same for the source `text` as for all of its dumps.
fn assert_same_output(text: &str, flags: &str, commands: &[&str]) {
    let directory = TempDir::new().unwrap();
    write_files(&directory, &[("a.c", text)]);
    run_dumpview(&directory, &format!("compile a.c -o out --cc 'gcc-12 -w {flags}'")).expect_success();
    let mut has_output = false;
    for command in commands {
        let [expected, actual] = ["out".to_owned(), format!("a.c --cc 'gcc-12 -w {flags}'")]
            .map(|input| run_dumpview(&directory, &format!("{command} {input}")));
        has_output |= !expected.stdout.is_empty();
        assert_eq!((actual.stdout, actual.stderr), (expected.stdout, expected.stderr), "{command}");
    }
    assert!(has_output);
}

#[test]
fn each_kind_of_finding_requests_what_it_reads() {
    if !has_gcc("gcc-12") {
        return;
    }
    let commands = ["libcall", "loop", "inline", "trap", "spill"].map(|kind| format!("explain --json --kind {kind}"));
    for name in ["assumptions.c", "libcalls.c", "loops.c", "spills.c"] {
        let text = fs::read_to_string(get_fixture_path("decisions/cases").join(name)).unwrap();
        assert_same_output(&text, "-O3", &commands.each_ref().map(String::as_str));
    }
}

#[test]
fn call_from_an_unrequested_pass_is_attributed_to_that_pass() {
    if has_gcc("gcc-12") {
        // The `strlen` pass turns the copy into `memcpy`.
        let text =
            "#include <string.h>\nsize_t copy(char *a, char *b) { size_t n = strlen(b); strcpy(a, b); return n; }\n";
        assert_same_output(text, "-O2", &["explain --json --kind libcall"]);
    }
}

#[test]
fn commands_for_one_pass_resolve_names_as_with_every_dump() {
    if has_gcc("gcc-12") {
        let text = "int sum(int *p, int n) { int s = 0; while (n--) s += *p++ / 3; return s; }\n";
        let commands = [
            "functions",
            "show -f sum -p ccp1 --diff",
            "show -f sum -p combine --diff",
            "show -f sum -p pre",
            "show -f sum -p combin",
            "cfg -f sum -p rtl:pre",
            "grep mult -p expand",
            "grep mult -p expand --summary",
        ];
        assert_same_output(text, "-O2", &commands);
    }
}

#[test]
fn pass_without_its_own_option_is_dumped_with_the_others() {
    if has_gcc("gcc-12") {
        let directory = TempDir::new().unwrap();
        let compiler = "case \"$*\" in *-fdump-rtl-peephole2*) echo \"unrecognized option $*\" >&2; exit 1;; esac\nexec gcc-12 \"$@\"\n";
        write_files(&directory, &[("cc", compiler), ("a.c", "int seven(void) { return 7; }")]);
        assert!(
            run_dumpview(&directory, "show a.c -f seven -p peephole2 --cc 'sh cc'").expect_success().contains("= 7")
        );
    }
}

#[test]
fn probes_run_once_and_each_source_is_compiled_once() {
    if !has_gcc("gcc-12") {
        return;
    }
    let directory = TempDir::new().unwrap();
    write_files(&directory, &[("cc", LOGGING_COMPILER), ("a.c", "int a(void) { return 1; }"), ("b.c", "void b() {}")]);
    run_dumpview(&directory, "functions a.c b.c --cc 'sh cc'").expect_success();
    let log = fs::read_to_string(directory.path().join("log")).unwrap();
    let count_runs = |text: &str| log.lines().filter(|line| line.contains(text)).count();
    let counts = [" a.c", " b.c", "-fdump-passes", "-dumpmachine", "-fdump-tree-all"].map(count_runs);
    assert_eq!(counts, [1, 1, 1, 1, 0], "{log}");
}

#[test]
fn lazily_opened_unit_is_the_one_that_a_scan_finds() {
    let directory = TempDir::new().unwrap();
    for (fixture, path) in [("arm", "CMakeFiles/CompilerIdC"), ("spill", "lib/deep"), ("i686", "lib.d"), ("arm", "src")]
    {
        copy_tree(&get_fixture_path("screens").join(fixture), &directory.path().join(path));
    }
    let scanned = Session::open(&[directory.path()]).unwrap();
    let list_names = |session: &Session| session.units().iter().map(|it| it.name().to_owned()).collect::<Vec<_>>();
    for (function, expected_unit) in [(None, "lib.d/gauge.c"), (Some("src/gauge.c:add"), "src/gauge.c")] {
        let session = Session::open_lazily(directory.path(), function).unwrap();
        let unit = session.first_unit().unwrap();
        assert_eq!(unit.name(), expected_unit);
        assert_eq!(list_names(&session), list_names(&scanned));
        assert!(session.units().contains(unit));
    }
    for function in ["add", "src/gauge.c:missing", "lib/../src/gauge.c:add"] {
        assert!(Session::open_lazily(directory.path(), Some(function)).is_none(), "{function}");
    }
}
