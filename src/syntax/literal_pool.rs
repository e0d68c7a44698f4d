//! The constants that an assembly file keeps under local labels, and the operands that refer to them.

use std::fmt::{Display, LowerExp};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::asm_data::{AsmEntry, AssemblyFile};
use super::asm_datum::{AsmDatum, get_scalar_width, parse_integer};
use super::asm_lexer::{is_local_label, iter_asm_tokens};
use crate::cache::ByteSize;

/// Longer values are truncated.
const MAX_STRING_BYTES: usize = 60;
const MAX_VALUE_COUNT: usize = 4;

enum Literal {
    /// The bit pattern and the size in bytes.
    Integer(u128, u64),
    String(Vec<u8>),
    /// An expression that depends on the address of a symbol.
    Address(String),
}

/// The data after each local label, with each datum's offset from the label.
#[derive(Default)]
pub struct LiteralPools(FxHashMap<String, Vec<(u64, Literal)>>);

/// Finds the operands of an instruction that have the form `.L5` or `.L5+8`.
pub fn find_label_operands(instruction: &str) -> Vec<(&str, u64)> {
    let tokens = iter_asm_tokens(instruction).collect_vec();
    let find_offset = |index: usize| match tokens[index + 1..] {
        ["+", number, ..] => parse_integer(number)?.try_into().ok(),
        _ => None,
    };
    let labels = tokens.iter().positions(|token| is_local_label(token));
    labels.map(|index| (tokens[index], find_offset(index).unwrap_or(0))).collect()
}

/// Returns the first label of a data directive, such as `.L7` in `.byte (.L7-.L3)/2`.
pub fn parse_table_entry(line: &str) -> Option<&str> {
    let (directive, operands) = line.split_once(char::is_whitespace)?;
    get_scalar_width(directive).and(iter_asm_tokens(operands).find(|token| is_local_label(token)))
}

impl LiteralPools {
    pub fn parse(text: &str) -> LiteralPools {
        let (file, mut pools) = (AssemblyFile::parse(text), FxHashMap::default());
        let sections = file.sections.iter().map(|section| &section.entries);
        for object in sections.flat_map(|entries| entries.chunk_by(|_, next| matches!(next, AsmEntry::Data(_)))) {
            if let [AsmEntry::Label(label), entries @ ..] = object
                && is_local_label(label)
                && !entries.is_empty()
            {
                pools.insert((*label).to_owned(), read_literals(&file, entries));
            }
        }
        LiteralPools(pools)
    }

    pub fn has_label(&self, label: &str) -> bool {
        self.0.contains_key(label)
    }

    /// Formats the data from `start` to `end` bytes after `label`. Returns `None` for a jump table.
    pub fn format_value(&self, label: &str, start: u64, end: u64, big_endian: Option<bool>) -> Option<String> {
        let data = self.0.get(label)?.iter().skip_while(|(offset, _)| *offset != start);
        let literals = data.take_while(|(offset, _)| *offset < end).map(|(_, literal)| literal).collect_vec();
        match (&literals[..], big_endian) {
            ([], _) => None,
            ([Literal::Integer(bits, byte_count)], _) => Some(format_integer(*bits, *byte_count)),
            ([Literal::Integer(first, 4), Literal::Integer(second, 4)], Some(is_big_endian)) => {
                Some(format_integer(join_words(*first, *second, is_big_endian), 8))
            }
            _ => {
                let values: Option<Vec<String>> =
                    literals.iter().take(MAX_VALUE_COUNT).map(|it| self.format_literal(it)).collect();
                let ellipsis = if literals.len() > MAX_VALUE_COUNT { ", …" } else { "" };
                let floats = format_float_vector(&literals[..literals.len().min(MAX_VALUE_COUNT)], big_endian);
                Some(values?.join(", ") + ellipsis + &floats.map_or_default(|text| text + ellipsis))
            }
        }
    }

    fn format_literal(&self, literal: &Literal) -> Option<String> {
        match literal {
            Literal::Integer(bits, _) => Some(format_bits(*bits)),
            Literal::String(bytes) => Some(format_string(bytes)),
            Literal::Address(text) => match find_label_operands(text).first() {
                Some(&(label, 0)) if let Some([(_, Literal::String(bytes))]) = self.0.get(label).map(Vec::as_slice) => {
                    Some(format!("address of {}", format_string(bytes)))
                }
                Some(&(label, _)) if is_code_label(label) => None,
                _ if iter_asm_tokens(text).count() == 1 => Some(format!("address of {text}")),
                _ => Some(text.clone()),
            },
        }
    }
}

impl ByteSize for LiteralPools {
    fn byte_size(&self) -> usize {
        self.0.values().map(|literals| 96 + 96 * literals.len()).sum()
    }
}

fn is_code_label(label: &str) -> bool {
    label[".L".len()..].starts_with(|first: char| first.is_ascii_digit())
}

