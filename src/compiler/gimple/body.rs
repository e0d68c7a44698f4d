//! The data structures of a GIMPLE function.

use std::fmt;
use std::ops::Index;
use std::rc::Rc;

use compact_str::CompactString;
use itertools::Either;

use crate::arith::{BinaryOp, UnaryOp};
use crate::c::tree::{LabelId, TreeKind, VariableId};
use crate::c::{ConstantFolder, Literal, SourcePosition};
use crate::types::{Field, Type};

/// An index into [`GimpleBody::blocks`], which are in layout order. Block 0 has no predecessors.
pub type GimpleBlockId = usize;

#[derive(Default)]
pub struct GimpleBody {
    pub blocks: Vec<GimpleBlock>,
    pub names: Vec<GimpleName>,
    /// The name of each parameter on entry. `None` for a parameter in memory.
    pub parameters: Vec<Option<NameId>>,
    /// The `iftmp` variables that hold the results of `?:`, `&&` and `||`. Sorted.
    pub conditional_temporaries: Vec<NameId>,
    /// The type of each [`MemoryBase::Temporary`].
    pub aggregate_temporaries: Vec<Type>,
    last_version: u32,
    /// SSA versions that would collide with a source variable such as `x_3` or `_3`. Sorted.
    reserved_versions: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NameId(pub usize);

/// A GIMPLE register: an SSA name, or a scalar variable that is not in memory.
#[derive(Clone)]
pub struct GimpleName {
    /// Empty for an anonymous SSA name.
    pub variable: CompactString,
    /// The SSA version. `None` for a variable before conversion to SSA form.
    pub version: Option<u32>,
    pub ty: Type,
    /// A default definition: the incoming value of a parameter, or an undefined value.
    pub is_default: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GimpleOperand {
    Literal(Literal),
    Name(NameId),
}

#[derive(Default)]
pub struct GimpleBlock {
    pub label: Option<LabelId>,
    pub phis: Vec<PhiNode>,
    pub statements: Vec<GimpleStatement>,
    pub terminator: Terminator,
    /// `None` for an implicit fall-through.
    pub terminator_position: Option<SourcePosition>,
}

pub struct PhiNode {
    pub result: NameId,
    /// One argument per predecessor, sorted by block.
    pub arguments: Vec<(GimpleBlockId, GimpleOperand)>,
}

pub struct GimpleStatement {
    pub kind: GimpleStatementKind,
    pub position: SourcePosition,
}

pub enum GimpleStatementKind {
    /// The target is `None` only for a call.
    Assign(Option<NameId>, Rvalue),
    /// The value is a `Copy` for a scalar, and a `Load` or a `Call` for an aggregate.
    Store(MemoryReference, Rvalue),
    /// Zero-fills an aggregate.
    Clear(MemoryReference),
}

#[derive(Clone)]
pub enum Rvalue {
    Copy(GimpleOperand),
    Convert(GimpleOperand),
    Unary(UnaryOp, GimpleOperand),
    Binary(BinaryOp, [GimpleOperand; 2]),
    Load(MemoryReference),
    Address(MemoryReference),
    /// Each argument is a `Copy`, an invariant `Address`, or the `Load` of an aggregate.
    Call(Callee, Vec<Rvalue>),
}

#[derive(Clone, Copy)]
pub enum Callee {
    Function(VariableId),
    Pointer(GimpleOperand),
    /// The internal function that reads the next variadic argument.
    VaArg,
}

/// An object in memory, or a part of one: a chain of `ARRAY_REF`s and `COMPONENT_REF`s on a variable or a `MEM_REF`.
#[derive(Clone)]
pub struct MemoryReference {
    pub base: MemoryBase,
    /// From the outermost aggregate to the innermost.
    pub components: Vec<Component>,
    /// The pointer of a [`MemoryBase::Pointer`], followed by the subscript of each [`Component::Element`].
    pub operands: Vec<GimpleOperand>,
    pub ty: Type,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum MemoryBase {
    Variable(VariableId),
    /// An index into [`GimpleBody::aggregate_temporaries`].
    Temporary(usize),
    Pointer,
}

#[derive(Clone)]
pub enum Component {
    /// The size of an element in bytes.
    Element(u32),
    Member(Rc<Field>),
}

#[derive(Default)]
pub enum Terminator {
    Goto(GimpleBlockId),
    /// The targets are for true and false.
    If(BinaryOp, [GimpleOperand; 2], [GimpleBlockId; 2]),
    /// One target per case value, followed by the default target.
    Switch(GimpleOperand, Vec<Literal>, Vec<GimpleBlockId>),
    Return(GimpleOperand),
    /// Returns a whole local variable or temporary, so the reference has no operands.
    ReturnAggregate(Box<MemoryReference>),
    /// A `return` without a value, or the end of the function.
    #[default]
    End,
}

impl GimpleBody {
    pub fn new<'a>(variable_names: impl Iterator<Item = &'a str>) -> GimpleBody {
        let mut reserved_versions: Vec<u32> =
            variable_names.filter_map(|name| name.rsplit_once('_')?.1.parse().ok()).collect();
        reserved_versions.sort_unstable();
        GimpleBody { reserved_versions, ..GimpleBody::default() }
    }

