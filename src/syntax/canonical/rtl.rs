//! Canonicalizes an insn: its kind and its pattern, without flags and bracketed attributes.

use super::writer::{CanonicalWriter, NameKind, split_leading_digits, split_while};
use crate::text::split_string;

pub fn canonicalize_insn(text: &[u8], writer: &mut CanonicalWriter) {
    let Some(rest) = text.strip_prefix(b"(") else { return canonicalize_slim_insn(text, writer) };
    let (code, rest) = split_while(rest, is_rtx_code_byte);
    if code == b"code_label" {
        return write_label(rest, writer);
    }
    writer.write_text(code);
    canonicalize_pattern(skip_header(rest), writer, true);
}

fn is_rtx_code_byte(byte: u8) -> bool {
    byte.is_ascii_lowercase() || byte == b'_'
}

fn skip_header(text: &[u8]) -> &[u8] {
    split_while(text, |byte| byte != b'(').1
}

/// `header` follows the code of a `code_label`, and starts with its flags and UID.
fn write_label(header: &[u8], writer: &mut CanonicalWriter) {
    writer.write_name(NameKind::Label, header.split(|&byte| byte == b' ').nth(1).unwrap_or_default());
}

/// Writes one expression and returns the text after it. Only the outermost can hold the insns of a delay slot.
fn canonicalize_pattern<'t>(mut rest: &'t [u8], writer: &mut CanonicalWriter, is_outermost: bool) -> &'t [u8] {
    let (mut depth, mut has_inline_asm) = (0_u32, false);
    while let Some((&first, after)) = rest.split_first() {
        rest = after;
        match first {
            b' ' => rest = split_while(rest, |byte| byte == b' ').1,
            b'\n' => {}
            b'(' => {
                let (code, after) = split_while(rest, is_rtx_code_byte);
                writer.write_text(code);
                has_inline_asm |= code.starts_with(b"asm_");
                rest = match code {
                    b"insn" | b"jump_insn" | b"call_insn" if is_outermost => {
                        skip_bracketed(canonicalize_pattern(skip_header(after), writer, false), b'(', b')')
                    }
                    b"code_label" => {
                        write_label(after, writer);
                        skip_bracketed(after, b'(', b')')
                    }
                    _ => {
                        depth += 1;
                        canonicalize_operands(code, after, writer)
                    }
                };
            }
            b')' if depth <= 1 => break,
            b')' => {
                writer.write_byte(first);
                depth -= 1;
            }
            b'[' if !rest.starts_with(b"\n") => rest = skip_bracketed(rest, b'[', b']'),
            // Such as `<function_decl 0x7f199f306b00 fill>`. A C++ name can contain `>`, but not `>)`.
            b'<' => rest = memchr::memmem::find(rest, b">)").map_or(&[], |end| &rest[end + 1..]),
            b'0' if rest.starts_with(b"x") => rest = split_while(rest, |byte| byte.is_ascii_alphanumeric()).1,
            b'"' => {
                let string;
                (string, rest) = split_string(rest);
                writer.write_text(string);
            }
            _ => writer.write_byte(first),
        }
        if has_inline_asm && matches!(first, b')' | b'[' | b']') {
            rest = skip_asm_location(rest);
        }
    }
    rest
}

/// Writes the operands that are names, or that would be mistaken for attributes or addresses.
fn canonicalize_operands<'t>(code: &[u8], text: &'t [u8], writer: &mut CanonicalWriter) -> &'t [u8] {
    if matches!(code, b"const_poly_int" | b"const_wide_int") {
        let (operands, rest) = split_while(text, |byte| byte != b')');
        writer.write_text(operands);
        return rest;
    }
    if !matches!(code, b"reg" | b"label_ref" | b"symbol_ref") {
        return text;
    }
    let (_flags, rest) = split_while(text, |byte| !matches!(byte, b':' | b' '));
    let (mode, rest) = split_while(rest, |byte| byte != b' ');
    let operand = rest.get(1..).unwrap_or_default();
    if code == b"symbol_ref" {
        let Some((symbol, rest)) = operand.strip_prefix(b"(\"").map(split_string) else { return text };
        writer.write_symbol(str::from_utf8(symbol).unwrap_or_default().trim_prefix('*').trim_suffix('"'));
        return rest.trim_prefix(b")");
    }
    let (number, rest) = split_leading_digits(operand);
    // A hard register has a name after its number.
    let is_hard = rest.starts_with(b" ") && !rest.starts_with(b" [");
    if code == b"reg" {
        writer.write_text(mode);
    }
    match code {
        _ if is_hard => writer.write_text(number),
        b"reg" => writer.write_name(NameKind::Value, number),
        _ => writer.write_name(NameKind::Label, number),
    }
    rest
}

/// Skips the unquoted ` a.c:13` that is the last operand of `asm_input` and `asm_operands`.
fn skip_asm_location(text: &[u8]) -> &[u8] {
    let line = split_while(text, |byte| byte != b'\n').0;
    if !matches!(line, [b' ', first, ..] if !b" ([".contains(first)) {
        return text;
    }
    let find_end = |colon: usize| match split_leading_digits(&text[colon + 1..]) {
        ([_, ..], rest @ [b')', ..]) => Some(rest),
        _ => None,
    };
    memchr::memchr_iter(b':', line).find_map(find_end).unwrap_or(text)
}

/// `text` starts after an `open` bracket. Returns the text after the matching `close`.
fn skip_bracketed(mut text: &[u8], open: u8, close: u8) -> &[u8] {
    let mut depth = 1_u32;
    while let Some((&first, after)) = text.split_first() {
        text = if first == b'"' { split_string(after).1 } else { after };
        depth = depth + u32::from(first == open) - u32::from(first == close);
        if depth == 0 {
            break;
        }
    }
    text
}

/// Canonicalizes `16: r95:DI=r94:DI+r96:DI`, dropping the notes on the lines after it.
fn canonicalize_slim_insn(text: &[u8], writer: &mut CanonicalWriter) {
    let end = memchr::memmem::find(text, b"\n      REG_").unwrap_or(text.len());
    let mut rest = split_while(&text[..end], |byte| byte != b':').1;
    while let Some(&first) = rest.first() {
        let (word, after) = split_while(rest, |byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let is_numbered = word.len() > 1 && word[1..].iter().all(u8::is_ascii_digit);
        match first {
            b'L' if is_numbered => writer.write_name(NameKind::Label, &word[1..]),
            // `r0` to `r31` can be the names of hard registers.
            b'r' if is_numbered && (word.len() > 3 || word[1..] > b"31"[..] && word.len() == 3) => {
                writer.write_name(NameKind::Value, &word[1..])
            }
            _ => writer.write_text(&rest[..word.len().max(1)]),
        }
        rest = if word.is_empty() { &rest[1..] } else { after };
    }
}
