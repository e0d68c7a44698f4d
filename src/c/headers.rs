//! The built-in headers. Those that describe the integer types are generated for a data layout.

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use itertools::Itertools;

use super::promotion::promote_integer;
use super::token::lex_all;
use crate::target::DataLayout;
use crate::text::SourceFile;
use crate::types::{Integer, Rank};

/// Included before every translation unit.
pub const PREDEFINED_HEADER: &str = "<built-in>";

/// The headers whose contents follow from the data layout alone, so that they also hold for GCC's targets.
pub const FREESTANDING_HEADERS: [&str; 4] = ["limits.h", "stdbool.h", "stddef.h", "stdint.h"];

/// Generates the part of a header that depends on the data layout.
type GenerateText = fn(DataLayout) -> String;

macro_rules! header {
    ($name:literal) => {
        header!($name, |_| String::new())
    };
    ($name:literal, $generate:expr) => {
        ($name, include_str!(concat!("include/", $name)), $generate)
    };
}

const HEADERS: [(&str, &str, GenerateText); 16] = [
    (PREDEFINED_HEADER, include_str!("include/predefined.h"), generate_predefined_macros),
    header!("assert.h"),
    header!("ctype.h"),
    header!("errno.h"),
    header!("float.h"),
    ("inttypes.h", "#pragma once\n#include <stdint.h>\n", generate_inttypes),
    ("limits.h", "#pragma once\n#define CHAR_BIT 8\n", generate_limits),
    header!("math.h"),
    header!("stdarg.h"),
    header!("stdbool.h"),
    header!("stddef.h", generate_stddef),
    ("stdint.h", "#pragma once\n", generate_stdint),
    header!("stdio.h"),
    header!("stdlib.h"),
    header!("string.h"),
    header!("time.h"),
];

pub fn find_header(name: &str, layout: DataLayout) -> Option<SourceFile> {
    let (_, text, generate_text) = HEADERS.iter().find(|(known, ..)| *known == name)?;
    Some(SourceFile::new(Path::new(name), format!("{text}{}", generate_text(layout))))
}

pub fn is_standard_header(name: &str) -> bool {
    HEADERS.iter().any(|(known, ..)| *known == name)
}

/// Returns the first standard header that has `name` outside brackets, where parameters and members are.
pub fn find_declaring_header(name: &str) -> Option<&'static str> {
    // The search for constant expressions asks about every variable of a source file.
    static DECLARING_HEADERS: LazyLock<HashMap<String, &'static str>> = LazyLock::new(index_declarations);
    DECLARING_HEADERS.get(name).copied()
}

fn index_declarations() -> HashMap<String, &'static str> {
    let mut headers = HashMap::new();
    for (header, text, _) in HEADERS.iter().filter(|entry| entry.0 != PREDEFINED_HEADER) {
        let (source, mut depth) = (SourceFile::new(Path::new(""), *text), 0);
        for (previous, token, next) in lex_all(&source).tuple_windows() {
            depth += i32::from(matches!(token.text, "(" | "{")) - i32::from(matches!(token.text, ")" | "}"));
            if depth == 0 && (previous.text == "define" || matches!(next.text, "(" | "," | ";")) {
                headers.entry(token.text.to_owned()).or_insert(*header);
            }
        }
    }
    headers
}

pub fn format_header_names() -> String {
    HEADERS.iter().map(|(name, ..)| name).filter(|&&name| name != PREDEFINED_HEADER).join(", ")
}

fn get_pointer_difference_type(layout: DataLayout) -> Integer {
    Integer::from_bits(layout.pointer_bits, true, layout)
}

/// Returns each type of `stdint.h` with the middle of its name, such as `_least8` for `uint_least8_t`.
fn list_integer_families(layout: DataLayout) -> Vec<(String, Integer)> {
    let mut families = vec![("ptr".to_owned(), layout.pointer_bits), ("max".to_owned(), layout.long_long_bits)];
    for bits in [8, 16, 32, 64] {
        let fast = if bits == 8 { bits } else { layout.word_bits.max(bits) };
        families.extend([(bits.to_string(), bits), (format!("_least{bits}"), bits), (format!("_fast{bits}"), fast)]);
    }
    let signed_families = families.into_iter().cartesian_product([true, false]);
    signed_families.map(|((family, bits), signed)| (family, Integer::from_bits(bits, signed, layout))).collect()
}