    pub fn add_variable(&mut self, variable: CompactString, ty: Type) -> NameId {
        self.names.push(GimpleName { variable, version: None, ty, is_default: false });
        NameId(self.names.len() - 1)
    }

    /// Creates an SSA name with the next free version.
    pub fn add_version(&mut self, variable: CompactString, ty: Type) -> NameId {
        self.last_version += 1;
        while self.reserved_versions.binary_search(&self.last_version).is_ok() {
            self.last_version += 1;
        }
        let id = self.add_variable(variable, ty);
        self.names[id.0].version = Some(self.last_version);
        id
    }
}

impl Index<NameId> for GimpleBody {
    type Output = GimpleName;

    fn index(&self, id: NameId) -> &GimpleName {
        &self.names[id.0]
    }
}

impl fmt::Display for GimpleName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.variable)?;
        self.version.map_or(Ok(()), |version| write!(f, "_{version}"))?;
        f.write_str(if self.is_default { "(D)" } else { "" })
    }
}

impl GimpleOperand {
    pub fn as_literal(self) -> Option<Literal> {
        if let GimpleOperand::Literal(literal) = self { Some(literal) } else { None }
    }

    pub fn as_name(self) -> Option<NameId> {
        if let GimpleOperand::Name(id) = self { Some(id) } else { None }
    }
}

impl MemoryReference {
    pub fn new(base: MemoryBase, ty: Type) -> MemoryReference {
        MemoryReference { base, components: Vec::new(), operands: Vec::new(), ty }
    }

    pub fn select_element(mut self, index: GimpleOperand, ty: Type) -> MemoryReference {
        self.components.push(Component::Element(ty.size().unwrap_or(0)));
        self.operands.push(index);
        MemoryReference { ty, ..self }
    }

    pub fn select_member(mut self, field: Rc<Field>, ty: Type) -> MemoryReference {
        self.components.push(Component::Member(field));
        MemoryReference { ty, ..self }
    }

    /// Returns the member that the reference designates, if it is one.
    pub fn as_member(&self) -> Option<&Field> {
        if let Some(Component::Member(field)) = self.components.last() { Some(field) } else { None }
    }

    /// Whether the address is the same throughout the function.
    pub fn is_invariant(&self) -> bool {
        self.operands.iter().all(|operand| operand.as_literal().is_some())
    }
}

impl Rvalue {
    /// Folds to a constant of type `ty`. `known` returns the value of a constant operand.
    pub fn fold(
        &self,
        known: impl Fn(GimpleOperand) -> Option<Literal>,
        ty: &Type,
        position: SourcePosition,
        constant_folder: &mut ConstantFolder,
    ) -> Option<Literal> {
        let (kind, operands) = match *self {
            Rvalue::Copy(operand) => return known(operand),
            Rvalue::Convert(operand) => (TreeKind::Convert, [known(operand), None]),
            Rvalue::Unary(op, operand) => (TreeKind::Unary(op), [known(operand), None]),
            Rvalue::Binary(op, operands) => (TreeKind::Binary(op), operands.map(known)),
            Rvalue::Load(_) | Rvalue::Address(_) | Rvalue::Call(..) => return None,
        };
        constant_folder.fold_operation(&kind, operands, ty, position).map(Literal::clear_overflow)
    }

    /// Moves an integer constant to the second operand, as GCC does. A pointer constant stays first.
    pub fn canonicalize_operands(&mut self) {
        if let Rvalue::Binary(op, operands @ [GimpleOperand::Literal(Literal::Integer(_)), GimpleOperand::Name(_)]) =
            self
            && let Some(swapped) = op.swap_operands()
        {
            operands.reverse();
            *op = swapped;
        }
    }

