//! Instructions and their operands.

use std::sync::Arc;

use compact_str::CompactString;

use super::aliasing::AliasClass;
use super::operation::{BinaryOp, FloatFormat, FloatOp, UnaryOp};

/// An index into its function's operand table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand(pub u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OperandInfo {
    pub width: u32,
    pub kind: OperandKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum OperandKind {
    /// Local to one call, and undefined until it is written.
    Variable,
    /// Shared by all functions: a callee starts with the caller's value, and the caller continues with the callee's.
    Machine(MachineRegister),
    Constant(u128),
    Address(Symbol),
}

/// A hard register, or a part of one, in the lowering's numbering. Every function gives it the same width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MachineRegister(pub u16);

/// Something with a fixed address.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    /// An object or a function, by its name in the assembly, without GCC's `*` prefix.
    Named(CompactString),
    /// A label in code, by a name that is unique in the unit. Its address can only be compared and subtracted.
    Label(CompactString),
    /// Read-only bytes that have no name, such as a string literal with its terminator.
    Literal(Arc<[u8]>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Instruction {
    Unary {
        op: UnaryOp,
        result: Operand,
        operand: Operand,
    },
    Binary {
        op: BinaryOp,
        result: Operand,
        left: Operand,
        right: Operand,
    },
    Select {
        result: Operand,
        condition: Operand,
        if_true: Operand,
        if_false: Operand,
    },
    Float {
        op: FloatOp,
        format: FloatFormat,
        result: Operand,
        operands: Box<[Operand]>,
    },
    /// The width of `result` is a multiple of 8. The bytes are in the target's order.
    Load {
        result: Operand,
        access: Access,
    },
    Store {
        value: Operand,
        access: Access,
    },
    /// The ranges may overlap. Undefined bits are copied as such.
    CopyMemory {
        destination: Operand,
        source: Operand,
        size: Operand,
    },
    /// `byte` has 8 bits. With an undefined one, this is a clobber.
    FillMemory {
        destination: Operand,
        byte: Operand,
        size: Operand,
    },
    /// Gives the address of `size` new uninitialized bytes, which live until the function returns.
    Allocate {
        result: Operand,
        size: Operand,
        alignment: u32,
        name: CompactString,
    },
    /// Ends or resumes the lifetime of the allocation at `address`, as control leaves or reenters its scope.
    SetLiveness {
        address: Operand,
        is_live: bool,
    },
    /// Gives a marker for `RestoreStack`, which frees the allocations made since.
    SaveStack {
        result: Operand,
    },
    RestoreStack {
        marker: Operand,
    },
    Call(Box<Call>),
    /// Gives the address of the arguments beyond the parameters, laid out as the target does on its stack.
    VariadicArguments {
        result: Operand,
    },
    /// The behavior is undefined if `predicate` holds for `left` and `right`. Undefined operands pass.
    UndefinedIf {
        predicate: BinaryOp,
        left: Operand,
        right: Operand,
        violation: Violation,
    },
    /// Gives a value that the real machine defines but the dump does not state, such as "the result of unspec `X`".
    /// A pass that depends on it is unchecked. To model a value on which no correct code depends, use an unwritten variable.
    Unknown {
        result: Operand,
        subject: CompactString,
    },
    /// Marks a guess, such as "the type of `x`". A run that executes it can agree with another, but never refute it.
    Assume {
        subject: CompactString,
    },
    /// Stops the run, which is then unchecked. `subject` names the operation, such as "inline assembly".
    Unsupported {
        subject: CompactString,
    },
    /// Shows a value that the current statement has assigned to `name`.
    Trace {
        name: CompactString,
        value: Operand,
        format: ValueFormat,
    },
}

/// The memory at `base + offset`, which wraps in the width of `base`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub base: Operand,
    pub offset: i32,
    pub alias_class: AliasClass,
    pub content: Content,
}

/// The kind of value that a type holds, as far as it matters for choosing a valid one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Content {
    #[default]
    Integer,
    Boolean,
    Pointer,
    Float(FloatFormat),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    /// The address of a function of the unit, or of a library function.
    pub callee: Operand,
    pub arguments: Box<[Argument]>,
    /// How many of `arguments`, from the first, are scalars that RTL is known to pass as their classes and widths say.
    pub typed_argument_count: usize,
    /// Whether the caller's own variadic arguments follow `arguments`.
    pub forwards_variadic_arguments: bool,
    /// The variable that receives a scalar, or the address to which an aggregate is copied.
    pub result: Option<Argument>,
    pub result_content: Content,
}

