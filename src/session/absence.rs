//! Explains why a function has no code at a level, or after a pass.
//!
//! The dumps seldom record the cause, so a message states only what they prove and lists the rest as possibilities.

use super::facade::Session;
use crate::database::{Function, PassId, Unit};
use crate::syntax::Level;

/// Why a function has no code at a level.
pub(super) struct MissingLevel {
    pub message: String,
    /// The GCC option that adds the level. It completes `message`.
    pub flag: Option<&'static str>,
}

impl Session {
    /// Returns, as a clause, why no dump after `last_pass` contains `function`.
    pub fn describe_dump_end(function: &Function, last_pass: PassId) -> String {
        let unit = function.unit();
        if unit.is_slim_lto() && unit.iter_pipeline_at(Level::Gimple).next_back() <= Some(last_pass) {
            return "-flto defers code generation to link time; add -ffat-lto-objects".to_owned();
        }
        let describe_clone = || {
            let is_clone = |other: &Function| other.parent().as_ref() == Some(function) && other.byte_count() > 0;
            let clone = unit.functions().into_iter().find(is_clone).filter(|_| function.byte_count() == 0)?;
            Some(format!("its code remains in the clone {}", clone.key()))
        };
        describe_unusable_dump(unit, unit.iter_pipeline().filter(|&pass| pass > last_pass))
            .or_else(describe_clone)
            .unwrap_or_else(|| describe_removal(unit).to_owned())
    }
}

pub(super) fn explain_missing_level(function: &Function, level: Level) -> MissingLevel {
    let unit = function.unit();
    let passes = unit.iter_pipeline_at(level);
    if passes.clone().next().is_none() || level >= Level::Rtl && unit.is_slim_lto() {
        return explain_missing_dumps(unit, level);
    }
    let has_earlier_code = unit.iter_pipeline_at(Level::Gimple).any(|pass| function.is_in(pass));
    let cause = describe_unusable_dump(unit, passes.take(1)).unwrap_or_else(|| match function.parent() {
        Some(parent) if level == Level::Generic => format!("it is a clone of {}", parent.name()),
        _ if level >= Level::Rtl && has_earlier_code => describe_removal(unit).to_owned(),
        _ if level == Level::Generic => "the front end's dump has no function of that name".to_owned(),
        _ => "the dumps have no function of that name, and GCC omits unused functions".to_owned(),
    });
    MissingLevel { message: format!("No {} for {}: {cause}.", format_level(level), function.name()), flag: None }
}

pub(super) fn format_level(level: Level) -> String {
    if level == Level::Asm { "Assembly".into() } else { level.to_string().to_uppercase() }
}

/// Explains why `unit` has no code of `level` at all.
fn explain_missing_dumps(unit: &Unit, level: Level) -> MissingLevel {
    let (message, flag) = match level {
        _ if unit.manifest().is_some_and(|manifest| manifest.failed) => ("Not dumped. The compilation failed.", None),
        Level::Rtl | Level::Asm if unit.is_slim_lto() => ("-flto left no RTL. Compile with", Some("-ffat-lto-objects")),
        Level::Generic => ("Not dumped. Compile with", Some("-fdump-tree-original")),
        Level::Gimple => ("Not dumped. Compile with", Some("-fdump-tree-all-lineno")),
        Level::Rtl | Level::Asm => ("Not dumped. Compile with", Some("-fdump-rtl-all")),
    };
    MissingLevel { message: message.to_owned(), flag }
}

/// Describes the first of `passes` whose dump may contain a function without dumpview finding it there.
fn describe_unusable_dump(unit: &Unit, mut passes: impl Iterator<Item = PassId>) -> Option<String> {
    passes.find_map(|pass| {
        let problem = if unit.iter_read_errors().any(|(unreadable, _)| unreadable.path == unit.pass(pass).path) {
            "cannot be read"
        } else if unit.has_unattributed_code(pass) {
            "has code that names no function"
        } else {
            return None;
        };
        Some(format!("the dump of {} {problem}", unit.format_pass_label(pass)))
    })
}

fn describe_removal(unit: &Unit) -> &'static str {
    match unit.manifest() {
        _ if unit.is_slim_lto() => "it was inlined or removed, or -flto deferred it to link time",
        Some(manifest) if !manifest.failed => "it was inlined or removed",
        _ => "it was inlined or removed, or the compilation failed",
    }
}
