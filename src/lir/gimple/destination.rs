//! The left side of an assignment.

use compact_str::format_compact;

use super::context::{Context, assign_registers};
use super::expression::fit_literal;
use super::memory::store_value;
use super::operator::coerce_value;
use super::reference::{Lvalue, Usage, resolve_reference};
use super::rvalue::{Lowered, Rvalue, Shape, Unsupported, ValueType, require_type};
use super::storage::Storage;
use crate::ir::{self, Evidence};
use crate::lir::instruction::Instruction;
use crate::lir::operation::sign_extend;
use crate::syntax::tree::Node;

pub struct Destination<'n> {
    node: &'n Node,
    kind: DestinationKind,
    /// `None` for an aggregate, and where only the other side can tell.
    pub ty: Option<ValueType>,
}

enum DestinationKind {
    SsaName(ir::Symbol),
    Registers(Rvalue),
    Memory(Lvalue),
}

impl<'n> Destination<'n> {
    /// `value_type` is the type of what is stored, if that is known already.
    pub fn resolve(context: &mut Context, node: &'n Node, value_type: Option<ValueType>) -> Lowered<Destination<'n>> {
        if let Some(name) = node.as_symbol() {
            if let Some(symbol) = context.find_ssa_symbol(name)? {
                if context
                    .body
                    .symbols()
                    .find_definition(name.as_str())
                    .is_some_and(|item_id| item_id != context.item_id)
                {
                    return Err(Unsupported::new(format_args!("`{name}`, which is defined twice,")));
                }
                let declared = context.types.find_symbol_type(name);
                let ty = declared.as_ref().and_then(|ty| context.accept_value_type(ty, name));
                return match (declared, ty) {
                    (Some(_), None) => Err(context.describe_untyped_name(name)),
                    _ => Ok(Destination { node, kind: DestinationKind::SsaName(symbol), ty }),
                };
            }
            if let Storage::Registers(registers) = context.get_storage(name)? {
                return Ok(Destination { node, ty: Some(registers.ty), kind: DestinationKind::Registers(registers) });
            }
        }
        let lvalue = resolve_reference(context, node, Usage::for_access(value_type))?;
        let own_type = lvalue.ty.as_ref().filter(|_| !lvalue.has_alias_type && value_type.is_none());
        let ty = value_type.or_else(|| context.accept_value_type(own_type?, "an access"));
        Ok(Destination { node, kind: DestinationKind::Memory(lvalue), ty })
    }

    /// `None` unless it is in memory.
    pub fn as_lvalue(&self) -> Option<&Lvalue> {
        if let DestinationKind::Memory(lvalue) = &self.kind { Some(lvalue) } else { None }
    }

    /// `None` unless it is in memory and may be a record or an array.
    pub fn as_aggregate(&self) -> Option<&Lvalue> {
        self.as_lvalue().filter(|_| self.ty.is_none())
    }

    pub fn write(&self, context: &mut Context, value: Rvalue) -> Lowered<()> {
        let value = match (self.ty, self.as_lvalue()) {
            (Some(ty), _) => coerce_value(&mut context.emitter, value, ty)?,
            (None, Some(lvalue)) if value.is_literal => fit_literal_to_memory(context, &value, lvalue)?,
            (None, None) if let (true, Some(name)) = (value.is_literal, self.node.as_symbol()) => {
                return Err(context.describe_untyped_name(name));
            }
            (None, _) => value,
        };
        trace_assignment(context, self.node, &value);
        match &self.kind {
            DestinationKind::SsaName(symbol) => context.define_ssa_name(symbol.clone(), value),
            DestinationKind::Registers(registers) => assign_registers(&mut context.emitter, registers, value),
            DestinationKind::Memory(lvalue) => {
                lvalue.check_size(value.ty)?;
                store_value(&mut context.emitter, lvalue.location, &value)
            }
        }
    }

    /// Sets every byte to `byte`, or makes it undefined. Only zero can fill a value in registers.
    pub fn fill(&self, context: &mut Context, byte: Option<u8>) -> Lowered<()> {
        if let Some(lvalue) = self.as_lvalue().filter(|lvalue| lvalue.location.bits.is_none()) {
            let (size, address) =
                (lvalue.require_size(context)?, lvalue.location.compute_address(&mut context.emitter)?);
            context.emitter.fill_memory(address, byte, size);
            return Ok(());
        }
        let ty = require_type(self.ty)?;
        let value = match byte {
            Some(0) => Rvalue::try_from_fn(ty, |_| Ok(context.emitter.constant(0, ty.element.width())))?,
            _ => context.emitter.add_variables(ty),
        };
        self.write(context, value)
    }
}

/// Types a constant by the size of the access.
fn fit_literal_to_memory(context: &mut Context, literal: &Rvalue, lvalue: &Lvalue) -> Lowered<Rvalue> {
    if let Some(bits) = lvalue.location.bits {
        return fit_literal(&mut context.emitter, literal, bits.width);
    }
    let size = lvalue.require_size(context)?;
    let is_guess = lvalue.size.is_some_and(|size| size.evidence == Evidence::Inferred);
    // Where `MEM` shows no type, the alias type of a vector is that of its elements.
    let repeat_count = if is_guess && !context.has_access_types && matches!(literal.ty.shape, Shape::Vector(_)) {
        literal.ty.lane_count()
    } else {
        1
    };
    let alias_type = lvalue.ty.as_ref().and_then(|ty| context.to_value_type(&ty.value));
    if let Some(ty) = alias_type.filter(|ty| ty.shape == literal.ty.shape && ty.element.as_format().is_some())
        && literal.ty.element.as_format().is_some()
    {
        return coerce_value(&mut context.emitter, literal.clone(), ty);
    }
    let value = fit_literal(&mut context.emitter, literal, size.saturating_mul(8 * repeat_count))?;
    let width = value.ty.element.width();
    let is_truncated = |(&exact, &kept)| match (context.emitter.get_constant(exact), context.emitter.get_constant(kept))
    {
        (Some(exact), Some(kept)) => exact != kept && exact as i128 != sign_extend(kept, width),
        _ => false,
    };
    if value.ty.element.as_format().is_none() && literal.lanes.iter().zip(&value.lanes).any(is_truncated) {
        return Err(Unsupported::new("a store of a constant whose type the dump does not state"));
    }
    Ok(value)
}

/// Shows the new value of `target`, which is a node of the current statement, if the function is traced.
pub fn trace_assignment(context: &mut Context, target: &Node, value: &Rvalue) {
    if !context.emitter.options.is_traced {
        return;
    }
    let dump = context.body.dump();
    let name = dump.strip_uids(&dump.get_text(context.item_id)[target.span]);
    for (index, &lane) in value.lanes.iter().enumerate() {
        let name = match value.ty.shape {
            Shape::Scalar => name.as_ref().into(),
            Shape::Complex => format_compact!("{} {name}", ["__real__", "__imag__"][index]),
            Shape::Vector(_) => format_compact!("{name}[{index}]"),
        };
        context.emitter.emit(Instruction::Trace { name, value: lane, format: value.ty.element.to_value_format() });
    }
}
