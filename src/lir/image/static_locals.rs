//! Matches the static locals that GIMPLE declares with their symbols, which GCC numbers: `count.0`, `count.1`.

use compact_str::CompactString;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::loader::{LoadedData, UNOPTIMIZED_SUFFIX};
use super::section::{Definition, FragmentKind, Object};
use crate::database::Unit;
use crate::lir::instruction::Symbol;
use crate::syntax::Level;
use crate::syntax::asm_lexer::strip_symbol_number;
use crate::syntax::names::{StaticDeclaration, iter_static_declarations, list_initializer_constants};
use crate::syntax::tree::Name;

/// A static local or a label, by its name and its UID if the dumps print it.
type DeclarationKey = (CompactString, Option<u32>);

#[derive(Debug, Default)]
pub struct StaticLocals {
    /// `None` where the symbol is unknown.
    symbols: FxHashMap<DeclarationKey, Option<CompactString>>,
    /// The assembler labels of the labels whose addresses are in initializers.
    labels: FxHashMap<DeclarationKey, Option<Symbol>>,
}

impl StaticLocals {
    /// With `has_unoptimized_data`, all come from that record, since their initializers may point to each other.
    pub fn build(unit: &Unit, data: &LoadedData, has_unoptimized_data: bool) -> StaticLocals {
        let suffix = if has_unoptimized_data { UNOPTIMIZED_SUFFIX } else { "" };
        let numbered_objects = data.definitions.iter().filter_map(|(symbol, definition)| {
            let Definition::Object { object, .. } = definition else { return None };
            let name = symbol.strip_suffix(suffix).filter(|name| strip_symbol_number(name).is_some())?;
            (name == object.name).then(|| (get_stem(name), (symbol, object)))
        });
        let candidates = numbered_objects.into_group_map();
        let mut locals = StaticLocals::default();
        let pass = unit.iter_pipeline_at(Level::Gimple).next();
        let texts = unit.functions().into_iter().filter_map(|function| function.read_text(pass?));
        let declarations = read_declarations(texts.inspect(|text| locals.add_constants(text, data)));
        for (stem, namesakes) in declarations.iter().into_group_map_by(|it| get_stem(it.name.as_str())) {
            let candidates = candidates.get(stem).map_or(&[][..], Vec::as_slice);
            let find_by_uid = |declaration: &&StaticDeclaration| {
                let uid = declaration.name.uid?;
                // Before GCC 10 the number in the symbol is the UID.
                let find = |stem: &str| data.definitions.get(format!("{stem}.{uid}{suffix}").as_str());
                let object = match find("D").or_else(|| find(stem))? {
                    Definition::Object { object, .. } if get_stem(&object.name) == stem => object,
                    _ => return None,
                };
                Some((format!("{}{suffix}", object.name).into(), object))
            };
            // If one UID has no match, the two compilations assigned them differently.
            let matches: Option<Vec<(CompactString, &Object)>> = match (&namesakes[..], candidates) {
                ([_], &[(symbol, object)]) => Some(vec![(symbol.clone(), object)]),
                _ => namesakes.iter().map(find_by_uid).collect(),
            };
            for (index, declaration) in namesakes.into_iter().enumerate() {
                let found = matches.as_ref().map(|matches| &matches[index]);
                locals.symbols.insert(to_key(&declaration.name), found.map(|(symbol, _)| symbol.clone()));
                if let Some((_, object)) = found {
                    locals.add_labels(declaration, object, data);
                }
            }
        }
        locals
    }

    /// The optimizer removes the constant that initializes a local once it has folded the local's uses.
    fn add_constants(&mut self, text: &str, data: &LoadedData) {
        for (alias, label) in list_initializer_constants(text) {
            if let Some(Definition::Object { object, .. }) =
                data.definitions.get(&*format!("{alias}{UNOPTIMIZED_SUFFIX}"))
            {
                self.symbols.insert(to_key(&label), Some(format!("{}{UNOPTIMIZED_SUFFIX}", object.name).into()));
            }
        }
    }

    /// An initializer takes addresses in the order of its relocations.
    fn add_labels(&mut self, declaration: &StaticDeclaration, object: &Object, data: &LoadedData) {
        let fragments = data.sections[object.section.0].get_fragments(object.to_range());
        let relocations = fragments.iter().flat_map(|fragment| match &fragment.kind {
            FragmentKind::Relocation { symbol, base, .. } => [Some(symbol), base.as_ref()],
            _ => [None, None],
        });
        let labels = relocations.flatten().filter(|symbol| matches!(symbol, Symbol::Label(_))).collect_vec();
        let is_defined = |name: &Name| data.definitions.contains_key(name.as_str()) && name.uid.is_none();
        let names = declaration.addressed_names.iter().filter(|name| !is_defined(name)).collect_vec();
        for (index, name) in names.iter().enumerate().filter(|_| !labels.is_empty()) {
            let label = (names.len() == labels.len()).then(|| labels[index].clone());
            // Without UIDs, the labels of two functions may share a key.
            let entry = self.labels.entry(to_key(name)).or_insert(label.clone());
            entry.take_if(|previous| Some(&*previous) != label.as_ref());
        }
    }

    /// The outer `None` means that no static local has this name and UID.
    pub fn find_symbol(&self, name: &Name) -> Option<Option<&str>> {
        self.symbols.get(&to_key(name)).map(Option::as_deref)
    }

    /// The outer `None` means that no initializer has the address of `label`.
    pub fn find_label(&self, label: &Name) -> Option<Option<&Symbol>> {
        self.labels.get(&to_key(label)).map(Option::as_ref)
    }
}

fn to_key(name: &Name) -> DeclarationKey {
    (name.text.clone(), name.uid)
}

/// A compiler-generated variable such as `C.7` gets a second number in its symbol.
fn get_stem(name: &str) -> &str {
    std::iter::successors(Some(name), |name| strip_symbol_number(name)).last().unwrap_or(name)
}

/// The first GIMPLE declares each static local once, in its own function.
fn read_declarations(texts: impl Iterator<Item = String>) -> Vec<StaticDeclaration> {
    let declarations = texts.flat_map(|text| iter_static_declarations(&text).collect_vec());
    // Nested functions and inlining repeat a declaration.
    declarations.enumerate().unique_by(|(index, it)| it.name.uid.ok_or(*index)).map(|(_, it)| it).collect()
}