fn format_integer_name(family: &str, integer: Integer) -> String {
    format!("{}{family}", if integer.ty.signed { "int" } else { "uint" })
}

fn generate_predefined_macros(layout: DataLayout) -> String {
    let families = list_integer_families(layout).into_iter().filter(|(family, _)| !family.starts_with('_'));
    let types = families
        .map(|(family, integer)| (format_integer_name(&family, integer).to_uppercase(), integer))
        .chain([("SIZE".into(), Integer::size_type(layout)), ("PTRDIFF".into(), get_pointer_difference_type(layout))]);
    types.map(|(name, integer)| format!("#define __{name}_TYPE__ {}\n", integer.name())).join("")
}

fn generate_stddef(layout: DataLayout) -> String {
    generate_typedef("size_t", Integer::size_type(layout))
        + &generate_typedef("ptrdiff_t", get_pointer_difference_type(layout))
}

fn generate_stdint(layout: DataLayout) -> String {
    let mut text = generate_range_macros("SIZE", Integer::size_type(layout), layout)
        + &generate_range_macros("PTRDIFF", get_pointer_difference_type(layout), layout);
    for (family, integer) in list_integer_families(layout) {
        let name = format_integer_name(&family, integer);
        let (upper, suffix) = (name.to_uppercase(), format_literal_suffix(integer, layout));
        text += &generate_typedef(&format!("{name}_t"), integer);
        text += &generate_range_macros(&upper, integer, layout);
        text += &format!("#define {upper}_C(value) value{}{suffix}\n", if suffix.is_empty() { "" } else { " ## " });
    }
    text
}

fn generate_inttypes(layout: DataLayout) -> String {
    let mut text = String::new();
    for (family, integer) in list_integer_families(layout) {
        let (name, length) = (family.replace('_', "").to_uppercase(), get_length_modifier(integer));
        for conversion in if integer.ty.signed { "di" } else { "ouxX" }.chars() {
            text += &format!("#define PRI{conversion}{name} \"{length}{conversion}\"\n");
        }
    }
    text
}

fn generate_limits(layout: DataLayout) -> String {
    let mut text = generate_range_macros("CHAR", Integer::plain_char(layout), layout);
    text += &generate_range_macros("SCHAR", Integer::new(Rank::Char, true, layout), layout);
    text += &generate_range_macros("UCHAR", Integer::new(Rank::Char, false, layout), layout);
    for (name, rank) in [("SHRT", Rank::Short), ("INT", Rank::Int), ("LONG", Rank::Long), ("LLONG", Rank::LongLong)] {
        text += &generate_range_macros(name, Integer::new(rank, true, layout), layout);
        text += &generate_range_macros(&format!("U{name}"), Integer::new(rank, false, layout), layout);
    }
    text
}

fn generate_typedef(name: &str, integer: Integer) -> String {
    format!("typedef {} {name};\n", integer.name())
}

fn get_length_modifier(integer: Integer) -> &'static str {
    match integer.rank {
        Rank::LongLong => "ll",
        Rank::Long => "l",
        _ => "",
    }
}

/// Returns the suffix that gives a literal the promoted type of `integer`.
fn format_literal_suffix(integer: Integer, layout: DataLayout) -> String {
    let sign = if promote_integer(integer, layout).ty.signed { "" } else { "U" };
    format!("{sign}{}", get_length_modifier(integer).to_uppercase())
}

/// Defines `NAME_MAX` and `NAME_MIN` in the promoted type.
fn generate_range_macros(name: &str, integer: Integer, layout: DataLayout) -> String {
    let max =
        format!("{}{}", integer.ty.mask() >> u32::from(integer.ty.signed), format_literal_suffix(integer, layout));
    let min = match integer.ty.signed {
        true => format!("#define {name}_MIN (-{max} - 1)\n"),
        false if name == "CHAR" => "#define CHAR_MIN 0\n".to_owned(),
        false => String::new(),
    };
    format!("#define {name}_MAX {max}\n{min}")
}
