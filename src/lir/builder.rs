//! Builds a function one instruction at a time, folding constants on the way.

use compact_str::CompactString;
use rustc_hash::FxHashMap;

use super::function::{Block, BlockId, Function, Statement, Terminator};
use super::instruction::{
    Access, Argument, Instruction, MachineRegister, Operand, OperandInfo, OperandKind, Symbol, Violation,
};
use super::operation::{BinaryOp, FloatFormat, FloatOp, MAX_WIDTH, UnaryOp, get_mask, sign_extend};
use super::simplify::simplify_function;

/// Its methods are named for the instruction that they emit. One that has nothing to do returns its own operand, so use
/// [`Self::copy`] for a value that must outlast a write to a variable.
///
/// Operands of the wrong width make the instruction [`Instruction::Unsupported`], since a damaged dump can cause that.
pub struct FunctionBuilder {
    function: Function,
    interned: FxHashMap<OperandInfo, Operand>,
    current_block: BlockId,
    item_id: u32,
}

impl Default for FunctionBuilder {
    /// Starts in the entry block.
    fn default() -> FunctionBuilder {
        let (function, interned) = Default::default();
        let mut builder = FunctionBuilder { function, interned, current_block: BlockId(0), item_id: 0 };
        builder.add_block();
        builder
    }
}

impl FunctionBuilder {
    /// Removes unused results and redundant copies, so a lowering need not avoid them.
    pub fn finish(mut self) -> Function {
        simplify_function(&mut self.function);
        self.function
    }

    /// Attributes what is emitted from now on to this dump item.
    pub fn set_item(&mut self, item_id: usize) {
        self.item_id = item_id as u32;
    }

    /// Adds an empty block that ends in [`Terminator::Unreachable`].
    pub fn add_block(&mut self) -> BlockId {
        let terminator = Statement { kind: Terminator::Unreachable, item_id: self.item_id };
        self.function.blocks.push(Block { statements: Vec::new(), terminator });
        BlockId(self.function.blocks.len() as u32 - 1)
    }

    pub fn current_block(&self) -> BlockId {
        self.current_block
    }

    /// Appends to `block` from now on, before its terminator if it has one already.
    pub fn switch_to_block(&mut self, block: BlockId) {
        self.current_block = block;
    }

    /// Appends to a block that is complete, and attributes what is emitted to the item of its terminator.
    pub fn reopen_block(&mut self, block: BlockId) {
        self.item_id = self.function.blocks[block.0 as usize].terminator.item_id;
        self.current_block = block;
    }

    /// Adds a block that has only `terminator`.
    pub fn add_terminal_block(&mut self, terminator: Terminator) -> BlockId {
        let block = self.add_block();
        self.function.blocks[block.0 as usize].terminator.kind = terminator;
        block
    }

    pub fn emit(&mut self, kind: Instruction) {
        self.function.blocks[self.current_block.0 as usize].statements.push(Statement { kind, item_id: self.item_id });
    }

    /// Sets the terminator of the current block.
    pub fn terminate(&mut self, kind: Terminator) {
        let kind = match kind {
            Terminator::Branch { condition, if_true, if_false } if let Some(bit) = self.get_constant(condition) => {
                Terminator::Jump(if bit == 0 { if_false } else { if_true })
            }
            kind => kind,
        };
        self.function.blocks[self.current_block.0 as usize].terminator = Statement { kind, item_id: self.item_id };
    }

    pub fn add_parameter(&mut self, parameter: Argument) {
        self.function.parameters.push(parameter);
    }

    /// Adds a variable. One that is never written serves as an undefined value.
    pub fn add_variable(&mut self, width: u32) -> Operand {
        let width = self.check_width(width);
        self.function.operands.push(OperandInfo { width, kind: OperandKind::Variable });
        Operand(self.function.operands.len() as u32 - 1)
    }

    pub fn machine_register(&mut self, register: MachineRegister, width: u32) -> Operand {
        self.intern(OperandKind::Machine(register), width)
    }

    /// Truncates `bits` to `width`.
    pub fn constant(&mut self, bits: u128, width: u32) -> Operand {
        self.intern(OperandKind::Constant(bits & get_mask(width)), width)
    }

    pub fn address(&mut self, symbol: Symbol, width: u32) -> Operand {
        self.intern(OperandKind::Address(symbol), width)
    }

    pub fn get_width(&self, operand: Operand) -> u32 {
        self.function.get_width(operand)
    }

    pub fn get_constant(&self, operand: Operand) -> Option<u128> {
        if let OperandKind::Constant(bits) = self.function.get_operand(operand).kind { Some(bits) } else { None }
    }

