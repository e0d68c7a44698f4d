//! Times `size` and `explain` on a project against its own build, with an empty cache and after one edit.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::measure::{Measurement, get_binary_path, measure_command};
use crate::table::{print_header, print_row};
use crate::workload::generate_large_source;

const GENERATED_UNIT_COUNT: usize = 12;
const COMMANDS: [&[&str]; 2] = [&["size"], &["explain", "--kind", "libcall,loop,inline"]];

#[derive(Clone, Deserialize, Serialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

/// With no `databases`, generates a project. The baseline runs each unit's command, so it writes to the build tree.
pub fn print_tables(databases: &[String]) -> Result<()> {
    if databases.is_empty() {
        let directory = tempfile::tempdir()?;
        return print_table(&generate_project(directory.path())?);
    }
    databases.iter().try_for_each(|database| print_table(database.as_ref()))
}

fn print_table(database: &Path) -> Result<()> {
    let entries: Vec<Entry> = serde_json::from_slice(&fs::read(database)?)?;
    let start = Instant::now();
    let compilations = entries.iter().par_bridge().map(|entry| Ok((entry.compile()?.cpu, entry)));
    let mut units_by_time: Vec<(Duration, &Entry)> = compilations.collect::<Result<_>>()?;
    units_by_time.sort_by_key(|&(time, _)| time);
    let (build_time, build_cpu) = (start.elapsed(), units_by_time.iter().map(|(time, _)| time).sum::<Duration>());
    let (_, median_unit) = units_by_time.get(units_by_time.len() / 2).context("the project has no unit")?;
    println!("\n{}: {} units, built in {build_cpu:.1?} of CPU time\n", database.display(), entries.len());
    print_header();
    for command in COMMANDS {
        let (name, scratch) = (command.join(" "), tempfile::tempdir()?);
        let copy = scratch.path().join("compile_commands.json");
        let run_dumpview = |entries: &[Entry], cache_name: &str| {
            fs::write(&copy, serde_json::to_vec(entries)?)?;
            let cache = format!("XDG_CACHE_HOME={}", scratch.path().join(cache_name).display());
            let prefix = ["env".into(), cache.into(), get_binary_path()].into_iter();
            let arguments = prefix.chain(command.iter().map(OsString::from)).chain([copy.clone().into()]);
            measure_command(&arguments.collect::<Vec<_>>())
        };
        // Editing a header that one unit includes invalidates it as editing its source does, and leaves the tree alone.
        let header = scratch.path().join("edited.h");
        let edited_unit = median_unit.with_header(&header);
        let select_entry =
            |entry: &Entry| if std::ptr::eq(entry, *median_unit) { edited_unit.clone() } else { entry.clone() };
        let entries: Vec<Entry> = entries.iter().map(select_entry).collect();
        fs::write(&header, "")?;
        let first_run = run_dumpview(&entries, "project")?;
        print_row(&name, Ok(first_run), Some(("the build", Ok(build_time))));
        fs::write(&header, "/* edited */")?;
        let budget = run_dumpview(&[edited_unit], "unit").map(|unit| unit.wall + first_run.wall / 10);
        let baseline = ("that unit and 10% of the first run", budget);
        print_row(&format!("{name}, after one edit"), run_dumpview(&entries, "project"), Some(baseline));
    }
    Ok(())
}

impl Entry {
    fn format_command(&self) -> String {
        let join_arguments = || shlex::try_join(self.arguments.iter().flatten().map(String::as_str)).ok();
        self.command.clone().or_else(join_arguments).unwrap_or_default()
    }

    fn compile(&self) -> Result<Measurement> {
        let script = format!("cd \"$0\" && export CCACHE_DISABLE=1 && exec {}", self.format_command());
        measure_command(&["sh".into(), "-c".into(), script.into(), self.directory.clone().into()])
    }

    fn with_header(&self, header: &Path) -> Entry {
        let command = format!("{} -include '{}'", self.format_command(), header.display());
        Entry { command: Some(command), arguments: None, ..self.clone() }
    }
}

fn generate_project(directory: &Path) -> Result<PathBuf> {
    let (compiler, database) = (std::env::var("CC").unwrap_or("gcc".into()), directory.join("compile_commands.json"));
    let write_unit = |index: usize| {
        let file = format!("unit{index}.c");
        fs::write(directory.join(&file), generate_large_source())?;
        let command = Some(format!("{compiler} -O2 -c {file}"));
        Ok(Entry { directory: directory.to_owned(), file: file.into(), command, arguments: None })
    };
    let entries = (0..GENERATED_UNIT_COUNT).map(write_unit).collect::<Result<Vec<_>>>()?;
    fs::write(&database, serde_json::to_vec(&entries)?)?;
    Ok(database)
}
