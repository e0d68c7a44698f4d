//! Names of variables, fields, types and labels.

use std::fmt;

use compact_str::CompactString;

use crate::syntax::uid_suffix::strip_uid_suffixes;

/// A type as the dump spells it, without UIDs: `long unsigned int`, `uint8_t`, `struct pair *`.
pub type TypeName = CompactString;

/// One occurrence of a declaration's name or of an SSA name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Name {
    /// Without the suffixes that the other fields hold: `x`, `x_3`, `_7`. An anonymous declaration is `D.2067`.
    /// Under `-asmname` this is the assembler name; the dump does not mark the difference.
    pub text: CompactString,
    /// `DECL_UID`. GCC prints it for anonymous declarations and under `-uid`, and never for an SSA name.
    pub uid: Option<u32>,
    /// `(D)`: the SSA name holds the value at function entry.
    pub is_default_definition: bool,
    /// `(ab)`: the SSA name occurs in a PHI on an abnormal edge.
    pub is_abnormal: bool,
}

impl Name {
    /// Parses a name with its suffixes, such as `x_1(D)(ab)` or `xD.1995`.
    pub fn parse(spelling: &str) -> Name {
        let base = spelling.trim_suffix("(ab)").trim_suffix("(D)").trim_suffix("(ab)");
        let suffixes = &spelling[base.len()..];
        let (text, uid) = split_uid(base);
        Name {
            text: text.trim_end().into(),
            uid,
            is_default_definition: suffixes.contains("(D)"),
            is_abnormal: suffixes.contains("(ab)"),
        }
    }

    /// No member is a temporary, so even the small UID of a built-in record's member is one: `gp_offsetD.2`.
    pub(super) fn parse_member(spelling: &str) -> Name {
        match spelling.rsplit_once("D.").map(|(stem, digits)| (stem, digits.parse())) {
            Some((stem, Ok(uid))) if !stem.is_empty() => Name { uid: Some(uid), ..Name::parse(stem) },
            _ => Name::parse(spelling),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }
}

/// Splits `xD.1995` into `x` and 1995. `D.1995` keeps its whole text.
fn split_uid(name: &str) -> (&str, Option<u32>) {
    let before_digits = name.trim_end_matches(|character: char| character.is_ascii_digit());
    let digits = &name[before_digits.len()..];
    let (Some(stem), Ok(uid)) = (before_digits.strip_suffix("D."), digits.parse()) else { return (name, None) };
    // The gimplifier names a copy of `ID` `ID.0`. Only built-in declarations have UIDs that small.
    let is_temporary = digits.len() == 1 || (digits.len() == 2 && stem.ends_with(char::is_uppercase));
    match stem {
        "" => (name, Some(uid)),
        _ if is_temporary => (name, None),
        _ => (stem, Some(uid)),
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}

/// The target of a jump.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Label {
    /// `<bb 3>`
    Block(u32),
    /// Without angle brackets: `L0`, `D.2005`, `again`.
    Name(Name),
}

impl Label {
    /// Parses `<bb 3>`, `__BB3`, `<L0>` or `again`.
    pub fn parse(spelling: &str) -> Label {
        let text = spelling.strip_circumfix('<', '>').unwrap_or(spelling);
        let number = text.strip_prefix("bb ").or_else(|| text.strip_prefix("__BB"));
        number.and_then(|number| number.parse().ok()).map_or_else(|| Label::Name(Name::parse(text)), Label::Block)
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Label::Block(number) => write!(f, "bb {number}"),
            Label::Name(name) => name.fmt(f),
        }
    }
}

/// Removes the suffixes that `-uid` adds to each name in a type.
pub(super) fn parse_type_name(spelling: &str) -> TypeName {
    strip_uid_suffixes(spelling.trim()).into()
}
