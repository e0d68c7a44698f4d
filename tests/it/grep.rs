//! `grep` against a reference that splits every function of every dump, with no prefilter.

use std::collections::BTreeSet;

use dumpview::database::{Build, DumpFormat, ItemRef};
use dumpview::syntax::{ItemKind, Level};
use itertools::Itertools;
use regex::Regex;

use crate::directories::compile_with_gcc;
use crate::support::{get_fixture_path, run_dumpview};

/// Together they have logs that quote insns, repeated listings, delay slots, inline assembly, clones and old formats.
const DIRECTORIES: [&str; 7] = [
    "screens/spill",
    "screens/survey",
    "shapes/printed_twice",
    "shapes/odd_syntax",
    "shapes/clones",
    "formats/delay_slots",
    "formats/old",
];

/// Lists the dump and line of each insn that matches.
fn list_matching_insns(directory: &str, pattern: &Regex) -> BTreeSet<(String, u64)> {
    let mut positions = BTreeSet::new();
    for function in Build::open(&[get_fixture_path(directory)]).unwrap().units.iter().flat_map(|unit| unit.functions())
    {
        let unit = function.unit();
        let passes =
            unit.pass_ids().filter(|&id| (unit.pass(id).level, unit.pass(id).format) == (Level::Rtl, DumpFormat::Code));
        for (pass, dump) in passes.filter_map(|pass| Some((pass, function.get_dump(pass)?))) {
            let is_match =
                |&item_id: &usize| pattern.is_match(&dump.get_text(item_id).lines().map(str::trim).join(" "));
            let lines = dump
                .iter_item_ids(ItemKind::Code)
                .filter(is_match)
                .map(|item_id| function.find_dump_line(ItemRef { pass, item_id }));
            positions.extend(lines.map(|line| (unit.pass(pass).path.clone(), line.into())));
        }
    }
    positions
}

#[test]
fn prefilters_lose_no_insn_and_add_none() {
    let patterns = ["set", r"\) \(plus:SI", "nil|const_int", r"(?i)REG:si \d+", "[0-9]", r"^\(insn"];
    for (directory, pattern) in DIRECTORIES.into_iter().cartesian_product(patterns) {
        let output = run_dumpview(get_fixture_path(directory), &format!("grep '{pattern}' --json"));
        let rows = output.parse_json().into_iter().filter(|row| row["level"] == "rtl");
        let actual = rows.map(|row| (row["dump"].as_str().unwrap().to_owned(), row["line"].as_u64().unwrap())).sorted();
        let expected = list_matching_insns(directory, &Regex::new(pattern).unwrap());
        assert_eq!(actual.collect_vec(), Vec::from_iter(expected), "{pattern} in {directory}");
    }
}

#[test]
fn statement_matches_with_or_without_its_locations_and_uids() {
    let directory = tempfile::TempDir::new().unwrap();
    let dump = ";; Function f (f, funcdef_no=0)\n\nFolding statement: step (1);\nvoid f (intD.6 xD.1980)\n{\n  <bb 2> :\n  \
                [a.c:3:3] stepD.1979 (1);\n  return;\n\n}\n";
    std::fs::write(directory.path().join("a.c.252t.optimized"), dump).unwrap();
    for (pattern, text) in [(r"^step \(1", "step (1);"), ("a.c:3", "[a.c:3:3] stepD.1979 (1);")] {
        let rows = run_dumpview(directory.path(), &format!("grep '{pattern}' --json")).parse_json();
        assert_eq!(
            rows.iter().map(|row| (row["line"].as_u64(), row["text"].as_str())).collect_vec(),
            [(Some(7), Some(text))]
        );
    }
}

#[test]
fn location_matches_only_with_its_colon() {
    let source = "#line 71\nint f(int x) { return x * x; }\nint g(int x) { return x ^ 71; }\n";
    let command = "gcc-12 -O2 -fdump-tree-optimized-lineno -fdump-rtl-expand";
    let Some(directory) = compile_with_gcc("name.c", source, command) else { return };
    for pass in ["optimized", "expand"] {
        for (pattern, expected) in [(r"\b71\b", &["g"][..]), ("name", &[]), (r#"name\.c"?:71"#, &["f"])] {
            let rows = run_dumpview(&directory, &format!("grep '{pattern}' -p {pass} --json")).parse_json();
            let functions = rows.iter().map(|row| row["function"].as_str().unwrap()).dedup().collect_vec();
            assert_eq!(functions, expected, "{pattern} at {pass}");
        }
    }
}

#[test]
fn pattern_may_start_with_a_hyphen() {
    let dump = ";; Function f (f, funcdef_no=0)\n\nint f (struct s * p)\n{\n  <bb 2> :\n  _1 = p_2(D)->v;\n  _3 = -i_4;\n  \
                return _1;\n\n}\n";
    let directory = crate::directories::create_source("a.c.252t.optimized", dump);
    let cases = [("'->v' .", "->v"), ("-ff '->V' -i", "->v"), ("-- '->v' .", "->v"), ("-F -- -i .", "-i_4")];
    for (arguments, expected) in cases {
        let output = run_dumpview(&directory, &format!("grep {arguments}")).expect_success();
        assert!(output.contains(expected) && !output.contains("return"), "{arguments}: {output}");
    }
    assert!(run_dumpview(&directory, "grep --jsno v").expect_error().contains("--json"));
    assert!(run_dumpview(&directory, "grep -i").expect_error().contains("<PATTERN>"));
}
