//! The dumps of one compilation.

use std::hash::Hash;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock, PoisonError};

use itertools::Itertools;

use super::bisect::bisect_section;
use super::file::decode_dump_text;
use super::function_index::{FunctionIndex, is_headerless_rtl};
use super::group::DumpGroup;
use super::headerless;
use super::ids::PassId;
use super::lto::LtoEvidence;
use super::pass::{DumpFormat, Pass};
use super::sources::ResolvedSource;
use super::unit_files::UnitFiles;
use crate::cache::CacheKey;
use crate::driver::CompilationManifest;
use crate::syntax::splitter::{find_first_note, split_section};
use crate::syntax::{DumpItem, ItemKind, Level, probe};
use crate::text::SourceFile;

/// One bisection costs about as much as reading this many bytes. A file is indexed once bisections have cost its size.
const BISECTION_THRESHOLD_BYTES: u64 = 4 << 20;
/// The limit on the search for code before the first function.
const MAX_PREAMBLE_BYTES: u64 = 32 << 20;
/// A smaller section is read whole, which is faster than searching it for the end of its log.
const LONG_SECTION_BYTES: u64 = 4 << 20;

/// A handle, cheap to clone.
#[derive(Clone, Debug)]
pub struct Unit(Arc<UnitData>);

#[derive(Debug)]
struct UnitData {
    serial: u32,
    name: String,
    group: DumpGroup,
    files: OnceLock<UnitFiles>,
    function_index: OnceLock<FunctionIndex>,
}

/// The byte range of one function in one dump.
#[derive(Clone, Debug)]
pub struct Section {
    pub pass: PassId,
    pub range: Range<u64>,
}

impl Unit {
    pub(super) fn from_stream(name: &str, directory: PathBuf, passes: Vec<Pass>) -> Unit {
        let unit = Unit::from_group(DumpGroup { directory, base: name.into(), ..DumpGroup::default() });
        unit.0.files.get_or_init(|| UnitFiles::new(&unit.0.group, passes, None));
        unit
    }

    pub(super) fn from_group(group: DumpGroup) -> Unit {
        static NEXT_SERIAL: AtomicU32 = AtomicU32::new(0);
        Unit(Arc::new(UnitData {
            serial: NEXT_SERIAL.fetch_add(1, Ordering::Relaxed),
            name: group.format_name(""),
            group,
            files: OnceLock::new(),
            function_index: OnceLock::new(),
        }))
    }

    /// The base name of its files, after their directory relative to the input.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Unique within the process, even if the same files are opened again.
    pub fn serial(&self) -> u32 {
        self.0.serial
    }

    /// The cache key of a value that is derived from this unit and `id`.
    pub fn to_cache_key(&self, id: impl Hash) -> CacheKey {
        CacheKey::for_unit(self.serial(), id)
    }

    pub fn directory(&self) -> &Path {
        &self.0.group.directory
    }

    /// The usual paths of the compiler's output with this `extension`, which need not exist.
    pub fn build_output_paths(&self, extension: &str) -> [PathBuf; 2] {
        self.0.group.build_output_paths(extension)
    }

    /// Every dump in execution order. A [`PassId`] is an index into it.
    pub fn passes(&self) -> &[Pass] {
        &self.files().passes
    }

    pub fn pass(&self, pass: PassId) -> &Pass {
        &self.files().passes[pass.0]
    }

    pub fn pass_ids(&self) -> impl DoubleEndedIterator<Item = PassId> + Clone + use<> {
        (0..self.passes().len()).map(PassId)
    }

    /// The dumps of code from GENERIC to assembly, without raw GENERIC, reports and unordered passes.
    pub fn iter_pipeline(&self) -> impl DoubleEndedIterator<Item = PassId> + Clone {
        self.pass_ids().filter(|&pass| self.pass(pass).is_in_pipeline())
    }

    pub fn iter_pipeline_at(&self, level: Level) -> impl DoubleEndedIterator<Item = PassId> + Clone {
        self.iter_pipeline().filter(move |&pass| self.pass(pass).level == level)
    }

    /// Finds the dump of code at `level` with this name.
    pub fn find_pass(&self, level: Level, name: &str) -> Option<PassId> {
        let is_match = |pass: &Pass| pass.level == level && pass.name == name && pass.format != DumpFormat::Report;
        self.passes().iter().position(is_match).map(PassId)
    }

