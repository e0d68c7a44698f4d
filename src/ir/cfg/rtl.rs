//! Recovering the graph of an RTL function.
//!
//! In cfglayout mode, which lasts for about 26 passes, the insn chain has no unconditional jumps, barriers or jump
//! tables. A plain dump then omits edges, which are inferred from the function's first RTL dump.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::graph::{BasicBlock, BlockId, ControlFlowGraph, EdgeKind};
use super::recorded::{index_blocks_by_number, read_recorded_graph};
use crate::ir::jumps::JumpTable;
use crate::syntax::rtl::{Code, Expr, Insn, InsnKind, JumpLabel, RegNoteKind, Uid};
use crate::syntax::{FunctionDump, ItemKind, ItemSubkind, edges};

/// Facts from the `expand` dump about the edges that a cfglayout dump omits.
pub struct LayoutContext {
    /// Whether this GCC prints a hint for each fall-through edge to another block than the next.
    prints_hints: bool,
    /// Whether a block may end without a successor and without saying so, as after `__builtin_unreachable`.
    may_have_dead_ends: bool,
    falls_through_to_exit: bool,
    /// The labels in each jump table, by the table's own label.
    jump_tables: FxHashMap<Uid, Vec<Uid>>,
    expansion: Option<(Arc<FunctionDump>, Arc<ControlFlowGraph>)>,
}

impl LayoutContext {
    /// `pass_number` is that of `expand`, whose dump is `dump`.
    pub fn from_expansion(
        pass_number: u32,
        dump: &Arc<FunctionDump>,
        jumps: &JumpTable,
        graph: &Arc<ControlFlowGraph>,
    ) -> LayoutContext {
        /// A dump names no compiler, but each release has more tree passes.
        const EXPAND_NUMBER_IN_GCC_11: u32 = 244;
        let is_dead_end = |block: BlockId| {
            graph[block].successors.is_empty()
                && !find_last_insn(dump, &graph[block]).is_some_and(|(_, insn)| prevents_fallthrough(insn))
        };
        let tables = (1..dump.items.len()).filter(|&item_id| dump.items[item_id].subkind == ItemSubkind::JumpTable);
        let read_table = |item_id: usize| {
            let labels = jumps.get_jumps_from(item_id).iter().filter_map(|jump| dump.items[jump.to].uid);
            Some((dump.items[item_id - 1].uid?, labels.collect()))
        };
        LayoutContext {
            prints_hints: pass_number >= EXPAND_NUMBER_IN_GCC_11,
            may_have_dead_ends: graph.block_ids().any(is_dead_end),
            falls_through_to_exit: graph
                .block_ids()
                .any(|block| graph[block].find_successor(EdgeKind::Fallthrough) == Some(BlockId::EXIT)),
            jump_tables: tables.filter_map(read_table).collect(),
            expansion: Some((dump.clone(), graph.clone())),
        }
    }
}

impl Default for LayoutContext {
    fn default() -> LayoutContext {
        LayoutContext {
            prints_hints: false,
            may_have_dead_ends: true,
            falls_through_to_exit: false,
            jump_tables: FxHashMap::default(),
            expansion: None,
        }
    }
}

/// In every other mode, the chain starts with a deleted note.
pub fn is_cfglayout(dump: &FunctionDump) -> bool {
    dump.items.first().is_some_and(|first| first.subkind == ItemSubkind::BasicBlock)
        && dump.items.iter().all(|item| item.subkind != ItemSubkind::Barrier)
}

/// `layout` is `Some` for a dump in cfglayout mode.
pub fn build_rtl_cfg(dump: &FunctionDump, jumps: &JumpTable, layout: Option<&LayoutContext>) -> ControlFlowGraph {
    let graph = ControlFlowGraph::new(split_blocks(dump));
    let mut builder = Builder { dump, jumps, layout, blocks_by_number: index_blocks_by_number(&graph), graph };
    let indirect_jumps: Vec<BlockId> =
        builder.graph.block_ids().filter(|&block| builder.add_explicit_edges(block)).collect();
    builder.add_hidden_edges(&indirect_jumps);
    let classify_new_edge = |source, target, targets: &[BlockId]| builder.classify_new_edge(source, target, targets);
    read_recorded_graph(dump, &builder.graph, classify_new_edge).unwrap_or(builder.graph)
}

