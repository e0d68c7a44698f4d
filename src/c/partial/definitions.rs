//! A lexical index of the typedefs, enumerators and `const` objects in a C file. Block scopes are not evaluated.

use memchr::memmem;
use rustc_hash::FxHashMap;

use super::directives::is_identifier_character;
use crate::c::token::{CToken, CTokenKind, lex};
use crate::text::{SourceFile, Span};

/// Large enough for the enumerations of parser generators.
const MAX_ENUM_BYTES: usize = 1 << 16;

#[derive(Clone, Copy)]
pub enum NameDefinition {
    /// The type that a typedef names.
    Typedef(Span),
    /// An enumerator with the value `base + offset`, where `base` is the last explicit value or zero.
    Enumerator { base: Option<Span>, offset: u32 },
    /// A `const` object with an initializer, which GCC folds when optimizing.
    Object { ty: Span, value: Span },
}

#[derive(Default)]
pub struct DefinitionIndex {
    file_scope: FxHashMap<Box<str>, Vec<(u32, NameDefinition)>>,
    /// Each definition with the span in which it is visible.
    scoped: FxHashMap<Box<str>, Vec<(Span, NameDefinition)>>,
}

impl DefinitionIndex {
    pub fn build(source: &SourceFile) -> DefinitionIndex {
        let mut definitions = DefinitionIndex::default();
        let text = source.text();
        // Matching only at the start of a line excludes nearly all text in comments.
        let find_keyword = |word: &'static str| {
            memmem::find_iter(text.as_bytes(), word).filter(|&index| {
                let before = text[..index].trim_end_matches([' ', '\t']);
                let before = before.strip_suffix("typedef").or(before.strip_suffix("static")).unwrap_or(before);
                let before = before.trim_end_matches([' ', '\t']);
                before.is_empty() || before.ends_with('\n')
            })
        };
        find_keyword("typedef").for_each(|index| _ = definitions.scan_typedef(text, index + "typedef".len()));
        find_keyword("enum").for_each(|index| _ = definitions.scan_enumeration(source, index));
        find_keyword("const ").for_each(|index| _ = definitions.scan_const_object(text, index + "const ".len()));
        definitions
    }

    /// Each definition of the typedef or enumerator `name`, with its byte offset.
    pub fn get(&self, name: &str) -> &[(u32, NameDefinition)] {
        self.file_scope.get(name).map_or_default(Vec::as_slice)
    }

    /// Each `const` object `name` that is in scope at byte offset `index`, with its own offset. The innermost is first.
    pub fn iter_scoped(&self, name: &str, index: u32) -> impl Iterator<Item = (u32, NameDefinition)> + use<'_> {
        let scopes = self.scoped.get(name).map_or_default(Vec::as_slice);
        let earlier = scopes[..scopes.partition_point(|(scope, _)| scope.start <= index)].iter().rev();
        earlier.take_while(move |(scope, _)| index < scope.end).map(|&(scope, definition)| (scope.start, definition))
    }

    fn define(&mut self, name: &str, offset: usize, definition: NameDefinition) {
        self.file_scope.entry(name.into()).or_default().push((offset as u32, definition));
    }

    /// Accepts only typedefs that consist of identifiers, such as `typedef unsigned long word;`.
    fn scan_typedef(&mut self, text: &str, start: usize) -> Option<()> {
        let length = text[start..]
            .find(|character: char| !is_identifier_character(character) && character != ' ' && character != '\t')?;
        let (ty, name) = text[start..start + length].trim_end().rsplit_once([' ', '\t'])?;
        text[start + length..]
            .starts_with(';')
            .then(|| self.define(name, start, NameDefinition::Typedef(Span::new(start, start + ty.len()))))
    }

    /// Accepts only `const TYPE name = value;` on one line. An indented one is visible to the end of its function.
    fn scan_const_object(&mut self, text: &str, start: usize) -> Option<()> {
        let (head, rest) = text[start..].lines().next()?.split_once('=')?;
        let (ty, name) = head
            .trim_end()
            .rsplit_once(' ')
            .filter(|_| head.chars().all(|character| is_identifier_character(character) || character == ' '))?;
        let value = start + head.len() + 1;
        let end = value + rest.find(';').filter(|&end| !rest[..end].contains(','))?;
        let is_indented = text[..start].rsplit('\n').next()?.starts_with([' ', '\t']);
        let scope_end = is_indented.then(|| memmem::find(&text.as_bytes()[end..], b"\n}")).flatten();
        let scope = Span::new(end, scope_end.map_or(text.len(), |length| end + length));
        let definition =
            NameDefinition::Object { ty: Span::new(start, start + ty.len()), value: Span::new(value, end) };
        self.scoped.entry(name.into()).or_default().push((scope, definition));
        Some(())
    }

    fn scan_enumeration(&mut self, source: &SourceFile, start: usize) -> Option<()> {
        let text = source.text().as_bytes();
        let window = &text[start..text.len().min(start + MAX_ENUM_BYTES)];
        let open = memchr::memchr3(b'{', b';', b'(', window).filter(|&index| window[index] == b'{')?;
        let close = open + memchr::memchr(b'}', &window[open..])?;
        let body = lex(source, Span::new(start + open + 1, start + close));
        let tokens: Vec<CToken> = body.filter(|token| token.kind != CTokenKind::Newline).collect();
        let (mut base, mut offset) = (None, 0);
        for enumerator in tokens.split(|token| token.text == ",") {
            match enumerator {
                [_] => {}
                [_, equals, first, ..] if equals.text == "=" && enumerator.iter().all(|token| token.text != "#") => {
                    (base, offset) = (Some(first.span.to(enumerator.last()?.span)), 0);
                }
                // After a directive or a macro invocation, the remaining values are unknown.
                _ => return None,
            }
            self.define(enumerator[0].text, start, NameDefinition::Enumerator { base, offset });
            offset += 1;
        }
        Some(())
    }
}
