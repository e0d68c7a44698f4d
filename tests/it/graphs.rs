//! The drawing of a control-flow graph, checked by following its lines.

use std::collections::BTreeSet;
use std::fs;

use itertools::Itertools;
use tempfile::TempDir;

use crate::directories::compile_with_gcc;
use crate::support::run_dumpview;

type Edges = BTreeSet<(usize, usize)>;

/// Writes a GIMPLE dump in which block `index + 2` has `successors[index]`, and returns without any.
fn write_dump(successors: &[Vec<usize>]) -> TempDir {
    let format_block = |(index, targets): (usize, &Vec<usize>)| {
        let end = match targets[..] {
            [first, second] => {
                format!("if (x_1(D) > {index})\n    goto <bb {first}>; [INV]\n  else\n    goto <bb {second}>; [INV]")
            }
            [only] => format!("goto <bb {only}>; [INV]"),
            _ => "return;".to_owned(),
        };
        format!("  <bb {}> :\n  {end}\n", index + 2)
    };
    let (directory, blocks) = (TempDir::new().unwrap(), successors.iter().enumerate().map(format_block).join("\n"));
    let dump = format!(";; Function f (f, funcdef_no=0)\n\nvoid f (int x)\n{{\n{blocks}\n}}\n");
    fs::write(directory.path().join("a.c.252t.optimized"), dump).unwrap();
    directory
}

/// Returns the edges that the lines of `drawing` connect, without reading their labels.
fn trace_edges(drawing: &str) -> Edges {
    let grid = drawing.lines().map(|line| line.chars().collect_vec()).collect_vec();
    let get_cell =
        |row: usize, column: usize| grid.get(row).and_then(|cells| cells.get(column)).copied().unwrap_or(' ');
    let titles =
        drawing.lines().enumerate().filter(|(_, line)| line.contains('╭') && line.contains('╮') && !line.contains('↑'));
    let titles = titles.filter_map(|(row, line)| {
        let (before, after) = line.split_once(" bb ")?;
        Some((row, after.split(' ').next()?.parse::<usize>().ok().filter(|_| before.ends_with(['─', '▼']))?))
    });
    let titles = titles.collect_vec();
    let find_block = |row: usize| titles.iter().rfind(|(title_row, _)| *title_row <= row).unwrap().1;
    let is_title = |row: usize| titles.iter().any(|(title_row, _)| *title_row == row);
    let mut edges = Edges::new();
    for (row, cells) in grid.iter().enumerate() {
        for (column, &cell) in cells.iter().enumerate() {
            if cell == '▼' && get_cell(row - 1, column) == '┬' {
                edges.insert((find_block(row - 1), find_block(row)));
            }
            // The top of a lane, whose corners and junctions are one target and its sources.
            let (top, junction, bottom) =
                if get_cell(row, column + 1) == '▸' { ("╭", "├", "╰") } else { ("╮┬", "┤┼", "╯┴") };
            let is_lane = top == "╭" || column > grid[0].iter().position(|&corner| corner == '╮').unwrap();
            if is_lane && top.contains(cell) {
                let end = (row..grid.len()).find(|&below| bottom.contains(get_cell(below, column))).unwrap();
                let rows = (row..=end)
                    .filter(|&other| other == row || other == end || junction.contains(get_cell(other, column)));
                let (targets, sources): (Vec<_>, Vec<_>) = rows.partition(|&other| is_title(other));
                assert_eq!(targets.len(), 1, "the lane in column {column} of\n{drawing}");
                edges.extend(sources.into_iter().map(|source| (find_block(source), find_block(targets[0]))));
            }
        }
    }
    edges
}

#[test]
fn lines_connect_exactly_the_edges_of_random_graphs() {
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let block_count = random.usize(1..12);
        let choose_targets =
            |_| (0..random.usize(..6).min(2)).map(|_| random.usize(2..block_count + 2)).unique().collect_vec();
        let successors = (0..block_count).map(choose_targets).collect_vec();
        let expected: Edges = successors
            .iter()
            .zip(2..)
            .flat_map(|(targets, source)| targets.iter().map(move |&it| (source, it)))
            .collect();
        let drawing = run_dumpview(write_dump(&successors).path(), "cfg -f f -p optimized").expect_success();
        assert_eq!(trace_edges(&drawing), expected, "seed {seed}:\n{drawing}");
    }
}

#[test]
fn distant_edge_is_named_at_both_ends() {
    let mut successors = (3..2003).map(|next| vec![next]).chain([Vec::new()]).collect_vec();
    successors[0].push(2002);
    let drawing = run_dumpview(write_dump(&successors).path(), "cfg -f f -p optimized").expect_success();
    assert!(drawing.contains("false → bb 2002 ") && drawing.contains("bb 2002 · from 2 "));
    assert_eq!(drawing.matches('▼').count(), 2000);
}

#[test]
fn infinite_loop_keeps_its_back_edge_in_plain_cfglayout_rtl() {
    let source = "void g(const char *);\nint h(void);\nvoid spin(void) { for (;;) g(\"s\"); }\n\
                  void poll(void) { for (;;) { if (h()) g(\"a\"); g(\"b\"); } }\n\
                  void guard(int x) { if (x) return; for (;;) g(\"s\"); }\n";
    let Some(directory) = compile_with_gcc("a.c", source, "gcc-12 -O2 -fdump-rtl-all") else { return };
    for (function, pass) in ["spin", "poll", "guard"].into_iter().cartesian_product(["cse1", "loop2_init", "combine"]) {
        let blocks = run_dumpview(&directory, &format!("cfg -f {function} -p {pass} --json")).parse_json();
        let edges = blocks.iter().flat_map(|block| block["edges"].as_array().unwrap()).collect_vec();
        let exit_count = edges.iter().filter(|edge| edge["target"].is_null()).count();
        assert_eq!(exit_count, usize::from(function == "guard"), "{function} at {pass}: {blocks:?}");
        assert!(edges.iter().any(|edge| edge["is_back_edge"] == true), "{function} at {pass}: {blocks:?}");
    }
}

#[test]
fn exception_edges_are_labelled_by_their_flags() {
    let source = "void g();\nint f() { try { g(); } catch (int e) { return e; } return 0; }\n";
    let cases = [
        ("-blocks-details", "optimized", "EH"),
        ("-blocks-details", "expand", "EH"),
        ("-blocks", "optimized", "EH or abnormal"),
    ];
    for (modifiers, pass, expected) in cases {
        let command = format!("g++-12 -O2 -fdump-tree-optimized{modifiers} -fdump-rtl-expand{modifiers}");
        let Some(directory) = compile_with_gcc("a.cc", source, &command) else { return };
        let blocks = run_dumpview(&directory, &format!("cfg -f f -p {pass} --json")).parse_json();
        let mut edges = blocks.iter().flat_map(|block| block["edges"].as_array().unwrap());
        assert!(edges.any(|edge| edge["condition"] == expected), "{command}: {blocks:?}");
    }
}
