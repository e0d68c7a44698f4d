//! Diagnostics for lexical and syntax errors.

use pest::error::{Error, ErrorVariant, InputLocation};

use super::builder::{AstBuilder, MAX_DEPTH, Rule, describe_punctuation, make_depth_error};
use crate::c::token::{CToken, CTokenKind};
use crate::c::{CompileError, SourcePosition, Validity};

/// Rejects invalid tokens and tokens that occur only outside the supported subset.
pub fn check_tokens(tokens: &[CToken]) -> Result<(), CompileError> {
    let mut depth = 0usize;
    for (index, token) in tokens.iter().enumerate() {
        let before = index.checked_sub(1).map_or("", |index| tokens[index].text);
        let feature = match (before, token.text) {
            (before, "...") if !matches!(before, "," | "(") => "ranges with `...`",
            ("[", "[") => "attributes in square brackets",
            ("(", "{") => "statement expressions",
            ("?", ":") => "`?:` without a middle operand",
            ("goto", "*") => "computed gotos",
            ("L" | "u" | "U" | "u8", _) if matches!(token.kind, CTokenKind::Character | CTokenKind::String) => {
                "wide characters"
            }
            (_, word) if token.kind == CTokenKind::Name && is_extension(word) => &format!("`{word}`"),
            (_, text) if token.kind == CTokenKind::Stray => return reject_stray_token(text, token.position),
            (_, "(" | "[" | "{") if depth == MAX_DEPTH => return Err(make_depth_error(token)),
            (_, text) => {
                depth += usize::from(matches!(text, "(" | "[" | "{"));
                depth = depth.saturating_sub(usize::from(matches!(text, ")" | "]" | "}")));
                continue;
            }
        };
        return token.position.reject_unsupported(feature);
    }
    Ok(())
}

fn is_extension(word: &str) -> bool {
    let bare = word.strip_prefix("__").map(|rest| rest.trim_end_matches('_'));
    matches!(word, "asm" | "_Alignas" | "_Atomic" | "_Complex" | "_Thread_local" | "_Pragma")
        || matches!(
            bare,
            Some("asm" | "complex" | "int128" | "int128_t" | "uint128_t" | "thread" | "auto_type" | "label")
        )
}

fn reject_stray_token(text: &str, position: SourcePosition) -> Result<(), CompileError> {
    match text.chars().next() {
        Some('/') => position.reject("unterminated comment"),
        Some(quote @ ('\'' | '"')) => position.reject(format!("missing terminating {quote} character")),
        Some(letter) if letter.is_alphabetic() || letter == '$' => {
            position.reject_unsupported(&format!("`{letter}` in a name"))
        }
        _ => position.reject(format!("stray `{}` in the program", text.escape_debug())),
    }
}

impl AstBuilder<'_, '_> {
    pub(super) fn diagnose_syntax_error(&self, error: &Error<Rule>) -> CompileError {
        let (InputLocation::Pos(offset) | InputLocation::Span((offset, _))) = error.location;
        let index = self.find_token_index(offset);
        let found = &self.tokens[index.min(self.tokens.len() - 1)];
        // The only other pest error is its recursion limit.
        let ErrorVariant::ParsingError { positives, .. } = &error.variant else { return make_depth_error(found) };
        let expected = describe_expected(positives);
        if index == self.tokens.len() {
            return found.position.make_error(format!("expected {expected} at the end of the file"));
        }
        if let Some(name) = self.tokens[index.saturating_sub(1)..].windows(2).take(2).find_map(find_unknown_type) {
            if name.text.starts_with("__") {
                return name.position.make_unsupported_error(&format!("`{}`", name.text));
            }
            let is_standard = name.text.ends_with("_t") || matches!(name.text, "bool" | "FILE" | "va_list");
            let hint = if is_standard { ": is an `#include` missing?" } else { "" };
            let validity = if is_standard { Validity::Unknown } else { Validity::Invalid };
            let message = format!("unknown type name `{}`{hint}", name.text);
            return CompileError { validity, ..name.position.make_error(message) };
        }
        if is_identifier_list(&self.tokens[index.saturating_sub(2)..]) {
            return found.position.make_unsupported_error("K&R parameter lists, which have no types");
        }
        let message = format!("expected {expected} before `{}`", found.text);
        match self.tokens[..index].last() {
            // A missing `;` is reported at the end of the previous line.
            Some(last) if last.position.line < found.position.line && expected == "`;`" && found.text != "{" => {
                SourcePosition { column: last.position.column + last.span.range().len() as u32, ..last.position }
                    .make_error(message)
            }
            // Valid C outside the subset, such as a GNU extension, also fails here.
            _ => CompileError {
                validity: if matches!(found.text, ";" | ")" | "}") { Validity::Invalid } else { Validity::Unknown },
                ..found.position.make_error(message)
            },
        }
    }
}

/// Whether `tokens` start like the definition `f(a, b) int a, b; {`.
fn is_identifier_list(tokens: &[CToken]) -> bool {
    let [function, CToken { text: "(", .. }, rest @ ..] = tokens else { return false };
    let length = rest.iter().take_while(|token| token.kind == CTokenKind::Name || token.text == ",").count();
    let starts_definition = |next: &CToken| next.is_identifier() || next.text == "{";
    function.kind == CTokenKind::Name
        && matches!(&rest[length..], [CToken { text: ")", .. }, next, ..] if length > 0 && starts_definition(next))
}

/// Two adjacent identifiers imply a declaration with an unknown type name.
fn find_unknown_type<'t, 'a>(pair: &'t [CToken<'a>]) -> Option<&'t CToken<'a>> {
    let are_names =
        pair.iter().all(|token| token.kind == CTokenKind::Name && token.position.line == pair[0].position.line);
    are_names.then_some(&pair[0])
}

fn describe_expected(rules: &[Rule]) -> &'static str {
    let accepts = |rule| rules.contains(&rule);
    match rules.iter().copied().filter(|&rule| rule != Rule::open_paren).find_map(describe_punctuation) {
        _ if accepts(Rule::EOI) || accepts(Rule::unit) => "a declaration",
        Some("`}`") if accepts(Rule::member_declaration) => "a member or `}`",
        Some("`}`") if accepts(Rule::block) => "a statement or `}`",
        Some(checkpoint) => checkpoint,
        None if accepts(Rule::open_paren) => "`(`",
        None if accepts(Rule::block) => "a statement",
        None if accepts(Rule::type_name) && !accepts(Rule::expression) => "a type",
        None if rules == [Rule::name]
            || accepts(Rule::enumerator)
            || accepts(Rule::enumerators)
            || accepts(Rule::members) =>
        {
            "a name"
        }
        None => "an expression",
    }
}
