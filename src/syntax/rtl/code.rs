//! RTL codes.

use crate::arith::{BinaryOp, Rounding};
use crate::text::InternedStr;

/// An RTL operator, spelled in dumps as its name in snake case.
#[derive(Clone, Debug, PartialEq, Eq, Hash, strum::EnumString, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Code {
    // Constants, storage and addresses.
    ConstInt,
    ConstWideInt,
    ConstDouble,
    ConstFixed,
    ConstPolyInt,
    ConstVector,
    ConstString,
    Const,
    SymbolRef,
    LabelRef,
    Reg,
    Subreg,
    StrictLowPart,
    Mem,
    Concat,
    Concatn,
    Scratch,
    Pc,
    Cc0,
    High,
    LoSum,
    PreInc,
    PreDec,
    PostInc,
    PostDec,
    PreModify,
    PostModify,

    // Arithmetic.
    Plus,
    Minus,
    Neg,
    Abs,
    Mult,
    SmulHighpart,
    UmulHighpart,
    Div,
    Udiv,
    Mod,
    Umod,
    Smin,
    Smax,
    Umin,
    Umax,
    Not,
    And,
    Ior,
    Xor,
    Ashift,
    Ashiftrt,
    Lshiftrt,
    Rotate,
    Rotatert,
    Sqrt,
    Bswap,
    Bitreverse,
    Ffs,
    Clrsb,
    Clz,
    Ctz,
    Popcount,
    Parity,
    Fma,
    Copysign,

    // Saturating arithmetic.
    SsPlus,
    UsPlus,
    SsMinus,
    UsMinus,
    SsMult,
    UsMult,
    SsDiv,
    UsDiv,
    SsAshift,
    UsAshift,
    SsNeg,
    UsNeg,
    SsAbs,
    SsTruncate,
    UsTruncate,

    // Vectors.
    VecMerge,
    VecSelect,
    VecConcat,
    VecDuplicate,
    VecSeries,

    // Conversions.
    SignExtend,
    ZeroExtend,
    Truncate,
    SignExtract,
    ZeroExtract,
    Float,
    UnsignedFloat,
    Fix,
    UnsignedFix,
    FloatExtend,
    FloatTruncate,

    // Conditions.
    Compare,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    Ltu,
    Leu,
    Gtu,
    Geu,
    Unordered,
    Ordered,
    Uneq,
    Unlt,
    Unle,
    Ungt,
    Unge,
    Ltgt,
    IfThenElse,

    // Side effects.
    Set,
    Clobber,
    Use,
    Call,
    Return,
    SimpleReturn,
    Parallel,
    CondExec,
    Sequence,
    TrapIf,
    Unspec,
    UnspecVolatile,
    EhReturn,
    Prefetch,
    AsmInput,
    AsmOperands,
    AddrVec,
    AddrDiffVec,

    // Lists.
    ExprList,
    InsnList,
    IntList,

    // Debug information.
    VarLocation,
    DebugMarker,
    DebugExpr,
    DebugImplicitPtr,
    DebugParameterRef,
    EntryValue,
    Value,

    /// Not a GCC code: a bracketed vector that is one of several operands.
    #[strum(serialize = "[]")]
    Vector,
    /// Any other code. GCC releases add new ones.
    #[strum(default)]
    Other(InternedStr),
}

