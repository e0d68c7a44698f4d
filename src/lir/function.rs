//! A lowered function.

use super::instruction::{Argument, Instruction, Operand, OperandInfo, OperandKind};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct LoweringOptions {
    /// Whether to check the rules that hold only for the source: signed overflow, shift counts, array indexes, scopes
    /// and aliasing. Later passes break them harmlessly. Division by zero is checked either way.
    pub checks_source_rules: bool,
    /// Whether to also check what only arbitrary inputs are likely to violate: the range of a `_Bool`, pointer arithmetic
    /// and `nonnull`. Padding then becomes undefined when its object is assigned.
    pub checks_input_rules: bool,
    /// Whether to emit an [`Instruction::Trace`] for each assignment.
    pub is_traced: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub operands: Vec<OperandInfo>,
    /// The first is the entry.
    pub blocks: Vec<Block>,
    /// The variables that receive the arguments.
    pub parameters: Vec<Argument>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlockId(pub u32);

#[derive(Clone, Debug)]
pub struct Block {
    pub statements: Vec<Statement<Instruction>>,
    pub terminator: Statement<Terminator>,
}

/// An instruction or terminator, with the dump item from which it was lowered.
#[derive(Clone, Debug)]
pub struct Statement<T> {
    pub kind: T,
    pub item_id: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Terminator {
    Jump(BlockId),
    /// `condition` has one bit.
    Branch {
        condition: Operand,
        if_true: BlockId,
        if_false: BlockId,
    },
    /// The cases are disjoint and sorted, as unsigned values.
    Switch {
        value: Operand,
        cases: Box<[SwitchCase]>,
        default: BlockId,
    },
    Return(Option<Argument>),
    /// A deliberate trap, which ends the program as `abort` does.
    Trap,
    /// Reaching it is undefined behavior.
    Unreachable,
}

/// The values from `low` to `high` inclusive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SwitchCase {
    pub low: u128,
    pub high: u128,
    pub target: BlockId,
}

impl Function {
    pub fn get_operand(&self, operand: Operand) -> &OperandInfo {
        &self.operands[operand.0 as usize]
    }

    pub fn get_width(&self, operand: Operand) -> u32 {
        self.get_operand(operand).width
    }

    pub fn reads_variadic_arguments(&self) -> bool {
        let mut statements = self.blocks.iter().flat_map(|block| &block.statements);
        statements.any(|statement| matches!(statement.kind, Instruction::VariadicArguments { .. }))
    }

    /// Counts the reads of each operand. Any but a variable also has one outside the function.
    pub fn count_uses(&mut self) -> Vec<u32> {
        let mut use_counts: Vec<u32> =
            self.operands.iter().map(|info| (info.kind != OperandKind::Variable).into()).collect();
        for block in &mut self.blocks {
            let mut count_use = |operand: &mut Operand| use_counts[operand.0 as usize] += 1;
            block.statements.iter_mut().for_each(|statement| statement.kind.visit_inputs_mut(&mut count_use));
            block.terminator.kind.get_input_mut().map(count_use);
        }
        use_counts
    }
}

impl Terminator {
    pub fn list_successors(&self) -> Vec<BlockId> {
        match self {
            Terminator::Jump(target) => vec![*target],
            Terminator::Branch { if_true, if_false, .. } => vec![*if_true, *if_false],
            Terminator::Switch { cases, default, .. } => {
                cases.iter().map(|case| case.target).chain([*default]).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The operand that it reads. A return also reads every machine register.
    pub fn get_input_mut(&mut self) -> Option<&mut Operand> {
        match self {
            Terminator::Branch { condition: operand, .. } | Terminator::Switch { value: operand, .. } => Some(operand),
            Terminator::Return(Some(value)) => Some(&mut value.operand),
            _ => None,
        }
    }
}
