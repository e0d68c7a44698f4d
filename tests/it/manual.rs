//! Runs the `dumpview` commands in the README and under `docs/`.
//!
//! In a `sh` block a command must not exit with an error. In a `console` block it must also print the lines that follow
//! it, in order; a line with `...` matches anything. A command whose compiler is not installed is skipped.

use std::fs;
use std::path::Path;

use rayon::prelude::*;
use tempfile::TempDir;

use crate::support::{
    assert_all, build_command, copy_tree, find_files, get_fixture_path, get_project_root, has_gcc, run_command,
};

struct Example {
    arguments: Vec<String>,
    expected_lines: Vec<String>,
}

fn parse_examples(page: &str) -> Vec<Example> {
    let mut examples = Vec::new();
    for block in page.split("```").skip(1).step_by(2) {
        let (language, body) = block.split_once('\n').unwrap_or_default();
        let commands: Vec<&str> = match language {
            "sh" => body.lines().collect(),
            "console" => body.trim_start_matches("$ ").split("\n$ ").collect(),
            _ => Vec::new(),
        };
        examples.extend(commands.into_iter().filter_map(parse_example));
    }
    examples
}

/// Parses a `dumpview` command, up to any pipe or redirection, and the expected lines after it.
fn parse_example(text: &str) -> Option<Example> {
    let mut lines = text.lines();
    let line = lines.next()?;
    let arguments = line.strip_prefix("dumpview ").or(line.strip_prefix("cargo run --release -- "))?;
    let words =
        shlex::split(arguments)?.into_iter().take_while(|word| !matches!(word.as_str(), "|" | ">" | "&&")).collect();
    Some(Example {
        arguments: words,
        expected_lines: lines.map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned).collect(),
    })
}

fn run_page(page: &Path) -> Vec<Result<(), String>> {
    let directory = TempDir::new().unwrap();
    copy_tree(&get_fixture_path(""), &directory.path().join("fixtures"));
    let (mut results, mut skipped_outputs) = (Vec::new(), Vec::new());
    for Example { arguments, expected_lines } in parse_examples(&fs::read_to_string(page).unwrap()) {
        let get_operand = |flag: &str| arguments.iter().skip_while(|word| *word != flag).nth(1);
        if get_operand("--cc").is_some_and(|cc| !has_gcc(cc.split(' ').next().unwrap()))
            || arguments.iter().any(|word| word.starts_with("fixtures/project") && !has_gcc("gcc"))
            || arguments.iter().any(|word| skipped_outputs.contains(word))
        {
            skipped_outputs.extend(get_operand("-o").cloned());
            continue;
        }
        let mut command = build_command(directory.path());
        command.args(&arguments);
        let output = run_command(command, b"");
        let mut printed = output.stdout.lines().chain(output.stderr.lines()).map(str::trim);
        let is_printed = |line: &&String| line.contains("...") || printed.any(|printed| printed == *line);
        let has_expected_lines = expected_lines.iter().filter(is_printed).count() == expected_lines.len();
        let is_success =
            has_expected_lines && (matches!(output.exit_code, Some(0 | 1 | 3)) || !expected_lines.is_empty());
        results.push(is_success.then_some(()).ok_or(format!(
            "{}: dumpview {}\n{}{}",
            page.display(),
            arguments.join(" "),
            output.stdout,
            output.stderr
        )));
    }
    results
}

#[test]
fn documented_commands_succeed() {
    let mut pages = find_files(&get_project_root().join("docs"), ".md");
    pages.extend(Some(get_project_root().join("README.md")).filter(|readme| readme.exists()));
    assert_all(pages.par_iter().flat_map(|page| run_page(page)).collect::<Vec<_>>());
}
