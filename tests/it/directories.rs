//! Which files form a unit, and how their names are read.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, SystemTime};

use dumpview::database::{Build, Unit};
use dumpview::syntax::Level;
use tempfile::TempDir;

use crate::support::{copy_fixture, find_files, get_fixture_path, has_gcc, run_command, run_dumpview};

/// Sets the mtime to `milliseconds` after a fixed time in the past.
pub fn set_mtime(file: &Path, milliseconds: u64) {
    let time = SystemTime::UNIX_EPOCH + Duration::from_millis(1_000_000_000 + milliseconds);
    File::options().append(true).open(file).unwrap().set_modified(time).unwrap();
}

/// Writes a fixture's dumps with the mtimes that GCC 12 gives them: `earlydebug` first, and `original` last.
pub fn simulate_compile(level: &str, directory: &Path, start: u64) {
    let fixture = get_fixture_path(&format!("shapes/stale/{level}"));
    for (position, file) in (0..).zip(find_files(&fixture, "")) {
        let copy = directory.join(file.file_name().unwrap());
        fs::copy(&file, &copy).unwrap();
        let offset = match file.extension().and_then(|suffix| suffix.to_str()) {
            Some("c" | "earlydebug") => 0,
            Some("original") => 50,
            _ => position,
        };
        set_mtime(&copy, start + offset);
    }
}

/// Runs a compiler command in `directory`, and asserts that it succeeds.
#[track_caller]
pub fn run_compiler(directory: &Path, command_line: &str) {
    let words = shlex::split(command_line).unwrap();
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).current_dir(directory);
    run_command(command, b"").expect_success();
}

/// Creates a directory that holds one source file.
pub fn create_source(file_name: &str, text: &str) -> TempDir {
    let directory = TempDir::new().unwrap();
    fs::write(directory.path().join(file_name), text).unwrap();
    directory
}

/// Compiles `source` with `command`, which requests the dumps. `None` if its compiler is missing.
pub fn compile_with_gcc(file_name: &str, source: &str, command: &str) -> Option<TempDir> {
    let (compiler, flags) = command.split_once(' ').unwrap();
    let directory = crate::support::has_gcc(compiler).then(|| create_source(file_name, source))?;
    let mut command = std::process::Command::new(compiler);
    assert!(command.args(flags.split(' ')).args(["-S", file_name]).current_dir(&directory).status().unwrap().success());
    Some(directory)
}

pub fn open_unit(input: impl AsRef<Path>) -> Unit {
    Build::open(&[input]).unwrap().units.remove(0)
}

pub fn list_pass_names(unit: &Unit) -> Vec<&str> {
    unit.passes().iter().map(|pass| pass.name.as_str()).collect()
}

const DIVISION: &str = "unsigned third(unsigned x) { return x / 3; }\n";

#[test]
fn a_build_tree_has_a_unit_for_each_base_in_each_directory() {
    let tree = TempDir::new().unwrap();
    let bases = ["lib/my file.v1.2.c", "lib/u", "obj/b.c.c", "obj/deep/prog-a.c", "prog.ltrans0.ltrans"];
    for base in bases {
        let copy = tree.path().join(format!("{base}.253r.expand"));
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(get_fixture_path("shapes/from_header/from_header.c.253r.expand"), copy).unwrap();
    }
    for other in ["notes.01.txt", "plot.v2.loop", "lib/u.015t.cfg.dot", "lib/u.253r.expand.orig"] {
        fs::write(tree.path().join(other), "not a dump\n").unwrap();
    }
    let rows = run_dumpview(&tree, "functions --json").parse_json();
    assert_eq!(rows.iter().map(|row| row["unit"].clone()).collect::<Vec<_>>(), bases);
    let rows = run_dumpview(&tree, "passes -f prog-a.c:outer --json").parse_json();
    assert_eq!(rows[0]["dump"], "obj/deep/prog-a.c.253r.expand");
}

#[test]
fn file_names_from_old_versions_open_in_pass_order() {
    let cases: [&[(&str, &str)]; 2] = [
        &[("gcc5.191t.optimized", "t66.optimized"), ("gcc5.192r.expand", "00.expand")],
        &[("pick.c.19.life", "rtl"), ("pick.c.19.life", "flow"), ("pick.c.19.life", "combine")],
    ];
    for renames in cases {
        let directory = TempDir::new().unwrap();
        for (fixture, suffix) in renames {
            let copy = directory.path().join(format!("pick.c.{suffix}"));
            fs::copy(get_fixture_path(&format!("formats/old/{fixture}")), copy).unwrap();
        }
        let unit = open_unit(&directory);
        let expected: Vec<_> = renames.iter().map(|(_, suffix)| suffix.rsplit('.').next().unwrap()).collect();
        assert_eq!((unit.name(), list_pass_names(&unit)), ("pick.c", expected));
        assert_eq!(unit.iter_pipeline().filter(|&pass| unit.functions()[0].is_in(pass)).count(), renames.len());
    }
}

