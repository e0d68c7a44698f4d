//! GENERIC: typed trees with explicit conversions, and with loops lowered to labels and gotos.

use std::collections::BTreeMap;
use std::ops::Index;
use std::rc::Rc;

use super::{Literal, RecordDecl, RecordTable, SourcePosition};
use crate::arith::{BinaryOp, UnaryOp};
use crate::types::{Field, Type, TypeKind};

#[derive(Default)]
pub struct TranslationUnit {
    /// The variables of all scopes. A function is a variable of function type.
    pub variables: Vec<VarDecl>,
    /// The function definitions.
    pub functions: Vec<FunctionDecl>,
    pub records: RecordTable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VariableId(pub usize);

impl Index<VariableId> for TranslationUnit {
    type Output = VarDecl;

    fn index(&self, id: VariableId) -> &VarDecl {
        &self.variables[id.0]
    }
}

/// Starts the name of the array that holds a string literal.
pub const STRING_LABEL_PREFIX: &str = ".LC";

pub struct VarDecl {
    /// Unique within each function: a second `x` is renamed `x.1`.
    pub name: String,
    pub ty: Type,
    pub storage: Storage,
    pub initializer: Option<Initializer>,
    pub is_address_taken: bool,
    pub is_referenced: bool,
    pub position: SourcePosition,
}

impl VarDecl {
    /// Whether the variable needs an address and so cannot be a GIMPLE register.
    pub fn is_in_memory(&self) -> bool {
        !self.storage.is_local() || self.is_address_taken || self.ty.is_volatile || self.ty.is_aggregate()
    }

    /// Returns the bytes of a string literal's array.
    pub fn as_string_literal(&self) -> Option<&[u8]> {
        match &self.initializer {
            Some(Initializer::String(bytes)) if self.name.starts_with(STRING_LABEL_PREFIX) => Some(bytes),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Parameter,
    Automatic,
    /// Defined in this unit, with internal or no linkage.
    Static,
    /// Defined in this unit, with external linkage.
    Public,
    /// Defined in another unit.
    External,
}

impl Storage {
    pub fn is_local(self) -> bool {
        matches!(self, Storage::Parameter | Storage::Automatic)
    }
}

pub enum Initializer {
    /// A scalar, a whole structure, or a string literal for an automatic array.
    Value(Tree),
    /// The first bytes of a static character array.
    String(Vec<u8>),
    /// A `CONSTRUCTOR`, by the index of each element or field. Those that are omitted are zero.
    List(BTreeMap<u32, ElementInitializer>),
}

pub struct ElementInitializer {
    /// `None` for an array element.
    pub field: Option<Rc<Field>>,
    pub value: Initializer,
}

/// One step from an aggregate to a part of it.
#[derive(Clone)]
pub enum Subobject {
    Element(u32),
    Member(Rc<Field>),
}

/// A subobject whose initializer is not a list.
pub struct InitializedPart<'i> {
    pub path: Vec<Subobject>,
    /// The declared type.
    pub ty: Type,
    /// From the start of the whole object.
    pub bit_offset: u64,
    pub bit_width: Option<u32>,
    pub value: &'i Initializer,
}

impl Initializer {
    /// Returns the initialized parts of an object of type `ty`, in address order.
    pub fn list_parts(&self, ty: &Type) -> Vec<InitializedPart<'_>> {
        let whole = InitializedPart { path: Vec::new(), ty: ty.clone(), bit_offset: 0, bit_width: None, value: self };
        let (mut parts, mut pending) = (Vec::new(), vec![whole]);
        while let Some(part) = pending.pop() {
            match part.value {
                Initializer::List(elements) => {
                    pending.extend(elements.iter().rev().map(|(&index, element)| part.select(index, element)))
                }
                Initializer::Value(_) | Initializer::String(_) => parts.push(part),
            }
        }
        parts
    }

    /// Whether no part of an object of type `ty` is left to be zero-filled. Padding between fields does not count.
    pub fn is_complete(&self, ty: &Type, records: &RecordTable) -> bool {
        let Initializer::List(elements) = self else { return true };
        let get_type = |element: &ElementInitializer| {
            element.field.as_ref().map(|field| field.ty.clone()).or(ty.element().cloned())
        };
        let has_every_part = match (&ty.kind, records.find_record(ty)) {
            (TypeKind::Array(_, length), _) => *length == Some(elements.len() as u32),
            (_, Some(RecordDecl { is_union: false, layout: Some(layout), .. })) => {
                layout.fields.len() == elements.len()
            }
            // A union's member must have the size of the whole.
            _ => elements
                .values()
                .filter_map(|element| element.field.as_deref())
                .any(|field| field.bit_width.is_none() && field.ty.size() == ty.size()),
        };
        has_every_part
            && elements
                .values()
                .all(|element| get_type(element).is_some_and(|ty| element.value.is_complete(&ty, records)))
    }

