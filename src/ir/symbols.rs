//! What each name in a GENERIC or GIMPLE function refers to. Only the signature is parsed.
//!
//! The spelling does not tell an SSA name from a variable: `g_2` may be either. Under `-uid` every variable has a
//! suffix. Otherwise the decision rests on the declarations, and on each SSA version having one definition.

use std::num::NonZeroU32;

use compact_str::CompactString;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::evidence::{Evidence, Fact};
use crate::cache::ByteSize;
use crate::syntax::names::{self, split_version};
use crate::syntax::tree::{Name, Node, StatementKind, StorageClass};
use crate::syntax::{FunctionDump, ItemKind, ItemSubkind, Level};
use crate::text::Span;

/// A larger suffix is part of a variable's name. The limit bounds the table of versions.
const MAX_VERSION: u32 = 1 << 23;

/// The identity of a name within one function at one pass.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    /// By its version, which is unique in the function.
    SsaName(u32),
    Variable(LocalId),
    /// A global variable or a function: a name that the function does not declare, with its UID if that is printed.
    Global(CompactString, Option<u32>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LocalId(usize);

/// A parameter or a local variable.
#[derive(Debug)]
pub struct Variable {
    pub name: Name,
    pub storage: StorageClass,
    /// Its declaration, or the signature.
    pub item_id: usize,
    pub parameter_index: Option<usize>,
}

#[derive(Debug, Default)]
pub struct SymbolTable {
    has_ssa_names: bool,
    variables: Vec<Variable>,
    variables_by_name: FxHashMap<CompactString, Vec<LocalId>>,
    /// The stems of the SSA names that are spelled like a C identifier with a version: `x` for `x_3`.
    user_stems: Vec<CompactString>,
    /// Indexed by version.
    ssa_items: Vec<SsaItems>,
    /// In item order.
    ssa_results: Vec<SsaResult>,
}

/// An SSA name that a statement assigns.
#[derive(Debug)]
struct SsaResult {
    item_id: u32,
    /// Relative to the dump's text.
    span: Span,
}

#[derive(Clone, Copy, Debug, Default)]
struct SsaItems {
    /// Only a name that belongs to no variable is declared.
    declaration: Option<NonZeroU32>,
    definition: Option<NonZeroU32>,
    /// An index into [`SymbolTable::user_stems`].
    user_stem: Option<NonZeroU32>,
    is_default_definition: bool,
    /// Whether its definition could also be a store to a global of the same spelling.
    is_inferred: bool,
}

/// A name such as `x_3` that is assigned, and so may be an SSA name.
struct SsaCandidate<'t> {
    name: &'t str,
    stem: &'t str,
    version: u32,
    item_id: usize,
}

impl SymbolTable {
    pub fn build(dump: &FunctionDump) -> SymbolTable {
        let mut table = SymbolTable { has_ssa_names: dump.level == Level::Gimple, ..SymbolTable::default() };
        if dump.level <= Level::Gimple {
            let ambiguous_declarations = table.add_declarations(dump);
            if table.has_ssa_names {
                table.add_flagged_names(dump);
                let candidates = table.add_definitions(dump);
                table.classify_candidates(dump, candidates, &ambiguous_declarations);
            }
            for (name, item_id) in ambiguous_declarations.into_iter().sorted_by_key(|&(_, item_id)| item_id) {
                match table.find_ssa_version(name) {
                    Some(version) => table.get_ssa_items_mut(version).declaration = pack_index(item_id),
                    None => table.add_variable(Name::parse(name), StorageClass::Automatic, item_id, None),
                }
            }
        }
        let mut results = std::mem::take(&mut table.ssa_results);
        results.retain(|result| table.is_ssa_name(&dump.text.as_str()[result.span]));
        results.shrink_to_fit();
        table.ssa_results = results;
        table.ssa_items.shrink_to_fit();
        table.user_stems.shrink_to_fit();
        table.variables.shrink_to_fit();
        table
    }

