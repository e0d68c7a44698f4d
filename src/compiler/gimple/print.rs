//! GCC's GIMPLE dump formats: with labels after gimplification, and with basic blocks later.

use std::fmt::{self, Display};

use itertools::Itertools;

use super::{
    Callee, Component, GimpleBlock, GimpleBlockId, GimpleBody, GimpleName, GimpleOperand, GimpleStatement,
    GimpleStatementKind, MemoryBase, MemoryReference, PhiNode, Rvalue, Terminator,
};
use crate::arith::BinaryOp;
use crate::c::tree::LabelId;
use crate::compiler::context::{PassContext, format_declarator, put};

/// GCC reserves 0 and 1 for the entry and exit blocks.
pub fn to_block_number(block: GimpleBlockId) -> usize {
    block + 2
}

#[derive(Clone, Copy)]
pub struct GimplePrinter<'a> {
    pub context: PassContext<'a>,
    pub names: &'a [GimpleName],
}

/// Prints the format of the `.gimple` dump, which has no function headers.
pub fn print_with_labels(context: PassContext, body: &GimpleBody, out: &mut String) {
    let printer = GimplePrinter { context, names: &body.names };
    printer.print_prologue(body, context.format_location(context.function.body.open), out);
    let falls_through = |id: GimpleBlockId, block: &GimpleBlock| {
        block.terminator.targets() == [id + 1] && block.terminator_position.is_none()
    };
    let mut needs_label = vec![false; body.blocks.len()];
    for (_, block) in body.blocks.iter().enumerate().filter(|(id, block)| !falls_through(*id, block)) {
        block.terminator.targets().iter().for_each(|&target| needs_label[target] = true);
    }
    let label = |id: GimpleBlockId| context.format_label(body.blocks[id].label.unwrap_or(LabelId(0)));
    for (id, block) in body.blocks.iter().enumerate() {
        if needs_label[id] {
            put!(out, "  {}:\n", label(id));
        }
        printer.print_statements(block, out);
        let (position, terminator) =
            (context.format_location(block.terminator_position), printer.format_terminator(&block.terminator, &label));
        match block.terminator {
            _ if falls_through(id, block) => {}
            Terminator::End if block.terminator_position.is_none() => {}
            Terminator::If(.., [then, otherwise]) => {
                put!(out, "  {position}{terminator} goto {}; else goto {};\n", label(then), label(otherwise));
            }
            _ => put!(out, "  {position}{terminator}\n"),
        }
    }
    out.push_str("}\n\n\n");
}

pub fn print_with_blocks(context: PassContext, body: &GimpleBody, out: &mut String) {
    let printer = GimplePrinter { context, names: &body.names };
    printer.print_prologue(body, "", out);
    let mut is_case = vec![false; body.blocks.len()];
    for block in body.blocks.iter().filter(|block| matches!(block.terminator, Terminator::Switch(..))) {
        block.terminator.targets().iter().for_each(|&target| is_case[target] = true);
    }
    for (id, block) in body.blocks.iter().enumerate() {
        put!(out, "  <bb {}> :\n", to_block_number(id));
        block.phis.iter().for_each(|phi| put!(out, "  # {}\n", printer.format_phi(phi)));
        if is_case[id] {
            put!(out, "{}:\n", format_case_label(id));
        }
        printer.print_statements(block, out);
        let (position, terminator) =
            (context.format_location(block.terminator_position), printer.format_block_terminator(&block.terminator));
        match block.terminator {
            Terminator::Goto(target) if target == id + 1 => {}
            Terminator::Goto(target) => put!(out, "  {position}goto <bb {}>; [INV]\n", to_block_number(target)),
            Terminator::If(.., targets) => {
                let [then, otherwise] = targets.map(to_block_number);
                put!(
                    out,
                    "  {position}{terminator}\n    goto <bb {then}>; [INV]\n  else\n    goto <bb {otherwise}>; [INV]\n"
                );
            }
            _ => put!(out, "  {position}{terminator}\n"),
        }
        out.push('\n');
    }
    out.push_str("}\n\n\n");
}

