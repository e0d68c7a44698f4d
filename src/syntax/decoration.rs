//! Text that dump modifiers add to an item without changing its meaning: locations, profile counts, UIDs and the
//! basic block comments of `-blocks`.

use super::function_dump::FunctionDump;
use super::item::ItemSubkind;
use super::level::Level;
use super::rtl::Insn;
use super::uid_suffix::iter_uid_suffixes;
use crate::text::{Span, find_string_end};

/// Bounds the search for the end of a bracketed location, so that nested array indices take linear time.
const MAX_LOCATION_BYTES: usize = 4096;

/// A removable part of an item's text. The span includes the space that separates it from the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decoration {
    pub span: Span,
    pub kind: DecorationKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecorationKind {
    /// `[a.c:3:7]`, from `-lineno`, or the location of an insn.
    Location,
    /// `[local count: 1073741824]`, `[INV]`, or the space that stands for an unknown count in `<bb 2> :`.
    Profile,
    /// The `D.1982` of `countD.1982`, from `-uid`.
    Uid,
    /// The cost, length and pattern name that `-dp` appends to an instruction.
    InsnCost,
}

/// Returns an item's text without any decoration.
pub fn strip_decorations(dump: &FunctionDump, item_id: usize) -> String {
    let mut text = dump.get_text(item_id).to_owned();
    find_decorations(dump, item_id).iter().rev().for_each(|found| text.replace_range(found.span.range(), ""));
    text
}

/// Returns the decorations of an item, in order and without overlap. Parses the item only if it is an insn.
pub fn find_decorations(dump: &FunctionDump, item_id: usize) -> Vec<Decoration> {
    let text = dump.get_text(item_id);
    let (span, kind) = match dump.level {
        Level::Generic | Level::Gimple => return find_tree_decorations(dump, text),
        Level::Rtl => {
            (dump.get_insn(item_id).and_then(|insn| find_insn_location(text, insn)), DecorationKind::Location)
        }
        Level::Asm => (find_insn_cost(text), DecorationKind::InsnCost),
    };
    span.map(|span| Decoration { span, kind }).into_iter().collect()
}

/// Finds the locations in the text of a GENERIC or GIMPLE statement.
pub fn find_statement_locations(text: &str) -> Vec<Span> {
    let decorations = find_bracket_decorations(text).into_iter();
    decorations.filter(|found| found.kind == DecorationKind::Location).map(|found| found.span).collect()
}

/// Finds the last `"a.c":3:7` or `a.c:3` in the text of an insn, without parsing it.
pub fn scan_insn_location(text: &str) -> Option<Span> {
    let is_position = |character: char| character.is_ascii_digit() || character == ':';
    // A mode also follows a colon, but starts with a letter.
    let precedes_digit = |&offset: &usize| text.as_bytes().get(offset + 1).is_some_and(u8::is_ascii_digit);
    let colon = memchr::memrchr_iter(b':', text.as_bytes()).find(precedes_digit)?;
    let file = text[..colon].trim_end_matches(is_position);
    let start = match file.strip_suffix('"') {
        Some(quoted) => quoted.rfind('"')?,
        None => file.rfind(' ').filter(|&space| file[..space].ends_with(')') && !file[space..].contains('"'))? + 1,
    };
    let rest = text[colon..].trim_start_matches(is_position);
    let rest = rest.strip_prefix(" discrim ").map_or(rest, |rest| rest.trim_start_matches(is_position));
    Some(Span::new(start, text.len() - rest.len()))
}

/// Whether an item is a `;; pred:`, `;; succ:` or similar comment that `-blocks` prints around a basic block.
pub fn is_cfg_comment(dump: &FunctionDump, item_id: usize) -> bool {
    dump.items[item_id].subkind == ItemSubkind::Comment && dump.get_text(item_id).starts_with(";;")
}

/// The `;; basic block 3, loop depth 1, ...` comment that `-blocks` prints instead of the label `<bb 3>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockHeader<'t> {
    pub number: u32,
    /// The label's indentation, which is printed after the `;;`.
    pub indent: &'t str,
    /// The execution count, followed by its quality in parentheses from GCC 8 on. Only `-details` prints it.
    count: Option<&'t str>,
}

