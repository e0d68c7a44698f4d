//! The built-in and internal functions that are operations. Any other is called, and the C library provides it.

use super::overflow::ExactOp;
use super::vector::Half;
use crate::arith::{self, BinaryOp, UnaryOp};
use crate::lir::operation::{FloatOp, Rounding};
use crate::types::Rank;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Intrinsic {
    Pure(Builtin),
    /// `.COND_ADD (mask, operands..., else)` and the like.
    Conditional(Builtin),
    /// A hint or a fence.
    Ignored,
    Trap,
    Unreachable,
    Alloca,
    StackSave,
    StackRestore,
    DeferredInit,
    ObjectSize,
    VaStart,
    VaCopy,
    VaArg,
    NextArg,
    MaskLoad,
    MaskStore,
    LoadLanes,
    StoreLanes,
    /// With the size of its operand in bytes.
    Atomic(AtomicOp, u32),
}

/// A function whose result depends only on its arguments.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Builtin {
    /// The argument at this index.
    Argument(usize),
    /// Selects the copy of a loop that was prepared for the vectorizer.
    LoopVectorized,
    ConstantP,
    /// An address in the machine's stack or code.
    MachineAddress,
    /// With the type that the name gives the operand.
    Count(BitCount, Option<Rank>),
    SwapBytes,
    Unary(UnaryOp),
    Binary(BinaryOp),
    /// The operator, applied to the complement of the second operand.
    WithComplement(BinaryOp),
    Checked(ExactOp),
    Saturating(ExactOp),
    SaturatingTruncate,
    WithCarry(ExactOp),
    DivMod,
    Average {
        rounds_up: bool,
    },
    AbsoluteDifference,
    Spaceship,
    Crc {
        is_reflected: bool,
    },
    Float(FloatOp),
    FusedMultiplyAdd {
        negates_product: bool,
        negates_addend: bool,
    },
    CopySign,
    XorSign,
    SignBit,
    IsNan,
    IsInfinite,
    IsFinite,
    RoundToInteger(Rounding),
    /// A libgcc function that takes the parts of two complex numbers.
    Complex(BinaryOp),
    Reduce(BinaryOp),
    Widen(Half, BinaryOp),
    /// Subtracts in the even lanes, and adds in the odd ones.
    AddSub,
    CompareAndSelect,
    Select,
    SetLane,
    ExtractLane,
    ConvertLanes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum BitCount {
    Clz,
    Ctz,
    Clrsb,
    Ffs,
    Popcount,
    Parity,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicOp {
    Load,
    Exchange,
    Clear,
    /// `None` is NAND.
    Modify {
        op: Option<BinaryOp>,
        returns_old: bool,
    },
    CompareExchange(ExchangeForm),
}

/// How a compare-and-swap takes the expected value, and what it returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExchangeForm {
    /// Through a pointer, to which it stores the old value. It returns whether it succeeded.
    ThroughPointer,
    ReturnsSuccess,
    ReturnsOld,
    /// As the parts of a complex value. Its fourth argument has the size.
    ReturnsBoth,
}

impl Intrinsic {
    /// `callee` is not a function of the unit.
    pub fn from_callee(callee: &str) -> Option<Intrinsic> {
        if let Some(name) = callee.strip_prefix("__builtin_") {
            return parse_builtin(name);
        }
        if let Some(name) = callee.strip_prefix("__atomic_").or_else(|| callee.strip_prefix("__sync_")) {
            return parse_atomic(name);
        }
        Some(match callee {
            "alloca" => Intrinsic::Alloca,
            "ffs" | "ffsl" | "ffsll" => return parse_builtin(callee),
            "__mulsc3" | "__muldc3" | "__mulxc3" | "__multc3" => Intrinsic::Pure(Builtin::Complex(BinaryOp::Mult)),
            "__divsc3" | "__divdc3" | "__divxc3" | "__divtc3" => Intrinsic::Pure(Builtin::Complex(DIVIDE)),
            _ => return None,
        })
    }

