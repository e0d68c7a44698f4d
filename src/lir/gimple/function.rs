//! Lowers a function's items in order, and the statements that transfer control.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::argument::lower_result;
use super::call::evaluate_pointer;
use super::context::Context;
use super::control::Edges;
use super::expression::evaluate;
use super::rvalue::{Lowered, Scalar, Unsupported};
use super::signature::get_parameters;
use super::statement::{lower_expression_statement, lower_inline_asm};
use crate::ir::{BasicBlock, Body, Evidence};
use crate::lir::function::{BlockId, Function, LoweringOptions, SwitchCase, Terminator};
use crate::lir::image::Image;
use crate::lir::operation::{BinaryOp, get_mask};
use crate::syntax::scopes::{TryRegion, find_try_regions};
use crate::syntax::tree::{self, Label, Node, StatementKind};
use crate::syntax::{ItemKind, ItemSubkind};

/// Never fails: a statement that cannot be lowered stops the run that reaches it.
pub fn lower_function(body: &Body, image: &Image, options: LoweringOptions) -> Function {
    let (dump, mut context) = (body.dump(), Context::new(body, image, options));
    let parameters = get_parameters(dump).ok_or_else(|| Unsupported::new("a function whose signature does not parse"));
    if let Err(Unsupported(subject)) =
        parameters.and_then(|all| all.iter().try_for_each(|it| context.add_parameter(it)))
    {
        context.emitter.unsupported(subject);
        return context.emitter.finish();
    }
    let cfg = dump.iter_subkind(ItemSubkind::BasicBlock).next().map(|_| &**body.cfg());
    let mut lowering = FunctionLowering { context, edges: Edges::new(cfg) };
    // The entry block receives the allocations, so no statement may follow them there.
    let first = lowering.context.emitter.add_block();
    lowering.context.emitter.terminate(Terminator::Jump(first));
    lowering.context.emitter.switch_to_block(first);
    match cfg {
        Some(cfg) => lowering.lower_blocks(&cfg.block_ids().map(|block| &cfg[block]).collect_vec()),
        None => lowering.lower_sequence(),
    }
    lowering.context.emitter.finish()
}

struct FunctionLowering<'b> {
    context: Context<'b>,
    edges: Edges<'b>,
}

