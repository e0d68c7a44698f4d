//! Which label each jump names, at any level. Only labels and jumps are parsed.

use compact_str::CompactString;
use rustc_hash::{FxHashMap, FxHashSet};

use super::evidence::Evidence;
use crate::cache::ByteSize;
use crate::syntax::rtl::{Expr, Insn, InsnKind, Uid};
use crate::syntax::tree::{Label, StatementKind};
use crate::syntax::{FunctionDump, ItemKind, ItemSubkind, Level, edges};

/// A reference from a jump, a `switch` or a jump table to a label. Both are item IDs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Jump {
    pub from: usize,
    pub to: usize,
    /// Inferred if several labels have that name, as they may after inlining.
    pub evidence: Evidence,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum LabelKey {
    Tree(Label),
    Rtl(Uid),
    Asm(CompactString),
}

#[derive(Default)]
pub struct JumpTable {
    /// In item order, and in operand order within an item.
    jumps: Vec<Jump>,
    labels: FxHashMap<LabelKey, usize>,
    /// The items that name a label that the dump lacks.
    unresolved: FxHashSet<usize>,
}

impl JumpTable {
    pub fn build(dump: &FunctionDump) -> JumpTable {
        let (mut table, mut duplicates) = (JumpTable::default(), FxHashSet::default());
        for item_id in dump.iter_item_ids(ItemKind::Label) {
            if let Some(key) = read_label(dump, item_id)
                && table.labels.insert(key, item_id).is_some()
            {
                duplicates.insert(item_id);
            }
        }
        for from in 0..dump.items.len() {
            table.add_block_alias(dump, from);
            for key in collect_targets(dump, from) {
                match table.labels.get(&key) {
                    Some(&to) => {
                        table.jumps.push(Jump { from, to, evidence: Evidence::recorded_if(!duplicates.contains(&to)) })
                    }
                    None => drop(table.unresolved.insert(from)),
                }
            }
        }
        table
    }

    fn add_block_alias(&mut self, dump: &FunctionDump, item_id: usize) {
        if dump.items[item_id].subkind == ItemSubkind::Goto
            && let Some((number, name)) = edges::parse_block_alias(dump.get_text(item_id))
            && let Some(label) = self.find_label(&Label::parse(name))
        {
            self.labels.entry(LabelKey::Tree(Label::Block(number))).or_insert(label);
        }
    }

    pub fn jumps(&self) -> &[Jump] {
        &self.jumps
    }

    pub fn get_jumps_from(&self, item_id: usize) -> &[Jump] {
        let rest = &self.jumps[self.jumps.partition_point(|jump| jump.from < item_id)..];
        &rest[..rest.partition_point(|jump| jump.from == item_id)]
    }

    pub fn has_unresolved_target(&self, item_id: usize) -> bool {
        self.unresolved.contains(&item_id)
    }

    /// The item that defines a GENERIC or GIMPLE label.
    pub fn find_label(&self, label: &Label) -> Option<usize> {
        self.labels.get(&LabelKey::Tree(label.clone())).copied()
    }

    /// The item of the `code_label` that has `uid`.
    pub fn find_code_label(&self, uid: Uid) -> Option<usize> {
        self.labels.get(&LabelKey::Rtl(uid)).copied()
    }

    /// Each basic block number that a label or a jump states, with the item of its label.
    pub(super) fn iter_block_numbers(&self) -> impl Iterator<Item = (u32, usize)> {
        self.labels.iter().filter_map(|(key, &item_id)| match key {
            LabelKey::Tree(Label::Block(number)) => Some((*number, item_id)),
            _ => None,
        })
    }
}

impl ByteSize for JumpTable {
    fn byte_size(&self) -> usize {
        size_of_val(&self.jumps[..]) + 64 * self.labels.len()
    }
}

fn read_label(dump: &FunctionDump, item_id: usize) -> Option<LabelKey> {
    match dump.level {
        Level::Asm => Some(LabelKey::Asm(edges::parse_asm_label(dump.get_text(item_id)).into())),
        Level::Rtl => dump.items[item_id].uid.map(LabelKey::Rtl),
        _ if let Some(number) = dump.get_block_number(item_id) => Some(LabelKey::Tree(Label::Block(number))),
        Level::Generic | Level::Gimple => match &dump.get_statement(item_id)?.kind {
            StatementKind::Label(label) => Some(LabelKey::Tree(label.clone())),
            _ => None,
        },
    }
}

fn collect_targets(dump: &FunctionDump, item_id: usize) -> Vec<LabelKey> {
    use ItemSubkind::*;
    let item = &dump.items[item_id];
    match (dump.level, item.subkind) {
        (Level::Asm, _) if item.kind == ItemKind::Code => {
            edges::iter_asm_label_operands(dump.get_text(item_id)).map(|name| LabelKey::Asm(name.into())).collect()
        }
        // An insn with delay slots is a `sequence` that holds the jump.
        (Level::Rtl, subkind) if matches!(subkind, JumpInsn | JumpTable) || dump.is_sequence(item_id) => {
            let jump = dump
                .get_insn(item_id)
                .map(Insn::get_branch)
                .filter(|insn| matches!(insn.kind, InsnKind::JumpInsn | InsnKind::JumpTableData));
            let expressions = jump.into_iter().flat_map(|insn| &insn.pattern).flat_map(Expr::walk);
            expressions.filter_map(Expr::as_label_ref).map(LabelKey::Rtl).collect()
        }
        (Level::Gimple, Goto) if let Some(number) = edges::parse_goto_block(dump.get_text(item_id)) => {
            vec![LabelKey::Tree(Label::Block(number))]
        }
        // In a dump with basic blocks, the gotos of a condition are items of their own.
        (Level::Gimple, If) if dump.get_text(item_id).ends_with(')') => Vec::new(),
        (Level::Generic | Level::Gimple, If | Goto | Switch | InlineAsm) => {
            let labels = match dump.get_statement(item_id).map(|statement| &statement.kind) {
                Some(StatementKind::Goto(label)) => vec![label],
                Some(StatementKind::If { then_label, else_label, .. }) => then_label.iter().chain(else_label).collect(),
                Some(StatementKind::Switch { cases, .. }) => cases.iter().map(|case| &case.label).collect(),
                Some(StatementKind::Asm(asm)) => asm.labels.iter().collect(),
                _ => Vec::new(),
            };
            labels.into_iter().cloned().map(LabelKey::Tree).collect()
        }
        _ => Vec::new(),
    }
}