    /// The dump of GENERIC as numbered nodes.
    pub fn find_raw_generic(&self) -> Option<PassId> {
        self.passes().iter().position(|pass| pass.format == DumpFormat::Raw).map(PassId)
    }

    /// The shortest unambiguous name of a pass: `expand`, `rtl:pre` or `258r.dfinit`.
    pub fn format_pass_label(&self, id: PassId) -> String {
        let pass = self.pass(id);
        let mut same_names =
            self.passes().iter().filter(|other| other.name == pass.name && !std::ptr::eq(*other, pass));
        match same_names.clone().next() {
            None => pass.name.clone(),
            Some(_) if same_names.all(|other| other.family != pass.family) => pass.qualified_name(),
            Some(_) => pass.numbered_name(),
        }
    }

    /// The manifest that `dumpview compile` wrote, unless a later compilation has superseded it.
    pub fn manifest(&self) -> Option<&CompilationManifest> {
        self.files().manifest.as_ref()
    }

    /// Whether it was compiled for a selection of the passes.
    pub fn has_omitted_passes(&self) -> bool {
        self.manifest().is_some_and(|manifest| !manifest.omitted_passes.is_empty())
    }

    /// Whether the dump of a pass between `earlier` and `later` is known not to have been requested.
    pub fn omits_between(&self, earlier: PassId, later: PassId) -> bool {
        self.manifest().filter(|_| self.has_omitted_passes()).is_some_and(|manifest| {
            let [earlier, later] = [earlier, later].map(|pass| self.pass(pass).qualified_name());
            let preceding = manifest.pass_order.iter().rev().skip_while(|&name| *name != later).skip(1);
            preceding.take_while(|&name| *name != earlier).any(|name| manifest.omitted_passes.contains(name))
        })
    }

    /// The number of dumps that were excluded because they are from another compilation.
    pub fn stale_dump_count(&self) -> usize {
        self.files().stale_dump_count
    }

    /// The passes whose files could not be read so far, each with the error.
    pub fn iter_read_errors(&self) -> impl Iterator<Item = (&Pass, &str)> {
        self.passes().iter().filter_map(|pass| Some((pass, pass.file.read_error()?)))
    }

    /// Whether `-flto` without `-ffat-lto-objects` is known to have ended the compilation before code generation.
    pub fn is_slim_lto(&self) -> bool {
        self.files().lto_evidence == Some(LtoEvidence::SlimOutput)
    }

    /// Reports the files that were excluded, unreadable or untrusted so far. Empty if the unit has not been used.
    pub fn collect_warnings(&self) -> Vec<String> {
        let Some(files) = self.0.files.get() else { return Vec::new() };
        let mut warnings = files.warnings.clone();
        warnings.extend(self.iter_read_errors().map(|(pass, error)| format!("cannot read {}: {error}", pass.path)));
        warnings.extend(files.sources.collect_untrusted_paths().iter().map(|path| {
            format!(
                "{} may have changed since compilation, so it supplies no types or folds; recompile it",
                path.display()
            )
        }));
        warnings.extend(files.lto_evidence.map(|evidence| evidence.describe().to_owned()));
        warnings
    }

    /// Whether any of its files has been written or removed since it was opened.
    pub fn is_outdated(&self) -> bool {
        self.passes().iter().any(|pass| pass.file.has_changed())
    }

    /// The text that was compiled for the file that a location names. `None` if the file may have changed since.
    pub fn find_source(&self, spelled_path: &str) -> Option<Arc<SourceFile>> {
        self.resolve_source(spelled_path)?.into_trusted()
    }

    /// [`Self::find_source`] for the file on the compiler's command line.
    pub fn find_main_source(&self) -> Option<Arc<SourceFile>> {
        self.resolve_main_source()?.into_trusted()
    }

    /// The file that a location names, for display only: it may have changed since compilation.
    pub fn resolve_source(&self, spelled_path: &str) -> Option<ResolvedSource> {
        self.files().sources.resolve(spelled_path, self.passes(), self.manifest())
    }

    /// [`Self::resolve_source`] for the file on the compiler's command line.
    pub fn resolve_main_source(&self) -> Option<ResolvedSource> {
        self.files().sources.resolve_main(self.passes(), self.manifest())
    }

