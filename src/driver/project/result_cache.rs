//! Caches the result of a query on a unit, by the contents of everything that its compilation read.
//!
//! The key of a command gives the files that it last read. The hash of those files then gives the result.

use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs};

use etcetera::BaseStrategy;
use itertools::Itertools;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::fingerprint::{Fingerprinter, hash_value};
use super::store::Store;
use super::units::ProjectUnit;
use crate::driver::command_line::{CommandLine, OptionKind};
use crate::driver::compilation::Compilation;
use crate::driver::dependencies::list_user_directories;

pub struct ResultCache {
    store: Store,
    fingerprinter: Fingerprinter,
    /// Of dumpview itself, which computes the results.
    executable_hash: String,
    /// No file was hashed before this.
    start_time: SystemTime,
}

/// The results of one query on one unit.
pub struct CacheSlot<'a> {
    cache: &'a ResultCache,
    command_line: CommandLine,
    command_key: u128,
    query_key: u128,
}

impl ResultCache {
    /// `None` if `limit_bytes` is zero, or if the user's cache directory cannot be created.
    pub fn open(limit_bytes: u64) -> Option<ResultCache> {
        let directory = etcetera::choose_base_strategy().ok().filter(|_| limit_bytes > 0)?.cache_dir();
        let (start_time, fingerprinter) = (SystemTime::now(), Fingerprinter::default());
        let executable_hash = fingerprinter.hash_program(&env::current_exe().ok()?)?;
        let store = Store::open(directory.join("dumpview/results"), limit_bytes)?;
        Some(ResultCache { store, fingerprinter, executable_hash, start_time })
    }

    /// `None` if the compilation reads files that GCC does not list: a profile, or a module of C++ or another language.
    pub fn find_slot(&self, unit: &ProjectUnit, query: impl Hash) -> Option<CacheSlot<'_>> {
        let command_line = unit.parse_command_line().ok()?;
        if [OptionKind::ProfileData, OptionKind::CxxModules].into_iter().any(|kind| command_line.has_option(kind)) {
            return None;
        }
        let CommandLine { program, directory, environment, source, language_override, .. } = &command_line;
        let command_key = hash_value((
            (program, directory, environment, source, language_override),
            command_line.iter_arguments(|kind| kind != OptionKind::Discarded).collect_vec(),
            list_user_directories(&command_line),
            self.fingerprinter.hash_toolchain(&command_line)?,
        ));
        let query_key = hash_value((&self.executable_hash, &unit.name, query));
        Some(CacheSlot { cache: self, command_line, command_key, query_key })
    }
}

impl CacheSlot<'_> {
    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        let inputs: Vec<PathBuf> = self.cache.store.read(self.command_key)?;
        self.cache.store.read(self.compute_result_key(&inputs))
    }

    /// Stores nothing if an input has changed since the cache was opened, since it is unknown which text GCC read.
    pub fn write(&self, compilation: &Compilation, result: &impl Serialize) -> Option<()> {
        let CommandLine { directory, source, .. } = &self.command_line;
        // GCC lists the source itself, unless it listed nothing.
        let source = directory.join(source);
        compilation.dependencies.iter().skip(1).find(|path| **path == source)?;
        let inputs = compilation.dependencies.iter().cloned().chain(self.list_operand_files()).unique().collect_vec();
        let key = self.compute_result_key(&inputs);
        if !inputs.iter().all(|path| read_change_time(path).is_some_and(|time| time < self.cache.start_time)) {
            return None;
        }
        self.cache.store.write(self.command_key, &inputs)?;
        self.cache.store.write(key, result)
    }

    fn compute_result_key(&self, inputs: &[PathBuf]) -> u128 {
        let input_hash = self.cache.fingerprinter.hash_inputs(&self.command_line, inputs);
        hash_value((self.command_key, self.query_key, input_hash))
    }

    /// Lists the files that options name, as in `-specs=FILE`, `-fplugin=FILE` and `-include FILE`.
    fn list_operand_files(&self) -> impl Iterator<Item = PathBuf> {
        let arguments = self.command_line.iter_arguments(OptionKind::affects_assembly).filter_map(|it| it.to_str());
        let operands = arguments.filter(|it| !it.starts_with("-D")).filter_map(|it| it.rsplit('=').next());
        operands.map(|operand| self.command_line.directory.join(operand)).filter(|path| path.is_file())
    }
}

/// Unlike the mtime, the ctime cannot be set back.
fn read_change_time(path: &Path) -> Option<SystemTime> {
    let metadata = fs::metadata(path).ok()?;
    #[cfg(unix)]
    return {
        use std::os::unix::fs::MetadataExt;
        let (seconds, nanoseconds) = (metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?);
        SystemTime::UNIX_EPOCH.checked_add(std::time::Duration::new(seconds, nanoseconds))
    };
    #[cfg(not(unix))]
    return metadata.modified().ok();
}