/// A value that a call passes or returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Argument {
    pub operand: Operand,
    pub class: ArgumentClass,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ArgumentClass {
    /// Includes pointers. If caller and callee differ in width, the sender's signedness decides the extension.
    Integer {
        is_signed: bool,
    },
    Float(FloatFormat),
    /// A record, vector or complex value. The operand is its address; the receiver gets a copy that it owns.
    Aggregate {
        size: u32,
        alignment: u32,
    },
}

/// The rule of the language that an [`Instruction::UndefinedIf`] enforces, and what its operands mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Violation {
    /// The predicate is one of the signed overflows. A negation is a subtraction from zero.
    Overflow,
    /// The least signed value is divided by -1.
    DivisionOverflow,
    DivisionByZero,
    /// `left` is the width of the shifted type, and `right` the count.
    ShiftCount,
    /// `left` is the array's length, and `right` the index.
    ArrayIndex,
    /// A floating-point value does not fit the integer type to which it is converted.
    FloatConversion,
    /// One of the rules of [`checks_input_rules`](super::LoweringOptions::checks_input_rules), in words.
    InputRule(&'static str),
}

/// How to print a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ValueFormat {
    Signed,
    Unsigned,
    Hexadecimal,
    Float(FloatFormat),
}

impl Instruction {
    /// The operand that it writes.
    pub fn get_result_mut(&mut self) -> Option<&mut Operand> {
        use Instruction::*;
        match self {
            Unary { result, .. } | Binary { result, .. } | Select { result, .. } | Float { result, .. } => Some(result),
            Load { result, .. } | Allocate { result, .. } | SaveStack { result } => Some(result),
            VariadicArguments { result } | Unknown { result, .. } => Some(result),
            Call(call) => {
                call.result.as_mut().filter(|result| !result.is_aggregate()).map(|result| &mut result.operand)
            }
            _ => None,
        }
    }

    /// Calls `visit` for each operand that it reads. A call also reads every machine register.
    pub fn visit_inputs_mut(&mut self, mut visit: impl FnMut(&mut Operand)) {
        use Instruction::*;
        match self {
            Unary { operand, .. } | Allocate { size: operand, .. } | SetLiveness { address: operand, .. } => {
                visit(operand);
            }
            RestoreStack { marker: operand } | Trace { value: operand, .. } => visit(operand),
            Binary { left, right, .. } | UndefinedIf { left, right, .. } => [left, right].into_iter().for_each(visit),
            Select { condition, if_true, if_false, .. } => [condition, if_true, if_false].into_iter().for_each(visit),
            Float { operands, .. } => operands.iter_mut().for_each(visit),
            Load { access, .. } => visit(&mut access.base),
            Store { value, access } => [value, &mut access.base].into_iter().for_each(visit),
            CopyMemory { destination, source, size } | FillMemory { destination, byte: source, size } => {
                [destination, source, size].into_iter().for_each(visit);
            }
            Call(call) => {
                visit(&mut call.callee);
                let destination = call.result.as_mut().filter(|result| result.is_aggregate());
                call.arguments.iter_mut().chain(destination).for_each(|argument| visit(&mut argument.operand));
            }
            SaveStack { .. } | VariadicArguments { .. } | Unknown { .. } | Assume { .. } | Unsupported { .. } => {}
        }
    }

    /// Whether it has no effect besides writing its result.
    pub fn is_pure(&self) -> bool {
        use Instruction::*;
        matches!(self, Unary { .. } | Binary { .. } | Select { .. } | Float { .. } | Unknown { .. })
    }
}

impl Argument {
    pub fn is_aggregate(&self) -> bool {
        matches!(self.class, ArgumentClass::Aggregate { .. })
    }
}

impl From<Operand> for Access {
    fn from(base: Operand) -> Access {
        Access { base, offset: 0, alias_class: AliasClass::Any, content: Content::Integer }
    }
}
