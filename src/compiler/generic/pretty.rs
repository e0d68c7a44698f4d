//! The C-like dump format of GENERIC, with `-lineno` locations.

use std::fmt;

use crate::arith::BinaryOp;
use crate::c::tree::{
    BindExpr, ElementInitializer, GenericStatement, GenericStatementKind, Initializer, Tree, TreeKind, VariableId,
};
use crate::compiler::context::{PassContext, format_declarator, format_string, put};

/// Keeps the dump size linear for long `else if` chains.
const MAX_INDENT: usize = 80;

pub fn print(context: PassContext, out: &mut String) {
    context.write_generic_header(out);
    put!(out, "\n{}", context.format_location(context.function.body.open));
    PrettyPrinter { context, out }.print_block(&context.function.body, 0);
    out.push_str("\n\n");
}

struct PrettyPrinter<'a> {
    context: PassContext<'a>,
    out: &'a mut String,
}

impl PrettyPrinter<'_> {
    fn start_line(&mut self, indent: usize) {
        put!(self.out, "\n{:1$}", "", indent.min(MAX_INDENT));
    }

    fn print_block(&mut self, block: &BindExpr, indent: usize) {
        self.out.push('{');
        for &variable in &block.variables {
            self.start_line(indent + 2);
            self.print_declaration(variable);
        }
        if !block.variables.is_empty() {
            self.out.push('\n');
        }
        self.print_block_body(&block.statements, indent);
    }

    fn print_block_body(&mut self, statements: &[GenericStatement], indent: usize) {
        statements.iter().for_each(|statement| self.print_statement(statement, indent + 2));
        self.start_line(indent);
        self.out.push('}');
    }

    fn print_braced(&mut self, statements: &[GenericStatement], indent: usize) {
        self.start_line(indent + 2);
        self.out.push('{');
        self.print_block_body(statements, indent + 2);
    }

    fn print_declaration(&mut self, id: VariableId) {
        let variable = &self.context.unit[id];
        put!(self.out, "{}{}", if variable.storage.is_local() { "" } else { "static " }, format_declarator(variable));
        if let Some(initializer) = &variable.initializer {
            self.out.push_str(" = ");
            self.print_initializer(initializer);
        }
        self.out.push(';');
    }

    fn print_initializer(&mut self, initializer: &Initializer) {
        match initializer {
            Initializer::Value(value) => self.print_operand(value, ASSIGNMENT),
            Initializer::String(bytes) => put!(self.out, "{}", format_string(bytes)),
            Initializer::List(elements) => {
                let print_element =
                    |printer: &mut Self, &(position, (&index, element)): &(u32, (&u32, &ElementInitializer))| {
                        match &element.field {
                            Some(field) => field.name.iter().for_each(|name| put!(printer.out, ".{name}=")),
                            None if index == position => {}
                            None => put!(printer.out, "[{index}]="),
                        }
                        printer.print_initializer(&element.value);
                    };
                self.print_list("{", &(0..).zip(elements).collect::<Vec<_>>(), print_element, "}");
            }
        }
    }

    fn print_list<T>(&mut self, open: &str, items: &[T], print: impl Fn(&mut Self, &T), close: &str) {
        self.out.push_str(open);
        for (index, item) in items.iter().enumerate() {
            self.out.push_str(if index == 0 { "" } else { ", " });
            print(self, item);
        }
        self.out.push_str(close);
    }

    fn print_statement(&mut self, statement: &GenericStatement, indent: usize) {
        let context = self.context;
        self.start_line(indent);
        if !matches!(statement.kind, GenericStatementKind::Evaluate(_)) {
            put!(self.out, "{}", context.format_location(statement.position));
        }
        match &statement.kind {
            GenericStatementKind::Declare(variable) => {
                self.out.push_str("  ");
                self.print_declaration(*variable);
            }
            GenericStatementKind::Evaluate(expr) => self.print_delimited("", expr, ";"),
            GenericStatementKind::Block(block) => self.print_block(block, indent),
            GenericStatementKind::If { condition, then, otherwise } => {
                self.print_delimited("if (", condition, ")");
                self.print_braced(then, indent);
                if !otherwise.is_empty() {
                    self.start_line(indent);
                    self.out.push_str("else");
                    self.print_braced(otherwise, indent);
                }
            }
            GenericStatementKind::Branch { condition, then, otherwise } => {
                let (then, otherwise) = (context.format_label(*then), context.format_label(*otherwise));
                self.print_delimited("if (", condition, format_args!(") goto {then}; else goto {otherwise};"));
            }
            GenericStatementKind::Switch { index, body, .. } => {
                self.print_delimited("switch (", index, ")");
                self.print_braced(body, indent);
            }
            GenericStatementKind::Case(case) => match case.value {
                Some(value) => put!(self.out, "case {value}:;"),
                None => self.out.push_str("default:;"),
            },
            GenericStatementKind::Label(label) => put!(self.out, "{}:;", context.format_label(*label)),
            GenericStatementKind::Goto(label) => put!(self.out, "goto {};", context.format_label(*label)),
            GenericStatementKind::Return(Some(value)) => self.print_delimited("return ", value, ";"),
            GenericStatementKind::Return(None) => self.out.push_str("return;"),
        }
    }

    fn print_delimited(&mut self, before: &str, expr: &Tree, after: impl fmt::Display) {
        self.out.push_str(before);
        self.print_expr(expr);
        put!(self.out, "{after}");
    }

    /// Prints `expr`, in parentheses if its precedence is at most `outer_precedence`.
    fn print_operand(&mut self, expr: &Tree, outer_precedence: u8) {
        if get_precedence(expr) <= outer_precedence {
            self.print_delimited("(", expr, ")")
        } else {
            self.print_expr(expr)
        }
    }

    fn print_expr(&mut self, expr: &Tree) {
        let (precedence, operands) = (get_precedence(expr), &expr.operands[..]);
        if !matches!(expr.kind, TreeKind::Literal(_) | TreeKind::Variable(_)) {
            put!(self.out, "{}", self.context.format_location(expr.position));
        }
        match &expr.kind {
            TreeKind::Literal(literal) => put!(self.out, "{literal}"),
            TreeKind::Variable(id) => put!(self.out, "{}", self.context.format_variable(*id)),
            TreeKind::CompoundLiteral(id) => {
                self.out.push_str("<<< Unknown tree: compound_literal_expr\n        ");
                self.print_declaration(*id);
                self.out.push_str(" >>>");
            }
            TreeKind::Convert => self.print_prefix(format_args!("({}) ", expr.ty), &operands[0]),
            TreeKind::Unary(op) => self.print_prefix(op.symbol(), &operands[0]),
            TreeKind::Dereference => self.print_prefix("*", &operands[0]),
            TreeKind::AddressOf => {
                let operator = expr.as_variable_address().map_or("&", |id| self.context.get_address_operator(id));
                self.print_prefix(operator, &operands[0]);
            }
            TreeKind::Increment { op, postfix: false } => {
                self.print_prefix(format_args!(" {0}{0}", op.symbol()), &operands[0])
            }
            TreeKind::Increment { op, postfix: true } => {
                self.print_operand(&operands[0], PREFIX);
                put!(self.out, "{0}{0} ", op.symbol());
            }
            TreeKind::Binary(op @ (BinaryOp::Min | BinaryOp::Max)) => {
                self.out.push_str(op.symbol());
                self.print_list(" <", operands, |printer, operand| printer.print_operand(operand, RELATION), ">");
            }
            TreeKind::Binary(op) => self.print_infix(operands, &[op.symbol()], precedence),
            TreeKind::Assign => self.print_infix(operands, &["="], precedence),
            TreeKind::Conditional => self.print_infix(operands, &["?", ":"], precedence),
            TreeKind::Comma => self.print_list("", operands, Self::print_expr, ""),
            TreeKind::Call => {
                match operands[0].as_variable_address() {
                    Some(function) => put!(self.out, "{}", self.context.format_variable(function)),
                    None => self.print_operand(&operands[0], PREFIX),
                }
                self.print_list(
                    " (",
                    &operands[1..],
                    |printer, argument| printer.print_operand(argument, ASSIGNMENT),
                    ")",
                );
            }
            TreeKind::VaArg => self.print_delimited("VA_ARG_EXPR <", &operands[0], ">"),
            TreeKind::Member(field) => {
                let is_indirect = operands[0].kind == TreeKind::Dereference;
                self.print_operand(if is_indirect { &operands[0].operands[0] } else { &operands[0] }, PREFIX);
                put!(self.out, "{}{}", if is_indirect { "->" } else { "." }, field.name.as_deref().unwrap_or_default());
            }
            TreeKind::Index => {
                self.print_operand(&operands[0], PREFIX);
                self.print_delimited("[", &operands[1], "]");
            }
        }
    }

    fn print_prefix(&mut self, operator: impl fmt::Display, operand: &Tree) {
        put!(self.out, "{operator}");
        self.print_operand(operand, PREFIX - 1);
    }

    fn print_infix(&mut self, operands: &[Tree], operators: &[&str], precedence: u8) {
        self.print_operand(&operands[0], precedence);
        for (operator, operand) in operators.iter().zip(&operands[1..]) {
            put!(self.out, " {operator} ");
            self.print_operand(operand, precedence);
        }
    }
}

const ASSIGNMENT: u8 = 2;
const RELATION: u8 = 11;
const PREFIX: u8 = 14;

/// C precedence, except that shifts and relational operators share a level, so mixing them prints parentheses.
fn get_precedence(expr: &Tree) -> u8 {
    use BinaryOp::*;
    match expr.kind {
        TreeKind::Comma => 1,
        TreeKind::Assign => ASSIGNMENT,
        TreeKind::Conditional => 3,
        TreeKind::Binary(OrIf) => 4,
        TreeKind::Binary(AndIf) => 5,
        TreeKind::Binary(BitOr) => 6,
        TreeKind::Binary(BitXor) => 7,
        TreeKind::Binary(BitAnd) => 8,
        TreeKind::Binary(Eq | Ne) => 9,
        TreeKind::Binary(Lt | Le | Gt | Ge | ShiftLeft | ShiftRight) => RELATION,
        TreeKind::Binary(Plus | Minus) => 12,
        TreeKind::Binary(Mult | Div(_) | Mod(_)) => 13,
        TreeKind::Convert | TreeKind::Unary(_) | TreeKind::Dereference | TreeKind::AddressOf => PREFIX,
        TreeKind::Increment { .. } => PREFIX,
        _ => PREFIX + 1,
    }
}
