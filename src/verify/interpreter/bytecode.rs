//! Compiles a lowered function to a flat array of operations on frame slots.

use std::hash::{Hash, Hasher};

use xxhash_rust::xxh3::Xxh3;

use crate::lir::{
    BinaryOp, BlockId, FloatFormat, FloatOp, Function, Instruction, LoweringOptions, Operand, OperandKind, Terminator,
    UnaryOp,
};
use crate::verify::machine::Slot;

/// The indexes of the slots of a binary operation, and the width of its left operand.
#[derive(Clone, Copy, Debug)]
pub struct BinarySlots {
    pub width: u8,
    pub result: u32,
    pub left: u32,
    pub right: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct MemorySlots {
    pub address_width: u8,
    pub value: u32,
    pub base: u32,
    pub offset: i32,
}

/// An extension, a multiplication by a constant and an addition in a row, which compute the address of an element.
#[derive(Clone, Copy, Debug)]
pub struct ElementSlots {
    /// The width of the index if it is sign-extended, and otherwise that of the address.
    pub index_width: u8,
    pub width: u8,
    /// The instructions that it stands for: 2 if there is no extension, and otherwise 3.
    pub op_count: u8,
    pub scale: u32,
    pub index: u32,
    pub base: u32,
    pub result: u32,
}

/// A comparison that decides the [`Op::Branch`] after it. `if_true` and `if_false` are indexes of operations.
#[derive(Clone, Copy, Debug)]
pub struct BranchSlots {
    pub width: u8,
    pub step_count: u16,
    pub left: u32,
    pub right: u32,
    pub if_true: u32,
    pub if_false: u32,
}

/// Each but `General` is a shortcut for values of up to 64 bits. Where it does not apply, the instruction runs instead.
#[derive(Clone, Copy, Debug)]
pub enum Op {
    General,
    /// Starts a statement of a traced function.
    Enter,
    Copy {
        result: u32,
        source: u32,
    },
    Extract {
        offset: u8,
        width: u8,
        result: u32,
        source: u32,
    },
    SignExtend {
        width: u8,
        result_width: u8,
        result: u32,
        source: u32,
    },
    Insert {
        offset: u8,
        slots: BinarySlots,
    },
    Unary {
        op: UnaryOp,
        width: u8,
        result: u32,
        source: u32,
    },
    Select {
        result: u32,
        condition: u32,
        if_true: u32,
        if_false: u32,
    },
    Element(ElementSlots),
    Add(BinarySlots),
    Subtract(BinarySlots),
    Multiply(BinarySlots),
    And(BinarySlots),
    Or(BinarySlots),
    Xor(BinarySlots),
    ShiftLeft(BinarySlots),
    UnsignedShiftRight(BinarySlots),
    SignedShiftRight(BinarySlots),
    Binary {
        op: BinaryOp,
        slots: BinarySlots,
    },
    Float {
        op: FloatOp,
        format: FloatFormat,
        slots: BinarySlots,
    },
    UndefinedIf {
        predicate: BinaryOp,
        width: u8,
        left: u32,
        right: u32,
    },
    Load8(MemorySlots),
    Load16(MemorySlots),
    Load32(MemorySlots),
    Load64(MemorySlots),
    Store8(MemorySlots),
    Store16(MemorySlots),
    Store32(MemorySlots),
    Store64(MemorySlots),
    Jump {
        step_count: u16,
        target: u32,
    },
    Branch {
        step_count: u16,
        condition: u32,
        if_true: u32,
        if_false: u32,
    },
    BranchIfEqual(BranchSlots),
    BranchIfUnsignedLess(BranchSlots),
    BranchIfSignedLess(BranchSlots),
}

/// What an operation was compiled from.
#[derive(Clone, Copy)]
pub enum Origin<'f> {
    Instruction(&'f Instruction),
    Terminator(&'f Terminator),
}

pub struct Bytecode {
    pub function: Function,
    pub ops: Vec<Op>,
    /// For each operation, its block and its index there. The terminator follows the last instruction.
    origins: Vec<(u32, u32)>,
    /// The index of each block's first operation.
    block_starts: Vec<u32>,
    /// The statements or insns in each block.
    step_counts: Vec<u16>,
    /// The first slot of each operand, or `u32::MAX` if nothing uses it.
    operand_slots: Vec<u32>,
    /// The slots from here on hold values that live within one block, and need no initial value.
    pub first_temporary_slot: usize,
    pub slot_count: usize,
    /// Equal for functions that differ only in their dump items.
    pub hash: u64,
}

impl Bytecode {
    pub fn compile(mut function: Function, options: LoweringOptions) -> Bytecode {
        let (operand_slots, first_temporary_slot, slot_count) = assign_slots(&mut function);
        let (ops, origins, block_starts, step_counts) = Default::default();
        let (hash, use_counts) = (compute_hash(&function), function.count_uses());
        let mut code = Bytecode {
            function,
            ops,
            origins,
            block_starts,
            step_counts,
            operand_slots,
            first_temporary_slot,
            slot_count,
            hash,
        };
        let is_entry = code.lay_out_blocks(options.is_traced);
        code.ops = (is_entry.into_iter().enumerate())
            .map(|(index, is_entry)| if is_entry { Op::Enter } else { code.select_op(index, &use_counts, options) })
            .collect();
        code
    }

    pub fn get_slot(&self, operand: Operand) -> usize {
        self.operand_slots[operand.0 as usize] as usize
    }

    /// Iterates over the operands whose slots need an initial value.
    pub fn iter_persistent_operands(&self) -> impl Iterator<Item = Operand> {
        (0..self.operand_slots.len() as u32).map(Operand).filter(|&it| self.get_slot(it) < self.first_temporary_slot)
    }

    pub fn get_origin(&self, op_index: usize) -> Origin<'_> {
        let (block, index) = self.origins[op_index];
        let block = &self.function.blocks[block as usize];
        match block.statements.get(index as usize) {
            Some(statement) => Origin::Instruction(&statement.kind),
            None => Origin::Terminator(&block.terminator.kind),
        }
    }

    pub fn get_item_id(&self, op_index: usize) -> usize {
        let (block, index) = self.origins[op_index];
        let block = &self.function.blocks[block as usize];
        block.statements.get(index as usize).map_or(block.terminator.item_id, |statement| statement.item_id) as usize
    }

    /// The steps that the block of an operation costs.
    pub fn get_step_count(&self, op_index: usize) -> u16 {
        self.step_counts[self.origins[op_index].0 as usize]
    }

    /// Returns the index of the operation at which a jump to `target` continues.
    pub fn locate_block(&self, mut target: BlockId) -> u32 {
        // The bound ends the search in an empty infinite loop.
        for _ in 0..4 {
            let block = &self.function.blocks[target.0 as usize];
            match block.terminator.kind {
                Terminator::Jump(next) if block.statements.is_empty() => target = next,
                _ => break,
            }
        }
        self.block_starts[target.0 as usize]
    }

    /// Returns whether each operation is an [`Op::Enter`].
    fn lay_out_blocks(&mut self, is_traced: bool) -> Vec<bool> {
        let mut is_entry = Vec::new();
        for (block_index, block) in self.function.blocks.iter().enumerate() {
            self.block_starts.push(self.origins.len() as u32);
            let (mut previous_item, mut step_count) = (None, 0u16);
            let item_ids = block.statements.iter().map(|statement| statement.item_id).chain([block.terminator.item_id]);
            for (index, item_id) in item_ids.enumerate() {
                let starts_item = previous_item.replace(item_id) != Some(item_id);
                step_count = step_count.saturating_add(starts_item.into());
                is_entry.extend((starts_item && is_traced).then_some(true).into_iter().chain([false]));
                self.origins.resize(is_entry.len(), (block_index as u32, index as u32));
            }
            self.step_counts.push(step_count);
        }
        is_entry
    }

    fn select_op(&self, op_index: usize, use_counts: &[u32], options: LoweringOptions) -> Op {
        let step_count = self.get_step_count(op_index);
        let op = match self.get_origin(op_index) {
            // Strict memory records the type of each access.
            Origin::Instruction(Instruction::Load { .. } | Instruction::Store { .. })
                if options.checks_source_rules =>
            {
                None
            }
            Origin::Instruction(_) if options.is_traced => None,
            Origin::Instruction(instruction) => {
                let fused =
                    self.fuse_with_branch(instruction, op_index).or_else(|| self.fuse_element(op_index, use_counts));
                fused.or_else(|| self.select_instruction_op(instruction))
            }
            Origin::Terminator(&Terminator::Jump(target)) => {
                Some(Op::Jump { step_count, target: self.locate_block(target) })
            }
            Origin::Terminator(&Terminator::Branch { condition, if_true, if_false }) => {
                let (if_true, if_false) = (self.locate_block(if_true), self.locate_block(if_false));
                self.find_narrow_slot(condition).map(|condition| Op::Branch {
                    step_count,
                    condition,
                    if_true,
                    if_false,
                })
            }
            Origin::Terminator(_) => None,
        };
        op.unwrap_or(Op::General)
    }

    fn fuse_with_branch(&self, instruction: &Instruction, op_index: usize) -> Option<Op> {
        use BinaryOp::*;
        let &Instruction::Binary { op, result, left, right } = instruction else { return None };
        let Origin::Terminator(&Terminator::Branch { condition, if_true, if_false }) = self.get_origin(op_index + 1)
        else {
            return None;
        };
        if condition != result || self.get_slot(result) < self.first_temporary_slot {
            return None;
        }
        // `a <= b` is `!(b < a)`.
        let is_negated = matches!(op, NotEqual | UnsignedLessEqual | SignedLessEqual);
        let (left, right, if_true, if_false) =
            if is_negated { (right, left, if_false, if_true) } else { (left, right, if_true, if_false) };
        let BinarySlots { width, left, right, .. } = self.find_binary_slots(result, left, right)?;
        let (if_true, if_false) = (self.locate_block(if_true), self.locate_block(if_false));
        let slots = BranchSlots { width, step_count: self.get_step_count(op_index), left, right, if_true, if_false };
        match op {
            Equal | NotEqual => Some(Op::BranchIfEqual(slots)),
            UnsignedLess | UnsignedLessEqual => Some(Op::BranchIfUnsignedLess(slots)),
            SignedLess | SignedLessEqual => Some(Op::BranchIfSignedLess(slots)),
            _ => None,
        }
    }

    fn fuse_element(&self, op_index: usize, use_counts: &[u32]) -> Option<Op> {
        let get_instruction = |index| match self.get_origin(index) {
            Origin::Instruction(instruction) => Some(instruction),
            Origin::Terminator(_) => None,
        };
        let is_used_once = |operand: Operand| use_counts[operand.0 as usize] == 1;
        let extension = match *get_instruction(op_index)? {
            Instruction::Unary { op: UnaryOp::SignExtend, result, operand } if is_used_once(result) => {
                Some((operand, result))
            }
            _ => None,
        };
        let product_index = op_index + usize::from(extension.is_some());
        let &Instruction::Binary { op, result: product, left: factor, right } = get_instruction(product_index)? else {
            return None;
        };
        let scale = match (op, &self.function.get_operand(right).kind) {
            (BinaryOp::Multiply, &OperandKind::Constant(scale)) => u32::try_from(scale).ok()?,
            (BinaryOp::ShiftLeft, &OperandKind::Constant(count @ ..16)) => 1 << count,
            _ => return None,
        };
        let (result, base) = match *get_instruction(product_index + 1)? {
            Instruction::Binary { op: BinaryOp::Add, result, left, right } if left == product => (result, right),
            Instruction::Binary { op: BinaryOp::Add, result, left, right } if right == product => (result, left),
            _ => return None,
        };
        let (index, extended) = extension.unwrap_or((factor, factor));
        let BinarySlots { width, result, left: base, right: index_slot } =
            self.find_binary_slots(result, base, index)?;
        let (index_width, op_count) = (self.function.get_width(index) as u8, (product_index + 2 - op_index) as u8);
        let slots = ElementSlots { index_width, width, op_count, scale, index: index_slot, base, result };
        (extended == factor && is_used_once(product) && width >= 16).then_some(Op::Element(slots))
    }

    fn select_instruction_op(&self, instruction: &Instruction) -> Option<Op> {
        let get_width = |operand| self.function.get_width(operand) as u8;
        Some(match *instruction {
            Instruction::Unary { op, result, operand } => {
                let (width, result_width) = (get_width(operand), get_width(result));
                let (result, source) = (self.find_narrow_slot(result)?, self.find_narrow_slot(operand)?);
                match op {
                    UnaryOp::Resize if width == result_width => Op::Copy { result, source },
                    UnaryOp::Resize => Op::Extract { offset: 0, width: width.min(result_width), result, source },
                    UnaryOp::Extract(offset) => Op::Extract { offset, width: result_width, result, source },
                    UnaryOp::SignExtend => Op::SignExtend { width, result_width, result, source },
                    _ => Op::Unary { op, width, result, source },
                }
            }
            Instruction::Binary { op, result, left, right } => {
                let slots = self.find_binary_slots(result, left, right)?;
                match op {
                    BinaryOp::Add => Op::Add(slots),
                    BinaryOp::Subtract => Op::Subtract(slots),
                    BinaryOp::Multiply => Op::Multiply(slots),
                    BinaryOp::And => Op::And(slots),
                    BinaryOp::Or => Op::Or(slots),
                    BinaryOp::Xor => Op::Xor(slots),
                    BinaryOp::ShiftLeft => Op::ShiftLeft(slots),
                    BinaryOp::UnsignedShiftRight => Op::UnsignedShiftRight(slots),
                    BinaryOp::SignedShiftRight => Op::SignedShiftRight(slots),
                    BinaryOp::Insert(offset) => {
                        Op::Insert { offset, slots: BinarySlots { width: get_width(right), ..slots } }
                    }
                    _ => Op::Binary { op, slots },
                }
            }
            Instruction::Select { result, condition, if_true, if_false } => {
                let [result, condition, if_true, if_false] =
                    [result, condition, if_true, if_false].map(|operand| self.find_narrow_slot(operand));
                Op::Select { result: result?, condition: condition?, if_true: if_true?, if_false: if_false? }
            }
            Instruction::Float { op, format, result, ref operands } => match **operands {
                [left, right] => Op::Float { op, format, slots: self.find_binary_slots(result, left, right)? },
                _ => return None,
            },
            Instruction::UndefinedIf { predicate, left, right, .. } => {
                let BinarySlots { width, left, right, .. } = self.find_binary_slots(left, left, right)?;
                Op::UndefinedIf { predicate, width, left, right }
            }
            Instruction::Load { result: value, access } | Instruction::Store { value, access } => {
                let (base, offset) = (self.find_narrow_slot(access.base)?, access.offset);
                let address_width = get_width(access.base);
                let slots = MemorySlots { address_width, value: self.find_narrow_slot(value)?, base, offset };
                let (load, store) = match get_width(value) {
                    8 => (Op::Load8(slots), Op::Store8(slots)),
                    16 => (Op::Load16(slots), Op::Store16(slots)),
                    32 => (Op::Load32(slots), Op::Store32(slots)),
                    64 => (Op::Load64(slots), Op::Store64(slots)),
                    _ => return None,
                };
                if matches!(instruction, Instruction::Load { .. }) { load } else { store }
            }
            _ => return None,
        })
    }

    fn find_binary_slots(&self, result: Operand, left: Operand, right: Operand) -> Option<BinarySlots> {
        let width = self.function.get_width(left) as u8;
        let [result, left, right] = [result, left, right].map(|operand| self.find_narrow_slot(operand));
        Some(BinarySlots { width, result: result?, left: left?, right: right? })
    }

    fn find_narrow_slot(&self, operand: Operand) -> Option<u32> {
        (self.function.get_width(operand) <= 64).then(|| self.operand_slots[operand.0 as usize])
    }
}

/// Returns each operand's slot, the first temporary slot and the slot count. Blocks share their temporary slots.
fn assign_slots(function: &mut Function) -> (Vec<u32>, usize, usize) {
    #[derive(Clone, Copy, PartialEq)]
    enum Scope {
        Unused,
        /// It occurs in this block only, and is written before it is read.
        Block(usize),
        Function,
    }
    let mut scopes = vec![Scope::Unused; function.operands.len()];
    function.parameters.iter().for_each(|parameter| scopes[parameter.operand.0 as usize] = Scope::Function);
    for (block_index, block) in function.blocks.iter_mut().enumerate() {
        let mut note = |operand: &mut Operand, is_written: bool| {
            let index = operand.0 as usize;
            let is_first_write = is_written && scopes[index] == Scope::Unused;
            let is_local = is_first_write && function.operands[index].kind == OperandKind::Variable
                || scopes[index] == Scope::Block(block_index);
            scopes[index] = if is_local { Scope::Block(block_index) } else { Scope::Function };
        };
        for statement in &mut block.statements {
            statement.kind.visit_inputs_mut(|operand| note(operand, false));
            if let Some(operand) = statement.kind.get_result_mut() {
                note(operand, true);
            }
        }
        if let Some(operand) = block.terminator.kind.get_input_mut() {
            note(operand, false);
        }
    }
    let get_size = |index: usize| Slot::get_count(function.operands[index].width);
    let first_temporary_slot = (0..scopes.len()).filter(|&index| scopes[index] == Scope::Function).map(get_size).sum();
    let (mut next_persistent, mut next_temporaries) = (0, vec![first_temporary_slot; function.blocks.len()]);
    let assign_slot = |(index, scope): (usize, &Scope)| {
        let next = match *scope {
            Scope::Unused => return u32::MAX,
            Scope::Block(block_index) => &mut next_temporaries[block_index],
            Scope::Function => &mut next_persistent,
        };
        std::mem::replace(next, *next + get_size(index)) as u32
    };
    let slots = scopes.iter().enumerate().map(assign_slot).collect();
    (slots, first_temporary_slot, next_temporaries.into_iter().max().unwrap_or(first_temporary_slot))
}

fn compute_hash(function: &Function) -> u64 {
    let mut hasher = Xxh3::new();
    (&function.operands, &function.parameters).hash(&mut hasher);
    for block in &function.blocks {
        block.statements.iter().for_each(|statement| statement.kind.hash(&mut hasher));
        (block.statements.len(), &block.terminator.kind).hash(&mut hasher);
    }
    hasher.finish()
}
