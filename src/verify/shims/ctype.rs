//! `<ctype.h>`, as functions and as the tables that glibc's macros index.

use super::call::Returned::{Int, Pointer};
use super::call::{Routine, allocate_variable, found};
use super::number_parser::is_space;
use crate::lir::{AliasClass, Value};
use crate::verify::machine::AllocationKind;

type IsMember = fn(&u8) -> bool;

/// In the order of their bits in a table entry.
const CLASSES: [(&str, IsMember); 12] = [
    ("isupper", u8::is_ascii_uppercase),
    ("islower", u8::is_ascii_lowercase),
    ("isalpha", u8::is_ascii_alphabetic),
    ("isdigit", u8::is_ascii_digit),
    ("isxdigit", u8::is_ascii_hexdigit),
    ("isspace", |byte| is_space(*byte)),
    ("isprint", |byte| matches!(byte, b' '..=b'~')),
    ("isgraph", u8::is_ascii_graphic),
    ("isblank", |byte| matches!(byte, b' ' | b'\t')),
    ("iscntrl", u8::is_ascii_control),
    ("ispunct", u8::is_ascii_punctuation),
    ("isalnum", u8::is_ascii_alphanumeric),
];

pub fn find(name: &str) -> Option<Routine> {
    match name {
        "tolower" => found(|call| Ok(Int(convert_case(call.read_int()?, u8::to_ascii_lowercase)))),
        "toupper" => found(|call| Ok(Int(convert_case(call.read_int()?, u8::to_ascii_uppercase)))),
        "isascii" => found(|call| Ok(Int((0..128).contains(&call.read_int()?).into()))),
        "toascii" => found(|call| Ok(Int(call.read_int()? & 127))),
        "__ctype_b_loc" => build_table("the character class table", 16, get_class_bits),
        "__ctype_tolower_loc" => {
            build_table("the `tolower` table", 32, |it, _| convert_case(it, u8::to_ascii_lowercase))
        }
        "__ctype_toupper_loc" => {
            build_table("the `toupper` table", 32, |it, _| convert_case(it, u8::to_ascii_uppercase))
        }
        _ => {
            let (_, is_member) = CLASSES.into_iter().find(|(class, _)| *class == name)?;
            found(move |call| Ok(Int(u8::try_from(call.read_int()?).is_ok_and(|byte| is_member(&byte)).into())))
        }
    }
}

fn convert_case(character: i64, convert: fn(&u8) -> u8) -> i64 {
    match character {
        // A negative `char` other than `EOF` stands for its unsigned value.
        -128..=-2 | 0..=255 => convert(&(character as u8)).into(),
        _ => character,
    }
}

/// An entry has the same bytes in memory on every target.
fn get_class_bits(character: i64, big_endian: bool) -> i64 {
    let bits = (0..).zip(CLASSES).map(|(bit, (_, is_member))| u16::from(is_member(&(character as u8))) << bit);
    let entry: u16 = bits.sum();
    i64::from(if big_endian { entry } else { entry.swap_bytes() })
}

/// The function returns the address of a pointer to entry 0 of a table that any `char` can index.
fn build_table(name: &'static str, width: u32, get_entry: fn(i64, bool) -> i64) -> Option<Routine> {
    found(move |call| {
        let variable = call.get_variable(name, |state| {
            let (size, big_endian) = (u64::from(width / 8), state.target.data_layout.big_endian);
            let table = state.memory.allocate(AllocationKind::Static, name, 384 * size, size)?;
            for (index, character) in (0..).zip(-128..256) {
                let entry = Value::new(get_entry(character, big_endian) as u128, width);
                state.memory.store(table + index * size, entry, AliasClass::Any)?;
            }
            allocate_variable(state, name, state.to_pointer(table + 128 * size))
        });
        variable.map(Pointer)
    })
}