    /// Writes `value` to a variable or machine register of the same width.
    pub fn assign(&mut self, destination: Operand, value: Operand) {
        self.check_same_width(destination, value);
        self.emit(Instruction::Unary { op: UnaryOp::Resize, result: destination, operand: value });
    }

    /// Returns the present value of `operand`, which later writes do not change.
    pub fn copy(&mut self, operand: Operand) -> Operand {
        match self.function.get_operand(operand).kind {
            OperandKind::Constant(_) | OperandKind::Address(_) => operand,
            _ => self.define(self.get_width(operand), |result| Instruction::Unary {
                op: UnaryOp::Resize,
                result,
                operand,
            }),
        }
    }

    /// For an operation that keeps the width.
    pub fn unary(&mut self, op: UnaryOp, operand: Operand) -> Operand {
        self.convert(op, operand, self.get_width(operand))
    }

    /// Truncates or extends `operand` to `width`.
    pub fn resize(&mut self, operand: Operand, width: u32, is_signed: bool) -> Operand {
        match self.get_width(operand) {
            old_width if old_width == width => operand,
            old_width if is_signed && old_width < width => self.convert(UnaryOp::SignExtend, operand, width),
            _ => self.convert(UnaryOp::Resize, operand, width),
        }
    }

    /// Returns `width` bits of `operand`, from bit `offset` up.
    pub fn extract(&mut self, operand: Operand, offset: u32, width: u32) -> Operand {
        match self.check_field(operand, offset, width) {
            0 => self.resize(operand, width, false),
            offset => self.convert(UnaryOp::Extract(offset), operand, width),
        }
    }

    /// Returns `base` with the bits from `offset` up replaced by `field`.
    pub fn insert(&mut self, base: Operand, offset: u32, field: Operand) -> Operand {
        let offset = self.check_field(base, offset, self.get_width(field));
        if self.get_width(base) == self.get_width(field) {
            field
        } else {
            self.binary(BinaryOp::Insert(offset), base, field)
        }
    }

    /// Joins `parts`, least significant first.
    pub fn concatenate(&mut self, parts: &[Operand]) -> Operand {
        let width = parts.iter().map(|&part| self.get_width(part)).sum();
        let (mut result, mut offset) = (self.constant(0, width), 0);
        for &part in parts {
            result = if offset == 0 { self.resize(part, width, false) } else { self.insert(result, offset, part) };
            offset += self.get_width(part);
        }
        result
    }

    pub fn binary(&mut self, op: BinaryOp, left: Operand, right: Operand) -> Operand {
        use BinaryOp::*;
        if !op.is_shift_or_rotate() && !matches!(op, Insert(_)) {
            self.check_same_width(left, right);
        }
        let (width, right_width) = (self.get_width(left), self.get_width(right));
        let result_width = if op.is_predicate() { 1 } else { width };
        match (self.get_constant(left), self.get_constant(right)) {
            (Some(left), Some(right)) if let Some(bits) = op.apply(left, right, width, right_width) => {
                self.constant(bits, result_width)
            }
            (_, Some(0)) if matches!(op, Add | Subtract | Or | Xor) || op.is_shift_or_rotate() => left,
            (Some(0), _) if matches!(op, Add | Or | Xor) => right,
            (_, Some(1)) if op == Multiply => left,
            (_, Some(0)) if op == NotEqual && width == 1 => left,
            // These do not depend on the value, even if it is undefined.
            _ if left == right && matches!(op, Subtract | Xor | NotEqual) => self.constant(0, result_width),
            _ if left == right && op == Equal => self.constant(1, 1),
            _ => self.define(result_width, |result| Instruction::Binary { op, result, left, right }),
        }
    }

    /// [`Self::binary`] with a constant of the width of `left`.
    pub fn binary_with_constant(&mut self, op: BinaryOp, left: Operand, right: u128) -> Operand {
        let right = self.constant(right, if op.is_shift_or_rotate() { 32 } else { self.get_width(left) });
        self.binary(op, left, right)
    }

    /// `condition` has one bit.
    pub fn select(&mut self, condition: Operand, if_true: Operand, if_false: Operand) -> Operand {
        self.check_same_width(if_true, if_false);
        match self.get_constant(condition) {
            Some(0) => if_false,
            Some(_) => if_true,
            None => self.define(self.get_width(if_true), |result| Instruction::Select {
                result,
                condition,
                if_true,
                if_false,
            }),
        }
    }

