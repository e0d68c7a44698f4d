//! RTL expressions.

use compact_str::CompactString;
use smallvec::SmallVec;

use super::attributes::{Flags, MemoryAttributes, Register};
use super::code::Code;
use super::mode::Mode;
use crate::text::Span;

/// An insn's number. It is stable from pass to pass, within one function of one compilation.
pub type Uid = u32;

/// One RTL expression: `(code/flags:mode operands...)`.
///
/// The elements of a `parallel` or an `unspec` are its direct operands. Equality ignores spans, flags, and register
/// and memory attributes.
#[derive(Clone, Debug)]
pub struct Expr {
    pub code: Code,
    pub mode: Mode,
    pub flags: Flags,
    pub operands: Box<[Expr]>,
    pub atom: Atom,
    /// Relative to the insn's text. Empty for an expression that was not parsed.
    pub span: Span,
}

/// The operand of an expression that is not itself an expression.
#[derive(Clone, Debug, Default)]
pub enum Atom {
    #[default]
    None,
    /// An integer constant's value, a `subreg`'s byte offset or a `label_ref`'s UID.
    Int(i128),
    Reg(Box<Register>),
    Mem(Box<MemoryAttributes>),
    /// A symbol's name, an `unspec`'s name, an asm template, or any other operand as printed.
    Text(CompactString),
}

/// How the inner register of a promoted `subreg` extends the subreg's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promotion {
    Signed,
    Unsigned,
    /// The value is not negative, so both extensions agree.
    SignedAndUnsigned,
    /// The target's pointer extension.
    Pointer,
}

impl Expr {
    pub fn new(code: Code, mode: Mode, operands: impl Into<Box<[Expr]>>) -> Expr {
        Expr { code, mode, flags: Flags::default(), operands: operands.into(), atom: Atom::None, span: Span::default() }
    }

    pub fn with_atom(self, atom: Atom) -> Expr {
        Expr { atom, ..self }
    }

    pub fn int(value: i128) -> Expr {
        Expr::new(Code::ConstInt, Mode::Void, []).with_atom(Atom::Int(value))
    }

    pub fn as_int(&self) -> Option<i128> {
        match (&self.code, &self.atom) {
            (Code::ConstInt | Code::ConstWideInt, Atom::Int(value)) => Some(*value),
            _ => None,
        }
    }

    pub fn as_reg(&self) -> Option<&Register> {
        match &self.atom {
            Atom::Reg(register) => Some(register),
            _ => None,
        }
    }

    /// The inner expression and byte offset of a `subreg`.
    pub fn as_subreg(&self) -> Option<(&Expr, u32)> {
        match (&self.code, &self.operands[..], &self.atom) {
            (Code::Subreg, [inner], Atom::Int(byte)) => Some((inner, u32::try_from(*byte).ok()?)),
            _ => None,
        }
    }

    /// The destination and source of a `set`.
    pub fn as_set(&self) -> Option<(&Expr, &Expr)> {
        match (&self.code, &self.operands[..]) {
            (Code::Set, [destination, source]) => Some((destination, source)),
            _ => None,
        }
    }

    pub fn as_symbol(&self) -> Option<&str> {
        match (&self.code, &self.atom) {
            (Code::SymbolRef, Atom::Text(name)) => Some(name),
            _ => None,
        }
    }

    /// The UID of the label that a `label_ref` names.
    pub fn as_label_ref(&self) -> Option<Uid> {
        match (&self.code, &self.atom) {
            (Code::LabelRef, Atom::Int(uid)) => Uid::try_from(*uid).ok(),
            _ => None,
        }
    }

    /// `None` for a `mem` in a slim dump, and for any other code.
    pub fn get_memory_attributes(&self) -> Option<&MemoryAttributes> {
        match &self.atom {
            Atom::Mem(attributes) => Some(attributes),
            _ => None,
        }
    }

    /// The variable that a `reg` or a `mem` holds according to its attributes, and the byte offset in it.
    pub fn get_variable(&self) -> Option<(&str, i64)> {
        match &self.atom {
            Atom::Reg(register) => Some((register.variable.as_deref()?, register.offset)),
            Atom::Mem(attributes) => Some((attributes.expression.as_deref()?, attributes.offset.unwrap_or(0))),
            _ => None,
        }
    }

    /// `mem/v`, or a volatile asm.
    pub fn is_volatile(&self) -> bool {
        matches!(self.code, Code::Mem | Code::AsmOperands | Code::AsmInput) && self.flags.has('v')
    }

    /// `mem/u`
    pub fn is_read_only(&self) -> bool {
        self.code == Code::Mem && self.flags.has('u')
    }

    /// `mem/c`
    pub fn is_non_trapping(&self) -> bool {
        self.code == Code::Mem && self.flags.has('c')
    }

    /// `reg/f` or `mem/f`
    pub fn is_pointer(&self) -> bool {
        matches!(self.code, Code::Reg | Code::Mem) && self.flags.has('f')
    }

    /// `reg/i`
    pub fn is_return_value(&self) -> bool {
        self.code == Code::Reg && self.flags.has('i')
    }

    /// `symbol_ref/u`
    pub fn is_constant_pool_address(&self) -> bool {
        self.code == Code::SymbolRef && self.flags.has('u')
    }

    /// The extension that `subreg/s` guarantees.
    pub fn get_promotion(&self) -> Option<Promotion> {
        (self.code == Code::Subreg && self.flags.has('s')).then(|| match (self.flags.has('u'), self.flags.has('v')) {
            (true, false) => Promotion::Signed,
            (false, true) => Promotion::Unsigned,
            (true, true) => Promotion::SignedAndUnsigned,
            (false, false) => Promotion::Pointer,
        })
    }

    /// This expression and its subexpressions, in preorder.
    pub fn walk(&self) -> impl Iterator<Item = &Expr> {
        let mut pending: SmallVec<_, 8> = SmallVec::from([self]);
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.operands.iter().rev());
            Some(next)
        })
    }
}

impl PartialEq for Expr {
    fn eq(&self, other: &Expr) -> bool {
        let is_same_atom = match (&self.atom, &other.atom) {
            (Atom::None | Atom::Mem(_), Atom::None | Atom::Mem(_)) => true,
            (Atom::Int(left), Atom::Int(right)) => left == right,
            (Atom::Reg(left), Atom::Reg(right)) => left.number == right.number,
            (Atom::Text(left), Atom::Text(right)) => left == right,
            _ => false,
        };
        self.code == other.code && self.mode == other.mode && is_same_atom && self.operands == other.operands
    }
}
