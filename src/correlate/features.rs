//! The features that a statement and an insn can have in common.

use super::align::{MatchKey, hash_key};
use crate::arith::{BinaryOp, UnaryOp};
use crate::ir::{Body, SymbolTable};
use crate::syntax::FunctionDump;
use crate::syntax::names::{is_whole_variable, iter_reference_identifiers};
use crate::syntax::rtl::{Code, Expr, Insn, InsnKind, RegNoteKind};
use crate::syntax::tree::{Node, NodeKind, Statement, StatementKind};

/// The name that RTL attributes give the function's result.
const RETURN_VALUE_NAME: &str = "<retval>";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum MatchFeature {
    Performs(FeatureOperation),
    Writes(VariableKey),
    /// A variable or a symbol.
    Reads(VariableKey),
    /// An identifier in a memory reference, which RTL attributes quote from GIMPLE.
    Addresses(MatchKey),
    /// The low bits, which do not depend on signedness or width.
    Constant(u16),
}

/// A variable, without its SSA version and UID.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VariableKey {
    hash: MatchKey,
    pub is_temporary: bool,
}

/// A class of operations that is the same at every level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FeatureOperation {
    Add,
    Subtract,
    Negate,
    Multiply,
    Divide,
    And,
    Or,
    Xor,
    Not,
    ShiftLeft,
    ShiftRight,
    Rotate,
    Select,
    Compare,
    Convert,
    Load,
    Store,
    Call,
    Branch,
}

impl FeatureOperation {
    fn from_node(node: &Node) -> Option<FeatureOperation> {
        use BinaryOp::*;
        Some(match &node.kind {
            NodeKind::Cast(_) => FeatureOperation::Convert,
            NodeKind::Call => FeatureOperation::Call,
            NodeKind::Dereference | NodeKind::Index | NodeKind::Field(_) | NodeKind::Memory(_) => {
                FeatureOperation::Load
            }
            NodeKind::Conditional | NodeKind::Unary(UnaryOp::Abs) | NodeKind::Binary(Min | Max) => {
                FeatureOperation::Select
            }
            NodeKind::Unary(UnaryOp::Negate) => FeatureOperation::Negate,
            NodeKind::Unary(_) => FeatureOperation::Not,
            NodeKind::Binary(Plus) => FeatureOperation::Add,
            NodeKind::Binary(Minus) => FeatureOperation::Subtract,
            NodeKind::Binary(Mult | WidenMult | MultHighpart) => FeatureOperation::Multiply,
            NodeKind::Binary(Div(_) | Mod(_)) => FeatureOperation::Divide,
            NodeKind::Binary(BitAnd) => FeatureOperation::And,
            NodeKind::Binary(BitOr) => FeatureOperation::Or,
            NodeKind::Binary(BitXor) => FeatureOperation::Xor,
            NodeKind::Binary(ShiftLeft) => FeatureOperation::ShiftLeft,
            NodeKind::Binary(ShiftRight) => FeatureOperation::ShiftRight,
            NodeKind::Binary(RotateLeft | RotateRight) => FeatureOperation::Rotate,
            NodeKind::Binary(op) if op.is_comparison() => FeatureOperation::Compare,
            _ => return None,
        })
    }

    fn from_expr(expr: &Expr) -> Option<FeatureOperation> {
        use Code::*;
        Some(match &expr.code {
            SignExtend | ZeroExtend | Truncate | Float | UnsignedFloat | Fix | UnsignedFix => FeatureOperation::Convert,
            FloatExtend | FloatTruncate => FeatureOperation::Convert,
            Call => FeatureOperation::Call,
            Mem => FeatureOperation::Load,
            Abs | Smin | Smax | Umin | Umax => FeatureOperation::Select,
            Neg => FeatureOperation::Negate,
            Not => FeatureOperation::Not,
            Plus => FeatureOperation::Add,
            Minus => FeatureOperation::Subtract,
            Mult | SmulHighpart | UmulHighpart => FeatureOperation::Multiply,
            Div | Udiv | Mod | Umod => FeatureOperation::Divide,
            And => FeatureOperation::And,
            Ior => FeatureOperation::Or,
            Xor => FeatureOperation::Xor,
            Ashift => FeatureOperation::ShiftLeft,
            Ashiftrt | Lshiftrt => FeatureOperation::ShiftRight,
            Rotate | Rotatert => FeatureOperation::Rotate,
            code if *code == Compare || code.is_comparison() => FeatureOperation::Compare,
            _ => return None,
        })
    }
}

