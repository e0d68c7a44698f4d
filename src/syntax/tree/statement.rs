//! Statements and declarations.

use compact_str::CompactString;

use super::name::{Label, Name, TypeName};
use super::node::{Node, NodeKind};
use crate::text::Location;

/// One item of a GENERIC or GIMPLE dump.
#[derive(Clone, Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub location: Option<Location>,
    /// Printed under `-eh` only.
    pub eh_region: Option<EhRegion>,
}

/// Where an exception that a statement throws goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EhRegion {
    /// `[LP 1]`
    LandingPad(u32),
    /// `[MNT 1]`
    MustNotThrow(u32),
}

#[derive(Clone, Debug)]
pub enum StatementKind {
    Signature {
        name: Name,
        result: Option<TypeName>,
        parameters: Vec<Declaration>,
    },
    Declaration(Declaration),
    /// An assignment, a call, or any other expression.
    Expression(Node),
    Phi {
        result: Node,
        arguments: Vec<PhiArgument>,
    },
    /// The labels are `None` where the gotos are separate items, as in every dump that has basic blocks.
    If {
        condition: Node,
        then_label: Option<Label>,
        else_label: Option<Label>,
    },
    Else,
    Goto(Label),
    /// A jump to the address that the node computes.
    ComputedGoto(Node),
    Switch {
        index: Node,
        cases: Vec<SwitchCase>,
    },
    Return(Option<Node>),
    /// A label, or the header of a basic block.
    Label(Label),
    /// `case 1 ... 3:` in GENERIC: the lowest and highest value, or `None` for `default`.
    CaseLabel(Option<(i128, i128)>),
    /// Resumes unwinding from the exception region with this number.
    Resx(u32),
    /// Selects a handler of the exception region with this number.
    EhDispatch(u32),
    Asm(Box<InlineAsm>),
    /// `# DEBUG variable => value`. It does not execute, so [`Statement::get_roots`] omits its nodes.
    DebugBind {
        variable: Box<Node>,
        value: Node,
    },
    /// An OpenMP, OpenACC or transactional-memory directive. It may transfer control.
    Directive,
    /// Braces, keywords of compound statements, debug markers, annotations and comments.
    Other,
}

#[derive(Clone, Debug, Default)]
pub struct Declaration {
    /// Includes any array bounds, as in `int[4]`.
    pub ty: TypeName,
    pub name: Name,
    /// The symbol or register in `__asm__ (name)`.
    pub assembler_name: Option<CompactString>,
    pub initializer: Option<Box<Node>>,
    /// `[value-expr: ...]`: the expression that replaces each use of the variable.
    pub value_expression: Option<Box<Node>>,
    pub storage: StorageClass,
    /// If so, `ty` is the function's result type.
    pub is_function: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StorageClass {
    #[default]
    Automatic,
    Static,
    Extern,
    Typedef,
}

#[derive(Clone, Debug)]
pub struct PhiArgument {
    pub value: Node,
    pub from_block: u32,
}

#[derive(Clone, Debug)]
pub struct SwitchCase {
    /// The lowest and highest value. `None` for `default`.
    pub range: Option<(i128, i128)>,
    pub label: Label,
}

#[derive(Clone, Debug, Default)]
pub struct InlineAsm {
    /// As printed: GENERIC escapes it, and GIMPLE does not.
    pub template: CompactString,
    pub is_volatile: bool,
    pub outputs: Vec<AsmOperand>,
    pub inputs: Vec<AsmOperand>,
    pub clobbers: Vec<CompactString>,
    /// The targets of `asm goto`. GENERIC does not print them.
    pub labels: Vec<Label>,
}

#[derive(Clone, Debug)]
pub struct AsmOperand {
    /// The symbolic name in `[name] "=r" (x)`.
    pub name: Option<CompactString>,
    pub constraint: CompactString,
    pub value: Node,
}

impl Statement {
    /// The target and value of an assignment.
    pub fn as_assignment(&self) -> Option<(&Node, &Node)> {
        match &self.kind {
            StatementKind::Expression(Node { kind: NodeKind::Assign, operands, .. }) => match &operands[..] {
                [target, value] => Some((target, value)),
                _ => None,
            },
            _ => None,
        }
    }

    /// The outermost expressions, left to right.
    pub fn get_roots(&self) -> Vec<&Node> {
        match &self.kind {
            StatementKind::Expression(node)
            | StatementKind::If { condition: node, .. }
            | StatementKind::Switch { index: node, .. }
            | StatementKind::ComputedGoto(node)
            | StatementKind::Return(Some(node)) => vec![node],
            StatementKind::Declaration(Declaration { initializer: Some(node), .. }) => vec![node],
            StatementKind::Phi { result, arguments } => {
                [result].into_iter().chain(arguments.iter().map(|argument| &argument.value)).collect()
            }
            StatementKind::Asm(asm) => asm.outputs.iter().chain(&asm.inputs).map(|operand| &operand.value).collect(),
            _ => Vec::new(),
        }
    }

    /// Every expression, in preorder.
    pub fn iter_nodes(&self) -> impl Iterator<Item = &Node> {
        self.get_roots().into_iter().flat_map(Node::walk)
    }
}
