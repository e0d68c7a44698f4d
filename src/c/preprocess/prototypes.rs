//! Drops the prototypes of the built-in headers that a program never names. They outnumber a small program's tokens.

use std::ops::Range;

use rustc_hash::FxHashSet;

use crate::c::token::{CToken, CTokenKind};

/// `header_ranges` are the ascending, disjoint ranges of `tokens` that came from built-in headers.
pub fn remove_unused_prototypes<'a>(tokens: &[CToken<'a>], header_ranges: &[Range<usize>]) -> Vec<CToken<'a>> {
    let mut start = 0;
    // Each run of the program's own tokens, with the header that follows it.
    let mut parts = Vec::new();
    for header in header_ranges.iter().cloned().chain(std::iter::once(tokens.len()..tokens.len())) {
        parts.push((&tokens[start..header.start], &tokens[header.clone()]));
        start = header.end;
    }
    let names = parts.iter().flat_map(|&(program, _)| program).filter(|token| token.kind == CTokenKind::Name);
    let used_names: FxHashSet<&str> = names.map(|token| token.text).collect();
    let mut output = Vec::with_capacity(tokens.len());
    for (program, header) in parts {
        output.extend_from_slice(program);
        let declarations = header.split_inclusive(|token| token.text == ";");
        output.extend(declarations.filter(|declaration| !is_unused_prototype(declaration, &used_names)).flatten());
    }
    output
}

/// In these headers, only a prototype has a name before a parenthesis.
fn is_unused_prototype(declaration: &[CToken], used_names: &FxHashSet<&str>) -> bool {
    let pairs = declaration.windows(2).filter(|pair| pair[0].kind == CTokenKind::Name && pair[1].text == "(");
    let mut function_names = pairs.map(|pair| pair[0].text).peekable();
    function_names.peek().is_some() && function_names.all(|name| !used_names.contains(name))
}