impl MatchFeature {
    /// How strongly sharing the feature suggests a match. Rarer kinds weigh more.
    pub fn weight(self) -> i32 {
        use FeatureOperation::{Branch, Call, Divide};
        match self {
            MatchFeature::Writes(_) | MatchFeature::Performs(Call | Branch | Divide) => 6,
            MatchFeature::Performs(_) => 4,
            MatchFeature::Reads(_) | MatchFeature::Addresses(_) | MatchFeature::Constant(_) => 2,
        }
    }

    /// Returns the operation or constant of `expr`.
    pub fn from_computation(expr: &Expr) -> Option<MatchFeature> {
        let constant = expr.as_int().map(|value| MatchFeature::Constant(value as u16));
        constant.or_else(|| FeatureOperation::from_expr(expr).map(MatchFeature::Performs))
    }
}

/// The features of one statement or insn, sorted and distinct.
#[derive(Default)]
pub struct FeatureSet(Vec<MatchFeature>);

impl FeatureSet {
    fn new(mut features: Vec<MatchFeature>) -> FeatureSet {
        features.sort_unstable();
        features.dedup();
        FeatureSet(features)
    }

    pub fn iter(&self) -> impl Iterator<Item = MatchFeature> {
        self.0.iter().copied()
    }

    pub fn contains(&self, feature: MatchFeature) -> bool {
        self.0.binary_search(&feature).is_ok()
    }

    pub fn performs(&self, class: FeatureOperation) -> bool {
        self.contains(MatchFeature::Performs(class))
    }

    /// Whether both have a memory reference, and those references have the same identifiers.
    pub fn has_same_reference(&self, other: &FeatureSet) -> bool {
        let is_address = |feature: &MatchFeature| matches!(feature, MatchFeature::Addresses(_));
        self.0.iter().any(is_address) && self.iter().filter(is_address).eq(other.iter().filter(is_address))
    }
}

/// Extracts features, resolving names in one GENERIC or GIMPLE body.
#[derive(Clone, Copy)]
pub struct FeatureExtractor<'a> {
    dump: &'a FunctionDump,
    symbols: &'a SymbolTable,
}

