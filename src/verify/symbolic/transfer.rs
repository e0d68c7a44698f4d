//! Passes terms to and from RTL code, in the target's registers and on its stack.

use super::addresses::Pointee;
use super::machine::{Machine, PathState, Translated};
use crate::lir::terms::{Term, TermGraph, TermId, Translator, UninterpretedFunction};
use crate::lir::{AliasClass, ArgumentClass, FloatFormat, FloatOp, MAX_WIDTH, Value, float};
use crate::verify::convention::{Cell, Location, extends_with_sign};

/// The address that stands for the frame base in a [`Location`].
pub const FRAME_ADDRESS: u64 = 1 << 32;

impl Machine {
    pub fn read_location(
        &mut self,
        translator: &mut Translator<PathState>,
        location: &Location,
        class: ArgumentClass,
        width: u32,
    ) -> Translated<TermId> {
        let mut parts = Vec::new();
        for (cell, _, cell_width) in location.iter_fields().filter(|&(_, offset, _)| offset < width) {
            parts.push(match cell {
                Cell::Register(register) => translator.read_register(register, cell_width),
                Cell::Memory(address) => {
                    let (graph, state) = translator.split_state();
                    let pointee = self.to_pointee(graph, address);
                    self.load(graph, *state, &pointee, cell_width / 8, AliasClass::Any).value
                }
            });
        }
        let (whole, graph) = (translator.graph.concatenate(&parts), &mut *translator.graph);
        match class {
            ArgumentClass::Float(format) if location.is_float_stack => {
                Ok(convert_float(graph, whole, FloatFormat::Extended, format))
            }
            _ if graph.get_width(whole) < width => Err("a value that is wider than its register".into()),
            _ => Ok(graph.extract(whole, 0, width)),
        }
    }

    /// The bits of `location` from `defined_width` up are undefined.
    pub fn write_location(
        &mut self,
        translator: &mut Translator<PathState>,
        location: &Location,
        (value, class): (TermId, ArgumentClass),
        defined_width: u32,
    ) -> Translated<()> {
        let graph = &mut *translator.graph;
        let total_width = location.cells.iter().map(|(_, width)| width).sum::<u32>();
        let is_signed = extends_with_sign(class, graph.get_width(value), self.layout);
        let whole = match class {
            _ if total_width > MAX_WIDTH => return Err("a value of more than 128 bits".into()),
            ArgumentClass::Float(format) if location.is_float_stack => {
                convert_float(graph, value, format, FloatFormat::Extended)
            }
            _ if defined_width >= total_width => graph.resize(value, total_width, is_signed),
            _ => {
                let parts =
                    [graph.resize(value, defined_width, is_signed), graph.opaque(None, total_width - defined_width)];
                graph.concatenate(&parts)
            }
        };
        for (cell, offset, width) in location.iter_fields() {
            let part = translator.graph.extract(whole, offset, width);
            match cell {
                Cell::Register(register) => translator.write_register(register, part),
                Cell::Memory(address) => {
                    let (graph, state) = translator.split_state();
                    let pointee = self.to_pointee(graph, address);
                    *state = self.store(graph, *state, &pointee, part, AliasClass::Any)?;
                }
            }
        }
        Ok(())
    }

    fn to_pointee(&self, graph: &mut TermGraph, address: u64) -> Pointee {
        Pointee::Private((graph.constant(0, self.layout.pointer_bits), i128::from(address) - i128::from(FRAME_ADDRESS)))
    }
}

pub fn convert_float(graph: &mut TermGraph, value: TermId, from: FloatFormat, to: FloatFormat) -> TermId {
    if from == to { value } else { apply_float(graph, FloatOp::ConvertTo(to), from, vec![value], to.width()) }
}

/// Nothing is known about floating-point arithmetic but that it is a function, apart from a few exact identities.
pub fn apply_float(
    graph: &mut TermGraph,
    op: FloatOp,
    format: FloatFormat,
    mut operands: Vec<TermId>,
    width: u32,
) -> TermId {
    let constants: Option<Vec<Value>> =
        operands.iter().map(|&id| Some(Value::new(graph.get_constant(id)?, graph.get_width(id)))).collect();
    if let Some(bits) = constants.and_then(|constants| float::apply(op, format, &constants, width)) {
        return graph.constant(bits, width);
    }
    match (op, graph.get_term(operands[0])) {
        (
            FloatOp::ConvertTo(narrow),
            Term::Apply(UninterpretedFunction::Float(FloatOp::ConvertTo(_), original), inner),
        ) if narrow == *original && narrow.width() < format.width() => {
            return inner[0];
        }
        (FloatOp::Add | FloatOp::Multiply | FloatOp::Equal | FloatOp::Unordered, _) => operands.sort_unstable(),
        _ => {}
    }
    graph.add_term(Term::Apply(UninterpretedFunction::Float(op, format), operands.into()), width)
}
