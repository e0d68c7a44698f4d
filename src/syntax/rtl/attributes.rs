//! The flags and bracketed attributes that GCC attaches to an RTL expression.

use std::fmt;

use compact_str::CompactString;

use crate::text::InternedStr;

/// The letters after a code, such as `/s/u`. Their meaning depends on the code; `Expr` and `Insn` name them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags(u32);

impl Flags {
    pub fn from_letters(letters: &str) -> Flags {
        Flags(letters.bytes().filter(u8::is_ascii_lowercase).fold(0, |set, letter| set | 1 << (letter - b'a')))
    }

    pub fn has(self, letter: char) -> bool {
        letter.is_ascii_lowercase() && self.0 >> (letter as u8 - b'a') & 1 == 1
    }

    /// The letters, in the order in which GCC prints them.
    pub fn iter(self) -> impl Iterator<Item = char> {
        "sfvucji".chars().filter(move |&letter| self.has(letter))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Register {
    pub number: u32,
    /// Hard and virtual registers have names; pseudos have none.
    pub name: Option<InternedStr>,
    /// `REG_EXPR`: the variable that the register holds, such as `x`, `_3` or `<retval>`. It is only a hint.
    pub variable: Option<CompactString>,
    /// `REG_OFFSET`: the byte offset in `variable`. It is negative for a widened value on a big-endian target.
    pub offset: i64,
    /// The register's number before register allocation.
    pub original: Option<u32>,
}

impl Register {
    /// Adds one bracketed attribute, given without its brackets: `orig:84 b+4 `, ` b `, `+4 ` or `84`.
    pub(super) fn add_attribute(&mut self, text: &str) {
        let after_prefix = text.trim_prefix("orig:");
        let reference = after_prefix.trim_start_matches(|digit: char| digit.is_ascii_digit());
        self.original = after_prefix[..after_prefix.len() - reference.len()].parse().ok().or(self.original);
        if !reference.is_empty() {
            let (variable, offset) = split_offset(reference.trim());
            (self.variable, self.offset) = (variable, offset.unwrap_or(0));
        }
    }
}

/// The `[1 p_2(D)->x+0 S4 A32]` of a `mem`. It displays without the brackets.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MemoryAttributes {
    /// Set 0 conflicts with every set.
    pub alias_set: i32,
    /// `MEM_EXPR`: the tree reference that the access implements, as printed. It is only a hint.
    pub expression: Option<CompactString>,
    /// Bytes from the start of `expression`. `None` if unknown or not a compile-time constant, as is `size`.
    pub offset: Option<i64>,
    pub size: Option<u64>,
    pub alignment_bits: Option<u32>,
    /// 0 is the generic address space.
    pub address_space: u8,
}

impl MemoryAttributes {
    /// Parses the text between the brackets, from the right, because the expression may hold anything.
    pub(super) fn parse(text: &str) -> Option<MemoryAttributes> {
        let (alias_set, mut rest) = text.split_at(text.find(' ').unwrap_or(text.len()));
        let address_space = pop_field(&mut rest, " AS").unwrap_or(0);
        let alignment_bits = pop_field(&mut rest, " A");
        let size = pop_field(&mut rest, " S");
        if size.is_none() {
            rest = strip_polynomial(rest, " S[").unwrap_or(rest);
        }
        let (expression, offset) = split_offset(rest.trim());
        Some(MemoryAttributes {
            alias_set: alias_set.parse().ok()?,
            expression,
            offset,
            size,
            alignment_bits,
            address_space,
        })
    }
}

/// Removes `key` and the number after it from the end of `text`.
fn pop_field<T: std::str::FromStr>(text: &mut &str, key: &str) -> Option<T> {
    let before_digits = text.trim_end_matches(|digit: char| digit.is_ascii_digit());
    let rest = before_digits.strip_suffix(key)?;
    let value = text[before_digits.len()..].parse().ok()?;
    *text = rest;
    Some(value)
}

/// Removes a scalable quantity such as `S[16, 16]`, which starts with `opening`, from the end of `text`.
fn strip_polynomial<'t>(text: &'t str, opening: &str) -> Option<&'t str> {
    let is_coefficient = |character: char| character.is_ascii_digit() || ", -".contains(character);
    text.strip_suffix(']')?.trim_end_matches(is_coefficient).strip_suffix(opening)
}

/// Splits `a+4` into the reference and the offset. Either may be absent.
fn split_offset(text: &str) -> (Option<CompactString>, Option<i64>) {
    let split = text.rsplit_once('+').and_then(|(reference, offset)| Some((reference, offset.parse().ok()?)));
    let reference = split.map(|(reference, _)| reference).or_else(|| strip_polynomial(text, "+[")).unwrap_or(text);
    ((!reference.is_empty()).then(|| reference.into()), split.map(|(_, offset)| offset))
}

impl fmt::Display for MemoryAttributes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.alias_set, self.expression.as_deref().unwrap_or_default())?;
        self.offset.iter().try_for_each(|offset| write!(f, "+{offset}"))?;
        self.size.iter().try_for_each(|size| write!(f, " S{size}"))?;
        self.alignment_bits.iter().try_for_each(|bits| write!(f, " A{bits}"))?;
        if self.address_space == 0 { Ok(()) } else { write!(f, " AS{}", self.address_space) }
    }
}
