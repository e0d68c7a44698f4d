use compact_str::CompactString;
use serde::{Serialize, Serializer};

use super::pass::ResponsiblePass;
use crate::arith::IntType;
use crate::syntax::tree::TreeCode;
use crate::text::Location;

#[derive(Clone, Debug, Serialize)]
pub struct Conversion {
    pub op: ConversionOp,
    pub from_bits: Option<u32>,
    pub to_bits: Option<u32>,
    pub origin: Option<ConversionOrigin>,
    /// The tree code, such as `NOP_EXPR`. Only raw GENERIC has it.
    #[serde(serialize_with = "serialize_code")]
    pub code: Option<TreeCode>,
    pub method: Option<ConversionMethod>,
    /// The runtime routine, if `method` is a libcall.
    pub symbol: Option<String>,
    #[serde(skip)]
    pub from: ConvertedType,
    #[serde(skip)]
    pub to: ConvertedType,
    /// `None` if a GIMPLE statement has the conversion.
    #[serde(skip)]
    pub rtl_cause: Option<ExtensionCause>,
    /// The operand of a sign extension is never negative, so a GIMPLE pass made it a zero extension.
    #[serde(skip)]
    pub is_sign_dropped: bool,
    /// `None` if no GIMPLE pass is known to have added, moved or removed the cast.
    #[serde(skip)]
    pub rewrite: Option<CastRewrite>,
    #[serde(skip)]
    pub implementation: ConversionLowering,
}

/// What a GIMPLE pass did with a cast.
#[derive(Clone, Debug)]
pub struct CastRewrite {
    pub pass: ResponsiblePass,
    pub kind: CastRewriteKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum CastRewriteKind {
    Added,
    /// A new statement performs it.
    Moved,
    /// An adjacent statement performs it.
    Merged,
    /// An earlier cast, at this location if it is known, has the same result.
    Redundant(Option<Location>),
    /// Its users read its operand.
    Bypassed,
    /// Its operand was converted too, and its users read the value from before that.
    Cancelled,
    /// Its users remain, and no longer depend on it.
    Folded,
    /// Its users were deleted.
    Unused,
    InductionVariable,
    /// It is in the part of the function that was split off.
    Outlined,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ConversionOp {
    Sext,
    Zext,
    Trunc,
    Nop,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ConversionOrigin {
    /// An explicit cast, or an implicit conversion of the language.
    Source,
    /// Added by a pass or the ABI.
    Compiler,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ConversionMethod {
    Insn,
    Load,
    Shifts,
    Mask,
    Subreg,
    Words,
    Libcall,
    None,
}

/// The type of a conversion's operand or result.
#[derive(Clone, Debug, Default)]
pub struct ConvertedType {
    /// The type's name in the dump.
    pub name: Option<CompactString>,
    pub class: Option<TypeClass>,
    /// The representation of an integer or pointer, if its width and signedness are known.
    pub integer: Option<IntType>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TypeClass {
    Integer,
    Pointer,
    Float,
}

/// Why RTL has an extension that no GIMPLE statement has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExtensionCause {
    NarrowLoad,
    /// An argument or a return value is promoted.
    CallingConvention,
    Expansion,
    /// GIMPLE was not dumped.
    Unknown,
}

/// The code that a conversion became.
#[derive(Clone, Debug)]
pub enum ConversionLowering {
    Insns {
        method: ConversionMethod,
        insn_count: usize,
        /// The conversion is an operand of a larger operation in its insn.
        is_operand: bool,
    },
    Libcall(CompactString),
    /// The representation does not change.
    Identity,
    /// GIMPLE merged it with an adjacent conversion into a bitwise AND.
    GimpleMask,
    /// GIMPLE merged it into an operation that extends its operands.
    WideningOperation,
    RemovedInGimple,
    /// A truncation whose users read only the low part of the operand.
    LowPartRead,
    /// An extension whose operand is promoted in its register.
    AlreadyExtended,
    /// A truncation to a width that no mode has, for which no insn was identified.
    PartialMode,
    /// The dumps end before RTL.
    NotExpanded,
    /// The unit has RTL, but not for this function.
    NotEmitted,
    Unknown,
}

impl ConversionOp {
    pub fn is_extension(self) -> bool {
        matches!(self, ConversionOp::Sext | ConversionOp::Zext)
    }
}

impl CastRewriteKind {
    /// Whether no statement performs the cast afterwards.
    pub fn is_removal(&self) -> bool {
        use CastRewriteKind::*;
        matches!(self, Redundant(_) | Bypassed | Cancelled | Folded | Unused | InductionVariable)
    }

    /// Whether the cast could not be followed past the pass.
    pub fn is_untraceable(&self) -> bool {
        matches!(self, CastRewriteKind::Outlined | CastRewriteKind::Unknown)
    }

    /// Whether the statement may be gone only because a pass copied its block, or moved it out and back.
    pub fn may_spare_copies(&self) -> bool {
        !self.is_removal() || matches!(self, CastRewriteKind::Folded | CastRewriteKind::Unused)
    }
}

impl ConversionLowering {
    pub fn get_symbol(&self) -> Option<&str> {
        if let ConversionLowering::Libcall(symbol) = self { Some(symbol) } else { None }
    }

    pub fn to_method(&self) -> Option<ConversionMethod> {
        use ConversionLowering::*;
        match self {
            Insns { method, .. } => Some(*method),
            Libcall(_) => Some(ConversionMethod::Libcall),
            GimpleMask => Some(ConversionMethod::Mask),
            WideningOperation => Some(ConversionMethod::Insn),
            Identity | RemovedInGimple | LowPartRead | AlreadyExtended => Some(ConversionMethod::None),
            PartialMode | NotExpanded | NotEmitted | Unknown => None,
        }
    }
}

fn serialize_code<S: Serializer>(code: &Option<TreeCode>, serializer: S) -> Result<S::Ok, S::Error> {
    code.as_ref().map(TreeCode::to_string).serialize(serializer)
}
