//! RTL in its default, parenthesized form.

use pest::iterators::{Pair, Pairs};

use super::depth::check_depth;
use crate::syntax::rtl::{
    Atom, Code, Expr, Flags, Insn, InsnKind, JumpLabel, MemoryAttributes, Mode, NoteKind, RegNote, RegNoteKind,
    Register,
};
use crate::text::{Location, SyntaxError, parse_leading_integer, parse_with};

#[derive(pest_derive::Parser)]
#[grammar = "grammars/rtl.pest"]
struct RtlParser;

/// No vector has more lanes than this, so a larger `repeated xN` is corrupt.
const MAX_REPEAT_COUNT: i128 = 4096;

/// Parses one element of the insn chain, such as `(insn 7 6 8 2 (set ...) ...)`.
pub fn parse_insn(text: &str) -> Result<Insn, SyntaxError> {
    parse_with::<RtlParser, _, _>(Rule::insn_item, text, |pair| build_insn(pair, 0))
}

/// Parses one expression, such as `(plus:SI (reg:SI 84) (const_int 1))`.
pub fn parse_expr(text: &str) -> Result<Expr, SyntaxError> {
    parse_with::<RtlParser, _, _>(Rule::expr_item, text, |pair| build_expr(pair, 0, &mut Vec::new()))
}

/// The code, flags and mode of `reg/v/f:SI`.
fn split_head<'t>(parts: &mut Pairs<'t, Rule>) -> (&'t str, Flags, &'t str) {
    let text = parts.next().map_or("", |head| head.as_str());
    let (rest, mode) = text.split_once(':').unwrap_or((text, ""));
    let (code, flags) = rest.split_once('/').unwrap_or((rest, ""));
    (code, Flags::from_letters(flags), mode)
}

fn build_insn(pair: Pair<Rule>, depth: usize) -> Result<Insn, SyntaxError> {
    let mut parts = pair.into_inner();
    let (code, flags, _) = split_head(&mut parts);
    let kind: InsnKind = code.parse().map_err(|_| SyntaxError::new(format_args!("unknown insn code `{code}`")))?;
    let mut insn = Insn { flags, ..Insn::new(kind) };
    let mut note_file = "";
    for part in parts {
        let text = part.as_str();
        match part.as_rule() {
            Rule::uid => insn.uid = text.parse().ok(),
            Rule::block => insn.block = text.parse().ok(),
            Rule::word => insn.label_number = insn.label_number.or(text.parse().ok()),
            Rule::location => insn.location = Location::parse(text),
            Rule::pattern_name => insn.name = Some(strip_delimiters(text, 1).into()),
            Rule::note_kind => insn.note_kind = Some(NoteKind::from_name(text)),
            Rule::jump_label => insn.jump_label = parse_jump_label(text),
            Rule::expr if insn.pattern.is_none() => {
                insn.pattern = Some(build_expr(part, depth + 1, &mut insn.sequence_insns)?);
            }
            Rule::expr => attach_list(&mut insn, build_expr(part, depth + 1, &mut Vec::new())?)?,
            // GCC 3.4 keeps source lines in notes: `("s.c") 4`.
            Rule::string => note_file = strip_delimiters(text, 2),
            Rule::integer => {
                let line = parse_leading_integer(text) as u32;
                insn.location = Some(Location { file: note_file.into(), line, column: None });
            }
            _ => {}
        }
    }
    // A label outside any block has only one number after its links.
    if kind == InsnKind::CodeLabel && insn.label_number.is_none() {
        insn.label_number = insn.block.take();
    }
    Ok(insn)
}

fn parse_jump_label(text: &str) -> Option<JumpLabel> {
    match text {
        "return" => Some(JumpLabel::Return),
        "simple_return" => Some(JumpLabel::SimpleReturn),
        _ => text.parse().ok().map(JumpLabel::Label),
    }
}

