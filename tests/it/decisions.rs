//! The findings about what GCC removed, called, vectorized, inlined and spilled.

use std::fs;
use std::path::Path;
use std::process::Command;

use dumpview::session::document::{Document, PassView};
use dumpview::session::render::DisplayOptions;
use dumpview::session::selection::{LinkResolution, Selection};
use dumpview::session::{ItemRef, Kind, Level, Session};
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::Value;
use tempfile::TempDir;

use crate::directories::compile_with_gcc;
use crate::support::{assert_all, find_files, get_fixture_path, has_gcc, run_dumpview};

/// A comment such as `// expect trap cause=null`, about the next line of code.
struct Annotation<'t> {
    /// Otherwise the enclosing function must have no such finding.
    is_expected: bool,
    fields: Vec<(&'t str, &'t str)>,
    function: &'t str,
    line: usize,
}

impl Annotation<'_> {
    fn matches(&self, finding: &Value) -> bool {
        let has_fields = self.fields.iter().all(|&(name, value)| finding[name].to_string().trim_matches('"') == value);
        has_fields && finding["function"] == self.function && (!self.is_expected || finding["line"] == self.line)
    }
}

fn parse_annotations(source: &str) -> Vec<Annotation<'_>> {
    let (mut annotations, mut pending, mut function) = (Vec::new(), Vec::new(), "");
    for (text, line) in source.lines().zip(1..) {
        if let ["//", verb @ ("expect" | "reject"), kind, ref fields @ ..] = text.split_whitespace().collect_vec()[..] {
            let fields = fields.iter().map(|field| field.split_once('=').unwrap()).chain([("kind", kind)]);
            pending.push((verb == "expect", fields.collect()));
            continue;
        } else if !text.starts_with(' ') && text.ends_with(") {") {
            function = text.rsplit_once('(').unwrap().0.rsplit([' ', '*']).next().unwrap();
        }
        annotations.extend(pending.drain(..).map(|(is_expected, fields)| Annotation {
            is_expected,
            fields,
            function,
            line,
        }));
    }
    annotations
}

/// The compiler and the flags that the first line of a case names. `None` if that compiler is not installed.
fn read_command(source: &str) -> Option<(&str, &str)> {
    let command = source.lines().next().unwrap().strip_prefix("// command: ").unwrap().split_once(' ').unwrap();
    has_gcc(command.0).then_some(command)
}

fn check_case(path: &Path) -> Vec<Result<(), String>> {
    let source = fs::read_to_string(path).unwrap();
    let Some((compiler, flags)) = read_command(&source) else { return vec![Ok(())] };
    let name = path.file_name().unwrap().display();
    let arguments =
        format!("explain {name} --json --kind libcall,removed,trap,loop,inline,spill --cc {compiler} -- -w {flags}");
    let findings = run_dumpview(path.parent().unwrap(), &arguments).parse_json();
    let check = |annotation: Annotation| {
        let is_met = findings.iter().any(|finding| annotation.matches(finding)) == annotation.is_expected;
        is_met.then_some(()).ok_or(format!("{name}:{}: {:?} is not met", annotation.line, annotation.fields))
    };
    parse_annotations(&source).into_iter().map(check).collect()
}

#[test]
fn annotated_cases_have_their_findings() {
    let cases = find_files(&get_fixture_path("decisions/cases"), ".c");
    assert_all(cases.par_iter().flat_map(|path| check_case(path)).collect::<Vec<_>>());
}

#[test]
fn a_logged_loop_verdict_has_the_exit_test_as_its_site() {
    if !has_gcc("gcc") {
        return;
    }
    let directory = TempDir::new().unwrap();
    let source = "void fill(int **rows, int height, int width) {
        for (int y = 0; y < height; y++)
            for (int x = 0; x < width; x++) rows[y][x] = x;
    }";
    fs::write(directory.path().join("fill.c"), source).unwrap();
    run_dumpview(&directory, "compile fill.c -o . --cc gcc -- -O2");
    let findings = run_dumpview(&directory, "explain . --json --kind loop").parse_json();
    let verdict = findings.iter().find(|it| it["op"] == "vectorize" && it["line"] == 3).unwrap();
    let read_site = |site: &Value| {
        let dump = fs::read_to_string(directory.path().join(site["dump"].as_str().unwrap())).unwrap();
        dump.lines().nth(site["line"].as_u64().unwrap() as usize - 1).unwrap().to_owned()
    };
    let tests = verdict["sites"].as_array().unwrap().iter().map(read_site).collect_vec();
    assert!(!tests.is_empty() && tests.iter().all(|it| it.contains("if (") && it.contains("width")), "{tests:?}");
}

