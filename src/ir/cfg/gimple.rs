//! Recovering the graph of a GIMPLE function.
//!
//! A plain dump prints every edge except those that leave a call: it shows neither that the call may throw, nor that
//! it never returns.

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{BasicBlock, BlockId, ControlFlowGraph, EdgeKind};
use super::recorded::{index_blocks_by_number, read_recorded_graph};
use crate::ir::jumps::JumpTable;
use crate::syntax::edges::parse_goto_block;
use crate::syntax::tree::{Label, Node, NodeKind, StatementKind};
use crate::syntax::{FunctionDump, ItemKind, ItemSubkind};

/// Standard functions that do not return, without any `__builtin_` prefix.
const NORETURN_FUNCTIONS: [&str; 10] = [
    "abort",
    "exit",
    "_exit",
    "_Exit",
    "trap",
    "unreachable",
    "longjmp",
    "__assert_fail",
    "__cxa_throw",
    "__cxa_rethrow",
];

pub fn build_gimple_cfg(dump: &FunctionDump, jumps: &JumpTable) -> ControlFlowGraph {
    let numbers: FxHashMap<usize, u32> =
        jumps.iter_block_numbers().map(|(number, item_id)| (item_id, number)).collect();
    let has_cfg = !numbers.is_empty();
    let mut builder = Builder { dump, jumps, graph: ControlFlowGraph::new(split_blocks(dump, &numbers, has_cfg)) };
    let call_blocks: Vec<BlockId> =
        builder.graph.block_ids().filter(|&block| builder.add_explicit_edges(block)).collect();
    call_blocks.into_iter().for_each(|block| builder.add_edge_after_call(block));
    builder.add_hidden_edges();

    let classify_new_edge = |source, target, _: &[BlockId]| match builder.find_terminator(source) {
        Some(item_id) if dump.items[item_id].subkind == ItemSubkind::ComputedGoto => EdgeKind::Case,
        _ if builder.graph.find_next_block(source) == Some(target)
            && builder.iter_gotos(source).next().is_none()
            && !builder.has_named_label(target) =>
        {
            EdgeKind::Fallthrough
        }
        _ => EdgeKind::Abnormal,
    };
    if let Some(recorded) = read_recorded_graph(dump, &builder.graph, classify_new_edge) {
        return recorded;
    }
    // Before the `cfg` pass, `try` and `finally` transfer control too.
    if !has_cfg || !dump.diagnostics.is_empty() {
        builder.graph.block_ids().for_each(|block| builder.graph.mark_inferred(block));
    }
    builder.graph
}

fn split_blocks(dump: &FunctionDump, numbers: &FxHashMap<usize, u32>, has_cfg: bool) -> Vec<BasicBlock> {
    use ItemSubkind::{ComputedGoto, ExceptionTransfer, Goto, If, Phi, Return, Switch};
    let mut blocks: Vec<BasicBlock> = Vec::new();
    // Whether the current block has only labels and PHIs so far, and whether it has ended in a jump.
    let (mut is_in_header, mut has_ended) = (false, true);
    for (item_id, item) in dump.items.iter().enumerate() {
        let is_header = item.kind == ItemKind::Label || item.subkind == Phi;
        if is_header || item.kind == ItemKind::Code {
            // GCC 5 prints no number for a block that has a label, and a blank line before every block.
            let follows_empty_block = || {
                let previous = &dump.items[item_id - 1];
                previous.kind == ItemKind::Label && item.line > previous.line + 1
            };
            if has_ended
                || item.subkind == ItemSubkind::BasicBlock
                || is_header && (!is_in_header || follows_empty_block())
            {
                blocks.push(BasicBlock::new(None, item_id..item_id));
            }
            is_in_header = is_header;
            has_ended =
                !has_cfg && matches!(item.subkind, If | Goto | ComputedGoto | Switch | Return | ExceptionTransfer);
        }
        if let Some(block) = blocks.last_mut() {
            block.item_ids.end = item_id + 1;
            block.number = block.number.or(numbers.get(&item_id).copied());
        }
    }
    if has_cfg {
        number_remaining_blocks(&mut blocks);
    }
    blocks
}

