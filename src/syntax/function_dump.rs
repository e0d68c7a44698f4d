//! One function at one pass: its text, split into items that are parsed on first use.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;

use super::item::{DumpItem, ItemFormat, ItemKind, ItemSubkind, ParseDiagnostic, Syntax};
use super::level::Level;
use super::rtl::{Expr, Insn};
use super::splitter::{self, SplitResult};
use super::tree::{Declaration, Node, Statement};
use super::uid_suffix::{detect_uid_suffixes, iter_uid_suffixes, strip_uid_suffixes};
use crate::cache::{self, ByteSize, CacheKey};
use crate::text::{Location, Span, parse_leading_integer};

#[derive(Debug)]
pub struct FunctionDump {
    pub level: Level,
    /// The function's whole section of the dump, including the pass's log. Lines end in LF.
    pub text: String,
    /// The code after the pass, in order. The rest of `text` is log.
    pub items: Vec<DumpItem>,
    pub diagnostics: Vec<ParseDiagnostic>,
    has_uid_suffixes: OnceLock<bool>,
}

impl FunctionDump {
    /// Finds the function's last body in its section of a dump, and splits it into items without parsing them.
    pub fn split(level: Level, text: String) -> FunctionDump {
        let text = splitter::normalize_line_endings(&text).unwrap_or(text);
        let SplitResult { mut items, diagnostics } = splitter::split_section(level, &text);
        items.shrink_to_fit();
        FunctionDump { level, text, items, diagnostics, has_uid_suffixes: OnceLock::new() }
    }

    /// Copies one item into a dump of its own, so that quoting it does not keep the rest in memory.
    pub fn extract_item(&self, item_id: usize) -> FunctionDump {
        let (indent, item) = (self.get_indent(item_id), &self.items[item_id]);
        let text = [indent, self.get_text(item_id)].concat();
        let copy =
            DumpItem { span: Span::new(indent.len(), text.len()), line: 0, syntax: item.syntax.clone(), ..*item };
        let has_uid_suffixes = OnceLock::from(self.has_uid_suffixes());
        FunctionDump { level: self.level, text, items: vec![copy], diagnostics: Vec::new(), has_uid_suffixes }
    }

    /// Whether a match of [`iter_uid_suffixes`] is a UID here, and not the end of a temporary's name such as `LED.4`.
    pub fn has_uid_suffixes(&self) -> bool {
        let declarations = self.iter_item_ids(ItemKind::Declaration).map(|item_id| self.get_text(item_id));
        *self.has_uid_suffixes.get_or_init(|| self.level <= Level::Gimple && detect_uid_suffixes(declarations))
    }

