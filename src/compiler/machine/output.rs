//! Output templates: assembly text with operand escapes such as `%0`.

use super::pattern::OperandBindings;
use crate::compiler::ark32::{self, HIGH, LOW};
use crate::compiler::context::put;
use crate::syntax::rtl::{Atom, Code, Expr, Mode};

pub struct OutputTemplate(Vec<OutputSegment>);

enum OutputSegment {
    Character(char),
    Operand(usize),
    /// `%C`: the name of a comparison code.
    Comparison(usize),
    /// `%H` or `%L`: the operand number and the byte offset of the word.
    Word(usize, u32),
}

impl OutputTemplate {
    /// Returns the invalid escape sequence as the error.
    pub fn parse(text: &str, has_operand: impl Fn(usize) -> bool) -> Result<OutputTemplate, String> {
        let (mut parts, mut rest) = (Vec::new(), text.chars().peekable());
        while let Some(character) = rest.next() {
            let letter = rest.next_if(|next| character == '\\' || (character == '%' && !next.is_ascii_digit()));
            let digit = rest.next_if(|next| character == '%' && letter != Some('%') && next.is_ascii_digit());
            let number = digit
                .and_then(|digit| digit.to_digit(10))
                .map(|number| number as usize)
                .filter(|&number| has_operand(number));
            parts.push(match (character, letter, number) {
                ('\\', Some('t'), _) => OutputSegment::Character('\t'),
                ('\\', Some('n' | ';'), _) => OutputSegment::Character('\n'),
                ('\\', Some(itself @ ('\\' | '"')), _) | ('%', Some(itself @ '%'), _) => {
                    OutputSegment::Character(itself)
                }
                ('%', None | Some('l'), Some(number)) => OutputSegment::Operand(number),
                ('%', Some('C'), Some(number)) => OutputSegment::Comparison(number),
                ('%', Some('H'), Some(number)) => OutputSegment::Word(number, HIGH),
                ('%', Some('L'), Some(number)) => OutputSegment::Word(number, LOW),
                ('\\' | '%', ..) => return Err([character].into_iter().chain(letter).chain(digit).collect()),
                _ => OutputSegment::Character(character),
            });
        }
        Ok(OutputTemplate(parts))
    }

    pub fn render(&self, operands: &OperandBindings, label_base: u32) -> String {
        let mut text = String::new();
        let out = &mut text;
        for part in &self.0 {
            match *part {
                OutputSegment::Character(character) => out.push(character),
                OutputSegment::Operand(number) => {
                    operands[number].iter().for_each(|operand| write_operand(operand, label_base, out))
                }
                OutputSegment::Comparison(number) => {
                    operands[number].iter().for_each(|operand| put!(out, "{}", operand.code))
                }
                OutputSegment::Word(number, byte) => operands[number]
                    .iter()
                    .for_each(|operand| write_operand(&ark32::gen_subreg(Mode::SI, operand, byte), label_base, out)),
            }
        }
        text
    }
}

/// Writes an operand such as `r3`, `-1`, `table+4`, `[sp+8]` or `.L7`.
pub fn write_operand(value: &Expr, label_base: u32, out: &mut String) {
    let (base, offset) = ark32::split_address(value);
    match (&base.code, &base.atom) {
        (Code::Mem, _) => {
            out.push('[');
            base.operands.iter().for_each(|address| write_operand(address, label_base, out));
            out.push(']');
        }
        (Code::LabelRef, Atom::Int(uid)) => put!(out, ".L{}", i128::from(label_base) + uid),
        (_, Atom::Int(number)) => put!(out, "{number}"),
        (_, Atom::Reg(register)) => out.push_str(register.name.as_deref().unwrap_or("?")),
        (_, Atom::Text(symbol)) => out.push_str(symbol.trim_prefix('*')),
        (code, Atom::None | Atom::Mem(_)) => put!(out, "{code}"),
    }
    if offset != 0 {
        put!(out, "{offset:+}");
    }
}
