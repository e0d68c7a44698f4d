//! Assigns offsets to the entries of one data section, as the assembler does.

use super::section::{Fragment, FragmentKind, Section};
use crate::lir::instruction::Symbol;
use crate::syntax::asm_data::{AsmEntry, AsmSection, AssemblyFile};
use crate::syntax::asm_datum::{AsmDatum, parse_relocation};

pub struct SectionLayout<'t> {
    pub section: Section,
    pub labels: Vec<LabelExtent<'t>>,
    pub anchors: Vec<(&'t str, i64)>,
}

/// A label and the data up to the next one.
pub struct LabelExtent<'t> {
    pub name: &'t str,
    pub offset: u64,
    pub size: u64,
    pub alignment: u64,
}

/// `to_symbol` translates the names in relocations.
pub fn lay_out_section<'t>(
    file: &AssemblyFile<'t>,
    source: &AsmSection<'t>,
    big_endian: Option<bool>,
    to_symbol: &dyn Fn(&str) -> Symbol,
) -> SectionLayout<'t> {
    let section = Section { alignment: 1, ..Section::default() };
    let mut layout = SectionLayout { section, labels: Vec::new(), anchors: Vec::new() };
    let mut is_size_known = true;
    for entry in &source.entries {
        let offset = layout.section.size;
        match entry {
            AsmEntry::Label(name) => {
                // Code may rely on the alignment that an object has by its position in an anchored section.
                let alignment = 1 << (offset | layout.section.alignment).trailing_zeros();
                layout.labels.push(LabelExtent { name, offset, size: 0, alignment });
            }
            AsmEntry::Anchor { name, offset: distance } => {
                layout.anchors.push((name, (offset as i64).wrapping_add(*distance as i64)));
            }
            AsmEntry::Alignment(alignment) => layout.align_to(alignment.to_max_bytes()),
            AsmEntry::Data(datum) => match file.measure(datum) {
                Some(size) => layout.append(size, convert_datum(datum, size, big_endian, to_symbol)),
                None => is_size_known = false,
            },
            AsmEntry::SymbolEnd(_) | AsmEntry::Instruction(_) | AsmEntry::Directive { .. } => {}
        }
    }
    layout.apply_declared_sizes(file);
    if !is_size_known {
        layout.discard_contents();
    }
    layout
}

impl SectionLayout<'_> {
    fn align_to(&mut self, alignment: u64) {
        let section = &mut self.section;
        section.alignment = section.alignment.max(alignment);
        section.size = section.size.checked_next_multiple_of(alignment).unwrap_or(section.size);
    }

    /// `content` is `None` for zeros.
    fn append(&mut self, size: u64, content: Option<FragmentKind>) {
        let offset = self.section.size;
        self.section.size = offset.saturating_add(size);
        let object_start = self.labels.last_mut().map_or(0, |label| {
            label.size = self.section.size - label.offset;
            label.offset
        });
        match (self.section.fragments.last_mut(), content) {
            (Some(Fragment { offset: start, kind: FragmentKind::Bytes(bytes) }), Some(FragmentKind::Bytes(more)))
                if *start >= object_start && start.saturating_add(bytes.len() as u64) == offset =>
            {
                bytes.extend(more);
            }
            (_, content) => self.section.fragments.extend(content.map(|kind| Fragment { offset, kind })),
        }
    }

    /// A declared size excludes the padding that follows an object. A flexible array member extends beyond it.
    fn apply_declared_sizes(&mut self, file: &AssemblyFile) {
        for label in &mut self.labels {
            let Some(declared_size) = file.symbols.get(label.name).and_then(|symbol| symbol.byte_count) else {
                continue;
            };
            let contents = self.section.get_fragments(label.offset..label.offset.saturating_add(label.size));
            let exceeds_declaration = |last: &Fragment| {
                let length = if let FragmentKind::Bytes(bytes) = &last.kind { bytes.len() as u64 } else { 1 };
                (last.offset - label.offset).saturating_add(length) > declared_size
            };
            if !contents.last().is_some_and(exceeds_declaration) {
                label.size = declared_size;
            }
        }
    }

    /// After a datum of unknown size no offset is known, so each object gets unknown bytes of its own.
    fn discard_contents(&mut self) {
        self.section = Section { size: 0, fragments: Vec::new(), ..self.section };
        self.anchors.clear();
        for label in &mut self.labels {
            label.offset = self.section.size;
            self.section.size = label.offset.saturating_add(label.size);
            let kind = FragmentKind::Unknown { size: label.size };
            self.section.fragments.push(Fragment { offset: label.offset, kind });
        }
    }
}

/// Returns `None` for zeros.
fn convert_datum(
    datum: &AsmDatum,
    size: u64,
    big_endian: Option<bool>,
    to_symbol: &dyn Fn(&str) -> Symbol,
) -> Option<FragmentKind> {
    let relocate = |symbol, base: Option<&str>, addend: i128| FragmentKind::Relocation {
        size: size as u8,
        symbol: to_symbol(symbol),
        base: base.map(to_symbol),
        addend: addend as i64,
    };
    Some(match datum {
        AsmDatum::Zeros(_) => return None,
        AsmDatum::Bytes(bytes) => FragmentKind::Bytes(bytes.clone()),
        AsmDatum::Integer { value, .. } => {
            let mut bytes = value.to_le_bytes()[..size as usize].to_vec();
            match big_endian {
                Some(true) => bytes.reverse(),
                None if size > 1 => return Some(FragmentKind::Integer { size: size as u8, value: *value as u128 }),
                _ => {}
            }
            FragmentKind::Bytes(bytes)
        }
        AsmDatum::Address { symbol, addend, .. } => relocate(symbol, None, *addend),
        AsmDatum::Expression { directive, text, .. } => match parse_relocation(directive, text) {
            Some((symbol, base, addend)) => relocate(symbol, base, addend),
            None => FragmentKind::Unknown { size },
        },
    })
}
