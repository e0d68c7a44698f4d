//! Jump tables, including those that a dump in cfglayout mode omits.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::lir::instruction::Symbol;
use crate::syntax::rtl::{Code, Expr, Uid};
use crate::syntax::{FunctionDump, ItemSubkind};

#[derive(Clone, Debug)]
pub struct JumpTable {
    pub labels: Vec<Uid>,
    entry_size: usize,
}

/// By the label that precedes each.
pub type JumpTables = FxHashMap<Uid, JumpTable>;

/// The label to which an entry of an omitted table leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryTarget {
    Known(Uid),
    Guessed(Uid),
    Unknown,
}

pub fn read_jump_tables(dump: &FunctionDump) -> JumpTables {
    let read_table = |item_id: usize| {
        let pattern = dump.get_insn(item_id)?.pattern.as_ref()?;
        let entries = pattern.operands.iter().find(|operand| operand.code == Code::Vector).unwrap_or(pattern);
        let labels = entries.operands.iter().map(Expr::as_label_ref).collect::<Option<_>>()?;
        let entry_size = pattern.mode.int_bits()?.div_ceil(8) as usize;
        Some((dump.items[item_id.checked_sub(1)?].uid?, JumpTable { labels, entry_size }))
    };
    dump.iter_subkind(ItemSubkind::JumpTable).filter_map(read_table).collect()
}

impl JumpTable {
    /// Code has no addresses, so in memory each entry holds its own index.
    pub fn to_symbol(&self, big_endian: bool) -> Symbol {
        let get_byte = |(index, byte): (usize, usize)| {
            let significance = if big_endian { self.entry_size - 1 - byte } else { byte };
            index.unbounded_shr(8 * significance as u32) as u8
        };
        let bytes = (0..self.labels.len()).cartesian_product(0..self.entry_size).map(get_byte);
        Symbol::Literal(bytes.collect::<Arc<[u8]>>())
    }

    /// Infers the entries at a pass in cfglayout mode, from this table before that mode and `later` after it.
    /// `successors` are the labels of the blocks to which the jump leads at that pass.
    ///
    /// Passes redirect all entries for one label together, and that label then stops being a successor.
    pub fn infer_targets(&self, later: Option<&JumpTable>, successors: &[Uid]) -> Vec<EntryTarget> {
        let is_successor = |label: &&Uid| successors.contains(label);
        let find_label = |(index, label)| {
            let later_label = later.and_then(|table| table.labels.get(index));
            Some(label).filter(is_successor).or(later_label.filter(is_successor)).copied()
        };
        let known = self.labels.iter().enumerate().map(find_label).collect_vec();
        let unclaimed = successors.iter().filter(|&&label| !known.contains(&Some(label))).exactly_one();
        let other = unclaimed.map_or(EntryTarget::Unknown, |&label| EntryTarget::Guessed(label));
        known.into_iter().map(|label| label.map_or(other, EntryTarget::Known)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::EntryTarget::*;
    use super::*;

    #[test]
    fn a_redirected_entry_is_found_in_the_later_table_or_by_elimination() {
        let [earlier, later] =
            [[10, 20, 30], [10, 21, 32]].map(|labels| JumpTable { labels: labels.into(), entry_size: 4 });
        assert_eq!(earlier.infer_targets(Some(&later), &[10, 21, 31]), [Known(10), Known(21), Guessed(31)]);
        assert_eq!(earlier.infer_targets(None, &[10, 21, 31]), [Known(10), Unknown, Unknown]);
    }
}
