//! Builds the pattern that finds the token under the cursor in GCC's own text.

use crate::session::document::Document;
use crate::syntax::Level;
use crate::syntax::rtl::Expr;
use crate::text::Span;

impl Document {
    /// Returns a pattern for `token`, which is a span of the rendered row, or else for the row's insn or SSA name.
    pub fn build_grep_pattern(&self, row: usize, token: Option<Span>) -> Result<String, String> {
        let rendered = self.render_row(row);
        let original = token.and_then(|token| rendered.find_original_span(token));
        let from_item = || {
            let (dump, item_id) = self.get_item(row)?;
            match (dump.level, original) {
                (Level::Rtl, Some(span)) => {
                    let expressions = dump.get_insn(item_id)?.iter_expressions();
                    expressions.filter(|expr| expr.span.contains(span)).last().map(build_expression_pattern)
                }
                (Level::Rtl | Level::Asm, None) => Some(format!(r"^\(\w*insn\S* {} ", dump.items[item_id].uid?)),
                (Level::Gimple, None) => self.find_ssa_result(row).as_deref().map(build_word_pattern),
                (_, span) => {
                    dump.get_text(item_id).get(span?.range()).map(|it| build_word_pattern(&dump.strip_uids(it)))
                }
            }
        };
        let from_text = || rendered.text().get(token?.range()).map(build_word_pattern);
        from_item().or_else(from_text).ok_or_else(|| "select a token with h and l, or press S to type a pattern".into())
    }
}

fn build_expression_pattern(expr: &Expr) -> String {
    match (expr.as_reg(), expr.as_int(), expr.as_symbol()) {
        (Some(register), ..) => format!(r"\(reg\S* {}\b", register.number),
        (_, Some(value), _) => format!(r"\(const_int {value} "),
        (.., Some(symbol)) => regex::escape(symbol),
        _ => format!(r"\({}\b", expr.code),
    }
}

/// An operator is delimited by spaces, so that `<` does not match `<<`.
fn build_word_pattern(word: &str) -> String {
    let is_word_character = |character: char| character.is_alphanumeric() || character == '_';
    let [start, end] = [word.starts_with(is_word_character), word.ends_with(is_word_character)];
    match (start, end) {
        (false, false) => format!(" {} ", regex::escape(word)),
        _ => format!("{}{}{}", if start { r"\b" } else { "" }, regex::escape(word), if end { r"\b" } else { "" }),
    }
}
