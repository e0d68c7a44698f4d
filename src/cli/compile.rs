//! `compile`: the dumps of source files or of a project, in a directory that the user keeps.

use std::convert::Infallible;
use std::path::Path;

use anyhow::{Result, bail};
use itertools::Itertools;

use super::args::{CompileArgs, InputArgs};
use super::sources::SourceJob;
use super::status::CommandStatus;
use super::{allocator, progress};
use crate::driver::{Compilation, DumpProfile};
use crate::parallel::map_ordered_with_workers;
use crate::report;

pub fn run_compile(args: &CompileArgs) -> Result<CommandStatus> {
    allocator::unmap_large_blocks();
    let input = InputArgs { paths: args.files.clone(), compiler: args.compiler.clone(), flags: args.flags.clone() };
    input.print_project_hint();
    let jobs = match input.open_project()? {
        Some(project) => project.units.iter().map(SourceJob::from_unit).collect(),
        None => input.list_jobs(&args.files)?,
    };
    let jobs = &jobs[args.batch.select_range(jobs.len())];
    let compile = |job: &SourceJob| job.compile(&args.output, &DumpProfile::COMPLETE, &|| false);
    if let [job] = jobs {
        let compilation = progress::run_with_spinner("compiling", || compile(job))?;
        if let Ok(command) = shlex::try_join(compilation.manifest.command.iter().map(String::as_str)) {
            report::print_to_stderr(&command);
        }
        return report_compilation(job, &compilation, &args.output).map(|()| CommandStatus::Success);
    }

    // Sources of one name are numbered in the order of their installation, so they compile in sequence.
    let groups = jobs.iter().into_group_map_by(|job| (&job.subdirectory, job.source.file_name()));
    let groups = groups.into_iter().sorted_by_key(|&(name, _)| name).map(|(_, group)| group).collect_vec();
    let mut failure_count = 0;
    let Ok(()) = progress::run_with_bar("compiling", jobs.len(), |progress| {
        let compile_group = |group: &Vec<_>| group.iter().map(|&job| (job, compile(job))).collect_vec();
        map_ordered_with_workers(args.batch.count_workers(), &groups, compile_group, |results| {
            for (job, result) in results {
                progress.inc(1);
                progress.suspend(|| {
                    if let Err(error) = result.and_then(|it| report_compilation(job, &it, &args.output)) {
                        report::print_message(&format!("{error:#}"));
                        failure_count += 1;
                    }
                });
            }
            Ok::<(), Infallible>(())
        })
    });
    if failure_count > 0 {
        bail!(
            "{failure_count} of {} sources failed; the dumps of the others are in {}",
            jobs.len(),
            args.output.display()
        );
    }
    Ok(CommandStatus::Success)
}

/// Prints the diagnostics. A failed compilation is an error.
fn report_compilation(job: &SourceJob, compilation: &Compilation, output_directory: &Path) -> Result<()> {
    let Compilation { manifest, diagnostics, kept_previous_output, .. } = compilation;
    report::print_to_stderr(diagnostics);
    if !manifest.failed {
        return Ok(());
    }
    let (source, directory) = (job.source.display(), output_directory.display());
    let next_step = match (kept_previous_output, manifest.has_dumps()) {
        (true, true) => "To see how far it got, compile into another directory.".to_owned(),
        (false, true) => format!("Fix the errors above. The dumps up to the failure are in {directory}."),
        (_, false) => "Fix the errors above, and run this again.".to_owned(),
    };
    let outcome =
        if *kept_previous_output { format!(", so the earlier dumps in {directory} were kept") } else { String::new() };
    bail!("compilation of {source} failed{outcome}\n{next_step}")
}