/// After the graph is freed, block notes no longer bound blocks, so labels and jumps bound them too.
fn split_blocks(dump: &FunctionDump) -> Vec<BasicBlock> {
    let mut blocks: Vec<BasicBlock> = Vec::new();
    let (mut is_open, mut has_only_labels) = (false, false);
    for (item_id, item) in dump.items.iter().enumerate() {
        let is_label = item.kind == ItemKind::Label;
        let is_table_label =
            is_label && dump.items.get(item_id + 1).is_some_and(|next| next.subkind == ItemSubkind::JumpTable);
        if is_table_label || matches!(item.subkind, ItemSubkind::Barrier | ItemSubkind::JumpTable) {
            (is_open, has_only_labels) = (false, false);
            continue;
        }
        let is_block_note = item.subkind == ItemSubkind::BasicBlock;
        if (is_label || is_block_note) && !has_only_labels || item.kind == ItemKind::Code && !is_open {
            blocks.push(BasicBlock::new(None, item_id..item_id));
            is_open = true;
        }
        let Some(block) = blocks.last_mut().filter(|_| is_open) else { continue };
        block.item_ids.end = item_id + 1;
        if is_block_note {
            block.number = dump.get_block_number(item_id);
        }
        has_only_labels = is_label;
        let has_delay_slots = || {
            dump.is_sequence(item_id)
                && dump.get_insn(item_id).is_some_and(|insn| insn.get_branch().kind == InsnKind::JumpInsn)
        };
        is_open = item.subkind != ItemSubkind::JumpInsn && !has_delay_slots();
    }
    blocks
}

fn find_last_item(dump: &FunctionDump, block: &BasicBlock) -> Option<usize> {
    block.item_ids.clone().rfind(|&item_id| dump.items[item_id].kind == ItemKind::Code)
}

fn find_last_insn<'d>(dump: &'d FunctionDump, block: &BasicBlock) -> Option<(usize, &'d Insn)> {
    let item_id = find_last_item(dump, block)?;
    Some((item_id, dump.get_insn(item_id)?.get_branch()))
}

fn iter_pattern(insn: &Insn) -> impl Iterator<Item = &Expr> {
    insn.pattern.iter().flat_map(Expr::walk)
}

fn is_conditional(insn: &Insn) -> bool {
    let has_pc_arm =
        |expr: &Expr| expr.code == Code::IfThenElse && expr.operands.iter().any(|arm| arm.code == Code::Pc);
    iter_pattern(insn).any(|expr| matches!(expr.code, Code::CondExec | Code::AsmOperands) || has_pc_arm(expr))
}

/// Whether control never reaches the insn after `insn`.
fn prevents_fallthrough(insn: &Insn) -> bool {
    let is_trap = |expr: &Expr| {
        expr.code == Code::TrapIf
            && expr.operands.first().and_then(Expr::as_int).is_some_and(|condition| condition != 0)
    };
    let transfers =
        insn.kind == InsnKind::JumpInsn || insn.is_sibling_call() || insn.find_note(RegNoteKind::Noreturn).is_some();
    (transfers || iter_pattern(insn).any(is_trap)) && !is_conditional(insn)
}

/// A positive region number names a landing pad in this function.
fn has_landing_pad(insn: &Insn) -> bool {
    insn.find_note(RegNoteKind::EhRegion)
        .and_then(|note| note.value.as_ref()?.as_int())
        .is_some_and(|region| region > 0)
}

struct Builder<'d> {
    dump: &'d FunctionDump,
    jumps: &'d JumpTable,
    layout: Option<&'d LayoutContext>,
    blocks_by_number: FxHashMap<u32, BlockId>,
    graph: ControlFlowGraph,
}