    /// Calls `visit` on each expression.
    pub fn visit_values(&mut self, visit: &mut impl FnMut(&mut Tree)) {
        match self {
            Initializer::Value(value) => visit(value),
            Initializer::String(_) => {}
            Initializer::List(elements) => elements.values_mut().for_each(|element| element.value.visit_values(visit)),
        }
    }
}

impl<'i> InitializedPart<'i> {
    fn select(&self, index: u32, element: &'i ElementInitializer) -> InitializedPart<'i> {
        let (step, ty, offset) = match &element.field {
            Some(field) => (Subobject::Member(field.clone()), &field.ty, field.bit_offset),
            None => {
                let ty = self.ty.element().unwrap_or(&self.ty);
                (Subobject::Element(index), ty, 8 * u64::from(index) * u64::from(ty.size().unwrap_or(0)))
            }
        };
        InitializedPart {
            path: self.path.iter().cloned().chain([step]).collect(),
            ty: ty.clone().with_qualifiers(self.ty.is_const, self.ty.is_volatile),
            bit_offset: self.bit_offset + offset,
            bit_width: element.field.as_ref().and_then(|field| field.bit_width),
            value: &element.value,
        }
    }
}

pub struct FunctionDecl {
    pub name: String,
    pub result: Type,
    pub is_public: bool,
    pub parameters: Vec<VariableId>,
    /// The locals of all blocks.
    pub variables: Vec<VariableId>,
    /// The functions and the variables of file scope that the body references.
    pub referenced_globals: Vec<VariableId>,
    /// The source name of each [`LabelId`]; `None` for an artificial label.
    pub labels: Vec<Option<String>>,
    pub body: BindExpr,
    pub close: SourcePosition,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LabelId(pub usize);

/// A `BIND_EXPR`, or a plain `STATEMENT_LIST` if `variables` is empty.
pub struct BindExpr {
    pub open: SourcePosition,
    pub variables: Vec<VariableId>,
    pub statements: Vec<GenericStatement>,
}

pub struct GenericStatement {
    pub kind: GenericStatementKind,
    pub position: SourcePosition,
}

pub enum GenericStatementKind {
    /// A `DECL_EXPR`, which initializes the variable.
    Declare(VariableId),
    Evaluate(Tree),
    Block(BindExpr),
    If {
        condition: Tree,
        then: Vec<GenericStatement>,
        otherwise: Vec<GenericStatement>,
    },
    /// A loop test: a `COND_EXPR` whose arms are both gotos.
    Branch {
        condition: Tree,
        then: LabelId,
        otherwise: LabelId,
    },
    Switch {
        index: Tree,
        cases: Vec<CaseLabel>,
        body: Vec<GenericStatement>,
    },
    Case(CaseLabel),
    Label(LabelId),
    Goto(LabelId),
    Return(Option<Tree>),
}

#[derive(Clone, Copy)]
pub struct CaseLabel {
    /// `None` for `default`.
    pub value: Option<Literal>,
    pub label: LabelId,
}

#[derive(Clone)]
pub struct Tree {
    pub kind: TreeKind,
    pub operands: Vec<Tree>,
    /// Qualified only for an lvalue.
    pub ty: Type,
    pub position: SourcePosition,
    /// Whether evaluation includes a store, a call or a volatile access.
    pub has_side_effects: bool,
    /// The height of the tree at construction.
    pub depth: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TreeKind {
    Literal(Literal),
    Variable(VariableId),
    Convert,
    Unary(UnaryOp),
    /// On pointers, the offset of `Plus` and the result of `Minus` are in bytes.
    Binary(BinaryOp),
    /// Operands: target, value.
    Assign,
    /// `++` or `--`. Operands: target, amount.
    Increment {
        op: BinaryOp,
        postfix: bool,
    },
    /// Operands: condition, value if true, value if false.
    Conditional,
    Comma,
    /// Operands: a pointer to the function, then the arguments.
    Call,
    /// A `VA_ARG_EXPR`. Operand: the address of the `va_list`.
    VaArg,
    Dereference,
    /// For a decayed array, the type is a pointer to the element type.
    AddressOf,
    /// An `ARRAY_REF`. Operands: the array and the subscript.
    Index,
    /// A `COMPONENT_REF`. Operand: the structure or union.
    Member(Rc<Field>),
    /// Initializes the automatic variable, and designates it.
    CompoundLiteral(VariableId),
}

impl Tree {
    pub fn new(kind: TreeKind, operands: impl Into<Vec<Tree>>, ty: Type, position: SourcePosition) -> Tree {
        let operands = operands.into();
        let has_side_effects = matches!(kind, TreeKind::Assign | TreeKind::Increment { .. })
            || matches!(kind, TreeKind::Call | TreeKind::VaArg | TreeKind::CompoundLiteral(_))
            || ty.is_volatile
            || operands.iter().any(|operand| operand.has_side_effects);
        let depth = operands.iter().map(|operand| operand.depth + 1).max().unwrap_or(0);
        Tree { kind, operands, ty, position, has_side_effects, depth }
    }

