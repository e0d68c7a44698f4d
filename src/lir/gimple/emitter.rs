//! A function builder that knows the target and the rules of the language.

use std::fmt;
use std::ops::{Deref, DerefMut};

use compact_str::ToCompactString;

use super::rvalue::{Rvalue, Scalar, ValueType};
use crate::driver::{SignedOverflow, SourceSemantics};
use crate::ir::Evidence;
use crate::lir::builder::FunctionBuilder;
use crate::lir::function::{BlockId, Function, LoweringOptions, Terminator};
use crate::lir::instruction::{Instruction, Operand, Violation};
use crate::lir::operation::BinaryOp;
use crate::target::Target;

/// An optimizer may raise a variable's alignment, and then rely on it.
const MIN_ALIGNMENT: u32 = 16;
/// That of the widest vector.
const MAX_NATURAL_ALIGNMENT: u32 = 64;

pub struct Emitter {
    builder: FunctionBuilder,
    pub target: Target,
    pub options: LoweringOptions,
    /// `None` if the compiler's flags were not recorded, or the function has its own.
    pub semantics: Option<SourceSemantics>,
    /// The major version, if it was recorded.
    pub gcc_release: Option<u32>,
    /// The greatest alignment that the source sets. Dumps do not show which variable has it.
    source_alignment: u32,
    /// Whether the entry block has an assumption, which makes all others redundant.
    has_entry_assumption: bool,
}

impl Emitter {
    pub fn new(
        target: Target,
        options: LoweringOptions,
        semantics: Option<SourceSemantics>,
        gcc_release: Option<u32>,
        source_alignment: u32,
    ) -> Emitter {
        let (mut builder, has_entry_assumption) = (FunctionBuilder::default(), !target.is_layout_certain());
        if has_entry_assumption {
            builder.assume("the sizes of the target's types");
        }
        Emitter { builder, target, options, semantics, gcc_release, source_alignment, has_entry_assumption }
    }

    pub fn finish(self) -> Function {
        self.builder.finish()
    }

    pub fn pointer_type(&self) -> Scalar {
        Scalar::Pointer(self.pointer_width())
    }

    pub fn pointer_width(&self) -> u32 {
        self.target.data_layout.pointer_bits
    }

    pub fn is_big_endian(&self) -> bool {
        self.target.data_layout.big_endian
    }

    /// Whether the overflow of `scalar` is the program's fault. The front end may narrow an operation to a smaller type
    /// than `int`, which the source never computes in.
    pub fn checks_overflow(&self, scalar: Scalar) -> bool {
        self.options.checks_source_rules
            && scalar.is_signed()
            && scalar.width() >= self.target.data_layout.int_bits
            && self.semantics.map_or(self.options.checks_input_rules, |it| it.signed_overflow != SignedOverflow::Wraps)
    }

    /// If the rules for inputs are checked, makes the behavior undefined where `test` gives a bit that is set.
    pub fn check_input_rule(&mut self, violation: &'static str, test: impl FnOnce(&mut FunctionBuilder) -> Operand) {
        if self.options.checks_input_rules {
            let (is_violated, one) = (test(&mut self.builder), self.builder.constant(1, 1));
            self.undefined_if(BinaryOp::Equal, is_violated, one, Violation::InputRule(violation));
        }
    }

    pub fn assume(&mut self, subject: impl fmt::Display) {
        if !self.has_entry_assumption {
            self.builder.assume(subject.to_compact_string());
        }
    }

    /// For a guess that affects every statement that names some variable.
    pub fn assume_in_entry(&mut self, subject: impl fmt::Display) {
        self.emit_in_entry(|emitter| emitter.assume(subject));
        self.has_entry_assumption = true;
    }

    fn emit_in_entry<T>(&mut self, emit: impl FnOnce(&mut Emitter) -> T) -> T {
        self.emit_in(BlockId(0), emit)
    }

    pub fn emit_in_new_block(&mut self, emit: impl FnOnce(&mut Emitter)) -> BlockId {
        let block = self.add_block();
        self.emit_in(block, emit);
        block
    }

