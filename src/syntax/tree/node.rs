//! Expression trees.

use compact_str::CompactString;
use smallvec::SmallVec;

use super::code::{InternalFunction, TreeCode};
use super::name::{Name, TypeName};
use crate::arith::{BinaryOp, UnaryOp};
use crate::text::{Location, Span};

/// One expression. Parentheses, and the wrappers that C++ puts around a full expression, produce no node.
#[derive(Clone, Debug)]
pub struct Node {
    pub kind: NodeKind,
    pub operands: Box<[Node]>,
    /// Relative to the statement's text.
    pub span: Span,
    /// The node's operator, `(type)` or name, within `span`.
    pub token: Span,
    pub location: Option<Location>,
    /// Boxed, because few nodes have one.
    pub detail: Option<Box<NodeDetail>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum NodeKind {
    /// An unsigned 128-bit constant wraps into `value`.
    Integer {
        value: i128,
        overflow: bool,
    },
    Real(CompactString),
    /// [`Node::as_string`] returns the contents.
    String,
    /// A declaration or an SSA name.
    Name(Name),
    /// `(type) operand`, which may be any of the conversion codes. Raw GIMPLE prints no type: there the type name is
    /// empty, the type is that of the assignment's target, and the node's token is the tree code.
    Cast(TypeName),
    Unary(UnaryOp),
    Binary(BinaryOp),
    /// Operands: target, value.
    Assign,
    /// Operands: condition, value if true, value if false.
    Conditional,
    /// Operands: the callee, then the arguments.
    Call,
    Dereference,
    AddressOf,
    /// Operands: array, index.
    Index,
    /// A member of the operand. `p->x` is a field of a dereference.
    Field(Name),
    /// `MEM <type> [(alias type)base + offset]`: the access type, if printed, and one address operand.
    Memory(Option<TypeName>),
    Other(TreeCode),
}

/// Data that GCC prints with a node and that is not an operand.
#[derive(Clone, Debug)]
pub enum NodeDetail {
    /// `={v}`: one side of the assignment is volatile, or the value is a clobber.
    Volatile,
    /// `={nt}`
    Nontemporal,
    Call(CallAttributes),
    /// A string constant's bytes, without the terminating NUL.
    String(Vec<u8>),
    /// The type in `VIEW_CONVERT_EXPR<type>(x)`.
    Type(TypeName),
    Clobber(ClobberKind),
    /// `clique 1 base 2`: the `restrict` dependence information of a memory reference.
    Dependence {
        clique: u32,
        base: u32,
    },
    /// `a[i]{lb: 1 sz: 4}`, printed when the lower bound is not 0 or the element size is variable.
    ArrayLayout {
        lower_bound: Node,
        element_size: Node,
    },
    /// `s.x{off: n}`, printed when the offset is variable.
    FieldOffset(Node),
}

#[derive(Clone, Debug, Default)]
pub struct CallAttributes {
    pub is_tail_call: bool,
    pub is_must_tail_call: bool,
    pub has_return_slot_optimization: bool,
    /// The frame pointer that is passed to a nested function.
    pub static_chain: Option<Node>,
}

/// The boundary that a `{CLOBBER}` marks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClobberKind {
    Unspecified,
    StorageBegin,
    StorageEnd,
    ObjectBegin,
    ObjectEnd,
}

impl Node {
    /// The text of a name. [`Node::as_symbol`] also gives its UID and SSA flags.
    pub fn as_name(&self) -> Option<&str> {
        self.as_symbol().map(Name::as_str)
    }

    pub fn as_symbol(&self) -> Option<&Name> {
        match &self.kind {
            NodeKind::Name(name) => Some(name),
            _ => None,
        }
    }

    pub fn as_integer(&self) -> Option<i128> {
        match self.kind {
            NodeKind::Integer { value, .. } => Some(value),
            _ => None,
        }
    }

    /// A string constant's bytes, without the terminating NUL.
    pub fn as_string(&self) -> Option<&[u8]> {
        match self.detail.as_deref() {
            Some(NodeDetail::String(bytes)) => Some(bytes),
            _ => None,
        }
    }

    /// The callee and arguments of a call to an internal function.
    pub fn as_internal_call(&self) -> Option<(InternalFunction, &[Node])> {
        let (callee, arguments) = self.operands.split_first().filter(|_| self.kind == NodeKind::Call)?;
        Some((InternalFunction::from_callee(callee.as_name()?)?, arguments))
    }

    /// The kind of a `{CLOBBER}` constructor.
    pub fn as_clobber(&self) -> Option<ClobberKind> {
        match self.operands.first()?.detail.as_deref() {
            Some(NodeDetail::Clobber(kind)) => Some(*kind),
            _ => None,
        }
    }

    pub fn has_code(&self, code: TreeCode) -> bool {
        matches!(&self.kind, NodeKind::Other(actual) if *actual == code)
    }

    /// Whether this is an assignment that GCC prints as `={v}`.
    pub fn is_volatile(&self) -> bool {
        matches!(self.detail.as_deref(), Some(NodeDetail::Volatile))
    }

    /// `None` for a call without attributes, and for any other node.
    pub fn get_call_attributes(&self) -> Option<&CallAttributes> {
        match self.detail.as_deref() {
            Some(NodeDetail::Call(attributes)) => Some(attributes),
            _ => None,
        }
    }

    /// The pointer type in `MEM[(type)base + offset]`. It selects the alias set, and is not always the access type.
    pub fn get_alias_type(&self) -> Option<&TypeName> {
        let address = self.operands.first().filter(|_| matches!(self.kind, NodeKind::Memory(_)));
        let mut left_spine = std::iter::successors(address, |node| node.operands.first());
        match &left_spine.find(|node| !matches!(node.kind, NodeKind::Binary(_)))?.kind {
            NodeKind::Cast(ty) => Some(ty),
            _ => None,
        }
    }

    /// This node and its descendants, in preorder.
    pub fn walk(&self) -> impl Iterator<Item = &Node> {
        let mut pending: SmallVec<_, 8> = SmallVec::from([self]);
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.operands.iter().rev());
            Some(next)
        })
    }
}
