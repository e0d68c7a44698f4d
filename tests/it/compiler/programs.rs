//! The programs in `fixtures/programs`, whose `.out` files hold what GCC's executables print.

use std::fs;
use std::path::Path;

use itertools::Itertools;

use super::harness::compile;
use crate::support::{assert_all, find_files, get_fixture_path, run_dumpview};

fn check_program(source: &Path, level: &str) -> Result<(), String> {
    let [program, expected] =
        [source.to_owned(), source.with_extension("out")].map(|path| fs::read_to_string(path).unwrap());
    let run = run_dumpview(compile(&program, None, level), "run out -f main --json");
    let format_pass = |pass: &serde_json::Value| {
        let [output, result] = ["output", "result"].map(|field| pass[field].as_str().unwrap_or_default());
        format!("{output}[exit {result}]\n")
    };
    let passes = run.parse_json();
    match passes.len() >= 7 && passes.iter().all(|pass| format_pass(pass) == expected) {
        true => Ok(()),
        false => Err(format!("{} at {level} should print:\n{expected}{}{}", source.display(), run.stdout, run.stderr)),
    }
}

#[test]
fn programs_print_what_gcc_prints_at_every_pass() {
    let sources = find_files(&get_fixture_path("programs"), ".c");
    assert_all(sources.iter().cartesian_product(["-O0", "-O2"]).map(|(source, level)| check_program(source, level)));
}

/// Returns the kind and operation of each finding.
fn list_findings(program: &str) -> Vec<String> {
    let findings = run_dumpview(compile(program, None, "-O2"), "explain out --json").parse_json();
    findings
        .iter()
        .map(|finding| ["kind", "op"].map(|field| finding[field].as_str().unwrap_or_default()).join(" "))
        .collect()
}

#[test]
fn member_accesses_are_explained_as_extensions_and_carry_sequences() {
    let record = "struct s { signed char narrow; unsigned short half; long long wide; int bits : 5; };";
    for (body, expected) in [
        ("return p->narrow;", "conversion sext"),
        ("return p->half;", "conversion zext"),
        ("return p->bits;", "conversion sext"),
        ("p->wide += n; return 0;", "split plus"),
    ] {
        assert_eq!(
            list_findings(&format!("{record} int f(struct s *p, long long n) {{ {body} }}")),
            [expected],
            "{body}"
        );
    }
}