#[test]
fn a_report_opens_as_text() {
    let directory = copy_fixture("shapes/from_header");
    fs::write(directory.path().join("from_header.c.000i.cgraph"), "Initial Symbol table:\n").unwrap();
    assert_eq!(run_dumpview(&directory, "show -f outer -p cgraph").expect_success(), "Initial Symbol table:\n");
    assert!(!run_dumpview(&directory, "passes -f outer --all").expect_success().contains("cgraph"));
}

#[test]
fn the_early_debug_dump_is_read_whole() {
    if !has_gcc("gcc-12") {
        return;
    }
    let directory = create_source("a.c", DIVISION);
    run_compiler(directory.path(), "gcc-12 -g -S -fdump-tree-all a.c");
    let expected = fs::read_to_string(&find_files(directory.path(), "earlydebug")[0]).unwrap();
    assert!(expected.contains("DW_TAG_subprogram"));
    assert_eq!(open_unit(&directory).read_report("earlydebug"), Some(expected));
}

#[test]
fn ipa_dumps_alone_give_each_function_its_gimple() {
    if !has_gcc("gcc-12") {
        return;
    }
    for (option, pass) in [("all", "inline"), ("visibility", "visibility")] {
        let directory = create_source("a.c", DIVISION);
        run_compiler(directory.path(), &format!("gcc-12 -Os -S -fdump-ipa-{option} a.c"));
        let unit = open_unit(&directory);
        let dump = unit.find_function("third").unwrap().get_dump(unit.find_pass(Level::Gimple, pass).unwrap()).unwrap();
        assert!(dump.text.contains(" / 3;"), "{}", dump.text);
        assert!(run_dumpview(&directory, "check").expect_success().contains(" 0 unparsed"));
    }
}

#[test]
fn lto_without_rtl_names_the_missing_option() {
    if !has_gcc("gcc-12") {
        return;
    }
    for (flags, is_slim, has_warning) in [
        ("-c -fdump-tree-all -fdump-rtl-all", true, true),
        ("-S -fdump-rtl-all", true, true),
        ("-c -o other.o -fdump-tree-all", false, true),
        ("-c -ffat-lto-objects -fdump-tree-gimple", false, false),
    ] {
        let directory = create_source("a.c", DIVISION);
        run_compiler(directory.path(), &format!("gcc-12 -O2 -flto {flags} a.c"));
        let _ = fs::remove_file(directory.path().join("other.o"));
        assert_eq!(open_unit(&directory).is_slim_lto(), is_slim, "{flags}");
        assert_eq!(run_dumpview(&directory, "explain").stderr.contains("-ffat-lto-objects"), has_warning, "{flags}");
    }
}

#[test]
fn fortran_generic_is_split_into_procedures() {
    if !has_gcc("gfortran-12") {
        return;
    }
    let source = "subroutine outer(k)\n integer :: k\n k = inner(k) / 7\ncontains\n integer function inner(y)\n  \
                  integer :: y\n  inner = y * 11\n end function\nend subroutine\n";
    let directory = create_source("a.f90", source);
    run_compiler(directory.path(), "gfortran-12 -S -fdump-tree-all-lineno a.f90");
    let unit = open_unit(&directory);
    let original = unit.find_pass(Level::Generic, "original").unwrap();
    for (name, own, other) in [("outer", "/ 7", "* 11"), ("inner", "* 11", "/ 7")] {
        let text = unit.find_function(name).unwrap().read_text(original).unwrap();
        assert!(text.contains(own) && !text.contains(other), "{text}");
    }
    assert_eq!(unit.functions().len(), 2);
}

#[test]
fn a_manifest_of_a_later_version_is_reported_and_the_dumps_still_open() {
    let directory = copy_fixture("format-1");
    fs::write(directory.path().join("add.c.dumpview.json"), r#"{"version": 99, "target": "another type"}"#).unwrap();
    let output = run_dumpview(&directory, "functions");
    assert!(output.stderr.contains("its format is version 99; update dumpview"), "{output:?}");
    assert_eq!(output.expect_success(), "add.c  add\n");
}

#[test]
fn version_1_manifest_fields_keep_their_meaning() {
    let unit = open_unit(get_fixture_path("format-1"));
    let layout = unit.manifest().unwrap().target.unwrap();
    assert_eq!((layout.word_bits, layout.long_long_bits, layout.char_signed, layout.big_endian), (32, 64, true, false));
    assert_eq!(unit.find_main_source().unwrap().line_count(), 1);
}