/// Adds the cells of a list that follows the pattern to the insn's register notes or call usage.
fn attach_list(insn: &mut Insn, list: Expr) -> Result<(), SyntaxError> {
    let mut next = Some(list);
    while let Some(cell) = next {
        // Under `-fdump-unnumbered` an `insn_list` holds `#`.
        if !cell.code.is_list() || matches!(&cell.atom, Atom::Text(text) if text != "#") {
            return Err(SyntaxError::new(format_args!("expected a list of register notes, found `{}`", cell.code)));
        }
        let mut operands = cell.operands.into_vec();
        next = operands.pop_if(|last| last.code.is_list());
        let value = match cell.atom {
            Atom::Int(value) => Some(Expr { span: cell.span, ..Expr::int(value) }),
            _ => operands.pop(),
        };
        // A note's kind is printed in the position of the mode.
        match if let Mode::Other(name) = &cell.mode { RegNoteKind::from_name(name) } else { None } {
            Some(kind) => insn.notes.push(RegNote { kind, value }),
            None => insn.call_usage.extend(value.filter(|value| value.as_int().is_none())),
        }
    }
    insn.notes.shrink_to_fit();
    insn.call_usage.shrink_to_fit();
    Ok(())
}

fn build_expr(pair: Pair<Rule>, depth: usize, sequence_insns: &mut Vec<Insn>) -> Result<Expr, SyntaxError> {
    check_depth(depth)?;
    let span = pair.as_span().into();
    let mut parts = pair.into_inner();
    let (name, flags, mode) = split_head(&mut parts);
    let code = Code::from(name);
    let mut operands = Vec::with_capacity(code.arity().unwrap_or(0));
    let mut expr = Expr { flags, span, ..Expr::new(code, Mode::from_name(mode), []) };
    if expr.code == Code::Reg {
        return Ok(expr.with_atom(Atom::Reg(Box::new(build_register(parts)))));
    }
    let mut nil_count = 0;
    for part in parts {
        match part.as_rule() {
            Rule::expr => operands.push(build_expr(part, depth + 1, sequence_insns)?),
            Rule::vector => operands.push(build_vector(part, depth + 1, sequence_insns)?),
            Rule::nil => nil_count += 1,
            _ => add_atom(&mut expr, &part)?,
        }
    }
    expr.operands = match &mut operands[..] {
        [only] if only.code == Code::Vector => std::mem::take(&mut only.operands),
        _ => operands.into(),
    };
    check_operands(&expr, nil_count)?;
    Ok(expr)
}

fn build_vector(pair: Pair<Rule>, depth: usize, sequence_insns: &mut Vec<Insn>) -> Result<Expr, SyntaxError> {
    check_depth(depth)?;
    let span = pair.as_span().into();
    let mut elements: Vec<Expr> = Vec::new();
    let mut pattern = "";
    for part in pair.into_inner() {
        match part.as_rule() {
            Rule::expr => elements.push(build_expr(part, depth, sequence_insns)?),
            Rule::insn => sequence_insns.push(build_insn(part, depth)?),
            Rule::repeat => {
                let count = parse_leading_integer(part.as_str().rsplit('x').next().unwrap_or_default());
                // Only leaves are copied, so that nested repeats cannot multiply.
                if let Some(last) = elements.last().filter(|last| last.operands.is_empty()).cloned() {
                    elements.extend(std::iter::repeat_n(last, count.clamp(1, MAX_REPEAT_COUNT) as usize - 1));
                }
            }
            Rule::vector_pattern => pattern = part.as_str(),
            Rule::vector => {
                elements.push(build_vector(part, depth + 1, sequence_insns)?.with_atom(Atom::Text(pattern.into())))
            }
            _ => {}
        }
    }
    Ok(Expr { span, ..Expr::new(Code::Vector, Mode::Void, elements) })
}

