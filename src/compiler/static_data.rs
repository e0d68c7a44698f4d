//! Writes the assembly directives for static variables and string literals.

use itertools::Itertools;

use super::ark32;
use super::assembly::write_symbol_header;
use super::context::put;
use super::machine::write_operand;
use crate::arith::IntType;
use crate::c::tree::{ConstantAddress, InitializedPart, Initializer, Storage, TranslationUnit, Tree, VarDecl};

/// What one directive holds.
enum Datum<'u> {
    Scalar(&'u Tree),
    String(&'u [u8]),
    /// A byte that one or more bit-fields share.
    Byte(u8),
}

pub fn write_static_data(unit: &TranslationUnit, out: &mut String) {
    let is_defined = |variable: &&VarDecl| {
        matches!(variable.storage, Storage::Static | Storage::Public) && variable.ty.as_function().is_none()
    };
    for variable in unit.variables.iter().filter(is_defined) {
        let VarDecl { name, ty, storage, .. } = variable;
        if let Some(bytes) = variable.as_string_literal() {
            put!(out, "\t.section\t.rodata\n{name}:\n");
            write_string(bytes, out);
            continue;
        }
        out.push_str(if ty.innermost().is_const { "\t.section\t.rodata\n" } else { "\t.data\n" });
        write_symbol_header(name, *storage == Storage::Public, "object", unit.records.get_alignment(ty).max(4), out);
        let (mut end, size) = (0, u64::from(ty.size().unwrap_or(0)));
        for (offset, datum) in list_data(variable) {
            write_zeros(offset - end, out);
            end = offset + write_datum(unit, datum, out);
        }
        write_zeros(size - end, out);
        put!(out, "\t.size\t{name}, {size}\n");
    }
}

/// Returns the explicit contents of `variable` with their byte offsets, in address order.
fn list_data(variable: &VarDecl) -> Vec<(u64, Datum<'_>)> {
    let mut data = Vec::new();
    for part in variable.initializer.iter().flat_map(|initializer| initializer.list_parts(&variable.ty)) {
        match (part.value, part.bit_width) {
            (Initializer::String(bytes), _) => data.push((part.bit_offset / 8, Datum::String(bytes))),
            (Initializer::Value(value), None) => data.push((part.bit_offset / 8, Datum::Scalar(value))),
            (Initializer::Value(value), Some(width)) => append_bit_field(&mut data, &part, value, width),
            (Initializer::List(_), _) => {}
        }
    }
    data
}

/// ark32 is big-endian, so a bit-field starts with its most significant bit.
fn append_bit_field(data: &mut Vec<(u64, Datum)>, part: &InitializedPart, value: &Tree, width: u32) {
    let bits = IntType::unsigned(width).truncate(value.as_literal().map_or(0, |literal| literal.to_bits()));
    let end_bit = part.bit_offset + u64::from(width);
    let (end, aligned) = (end_bit.div_ceil(8), bits << (end_bit.next_multiple_of(8) - end_bit));
    for offset in part.bit_offset / 8..end {
        let byte = (aligned >> (8 * (end - 1 - offset))) as u8;
        match data.last_mut() {
            Some((last_offset, Datum::Byte(shared))) if *last_offset == offset => *shared |= byte,
            _ => data.push((offset, Datum::Byte(byte))),
        }
    }
}

/// Returns the number of bytes written.
fn write_datum(unit: &TranslationUnit, datum: Datum, out: &mut String) -> u64 {
    match datum {
        Datum::Scalar(value) => {
            let size = value.ty.size().unwrap_or(1);
            put!(out, "\t.{}\t", ["byte", "short", "long", "quad"][size.ilog2() as usize]);
            match value.evaluate_address() {
                Some(ConstantAddress { variable: Some(id), offset }) => {
                    write_operand(&ark32::offset_address(&ark32::gen_variable_symbol(&unit[id]), offset), 0, out);
                }
                _ => put!(out, "{}", value.as_literal().map_or(0, |literal| literal.to_bits())),
            }
            out.push('\n');
            size.into()
        }
        Datum::String(bytes) => {
            write_string(bytes, out);
            bytes.len() as u64
        }
        Datum::Byte(byte) => {
            put!(out, "\t.byte\t{byte}\n");
            1
        }
    }
}

/// Escapes are octal, because the assembler does not limit the length of a hexadecimal one.
fn write_string(bytes: &[u8], out: &mut String) {
    let (directive, contents) = bytes.strip_suffix(b"\0").map_or(("ascii", bytes), |contents| ("string", contents));
    let escaped = contents.iter().format_with("", |&byte, write| match byte {
        b'"' | b'\\' | b'\n' | b'\t' => write(&byte.escape_ascii()),
        b' '..=b'~' => write(&char::from(byte)),
        _ => write(&format_args!("\\{byte:03o}")),
    });
    put!(out, "\t.{directive}\t\"{escaped}\"\n");
}

fn write_zeros(byte_count: u64, out: &mut String) {
    if byte_count > 0 {
        put!(out, "\t.zero\t{byte_count}\n");
    }
}
