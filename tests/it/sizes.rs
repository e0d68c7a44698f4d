//! `size`, against the object file and the `.su` file of the same compiler.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::{copy_fixture, get_fixture_path, has_gcc, run_dumpview};

fn run_tool(directory: &Path, command: &str) -> String {
    let words = command.split(' ').collect_vec();
    let output = Command::new(words[0]).args(&words[1..]).current_dir(directory).output().unwrap();
    assert!(output.status.success(), "{command}: {output:?}");
    String::from_utf8_lossy_owned(output.stdout)
}

fn find_row<'a>(rows: &'a [Value], function: &str) -> &'a Value {
    rows.iter().find(|row| row["function"] == function).unwrap_or_else(|| panic!("{function} is not in {rows:#?}"))
}

/// Compares `rows` with `nm -S`, and with the call graph, in which GCC gives each frame with its symbol.
fn assert_toolchain_sizes(directory: &Path, compiler: &str, source: &str, rows: &[Value]) {
    run_tool(directory, &format!("{compiler} -fno-lto -fcallgraph-info=su -c {source} -o expected.o"));
    let listing = run_tool(directory, "nm -S -t d expected.o");
    let symbols = listing.lines().filter_map(|line| line.split(' ').collect_tuple());
    let symbols = symbols.filter(|(_, _, kind, _)| ["T", "t", "W"].contains(kind));
    let code_sizes: BTreeMap<&str, u64> = symbols.map(|(_, size, _, name)| (name, size.parse().unwrap())).collect();
    let graph = fs::read_to_string(directory.join("expected.ci")).unwrap();
    let frames = graph.lines().filter_map(|line| {
        let symbol = line.strip_prefix("node: { title: \"")?.split('"').next()?.rsplit(':').next()?;
        Some((symbol, line.split_once(" bytes (")?.0.rsplit("\\n").next()?.parse().ok()?))
    });
    let frame_sizes: BTreeMap<&str, u64> = frames.collect();
    let symbols = rows.iter().map(|row| row["symbol"].as_str().unwrap()).collect_vec();
    assert!(!frame_sizes.is_empty() && frame_sizes.keys().all(|symbol| symbols.contains(symbol)), "{rows:#?}");
    for (row, symbol) in rows.iter().zip(symbols) {
        let actual = (row["code_bytes"].as_u64(), row["stack_bytes"].as_u64());
        assert_eq!(actual, (Some(code_sizes[symbol]), frame_sizes.get(symbol).copied()), "{compiler}: {row}");
    }
}

#[test]
fn sizes_equal_those_of_the_toolchain() {
    let directory = copy_fixture("sizes");
    for (compiler, source) in [
        ("g++-12 -O2 -g", "symbols.cc"),
        ("g++-12 -O0", "symbols.cc"),
        ("g++-12 -O2 -flto", "symbols.cc"),
        ("gcc-12 -O2 -Wa,-mbranches-within-32B-boundaries", "after.c"),
        ("arm-linux-gnueabihf-gcc-12 -Os -mthumb -ffunction-sections", "before.c"),
        ("riscv64-linux-gnu-gcc-12 -O2", "before.c"),
    ] {
        if has_gcc(compiler.split(' ').next().unwrap()) {
            let rows = run_dumpview(&directory, &format!("size {source} --json --cc '{compiler}'")).parse_json();
            assert_toolchain_sizes(directory.path(), compiler, source, &rows);
        }
    }
}

#[test]
fn aliases_count_once_and_a_cold_part_has_its_own_row() {
    if !has_gcc("g++-12") {
        return;
    }
    let rows = run_dumpview(get_fixture_path("sizes"), "size symbols.cc --json --cc g++-12").parse_json();
    let symbols = rows.iter().map(|row| row["symbol"].as_str().unwrap()).collect_vec();
    assert_eq!(symbols.iter().filter(|symbol| symbol.starts_with("_ZN4BaseC")).count(), 1);
    assert!(symbols.contains(&"_Z5checki.cold"), "{symbols:?}");
    let kinds =
        ["fill<10>", "push_arguments", "allocate.constprop"].map(|name| find_row(&rows, name)["stack_kind"].clone());
    assert_eq!(kinds, ["static", "bounded", "dynamic"]);
}

#[test]
fn every_instruction_is_counted_on_a_fixed_width_target() {
    if has_gcc("aarch64-linux-gnu-gcc-12") {
        let command = "size before.c --json --cc aarch64-linux-gnu-gcc-12 -- -Os";
        let rows = run_dumpview(get_fixture_path("sizes"), command).parse_json();
        assert_eq!(rows.len(), 4);
        rows.iter().for_each(|row| assert_eq!(row["insn_count"].as_u64().unwrap() * 4, row["code_bytes"], "{row}"));
    }
}

