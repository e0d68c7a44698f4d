//! Lowers a whole function: its blocks, jumps and calls.

use std::cell::LazyCell;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::destination::trace_write;
use super::error::Lowered;
use super::facts::{FunctionFacts, iter_insns};
use super::frame::{Frame, FrameRegisters};
use super::insn::{InsnLowering, Transfer};
use super::jump_tables::{EntryTarget, JumpTables, read_jump_tables};
use super::patterns::get_side_effects;
use super::pool_constants::PoolConstants;
use super::registers::{FLOAT_ARGUMENTS_FLAG, STACK_POINTER};
use super::stage::Stage;
use super::symbols::{AddressKey, Referent, Referents, find_label_symbol, read_literal_pool};
use crate::ir::{self, Body, EdgeKind, Evidence, is_cfglayout};
use crate::lir::builder::FunctionBuilder;
use crate::lir::function::{BlockId, Function, LoweringOptions, SwitchCase, Terminator};
use crate::lir::image::Image;
use crate::lir::instruction::{Call, Content, Instruction, Operand};
use crate::lir::operation::BinaryOp;
use crate::syntax::rtl::{Code, Expr, Insn, InsnKind, JumpLabel, Mode, RegNoteKind, Register, Uid};
use crate::syntax::{ItemFormat, ItemKind};
use crate::target::{Unspec, WordLayout};

pub fn lower_function(body: &Body, image: &Image, options: LoweringOptions) -> Function {
    let (dump, layout, stage) = (body.dump(), body.program().target().to_word_layout(), Stage::from_body(body));
    let mut lowering = InsnLowering::new(layout, stage.has_prologue);
    let first_item = dump.iter_item_ids(ItemKind::Code).next().unwrap_or(0);
    lowering.values.builder.set_item(first_item);
    if dump.items.iter().any(|item| item.format == ItemFormat::SlimInsn) {
        lowering.values.builder.unsupported("slim RTL, which omits modes,");
        return lowering.finish();
    }
    let facts = FunctionFacts::get(body.function(), layout);
    let (mut frame_registers, mut addresses) = (FrameRegisters::default(), Vec::new());
    for insn in iter_insns(dump) {
        let is_address = |expr: &&Expr| {
            expr.is_constant_pool_address() || expr.code == Code::LabelRef && insn.kind != InsnKind::JumpInsn
        };
        insn.pattern.iter().for_each(|pattern| frame_registers.add_pattern(pattern, layout));
        addresses.extend(insn.pattern.iter().flat_map(Expr::walk).filter(is_address));
    }
    let tables = read_jump_tables(dump);
    lowering.values.referents = resolve_addresses(body, image, &facts, &tables, &addresses, layout);
    lowering.has_float_stack = stage.has_float_stack == Some(true);
    let frame = Frame::new(&mut lowering, body, &facts, frame_registers, stage.has_prologue);
    let blocks = body.cfg().blocks().iter().map(|_| lowering.values.builder.add_block()).collect();
    let mut function = FunctionLowering {
        lowering,
        body,
        facts: &facts,
        frame,
        stage,
        tables,
        blocks,
        is_cfglayout: is_cfglayout(dump),
    };
    function.lowering.is_traced = options.is_traced;
    body.cfg().block_ids().for_each(|block| function.lower_block(block));
    function.lowering.is_traced = false;
    function.lower_exit();
    function.builder().set_item(first_item);
    function.lower_entry();
    function.lowering.finish()
}

