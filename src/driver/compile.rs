//! Runs one compilation: stage, compile, take snapshots, install.

use std::{env, fs, io};

use super::cleanup::{ScratchDirectory, remove_abandoned_directories};
use super::compilation::{Compilation, CompileRequest, CompilerChoice, Staging};
use super::dump_profile::DumpRequest;
use super::error::DriverError;
use super::install::install_output;
use super::manifest::CompilationManifest;
use super::pass_list::PassFamily;
use super::snapshots::SnapshotWriter;
use super::{built_in, gcc};

const EVERY_RTL_PASS: DumpRequest = DumpRequest::Family(PassFamily::Rtl);

pub fn compile_source(request: &CompileRequest) -> Result<Compilation, DriverError> {
    // A pass that a port registers late is listed, but only `-fdump-rtl-all` selects it.
    let retry_with_every_pass = |compilation: Compilation| {
        let has_rejected_option = compilation.manifest.failed && compilation.diagnostics.contains("-fdump-rtl-");
        if !has_rejected_option || request.dump_profile.contains(&EVERY_RTL_PASS) {
            return Ok(compilation);
        }
        let dump_profile = &request.dump_profile.iter().cloned().chain([EVERY_RTL_PASS]).collect();
        stage_and_install(&CompileRequest { dump_profile, ..*request })
    };
    stage_and_install(request).and_then(retry_with_every_pass).map_err(|error| match error {
        DriverError::Io(error) => DriverError::UnwritableOutput(request.output_directory.to_owned(), error),
        error => error,
    })
}

fn stage_and_install(request: &CompileRequest) -> Result<Compilation, DriverError> {
    let source = request.source;
    let to_read_error = |error: io::Error| DriverError::UnreadableInput(source.to_owned(), error);
    if !source.metadata().map_err(to_read_error)?.is_file() {
        return Err(DriverError::NotRegularFile(source.to_owned()));
    }
    let current_directory = env::current_dir().map_err(|error| DriverError::WorkingDirectory(".".into(), error))?;
    let snapshot_writer = SnapshotWriter::start(source).map_err(to_read_error)?;

    // Staging inside the output directory makes installation a series of renames, which need no free space.
    fs::create_dir_all(request.output_directory)?;
    remove_abandoned_directories(request.output_directory);
    let scratch = ScratchDirectory::new_in(request.output_directory)?;
    let staging = Staging {
        output_directory: scratch.path().join("output"),
        work_directory: scratch.path().to_owned(),
        base: source.file_name().unwrap_or_default().to_string_lossy().into_owned(),
    };
    fs::create_dir(&staging.output_directory)?;

    let (mut compilation, headers) = match request.compiler {
        CompilerChoice::Gcc { command } => gcc::compile_source(request, command, &current_directory, &staging)?,
        CompilerChoice::BuiltIn { description } => {
            built_in::compile_source(request, description.as_deref(), &current_directory, &staging)?
        }
    };
    compilation.dependencies.insert(0, source.to_owned());
    let manifest = &mut compilation.manifest;
    manifest.version = CompilationManifest::VERSION;
    manifest.diagnostics = compilation.diagnostics.trim_end().to_owned();
    snapshot_writer.write_snapshots(&headers, &staging, manifest)?;
    compilation.kept_previous_output = install_output(&staging, source, request.output_directory, manifest)?;
    Ok(compilation)
}