/// Numbers a run of unnumbered blocks if its length equals the gap between the numbers around it.
fn number_remaining_blocks(blocks: &mut [BasicBlock]) {
    let mut previous_number = 1;
    for run in blocks.split_inclusive_mut(|block| block.number.is_some()) {
        let (last_number, length) = (run.last().and_then(|block| block.number), run.len() as u32);
        if last_number.is_none_or(|number| number.checked_sub(previous_number) == Some(length)) {
            run.iter_mut().zip(1..).for_each(|(block, distance)| block.number = previous_number.checked_add(distance));
        }
        previous_number = last_number.unwrap_or_default();
    }
}

struct Builder<'d> {
    dump: &'d FunctionDump,
    jumps: &'d JumpTable,
    graph: ControlFlowGraph,
}

impl<'d> Builder<'d> {
    /// The statements of `block`, last first.
    fn iter_statements_backward(&self, block: BlockId) -> impl Iterator<Item = usize> + use<'d> {
        let items = &self.dump.items;
        let is_statement = |&item_id: &usize| {
            items[item_id].kind == ItemKind::Code || items[item_id].subkind == ItemSubkind::Directive
        };
        self.graph[block].item_ids.clone().rev().filter(is_statement)
    }

    /// GCC prints the edges of a block as `goto`s after its last statement. Yields them last first.
    fn iter_gotos(&self, block: BlockId) -> impl Iterator<Item = usize> + use<'d> {
        let items = &self.dump.items;
        self.iter_statements_backward(block).take_while(|&item_id| items[item_id].subkind == ItemSubkind::Goto)
    }

    /// The last statement before the `goto`s.
    fn find_terminator(&self, block: BlockId) -> Option<usize> {
        self.iter_statements_backward(block).find(|&item_id| self.dump.items[item_id].subkind != ItemSubkind::Goto)
    }

    /// The callee, if `block` ends in a call whose result is unused. A call that has a result returns.
    fn find_final_callee(&self, block: BlockId) -> Option<&'d Node> {
        match &self.dump.get_statement(self.find_terminator(block)?)?.kind {
            StatementKind::Expression(call) if call.kind == NodeKind::Call => call.operands.first(),
            _ => None,
        }
    }

    fn iter_statement_kinds(
        &self,
        block: BlockId,
        is_selected: fn(ItemKind, ItemSubkind) -> bool,
    ) -> impl Iterator<Item = (usize, &'d StatementKind)> + use<'d> {
        let dump = self.dump;
        let item_ids = self.graph[block]
            .item_ids
            .clone()
            .filter(move |&item_id| is_selected(dump.items[item_id].kind, dump.items[item_id].subkind));
        item_ids.filter_map(move |item_id| Some((item_id, &dump.get_statement(item_id)?.kind)))
    }

    fn iter_named_labels(&self, block: BlockId) -> impl Iterator<Item = usize> + use<'d> {
        let labels = self
            .iter_statement_kinds(block, |kind, subkind| kind == ItemKind::Label && subkind != ItemSubkind::BasicBlock);
        labels.filter(|(_, kind)| matches!(kind, StatementKind::Label(Label::Name(_)))).map(|(item_id, _)| item_id)
    }

    fn has_named_label(&self, block: BlockId) -> bool {
        self.iter_named_labels(block).next().is_some()
    }

    /// The numbers of the predecessors of `block`, if it has a PHI that lists them.
    fn find_phi_sources(&self, block: BlockId) -> Option<Vec<u32>> {
        self.iter_statement_kinds(block, |_, subkind| subkind == ItemSubkind::Phi).find_map(|(_, kind)| match kind {
            StatementKind::Phi { arguments, .. } => {
                Some(arguments.iter().map(|argument| argument.from_block).collect())
            }
            _ => None,
        })
    }

    /// Returns true, and adds no edge, if `block` ends in a call that may not return.
    fn add_explicit_edges(&mut self, block: BlockId) -> bool {
        use ItemSubkind::*;
        let terminator = self.find_terminator(block);
        let subkind = terminator.map_or(Other, |item_id| self.dump.items[item_id].subkind);
        let mut jump_items: Vec<usize> = self.iter_gotos(block).collect();
        let has_goto = !jump_items.is_empty();
        jump_items.extend(terminator);
        let jump_table = self.jumps;
        let jumps = jump_items.iter().rev().flat_map(|&item_id| jump_table.get_jumps_from(item_id));
        for (index, jump) in jumps.enumerate() {
            let kind = match (subkind, index) {
                (If, 0) => EdgeKind::True,
                (If, _) => EdgeKind::False,
                (Switch, _) => EdgeKind::Case,
                _ => EdgeKind::Jump,
            };
            self.graph.add_jump(block, jump, kind);
        }
        let is_valid = |item_id| {
            parse_goto_block(self.dump.get_text(item_id)).is_some() || self.dump.get_statement(item_id).is_some()
        };
        let is_unclear = |&item_id: &usize| jump_table.has_unresolved_target(item_id) || !is_valid(item_id);
        if matches!(subkind, ComputedGoto | ExceptionTransfer | Directive) || jump_items.iter().any(is_unclear) {
            self.graph.mark_inferred(block);
        }
        let is_resx = || {
            matches!(
                terminator.and_then(|item_id| Some(&self.dump.get_statement(item_id)?.kind)),
                Some(StatementKind::Resx(_))
            )
        };
        match subkind {
            Return => self.graph.add_edge(block, BlockId::EXIT, EdgeKind::Jump),
            If | Switch | ComputedGoto => {}
            _ if has_goto || is_resx() => {}
            _ if self.find_final_callee(block).is_some() => return true,
            _ => match self.graph.find_next_block(block) {
                Some(next) => self.graph.add_edge(block, next, EdgeKind::Fallthrough),
                None => self.graph.mark_inferred(block),
            },
        }
        false
    }

    fn add_edge_after_call(&mut self, block: BlockId) {
        let callee = self.find_final_callee(block).and_then(Node::as_name).unwrap_or_default();
        let is_noreturn = NORETURN_FUNCTIONS.contains(&callee.trim_prefix("__builtin_"));
        let Some(next) = self.graph.find_next_block(block) else { return };
        let falls_through = match self.find_phi_sources(next).zip(self.graph[block].number) {
            Some((sources, number)) => sources.contains(&number),
            None if is_noreturn && callee.starts_with("__builtin_") => false,
            // GCC deletes unreachable blocks.
            None if !is_noreturn && self.graph[next].predecessors.is_empty() => true,
            None => {
                self.graph.mark_inferred(block);
                !is_noreturn
            }
        };
        if falls_through {
            self.graph.add_edge(block, next, EdgeKind::Fallthrough);
        }
    }

    /// Infers the edges of exceptions and computed jumps, and marks the blocks that may have more.
    fn add_hidden_edges(&mut self) {
        let blocks_by_number = index_blocks_by_number(&self.graph);
        let case_labels: FxHashSet<usize> = self
            .jumps
            .jumps()
            .iter()
            .filter(|jump| self.dump.items[jump.from].subkind == ItemSubkind::Switch)
            .map(|jump| jump.to)
            .collect();
        // A landing pad and the target of a computed jump always have a label.
        let labeled_blocks: Vec<BlockId> = self
            .graph
            .block_ids()
            .filter(|&block| self.iter_named_labels(block).any(|label| !case_labels.contains(&label)))
            .collect();
        let mut may_hide_edges = !labeled_blocks.is_empty() || !self.graph.collect_orphans().is_empty();
        for block in self.graph.block_ids() {
            if self
                .find_terminator(block)
                .is_some_and(|item_id| self.dump.items[item_id].subkind == ItemSubkind::ComputedGoto)
            {
                labeled_blocks.iter().for_each(|&target| self.graph.add_edge(block, target, EdgeKind::Case));
            }
        }
        for block in self.graph.block_ids() {
            let known: FxHashSet<BlockId> = self.graph[block].predecessors.iter().copied().collect();
            let sources = self.find_phi_sources(block).into_iter().flatten();
            for source in sources
                .filter_map(|number| blocks_by_number.get(&number).copied())
                .filter(|source| !known.contains(source))
            {
                self.graph.add_edge(source, block, EdgeKind::Abnormal);
                self.graph.mark_inferred(source);
                may_hide_edges = true;
            }
        }
        for block in self.graph.block_ids().filter(|_| may_hide_edges) {
            // Under `-fnon-call-exceptions` any assignment may throw.
            let terminator = self.find_terminator(block).map(|item_id| self.dump.items[item_id].subkind);
            if matches!(terminator, Some(ItemSubkind::Other | ItemSubkind::InlineAsm)) {
                self.graph.mark_inferred(block);
            }
        }
    }
}
