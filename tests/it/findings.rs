//! Fault injection into real dumps, recognition across dump formats, and execution traces.

use std::fs;
use std::process::Command;

use dumpview::findings::{ExecutionTrace, Kind};
use dumpview::session::Session;
use itertools::Itertools;
use serde_json::Value;
use tempfile::TempDir;

use crate::support::{copy_fixture, find_files, get_fixture_path, has_gcc, run_dumpview};

/// Returns the findings of `function` after replacing the first `from` in its section of the dump with `to`.
fn explain_with_fault(target: &str, pass: &str, function: &str, from: &str, to: &str) -> Vec<Value> {
    let directory = copy_fixture(&format!("findings/{target}"));
    let dump = &find_files(directory.path(), pass)[0];
    let text = fs::read_to_string(dump).unwrap();
    let (before, section) = text.split_at(text.find(&format!(";; Function {function} ")).unwrap());
    assert!(section.split("\n;; Function").next().unwrap().contains(from), "{target}: {function} has no `{from}`");
    fs::write(dump, format!("{before}{}", section.replacen(from, to, 1))).unwrap();
    run_dumpview(directory.path(), &format!("explain . -f {function} --json")).parse_json()
}

/// Returns the inputs, the expected result and the actual result of the first refuted finding.
fn parse_counterexample(findings: &[Value]) -> (Vec<i128>, i128, i128) {
    let refuted = findings.iter().find(|finding| finding["check"] == "refuted");
    let example = &refuted.unwrap_or_else(|| panic!("nothing is refuted in {findings:#?}"))["counterexample"];
    let number = |value: &Value| value.as_str().unwrap().parse().unwrap();
    let inputs = example["inputs"].as_array().unwrap().iter().map(number).collect();
    (inputs, number(&example["expected"]), number(&example["actual"]))
}

#[test]
fn off_by_one_multiplier_is_refuted_with_valid_counterexample() {
    for target in ["i686", "arm", "x86-64"] {
        for multiplier in [0x2492_4924, 0x2492_4926] {
            let faulty_constant = format!("const_int {multiplier} ");
            let (inputs, expected, actual) = parse_counterexample(&explain_with_fault(
                target,
                "expand",
                "seventh",
                "const_int 613566757 ",
                &faulty_constant,
            ));
            let (n, high) = (inputs[0], (inputs[0] * multiplier) >> 32);
            assert_eq!((expected, actual), (n / 7, (high + ((n - high) >> 1)) >> 2));
            assert_ne!(expected, actual);
        }
    }
}

#[test]
fn wrong_shifts_and_fixups_are_refuted() {
    for (target, function, from, to) in [
        ("i686", "seventh", "(const_int 2 [0x2])", "(const_int 3 [0x3])"),
        ("powerpc", "seventh", "(minus:SI", "(plus:SI"),
        ("i686", "store_digit", "(const_int 2 [0x2])", "(const_int 1 [0x1])"),
        ("arm", "store_digit", "(ashiftrt:SI", "(lshiftrt:SI"),
        ("i686", "tenfold", "(const_int 2 [0x2])", "(const_int 3 [0x3])"),
    ] {
        let (_, expected, actual) = parse_counterexample(&explain_with_fault(target, "expand", function, from, to));
        assert_ne!(expected, actual);
    }
}

#[test]
fn inverted_carry_is_off_by_one_in_high_word() {
    for (target, pass, function, from, to) in [
        ("i686", "split2", "add", "(ltu:SI", "(geu:SI"),
        ("i686", "split2", "negate", "(ltu:SI", "(geu:SI"),
        ("arm", "expand", "add", "(ltu:SI", "(geu:SI"),
        ("arm", "expand", "negate", "(ltu:SI", "(geu:SI"),
        ("powerpc", "expand", "add", "(ltu:SI", "(geu:SI"),
    ] {
        let (_, expected, actual) = parse_counterexample(&explain_with_fault(target, pass, function, from, to));
        let error = (expected - actual).rem_euclid(1 << 64);
        assert!([1 << 32, (1 << 64) - (1 << 32)].contains(&error), "{target} {function}: {expected} and {actual}");
    }
}

#[test]
fn wrong_equal_note_does_not_refute_correct_insns() {
    let findings = explain_with_fault("arm", "expand", "seventh", "(const_int 7 [0x7])", "(const_int 9 [0x9])");
    assert_eq!(findings.len(), 1);
    assert_eq!((&findings[0]["divisor"], &findings[0]["check"]), (&"7".into(), &"proved".into()));
}

#[test]
fn unsupported_rtx_code_is_unchecked() {
    let findings = explain_with_fault("arm", "expand", "seventh", "(minus:SI", "(unheard_of:SI");
    assert_eq!(findings[0]["check"], "unchecked");
}

fn trace_first_finding(target: &str, function: &str, kind: Kind, inputs: Option<&[u128]>) -> ExecutionTrace {
    let session = Session::open(&[get_fixture_path(&format!("findings/{target}"))]).unwrap();
    let function = session.find_function(function).unwrap();
    let finding = session.detect_findings(&function).into_iter().find(|finding| finding.kind() == kind).unwrap();
    session.trace_finding(&function, &finding, inputs).unwrap()
}

#[test]
fn carry_is_set_only_on_low_word_overflow() {
    for target in ["i686", "arm", "powerpc"] {
        for (inputs, carries, sum) in [(None, true, "4294967296"), (Some(&[5, 6][..]), false, "11")] {
            let trace = trace_first_finding(target, "add", Kind::Split, inputs);
            let carry_bits: Vec<_> = trace.steps.iter().map(|step| (step.carry_out, step.carry_in)).collect();
            assert_eq!(carry_bits, [(Some(carries), None), (None, Some(carries))], "{target}");
            assert_eq!(trace.outcome, format!("The result is {sum}, as expected."));
        }
    }
}

