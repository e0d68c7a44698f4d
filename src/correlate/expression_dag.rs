//! A GENERIC or GIMPLE function as a DAG of operations, in evaluation order.
//!
//! Temporaries are replaced by their values, so `(int) c + 1` has the same DAG as `_1 = (int) c; _2 = _1 + 1`.

use std::num::NonZeroU64;
use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::align::{MatchKey, hash_key};
use super::link_table::Endpoint;
use crate::arith::BinaryOp;
use crate::cache::ByteSize;
use crate::ir::{Body, SymbolTable};
use crate::syntax::edges::parse_goto_block;
use crate::syntax::names::iter_assigned_names;
use crate::syntax::tree::{Label, Node, NodeKind, Statement, StatementKind, TreeCode};
use crate::syntax::{FunctionDump, ItemKind, ItemSubkind, Level};
use crate::text::Span;

#[derive(Clone, Debug, Default)]
pub struct ExpressionDag {
    pub operations: Vec<DagOperation>,
    pub signature_id: Option<usize>,
    /// The inputs of all operations, concatenated.
    inputs: Vec<u32>,
    /// For GENERIC, where one statement can have thousands of operations.
    index_by_token: FxHashMap<Endpoint, u32>,
}

/// The keys describe an operation with decreasing precision, from `exact_key` to `operator`.
#[derive(Clone, Debug)]
pub struct DagOperation {
    item_id: u32,
    /// The operator's token and the whole expression. `None` for a statement such as `return`.
    spans: Option<(Span, Span)>,
    location: OptionalKey,
    /// `deep_key`, and the type of a conversion.
    pub exact_key: MatchKey,
    /// The whole expression.
    pub deep_key: MatchKey,
    /// The operator, and the operands that are variables or constants.
    pub shallow_key: MatchKey,
    pub operator: Operator,
    /// Whether an operand is a variable or a field. Without one, `shallow_key` is rarely unique.
    pub has_named_operand: bool,
    target: OptionalKey,
    variable: OptionalKey,
    /// A range of [`ExpressionDag::inputs`].
    inputs: Range<u32>,
    /// Whether it only assigns the result of the previous operation of the same statement.
    pub is_secondary: bool,
}

/// An `Option<MatchKey>` in half the size. The keys 0 and 1 collide, as any two hashes may.
#[derive(Clone, Copy, Debug, Default)]
struct OptionalKey(Option<NonZeroU64>);

impl OptionalKey {
    fn new(key: Option<MatchKey>) -> OptionalKey {
        OptionalKey(key.and_then(|key| NonZeroU64::new(key.max(1))))
    }

    fn get(self) -> Option<MatchKey> {
        self.0.map(NonZeroU64::get)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Copy,
    Cast,
    Load,
    Store,
    Phi,
    Goto,
    Switch,
    Return,
    Conditional,
    AddressOf,
    /// A memory reference that is assigned or whose address is taken.
    Lvalue,
    /// The callee's name, for a direct call.
    Call(Option<MatchKey>),
    /// The hash of a tree code.
    Code(MatchKey),
}

impl ExpressionDag {
    pub fn build(body: &Body) -> ExpressionDag {
        let dump = body.dump();
        let mut builder = DagBuilder::new(body.symbols(), dump.level);
        for item_id in dump.iter_item_ids(ItemKind::Code) {
            builder.visit_item(dump, item_id);
        }
        let DagBuilder { mut operations, inputs, .. } = builder;
        operations.shrink_to_fit();
        let tokens = operations.iter().map(DagOperation::to_endpoint).zip(0..);
        let index_by_token = if dump.level == Level::Generic { tokens.collect() } else { FxHashMap::default() };
        let signature_id = dump.iter_subkind(ItemSubkind::Signature).next();
        ExpressionDag { operations, signature_id, inputs, index_by_token }
    }

    pub fn without_locations(&self) -> ExpressionDag {
        let mut dag = self.clone();
        dag.operations.iter_mut().for_each(|operation| operation.location = OptionalKey::default());
        dag
    }

    pub fn iter_locations(&self) -> impl Iterator<Item = MatchKey> {
        self.operations.iter().filter_map(DagOperation::location)
    }

    /// Yields the indices of the operations whose results the operation `index` uses.
    pub fn iter_inputs(&self, index: usize) -> impl DoubleEndedIterator<Item = usize> + use<'_> {
        self.operations[index].inputs.clone().map(|position| self.inputs[position as usize] as usize)
    }

    /// Returns the indices of the operations of one statement.
    pub fn find_item_operations(&self, item_id: usize) -> Range<usize> {
        let find_first = |item_id| self.operations.partition_point(|operation| operation.item_id() < item_id);
        find_first(item_id)..find_first(item_id + 1)
    }

