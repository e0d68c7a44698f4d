//! Removes the rows that say nothing new: repeated declarations, GIMPLE's temporaries and unused labels.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::model::Document;
use super::row::{Language, RowChange, RowContent, TextRow};
use crate::cache;
use crate::database::{Function, PassId};
use crate::ir::Program;
use crate::syntax::asm_lexer::is_local_label;
use crate::syntax::edges::parse_asm_label;
use crate::syntax::literal_pool::{LiteralPools, find_label_operands, parse_table_entry};
use crate::syntax::words::extract_declarator;
use crate::syntax::{AsmLine, FunctionDump, ItemKind, Level};

impl Document {
    /// Applies to the rows of the primary dump, and only if the display is concise.
    pub(super) fn remove_clutter(&mut self) {
        let Some((function, pass)) = self.origin.clone().filter(|_| self.display.is_concise()) else { return };
        let dump = self.dumps[0].1.clone();
        let hidden = match dump.level {
            Level::Generic => find_repeated_declarations(&dump),
            Level::Gimple if !self.display.notes => return self.fold_declarations(&dump),
            Level::Asm => self.annotate_assembly(&function, pass, &dump),
            _ => return,
        };
        self.rows.retain(|row| match row.content {
            RowContent::Item(item, _) if row.change == RowChange::Same => !hidden.contains(&(item.item_id as usize)),
            _ => true,
        });
    }

    /// Replaces each run of declarations after the signature with one row.
    fn fold_declarations(&mut self, dump: &FunctionDump) {
        let runs = std::mem::take(&mut self.rows).into_iter().chunk_by(|row| {
            let RowContent::Item(item, _) = row.content else { return false };
            item.dump_index == 0 && item.item_id > 0 && dump.items[item.item_id as usize].kind == ItemKind::Declaration
        });
        for (is_declarations, run) in &runs {
            let run = run.collect_vec();
            match (run[0].content, run[run.len() - 1].content) {
                (RowContent::Item(first, _), RowContent::Item(last, _)) if is_declarations && run.len() > 1 => {
                    self.folded_items.push((first.item_id as usize..last.item_id as usize + 1, self.rows.len()));
                    let text = format!("{}… {} declarations", dump.get_indent(first.item_id as usize), run.len());
                    self.push_text_row(TextRow::new(text, Language::Note), RowChange::Same);
                }
                _ => self.rows.extend(run),
            }
        }
    }

    /// Records the value of each literal at its uses. Returns the labels that no instruction or jump table names, and
    /// those of the literal pools.
    fn annotate_assembly(&mut self, function: &Function, pass: PassId, dump: &FunctionDump) -> FxHashSet<usize> {
        let get_operands =
            |item_id| find_label_operands(&dump.get_text(item_id)[AsmLine::parse(dump.get_text(item_id)).code]);
        let uses = (0..dump.items.len()).filter(|&item_id| dump.items[item_id].kind != ItemKind::Label);
        let uses = uses.flat_map(|item_id| get_operands(item_id).into_iter().map(move |operand| (operand, item_id)));
        let (code_uses, data_uses): (Vec<_>, Vec<_>) =
            uses.sorted().partition(|(_, id)| dump.items[*id].kind == ItemKind::Code);
        let pools = if code_uses.is_empty() { Arc::default() } else { get_literal_pools(function, pass) };
        for &((label, start), item_id) in code_uses.iter().filter(|((label, _), _)| pools.has_label(label)) {
            // An entry of a pool ends where the next one that is used starts.
            let next_use = code_uses.get(code_uses.partition_point(|&(operand, _)| operand <= (label, start)));
            let end = next_use.filter(|((other, _), _)| *other == label).map_or(u64::MAX, |&((_, offset), _)| offset);
            let value = pools.format_value(label, start, end, Program::get(function.unit()).target().big_endian);
            self.operand_values.extend(value.map(|value| (item_id, value)));
        }
        let tables: FxHashMap<usize, String> =
            dump.iter_item_ids(ItemKind::Label).filter_map(|it| Some((it, format_label_table(dump, it)?))).collect();
        // An exception table also names the bounds of the function and of its regions, such as `.LFB3`.
        let table_uses = data_uses.iter().filter(|((label, _), _)| is_block_label(label));
        let used: FxHashSet<&str> = code_uses.iter().chain(table_uses).map(|&((label, _), _)| label).collect();
        let is_hidden = |&item_id: &usize| {
            let label = parse_asm_label(dump.get_text(item_id));
            !self.display.notes && is_local_label(label) && (!used.contains(label) || pools.has_label(label))
        };
        let hidden =
            dump.iter_item_ids(ItemKind::Label).filter(|it| is_hidden(it) && !tables.contains_key(it)).collect();
        self.operand_values.extend(tables);
        hidden
    }
}

fn is_block_label(label: &str) -> bool {
    label.trim_start_matches(['.', '$', 'L']).starts_with(|it: char| it.is_ascii_digit())
}

/// Lists the entries of the jump table that follows the label `label_id`, whose directives are hidden.
fn format_label_table(dump: &FunctionDump, label_id: usize) -> Option<String> {
    let entries = (label_id + 1..dump.items.len()).map_while(|item_id| parse_table_entry(dump.get_text(item_id)));
    let labels = entries.take_while(|label| is_block_label(label)).join(", ");
    (is_block_label(parse_asm_label(dump.get_text(label_id))) && !labels.is_empty())
        .then(|| format!("table of {labels}"))
}

fn get_literal_pools(function: &Function, pass: PassId) -> Arc<LiteralPools> {
    cache::get_or_insert_with(function.unit().to_cache_key(pass), || {
        let text = function.unit().read_file(pass);
        text.map_or_default(|text| LiteralPools::parse(&text))
    })
}

/// Finds the declarations at the start of a block that GENERIC prints again where they execute.
fn find_repeated_declarations(dump: &FunctionDump) -> FxHashSet<usize> {
    let (mut pending, mut repeated) = (FxHashMap::default(), FxHashSet::default());
    for (item_id, item) in dump.items.iter().enumerate() {
        match item.kind {
            ItemKind::Declaration => drop(pending.insert(extract_declarator(dump.get_text(item_id)), item_id)),
            ItemKind::Code if !pending.is_empty() => {
                repeated.extend(pending.remove(extract_declarator(dump.get_text(item_id))))
            }
            _ => {}
        }
    }
    repeated
}
