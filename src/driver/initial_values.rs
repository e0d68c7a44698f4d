//! Records the initial values of static variables from an unoptimized compilation.
//!
//! The optimizer removes variables that early passes still use, and no dump has their values. The record is that
//! compilation's assembly without its instructions, with an alias `D.UID` for each static local, and one
//! for each constant that initializes an aggregate.

use std::fmt::Write;
use std::fs;
use std::path::PathBuf;

use super::command_line::OptionKind;
use super::dump_files::list_dumps;
use super::error::DriverError;
use super::sandbox::Sandbox;
use crate::syntax::asm_lexer::{AsmStatement, iter_asm_statements};
use crate::syntax::names::{iter_static_declarations, list_initializer_constants};

const DUMP_BASE: &str = "unoptimized.c";

/// Returns `None` if the source does not compile without optimization.
pub fn record_initial_values(sandbox: &Sandbox) -> Result<Option<String>, DriverError> {
    let assembly_path = sandbox.get_path("unoptimized.s");
    let level = sandbox.command_line.find_value(OptionKind::OptimizationLevel).unwrap_or("0");
    let run_compiler = |level_options: &[&str]| {
        let mut command = sandbox.build_command(OptionKind::affects_front_end);
        command.args(["-O0", "-w", "-S"]).args(level_options).arg("-o").arg(&assembly_path);
        // GCC 9 misreads a file name after `=` that has a hyphen.
        command.args(["-fdump-tree-optimized-uid-asmname", "-fdump-tree-gimple-uid-lineno", "-dumpbase"]);
        command.arg(sandbox.get_path(DUMP_BASE));
        sandbox.append_source(&mut command);
        sandbox.run_command(&mut command).map(|output| output.status.success())
    };
    // Headers that test `__OPTIMIZE__` may need the optimizer, as those of vector intrinsics do.
    let level_options = list_level_options(level);
    if !(run_compiler(&level_options)? || !level_options.is_empty() && run_compiler(&[])?) {
        return Ok(None);
    }
    let read_text = |path: PathBuf| fs::read(path).map(String::from_utf8_lossy_owned).unwrap_or_default();
    let dumps = list_dumps(&sandbox.private_directory, DUMP_BASE)?;
    let read_dump = |pass: &str| {
        dumps
            .iter()
            .find(|(_, suffix)| suffix.pass == pass)
            .map_or_default(|(name, _)| read_text(sandbox.get_path(name)))
    };
    let mut record: String = read_text(assembly_path).split_inclusive('\n').filter(|line| has_data(line)).collect();
    for declaration in iter_static_declarations(&read_dump("optimized")) {
        if let Some(uid) = declaration.name.uid {
            let _ = writeln!(record, "\t.set\tD.{uid},{}", declaration.name.as_str().trim_prefix('*'));
        }
    }
    for (alias, label) in list_initializer_constants(&read_dump("gimple")) {
        let _ = writeln!(record, "\t.set\t{alias},{label}");
    }
    Ok(Some(record))
}

/// The options that make the preprocessor behave as it does at `-O` followed by `level`.
fn list_level_options(level: &str) -> Vec<&'static str> {
    let specific_option = match level {
        "0" => return Vec::new(),
        "s" | "z" => Some("-D__OPTIMIZE_SIZE__"),
        "fast" => Some("-ffast-math"),
        _ => None,
    };
    ["-D__OPTIMIZE__", "-U__NO_INLINE__"].into_iter().chain(specific_option).collect()
}

fn has_data(line: &str) -> bool {
    iter_asm_statements(line).any(|statement| match statement {
        AsmStatement::Instruction(_) => false,
        AsmStatement::Directive { name, .. } => !name.starts_with(".cfi_"),
        AsmStatement::Label(_) | AsmStatement::Assignment { .. } => true,
    })
}