#[test]
fn inverted_borrow_flag_is_normalized() {
    for target in ["i686", "powerpc"] {
        for (input, borrows) in [(1, true), (1 << 32, false)] {
            let trace = trace_first_finding(target, "negate", Kind::Split, Some(&[input]));
            assert_eq!(trace.steps[0].carry_out, Some(borrows), "{target}");
        }
    }
}

#[test]
fn extension_trace_marks_filled_bits() {
    let trace = trace_first_finding("arm", "narrow", Kind::Conversion, Some(&[0x80]));
    let [loaded, result] = [0, 1].map(|step| &trace.steps[step].writes[0]);
    assert_eq!((loaded.pattern, result.pattern, result.marked_bits), (0xffff_ff80, 0xffff_ff80, 0xffff_ff00));
}

/// Compiles `source` with the tree dump modifiers `modifiers`, and returns its findings.
fn explain_source(compiler: &str, source: &str, modifiers: &str) -> Vec<Value> {
    run_dumpview(compile_source(compiler, source, modifiers).path(), "explain . --json").parse_json()
}

fn compile_source(compiler: &str, source: &str, modifiers: &str) -> TempDir {
    let directory = TempDir::new().unwrap();
    fs::write(directory.path().join("a.c"), source).unwrap();
    let tree_dumps = ["original", "gimple", "ssa", "optimized"].map(|pass| format!("-fdump-tree-{pass}{modifiers}"));
    let mut command = Command::new(compiler);
    command.current_dir(directory.path()).args(["-O2", "-S", "-fdump-rtl-expand", "a.c"]).args(tree_dumps);
    assert!(command.status().unwrap().success());
    directory
}

#[test]
fn quotient_of_a_remainder_is_labelled_after_the_final_shift() {
    if !has_gcc("i686-linux-gnu-gcc-12") {
        return;
    }
    let source = "unsigned f(unsigned a) { return a % 7; }\n";
    let directory = compile_source("i686-linux-gnu-gcc-12", source, "-lineno");
    let text = run_dumpview(directory.path(), "explain . --all").expect_success();
    let [quotient] = text.lines().filter(|line| line.ends_with(": the quotient")).collect_array().expect(&text);
    assert!(quotient.contains(">>u 2"), "{text}");
}

#[test]
fn statements_of_one_macro_each_get_their_own_division() {
    if !has_gcc("gcc-12") {
        return;
    }
    let divisors = [7, 10, 7, 3, 10, 7];
    let statements =
        divisors.iter().enumerate().map(|(index, divisor)| format!("p[{index}] = q[{index}] / {divisor};"));
    let source = format!("#define ALL {}\nvoid f(unsigned *p, unsigned *q) {{ ALL }}\n", statements.format(" "));
    for modifiers in ["", "-lineno-uid-blocks"] {
        let mut findings = explain_source("gcc-12", &source, modifiers);
        assert!(findings.iter().all(|finding| finding["check"] == "proved"), "{findings:#?}");
        let get_line = |finding: &Value, level: &str| {
            let sites = finding["sites"].as_array().unwrap();
            sites.iter().find(|site| site["level"] == level).unwrap()["line"].as_u64().unwrap()
        };
        findings.sort_by_key(|finding| get_line(finding, "gimple"));
        assert!(findings.is_sorted_by_key(|finding| get_line(finding, "rtl")), "{findings:#?}");
        let actual = findings.iter().map(|finding| finding["divisor"].as_str().unwrap().parse::<i32>().unwrap());
        assert_eq!(actual.collect_vec(), divisors);
    }
}

#[test]
fn uid_suffixes_do_not_change_summaries() {
    if !has_gcc("gcc-12") {
        return;
    }
    let source =
        "typedef signed char small;\nlong f(small a, unsigned b) { int k = 6; return (long)a + b / 10 + k * 7; }\n";
    let [plain, with_uids] = ["-lineno", "-lineno-uid-blocks"].map(|modifiers| {
        let findings = explain_source("gcc-12", source, modifiers);
        findings.iter().map(|finding| finding["summary"].as_str().unwrap().to_owned()).collect_vec()
    });
    assert!(plain.iter().any(|summary| summary.contains("from small to long int")), "{plain:#?}");
    assert_eq!(with_uids, plain);
}

#[test]
fn libcall_symbol_is_that_of_the_call_insn() {
    if !has_gcc("riscv64-linux-gnu-gcc-12") {
        return;
    }
    let source = "#define BOTH(a, b) ((long double)(a) + (long double)(b))\nlong double f(int a, long b) { return BOTH(a, b); }\n";
    let findings = explain_source("riscv64-linux-gnu-gcc-12", source, "-lineno");
    let summaries =
        findings.iter().filter(|finding| finding["method"] == "libcall").map(|it| it["summary"].as_str().unwrap());
    let [from_int, from_long] = summaries.collect_array().unwrap();
    assert!(from_int.contains("from int") && from_int.contains("__floatsitf"), "{from_int}");
    assert!(from_long.contains("from long") && from_long.contains("__floatditf"), "{from_long}");
}

#[test]
fn user_function_with_reserved_name_is_not_a_libcall() {
    if !has_gcc("riscv64-linux-gnu-gcc-12") {
        return;
    }
    let source = "extern int __scale(int);\nlong double f(int a) { return __scale(a); }\n";
    let findings = explain_source("riscv64-linux-gnu-gcc-12", source, "");
    let conversion = findings.iter().find(|finding| finding["op"] == "float").unwrap();
    assert!(conversion["summary"].as_str().unwrap().contains("__floatsitf"), "{conversion}");
}
