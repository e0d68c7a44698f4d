//! Condition-code registers.
//!
//! Setting one emits nothing: the comparison is remembered, and each test computes its own bit from the operands. A test
//! in a later block reads a variable instead, which the blocks before it are then made to set.

use compact_str::CompactString;
use rustc_hash::{FxHashMap, FxHashSet};

use super::comparison::compare;
use super::modes::Element;
use crate::lir::builder::FunctionBuilder;
use crate::lir::function::BlockId;
use crate::lir::instruction::Operand;
use crate::lir::operation::UnaryOp;
use crate::syntax::rtl::{Code, Expr};

/// Stands for `cc0`, which has no number.
const CC0: u32 = u32::MAX;

/// The value of a condition-code register.
#[derive(Clone, Debug)]
pub enum Flags {
    Undefined,
    Unknown(CompactString),
    /// What this register held at the start of the block.
    Inherited(u32),
    Compared {
        left: Operand,
        right: Operand,
        element: Element,
        /// A sum or difference that is compared with zero stands for the flags of its instruction, whose carry differs.
        hides_carry: bool,
    },
    /// A single flag.
    Bit(Operand),
    /// N, Z, C and V, from the most significant bit down.
    Constant(u8),
    Selected {
        condition: Operand,
        alternatives: Box<[Flags; 2]>,
    },
}

/// The end of a stretch of code that has one entry.
struct BlockExit {
    first_block: BlockId,
    last_block: BlockId,
    flags: Vec<(u32, Flags)>,
}

/// A comparison code that is applied to a register at the start of a block.
type InheritedTest = (BlockId, u32, Code);

pub struct FlagRegisters {
    first_block: BlockId,
    /// The registers that the current block has set.
    flags: Vec<(u32, Flags)>,
    exits: Vec<BlockExit>,
    /// Indexes into `exits`.
    predecessors: FxHashMap<BlockId, Vec<usize>>,
    variables: FxHashMap<(u32, Code), Operand>,
    pending_tests: Vec<InheritedTest>,
    /// The registers that any block sets.
    set_registers: FxHashSet<u32>,
}

pub fn find_flag_register(expr: &Expr) -> Option<u32> {
    match expr.as_reg() {
        Some(register) => expr.mode.is_condition_code().then_some(register.number),
        None => (expr.code == Code::Cc0).then_some(CC0),
    }
}

impl Flags {
    fn visit_operands(&mut self, visit: &mut impl FnMut(&mut Operand)) {
        match self {
            Flags::Compared { left, right, .. } => [left, right].into_iter().for_each(visit),
            Flags::Bit(bit) => visit(bit),
            Flags::Selected { condition, alternatives } => {
                visit(condition);
                alternatives.iter_mut().for_each(|flags| flags.visit_operands(visit));
            }
            _ => {}
        }
    }
}

impl FlagRegisters {
    pub fn new(first_block: BlockId) -> FlagRegisters {
        let (flags, exits, predecessors, variables, pending_tests, set_registers) = Default::default();
        FlagRegisters { first_block, flags, exits, predecessors, variables, pending_tests, set_registers }
    }

    pub fn get(&self, register: u32) -> Flags {
        find_flags(&self.flags, register)
    }

    pub fn set(&mut self, register: u32, flags: Flags) {
        self.flags.retain(|(other, _)| *other != register);
        self.set_registers.extend((!matches!(flags, Flags::Undefined)).then_some(register));
        self.flags.push((register, flags));
    }

    /// Replaces each remembered operand that is about to change with a copy.
    pub fn preserve_operands(&mut self, builder: &mut FunctionBuilder, will_change: impl Fn(Operand) -> bool) {
        for (_, flags) in &mut self.flags {
            flags.visit_operands(&mut |operand| {
                if will_change(*operand) {
                    *operand = builder.copy(*operand);
                }
            });
        }
    }

    /// Gives the bit for `(code flags (const_int 0))`.
    pub fn test(&mut self, builder: &mut FunctionBuilder, flags: &Flags, code: &Code) -> Operand {
        self.test_alternative(builder, flags, code, false)
    }

    pub fn begin_block(&mut self, block: BlockId) {
        self.first_block = block;
        self.flags.clear();
    }

    pub fn end_block(&mut self, last_block: BlockId, successors: &[BlockId]) {
        successors.iter().for_each(|&block| self.predecessors.entry(block).or_default().push(self.exits.len()));
        self.exits.push(BlockExit { first_block: self.first_block, last_block, flags: self.flags.clone() });
    }

