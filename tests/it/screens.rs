//! Compares the results of key scripts with saved screens. `fixtures/README.md` describes the format.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use dumpview::cli::prepare_viewer;
use dumpview::tui::script::ScriptRunner;
use ratatui::style::Color;
use rayon::prelude::*;

use crate::support::{assert_all, compare_snapshot, copy_fixture, copy_tree, find_files, get_fixture_path, has_gcc};

const GAUGE: &str = "fixtures/screens/i686";

fn parse_options(arguments: &str) -> dumpview::tui::ViewerOptions {
    prepare_viewer(shlex::split(arguments).unwrap().into_iter().map(OsString::from)).unwrap()
}

pub fn start_viewer(directory: &Path, arguments: &str) -> ScriptRunner {
    ScriptRunner::new(parse_options(&format!("'{}' {arguments}", directory.display())))
}

fn replay_scripts(saved: &str) -> String {
    let (mut replayed, mut runner) = (String::new(), None);
    for line in saved.lines() {
        if let Some(arguments) = line.strip_prefix("$ dumpview ") {
            runner = Some(ScriptRunner::new(parse_options(arguments)));
            replayed += &format!("{line}\n");
        } else if let Some(script) = line.strip_prefix('>') {
            replayed += &format!("{line}\n{}\n", runner.as_mut().unwrap().run_script(script).unwrap());
        } else if line.starts_with("## ") {
            replayed += &format!("{line}\n");
        }
    }
    replayed
}

#[test]
fn key_scripts_reproduce_the_saved_screens() {
    let files = find_files(&get_fixture_path(""), ".screen");
    let results =
        files.par_iter().map(|file| compare_snapshot(file, &replay_scripts(&fs::read_to_string(file).unwrap())));
    assert_all(results.collect::<Vec<_>>());
}

#[test]
fn random_input_never_panics_at_any_size() {
    let keys = "j j k h l l pgdn pgup g G tab tab shift-tab z f [ ] { } p d L a H c , . F x V s = enter enter u backspace \
                / n N e m v @ # t y E r ? B B - O o S * T i W J U esc esc esc 1 click wheel-up wheel-down size size";
    let keys: Vec<&str> = keys.split(' ').collect();
    (0..4).into_par_iter().for_each(|seed| {
        let against = format!("{GAUGE} --against fixtures/screens/arm");
        let arguments = [GAUGE, &against, "fixtures/screens/survey -f find", &against][seed as usize];
        let (mut random, mut runner) = (fastrand::Rng::with_seed(seed), ScriptRunner::new(parse_options(arguments)));
        for _ in 0..600 {
            let scale = [3, 14, 45][random.usize(..3)];
            let (x, y) = (random.u16(..scale * 3), random.u16(..scale));
            let command = match keys[random.usize(..keys.len())] {
                "size" => format!("{x}x{y}"),
                mouse @ ("click" | "wheel-up" | "wheel-down") => format!("{mouse}:{x},{y}"),
                key => key.to_owned(),
            };
            let screen = runner.run_script(&command).unwrap();
            assert!(!screen.contains("internal error"), "seed {seed}, after {command}:\n{screen}");
        }
    });
}

#[test]
fn only_ansi_colors_are_used_and_they_can_be_disabled() {
    let list_colors = |color| {
        let buffer = ScriptRunner::new(dumpview::tui::ViewerOptions { color, ..parse_options(GAUGE) }).render_buffer();
        buffer
            .content
            .iter()
            .flat_map(|cell| [cell.fg, cell.bg])
            .filter(|&color| color != Color::Reset)
            .collect::<Vec<_>>()
    };
    let used = list_colors(true);
    let suits_any_background = |color: &Color| {
        matches!(color, Color::Red | Color::Green | Color::Yellow | Color::Blue | Color::Magenta | Color::Cyan)
    };
    assert!(!used.is_empty() && used.iter().all(suits_any_background));
    assert_eq!(list_colors(false), []);
}

#[test]
fn search_reaches_the_end_of_a_100_kb_line() {
    let copy = copy_fixture("screens/i686");
    let source = fs::read_to_string(copy.path().join("gauge.c")).unwrap();
    let comment = format!("/* {}needle */", "広い ".repeat(15_000));
    fs::write(copy.path().join("gauge.c"), source.replace("int half = 21;", &format!("int half = 21; {comment}")))
        .unwrap();
    let screen = start_viewer(copy.path(), "-f add").run_script("/ 'needle' enter").unwrap();
    assert!(screen.contains("広い 広い") && screen.contains("needle */") && screen.contains("«needle»"), "{screen}");
}