    fn emit_in<T>(&mut self, block: BlockId, emit: impl FnOnce(&mut Emitter) -> T) -> T {
        let current_block = self.current_block();
        self.switch_to_block(block);
        let result = emit(self);
        self.switch_to_block(current_block);
        result
    }

    pub fn assume_if_inferred(&mut self, evidence: Evidence, subject: impl fmt::Display) {
        if evidence == Evidence::Inferred {
            self.assume(subject);
        }
    }

    /// A constant as wide as a pointer.
    pub fn size_constant(&mut self, size: impl Into<u128>) -> Operand {
        self.builder.constant(size.into(), self.pointer_width())
    }

    /// New variables, which are undefined until they are written.
    pub fn add_variables(&mut self, ty: ValueType) -> Rvalue {
        Rvalue::new(ty, (0..ty.lane_count()).map(|_| self.builder.add_variable(ty.element.width())))
    }

    /// Allocates `size` bytes once for each call of the function, and returns their address.
    pub fn allocate_in_entry(&mut self, name: &str, size: u32) -> Operand {
        let alignment = size.checked_next_power_of_two().unwrap_or(u32::MAX).min(MAX_NATURAL_ALIGNMENT);
        let size = self.size_constant(size);
        self.emit_in_entry(|emitter| emitter.allocate(name, size, alignment))
    }

    pub fn allocate(&mut self, name: &str, size: Operand, alignment: u32) -> Operand {
        let alignment = alignment.max(self.source_alignment).max(MIN_ALIGNMENT);
        self.builder.define(self.pointer_width(), |result| Instruction::Allocate {
            result,
            size,
            alignment,
            name: name.into(),
        })
    }

    /// `byte` is `None` to make the memory undefined.
    pub fn fill_memory(&mut self, destination: Operand, byte: Option<u8>, size: u32) {
        let byte = match byte {
            Some(byte) => self.constant(byte.into(), 8),
            None => self.add_variable(8),
        };
        let size = self.size_constant(size);
        self.emit(Instruction::FillMemory { destination, byte, size });
    }

    pub fn copy_memory(&mut self, destination: Operand, source: Operand, size: u32) {
        let size = self.size_constant(size);
        self.emit(Instruction::CopyMemory { destination, source, size });
    }

    /// Returns the bit that tells whether `operand` is not zero.
    pub fn test_nonzero(&mut self, operand: Operand) -> Operand {
        self.binary_with_constant(BinaryOp::NotEqual, operand, 0)
    }

    pub fn extract_sign(&mut self, operand: Operand) -> Operand {
        let width = self.get_width(operand);
        self.extract(operand, width - 1, 1)
    }

    /// Performs each `(destination, source)` copy as if all sources were read first.
    pub fn assign_in_parallel(&mut self, copies: &mut [(Operand, Operand)]) {
        for index in 1..copies.len() {
            let source = copies[index].1;
            if copies[..index].iter().any(|&(destination, value)| destination == source && value != source) {
                copies[index].1 = self.copy(source);
            }
        }
        for &(destination, source) in copies.iter().filter(|(destination, source)| destination != source) {
            self.assign(destination, source);
        }
    }

    /// Ends the current block. What follows goes to a block that nothing enters.
    pub fn end_block(&mut self, terminator: Terminator) {
        self.terminate(terminator);
        let next = self.add_block();
        self.switch_to_block(next);
    }

    /// Executes what `emit` emits only if the bit `condition` is set.
    pub fn emit_if<T>(&mut self, condition: Operand, emit: impl FnOnce(&mut Emitter) -> T) -> T {
        let (if_true, join) = (self.add_block(), self.add_block());
        self.terminate(Terminator::Branch { condition, if_true, if_false: join });
        self.switch_to_block(if_true);
        let result = emit(self);
        self.terminate(Terminator::Jump(join));
        self.switch_to_block(join);
        result
    }
}

impl Deref for Emitter {
    type Target = FunctionBuilder;

    fn deref(&self) -> &FunctionBuilder {
        &self.builder
    }
}

impl DerefMut for Emitter {
    fn deref_mut(&mut self) -> &mut FunctionBuilder {
        &mut self.builder
    }
}