    /// Returns `text`, which is part of this dump, as GCC prints it without `-uid`.
    pub fn strip_uids<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let has_suffix = iter_uid_suffixes(text).next().is_some() && self.has_uid_suffixes();
        if has_suffix { strip_uid_suffixes(text) } else { Cow::Borrowed(text) }
    }

    /// Returns an item's text as GCC prints it without `-uid`.
    pub fn get_plain_text(&self, item_id: usize) -> Cow<'_, str> {
        self.strip_uids(self.get_text(item_id))
    }

    pub fn get_text(&self, item_id: usize) -> &str {
        &self.text.as_str()[self.items[item_id].span]
    }

    /// The indentation of an item's first line.
    pub fn get_indent(&self, item_id: usize) -> &str {
        let before = &self.text[..self.items[item_id].span.start as usize];
        &before[before.trim_end_matches([' ', '\t']).len()..]
    }

    /// The pass's log: the prefix of `text` that precedes the code.
    pub fn get_log(&self) -> &str {
        &self.text[..self.items.first().map_or(self.text.len(), |first| first.span.start as usize)]
    }

    /// Whether an attribute or a pragma gives the function flags of its own.
    pub fn has_optimize_attribute(&self) -> bool {
        self.get_attribute_text().contains("optimize (")
    }

    /// Whether `parameter`, at `index` from zero, is a reference or `this`, or is named by a `nonnull` attribute.
    pub fn is_parameter_nonnull(&self, index: usize, parameter: &Declaration) -> bool {
        let names_parameter = |after_name: &str| match after_name.strip_prefix(" (").and_then(|it| it.split_once(')')) {
            Some((positions, _)) => positions.split(", ").any(|position| position.parse() == Ok(index + 1)),
            None => true,
        };
        parameter.name.text == "this"
            || parameter.ty.contains('&')
            || self.get_attribute_text().replace("returns_nonnull", "").split("nonnull").skip(1).any(names_parameter)
    }

    pub fn has_restrict_parameter(&self) -> bool {
        self.items.is_empty() || self.get_text(0).contains(" restrict")
    }

    /// GIMPLE prints the function's attributes above its signature.
    fn get_attribute_text(&self) -> &str {
        self.get_log().lines().next_back().filter(|line| line.starts_with("__attribute__")).unwrap_or_default()
    }

    /// Whether the log has anything besides the function's header.
    pub fn has_log(&self) -> bool {
        self.get_log().lines().any(|line| !line.trim().is_empty() && !line.starts_with(";; Function"))
    }

    pub fn get_syntax(&self, item_id: usize) -> &Syntax {
        self.items[item_id].syntax.get_or_init(|| parse_cached(self.items[item_id].format, self.get_text(item_id)))
    }

    pub fn get_statement(&self, item_id: usize) -> Option<&Statement> {
        match self.get_syntax(item_id) {
            Syntax::Statement(statement) => Some(statement),
            _ => None,
        }
    }

    pub fn get_insn(&self, item_id: usize) -> Option<&Insn> {
        match self.get_syntax(item_id) {
            Syntax::Insn(insn) => Some(insn),
            _ => None,
        }
    }

    /// An item's source location. Only the unquoted RTL locations of old releases require parsing.
    pub fn get_location(&self, item_id: usize) -> Option<Location> {
        let text = self.get_text(item_id);
        match self.items[item_id].format {
            ItemFormat::Generic | ItemFormat::DirectiveBody | ItemFormat::Gimple | ItemFormat::ComputedGoto => {
                Location::parse(splitter::split_location(text).0?)
            }
            ItemFormat::Insn => {
                splitter::find_quoted_location(text).or_else(|| self.get_insn(item_id)?.location.clone())
            }
            _ => None,
        }
    }

    /// The number of the basic block that an item with [`ItemSubkind::BasicBlock`] starts, found without parsing.
    pub fn get_block_number(&self, item_id: usize) -> Option<u32> {
        let is_header = self.items[item_id].subkind == ItemSubkind::BasicBlock;
        let text = splitter::split_location(is_header.then(|| self.get_text(item_id))?).1;
        let markers = ["bb ", "basic block ", "__BB(", "NOTE_INSN_BASIC_BLOCK "];
        let (_, number) = markers.into_iter().find_map(|marker| text.split_once(marker))?;
        u32::try_from(parse_leading_integer(number)).ok()
    }

    pub fn iter_subkind(&self, subkind: ItemSubkind) -> impl Iterator<Item = usize> + '_ {
        (0..self.items.len()).filter(move |&item_id| self.items[item_id].subkind == subkind)
    }

    pub fn iter_item_ids(&self, kind: ItemKind) -> impl Iterator<Item = usize> + '_ {
        (0..self.items.len()).filter(move |&item_id| self.items[item_id].kind == kind)
    }

    /// The statements or insns that contain any of the ascending `offsets` of the text, or that directly precede one.
    pub fn iter_code_at(&self, offsets: impl Iterator<Item = usize>) -> impl Iterator<Item = usize> {
        let item_counts = offsets.map(|offset| self.items.partition_point(|item| item.span.start as usize <= offset));
        let item_ids = item_counts.dedup().filter_map(|count| count.checked_sub(1));
        item_ids.filter(|&item_id| self.items[item_id].kind == ItemKind::Code)
    }

    /// Whether this is GENERIC as a graph of nodes, which `RawGraph` reads.
    pub fn is_raw_generic(&self) -> bool {
        self.items.first().is_some_and(|first| first.format == ItemFormat::RawNode)
    }
}

impl ByteSize for FunctionDump {
    fn byte_size(&self) -> usize {
        // Parsed items have entries of their own.
        self.text.len() + size_of_val(&self.items[..])
    }
}

impl ByteSize for Syntax {
    fn byte_size(&self) -> usize {
        let owned_bytes = match self {
            Syntax::Statement(statement) => statement.iter_nodes().skip(1).count() * size_of::<Node>(),
            Syntax::Insn(insn) => insn.iter_expressions().count() * size_of::<Expr>(),
            Syntax::RawNode(node) => size_of_val(&node.fields[..]),
            Syntax::Asm(_) | Syntax::Unparsed(_) => 0,
        };
        size_of::<Syntax>() + owned_bytes
    }
}

/// Most passes leave most items unchanged, so nine in ten have been parsed before.
fn parse_cached(format: ItemFormat, text: &str) -> Arc<Syntax> {
    cache::get_or_insert_with(CacheKey::shared((format as u8, text)), || {
        format.parse(text).unwrap_or_else(|error| Syntax::Unparsed(error.to_string()))
    })
}
