//! Queries a compiler for its version, its target and its passes.
//!
//! No macro gives the word size, and a cross compiler's output cannot be run. So `probe.c` calls one function for
//! each value that holds, and the values are read from the symbols that remain in the assembly.

use std::ffi::OsString;
use std::fs;
use std::process::{Command, Output};

use super::command_line::OptionKind;
use super::dump_files::{DumpSuffix, list_dumps};
use super::error::DriverError;
use super::pass_list::{ListedPass, parse_pass_list};
use super::probe_cache::get_probe_output;
use super::sandbox::Sandbox;
use super::version::GccVersion;
use crate::target::DataLayout;

const PROBE_NAME: &str = "probe.c";

pub struct CompilerProbe<'a> {
    sandbox: Sandbox<'a>,
    pub version: GccVersion,
    pub data_layout: Option<DataLayout>,
}

impl<'a> CompilerProbe<'a> {
    pub fn run(sandbox: Sandbox<'a>) -> Result<CompilerProbe<'a>, DriverError> {
        fs::write(sandbox.get_path(PROBE_NAME), include_str!("probe.c"))?;
        let output = run_once(&sandbox, build_probe_command, ["-o", "-"])?;
        let (assembly, diagnostics) =
            (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        let program = sandbox.command_line.format_program();
        if find_value(&assembly, "clang").is_some() {
            return Err(DriverError::Clang(program));
        }
        if !output.status.success() && !diagnostics.trim().is_empty() {
            return Err(DriverError::ProbeFailed(program, diagnostics.trim_end().to_owned()));
        }
        let [Some(major), Some(minor), Some(patch)] = ["major", "minor", "patch"].map(|key| find_value(&assembly, key))
        else {
            return Err(DriverError::NotGcc(program));
        };
        Ok(CompilerProbe {
            sandbox,
            version: GccVersion([major, minor, patch]),
            data_layout: parse_data_layout(&assembly),
        })
    }

    /// Returns the target triple.
    pub fn query_machine(&self) -> Result<String, DriverError> {
        let output = run_once(&self.sandbox, build_target_command, ["-dumpmachine"])?;
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    /// Returns the preprocessor's report of its search path for `language`, which is an operand of `-x`.
    pub fn query_search_path(&self, language: &str) -> Result<String, DriverError> {
        let build_command = |sandbox: &Sandbox| {
            let mut command = build_target_command(sandbox);
            command.env("LC_ALL", "C");
            command
        };
        let output = run_once(&self.sandbox, build_command, ["-E", "-Wp,-v", "-x", language, "-"])?;
        Ok(String::from_utf8_lossy_owned(output.stderr))
    }

    /// Returns the passes in execution order, or none before GCC 4.7.
    pub fn list_passes(&self) -> Result<Vec<ListedPass>, DriverError> {
        let level = format!("-O{}", self.sandbox.command_line.find_value(OptionKind::OptimizationLevel).unwrap_or("0"));
        let output = run_once(&self.sandbox, build_probe_command, [&level, "-o", "-", "-fdump-passes"])?;
        Ok(parse_pass_list(&String::from_utf8_lossy(&output.stderr)))
    }

    /// Returns the passes that have a `-fdump-` option. Those that a port registers after option parsing have none.
    pub fn list_selectable_passes(&self) -> Result<Vec<ListedPass>, DriverError> {
        let format_option = |pass: &ListedPass| format!("-fdump-{}-{}=stdout", pass.family, pass.name);
        let mut passes = self.list_passes()?;
        let mut command = build_probe_command(&self.sandbox);
        command.args(["-fsyntax-only", "-o", "-"]).args(passes.iter().map(format_option));
        let errors = String::from_utf8_lossy_owned(self.sandbox.run_command(&mut command)?.stderr);
        passes.retain(|pass| !errors.contains(&format_option(pass)));
        Ok(passes)
    }

    /// Returns the names of the dumps that the probe itself produces at the user's optimization level.
    pub fn sample_dump_names(&self) -> Result<Vec<DumpSuffix>, DriverError> {
        let sandbox = &self.sandbox;
        let mut command = build_probe_command(sandbox);
        command.arg("-O0").args(sandbox.command_line.iter_arguments(|kind| kind == OptionKind::OptimizationLevel));
        command.args(["-fdump-tree-all", "-fdump-rtl-all", "-o"]).arg(sandbox.get_path("probe.s"));
        sandbox.run_command(command.arg("-dumpbase").arg(sandbox.get_path(PROBE_NAME)))?;
        Ok(list_dumps(&sandbox.private_directory, PROBE_NAME)?.into_iter().map(|(_, suffix)| suffix).collect())
    }
}

/// Runs the command with `options`, unless this process already has. The options identify the probe.
fn run_once<const N: usize>(
    sandbox: &Sandbox,
    build_command: fn(&Sandbox) -> Command,
    options: [&str; N],
) -> Result<Output, DriverError> {
    let run_probe = || sandbox.run_command(build_command(sandbox).args(options));
    get_probe_output(sandbox.command_line, &options.map(OsString::from), run_probe)
}

fn build_target_command(sandbox: &Sandbox) -> Command {
    sandbox.build_command(|kind| kind == OptionKind::Target)
}

fn build_probe_command(sandbox: &Sandbox) -> Command {
    let mut command = build_target_command(sandbox);
    command.args(["-S", "-O2", "-w", "-x", "c"]).arg(sandbox.get_path(PROBE_NAME));
    command
}

fn parse_data_layout(assembly: &str) -> Option<DataLayout> {
    let find_bits = |type_name| Some(find_value(assembly, type_name)? * find_value(assembly, "byte")?);
    Some(DataLayout {
        word_bits: find_bits("word")?,
        pointer_bits: find_bits("pointer")?,
        short_bits: find_bits("short")?,
        int_bits: find_bits("int")?,
        long_bits: find_bits("long")?,
        long_long_bits: find_bits("longlong")?,
        char_signed: find_value(assembly, "signed")? == 1,
        big_endian: find_value(assembly, "big")? == 1,
    })
}

/// Returns `None` unless `assembly` has exactly one value for `key`.
fn find_value(assembly: &str, key: &str) -> Option<u32> {
    let prefix = format!("dumpview_{key}_");
    let parse_number = |rest: &str| rest.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok();
    let mut values = assembly.split(&prefix).skip(1).filter_map(parse_number);
    values.next().filter(|&first| values.all(|other| other == first))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ambiguous_and_missing_probe_values_are_unknown() {
        let assembly =
            "\tcall\t_dumpview_long_4\n\t.extern dumpview_long_4\n\tjsr dumpview_big_0\n\tjsr dumpview_big_1\n";
        assert_eq!(["long", "big", "word"].map(|key| find_value(assembly, key)), [Some(4), None, None]);
    }
}
