//! The uses of SSA names. No statement is parsed. The symbol table holds the definitions.

use crate::cache::ByteSize;
use crate::ir::symbols::SymbolTable;
use crate::syntax::{FunctionDump, ItemKind, names};

/// Debug statements and virtual operands are not uses.
pub struct SsaDefUse {
    /// Pairs of version and item, sorted. A statement that uses a name twice is listed twice.
    uses: Vec<(u32, u32)>,
}

impl SsaDefUse {
    pub fn build(dump: &FunctionDump, symbols: &SymbolTable) -> SsaDefUse {
        let mut uses = Vec::new();
        for item_id in dump.iter_item_ids(ItemKind::Code) {
            uses.extend(iter_versioned_operands(dump, symbols, item_id).map(|(_, version)| (version, item_id as u32)));
        }
        uses.sort_unstable();
        SsaDefUse { uses }
    }

    /// The item of each use, in order.
    pub fn iter_uses(&self, version: u32) -> impl Iterator<Item = usize> + use<'_> {
        let rest = &self.uses[self.uses.partition_point(|&(used, _)| used < version)..];
        rest.iter().take_while(move |(used, _)| *used == version).map(|&(_, item_id)| item_id as usize)
    }
}

impl ByteSize for SsaDefUse {
    fn byte_size(&self) -> usize {
        size_of_val(&self.uses[..])
    }
}

pub fn find_ssa_result<'d>(dump: &'d FunctionDump, symbols: &SymbolTable, item_id: usize) -> Option<&'d str> {
    symbols.iter_result_spans(item_id).next().map(|span| &dump.text.as_str()[span])
}

pub fn iter_ssa_operands<'d>(
    dump: &'d FunctionDump,
    symbols: &'d SymbolTable,
    item_id: usize,
) -> impl Iterator<Item = &'d str> {
    iter_versioned_operands(dump, symbols, item_id).map(|(name, _)| name)
}

fn iter_versioned_operands<'d>(
    dump: &'d FunctionDump,
    symbols: &'d SymbolTable,
    item_id: usize,
) -> impl Iterator<Item = (&'d str, u32)> {
    // A PHI may use its own result, so an occurrence is identified by its address in the text.
    let is_result = move |&(name, version): &(&str, u32)| {
        symbols.find_version_definition(version) == Some(item_id)
            && symbols.iter_result_spans(item_id).any(|span| std::ptr::eq(&dump.text.as_str()[span], name))
    };
    let identifiers = names::iter_identifiers(dump.get_text(item_id));
    identifiers.filter_map(|name| Some((name, symbols.find_ssa_version(name)?))).filter(move |it| !is_result(it))
}