impl Builder<'_> {
    /// Returns whether `block` ends in a jump whose targets the dump does not list.
    fn add_explicit_edges(&mut self, block: BlockId) -> bool {
        let last = find_last_insn(self.dump, &self.graph[block]);
        let is_unparsed = last.is_none() && find_last_item(self.dump, &self.graph[block]).is_some();
        let is_indirect = last.is_some_and(|(item_id, insn)| {
            insn.kind == InsnKind::JumpInsn && !self.add_jump_edges(block, item_id, insn)
        });
        if last.is_some_and(|(_, insn)| insn.is_sibling_call()) {
            self.graph.add_edge(block, BlockId::EXIT, EdgeKind::Jump);
        }
        if !last.is_some_and(|(_, insn)| prevents_fallthrough(insn)) {
            self.add_fallthrough_edge(block);
        }
        if is_unparsed
            || is_indirect
            || !self.dump.diagnostics.is_empty()
            || last.is_some_and(|(_, insn)| has_landing_pad(insn))
        {
            self.graph.mark_inferred(block);
        }
        is_indirect
    }

    /// Returns whether it found all the targets of the jump insn.
    fn add_jump_edges(&mut self, block: BlockId, item_id: usize, insn: &Insn) -> bool {
        let (dump, jumps) = (self.dump, self.jumps);
        let is_return = iter_pattern(insn).any(|expr| matches!(expr.code, Code::Return | Code::SimpleReturn))
            || matches!(insn.jump_label, Some(JumpLabel::Return | JumpLabel::SimpleReturn));
        if is_return {
            self.graph.add_edge(block, BlockId::EXIT, EdgeKind::Jump);
        }
        for jump in jumps.get_jumps_from(item_id) {
            match dump.items.get(jump.to + 1) {
                Some(table) if table.subkind == ItemSubkind::JumpTable => {
                    let cases = jumps.get_jumps_from(jump.to + 1).iter().filter(|case| case.to != jump.to);
                    cases.for_each(|case| self.graph.add_jump(block, case, EdgeKind::Case));
                }
                _ => self.graph.add_jump(block, jump, EdgeKind::Jump),
            }
        }
        // Passes may have redirected the entries of a table since expansion.
        let tables = iter_pattern(insn).filter_map(|expr| self.layout?.jump_tables.get(&expr.as_label_ref()?));
        let cases = tables.flatten().filter_map(|&uid| self.graph.find_block(jumps.find_code_label(uid)?));
        cases.collect::<Vec<_>>().into_iter().for_each(|target| self.graph.add_edge(block, target, EdgeKind::Case));
        (is_return || !jumps.get_jumps_from(item_id).is_empty()) && !jumps.has_unresolved_target(item_id)
    }

    fn find_hint(&self, block: BlockId) -> Option<BlockId> {
        let number = edges::parse_fallthrough_hint(self.dump, self.graph.get_extended_items(block))?;
        self.blocks_by_number.get(&number).copied()
    }

    fn add_fallthrough_edge(&mut self, block: BlockId) {
        let next = self.graph.find_next_block(block);
        let (target, is_certain) = match self.layout {
            _ if let Some(hint) = self.find_hint(block) => (Some(hint), true),
            None => {
                let item_ids = self.graph.get_extended_items(block).skip(self.graph[block].item_ids.len());
                let is_barrier =
                    |item_id: usize| self.dump.items.get(item_id).map(|item| item.subkind == ItemSubkind::Barrier);
                let has_barrier = item_ids.map_while(is_barrier).any(|is_barrier| is_barrier);
                // Before the epilogue, a cold landing pad may follow the block that falls through to the exit.
                let is_certain = has_barrier || !next.is_some_and(|next| self.has_preserved_label(next));
                ((!has_barrier).then(|| next.unwrap_or(BlockId::EXIT)), is_certain)
            }

            Some(layout) => {
                let ends_in_jump = find_last_insn(self.dump, &self.graph[block])
                    .is_some_and(|(_, insn)| insn.kind == InsnKind::JumpInsn);
                let has_successor = ends_in_jump || !layout.may_have_dead_ends;
                match next {
                    Some(_) => (next, layout.prints_hints && has_successor),
                    None => self.infer_last_fallthrough(block, layout, has_successor),
                }
            }
        };
        target.into_iter().for_each(|target| self.graph.add_edge(block, target, EdgeKind::Fallthrough));
        if !is_certain {
            self.graph.mark_inferred(block);
        }
    }

    /// Whether `block` ends with the `use` of the return value, which precedes the exit.
    fn uses_return_value(&self, block: BlockId) -> bool {
        let pattern = find_last_insn(self.dump, &self.graph[block]).and_then(|(_, insn)| insn.pattern.as_ref());
        pattern.is_some_and(|pattern| pattern.code == Code::Use && pattern.operands.iter().any(Expr::is_return_value))
    }

    /// No hint follows the last block. At most one block falls through to the exit.
    fn infer_last_fallthrough(
        &self,
        block: BlockId,
        layout: &LayoutContext,
        has_successor: bool,
    ) -> (Option<BlockId>, bool) {
        let uses_result = self.uses_return_value(block);
        let falls_to_exit =
            |&source: &BlockId| self.graph[source].find_successor(EdgeKind::Fallthrough) == Some(BlockId::EXIT);
        let orphans = self.graph.collect_orphans();
        let never_returns = layout.expansion.is_some() && !layout.falls_through_to_exit && !uses_result;
        if never_returns || self.graph[BlockId::EXIT].predecessors.iter().any(falls_to_exit) {
            let orphan = orphans.into_iter().find(|&orphan| !self.has_preserved_label(orphan));
            return (orphan.or_else(|| self.find_expanded_successor(block, layout)), false);
        }
        let has_all_hints = layout.prints_hints || self.graph.block_ids().count() == 1;
        (
            Some(BlockId::EXIT),
            uses_result || has_all_hints && has_successor && layout.falls_through_to_exit && orphans.is_empty(),
        )
    }

    /// Finds the only successor that the last insn of `block` had at `expand` and that no known edge leads to.
    fn find_expanded_successor(&self, block: BlockId, layout: &LayoutContext) -> Option<BlockId> {
        let (expanded_dump, expanded) = layout.expansion.as_ref()?;
        // An empty block, such as a new latch, splits an edge of its predecessor.
        let source = match (find_last_item(self.dump, &self.graph[block]), &self.graph[block].predecessors[..]) {
            (None, &[predecessor]) => predecessor,
            _ => block,
        };
        let uid = self.dump.items[find_last_item(self.dump, &self.graph[source])?].uid?;
        let origin = expanded.find_block(expanded_dump.items.iter().position(|item| item.uid == Some(uid))?)?;
        let blocks_by_uid: FxHashMap<Uid, BlockId> = (self.dump.items.iter().enumerate())
            .filter_map(|(item_id, item)| item.uid.zip(self.graph.find_block(item_id)))
            .collect();
        let find_survivor = |old: BlockId| {
            expanded[old].item_ids.clone().find_map(|it| blocks_by_uid.get(&expanded_dump.items[it].uid?).copied())
        };
        // A block that had only a jump is deleted.
        let skip_block = |&old: &BlockId| Some(expanded[old].successors.iter().exactly_one().ok()?.target);
        let targets = expanded[origin].successors.iter().filter_map(|edge| {
            std::iter::successors(Some(edge.target), skip_block).take(expanded.blocks().len()).find_map(find_survivor)
        });
        let is_known = |target: &BlockId| self.graph[source].successors.iter().any(|edge| edge.target == *target);
        targets.filter(|target| !is_known(target)).exactly_one().ok()
    }

    /// A landing pad, a label whose address is taken, and the receiver of a nonlocal `goto` are preserved labels.
    fn has_preserved_label(&self, block: BlockId) -> bool {
        let first = self.graph[block].item_ids.start;
        block != BlockId::EXIT
            && self.dump.items[first].kind == ItemKind::Label
            && self.dump.get_insn(first).is_some_and(Insn::is_preserved_label)
    }

    fn add_hidden_edges(&mut self, indirect_jumps: &[BlockId]) {
        let orphans = self.graph.collect_orphans();
        let preserved: Vec<BlockId> = self.graph.block_ids().filter(|&block| self.has_preserved_label(block)).collect();
        for &block in indirect_jumps {
            let is_computed = self.graph[block].successors.is_empty();
            let targets = orphans.iter().filter(|_| !is_computed).chain(preserved.iter().filter(|_| is_computed));
            targets.for_each(|&target| self.graph.add_edge(block, target, EdgeKind::Case));
        }
        // Any call may return to the receiver of a nonlocal `goto` or of `__builtin_longjmp`.
        for block in self.graph.block_ids().filter(|_| !preserved.is_empty()) {
            let is_call = |(_, insn): (usize, &Insn)| insn.kind == InsnKind::CallInsn;
            if find_last_insn(self.dump, &self.graph[block]).is_some_and(is_call) {
                self.graph.mark_inferred(block);
            }
        }
    }

    /// Classifies an edge that only `-blocks` shows. `targets` are all the recorded successors of `source`.
    fn classify_new_edge(&self, source: BlockId, target: BlockId, targets: &[BlockId]) -> EdgeKind {
        let last = find_last_insn(self.dump, &self.graph[source]).map(|(_, insn)| insn);
        let is_jump = last.is_some_and(|insn| insn.kind == InsnKind::JumpInsn);
        match last.is_some_and(prevents_fallthrough) {
            true if is_jump => EdgeKind::Case,
            true => EdgeKind::Abnormal,
            false if is_jump && targets.len() > 2 => EdgeKind::Case,
            false if !is_jump && targets.len() > 1 && self.has_preserved_label(target) => EdgeKind::Abnormal,
            false => EdgeKind::Fallthrough,
        }
    }
}
