//! Finds the assembly or the object file of two builds of a unit, and compares them.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::compare::{SymbolDifference, compare_fragments};
use super::fragment::Fragment;
use super::{assembly, object_file};
use crate::database::{Section, Unit};
use crate::syntax::Level;
use crate::syntax::asm_data::{AssemblyFile, SLIM_LTO_SYMBOL};

/// Copying a directory can make an object file this much older than the dumps of its compilation.
const MTIME_TOLERANCE: Duration = Duration::from_secs(1);
const MAX_OBJECT_BYTES: u64 = 1 << 30;

/// The builds have neither assembly nor object files in common, so their data cannot be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MissingOutput;

/// The file that a comparison read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum OutputKind {
    #[strum(to_string = "asm")]
    Assembly,
    #[strum(to_string = "object")]
    ObjectFile,
}

/// Compares every symbol of two units or, given the symbol of a `function`, only it and the data that it reaches.
///
/// A unit that is `None` is absent from its build, and has no symbols.
pub fn compare_symbols(
    units: [Option<&Unit>; 2],
    function: Option<&str>,
) -> Result<(OutputKind, Vec<SymbolDifference>), MissingOutput> {
    if let [Some(left), Some(right)] = units
        && is_same_unit(left, right)
    {
        return Ok((OutputKind::Assembly, Vec::new()));
    }
    let read_both = |read: fn(&Unit) -> Option<Vec<Fragment>>| {
        let read_side = |unit: Option<&Unit>| unit.map_or(Some(Vec::new()), read);
        Some((read_side(units[0])?, read_side(units[1])?))
    };
    let (kind, (left, right)) = match read_both(read_assembly) {
        Some(fragments) => (OutputKind::Assembly, fragments),
        None => (OutputKind::ObjectFile, read_both(read_object_file).ok_or(MissingOutput)?),
    };
    Ok((kind, compare_fragments(&left, &right, function)))
}

fn is_same_unit(left: &Unit, right: &Unit) -> bool {
    let [left, right] = [left, right].map(|unit| unit.directory().canonicalize().ok().zip(get_base_name(unit)));
    left.is_some() && left == right
}

fn get_base_name(unit: &Unit) -> Option<&Path> {
    Path::new(unit.name()).file_name().map(Path::new)
}

fn read_assembly(unit: &Unit) -> Option<Vec<Fragment>> {
    // A compiler that fails leaves incomplete assembly.
    let pass = unit.iter_pipeline_at(Level::Asm).next().filter(|_| !unit.manifest().is_some_and(|it| it.failed))?;
    let byte_count = unit.pass(pass).byte_count();
    let text = unit.read_section(&Section { pass, range: 0..byte_count })?;
    let file = AssemblyFile::parse(&text);
    (!file.symbols.contains_key(SLIM_LTO_SYMBOL)).then(|| assembly::build_fragments(&file))
}

fn read_object_file(unit: &Unit) -> Option<Vec<Fragment>> {
    object_file::build_fragments(&fs::read(find_object_file(unit)?).ok()?)
}

pub fn find_object_file(unit: &Unit) -> Option<PathBuf> {
    find_current_output(unit, &["o", "obj"])
}

/// Finds the file with one of `extensions` beside the dumps, unless it predates them.
pub fn find_current_output(unit: &Unit, extensions: &[&str]) -> Option<PathBuf> {
    let dump_time = unit.passes().last().and_then(|pass| fs::metadata(pass.file_path()).ok()?.modified().ok());
    let is_current = |metadata: fs::Metadata| {
        let is_recent = metadata.modified().is_ok_and(|time| Some(time + MTIME_TOLERANCE) >= dump_time);
        metadata.is_file() && metadata.len() <= MAX_OBJECT_BYTES && is_recent
    };
    let mut candidates = extensions.iter().flat_map(|extension| unit.build_output_paths(extension));
    candidates.find(|path| fs::metadata(path).is_ok_and(is_current))
}

/// Whether `unit` has assembly or an object file.
pub fn has_output(unit: &Unit) -> bool {
    unit.iter_pipeline_at(Level::Asm).next().is_some() || find_object_file(unit).is_some()
}
