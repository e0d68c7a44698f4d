//! Control-flow facts that no syntax tree holds: the comments that state edges, and the labels in assembly.

use std::ops::Range;

use super::function_dump::FunctionDump;
use super::splitter::split_location;

/// GCC's number for the exit block.
pub const EXIT_BLOCK_NUMBER: u32 = 1;

/// The block numbers in the `;; succ:` comment that `-blocks` prints after a block. `None` if there is no comment.
///
/// `item_ids` runs from the block's first item to the next block's.
pub fn parse_successors(dump: &FunctionDump, item_ids: Range<usize>) -> Option<Vec<u32>> {
    Some(iter_successor_comments(get_text_of_items(dump, item_ids))?.filter_map(parse_successor_number).collect())
}

/// Why control may take an edge that no jump or fall-through accounts for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EdgeCause {
    Exception,
    /// A `longjmp`, a nonlocal `goto` or a computed jump.
    Abnormal,
}

/// The successors whose flags, which `-blocks-details` prints as in `(EH,EXECUTABLE)`, state a cause.
pub fn parse_edge_causes(dump: &FunctionDump, item_ids: Range<usize>) -> Vec<(u32, EdgeCause)> {
    let parse_line = |line: &str| {
        let has_flag = |name: &str| line.split(['(', ',', ')']).any(|flag| flag == name);
        let causes = [("EH", EdgeCause::Exception), ("ABNORMAL", EdgeCause::Abnormal)];
        Some((parse_successor_number(line)?, causes.into_iter().find(|(name, _)| has_flag(name))?.1))
    };
    iter_successor_comments(get_text_of_items(dump, item_ids)).into_iter().flatten().filter_map(parse_line).collect()
}

/// Iterates over the lines of the first `;; succ:` comment in `text`, one for each successor.
pub(super) fn iter_successor_comments(text: &str) -> Option<impl Iterator<Item = &str>> {
    let mut comments = text.lines().map(|line| line.strip_prefix(";;"));
    let first = comments.by_ref().flatten().find_map(|comment| comment.trim_start().strip_prefix("succ:"))?;
    // Each further successor is on a line of its own, aligned with the first.
    Some([first].into_iter().chain(comments.map_while(|comment| comment?.strip_prefix("          "))))
}

pub(super) fn parse_successor_number(comment: &str) -> Option<u32> {
    match comment.split_whitespace().next()? {
        "EXIT" => Some(EXIT_BLOCK_NUMBER),
        number => number.parse().ok(),
    }
}

/// The block number in `; pc falls through to BB 7`, which GCC 11 and later print after a block in `item_ids` that
/// falls through to another than the next.
pub fn parse_fallthrough_hint(dump: &FunctionDump, item_ids: Range<usize>) -> Option<u32> {
    let (_, rest) = get_text_of_items(dump, item_ids).split_once("\n      ; pc falls through to BB ")?;
    rest.lines().next()?.parse().ok()
}

/// The number and label in `goto <bb 10> (<L7>);`. GCC 5 prints the number of a labeled block nowhere else.
pub fn parse_block_alias(goto: &str) -> Option<(u32, &str)> {
    let (number, label) = goto.split_once("goto <bb ")?.1.split_once("> (")?;
    Some((number.parse().ok()?, label.strip_suffix(");")?))
}

/// The number in `goto <bb 10>;`, found without parsing. The probability after it makes nearly every goto distinct.
pub fn parse_goto_block(goto: &str) -> Option<u32> {
    split_location(goto).1.strip_prefix("goto <bb ")?.split_once(">;")?.0.parse().ok()
}

impl FunctionDump {
    /// Whether an item is a `sequence`: a jump or a call with the insns in its delay slots.
    pub fn is_sequence(&self, item_id: usize) -> bool {
        let text = self.get_text(item_id);
        memchr::memchr(b'\n', text.as_bytes()).map_or(text, |end| &text[..end]).ends_with("(sequence [")
    }
}

/// The label that a line of assembly defines.
pub fn parse_asm_label(line: &str) -> &str {
    line.split(':').next().unwrap_or(line).trim()
}

/// The operands of an instruction that are spelled like local labels.
pub fn iter_asm_label_operands(instruction: &str) -> impl Iterator<Item = &str> {
    instruction.split([' ', '\t', ',']).filter(|operand| operand.starts_with(['.', '$', 'L']))
}

/// The text of some items, with the comments that follow each.
pub(super) fn get_text_of_items(dump: &FunctionDump, item_ids: Range<usize>) -> &str {
    let get_start = |item_id: usize| dump.items.get(item_id).map_or(dump.text.len(), |item| item.span.start as usize);
    &dump.text[get_start(item_ids.start)..get_start(item_ids.end)]
}