/// Stops at a directive that has no fixed size, because the offsets after it are unknown.
fn read_literals(file: &AssemblyFile, entries: &[AsmEntry]) -> Vec<(u64, Literal)> {
    let (mut literals, mut offset) = (Vec::new(), 0_u64);
    for entry in entries {
        let AsmEntry::Data(datum) = entry else { break };
        // A `.word` in a pool holds an address, so it has at least four bytes on the targets that have pools.
        let byte_count = file.measure(datum).unwrap_or(4);
        let literal = match (datum, literals.last_mut()) {
            (AsmDatum::Bytes(bytes), Some((_, Literal::String(prefix)))) => {
                prefix.extend(bytes);
                None
            }
            (AsmDatum::Bytes(bytes), _) => Some(Literal::String(bytes.clone())),
            (AsmDatum::Zeros(_), Some((_, Literal::String(_)))) => None,
            (AsmDatum::Zeros(_), _) => Some(Literal::Integer(0, byte_count)),
            (AsmDatum::Integer { value, .. }, _) => {
                Some(Literal::Integer(value.cast_unsigned() & u128::MAX >> (128 - 8 * byte_count), byte_count))
            }
            (AsmDatum::Address { symbol, addend: 0, .. }, _) => Some(Literal::Address((*symbol).to_owned())),
            (AsmDatum::Address { symbol, addend, .. }, _) => Some(Literal::Address(format!("{symbol}{addend:+}"))),
            (AsmDatum::Expression { width: None, .. }, _) => break,
            (AsmDatum::Expression { text, .. }, _) => Some(Literal::Address((*text).to_owned())),
        };
        literals.extend(literal.map(|literal| (offset, literal)));
        offset = offset.saturating_add(byte_count);
    }
    literals
}

fn join_words(first: u128, second: u128, is_big_endian: bool) -> u128 {
    if is_big_endian { first << 32 | second } else { second << 32 | first }
}

fn format_bits(bits: u128) -> String {
    if bits < 1 << 16 { bits.to_string() } else { format!("{bits:#x}") }
}

fn format_integer(bits: u128, byte_count: u64) -> String {
    format_bits(bits) + &format_floats(&[bits], byte_count).unwrap_or_default()
}

/// Words may be floats or the halves of doubles. The reading with fewer digits is the likelier one.
fn format_float_vector(literals: &[&Literal], big_endian: Option<bool>) -> Option<String> {
    let as_integer = |literal: &&Literal| match **literal {
        Literal::Integer(bits, byte_count) => Some((bits, byte_count)),
        _ => None,
    };
    let (lanes, sizes): (Vec<u128>, Vec<u64>) = literals.iter().map(as_integer).collect::<Option<_>>()?;
    let byte_count = sizes.into_iter().all_equal_value().ok()?;
    let doubles = big_endian.filter(|_| byte_count == 4 && lanes.len() % 2 == 0).and_then(|is_big_endian| {
        format_floats(&lanes.iter().tuples().map(|(&a, &b)| join_words(a, b, is_big_endian)).collect_vec(), 8)
    });
    doubles.into_iter().chain(format_floats(&lanes, byte_count)).min_by_key(String::len)
}

/// The assembly does not state the type, so patterns that are plausible floating-point numbers are also shown as such.
fn format_floats(lanes: &[u128], byte_count: u64) -> Option<String> {
    let (name, values): (_, Option<Vec<String>>) = match byte_count {
        _ if lanes.iter().all(|&bits| bits == 0) => return None,
        4 => ("float", lanes.iter().map(|&bits| format_float(f32::from_bits(bits as u32), 3)).collect()),
        8 => ("double", lanes.iter().map(|&bits| format_float(f64::from_bits(bits as u64), 10)).collect()),
        _ => return None,
    };
    Some(format!(", as {name} {}", values?.join(", ")))
}

/// A value of extreme magnitude is plausible if it has at most `max_digit_count` digits and is not subnormal.
fn format_float<T: Copy + Display + LowerExp + Into<f64>>(value: T, max_digit_count: usize) -> Option<String> {
    let (magnitude, scientific) = (value.into().abs(), format!("{value:e}"));
    if magnitude == 0.0 || (1e-12..1e12).contains(&magnitude) {
        return Some(value.to_string());
    }
    let min_normal = if size_of::<T>() == 4 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
    let digit_count = scientific.split_once('e')?.0.matches(char::is_numeric).count();
    (magnitude >= min_normal && digit_count <= max_digit_count).then_some(scientific)
}

fn format_string(bytes: &[u8]) -> String {
    let bytes = bytes.trim_suffix(b"\0");
    let ellipsis = if bytes.len() > MAX_STRING_BYTES { "…" } else { "" };
    format!("\"{}{ellipsis}\"", bytes[..bytes.len().min(MAX_STRING_BYTES)].escape_ascii()).replace("\\'", "'")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pool_entries_are_found_by_offset() {
        let pools = LiteralPools::parse(
            ".L3:\n\t.word\t0\n\t.word\t1073217536\n\t.word\t.LC0\n.L4:\n\t.word\t.L7\n.LC0:\n\t.ascii\t\"a\\012\"\n\t.ascii\t\"\\000\"\n",
        );
        assert_eq!(find_label_operands("ldr\tr0, .L3+8"), [(".L3", 8)]);
        assert_eq!(pools.format_value(".L3", 0, 8, Some(false)).unwrap(), "0x3ff8000000000000, as double 1.5");
        assert_eq!(pools.format_value(".L3", 8, u64::MAX, None).unwrap(), r#"address of "a\n""#);
        assert_eq!(pools.format_value(".L4", 0, u64::MAX, None), None);
    }
}