    /// `name` has no leading dot.
    pub fn from_internal_function(name: &str) -> Option<Intrinsic> {
        use Intrinsic::*;
        let name = name.to_ascii_lowercase();
        Some(match name.as_str() {
            "va_arg" => VaArg,
            "trap" => Trap,
            "deferred_init" => DeferredInit,
            "mask_load" => MaskLoad,
            "mask_store" => MaskStore,
            "load_lanes" => LoadLanes,
            "store_lanes" => StoreLanes,
            "atomic_compare_exchange" => Atomic(AtomicOp::CompareExchange(ExchangeForm::ReturnsBoth), 0),
            "fallthrough" | "assume" | "asan_mark" | "asan_check" => Ignored,
            "ubsan_null" | "ubsan_bounds" | "ubsan_ptr" | "ubsan_object_size" => Ignored,
            name if let Some(operation) = name.strip_prefix("cond_") => {
                Conditional(parse_conditional_operation(operation).or_else(|| parse_internal_operation(operation))?)
            }
            name => Pure(parse_internal_operation(name)?),
        })
    }
}

const DIVIDE: BinaryOp = BinaryOp::Div(arith::Rounding::Trunc);

fn parse_builtin(name: &str) -> Option<Intrinsic> {
    use Intrinsic::*;
    Some(match name {
        "prefetch" | "va_end" | "__clear_cache" => Ignored,
        "trap" | "unreachable trap" => Trap,
        "unreachable" => Unreachable,
        "alloca" | "alloca_with_align" | "alloca_with_align_and_max" => Alloca,
        "stack_save" => StackSave,
        "stack_restore" => StackRestore,
        "va_start" => VaStart,
        "va_copy" => VaCopy,
        "next_arg" => NextArg,
        "expect" | "expect_with_probability" | "assume_aligned" => Pure(Builtin::Argument(0)),
        "constant_p" => Pure(Builtin::ConstantP),
        "object_size" | "dynamic_object_size" => ObjectSize,
        "return_address" | "frame_address" | "dwarf_cfa" => Pure(Builtin::MachineAddress),
        "bswap16" | "bswap32" | "bswap64" | "bswap128" => Pure(Builtin::SwapBytes),
        _ => {
            let ranks = [("", Rank::Int), ("l", Rank::Long), ("ll", Rank::LongLong), ("imax", Rank::LongLong)];
            let parse_count =
                |(suffix, rank)| Some(Builtin::Count(name.strip_suffix::<&str>(suffix)?.parse().ok()?, Some(rank)));
            let mut stems =
                ["", "f", "l", "f32", "f64", "f128"].into_iter().filter_map(|suffix| name.strip_suffix(suffix));
            Pure(ranks.into_iter().find_map(parse_count).or_else(|| stems.find_map(parse_math_function))?)
        }
    })
}

/// A function that exists for each floating type, without its suffix.
fn parse_math_function(name: &str) -> Option<Builtin> {
    use Builtin::*;
    let parse_rounding = |name: &str| match name {
        "floor" => Some(Rounding::Down),
        "ceil" => Some(Rounding::Up),
        "trunc" => Some(Rounding::TowardZero),
        "round" => Some(Rounding::NearestTiesAway),
        "rint" | "nearbyint" | "roundeven" => Some(Rounding::NearestTiesToEven),
        _ => None,
    };
    Some(match name {
        "sqrt" => Float(FloatOp::SquareRoot),
        "fmin" => Float(FloatOp::Minimum),
        "fmax" => Float(FloatOp::Maximum),
        "fma" => FusedMultiplyAdd { negates_product: false, negates_addend: false },
        "fabs" => Unary(UnaryOp::Abs),
        "copysign" => CopySign,
        "signbit" => SignBit,
        "isnan" => IsNan,
        "isinf" => IsInfinite,
        "isfinite" | "finite" => IsFinite,
        _ if let Some(rounding) = parse_rounding(name) => Float(FloatOp::RoundToIntegral(rounding)),
        _ => RoundToInteger(parse_rounding(name.strip_prefix("ll").or_else(|| name.strip_prefix(['l', 'i']))?)?),
    })
}

