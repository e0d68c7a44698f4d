//! Where a function's first RTL dump shows its parameters and its result to be.
//!
//! This covers what a family's calling convention does not: options, attributes, and local functions for which GCC
//! chooses the registers.

use super::facts::{FunctionFacts, iter_insns, split_entry_code};
use super::modes::get_width;
use crate::database::Function;
use crate::ir::Program;
use crate::syntax::Level;
use crate::syntax::rtl::{Expr, Register};
use crate::syntax::uid_suffix::strip_uid_suffixes;
use crate::target::{RegisterRole, WordLayout};

#[derive(Clone, Debug, Default)]
pub struct RecordedLocations {
    pub parameters: Vec<ParameterPart>,
    /// The register, and the width of its mode.
    pub result: Option<(Register, u32)>,
}

#[derive(Clone, Debug)]
pub struct ParameterPart {
    pub parameter_index: usize,
    /// From the start of the parameter, in memory order.
    pub byte_offset: u32,
    /// More than the parameter's if that is promoted.
    pub width: u32,
    pub storage: ParameterStorage,
}

#[derive(Clone, Debug)]
pub enum ParameterStorage {
    Register(Register),
    /// This many bytes from the stack pointer at the call.
    Stack(i64),
}

impl RecordedLocations {
    /// The entry code copies each parameter to a pseudo or a stack slot, and one side of the copy has its name.
    pub fn read(function: &Function, parameter_names: &[String]) -> Option<RecordedLocations> {
        let layout = Program::get(function.unit()).target().to_word_layout();
        let expansion = function.unit().iter_pipeline_at(Level::Rtl).find_map(|pass| function.get_dump(pass))?;
        let facts = FunctionFacts::get(function, layout);
        let stack_offset =
            i64::from(layout.get_family().frame.outgoing_offset) - i64::from(facts.pretend_bytes.unwrap_or(0));
        let read_part = |(location, named): (&Expr, &Expr)| {
            let storage = match location.as_reg() {
                Some(register) => register.name.map(|_| ParameterStorage::Register(register.clone()))?,
                None => ParameterStorage::Stack(stack_offset + find_incoming_offset(location, layout)?),
            };
            let (name, byte_offset) = location.get_variable().or(named.get_variable())?;
            let parameter_index =
                parameter_names.iter().position(|it| strip_uid_suffixes(it) == strip_uid_suffixes(name))?;
            // A promoted value has a negative offset on a big-endian target.
            let byte_offset = u32::try_from(byte_offset).unwrap_or(0);
            Some(ParameterPart {
                parameter_index,
                byte_offset,
                width: get_width(&location.mode, layout).ok()?,
                storage,
            })
        };
        let copies =
            split_entry_code(&expansion).into_iter().flat_map(|(insns, _)| insns).flat_map(|insn| insn.iter_sets());
        // A parameter may stay in its stack slot until it is used.
        let slots = iter_insns(&expansion).flat_map(|insn| insn.iter_reads()).filter(|it| it.as_reg().is_none());
        let locations = copies.map(|(destination, source)| (source, destination)).chain(slots.map(|slot| (slot, slot)));
        let sibling_calls = iter_insns(&expansion).filter(|insn| insn.is_sibling_call());
        let sibling_result = sibling_calls.filter_map(|insn| insn.iter_sets().next()).map(|(result, _)| result).next();
        let result = facts.result_registers.iter().rfind(|register| register.is_return_value()).or(sibling_result);
        Some(RecordedLocations {
            parameters: locations.filter_map(read_part).collect(),
            result: result.and_then(|result| Some((result.as_reg()?.clone(), get_width(&result.mode, layout).ok()?))),
        })
    }
}

fn find_incoming_offset(memory: &Expr, layout: WordLayout) -> Option<i64> {
    let (base, offset) = memory.split_address()?;
    let is_incoming = layout.get_register_role(base.as_reg()?) == Some(RegisterRole::IncomingArguments);
    is_incoming.then_some(i16::try_from(offset).ok()?.into())
}