    pub fn from_literal(literal: Literal, ty: Type, position: SourcePosition) -> Tree {
        Tree::new(TreeKind::Literal(literal), [], ty, position)
    }

    pub fn from_integer(value: i128, ty: Type, position: SourcePosition) -> Tree {
        Tree::from_literal(Literal::from_integer(value, &ty), ty, position)
    }

    pub fn as_literal(&self) -> Option<Literal> {
        if let TreeKind::Literal(literal) = self.kind { Some(literal) } else { None }
    }

    /// Whether the operator yields only 0 or 1.
    pub fn is_truth_value(&self) -> bool {
        let TreeKind::Binary(op) = self.kind else { return false };
        op.is_comparison() || matches!(op, BinaryOp::AndIf | BinaryOp::OrIf)
    }

    pub fn is_lvalue(&self) -> bool {
        match self.kind {
            TreeKind::Variable(_) | TreeKind::Dereference | TreeKind::CompoundLiteral(_) => true,
            TreeKind::Index | TreeKind::Member(_) => self.operands[0].is_lvalue(),
            _ => false,
        }
    }

    pub fn is_bit_field(&self) -> bool {
        matches!(&self.kind, TreeKind::Member(field) if field.bit_width.is_some())
    }

    /// Returns the variable or function whose address this tree is.
    pub fn as_variable_address(&self) -> Option<VariableId> {
        match (&self.kind, &self.operands[..]) {
            (TreeKind::AddressOf, [Tree { kind: TreeKind::Variable(id), .. }]) => Some(*id),
            _ => None,
        }
    }

    /// Evaluates a folded pointer expression.
    pub fn evaluate_address(&self) -> Option<ConstantAddress> {
        match (&self.kind, &self.operands[..]) {
            _ if !self.ty.is_pointer() => None,
            (TreeKind::Literal(literal), []) => Some(ConstantAddress { variable: None, offset: literal.to_bits() }),
            (TreeKind::AddressOf, [object]) => object.evaluate_lvalue_address(),
            (TreeKind::Convert, [pointer]) => pointer.evaluate_address(),
            (TreeKind::Binary(BinaryOp::Plus), [base, bytes]) => {
                base.evaluate_address()?.add_offset(bytes.as_literal()?.to_bits())
            }
            _ => None,
        }
    }

    fn evaluate_lvalue_address(&self) -> Option<ConstantAddress> {
        match (&self.kind, &self.operands[..]) {
            (TreeKind::Variable(id), _) => Some(ConstantAddress { variable: Some(*id), offset: 0 }),
            (TreeKind::Dereference, [pointer]) => pointer.evaluate_address(),
            (TreeKind::Member(field), [record]) => {
                record.evaluate_lvalue_address()?.add_offset((field.bit_offset / 8).into())
            }
            (TreeKind::Index, [array, index]) => {
                let bytes = index.as_literal()?.to_bits() * i128::from(self.ty.size()?);
                array.evaluate_lvalue_address()?.add_offset(bytes)
            }
            _ => None,
        }
    }
}

/// A byte offset from a variable, or from address zero.
#[derive(Clone, Copy)]
pub struct ConstantAddress {
    pub variable: Option<VariableId>,
    pub offset: i128,
}

impl ConstantAddress {
    fn add_offset(self, bytes: i128) -> Option<ConstantAddress> {
        Some(ConstantAddress { offset: self.offset.checked_add(bytes)?, ..self })
    }
}
