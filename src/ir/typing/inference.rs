//! Inferring types that no dump states. GIMPLE converts explicitly, so values that meet without a cast have one type.

use std::sync::Arc;

use compact_str::CompactString;
use rustc_hash::FxHashMap;

use crate::arith::{BinaryOp, IntType};
use crate::cache::ByteSize;
use crate::ir::evidence::{Evidence, Fact};
use crate::syntax::tree::{Node, NodeKind, Statement, StatementKind, TreeCode};
use crate::target::DataLayout;
use crate::types::{Integer, Type, TypeKind};

/// A type travels at least one statement backward in each round.
const MAX_ROUND_COUNT: usize = 12;

/// What lacks a type.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum TypeVariable {
    /// A typedef or an enumeration that nothing defines.
    Typedef(CompactString),
    /// A name that has no declaration, or several of different types.
    Name(CompactString),
    /// The element of an array that has no declaration.
    Element(CompactString),
}

/// What is known of an operand's type before inference.
#[derive(Clone)]
pub enum TypeTerm {
    Known(Fact<Type>),
    Unknown(TypeVariable),
}

#[derive(Default)]
pub struct InferredTypes {
    types: FxHashMap<TypeVariable, Fact<Type>>,
    /// The least and the greatest integer constant that each untyped operand meets.
    constant_ranges: FxHashMap<TypeVariable, (i128, i128)>,
}

/// What the declarations of one function state.
pub trait Declarations {
    /// `None` for a node that constrains nothing, such as a constant.
    fn find_term(&self, node: &Node, inferred: &InferredTypes) -> Option<TypeTerm>;
    fn find_result_term(&self) -> Option<TypeTerm>;
    /// The types of the variables of which `name` may be a version.
    fn list_candidates(&self, name: &str) -> Arc<[Fact<Type>]>;
}

impl InferredTypes {
    pub fn infer<'s>(
        statements: impl Iterator<Item = &'s Statement>,
        declarations: &impl Declarations,
        layout: DataLayout,
    ) -> InferredTypes {
        let (types, untyped) = Default::default();
        let mut solver = Solver { types, declarations, layout, untyped, is_incomplete: false };
        let mut pending = statements.collect();
        solver.propagate(&mut pending);
        for evidence in [Evidence::Recorded, Evidence::Inferred] {
            solver.choose_candidates(evidence);
            solver.propagate(&mut pending);
        }
        InferredTypes { constant_ranges: FxHashMap::default(), ..solver.types }
    }

    pub fn get<'t>(&'t self, term: &'t TypeTerm) -> Option<&'t Fact<Type>> {
        match term {
            TypeTerm::Known(ty) => Some(ty),
            TypeTerm::Unknown(variable) => self.types.get(variable),
        }
    }
}

impl ByteSize for InferredTypes {
    fn byte_size(&self) -> usize {
        128 * self.types.len()
    }
}

struct Solver<'d, D> {
    types: InferredTypes,
    declarations: &'d D,
    layout: DataLayout,
    /// The operands that the latest round left without a type.
    untyped: Vec<TypeVariable>,
    /// Whether the current statement has such an operand.
    is_incomplete: bool,
}

