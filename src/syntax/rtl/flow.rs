//! The lvalues that an expression or an insn reads and writes.

use super::code::Code;
use super::expr::{Expr, Uid};
use super::insn::{Insn, InsnKind};

impl Expr {
    /// Whether it is a register, part of one, or memory.
    pub fn is_lvalue(&self) -> bool {
        matches!(self.strip_subregs().code, Code::Reg | Code::Mem | Code::Cc0)
    }

    /// The value that a `subreg` or `strict_low_part` is part of.
    pub fn strip_subregs(&self) -> &Expr {
        match (&self.code, &self.operands[..]) {
            (Code::Subreg | Code::StrictLowPart, [inner]) => inner.strip_subregs(),
            _ => self,
        }
    }

    /// The lvalues in it, left to right, without those in the address of a `mem`.
    pub fn iter_lvalues(&self) -> impl Iterator<Item = &Expr> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            loop {
                let next = pending.pop()?;
                if next.is_lvalue() {
                    return Some(next);
                }
                pending.extend(next.operands.iter().rev());
            }
        })
    }

    /// Whether it is an address that also updates its register.
    pub fn is_auto_increment(&self) -> bool {
        use Code::*;
        matches!(self.code, PreInc | PreDec | PostInc | PostDec | PreModify | PostModify)
    }

    /// The address of a `mem`, as a base and a constant.
    pub fn split_address(&self) -> Option<(&Expr, i128)> {
        let mut address = self.operands.first().filter(|_| self.code == Code::Mem)?;
        if let (Code::Const, [inner]) = (&address.code, &address.operands[..]) {
            address = inner;
        }
        match (&address.code, &address.operands[..]) {
            (Code::Plus, [base, offset]) => Some(offset.as_int().map_or((address, 0), |offset| (base, offset))),
            _ => Some((address, 0)),
        }
    }

    /// The base address and offset of each byte of memory that an lvalue occupies.
    pub fn iter_memory_bytes(&self) -> impl Iterator<Item = (&Expr, i128)> {
        let size = i128::from(self.strip_subregs().mode.bits().unwrap_or(8).div_ceil(8));
        let start = self.strip_subregs().split_address().into_iter();
        start.flat_map(move |(base, offset)| (0..size).map(move |index| (base, offset.wrapping_add(index))))
    }

    /// Whether two lvalues are parts of one register, or share a byte of memory.
    pub fn shares_storage(&self, other: &Expr) -> bool {
        match (self.strip_subregs().as_reg(), other.strip_subregs().as_reg()) {
            (Some(a), Some(b)) => a.number == b.number,
            _ => self
                .iter_memory_bytes()
                .any(|byte| other.iter_memory_bytes().any(|other| byte.1 == other.1 && byte.0 == other.0)),
        }
    }

    /// Whether it is an lvalue or an integer constant, so that a `set` from it computes nothing.
    pub fn is_copy(&self) -> bool {
        self.is_lvalue() || self.as_int().is_some()
    }
}

impl Insn {
    pub fn iter_reads(&self) -> impl Iterator<Item = &Expr> {
        let guard = self.pattern.iter().filter(|pattern| pattern.code == Code::CondExec);
        let guard = guard.filter_map(|pattern| pattern.operands.first());
        // A store to a bit-field keeps the other bits.
        let updated = self.iter_sets().map(|(destination, _)| destination).filter(|it| it.code == Code::ZeroExtract);
        guard.chain(updated).chain(self.iter_sets().map(|(_, source)| source)).flat_map(Expr::iter_lvalues)
    }

    pub fn iter_writes(&self) -> impl Iterator<Item = &Expr> {
        self.iter_sets().filter_map(|(destination, _)| destination.iter_lvalues().next())
    }

    /// Every expression in the sources of its `set`s.
    pub fn iter_source_expressions(&self) -> impl Iterator<Item = &Expr> {
        let mut pending: Vec<&Expr> = self.iter_sets().map(|(_, source)| source).collect();
        pending.reverse();
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            if !next.is_lvalue() {
                pending.extend(next.operands.iter().rev());
            }
            Some(next)
        })
    }

    pub fn is_copy(&self) -> bool {
        self.kind == InsnKind::Insn && self.iter_sets().all(|(_, source)| source.is_copy())
    }

    /// The jump or call of a delay-slot `sequence`, or else the insn itself.
    pub fn get_branch(&self) -> &Insn {
        self.sequence_insns.first().unwrap_or(self)
    }

    /// `code_label/s`: something other than a jump insn refers to the label.
    pub fn is_preserved_label(&self) -> bool {
        self.kind == InsnKind::CodeLabel && self.flags.has('s')
    }

    pub fn find_jump_target(&self) -> Option<Uid> {
        let pattern = self.pattern.as_ref().filter(|_| self.kind == InsnKind::JumpInsn)?;
        pattern.walk().find_map(Expr::as_label_ref)
    }
}
