//! GENERIC and GIMPLE: finds the last body in a section.

use memchr::memmem;
use rustc_hash::FxHashSet;

use super::body::BodySplitter;
use super::classify::{is_block_opening, is_fold_log};
use super::lines::{LineCursor, find_line_start, iter_lines_before};
use super::location::split_location;
use super::result::SplitResult;
use crate::syntax::item::{DumpItem, ItemFormat, ItemKind, ItemSubkind};

/// In C and C++, GENERIC has a `;; Function` header and no signature, and may have no braces. The other front ends
/// print a signature and no header.
pub fn split_generic(text: &str, result: &mut SplitResult) {
    let mut lines = LineCursor::new(text, 0);
    if !text.trim_start().starts_with(";;")
        && let Some(opening) = find_last_body(text)
    {
        let lines = add_signature(text, opening, result);
        BodySplitter::new(lines, ItemFormat::Generic, result).split_block();
        return;
    }
    while lines.next_if(|line| line.is_blank() || line.text.starts_with(";;")).is_some() {}
    BodySplitter::new(lines, ItemFormat::Generic, result).split_to_end();
}

pub fn split_gimple(text: &str, result: &mut SplitResult) {
    let Some(opening) = find_last_body(text).or_else(|| find_corrupt_body(text)) else { return };
    let lines = add_signature(text, opening, result);
    let after_body = BodySplitter::new(lines, ItemFormat::Gimple, result).split_block();
    mark_computed_gotos(text, &mut result.items);
    if let Some(start) = find_corrupt_body(after_body.get_remainder()) {
        let line = LineCursor::new(text, after_body.offset + start).number;
        result.add_diagnostic(line, "function body without a signature or an opening brace");
    }
}

pub fn find_code_start(text: &str) -> Option<usize> {
    Some(find_signature_start(text, find_signature_end(text, find_last_body(text)?)))
}

/// Adds the signature of the body that starts at `opening`, and returns a cursor at `opening`.
fn add_signature<'t>(text: &'t str, opening: usize, result: &mut SplitResult) -> LineCursor<'t> {
    let signature_end = find_signature_end(text, opening);
    let mut lines = LineCursor::new(text, find_signature_start(text, signature_end));
    if let Some(first) = lines.peek().filter(|first| first.start < signature_end) {
        let class = (ItemKind::Declaration, ItemSubkind::Signature);
        result.add_item(&first, signature_end - 1, class, ItemFormat::Signature, None);
    }
    while lines.next_if(|line| line.start < opening).is_some() {}
    lines
}

/// Some modifiers print log text between a signature and its brace.
fn find_signature_end(text: &str, opening: usize) -> usize {
    match iter_lines_before(text, opening).find(|(_, line)| !line.starts_with(' ')) {
        Some((start, "Eh tree:")) => start,
        _ => iter_lines_before(text, opening)
            .take_while(|(_, line)| is_fold_log(line))
            .last()
            .map_or(opening, |(start, _)| start),
    }
}

/// A signature is one line, unless `-gimple` breaks it or it lists the fields of a structure.
fn find_signature_start(text: &str, end: usize) -> usize {
    let mut start = end;
    let mut is_in_fields = false;
    for (line_start, line) in iter_lines_before(text, end) {
        let is_part = start == end || is_in_fields || (line.contains(" __GIMPLE") && !line.starts_with(' '));
        if !is_part || line.is_empty() {
            break;
        }
        start = line_start;
        is_in_fields = line.starts_with('}') || (is_in_fields && line.starts_with([' ', '{']));
    }
    start
}

/// The last unindented `{` that follows a signature.
fn find_last_body(text: &str) -> Option<usize> {
    let is_opening = |&(start, line): &(usize, &str)| {
        matches!(line.as_bytes().first(), Some(b'{' | b'[' | b'g'))
            && is_block_opening(split_location(line).1)
            && iter_lines_before(text, find_signature_end(text, start))
                .next()
                .is_some_and(|(_, previous)| previous.ends_with(')') && !previous.starts_with(' '))
    };
    let find_with_ending = |ending: &[u8]| {
        // A backward search for one byte is many times faster than one for several.
        let ends = memchr::memrchr_iter(ending[ending.len() - 2], text.as_bytes()).map(|last| last + 1);
        let ends = ends.filter(|&end| text.as_bytes().get(..=end).is_some_and(|prefix| prefix.ends_with(ending)));
        let mut lines =
            ends.map(|end| (find_line_start(text, end), end)).map(|(start, end)| (start, &text[start..end]));
        lines.find(is_opening).map(|(start, _)| start)
    };
    find_with_ending(b"{\n").or_else(|| find_with_ending(b"gimple_bind <\n"))
}

/// Finds, from its closing brace, the start of a body that lacks its opening brace or its signature.
fn find_corrupt_body(text: &str) -> Option<usize> {
    let closing = memmem::rfind(text.as_bytes(), b"\n}\n")? + 1;
    let is_inside = |line: &str| line.is_empty() || line.starts_with([' ', ';']) || line.ends_with(':');
    let (start, line) = iter_lines_before(text, closing).find(|(_, line)| !is_inside(line))?;
    let has_code = ["  <bb ", " return", " = "].iter().any(|marker| text[start..closing].contains(marker));
    let is_signature = line.ends_with(')');
    (has_code && !line.starts_with("{ Scope")).then_some(if is_signature { start + line.len() + 1 } else { start })
}

/// GIMPLE prints a jump to the label `p` and a jump through the pointer `p` alike.
fn mark_computed_gotos(text: &str, items: &mut [DumpItem]) {
    let get_code = |item: &DumpItem| split_location(&text[item.span]).1;
    let mut labels: Option<FxHashSet<&str>> = None;
    for index in 0..items.len() {
        if items[index].subkind != ItemSubkind::Goto {
            continue;
        }
        let code = get_code(&items[index]);
        let target = code.strip_circumfix("goto ", ";").or_else(|| code.strip_circumfix("gimple_goto <", ">"));
        let Some(target) = target.filter(|target| !target.starts_with('<') && !target.starts_with("__BB")) else {
            continue;
        };
        let labels = labels.get_or_insert_with(|| {
            let definitions = items.iter().filter(|item| item.kind == ItemKind::Label).map(get_code);
            definitions.filter_map(|code| code.trim_prefix("gimple_label <").split([':', '>']).next()).collect()
        });
        if !labels.contains(target) {
            (items[index].subkind, items[index].format) = (ItemSubkind::ComputedGoto, ItemFormat::ComputedGoto);
        }
    }
}