    /// Appends to each block the assignments that tests in later blocks need.
    pub fn finish(&mut self, builder: &mut FunctionBuilder) {
        let mut assigned = FxHashSet::default();
        let predecessors = std::mem::take(&mut self.predecessors);
        while let Some((block, register, code)) = self.pending_tests.pop() {
            for &index in predecessors.get(&block).into_iter().flatten() {
                if !assigned.insert((index, register, code.clone())) {
                    continue;
                }
                let exit = &self.exits[index];
                // The last pass may make a jump test the flags of an insn whose pattern does not set them.
                let flags = match self.set_registers.contains(&register) {
                    true => find_flags(&exit.flags, register),
                    false => Flags::Unknown("flags that no insn is shown to set".into()),
                };
                if matches!(flags, Flags::Inherited(source) if source == register) {
                    self.pending_tests.push((exit.first_block, register, code.clone()));
                    continue;
                }
                self.first_block = exit.first_block;
                builder.reopen_block(exit.last_block);
                let (bit, variable) = (self.test(builder, &flags, &code), self.get_variable(builder, register, &code));
                builder.assign(variable, bit);
            }
        }
    }

    /// `is_float` tells whether constant flags stand for a comparison of floating-point values.
    fn test_alternative(
        &mut self,
        builder: &mut FunctionBuilder,
        flags: &Flags,
        code: &Code,
        is_float: bool,
    ) -> Operand {
        let bit = match (flags, code) {
            (Flags::Undefined, _) => Some(builder.add_variable(1)),
            (Flags::Unknown(subject), _) => Some(builder.unknown(1, subject.clone())),
            (&Flags::Inherited(register), _) => {
                self.pending_tests.push((self.first_block, register, code.clone()));
                // The end of this block may assign the variable before the last use of this bit.
                let variable = self.get_variable(builder, register, code);
                Some(builder.copy(variable))
            }
            (Flags::Compared { hides_carry: true, .. }, Code::Ltu | Code::Leu | Code::Gtu | Code::Geu) => None,
            (&Flags::Compared { left, right, element, .. }, _) => compare(builder, code, element, left, right),
            (&Flags::Bit(bit), Code::Ne | Code::Ltu | Code::Ordered) => Some(bit),
            (&Flags::Bit(bit), Code::Eq | Code::Geu | Code::Unordered) => Some(builder.unary(UnaryOp::Not, bit)),
            (Flags::Bit(_), _) => None,
            (&Flags::Constant(nzcv), _) => {
                test_constant(nzcv, code, is_float).map(|bit| builder.constant(bit.into(), 1))
            }
            (Flags::Selected { condition, alternatives }, _) => {
                let is_float =
                    alternatives.iter().any(|it| matches!(it, Flags::Compared { element: Element::Float(_), .. }));
                let [if_true, if_false] =
                    alternatives.each_ref().map(|it| self.test_alternative(builder, it, code, is_float));
                Some(builder.select(*condition, if_true, if_false))
            }
        };
        bit.unwrap_or_else(|| builder.unknown(1, format!("the flag that `{code}` tests")))
    }

    fn get_variable(&mut self, builder: &mut FunctionBuilder, register: u32, code: &Code) -> Operand {
        *self.variables.entry((register, code.clone())).or_insert_with(|| builder.add_variable(1))
    }
}

fn find_flags(flags: &[(u32, Flags)], register: u32) -> Flags {
    flags.iter().find(|(other, _)| *other == register).map_or(Flags::Inherited(register), |(_, flags)| flags.clone())
}

/// A floating-point comparison sets N for less, Z and C for equal, C for greater, and C and V for unordered.
fn test_constant(nzcv: u8, code: &Code, is_float: bool) -> Option<bool> {
    let [negative, zero, carry, overflow] = [8, 4, 2, 1].map(|mask| nzcv & mask != 0);
    Some(match code {
        Code::Eq => zero,
        Code::Ne => !zero,
        Code::Lt if is_float => negative,
        Code::Le if is_float => !carry || zero,
        Code::Lt | Code::Unlt => negative != overflow,
        Code::Le | Code::Unle => zero || negative != overflow,
        Code::Gt => !zero && negative == overflow,
        Code::Ge => negative == overflow,
        Code::Ltu => !carry,
        Code::Leu => !carry || zero,
        Code::Gtu | Code::Ungt => carry && !zero,
        Code::Geu => carry,
        Code::Unge => !negative,
        Code::Unordered => overflow,
        Code::Ordered => !overflow,
        _ => return None,
    })
}
