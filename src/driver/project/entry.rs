//! The entries of a JSON compilation database.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use serde::Deserialize;

pub const DATABASE_NAME: &str = "compile_commands.json";
const MAX_DATABASE_BYTES: u64 = 1 << 30;

#[derive(Debug, thiserror::Error)]
pub enum ProjectError {
    #[error(
        "cannot read {0}: {1}\nWrite it with `cmake -DCMAKE_EXPORT_COMPILE_COMMANDS=ON`, `meson setup` or `bear -- make`."
    )]
    Unreadable(PathBuf, io::Error),
    #[error(
        "{0} is not a compilation database: {1}\n\
         It must be a JSON array of objects with `directory`, `file`, and `command` or `arguments`."
    )]
    Malformed(PathBuf, String),
    #[error("{0} lists no source file that GCC compiles\nGenerate it again. With Bear, start from a clean build tree.")]
    Empty(PathBuf),
    #[error("{database} does not list {path}\nName a source file that the build compiles, or generate it again.")]
    UnlistedSource { database: PathBuf, path: PathBuf },
}

#[derive(Deserialize)]
struct RawEntry {
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

/// One run of a compiler.
#[derive(Clone)]
pub struct Entry {
    /// Absolute, without `.` or `..`.
    pub source: PathBuf,
    /// The command in shell syntax, after a `cd` to its working directory.
    pub command: String,
}

/// `path` is the file, not its directory.
pub fn read_entries(path: &Path) -> Result<Vec<Entry>, ProjectError> {
    let (bytes, absolute_path) = read_database(path).map_err(|error| ProjectError::Unreadable(path.into(), error))?;
    let text = String::from_utf8_lossy_owned(bytes);
    let entries: Vec<RawEntry> = serde_json::from_str(text.trim_prefix('\u{feff}'))
        .map_err(|error| ProjectError::Malformed(path.into(), error.to_string()))?;
    let resolve_entry = |(entry, number): (RawEntry, usize)| {
        let to_error = || ProjectError::Malformed(path.into(), format!("entry {number} has no valid command"));
        entry.resolve(absolute_path.parent().unwrap_or(&absolute_path)).ok_or_else(to_error)
    };
    entries.into_iter().zip(1..).map(resolve_entry).collect()
}

/// Returns the contents and the canonical path, since a database is often a link into the build directory.
fn read_database(path: &Path) -> io::Result<(Vec<u8>, PathBuf)> {
    match path.metadata()? {
        metadata if !metadata.is_file() => Err(io::Error::other("it is not a regular file")),
        metadata if metadata.len() > MAX_DATABASE_BYTES => Err(io::Error::other("it is larger than 1 GiB")),
        _ => Ok((fs::read(path)?, path.canonicalize()?)),
    }
}

impl RawEntry {
    /// A relative `directory` starts at `database_directory`.
    fn resolve(self, database_directory: &Path) -> Option<Entry> {
        let directory = database_directory.join(&self.directory);
        let command = match self.arguments {
            Some(arguments) => shlex::try_join(arguments.iter().map(String::as_str)).ok()?,
            // CMake doubles an escaped dollar sign, as it must for Make and Ninja.
            None => self.command?.replace(r"\$$", r"\$"),
        };
        let command = Some(command).filter(|command| !command.trim().is_empty())?;
        Some(Entry {
            source: normalize_path(&directory.join(self.file)),
            command: format!("cd {} && {command}", shlex::try_quote(&directory.to_string_lossy()).ok()?),
        })
    }
}

/// Only the file system resolves `..` after a symbolic link. A source that does not exist is resolved by its text.
fn normalize_path(path: &Path) -> PathBuf {
    let last_parent = path.ancestors().find(|ancestor| ancestor.ends_with(".."));
    if let Some(ancestor) = last_parent
        && let (Ok(resolved), Ok(rest)) = (ancestor.canonicalize(), path.strip_prefix(ancestor))
    {
        return resolved.join(rest).components().collect();
    }
    path.components().fold(PathBuf::new(), |mut normalized, component| {
        match component {
            Component::ParentDir => _ = normalized.pop(),
            component => normalized.push(component),
        }
        normalized
    })
}

/// Whether two paths name the same existing file.
pub fn is_same_file(left: &Path, right: &Path) -> bool {
    left.file_name() == right.file_name()
        && left.canonicalize().is_ok_and(|path| right.canonicalize().ok() == Some(path))
}
