//! Correct code is proved or tested, and never refuted.

use itertools::Itertools;
use rayon::prelude::*;
use serde_json::Value;

use super::generator::generate_functions;
use super::{COMPILERS, compile_text, get_program_name, read_count, verify_all};
use crate::support::{get_fixture_path, has_gcc, run_dumpview};

fn for_each_compiler(check: impl Fn(&str) + Sync) {
    COMPILERS.into_par_iter().filter(|compiler| has_gcc(get_program_name(compiler))).for_each(&check);
}

/// Each function's name starts with its verdict.
fn assert_named_verdicts(verdicts: &[Value]) {
    let is_as_named = |it: &&Value| it["function"].as_str().unwrap().starts_with(it["check"].as_str().unwrap());
    assert!(
        verdicts.len() > 10 && verdicts.iter().all(|it| is_as_named(&it)),
        "{}",
        verdicts.iter().filter(|it| !is_as_named(it)).join("\n")
    );
}

/// `PROVED_FUNCTIONS=200` gives the figure in the manual.
#[test]
fn nine_of_ten_generated_functions_are_proved() {
    let functions = generate_functions(1, read_count("PROVED_FUNCTIONS", 10));
    for_each_compiler(|compiler| {
        let verdicts = verify_all(&compile_text(&functions.concat(), &format!("{compiler} -O2")));
        let counts = verdicts.iter().counts_by(|verdict| verdict["check"].as_str().unwrap());
        println!("{compiler}: {counts:?}");
        assert_eq!(counts["proved"] + counts.get("tested").unwrap_or(&0), functions.len(), "{compiler}: {counts:?}");
        assert!(10 * counts["proved"] >= 9 * functions.len(), "{compiler}: {counts:?}");
    });
}

#[test]
fn memory_calls_and_undefined_inputs_give_the_verdict_in_each_name() {
    let source = std::fs::read_to_string(get_fixture_path("verify/named_verdicts.c")).unwrap();
    for_each_compiler(|compiler| {
        assert_named_verdicts(&verify_all(&compile_text(&source, &format!("{compiler} -O2"))))
    });
}

#[test]
fn main_is_run_and_the_other_functions_are_checked_for_all_inputs() {
    let directory = tempfile::TempDir::new().unwrap();
    let source = "long long add(long long a, long long b) { return a + b; }\nint main(void) { return add(1, 2); }\n";
    std::fs::write(directory.path().join("a.c"), source).unwrap();
    let list_verdicts = |arguments: &str| {
        let verdicts = run_dumpview(&directory, &format!("verify a.c --json {arguments}")).parse_json();
        verdicts.iter().map(|it| format!("{} {} {}", it["function"], it["check"], it["result"])).collect_vec()
    };
    assert_eq!(list_verdicts(""), [r#""main" "tested" "3""#, r#""add" "proved" null"#]);
    assert_eq!(list_verdicts("--expect 3"), [r#""main" "tested" "3""#]);
}

#[test]
fn the_parts_of_split_methods_and_templates_are_followed() {
    if has_gcc("g++-12") {
        let output = run_dumpview(get_fixture_path("verify"), "verify split_methods.cc --cc g++-12 --json");
        let verdicts = output.parse_json();
        assert!(verdicts.len() > 3 && verdicts.iter().all(|it| it["check"] == "tested"), "{verdicts:?}");
    }
}

#[test]
fn an_unused_inline_function_gets_no_verdict() {
    if has_gcc("gcc-12") {
        let directory = compile_text("static inline int unused(int x) { return x; }", "gcc-12 -O2");
        let output = run_dumpview(&directory, "verify out");
        assert!(output.stdout.is_empty() && output.stderr.contains("no function"), "{}", output.stderr);
    }
}
