//! Removes each `__attribute__` that does not affect the meaning of the program, and rejects the others.

use super::CompileError;
use super::token::CToken;

/// These attributes only guide optimization, diagnostics or linking.
const IGNORED_ATTRIBUTES: &str = "access alloc_size always_inline artificial cold const deprecated \
    externally_visible fallthrough flatten format format_arg hot leaf malloc may_alias no_instrument_function noclone \
    noinline noipa nonnull nonstring noreturn nothrow pure returns_nonnull sentinel unused used visibility \
    warn_unused_result";

pub fn remove_attributes<'a>(tokens: &[CToken<'a>]) -> Result<Vec<CToken<'a>>, CompileError> {
    let (mut output, mut tokens) = (Vec::with_capacity(tokens.len()), tokens.iter());
    while let Some(token) = tokens.next() {
        match token.text {
            "__attribute__" | "__attribute" => skip_attribute_list(token, &mut tokens)?,
            _ => output.push(*token),
        }
    }
    Ok(output)
}

/// Consumes `((name, name(arguments)))`.
fn skip_attribute_list(keyword: &CToken, tokens: &mut std::slice::Iter<CToken>) -> Result<(), CompileError> {
    let mut depth = 0;
    for token in tokens {
        let name = token.text.strip_circumfix("__", "__").unwrap_or(token.text);
        match (token.text, depth) {
            ("(", _) => depth += 1,
            (")", 1) => return Ok(()),
            (_, 0 | 1) => break,
            (")", _) => depth -= 1,
            (",", _) | (_, 3..) => {}
            _ if IGNORED_ATTRIBUTES.split(' ').any(|ignored| ignored == name) => {}
            _ => return token.position.reject_unsupported(&format!("the attribute `{name}`")),
        }
    }
    keyword.position.reject("expected a list in double parentheses after `__attribute__`")
}
