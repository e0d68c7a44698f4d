//! Parses every item of a dump, to count them and report syntax errors.
//!
//! Consecutive passes repeat each other, and items differ mostly in their numbers, so most text is only hashed.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use serde::Serialize;
use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128_with_seed};

use super::ids::PassId;
use super::pass::DumpFormat;
use super::unit::{Section, Unit};
use crate::syntax::splitter::{SplitResult, split_section};
use crate::syntax::{DumpItem, ItemKind, Level, ParseDiagnostic};

/// A part of a dump that cannot be parsed or read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, serde::Deserialize)]
pub struct DumpDiagnostic {
    pub dump: String,
    /// `None` if the diagnostic concerns the whole file.
    pub line: Option<u32>,
    pub message: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, serde::Deserialize)]
pub struct ParseStatistics {
    pub files: u64,
    /// GENERIC and GIMPLE statements, without declarations, labels and debug statements.
    pub statements: u64,
    /// Each `insn`, `jump_insn` and `call_insn` in each function's last insn chain.
    pub insns: u64,
    pub unparsed: u64,
}

impl std::ops::AddAssign for ParseStatistics {
    fn add_assign(&mut self, other: ParseStatistics) {
        self.files += other.files;
        self.statements += other.statements;
        self.insns += other.insns;
        self.unparsed += other.unparsed;
    }
}

/// Skips text that has already parsed, in fixed memory. One checker is shared by all threads.
pub struct DumpChecker {
    /// Each slot holds hash bits of a section above its number of statements or insns.
    valid_sections: HashSlots,
    /// Each slot holds the hash of an item with its digits masked.
    valid_items: HashSlots,
}

/// A direct-mapped table. A collision overwrites the slot, which costs one more parse.
struct HashSlots(Vec<AtomicU64>);

impl HashSlots {
    fn new(slot_count: u64) -> HashSlots {
        HashSlots((0..slot_count.next_power_of_two()).map(|_| AtomicU64::new(0)).collect())
    }

    fn get_slot(&self, hash: u64) -> &AtomicU64 {
        &self.0[hash as usize & (self.0.len() - 1)]
    }
}

impl DumpChecker {
    /// The limit on the diagnostics returned for one file. All are counted.
    pub const MAX_DIAGNOSTICS: usize = 1000;

    pub fn for_input_size(byte_count: u64) -> DumpChecker {
        let slot_count = (byte_count / 256).clamp(1 << 12, 1 << 22);
        DumpChecker { valid_sections: HashSlots::new(slot_count.min(1 << 18)), valid_items: HashSlots::new(slot_count) }
    }

    /// Reports and assembly are not parsed, and count only as files.
    pub fn check_pass(&self, unit: &Unit, pass_id: PassId) -> (ParseStatistics, Vec<DumpDiagnostic>) {
        let pass = unit.pass(pass_id);
        let mut statistics = ParseStatistics { files: 1, ..ParseStatistics::default() };
        let mut diagnostics = Vec::new();
        let mut add_diagnostic = |line: Option<u32>, message: String| {
            statistics.unparsed += 1;
            if diagnostics.len() < Self::MAX_DIAGNOSTICS {
                diagnostics.push(DumpDiagnostic { dump: pass.path.clone(), line, message });
            }
        };
        let is_code = pass.format != DumpFormat::Report && pass.level != Level::Asm;
        let sections = if is_code { unit.scan_sections(pass_id) } else { Vec::new() };
        if unit.has_code_outside_sections(pass_id, &sections) {
            add_diagnostic(
                None,
                "it has code that was not parsed, because no `;; Function` line precedes it".to_owned(),
            );
        }
        for section in &sections {
            let section = &unit.skip_long_log(section.clone());
            let Some(text) = unit.read_section(section) else { continue };
            let (code_count, section_diagnostics) = self.check_section(pass.level, &text);
            *if pass.level == Level::Rtl { &mut statistics.insns } else { &mut statistics.statements } += code_count;
            let first_line = if section_diagnostics.is_empty() { None } else { unit.find_first_line(section) };
            for diagnostic in section_diagnostics {
                add_diagnostic(first_line.map(|first| first + diagnostic.line), diagnostic.message);
            }
        }
        let start = Section { pass: pass_id, range: 0..4096 };
        if sections.is_empty() && unit.read_section(&start).is_some_and(|text| text.contains('\0')) {
            add_diagnostic(None, "it is binary, not a dump".to_owned());
        }
        if let Some(error) = pass.file.read_error() {
            add_diagnostic(None, format!("cannot read it: {error}"));
        }
        (statistics, diagnostics)
    }

    /// Returns the number of statements or insns in one function's section, and its diagnostics in line order.
    pub fn check_section(&self, level: Level, text: &str) -> (u64, Vec<ParseDiagnostic>) {
        const COUNT_MASK: u64 = (1 << 20) - 1;
        let hash = xxh3_128_with_seed(text.as_bytes(), level as u64);
        let (slot, tag) = (self.valid_sections.get_slot(hash as u64), (hash >> 64) as u64 & !COUNT_MASK);
        let stored = slot.load(Relaxed);
        if stored & !COUNT_MASK == tag {
            return (stored & COUNT_MASK, Vec::new());
        }
        let SplitResult { items, mut diagnostics } = split_section(level, text);
        let mut buffer = Vec::new();
        diagnostics.extend(items.iter().filter_map(|item| self.check_item(item, &text[item.span], &mut buffer)));
        diagnostics.sort_by_key(|diagnostic| diagnostic.line);
        let code_count = items.iter().filter(|item| item.kind == ItemKind::Code).count() as u64;
        if diagnostics.is_empty() && code_count <= COUNT_MASK {
            slot.store(tag | code_count, Relaxed);
        }
        (code_count, diagnostics)
    }

    /// No grammar distinguishes digits, so items that differ only in them need one parse.
    fn check_item(&self, item: &DumpItem, text: &str, buffer: &mut Vec<u8>) -> Option<ParseDiagnostic> {
        buffer.clear();
        buffer.extend(text.bytes().map(|byte| if byte.is_ascii_digit() { b'0' } else { byte }));
        let hash = xxh3_64_with_seed(buffer, item.format as u64);
        let slot = self.valid_items.get_slot(hash);
        if slot.load(Relaxed) != hash {
            if let Err(error) = item.format.parse(text) {
                return Some(ParseDiagnostic { line: item.line, message: error.to_string() });
            }
            slot.store(hash, Relaxed);
        }
        None
    }
}
