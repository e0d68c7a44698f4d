//! Renders dump items for display: one line per insn, with the decorations that the options select.

use std::borrow::Cow;

use crate::syntax::asm_lexer::iter_asm_tokens;
use crate::syntax::decoration::{BlockHeader, DecorationKind, find_decorations, is_cfg_comment};
use crate::syntax::rtl::Insn;
use crate::syntax::short_names::{demangle_briefly, find_type_abbreviations};
use crate::syntax::tree::StatementKind;
use crate::syntax::{AsmLine, FunctionDump, ItemKind, ItemSubkind, Level};
use crate::text::{MappedText, Span};

/// A demangled symbol that is longer than this loses its parameters.
const MAX_SIGNATURE_BYTES: usize = 64;

/// Selects what is displayed besides the code. The default displays the least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct DisplayOptions {
    /// GCC's own syntax: RTL as S-expressions, UID suffixes and basic block comments.
    pub verbatim: bool,
    pub locations: bool,
    /// Notes, debug statements, directives and profile counts.
    pub notes: bool,
    /// Folds declarations, and makes assembly readable. `verbatim` overrides it.
    pub concise: bool,
    /// Abbreviates integer types, such as `ullong`. `verbatim` overrides it.
    pub short_types: bool,
}

impl DisplayOptions {
    /// The dump's own text, with nothing hidden.
    pub const VERBATIM: DisplayOptions =
        DisplayOptions { verbatim: true, locations: true, notes: true, concise: false, short_types: false };
    /// What the viewer starts with.
    pub const CONCISE: DisplayOptions =
        DisplayOptions { verbatim: false, locations: false, notes: false, concise: true, short_types: true };

    pub fn is_concise(self) -> bool {
        self.concise && !self.verbatim
    }

    pub fn is_visible(self, dump: &FunctionDump, item_id: usize) -> bool {
        dump.items[item_id].kind != ItemKind::Annotation
            || self.notes && (self.verbatim || !is_cfg_comment(dump, item_id))
    }

    fn is_hidden(self, decoration: DecorationKind) -> bool {
        match decoration {
            DecorationKind::Location => !self.locations,
            DecorationKind::Profile | DecorationKind::InsnCost => !self.notes,
            DecorationKind::Uid => !self.verbatim,
        }
    }
}

/// The text of one item, with control characters escaped.
#[derive(Clone, Debug, Default)]
pub struct RenderedItem {
    /// The UID of an insn in the one-line form, which belongs in the gutter.
    pub uid: Option<u32>,
    /// Maps the spans of the item's syntax tree to the displayed text.
    pub content: MappedText,
}

pub fn iter_visible_items(dump: &FunctionDump, display: DisplayOptions) -> impl Iterator<Item = usize> + '_ {
    (0..dump.items.len()).filter(move |&item_id| display.is_visible(dump, item_id))
}

/// An item that does not parse is rendered from its text.
pub fn render_item(dump: &FunctionDump, item_id: usize, display: DisplayOptions) -> RenderedItem {
    let text_end = dump.get_text(item_id).len();
    render_item_prefix(dump, item_id, display, get_display_indent(dump, item_id, display), text_end)
}

/// Renders an item inside a basic block of a graph, whose edges make the labels of a `switch` redundant.
pub(super) fn render_graph_item(dump: &FunctionDump, item_id: usize, display: DisplayOptions) -> RenderedItem {
    let text = dump.get_text(item_id);
    let is_switch = dump.items[item_id].subkind == ItemSubkind::Switch && !display.verbatim;
    let labels_start = is_switch.then(|| text.rfind(") <")).flatten();
    render_item_prefix(dump, item_id, display, "", labels_start.map_or(text.len(), |start| start + 1))
}

/// GENERIC indents a declaration twice where it executes: before its location and after it.
fn get_display_indent(dump: &FunctionDump, item_id: usize, display: DisplayOptions) -> &str {
    let indent = dump.get_indent(item_id);
    let is_doubled =
        display.is_concise() && !dump.get_text(item_id).starts_with('[') && is_executed_declaration(dump, item_id);
    if is_doubled { &indent[..indent.len() / 2] } else { indent }
}

