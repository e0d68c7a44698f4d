//! `compile_commands.json` as an input: its forms, failing units, the result cache and shards.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use rayon::prelude::*;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{
    CommandOutput, build_command, copy_fixture, find_files, get_fixture_path, has_gcc, run_command, run_dumpview,
};

/// A source tree whose compiler, `../cc`, logs each source that it compiles.
struct TestProject {
    root: TempDir,
}

impl TestProject {
    /// `None` if GCC is not installed.
    fn new(files: &[(&str, &str)]) -> Option<TestProject> {
        let project = has_gcc("gcc-12").then(|| TestProject { root: TempDir::new().unwrap() })?;
        ["my tree/build", "tmp"].iter().for_each(|name| fs::create_dir_all(project.get_path(name)).unwrap());
        files.iter().for_each(|(name, text)| project.write_file(name, text));
        project.write_compiler("");
        Some(project)
    }

    fn get_path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn write_file(&self, name: &str, text: &str) {
        let path = self.get_path("my tree").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// The log has the source, and the number of temporary directories at that time.
    fn write_compiler(&self, flags: &str) {
        let root = self.root.path().display();
        let log = format!("for last; do :; done; echo \"${{last##*/}} $(ls -A {root}/tmp | wc -l)\" >> {root}/log");
        let script = format!("#!/bin/sh\ncase \"$*\" in *' -dp '*) {log};; esac\nexec gcc-12 \"$@\" {flags}\n");
        fs::write(self.get_path("cc"), script).unwrap();
        fs::set_permissions(self.get_path("cc"), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Each entry is a source and its command, which runs in `build`.
    fn write_database(&self, entries: &[(&str, Value)]) {
        let to_entry = |(file, command): &(&str, Value)| {
            let field = if command.is_array() { "arguments" } else { "command" };
            json!({"directory": self.get_path("my tree/build"), "file": format!("../{file}"), field: command})
        };
        self.write_file("build/compile_commands.json", &Value::from_iter(entries.iter().map(to_entry)).to_string());
    }

    fn list_sources(&self, sources: &[&str], flags: &str) {
        self.write_database(
            &sources.iter().map(|&it| (it, json!(format!("../../cc {flags} -c ../{it}")))).collect_vec(),
        );
    }

    /// `DATABASE` stands for the compilation database.
    fn run(&self, arguments: &str) -> CommandOutput {
        let mut command = build_command(&self.get_path("my tree"));
        command.env("XDG_CACHE_HOME", self.get_path("cache")).env("DUMPVIEW_CACHE_MB", "1");
        command.env("TMPDIR", self.get_path("tmp"));
        command.args(shlex::split(&arguments.replace("DATABASE", "build/compile_commands.json")).unwrap());
        run_command(command, b"")
    }

    fn take_log(&self) -> Vec<(String, usize)> {
        let log = fs::read_to_string(self.get_path("log")).unwrap_or_default();
        fs::write(self.get_path("log"), "").unwrap();
        let lines = log.lines().map(|line| line.split_whitespace().collect_tuple().unwrap());
        lines.map(|(source, count)| (source.to_owned(), count.parse().unwrap())).sorted().collect()
    }

    /// Returns the functions that `size` lists, and the sources that it compiled for that.
    fn measure(&self) -> (String, String) {
        let functions = join_fields(&self.run("size DATABASE --json"), &["function"]);
        (functions, self.take_log().into_iter().map(|(source, _)| source).join(" "))
    }
}

fn join_fields(output: &CommandOutput, fields: &[&str]) -> String {
    let format_row = |row: &Value| fields.iter().map(|&field| row[field].as_str().unwrap()).join(":");
    output.parse_json().iter().map(format_row).join(" ")
}

fn read_tree(directory: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    find_files(directory, "").into_iter().map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

const NAMED_FUNCTION: &str = "int NAME(void) { return 1; }\n";

#[test]
fn each_unit_has_its_own_command_and_the_tree_stays_unchanged() {
    let level = "#ifndef __OPTIMIZE__\nint unoptimized(void) { return sizeof TEXT; }\n#endif\n";
    let files = [
        ("src/level.c", level),
        ("src/util.c", NAMED_FUNCTION),
        ("lib/util.c", NAMED_FUNCTION),
        ("lib/table.c", "const int table[] = {1};\nstatic inline int unused(void) { return 0; }\n"),
        ("lib/template.inc", NAMED_FUNCTION),
        ("start.S", "nop\n"),
        ("build/flags.rsp", "-DNAME=from_file"),
    ];
    let Some(project) = TestProject::new(&files) else { return };
    project.write_database(&[
        (
            "src/level.c",
            json!(r#"ccache ../../cc -DTEXT="\"a b\$$c\"" -Wa,-adhln=level.lst -MD -MF level.d -save-temps -o level.o -c ../src/level.c"#),
        ),
        (
            "src/util.c",
            json!(["../../cc", "-DNAME=shared", "-DX=$(a; 'b')", "-o", "shared.dir/util.o", "-c", "../src/util.c"]),
        ),
        ("src/util.c", json!("../../cc -DNAME=archive -fstack-usage -o static.dir/util.o -c ../src/util.c")),
        ("lib/util.c", json!("../../cc @flags.rsp -o a.o -c ../lib/util.c")),
        ("lib/util.c", json!("../../cc @flags.rsp -o b.o -c ../lib/util.c")),
        ("lib/table.c", json!("../../cc -c ../lib/table.c")),
        ("lib/template.inc", json!("../../cc -DNAME=included -x c -c ../lib/template.inc")),
        ("start.S", json!("../../cc -c ../start.S")),
    ]);
    let tree = read_tree(&project.get_path("my tree"));
    let output = project.run("size DATABASE --json");
    assert_eq!(
        join_fields(&output, &["unit", "function"]),
        "lib/template.inc:included lib/util.c:from_file shared.dir/src/util.c:shared src/level.c:unoptimized \
         static.dir/src/util.c:archive"
    );
    assert!(output.exit_code == Some(0) && output.stderr.contains("no dumps: start.S"), "{output:#?}");
    assert_eq!(
        join_fields(&project.run("functions DATABASE --json -- -O1"), &["function"]),
        "unused included from_file shared archive"
    );
    assert_eq!(read_tree(&project.get_path("my tree")), tree);
    assert_eq!(fs::read_dir(project.get_path("tmp")).unwrap().count(), 0);
}

#[test]
fn a_failing_unit_is_reported_and_hides_no_other() {
    let files = [("a.c", "int a(void) { return missing; }\n"), ("b.c", NAMED_FUNCTION), ("d.c", NAMED_FUNCTION)];
    let Some(project) = TestProject::new(&files) else { return };
    project.write_database(&[
        ("a.c", json!("../../cc -c ../a.c")),
        ("b.c", json!("./no-such-compiler -c ../b.c")),
        ("c.c", json!("../../cc -c ../c.c")),
        ("d.c", json!("../../cc -DNAME=d -c ../d.c")),
    ]);
    for _ in ["compiled", "cached"] {
        let output = project.run("size DATABASE --json");
        assert_eq!(join_fields(&output, &["function"]), "d");
        let errors = output.expect_error();
        let expected =
            ["undeclared", "a.c: compilation failed", "no-such-compiler", "3 units that failed: a.c, b.c, c.c"];
        assert!(expected.iter().all(|text| errors.contains(text)), "{errors}");
    }
    project.run("size DATABASE --cc gcc-12 --shard 2/4").expect_success();
}

#[test]
fn a_unit_is_compiled_again_only_if_something_that_it_read_has_changed() {
    let optional = "#if __has_include(<sys/option.h>)\n#define NAME optional\n#endif\nint NAME(void) { return 2; }\n";
    let source = format!("#include <name.h>\n{NAMED_FUNCTION}");
    let files = [("a.c", &*source), ("b.c", optional), ("low/name.h", "#define NAME low\n"), ("build/flags", "-O1")];
    let Some(project) = TestProject::new(&files) else { return };
    project.list_sources(&["a.c", "b.c"], "-I../high -I../low @flags");
    let assert_step =
        |functions: &str, compiled: &str| assert_eq!(project.measure(), (functions.into(), compiled.into()));
    assert_step("low NAME", "a.c b.c");
    project.write_file("a.c", &source);
    project.write_file("low/unrelated.h", "");
    assert_step("low NAME", "");
    project.write_file("low/name.h", "#define NAME new\n");
    assert_step("new NAME", "a.c");
    project.write_file("low/name.h", "#define NAME low\n");
    assert_step("low NAME", "");
    project.write_file("high/name.h", "#define NAME high\n");
    assert_step("high NAME", "a.c");
    project.write_file("low/sys/option.h", "");
    assert_step("high optional", "b.c");
    project.write_file("build/flags", "-Dhigh=flag");
    assert_step("flag optional", "a.c b.c");
    project.write_compiler("-Doptional=wrapper");
    assert_step("flag wrapper", "a.c b.c");
    find_files(&project.get_path("cache"), "").iter().for_each(|path| fs::write(path, "{\"out").unwrap());
    assert_step("flag wrapper", "a.c b.c");
}

#[test]
fn shards_concatenate_and_concurrent_runs_agree() {
    let sources = ["a.c", "b.c", "c.c", "d.c", "e.c"];
    let Some(project) = TestProject::new(&sources.map(|name| (name, "int f(int x) { return x / 7; }\n"))) else {
        return;
    };
    project.list_sources(&sources, "-O2");
    let whole = project.run("size DATABASE --json --jobs 2").expect_success();
    assert!(project.take_log().iter().all(|&(_, directory_count)| directory_count <= 2));
    fs::remove_dir_all(project.get_path("cache")).unwrap();
    (0..3).into_par_iter().for_each(|_| assert_eq!(project.run("size DATABASE --json").expect_success(), whole));

    for (command, shard_count) in [("size", 7), ("explain --kind division", 2), ("grep -p optimized return", 3)] {
        let run_shard = |option: &str| project.run(&format!("{command} DATABASE --json {option}")).expect_success();
        let shards = (1..=shard_count).map(|number| run_shard(&format!("--shard {number}/{shard_count}"))).join("");
        assert_eq!((shards.lines().count(), &shards), (sources.len(), &run_shard("")), "{command}");
    }
    for option in ["0/2", "3/2", "1/0", "1"] {
        assert!(project.run(&format!("size DATABASE --shard {option}")).expect_error().contains("K/N"));
    }
}

#[test]
fn a_shard_of_a_directory_needs_no_compiler() {
    let directory = copy_fixture("project/src");
    ["a.c", "b.c"].iter().for_each(|name| fs::write(directory.path().join(name), NAMED_FUNCTION).unwrap());
    run_dumpview(&directory, "compile a.c b.c -o out").expect_success();
    let list_units =
        |shard| join_fields(&run_dumpview(&directory, &format!("functions out --json --shard {shard}")), &["unit"]);
    assert_eq!(["1/1", "1/3", "2/3", "3/3"].map(list_units), ["a.c b.c", "a.c", "b.c", ""]);
}

#[test]
fn commands_cover_every_unit() {
    let files = [
        (
            "a.c",
            "static int twin(int x) { return x / 7; }\nint (*a)(int) = twin;\nint overflow(void) { volatile int x = 1 << 30; return x * 2; }\n",
        ),
        ("b.c", "static int twin(int x) { return x / 7; }\nint (*b)(int) = twin;\n\nint answer(void) { return 42; }\n"),
    ];
    let Some(project) = TestProject::new(&files) else { return };
    project.list_sources(&["a.c", "b.c"], "-O2");
    let digest = project.run("explain DATABASE --kind division").expect_success();
    assert!(digest.contains("×2") && digest.contains("2 findings in 2 functions"), "{digest}");
    assert_eq!(join_fields(&project.run("explain DATABASE --kind division --line b.c:1 --json"), &["unit"]), "b.c");
    assert!(project.run("explain DATABASE --kind libcall --line z.c:1 --json").expect_error().contains("z.c"));

    let search = |pattern: &str| project.run(&format!("grep {pattern} DATABASE"));
    assert!(search("'return 42' -p optimized").expect_success().starts_with("b.c:answer"));
    assert_eq!(["nonesuch -p optimized", "x -p nonesuch"].map(|it| search(it).exit_code), [Some(1), Some(2)]);

    let verdicts = project.run("verify DATABASE --json");
    assert!(join_fields(&verdicts, &["unit", "function", "check"]).contains("a.c:overflow:undefined"), "{verdicts:#?}");
    assert!(join_fields(&verdicts, &["function"]).contains("answer") && verdicts.exit_code == Some(1), "{verdicts:#?}");

    let show = |function: &str| project.run(&format!("show DATABASE -p optimized -f {function}"));
    assert!(show("answer").expect_success().contains("return 42;"));
    assert!(show("b.c:twin").expect_success().contains("/ 7"));
    assert!(show("twin").expect_error().contains("a.c:twin\n  b.c:twin"));
    assert!(show("answr").expect_error().contains("b.c:answer"));
}

#[test]
fn decisions_equal_those_from_every_dump() {
    let read_case = |name: &str| fs::read_to_string(get_fixture_path("decisions/cases").join(name)).unwrap();
    let sources = ["loops.c", "libcalls.c", "polling.c"];
    let Some(project) = TestProject::new(&[]) else { return };
    sources.iter().for_each(|name| project.write_file(name, &read_case(name)));
    let explain = |input: &str| {
        let mut findings = project.run(&format!("explain {input} --kind libcall,loop,inline --json")).parse_json();
        findings
            .iter_mut()
            .flat_map(|it| it["sites"].as_array_mut().unwrap())
            .for_each(|site| *site = site["level"].take());
        // Only a compilation with every dump names the pass that hoists a load.
        for finding in findings.iter_mut().filter(|finding| finding["op"] == "hoist") {
            assert!(input == "DATABASE" || finding["pass"] != "unknown");
            *finding = json!([finding["function"], finding["line"], finding["column"]]);
        }
        findings
    };
    for level in ["-Os", "-O3 -g"] {
        project.list_sources(&sources, &format!("-w {level}"));
        project.run("compile DATABASE -o out").expect_success();
        let expected = explain("out");
        assert!(expected.len() > 10);
        explain("DATABASE").iter().zip_eq(&expected).for_each(|(actual, expected)| assert_eq!(actual, expected));
    }
}

#[test]
fn a_hoisted_load_needs_no_second_compilation() {
    let source = fs::read_to_string(get_fixture_path("decisions/cases/polling.c")).unwrap()
        + "void wait_after_store(void) {\n  ready = 0;\n  while (!ready) {}\n}\n";
    let Some(project) = TestProject::new(&[("a.c", &source)]) else { return };
    for level in ["-O1", "-Os", "-O2", "-O3"] {
        project.list_sources(&["a.c"], level);
        let findings = project.run("explain DATABASE --kind loop --json").parse_json();
        let hoists = findings.iter().filter(|finding| finding["op"] == "hoist").collect_vec();
        let functions = hoists.iter().map(|finding| finding["function"].as_str().unwrap()).sorted().join(" ");
        let expected = "wait_after_store wait_before_timeout_test wait_for_field wait_for_flag wait_in_each_iteration \
                        wait_in_main_loop wait_through_helper wait_with_timeout";
        assert_eq!(functions, expected, "{level}");
        assert!(hoists.iter().all(|finding| finding["pass"] == "unknown"), "{hoists:#?}");
        assert_eq!(project.take_log().len(), 1, "{level}");
    }
}

#[test]
fn a_named_function_has_its_clones_and_its_own_usage_errors() {
    let source = "__attribute__((noinline)) static int mix(int a, int b) { return a * b + b; }\n\
                  int caller(int a) { return mix(a, 7) + mix(a + 1, 7); }\n";
    let files = [("a.c", source), ("b.c", "int main(void) { return 3; }\n")];
    let Some(project) = TestProject::new(&files) else { return };
    project.list_sources(&["a.c", "b.c"], "-O2");
    let measure = |name: &str| join_fields(&project.run(&format!("size DATABASE -f {name} --json")), &["symbol"]);
    assert_eq!(["mix", "a.c:caller"].map(measure), ["mix.constprop.0", "caller"]);
    for (command, expected) in [("run -f caller", "argument"), ("show -f mix -p optimized", "clone mix.constprop")] {
        let message = project.run(&format!("{command} DATABASE")).expect_error();
        assert!(message.contains(expected) && !message.contains("failed"), "{message}");
    }
    assert_eq!(join_fields(&project.run("verify DATABASE --expect 3 --json"), &["function"]), "main");
}

#[test]
fn a_plain_loop_is_compiled_once_at_every_level() {
    let source = "int sum(const int *p, int n) { int s = 0; while (n--) s += *p++; while (s < 0) {} return s; }\n";
    let Some(project) = TestProject::new(&[("a.c", source)]) else { return };
    for level in ["-O0", "-Og", "-O1", "-Os", "-O2", "-O3"] {
        project.list_sources(&["a.c"], level);
        project.run("explain DATABASE --kind libcall,loop,inline").expect_success();
        assert_eq!(project.take_log().len(), 1, "{level}");
    }
}

#[test]
fn the_documented_gate_rejects_double_precision() {
    if !has_gcc("arm-linux-gnueabihf-gcc-12") {
        return;
    }
    let directory = copy_fixture("project");
    let command = "explain compile_commands.json --kind libcall --deny 'libcall:__aeabi_d*' --deny 'libcall:__aeabi_*2d' \
                   --cc arm-linux-gnueabihf-gcc-12 -- -mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mthumb";
    let output = run_dumpview(&directory, command);
    assert!(output.exit_code == Some(1) && output.stderr.contains("src/sensor.c:3"), "{output:#?}");
    let source = directory.path().join("src/sensor.c");
    fs::write(&source, fs::read_to_string(&source).unwrap().replace("0.75", "0.75f")).unwrap();
    run_dumpview(&directory, command).expect_success();
}

#[test]
fn a_database_is_used_only_when_it_is_named() {
    let Some(project) = TestProject::new(&[("src/a.c", NAMED_FUNCTION), ("src/b.c", NAMED_FUNCTION)]) else { return };
    project.list_sources(&["src/a.c"], "-DNAME=configured");
    let output = project.run("functions src/a.c --json");
    assert_eq!((join_fields(&output, &["function"]), project.take_log()), ("NAME".to_owned(), Vec::new()));
    let hint = output.stderr.lines().last().unwrap().split_once("dumpview ").unwrap().1;
    assert_eq!(hint, "functions src/a.c --json --compile-commands build/compile_commands.json");
    assert_eq!(join_fields(&project.run(hint), &["function"]), "configured");

    assert_eq!(project.run("functions src/b.c").stderr, "");
    assert!(project.run("functions src/b.c --compile-commands build").expect_error().contains("does not list src/b.c"));
    assert!(project.run("functions build").expect_error().contains("build/compile_commands.json"));
}

#[test]
fn compile_takes_a_project() {
    let Some(project) = TestProject::new(&[("a/x.c", NAMED_FUNCTION), ("b/x.c", NAMED_FUNCTION)]) else { return };
    project.list_sources(&["a/x.c", "gone.c", "b/x.c"], "");
    assert!(project.run("compile DATABASE -o out").expect_error().contains("gone.c"));
    assert_eq!(join_fields(&project.run("functions out --json"), &["unit"]), "a/x.c b/x.c");
}

#[test]
fn a_json_file_among_dumps_is_not_a_project() {
    let directory = copy_fixture("format-1");
    fs::write(directory.path().join("compile_commands.json"), "[]").unwrap();
    let output = run_dumpview(&directory, "functions add.c.253r.expand compile_commands.json --json");
    assert_eq!(join_fields(&output, &["function"]), "add");
    assert!(run_dumpview(&directory, "functions a.c compile_commands.json").expect_error().contains("only input"));
}

#[test]
fn a_malformed_database_is_an_error() {
    let directory = TempDir::new().unwrap();
    for (text, expected) in [
        ("{}", "is not a compilation database"),
        ("[{\"directory\": \".\", \"file\": \"a.c\"}]", "entry 1 has no valid command"),
        ("\u{feff}[]\r\n", "lists no source file"),
    ] {
        fs::write(directory.path().join("compile_commands.json"), text).unwrap();
        let errors = run_dumpview(&directory, "size compile_commands.json").expect_error();
        assert!(errors.contains(expected), "{errors}");
    }
}
