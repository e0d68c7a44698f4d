//! Splits GNU assembler source, for any target, into statements and tokens. Comments are dropped.

use super::asm::AsmLine;
use crate::text::split_string;

/// The characters that start a comment on some target. `/` stands for both `//` and `/*`.
const COMMENT_MARKERS: [char; 6] = ['#', '@', '|', '!', ';', '/'];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AsmStatement<'t> {
    Label(&'t str),
    /// `NAME = VALUE`, or `.set NAME, VALUE`.
    Assignment {
        name: &'t str,
        value: &'t str,
    },
    Directive {
        name: &'t str,
        operands: &'t str,
    },
    Instruction(&'t str),
}

/// Yields the statements of a whole file, or of one line.
pub fn iter_asm_statements(text: &str) -> impl Iterator<Item = AsmStatement<'_>> {
    let mut is_inline_asm = false;
    text.lines().map(str::trim).flat_map(move |line| {
        let mut rest = match parse_inline_asm_marker(line) {
            Some(is_start) => {
                is_inline_asm = is_start;
                ""
            }
            // The user's text may use `;` as a separator, so only what is a comment on every target is dropped.
            None if is_inline_asm && !line.starts_with('#') => line[AsmLine::parse(line).code].trim_end(),
            None => strip_comment(line),
        };
        std::iter::from_fn(move || take_statement(&mut rest))
    })
}

/// Recognizes the comments around inline assembly. Returns whether `line` starts it.
fn parse_inline_asm_marker(line: &str) -> Option<bool> {
    let comment = line.strip_prefix(COMMENT_MARKERS)?.trim_start_matches(['/', '*', '#', ' ']).trim_suffix(" */");
    match comment {
        "APP" => Some(true),
        "NO_APP" | "NOAPP" | "0 \"\" 2" => Some(false),
        _ => comment.ends_with("\" 1").then_some(true),
    }
}

/// Removes a comment written by `-dp`, `-dA` or `-fverbose-asm`. Unlike `#1` or `@r4`, its marker stands alone.
fn strip_comment(line: &str) -> &str {
    let (bytes, mut offset) = (line.as_bytes(), 0);
    while let Some(&byte) = bytes.get(offset) {
        let is_marker = COMMENT_MARKERS.contains(&char::from(byte));
        if is_marker && (offset == 0 || is_comment_at(line, offset)) {
            return line[..offset].trim_end();
        }
        offset += 1 + if byte == b'"' { split_string(&bytes[offset + 1..]).0.len() } else { 0 };
    }
    line
}

fn is_comment_at(line: &str, offset: usize) -> bool {
    let after_marker = line[offset + 1..].trim_prefix('/');
    line[..offset].trim_end_matches(' ').ends_with('\t')
        && (after_marker.is_empty() || after_marker.starts_with([' ', '\t', ',', '#']))
}

fn take_statement<'t>(rest: &mut &'t str) -> Option<AsmStatement<'t>> {
    let line = Some(std::mem::take(rest)).filter(|line| !line.is_empty())?;
    let (name, after_name) = line.split_at(measure_token(line));
    if let Some(after_label) = after_name.strip_prefix(':') {
        *rest = after_label.trim_start();
        return Some(AsmStatement::Label(name));
    }
    let operands = after_name.trim_start();
    Some(match (name, operands.strip_prefix("= "), operands.split_once(',')) {
        // Some targets write instructions as assignments too, but they end with a semicolon.
        (_, Some(value), _) if !value.ends_with(';') => AsmStatement::Assignment { name, value },
        (".set" | ".equ" | ".equiv" | ".thumb_set", _, Some((name, value))) => {
            AsmStatement::Assignment { name: name.trim(), value: value.trim() }
        }
        _ if name.starts_with('.') => AsmStatement::Directive { name, operands },
        _ => AsmStatement::Instruction(line),
    })
}

/// Yields the symbols, numbers, string literals and punctuation of an instruction or expression.
pub fn iter_asm_tokens(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let trimmed = Some(text.trim_start()).filter(|trimmed| !trimmed.is_empty())?;
        let token;
        (token, text) = trimmed.split_at(measure_token(trimmed));
        Some(token)
    })
}

fn measure_token(text: &str) -> usize {
    match text.as_bytes() {
        [b'"', rest @ ..] => 1 + split_string(rest).0.len(),
        // `$` starts a local label on some targets and an immediate operand on others.
        [b'$', next, ..] if *next != b'L' => 1,
        bytes => bytes.iter().take_while(|&&byte| is_symbol_byte(byte)).count().max(1),
    }
}

fn is_symbol_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | 0x80..)
}

/// Whether `name` is a compiler-generated label, such as `.L5` or `$LC0`, that the assembler discards.
pub fn is_local_label(name: &str) -> bool {
    name.starts_with(".L") || name.starts_with("$L")
}

/// Returns `count` for `count.0` or `count___0`. GCC numbers static locals and its own tables across the unit.
pub fn strip_symbol_number(name: &str) -> Option<&str> {
    let stem = name.trim_end_matches(|character: char| character.is_ascii_digit());
    let stem = stem.strip_suffix('.').or(stem.strip_suffix("___")).filter(|_| stem.len() < name.len())?;
    stem.starts_with(|first: char| !first.is_ascii_digit()).then_some(stem)
}

#[cfg(test)]
mod tests {
    use super::AsmStatement::*;
    use super::*;

    #[test]
    fn comments_are_told_from_operands_on_each_target() {
        for (line, code) in [
            ("movl\t$1, %eax\t# 5\t[c=4 l=5]  *movsi/0", "movl\t$1, %eax"),
            ("mov\t#1,r0\t! tmp,", "mov\t#1,r0"),
            ("mov.l\t@r15+,r14", "mov.l\t@r15+,r14"),
            ("add\tw0, w0, #1\t//, x", "add\tw0, w0, #1"),
            ("moveq #1,%d0\t|", "moveq #1,%d0"),
            ("ldi r24,lo8(1)\t ;  x,", "ldi r24,lo8(1)"),
        ] {
            assert_eq!(iter_asm_statements(line).collect::<Vec<_>>(), [Instruction(code)]);
        }
    }

    #[test]
    fn inline_assembly_keeps_separators_and_loses_line_markers() {
        let text = "#APP\n# 3 \"dir/a.c\" 1\n1:\tnop\t; cli\n# 0 \"\" 2\n#NO_APP\n$LFB0 = .\n\t.ascii \"\t# x\"\t# y";
        let expected = [
            Label("1"),
            Instruction("nop\t; cli"),
            Assignment { name: "$LFB0", value: "." },
            Directive { name: ".ascii", operands: "\"\t# x\"" },
        ];
        assert_eq!(iter_asm_statements(text).collect::<Vec<_>>(), expected);
    }
}
