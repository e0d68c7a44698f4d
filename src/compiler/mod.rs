//! The built-in compiler: a small model of GCC for the ark32 target, which returns its dumps as text.
//!
//! [`PassManager::compile_function`] lists the passes. `docs/compiler.md` describes them.

mod ark32;
mod assembly;
mod ccp;
mod chain;
mod context;
mod dce;
mod debug_info;
mod diagnostic;
mod dumps;
mod expand;
mod generic;
mod gimple;
mod gimplify;
mod machine;
mod reload;
mod split;
mod ssa;
mod static_data;

use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::c::tree::TranslationUnit;
use crate::c::{self, CompileError, ConstantFolder, PreprocessorOptions, SourceSet};
use crate::text::SourceFile;
pub use ark32::DATA_LAYOUT;
use context::{PassContext, put};
pub use diagnostic::RenderedDiagnostic;
pub use dumps::GeneratedFile;
use dumps::{DumpBuffers, DumpKind};
use machine::MachineDescription;

const DESCRIPTION_NAME: &str = "ark32.md";
pub const DESCRIPTION: &str = include_str!("ark32.md");

/// Enough stack for a nesting depth of [`c::MAX_DEPTH`]. Untouched pages are never committed.
const STACK_BYTES: usize = c::MAX_DEPTH * if cfg!(debug_assertions) { 32 << 10 } else { 8 << 10 };
const MAX_WARNINGS: usize = 100;

#[derive(Clone, Default)]
pub struct CompilerOptions<'a> {
    /// Whether to run the GIMPLE optimization passes.
    pub optimize: bool,
    /// A machine description that overrides [`DESCRIPTION`].
    pub description: Option<&'a SourceFile>,
    pub preprocessor: PreprocessorOptions,
    /// The command that an error suggests for C outside the subset.
    pub gcc_command: String,
}

pub struct CompilerOutput {
    /// The dumps, the assembly and the machine description.
    pub files: Result<Vec<GeneratedFile>, RenderedDiagnostic>,
    pub warnings: Vec<RenderedDiagnostic>,
    /// Each path at which an `#include` looked for a header, with whether it found one.
    pub searched_paths: Vec<(PathBuf, bool)>,
}

pub fn compile(source: &SourceFile, options: &CompilerOptions) -> CompilerOutput {
    let (sources, mut constant_folder) = (SourceSet::new(source), ConstantFolder::default());
    let files = stacker::grow(STACK_BYTES, || generate_files(&sources, options, &mut constant_folder));
    let warnings = constant_folder.warnings.into_iter().sorted().dedup().take(MAX_WARNINGS).map(|warning| {
        let file = sources.get_file(warning.position.file);
        RenderedDiagnostic::warning(warning, file)
    });
    CompilerOutput { files, warnings: warnings.collect(), searched_paths: sources.list_searched_paths() }
}

fn generate_files(
    sources: &SourceSet,
    options: &CompilerOptions,
    constant_folder: &mut ConstantFolder,
) -> Result<Vec<GeneratedFile>, RenderedDiagnostic> {
    let built_in = SourceFile::new(Path::new(DESCRIPTION_NAME), DESCRIPTION);
    let description = options.description.unwrap_or(&built_in);
    let machine =
        MachineDescription::parse(description).map_err(|error| RenderedDiagnostic::error(error, description, ""))?;
    let (dumps, assembly) = (DumpBuffers::default(), String::new());
    let compiler =
        PassManager { machine: &machine, optimize: options.optimize, dumps, assembly, constant_folder, label_count: 0 };
    let mut files = compiler.compile_unit(sources, &options.preprocessor).map_err(|error| {
        let file = sources.get_file(error.position.file);
        RenderedDiagnostic::error(error, file, &options.gcc_command)
    })?;
    files.push(GeneratedFile { name: DESCRIPTION_NAME.to_owned(), text: description.text().to_owned() });
    Ok(files)
}

