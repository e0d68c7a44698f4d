//! Turns an assembly file into sections and a symbol table.

use compact_str::{CompactString, format_compact};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::layout::{LabelExtent, lay_out_section};
use super::section::{Definition, FragmentKind, Object, Section, SectionId};
use crate::lir::instruction::Symbol;
use crate::syntax::asm_data::{AsmSection, AssemblyFile, SectionKind, SymbolBinding, SymbolDefinition};
use crate::syntax::asm_datum::{parse_address, parse_integer};
use crate::syntax::asm_lexer::{is_local_label, strip_symbol_number};
use crate::target::Target;

/// Ends the name of each symbol that is private to the unoptimized compilation. No assembler name contains it.
pub const UNOPTIMIZED_SUFFIX: &str = " (unoptimized)";
/// The vectorizer raises the alignment of a static array, to at most this.
const MAX_VECTOR_ALIGNMENT: u64 = 64;
const MAX_ALIAS_DEPTH: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AssemblyOrigin {
    /// The compilation that wrote the dumps.
    Main,
    /// The record of initial values. It is loaded after the main assembly.
    Unoptimized,
}

#[derive(Debug, Default)]
pub struct LoadedData {
    pub sections: Vec<Section>,
    pub definitions: FxHashMap<CompactString, Definition>,
    pub public_functions: FxHashSet<CompactString>,
    pub constructors: Vec<CompactString>,
    pub destructors: Vec<CompactString>,
}

struct Loader<'a, 't> {
    data: &'a mut LoadedData,
    file: &'a AssemblyFile<'t>,
    origin: AssemblyOrigin,
    /// What the assembler name of every C identifier starts with.
    user_prefix: &'static str,
}

impl LoadedData {
    pub fn add_assembly(&mut self, text: &str, target: &Target, origin: AssemblyOrigin) {
        let mut file = AssemblyFile::parse(text);
        file.word_bytes.get_or_insert(if target.data_layout.pointer_bits == 16 { 2 } else { 4 });
        let mut loader = Loader { data: self, file: &file, origin, user_prefix: find_user_prefix(&file) };
        loader.add_sections(target.big_endian);
        loader.add_symbols();
    }

    pub fn is_zero(&self, object: &Object) -> bool {
        self.sections[object.section.0].get_fragments(object.to_range()).is_empty()
    }
}

impl Loader<'_, '_> {
    fn add_sections(&mut self, big_endian: Option<bool>) {
        let (code, data): (Vec<_>, Vec<_>) =
            self.file.sections.iter().partition(|section| section.get_kind() == SectionKind::Code);
        // Some targets put jump tables and literal pools among the code. RTL has those as insns.
        let code_labels: FxHashSet<&str> = code.into_iter().flat_map(AsmSection::iter_labels).collect();
        for name in code_labels.iter().filter(|name| !is_local_label(name)) {
            let binding = self.file.symbols.get(name).and_then(|symbol| symbol.binding);
            let name = CompactString::from(name.trim_prefix(self.user_prefix));
            self.data.public_functions.extend(binding.filter(|&it| it != SymbolBinding::Local).map(|_| name.clone()));
            self.data.definitions.entry(name.clone()).or_insert(Definition::Function(name));
        }
        // The linker sorts constructors by the priority in the section name, and puts those without one last.
        for source in data.into_iter().sorted_by_key(|section| (section.name.rfind('.') == Some(0), section.name)) {
            let layout = lay_out_section(self.file, source, big_endian, &|name| match code_labels.contains(name) {
                true if is_local_label(name) => Symbol::Label(self.rename(name)),
                true => Symbol::Named(name.trim_prefix(self.user_prefix).into()),
                false => Symbol::Named(self.rename(name)),
            });
            let (section, kind) = (SectionId(self.data.sections.len()), source.get_kind());
            self.data.sections.push(Section { is_read_only: kind == SectionKind::ReadOnly, ..layout.section });
            layout.labels.iter().for_each(|label| self.add_object(label, section, kind));
            for (name, offset) in layout.anchors {
                self.data.definitions.insert(self.rename(name), Definition::Anchor { section, offset });
            }
            if self.origin == AssemblyOrigin::Main {
                self.add_function_list(section, kind);
            }
        }
    }

    fn add_function_list(&mut self, section: SectionId, kind: SectionKind) {
        let list = match kind {
            SectionKind::Constructors => &mut self.data.constructors,
            SectionKind::Destructors => &mut self.data.destructors,
            _ => return,
        };
        for fragment in &self.data.sections[section.0].fragments {
            if let FragmentKind::Relocation { symbol: Symbol::Named(name), .. } = &fragment.kind {
                list.push(name.clone());
            }
        }
    }

    fn add_object(&mut self, label: &LabelExtent, section: SectionId, kind: SectionKind) {
        let symbol = self.file.symbols.get(label.name);
        let is_common = symbol.is_some_and(|symbol| symbol.definition.is_some());
        let is_public = symbol.and_then(|it| it.binding).map_or(is_common, |binding| binding != SymbolBinding::Local);
        let is_main = self.origin == AssemblyOrigin::Main;
        let mut object = Object {
            name: label.name.trim_prefix(self.user_prefix).into(),
            section,
            offset: label.offset,
            size: label.size,
            alignment: if is_main { label.alignment } else { label.alignment.max(MAX_VECTOR_ALIGNMENT) },
            // A static variable becomes read-only once its stores are gone, but early passes still have them.
            is_read_only: kind == SectionKind::ReadOnly && (is_public || is_local_label(label.name) || !is_main),
            is_thread_local: kind == SectionKind::ThreadLocal,
            is_public,
            is_emitted: is_main,
        };
        let name = self.rename(label.name);
        // The optimizer drops the initializer of a variable that is no longer read.
        if let Some(Definition::Object { object: optimized, addend }) = self.data.definitions.get(&name)
            && (is_public || !self.data.is_zero(optimized) || self.data.is_zero(&object))
        {
            object = Object { is_read_only: object.is_read_only, ..optimized.clone() };
            self.data.definitions.insert(name, Definition::Object { object, addend: *addend });
        } else {
            self.data.definitions.insert(name, Definition::Object { object, addend: 0 });
        }
    }