    /// Reads the whole of the report named `name`, such as `earlydebug`.
    pub fn read_report(&self, name: &str) -> Option<String> {
        let pass = self.passes().iter().position(|pass| pass.format == DumpFormat::Report && pass.name == name)?;
        self.read_file(PassId(pass))
    }

    pub fn read_file(&self, pass: PassId) -> Option<String> {
        self.read_section(&Section { pass, range: 0..u64::MAX })
    }

    /// Calls `visit` with each line of the file of `pass`, without holding the file in memory.
    pub fn for_each_line(&self, pass: PassId, mut visit: impl FnMut(&str)) {
        self.pass(pass).file.for_each_chunk(0..u64::MAX, |_, bytes| {
            String::from_utf8_lossy(bytes).lines().for_each(&mut visit);
            std::ops::ControlFlow::Continue(())
        });
    }

    /// Every section of `pass` in file order. Reads the whole file on each call.
    pub fn scan_sections(&self, pass: PassId) -> Vec<Section> {
        let extents = self.function_index().scan_sections(self.pass(pass));
        if is_headerless_rtl(self.pass(pass), &extents) {
            let dump = self.pass(pass);
            let mut ranges =
                self.function_index().build_section_index(self.passes(), dump).into_iter().flatten().collect_vec();
            // Insn chains that cannot be attributed to functions can still be parsed.
            if ranges.is_empty() {
                ranges = headerless::find_complete_chains(&dump.file);
            }
            return ranges
                .into_iter()
                .sorted_by_key(|range| range.start)
                .map(|range| Section { pass, range })
                .collect();
        }
        extents.into_iter().map(|extent| Section { pass, range: extent.range }).collect()
    }

    /// Whether a dump has code outside `sections`, which are from [`Self::scan_sections`].
    pub fn has_code_outside_sections(&self, pass: PassId, sections: &[Section]) -> bool {
        let dump = self.pass(pass);
        let starts_with_code = |level: Level, end: Option<u64>| {
            let range = 0..end.unwrap_or(u64::MAX).min(MAX_PREAMBLE_BYTES);
            let text =
                self.read_section(&Section { pass, range }).filter(|text| !text.contains('\0')).unwrap_or_default();
            // Nothing delimits a body of GENERIC, so a front end's log before the first header also splits into items.
            let may_be_log = level == Level::Generic && !sections.is_empty();
            let is_code = |item: &DumpItem| {
                item.kind == ItemKind::Code && (!may_be_log || item.format.parse(&text.as_str()[item.span]).is_ok())
            };
            split_section(level, &text).items.iter().any(is_code)
        };
        if dump.stream_sections.is_none() {
            let is_code = dump.format != DumpFormat::Report && dump.level != Level::Asm;
            return is_code && starts_with_code(dump.level, sections.first().map(|first| first.range.start));
        }
        // In a stream, RTL without a header precedes every section or falls within one of another level.
        let section_starts =
            self.passes().iter().filter_map(|pass| Some(pass.stream_sections.as_ref()?.first()?.range.start));
        let has_rtl =
            |section| self.read_section(section).is_some_and(|text| probe::has_function_begin_note(text.as_bytes()));
        (pass.0 == 0 && starts_with_code(Level::Rtl, section_starts.min()))
            || (dump.level != Level::Rtl && sections.iter().any(has_rtl))
    }

    /// Returns `None` if the file cannot be read. [`Self::iter_read_errors`] then has the cause.
    pub fn read_section(&self, section: &Section) -> Option<String> {
        self.pass(section.pass).file.read(section.range.clone()).map(decode_dump_text)
    }

    /// Narrows a long RTL `section` to its last insn chain. A dataflow log can be twenty times as long as the code.
    pub fn skip_long_log(&self, section: Section) -> Section {
        const WINDOW_BYTES: u64 = 256 << 10;
        /// Holds the start of an insn, up to its three UIDs.
        const OVERLAP_BYTES: u64 = 64;
        let (pass, Range { start, end }) = (self.pass(section.pass), section.range);
        let is_long = pass.level == Level::Rtl && end.saturating_sub(start) > LONG_SECTION_BYTES;
        let window_count = if is_long { (end - start).div_ceil(WINDOW_BYTES) } else { 0 };
        let chain_start = (0..window_count).rev().map(|index| start + index * WINDOW_BYTES).find_map(|offset| {
            let window = pass.file.read(offset..end.min(offset + WINDOW_BYTES + OVERLAP_BYTES))?;
            Some(offset + find_first_note(&window)? as u64)
        });
        Section { range: chain_start.unwrap_or(start)..end, ..section }
    }

