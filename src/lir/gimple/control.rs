//! The edges of a function: where each jump lands, and the PHIs and cleanups on its way.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::context::Context;
use super::destination::trace_assignment;
use super::emitter::Emitter;
use super::expression::evaluate;
use super::operator::coerce_value;
use super::rvalue::{Lowered, Unsupported};
use super::storage::Storage;
use crate::ir::ControlFlowGraph;
use crate::lir::function::{BlockId, SwitchCase, Terminator};
use crate::lir::instruction::Operand;
use crate::syntax::scopes::TryRegion;
use crate::syntax::tree::StatementKind;
use crate::syntax::{ItemKind, ItemSubkind};

const SELECTOR_WIDTH: u32 = 32;

/// The handler of a `try` statement. It is lowered once, and a selector tells it where to continue.
struct Cleanup {
    region: TryRegion,
    entry: BlockId,
    selector: Operand,
    continuations: Vec<BlockId>,
    /// What follows the statement.
    after: BlockId,
}

impl Cleanup {
    /// Returns a block that runs the handler and then goes to `continuation`.
    fn add_exit(&mut self, emitter: &mut Emitter, continuation: BlockId) -> BlockId {
        if !self.region.is_finally {
            return continuation;
        }
        let index = emitter.constant(self.continuations.len() as u128, SELECTOR_WIDTH);
        self.continuations.push(continuation);
        emitter.emit_in_new_block(|emitter| {
            emitter.assign(self.selector, index);
            emitter.terminate(Terminator::Jump(self.entry));
        })
    }
}

pub struct Edges<'b> {
    /// `None` before the `cfg` pass, when each label starts a block.
    cfg: Option<&'b ControlFlowGraph>,
    /// By the item that starts each.
    blocks: FxHashMap<usize, BlockId>,
    /// GCC's number for the block that is being lowered.
    pub source_number: Option<u32>,
    /// The `try` statements that enclose the current item, in their body or their handler, outermost first.
    cleanups: Vec<Cleanup>,
}

impl<'b> Edges<'b> {
    pub fn new(cfg: Option<&'b ControlFlowGraph>) -> Edges<'b> {
        // GCC numbers the entry block 0.
        Edges { cfg, blocks: FxHashMap::default(), source_number: Some(0), cleanups: Vec::new() }
    }

    /// The items of the block that has the label `label`, or without a graph only that label.
    fn find_items(&self, label: usize) -> Range<usize> {
        let block = self.cfg.and_then(|cfg| Some(&cfg[cfg.find_block(label)?]));
        block.map_or(label..label + 1, |block| block.item_ids.clone())
    }

    pub fn get_block(&mut self, emitter: &mut Emitter, label: usize) -> BlockId {
        *self.blocks.entry(self.find_items(label).start).or_insert_with(|| emitter.add_block())
    }

    /// Ends the current block with a jump to the item `label`.
    pub fn jump_to(&mut self, context: &mut Context, label: usize) {
        let (phis, item_id) = (self.list_phis(context, label), context.item_id);
        if let Err(Unsupported(subject)) = self.assign_phis(context, &phis) {
            context.emitter.unsupported(subject);
        }
        context.set_item(item_id);
        let block = self.get_block(&mut context.emitter, label);
        let first = self.leave_regions(context, Some(label), block);
        context.emitter.terminate(Terminator::Jump(first));
    }

    /// Returns a block to branch to in order to reach the item `label`.
    pub fn split_edge(&mut self, context: &mut Context, label: usize) -> BlockId {
        if self.list_phis(context, label).is_empty() {
            let block = self.get_block(&mut context.emitter, label);
            return self.leave_regions(context, Some(label), block);
        }
        let (source, edge) = (context.emitter.current_block(), context.emitter.add_block());
        context.emitter.switch_to_block(edge);
        self.jump_to(context, label);
        context.emitter.switch_to_block(source);
        edge
    }

    /// Returns a block that runs the cleanups between the current item and `label`, or all of them for a return, and
    /// then goes to `destination`.
    pub fn leave_regions(&mut self, context: &mut Context, label: Option<usize>, destination: BlockId) -> BlockId {
        let item_id = context.item_id;
        let is_left = |cleanup: &&mut Cleanup| {
            cleanup.region.body.contains(&item_id) && label.is_none_or(|label| !cleanup.region.body.contains(&label))
        };
        let left = self.cleanups.iter_mut().filter(is_left);
        left.fold(destination, |continuation, cleanup| cleanup.add_exit(&mut context.emitter, continuation))
    }

    pub fn has_cleanups(&self) -> bool {
        !self.cleanups.is_empty()
    }

    pub fn enter_region(&mut self, emitter: &mut Emitter, region: TryRegion) {
        let (entry, after, selector) = (emitter.add_block(), emitter.add_block(), emitter.add_variable(SELECTOR_WIDTH));
        self.cleanups.push(Cleanup { region, entry, selector, continuations: Vec::new(), after });
    }

    /// Connects the innermost `try` statement if its body or its handler ends at `item_id`.
    pub fn close_region(&mut self, emitter: &mut Emitter, item_id: usize) {
        if let Some(cleanup) = self.cleanups.last_mut().filter(|cleanup| cleanup.region.body.end == item_id) {
            let exit = cleanup.add_exit(emitter, cleanup.after);
            emitter.terminate(Terminator::Jump(exit));
            emitter.switch_to_block(cleanup.entry);
        } else if let Some(cleanup) = self.cleanups.pop_if(|cleanup| cleanup.region.handler.end == item_id) {
            emitter.terminate(match cleanup.continuations.split_last() {
                None => Terminator::Unreachable,
                Some((&only, [])) => Terminator::Jump(only),
                Some((&default, others)) => {
                    let cases =
                        others.iter().zip(0..).map(|(&target, index)| SwitchCase { low: index, high: index, target });
                    Terminator::Switch { value: cleanup.selector, cases: cases.collect(), default }
                }
            });
            emitter.switch_to_block(cleanup.after);
        }
    }

    fn list_phis(&self, context: &Context, label: usize) -> Vec<usize> {
        let items = &context.body.dump().items;
        let code = self.find_items(label).filter(|&item_id| items[item_id].kind == ItemKind::Code);
        code.take_while(|&item_id| items[item_id].subkind == ItemSubkind::Phi).collect()
    }

    fn assign_phis(&self, context: &mut Context, phis: &[usize]) -> Lowered<()> {
        let (dump, mut copies) = (context.body.dump(), Vec::new());
        for &item_id in phis {
            context.set_item(item_id);
            let Some(StatementKind::Phi { result, arguments }) = dump.get_statement(item_id).map(|it| &it.kind) else {
                return Err(Unsupported::new("a PHI that does not parse"));
            };
            let argument = arguments.iter().find(|argument| Some(argument.from_block) == self.source_number);
            let argument = argument.ok_or_else(|| Unsupported::new("a PHI that has no argument for this edge"))?;
            let name = result.as_symbol().ok_or_else(|| Unsupported::new("a PHI whose result is not a name"))?;
            if let Some(ty) = context.types.find_symbol_type(name) {
                context.accept_value_type(&ty, name);
            }
            let Storage::Registers(registers) = context.get_storage(name)? else {
                return Err(context.describe_untyped_name(name));
            };
            let value = evaluate(context, &argument.value, Some(registers.ty))?;
            let value = coerce_value(&mut context.emitter, value, registers.ty)?;
            trace_assignment(context, result, &value);
            copies.extend(registers.lanes.into_iter().zip(value.lanes));
        }
        context.emitter.assign_in_parallel(&mut copies);
        Ok(())
    }
}