    /// Returns the innermost operation that contains `token`.
    pub fn find_enclosing_operation(&self, item_id: usize, token: Span) -> Option<&DagOperation> {
        let contains_token = |operation: &&DagOperation| operation.spans.is_none_or(|(_, whole)| whole.contains(token));
        let exact = self.index_by_token.get(&Endpoint::new(item_id, Some(token)));
        let exact = exact.map(|&index| &self.operations[index as usize]);
        exact.or_else(|| self.operations[self.find_item_operations(item_id)].iter().find(contains_token))
    }
}

impl ByteSize for ExpressionDag {
    fn byte_size(&self) -> usize {
        size_of_val(&self.operations[..])
            + size_of_val(&self.inputs[..])
            + self.index_by_token.capacity() * size_of::<(Endpoint, u32)>()
    }
}

impl DagOperation {
    pub fn item_id(&self) -> usize {
        self.item_id as usize
    }

    pub fn location(&self) -> Option<MatchKey> {
        self.location.get()
    }

    /// The name that receives the result, with its SSA version.
    pub fn target(&self) -> Option<MatchKey> {
        self.target.get()
    }

    /// The source variable that receives the result.
    pub fn variable(&self) -> Option<MatchKey> {
        self.variable.get()
    }

    pub fn token(&self) -> Option<Span> {
        self.spans.map(|(token, _)| token)
    }

    pub fn to_endpoint(&self) -> Endpoint {
        Endpoint::new(self.item_id(), self.token())
    }
}

/// The contribution of a value to the keys of the operation that uses it.
#[derive(Clone, Default)]
struct OperandKeys {
    deep_key: MatchKey,
    /// Zero for the result of another operation.
    shallow_key: MatchKey,
    is_named: bool,
    producers: SmallVec<u32, 4>,
}

impl OperandKeys {
    fn from_leaf(key: MatchKey) -> OperandKeys {
        OperandKeys { deep_key: key, shallow_key: key, ..OperandKeys::default() }
    }

    fn combine(operator: Operator, operands: &[OperandKeys], is_commutative: bool) -> OperandKeys {
        let combine_keys = |get_key: fn(&OperandKeys) -> MatchKey| match operands {
            [a, b] if is_commutative => hash_key((operator, get_key(a).min(get_key(b)), get_key(a).max(get_key(b)))),
            _ => operands.iter().fold(hash_key(operator), |hash, operand| hash_key((hash, get_key(operand)))),
        };
        OperandKeys {
            deep_key: combine_keys(|operand| operand.deep_key),
            shallow_key: combine_keys(|operand| operand.shallow_key),
            is_named: operands.iter().any(|operand| operand.is_named),
            producers: operands.iter().flat_map(|operand| &operand.producers).copied().collect(),
        }
    }
}

/// Most statements have so few operands that visiting them allocates nothing.
type OperandList = SmallVec<OperandKeys, 4>;

struct DagBuilder<'a> {
    symbols: &'a SymbolTable,
    level: Level,
    operations: Vec<DagOperation>,
    inputs: Vec<u32>,
    /// The value of each SSA name, by the item that defines it.
    ssa_values: FxHashMap<usize, OperandKeys>,
    /// The last value of each temporary that is not in SSA form.
    temporary_values: FxHashMap<&'a str, OperandKeys>,
    item_id: usize,
    location: Option<MatchKey>,
}

