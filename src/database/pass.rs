//! One dump of a unit.

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;

use compact_str::CompactString;
use rustc_hash::FxHashMap;

use super::file::DumpFile;
use super::name::{DumpFamily, DumpName};
use super::scan::FunctionExtent;
use crate::syntax::{Level, probe};

/// The byte range of each function in one file, indexed like the unit's function entries.
pub(super) type SectionIndex = Vec<Option<Range<u64>>>;
type PartialSectionIndex = FxHashMap<usize, Option<Range<u64>>>;

/// A build tree has tens of thousands, so the rarely used fields are boxed.
#[derive(Debug)]
pub struct Pass {
    /// Such as `ccp1`. The assembly is `asm`.
    pub name: String,
    /// The number and letter in the file name, such as `143t`. Empty if there is none.
    pub tag: CompactString,
    pub number: u32,
    pub family: DumpFamily,
    pub level: Level,
    pub format: DumpFormat,
    /// Relative to the input directory.
    pub path: String,
    /// Numbered after the last pass, with no manifest to give its position in the pipeline.
    pub is_unordered: bool,
    pub(super) file: Arc<DumpFile>,
    /// Its sections of a file that holds several passes.
    pub(super) stream_sections: Option<Vec<FunctionExtent>>,
    pub(super) section_index: OnceLock<SectionIndex>,
    /// The partial index that bisection has built, until `section_index` replaces it.
    pub(super) bisected_sections: OnceLock<Box<Mutex<PartialSectionIndex>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DumpFormat {
    /// Each function's code.
    Code,
    /// GENERIC as a graph of numbered nodes.
    Raw,
    /// Unparsed text, such as an IPA dump or statistics.
    Report,
}

impl Pass {
    pub(super) fn new(name: DumpName, path: String, file: Arc<DumpFile>) -> Pass {
        // GCC 3 has no GIMPLE, and prints every tree dump as a graph.
        let may_be_raw =
            name.pass == "original" || (name.family == DumpFamily::Tree && !name.base.is_empty() && name.tag.len() < 4);
        let format = match name.pass {
            _ if name.is_report() => DumpFormat::Report,
            "original-raw" => DumpFormat::Raw,
            _ if may_be_raw && file.read_header().is_some_and(|bytes| probe::is_raw_generic(&bytes)) => DumpFormat::Raw,
            _ => DumpFormat::Code,
        };
        Pass {
            name: name.pass.to_owned(),
            tag: name.tag.into(),
            number: name.number,
            family: name.family,
            level: if format == DumpFormat::Raw { Level::Generic } else { name.level() },
            format,
            path,
            is_unordered: false,
            file,
            stream_sections: None,
            section_index: OnceLock::new(),
            bisected_sections: OnceLock::new(),
        }
    }

    /// A pass that its file name does not identify.
    pub(super) fn new_unnumbered(
        name: &str,
        family: DumpFamily,
        number: u32,
        path: String,
        file: Arc<DumpFile>,
    ) -> Pass {
        Pass::new(DumpName { base: "", tag: "", number, family, pass: name }, path, file)
    }

    /// Whether it is code at a known position between the source and the assembly.
    pub fn is_in_pipeline(&self) -> bool {
        self.format == DumpFormat::Code && !self.is_unordered
    }

    /// Such as `rtl:pre`.
    pub fn qualified_name(&self) -> String {
        format!("{}:{}", self.family, self.name)
    }

    /// Such as `143t.pre`.
    pub fn numbered_name(&self) -> String {
        if self.tag.is_empty() { self.name.clone() } else { format!("{}.{}", self.tag, self.name) }
    }

    pub fn file_path(&self) -> &Path {
        &self.file.path
    }

    /// The size of its file.
    pub fn byte_count(&self) -> u64 {
        self.file.len
    }

    pub(super) fn mtime(&self) -> SystemTime {
        self.file.modified
    }
}
