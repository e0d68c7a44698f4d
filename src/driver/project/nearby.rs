//! Finds a compilation database that lists a source file. It is only read, because it names programs to run.

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::entry::{DATABASE_NAME, is_same_file, read_entries};

/// Parsing a larger database would delay the command that the user asked for.
const MAX_SEARCHED_BYTES: u64 = 16 << 20;
const MAX_ANCESTORS: usize = 8;

/// Searches the current directory and the ancestors of `source`, each with its build directories.
pub fn find_nearby_database(source: &Path) -> Option<PathBuf> {
    let (source_path, current_directory) = (source.canonicalize().ok()?, Path::new(".").canonicalize().ok()?);
    let roots = [&*current_directory].into_iter().chain(source_path.ancestors().skip(1).take(MAX_ANCESTORS)).unique();
    let directories = roots.flat_map(|root| [root.to_owned()].into_iter().chain(list_build_directories(root)));
    let lists_source = |database: &PathBuf| {
        database.metadata().is_ok_and(|metadata| metadata.len() <= MAX_SEARCHED_BYTES)
            && read_entries(database).is_ok_and(|entries| entries.iter().any(|it| is_same_file(&it.source, source)))
    };
    let database = directories.map(|directory| directory.join(DATABASE_NAME)).find(lists_source)?;
    pathdiff::diff_paths(database, current_directory)
}

/// Lists names such as `build`, `builddir` and `cmake-build-debug`.
fn list_build_directories(root: &Path) -> Vec<PathBuf> {
    let names = fs::read_dir(root).into_iter().flatten().flatten().map(|entry| entry.file_name());
    let is_build_name = |name: &str| name.to_ascii_lowercase().contains("build") || name == "out";
    names.filter(|name| name.to_str().is_some_and(is_build_name)).sorted().map(|name| root.join(name)).collect()
}
