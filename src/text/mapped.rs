//! Rendered text with a source map.

use super::{Span, escape_controls};

/// Text rendered from an original, with a mapping between the spans of the two.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MappedText {
    text: String,
    mappings: Vec<SpanMapping>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct SpanMapping {
    original: Span,
    rendered: Span,
    /// The bytes are identical, so offsets inside the spans also correspond.
    is_verbatim: bool,
}

impl MappedText {
    /// All of `original`, with control characters escaped.
    pub fn from_original(original: &str) -> MappedText {
        let mut rendered = MappedText::default();
        rendered.push_verbatim(original, Span::new(0, original.len()));
        rendered
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Appends `text` without a mapping.
    pub fn push(&mut self, text: &str) {
        self.text.push_str(&escape_controls(text));
    }

    /// Appends `span` of `original`.
    pub fn push_verbatim(&mut self, original: &str, span: Span) {
        let start = self.text.len();
        self.push(&original[span]);
        let rendered = Span::new(start, self.text.len());
        self.mappings.push(SpanMapping {
            original: span,
            rendered,
            is_verbatim: rendered.range().len() == span.range().len(),
        });
    }

    /// Maps the text appended since offset `start` to `original`. Mappings may nest; add inner ones first.
    pub fn map_to_original(&mut self, start: usize, original: Span) {
        self.mappings.push(SpanMapping { original, rendered: Span::new(start, self.text.len()), is_verbatim: false });
    }

    /// Replaces `span` of the rendered text. A mapping that contains it grows or shrinks with it.
    pub fn replace_span(&mut self, span: Span, replacement: &str) {
        let replacement = escape_controls(replacement);
        self.text.replace_range(span.range(), &replacement);
        let end = span.start + replacement.len() as u32;
        let shift = |offset: u32| if offset >= span.end { offset - span.end + end } else { offset.min(end) };
        for SpanMapping { rendered, is_verbatim, .. } in &mut self.mappings {
            *is_verbatim &= rendered.end <= span.start || rendered.start >= span.end;
            *rendered = Span { start: shift(rendered.start), end: shift(rendered.end) };
        }
    }

    /// The union of the mappings inside `original`, or else the innermost mapping that contains it.
    pub fn find_rendered_span(&self, original: Span) -> Option<Span> {
        let inside = self.mappings.iter().filter_map(|mapping| mapping.find_rendered_span(original)).reduce(Span::to);
        inside.or_else(|| {
            self.mappings.iter().find(|mapping| mapping.original.contains(original)).map(|mapping| mapping.rendered)
        })
    }

    /// The span of the original that `rendered` maps to, including any omitted text inside it.
    pub fn find_original_span(&self, rendered: Span) -> Option<Span> {
        let first =
            self.mappings.iter().find(|mapping| mapping.rendered.range().contains(&(rendered.start as usize)))?;
        if !first.is_verbatim {
            return Some(first.original);
        }
        let verbatim = self.mappings.iter().filter(|mapping| mapping.is_verbatim);
        verbatim.filter_map(|mapping| translate_span(rendered, mapping.rendered, mapping.original)).reduce(Span::to)
    }
}

impl SpanMapping {
    fn find_rendered_span(&self, original: Span) -> Option<Span> {
        if self.is_verbatim {
            translate_span(original, self.original, self.rendered)
        } else {
            original.contains(self.original).then_some(self.rendered)
        }
    }
}

/// Translates the intersection of `span` and `from` into `to`, which has the same length as `from`.
fn translate_span(span: Span, from: Span, to: Span) -> Option<Span> {
    let (start, end) = (span.start.max(from.start), span.end.min(from.end));
    (start < end).then(|| Span { start: start - from.start + to.start, end: end - from.start + to.start })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_map_across_omitted_text_in_both_directions() {
        let original = "a = [t.c:1:2] b + c";
        let mut rendered = MappedText::default();
        rendered.push_verbatim(original, Span::new(0, 4));
        rendered.push_verbatim(original, Span::new(14, 19));
        assert_eq!(&rendered.text()[rendered.find_rendered_span(Span::new(4, 15)).unwrap()], "b");
        assert_eq!(&original[rendered.find_original_span(Span::new(8, 9)).unwrap()], "c");
        assert_eq!(&original[rendered.find_original_span(Span::new(0, 5)).unwrap()], "a = [t.c:1:2] b");
        assert_eq!(rendered.find_rendered_span(Span::new(5, 8)), None);
    }
}
