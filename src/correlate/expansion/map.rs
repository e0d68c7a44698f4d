//! The result of matching the last GIMPLE with the first RTL.

use std::sync::Arc;

use crate::cache::ByteSize;
use crate::correlate::link_table::{LinkDirection, LinkEdge, LinkTable};
use crate::ir::Evidence;

/// The insns that expansion emitted for each statement. Statements and insns are identified by item ID.
pub struct ExpansionMap {
    table: Arc<LinkTable>,
    statements: Vec<StatementInsns>,
    insns_by_tree: Vec<Vec<usize>>,
}

#[derive(Clone, Default)]
struct StatementInsns {
    insn_ids: Vec<usize>,
    tree_index: Option<usize>,
}

impl ExpansionMap {
    /// `trees` yields the statement IDs and the insn IDs of each expression tree.
    pub(super) fn new(
        gimple_item_count: usize,
        edges: Vec<LinkEdge>,
        trees: impl Iterator<Item = (impl Iterator<Item = usize>, Vec<usize>)>,
    ) -> ExpansionMap {
        let mut statements = vec![StatementInsns::default(); gimple_item_count];
        edges.iter().for_each(|edge| statements[edge.earlier.item_id()].insn_ids.push(edge.later.item_id()));
        statements.iter_mut().for_each(|statement| statement.insn_ids.sort_unstable());
        let mut insns_by_tree = Vec::new();
        for (statement_ids, insn_ids) in trees {
            statement_ids.for_each(|statement_id| statements[statement_id].tree_index = Some(insns_by_tree.len()));
            insns_by_tree.push(insn_ids);
        }
        ExpansionMap { table: Arc::new(LinkTable::new(edges)), statements, insns_by_tree }
    }

    pub(in crate::correlate) fn table(&self) -> &Arc<LinkTable> {
        &self.table
    }

    /// Returns the insns attributed to a statement, in order. An insn can implement several statements.
    pub fn get_insns(&self, statement_id: usize) -> &[usize] {
        self.statements.get(statement_id).map_or(&[], |statement| &statement.insn_ids)
    }

    /// Returns the insns of the whole expression tree that contains a statement, in order.
    pub fn get_tree_insns(&self, statement_id: usize) -> &[usize] {
        let tree_index = self.statements.get(statement_id).and_then(|statement| statement.tree_index);
        tree_index.map_or(&[], |tree_index| &self.insns_by_tree[tree_index])
    }

    /// Returns `Recorded` only if the statement has insns and the dumps record the origin of each.
    pub fn get_evidence(&self, statement_id: usize) -> Evidence {
        self.table
            .iter_item_edges(LinkDirection::Forward, statement_id)
            .map(|edge| edge.evidence)
            .max()
            .unwrap_or(Evidence::Inferred)
    }

    /// Yields the statements that an insn is attributed to.
    pub fn get_statements(&self, insn_id: usize) -> impl Iterator<Item = usize> {
        self.table.iter_item_edges(LinkDirection::Backward, insn_id).map(|edge| edge.earlier.item_id())
    }
}

impl ByteSize for ExpansionMap {
    fn byte_size(&self) -> usize {
        let insn_count: usize = self.insns_by_tree.iter().map(Vec::len).sum();
        self.table.byte_size() + size_of_val(&self.statements[..]) + 2 * insn_count * size_of::<usize>()
    }
}
