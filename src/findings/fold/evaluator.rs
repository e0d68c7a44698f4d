//! Computes the values of SSA names that depend only on constants.

use std::cell::{OnceCell, RefCell};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::operation::ConstantOperation;
use crate::arith::{BinaryOp, IntType};
use crate::findings::facts::{Fold, FoldMethod};
use crate::ir::{Body, TypeScope};
use crate::syntax::tree::{Node, NodeKind, StatementKind};
use crate::syntax::words::strip_locations;

pub struct SsaEvaluator<'a> {
    pub body: &'a Body,
    types: OnceCell<TypeScope<'a>>,
    /// `None` for a name that is not constant.
    values: RefCell<FxHashMap<&'a str, Option<i128>>>,
}

impl<'a> SsaEvaluator<'a> {
    pub fn new(body: &'a Body) -> SsaEvaluator<'a> {
        SsaEvaluator { body, types: OnceCell::new(), values: RefCell::default() }
    }

    /// Sets the value of `name` from an external fact: a pass log, or the argument of a call.
    pub fn assume(&self, name: &'a str, value: i128) {
        self.values.borrow_mut().insert(name, Some(value));
    }

    /// Returns the type of `name`, if it is an integer or a pointer.
    pub fn find_int_type(&self, name: &str) -> Option<IntType> {
        self.types.get_or_init(|| self.body.types()).find_name_type(name)?.value.to_int_type()
    }

    pub fn evaluate_operand(&self, operand: &'a Node) -> Option<i128> {
        operand.as_integer().or_else(|| self.evaluate_name(self.body.symbols().as_ssa_name(operand)?))
    }

    /// Evaluates the definitions that `name` depends on in postorder. A definition is parsed only if all its SSA
    /// operands are constant, which few are.
    pub fn evaluate_name(&self, name: &'a str) -> Option<i128> {
        let (mut stack, mut next) = (Vec::new(), Some(name));
        loop {
            if let Some(name) = next {
                let known = self.values.borrow().get(name).copied();
                match known {
                    Some(Some(value)) if stack.is_empty() => return Some(value),
                    Some(Some(_)) => {}
                    // Every name on the stack depends on this one, and is already marked as not constant.
                    Some(None) => return None,
                    None => {
                        // The mark also terminates a cycle through a PHI.
                        self.values.borrow_mut().insert(name, None);
                        let item_id = self.body.symbols().find_definition(name)?;
                        stack.push((name, item_id, self.body.iter_ssa_operands(item_id)));
                    }
                }
            }
            next = stack.last_mut()?.2.next();
            if next.is_none() {
                let (name, item_id, _) = stack.pop()?;
                self.assume(name, self.evaluate_definition(name, item_id)?);
                next = Some(name);
            }
        }
    }

    fn evaluate_definition(&self, name: &str, item_id: usize) -> Option<i128> {
        let statement = self.body.dump().get_statement(item_id)?;
        if let StatementKind::Phi { arguments, .. } = &statement.kind {
            return arguments.iter().map(|argument| self.evaluate_operand(&argument.value)).all_equal_value().ok()?;
        }
        match statement.as_assignment()?.1 {
            copied if copied.operands.is_empty() => self.evaluate_operand(copied),
            node => self.parse_operation(node, Some(name))?.evaluate(),
        }
    }

    /// `None` unless the operands of `node` are constant. `result` is the name that it defines, if any.
    fn parse_operation(&self, node: &'a Node, result: Option<&str>) -> Option<ConstantOperation<'a>> {
        let values: Vec<i128> =
            node.operands.iter().map(|operand| self.evaluate_operand(operand)).collect::<Option<_>>()?;
        let result_type = result.and_then(|name| self.find_int_type(name));
        let find_operand_type = |index: usize| self.find_int_type(node.operands.get(index)?.as_name()?);
        let operand_type = match node.kind {
            NodeKind::Binary(op) if op.is_comparison() => find_operand_type(0).or_else(|| find_operand_type(1)),
            NodeKind::Cast(_) => find_operand_type(0),
            _ => result_type.or_else(|| find_operand_type(0)),
        };
        Some(ConstantOperation { kind: &node.kind, values, operand_type, result_type })
    }

    /// Recomputes the operation `node` of statement `item_id`, with its derivation and overflow flag.
    pub fn compute_fold(&self, item_id: usize, node: &'a Node, method: FoldMethod) -> Option<Fold> {
        let operation = self.parse_operation(node, self.body.find_ssa_result(item_id))?;
        Some(operation.add_derivation(self.describe_fold(item_id, node, operation.evaluate()?, method)))
    }

    /// Describes the operation `node` of statement `item_id`, whose `value` is known but was not recomputed.
    pub fn describe_fold(&self, item_id: usize, node: &'a Node, value: i128, method: FoldMethod) -> Fold {
        let find_known =
            |operand: &'a Node| Some((self.find_variable(operand.as_name()?)?, self.evaluate_operand(operand)?));
        let known_variables = node.operands.iter().filter_map(find_known).dedup().collect();
        Fold { overflow: None, known_variables, ..Fold::new(self.format_operation(item_id, node), value, method) }
    }

    /// Returns the source variable of `name`, or `None` for a temporary. SRA names the member `s.x` as `s$x`.
    pub fn find_variable(&self, name: &str) -> Option<String> {
        let symbols = self.body.symbols();
        (!symbols.is_temporary(name))
            .then(|| self.body.dump().strip_uids(symbols.strip_version(name)).replace('$', "."))
    }

    /// Formats `node` with source variables for SSA names, and with values for temporaries.
    fn format_operation(&self, item_id: usize, node: &'a Node) -> String {
        let dump = self.body.dump();
        let quote = |node: &Node| strip_locations(&dump.strip_uids(&dump.get_text(item_id)[node.span]));
        let format_operand = |operand: &'a Node| {
            let variable = operand.as_name().and_then(|name| self.find_variable(name));
            variable.or_else(|| Some(self.evaluate_operand(operand)?.to_string())).unwrap_or_else(|| quote(operand))
        };
        match (&node.kind, &node.operands.iter().map(format_operand).collect_vec()[..]) {
            (NodeKind::Cast(ty), [value]) => format!("({ty}) {value}"),
            (NodeKind::Binary(op @ (BinaryOp::Min | BinaryOp::Max)), [a, b]) => format!("{} <{a}, {b}>", op.symbol()),
            (NodeKind::Binary(op), [a, b]) => format!("{a} {} {b}", op.symbol()),
            (NodeKind::Unary(op), [value]) if op.symbol().len() == 1 => format!("{}{value}", op.symbol()),
            (NodeKind::Unary(op), [value]) => format!("{} <{value}>", op.symbol()),
            (NodeKind::Call, [callee, arguments @ ..]) => format!("{callee} ({})", arguments.join(", ")),
            _ => quote(node),
        }
    }
}
