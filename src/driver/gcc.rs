//! Runs a real GCC so that it writes dumps without changing the code that it generates.
//!
//! The main compile starts at once, with the options for a current GCC, and the probes run beside it. If they show that
//! this compiler needs other options, it starts again.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, panic, thread};

use super::aux_name;
use super::cleanup::CancellationCheck;
use super::command_line::{CommandLine, OptionKind};
use super::compilation::{Compilation, CompileRequest, Staging};
use super::dependencies::Dependencies;
use super::dump_files::list_dumps;
use super::dump_profile::{DumpRequest, PassSelection};
use super::error::DriverError;
use super::initial_values::record_initial_values;
use super::language::SourceLanguage;
use super::manifest::CompilationManifest;
use super::pass_list::{ListedPass, PassFamily};
use super::probe::CompilerProbe;
use super::sandbox::Sandbox;
use super::side_compile::{append_dependency_options, read_dependencies, run_side_compile, stage_side_dumps};
use super::sizes::record_sizes;
use super::version::GccVersion;

/// What the main compile assumes until the probes have finished. Later versions take the same options.
const ASSUMED_VERSION: GccVersion = GccVersion([9, 1, 0]);
const ASSUMED_PASSES: [(PassFamily, &str); 5] = {
    use PassFamily::*;
    [(Tree, "cfg"), (Tree, "release_ssa"), (Ipa, "inline"), (Tree, "optimized"), (Rtl, "expand")]
};

/// One source, and where its output goes.
struct CompileJob<'a> {
    request: &'a CompileRequest<'a>,
    command_line: &'a CommandLine,
    staging: &'a Staging,
}

struct MainCompile<'a> {
    sandbox: Sandbox<'a>,
    command: Command,
    output: Output,
}

/// The results of the probes and the side compiles.
struct SideOutput {
    machine: String,
    /// `None` if the main compile lists them.
    dependencies: Option<Dependencies>,
    initial_values: Result<Option<String>, DriverError>,
}

/// Returns the compilation and the project's headers, as the compiler spelled them.
pub fn compile_source(
    request: &CompileRequest,
    compiler: &str,
    current_directory: &Path,
    staging: &Staging,
) -> Result<(Compilation, Vec<PathBuf>), DriverError> {
    let command_line = &CommandLine::parse(compiler, request.flags, request.source, current_directory)?;
    let job = CompileJob { request, command_line, staging };
    let is_mispredicted = AtomicBool::new(false);
    let is_early_compile_cancelled = || is_mispredicted.load(Ordering::Relaxed) || (request.is_cancelled)();
    let early_options = job.predict_dump_options();
    thread::scope(|scope| {
        let early_compile = early_options
            .as_ref()
            .map(|options| scope.spawn(|| job.run_early_compile(options, &is_early_compile_cancelled)));
        let (probe, passes) = job.run_probes().inspect_err(|_| is_mispredicted.store(true, Ordering::Relaxed))?;
        let selection = request.dump_profile.select_passes(&passes);
        let is_predicted = early_options == Some(selection.build_options(probe.version));
        is_mispredicted.store(!is_predicted, Ordering::Relaxed);
        let (main, side) = thread::scope(|scope| {
            let side_thread = scope.spawn(|| job.run_side_compiles(&probe));
            let early_result = early_compile.map(join_thread).filter(|_| is_predicted);
            (early_result.unwrap_or_else(|| job.run_probed_compile(&probe, &selection)), join_thread(side_thread))
        });
        let (mut compilation, headers) = job.collect_output(main?, side?, &probe)?;
        let code_passes = passes.iter().filter(|pass| pass.family != PassFamily::Ipa);
        compilation.manifest.pass_order = code_passes.map(ListedPass::to_string).collect();
        compilation.manifest.omitted_passes = selection.list_omitted_passes();
        Ok((compilation, headers))
    })
}

fn join_thread<T>(thread: thread::ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
}

