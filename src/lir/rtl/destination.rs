//! Resolves the destination of a `set` to the register or memory that it writes.

use compact_str::{CompactString, format_compact};

use super::arithmetic::shift;
use super::bits::Bits;
use super::error::{Lowered, Unsupported};
use super::expression::{ExpressionLowering, choose_mode};
use super::modes::{Element, Lanes, get_width};
use crate::lir::instruction::{Access, Instruction, Operand, ValueFormat};
use crate::lir::operation::{BinaryOp, MAX_WIDTH, get_mask};
use crate::syntax::rtl::{Atom, Code, Expr, Mode, Register};

pub enum Destination<'e> {
    /// The bits from `offset` up, or with `None` the low bits, which need not preserve the rest of their word.
    Register {
        register: &'e Register,
        mode: &'e Mode,
        offset: Option<u32>,
    },
    Memory(Access),
}

/// The mode of the value that a `set` of `destination` takes.
pub fn get_value_mode(destination: &Expr) -> &Mode {
    match (&destination.code, &*destination.operands) {
        (Code::StrictLowPart, [part]) => &part.mode,
        _ => choose_mode(destination, &Mode::DI),
    }
}

/// Returns where to write, and what: `value`, merged with the old contents if only some bits of memory change.
pub fn resolve_destination<'e>(
    values: &mut ExpressionLowering,
    destination: &'e Expr,
    value: Bits,
) -> Lowered<(Destination<'e>, Bits)> {
    let layout = values.layout;
    match (&destination.code, &*destination.operands, &destination.atom) {
        (Code::Reg, _, Atom::Reg(register)) => {
            Ok((Destination::Register { register, mode: &destination.mode, offset: None }, value))
        }
        (Code::Mem, ..) => Ok((Destination::Memory(values.lower_access(destination)?), value)),
        (Code::Subreg, [inner], _) => {
            let offset = values.locate_subreg(destination)?;
            let (width, inner_width) = (value.get_width(&values.builder), get_width(&inner.mode, layout)?);
            match inner.code {
                Code::Mem if width >= inner_width => {
                    let value = value.slice(&mut values.builder, 0, inner_width);
                    resolve_destination(values, inner, value)
                }
                Code::Reg if offset == 0 && inner_width <= width.max(layout.word_bits) => {
                    resolve_destination(values, inner, value)
                }
                _ => resolve_field(values, inner, offset, value),
            }
        }
        (Code::StrictLowPart, [part], _) => {
            let value = value.slice(&mut values.builder, 0, get_width(&part.mode, layout)?);
            resolve_field(values, part, 0, value)
        }
        (Code::ZeroExtract | Code::SignExtract, [inner, _, position], _) if position.as_int().is_none() => {
            let (position, width) = values.locate_variable_field(destination)?;
            let base = values.lower_scalar(inner, &destination.mode)?;
            let field = value.extract(&mut values.builder, 0, width);
            let merged = insert_at(values, base, position, field);
            resolve_destination(values, inner, merged.into())
        }
        (Code::ZeroExtract | Code::SignExtract, [inner, ..], _) => {
            let (offset, width) =
                layout.locate_bit_field(destination).ok_or_else(|| Unsupported::from_expr(destination))?;
            let field = value.slice(&mut values.builder, 0, width);
            resolve_field(values, inner, offset, field)
        }
        _ => Err(Unsupported(format_compact!("a store to {}", Unsupported::from_expr(destination).0))),
    }
}

/// [`resolve_destination`] for the bits of `whole` from `offset` up.
fn resolve_field<'e>(
    values: &mut ExpressionLowering,
    whole: &'e Expr,
    offset: u32,
    field: Bits,
) -> Lowered<(Destination<'e>, Bits)> {
    match (whole.as_reg(), whole.as_subreg()) {
        (Some(register), _) => Ok((Destination::Register { register, mode: &whole.mode, offset: Some(offset) }, field)),
        (_, Some((inner, _))) => resolve_field(values, inner, offset + values.locate_subreg(whole)?, field),
        _ => {
            let base = values.lower_scalar(whole, &Mode::Void)?;
            let field = field.to_operand(&mut values.builder)?;
            let merged = values.builder.insert(base, offset, field);
            resolve_destination(values, whole, merged.into())
        }
    }
}

/// Returns `base` with `field` at the variable bit `position`.
fn insert_at(values: &mut ExpressionLowering, base: Operand, position: Operand, field: Operand) -> Operand {
    let (builder, rule) = (&mut values.builder, values.layout.get_family().semantics.shift_count);
    let width = builder.get_width(base);
    let mask = builder.constant(!get_mask(builder.get_width(field)), width);
    let mask = builder.binary(BinaryOp::RotateLeft, mask, position);
    let field = builder.resize(field, width, false);
    let field = shift(builder, BinaryOp::ShiftLeft, field, position, rule);
    let others = builder.binary(BinaryOp::And, base, mask);
    builder.binary(BinaryOp::Or, others, field)
}

/// Shows the value that the current insn has given to `destination`.
pub fn trace_write(values: &mut ExpressionLowering, destination: &Expr, value: &Bits) {
    let (builder, mode) = (&mut values.builder, get_value_mode(destination));
    let mode_width = get_width(mode, values.layout).unwrap_or(MAX_WIDTH);
    let (width, format) = match Lanes::from_mode(mode, values.layout) {
        Ok(Lanes { count: 1, element: Element::Float(format), .. }) => (format.width(), ValueFormat::Float(format)),
        Ok(Lanes { count: 1, .. }) if !destination.is_pointer() => (mode_width, ValueFormat::Signed),
        _ => (mode_width, ValueFormat::Hexadecimal),
    };
    let width = width.min(value.get_width(builder));
    if width <= MAX_WIDTH {
        let value = value.extract(builder, 0, width);
        builder.emit(Instruction::Trace { name: describe_destination(destination), value, format });
    }
}

fn describe_destination(destination: &Expr) -> CompactString {
    let lvalue = destination.iter_lvalues().next().unwrap_or(destination);
    let whole = lvalue.strip_subregs();
    let name = match (whole.as_reg(), whole.get_variable()) {
        (Some(Register { name: Some(name), .. }), _) => name.as_str().into(),
        (Some(register), _) => format_compact!("r{}", register.number),
        (_, Some((variable, 0))) => format_compact!("[{variable}]"),
        (_, Some((variable, offset))) => format_compact!("[{variable}{offset:+}]"),
        _ => "[memory]".into(),
    };
    lvalue.as_subreg().map_or(name.clone(), |(_, byte_offset)| format_compact!("{name}#{byte_offset}"))
}
