//! What a routine of libgcc, of a target's ABI or of a language's runtime does, as its name shows.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuntimeRoutine {
    /// A conversion between two floating types has the wider one.
    Float(RoutineOperation, FloatPrecision),
    /// The width is in bits.
    Integer(RoutineOperation, Option<u32>),
    /// Supports a feature, and computes no expression.
    Support(RuntimeFeature),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum RoutineOperation {
    Addition,
    Subtraction,
    Multiplication,
    Division,
    Remainder,
    Negation,
    Comparison,
    Conversion,
    Shift,
    Power,
    #[strum(to_string = "bit count")]
    BitCount,
    #[strum(to_string = "byte swap")]
    ByteSwap,
    #[strum(to_string = "complex arithmetic")]
    ComplexArithmetic,
    #[strum(to_string = "absolute value")]
    AbsoluteValue,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum FloatPrecision {
    Half,
    Single,
    Double,
    Extended,
    Quadruple,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuntimeFeature {
    Atomics,
    Exceptions,
    Instrumentation,
    JumpTable,
    LanguageRuntime,
    OverflowTrap,
    Prologue,
    StackProtector,
    ThreadLocalStorage,
}

/// `None` for any other symbol.
pub fn identify_routine(symbol: &str) -> Option<RuntimeRoutine> {
    let name = symbol.trim_start_matches('_');
    find_feature(symbol).map(RuntimeRoutine::Support).or_else(|| match name.strip_prefix("aeabi_") {
        _ if !symbol.starts_with("__") => None,
        Some(name) => identify_arm_routine(name),
        None if name.starts_with("gnu_") && name.contains('2') => {
            Some(RuntimeRoutine::Float(RoutineOperation::Conversion, FloatPrecision::Half))
        }
        None => identify_libgcc_routine(name),
    })
}

fn find_feature(symbol: &str) -> Option<RuntimeFeature> {
    use RuntimeFeature::*;
    const PREFIXES: [(RuntimeFeature, &[&str]); 9] = [
        (Atomics, &["__atomic_", "__sync_", "__aarch64_cas", "__aarch64_ld", "__aarch64_swp"]),
        (Exceptions, &["_Unwind_", "__cxa_end_c", "__cxa_begin_catch", "__cxa_throw", "__cxa_rethrow"]),
        (Instrumentation, &["__asan_", "__ubsan_", "__tsan_", "__gcov_", "__cyg_profile", "__fentry__"]),
        (Instrumentation, &["mcount", "_mcount", "__gnu_mcount"]),
        (JumpTable, &["__gnu_thumb1_case_", "__tablejump"]),
        (LanguageRuntime, &["__cxa_", "__dynamic_cast", "__aeabi_atexit", "GOMP_"]),
        (
            Prologue,
            &["__riscv_save", "__riscv_restore", "__prologue_", "__epilogue_", "_savegpr", "_restgpr", "__chkstk"],
        ),
        (StackProtector, &["__stack_chk_fail"]),
        (ThreadLocalStorage, &["__tls_get_addr", "___tls_get_addr", "__aeabi_read_tp", "__emutls_"]),
    ];
    PREFIXES.iter().find(|(_, prefixes)| prefixes.iter().any(|prefix| symbol.starts_with(prefix))).map(|row| row.0)
}

/// The ARM run-time ABI has names such as `dmul`, `ui2f` and `uldivmod`.
fn identify_arm_routine(name: &str) -> Option<RuntimeRoutine> {
    let to_precision = |ty: &str| match ty.as_bytes().first()? {
        b'h' => Some(FloatPrecision::Half),
        b'f' => Some(FloatPrecision::Single),
        b'd' => Some(FloatPrecision::Double),
        _ => None,
    };
    if let Some((from, to)) = name.split_once('2') {
        return Some(RuntimeRoutine::Float(RoutineOperation::Conversion, to_precision(from).max(to_precision(to))?));
    }
    let name = name.trim_prefix('c').trim_prefix('u');
    let operation = match name.get(1..)? {
        "lsl" | "lsr" | "asr" => RoutineOperation::Shift,
        "divmod" if name.starts_with('i') => RoutineOperation::Remainder,
        rest => find_operation(rest.trim_prefix('r'))?,
    };
    match name.as_bytes()[0] {
        b'i' => Some(RuntimeRoutine::Integer(operation, Some(32))),
        b'l' => Some(RuntimeRoutine::Integer(operation, Some(64))),
        _ => Some(RuntimeRoutine::Float(operation, to_precision(name)?)),
    }
}

/// libgcc has names such as `muldf3` and `floatunsisf`: an operation, one or two modes, and the operand count.
fn identify_libgcc_routine(name: &str) -> Option<RuntimeRoutine> {
    let stem = name.split('_').next()?.trim_end_matches(|digit: char| digit.is_ascii_digit());
    let (rest, mode) = stem.split_at_checked(stem.len().checked_sub(2)?)?;
    let operation = find_operation(rest).or_else(|| find_operation(rest.strip_prefix(['u', 's'])?))?;
    let to_precision = |mode: &str| match mode {
        "hf" | "bf" | "hc" => Some(FloatPrecision::Half),
        "sf" | "sc" => Some(FloatPrecision::Single),
        "df" | "dc" => Some(FloatPrecision::Double),
        "xf" | "xc" => Some(FloatPrecision::Extended),
        "tf" | "kf" | "tc" | "kc" => Some(FloatPrecision::Quadruple),
        _ => None,
    };
    let source_mode = rest.get(rest.len().saturating_sub(2)..).filter(|_| operation == RoutineOperation::Conversion);
    if let Some(precision) = to_precision(mode).max(source_mode.and_then(to_precision)) {
        let operation = if mode.ends_with('c') { RoutineOperation::ComplexArithmetic } else { operation };
        return Some(RuntimeRoutine::Float(operation, precision));
    }
    let bits = 8 << ["qi", "hi", "si", "di", "ti"].iter().position(|&known| known == mode)?;
    Some(match rest {
        "addv" | "subv" | "mulv" | "negv" | "absv" => RuntimeRoutine::Support(RuntimeFeature::OverflowTrap),
        // A bit count may be widened first, so the routine's width need not be the source's.
        _ => RuntimeRoutine::Integer(operation, (operation != RoutineOperation::BitCount).then_some(bits)),
    })
}

fn find_operation(name: &str) -> Option<RoutineOperation> {
    use RoutineOperation::*;
    const PREFIXES: [(RoutineOperation, &[&str]); 13] = [
        (Addition, &["add"]),
        (Subtraction, &["sub"]),
        (Multiplication, &["mul"]),
        (Division, &["div"]),
        (Remainder, &["mod"]),
        (Negation, &["neg"]),
        (Comparison, &["cmp", "eq", "ne", "lt", "le", "gt", "ge", "unord"]),
        (Conversion, &["extend", "trunc", "fix", "float"]),
        (Shift, &["ashl", "ashr", "lshr", "rotl"]),
        (Power, &["powi"]),
        (BitCount, &["clz", "ctz", "clrsb", "ffs", "parity", "popcount"]),
        (ByteSwap, &["bswap"]),
        (AbsoluteValue, &["abs"]),
    ];
    PREFIXES.iter().find(|(_, prefixes)| prefixes.iter().any(|prefix| name.starts_with(prefix))).map(|row| row.0)
}

#[cfg(test)]
mod tests {
    use super::FloatPrecision::*;
    use super::RoutineOperation::*;
    use super::RuntimeRoutine::*;
    use super::*;

    #[test]
    fn a_name_gives_the_operation_and_the_type() {
        for (symbol, expected) in [
            ("__aeabi_dmul", Some(Float(Multiplication, Double))),
            ("__aeabi_f2d", Some(Float(Conversion, Double))),
            ("__aeabi_cfrcmple", Some(Float(Comparison, Single))),
            ("__aeabi_uldivmod", Some(Integer(Division, Some(64)))),
            ("__aeabi_llsl", Some(Integer(Shift, Some(64)))),
            ("__fixunsdfsi", Some(Float(Conversion, Double))),
            ("__nesf2", Some(Float(Comparison, Single))),
            ("__umodti3", Some(Integer(Remainder, Some(128)))),
            ("__errno_location", None),
            ("addsi3", None),
        ] {
            assert_eq!(identify_routine(symbol), expected, "{symbol}");
        }
    }
}