    /// The 1-based line of its file on which `section` starts.
    pub fn find_first_line(&self, section: &Section) -> Option<u32> {
        self.pass(section.pass).file.find_line_number(section.range.start)
    }

    fn files(&self) -> &UnitFiles {
        self.0.files.get_or_init(|| UnitFiles::load(&self.0.group))
    }

    pub(super) fn function_index(&self) -> &FunctionIndex {
        self.0.function_index.get_or_init(|| FunctionIndex::build(self.passes()))
    }

    pub(super) fn find_section(&self, entry: usize, pass: PassId) -> Option<Section> {
        let (functions, dump) = (self.function_index(), self.passes().get(pass.0)?);
        let find_in_index = || {
            dump.section_index.get_or_init(|| functions.build_section_index(self.passes(), dump)).get(entry)?.clone()
        };
        Some(Section { pass, range: self.bisect_section(entry, pass).unwrap_or_else(find_in_index)? })
    }

    /// Whether `pass` runs before the IPA passes, which create the clones. `None` if the dumps do not show it.
    pub fn is_early_pass(&self, pass: PassId) -> Option<bool> {
        let is_last_early_pass = matches!(self.pass(pass).name.as_str(), "local-fnsummary2" | "inline_param2");
        Some(is_last_early_pass || pass <= self.find_pass(Level::Gimple, "release_ssa")?)
    }

    /// Whether the IPA passes removed a function. Every remaining function is in the first late pass.
    fn is_removed_before(&self, entry: usize, pass: PassId) -> bool {
        let first_late = self.iter_pipeline().find(|&other| self.is_early_pass(other) == Some(false));
        first_late.is_some_and(|first| {
            first < pass && self.pass(first).name.starts_with("fixup_cfg") && self.find_section(entry, first).is_none()
        })
    }

    /// Bisects a large dump. The outer `None` means that indexing it is as cheap.
    fn bisect_section(&self, entry: usize, pass: PassId) -> Option<Option<Range<u64>>> {
        let dump = self.pass(pass);
        let is_numbered_code = dump.format == DumpFormat::Code && !dump.tag.is_empty();
        if dump.section_index.get().is_some() || dump.byte_count() < BISECTION_THRESHOLD_BYTES || !is_numbered_code {
            return None;
        }
        let early_passes = self.find_pass(Level::Gimple, "ssa").zip(self.find_pass(Level::Gimple, "release_ssa"));
        let last_early_pass = early_passes.filter(|&(first, last)| first <= pass && pass < last).map(|(_, last)| last);
        let ranking_pass = last_early_pass
            .or_else(|| self.find_pass(Level::Gimple, "optimized"))
            .or_else(|| self.find_pass(Level::Rtl, "expand"))?;
        let ranking_index =
            self.pass(ranking_pass).section_index.get().filter(|_| {
                last_early_pass.is_some() || pass > ranking_pass || self.is_early_pass(pass) == Some(false)
            })?;
        let get_rank = |entry: usize| Some(ranking_index.get(entry)?.as_ref()?.start);
        let Some(rank) = get_rank(entry) else {
            return (pass > ranking_pass || self.is_removed_before(entry, pass)).then_some(None);
        };
        let mut bisected =
            dump.bisected_sections.get_or_init(Box::default).lock().unwrap_or_else(PoisonError::into_inner);
        if !bisected.contains_key(&entry) && (bisected.len() as u64) < dump.byte_count() / BISECTION_THRESHOLD_BYTES {
            let range = bisect_section(&dump.file, rank, |header| {
                get_rank(self.function_index().find_by_symbol(header.key())?)
            });
            bisected.insert(entry, range.ok()?);
        }
        // The order of the early dumps is only likely to be the same, so only an index shows that one lacks a function.
        bisected.get(&entry).cloned().filter(|range| range.is_some() || last_early_pass.is_none())
    }
}

impl PartialEq for Unit {
    fn eq(&self, other: &Unit) -> bool {
        self.serial() == other.serial()
    }
}

impl Eq for Unit {}
