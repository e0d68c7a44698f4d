//! Tree codes and internal functions. Both sets are open, because each GCC release adds to them.

use compact_str::CompactString;

/// A tree code that has no `NodeKind` variant of its own. It displays as GCC spells it: `VIEW_CONVERT_EXPR`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, strum::EnumString, strum::Display)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum TreeCode {
    // Expressions of GENERIC.
    CompoundExpr,
    PreincrementExpr,
    PredecrementExpr,
    PostincrementExpr,
    PostdecrementExpr,
    SaveExpr,
    TargetExpr,
    NonLvalueExpr,
    ParenExpr,
    AnnotateExpr,
    VaArgExpr,

    // Statements nested in an expression.
    BindExpr,
    DeclExpr,
    ReturnExpr,
    CondExpr,
    GotoExpr,
    /// Not a GCC code: any other nested statement.
    Statement,

    // Aggregates.
    /// `{...}`, with one operand for each element.
    Constructor,
    /// Not a GCC code: `[2]=7`, `[2 ... 4]=7` or `.x=7` in a constructor. The value is the last operand.
    Designator,
    /// Not a GCC code: the only element of `{CLOBBER}`.
    Clobber,

    // References.
    ViewConvertExpr,
    BitFieldRef,
    BitInsertExpr,
    RealpartExpr,
    ImagpartExpr,
    WithSizeExpr,
    /// Operands: the function pointer, the object and the vtable index.
    ObjTypeRef,

    // Arithmetic.
    AbsuExpr,
    ComplexExpr,
    ComplexCst,
    ConjExpr,
    AssertExpr,
    PolyIntCst,
    WidenSumExpr,
    WidenLshiftExpr,
    WidenMultPlusExpr,
    WidenMultMinusExpr,

    // Floating-point comparisons.
    OrderedExpr,
    UnorderedExpr,
    UnltExpr,
    UnleExpr,
    UngtExpr,
    UngeExpr,
    UneqExpr,
    LtgtExpr,

    // Vectors.
    VecCondExpr,
    VecPermExpr,
    VecDuplicateExpr,
    VecSeriesExpr,
    VecPackTruncExpr,
    VecUnpackLoExpr,
    VecUnpackHiExpr,
    VecPackFixTruncExpr,
    VecPackFloatExpr,
    VecUnpackFloatLoExpr,
    VecUnpackFloatHiExpr,
    VecUnpackFixTruncLoExpr,
    VecUnpackFixTruncHiExpr,
    WidenMultLoExpr,
    WidenMultHiExpr,
    WidenMultEvenExpr,
    WidenMultOddExpr,
    WidenPlusLoExpr,
    WidenPlusHiExpr,
    WidenMinusLoExpr,
    WidenMinusHiExpr,
    WidenLshiftLoExpr,
    WidenLshiftHiExpr,
    DotProdExpr,
    SadExpr,

    // Codes that only raw dumps distinguish.
    NopExpr,
    ConvertExpr,
    FloatExpr,
    FixTruncExpr,
    VarDecl,
    PointerType,
    ReferenceType,
    RealType,

    ErrorMark,
    /// Any other code, in upper case.
    #[strum(default)]
    Unknown(CompactString),
}

impl TreeCode {
    /// Parses a code's name in either case, or the operator that a pretty or `-gimple` dump prints for it.
    pub fn from_spelling(spelling: &str) -> TreeCode {
        match spelling {
            "w+" => TreeCode::WidenSumExpr,
            "w<<" => TreeCode::WidenLshiftExpr,
            "ord" | "__ORDERED" => TreeCode::OrderedExpr,
            "unord" | "__UNORDERED" => TreeCode::UnorderedExpr,
            "u<" | "__UNLT" => TreeCode::UnltExpr,
            "u<=" | "__UNLE" => TreeCode::UnleExpr,
            "u>" | "__UNGT" => TreeCode::UngtExpr,
            "u>=" | "__UNGE" => TreeCode::UngeExpr,
            "u==" | "__UNEQ" => TreeCode::UneqExpr,
            "<>" | "__LTGT" => TreeCode::LtgtExpr,
            "__ABSU" => TreeCode::AbsuExpr,
            "__complex__" => TreeCode::ComplexCst,
            "__real" => TreeCode::RealpartExpr,
            "__imag" => TreeCode::ImagpartExpr,
            "__VIEW_CONVERT" => TreeCode::ViewConvertExpr,
            "__BIT_FIELD_REF" => TreeCode::BitFieldRef,
            "__BIT_INSERT" => TreeCode::BitInsertExpr,
            "__VEC_PERM" => TreeCode::VecPermExpr,
            _ => TreeCode::from(CompactString::from(spelling).to_ascii_uppercase().as_str()),
        }
    }

    /// The C operator of an increment or a decrement: `++` or `--`.
    pub fn as_increment_operator(&self) -> Option<&'static str> {
        match self {
            TreeCode::PreincrementExpr | TreeCode::PostincrementExpr => Some("++"),
            TreeCode::PredecrementExpr | TreeCode::PostdecrementExpr => Some("--"),
            _ => None,
        }
    }
}

/// The callee of a call such as `.ADD_OVERFLOW (a, b)`. It displays without the dot.
#[derive(Clone, Debug, PartialEq, Eq, Hash, strum::EnumString, strum::Display)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum InternalFunction {
    AddOverflow,
    SubOverflow,
    MulOverflow,
    UbsanCheckAdd,
    UbsanCheckSub,
    UbsanCheckMul,
    Divmod,
    Uaddc,
    Usubc,
    Mulh,
    Fma,
    Clz,
    Ctz,
    Popcount,
    BuiltinExpect,
    DeferredInit,
    VaArg,
    AbnormalDispatcher,
    MaskLoad,
    MaskStore,
    #[strum(default)]
    Unknown(CompactString),
}

impl InternalFunction {
    /// `None` if `callee` names an ordinary function.
    pub fn from_callee(callee: &str) -> Option<InternalFunction> {
        // Before GCC 9 an internal function has no leading dot, so only distinctive names are recognized.
        let is_distinctive = || {
            matches!(callee, "DIVMOD" | "ADD_OVERFLOW" | "SUB_OVERFLOW" | "MUL_OVERFLOW" | "ABNORMAL_DISPATCHER")
                || callee.starts_with("UBSAN_CHECK_")
        };
        let name = callee.strip_prefix('.').filter(|name| name.starts_with(char::is_uppercase));
        name.or_else(|| is_distinctive().then_some(callee)).map(InternalFunction::from)
    }
}
