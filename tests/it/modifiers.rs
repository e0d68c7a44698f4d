//! Dumps written with `-uid` and `-blocks` are displayed like those of the same compilation without them.

use std::process::Command;

use dumpview::session::document::{Document, PassView};
use dumpview::session::render::DisplayOptions;
use dumpview::session::{Function, PassId, Session};
use itertools::Itertools;
use tempfile::TempDir;

use crate::support::{assert_all, get_fixture_path, has_gcc, run_dumpview};

fn compile(compiler: &str, source: &str, tree_modifiers: &str, rtl_modifiers: &str) -> TempDir {
    let directory = TempDir::new().unwrap();
    let dump_flags =
        [format!("-fdump-tree-all-details-lineno{tree_modifiers}"), format!("-fdump-rtl-all{rtl_modifiers}")];
    let mut command = Command::new(compiler);
    command.args(["-O2", "-S"]).args(dump_flags).arg(get_fixture_path(source)).current_dir(&directory);
    assert!(command.status().unwrap().success());
    directory
}

fn render_pane(function: &Function, pass: PassId, view: PassView, display: DisplayOptions) -> Vec<String> {
    let (document, _) = Document::from_pass(function, pass, view, display);
    let render_row = |row| format!("{:?} {}", document.get_change(row), document.render_row(row).text());
    // A pass that prints no code shows its log, which is GCC's own text.
    document.get_level().map_or_default(|_| (0..document.len()).map(render_row).collect())
}

fn assert_modifiers_are_hidden(compiler: &str, source: &str) {
    let directories = [compile(compiler, source, "", ""), compile(compiler, source, "-uid-blocks", "-blocks")];
    let [plain, modified] = directories.each_ref().map(|directory| Session::open(&[directory]).unwrap());
    let [plain, modified] = [plain, modified].map(|session| session.list_functions());
    assert_eq!(plain.iter().map(Function::key).collect_vec(), modified.iter().map(Function::key).collect_vec());
    let detailed = DisplayOptions { verbatim: false, locations: true, notes: true, ..DisplayOptions::default() };
    let views = [
        (PassView::Code, detailed),
        (PassView::Diff, DisplayOptions::default()),
        (PassView::Tree, DisplayOptions::default()),
    ];
    let mut results = Vec::new();
    for (plain, modified) in plain.iter().zip(&modified) {
        for (pass, (view, display)) in plain.unit().iter_pipeline().cartesian_product(views) {
            let [expected, actual] = [plain, modified].map(|function| render_pane(function, pass, view, display));
            let difference =
                expected.iter().zip_longest(&actual).find(|pair| pair.as_ref().left() != pair.as_ref().right());
            let label = plain.unit().format_pass_label(pass);
            results.push(
                difference.map_or(Ok(()), |rows| Err(format!("{} at {label}, {view:?}: {rows:?}", plain.name()))),
            );
        }
    }
    assert_all(results);
}

#[test]
fn c_panes_hide_uids_and_block_comments() {
    if has_gcc("gcc-12") {
        assert_modifiers_are_hidden("gcc-12", "modifiers/control_flow.c");
    }
}

#[test]
fn cpp_panes_hide_uids_and_block_comments() {
    if has_gcc("g++-12") {
        assert_modifiers_are_hidden("g++-12", "modifiers/operators.cc");
    }
}

#[test]
fn only_verbatim_output_keeps_uids_and_block_comments() {
    if !has_gcc("gcc-12") {
        return;
    }
    let directory = compile("gcc-12", "modifiers/control_flow.c", "-uid-blocks", "-blocks");
    let [plain, verbatim] = ["", "--verbatim"]
        .map(|flag| run_dumpview(&directory, &format!("show . -f count -p ssa {flag}")).expect_success());
    assert!(plain.contains("<bb 2>:") && plain.contains("static int calls;"), "{plain}");
    for text in ["basic block 2", "succ:", "callsD."] {
        assert!(verbatim.contains(text) && !plain.contains(text), "{text}: {verbatim}");
    }
}
