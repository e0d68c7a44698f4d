//! Reads a whole assembly file into sections and symbols. Debug information and comments are dropped.

use rustc_hash::FxHashMap;

use super::asm_datum::{Alignment, AsmDatum, ScalarWidth, parse_address, parse_data, parse_integer};
use super::asm_lexer::{AsmStatement, is_local_label, iter_asm_statements};

/// The symbol that marks the output of `-flto` without `-ffat-lto-objects`, which has neither code nor data.
pub const SLIM_LTO_SYMBOL: &str = "__gnu_lto_slim";

#[derive(Debug, Default)]
pub struct AssemblyFile<'t> {
    /// In order of first use. The parts of a section are concatenated.
    pub sections: Vec<AsmSection<'t>>,
    /// Every symbol that a directive describes, whether or not the file defines it.
    pub symbols: FxHashMap<&'t str, AsmSymbol<'t>>,
    /// The names and operands of the directives that apply to the whole file, such as `.arch`.
    pub file_directives: Vec<(&'t str, &'t str)>,
    /// The size of `.word`, if the file reveals it.
    pub word_bytes: Option<u8>,
}

#[derive(Debug, Default)]
pub struct AsmSection<'t> {
    pub name: &'t str,
    /// The operands after the name, such as `"aw",@nobits`.
    pub flags: &'t str,
    pub entries: Vec<AsmEntry<'t>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SectionKind {
    Code,
    ReadOnly,
    Writable,
    ThreadLocal,
    /// The addresses of the functions that run before `main`.
    Constructors,
    Destructors,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AsmEntry<'t> {
    Label(&'t str),
    /// `.set NAME, . + OFFSET`: a section anchor, from which code addresses several objects.
    Anchor {
        name: &'t str,
        offset: i128,
    },
    /// `.size NAME, .-NAME`.
    SymbolEnd(&'t str),
    Alignment(Alignment<'t>),
    Data(AsmDatum<'t>),
    Instruction(&'t str),
    /// A directive of no other kind, such as `.cfi_offset`.
    Directive {
        name: &'t str,
        operands: &'t str,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AsmSymbol<'t> {
    /// `None` is local for a label, and global for a common or undefined symbol.
    pub binding: Option<SymbolBinding>,
    /// `hidden`, `protected` or `internal`.
    pub visibility: Option<&'t str>,
    /// The operand of `.type`, such as `function` or `object`.
    pub elf_type: Option<&'t str>,
    pub byte_count: Option<u64>,
    pub definition: Option<SymbolDefinition<'t>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum SymbolBinding {
    Local,
    Global,
    Weak,
}

/// How a symbol that is not a label is defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolDefinition<'t> {
    /// Zeroed storage from `.comm` or `.lcomm`, with the alignment operand, which may be empty.
    Common { alignment: &'t str },
    /// The expression that `.set` or `.weakref` assigns.
    Alias(&'t str),
}

/// Whether a section describes the compilation and not the program.
pub fn is_metadata_section(name: &str) -> bool {
    const PREFIXES: [&str; 6] =
        [".debug_", ".zdebug_", ".gnu.debuglto_", ".gnu.lto_", ".gnu.offload_lto_", ".gnu.linkonce.wi."];
    PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || matches!(name, ".comment" | ".stab" | ".stabstr" | ".ctf" | ".BTF" | ".GCC.command.line")
}

impl<'t> AsmSection<'t> {
    /// A section that neither its name nor its flags identify is writable.
    pub fn get_kind(&self) -> SectionKind {
        let has_name = |prefixes: &[&str]| prefixes.iter().any(|prefix| self.name.starts_with(prefix));
        let attributes = split_operand(self.flags).0.strip_circumfix('"', '"');
        let has_attribute = |letter| attributes.is_some_and(|attributes| attributes.contains(letter));
        match () {
            () if has_name(&[".text"]) || has_attribute('x') => SectionKind::Code,
            () if has_name(&[".init_array", ".ctors"]) => SectionKind::Constructors,
            () if has_name(&[".fini_array", ".dtors"]) => SectionKind::Destructors,
            () if has_attribute('T') => SectionKind::ThreadLocal,
            () if has_name(&[".rodata", ".srodata", ".rdata", ".data.rel.ro"]) => SectionKind::ReadOnly,
            () => SectionKind::Writable,
        }
    }

    pub fn iter_labels(&self) -> impl Iterator<Item = &'t str> {
        self.entries.iter().filter_map(|entry| if let AsmEntry::Label(name) = entry { Some(*name) } else { None })
    }
}

impl<'t> AssemblyFile<'t> {
    /// Never fails: a line that is not understood becomes an `Instruction` or a `Directive`.
    pub fn parse(text: &'t str) -> AssemblyFile<'t> {
        let mut reader = AssemblyReader::default();
        reader.switch_section(".text");
        iter_asm_statements(text).for_each(|statement| reader.read_statement(statement));
        let mut file = reader.file;
        file.sections.retain(|section| !is_metadata_section(section.name));
        file.word_bytes = file.infer_word_bytes();
        file
    }

    /// Returns the size of `datum` in bytes, if it is known.
    pub fn measure(&self, datum: &AsmDatum) -> Option<u64> {
        measure_datum(datum, self.word_bytes)
    }

    /// Prefers the size that makes an object as long as declared. GCC emits `.long` only where `.word` is shorter.
    fn infer_word_bytes(&self) -> Option<u8> {
        let entries = || self.sections.iter().map(|section| &section.entries);
        let objects = entries().flat_map(|entries| entries.chunk_by(|_, next| matches!(next, AsmEntry::Data(_))));
        let has_width = |byte_count| {
            let width = |entry: &AsmEntry| if let AsmEntry::Data(datum) = entry { get_width(datum) } else { None };
            entries().flatten().any(|entry| width(entry) == Some(ScalarWidth::Bytes(byte_count)))
        };
        let by_elimination = || [(4, 2), (2, 4)].into_iter().find(|&(other, _)| has_width(other)).map(|(_, word)| word);
        objects.filter_map(|object| self.solve_word_bytes(object)).next().or_else(by_elimination)
    }

    /// `object` is a label and the data that follows it.
    fn solve_word_bytes(&self, object: &[AsmEntry]) -> Option<u8> {
        let (AsmEntry::Label(name), entries) = object.split_first()? else { return None };
        let declared_size = self.symbols.get(name)?.byte_count?;
        let measure = |word_bytes| {
            entries.iter().try_fold(0_u64, |size, entry| match entry {
                AsmEntry::Data(datum) => size.checked_add(measure_datum(datum, Some(word_bytes))?),
                _ => None,
            })
        };
        // Padding after the object makes a 4-byte word look like a 2-byte one.
        let is_padded = matches!(entries.last(), Some(AsmEntry::Data(AsmDatum::Zeros(_))));
        match [2, 4].map(|word_bytes| measure(word_bytes) == Some(declared_size)) {
            [true, false] if !is_padded => Some(2),
            [false, true] => Some(4),
            _ => None,
        }
    }
}

fn get_width(datum: &AsmDatum) -> Option<ScalarWidth> {
    match *datum {
        AsmDatum::Integer { width, .. } | AsmDatum::Address { width, .. } => Some(width),
        AsmDatum::Expression { width, .. } => width,
        AsmDatum::Zeros(_) | AsmDatum::Bytes(_) => None,
    }
}

fn measure_datum(datum: &AsmDatum, word_bytes: Option<u8>) -> Option<u64> {
    match (datum, get_width(datum)) {
        (AsmDatum::Zeros(count), _) => Some(*count),
        (AsmDatum::Bytes(bytes), _) => Some(bytes.len() as u64),
        (_, Some(ScalarWidth::Bytes(count))) => Some(count.into()),
        (_, width) => width.and(word_bytes).map(u64::from),
    }
}

#[derive(Default)]
struct AssemblyReader<'t> {
    file: AssemblyFile<'t>,
    section_indices: FxHashMap<&'t str, usize>,
    current_section: usize,
    previous_section: usize,
    section_stack: Vec<usize>,
    is_in_metadata: bool,
    is_past_header: bool,
    /// Between `.def` and `.endef`, which enclose the debug information of COFF.
    is_in_coff_record: bool,
    /// Call frame information goes to `.debug_frame` only.
    is_cfi_debug_only: bool,
}

impl<'t> AssemblyReader<'t> {
    fn read_statement(&mut self, statement: AsmStatement<'t>) {
        match statement {
            AsmStatement::Label(name) => self.push_entry(AsmEntry::Label(name)),
            AsmStatement::Instruction(text) => self.push_entry(AsmEntry::Instruction(text)),
            AsmStatement::Assignment { name, value } => match parse_address(value) {
                Some((".", _)) if value == "." => self.push_entry(AsmEntry::Label(name)),
                Some((".", offset)) => self.push_entry(AsmEntry::Anchor { name, offset }),
                _ if self.is_in_metadata && is_local_label(name) => {}
                _ => self.get_symbol(name).definition = Some(SymbolDefinition::Alias(value)),
            },
            AsmStatement::Directive { name, operands } => {
                let is_consumed = self.skip_debug_directive(name, operands)
                    || self.read_section_directive(name, operands)
                    || self.read_symbol_directive(name, operands);
                if !is_consumed {
                    self.read_content_directive(name, operands);
                }
            }
        }
    }

    fn skip_debug_directive(&mut self, name: &str, operands: &str) -> bool {
        match name {
            ".def" => self.is_in_coff_record = !operands.contains(".endef"),
            ".endef" => self.is_in_coff_record = false,
            ".cfi_sections" => self.is_cfi_debug_only = !operands.contains(".eh_frame"),
            ".file" | ".ident" | ".loc" | ".ln" | ".stabs" | ".stabn" | ".stabd" => {}
            ".end" if operands.is_empty() => {}
            _ => return self.is_in_coff_record || self.is_cfi_debug_only && name.starts_with(".cfi_"),
        }
        true
    }

    fn read_section_directive(&mut self, name: &'t str, operands: &'t str) -> bool {
        match name {
            ".text" | ".data" | ".bss" | ".rdata" | ".sdata" => self.switch_section(name),
            ".section" => self.switch_section(operands),
            ".pushsection" => {
                self.section_stack.push(self.current_section);
                self.switch_section(operands);
            }
            ".popsection" => self.section_stack.pop().into_iter().for_each(|index| self.select_section(index)),
            ".previous" => self.select_section(self.previous_section),
            _ => return false,
        }
        true
    }

    fn switch_section(&mut self, operands: &'t str) {
        let (name, flags) = split_operand(operands);
        let (name, sections) = (name.trim_matches('"'), &mut self.file.sections);
        let index = *self.section_indices.entry(name).or_insert_with(|| {
            sections.push(AsmSection { name, ..AsmSection::default() });
            sections.len() - 1
        });
        if sections[index].flags.is_empty() {
            sections[index].flags = flags;
        }
        self.select_section(index);
    }

    fn select_section(&mut self, index: usize) {
        self.previous_section = std::mem::replace(&mut self.current_section, index);
        self.is_in_metadata = is_metadata_section(self.file.sections[index].name);
    }

    fn read_symbol_directive(&mut self, directive: &'t str, operands: &'t str) -> bool {
        let (name, value) = split_operand(operands);
        let parse_size = |text| parse_integer(text).and_then(|size| size.try_into().ok());
        match directive {
            ".globl" | ".global" | ".local" | ".weak" => {
                let binding = match directive {
                    ".local" => SymbolBinding::Local,
                    ".weak" => SymbolBinding::Weak,
                    _ => SymbolBinding::Global,
                };
                operands.split(',').for_each(|name| self.get_symbol(name.trim()).binding = Some(binding));
            }
            ".hidden" | ".protected" | ".internal" => self.get_symbol(name).visibility = Some(&directive[1..]),
            ".type" => self.get_symbol(name).elf_type = Some(value.trim_start_matches(['@', '%', '#'])),
            ".size" => match parse_size(value) {
                None => self.push_entry(AsmEntry::SymbolEnd(name)),
                size => self.get_symbol(name).byte_count = size,
            },
            ".comm" | ".lcomm" => {
                let ((size, alignment), symbol) = (split_operand(value), self.get_symbol(name));
                symbol.byte_count = parse_size(size);
                symbol.definition = Some(SymbolDefinition::Common { alignment });
                symbol.binding = symbol.binding.or((directive == ".lcomm").then_some(SymbolBinding::Local));
            }
            ".weakref" => {
                let symbol = self.get_symbol(name);
                (symbol.binding, symbol.definition) = (Some(SymbolBinding::Weak), Some(SymbolDefinition::Alias(value)));
            }
            _ => return false,
        }
        true
    }

    fn read_content_directive(&mut self, name: &'t str, operands: &'t str) {
        if name.ends_with("attribute") || name == ".symver" {
            self.file.file_directives.push((name, operands));
        } else if self.is_in_metadata {
            // Parsing debug information would take most of the time.
        } else if let Some(data) = parse_data(name, operands) {
            data.into_iter().for_each(|datum| self.push_entry(AsmEntry::Data(datum)));
        } else if let Some(alignment) = Alignment::parse(name, operands) {
            self.push_entry(AsmEntry::Alignment(alignment));
        } else if !self.is_past_header {
            self.file.file_directives.push((name, operands));
        } else {
            self.push_entry(AsmEntry::Directive { name, operands });
        }
    }

    fn push_entry(&mut self, entry: AsmEntry<'t>) {
        if !self.is_in_metadata {
            self.is_past_header |= !matches!(entry, AsmEntry::Label(name) if is_local_label(name));
            self.file.sections[self.current_section].entries.push(entry);
        } else if let AsmEntry::Label(name) = entry {
            self.file.symbols.remove(name);
        }
    }

    fn get_symbol(&mut self, name: &'t str) -> &mut AsmSymbol<'t> {
        self.file.symbols.entry(name).or_default()
    }
}

/// Splits `operands` into the first and the rest.
fn split_operand(operands: &str) -> (&str, &str) {
    operands.split_once(',').map_or((operands, ""), |(first, rest)| (first.trim(), rest.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANCHORED: &str = "\t.arch armv7-m\n\t.file \"a.c\"\n\t.weak t\n\t.section .mine,\"aw\"\n\t.align 3\n\
                            \t.set .LANCHOR0,. + 8\n\t.type t, %object\n\t.size t, 4\nt:\n\t.word 7\n\
                            \t.section .debug_info\n\t.4byte 1\n\t.previous\n\t.space 4\n\t.set u,t\n\t.comm c,16,8\n";

    #[test]
    fn sections_and_symbols_are_read_without_debug_information() {
        let file = AssemblyFile::parse(ANCHORED);
        let [_text, section] = &file.sections[..] else { panic!("{:?}", file.sections) };
        let expected = [
            AsmEntry::Alignment(Alignment { directive: ".align", operands: "3" }),
            AsmEntry::Anchor { name: ".LANCHOR0", offset: 8 },
            AsmEntry::Label("t"),
            AsmEntry::Data(AsmDatum::Integer { width: ScalarWidth::Word, value: 7 }),
            AsmEntry::Data(AsmDatum::Zeros(4)),
        ];
        assert_eq!((section.name, section.flags, &section.entries[..]), (".mine", "\"aw\"", &expected[..]));
        assert_eq!(file.file_directives, [(".arch", "armv7-m")]);
        assert_eq!(
            (file.symbols["t"].binding, file.symbols["t"].elf_type),
            (Some(SymbolBinding::Weak), Some("object"))
        );
        assert_eq!(file.symbols["u"].definition, Some(SymbolDefinition::Alias("t")));
        assert_eq!(file.symbols["c"].byte_count, Some(16));
    }

    #[test]
    fn word_size_follows_from_declared_sizes_or_other_directives() {
        let cases = [
            ("\t.size t, 8\nt:\n\t.word 1\n\t.word 2\n", Some(4)),
            ("\t.size t, 4\nt:\n\t.word 1\n\t.word 2\n", Some(2)),
            ("t:\n\t.word 1\nu:\n\t.long 2\n", Some(2)),
            ("t:\n\t.word 1\nu:\n\t.half 2\n", Some(4)),
            ("t:\n\t.word 1\n", None),
        ];
        for (text, expected) in cases {
            assert_eq!(AssemblyFile::parse(text).word_bytes, expected, "{text}");
        }
    }
}