impl<D: Declarations> Solver<'_, D> {
    /// Keeps in `pending` the statements that still have an untyped operand.
    fn propagate(&mut self, pending: &mut Vec<&Statement>) {
        for _ in 0..MAX_ROUND_COUNT {
            let typed_count = self.types.types.len();
            self.untyped.clear();
            pending.retain(|statement| {
                self.add_statement(statement);
                std::mem::take(&mut self.is_incomplete)
            });
            if self.types.types.len() == typed_count {
                break;
            }
        }
    }

    /// Types a version of one of several variables by the constants that it meets. With inferred `evidence`, it takes
    /// the widest integer type where several hold them.
    fn choose_candidates(&mut self, evidence: Evidence) {
        for variable in std::mem::take(&mut self.untyped) {
            let TypeVariable::Name(name) = &variable else { continue };
            let (least, greatest) = self.types.constant_ranges.get(&variable).copied().unwrap_or_default();
            let holds = |ty: IntType| [least, greatest].iter().all(|&value| ty.extend(value as u128) == value);
            let candidates = self.declarations.list_candidates(name);
            let mut possible = candidates.iter().filter(|candidate| match candidate.value.as_integer() {
                Some(integer) => holds(integer.ty),
                None => candidate.value.is_pointer() || !self.types.constant_ranges.contains_key(&variable),
            });
            let chosen = match evidence {
                Evidence::Recorded => possible.next().filter(|_| possible.next().is_none()),
                Evidence::Inferred => possible.filter(|it| !it.value.is_real()).max_by_key(|it| it.value.to_int_type()),
            };
            if let Some(Fact { value, evidence: declared }) = chosen {
                self.types.types.insert(variable, Fact { value: value.clone(), evidence: evidence.max(*declared) });
            }
        }
    }

    fn add_statement(&mut self, statement: &Statement) {
        match (&statement.kind, statement.as_assignment()) {
            (StatementKind::Phi { result, arguments }, _) => {
                arguments.iter().for_each(|argument| self.unify(result, &argument.value));
            }
            (StatementKind::If { condition, .. }, _) if let [left, right] = &condition.operands[..] => {
                self.unify(left, right)
            }
            (StatementKind::Return(Some(value)), _) => {
                let value = self.find_term(value);
                self.unify_terms(value, self.declarations.find_result_term());
            }
            (_, Some((result, value))) => self.add_assignment(result, value),
            _ => {}
        }
    }

    fn add_assignment(&mut self, result: &Node, value: &Node) {
        use BinaryOp::*;
        match (&value.kind, &value.operands[..]) {
            (NodeKind::Unary(_), [operand]) | (NodeKind::Other(TreeCode::AssertExpr), [operand, _]) => {
                self.unify(result, operand);
            }
            (NodeKind::Binary(op), [left, right]) if op.is_comparison() => {
                self.unify(left, right);
                let operand = self.find_term(left).or_else(|| self.find_term(right));
                let operand_type = operand.as_ref().and_then(|term| self.types.get(term));
                let truth = operand_type.map_or(Some(Type::BOOL), |ty| make_truth_type(&ty.value, self.layout));
                let result = self.find_term(result);
                self.unify_terms(result, truth.map(|ty| TypeTerm::Known(Fact::recorded(ty))));
            }
            (NodeKind::Binary(op), [left, right]) => {
                // A pointer plus an offset, and the difference of two pointers, mix their types.
                let typed_operand = if left.as_integer().is_none() {
                    left
                } else if *op == Plus {
                    result
                } else {
                    right
                };
                let may_be_pointer = matches!(op, Plus | Minus) && self.may_be_pointer(typed_operand);
                let (matches_result, matches_right) = match op {
                    WidenMult => (false, false),
                    ShiftLeft | ShiftRight | RotateLeft | RotateRight => (true, false),
                    Plus => (true, !may_be_pointer),
                    _ => (!may_be_pointer, true),
                };
                if matches_result {
                    self.unify(result, left);
                }
                if matches_right {
                    self.unify(if matches_result { result } else { left }, right);
                }
                if *op == Minus && may_be_pointer {
                    self.add_pointer_difference(result, typed_operand);
                }
            }
            (NodeKind::Conditional, [_, if_true, if_false]) => {
                self.unify(result, if_true);
                self.unify(result, if_false);
            }
            _ => self.unify(result, value),
        }
    }

    fn add_pointer_difference(&mut self, result: &Node, left: &Node) {
        let (result, left) = (self.find_term(result), self.find_term(left));
        let pointer = left.as_ref().and_then(|term| self.types.get(term)).filter(|ty| ty.value.is_pointer());
        let difference = Type::from_int_type(IntType::signed(self.layout.pointer_bits), self.layout);
        self.unify_terms(result, pointer.map(|_| TypeTerm::Known(Fact::recorded(difference))));
    }

    fn may_be_pointer(&mut self, node: &Node) -> bool {
        match &self.find_term(node) {
            Some(term) if let Some(ty) = self.types.get(term) => ty.value.is_pointer(),
            Some(TypeTerm::Unknown(TypeVariable::Name(name))) => {
                let candidates = self.declarations.list_candidates(name);
                candidates.is_empty() || candidates.iter().any(|candidate| !candidate.value.is_arithmetic())
            }
            _ => true,
        }
    }

    fn find_term(&mut self, node: &Node) -> Option<TypeTerm> {
        let term = self.declarations.find_term(node, &self.types);
        match &term {
            Some(TypeTerm::Unknown(variable)) if !self.types.types.contains_key(variable) => {
                self.untyped.push(variable.clone());
                self.is_incomplete = true;
            }
            _ => {}
        }
        term
    }

    fn unify(&mut self, left: &Node, right: &Node) {
        let (left_term, right_term) = (self.find_term(left), self.find_term(right));
        if let (Some(TypeTerm::Unknown(variable)), Some(value)) = (&left_term, right.as_integer()) {
            let (least, greatest) = self.types.constant_ranges.entry(variable.clone()).or_default();
            (*least, *greatest) = (value.min(*least), value.max(*greatest));
        }
        self.unify_terms(left_term, right_term);
    }

    fn unify_terms(&mut self, left: Option<TypeTerm>, right: Option<TypeTerm>) {
        let (Some(left), Some(right)) = (left, right) else { return };
        for (unknown, other) in [(&left, &right), (&right, &left)] {
            if let (TypeTerm::Unknown(variable), None, Some(ty)) =
                (unknown, self.types.get(unknown), self.types.get(other))
            {
                let fact = self.derive_type(variable, ty);
                self.types.types.insert(variable.clone(), fact);
            }
        }
    }

    /// Conversions between pointers are implicit, so the pointee is certain only if the declarations leave no choice.
    fn derive_type(&self, variable: &TypeVariable, other: &Fact<Type>) -> Fact<Type> {
        if !other.value.is_pointer() {
            return Fact { value: other.value.to_unqualified(), evidence: other.evidence };
        }
        if let TypeVariable::Name(name) = variable {
            let candidates = self.declarations.list_candidates(name);
            let mut pointers = candidates.iter().filter(|candidate| candidate.value.is_pointer());
            if let (Some(only), None) = (pointers.next(), pointers.next()) {
                return only.clone();
            }
        }
        Fact::inferred(other.value.to_unqualified())
    }
}

/// The type of a comparison. That of vectors is a mask with lanes of the same width, unless the target packs masks.
fn make_truth_type(operand: &Type, layout: DataLayout) -> Option<Type> {
    let TypeKind::Vector(element, lane_count) = &operand.kind else { return Some(Type::BOOL) };
    let lane = Integer::from_precision(IntType::signed(element.precision()?), layout);
    Some(Type::new(TypeKind::Vector(Arc::new(lane.into()), *lane_count)))
}
