//! The static data of one unit, by symbol and by GIMPLE name.

use std::sync::{Arc, OnceLock};

use compact_str::{CompactString, format_compact};
use rustc_hash::FxHashSet;

use super::loader::{AssemblyOrigin, LoadedData};
use super::section::{Definition, Fragment, FragmentKind, Object, Section, SectionId};
use super::static_locals::StaticLocals;
use crate::cache::{self, ByteSize};
use crate::database::Unit;
use crate::driver::SourceSemantics;
use crate::ir::Program;
use crate::lir::instruction::Symbol;
use crate::syntax::Level;
use crate::syntax::asm_lexer::{AsmStatement, is_local_label, iter_asm_statements, iter_asm_tokens};
use crate::syntax::tree::Name;
use crate::text::SourceFile;

#[derive(Debug)]
pub struct Image {
    unit: Unit,
    data: LoadedData,
    has_unoptimized_data: bool,
    static_locals: OnceLock<StaticLocals>,
    assembly_tokens: OnceLock<FxHashSet<CompactString>>,
}

impl Image {
    pub fn get(unit: &Unit) -> Arc<Image> {
        cache::get_or_insert_with(unit.to_cache_key(()), || {
            let (program, mut data) = (Program::get(unit), LoadedData::default());
            if let Some(text) = read_assembly(unit) {
                data.add_assembly(&text, program.target(), AssemblyOrigin::Main);
            }
            let record = read_initial_values(unit);
            if let Some(record) = &record {
                data.add_assembly(record.text(), program.target(), AssemblyOrigin::Unoptimized);
            }
            let (static_locals, assembly_tokens) = Default::default();
            Image { unit: unit.clone(), data, has_unoptimized_data: record.is_some(), static_locals, assembly_tokens }
        })
    }

    /// Looks up the name in a [`Symbol::Named`], following aliases. `None` means that the assembly lacks it: it belongs
    /// to a library or another unit, or the optimizer removed it.
    pub fn find_definition(&self, name: &str) -> Option<&Definition> {
        self.data.definitions.get(name)
    }

    /// Whether the variable `symbol`, which has no definition, may be a static one that the optimizer removed.
    pub fn may_be_removed_static(&self, symbol: &str) -> bool {
        let collect_tokens = || {
            let text = read_assembly(&self.unit).unwrap_or_default();
            let operands = iter_asm_statements(&text).filter_map(|statement| match statement {
                AsmStatement::Instruction(operands) | AsmStatement::Directive { operands, .. } => Some(operands),
                _ => None,
            });
            operands.flat_map(iter_asm_tokens).map(CompactString::from).collect()
        };
        !self.has_unoptimized_data && !self.assembly_tokens.get_or_init(collect_tokens).contains(symbol)
    }

    /// Whether the unit defines the function `symbol` and other units can call it.
    pub fn is_public_function(&self, symbol: &str) -> bool {
        self.data.public_functions.contains(symbol)
    }

    pub fn get_section(&self, id: SectionId) -> &Section {
        &self.data.sections[id.0]
    }

    /// The nonzero parts of the initial value of `object`. Their offsets are from the start of its section.
    pub fn get_fragments(&self, object: &Object) -> &[Fragment] {
        self.get_section(object.section).get_fragments(object.to_range())
    }

    /// The bytes of `object`, up to the last that is stated, if it is a string or another constant that has no name.
    pub fn find_literal_bytes(&self, object: &Object) -> Option<Vec<u8>> {
        (object.is_read_only && is_local_label(&object.name)).then_some(())?;
        self.get_fragments(object).iter().try_fold(Vec::new(), |mut bytes, fragment| {
            let FragmentKind::Bytes(more) = &fragment.kind else { return None };
            bytes.resize((fragment.offset - object.offset) as usize, 0);
            bytes.extend(more);
            Some(bytes)
        })
    }

    /// The functions that run before `main`, in order.
    pub fn constructors(&self) -> &[CompactString] {
        &self.data.constructors
    }

    /// The functions that run on `exit`, in order.
    pub fn iter_destructors(&self) -> impl Iterator<Item = &CompactString> {
        self.data.destructors.iter().rev()
    }

    /// The rules of the language that the compiler's flags select. `None` if the flags were not recorded.
    pub fn find_semantics(&self) -> Option<SourceSemantics> {
        self.unit.manifest().map(|manifest| SourceSemantics::from_flags(&manifest.flags))
    }

    /// The symbol of a variable with static storage that GIMPLE names. `is_declared_static` tells whether the function
    /// declares it. Returns `None` for a static local whose symbol is unknown.
    pub fn resolve_variable(&self, name: &Name, is_declared_static: bool) -> Option<Symbol> {
        let text = name.as_str().trim_prefix('*');
        let is_defined = |symbol: &str| matches!(self.find_definition(symbol), Some(Definition::Object { .. }));
        // C++ mangles the name of a static variable at file scope.
        let mangled = format_compact!("_ZL{}{text}", text.len());
        let symbol = match self.get_static_locals().find_symbol(name) {
            // The built-in compiler numbers a static local in GIMPLE too.
            Some(None) if text.contains('.') && is_defined(text) => text,
            // Without a UID, a name that the function does not declare is the global if there is one.
            Some(symbol) if is_declared_static || name.uid.is_some() || !is_defined(text) => symbol?,
            // A name that the compiler generates has a dot, and is also the symbol.
            _ if is_declared_static && !text.contains('.') => return None,
            _ if is_defined(&mangled) => &mangled,
            _ => text,
        };
        Some(Symbol::Named(symbol.into()))
    }

    /// The symbol of a GIMPLE label of `function`, equal to the one in any initializer that has its address. Returns
    /// `None` if an initializer has its address but the symbol there is unknown.
    pub fn resolve_label(&self, function: &str, label: &Name) -> Option<Symbol> {
        match self.get_static_locals().find_label(label) {
            Some(symbol) => symbol.cloned(),
            None => Some(Symbol::Label(format_compact!("{function}: {label} {}", label.uid.unwrap_or(0)))),
        }
    }

    fn get_static_locals(&self) -> &StaticLocals {
        self.static_locals.get_or_init(|| StaticLocals::build(&self.unit, &self.data, self.has_unoptimized_data))
    }
}

fn read_assembly(unit: &Unit) -> Option<String> {
    unit.read_file(unit.iter_pipeline_at(Level::Asm).next()?)
}

fn read_initial_values(unit: &Unit) -> Option<SourceFile> {
    let manifest = unit.manifest()?;
    let file = manifest.find_file(manifest.initial_values.as_ref()?)?;
    file.is_unchanged_in(unit.directory()).then(|| SourceFile::read(&unit.directory().join(&file.name)).ok())?
}

impl ByteSize for Image {
    fn byte_size(&self) -> usize {
        let fragments = self.data.sections.iter().flat_map(|section| &section.fragments);
        let measure = |fragment: &Fragment| match &fragment.kind {
            FragmentKind::Bytes(bytes) => size_of::<Fragment>() + bytes.len(),
            _ => size_of::<Fragment>(),
        };
        fragments.map(measure).sum::<usize>() + 2 * size_of::<Definition>() * self.data.definitions.len()
    }
}