    /// For every operation but [`FloatOp::ToInteger`].
    pub fn float(&mut self, op: FloatOp, format: FloatFormat, operands: &[Operand]) -> Operand {
        let width = match op {
            FloatOp::Equal | FloatOp::Less | FloatOp::LessEqual | FloatOp::Unordered => 1,
            FloatOp::ConvertTo(result_format) => result_format.width(),
            _ => format.width(),
        };
        self.define(width, |result| Instruction::Float { op, format, result, operands: operands.into() })
    }

    pub fn float_to_integer(&mut self, format: FloatFormat, operand: Operand, width: u32, is_signed: bool) -> Operand {
        let op = FloatOp::ToInteger { is_signed };
        self.define(width, |result| Instruction::Float { op, format, result, operands: [operand].into() })
    }

    /// Adds `offset` bytes to `access`, at no cost if it is a small constant.
    pub fn add_offset(&mut self, access: Access, offset: Operand) -> Access {
        let constant = self.get_constant(offset).map(|bits| sign_extend(bits, self.get_width(offset)));
        match constant.and_then(|constant| i32::try_from(constant).ok()?.checked_add(access.offset)) {
            Some(offset) => Access { offset, ..access },
            None => Access { base: self.binary(BinaryOp::Add, access.base, offset), ..access },
        }
    }

    pub fn compute_address(&mut self, access: Access) -> Operand {
        self.binary_with_constant(BinaryOp::Add, access.base, access.offset as u128)
    }

    /// Reads as many bytes as `width` needs.
    pub fn load(&mut self, access: Access, width: u32) -> Operand {
        let bytes = self.define(width.next_multiple_of(8), |result| Instruction::Load { result, access });
        self.resize(bytes, width, false)
    }

    /// Zero-extends `value` to whole bytes.
    pub fn store(&mut self, access: Access, value: Operand) {
        let value = self.resize(value, self.get_width(value).next_multiple_of(8), false);
        self.emit(Instruction::Store { value, access });
    }

    pub fn undefined_if(&mut self, predicate: BinaryOp, left: Operand, right: Operand, violation: Violation) {
        self.check_same_width(left, right);
        let width = self.get_width(left);
        let constants = self.get_constant(left).zip(self.get_constant(right));
        if constants.and_then(|(left, right)| predicate.apply(left, right, width, width)) != Some(0) {
            self.emit(Instruction::UndefinedIf { predicate, left, right, violation });
        }
    }

    pub fn unknown(&mut self, width: u32, subject: impl Into<CompactString>) -> Operand {
        self.define(width, |result| Instruction::Unknown { result, subject: subject.into() })
    }

    pub fn assume(&mut self, subject: impl Into<CompactString>) {
        self.emit(Instruction::Assume { subject: subject.into() });
    }

    pub fn unsupported(&mut self, subject: impl Into<CompactString>) {
        self.emit(Instruction::Unsupported { subject: subject.into() });
    }

    /// Emits the instruction that `build` makes for a new variable of `width` bits, and returns that variable.
    pub fn define(&mut self, width: u32, build: impl FnOnce(Operand) -> Instruction) -> Operand {
        let result = self.add_variable(width);
        self.emit(build(result));
        result
    }

    fn convert(&mut self, op: UnaryOp, operand: Operand, result_width: u32) -> Operand {
        match self.get_constant(operand) {
            Some(bits) => self.constant(op.apply(bits, self.get_width(operand), result_width), result_width),
            None => self.define(result_width, |result| Instruction::Unary { op, result, operand }),
        }
    }

    fn intern(&mut self, kind: OperandKind, width: u32) -> Operand {
        let info = OperandInfo { width: self.check_width(width), kind };
        *self.interned.entry(info).or_insert_with_key(|info| {
            self.function.operands.push(info.clone());
            Operand(self.function.operands.len() as u32 - 1)
        })
    }

    fn check_width(&mut self, width: u32) -> u32 {
        if !(1..=MAX_WIDTH).contains(&width) {
            self.unsupported(format!("a value of {width} bits"));
        }
        width.clamp(1, MAX_WIDTH)
    }

    fn check_same_width(&mut self, left: Operand, right: Operand) {
        let (left_width, right_width) = (self.get_width(left), self.get_width(right));
        if left_width != right_width {
            self.unsupported(format!("an operation on values of {left_width} and {right_width} bits"));
        }
    }

    fn check_field(&mut self, operand: Operand, offset: u32, width: u32) -> u8 {
        let operand_width = self.get_width(operand);
        if offset.saturating_add(width) > operand_width {
            self.unsupported(format!("a field of {width} bits at bit {offset} of {operand_width}"));
        }
        offset.min(MAX_WIDTH - 1) as u8
    }
}