    /// Excludes the operands of a call, whose result does not follow from them.
    pub fn direct_operands(&self) -> &[GimpleOperand] {
        match self {
            Rvalue::Copy(operand) | Rvalue::Convert(operand) | Rvalue::Unary(_, operand) => {
                std::slice::from_ref(operand)
            }
            Rvalue::Binary(_, operands) => operands,
            Rvalue::Load(reference) | Rvalue::Address(reference) => &reference.operands,
            Rvalue::Call(..) => &[],
        }
    }

    fn direct_operands_mut(&mut self) -> &mut [GimpleOperand] {
        match self {
            Rvalue::Copy(operand) | Rvalue::Convert(operand) | Rvalue::Unary(_, operand) => {
                std::slice::from_mut(operand)
            }
            Rvalue::Binary(_, operands) => operands,
            Rvalue::Load(reference) | Rvalue::Address(reference) => &mut reference.operands,
            Rvalue::Call(..) => &mut [],
        }
    }

    fn operands_mut(&mut self) -> impl Iterator<Item = &mut GimpleOperand> {
        let Rvalue::Call(callee, arguments) = self else { return Either::Left(self.direct_operands_mut().iter_mut()) };
        let pointer = if let Callee::Pointer(pointer) = callee { Some(pointer) } else { None };
        Either::Right(pointer.into_iter().chain(arguments.iter_mut().flat_map(Rvalue::direct_operands_mut)))
    }
}

impl GimpleStatement {
    pub fn target(&self) -> Option<NameId> {
        if let GimpleStatementKind::Assign(target, _) = self.kind { target } else { None }
    }

    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut GimpleOperand> {
        let (destination, value) = match &mut self.kind {
            GimpleStatementKind::Assign(_, value) => (&mut [][..], Some(value)),
            GimpleStatementKind::Store(reference, value) => (&mut reference.operands[..], Some(value)),
            GimpleStatementKind::Clear(reference) => (&mut reference.operands[..], None),
        };
        destination.iter_mut().chain(value.into_iter().flat_map(Rvalue::operands_mut))
    }

    /// Whether the statement stores, calls or reads volatile memory.
    pub fn has_side_effects(&self) -> bool {
        match &self.kind {
            GimpleStatementKind::Assign(_, Rvalue::Load(reference)) => reference.ty.is_volatile,
            GimpleStatementKind::Assign(_, value) => matches!(value, Rvalue::Call(..)),
            GimpleStatementKind::Store(..) | GimpleStatementKind::Clear(_) => true,
        }
    }
}

impl Terminator {
    pub fn operands_mut(&mut self) -> &mut [GimpleOperand] {
        match self {
            Terminator::If(_, operands, _) => operands,
            Terminator::Switch(operand, ..) | Terminator::Return(operand) => std::slice::from_mut(operand),
            Terminator::Goto(_) | Terminator::ReturnAggregate(_) | Terminator::End => &mut [],
        }
    }

    /// Returns the successors, possibly with duplicates.
    pub fn targets(&self) -> &[GimpleBlockId] {
        match self {
            Terminator::Goto(target) => std::slice::from_ref(target),
            Terminator::If(.., targets) => targets,
            Terminator::Switch(.., targets) => targets,
            Terminator::Return(_) | Terminator::ReturnAggregate(_) | Terminator::End => &[],
        }
    }

    pub fn targets_mut(&mut self) -> &mut [GimpleBlockId] {
        match self {
            Terminator::Goto(target) => std::slice::from_mut(target),
            Terminator::If(.., targets) => targets,
            Terminator::Switch(.., targets) => targets,
            Terminator::Return(_) | Terminator::ReturnAggregate(_) | Terminator::End => &mut [],
        }
    }

    /// Returns the successor of a condition or switch whose operands are constant according to `known`.
    pub fn find_taken_target(&self, known: impl Fn(GimpleOperand) -> Option<Literal>) -> Option<GimpleBlockId> {
        match self {
            Terminator::If(op, operands, [then, otherwise]) => {
                let test = Rvalue::Binary(*op, *operands);
                let is_true =
                    test.fold(known, &Type::BOOL, SourcePosition::default(), &mut ConstantFolder::default())?;
                Some(if is_true.to_bits() != 0 { *then } else { *otherwise })
            }
            Terminator::Switch(index, cases, targets) => {
                let index = known(*index)?;
                Some(targets[cases.iter().position(|case| case.to_bits() == index.to_bits()).unwrap_or(cases.len())])
            }
            _ => None,
        }
    }
}
