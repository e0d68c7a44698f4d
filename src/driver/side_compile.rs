//! A second compilation, for the output that would interfere with the main one.
//!
//! Requesting both forms of GENERIC yields only the raw one, and `-g` would add debug statements to every dump.

use std::path::Path;
use std::process::{Command, Output};
use std::{fs, io};

use super::command_line::OptionKind;
use super::compilation::Staging;
use super::dependencies::Dependencies;
use super::dump_files::{DumpSuffix, list_dumps};
use super::dump_profile::{DumpProfile, DumpRequest};
use super::error::DriverError;
use super::language::SourceLanguage;
use super::sandbox::Sandbox;
use super::version::GccVersion;

const DEPENDENCY_FILE: &str = "dependencies.mk";
const DEBUG_TREE_OPTIONS: [&str; 4] =
    ["-g", "-gno-statement-frontiers", "-fno-eliminate-unused-debug-types", "-fdump-earlydebug"];

/// Leaves the dumps in the private directory of `sandbox`.
pub fn run_side_compile(
    sandbox: &Sandbox,
    version: GccVersion,
    dump_profile: &DumpProfile,
    staging: &Staging,
) -> Result<Dependencies, DriverError> {
    let has_debug_tree = dump_profile.contains(&DumpRequest::DebugTree) && version.is_at_least(8, 0);
    let run_compiler = |stop_option: Option<&str>| {
        let mut command = build_command(sandbox);
        append_dependency_options(command.args(stop_option).arg("-S"), sandbox);
        command.arg("-o").arg(sandbox.get_path(staging.get_assembly_name()));
        if version.has_tree_dumps() {
            command.arg("-dumpbase").arg(sandbox.get_path(&staging.base));
            command.args(dump_profile.contains(&DumpRequest::RawGeneric).then_some("-fdump-tree-original-raw"));
        }
        if has_debug_tree {
            command.args(DEBUG_TREE_OPTIONS);
        }
        run_on_source(sandbox, command)
    };
    // -fsyntax-only stops before the DWARF tree is complete. -flto stops soon after, before the expensive passes.
    let mut output = run_compiler(Some(if has_debug_tree { "-flto" } else { "-fsyntax-only" }))?;
    if !output.status.success() && String::from_utf8_lossy(&output.stderr).contains("LTO") {
        output = run_compiler(None)?;
    }
    read_dependencies(sandbox, output.status.success(), &String::from_utf8_lossy(&output.stderr))
}

pub fn append_dependency_options(command: &mut Command, sandbox: &Sandbox) {
    command.args(["-MD", "-MF"]).arg(sandbox.get_path(DEPENDENCY_FILE));
}

/// Reads what a compilation with [`append_dependency_options`] wrote. `search_path` is the output of `-Wp,-v`.
pub fn read_dependencies(
    sandbox: &Sandbox,
    has_succeeded: bool,
    search_path: &str,
) -> Result<Dependencies, DriverError> {
    let mut rule = fs::read(sandbox.get_path(DEPENDENCY_FILE)).unwrap_or_default();
    if !has_succeeded && rule.is_empty() {
        // A missing header is fatal, except with -MG.
        let mut command = build_command(sandbox);
        command.args(["-M", "-MG"]);
        rule = run_on_source(sandbox, command)?.stdout;
    }
    Ok(Dependencies::new(sandbox.command_line, &rule, search_path))
}

fn build_command(sandbox: &Sandbox) -> Command {
    let mut command = sandbox.build_command(OptionKind::affects_front_end);
    command.args(["-w", "-Wp,-v"]).env("LC_ALL", "C");
    // gfortran lists dependencies only when it preprocesses.
    command.args((sandbox.command_line.detect_language() == Some(SourceLanguage::Fortran)).then_some("-cpp"));
    command
}

fn run_on_source(sandbox: &Sandbox, mut command: Command) -> Result<Output, DriverError> {
    sandbox.append_source(&mut command);
    sandbox.run_command(&mut command)
}

/// Moves the dumps from `side_directory` to the main compilation's, replacing its empty `earlydebug`.
pub fn stage_side_dumps(side_directory: &Path, staging: &Staging) -> io::Result<()> {
    for (name, DumpSuffix { pass, .. }) in list_dumps(side_directory, &staging.base)? {
        let staged_name = if pass == "original" { format!("{name}-raw") } else { name.clone() };
        fs::rename(side_directory.join(name), staging.output_directory.join(staged_name))?;
    }
    Ok(())
}