    /// Adds the symbols that are not labels.
    fn add_symbols(&mut self) {
        let symbols = self.file.symbols.iter().sorted_by_key(|(name, _)| *name).collect_vec();
        for &(name, symbol) in &symbols {
            if let (Some(SymbolDefinition::Common { alignment }), Some(size)) = (symbol.definition, symbol.byte_count) {
                // Some formats give an exponent, or nothing.
                let stated = parse_integer(alignment).and_then(|bytes| u32::try_from(bytes).ok()).map(u64::from);
                let alignment = stated.unwrap_or(1).next_power_of_two().max(16);
                let section = SectionId(self.data.sections.len());
                self.data.sections.push(Section { size, alignment, ..Section::default() });
                self.add_object(&LabelExtent { name, offset: 0, size, alignment }, section, SectionKind::Writable);
            }
        }
        for &(name, symbol) in &symbols {
            let definition = match symbol.definition {
                Some(SymbolDefinition::Alias(_)) => self.resolve_alias(name),
                None if symbol.binding == Some(SymbolBinding::Weak) => Some(Definition::UndefinedWeak),
                _ => None,
            };
            if let Some(definition) = definition {
                self.data.definitions.entry(self.rename(name)).or_insert(definition);
            }
        }
    }

    fn resolve_alias(&self, alias: &str) -> Option<Definition> {
        let (mut name, mut total) = (alias, 0_i64);
        for _ in 0..MAX_ALIAS_DEPTH {
            if let Some(SymbolDefinition::Alias(value)) = self.file.symbols.get(name).and_then(|it| it.definition) {
                let (next, addend) = parse_address(value)?;
                (name, total) = (next, total.wrapping_add(addend as i64));
                continue;
            }
            return match self.data.definitions.get(&self.rename(name)).cloned() {
                Some(Definition::Object { object, addend }) => {
                    Some(Definition::Object { object, addend: addend.wrapping_add(total) })
                }
                Some(Definition::Anchor { section, offset }) => {
                    Some(Definition::Anchor { section, offset: offset.wrapping_add(total) })
                }
                _ if total != 0 => None,
                definition => definition.or_else(|| Some(Definition::External(self.rename(name)))),
            };
        }
        None
    }

    /// Two compilations number their labels and static locals differently. The front end numbers compound literals.
    fn rename(&self, name: &str) -> CompactString {
        let name = name.trim_prefix(self.user_prefix);
        let is_numbered =
            is_local_label(name) || strip_symbol_number(name).is_some_and(|stem| stem != "__compound_literal");
        if self.origin == AssemblyOrigin::Unoptimized && is_numbered {
            format_compact!("{name}{UNOPTIMIZED_SUFFIX}")
        } else {
            name.into()
        }
    }
}

/// The object formats without `.type` may put an underscore before each name.
fn find_user_prefix(file: &AssemblyFile) -> &'static str {
    let is_elf = file.symbols.values().any(|symbol| symbol.elf_type.is_some());
    let mut names = file.sections.iter().flat_map(AsmSection::iter_labels);
    if !is_elf && names.all(|name| name.starts_with('_') || is_local_label(name)) { "_" } else { "" }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::target::DataLayout;

    const ANCHORED: &str = "\t.type f, %function\nf:\n.L3:\n\tnop\n.L4:\n\t.data\n\t.align 2\n\t.set .LANCHOR0,. + 8\n\
                            \t.size a, 2\na:\n\t.short 258\n\t.space 2\n\t.size b, 12\nb:\n\t.word a+1\n\
                            \t.word .L4-.L3\n\t.word a(GOT)\n\t.set inside,b+4\n";

    #[test]
    fn an_anchored_section_keeps_its_offsets_and_relocations() {
        let layout = DataLayout { big_endian: true, ..crate::compiler::DATA_LAYOUT };
        let mut data = LoadedData::default();
        data.add_assembly(ANCHORED, &Target::from_recorded(layout, "armeb-eabi"), AssemblyOrigin::Main);
        let locate = |name: &str| match &data.definitions[name] {
            Definition::Object { object, addend } => (object.offset as i64 + addend, object.size),
            Definition::Anchor { offset, .. } => (*offset, 0),
            other => panic!("{other:?}"),
        };
        assert_eq!(["a", "b", "inside", ".LANCHOR0"].map(locate), [(0, 2), (4, 12), (8, 12), (8, 0)]);
        let relocate = |symbol, base, addend| FragmentKind::Relocation { size: 4, symbol, base, addend };
        let expected = [
            (0, FragmentKind::Bytes(vec![1, 2])),
            (4, relocate(Symbol::Named("a".into()), None, 1)),
            (8, relocate(Symbol::Label(".L4".into()), Some(Symbol::Label(".L3".into())), 0)),
            (12, FragmentKind::Unknown { size: 4 }),
        ];
        assert_eq!(data.sections[0].fragments.iter().map(|it| (it.offset, it.kind.clone())).collect_vec(), expected);
    }
}