#[test]
fn a_directory_gives_the_sizes_that_its_files_record() {
    if !has_gcc("gcc-12") {
        return;
    }
    let directory = copy_fixture("sizes");
    let measure = |input: &str| run_dumpview(&directory, &format!("size {input} --json")).parse_json();
    run_dumpview(&directory, "compile before.c -o driven --cc gcc-12").expect_success();
    assert_toolchain_sizes(directory.path(), "gcc-12 -O2", "before.c", &measure("driven"));

    fs::create_dir(directory.path().join("plain")).unwrap();
    run_tool(directory.path(), "gcc-12 -O2 -fdump-tree-all -fdump-rtl-all -fstack-usage -c before.c -o plain/before.o");
    let recorded = measure("plain");
    assert_toolchain_sizes(directory.path(), "gcc-12 -O2", "before.c", &recorded);

    ["before.o", "before.su"]
        .iter()
        .for_each(|name| fs::remove_file(directory.path().join("plain").join(name)).unwrap());
    for ((row, recorded), driven) in measure("plain").iter().zip_eq(&recorded).zip_eq(measure("driven")) {
        assert!(row["code_bytes"].is_null() && row["stack_bytes"].is_null(), "{row}");
        assert_eq!((&row["prologue_bytes"], &row["insn_count"]), (&recorded["stack_bytes"], &driven["insn_count"]));
    }
    let check_limit = |limit: u32| run_dumpview(&directory, &format!("size plain --max-stack {limit}")).exit_code;
    assert_eq!([8, 1000].map(check_limit), [Some(1), Some(3)]);
}

#[test]
fn the_built_in_compiler_gives_only_instruction_counts() {
    let output = run_dumpview(get_fixture_path(""), "size tour.c --json --max-stack 64");
    let assembly = run_dumpview(get_fixture_path(""), "show tour.c -f advance -p asm --verbatim").expect_success();
    let is_instruction = |line: &&str| !line.trim().starts_with('.') && !line.ends_with(':');
    let rows = output.parse_json();
    assert_eq!(find_row(&rows, "advance")["insn_count"], assembly.lines().filter(is_instruction).count());
    assert!(rows.iter().all(|row| row["code_bytes"].is_null() && row["stack_bytes"].is_null()));
    assert_eq!(output.exit_code, Some(3));
}

#[test]
fn the_stack_limit_rejects_larger_and_unbounded_frames() {
    if !has_gcc("g++-12") {
        return;
    }
    let check_limit = |source: &str, limit: u64| {
        run_dumpview(get_fixture_path("sizes"), &format!("size {source} --json --cc g++-12 --max-stack {limit}"))
    };
    let largest = check_limit("before.c", 0).parse_json().iter().filter_map(|row| row["stack_bytes"].as_u64()).max();
    let statuses = [largest.unwrap() - 1, largest.unwrap()].map(|limit| check_limit("before.c", limit).exit_code);
    assert_eq!(statuses, [Some(1), Some(0)]);
    let output = check_limit("symbols.cc", 10_000);
    assert_eq!((output.exit_code, output.stderr.lines().count()), (Some(1), 1), "{output:#?}");
    assert!(output.stderr.contains("allocate") && output.stderr.contains("unbounded"), "{output:#?}");
}

#[test]
fn growth_is_listed_largest_first_with_its_causes() {
    if !has_gcc("gcc-12") {
        return;
    }
    let measure = |inputs: &str| run_dumpview(get_fixture_path("sizes"), &format!("size {inputs} --cc gcc-12 --json"));
    let [before, after, changes] =
        ["before.c", "after.c", "after.c --against before.c"].map(|it| measure(it).parse_json());
    let get_bytes = |rows: &[Value], name: &Value| {
        rows.iter().find(|row| row["function"] == *name).map_or(0, |row| row["code_bytes"].as_i64().unwrap())
    };
    for row in &changes {
        assert_eq!(row["code_bytes_delta"], get_bytes(&after, &row["function"]) - get_bytes(&before, &row["function"]));
    }
    assert!(changes.iter().map(|row| row["code_bytes_delta"].as_i64()).rev().is_sorted());
    assert_eq!(find_row(&changes, "clamp")["presence"], "removed");
    for (function, cause) in [
        ("read_level", json!({"kind": "inline", "callee": "clamp", "count_delta": 2})),
        ("scale", json!({"kind": "libcall", "symbol": "__multf3", "count_delta": 1})),
        ("read_sum", json!({"kind": "unroll", "count_delta": 1})),
    ] {
        assert!(find_row(&changes, function)["causes"].as_array().unwrap().contains(&cause), "{changes:#?}");
    }
}