/// Stores the first operand that is not an expression. Later ones restate or annotate it.
fn add_atom(expr: &mut Expr, part: &Pair<Rule>) -> Result<(), SyntaxError> {
    let text = part.as_str();
    let is_first = matches!(expr.atom, Atom::None);
    let make_error = |code: &Code| SyntaxError::new(format_args!("unexpected `{text:.40}` in `{code}`"));
    expr.atom = match (&expr.code, part.as_rule()) {
        // Before `const_wide_int`, a constant of two host words was a modeless `const_double`.
        (Code::ConstDouble, Rule::integer) if expr.mode == Mode::Void && !is_first => {
            let Atom::Int(low) = expr.atom else { return Ok(()) };
            expr.code = Code::ConstWideInt;
            Atom::Int(parse_leading_integer(text) << 64 | i128::from(low as u64))
        }
        (Code::ConstWideInt, Rule::word) if is_first => Atom::Int(parse_leading_integer(text)),
        (Code::ConstInt | Code::Subreg, Rule::integer) if is_first => Atom::Int(parse_leading_integer(text)),
        (Code::ConstInt | Code::ConstWideInt, Rule::bracketed) if !is_first && !text.contains(' ') => return Ok(()),
        (Code::SymbolRef, Rule::bracketed) if !is_first => return Ok(()),
        (Code::ConstWideInt, Rule::integer) | (Code::SymbolRef, Rule::tree) => return Ok(()),
        (Code::Mem, Rule::bracketed | Rule::memory_attributes) => Atom::Mem(Box::new(
            MemoryAttributes::parse(strip_delimiters(text, 1)).ok_or_else(|| make_error(&expr.code))?,
        )),
        // The byte offset in a scalable vector is a polynomial.
        (Code::Subreg, Rule::bracketed) => Atom::Text(strip_delimiters(text, 1).into()),
        (Code::LabelRef, Rule::bracketed) if text.ends_with(" deleted]") => {
            Atom::Int(parse_leading_integer(&text[1..]))
        }
        (Code::SymbolRef, Rule::string) if is_first => Atom::Text(strip_delimiters(text, 2).into()),
        (code, rule) if !accepts_atom(code, rule, is_first) => return Err(make_error(code)),
        _ if !is_first => return Ok(()),
        (_, Rule::integer) => Atom::Int(parse_leading_integer(text)),
        (_, Rule::string | Rule::asm_template | Rule::asm_text) => Atom::Text(strip_delimiters(text, 2).into()),
        _ => Atom::Text(text.into()),
    };
    Ok(())
}

/// Whether `code` may have an operand that matched `rule`. A code without a fixed format may have any.
fn accepts_atom(code: &Code, rule: Rule, is_first: bool) -> bool {
    match code {
        Code::LabelRef => is_first && rule != Rule::string,
        Code::ConstDouble => is_first || rule != Rule::word,
        Code::Parallel | Code::Sequence => false,
        _ if code.is_list() || matches!(code, Code::Unspec | Code::UnspecVolatile) => {
            is_first && matches!(rule, Rule::integer | Rule::word)
        }
        _ => code.arity().is_none(),
    }
}

fn check_operands(expr: &Expr, nil_count: usize) -> Result<(), SyntaxError> {
    let (code, actual) = (&expr.code, expr.operands.len() + nil_count);
    if let Some(expected) = code.arity().filter(|&expected| expected != actual) {
        return Err(SyntaxError::new(format_args!("`{code}` takes {expected} operands and has {actual}")));
    }
    if matches!((code, &expr.atom), (Code::ConstInt | Code::SymbolRef | Code::Subreg | Code::LabelRef, Atom::None)) {
        return Err(SyntaxError::new(format_args!("`{code}` has no value")));
    }
    Ok(())
}

fn build_register(parts: Pairs<Rule>) -> Register {
    let mut register = Register::default();
    for part in parts {
        let text = part.as_str();
        match part.as_rule() {
            Rule::uid => register.number = text.parse().unwrap_or(u32::MAX),
            Rule::register_name => register.name = Some(text.into()),
            _ => register.add_attribute(strip_delimiters(text, 1)),
        }
    }
    register
}

/// Removes `length` ASCII bytes, which the grammar guarantees, from each end.
fn strip_delimiters(text: &str, length: usize) -> &str {
    &text[length..text.len() - length]
}