impl<'a> CompileJob<'a> {
    /// The options for a current GCC, or `None` if they depend on the probes.
    fn predict_dump_options(&self) -> Option<Vec<String>> {
        let passes = ASSUMED_PASSES.map(|(family, name)| ListedPass { family, name: name.into(), is_enabled: true });
        let is_predictable = |request: &DumpRequest| match request {
            DumpRequest::Pass(_, name) => name == "gimple" || passes.iter().any(|pass| pass.name == *name),
            other => !matches!(other, DumpRequest::Transition(..) | DumpRequest::IpaTransition),
        };
        let profile = self.request.dump_profile;
        (profile.iter().all(is_predictable) && !self.command_line.has_option(OptionKind::ProfileData))
            .then(|| profile.select_passes(&passes).build_options(ASSUMED_VERSION))
    }

    fn create_sandbox(&self, name: &str, version: GccVersion) -> Result<Sandbox<'a>, DriverError> {
        let directory = self.staging.work_directory.join(name);
        Sandbox::for_source(self.command_line, directory, version, self.request.is_cancelled)
    }

    /// The operand of `-x` for the source, if the main compile lists its headers and so needs no side compile.
    fn find_single_process_language(&self) -> Option<&'static str> {
        let side_dumps = [DumpRequest::RawGeneric, DumpRequest::DebugTree];
        match self.command_line.detect_language()? {
            _ if side_dumps.iter().any(|dump| self.request.dump_profile.contains(dump)) => None,
            SourceLanguage::C => Some("c"),
            SourceLanguage::Cxx => Some("c++"),
            _ => None,
        }
    }

    fn run_probes(&self) -> Result<(CompilerProbe<'a>, Vec<ListedPass>), DriverError> {
        let probe = CompilerProbe::run(Sandbox::new(self.command_line, self.staging.work_directory.join("probe"))?)?;
        probe.list_passes().map(|passes| (probe, passes))
    }

    fn run_early_compile(
        &self,
        options: &[String],
        is_cancelled: CancellationCheck<'a>,
    ) -> Result<MainCompile<'a>, DriverError> {
        let directory = self.staging.work_directory.join("early");
        let sandbox = Sandbox::for_source(self.command_line, directory, ASSUMED_VERSION, is_cancelled)?;
        let mut command = self.start_main_command(&sandbox, ASSUMED_VERSION);
        command.args(options).arg("-dumpbase").arg(self.staging.get_dump_base());
        self.run_main_command(command, sandbox, ASSUMED_VERSION)
    }

    /// Replaces whatever the early compile wrote.
    fn run_probed_compile(
        &self,
        probe: &CompilerProbe,
        selection: &PassSelection,
    ) -> Result<MainCompile<'a>, DriverError> {
        let (staging, version) = (self.staging, probe.version);
        fs::remove_dir_all(&staging.output_directory)?;
        fs::create_dir(&staging.output_directory)?;
        let sandbox = self.create_sandbox("main", version)?;
        let mut command = self.start_main_command(&sandbox, version);
        if aux_name::is_aux_name_preserved(self.command_line, version) {
            aux_name::append_dump_options(&mut command, &sandbox, probe, selection, staging)?;
        } else {
            command.args(selection.build_options(version));
            if version.has_tree_dumps() {
                command.arg("-dumpbase").arg(staging.get_dump_base());
            }
        }
        self.run_main_command(command, sandbox, version)
    }

    fn start_main_command(&self, sandbox: &Sandbox, version: GccVersion) -> Command {
        let is_aux_name_preserved = aux_name::is_aux_name_preserved(self.command_line, version);
        // Files that are named after the auxiliary name are safe only while that name is in the staging directory.
        let mut command = sandbox.build_command(|kind| match kind {
            OptionKind::AuxiliaryOutput | OptionKind::CoverageNotes => !is_aux_name_preserved,
            OptionKind::DebugInfo if self.request.dump_profile.contains(&DumpRequest::DebugStatements) => true,
            OptionKind::DebugInfo | OptionKind::Lto => self.request.dump_profile.contains(&DumpRequest::Metadata),
            _ => kind.affects_assembly(),
        });
        command.args(["-S", "-dp"]);
        let has_stack_usage = !is_aux_name_preserved && version.is_at_least(4, 6);
        command.args(
            (has_stack_usage && self.request.dump_profile.contains(&DumpRequest::Sizes)).then_some("-fstack-usage"),
        );
        command
    }

    fn run_main_command(
        &self,
        mut command: Command,
        sandbox: Sandbox<'a>,
        version: GccVersion,
    ) -> Result<MainCompile<'a>, DriverError> {
        // -flto alone stops before RTL. This follows the user's options, to override -fno-fat-lto-objects.
        if self.command_line.has_option(OptionKind::Lto) && version.is_at_least(4, 7) {
            command.arg("-ffat-lto-objects");
        }
        if self.find_single_process_language().is_some() {
            append_dependency_options(&mut command, &sandbox);
        }
        command.arg("-o").arg(self.staging.output_directory.join(self.staging.get_assembly_name()));
        sandbox.append_source(&mut command);
        Ok(MainCompile { output: sandbox.run_command(&mut command)?, sandbox, command })
    }

    fn run_side_compiles(&self, probe: &CompilerProbe) -> Result<SideOutput, DriverError> {
        let (profile, version) = (self.request.dump_profile, probe.version);
        let has_initial_values = profile.contains(&DumpRequest::InitialValues)
            && self.command_line.detect_language().is_none_or(|language| language == SourceLanguage::C)
            && version.is_at_least(4, 8);
        thread::scope(|scope| {
            let data_thread = has_initial_values
                .then(|| scope.spawn(|| record_initial_values(&self.create_sandbox("unoptimized", version)?)));
            let dependencies = match self.find_single_process_language() {
                Some(language) => probe.query_search_path(language).map(|_| None)?,
                None => Some(run_side_compile(&self.create_sandbox("side", version)?, version, profile, self.staging)?),
            };
            let machine = probe.query_machine()?;
            Ok(SideOutput { machine, dependencies, initial_values: data_thread.map_or(Ok(None), join_thread) })
        })
    }

    fn collect_output(
        &self,
        MainCompile { sandbox, command, output }: MainCompile,
        side: SideOutput,
        probe: &CompilerProbe,
    ) -> Result<(Compilation, Vec<PathBuf>), DriverError> {
        let (command_line, staging, has_succeeded) = (self.command_line, self.staging, output.status.success());
        if !probe.version.has_tree_dumps() {
            let mirror = &sandbox.working_directory;
            for (name, _) in list_dumps(mirror, &staging.base)? {
                fs::rename(mirror.join(&name), staging.output_directory.join(&name))?;
            }
        }
        let dependencies = match self.find_single_process_language() {
            Some(language) => read_dependencies(&sandbox, has_succeeded, &probe.query_search_path(language)?)?,
            None if has_succeeded => {
                stage_side_dumps(&staging.work_directory.join("side"), staging)?;
                side.dependencies.unwrap_or_default()
            }
            None => side.dependencies.unwrap_or_default(),
        };
        let mut initial_values_name = None;
        if has_succeeded && let Some(text) = side.initial_values? {
            // The extension keeps the file out of a build's `*.s` patterns.
            let name = initial_values_name.insert(format!("{}.data.txt", staging.base));
            fs::write(staging.output_directory.join(name), text)?;
        }
        let has_sizes = has_succeeded && self.request.dump_profile.contains(&DumpRequest::Sizes);
        let sizes = has_sizes.then(|| record_sizes(&sandbox, staging)).transpose()?;
        let to_string = |word: &std::ffi::OsStr| word.to_string_lossy().into_owned();
        let manifest = CompilationManifest {
            compiler: probe.version.to_string(),
            machine: side.machine,
            command: [command.get_program()].into_iter().chain(command.get_args()).map(to_string).collect(),
            flags: command_line.iter_arguments(OptionKind::affects_assembly).map(|word| to_string(word)).collect(),
            directory: to_string(command_line.directory.as_os_str()),
            source: to_string(command_line.source.as_os_str()),
            target: probe.data_layout,
            assembly: Some(staging.get_assembly_name()),
            initial_values: initial_values_name,
            sizes,
            failed: !has_succeeded,
            ..CompilationManifest::default()
        };
        let compilation = Compilation {
            manifest,
            diagnostics: String::from_utf8_lossy_owned(output.stderr),
            dependencies: [dependencies.paths, command_line.response_files.clone()].concat(),
            kept_previous_output: false,
        };
        Ok((compilation, dependencies.project_headers))
    }
}
