//! Keeps the user's auxiliary output name when the code depends on it.
//!
//! GCC derives the name of the `.gcda` file from the auxiliary name, and hashes it into the profile ID of each static
//! function, so a copy of the profile under another name would not match. From GCC 11 the same name also prefixes the
//! dumps, and each dump must then be redirected individually.

use std::fs;
use std::path::Path;
use std::process::Command;

use itertools::Itertools;

use super::command_line::{CommandLine, OptionKind, join_option, quote_argument};
use super::compilation::{Staging, split_extension};
use super::dump_files::DumpSuffix;
use super::dump_profile::PassSelection;
use super::error::DriverError;
use super::pass_list::{ListedPass, PassFamily};
use super::probe::CompilerProbe;
use super::sandbox::Sandbox;
use super::version::GccVersion;

/// Whether the code depends on the auxiliary name, and this version of GCC lets dumpview set it.
pub fn is_aux_name_preserved(command_line: &CommandLine, version: GccVersion) -> bool {
    command_line.has_option(OptionKind::ProfileData) && version.is_at_least(4, 3)
}

/// Appends the options that request the dumps of `selection` and set the auxiliary name of the user's command.
pub fn append_dump_options(
    command: &mut Command,
    sandbox: &Sandbox,
    probe: &CompilerProbe,
    selection: &PassSelection,
    staging: &Staging,
) -> Result<(), DriverError> {
    let (command_line, version) = (sandbox.command_line, probe.version);
    let aux_name = compute_aux_name(command_line, version);
    if version.is_at_least(11, 0) {
        let mut response_text = Vec::new();
        for (family, suffix) in predict_dump_names(&probe.list_selectable_passes()?, &probe.sample_dump_names()?) {
            let Some(option) = selection.build_pass_option(family, &suffix.pass, version) else { continue };
            let path = staging.output_directory.join(suffix.format_file_name(&staging.base, 3));
            response_text.extend(quote_argument(&join_option(&format!("{option}="), path)));
        }
        let response_file = sandbox.get_path("dumps.rsp");
        fs::write(&response_file, response_text)?;
        command.arg(join_option("@", response_file)).args(["-dumpdir", "", "-dumpbase", &aux_name]);
    } else {
        // The driver derives `-auxbase` from `-o`, and only a spec can follow it with another.
        let specs_file = sandbox.get_path("auxbase.specs");
        fs::write(&specs_file, "*cc1_options:\n+ -auxbase-strip %:getenv(DUMPVIEW_AUX_NAME .o)\n\n")?;
        command.arg(join_option("-specs=", specs_file)).env("DUMPVIEW_AUX_NAME", aux_name);
        command.args(selection.build_options(version));
        command.arg("-dumpbase").arg(staging.output_directory.join(&staging.base));
    }
    // With -frandom-seed, -ftest-coverage deletes the `.gcda` file. Before GCC 10 its notes cannot be redirected.
    if command_line.has_option(OptionKind::CoverageNotes)
        && !command_line.has_option(OptionKind::RandomSeed)
        && version.is_at_least(10, 0)
    {
        command.arg("-ftest-coverage").arg(join_option("-fprofile-note=", sandbox.get_path("notes.gcno")));
    }
    Ok(())
}

