//! One function across all dumps of its unit.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::function_index::FunctionEntry;
use super::ids::{ItemRef, PassId};
use super::pass::DumpFormat;
use super::unit::{Section, Unit};
use crate::cache::{self, CacheKey};
use crate::syntax::function_name::{demangle_symbol, extract_bare_name};
use crate::syntax::{FunctionDump, Level};

/// The limit on a report that is displayed whole because it has no section for the function.
const MAX_REPORT_BYTES: u64 = 32 << 20;

/// A handle, cheap to clone.
#[derive(Clone, PartialEq, Eq)]
pub struct Function {
    unit: Unit,
    entry_index: usize,
}

// A `Function` holds its `Unit`, so the methods that return one are defined here.
impl Unit {
    /// The functions that reached GIMPLE, then those that only the front end saw.
    pub fn functions(&self) -> Vec<Function> {
        (0..self.function_index().entries.len()).map(|entry_index| Function::new(self.clone(), entry_index)).collect()
    }

    /// Finds the function with this symbol, or else the first with this name.
    pub fn find_function(&self, name_or_symbol: &str) -> Option<Function> {
        let index = self.function_index();
        let find_by_name = || index.entries.iter().position(|entry| entry.name == name_or_symbol);
        Some(Function::new(self.clone(), index.find_by_symbol(name_or_symbol).or_else(find_by_name)?))
    }

    /// Whether a dump has code that cannot be attributed to any function.
    pub fn has_unattributed_code(&self, pass: PassId) -> bool {
        let has_no_function = !self.functions().iter().any(|function| function.is_in(pass));
        let sections = self.scan_sections(pass);
        (has_no_function && self.pass(pass).level == Level::Rtl && !sections.is_empty())
            || self.has_code_outside_sections(pass, &sections)
    }
}

impl Function {
    fn new(unit: Unit, entry_index: usize) -> Function {
        Function { unit, entry_index }
    }

    fn entry(&self) -> &FunctionEntry {
        &self.unit.function_index().entries[self.entry_index]
    }

    pub fn unit(&self) -> &Unit {
        &self.unit
    }

    /// The cache key of a value that is derived from this function and `id`.
    pub fn to_cache_key(&self, id: impl Hash) -> CacheKey {
        CacheKey::for_function(self.unit.serial(), (self.entry_index, id))
    }

    /// The name in the function headers. Overloads share it.
    pub fn name(&self) -> &str {
        &self.entry().name
    }

    /// Unknown for a function that only the front end saw.
    pub fn symbol(&self) -> Option<&str> {
        self.entry().symbol.as_deref()
    }

    /// Identifies the function within its unit, and in another compilation of that unit.
    pub fn key(&self) -> &str {
        self.symbol().unwrap_or(self.name())
    }

    /// The name, with the parameter types where the symbol has them.
    pub fn label(&self) -> String {
        self.symbol().and_then(demangle_symbol).unwrap_or_else(|| self.name().to_owned())
    }

    /// The qualified name, without types.
    pub fn bare_name(&self) -> String {
        extract_bare_name(self.name())
    }

    /// The function that this one was cloned from.
    pub fn parent(&self) -> Option<Function> {
        Some(Function::new(self.unit.clone(), self.entry().parent?))
    }

    /// The size of its section in `optimized`, or in the nearest dump. Zero if it was inlined or is unused.
    pub fn byte_count(&self) -> u64 {
        self.entry().byte_count
    }

    /// Its code after `pass`, or its parent's before a clone is created. For a report, use [`Self::read_text`].
    pub fn get_dump(&self, pass: PassId) -> Option<Arc<FunctionDump>> {
        let level = self.unit.passes().get(pass.0).filter(|pass| pass.format != DumpFormat::Report)?.level;
        let section = self.find_section(pass)?;
        let read_dump = || Some(FunctionDump::split(level, self.unit.read_section(&section)?));
        cache::get_or_build(CacheKey::for_function(self.unit.serial(), (pass, section.range.start)), read_dump)
    }

    /// [`Self::get_dump`] for a scan of many passes, which would evict the rest of the cache.
    pub fn read_dump_uncached(&self, pass: PassId) -> Option<FunctionDump> {
        Some(FunctionDump::split(
            self.unit.passes().get(pass.0)?.level,
            self.unit.read_section(&self.find_section(pass)?)?,
        ))
    }

    /// The end of its section, which has all the code and may lack part of the log. Not cached.
    pub fn read_code_text(&self, pass: PassId) -> Option<String> {
        self.unit.read_section(&self.unit.skip_long_log(self.find_section(pass)?))
    }

    /// The undecoded bytes of its section, including the log. Not cached.
    pub fn read_section_bytes(&self, pass: PassId) -> Option<Vec<u8>> {
        self.unit.passes().get(pass.0)?.file.read(self.find_section(pass)?.range)
    }

    /// The text of its section, or the whole of a report that has no section for it. Not cached.
    pub fn read_text(&self, pass: PassId) -> Option<String> {
        let is_report = self.unit.passes().get(pass.0)?.format == DumpFormat::Report;
        let whole_report = is_report.then_some(Section { pass, range: 0..MAX_REPORT_BYTES });
        self.unit.read_section(&self.find_section(pass).or(whole_report)?)
    }

    pub fn is_in(&self, pass: PassId) -> bool {
        self.find_section(pass).is_some()
    }

    /// The 1-based line of the dump file on which `item` starts. Zero if the file is unreadable.
    pub fn find_dump_line(&self, item: ItemRef) -> u32 {
        let find_line = || {
            let line_in_section = self.get_dump(item.pass)?.items.get(item.item_id)?.line;
            Some(self.unit.find_first_line(&self.find_section(item.pass)?)? + line_in_section)
        };
        find_line().unwrap_or(0)
    }

    /// Finds its section in `pass`, or its parent's before a clone is created.
    pub fn find_section(&self, pass: PassId) -> Option<Section> {
        let mut function = self.clone();
        loop {
            let section = self.unit.find_section(function.entry_index, pass);
            match function.parent() {
                Some(parent) if section.is_none() && function.is_created_after(pass) => function = parent,
                _ => return section,
            }
        }
    }

    /// Whether a clone's dump at `pass` is its parent's.
    pub fn is_inherited_at(&self, pass: PassId) -> bool {
        self.unit.find_section(self.entry_index, pass).is_none() && self.is_in(pass)
    }

    fn is_created_after(&self, pass: PassId) -> bool {
        self.unit.is_early_pass(pass) != Some(false)
            && self.entry().first_section.as_ref().is_some_and(|(first, _)| pass.0 < *first)
    }
}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.unit.serial(), self.entry_index).hash(state);
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.unit.name(), self.key())
    }
}
