//! What a first program or a mistyped command gets: flags for `run`, the library's limits, and usage errors.

use crate::directories::create_source;
use crate::support::{CommandOutput, get_fixture_path, run_dumpview};

const HEADERS: &str = "#include <errno.h>\n#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n\
                       #include <string.h>\n#include <time.h>\n";

fn run_on_main(body: &str, command: &str) -> CommandOutput {
    run_dumpview(create_source("a.c", &format!("{HEADERS}int main(void) {{ {body} }}\n")), command)
}

#[test]
fn run_and_verify_take_compiler_flags_among_the_arguments() {
    let directory = create_source("a.c", "int add(int a, int b) { return a + b + N; }\n");
    for operands in ["5 -1 -DN=3", "-O0 -D N=3 5 -0x1"] {
        let output = run_dumpview(&directory, &format!("run a.c -f add -p final --json -- {operands}"));
        assert_eq!(output.parse_json()[0]["result"], "7", "{output:?}");
        run_dumpview(&directory, &format!("verify a.c --expect 7 -- {operands}")).expect_success();
    }
    assert!(run_dumpview(&directory, "run a.c b.c -f add").expect_error().contains("b.c is a second source"));
}

#[test]
fn clock_environment_and_error_messages_are_deterministic() {
    let body = r#"time_t start, end; struct tm date = {0}; div_t pair = {1, 2};
        setbuf(stdout, NULL); setvbuf(stdout, NULL, _IONBF, 0);
        srand(time(&start)); end = time(NULL);
        while (clock() < CLOCKS_PER_SEC / 100) {}
        printf("%ld %g %d %s\n", (long) start, difftime(end, start), !getenv("PATH"), strerror(EINVAL));
        errno = ERANGE; perror("a");
        return date.tm_year + pair.rem;"#;
    let output = run_on_main(body, "run a.c -f main --json");
    assert_eq!(output.exit_code, Some(0), "{output:?}");
    for run in output.parse_json() {
        assert_eq!(run["result"], "2");
        assert_eq!(run["output"], "946684800 1 1 Invalid argument\na: Numerical result out of range\n");
    }
}

#[test]
fn omitted_standard_names_are_refused_as_valid_c() {
    for expression in ["div(7, 2).rem", "system(0)", "!localtime(0)", "M_PI_2", "erff(1)"] {
        let message = run_on_main(&format!("return {expression};"), "functions a.c").expect_error();
        assert!(message.contains("this construct is valid C") && message.contains("--cc gcc"), "{message}");
    }
    let directory = create_source("a.c", "int f(void) { return remove; }\n");
    assert!(run_dumpview(&directory, "functions a.c").expect_error().contains("`remove` is not declared"));
}

#[test]
fn run_names_the_target_and_the_empty_standard_input() {
    let body = r#"int n; scanf("%d", &n); printf("%d", n * 2);"#;
    for command in ["run a.c -f main", "verify a.c"] {
        let output = run_on_main(body, command);
        assert!(output.stderr.contains("standard input, which is always empty"), "{output:?}");
    }
    let message = run_on_main("return 0;", "run a.c -f main").stderr;
    assert!(message.contains("ark32: big-endian, with a 32-bit `long`") && !message.contains("input"), "{message}");
}

#[test]
fn deny_rejects_pattern_syntax_that_it_lacks() {
    let deny =
        |rule: &str| run_dumpview(get_fixture_path("decisions/cortex-m0"), &format!("explain . --deny '{rule}'"));
    for pattern in ["__aeabi_[df]*", "__aeabi_{d,f}*", "__aeabi_d.*", "^__aeabi", "memcpy|memset", "memcpy,memset"] {
        assert!(deny(&format!("libcall:{pattern}")).expect_error().contains("only wildcards"), "{pattern}");
    }
    assert!(!deny("inline:*operator[]*").stderr.contains("only wildcards"));
}

#[test]
fn diff_says_how_to_compare_projects_and_sources() {
    for input in ["project/compile_commands.json", "tour.c"] {
        let message = run_dumpview(get_fixture_path(""), &format!("diff {input} {input}")).expect_error();
        assert!(message.contains("dumpview compile INPUT -o DIR"), "{message}");
    }
}
