//! The `Session` type. Sibling modules add its queries.

use std::any::Any;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use itertools::Itertools;
use rayon::prelude::*;

use crate::cache;
use crate::database::{Build, Function, OpenError, Unit};

type LazyBuild = LazyLock<Build, Box<dyn FnOnce() -> Build + Send>>;

/// An opened set of dumps. It is cheap to clone and can be shared between threads.
#[derive(Clone)]
pub struct Session {
    build: Arc<LazyBuild>,
    /// A unit that was opened before the others. They are listed on first use.
    first_unit: Option<Unit>,
    _guard: Option<Arc<dyn Any + Send + Sync>>,
}

impl Session {
    /// Opens directories, dump files, and `-` for standard input.
    pub fn open(inputs: &[impl AsRef<Path>]) -> Result<Session, OpenError> {
        Ok(Session { build: share_build(Build::open(inputs)?), first_unit: None, _guard: None })
    }

    /// Opens the directory `root`, of which only `unit` has been found so far.
    pub(super) fn open_around(root: &Path, unit: Unit) -> Session {
        let (root, first_unit) = (root.to_owned(), Some(unit.clone()));
        let build = LazyBuild::new(Box::new(move || Build::open_around(&root, unit)));
        Session { build: Arc::new(build), first_unit, _guard: None }
    }

    /// The unit that can be read without listing the others.
    pub fn first_unit(&self) -> Option<&Unit> {
        self.first_unit.as_ref()
    }

    /// Keeps `guard`, such as the temporary directory of the dumps, alive as long as the session.
    pub fn with_guard(self, guard: impl Any + Send + Sync) -> Session {
        Session { _guard: Some(Arc::new(guard)), ..self }
    }

    /// Keeps the units at the indices in `range`. `None` if there are none.
    pub fn select_units(self, range: Range<usize>) -> Option<Session> {
        let units = self.units().get(range).filter(|units| !units.is_empty())?.to_vec();
        Some(Session { build: share_build(Build { units, ..Build::clone(&self.build) }), first_unit: None, ..self })
    }

    /// Evicts the cache entries of this session, after a newer compilation has replaced it.
    pub fn evict_cached_dumps(&self) {
        cache::evict_units(self.get_listed_units().iter().map(Unit::serial));
    }

    /// The units that are known without listing a directory.
    fn get_listed_units(&self) -> &[Unit] {
        LazyLock::get(&self.build).map_or(self.first_unit.as_slice(), |build| &build.units)
    }

    /// Never empty.
    pub fn units(&self) -> &[Unit] {
        &self.build.units
    }

    pub(super) fn empty_units(&self) -> &[Unit] {
        &self.build.empty_units
    }

    pub(super) fn count_dump_bytes(&self) -> u64 {
        self.units().iter().flat_map(Unit::passes).map(|pass| pass.byte_count()).sum()
    }

    /// Lists the functions of all units, in unit order.
    pub fn list_functions(&self) -> Vec<Function> {
        match self.units() {
            [only] => only.functions(),
            units => units.par_iter().flat_map_iter(Unit::functions).collect(),
        }
    }

    /// Collects the warnings so far: stale dumps, and files that were skipped or could not be read.
    pub fn collect_warnings(&self) -> Vec<String> {
        let warnings = LazyLock::get(&self.build).into_iter().flat_map(|build| build.warnings.clone());
        warnings.chain(self.get_listed_units().iter().flat_map(Unit::collect_warnings)).dedup().collect()
    }
}

fn share_build(build: Build) -> Arc<LazyBuild> {
    let build = LazyBuild::new(Box::new(|| build));
    LazyLock::force(&build);
    Arc::new(build)
}
