//! The parts of a pattern by which an insn is known to still do the work of a finding.

use crate::syntax::rtl::{Code, Expr, Insn};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FeatureClass {
    Operator,
    /// The operators with which targets extend a value.
    Extension,
    Constant,
    /// A comparison that is stored in a register. It has absorbed an extension, which a split may emit again.
    StoredComparison,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Feature {
    Operator(Code),
    Constant(i128),
}

impl FeatureClass {
    /// Lists a feature once for each occurrence.
    pub fn list_features(self, insn: &Insn) -> Vec<Feature> {
        let to_feature = |expr: &Expr| match self {
            FeatureClass::Constant => expr.as_int().map(Feature::Constant),
            FeatureClass::Operator => is_operator(expr).then(|| Feature::Operator(expr.code.clone())),
            // A mask may become an extraction of the same bits, which is no new feature.
            FeatureClass::Extension if expr.code == Code::ZeroExtract => {
                is_extension(expr).then_some(Feature::Operator(Code::And))
            }
            FeatureClass::Extension => is_extension(expr).then(|| Feature::Operator(expr.code.clone())),
            FeatureClass::StoredComparison => {
                let (_, source) = expr.as_set()?;
                // A floating-point comparison has codes of its own, such as `ordered`.
                let reads_flags = source.operands.first().is_some_and(|operand| operand.mode.is_condition_code());
                ((source.code.is_comparison() || reads_flags) && source.mode.int_bits() > Some(8))
                    .then_some(Feature::Operator(Code::Set))
            }
        };
        insn.pattern.iter().flat_map(Expr::walk).filter_map(to_feature).collect()
    }
}

fn is_operator(expr: &Expr) -> bool {
    use Code::*;
    !expr.operands.is_empty() && !matches!(expr.code, Set | Parallel | Clobber | Use | Subreg | StrictLowPart | Mem)
}

fn is_extension(expr: &Expr) -> bool {
    use Code::*;
    match expr.code {
        // Around another operation, it only states what that instruction leaves in the upper bits.
        SignExtend | ZeroExtend => expr.operands.iter().all(Expr::is_lvalue),
        // A test of one bit is neither of these.
        SignExtract | ZeroExtract => expr.operands.get(1).and_then(Expr::as_int) != Some(1),
        And => expr.operands.get(1).and_then(Expr::as_int).is_none_or(|mask| mask == 1 || mask.count_ones() > 1),
        Ashiftrt | Lshiftrt => true,
        _ => false,
    }
}
