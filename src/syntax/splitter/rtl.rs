//! RTL: finds the last insn chain in a section.

use std::sync::LazyLock;

use memchr::arch::all::packedpair::HeuristicFrequencyRank;
use memchr::memmem::{Finder, FinderBuilder};

use super::classify::{FALLTHROUGH_COMMENT, is_rtl_comment};
use super::lines::{Line, LineCursor, iter_lines_before};
use super::result::{ItemClass, SplitResult};
use super::slim;
use crate::syntax::item::{ItemFormat, ItemKind, ItemSubkind};
use crate::syntax::rtl::Uid;

/// The start of an insn: `(CODE UID PREV NEXT`. The numbers are `None` under `-fdump-unnumbered`.
#[derive(Clone, Copy)]
pub(super) struct InsnHeader {
    pub class: ItemClass,
    uid: Option<Uid>,
    pub previous: Option<Uid>,
    pub next: Option<Uid>,
}

pub(super) const END_OF_CHAIN: Option<Uid> = Some(0);

impl InsnHeader {
    pub fn parse(line: impl AsRef<[u8]>) -> Option<InsnHeader> {
        let bytes = line.as_ref().strip_prefix(b"(")?;
        let code_length = bytes.iter().position(|byte| !matches!(byte, b'a'..=b'z' | b'_'))?;
        let class = match &bytes[..code_length] {
            b"insn" => (ItemKind::Code, ItemSubkind::Other),
            b"jump_insn" => (ItemKind::Code, ItemSubkind::JumpInsn),
            b"call_insn" => (ItemKind::Code, ItemSubkind::CallInsn),
            b"code_label" => (ItemKind::Label, ItemSubkind::Other),
            b"note" => (ItemKind::Annotation, ItemSubkind::Note),
            b"barrier" => (ItemKind::Annotation, ItemSubkind::Barrier),
            b"debug_insn" => (ItemKind::Annotation, ItemSubkind::Debug),
            b"jump_table_data" => (ItemKind::Annotation, ItemSubkind::JumpTable),
            _ => return None,
        };
        let mut rest = &bytes[code_length..];
        rest = &rest[rest.iter().position(|byte| matches!(byte, b' ' | b'#' | b'\n'))?..];
        let (uid, previous, next) = (take_uid(&mut rest)?, take_uid(&mut rest)?, take_uid(&mut rest)?);
        Some(InsnHeader { class, uid, previous, next })
    }

    fn is_followed_by(&self, successor: &InsnHeader) -> bool {
        self.next.zip(successor.uid).is_none_or(|(next, uid)| next == uid)
    }
}

/// Consumes a number, or the `#` that replaces one.
#[inline]
fn take_uid(rest: &mut &[u8]) -> Option<Option<Uid>> {
    let text = rest.strip_prefix(b" ").unwrap_or(rest);
    if let Some(after) = text.strip_prefix(b"#") {
        *rest = after;
        return Some(None);
    }
    let (digits, after) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    *rest = after;
    let number = digits.iter().fold(0u32, |sum, digit| sum.wrapping_mul(10).wrapping_add(u32::from(digit - b'0')));
    (!digits.is_empty()).then_some(Some(number))
}

pub fn split_insns(text: &str, result: &mut SplitResult) {
    // Logs quote insns in both formats, so the last insn determines the format of the chain.
    if is_last_insn_slim(text)
        && let Some(start) = slim::find_chain_start(text)
    {
        return slim::split_insns(text, start, result);
    }
    // An intact chain starts at its first note, which is much faster to find than by following the chain backward.
    if let Some(start) = find_first_note(text.as_bytes()) {
        split_chain(text, start, result);
        let last_start = result.items.last().map(|last| last.span.start as usize);
        if result.diagnostics.is_empty() && last_start == iter_headers_backward(text).next().map(|(start, _)| start) {
            return;
        }
        *result = SplitResult::default();
    }
    if let Some(start) = find_chain_start(text) {
        split_chain(text, start, result);
    }
}

fn split_chain(text: &str, start: usize, result: &mut SplitResult) {
    let mut lines = LineCursor::new(text, start);
    // `None` at the start and after a corrupt header.
    let mut previous: Option<InsnHeader> = None;
    while let Some(first) = lines.next() {
        if first.is_blank() || is_rtl_comment(first.text) {
            // GCC 3.4 lists the live registers on a separate line.
            if first.text.ends_with("registers live:") {
                lines.next_if(|registers| !registers.text.starts_with('('));
            }
            continue;
        }
        let header = InsnHeader::parse(first.text);
        let end = find_insn_end(&first, &mut lines);
        let class =
            header.map_or((ItemKind::Code, ItemSubkind::Other), |header| refine_class(header, &text[first.start..end]));
        result.add_item(&first, end, class, ItemFormat::Insn, header.and_then(|header| header.uid));
        if let Some((previous, _)) = previous.zip(header).filter(|(previous, header)| !previous.is_followed_by(header))
        {
            let message = format!("insn {} is missing before this insn", previous.next.unwrap_or_default());
            result.add_diagnostic(first.number, message);
        }
        if header.is_some_and(|header| header.next == END_OF_CHAIN) {
            return;
        }
        previous = header;
    }
    if let Some(missing) = previous.and_then(|last| last.next) {
        result.report_truncation(format_args!("insn {missing}"));
    }
}