#[test]
fn escape_sequences_in_files_are_escaped() {
    let copy = copy_fixture("screens/i686");
    for file in find_files(copy.path(), "") {
        fs::write(&file, fs::read_to_string(&file).unwrap().replace("total", "to\x1b[2Jtal")).unwrap();
    }
    let screen = start_viewer(copy.path(), "-f add").run_script("200x40").unwrap();
    assert!(screen.contains("to\\u{1b}[2Jtal") && !screen.contains('\x1b'), "{screen}");
}

#[test]
fn modified_dumps_are_not_read_until_reload() {
    let copy = copy_fixture("screens/i686");
    let mut runner = start_viewer(copy.path(), "-f length -p expand");
    for dump in find_files(copy.path(), ".optimized").into_iter().chain(find_files(copy.path(), ".jump")) {
        fs::write(&dump, fs::read_to_string(&dump).unwrap().replace("/ 10;", "/ 1000;")).unwrap();
    }
    let stale = runner.run_script("160x50 }").unwrap();
    assert!(stale.contains("the dumps have changed on disk") && !stale.contains("/ 1000"), "{stale}");
    let fresh = runner.run_script("r").unwrap();
    assert!(fresh.lines().any(|line| line.contains('•') && line.contains("/ 1000")), "{fresh}");
    assert!(!fresh.contains("changed on disk") && fresh.contains(" jump "), "{fresh}");
}

#[test]
fn stale_dumps_are_counted_in_a_notice() {
    let directory = tempfile::TempDir::new().unwrap();
    crate::directories::simulate_compile("O2", directory.path(), 0);
    crate::directories::simulate_compile("O0", directory.path(), 60_000);
    let screen = start_viewer(directory.path(), "").render_text();
    assert!(screen.lines().nth(1).unwrap().contains("stale dumps from another compilation"), "{screen}");
}

#[test]
fn source_pane_warns_when_the_source_may_have_changed() {
    let copy = copy_fixture("screens/i686");
    let find_title = |screen: String| screen.lines().find(|line| line.starts_with("─ gauge.c")).unwrap().to_owned();
    assert!(!find_title(start_viewer(copy.path(), "-f add").render_text()).contains("changed"));

    let path = copy.path().join("gauge.c");
    fs::write(&path, format!("int inserted;\n\n\n{}", fs::read_to_string(&path).unwrap())).unwrap();
    let later = SystemTime::now() + Duration::from_secs(3600);
    fs::File::options().write(true).open(&path).unwrap().set_modified(later).unwrap();
    let title = find_title(start_viewer(copy.path(), "-f add").render_text());
    assert!(title.contains("changed"), "{title}");
}

#[test]
fn compiler_warnings_and_the_target_stay_visible_while_watching() {
    if !has_gcc("gcc-12") {
        return;
    }
    let directory = tempfile::TempDir::new().unwrap();
    let source = directory.path().join("a_source_file_with_a_name_that_fills_the_whole_header_line.c");
    fs::write(&source, "int twice(int x) { int unused; return 2 * x; }\n").unwrap();
    let mut runner = start_viewer(&source, "--watch --cc gcc-12 -- -Wall");
    let architecture = std::env::consts::ARCH;
    for size in ["80x24", "200x50"] {
        let screen = runner.run_script(size).unwrap();
        let [header, notice] = [0, 1].map(|row| screen.lines().nth(row).unwrap());
        assert!(header.contains(architecture) && header.ends_with("watching"), "{screen}");
        assert_eq!(notice, " ! 1 compiler warning; W shows it");
        assert!(runner.run_script("W").unwrap().contains("unused variable"));
        runner.run_script("esc").unwrap();
    }
}

#[test]
fn vectorized_verdict_is_listed_under_the_vector_loop_only() {
    if !has_gcc("gcc-12") {
        return;
    }
    let directory = tempfile::TempDir::new().unwrap();
    let source = directory.path().join("add.c");
    let code =
        "void add(int *restrict a, int *restrict b, int n) {\n  for (int i = 0; i < n; i++)\n    a[i] = b[i] + 1;\n}\n";
    fs::write(&source, code).unwrap();
    let screen = start_viewer(&source, "-p vect --cc gcc-12 -- -O3").run_script("200x50 o").unwrap();
    // The vector loop precedes its scalar epilogue.
    let entries: Vec<&str> = screen.split("i++)  (bb ").skip(1).collect();
    let [vector_loop, epilogue] = entries[..] else { panic!("expected two copies of the loop:\n{screen}") };
    let (epilogue, _) = epilogue.split_once("enter: go there").unwrap();
    assert!(vector_loop.contains("  The loop was vectorized"), "{screen}");
    assert!(!epilogue.contains("The loop was vectorized"), "{screen}");
}

