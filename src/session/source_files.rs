//! Whether a file is among those from which the units were compiled.

use std::path::Path;

use super::facade::Session;
use crate::database::{Function, Unit};
use crate::syntax::{ItemKind, Level};

impl Session {
    /// Whether the path of a unit's source file or header satisfies `predicate`. Reads dumps only as a last resort.
    pub fn has_source_file(&self, predicate: impl Fn(&Path) -> bool) -> bool {
        self.units().iter().any(|unit| has_listed_file(unit, &predicate))
            || self.list_functions().iter().any(|function| has_location_in_file(function, &predicate))
    }
}

fn has_listed_file(unit: &Unit, predicate: &impl Fn(&Path) -> bool) -> bool {
    match unit.manifest() {
        Some(manifest) => manifest.sources.keys().chain([&manifest.source]).any(|path| predicate(Path::new(path))),
        None => {
            predicate(Path::new(unit.name())) || unit.resolve_main_source().is_some_and(|it| predicate(&it.file.path))
        }
    }
}

/// GIMPLE has locations only with `-lineno`. RTL always has them, but lacks the code that was removed.
fn has_location_in_file(function: &Function, predicate: &impl Fn(&Path) -> bool) -> bool {
    let read_first_dump = |level| {
        function.read_dump_uncached(function.unit().iter_pipeline_at(level).find(|&pass| function.is_in(pass))?)
    };
    [Level::Gimple, Level::Rtl].into_iter().filter_map(read_first_dump).any(|dump| {
        dump.iter_item_ids(ItemKind::Code)
            .filter_map(|item_id| dump.get_location(item_id))
            .any(|location| predicate(Path::new(location.file.as_str())))
    })
}