/// The numbers are above those of the functions and labels of a typical unit.
fn format_temporary(index: usize) -> impl Display {
    fmt::from_fn(move |f| write!(f, "D.{}", 9000 + index))
}

fn format_case_label(block: GimpleBlockId) -> impl Display {
    fmt::from_fn(move |f| write!(f, "<L{block}>"))
}

impl<'a> GimplePrinter<'a> {
    /// Prints the signature and declarations.
    fn print_prologue(self, body: &GimpleBody, location: impl Display, out: &mut String) {
        let PassContext { unit, function, .. } = self.context;
        let parameters = function.parameters.iter().map(|&id| format_declarator(&unit[id])).format(", ");
        put!(out, "{} {} ({parameters})\n{location}{{\n", function.result, function.name);
        let start = out.len();
        for variable in function.variables.iter().map(|&id| &unit[id]) {
            put!(
                out,
                "  {}{};\n",
                if variable.storage.is_local() { "" } else { "static " },
                format_declarator(variable)
            );
        }
        for (index, ty) in body.aggregate_temporaries.iter().enumerate() {
            put!(out, "  {ty} {};\n", format_temporary(index));
        }
        let targets = body.blocks.iter().flat_map(|block| &block.statements).filter_map(GimpleStatement::target);
        let temporaries = targets.filter(|&id| body[id].variable.is_empty());
        for name in body.conditional_temporaries.iter().copied().chain(temporaries).map(|id| &body[id]) {
            put!(out, "  {} {name};\n", name.ty);
        }
        out.push_str(if out.len() == start { "" } else { "\n" });
    }

    fn print_statements(self, block: &GimpleBlock, out: &mut String) {
        for statement in &block.statements {
            put!(out, "  {}{}\n", self.context.format_location(statement.position), self.format_statement(statement));
        }
    }

    pub fn format_operand(self, operand: GimpleOperand) -> impl Display {
        fmt::from_fn(move |f| match operand {
            GimpleOperand::Literal(literal) => literal.fmt(f),
            GimpleOperand::Name(id) => self.names[id.0].fmt(f),
        })
    }

    pub fn format_reference(self, reference: &MemoryReference) -> impl Display {
        fmt::from_fn(move |f| {
            let mut operands = reference.operands.iter().map(|&operand| self.format_operand(operand));
            let mut separator = ".";
            match (reference.base, reference.components.first()) {
                (MemoryBase::Variable(id), _) => self.context.format_variable(id).fmt(f)?,
                (MemoryBase::Temporary(index), _) => format_temporary(index).fmt(f)?,
                (MemoryBase::Pointer, first) => {
                    let pointer = operands.by_ref().take(1).format("");
                    match first {
                        None => write!(f, "*{pointer}")?,
                        Some(Component::Element(_)) => write!(f, "(*{pointer})")?,
                        Some(Component::Member(_)) => (_, separator) = (pointer.fmt(f)?, "->"),
                    }
                }
            }
            reference.components.iter().try_for_each(|component| match component {
                Component::Element(_) => write!(f, "[{}]", operands.by_ref().take(1).format("")),
                Component::Member(field) => match &field.name {
                    Some(name) => write!(f, "{}{name}", std::mem::replace(&mut separator, ".")),
                    None => Ok(()),
                },
            })
        })
    }

    pub fn format_phi(self, phi: &PhiNode) -> impl Display {
        fmt::from_fn(move |f| {
            let arguments = phi.arguments.iter().format_with(", ", |&(from, value), write| {
                write(&format_args!("{}({})", self.format_operand(value), to_block_number(from)))
            });
            write!(f, "{} = PHI <{arguments}>", self.names[phi.result.0])
        })
    }

