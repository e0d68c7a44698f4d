//! The state of one function's expansion, and the RTL of its operands.

use std::fmt::Display;
use std::ops::Range;

use compact_str::ToCompactString;
use rustc_hash::FxHashMap;

use super::emit::Emitter;
use super::operation::{OperandMode, TypedRtx};
use crate::c::SourcePosition;
use crate::compiler::ark32::{self, attach_variable};
use crate::compiler::context::PassContext;
use crate::compiler::gimple::print::GimplePrinter;
use crate::compiler::gimple::{GimpleBody, GimpleOperand, MemoryBase, NameId};
use crate::syntax::rtl::{Expr, Flags, Uid};

pub struct Expander<'a, 'm> {
    pub context: PassContext<'a>,
    pub body: &'a GimpleBody,
    pub emitter: Emitter<'m>,
    pub pseudos: Vec<Option<Expr>>,
    /// The address of each local variable and temporary in memory.
    pub addresses: FxHashMap<MemoryBase, Expr>,
    /// The address at which the caller expects a returned structure.
    pub result_address: Option<Expr>,
    /// The offset of the first unnamed argument among the incoming stack arguments.
    pub unnamed_arguments_offset: u64,
    /// The label of each block, and finally that of the function exit.
    pub labels: Vec<Uid>,
    /// The pseudo that holds the return value.
    pub result: Option<Expr>,
    /// Each log heading, with the insn range of its statement.
    pub log: Vec<(String, Option<Range<usize>>)>,
}

impl<'a> Expander<'a, '_> {
    pub fn get_printer(&self) -> GimplePrinter<'a> {
        GimplePrinter { context: self.context, names: &self.body.names }
    }

    pub fn expand_with_log(
        &mut self,
        statement: impl Display,
        position: SourcePosition,
        expand: impl FnOnce(&mut Self),
    ) {
        let start = self.emitter.get_checkpoint().entry_index;
        self.emitter.position = position;
        expand(self);
        self.log.push((
            format!("{}{statement}", self.context.format_location(position)),
            Some(start..self.emitter.get_checkpoint().entry_index),
        ));
    }

    pub fn get_pseudo(&mut self, id: NameId) -> Expr {
        let name = &self.body[id];
        let make = || {
            let pseudo = self.emitter.create_pseudo(&OperandMode::from_type(&name.ty).mode);
            match name.variable.is_empty() {
                true => attach_variable(pseudo, &name.to_compact_string(), 0),
                false => Expr { flags: Flags::from_letters("v"), ..attach_variable(pseudo, &name.variable, 0) },
            }
        };
        self.pseudos[id.0].get_or_insert_with(make).clone()
    }

    pub fn expand_operand(&mut self, operand: GimpleOperand) -> TypedRtx {
        match operand {
            GimpleOperand::Name(id) => {
                TypedRtx { value: self.get_pseudo(id), ty: OperandMode::from_type(&self.body[id].ty) }
            }
            GimpleOperand::Literal(literal) => {
                let ty = OperandMode::from_literal(literal);
                TypedRtx { value: ark32::gen_constant(literal.to_bits(), &ty.mode), ty }
            }
        }
    }
}