/// Computes the name, without `.gcda`, that the user's command gives the profile. Flags alone are taken as `-c`.
fn compute_aux_name(command_line: &CommandLine, version: GccVersion) -> String {
    let source_name = command_line.source.file_name().unwrap_or_default().to_string_lossy();
    let source_stem = split_extension(&source_name).0;
    let output = command_line.find_value(OptionKind::Output).filter(|output| !matches!(*output, "-" | "/dev/null"));
    let (output_directory, output_name) = output.map_or(("", None), |path| {
        let (directory, name) = path.split_at(path.rfind(std::path::is_separator).map_or(0, |index| index + 1));
        (directory, Some(name))
    });
    let is_link = !command_line.has_option(OptionKind::SkipLinking)
        && output_name.map_or(command_line.input_count > 0, |name| !matches!(split_extension(name).1, ".o" | ".s"));
    let object_stem = output_name.filter(|_| !is_link).map_or(source_stem, |name| split_extension(name).0);
    if !version.is_at_least(11, 0) {
        return if is_link { source_stem.to_owned() } else { format!("{output_directory}{object_stem}") };
    }

    let dump_directory = command_line.find_value(OptionKind::DumpDirectory);
    let prefix = dump_directory.unwrap_or(output_directory);
    if let Some(dump_base) = command_line.find_value(OptionKind::DumpBase).filter(|base| !base.is_empty()) {
        let stem = dump_base.trim_suffix(command_line.find_value(OptionKind::DumpBaseExtension).unwrap_or_default());
        let has_directory = Path::new(dump_base).components().count() > 1;
        return format!("{}{stem}", if has_directory { "" } else { prefix });
    }
    let executable = output_name.filter(|name| *name != "a.out").map_or("a", |name| name.trim_suffix(".exe"));
    if is_link && dump_directory.is_none() && (executable != source_stem || command_line.input_count > 1) {
        format!("{prefix}{executable}-{source_stem}")
    } else {
        format!("{prefix}{object_stem}")
    }
}

/// Names the dump of every pass. GCC numbers its passes consecutively, so one that did not run on the probe follows
/// its predecessor. A number that is far out of sequence, as when two passes share a name, is not followed.
fn predict_dump_names(passes: &[ListedPass], samples: &[DumpSuffix]) -> Vec<(PassFamily, DumpSuffix)> {
    const MAX_NUMBER_DRIFT: u32 = 10;
    let mut names = Vec::new();
    let mut next_number = 0;
    for ListedPass { family, name, .. } in passes {
        let letter = family.to_string().chars().next();
        let sample = samples.iter().find(|sample| sample.letter == letter && sample.pass == *name);
        let number = sample.map_or(next_number, |sample| sample.number);
        if number.abs_diff(next_number) <= MAX_NUMBER_DRIFT {
            next_number = number;
        }
        next_number += 1;
        names.push((*family, DumpSuffix { number, letter, pass: name.clone() }));
    }
    // These two are dumps but not passes.
    let tree_samples = samples.iter().filter(|sample| matches!(sample.pass.as_str(), "original" | "gimple"));
    names.extend(tree_samples.map(|sample| (PassFamily::Tree, sample.clone())));
    names.into_iter().unique_by(|(_, suffix)| (suffix.letter, suffix.pass.clone())).collect()
}

#[cfg(test)]
mod tests {
    use std::ffi::OsString;

    use super::*;

    /// The expected names are those that `gcc -###` prints.
    #[test]
    fn aux_name_follows_the_output_options() {
        for (flags, gcc_12_name, gcc_9_name) in [
            ("-O2", "x", "x"),
            ("-c -o obj/x.c.o", "obj/x.c", "obj/x.c"),
            ("-S -o./y.s", "./y", "./y"),
            ("src/x.c", "a-x", "x"),
            ("src/x.c -o bin/x", "bin/x", "x"),
            ("src/x.c y.c -o bin/x", "bin/x-x", "x"),
            ("-o bin/tool", "bin/tool-x", "x"),
            ("-c -o obj/y.o -dumpdir d/", "d/y", "obj/y"),
            ("-c -o obj/y.o -dumpbase z.c -dumpbase-ext .c", "obj/z", "obj/y"),
        ] {
            let arguments: Vec<OsString> = flags.split(' ').map(OsString::from).collect();
            let command_line = CommandLine::parse("gcc", &arguments, Path::new("src/x.c"), Path::new(".")).unwrap();
            let names = [12, 9].map(|major| compute_aux_name(&command_line, GccVersion([major, 1, 0])));
            assert_eq!(names, [gcc_12_name, gcc_9_name], "{flags}");
        }
    }
}
