//! The source files among the inputs, each with the compiler and flags that the options or a project give it.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use itertools::Itertools;

use super::args::InputArgs;
use crate::driver::{
    self, CancellationCheck, Compilation, CompileRequest, CompilerChoice, DumpProfile, Project, ProjectUnit,
    SourceLanguage,
};
use crate::report;

pub struct SourceJob {
    pub source: PathBuf,
    compiler: CompilerChoice,
    flags: Vec<OsString>,
    /// The part of the output directory that starts the unit's name.
    pub subdirectory: PathBuf,
}

impl SourceJob {
    pub fn from_unit(unit: &ProjectUnit) -> SourceJob {
        let (compiler, flags) = (unit.to_compiler_choice(), unit.flags().to_vec());
        let subdirectory = Path::new(&unit.name).parent().map_or_default(Path::to_owned);
        SourceJob { source: unit.source.clone(), compiler, flags, subdirectory }
    }

    pub fn compile(
        &self,
        root: &Path,
        dump_profile: &DumpProfile,
        is_cancelled: CancellationCheck,
    ) -> Result<Compilation> {
        let SourceJob { source, compiler, flags, subdirectory } = self;
        let output_directory: &PathBuf = &root.iter().chain(subdirectory).collect();
        Ok(driver::compile_source(&CompileRequest {
            source,
            compiler,
            flags,
            dump_profile,
            output_directory,
            is_cancelled,
        })?)
    }
}

pub fn is_source(path: &Path) -> bool {
    SourceLanguage::from_path(path).is_some() && !path.is_dir()
}

impl InputArgs {
    /// The compilation database whose units are the input, if the input is a whole project.
    pub fn find_database(&self) -> Option<&PathBuf> {
        let has_default_path = self.paths == [Path::new(".")];
        let from_option = self.compiler.compile_commands.as_ref().filter(|_| has_default_path);
        // A pattern such as `out/*` may also match JSON files beside the dumps.
        let has_dumps = self.paths.iter().any(|path| !is_source(path) && !Project::is_database(path));
        self.paths.iter().find(|path| Project::is_database(path) && !has_dumps).or(from_option)
    }

    /// `None` unless the input is a whole project.
    pub fn open_project(&self) -> Result<Option<Project>> {
        let Some(database) = self.find_database() else { return Ok(None) };
        if self.paths.len() > 1 || self.compiler.compile_commands.as_ref().is_some_and(|path| path != database) {
            bail!(
                "{0} is a whole project, so it must be the only input\n\
                 For some of its sources, name them and add --compile-commands {0}.",
                database.display()
            );
        }
        self.read_database(database).map(Some)
    }

    /// The input `path` of another build. It takes the compiler and the flags unless it is already compiled.
    pub fn with_path(&self, path: &Path) -> InputArgs {
        let mut input = InputArgs { paths: vec![path.to_owned()], ..self.clone() };
        if !is_source(path) {
            input.compiler.compile_commands = None;
            if !Project::is_database(path) {
                (input.compiler, input.flags) = Default::default();
            }
        }
        input
    }

    pub fn list_jobs(&self, sources: &[PathBuf]) -> Result<Vec<SourceJob>> {
        let project = self.compiler.compile_commands.as_ref().map(|path| self.read_database(path)).transpose()?;
        let build_job = |source: &PathBuf| {
            let (compiler, flags) = match project.as_ref().map(|project| project.find_unit(source)).transpose()? {
                Some(unit) => (unit.to_compiler_choice(), unit.flags().to_vec()),
                None => (self.choose_compiler()?, self.flags.clone()),
            };
            Ok(SourceJob { source: source.clone(), compiler, flags, subdirectory: PathBuf::new() })
        };
        sources.iter().map(build_job).collect()
    }

    /// Prints the command that would use a compilation database near the first source, if one lists it.
    pub fn print_project_hint(&self) {
        let source =
            self.paths.iter().find(|path| is_source(path)).filter(|_| self.compiler.compile_commands.is_none());
        let Some((source, database)) = source.and_then(|it| Some((it, driver::find_nearby_database(it)?))) else {
            return;
        };
        let arguments = env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned()).collect_vec();
        let (options, operands) =
            arguments.split_at(arguments.iter().position(|it| it == "--").unwrap_or(arguments.len()));
        // The database replaces the options that choose a compiler and its flags.
        let is_replaced = |word: &str| matches!(word, "--cc" | "--md");
        let is_kept = |&index: &usize| {
            let is_operand = index > 0 && is_replaced(&options[index - 1]);
            !is_operand && !is_replaced(options[index].split('=').next().unwrap_or_default())
        };
        let database = database.to_string_lossy();
        let words =
            (0..options.len()).filter(is_kept).map(|index| &*options[index]).chain(["--compile-commands", &database]);
        let words = words.chain(operands.iter().filter(|_| self.flags.is_empty()).map(String::as_str));
        let (source, command) = (source.display(), shlex::try_join(words).unwrap_or_default());
        report::print_message(&format!(
            "{database} lists {source}. To use its compiler and flags:\n  dumpview {command}"
        ));
    }

    /// `--cc` replaces each unit's compiler, and the flags follow its own. `DUMPVIEW_CC` does not apply.
    fn read_database(&self, path: &Path) -> Result<Project> {
        if self.compiler.md.is_some() {
            bail!("--md is for the built-in compiler, but {} names real ones\nDrop --md.", path.display());
        }
        let mut project = Project::open(path)?;
        project.override_commands(self.compiler.cc.as_deref(), &self.flags);
        Ok(project)
    }

    fn choose_compiler(&self) -> Result<CompilerChoice> {
        let args = &self.compiler;
        let command = args.cc.clone().or_else(|| Some(env::var_os("DUMPVIEW_CC")?.to_string_lossy().into_owned()));
        match command.filter(|command| !command.is_empty()) {
            Some(_) if args.md.is_some() => {
                bail!(
                    "--md is for the built-in compiler, but --cc or DUMPVIEW_CC names a real one\nDrop one of the two."
                )
            }
            Some(command) => Ok(CompilerChoice::Gcc { command }),
            None => Ok(CompilerChoice::BuiltIn { description: args.md.clone() }),
        }
    }
}
