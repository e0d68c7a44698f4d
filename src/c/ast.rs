//! The abstract syntax tree of C, before name resolution and type checking.

use super::SourcePosition;
use super::token::CToken;
use crate::arith::BinaryOp;
use crate::text::Span;

pub struct AstExpr<'a> {
    pub kind: AstExprKind<'a>,
    /// GCC's caret position: the operator, or else the first token.
    pub position: SourcePosition,
    pub span: Span,
}

pub enum AstExprKind<'a> {
    Name(&'a str),
    Number(&'a str),
    Character(&'a str),
    Enumerator(i32),
    /// Adjacent string literals, with their quotes.
    String(Vec<&'a str>),
    Prefix(PrefixOp, Box<AstExpr<'a>>),
    /// `++` (`op` is `Plus`) or `--` (`op` is `Minus`).
    Increment {
        op: BinaryOp,
        postfix: bool,
        target: Box<AstExpr<'a>>,
    },
    Binary(BinaryOp, Box<[AstExpr<'a>; 2]>),
    Assign(Option<BinaryOp>, Box<[AstExpr<'a>; 2]>),
    Comma(Box<[AstExpr<'a>; 2]>),
    Index(Box<[AstExpr<'a>; 2]>),
    Conditional(Box<[AstExpr<'a>; 3]>),
    Call(Box<AstExpr<'a>>, Vec<AstExpr<'a>>),
    Cast(Box<TypeName<'a>>, Box<AstExpr<'a>>),
    SizeOfType(Box<TypeName<'a>>),
    AlignOfType(Box<TypeName<'a>>),
    /// `a.name`. The parser rewrites `p->name` to `(*p).name`.
    Member(Box<AstExpr<'a>>, CToken<'a>),
    CompoundLiteral(Box<TypeName<'a>>, Box<AstInitializer<'a>>),
    VaArg(Box<AstExpr<'a>>, Box<TypeName<'a>>),
    /// `_Generic`. The type is `None` for `default`.
    GenericSelection(Box<AstExpr<'a>>, Vec<(Option<TypeName<'a>>, AstExpr<'a>)>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PrefixOp {
    Plus,
    Minus,
    Not,
    Complement,
    Dereference,
    AddressOf,
    SizeOf,
}

impl<'a> AstExpr<'a> {
    pub fn operands(&self) -> &[AstExpr<'a>] {
        use AstExprKind::*;
        match &self.kind {
            Name(_) | Number(_) | Character(_) | Enumerator(_) | String(_) => &[],
            SizeOfType(_) | AlignOfType(_) | CompoundLiteral(..) | GenericSelection(..) => &[],
            Member(operand, _) | VaArg(operand, _) => std::slice::from_ref(operand),
            Prefix(_, operand) | Cast(_, operand) | Increment { target: operand, .. } => std::slice::from_ref(operand),
            Binary(_, pair) | Assign(_, pair) | Comma(pair) | Index(pair) => &pair[..],
            Conditional(three) => &three[..],
            Call(_, arguments) => arguments,
        }
    }
}

pub enum AstDeclaration<'a> {
    Declarators(DeclaratorList<'a>),
    StaticAssertion(StaticAssertion<'a>),
}

pub struct StaticAssertion<'a> {
    pub condition: AstExpr<'a>,
    /// The string literals, with their quotes.
    pub message: String,
}

pub struct DeclaratorList<'a> {
    pub specifiers: Specifiers<'a>,
    pub declarators: Vec<(Declarator<'a>, Option<AstInitializer<'a>>)>,
    /// Present only in a function definition.
    pub body: Option<CompoundStatement<'a>>,
}

pub struct Specifiers<'a> {
    pub position: SourcePosition,
    /// Keywords and typedef names.
    pub tokens: Vec<CToken<'a>>,
    pub compound_types: Vec<CompoundSpecifier<'a>>,
}

/// A type specifier of more than one token.
pub enum CompoundSpecifier<'a> {
    Enumeration(Enumeration<'a>),
    Record(RecordSpecifier<'a>),
    TypeOfType(TypeName<'a>),
    TypeOfExpression(AstExpr<'a>),
}

pub struct RecordSpecifier<'a> {
    /// `struct` or `union`.
    pub keyword: CToken<'a>,
    pub tag: Option<CToken<'a>>,
    /// `None` unless the specifier is a definition.
    pub members: Option<Vec<MemberDeclaration<'a>>>,
}

pub enum MemberDeclaration<'a> {
    /// Each declarator with its bit-field width.
    Members(Specifiers<'a>, Vec<(Declarator<'a>, Option<AstExpr<'a>>)>),
    StaticAssertion(StaticAssertion<'a>),
}

pub struct Enumeration<'a> {
    pub tag: Option<CToken<'a>>,
    /// Empty when `tag` refers to an earlier definition.
    pub enumerators: Vec<(CToken<'a>, Option<AstExpr<'a>>)>,
}

pub struct Declarator<'a> {
    /// The position of the name, or the start of an abstract declarator.
    pub position: SourcePosition,
    pub name: Option<&'a str>,
    /// In the order in which they apply to the base type.
    pub parts: Vec<DeclaratorPart<'a>>,
}

pub enum DeclaratorPart<'a> {
    /// The tokens are the pointer's qualifiers.
    Pointer(Vec<CToken<'a>>),
    Array(Option<AstExpr<'a>>),
    Function {
        parameters: Vec<TypeName<'a>>,
        is_variadic: bool,
    },
}

/// The type in a cast, a `sizeof` or a parameter declaration.
pub struct TypeName<'a> {
    pub specifiers: Specifiers<'a>,
    pub declarator: Declarator<'a>,
}

pub enum AstInitializer<'a> {
    Value(AstExpr<'a>),
    Braced(SourcePosition, Vec<InitializerItem<'a>>),
}

impl AstInitializer<'_> {
    pub fn position(&self) -> SourcePosition {
        match self {
            AstInitializer::Value(AstExpr { position, .. }) | AstInitializer::Braced(position, _) => *position,
        }
    }
}

pub struct InitializerItem<'a> {
    pub designators: Vec<Designator<'a>>,
    pub value: AstInitializer<'a>,
}

pub enum Designator<'a> {
    Index(AstExpr<'a>),
    Member(CToken<'a>),
}

pub struct CompoundStatement<'a> {
    pub open: SourcePosition,
    pub close: SourcePosition,
    pub statements: Vec<AstStatement<'a>>,
}

pub struct AstStatement<'a> {
    pub kind: AstStatementKind<'a>,
    pub position: SourcePosition,
}

pub enum AstStatementKind<'a> {
    Declaration(AstDeclaration<'a>),
    Expression(Option<AstExpr<'a>>),
    Block(CompoundStatement<'a>),
    If { condition: AstExpr<'a>, then: Box<AstStatement<'a>>, otherwise: Option<Box<AstStatement<'a>>> },
    Loop(Box<LoopStatement<'a>>),
    Switch(AstExpr<'a>, Box<AstStatement<'a>>),
    Labeled(AstLabel<'a>, Option<Box<AstStatement<'a>>>),
    Goto(&'a str),
    Break,
    Continue,
    Return(Option<AstExpr<'a>>),
}

/// A `for`, `while` or `do` loop.
pub struct LoopStatement<'a> {
    pub initializer: Option<AstStatement<'a>>,
    pub condition: Option<AstExpr<'a>>,
    pub step: Option<AstExpr<'a>>,
    pub body: AstStatement<'a>,
    pub is_pre_test: bool,
}

pub enum AstLabel<'a> {
    Named(&'a str),
    Case(AstExpr<'a>),
    Default,
}
