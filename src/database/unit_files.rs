//! Loads the files of one compilation from a group of names.

use std::time::SystemTime;
use std::{io, ptr};

use itertools::Itertools;

use super::group::DumpGroup;
use super::lto::{self, LtoEvidence};
use super::name::DumpFamily;
use super::pass::{DumpFormat, Pass};
use super::pass_order::sort_passes;
use super::scan;
use super::source_search::SourceSearch;
use super::source_validity::MtimeLimit;
use super::sources::SourceResolver;
use super::stale::{self, CurrentDumps};
use crate::driver::CompilationManifest;

#[derive(Debug)]
pub struct UnitFiles {
    /// In execution order.
    pub passes: Vec<Pass>,
    pub manifest: Option<CompilationManifest>,
    pub sources: SourceResolver,
    pub lto_evidence: Option<LtoEvidence>,
    pub stale_dump_count: usize,
    /// The files that were excluded or could not be read.
    pub warnings: Vec<String>,
}

impl UnitFiles {
    pub fn load(group: &DumpGroup) -> UnitFiles {
        let (mut passes, mut warnings) = (Vec::with_capacity(group.suffixes.len() + 1), Vec::new());
        for suffix in group.suffixes.iter().sorted_unstable().dedup() {
            match group.open_pass(suffix) {
                Ok(pass) => passes.extend(pass),
                Err(error) => warnings.push(format!("skipped {}: {error}", group.format_name(suffix))),
            }
        }
        let manifest = read_manifest(group).unwrap_or_else(|warning| {
            warnings.push(warning);
            None
        });
        if !group.is_from_directory_scan {
            let describes_passes = |manifest: &CompilationManifest| {
                !manifest.has_file_list() || passes.iter().any(|pass| stale::is_listed(manifest, pass))
            };
            let manifest = manifest.map(|(manifest, _)| manifest).filter(describes_passes);
            return UnitFiles { warnings, ..UnitFiles::new(group, passes, manifest) };
        }

        passes.extend(group.find_assembly(manifest.as_ref().and_then(|(manifest, _)| manifest.assembly.as_deref())));
        let dated_manifest = manifest.as_ref().map(|(manifest, mtime)| (manifest, *mtime));
        let search = build_source_search(group, dated_manifest.map(|(manifest, _)| manifest));
        let CurrentDumps { passes: current, is_manifest_current } =
            stale::select_latest_compilation(&passes, dated_manifest, &search);
        let is_current = passes.iter().map(|pass| current.iter().any(|&other| ptr::eq(pass, other))).collect_vec();
        let mut is_current = is_current.into_iter();
        let stale_files =
            passes.extract_if(.., |_| is_current.next() == Some(false)).filter(|pass| pass.byte_count() > 0);
        let (stale_assembly, stale_dumps): (Vec<_>, Vec<_>) =
            stale_files.partition(|pass| pass.family == DumpFamily::Asm);
        if !stale_dumps.is_empty() {
            let (name, count) = (group.format_name(""), stale_dumps.len());
            let noun = if count == 1 { "dump" } else { "dumps" };
            warnings.insert(0, format!("{name}: ignored {count} stale {noun} from another compilation"));
        }
        warnings
            .extend(stale_assembly.iter().map(|pass| format!("ignored {}: it is from another compilation", pass.path)));
        let manifest = manifest.map(|(manifest, _)| manifest).filter(|_| is_manifest_current);
        UnitFiles { stale_dump_count: stale_dumps.len(), warnings, ..UnitFiles::new(group, passes, manifest) }
    }

    /// `passes` are all from one compilation.
    pub fn new(group: &DumpGroup, mut passes: Vec<Pass>, manifest: Option<CompilationManifest>) -> UnitFiles {
        let (assembly, dumps): (Vec<_>, Vec<_>) = passes.iter().partition(|pass| pass.family == DumpFamily::Asm);
        let mtime_limit = MtimeLimit::new(&dumps, assembly.first().copied());
        let lto_evidence = lto::detect_slim_lto(group, &passes);
        passes.retain(|pass| pass.byte_count() > 0);
        passes.shrink_to_fit();
        promote_ipa_dumps(&mut passes);
        UnitFiles {
            passes: sort_passes(passes, manifest.as_ref().map_or(&[], |manifest| &manifest.pass_order)),
            sources: SourceResolver::new(build_source_search(group, manifest.as_ref()), mtime_limit),
            manifest,
            lto_evidence,
            stale_dump_count: 0,
            warnings: Vec::new(),
        }
    }
}

fn build_source_search(group: &DumpGroup, manifest: Option<&CompilationManifest>) -> SourceSearch {
    SourceSearch::new(&group.directory, &group.base.to_string_lossy(), manifest)
}

/// Returns the manifest with its mtime, or a warning.
fn read_manifest(group: &DumpGroup) -> Result<Option<(CompilationManifest, SystemTime)>, String> {
    let path = group.build_path(CompilationManifest::SUFFIX);
    let read = || io::Result::Ok((CompilationManifest::read(&path)?, path.metadata()?.modified()?));
    match read() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some).map_err(|error| format!("ignored {}: {error}", path.display())),
    }
}

/// In a unit with no other code, treats the IPA dumps that print function bodies as dumps of GIMPLE.
fn promote_ipa_dumps(passes: &mut [Pass]) {
    if passes.iter().any(|pass| pass.format != DumpFormat::Report && pass.family != DumpFamily::Asm) {
        return;
    }
    // Only the dumps with headers give symbols, and have each function's log beside its body.
    let has_headers = |pass: &Pass| !scan::split_by_headers(&pass.file).is_empty();
    let has_bodies = |pass: &Pass| !scan::split_by_signatures(&pass.file, 0..pass.byte_count()).is_empty();
    for is_promoted in [&has_headers as &dyn Fn(&Pass) -> bool, &has_bodies] {
        let promoted = passes.iter_mut().filter(|pass| pass.family == DumpFamily::Ipa && is_promoted(pass));
        if promoted.map(|pass| pass.format = DumpFormat::Code).count() > 0 {
            return;
        }
    }
}