/// Finds what the jump tables' labels and `addresses`, which are labels and constant pool symbols, stand for.
fn resolve_addresses(
    body: &Body,
    image: &Image,
    facts: &FunctionFacts,
    tables: &JumpTables,
    addresses: &[&Expr],
    layout: WordLayout,
) -> Referents {
    let dump = body.dump();
    let tables = facts.tables_before_cfglayout.iter().chain(tables);
    let mut referents: Referents = tables
        .map(|(&uid, table)| (AddressKey::Label(uid), Referent::Symbol(table.to_symbol(layout.big_endian))))
        .collect();
    let other_constants = LazyCell::new(|| PoolConstants::get(body.function()));
    let noted_constants = LazyCell::new(|| PoolConstants::from_notes(dump));
    let item_ids = LazyCell::new(|| -> FxHashMap<Uid, usize> {
        dump.items.iter().enumerate().filter_map(|(item_id, item)| Some((item.uid?, item_id))).collect()
    });
    let resolve = |key: &AddressKey| match key {
        AddressKey::Symbol(name) if image.find_definition(name).is_some() => None,
        AddressKey::Symbol(name) => {
            let constant = other_constants.0.get(name).or_else(|| noted_constants.0.get(name));
            Some(constant.map_or(Referent::Missing, |constant| Referent::Pool([constant.clone()].into())))
        }
        AddressKey::Label(uid) => match read_literal_pool(dump, *item_ids.get(uid)?, layout) {
            pool if pool.is_empty() => find_label_symbol(dump.get_insn(item_ids[uid])?, layout).map(Referent::Symbol),
            pool => Some(Referent::Pool(pool.into())),
        },
    };
    for key in addresses.iter().filter_map(|address| AddressKey::from_expr(address)) {
        if !referents.contains_key(&key)
            && let Some(referent) = resolve(&key)
        {
            referents.insert(key, referent);
        }
    }
    referents
}

struct FunctionLowering<'f> {
    lowering: InsnLowering,
    body: &'f Body,
    facts: &'f FunctionFacts,
    frame: Frame<'f>,
    stage: Stage,
    /// Empty in cfglayout mode.
    tables: JumpTables,
    /// Indexed by [`ir::BlockId`].
    blocks: Vec<BlockId>,
    is_cfglayout: bool,
}

