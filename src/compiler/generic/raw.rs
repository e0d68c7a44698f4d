//! The `-raw` dump format of GENERIC: a graph of numbered nodes with tree codes and type precisions.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::iter::repeat_n;

use rustc_hash::FxHashMap;

use crate::arith::BinaryOp;
use crate::c::Literal;
use crate::c::tree::{
    BindExpr, ElementInitializer, GenericStatement, GenericStatementKind, Initializer, LabelId, Storage, Tree,
    TreeKind, VariableId,
};
use crate::compiler::ark32::DATA_LAYOUT;
use crate::compiler::context::{PassContext, format_string, put};
use crate::types::{Field, Integer, Type, TypeKind};

pub fn print(context: PassContext, out: &mut String) {
    context.write_generic_header(out);
    let mut printer = RawPrinter {
        context,
        out,
        queue: VecDeque::new(),
        numbers: FxHashMap::default(),
        node_count: 0,
        line_start: 0,
    };
    printer.enqueue_node(PendingNode::Bind(&context.function.body));
    while let Some((number, node)) = printer.queue.pop_front() {
        printer.line_start = printer.out.len();
        put!(printer.out, "@{number:<6} ");
        printer.print_node(node);
        printer.out.push('\n');
    }
    out.push('\n');
}

/// A node in the print queue.
enum PendingNode<'a> {
    Bind(&'a BindExpr),
    List(&'a [GenericStatement]),
    Statement(&'a GenericStatement),
    Expr(&'a Tree),
    Constructor(&'a BTreeMap<u32, ElementInitializer>),
    String(&'a [u8]),
    Field(&'a Field),
    Goto(LabelId),
    /// The assignment to the `RESULT_DECL` in a `return`.
    ResultAssignment(&'a Tree),
    Interned(InternedNode<'a>),
}

/// A node that is printed once and shared by all references.
#[derive(Clone, PartialEq, Eq, Hash)]
enum InternedNode<'a> {
    Type(Type),
    TypeDecl(Type),
    Identifier(String),
    Literal(Literal, Type),
    Variable(VariableId),
    Label(LabelId),
    Function(&'a str),
    Result,
}

struct RawPrinter<'a> {
    context: PassContext<'a>,
    out: &'a mut String,
    queue: VecDeque<(usize, PendingNode<'a>)>,
    numbers: FxHashMap<InternedNode<'a>, usize>,
    node_count: usize,
    /// The offset of the current line in `out`.
    line_start: usize,
}

impl<'a> RawPrinter<'a> {
    fn enqueue_node(&mut self, node: PendingNode<'a>) -> usize {
        if let PendingNode::Interned(shared) = &node {
            if let Some(&number) = self.numbers.get(shared) {
                return number;
            }
            self.numbers.insert(shared.clone(), self.node_count + 1);
        }
        self.node_count += 1;
        self.queue.push_back((self.node_count, node));
        self.node_count
    }

    /// Fields are aligned in three 15-character columns, after 25 characters for the node number and tree code.
    fn print_field(&mut self, key: impl fmt::Display, value: impl fmt::Display) {
        if self.out.len() - self.line_start > 55 {
            self.out.push('\n');
            self.line_start = self.out.len();
        }
        let width = self.out.len() - self.line_start;
        self.out.extend(repeat_n(' ', 25 + (width + 1).saturating_sub(25).next_multiple_of(15) - width));
        put!(self.out, "{key:<4}: {value}");
    }

    fn print_reference(&mut self, key: impl fmt::Display, node: PendingNode<'a>) {
        let number = self.enqueue_node(node);
        self.print_field(key, format_args!("@{number}"));
    }

    fn print_interned_reference(&mut self, key: &str, shared: InternedNode<'a>) {
        self.print_reference(key, PendingNode::Interned(shared));
    }

    fn print_typed_head(&mut self, code: &str, ty: &Type) {
        self.out.push_str(code);
        self.print_interned_reference("type", InternedNode::Type(ty.clone()));
    }

    fn print_named_head(&mut self, code: &str, name: &str, ty: &Type) {
        self.out.push_str(code);
        self.print_interned_reference("name", InternedNode::Identifier(name.to_owned()));
        self.print_interned_reference("type", InternedNode::Type(ty.clone()));
    }

    fn print_operands(&mut self, operands: impl IntoIterator<Item = PendingNode<'a>>) {
        ["op 0", "op 1", "op 2"]
            .into_iter()
            .zip(operands)
            .for_each(|(key, operand)| self.print_reference(key, operand));
    }

    fn print_node(&mut self, node: PendingNode<'a>) {
        match node {
            PendingNode::Bind(block) => {
                self.print_typed_head("bind_expr", &Type::VOID);
                block
                    .variables
                    .first()
                    .into_iter()
                    .for_each(|&first| self.print_interned_reference("vars", InternedNode::Variable(first)));
                self.print_reference("body", PendingNode::List(&block.statements));
            }
            PendingNode::List(statements) => {
                self.out.push_str("statement_list");
                statements
                    .iter()
                    .enumerate()
                    .for_each(|(index, item)| self.print_reference(index, PendingNode::Statement(item)));
            }
            PendingNode::Constructor(items) => {
                self.out.push_str("constructor");
                self.print_field("lngt", items.len());
                for (&index, item) in items {
                    let position = PendingNode::Interned(make_size_constant(index.into()));
                    self.print_reference("idx", item.field.as_deref().map_or(position, PendingNode::Field));
                    self.print_reference("val", make_initializer_node(&item.value));
                }
            }
            PendingNode::String(bytes) => self.print_string(bytes),
            PendingNode::Field(field) => {
                match &field.name {
                    Some(name) => self.print_named_head("field_decl", name, &field.ty),
                    None => self.print_typed_head("field_decl", &field.ty),
                }
                let bits = field.bit_width.map(i128::from).or(field.ty.size().map(|size| 8 * i128::from(size)));
                bits.into_iter().for_each(|bits| self.print_interned_reference("size", make_size_constant(bits)));
                self.print_interned_reference("bpos", make_size_constant(field.bit_offset.into()));
            }
            PendingNode::Goto(label) => {
                self.print_typed_head("goto_expr", &Type::VOID);
                self.print_interned_reference("labl", InternedNode::Label(label));
            }
            PendingNode::ResultAssignment(value) => {
                self.print_typed_head("modify_expr", &self.context.function.result);
                self.print_operands([PendingNode::Interned(InternedNode::Result), make_expr_node(value)]);
            }
            PendingNode::Statement(statement) => self.print_statement(statement),
            PendingNode::Expr(value) => self.print_expr(value),
            PendingNode::Interned(shared) => self.print_interned_node(shared),
        }
    }

    fn print_statement(&mut self, statement: &'a GenericStatement) {
        match &statement.kind {
            GenericStatementKind::Evaluate(value) => self.print_expr(value),
            GenericStatementKind::Block(block) => self.print_node(PendingNode::Bind(block)),
            GenericStatementKind::Goto(label) => self.print_node(PendingNode::Goto(*label)),
            // GCC prints no operand here. Queuing the variable keeps its initializer in the dump even if it is unused.
            GenericStatementKind::Declare(variable) => {
                self.print_typed_head("decl_expr", &Type::VOID);
                self.enqueue_node(PendingNode::Interned(InternedNode::Variable(*variable)));
            }
            GenericStatementKind::If { condition, then, otherwise } => {
                self.print_typed_head("cond_expr", &Type::VOID);
                let otherwise = (!otherwise.is_empty()).then_some(PendingNode::List(otherwise));
                self.print_operands([make_expr_node(condition), PendingNode::List(then)].into_iter().chain(otherwise));
            }
            GenericStatementKind::Branch { condition, then, otherwise } => {
                self.print_typed_head("cond_expr", &Type::VOID);
                self.print_operands([
                    make_expr_node(condition),
                    PendingNode::Goto(*then),
                    PendingNode::Goto(*otherwise),
                ]);
            }
            GenericStatementKind::Switch { index, body, .. } => {
                self.print_typed_head("switch_expr", &index.ty);
                self.print_reference("cond", make_expr_node(index));
                self.print_reference("body", PendingNode::List(body));
            }
            GenericStatementKind::Case(case) => {
                self.print_typed_head("case_label_expr", &Type::VOID);
                self.print_interned_reference("name", InternedNode::Label(case.label));
                if let Some(constant) = case.value.and_then(Literal::as_integer) {
                    self.print_interned_reference(
                        "low",
                        InternedNode::Literal(
                            Literal::Integer(constant),
                            Type::from_int_type(constant.ty(), DATA_LAYOUT),
                        ),
                    );
                }
            }
            GenericStatementKind::Label(label) => {
                self.print_typed_head("label_expr", &Type::VOID);
                self.print_interned_reference("name", InternedNode::Label(*label));
            }
            GenericStatementKind::Return(value) => {
                self.print_typed_head("return_expr", &Type::VOID);
                value.iter().for_each(|value| self.print_reference("expr", PendingNode::ResultAssignment(value)));
            }
        }
    }

    fn print_expr(&mut self, value: &'a Tree) {
        self.print_typed_head(get_tree_code(value), &value.ty);
        let mut operands = value.operands.iter().map(make_expr_node);
        match &value.kind {
            TreeKind::Call => {
                operands.by_ref().take(1).for_each(|callee| self.print_reference("fn", callee));
                operands.enumerate().for_each(|(index, argument)| self.print_reference(index, argument));
            }
            TreeKind::Member(field) => self.print_operands(operands.chain([PendingNode::Field(field)])),
            TreeKind::CompoundLiteral(id) => self.print_operands([PendingNode::Interned(InternedNode::Variable(*id))]),
            _ => self.print_operands(operands),
        }
    }

    /// Unlike GCC, escapes the contents, so that each node stays on its own lines.
    fn print_string(&mut self, bytes: &[u8]) {
        let character = Integer::plain_char(DATA_LAYOUT).into();
        self.print_typed_head("string_cst", &Type::array_of(character, Some(bytes.len() as u32)));
        put!(
            self.out,
            "     strg: {} lngt: {}",
            format_string(bytes).to_string().trim_prefix('"').trim_suffix('"'),
            bytes.len()
        );
    }

    fn print_interned_node(&mut self, shared: InternedNode<'a>) {
        match shared {
            InternedNode::Type(ty) => self.print_type(&ty),
            InternedNode::TypeDecl(ty) => self.print_named_head("type_decl", &ty.to_string(), &ty),
            InternedNode::Identifier(name) => {
                self.out.push_str("identifier_node");
                self.print_field("strg", &name);
                self.print_field("lngt", name.len());
            }
            InternedNode::Literal(literal, ty) if ty.is_real() => {
                self.print_typed_head("real_cst", &ty);
                self.print_field("valu", literal);
            }
            InternedNode::Literal(literal, ty) => {
                self.print_typed_head("integer_cst", &ty);
                put!(self.out, "      int: {}", literal.to_bits());
            }
            InternedNode::Variable(id) => self.print_variable(id),
            InternedNode::Label(label) => match &self.context.function.labels[label.0] {
                Some(name) => self.print_named_head("label_decl", name, &Type::VOID),
                None => {
                    self.print_typed_head("label_decl", &Type::VOID);
                    self.print_field("note", "artificial");
                }
            },
            InternedNode::Function(name) => {
                self.out.push_str("function_decl");
                self.print_interned_reference("name", InternedNode::Identifier(name.to_owned()));
            }
            InternedNode::Result => {
                self.print_typed_head("result_decl", &self.context.function.result);
                self.print_field("note", "artificial");
            }
        }
    }

    fn print_variable(&mut self, id: VariableId) {
        let PassContext { unit, function, .. } = self.context;
        let (variable, file) = (&unit[id], self.context.get_file_name(unit[id].position));
        let code = match variable.storage {
            _ if let Some(bytes) = variable.as_string_literal() => return self.print_string(bytes),
            _ if variable.ty.as_function().is_some() => "function_decl",
            Storage::Parameter => "parm_decl",
            _ => "var_decl",
        };
        self.print_named_head(code, &variable.name, &variable.ty);
        if variable.storage.is_local() {
            self.print_interned_reference("scpe", InternedNode::Function(&function.name));
        }
        self.print_field(
            "srcp",
            format_args!("{}:{}", file.rsplit('/').next().unwrap_or(file), variable.position.line),
        );
        // Omit static initializers, which would be repeated for every function that references them.
        if let Some(value) = variable.initializer.as_ref().filter(|_| variable.storage.is_local()) {
            self.print_reference("init", make_initializer_node(value));
        }
    }

    fn print_type(&mut self, ty: &Type) {
        let records = &self.context.unit.records;
        let (ty, record) = (&records.complete_type(ty.clone()), records.find_record(ty));
        self.out.push_str(match &ty.kind {
            TypeKind::Integer(_) if ty.is_bool() => "boolean_type",
            TypeKind::Integer(_) => "integer_type",
            TypeKind::Real(_) => "real_type",
            TypeKind::Pointer(..) => "pointer_type",
            TypeKind::Array(..) => "array_type",
            TypeKind::Function(_) => "function_type",
            TypeKind::Record(_) if record.is_some_and(|record| record.is_union) => "union_type",
            TypeKind::Record(_) => "record_type",
            // The C subset has no other types.
            _ => "void_type",
        });
        if ty.is_const || ty.is_volatile {
            self.print_field(
                "qual",
                format_args!("{}{}", if ty.is_const { "c" } else { " " }, if ty.is_volatile { "v" } else { "" }),
            );
        }
        if let Some(record) = record {
            self.print_interned_reference("name", InternedNode::Identifier(record.name.to_string()));
        } else if (ty.is_arithmetic() || ty.is_void()) && !ty.as_integer().is_some_and(Integer::has_bit_field_precision)
        {
            self.print_interned_reference("name", InternedNode::TypeDecl(ty.to_unqualified()));
        }
        if let Some(size) = ty.size() {
            self.print_interned_reference("size", make_size_constant(8 * i128::from(size)));
        }
        self.print_field("algn", 8 * records.get_alignment(ty));
        match &ty.kind {
            TypeKind::Integer(integer) => {
                self.print_field("prec", integer.ty.bits);
                self.print_field("sign", if integer.ty.signed { "signed" } else { "unsigned" });
            }
            TypeKind::Real(bits) => self.print_field("prec", bits),
            TypeKind::Pointer(target, _) => {
                self.print_interned_reference("ptd", InternedNode::Type(Type::clone(target)))
            }
            TypeKind::Array(element, _) => {
                self.print_interned_reference("elts", InternedNode::Type(Type::clone(element)))
            }
            TypeKind::Function(Some(signature)) => {
                self.print_interned_reference("retn", InternedNode::Type(signature.result.clone()))
            }
            _ => {}
        }
    }
}

fn make_expr_node(value: &Tree) -> PendingNode<'_> {
    match value.kind {
        TreeKind::Literal(literal) => PendingNode::Interned(InternedNode::Literal(literal, value.ty.clone())),
        TreeKind::Variable(id) => PendingNode::Interned(InternedNode::Variable(id)),
        _ => PendingNode::Expr(value),
    }
}

fn make_initializer_node(initializer: &Initializer) -> PendingNode<'_> {
    match initializer {
        Initializer::Value(value) => make_expr_node(value),
        Initializer::String(bytes) => PendingNode::String(bytes),
        Initializer::List(items) => PendingNode::Constructor(items),
    }
}

fn make_size_constant(value: i128) -> InternedNode<'static> {
    let ty = Type::size_type(DATA_LAYOUT);
    InternedNode::Literal(Literal::from_integer(value, &ty), ty)
}

fn get_tree_code(expr: &Tree) -> &'static str {
    let from = expr.operands.first().map_or(&expr.ty, |operand| &operand.ty);
    match expr.kind {
        TreeKind::Convert => get_conversion_code(from, &expr.ty),
        TreeKind::Binary(BinaryOp::Plus) if from.is_pointer() => "pointer_plus_expr",
        TreeKind::Binary(BinaryOp::Minus) if from.is_pointer() => "pointer_diff_expr",
        TreeKind::Binary(BinaryOp::Div(_)) if from.is_real() => "rdiv_expr",
        TreeKind::Binary(op) => op.tree_code(),
        TreeKind::Unary(op) => op.tree_code(),
        TreeKind::Increment { op: BinaryOp::Plus, postfix: false } => "preincrement_expr",
        TreeKind::Increment { op: BinaryOp::Plus, postfix: true } => "postincrement_expr",
        TreeKind::Increment { postfix: false, .. } => "predecrement_expr",
        TreeKind::Increment { postfix: true, .. } => "postdecrement_expr",
        TreeKind::Assign => "modify_expr",
        TreeKind::Conditional => "cond_expr",
        TreeKind::Comma => "compound_expr",
        TreeKind::Call => "call_expr",
        TreeKind::VaArg => "va_arg_expr",
        TreeKind::Member(_) => "component_ref",
        TreeKind::CompoundLiteral(_) => "compound_literal_expr",
        TreeKind::Dereference => "indirect_ref",
        TreeKind::AddressOf => "addr_expr",
        TreeKind::Index => "array_ref",
        // An expression statement without an operator, such as `x;`.
        TreeKind::Literal(_) | TreeKind::Variable(_) => "non_lvalue_expr",
    }
}

/// `NOP_EXPR` and `CONVERT_EXPR` are equivalent. The choice approximates that of GCC's C front end.
fn get_conversion_code(from: &Type, to: &Type) -> &'static str {
    match (from.as_integer(), to.as_integer()) {
        (Some(_), _) if to.is_real() => "float_expr",
        (_, Some(_)) if from.is_real() => "fix_trunc_expr",
        (Some(a), Some(b)) if !a.ty.signed && b.ty.signed && b.ty.bits < a.ty.bits => "convert_expr",
        _ if from.is_bool() || from.is_pointer() != to.is_pointer() => "convert_expr",
        _ => "nop_expr",
    }
}