    /// Returns the declarations that may be those of SSA names or of variables, such as `int prephitmp_3;`.
    fn add_declarations<'t>(&mut self, dump: &'t FunctionDump) -> FxHashMap<&'t str, usize> {
        let mut ambiguous = FxHashMap::default();
        for item_id in dump.iter_item_ids(ItemKind::Declaration) {
            if dump.items[item_id].subkind == ItemSubkind::Signature {
                self.add_parameters(dump, item_id);
                continue;
            }
            let (storage, name) = names::scan_declaration(dump.get_text(item_id));
            match (storage, self.split_candidate(name)) {
                (StorageClass::Typedef, _) => {}
                (StorageClass::Automatic, Some((stem, version))) if is_generated_stem(stem) => {
                    self.get_ssa_items_mut(version).declaration = pack_index(item_id);
                }
                (StorageClass::Automatic, Some(_)) if !ambiguous.contains_key(name) => {
                    ambiguous.insert(name, item_id);
                }
                _ => self.add_variable(Name::parse(name), storage, item_id, None),
            }
        }
        ambiguous
    }

    fn add_parameters(&mut self, dump: &FunctionDump, item_id: usize) {
        if let Some(StatementKind::Signature { parameters, .. }) = dump.get_statement(item_id).map(|it| &it.kind) {
            for (index, parameter) in parameters.iter().enumerate() {
                self.add_variable(parameter.name.clone(), StorageClass::Automatic, item_id, Some(index));
            }
        }
    }

    fn add_variable(&mut self, name: Name, storage: StorageClass, item_id: usize, parameter_index: Option<usize>) {
        self.variables_by_name.entry(name.text.clone()).or_default().push(LocalId(self.variables.len()));
        self.variables.push(Variable { name, storage, item_id, parameter_index });
    }

    fn add_flagged_names(&mut self, dump: &FunctionDump) {
        for (name, is_default_definition) in names::iter_flagged_names(dump) {
            let Some((stem, version)) = self.split_candidate(name) else { continue };
            self.get_ssa_items_mut(version).is_default_definition |= is_default_definition;
            if !self.has_version(stem, version) {
                self.set_user_stem(stem, version);
            }
        }
    }

    /// Records the definitions of the names that are known to be SSA names, and returns the other versioned ones.
    fn add_definitions<'t>(&mut self, dump: &'t FunctionDump) -> Vec<SsaCandidate<'t>> {
        let mut candidates = Vec::new();
        for item_id in dump.iter_item_ids(ItemKind::Code) {
            for name in names::iter_assigned_names(dump, item_id) {
                let Some((stem, version)) = self.split_candidate(name) else { continue };
                // `build` later removes those that prove to be variables.
                let start = name.as_ptr().addr() - dump.text.as_ptr().addr();
                self.ssa_results
                    .push(SsaResult { item_id: item_id as u32, span: Span::new(start, start + name.len()) });
                if self.has_version(stem, version) {
                    // Beside `g_2(D)`, an assignment to `g_2` is a store to a global.
                    let items = self.get_ssa_items_mut(version);
                    items.definition = if items.is_default_definition { None } else { pack_index(item_id) };
                } else {
                    candidates.push(SsaCandidate { name, stem, version, item_id });
                }
            }
        }
        candidates
    }

    fn classify_candidates(
        &mut self,
        dump: &FunctionDump,
        candidates: Vec<SsaCandidate>,
        declared: &FxHashMap<&str, usize>,
    ) {
        // Before there are basic blocks, only temporaries are SSA names.
        if candidates.is_empty() || dump.iter_subkind(ItemSubkind::BasicBlock).next().is_none() {
            return;
        }
        // A variable may be named like a temporary: `_2_11` is a version of `_2`.
        for stem in candidates.iter().map(|candidate| candidate.stem) {
            if let Some(item_id) =
                self.find_ssa_declaration(stem).filter(|_| !self.variables_by_name.contains_key(stem))
            {
                self.add_variable(Name::parse(stem), StorageClass::Automatic, item_id, None);
            }
        }
        let mut in_memory: FxHashSet<&str> = names::iter_addressed_names(dump).collect();
        in_memory.extend(candidates.iter().map(|candidate| candidate.name).duplicates());
        let is_automatic = |name: &str| {
            declared.contains_key(name)
                || self.iter_variables_named(name).any(|(_, variable)| variable.storage == StorageClass::Automatic)
        };
        let is_plausible = |candidate: &SsaCandidate| {
            !in_memory.contains(candidate.name)
                && self.iter_variables_named(candidate.name).all(|(_, variable)| variable.name.uid.is_some())
                && (declared.contains_key(candidate.name) || is_automatic(candidate.stem))
        };
        // Where two claim one version, the one that could be a store to a global is that store.
        let (stores, computations): (Vec<_>, Vec<_>) = candidates
            .into_iter()
            .filter(is_plausible)
            .partition(|candidate| names::has_plain_value(dump.get_text(candidate.item_id)));
        let (first_store, has_uids) = (
            computations.len(),
            self.variables.iter().any(|variable| variable.name.uid.is_some() && !variable.name.text.contains('.')),
        );
        for (index, SsaCandidate { stem, version, item_id, .. }) in computations.into_iter().chain(stores).enumerate() {
            let items = self.get_ssa_items_mut(version);
            if items.definition.is_none() && items.user_stem.is_none() && !items.is_default_definition {
                items.definition = pack_index(item_id);
                items.is_inferred = index >= first_store && !has_uids;
                self.set_user_stem(stem, version);
            }
        }
    }

    fn set_user_stem(&mut self, stem: &str, version: u32) {
        self.get_ssa_items_mut(version).user_stem = pack_index(self.user_stems.len());
        self.user_stems.push(stem.into());
    }

    /// Whether `stem` and `version` spell an SSA name.
    fn has_version(&self, stem: &str, version: u32) -> bool {
        let user_stem = self.ssa_items.get(version as usize).and_then(|items| items.user_stem);
        user_stem.is_some_and(|index| self.user_stems[unpack_index(index)] == stem) || is_generated_stem(stem)
    }

    fn split_candidate<'n>(&self, name: &'n str) -> Option<(&'n str, u32)> {
        split_version(name).filter(|&(_, version)| self.has_ssa_names && version <= MAX_VERSION)
    }

    fn get_ssa_items_mut(&mut self, version: u32) -> &mut SsaItems {
        let index = version as usize;
        if index >= self.ssa_items.len() {
            self.ssa_items.resize(index + 1, SsaItems::default());
        }
        &mut self.ssa_items[index]
    }

    fn get_ssa_items(&self, name: &str) -> Option<&SsaItems> {
        self.ssa_items.get(self.find_ssa_version(name)? as usize)
    }

    /// The version of `name`, if it is an SSA name. `name` has no `(D)` or `(ab)`.
    pub fn find_ssa_version(&self, name: &str) -> Option<u32> {
        let (stem, version) = self.split_candidate(name)?;
        self.has_version(stem, version).then_some(version)
    }

    /// Prefer [`Self::as_ssa_name`] for a parsed name, whose UID tells a global from an SSA name of the same spelling.
    pub fn is_ssa_name(&self, name: &str) -> bool {
        self.find_ssa_version(name).is_some()
    }

    /// A UID, or a missing `(D)`, marks a global that is spelled like an SSA name.
    fn find_parsed_version(&self, name: &Name) -> Option<u32> {
        let is_global = name.uid.is_some() || !name.is_default_definition && self.is_default_definition(name.as_str());
        self.find_ssa_version(name.as_str()).filter(|_| !is_global)
    }

    /// The text of `node`, if it is an SSA name.
    pub fn as_ssa_name<'n>(&self, node: &'n Node) -> Option<&'n str> {
        node.as_symbol().filter(|name| self.find_parsed_version(name).is_some()).map(Name::as_str)
    }

    /// Whether `name` is compiler-generated: `_7`, `D.2067`, `ivtmp.18_25`.
    pub fn is_temporary(&self, name: &str) -> bool {
        name.contains('.') || split_version(name).is_some_and(|(stem, _)| stem.is_empty())
    }

    /// `x` for the SSA name `x_3`. Any other name, `_7` included, is returned whole.
    pub fn strip_version<'n>(&self, name: &'n str) -> &'n str {
        split_version(name)
            .filter(|(stem, _)| !stem.is_empty() && self.is_ssa_name(name))
            .map_or(name, |(stem, _)| stem)
    }

    /// The item that defines the SSA name `name`. A default definition has none.
    pub fn find_definition(&self, name: &str) -> Option<usize> {
        self.find_version_definition(self.find_ssa_version(name)?)
    }

    pub fn find_version_definition(&self, version: u32) -> Option<usize> {
        self.ssa_items.get(version as usize)?.definition.map(unpack_index)
    }

    /// The SSA names that the statement `item_id` assigns, as spans of the dump's text.
    pub fn iter_result_spans(&self, item_id: usize) -> impl Iterator<Item = Span> {
        let rest = &self.ssa_results[self.ssa_results.partition_point(|result| (result.item_id as usize) < item_id)..];
        rest.iter().take_while(move |result| result.item_id as usize == item_id).map(|result| result.span)
    }

    /// Whether `name` is an SSA name that holds its variable's value at function entry.
    pub fn is_default_definition(&self, name: &str) -> bool {
        self.get_ssa_items(name).is_some_and(|items| items.is_default_definition)
    }

    /// The item that declares the SSA name `name`, if it belongs to no variable.
    pub fn find_ssa_declaration(&self, name: &str) -> Option<usize> {
        self.get_ssa_items(name)?.declaration.map(unpack_index)
    }

    /// The result is inferred where `name` could also be another symbol, and no UID tells them apart.
    pub fn resolve(&self, name: &Name) -> Fact<Symbol> {
        if let Some(version) = self.find_parsed_version(name) {
            let is_inferred = self.ssa_items.get(version as usize).is_some_and(|items| items.is_inferred);
            return Fact { value: Symbol::SsaName(version), evidence: Evidence::recorded_if(!is_inferred) };
        }
        let mut namesakes =
            self.iter_variables_named(name.as_str()).filter(|(_, variable)| variable.name.uid == name.uid);
        // The signature in the `gimple` dump has no UIDs.
        let find_parameter = || self.find_parameter(name.as_str()).filter(|(_, variable)| variable.name.uid.is_none());
        match namesakes.next().or_else(find_parameter) {
            Some((id, _)) => Fact {
                value: Symbol::Variable(id),
                evidence: Evidence::recorded_if(name.uid.is_some() || namesakes.next().is_none()),
            },
            None => Fact::recorded(Symbol::Global(name.text.clone(), name.uid)),
        }
    }

    pub fn get_variable(&self, id: LocalId) -> &Variable {
        &self.variables[id.0]
    }

    pub fn find_parameter(&self, name: &str) -> Option<(LocalId, &Variable)> {
        self.iter_variables_named(name).next().filter(|(_, variable)| variable.parameter_index.is_some())
    }

    /// Inlining and nested scopes give a function several variables of one name.
    pub fn iter_variables_named(&self, name: &str) -> impl Iterator<Item = (LocalId, &Variable)> + use<'_> {
        self.variables_by_name.get(name).into_iter().flatten().map(|&id| (id, self.get_variable(id)))
    }
}

