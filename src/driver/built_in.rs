//! Runs the built-in compiler, which writes all of its dumps or none.

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::compilation::{Compilation, CompileRequest, Staging};
use super::error::DriverError;
use super::language::SourceLanguage;
use super::manifest::{CompilationManifest, DescriptionFile, OutputFile};
use crate::c::{MacroOption, PreprocessorOptions};
use crate::compiler::{self, CompilerOptions};
use crate::text::SourceFile;

const LEVELS: [&str; 7] = ["-O", "-O0", "-O1", "-O2", "-O3", "-Os", "-Og"];
/// Flags that would not change the built-in compiler's output. Warning flags are also ignored.
const IGNORED_FLAGS: [&str; 12] = [
    "-c",
    "-S",
    "-g",
    "-w",
    "-lm",
    "-pedantic",
    "-ffreestanding",
    "-fno-builtin",
    "-fno-inline",
    "-fno-strict-aliasing",
    "-fsigned-char",
    WRAP_FLAG,
];
const IGNORED_STANDARDS: [&str; 4] = ["99", "11", "17", "18"];
/// The generated code always wraps. The flag tells the interpreter that the program may rely on it.
const WRAP_FLAG: &str = "-fwrapv";

/// Returns the compilation and the headers that it read.
pub fn compile_source(
    request: &CompileRequest,
    description_path: Option<&Path>,
    current_directory: &Path,
    staging: &Staging,
) -> Result<(Compilation, Vec<PathBuf>), DriverError> {
    if let Some(language) = SourceLanguage::from_path(request.source).filter(|&language| language != SourceLanguage::C)
    {
        let (path, suggestion) = (request.source.to_owned(), suggest_command(request, language));
        return Err(DriverError::UnsupportedLanguage { path, language: language.into(), suggestion });
    }
    let read_file =
        |path: &Path| SourceFile::read(path).map_err(|error| DriverError::UnreadableInput(path.to_owned(), error));
    let (source, description) = (read_file(request.source)?, description_path.map(read_file).transpose()?);
    let (level, preprocessor) = parse_flags(request)?;
    let is_wrapping = request.flags.iter().any(|flag| flag == WRAP_FLAG);
    let mut manifest = CompilationManifest {
        compiler: CompilationManifest::BUILT_IN_COMPILER.to_owned(),
        machine: "ark32".to_owned(),
        flags: [level].into_iter().chain(is_wrapping.then_some(WRAP_FLAG)).map_into().collect(),
        directory: current_directory.to_string_lossy().into_owned(),
        source: request.source.to_string_lossy().into_owned(),
        assembly: Some(staging.get_assembly_name()),
        ..CompilationManifest::default()
    };
    let gcc_command = suggest_command(request, SourceLanguage::C);
    let options =
        CompilerOptions { optimize: level != "-O0", description: description.as_ref(), preprocessor, gcc_command };
    let output = compiler::compile(&source, &options);
    manifest.failed = output.files.is_err();
    manifest.target = output.files.is_ok().then_some(compiler::DATA_LAYOUT);
    for file in output.files.iter().flatten() {
        let name = if file.name.ends_with(".s") { staging.get_assembly_name() } else { file.name.clone() };
        fs::write(staging.output_directory.join(&name), &file.text)?;
        manifest.files.push(OutputFile::from_text(name.clone(), &file.text));
        if name.ends_with(".md") {
            manifest.description = Some(DescriptionFile { name, hash: String::new() });
        }
    }
    let diagnostics =
        output.warnings.iter().chain(output.files.as_ref().err()).map(|entry| format!("{entry}\n")).collect();
    let searched_paths = output.searched_paths.iter().map(|(path, _)| current_directory.join(path));
    let dependencies = description_path.map(Path::to_owned).into_iter().chain(searched_paths).collect();
    let headers = output.searched_paths.into_iter().filter_map(|(path, is_found)| is_found.then_some(path)).collect();
    Ok((Compilation { manifest, diagnostics, dependencies, kept_previous_output: false }, headers))
}

/// Returns the optimization level and the preprocessor's options. Rejects any flag whose effect the compiler lacks.
fn parse_flags(request: &CompileRequest) -> Result<(&'static str, PreprocessorOptions), DriverError> {
    let (mut level, mut options) = ("-O2", PreprocessorOptions::default());
    let mut flags = request.flags.iter().map(|flag| flag.to_string_lossy().into_owned());
    while let Some(flag) = flags.next() {
        let (name, joined) = flag.split_at_checked(2).unwrap_or_default();
        let mut take_value = || if joined.is_empty() { flags.next() } else { Some(joined.to_owned()) };
        match name {
            "-I" if let Some(directory) = take_value() => options.include_directories.push(directory.into()),
            "-D" if let Some(definition) = take_value() => options.macros.push(MacroOption::Define(definition)),
            "-U" if let Some(name) = take_value() => options.macros.push(MacroOption::Undefine(name)),
            _ if let Some(known) = LEVELS.into_iter().find(|&known| known == flag) => level = known,
            _ if is_ignored_flag(&flag) => {}
            _ => {
                return Err(DriverError::UnsupportedFlag {
                    flag,
                    suggestion: suggest_command(request, SourceLanguage::C),
                });
            }
        }
    }
    Ok((level, options))
}

fn is_ignored_flag(flag: &str) -> bool {
    // `-Wp,` and its like pass options to other programs.
    let is_warning = flag.starts_with("-W") && !flag.contains(',') && !flag.starts_with("-Werror");
    let standard = flag.strip_prefix("-std=c").or(flag.strip_prefix("-std=gnu"));
    is_warning || IGNORED_FLAGS.contains(&flag) || standard.is_some_and(|year| IGNORED_STANDARDS.contains(&year))
}

fn suggest_command(request: &CompileRequest, language: SourceLanguage) -> String {
    let mut words =
        vec!["dumpview".into(), request.source.to_string_lossy(), "--cc".into(), language.get_driver_name().into()];
    words.extend((!request.flags.is_empty()).then_some("--".into()));
    words.extend(request.flags.iter().map(|flag| flag.to_string_lossy()));
    words.iter().map(|word| shlex::try_quote(word).unwrap_or_default()).join(" ")
}