struct PassManager<'m> {
    machine: &'m MachineDescription,
    optimize: bool,
    dumps: DumpBuffers,
    assembly: String,
    /// Collects the warnings of every pass.
    constant_folder: &'m mut ConstantFolder,
    label_count: u32,
}

impl PassManager<'_> {
    fn compile_unit(
        mut self,
        sources: &SourceSet,
        options: &PreprocessorOptions,
    ) -> Result<Vec<GeneratedFile>, CompileError> {
        let (mut unit, warnings) = c::translate(sources, options, DATA_LAYOUT)?;
        self.constant_folder.warnings = warnings;
        let file_names: Vec<String> =
            sources.iter_files().map(|file| file.path.to_string_lossy().into_owned()).collect();
        iter_contexts(&file_names, &unit)
            .for_each(|context| generic::pretty::print(context, &mut self.dumps[DumpKind::Unfolded]));
        self.constant_folder.fold_unit(&mut unit);

        let path = &sources.get_file(0).path;
        let [base, stem] = [path.file_name(), path.file_stem()].map(|name| name.unwrap_or_default().to_string_lossy());
        put!(&mut self.assembly, "\t.file\t\"{base}\"\n\t.text\n");
        iter_contexts(&file_names, &unit).try_for_each(|context| self.compile_function(context))?;
        static_data::write_static_data(&unit, &mut self.assembly);
        debug_info::print(&file_names[0], &unit, &mut self.dumps[DumpKind::EarlyDebug]);

        let mut files = self.dumps.into_files(&base, self.optimize);
        files.push(GeneratedFile { name: format!("{stem}.s"), text: self.assembly });
        Ok(files)
    }

    /// Each dump holds the pass's log, followed by the function after the pass.
    fn compile_function(&mut self, context: PassContext) -> Result<(), CompileError> {
        let dumps = &mut self.dumps;
        generic::pretty::print(context, &mut dumps[DumpKind::Original]);
        generic::raw::print(context, &mut dumps[DumpKind::OriginalRaw]);

        let mut body = gimplify::gimplify(context, self.constant_folder);
        gimple::print::print_with_labels(context, &body, &mut dumps[DumpKind::Gimple]);

        ssa::into_ssa(&mut body);
        gimple::print::print_with_blocks(context, &body, dumps.begin_function(DumpKind::Ssa, context));

        dumps.begin_function(DumpKind::Optimized, context);
        if self.optimize {
            ccp::propagate_constants(
                context,
                &mut body,
                self.constant_folder,
                dumps.begin_function(DumpKind::Ccp, context),
            );
            gimple::print::print_with_blocks(context, &body, &mut dumps[DumpKind::Ccp]);
            dce::eliminate_dead_code(context, &mut body, &mut dumps[DumpKind::Optimized]);
        }
        gimple::print::print_with_blocks(context, &body, &mut dumps[DumpKind::Optimized]);

        let mut chain = expand::expand(
            context,
            &body,
            self.machine,
            self.label_count,
            dumps.begin_function(DumpKind::Expand, context),
        )?;
        chain.print(context, &mut dumps[DumpKind::Expand]);

        reload::reload(context, &mut chain, dumps.begin_function(DumpKind::Reload, context))?;
        chain.print(context, &mut dumps[DumpKind::Reload]);

        split::split_insns(&mut chain, dumps.begin_function(DumpKind::Split, context))?;
        chain.print(context, &mut dumps[DumpKind::Split]);

        assembly::write_function(context, &chain, &mut self.assembly)?;
        chain.print(context, dumps.begin_function(DumpKind::Final, context));
        self.label_count += chain.last_uid;
        Ok(())
    }
}

fn iter_contexts<'a>(files: &'a [String], unit: &'a TranslationUnit) -> impl Iterator<Item = PassContext<'a>> {
    unit.functions.iter().enumerate().map(move |(number, function)| PassContext { files, unit, function, number })
}