/// The offset of the last note that has no predecessor. No insn of the last chain precedes it.
pub fn find_first_note(bytes: &[u8]) -> Option<usize> {
    iter_first_notes(bytes).filter(|&start| bytes[..start].ends_with(b"\n")).last()
}

/// Iterates over the offsets of the notes that have no predecessor.
pub(super) fn iter_first_notes(bytes: &[u8]) -> impl Iterator<Item = usize> {
    const PREFIX: &str = "(note ";
    static FINDER: LazyLock<Finder<'static>> =
        LazyLock::new(|| FinderBuilder::new().build_forward_with_ranker(NoteRanker, PREFIX));
    FINDER.find_iter(bytes).filter(move |&start| {
        let mut after_uid = bytes[start + PREFIX.len()..].iter().skip_while(|&&byte| byte != b' ');
        after_uid.nth(1) == Some(&b'0')
            && InsnHeader::parse(&bytes[start..]).is_some_and(|header| header.previous == END_OF_CHAIN)
    })
}

/// Makes a search for `(note` test its first and last byte. By default it tests `(n`, which every `(nil)` has.
struct NoteRanker;

impl HeuristicFrequencyRank for NoteRanker {
    fn rank(&self, byte: u8) -> u8 {
        if matches!(byte, b'(' | b'e') { 0 } else { u8::MAX }
    }
}

pub fn find_code_start(text: &str) -> Option<usize> {
    if is_last_insn_slim(text) { slim::find_chain_start(text) } else { find_first_note(text.as_bytes()) }
}

fn refine_class(header: InsnHeader, insn: &str) -> ItemClass {
    let (kind, subkind) = header.class;
    match subkind {
        ItemSubkind::Note if insn.ends_with("NOTE_INSN_BASIC_BLOCK)") => (kind, ItemSubkind::BasicBlock),
        ItemSubkind::Note if insn.ends_with("NOTE_INSN_FUNCTION_BEG)") => (kind, ItemSubkind::FunctionBegin),
        _ => (kind, subkind),
    }
}

/// Whether `line` starts an insn that has no successor.
pub fn is_last_insn(line: &str) -> bool {
    InsnHeader::parse(line).is_some_and(|header| header.next == END_OF_CHAIN)
}

fn is_last_insn_slim(text: &str) -> bool {
    let is_slim = |line: &str| InsnHeader::parse(line).map(|_| false).or_else(|| slim::split_uid(line).map(|_| true));
    iter_lines_before(text, text.len()).find_map(|(_, line)| is_slim(line)).unwrap_or(false)
}

fn iter_headers_backward(text: &str) -> impl Iterator<Item = (usize, InsnHeader)> {
    let starts = memchr::memrchr_iter(b'\n', text.as_bytes()).map(|newline| newline + 1).chain([0]);
    starts.filter_map(|start| Some((start, InsnHeader::parse(&text[start..])?)))
}

/// The last chain starts at the last insn that has no predecessor.
fn find_chain_start(text: &str) -> Option<usize> {
    let mut headers = iter_headers_backward(text);
    let (mut start, mut header) = headers.next()?;
    // The start of the consecutively linked insns that end the section.
    let mut linked_start = None;
    while header.previous != END_OF_CHAIN {
        let Some(previous) = headers.next().filter(|(_, previous)| previous.next != END_OF_CHAIN) else {
            return Some(find_misplaced_first_insn(text, linked_start.unwrap_or(start)));
        };
        if !previous.1.is_followed_by(&header) && !follows_indented_text(text, start) {
            linked_start.get_or_insert(start);
        }
        (start, header) = previous;
    }
    Some(start)
}

fn follows_indented_text(text: &str, start: usize) -> bool {
    iter_lines_before(text, start).next().is_some_and(|(_, line)| line.starts_with(' ') && line.ends_with(')'))
}

/// A chain starts with a note. If that does not start a line, it is corrupt or GCC 3.4 appended it to a line of log.
fn find_misplaced_first_insn(text: &str, second_insn: usize) -> usize {
    match iter_lines_before(text, second_insn).find(|(_, line)| !line.is_empty() && !is_rtl_comment(line)) {
        Some((start, line)) if line.contains("(note") || line.contains("NOTE_INSN") => {
            start + line.find("(note").unwrap_or(0)
        }
        _ => second_insn,
    }
}

/// An insn continues over indented lines. An asm template may contain unindented ones.
fn find_insn_end(first: &Line, lines: &mut LineCursor) -> usize {
    let mut end = first.end();
    while lines.get_remainder().starts_with([' ', '\t']) && !lines.get_remainder().starts_with(FALLTHROUGH_COMMENT) {
        end = lines.next().map_or(end, |line| line.end());
    }
    let text = &lines.text[first.start..end];
    let is_closed = |text: &str| text.trim_end_matches(')').ends_with("(nil") && text.ends_with("))");
    let is_jump_label = |line: &str| line.starts_with(" -> ");
    if is_closed(text)
        || text.starts_with("(note")
        || !text.contains("(asm_")
        || text.rsplit('\n').next().is_some_and(is_jump_label)
    {
        return end;
    }
    let is_last = |line: &Line| is_closed(line.text) || is_jump_label(line.text);
    lines.skip_through(is_last, |line| InsnHeader::parse(line.text).is_some()).unwrap_or(end)
}
