//! The logs in which the split, peephole and combine passes name the insns that they replace.

use super::rtl::Uid;
use crate::cache::ByteSize;

/// The replacement of some insns by others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rewrite {
    pub kind: RewriteKind,
    pub old: Vec<Uid>,
    /// After combine, this is the last of the old insns.
    pub new: Vec<Uid>,
    /// The location in the machine description, such as `i386.md:5711`. GCC 11 and later log it.
    pub template: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RewriteKind {
    Split,
    Peephole,
    Combine,
}

impl RewriteKind {
    /// Returns the kind of rewrite that the pass `name` logs.
    pub fn from_pass_name(name: &str) -> Option<RewriteKind> {
        match name.trim_end_matches(|last: char| last.is_ascii_digit()) {
            "combine" | "late_combine" => Some(RewriteKind::Combine),
            "peephole" => Some(RewriteKind::Peephole),
            other if other.contains("split") || other.ends_with("treg_combine") => Some(RewriteKind::Split),
            _ => None,
        }
    }
}

/// The rewrites of one pass in one function, in order.
pub struct RewriteLog(Vec<Rewrite>);

impl RewriteLog {
    /// `section` is the function's part of the dump.
    pub fn parse(kind: RewriteKind, section: &[u8]) -> RewriteLog {
        RewriteLog(parse_rewrites(kind, section))
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Rewrite> {
        self.0.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl ByteSize for RewriteLog {
    fn byte_size(&self) -> usize {
        2 * size_of_val(&self.0[..])
    }
}

fn parse_rewrites(kind: RewriteKind, section: &[u8]) -> Vec<Rewrite> {
    if kind == RewriteKind::Combine {
        return iter_line_suffixes(section, "allowing combination of insns ").filter_map(parse_combination).collect();
    }
    // The log comes before the insns, which are most of the section.
    let Some(last) = memchr::memmem::rfind(section, b"deleting insn with uid = ") else { return Vec::new() };
    let end = memchr::memchr(b'\n', &section[last..]).map_or(section.len(), |length| last + length);
    parse_replacements(kind, &String::from_utf8_lossy(&section[..end]))
}

/// The pseudos with which a `subreg` pass replaced the words of `pseudo`, in the order of their byte offsets.
pub fn find_word_pseudos(log: &str, pseudo: u32) -> Option<Vec<u32>> {
    Some(parse_uids(iter_line_suffixes(log.as_bytes(), &format!("Splitting reg {pseudo} ->")).next()?).collect())
}

fn iter_line_suffixes<'a>(section: &'a [u8], prefix: &'a str) -> impl Iterator<Item = &'a str> {
    memchr::memmem::find_iter(section, prefix).filter_map(move |offset| {
        let rest = &section[offset + prefix.len()..];
        str::from_utf8(&rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())]).ok()
    })
}

fn parse_uids(text: &str) -> impl Iterator<Item = Uid> {
    text.split(|character: char| !character.is_ascii_digit()).filter_map(|digits| digits.parse().ok())
}

fn parse_combination(line: &str) -> Option<Rewrite> {
    let old: Vec<Uid> = parse_uids(line).collect();
    Some(Rewrite { kind: RewriteKind::Combine, new: vec![*old.last()?], old, template: None })
}

/// Each entry names its template, its new insns and its old insns, in that order. GCC 5 omits the template.
fn parse_replacements(kind: RewriteKind, log: &str) -> Vec<Rewrite> {
    let empty = Rewrite { kind, old: Vec::new(), new: Vec::new(), template: None };
    let mut rewrites: Vec<Rewrite> = Vec::new();
    let mut is_open = false;
    for line in log.lines() {
        if let Some(rest) = line.strip_prefix("Splitting with ") {
            let template =
                rest.split_once('(').map(|(_, location)| location.trim_end().trim_end_matches(')').to_owned());
            rewrites.push(Rewrite { template, ..empty.clone() });
            is_open = true;
        } else if let Some(rest) = line.strip_prefix("scanning new insn with uid = ") {
            if !is_open || rewrites.last().is_none_or(|last| !last.old.is_empty()) {
                rewrites.push(empty.clone());
            }
            rewrites.last_mut().into_iter().for_each(|last| last.new.extend(parse_uids(rest)));
            is_open = true;
        } else if let Some(rest) = line.strip_prefix("deleting insn with uid = ") {
            // A split replaces one insn; whatever is deleted after it is a dead move.
            let open =
                rewrites.last_mut().filter(|last| is_open && (kind != RewriteKind::Split || last.old.is_empty()));
            if let Some(last) = open {
                last.old.extend(parse_uids(rest));
                last.old.dedup();
            }
        } else if rewrites.last().is_some_and(|last| !last.old.is_empty()) {
            is_open = false;
        }
    }
    rewrites.retain(|rewrite| !rewrite.old.is_empty());
    rewrites
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn split_log_yields_template_and_old_and_new_uids() {
        let log = "Splitting with gen_split_3 (i386.md:1)\n\
                   Splitting with gen_split_78 (i386.md:5711)\nscanning new insn with uid = 19.\n\
                   scanning new insn with uid = 20.\ndeleting insn with uid = 7.\ndeleting insn with uid = 7.\n\
                   deleting insn with uid = 9.\nscanning new insn with uid = 21.\ndeleting insn with uid = 8.\n";
        let split = |old, new: &[Uid], template: Option<&str>| Rewrite {
            kind: RewriteKind::Split,
            old: vec![old],
            new: new.to_vec(),
            template: template.map(str::to_owned),
        };
        let expected = [split(7, &[19, 20], Some("i386.md:5711")), split(8, &[21], None)];
        assert_eq!(parse_rewrites(RewriteKind::Split, log.as_bytes()), expected);
    }

    #[test]
    fn combine_reuses_the_uid_of_the_last_insn() {
        let rewrites = parse_rewrites(RewriteKind::Combine, b"allowing combination of insns 2, 7 and 8\r\n");
        assert_eq!((&rewrites[0].old[..], &rewrites[0].new[..]), (&[2, 7, 8][..], &[8][..]));
    }
}