impl<'a> FeatureExtractor<'a> {
    pub fn new(body: &'a Body) -> FeatureExtractor<'a> {
        FeatureExtractor { dump: body.dump(), symbols: body.symbols() }
    }

    pub fn to_variable(self, name: &str) -> VariableKey {
        VariableKey { hash: hash_key(self.symbols.strip_version(name)), is_temporary: self.symbols.is_temporary(name) }
    }

    pub fn get_return_variable(self) -> VariableKey {
        self.to_variable(RETURN_VALUE_NAME)
    }

    pub fn get_node_variable(self, node: &Node) -> Option<VariableKey> {
        node.as_name().map(|name| self.to_variable(name))
    }

    /// Returns the variable that a register, or the register of a `subreg`, holds all or part of.
    pub fn get_register_variable(self, expr: &Expr) -> Option<VariableKey> {
        let name = expr.as_subreg().map_or(expr, |(inner, _)| inner).as_reg()?.variable.as_deref()?;
        Some(self.to_variable(&self.dump.strip_uids(name)))
    }

    /// Returns the variable that is stored in `mem`, as all are at `-O0`.
    fn get_memory_variable(self, mem: &Expr) -> Option<VariableKey> {
        let reference = self.dump.strip_uids(mem.get_variable()?.0);
        is_whole_variable(&reference).then(|| self.to_variable(&reference))
    }

    pub fn classify_node(self, node: &Node) -> Option<MatchFeature> {
        match &node.kind {
            NodeKind::Integer { value, .. } => Some(MatchFeature::Constant(*value as u16)),
            NodeKind::Name(_) => self.get_node_variable(node).map(MatchFeature::Reads),
            _ => FeatureOperation::from_node(node).map(MatchFeature::Performs),
        }
    }

    pub fn classify_expr(self, expr: &Expr) -> Option<MatchFeature> {
        match expr.code {
            Code::Reg => self.get_register_variable(expr).map(MatchFeature::Reads),
            Code::SymbolRef => Some(MatchFeature::Reads(self.to_variable(expr.as_symbol()?.trim_prefix('*')))),
            _ => MatchFeature::from_computation(expr),
        }
    }

    pub fn extract_from_statement(self, item_id: usize, statement: &Statement) -> FeatureSet {
        let (mut features, mut roots) = (Vec::new(), statement.get_roots());
        match (&statement.kind, statement.as_assignment()) {
            (_, Some((target, value))) => {
                match self.get_node_variable(target) {
                    Some(variable) => features.push(MatchFeature::Writes(variable)),
                    None => {
                        features.push(MatchFeature::Performs(FeatureOperation::Store));
                        self.add_reference_features(item_id, target, &mut features);
                    }
                }
                roots = vec![value];
            }
            (StatementKind::If { .. } | StatementKind::Switch { .. } | StatementKind::ComputedGoto(_), _) => {
                features.push(MatchFeature::Performs(FeatureOperation::Branch))
            }
            (StatementKind::Return(_), _) => features.push(MatchFeature::Writes(self.get_return_variable())),
            _ => {}
        }
        for node in roots.into_iter().flat_map(Node::walk) {
            let feature = self.classify_node(node);
            if feature == Some(MatchFeature::Performs(FeatureOperation::Load)) {
                self.add_reference_features(item_id, node, &mut features);
            }
            features.extend(feature);
        }
        FeatureSet::new(features)
    }

    fn add_reference_features(self, item_id: usize, reference: &Node, features: &mut Vec<MatchFeature>) {
        self.add_address_features(
            self.dump.get_text(item_id).get(reference.span.range()).unwrap_or_default(),
            features,
        );
        features.extend(reference.walk().filter_map(|node| self.get_node_variable(node)).map(MatchFeature::Reads));
    }

    fn add_address_features(self, reference: &str, features: &mut Vec<MatchFeature>) {
        let reference = self.dump.strip_uids(reference);
        features.extend(iter_reference_identifiers(&reference).map(hash_key).map(MatchFeature::Addresses));
    }

    pub fn extract_from_insn(self, insn: &Insn) -> FeatureSet {
        let adjusts_stack = insn.find_note(RegNoteKind::ArgsSize).is_some()
            && insn.iter_sets().next().is_some_and(|(destination, _)| destination.code == Code::Reg);
        if adjusts_stack && insn.kind == InsnKind::Insn {
            return FeatureSet::default();
        }
        let mut features = Vec::new();
        if let Some(note) = insn.get_equal_note().filter(|note| note.code != Code::Mem) {
            let constants = note.operands.iter().filter(|operand| operand.as_int().is_some());
            features.extend(constants.chain([note]).filter_map(|expr| self.classify_expr(expr)));
        }
        let mut worklist: Vec<&Expr> = insn.pattern.iter().collect();
        while let Some(expr) = worklist.pop() {
            match (&expr.code, expr.as_set()) {
                (_, Some((destination, source))) => {
                    self.add_destination_features(destination, source, &mut features);
                    worklist.push(source);
                }
                (Code::Mem, _) => {
                    features.push(MatchFeature::Performs(FeatureOperation::Load));
                    features.extend(self.get_memory_variable(expr).map(MatchFeature::Reads));
                    self.add_memory_features(expr, &mut features);
                }
                (Code::Call, _) => {
                    features.push(MatchFeature::Performs(FeatureOperation::Call));
                    expr.operands.iter().take(1).for_each(|callee| self.add_memory_features(callee, &mut features));
                }
                (Code::Clobber, _) => {}
                _ => {
                    features.extend(self.classify_expr(expr));
                    worklist.extend(&expr.operands);
                }
            }
        }
        FeatureSet::new(features)
    }

    fn add_destination_features(self, destination: &Expr, source: &Expr, features: &mut Vec<MatchFeature>) {
        match destination.code {
            Code::Pc if source.code != Code::LabelRef => {
                features.push(MatchFeature::Performs(FeatureOperation::Branch))
            }
            Code::Mem => {
                features.push(MatchFeature::Performs(FeatureOperation::Store));
                features.extend(self.get_memory_variable(destination).map(MatchFeature::Writes));
                self.add_memory_features(destination, features);
            }
            _ => features.extend(self.get_register_variable(destination).map(MatchFeature::Writes)),
        }
    }

    /// Omits the arithmetic in the address, which would match unrelated statements.
    fn add_memory_features(self, mem: &Expr, features: &mut Vec<MatchFeature>) {
        self.add_address_features(mem.get_variable().map_or_default(|(reference, _)| reference), features);
        let operands = mem.walk().filter_map(|expr| self.classify_expr(expr));
        features.extend(operands.filter(|feature| matches!(feature, MatchFeature::Reads(_))));
    }
}
