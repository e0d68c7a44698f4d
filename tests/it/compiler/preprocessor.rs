//! Macro expansion, conditionals, included files and the preprocessor's flags.

use std::fs;
use std::path::Path;

use itertools::Itertools;
use tempfile::TempDir;

use super::harness::{compile, try_compile};
use crate::support::{CommandOutput, run_dumpview};

/// Returns the expansion of `text` after the directives in `definitions`, as a string literal's contents.
fn expand(definitions: &str, text: &str) -> String {
    let stringify = "#define QUOTE(...) #__VA_ARGS__\n#define SHOW(...) QUOTE(__VA_ARGS__)";
    let directory = compile(&format!("{stringify}\n{definitions}\nchar text[] = SHOW({text});\n"), None, "-O2");
    let assembly = fs::read_to_string(directory.path().join("out/a.s")).unwrap();
    assembly.lines().find_map(|line| line.strip_circumfix("\t.string\t\"", '"')).unwrap().to_owned()
}

fn compile_tree(files: &[(&str, &str)], flags: &str) -> (TempDir, CommandOutput) {
    let directory = TempDir::new().unwrap();
    for (path, text) in files {
        fs::create_dir_all(directory.path().join(path).parent().unwrap()).unwrap();
        fs::write(directory.path().join(path), text).unwrap();
    }
    let run = run_dumpview(&directory, &format!("compile src/a.c -o out -- {flags}"));
    (directory, run)
}

/// The expected text is that of `gcc -E`.
#[test]
fn macros_expand_as_in_gcc() {
    for (definitions, text, expected) in [
        ("#define F(x) [x]", "F(F(1)) F (2) F", "[[1]] [2] F"),
        ("#define A B + 1\n#define B A * 2", "A, B", "A * 2 + 1, B + 1 * 2"),
        ("#define F(x) x + G\n#define G(x) F(x)", "F(1)(2)", "1 + 2 + G"),
        ("#define F(x) x\n#define SELF F(SELF)", "F(F(SELF))", "SELF"),
        ("#define F() 1\n#define CALL(f) f()\n#define OBJECT (x)", "CALL(F) OBJECT", "1 (x)"),
        ("#define CAT(a, b, c) a ## b ## c\n#define x1 2", "CAT(x, , 1) CAT(, , ) CAT(<, <, =)", "2 <<="),
        ("#define CAT(a, b) a ## b\n#define N 1", "CAT(N, N) CAT(N N, N N)", "NN 1 NN 1"),
        ("#define F(a, rest...) g(a, ## rest)", "F(1) F(1, (2, 3), 4)", "g(1) g(1, (2, 3), 4)"),
        ("#define F(x) #x", "F( a  /* b */ + '\"' )", r#"\"a + '\\\"'\""#),
        ("#define F(x) __LINE__", "__LINE__ F(\n) __FILE__", r#"4 4 \"a.c\""#),
        ("#line 40 \"b.y\"", "__LINE__ __FILE__", r#"40 \"b.y\""#),
    ] {
        assert_eq!(expand(definitions, text), expected, "{definitions}");
    }
}

#[test]
fn conditions_use_the_widest_types() {
    let conditions = [
        "1 << 40 > 0xffffffff",
        "-1 > 0u",
        "'a' == 97",
        "1 || 1 / 0",
        "!UNDEFINED",
        "defined F && !defined(G)",
        "F(2) == 4",
        "UINT64_MAX > INT64_C(1)",
    ];
    let checks =
        conditions.iter().map(|condition| format!("#if {condition}\n#else\n#error {condition}\n#endif")).join("\n");
    compile(&format!("#include <stdint.h>\n#define F(x) x * x\n{checks}\nint f(void) {{ return 0; }}"), None, "-O2");
    let sections =
        "#if 0\n#if (\n#else\n#bad don't\n#endif\n#elif 1\n#define X 1\n#elif 1 / 0\n#else\n#define X 2\n#endif";
    assert_eq!(expand(sections, "X"), "1");
}

#[test]
fn headers_are_searched_beside_the_includer_and_then_in_the_path() {
    let main = "#include \"own.h\"\n#include <own.h>\n#include NAME\n#include \"stdio.h\"\n\
        _Static_assert(BESIDE + IN_PATH + NESTED + TWICE(ONE) == 1113);\n#ifdef GONE\n#error\n#endif\n";
    let files = [
        ("src/a.c", main),
        ("src/own.h", "#pragma once\n#include \"../src/own.h\"\nenum { BESIDE = 1 };"),
        ("my include/own.h", "#define IN_PATH 10\n#include \"sub/nested.h\""),
        ("my include/sub/nested.h", "#pragma once\n#define NESTED 1100\nint get(void) { return NESTED; }"),
    ];
    let (directory, run) =
        compile_tree(&files, "-I 'my include' -DONE '-DTWICE(x)=2*x' -D 'NAME=<sub/nested.h>' -DGONE -UGONE");
    run.expect_success();
    let gimple = run_dumpview(&directory, "show out -f get -p gimple").expect_success();
    let dump = fs::read_to_string(directory.path().join("out/a.c.006t.gimple")).unwrap();
    assert!(gimple.contains("return 1100") && dump.contains("nested.h:3:24] return"), "{gimple}{dump}");
}

#[test]
fn an_error_in_a_header_is_located_there_and_suggests_the_whole_command() {
    let files = [("src/a.c", "#include <b.h>\n"), ("include/b.h", "\nlong double b;\n")];
    let message = compile_tree(&files, "-Iinclude").1.expect_error();
    let position = format!("{}:2:1", Path::new("include").join("b.h").display());
    for part in [&position, "long double b;", "is valid C", "`dumpview src/a.c --cc gcc -- -Iinclude`"] {
        assert!(message.contains(part), "{part}\n{message}");
    }
}

#[test]
fn exponential_expansion_and_recursive_inclusion_are_rejected() {
    let doubling = (0..40).map(|level| format!("#define M{} M{level} M{level}\n", level + 1)).join("");
    let pasting = format!("#define P(x) x ## x\n#define D(x) P(x)\n{}a{}", "D(".repeat(40), ")".repeat(40));
    for (program, fragment) in [
        (format!("#define M0\n{doubling}M40"), "macro expansion of more than"),
        (pasting, "macro expansion of more than"),
        (format!("#define F(x) x\n{}1{}", "F(".repeat(300), ")".repeat(300)), "nested more than 200"),
        ("#include __FILE__\n".to_owned(), "nested more than 200"),
    ] {
        let message = try_compile(&program, None, "-O2").1.expect_error();
        assert!(message.contains(fragment), "{message}");
    }
}
