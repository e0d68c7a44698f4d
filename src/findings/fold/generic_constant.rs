//! The integer constants in GENERIC, which are the candidate results of front-end folds.

use itertools::Itertools;

use super::detected::{DetectedFold, TokenRef};
use crate::arith::{BinaryOp, IntType};
use crate::c::SourceConstant;
use crate::findings::facts::{Fold, ResponsiblePass, is_distinctive};
use crate::ir::Body;
use crate::syntax::tree::{Node, NodeKind};
use crate::text::Location;

pub struct GenericConstant {
    pub value: i128,
    /// The constant is `value` converted to floating point.
    pub is_real: bool,
    /// The operator of the parent node.
    pub operator: Option<BinaryOp>,
    /// Whether the other operand is cast to a non-pointer type, which rules out pointer arithmetic.
    pub has_cast_sibling: bool,
    pub token: TokenRef,
}

/// Returns the constants with an integer value in the statement `item_id`, from left to right.
pub fn collect_constants(generic: &Body, item_id: usize) -> Vec<GenericConstant> {
    let Some(statement) = generic.dump().get_statement(item_id) else { return Vec::new() };
    let roots = statement.get_roots().into_iter().map(|root| (root, None));
    let operands =
        statement.iter_nodes().flat_map(|parent| parent.operands.iter().map(move |operand| (operand, Some(parent))));
    let is_cast = |operand: &Node| matches!(&operand.kind, NodeKind::Cast(ty) if !ty.ends_with('*'));
    let to_constant = |(node, parent): (&Node, Option<&Node>)| {
        Some(GenericConstant {
            value: node.as_integer().or_else(|| parse_integral_real(node))?,
            is_real: node.as_integer().is_none(),
            operator: parent.and_then(|parent| if let NodeKind::Binary(op) = parent.kind { Some(op) } else { None }),
            has_cast_sibling: parent.is_some_and(|parent| parent.operands.iter().any(is_cast)),
            token: (generic.to_item_ref(item_id), Some(node.span)),
        })
    };
    roots.chain(operands).filter_map(to_constant).sorted_by_key(|constant| constant.token).collect()
}

fn parse_integral_real(node: &Node) -> Option<i128> {
    let NodeKind::Real(text) = &node.kind else { return None };
    text.parse::<f64>().ok().filter(|value| value.fract() == 0.0).map(|value| value as i128)
}

/// Attributes `fold` to the front end, as inferred.
pub fn attribute_to_front_end(mut fold: Fold, location: Option<Location>, result: TokenRef) -> DetectedFold {
    fold.expression = strip_outer_parentheses(&fold.expression).to_owned();
    let pass = ResponsiblePass::FrontEnd;
    DetectedFold { fold, pass, location, is_recorded: false, operation: None, result: Some(result) }
}

impl GenericConstant {
    /// Whether converting `value` to some integer type gives this constant. Zero is too common to be evidence of that.
    pub fn is_conversion_of(&self, value: i128) -> bool {
        let mut types = [8, 16, 32, 64].into_iter().flat_map(|bits| [IntType::signed(bits), IntType::unsigned(bits)]);
        self.value != 0 && types.any(|ty| ty.extend(value as u128) == self.value)
    }

    /// Ranks this as the result of `constant`: lower is better, by parent operator and then by value. Returns `None` if
    /// GCC would not print `constant` this way.
    pub fn rank_match(&self, constant: &SourceConstant) -> Option<(bool, u8)> {
        let to_family = |op: BinaryOp| match op {
            BinaryOp::Minus => BinaryOp::Plus,
            _ if op.is_comparison() => BinaryOp::Eq,
            _ => op,
        };
        let has_other_operator = self.operator.map(to_family) != constant.operator.map(to_family);
        let value = constant.value.value();
        match self.operator {
            _ if self.is_real => (self.value == value && !has_other_operator).then_some((true, 3)),
            // A statement often has such a value for another reason, while the expression's own was absorbed.
            _ if has_other_operator && !is_distinctive(value) => None,
            _ if self.value == value => Some((has_other_operator, 0)),
            _ if self.is_conversion_of(value) => Some((has_other_operator, 1)),
            _ if has_other_operator => None,
            // GCC canonicalizes `x - 20` to `x + -20`, and `x < 12` to `x <= 11`.
            Some(BinaryOp::Plus) if self.is_conversion_of(-value) => Some((false, 2)),
            Some(op) if op.is_comparison() && self.value.abs_diff(value) == 1 => Some((false, 2)),
            _ => None,
        }
    }
}

fn strip_outer_parentheses(expression: &str) -> &str {
    let is_balanced = |inner: &&str| {
        let depths = inner.bytes().scan(0, |depth, byte| {
            *depth += i32::from(byte == b'(') - i32::from(byte == b')');
            Some(*depth)
        });
        depths.min().is_some_and(|lowest| lowest >= 0)
    };
    let layers = std::iter::successors(Some(expression), |outer| {
        outer.strip_circumfix('(', ')').map(str::trim).filter(is_balanced)
    });
    layers.last().unwrap_or(expression)
}
