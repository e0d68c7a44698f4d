//! Every occurrence of one symbol or register. Only the items whose text contains its name are parsed.

use itertools::Itertools;

use super::accesses::{AccessKind, collect_register_accesses};
use crate::ir::symbols::{Symbol, SymbolTable};
use crate::syntax::tree::{Name, StatementKind};
use crate::syntax::{FunctionDump, ItemKind};
use crate::text::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference {
    pub item_id: usize,
    /// `None` for a declaration.
    pub span: Option<Span>,
    pub is_definition: bool,
}

/// In order. If nothing assigns the symbol, its declaration comes first, as its definition.
pub fn find_name_references(dump: &FunctionDump, symbols: &SymbolTable, name: &Name) -> Vec<Reference> {
    let (symbol, mut references) = (symbols.resolve(name).value, Vec::new());
    for item_id in iter_items_containing(dump, name.as_str()) {
        let Some(statement) = dump.get_statement(item_id) else { continue };
        let result = match &statement.kind {
            StatementKind::Phi { result, .. } => Some(result.span),
            _ => statement.as_assignment().map(|(target, _)| target.span),
        };
        let is_match = |other: &Name| other.text == name.text && symbols.resolve(other).value == symbol;
        let nodes = statement.iter_nodes().filter(|node| node.as_symbol().is_some_and(is_match));
        references.extend(nodes.map(|node| Reference {
            item_id,
            span: Some(node.span),
            is_definition: result == Some(node.span),
        }));
    }
    if !references.iter().any(|reference| reference.is_definition) {
        let declaration = match symbol {
            Symbol::Variable(id) => Some(symbols.get_variable(id).item_id),
            Symbol::SsaName(_) => symbols.find_ssa_declaration(name.as_str()).or_else(|| {
                symbols
                    .iter_variables_named(symbols.strip_version(name.as_str()))
                    .next()
                    .map(|(_, variable)| variable.item_id)
            }),
            Symbol::Global(..) => None,
        };
        references.splice(..0, declaration.map(|item_id| Reference { item_id, span: None, is_definition: true }));
    }
    references
}

/// In order, without the occurrences in notes.
/// Parses only those of `item_ids` whose text has the number.
pub fn iter_register_references(
    dump: &FunctionDump,
    item_ids: impl Iterator<Item = usize>,
    number: u32,
) -> impl Iterator<Item = Reference> {
    let digits = number.to_string();
    let may_refer = move |&it: &usize| dump.items[it].kind == ItemKind::Code && dump.get_text(it).contains(&digits);
    let references = item_ids.filter(may_refer).flat_map(move |item_id| {
        let accesses = dump.get_insn(item_id).map_or_default(collect_register_accesses).into_iter();
        accesses.filter(move |it| it.register.as_reg().is_some_and(|register| register.number == number)).map(
            move |it| Reference { item_id, span: Some(it.register.span), is_definition: it.kind != AccessKind::Use },
        )
    });
    // An auto-increment both uses and sets one occurrence.
    references.dedup_by(|left, right| (left.item_id, left.span) == (right.item_id, right.span))
}

fn iter_items_containing(dump: &FunctionDump, text: &str) -> impl Iterator<Item = usize> {
    (0..dump.items.len()).filter(move |&item_id| dump.get_text(item_id).contains(text))
}