impl<'a> DagBuilder<'a> {
    fn new(symbols: &'a SymbolTable, level: Level) -> DagBuilder<'a> {
        let (operations, inputs, ssa_values, temporary_values, item_id, location) = Default::default();
        DagBuilder { symbols, level, operations, inputs, ssa_values, temporary_values, item_id, location }
    }

    /// PHIs and jumps to blocks are not parsed. They name block numbers, so most passes change their text.
    fn visit_item(&mut self, dump: &'a FunctionDump, item_id: usize) {
        let text = dump.get_text(item_id);
        self.item_id = item_id;
        match dump.items[item_id].subkind {
            ItemSubkind::Goto if parse_goto_block(text).is_some() => {}
            ItemSubkind::Phi if let Some(result) = iter_assigned_names(dump, item_id).next() => {
                self.location = dump.get_location(item_id).as_ref().map(hash_key);
                let value = self.push_operation(Operator::Phi, &[self.describe_name(result)], false, None);
                self.set_last_target(result);
                self.record_value(result, value);
            }
            _ if let Some(statement) = dump.get_statement(item_id) => {
                self.location = statement.location.as_ref().map(hash_key);
                self.visit_statement(statement, text);
            }
            _ => {}
        }
    }

    fn visit_statement(&mut self, statement: &'a Statement, text: &str) {
        match &statement.kind {
            StatementKind::Expression(node) | StatementKind::If { condition: node, .. } => {
                self.visit_expression(node);
            }
            StatementKind::Return(node) => self.visit_control_statement(Operator::Return, node.as_ref()),
            StatementKind::Switch { index, .. } => self.visit_control_statement(Operator::Switch, Some(index)),
            StatementKind::ComputedGoto(address) => self.visit_control_statement(Operator::Goto, Some(address)),
            StatementKind::Goto(Label::Name(label)) => {
                self.push_operation(Operator::Goto, &[OperandKeys::from_leaf(hash_key(label.as_str()))], false, None);
            }
            StatementKind::Declaration(declaration) if let Some(initializer) = &declaration.initializer => {
                let value = self.visit_expression(initializer);
                let equals_sign = text.get(..initializer.span.start as usize).and_then(|before| before.rfind('='));
                let spans = equals_sign.map(|offset| (Span::new(offset, offset + 1), Span::new(0, text.len())));
                self.visit_assignment(declaration.name.as_str(), value, spans);
            }
            _ => {}
        }
    }

    fn visit_control_statement(&mut self, operator: Operator, operand: Option<&'a Node>) {
        let operand = operand.map(|node| self.visit_expression(node));
        self.push_operation(operator, operand.as_slice(), false, None);
    }

    /// Visits nodes in postorder without recursion, because a long sum nests thousands deep.
    fn visit_expression(&mut self, root: &'a Node) -> OperandKeys {
        let mut values = OperandList::new();
        let mut stack: SmallVec<_, 8> = SmallVec::from([(root, false, false)]);
        while let Some((node, is_lvalue, are_operands_visited)) = stack.pop() {
            if are_operands_visited || node.operands.is_empty() {
                let operands = values.drain(values.len() - node.operands.len()..).collect();
                values.push(self.visit_node(node, is_lvalue, operands));
                continue;
            }
            stack.push((node, is_lvalue, true));
            let takes_lvalue =
                matches!(node.kind, NodeKind::Assign | NodeKind::AddressOf | NodeKind::Field(_) | NodeKind::Index);
            let operands = node.operands.iter().enumerate().rev();
            stack.extend(operands.map(|(index, operand)| (operand, takes_lvalue && index == 0, false)));
        }
        values.pop().unwrap_or_default()
    }

    fn visit_node(&mut self, node: &'a Node, is_lvalue: bool, mut operands: OperandList) -> OperandKeys {
        let (spans, next_index) = (Some((node.token, node.span)), self.operations.len());
        let value = match &node.kind {
            NodeKind::Integer { value, .. } => OperandKeys::from_leaf(hash_key(value)),
            NodeKind::Real(text) => OperandKeys::from_leaf(hash_key(text)),
            NodeKind::String => OperandKeys::from_leaf(hash_key("string")),
            NodeKind::Name(name) => self.find_value(name.as_str()).unwrap_or_else(|| self.describe_name(name.as_str())),
            NodeKind::AddressOf => OperandKeys::combine(Operator::AddressOf, &operands, false),
            NodeKind::Cast(type_name) => {
                let converted = self.push_operation(Operator::Cast, &operands, false, spans);
                self.operations[next_index].exact_key = hash_key((converted.deep_key, type_name));
                // Passes add and remove conversions freely, so the keys of the users omit them.
                OperandKeys { producers: converted.producers, ..operands.pop().unwrap_or_default() }
            }
            NodeKind::Assign => match (node.operands.first().and_then(Node::as_name), operands.last()) {
                (Some(name), Some(value)) => self.visit_assignment(name, value.clone(), spans),
                _ => self.push_operation(Operator::Store, &operands, false, spans),
            },
            NodeKind::Dereference | NodeKind::Index | NodeKind::Memory(_) | NodeKind::Field(_) => {
                if let NodeKind::Field(field) = &node.kind {
                    operands.push(self.describe_name(field.as_str()));
                }
                match is_lvalue {
                    true => OperandKeys::combine(Operator::Lvalue, &operands, false),
                    false => self.push_operation(Operator::Load, &operands, false, spans),
                }
            }
            NodeKind::Call => {
                let callee = node.operands.first().and_then(Node::as_name).and_then(|name| self.hash_variable(name));
                self.push_operation(Operator::Call(callee), &operands, false, spans)
            }
            NodeKind::Other(code) if let Some(operator) = code.as_increment_operator() => {
                operands.truncate(1);
                operands.push(OperandKeys::from_leaf(hash_key(if operator == "++" { 1_i128 } else { -1 })));
                self.push_operation(Operator::Code(hash_key(BinaryOp::Plus)), &operands, true, spans)
            }
            NodeKind::Other(TreeCode::CompoundExpr) => operands.pop().unwrap_or_default(),
            NodeKind::Other(code) => {
                self.push_operation(Operator::Code(hash_key(("other", code))), &operands, false, spans)
            }
            NodeKind::Conditional => self.push_operation(Operator::Conditional, &operands, false, spans),
            NodeKind::Unary(op) => {
                self.push_operation(Operator::Code(hash_key(("unary", op))), &operands, false, spans)
            }
            NodeKind::Binary(op) => {
                let (op, is_commutative) = canonicalize_operator(*op);
                self.push_operation(Operator::Code(hash_key(op)), &operands, is_commutative, spans)
            }
        };
        // In GENERIC each node has its own location.
        if self.level == Level::Generic
            && let Some((location, operation)) = node.location.as_ref().zip(self.operations.get_mut(next_index))
        {
            operation.location = OptionalKey::new(Some(hash_key(location)));
        }
        value
    }

    fn visit_assignment(&mut self, name: &'a str, value: OperandKeys, spans: Option<(Span, Span)>) -> OperandKeys {
        let is_computed_here = self.operations.last().is_some_and(|last| last.item_id() == self.item_id);
        if is_computed_here {
            self.set_last_target(name);
        }
        let mut result = value.clone();
        if !(is_computed_here && self.symbols.is_temporary(name)) {
            let copy = self.push_operation(Operator::Copy, &[self.describe_name(name), value], false, spans);
            self.set_last_target(name);
            if is_computed_here {
                self.operations[copy.producers[0] as usize].is_secondary = true;
            } else {
                result.producers = copy.producers;
            }
        }
        self.record_value(name, result.clone());
        result
    }

    /// Returns `None` for a temporary, whose name differs from pass to pass.
    fn hash_variable(&self, name: &str) -> Option<MatchKey> {
        (!self.symbols.is_temporary(name)).then(|| hash_key(self.symbols.strip_version(name)))
    }

    fn describe_name(&self, name: &str) -> OperandKeys {
        self.hash_variable(name).map_or_default(|key| OperandKeys { is_named: true, ..OperandKeys::from_leaf(key) })
    }

    fn find_value(&self, name: &str) -> Option<OperandKeys> {
        match self.symbols.find_definition(name) {
            Some(item_id) => self.ssa_values.get(&item_id).cloned(),
            None => self.temporary_values.get(name).cloned(),
        }
    }

    fn record_value(&mut self, name: &'a str, value: OperandKeys) {
        match (self.symbols.find_definition(name).is_some(), self.symbols.is_temporary(name)) {
            (true, true) => self.ssa_values.insert(self.item_id, value),
            (true, false) => self
                .ssa_values
                .insert(self.item_id, OperandKeys { producers: value.producers, ..self.describe_name(name) }),
            (false, true) => self.temporary_values.insert(name, value),
            (false, false) => None,
        };
    }

    fn set_last_target(&mut self, name: &str) {
        let variable = self.hash_variable(name);
        if let Some(last) = self.operations.last_mut() {
            (last.target, last.variable) = (OptionalKey::new(Some(hash_key(name))), OptionalKey::new(variable));
        }
    }

    fn push_operation(
        &mut self,
        operator: Operator,
        operands: &[OperandKeys],
        is_commutative: bool,
        spans: Option<(Span, Span)>,
    ) -> OperandKeys {
        let OperandKeys { deep_key, shallow_key, is_named, producers } =
            OperandKeys::combine(operator, operands, is_commutative);
        let (index, first_input) = (self.operations.len() as u32, self.inputs.len() as u32);
        self.inputs.extend(producers);
        self.operations.push(DagOperation {
            item_id: self.item_id as u32,
            spans,
            location: OptionalKey::new(self.location),
            exact_key: deep_key,
            deep_key,
            shallow_key,
            operator,
            has_named_operand: is_named,
            target: OptionalKey::default(),
            variable: OptionalKey::default(),
            inputs: first_input..self.inputs.len() as u32,
            is_secondary: false,
        });
        OperandKeys { deep_key, shallow_key: 0, is_named: false, producers: SmallVec::from([index]) }
    }
}

/// Maps operators that passes interchange to one representative, and says whether they may swap the operands.
fn canonicalize_operator(op: BinaryOp) -> (BinaryOp, bool) {
    use BinaryOp::*;
    match op {
        Lt | Le | Gt | Ge => (Lt, true),
        Eq | Ne => (Eq, true),
        Mult | WidenMult => (Mult, true),
        Plus | Min | Max | BitAnd | BitOr | BitXor => (op, true),
        _ => (op, false),
    }
}