#[test]
fn compiler_probe_of_a_build_system_is_not_opened_first() {
    let directory = tempfile::TempDir::new().unwrap();
    copy_tree(&get_fixture_path("screens/arm"), &directory.path().join("CMakeFiles/3.25.1/CompilerIdC"));
    copy_tree(&get_fixture_path("screens/spill"), &directory.path().join("CMakeFiles/app.dir"));
    assert!(start_viewer(directory.path(), "").render_text().starts_with(" total · "));
}

#[test]
fn project_unit_is_compiled_when_picked_and_its_functions_sort_by_size() {
    if !has_gcc("gcc-12") {
        return;
    }
    let directory = tempfile::TempDir::new().unwrap();
    let source = "void use(char *);\nint tiny(void) { return 1; }\nvoid deep(void) { char a[4000]; use(a); }\n\
                  void wide(char *p) { use(p); use(p + 1); use(p + 2); use(p + 3); use(p + 4); use(p + 5); }\n";
    let entries = ["bad.c", "good.c"].map(|file| {
        serde_json::json!({ "directory": directory.path(), "file": file, "command": format!("gcc-12 -O1 -c {file}") })
    });
    let database = serde_json::to_string(&entries).unwrap();
    let files = [("bad.c", "int f() { return x; }"), ("good.c", source), ("compile_commands.json", &database)];
    crate::driving::write_files(&directory, &files);

    let mut runner = start_viewer(&directory.path().join("compile_commands.json"), "");
    let screen = runner.render_text();
    assert!(screen.contains("Units") && screen.contains("bad.c") && screen.contains("good.c"), "{screen}");
    assert!(runner.run_script("enter").unwrap().contains("undeclared"));
    assert!(runner.run_script("U 'good' enter").unwrap().contains("RTL  expand"));
    for (keys, expected) in [("f ctrl-s enter", " wide "), ("f ctrl-s ctrl-s enter", " deep ")] {
        let screen = runner.run_script(keys).unwrap();
        assert!(screen.starts_with(expected), "{screen}");
    }
}

#[test]
fn rtl_calls_are_demangled() {
    if has_gcc("g++-12") {
        let directory = crate::directories::create_source(
            "a.cc",
            "namespace io { int get(char); }\nint f() { return io::get(1) + 1; }\n",
        );
        let mut runner = start_viewer(&directory.path().join("a.cc"), "-p expand --cc g++-12");
        assert!(runner.run_script("z").unwrap().contains("io::get(char)"));
        assert!(runner.run_script("v").unwrap().contains("_ZN2io3getEc"));
    }
}

#[test]
fn assembly_shows_float_literals_and_jump_tables() {
    if !has_gcc("gcc-12") {
        return;
    }
    let source = "typedef float v4 __attribute__((vector_size(16)));\ntypedef double v2 __attribute__((vector_size(16)));\n\
                  void g(int);\nv4 a;\nv2 b;\ndouble c;\nvoid f(int k) {\n  a *= (v4){1.5f, 2.5f, 3.5f, 4.5f};\n  \
                  b *= (v2){1.5, 2.5};\n  c += 1e100;\n  \
                  switch (k) { case 0: g(3); case 1: g(9); case 2: g(1); case 3: g(7); case 4: g(2); }\n}\n";
    let directory = crate::directories::create_source("a.c", source);
    let screen = start_viewer(&directory.path().join("a.c"), "-p asm --cc gcc-12").run_script("200x80 z").unwrap();
    for expected in ["as float 1.5, 2.5, 3.5, 4.5", "as double 1.5, 2.5", "as double 1e100", "// table of .L"] {
        assert!(screen.contains(expected), "{expected}:\n{screen}");
    }
}

#[test]
fn compiled_directory_shows_warnings_and_header_names_and_prefers_emitted_functions() {
    if !has_gcc("g++-12") {
        return;
    }
    let source = "#include \"tenth.h\"\nstruct rather_long_name;\nint first() { return 1; }\n\
                  int apply(int x, rather_long_name *, rather_long_name *) {\n  int unused;\n  \
                  return [](int y, rather_long_name *) { return tenth(y); }(x, nullptr);\n}\n";
    let directory = crate::directories::create_source("a.cc", source);
    fs::write(directory.path().join("tenth.h"), "inline int tenth(int x) { return x / 10; }\n").unwrap();
    crate::support::run_dumpview(&directory, "compile a.cc -o dumps --cc g++-12 -- -Wall").expect_success();
    let mut runner = start_viewer(&directory.path().join("dumps"), "-f first");
    assert!(runner.run_script("200x50 W").unwrap().contains("unused variable"));
    let screen = runner.run_script("esc f 'apply' enter").unwrap();
    assert!(screen.starts_with(" apply(int") && screen.contains(" tenth.h:1:"), "{screen}");
}
