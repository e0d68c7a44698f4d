//! `BASE.sizes.json`: the size of each function's code and stack frame, as the assembler and GCC report them.

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use object::{Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};
use serde::{Deserialize, Serialize};

use super::command_line::{CommandLine, OptionKind};
use super::compilation::Staging;
use super::error::DriverError;
use super::sandbox::Sandbox;
use crate::syntax::stack_usage::StackUsage;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct RecordedSizes {
    /// In address order. Empty without an ELF object file.
    pub code: Vec<CodeExtent>,
    /// In the order in which GCC generated the functions. Empty without `-fstack-usage`.
    pub frames: Vec<StackUsage>,
}

/// The machine code at one address.
#[derive(Debug, Serialize, Deserialize)]
pub struct CodeExtent {
    /// Several if they are aliases.
    pub symbols: Vec<String>,
    pub byte_count: u64,
}

impl RecordedSizes {
    /// A file that is missing or unreadable leaves its sizes unknown.
    pub fn from_outputs(object_file: Option<&Path>, stack_usage_file: Option<&Path>) -> RecordedSizes {
        let [object, stack_usage] = [object_file, stack_usage_file].map(|path| fs::read(path?).ok());
        RecordedSizes {
            code: object.and_then(|bytes| list_code_extents(&bytes)).unwrap_or_default(),
            frames: stack_usage.map_or_default(|bytes| {
                String::from_utf8_lossy(&bytes).lines().filter_map(StackUsage::parse).collect()
            }),
        }
    }

    pub fn read(path: &Path) -> Option<RecordedSizes> {
        serde_json::from_slice(&path.is_file().then(|| fs::read(path).ok())??).ok()
    }
}

fn list_code_extents(bytes: &[u8]) -> Option<Vec<CodeExtent>> {
    let file = object::File::parse(bytes).ok()?;
    let symbols = file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text).filter_map(|symbol| {
        let section = file.section_by_index(symbol.section_index()?).ok()?;
        // In 64-bit PowerPC's first ABI the symbol is in a data section, but its size is that of the code.
        let has_size = symbol.size() > 0 || section.kind() == SectionKind::Text;
        has_size.then_some(((section.index().0, symbol.address(), symbol.size()), symbol.name().ok()?.to_owned()))
    });
    let extents = symbols.into_group_map().into_iter().sorted();
    Some(extents.map(|((.., byte_count), symbols)| CodeExtent { symbols, byte_count }).collect())
}

/// Assembles the staged assembly, and stages the record. Returns its name.
pub fn record_sizes(sandbox: &Sandbox, staging: &Staging) -> Result<String, DriverError> {
    let assembly = staging.output_directory.join(staging.get_assembly_name());
    let object = match run_assembler(sandbox, &assembly)? {
        // This line turns off comments, such as those of `-dp`.
        None if let Some(text) = fs::read(&assembly).unwrap_or_default().strip_prefix(b"#NO_APP") => {
            let copy = sandbox.get_path("sizes.s");
            fs::write(&copy, text)?;
            run_assembler(sandbox, &copy)?
        }
        object => object,
    };

    // GCC 11 changed the name from `a.su` to `a.c.su`.
    let stack_usage_paths =
        [staging.output_directory.join(format!("{}.su", staging.base)), assembly.with_extension("su")];
    let stack_usage = stack_usage_paths.iter().find(|path| path.is_file());
    let sizes = RecordedSizes::from_outputs(object.as_deref(), stack_usage.map(AsRef::as_ref));
    if sandbox.command_line.iter_arguments(|kind| kind == OptionKind::AuxiliaryOutput).all(|it| it != "-fstack-usage") {
        stack_usage.map(fs::remove_file).transpose()?;
    }
    let name = format!("{}.sizes.json", staging.base);
    fs::write(staging.output_directory.join(&name), serde_json::to_vec(&sizes).map_err(std::io::Error::from)?)?;
    Ok(name)
}

/// Returns the object file, or `None` if the assembler is missing or fails.
fn run_assembler(sandbox: &Sandbox, assembly: &Path) -> Result<Option<PathBuf>, DriverError> {
    let object = sandbox.get_path("sizes.o");
    // Inline assembly may have `.include`.
    let mut command = sandbox.build_command(|kind| matches!(kind, OptionKind::Target | OptionKind::IncludeDirectory));
    command.args(list_assembler_options(sandbox.command_line).iter().flat_map(|option| ["-Xassembler", option]));
    command.args(["-c", "-x", "assembler"]).arg(assembly).arg("-o").arg(&object);
    Ok(sandbox.run_command(&mut command)?.status.success().then_some(object))
}

/// Omits the options that write a listing (`-a`), a dependency file or another object file to the user's tree.
fn list_assembler_options(command_line: &CommandLine) -> Vec<&str> {
    let mut words = command_line.iter_values(OptionKind::Assembler).flat_map(|list| list.split(','));
    let mut options = Vec::new();
    while let Some(word) = words.next() {
        let (name, has_operand) = (word.trim_start_matches('-'), matches!(word, "-MD" | "--MD" | "-o"));
        let is_listing = word.starts_with('-') && name.starts_with('a') && !matches!(name, "a32" | "a64" | "alternate");
        if has_operand {
            words.next();
        } else if !is_listing && !name.starts_with("MD=") && !word.starts_with("-o") {
            options.push(word);
        }
    }
    options
}