/// A function has an entry for each SSA version at each pass, so an index and its absence share four bytes.
fn pack_index(index: usize) -> Option<NonZeroU32> {
    NonZeroU32::new(index as u32 + 1)
}

fn unpack_index(packed: NonZeroU32) -> usize {
    packed.get() as usize - 1
}

/// No C identifier is empty or has a dot, so with such a stem a versioned name is an SSA name.
fn is_generated_stem(stem: &str) -> bool {
    stem.is_empty() || stem.bytes().any(|byte| byte == b'.')
}

impl ByteSize for SymbolTable {
    fn byte_size(&self) -> usize {
        160 * self.variables.len()
            + size_of_val(&self.user_stems[..])
            + size_of_val(&self.ssa_items[..])
            + size_of_val(&self.ssa_results[..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list_ssa_names<'n>(declarations: &str, code: &str, names: &[&'n str]) -> Vec<&'n str> {
        let text = format!("void f (int g)\n{{\n{declarations}\n\n  <bb 2> :\n{code}\n  return;\n\n}}\n");
        let symbols = SymbolTable::build(&FunctionDump::split(Level::Gimple, text));
        names.iter().copied().filter(|name| symbols.is_ssa_name(name)).collect()
    }

    #[test]
    fn a_global_with_a_numeric_suffix_is_not_an_ssa_name() {
        let code = "  x_2 = g_1(D) + 1;\n  UART_3 = x_2;\n  _4 = g_5;";
        let names = ["g_1", "x_2", "UART_3", "_4", "g_5"];
        assert_eq!(list_ssa_names("  int x;\n  int _4;", code, &names), ["g_1", "x_2", "_4"]);
    }