    pub fn format_statement(self, statement: &GimpleStatement) -> impl Display {
        let equals = |reference: &MemoryReference| if reference.ty.is_volatile { "={v}" } else { "=" };
        fmt::from_fn(move |f| match &statement.kind {
            GimpleStatementKind::Assign(None, value) => write!(f, "{};", self.format_rvalue(value)),
            GimpleStatementKind::Assign(Some(target), value) => {
                let target = &self.names[target.0];
                match value {
                    Rvalue::Convert(_) => write!(f, "{target} = ({}) {};", target.ty, self.format_rvalue(value)),
                    Rvalue::Load(reference) => {
                        write!(f, "{target} {} {};", equals(reference), self.format_rvalue(value))
                    }
                    _ => write!(f, "{target} = {};", self.format_rvalue(value)),
                }
            }
            GimpleStatementKind::Store(reference, value) => {
                write!(f, "{} {} {};", self.format_reference(reference), equals(reference), self.format_rvalue(value))
            }
            GimpleStatementKind::Clear(reference) => write!(f, "{} = {{}};", self.format_reference(reference)),
        })
    }

    /// Omits the cast of a conversion, which the caller prints from the target's type.
    fn format_rvalue(self, value: &Rvalue) -> impl Display {
        fmt::from_fn(move |f| match value {
            Rvalue::Copy(operand) | Rvalue::Convert(operand) => self.format_operand(*operand).fmt(f),
            Rvalue::Unary(op, operand) => write!(f, "{}{}", op.symbol(), self.format_operand(*operand)),
            Rvalue::Binary(op @ (BinaryOp::Min | BinaryOp::Max), [a, b]) => {
                write!(f, "{} <{}, {}>", op.symbol(), self.format_operand(*a), self.format_operand(*b))
            }
            Rvalue::Binary(op, [a, b]) => {
                write!(f, "{} {} {}", self.format_operand(*a), op.symbol(), self.format_operand(*b))
            }
            Rvalue::Load(reference) => self.format_reference(reference).fmt(f),
            Rvalue::Address(reference) => {
                let operator = match (reference.base, &reference.components[..]) {
                    (MemoryBase::Variable(id), []) => self.context.get_address_operator(id),
                    _ => "&",
                };
                write!(f, "{operator}{}", self.format_reference(reference))
            }
            Rvalue::Call(callee, arguments) => self.print_call(*callee, arguments, f),
        })
    }

    fn print_call(self, callee: Callee, arguments: &[Rvalue], f: &mut fmt::Formatter) -> fmt::Result {
        let arguments = arguments.iter().map(|argument| self.format_rvalue(argument)).format(", ");
        match callee {
            Callee::Function(id) => write!(f, "{} ({arguments})", self.context.format_variable(id)),
            Callee::Pointer(pointer) => write!(f, "{} ({arguments})", self.format_operand(pointer)),
            Callee::VaArg => write!(f, ".VA_ARG ({arguments}, 0B, 0B)"),
        }
    }

    /// Formats a terminator without the gotos of a condition.
    pub fn format_block_terminator(self, terminator: &Terminator) -> impl Display {
        self.format_terminator(terminator, &format_case_label)
    }

    fn format_terminator<L: Display>(
        self,
        terminator: &Terminator,
        label: &impl Fn(GimpleBlockId) -> L,
    ) -> impl Display {
        fmt::from_fn(move |f| match terminator {
            Terminator::Goto(target) => write!(f, "goto {};", label(*target)),
            Terminator::If(op, operands, _) => {
                write!(f, "if ({})", self.format_rvalue(&Rvalue::Binary(*op, *operands)))
            }
            Terminator::Switch(index, cases, targets) => {
                write!(f, "switch ({}) <default: {}", self.format_operand(*index), label(targets[cases.len()]))?;
                cases
                    .iter()
                    .zip(targets)
                    .try_for_each(|(case, &target)| write!(f, ", case {case}: {}", label(target)))?;
                f.write_str(">")
            }
            Terminator::Return(value) => write!(f, "return {};", self.format_operand(*value)),
            Terminator::ReturnAggregate(value) => write!(f, "return {};", self.format_reference(value)),
            Terminator::End => f.write_str("return;"),
        })
    }
}
