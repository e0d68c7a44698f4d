//! The fold detector on dumps from the installed GCC.

use std::fs;
use std::process::Command;

use itertools::Itertools;
use serde_json::Value;
use tempfile::TempDir;

use crate::support::{has_gcc, run_command, run_dumpview};

/// Compiles `program` with `-fdump-tree-all` followed by `modifiers`, and returns its fold findings.
fn detect_folds(program: &str, modifiers: &str) -> Vec<Value> {
    let directory = TempDir::new().unwrap();
    fs::write(directory.path().join("a.c"), program).unwrap();
    let mut gcc = Command::new("gcc");
    gcc.current_dir(&directory).args(["-O2", "-S", "a.c", &format!("-fdump-tree-all{modifiers}")]);
    run_command(gcc, b"").expect_success();
    run_dumpview(&directory, "explain . --kind fold --json").parse_json()
}

fn collect_values(folds: &[Value]) -> Vec<i64> {
    folds.iter().map(|fold| fold["value"].as_str().unwrap().parse().unwrap()).sorted().collect()
}

#[test]
fn uid_suffixes_and_block_comments_do_not_change_summaries() {
    if !has_gcc("gcc") {
        return;
    }
    let program = "typedef signed char s8;
        static int scale(int a, int b) { return a * b; }
        int inlined(int x) { return x ^ scale(5, 9); }
        int narrowed(int x) { int k = 300; s8 c = k; return x ^ c; }
        int counted(int x) { int k = 255; return x ^ __builtin_popcount(k); }
        int negated(int x) { int k = -9; return x ^ (k < 0 ? -k : k); }";
    let [plain, annotated] =
        ["-details-lineno", "-details-lineno-uid-blocks"].map(|modifiers| detect_folds(program, modifiers));
    assert_eq!(collect_values(&annotated), [8, 9, 44, 45]);
    let collect_summaries = |folds: &[Value]| folds.iter().map(|fold| fold["summary"].clone()).collect_vec();
    assert_eq!(collect_summaries(&annotated), collect_summaries(&plain));
}

#[test]
fn a_long_chain_of_constants_is_evaluated_without_a_log() {
    if !has_gcc("gcc") {
        return;
    }
    let definitions = (1..=300).map(|index| format!("int k{index} = k{} + 1;\n", index - 1)).join("");
    let program = format!("int f(int x) {{\nint k0 = 0;\n{definitions}return x ^ k300;\n}}\n");
    assert_eq!(collect_values(&detect_folds(&program, "-lineno")), (1..=300).collect_vec());
}

#[test]
fn a_store_to_a_global_with_a_numeric_suffix_is_not_a_definition() {
    if !has_gcc("gcc") {
        return;
    }
    // The load yields 20, not the 7 that a definition of an SSA name `g_2` would imply.
    let program = "int g_2;\nvoid sink(void);
        int f(int x) { int *p = &g_2; g_2 = 7; sink(); *p = 20; int sum = g_2 + 1; return x ^ sum; }";
    assert_eq!(collect_values(&detect_folds(program, "-lineno")), [21]);
}

/// Returns the summary of each front-end fold in `program`, as the driver and as a plain `gcc` command compile it.
fn list_fold_summaries(program: &str, flags: &str) -> [Vec<String>; 2] {
    let directory = TempDir::new().unwrap();
    fs::write(directory.path().join("a.c"), program).unwrap();
    fs::write(directory.path().join("mode.h"), "#ifndef MODE_H\n#define MODE_H\n#define MODE 2\n#endif\n").unwrap();
    fs::create_dir(directory.path().join("plain")).unwrap();
    let mut gcc = Command::new("gcc");
    gcc.current_dir(&directory)
        .args("-O2 -S a.c -o plain/a.s -fdump-tree-all".split(' '))
        .args(flags.split_whitespace());
    run_command(gcc, b"").expect_success();
    run_dumpview(&directory, &format!("compile a.c -o driven --cc gcc -- -O2 {flags}")).expect_success();
    ["driven", "plain"].map(|build| {
        let folds = run_dumpview(&directory, &format!("explain {build} --kind fold --json")).parse_json();
        folds.iter().map(|fold| fold["summary"].as_str().unwrap().to_owned()).sorted().collect()
    })
}

#[test]
fn conditional_directives_select_definitions_and_statements() {
    if !has_gcc("gcc") {
        return;
    }
    let program = "#include <limits.h>\n#include \"mode.h\"
        #if MODE == 1\n#define SIZE 10\ntypedef char word;
        #elif defined MODE && UINT_MAX > 65535\n#define SIZE 20\ntypedef short word;
        #else\n#define SIZE 30\n#endif
        int first(int x) { return x ^ (SIZE + sizeof (word)); }
        #undef SIZE\n#define SIZE 50
        int second(int x) {\n#if 0\nreturn x ^ (100 + 50);\n#else\nreturn x ^ (SIZE * 3\n#if MODE > 2\n+ 1\n#endif\n);\n#endif\n}\n";
    for summaries in list_fold_summaries(program, "") {
        assert_eq!(summaries.len(), 2, "{summaries:?}");
        assert!(summaries[0].contains("`SIZE * 3` as 150,"), "{summaries:?}");
        assert!(summaries[1].contains("`SIZE + sizeof (word)` as 22,"), "{summaries:?}");
    }
}

#[test]
fn an_undecided_condition_yields_no_fold() {
    if !has_gcc("gcc") {
        return;
    }
    let program = "#include <stdio.h>\n#ifndef SIZE\n#define SIZE (3 * 4)\n#endif
        int first(int x) { return x ^ SIZE; }
        int second(int x) {\n#ifndef __GNUC__\nreturn x ^ (6 * 7);\n#else\nreturn x ^ 42;\n#endif\n}\n";
    // With this option the source has no constant expression, although both dumps have the values of two.
    assert_eq!(list_fold_summaries(program, "-DSIZE=12"), [[""; 0]; 2]);
    // Only the driver records that the command line does not define the macro.
    assert_eq!(list_fold_summaries(program, "").map(|summaries| summaries.len()), [1, 0]);
}

#[test]
fn the_argument_of_an_undecided_macro_yields_no_fold() {
    if !has_gcc("gcc") {
        return;
    }
    let program = "#include <stdio.h>\n#ifndef check\n#define check(condition) ((void) 0)\n#endif
        #define FLIP(x) (check(x != 6 * 7), x ^ 42 ^ 1 << 8)
        int flip(int x) { return x > 42 ? FLIP(x) : 0; }\n";
    for summaries in list_fold_summaries(program, "") {
        assert!(summaries.iter().all(|summary| !summary.contains("6 * 7")), "{summaries:?}");
    }
}
