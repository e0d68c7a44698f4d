use serde::{Serialize, Serializer};

use super::pass::ResponsiblePass;
use crate::arith::{BinaryOp, DerivationStep};

/// Integer arithmetic that the compiler evaluated.
#[derive(Clone, Debug, Serialize)]
pub struct Fold {
    #[serde(serialize_with = "serialize_decimal")]
    pub value: i128,
    /// `None` if `value` was read from the dump and not recomputed.
    pub overflow: Option<bool>,
    /// The folded expression in C syntax.
    #[serde(skip)]
    pub expression: String,
    #[serde(skip)]
    pub method: FoldMethod,
    /// The source variables in `expression` whose values were known, with those values.
    #[serde(skip)]
    pub known_variables: Vec<(String, i128)>,
    #[serde(skip)]
    pub derivation: Vec<DerivationStep>,
    /// `Some` if the fold holds for only one of several copies of the expression.
    #[serde(skip)]
    pub copy: Option<CodeCopy>,
}

/// Code that `pass` duplicated.
#[derive(Clone, Debug)]
pub struct CodeCopy {
    pub cause: CopyCause,
    pub pass: ResponsiblePass,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CopyCause {
    JumpThreading,
    Unrolling,
    /// Another pass copied the blocks, as for the first test of a loop.
    Duplication,
}

/// How the compiler obtained the value of a fold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FoldMethod {
    /// It evaluated an operation on constants.
    Evaluation,
    /// The front end converted a literal to a type that cannot represent it.
    ImplicitConversion,
    /// The front end evaluated a part of the expansion of a macro.
    MacroExpansion { name: String },
    /// The front end merged consecutive constant operands into one operand of `op`.
    ConstantChain { op: BinaryOp },
    /// A pass merged the constants of `(variable op first) op second`. `variable` is `None` for a temporary.
    Reassociation { variable: Option<String>, op: BinaryOp, first: i128, second: i128 },
    /// The inliner substituted constant arguments of a call to `callee`.
    Inlining { callee: String },
    /// A pass decided a condition and removed its branch.
    BranchElimination,
    /// A pass computed the value after the last iteration of a loop.
    FinalValueReplacement,
    /// A pass replaced the expression by a constant that does not follow from its operands alone.
    Substitution,
    /// An RTL pass replaced `source`, the source of a `set`, by a constant.
    InsnSimplification { source: String },
}

/// The role of a statement or insn in a fold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FoldRole {
    Source,
    Operation,
    Result,
    User,
}

impl Fold {
    /// Creates a fold without overflow, known variables or a derivation.
    pub fn new(expression: String, value: i128, method: FoldMethod) -> Fold {
        let (known_variables, derivation) = Default::default();
        Fold { value, overflow: Some(false), expression, method, known_variables, derivation, copy: None }
    }
}

/// A string, because JSON readers lose precision above 53 bits.
fn serialize_decimal<S: Serializer>(value: &i128, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}

/// Most lines have an insn with 0, 1 or -1 for other reasons.
pub fn is_distinctive(value: i128) -> bool {
    value.unsigned_abs() > 1
}