fn is_executed_declaration(dump: &FunctionDump, item_id: usize) -> bool {
    (dump.level, dump.items[item_id].kind) == (Level::Generic, ItemKind::Code)
        && dump.get_statement(item_id).is_some_and(|statement| matches!(statement.kind, StatementKind::Declaration(_)))
}

/// Renders the first `text_end` bytes of an item.
fn render_item_prefix(
    dump: &FunctionDump,
    item_id: usize,
    display: DisplayOptions,
    indent: &str,
    text_end: usize,
) -> RenderedItem {
    let text = dump.get_text(item_id);
    if !display.verbatim {
        if dump.level == Level::Rtl
            && let Some(insn) = dump.get_insn(item_id)
        {
            return render_insn_line(insn, display);
        } else if let Some(header) = BlockHeader::parse(text) {
            return render_block_label(header, text, display);
        }
    }
    let (mut content, mut start) = (MappedText::default(), 0);
    content.push(indent);
    for (span, replacement) in
        list_replacements(dump, item_id, display).into_iter().filter(|(span, _)| span.end as usize <= text_end)
    {
        if span.start >= start {
            content.push_verbatim(text, Span { start, end: span.start });
        }
        if span.start >= start && !replacement.is_empty() {
            let offset = content.text().len();
            content.push(&replacement);
            content.map_to_original(offset, span);
        }
        start = start.max(span.end);
    }
    content.push_verbatim(text, Span::new(start as usize, text_end));
    RenderedItem { uid: None, content }
}

/// Lists the spans of an item's text that are hidden or spelled differently, by their starts. They may overlap.
fn list_replacements(dump: &FunctionDump, item_id: usize, display: DisplayOptions) -> Vec<(Span, Cow<'static, str>)> {
    let text = dump.get_text(item_id);
    let decorations = if display == DisplayOptions::VERBATIM { Vec::new() } else { find_decorations(dump, item_id) };
    let hidden = decorations.into_iter().filter(|found| display.is_hidden(found.kind));
    let mut replacements: Vec<(Span, Cow<str>)> = hidden.map(|found| (found.span, "".into())).collect();
    if dump.level == Level::Asm && display.is_concise() {
        let code = AsmLine::parse(text).code;
        replacements.extend(iter_asm_tokens(&text[code]).filter_map(|token| demangle_token(text, token)));
        replacements.extend((!display.notes).then(|| (Span::new(code.end as usize, text.len()), "".into())));
    } else if dump.level <= Level::Gimple && !display.verbatim {
        let abbreviations = if display.short_types { find_type_abbreviations(text) } else { Vec::new() };
        replacements.extend(abbreviations.into_iter().map(|(span, name)| (span, name.into())));
        if let Some((location, _)) = replacements.first_mut().filter(|(span, name)| span.start == 0 && name.is_empty())
            && display.concise
        {
            location.end = (text.len() - text[location.end as usize..].trim_start_matches(' ').len()) as u32;
        }
    }
    replacements.sort_by_key(|(span, _)| span.start);
    replacements
}

/// `token` is a slice of `text`.
fn demangle_token(text: &str, token: &str) -> Option<(Span, Cow<'static, str>)> {
    let signature = demangle_briefly(token, true)?;
    let name = if signature.len() > MAX_SIGNATURE_BYTES { demangle_briefly(token, false)? } else { signature };
    let range = text.substr_range(token)?;
    Some((Span::new(range.start, range.end), name.into()))
}

fn render_insn_line(insn: &Insn, display: DisplayOptions) -> RenderedItem {
    let mut content = insn.format_compact(display.notes);
    if display.is_concise() && content.text().contains("_Z") {
        let text = content.text().to_owned();
        let symbols: Vec<_> = iter_asm_tokens(&text).filter_map(|token| demangle_token(&text, token)).collect();
        symbols.iter().rev().for_each(|(span, name)| content.replace_span(*span, name));
    }
    if let Some(location) = insn.location.as_ref().filter(|_| display.locations) {
        content.push(&format!("  [{location}]"));
    }
    RenderedItem { uid: insn.uid.filter(|_| insn.kind.is_executable()), content }
}

fn render_block_label(header: BlockHeader, text: &str, display: DisplayOptions) -> RenderedItem {
    let mut content = MappedText::default();
    content.push(header.indent);
    content.push(&header.to_label(display.notes));
    content.map_to_original(header.indent.len(), Span::new(0, text.len()));
    RenderedItem { uid: None, content }
}