#[test]
fn the_frame_size_is_that_of_stack_usage() {
    let (path, directory) = (get_fixture_path("decisions/cases/spills.c"), TempDir::new().unwrap());
    let source = fs::read_to_string(&path).unwrap();
    let Some((compiler, flags)) = read_command(&source) else { return };
    let mut command = Command::new(compiler);
    command.current_dir(&directory).args(flags.split(' ')).args(["-S", "-fdump-rtl-all", "-fstack-usage"]).arg(&path);
    assert!(command.status().unwrap().success());
    let usage = fs::read_to_string(directory.path().join("spills.su")).unwrap();
    let expected: u64 = usage.split('\t').nth(1).unwrap().parse().unwrap();
    let spill = &run_dumpview(&directory, "explain . --json --kind spill").parse_json()[0];
    assert_eq!(spill["stack_bytes"], expected);
    assert!(spill["variables"].as_array().unwrap().len() >= 4, "{spill}");
}

#[test]
fn the_lines_of_a_removed_check_are_dimmed() {
    let session = Session::open(&[get_fixture_path("decisions/cortex-m0")]).unwrap();
    let function = session.find_function("read_sensor").unwrap();
    let (source, _) = Document::from_source(&function, None);
    let marks = session.compute_finding_marks(&function, &session.detect_findings(&function), &[&source], &|| false);
    let lines = marks[0].rows_without_code.iter().sorted().map(|&row| source.render_row(row).text().trim().to_owned());
    assert_eq!(lines.collect_vec(), ["if (!s)", "return -1;"]);
}

#[test]
fn inlined_code_links_to_its_own_line_and_to_the_call() {
    let session = Session::open(&[get_fixture_path("decisions/cortex-m0")]).unwrap();
    let function = session.find_function("read_sensor").unwrap();
    let (findings, pass) =
        (session.detect_findings(&function), function.unit().find_pass(Level::Gimple, "optimized").unwrap());
    let dump = function.get_dump(pass).unwrap();
    let item = ItemRef {
        pass,
        item_id: (0..dump.items.len()).find(|&item_id| dump.get_text(item_id).contains("* 3")).unwrap(),
    };
    let resolve =
        |selection, document: &Document| match session.resolve_selection(&function, &selection, &findings, document) {
            LinkResolution::Rows(rows) => {
                rows.iter().map(|linked| document.render_row(linked.row).text().trim().to_owned()).collect_vec()
            }
            LinkResolution::OtherFile(file) => panic!("{file}"),
        };
    let (source, _) = Document::from_source(&function, None);
    assert_eq!(resolve(Selection::Item(item, None), &source), ["return raw * 3;", "return scale(raw) / count;"]);
    let call = dumpview::text::Location::parse("sensor.c:11").unwrap();
    let (gimple, _) = Document::from_pass(&function, pass, PassView::Code, DisplayOptions::default());
    assert!(resolve(Selection::Source(call), &gimple).iter().any(|row| row.contains("* 3")));
}

#[test]
fn a_removed_cast_is_not_marked_in_later_passes() {
    let source = "unsigned f(unsigned x) {\n  int k = 6;\n  int y = k * 7;\n  return x + y;\n}\n";
    let Some(directory) = compile_with_gcc("a.c", source, "gcc-12 -O2 -fdump-tree-all-lineno -fdump-rtl-all") else {
        return;
    };
    let session = Session::open(&[directory.path()]).unwrap();
    let function = session.find_function("f").unwrap();
    let findings = session.detect_findings_of_kinds(&function, &[Kind::Conversion]);
    let count_marked_rows = |(level, name)| {
        let pass = function.unit().find_pass(level, name).unwrap();
        let (document, _) = Document::from_pass(&function, pass, PassView::Code, DisplayOptions::default());
        session.compute_finding_marks(&function, &findings, &[&document], &|| false)[0].by_row.len()
    };
    let passes =
        [(Level::Gimple, "ssa"), (Level::Gimple, "ccp1"), (Level::Gimple, "optimized"), (Level::Rtl, "expand")];
    assert_eq!(passes.map(count_marked_rows), [1, 1, 0, 0]);
}

#[test]
fn each_dump_gets_the_same_marks_alone_as_beside_others() {
    let session = Session::open(&[get_fixture_path("decisions/cortex-m0")]).unwrap();
    let function = session.find_function("read_sensor").unwrap();
    let findings = session.detect_findings(&function);
    let documents =
        [(Level::Generic, "original"), (Level::Gimple, "ssa"), (Level::Rtl, "expand")].map(|(level, name)| {
            let pass = function.unit().find_pass(level, name).unwrap();
            Document::from_pass(&function, pass, PassView::Code, DisplayOptions::default()).0
        });
    let list_marks = |documents: &[&Document]| {
        let marks = session.compute_finding_marks(&function, &findings, documents, &|| false).into_iter();
        marks.map(|it| it.by_row.into_iter().map(|(row, it)| (row, it[0].finding)).sorted().collect_vec()).collect_vec()
    };
    let together = list_marks(&documents.each_ref());
    assert!(together.iter().all(|marks| !marks.is_empty()), "{together:?}");
    assert_eq!(together, documents.iter().flat_map(|document| list_marks(&[document])).collect_vec());
}
