//! `run` and `check` on dumps with an injected fault.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use crate::support::{copy_fixture, find_files, has_gcc, run_dumpview};

fn replace_in_dump(directory: &Path, pass: &str, pattern: &str, replacement: &str) {
    let file = &find_files(directory, pass)[0];
    let text = fs::read_to_string(file).unwrap();
    assert!(text.contains(pattern));
    fs::write(file, text.replacen(pattern, replacement, 1)).unwrap();
}

#[test]
fn run_reports_the_pass_that_inverts_the_carry() {
    let copy = copy_fixture("evaluate/rtl");
    replace_in_dump(copy.path(), ".split2", "(ltu:SI", "(geu:SI");
    let output = run_dumpview(&copy, "run . -f add 0xffffffff 1 --json");
    assert_eq!(output.exit_code, Some(1));
    assert!(output.stderr.contains("the first pass that differs is split2: 0, instead of 4294967296"), "{output:?}");
}

#[test]
fn run_stops_at_an_unparsed_statement() {
    let copy = copy_fixture("evaluate/rtl");
    replace_in_dump(copy.path(), ".optimized", " + ", " + + ");
    let results = run_dumpview(&copy, "run . -f add 1 2 --json").parse_json();
    assert!(results[0]["stopped"].as_str().unwrap().contains("does not parse"));
    assert_eq!(results[1]["result"], "3");
}

#[test]
fn run_exits_3_if_a_pass_is_not_evaluated() {
    let copy = copy_fixture("evaluate/rtl");
    assert_eq!(run_dumpview(&copy, "run . -f add 1 2").exit_code, Some(0));
    replace_in_dump(copy.path(), ".optimized", " + ", " + + ");
    for arguments in ["run . -f add 1 2", "run . -f add -p optimized 1 2"] {
        let output = run_dumpview(&copy, arguments);
        assert_eq!(output.exit_code, Some(3), "{output:?}");
        assert!(output.stderr.contains("could not be evaluated") && !output.stderr.contains("agree"), "{output:?}");
    }
}

#[test]
fn run_exits_1_for_a_difference_even_if_another_pass_is_not_evaluated() {
    let copy = copy_fixture("evaluate/rtl");
    replace_in_dump(copy.path(), ".optimized", " + ", " + + ");
    replace_in_dump(copy.path(), ".split2", "(ltu:SI", "(geu:SI");
    assert_eq!(run_dumpview(&copy, "run . -f add 0xffffffff 1").exit_code, Some(1));
}

#[test]
fn check_reports_file_and_line_of_a_malformed_insn() {
    let copy = copy_fixture("evaluate/rtl");
    let baseline = run_dumpview(&copy, "check --json").parse_json().pop().unwrap();
    replace_in_dump(copy.path(), ".expand", "(plus:DI", "plus:DI");
    let text = fs::read_to_string(&find_files(copy.path(), ".expand")[0]).unwrap();
    let insn_start = text[..text.find(" plus:DI").unwrap()].rfind("\n(insn").unwrap();

    let output = run_dumpview(&copy, "check --json");
    let [diagnostic, statistics] = &output.parse_json()[..] else { panic!("{output:?}") };
    assert_eq!(diagnostic["dump"], "carry.c.253r.expand");
    assert_eq!(diagnostic["line"], text[..=insn_start].matches('\n').count() + 1);
    assert_eq!(
        (&statistics["insns"], &statistics["unparsed"], output.exit_code),
        (&baseline["insns"], &1.into(), Some(1))
    );
}

#[test]
fn a_global_spelled_like_an_ssa_name_blames_no_pass() {
    if !has_gcc("gcc-12") {
        return;
    }
    let directory = TempDir::new().unwrap();
    let source = "int x_5 = 41;\nint swap(int x) { int old = x_5; x_5 = 7; return old * 2 + x; }\n";
    fs::write(directory.path().join("a.c"), source).unwrap();
    let results = run_dumpview(&directory, "run a.c --cc gcc-12 -f swap --json 1").parse_json();
    assert!(results.iter().any(|row| row["result"] == "83"));
    assert!(results.iter().all(|row| row["result"] == "83" || row["result"].is_null()), "{results:?}");
}