impl<'t> BlockHeader<'t> {
    pub fn parse(text: &'t str) -> Option<BlockHeader<'t>> {
        let (indent, fields) = text.strip_prefix(";;")?.split_once(" basic block ")?;
        let number = fields.split(',').next()?.parse().ok()?;
        let count = fields.split_once(", count ").map(|(_, count)| count);
        indent.trim().is_empty().then_some(BlockHeader { number, indent, count })
    }

    /// Formats the label that GCC prints for this block without `-blocks`.
    pub fn to_label(self, with_count: bool) -> String {
        let number = self.number;
        match self.count.map(|count| count.split_once(" (")).filter(|_| with_count) {
            Some(Some((value, quality))) => {
                let is_local = quality.starts_with("estimated locally") && !quality.contains("globally");
                format!("<bb {number}> [{}count: {value}]:", if is_local { "local " } else { "" })
            }
            None if with_count => format!("<bb {number}> :"),
            _ => format!("<bb {number}>:"),
        }
    }
}

fn find_tree_decorations(dump: &FunctionDump, text: &str) -> Vec<Decoration> {
    if text.starts_with("<bb ") && text.ends_with("> :") {
        let span = Span::new(text.len() - " :".len(), text.len() - ":".len());
        return vec![Decoration { span, kind: DecorationKind::Profile }];
    }
    let (mut decorations, mut start) = (Vec::new(), 0);
    // UIDs are searched between the brackets, because a file name can contain anything.
    for bracket in find_bracket_decorations(text).into_iter().map(Some).chain([None]) {
        let code = &text[start..bracket.map_or(text.len(), |bracket| bracket.span.start as usize)];
        let suffixes = iter_uid_suffixes(code).take_while(|_| dump.has_uid_suffixes());
        decorations.extend(suffixes.map(|suffix| Decoration {
            span: Span::new(start + suffix.start as usize, start + suffix.end as usize),
            kind: DecorationKind::Uid,
        }));
        decorations.extend(bracket);
        start = bracket.map_or(start, |bracket| bracket.span.end as usize);
    }
    decorations
}

/// Finds the locations and profile counts of a statement, outside string literals.
fn find_bracket_decorations(text: &str) -> Vec<Decoration> {
    let (bytes, mut decorations, mut offset) = (text.as_bytes(), Vec::new(), 0);
    while let Some(distance) = bytes.get(offset..).and_then(|rest| memchr::memchr2(b'[', b'"', rest)) {
        let start = offset + distance;
        if bytes[start] == b'"' {
            offset = find_string_end(bytes, start);
            continue;
        }
        let content = find_bracket_content(&text[start + 1..]).unwrap_or_default();
        let (end, follows_space) = (start + content.len() + 2, start == 0 || bytes[start - 1] == b' ');
        let (span, kind) = if is_location(content) || content == "0:0" && follows_space {
            (Span::new(start, end + usize::from(bytes.get(end) == Some(&b' '))), DecorationKind::Location)
        } else if follows_space && is_profile(content) {
            (Span::new(start.saturating_sub(1).max(offset), end), DecorationKind::Profile)
        } else {
            offset = start + 1;
            continue;
        };
        decorations.push(Decoration { span, kind });
        offset = span.end as usize;
    }
    decorations
}

/// Returns the length of the location at the start of `text`, including its brackets.
pub(super) fn measure_location(text: &str) -> Option<usize> {
    let content = find_bracket_content(text.strip_prefix('[')?)?;
    (content == "0:0" || is_location(content)).then_some(content.len() + 2)
}

/// Returns the length of the profile count or branch probability at the start of `text`, including its brackets.
pub(super) fn measure_profile(text: &str) -> Option<usize> {
    let content = find_bracket_content(text.strip_prefix('[')?)?;
    (is_profile(content) || content.ends_with('%')).then_some(content.len() + 2)
}

/// Returns the prefix of `text` before the first unmatched `]`.
fn find_bracket_content(text: &str) -> Option<&str> {
    let (bytes, mut depth) = (&text.as_bytes()[..text.len().min(MAX_LOCATION_BYTES)], 1);
    let end = memchr::memchr2_iter(b'[', b']', bytes).find(|&index| {
        depth += if bytes[index] == b'[' { 1 } else { -1 };
        depth == 0
    })?;
    Some(&text[..end])
}

fn is_location(content: &str) -> bool {
    let before_discriminator = strip_number(content.as_bytes()).and_then(|rest| rest.strip_suffix(b" discrim "));
    let position = before_discriminator.unwrap_or(content.as_bytes());
    let before_column = strip_number(position).and_then(|rest| rest.strip_suffix(b":"));
    before_column.and_then(strip_number).is_some_and(|file| file.ends_with(b":"))
}

/// Removes the digits that end `text`. `None` if there are none.
fn strip_number(text: &[u8]) -> Option<&[u8]> {
    let digit_count = text.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    (digit_count > 0).then(|| &text[..text.len() - digit_count])
}

fn is_profile(content: &str) -> bool {
    content == "INV" || content.starts_with("local count: ") || content.starts_with("count: ")
}

/// Matches the location directly after the pattern, so that a string operand is never mistaken for it.
fn find_insn_location(text: &str, insn: &Insn) -> Option<Span> {
    let (location, start) = (insn.location.as_ref()?, insn.pattern.as_ref()?.span.end as usize);
    let column = location.column.map_or_default(|column| format!(":{column}"));
    let spellings = [format!(" \"{}\":{}{column}", location.file, location.line), format!(" {location}")];
    let rest = spellings.iter().find_map(|spelling| text[start..].strip_prefix(spelling))?;
    let rest = rest.strip_prefix(" discrim ").map_or(rest, |rest| rest.trim_start_matches(char::is_numeric));
    Some(Span::new(start, text.len() - rest.len()))
}

fn find_insn_cost(text: &str) -> Option<Span> {
    let start = text.rfind("\t[c=")?;
    (!text[start..].contains('"')).then(|| Span::new(start, text.len()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::ItemKind;

    fn list_decorations(body: &str) -> Vec<String> {
        let dump = FunctionDump::split(Level::Gimple, format!("f ()\n{{\n{body}\n}}\n"));
        let item_id = dump.iter_item_ids(ItemKind::Code).next().unwrap();
        let describe = |found: &Decoration| format!("{:?} `{}`", found.kind, &dump.get_text(item_id)[found.span]);
        find_decorations(&dump, item_id).iter().map(describe).collect()
    }

    #[test]
    fn file_names_and_strings_contain_no_decorations() {
        assert_eq!(
            list_decorations(r#"  [v[2]/LCD.1.c:4:3] aD.20[iD.21] = gD.9 ("[a.c:1:2] xD.3");"#),
            ["Location `[v[2]/LCD.1.c:4:3] `", "Uid `D.20`", "Uid `D.21`", "Uid `D.9`"]
        );
        assert_eq!(list_decorations("  [0:0] goto <bb 7>; [INV]"), ["Location `[0:0] `", "Profile ` [INV]`"]);
    }

    #[test]
    fn temporary_in_a_plain_dump_has_no_uid() {
        assert_eq!(list_decorations("  uint8_t CTRL.0;\n\n  CTRL.0 = CTRL;"), [""; 0]);
    }

    #[test]
    fn block_header_formats_as_the_plain_label() {
        let cases = [
            ("maybe hot", "<bb 3> :"),
            ("count 7 (estimated locally, freq 0.5), maybe hot", "<bb 3> [local count: 7]:"),
            ("count 0 (precise), probably never executed", "<bb 3> [count: 0]:"),
            ("count 0, freq 9100, maybe hot", "<bb 3>:"),
        ];
        for (fields, expected) in cases {
            let comment = format!(";;   basic block 3, loop depth 0, {fields}");
            assert_eq!(BlockHeader::parse(&comment).unwrap().to_label(true), expected);
        }
    }
}