impl FunctionLowering<'_> {
    fn lower_blocks(&mut self, blocks: &[&BasicBlock]) {
        let items = &self.context.body.dump().items;
        let mut falls_through = true;
        for block in blocks {
            self.start_block(block.item_ids.start, falls_through);
            self.edges.source_number = block.number;
            let mut statements = block.item_ids.clone().filter(|&item_id| {
                items[item_id].subkind == ItemSubkind::Directive
                    || items[item_id].kind == ItemKind::Code && items[item_id].subkind != ItemSubkind::Phi
            });
            // The `goto`s after a condition are part of it.
            let has_jump = statements.any(|item_id| self.lower_item(item_id));
            falls_through = !has_jump && (block.evidence == Evidence::Inferred || !block.successors.is_empty());
        }
    }

    /// Before the `cfg` pass there are labels and `try` statements instead of blocks.
    fn lower_sequence(&mut self) {
        let dump = self.context.body.dump();
        let mut regions: FxHashMap<usize, TryRegion> =
            find_try_regions(dump).into_iter().map(|it| (it.body.start, it)).collect();
        let mut is_reachable = true;
        for (item_id, item) in dump.items.iter().enumerate() {
            match item.kind {
                _ if item.kind == ItemKind::Code || item.subkind == ItemSubkind::Directive => {
                    is_reachable = !self.lower_item(item_id);
                    if !is_reachable {
                        let next = self.context.emitter.add_block();
                        self.context.emitter.switch_to_block(next);
                    }
                }
                ItemKind::Label => {
                    self.context.set_item(item_id);
                    self.start_block(item_id, std::mem::replace(&mut is_reachable, true));
                }
                ItemKind::Structure if let Some(region) = regions.remove(&item_id) => {
                    self.edges.enter_region(&mut self.context.emitter, region);
                }
                ItemKind::Structure => {
                    self.edges.close_region(&mut self.context.emitter, item_id);
                    is_reachable = true;
                }
                _ => {}
            }
        }
        self.context.emitter.terminate(Terminator::Return(None));
    }

    fn start_block(&mut self, label: usize, is_fallen_into: bool) {
        if is_fallen_into {
            self.edges.jump_to(&mut self.context, label);
        }
        let block = self.edges.get_block(&mut self.context.emitter, label);
        self.context.emitter.switch_to_block(block);
        self.context.set_item(label);
        self.context.emitter.terminate(Terminator::Unreachable);
    }

    /// Returns whether the statement has ended the current block.
    fn lower_item(&mut self, item_id: usize) -> bool {
        self.context.set_item(item_id);
        self.lower_statement(item_id).unwrap_or_else(|Unsupported(subject)| {
            self.context.emitter.unsupported(subject);
            false
        })
    }

    fn lower_statement(&mut self, item_id: usize) -> Lowered<bool> {
        let dump = self.context.body.dump();
        let statement =
            dump.get_statement(item_id).ok_or_else(|| Unsupported::new("a statement that does not parse"))?;
        match &statement.kind {
            StatementKind::Expression(node) => {
                return lower_expression_statement(&mut self.context, node).map(|()| false);
            }
            StatementKind::Asm(asm) => return lower_inline_asm(&mut self.context, asm).map(|()| false),
            StatementKind::Goto(label) => {
                let label = self.find_label(label)?;
                self.edges.jump_to(&mut self.context, label);
            }
            StatementKind::If { condition, then_label: Some(if_true), else_label: Some(if_false) } => {
                self.lower_branch(condition, [if_true, if_false])?;
            }
            StatementKind::If { condition, then_label: None, else_label: None } => {
                let following = (item_id + 1..dump.items.len()).filter(|&next| dump.items[next].kind == ItemKind::Code);
                let labels = following.take(2).filter_map(|next| match &dump.get_statement(next)?.kind {
                    StatementKind::Goto(label) => Some(label),
                    _ => None,
                });
                let labels =
                    labels.collect_array().ok_or_else(|| Unsupported::new("a condition without two targets"))?;
                self.lower_branch(condition, labels)?;
            }
            StatementKind::Switch { index, cases } => self.lower_switch(index, cases)?,
            StatementKind::ComputedGoto(address) => self.lower_computed_goto(address)?,
            StatementKind::Return(value) => self.lower_return(value.as_ref())?,
            StatementKind::Resx(_) | StatementKind::EhDispatch(_) => {
                return Err(Unsupported::new("exception handling"));
            }
            StatementKind::Directive => return Err(Unsupported::new("an OpenMP, OpenACC or transaction directive")),
            StatementKind::Declaration(_) | StatementKind::Other => return Ok(false),
            _ => return Err(Unsupported::new("a statement that is not GIMPLE")),
        }
        Ok(true)
    }

    fn find_label(&self, label: &Label) -> Lowered<usize> {
        let jumps = self.context.body.jumps();
        let is_unique = |&item_id: &usize| {
            let mut own_jumps = jumps.get_jumps_from(self.context.item_id).iter();
            matches!(label, Label::Block(_))
                || own_jumps.all(|jump| jump.to != item_id || jump.evidence == Evidence::Recorded)
        };
        jumps
            .find_label(label)
            .filter(is_unique)
            .ok_or_else(|| Unsupported::new(format_args!("a jump to `{label}`, which is missing or ambiguous,")))
    }

    fn lower_branch(&mut self, condition: &Node, labels: [&Label; 2]) -> Lowered<()> {
        let labels = [self.find_label(labels[0])?, self.find_label(labels[1])?];
        let value = evaluate(&mut self.context, condition, Some(Scalar::BOOL.into()))?.to_scalar()?;
        let condition = self.context.emitter.test_nonzero(value);
        let [if_true, if_false] = labels.map(|label| self.edges.split_edge(&mut self.context, label));
        self.context.emitter.terminate(Terminator::Branch { condition, if_true, if_false });
        Ok(())
    }

    fn lower_switch(&mut self, index: &Node, cases: &[tree::SwitchCase]) -> Lowered<()> {
        let index = evaluate(&mut self.context, index, None)?;
        let (value, mask) = (index.to_scalar()?, get_mask(index.ty.element.width()));
        let (mut targets, mut ranges, mut default) = (FxHashMap::<&Label, BlockId>::default(), Vec::new(), None);
        for case in cases {
            let target = match targets.get(&case.label) {
                Some(&target) => target,
                None => {
                    let label = self.find_label(&case.label)?;
                    *targets.entry(&case.label).or_insert(self.edges.split_edge(&mut self.context, label))
                }
            };
            match case.range.map(|(low, high)| (low as u128 & mask, high as u128 & mask)) {
                None => default = Some(target),
                Some((low, high)) if low <= high => ranges.push(SwitchCase { low, high, target }),
                // A signed range that includes -1 and 0 is two unsigned ones.
                Some((low, high)) => {
                    ranges.extend([SwitchCase { low, high: mask, target }, SwitchCase { low: 0, high, target }])
                }
            }
        }
        ranges.sort_by_key(|case| case.low);
        let default = default.ok_or_else(|| Unsupported::new("a `switch` without a default"))?;
        self.context.emitter.terminate(Terminator::Switch { value, cases: ranges.into(), default });
        Ok(())
    }

    fn lower_computed_goto(&mut self, address: &Node) -> Lowered<()> {
        let (body, address) = (self.context.body, evaluate_pointer(&mut self.context, address)?);
        for item_id in body.dump().iter_item_ids(ItemKind::Label) {
            let statement = body
                .dump()
                .get_statement(item_id)
                .filter(|_| body.dump().items[item_id].subkind != ItemSubkind::BasicBlock);
            let Some(StatementKind::Label(Label::Name(name))) = statement.map(|it| &it.kind) else { continue };
            let Ok(label_address) = self.context.globals.get_label_address(&mut self.context.emitter, name) else {
                continue;
            };
            let condition = self.context.emitter.binary(BinaryOp::Equal, address, label_address);
            let (if_true, if_false) =
                (self.edges.split_edge(&mut self.context, item_id), self.context.emitter.add_block());
            self.context.emitter.terminate(Terminator::Branch { condition, if_true, if_false });
            self.context.emitter.switch_to_block(if_false);
        }
        Err(Unsupported::new("a jump to an address that is not a known label of the function"))
    }

    /// The value is a temporary, which no cleanup changes.
    fn lower_return(&mut self, value: Option<&Node>) -> Lowered<()> {
        if self.edges.has_cleanups() {
            let last = self.context.emitter.add_block();
            let first = self.edges.leave_regions(&mut self.context, None, last);
            self.context.emitter.terminate(Terminator::Jump(first));
            self.context.emitter.switch_to_block(last);
        }
        let result = value.map(|value| lower_result(&mut self.context, value)).transpose()?;
        self.context.emitter.terminate(Terminator::Return(result));
        Ok(())
    }
}
