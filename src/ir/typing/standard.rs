//! The types that C, its standard headers and GCC itself name.

use crate::arith::IntType;
use crate::ir::evidence::{Evidence, Fact};
use crate::target::{LayoutOrigin, Target};
use crate::types::{Integer, Rank, Type, TypeKind};

/// The type of a name that no program can redefine, such as `long unsigned int` or `<unnamed-signed:5>`.
pub fn resolve_keyword_type(name: &str, target: &Target) -> Option<Fact<Type>> {
    let layout = target.data_layout;
    let from_layout = |kind| Fact { value: Type::new(kind), evidence: get_layout_evidence(target) };
    Some(match name {
        "void" => Fact::recorded(Type::VOID),
        "_Bool" => Fact::recorded(Type::BOOL),
        "char" if target.char_signed.is_none() => Fact::recorded(Type::new(TypeKind::CharOfUnknownSign)),
        "char" => Fact::recorded(Integer::plain_char(layout).into()),
        "float" | "_Float32" => Fact::recorded(Type::new(TypeKind::Real(32))),
        "_Float64" => Fact::recorded(Type::new(TypeKind::Real(64))),
        // On a target with a 16-bit `int`, `double` may have 32 bits.
        "double" if layout.int_bits >= 32 => from_layout(TypeKind::Real(64)),
        "long double" | "_Float64x" if let Some((_, size)) = target.find_long_double() => {
            from_layout(TypeKind::TargetReal(name.into(), Some(size)))
        }
        "_Float32x" => Fact::recorded(Type::new(TypeKind::Real(64))),
        "_Float16" => Fact::recorded(Type::new(TypeKind::TargetReal(name.into(), Some(2)))),
        "_Float128" => Fact::recorded(Type::new(TypeKind::TargetReal(name.into(), Some(16)))),
        _ if let Some(digits) = name.trim_prefix("unsigned ").strip_circumfix("_BitInt(", ")") => {
            return make_exact_integer(digits, !name.starts_with("unsigned"), target);
        }
        "double" | "long double" => Fact::recorded(Type::new(TypeKind::TargetReal(name.into(), None))),
        _ => return resolve_specifiers(name, target).or_else(|| resolve_precision(name, target)),
    })
}

/// The type of a typedef of the standard headers or of GCC, such as `uint8_t` or `sizetype`.
pub fn resolve_standard_typedef(name: &str, target: &Target) -> Option<Fact<Type>> {
    let from_pointer = |signed| Fact {
        value: Type::from_int_type(IntType { bits: target.data_layout.pointer_bits, signed }, target.data_layout),
        evidence: get_layout_evidence(target),
    };
    match name.trim_prefix("__") {
        "bool" => Some(Fact::recorded(Type::BOOL)),
        "sizetype" | "size_t" | "uintptr_t" => Some(from_pointer(false)),
        "ssizetype" | "ssize_t" | "ptrdiff_t" | "intptr_t" => Some(from_pointer(true)),
        "bitsizetype" => {
            let ty = IntType::unsigned(2 * target.data_layout.pointer_bits);
            Some(Fact { value: Integer::from_precision(ty, target.data_layout).into(), ..from_pointer(false) })
        }
        "intmax_t" => make_exact_integer("64", true, target),
        "uintmax_t" => make_exact_integer("64", false, target),
        name => {
            let digits = name.trim_prefix('u').strip_circumfix("int", "_t")?;
            make_exact_integer(digits.trim_prefix("_least"), !name.starts_with('u'), target)
        }
    }
}

pub fn get_layout_evidence(target: &Target) -> Evidence {
    Evidence::recorded_if(target.is_layout_certain())
}

/// Resolves a list of specifiers such as `short unsigned int`.
fn resolve_specifiers(name: &str, target: &Target) -> Option<Fact<Type>> {
    let words = || name.split(' ');
    let mut sizes = words().filter(|word| !matches!(*word, "signed" | "unsigned" | "int"));
    let rank = match [sizes.next(), sizes.next(), sizes.next()] {
        [None, ..] => Rank::Int,
        [Some("char"), None, _] => Rank::Char,
        [Some("short"), None, _] => Rank::Short,
        [Some("long"), None, _] => Rank::Long,
        [Some("long"), Some("long"), None] => Rank::LongLong,
        [Some("__int128"), None, _] => Rank::Int128,
        _ => return None,
    };
    let integer = Integer::new(rank, !words().any(|word| word == "unsigned"), target.data_layout);
    let evidence = match rank {
        // With 64-bit pointers it has 32 bits on Windows, which the RTL does not show.
        Rank::Long if integer.ty.bits == 64 => Evidence::recorded_if(target.origin == LayoutOrigin::Recorded),
        Rank::Int | Rank::Long => get_layout_evidence(target),
        _ => Evidence::Recorded,
    };
    Some(Fact { value: integer.into(), evidence })
}

/// Resolves an unnamed integer, such as the `<unnamed-signed:5>` of a bit-field or a vector's `<signed-boolean:32>`.
fn resolve_precision(name: &str, target: &Target) -> Option<Fact<Type>> {
    let (kind, digits) = name.strip_circumfix('<', '>').unwrap_or(name).split_once(':')?;
    match kind.trim_prefix("unnamed-").trim_suffix("-boolean") {
        "signed" => make_exact_integer(digits, true, target),
        "unsigned" => make_exact_integer(digits, false, target),
        "float" if let Ok(bits @ (32 | 64)) = digits.parse() => Some(Fact::recorded(Type::new(TypeKind::Real(bits)))),
        _ => None,
    }
}

fn make_exact_integer(digits: &str, signed: bool, target: &Target) -> Option<Fact<Type>> {
    let bits = digits.parse().ok().filter(|bits| (1..=128).contains(bits))?;
    Some(Fact::recorded(Integer::from_precision(IntType { bits, signed }, target.data_layout).into()))
}