fn parse_internal_operation(name: &str) -> Option<Builtin> {
    use Builtin::*;
    Some(match name {
        "builtin_expect" | "annotate" | "launder" | "access_with_size" => Argument(0),
        "loop_dist_alias" => Argument(1),
        "loop_vectorized" => LoopVectorized,
        "divmod" => DivMod,
        "uaddc" => WithCarry(ExactOp::Add),
        "usubc" => WithCarry(ExactOp::Subtract),
        "mulh" => Binary(BinaryOp::MultHighpart),
        "bit_andn" => WithComplement(BinaryOp::BitAnd),
        "bit_iorn" => WithComplement(BinaryOp::BitOr),
        "sat_trunc" => SaturatingTruncate,
        "avg_floor" => Average { rounds_up: false },
        "avg_ceil" => Average { rounds_up: true },
        "abd" => AbsoluteDifference,
        "crc" | "crc_rev" => Crc { is_reflected: name == "crc_rev" },
        "spaceship" => Spaceship,
        "fms" => FusedMultiplyAdd { negates_product: false, negates_addend: true },
        "fnma" => FusedMultiplyAdd { negates_product: true, negates_addend: false },
        "fnms" => FusedMultiplyAdd { negates_product: true, negates_addend: true },
        "xorsign" => XorSign,
        "fold_left_plus" => Reduce(BinaryOp::Plus),
        "vec_addsub" => AddSub,
        "vcond" | "vcondu" | "vcondeq" => CompareAndSelect,
        "vcond_mask" => Select,
        "vec_set" => SetLane,
        "vec_extract" => ExtractLane,
        "vec_convert" => ConvertLanes,
        _ if let Ok(count) = name.parse() => Count(count, None),
        _ if let Some(op) = name.strip_suffix("_overflow") => Checked(parse_exact_op(op)?),
        _ if let Some(op) = name.strip_prefix("sat_") => Saturating(parse_exact_op(op)?),
        _ if let Some(op) = name.strip_prefix("ubsan_check_") => Binary(parse_operator(op)?),
        _ if let Some(op) = name.strip_prefix("reduc_") => Reduce(parse_operator(op)?),
        _ if let Some((op, half)) = name.strip_prefix("vec_widen_").and_then(|rest| rest.split_once('_')) => {
            let halves = [("lo", Half::Low), ("hi", Half::High), ("even", Half::Even), ("odd", Half::Odd)];
            Widen(halves.into_iter().find(|&(suffix, _)| suffix == half)?.1, parse_operator(op)?)
        }
        _ => return parse_math_function(name),
    })
}

fn parse_conditional_operation(name: &str) -> Option<Builtin> {
    match name {
        "neg" => Some(Builtin::Unary(UnaryOp::Negate)),
        "not" => Some(Builtin::Unary(UnaryOp::BitNot)),
        _ => parse_operator(name).map(Builtin::Binary),
    }
}

fn parse_exact_op(name: &str) -> Option<ExactOp> {
    match parse_operator(name)? {
        BinaryOp::Plus => Some(ExactOp::Add),
        BinaryOp::Minus => Some(ExactOp::Subtract),
        BinaryOp::Mult => Some(ExactOp::Multiply),
        _ => None,
    }
}

/// An operator as a part of a function's name.
fn parse_operator(name: &str) -> Option<BinaryOp> {
    Some(match name {
        "add" | "plus" => BinaryOp::Plus,
        "sub" | "minus" => BinaryOp::Minus,
        "mul" => BinaryOp::Mult,
        "div" | "rdiv" => DIVIDE,
        "mod" => BinaryOp::Mod(arith::Rounding::Trunc),
        "min" => BinaryOp::Min,
        "max" => BinaryOp::Max,
        "and" => BinaryOp::BitAnd,
        "or" | "ior" => BinaryOp::BitOr,
        "xor" => BinaryOp::BitXor,
        "shl" => BinaryOp::ShiftLeft,
        "shr" => BinaryOp::ShiftRight,
        _ => return None,
    })
}

/// `name` follows `__atomic_` or `__sync_`.
fn parse_atomic(name: &str) -> Option<Intrinsic> {
    if matches!(name, "thread_fence" | "signal_fence" | "synchronize") {
        return Some(Intrinsic::Ignored);
    }
    let (name, size) = name.rsplit_once('_')?;
    let parse_modification = |name: &str, returns_old| {
        let op = if name == "nand" { None } else { Some(parse_operator(name)?) };
        Some(AtomicOp::Modify { op, returns_old })
    };
    let op = match name {
        "load" => AtomicOp::Load,
        "store" | "exchange" | "lock_test_and_set" => AtomicOp::Exchange,
        "lock_release" => AtomicOp::Clear,
        "compare_exchange" => AtomicOp::CompareExchange(ExchangeForm::ThroughPointer),
        "bool_compare_and_swap" => AtomicOp::CompareExchange(ExchangeForm::ReturnsSuccess),
        "val_compare_and_swap" => AtomicOp::CompareExchange(ExchangeForm::ReturnsOld),
        _ if let Some(op) = name.strip_prefix("fetch_") => parse_modification(op.trim_prefix("and_"), true)?,
        _ => parse_modification(name.strip_suffix("_fetch")?.trim_suffix("_and"), false)?,
    };
    Some(Intrinsic::Atomic(op, size.parse().ok().filter(|size| (1..=16).contains(size))?))
}