/// Each two-operand code, the tree operator that it performs, and whether it reads its operands as signed.
/// Where the sign makes no difference, the code is listed as signed.
const BINARY_CODES: [(Code, BinaryOp, bool); 31] = [
    (Code::Plus, BinaryOp::Plus, true),
    (Code::Minus, BinaryOp::Minus, true),
    (Code::Mult, BinaryOp::Mult, true),
    (Code::And, BinaryOp::BitAnd, true),
    (Code::Ior, BinaryOp::BitOr, true),
    (Code::Xor, BinaryOp::BitXor, true),
    (Code::Ashift, BinaryOp::ShiftLeft, true),
    (Code::Ashiftrt, BinaryOp::ShiftRight, true),
    (Code::Lshiftrt, BinaryOp::ShiftRight, false),
    (Code::Rotate, BinaryOp::RotateLeft, true),
    (Code::Rotatert, BinaryOp::RotateRight, true),
    (Code::SmulHighpart, BinaryOp::MultHighpart, true),
    (Code::UmulHighpart, BinaryOp::MultHighpart, false),
    (Code::Div, BinaryOp::Div(Rounding::Trunc), true),
    (Code::Udiv, BinaryOp::Div(Rounding::Trunc), false),
    (Code::Mod, BinaryOp::Mod(Rounding::Trunc), true),
    (Code::Umod, BinaryOp::Mod(Rounding::Trunc), false),
    (Code::Smin, BinaryOp::Min, true),
    (Code::Umin, BinaryOp::Min, false),
    (Code::Smax, BinaryOp::Max, true),
    (Code::Umax, BinaryOp::Max, false),
    (Code::Eq, BinaryOp::Eq, true),
    (Code::Ne, BinaryOp::Ne, true),
    (Code::Lt, BinaryOp::Lt, true),
    (Code::Ltu, BinaryOp::Lt, false),
    (Code::Le, BinaryOp::Le, true),
    (Code::Leu, BinaryOp::Le, false),
    (Code::Gt, BinaryOp::Gt, true),
    (Code::Gtu, BinaryOp::Gt, false),
    (Code::Ge, BinaryOp::Ge, true),
    (Code::Geu, BinaryOp::Ge, false),
];

impl Code {
    /// The number of operands. `None` if it varies, or if some operands are not expressions.
    pub fn arity(&self) -> Option<usize> {
        use Code::*;
        Some(match self {
            ConstInt | ConstWideInt | SymbolRef | Reg | Scratch | Pc | Cc0 | Return | SimpleReturn | EhReturn => 0,
            Const | Subreg | StrictLowPart | Mem | High | PreInc | PreDec | PostInc | PostDec | Neg | Abs | Not
            | SignExtend | ZeroExtend | Truncate | Float | UnsignedFloat | Fix | UnsignedFix | FloatExtend
            | FloatTruncate | Clobber | Use | VecDuplicate | Sqrt | Bswap | Bitreverse | Ffs | Clrsb | Clz | Ctz
            | Popcount | Parity | SsNeg | UsNeg | SsAbs | SsTruncate | UsTruncate => 1,
            SignExtract | ZeroExtract | IfThenElse | Fma | VecMerge | Prefetch => 3,
            LoSum | PreModify | PostModify | Plus | Minus | Mult | SmulHighpart | UmulHighpart | Div | Udiv | Mod
            | Umod | Smin | Smax | Umin | Umax | And | Ior | Xor | Ashift | Ashiftrt | Lshiftrt | Rotate | Rotatert
            | Compare | Eq | Ne | Lt | Le | Gt | Ge | Ltu | Leu | Gtu | Geu | Set | Call | CondExec | TrapIf
            | Concat | Copysign | VecSelect | VecConcat | VecSeries | SsPlus | UsPlus | SsMinus | UsMinus | SsMult
            | UsMult | SsDiv | UsDiv | SsAshift | UsAshift | Unordered | Ordered | Uneq | Unlt | Unle | Ungt | Unge
            | Ltgt => 2,
            _ => return None,
        })
    }

    /// The tree operator that this code performs, and whether it reads its operands as signed.
    pub fn as_binary(&self) -> Option<(BinaryOp, bool)> {
        BINARY_CODES.iter().find(|row| row.0 == *self).map(|row| (row.1, row.2))
    }

    /// The code that performs a tree operator on signed or unsigned operands.
    pub fn from_binary(op: BinaryOp, signed: bool) -> Option<Code> {
        BINARY_CODES.iter().filter(|row| row.1 == op).max_by_key(|row| row.2 == signed).map(|row| row.0.clone())
    }

    pub fn is_list(&self) -> bool {
        matches!(self, Code::ExprList | Code::InsnList | Code::IntList)
    }

    pub fn is_extension(&self) -> bool {
        matches!(self, Code::SignExtend | Code::ZeroExtend)
    }

    /// Whether this is a comparison that applies to integers.
    pub fn is_comparison(&self) -> bool {
        use Code::*;
        matches!(self, Eq | Ne | Lt | Le | Gt | Ge | Ltu | Leu | Gtu | Geu)
    }
}