impl FunctionLowering<'_> {
    fn builder(&mut self) -> &mut FunctionBuilder {
        &mut self.lowering.values.builder
    }

    fn lower_entry(&mut self) {
        self.lowering.begin_block(BlockId(0));
        let target = self.body.program().target();
        let triplet = self.body.function().unit().manifest().map_or("", |manifest| manifest.machine.as_str());
        if !target.architecture.is_some_and(|family| family.is_complete) {
            self.builder().assume("the meaning of this target's RTL");
        } else if target.to_word_layout().get_family().other_systems.iter().any(|system| triplet.contains(system)) {
            self.builder().assume("this system's calling convention");
        } else if target.big_endian.is_none() {
            self.builder().assume("the target's byte order");
        }
        let result = self.frame.lower_entry(&mut self.lowering);
        self.lowering.report_error(result);
        let first =
            self.body.cfg()[ir::BlockId::ENTRY].successors.first().map_or(ir::BlockId::EXIT, |edge| edge.target);
        self.lowering.end_block(Terminator::Jump(self.blocks[first.0]));
    }

    fn lower_exit(&mut self) {
        self.lowering.begin_block(self.blocks[ir::BlockId::EXIT.0]);
        let values = &mut self.lowering.values;
        let result = iter_registers(&self.facts.result_registers)
            .try_for_each(|(register, mode)| values.registers.export(&mut values.builder, register, mode));
        self.lowering.report_error(result);
        self.frame.lower_exit(&mut self.lowering.values.builder);
        self.lowering.end_block(Terminator::Return(None));
    }

    fn lower_block(&mut self, block_id: ir::BlockId) {
        let (dump, block) = (self.body.dump(), &self.body.cfg()[block_id]);
        self.lowering.begin_block(self.blocks[block_id.0]);
        let item_ids =
            block.item_ids.clone().filter(|&item_id| dump.items[item_id].kind == ItemKind::Code).collect_vec();
        let ends_in_jump =
            item_ids.last().and_then(|&item_id| dump.get_insn(item_id)).is_some_and(|it| it.kind == InsnKind::JumpInsn);
        // A conditional jump to the next block has only one edge.
        let only_successor =
            block.successors.iter().exactly_one().ok().filter(|_| ends_in_jump).map(|edge| edge.target);
        let next = match block.find_successor(EdgeKind::Fallthrough).or(only_successor) {
            _ if block.evidence == Evidence::Inferred && self.is_cfglayout => {
                self.add_unsupported_block("a fall-through edge that the dump does not state")
            }
            Some(successor) => self.blocks[successor.0],
            None => self.builder().add_block(),
        };
        for &item_id in &item_ids {
            self.builder().set_item(item_id);
            let result = dump.get_insn(item_id).ok_or_else(|| "an insn that does not parse".into());
            let result = result.and_then(|insn| self.lower_insn(block_id, insn));
            self.lowering.report_error(result);
        }
        self.lowering.end_block(Terminator::Jump(next));
    }

    fn lower_insn(&mut self, block: ir::BlockId, insn: &Insn) -> Lowered<()> {
        let registers = &self.lowering.values.registers;
        let is_in_float_stack =
            |expr: &Expr| expr.as_reg().is_some_and(|register| registers.is_in_float_stack(register));
        if self.stage.has_float_stack.is_none() && insn.iter_expressions().any(is_in_float_stack) {
            return Err("a floating-point register, without the `stack` dump,".into());
        }
        if insn.find_note(RegNoteKind::NonLocalGoto).is_some() {
            return Err("a nonlocal `goto`".into());
        }
        let guarded_next = self.lowering.lower_guard(insn)?;
        let result = match insn.kind {
            InsnKind::CallInsn => self.lower_call(insn),
            _ => match self.lowering.lower_side_effects(insn, get_side_effects(insn)) {
                Ok(Transfer::Next) => Ok(()),
                Ok(transfer) => {
                    let next = self.builder().add_block();
                    self.lower_transfer(block, insn, &transfer, next).map(|()| self.lowering.begin_block(next))
                }
                Err(error) => Err(error),
            },
        };
        self.lowering.report_error(result);
        guarded_next.into_iter().for_each(|next| self.lowering.continue_in(Terminator::Jump(next), next));
        Ok(())
    }

    /// Ends the current block.
    fn lower_transfer(&mut self, block: ir::BlockId, insn: &Insn, transfer: &Transfer, next: BlockId) -> Lowered<()> {
        let terminator = match *transfer {
            Transfer::Trap => Terminator::Trap,
            Transfer::Conditional(condition, ref arms) => {
                let targets = arms.each_ref().map(|arm| self.find_target(arm, next));
                let [if_true, if_false] = targets.map(|target| target.unwrap_or_else(|| self.builder().add_block()));
                self.lowering.end_block(Terminator::Branch { condition, if_true, if_false });
                for (arm, arm_block, _) in
                    itertools::izip!(arms.iter(), [if_true, if_false], targets).filter(|arm| arm.2.is_none())
                {
                    self.lowering.begin_block(arm_block);
                    let result = self.lower_transfer(block, insn, arm, next);
                    self.lowering.report_error(result);
                }
                return Ok(());
            }
            Transfer::TableEntry(index) => {
                let table = self.find_table(insn).ok_or("a jump table that the dumps lack")?;
                self.lower_table_jump(block, table, index)
            }
            Transfer::Computed(address) => match self.find_table(insn) {
                Some(table) => {
                    let index = self.recover_index(table, address);
                    self.lower_table_jump(block, table, index)
                }
                None => self.lower_computed_jump(address),
            },
            _ => Terminator::Jump(self.find_target(transfer, next).ok_or("a jump to an undefined label")?),
        };
        self.lowering.end_block(terminator);
        Ok(())
    }

    fn find_target(&self, transfer: &Transfer, next: BlockId) -> Option<BlockId> {
        match *transfer {
            Transfer::Next => Some(next),
            Transfer::Return => Some(self.blocks[ir::BlockId::EXIT.0]),
            Transfer::Label(uid) => self.find_label_block(uid),
            _ => None,
        }
    }

    fn find_label_block(&self, uid: Uid) -> Option<BlockId> {
        Some(self.blocks[self.body.cfg().find_block(self.body.jumps().find_code_label(uid)?)?.0])
    }

    /// Adds a block that runs `fill`, without changing the current block.
    fn add_filled_block(&mut self, fill: impl FnOnce(&mut FunctionBuilder)) -> BlockId {
        let builder = self.builder();
        let (current, block) = (builder.current_block(), builder.add_block());
        builder.switch_to_block(block);
        fill(builder);
        builder.switch_to_block(current);
        block
    }

    fn add_unsupported_block(&mut self, subject: &str) -> BlockId {
        self.add_filled_block(|builder| builder.unsupported(subject))
    }

    /// The label of the table through which `insn` jumps.
    fn find_table(&self, insn: &Insn) -> Option<Uid> {
        let jump_label = if let Some(JumpLabel::Label(uid)) = insn.jump_label { Some(uid) } else { None };
        let mut labels = insn.pattern.iter().flat_map(Expr::walk).filter_map(Expr::as_label_ref).chain(jump_label);
        labels.find(|uid| self.tables.contains_key(uid) || self.facts.tables_before_cfglayout.contains_key(uid))
    }

    /// An entry holds its index, to which the code for a table of differences adds the table's address.
    fn recover_index(&mut self, table: Uid, address: Operand) -> Operand {
        let values = &mut self.lowering.values;
        let Some(Referent::Symbol(symbol)) = values.referents.get(&AddressKey::Label(table)) else { return address };
        let start = values.builder.address(symbol.clone(), values.layout.pointer_bits);
        let is_absolute = values.builder.binary(BinaryOp::UnsignedLess, address, start);
        let difference = values.builder.binary(BinaryOp::Subtract, address, start);
        values.builder.select(is_absolute, address, difference)
    }

    fn lower_table_jump(&mut self, block: ir::BlockId, table: Uid, index: Operand) -> Terminator {
        let (cfg, dump) = (self.body.cfg(), self.body.dump());
        let targets = match (self.tables.get(&table), self.facts.tables_before_cfglayout.get(&table)) {
            (Some(table), _) => table.labels.iter().copied().map(EntryTarget::Known).collect(),
            (None, earlier) => {
                let first_items =
                    cfg[block].successors.iter().filter_map(|edge| dump.items.get(cfg[edge.target].item_ids.start));
                let successors =
                    first_items.filter(|item| item.kind == ItemKind::Label).filter_map(|item| item.uid).collect_vec();
                earlier
                    .map_or_default(|it| it.infer_targets(self.facts.tables_after_cfglayout.get(&table), &successors))
            }
        };
        if self.is_cfglayout && cfg[block].evidence == Evidence::Inferred
            || targets.iter().any(|it| matches!(it, EntryTarget::Guessed(_)))
        {
            self.builder().assume("the entries of a jump table that the dump omits");
        }
        let find_case = |(index, target): (u128, EntryTarget)| match target {
            EntryTarget::Known(uid) | EntryTarget::Guessed(uid) => {
                Some(SwitchCase { low: index, high: index, target: self.find_label_block(uid)? })
            }
            EntryTarget::Unknown => None,
        };
        let cases = (0..).zip(targets).filter_map(find_case).collect();
        Terminator::Switch { value: index, cases, default: self.add_unsupported_block("this entry of a jump table") }
    }

    fn lower_computed_jump(&mut self, address: Operand) -> Terminator {
        let (dump, layout) = (self.body.dump(), self.lowering.values.layout);
        // The lowest bit may select the instruction set. No label has it set.
        let address = self.builder().binary_with_constant(BinaryOp::And, address, !1);
        let labels = dump.iter_item_ids(ItemKind::Label).filter_map(|item_id| dump.get_insn(item_id));
        for label in labels.filter(|label| label.is_preserved_label()) {
            let target = label.uid.and_then(|uid| self.find_label_block(uid));
            let Some((if_true, symbol)) = target.zip(find_label_symbol(label, layout)) else { continue };
            let builder = self.builder();
            let candidate = builder.address(symbol, layout.pointer_bits);
            let (condition, if_false) = (builder.binary(BinaryOp::Equal, address, candidate), builder.add_block());
            self.lowering.continue_in(Terminator::Branch { condition, if_true, if_false }, if_false);
        }
        self.builder().unsupported("a computed jump to an address that is not a label of the function");
        Terminator::Unreachable
    }

    fn lower_call(&mut self, insn: &Insn) -> Lowered<()> {
        let items = get_side_effects(insn);
        let (result, call) = items.iter().find_map(split_call).ok_or("a call insn without a `call`")?;
        let values = &mut self.lowering.values;
        let address = call.operands.first().and_then(|memory| memory.operands.first()).ok_or("this call")?;
        // An instruction that only disturbs vector registers may be described as a call of no address.
        if address.as_int() == Some(0) && items.iter().any(|item| values.find_unspec(item) == Some(&Unspec::Marker)) {
            return Ok(());
        }
        let callee = values.lower_pointer(address)?;
        let callee = values.registers.snapshot(&mut values.builder, callee);
        self.pass_arguments(items.iter().chain(&insn.call_usage))?;
        let (builder, registers) = (&mut self.lowering.values.builder, &mut self.lowering.values.registers);
        if insn.is_sibling_call() {
            self.frame.lower_exit(builder);
        } else if !self.stage.has_prologue {
            let stack = registers.get_stack_pointer(builder);
            let shared = builder.machine_register(STACK_POINTER, builder.get_width(stack));
            builder.assign(shared, stack);
        }
        registers.flags.preserve_operands(builder, |_| true);
        registers.forget_low_parts();
        builder.emit(Instruction::Call(Box::new(Call {
            callee,
            arguments: Box::default(),
            typed_argument_count: 0,
            forwards_variadic_arguments: false,
            result: None,
            result_content: Content::Integer,
        })));
        if insn.is_sibling_call() {
            let unreachable = builder.add_block();
            self.lowering.continue_in(Terminator::Return(None), unreachable);
            return Ok(());
        }
        iter_registers(result).try_for_each(|(register, mode)| registers.import(builder, register, mode))?;
        if let Some(result) = result.filter(|result| self.lowering.is_traced && result.code == Code::Reg) {
            let value = self.lowering.values.lower(result, &Mode::Void)?;
            trace_write(&mut self.lowering.values, result, &value);
        }
        // The caller accounts for the arguments that the callee pops.
        let other_sets = items.iter().filter(|item| item.code == Code::Set && split_call(item).is_none()).collect_vec();
        if other_sets.is_empty() { Ok(()) } else { self.lowering.lower_side_effects(insn, other_sets).map(drop) }
    }

    /// `items` include a `use` of each register that holds an argument.
    fn pass_arguments<'e>(&mut self, items: impl Iterator<Item = &'e Expr>) -> Lowered<()> {
        let values = &mut self.lowering.values;
        let convention = values.layout.get_calling_convention();
        let used = items.filter(|item| item.code == Code::Use).flat_map(|item| &item.operands);
        let mut has_float_argument = false;
        for (register, mode) in
            iter_registers(used.filter(|used| used.code == Code::Reg && !used.mode.is_condition_code()))
        {
            values.registers.export(&mut values.builder, register, mode)?;
            has_float_argument |= convention.float_registers.contains(&register.number);
        }
        if convention.has_soft_float_variant {
            let flag = values.builder.machine_register(FLOAT_ARGUMENTS_FLAG, 1);
            let value = values.builder.constant(has_float_argument.into(), 1);
            values.builder.assign(flag, value);
        }
        Ok(())
    }
}

/// If `item` is a call, returns where its result is, and the `call`.
fn split_call(item: &Expr) -> Option<(Option<&Expr>, &Expr)> {
    let (result, call) = item.as_set().map_or((None, item), |(result, call)| (Some(result), call));
    (call.code == Code::Call).then_some((result, call))
}

fn iter_registers<'e>(exprs: impl IntoIterator<Item = &'e Expr>) -> impl Iterator<Item = (&'e Register, &'e Mode)> {
    exprs.into_iter().flat_map(Expr::walk).filter_map(|expr| Some((expr.as_reg()?, &expr.mode)))
}