    #[test]
    fn a_global_may_be_spelled_like_a_default_definition() {
        let text = "void f (int g)\n{\n  <bb 2> :\n  g_2 = g_2(D);\n  return;\n\n}\n";
        let symbols = SymbolTable::build(&FunctionDump::split(Level::Gimple, text.into()));
        let resolved = ["g_2", "g_2(D)"].map(|name| symbols.resolve(&Name::parse(name)).value);
        assert_eq!(resolved, [Symbol::Global("g_2".into(), None), Symbol::SsaName(2)]);
        assert_eq!(symbols.find_definition("g_2"), None);
    }

    #[test]
    fn a_version_belongs_to_one_name() {
        let code = "  g_2 = 7;\n  x_2 = g_1(D) + 1;";
        assert_eq!(list_ssa_names("  int x;", code, &["g_2", "x_2"]), ["x_2"]);
    }

    #[test]
    fn a_variable_with_a_numeric_suffix_is_not_an_ssa_name() {
        let declarations = "  int a_1;\n  int b_2;\n  int pretmp_3;";
        let code = "  a_1 = 1;\n  h (&a_1);\n  b_2_4 = a_1;\n  pretmp_3 = b_2_4 + 1;";
        assert_eq!(list_ssa_names(declarations, code, &["a_1", "b_2", "b_2_4", "pretmp_3"]), ["b_2_4", "pretmp_3"]);
    }
}
