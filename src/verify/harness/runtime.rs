//! Gives one run its inputs, plays the unknown functions, and records the effects.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::callees::{CalleeKind, CalleeTable, describe_call, may_be_built_in};
use super::effects::{Checkpoint, Effects, Observation, ObservedValue, Subject};
use super::generator::{CodeSite, Generator};
use super::regions::RegionMap;
use super::test_case::{InputValue, RegionKind, ScriptedArgument, ScriptedCall, TestCase};
use crate::lir::image::Definition;
use crate::lir::{Argument, ArgumentClass, Call, Content, Function, Image, Value};
use crate::syntax::function_name::iter_clone_origins;
use crate::verify::machine::{AllocationKind, MachineState, PassedValue, Stop, Termination};
use crate::verify::shims::ShimCall;

const MAX_CALL_COUNT: usize = 64;
/// A larger variable is not compared.
const MAX_OBJECT_SIZE: u64 = 1 << 16;
const MAX_BUFFER_SIZE: u64 = 1 << 14;
const STACK_LIMIT: u64 = 1 << 20;
const MAX_POINTEE_SIZE: u64 = 64;

pub struct Harness {
    pub case: Arc<TestCase>,
    pub effects: Effects,
    /// Present while the case is being generated, in a run of the source.
    pub generator: Option<Generator>,
    /// Whether the run was stopped because the case has gained memory, which only a new run can map.
    pub needs_restart: bool,
    callees: Arc<CalleeTable>,
    image: Arc<Image>,
    regions: RegionMap,
    /// The addresses whose contents are decided, while the case is being generated.
    decided_addresses: FxHashSet<u64>,
}

#[derive(Clone, Copy)]
pub enum MemoryAccess {
    Load { width: u32, content: Content },
    Store { width: u32 },
    Copy { size: u64 },
}

/// A call of a function that is neither in the dumps nor in the library.
#[derive(Clone, Copy)]
pub struct UnknownCall<'c> {
    /// `None` for a call through a generated pointer.
    pub symbol: Option<&'c str>,
    pub address: u64,
    pub call: &'c Call,
    pub caller: &'c Function,
    pub site: CodeSite<'c>,
}

impl Harness {
    pub fn new(
        case: Arc<TestCase>,
        generator: Option<Generator>,
        callees: Arc<CalleeTable>,
        image: Arc<Image>,
    ) -> Harness {
        let (effects, regions, decided_addresses) = Default::default();
        Harness { case, effects, generator, needs_restart: false, callees, image, regions, decided_addresses }
    }

    /// Returns the arguments. `resolve_symbol` defines a symbol if it is given an address, and returns its address.
    pub fn install_inputs(
        &mut self,
        state: &mut MachineState,
        resolve_symbol: impl FnMut(&str, Option<u64>, &mut MachineState) -> Result<u64, Stop>,
    ) -> Result<Vec<PassedValue>, Stop> {
        state.memory.stack_limit = STACK_LIMIT;
        self.regions.extend(&self.case.regions, state, resolve_symbol)?;
        let may_be_static = |kind: &RegionKind| matches!(kind, RegionKind::External(symbol) if self.image.may_be_removed_static(symbol));
        if self.case.regions.iter().any(|region| may_be_static(&region.kind)) {
            self.add_doubt("a variable that the assembly lacks may be static; `dumpview compile` records that");
        }
        for (index, region) in self.case.regions.iter().enumerate().filter(|_| self.generator.is_some()) {
            for (&offset, &value) in &region.cells {
                let (start, width) =
                    (self.regions.get_address(index, offset), self.regions.resolve_value(state, value).width);
                self.decided_addresses.extend(start..start + u64::from(width / 8));
            }
        }
        Ok(self.case.arguments.iter().map(|&argument| self.resolve_passed_value(state, argument)).collect())
    }

    /// While the case is being generated, chooses the contents of the input memory that a load reads first.
    pub fn prepare_access(
        &mut self,
        state: &mut MachineState,
        address: u64,
        access: MemoryAccess,
        site: CodeSite,
    ) -> Result<(), Stop> {
        let Some(generator) = &self.generator else { return Ok(()) };
        let (width, content) = match access {
            MemoryAccess::Load { width, content } => (width, Some(content)),
            MemoryAccess::Store { width } => (width, None),
            MemoryAccess::Copy { size } => {
                let offsets = 0..if generator.fills_copied_bytes() { size.min(MAX_POINTEE_SIZE) } else { 0 };
                let byte = MemoryAccess::Load { width: 8, content: Content::Integer };
                self.grow_buffer(state, address, size.min(MAX_BUFFER_SIZE))?;
                self.adopt_variable(state, address)?;
                return offsets
                    .into_iter()
                    .try_for_each(|offset| self.prepare_access(state, address.wrapping_add(offset), byte, site));
            }
        };
        let size = u64::from(width / 8);
        let Some((index, offset)) = self.regions.find_region(address, size) else {
            return self.grow_buffer(state, address, size).and_then(|()| self.adopt_variable(state, address));
        };
        let new_count = (address..address + size).filter(|&address| self.decided_addresses.insert(address)).count();
        if let Some(content) = content.filter(|_| new_count as u64 == size && self.case.regions[index].kind.is_public())
        {
            let value = self.choose_result(state, content, width, site)?;
            Arc::make_mut(&mut self.case).regions[index].cells.insert(offset, value);
            self.regions.write_cell(state, index, offset, value)?;
        }
        Ok(())
    }

    /// Looks at what GIMPLE passes to a function that is not the unit's.
    pub fn inspect_arguments(&mut self, state: &mut MachineState, arguments: &[PassedValue]) -> Result<(), Stop> {
        let null = PassedValue { value: state.to_pointer(0), class: ArgumentClass::Integer { is_signed: false } };
        if state.memory.options().is_strict && arguments.contains(&null) {
            self.add_doubt("a null pointer is passed to a function that may be declared `nonnull`");
        }
        let mut addresses =
            arguments.iter().filter(|_| self.generator.is_some()).map(|it| it.value.bits as u64).collect::<Vec<_>>();
        // The address of an unknown symbol may be a function's.
        addresses
            .retain(|&address| matches!(state.memory.find_allocation(address), Some((AllocationKind::Static, ..))));
        addresses.into_iter().try_for_each(|address| self.adopt_variable(state, address))
    }

    pub fn perform_call(&mut self, machine: &mut dyn ShimCall, call: UnknownCall) -> Result<(), Stop> {
        let kind = self.callees.get_kind(call.symbol);
        let is_own = |symbol: &&str| {
            iter_clone_origins(symbol).next().is_some()
                || matches!(self.image.find_definition(symbol), Some(Definition::Function(_)))
        };
        if let Some(symbol) = call.symbol.filter(is_own) {
            return Err(Stop::unsupported(format_args!("a call of `{symbol}`, whose code this dump lacks,")));
        } else if call.symbol.is_none() && self.regions.find_region(call.address, 1).is_none() {
            return Err(Stop::unsupported("a call of an address that is not a function's"));
        } else if kind == CalleeKind::MayLackEffects || call.symbol.is_some_and(may_be_built_in) {
            self.add_doubt("a function is called of which GCC may know more than the dumps show");
        } else if kind == CalleeKind::Allocates {
            self.add_doubt("a `malloc` function is called, whose block is private until its address escapes");
        } else if call.symbol.is_none() && call.site.symbol.starts_with("_Z") {
            self.add_doubt("a virtual function is called, which GCC may know by the type of its object");
        }
        let result = if kind == CalleeKind::MayLackEffects {
            let symbol = call.symbol.map(Into::into);
            if !self.case.constant_results.contains_key(&symbol)
                && let Some(result) = self.script_result(machine.state(), call)?
            {
                Arc::make_mut(&mut self.case).constant_results.insert(symbol.clone(), result);
            }
            self.case.constant_results.get(&symbol).copied()
        } else {
            let result = self.record_call(machine, call)?;
            if kind == CalleeKind::DoesNotReturn {
                return Err(Stop::Terminated(Termination::NoReturn));
            }
            result
        };
        let result = result.map(|result| self.resolve_passed_value(machine.state(), result));
        result.map_or(Ok(()), |result| machine.write_result(result))
    }

    /// Records the memory at the return, and `result` if it is a pointer.
    pub fn record_return(&mut self, state: &mut MachineState, result: Option<Value>) -> Result<(), Stop> {
        let mut observations = self.regions.observe_changes(state, false)?;
        observations
            .extend(result.map(|result| (Subject::Result, to_observation(self.regions.observe_value(state, result)))));
        self.effects.checkpoints.push(Checkpoint { description: Checkpoint::RETURN.to_owned(), observations });
        Ok(())
    }

    fn add_doubt(&mut self, reason: &str) {
        self.effects.doubt.get_or_insert_with(|| reason.to_owned());
    }

    fn resolve_passed_value(&self, state: &MachineState, (value, class): (InputValue, ArgumentClass)) -> PassedValue {
        PassedValue { value: self.regions.resolve_value(state, value), class }
    }

    /// Makes the variable at `address` a region, if it is one whose contents a pass has to preserve.
    fn adopt_variable(&mut self, state: &MachineState, address: u64) -> Result<(), Stop> {
        let (kind, size) = match state.memory.find_allocation(address) {
            Some((AllocationKind::External(_), symbol, _)) => (RegionKind::External(symbol.into()), None),
            Some((AllocationKind::Static, symbol, _))
                if let Some(Definition::Object { object, addend: 0 }) = self.image.find_definition(symbol)
                    && object.is_emitted
                    && object.size <= MAX_OBJECT_SIZE =>
            {
                (RegionKind::Defined { symbol: symbol.into(), is_public: object.is_public }, Some(object.size))
            }
            _ => return Ok(()),
        };
        if self.case.regions.iter().any(|region| region.kind == kind) {
            return Ok(());
        }
        Arc::make_mut(&mut self.case).add_region(kind, size);
        self.request_restart()
    }

    /// Enlarges the buffer that ends shortly before the end of `size` bytes at `address`, if there is one.
    fn grow_buffer(&mut self, state: &MachineState, address: u64, size: u64) -> Result<(), Stop> {
        let Some((index, start)) = self.regions.find_nearest_buffer(state, address) else { return Ok(()) };
        let end = address.checked_sub(start).map(|offset| offset + size).filter(|&end| end <= MAX_BUFFER_SIZE);
        let Some(end) = end.filter(|&end| end > self.case.regions[index].size) else { return Ok(()) };
        Arc::make_mut(&mut self.case).regions[index].size = end.next_power_of_two();
        self.request_restart()
    }

    fn request_restart(&mut self) -> Result<(), Stop> {
        self.needs_restart = true;
        Err(Stop::unsupported("a function that uses this many variables"))
    }

    fn choose_result(
        &mut self,
        state: &mut MachineState,
        content: Content,
        width: u32,
        site: CodeSite,
    ) -> Result<InputValue, Stop> {
        let Some(generator) = &mut self.generator else { return Ok(InputValue::Bits(Value::new(0, width))) };
        let value = generator.choose_result(Arc::make_mut(&mut self.case), content, width, site);
        self.regions.extend(&self.case.regions, state, |_, _, _| Ok(0)).map(|()| value)
    }

    /// `None` unless the case is being generated and the result is used.
    fn script_result(
        &mut self,
        state: &mut MachineState,
        call: UnknownCall,
    ) -> Result<Option<(InputValue, ArgumentClass)>, Stop> {
        let Some(Argument { operand, class }) = call.call.result.filter(|_| self.generator.is_some()) else {
            return Ok(None);
        };
        if call.call.result.is_some_and(|result| result.is_aggregate()) {
            return Err(Stop::unsupported("an unknown function that returns an aggregate"));
        }
        let content = call.call.result_content;
        let mut value = self.choose_result(state, content, call.caller.get_width(operand), call.site)?;
        if content == Content::Pointer && matches!(value, InputValue::Bits(_)) {
            // The function may be declared `returns_nonnull`.
            value = self.choose_result(state, content, call.caller.get_width(operand), call.site)?;
            if matches!(value, InputValue::Bits(_)) {
                return Err(Stop::unsupported("a null pointer from an unknown function"));
            }
        }
        Ok(Some((value, class)))
    }

    /// Returns the call's result. A call that the source does not make ends the run.
    fn record_call(
        &mut self,
        machine: &mut dyn ShimCall,
        call: UnknownCall,
    ) -> Result<Option<(InputValue, ArgumentClass)>, Stop> {
        let index = self.effects.checkpoints.len();
        let is_new = self.generator.is_some() && index == self.case.calls.len();
        if is_new {
            if index == MAX_CALL_COUNT {
                return Err(Stop::unsupported(format_args!("more than {MAX_CALL_COUNT} calls of unknown functions")));
            }
            let describe = |&Argument { operand, class }: &Argument| ScriptedArgument {
                class,
                width: call.caller.get_width(operand),
                pointee_size: 0,
                is_output: false,
            };
            let arguments = call.call.arguments[..call.call.typed_argument_count].iter().map(describe).collect();
            let result = self.script_result(machine.state(), call)?;
            Arc::make_mut(&mut self.case).calls.push(ScriptedCall {
                symbol: call.symbol.map(Into::into),
                arguments,
                result,
            });
        }
        let description = describe_call(call.symbol);
        self.effects.checkpoints.push(Checkpoint { description, observations: BTreeMap::new() });
        let script = self.case.calls.get(index).filter(|script| script.symbol.as_deref() == call.symbol);
        let mut script = script.cloned().ok_or(Stop::Terminated(Termination::NoReturn))?;
        let mut observations = self.regions.observe_changes(machine.state(), true)?;
        let callee = call.symbol.is_none().then(|| machine.state().to_pointer(call.address));
        let mut values =
            Vec::from_iter(callee.map(|callee| (Subject::Callee, self.regions.observe_value(machine.state(), callee))));
        for (position, argument) in script.arguments.iter_mut().enumerate() {
            let value = machine.read_argument(argument.class, argument.width)?;
            let (state, address) = (machine.state(), value.bits as u64);
            // The local may be a `va_list`, whose contents differ between GIMPLE and RTL.
            if is_new && !call.caller.reads_variadic_arguments() {
                measure_pointee(state, value, argument)?;
            }
            values.push((Subject::Argument(position), self.regions.observe_value(state, value)));
            // A wrong pointer is a difference already.
            if argument.pointee_size > 0
                && let Ok(pieces) = self.regions.observe_bytes(state, address, argument.pointee_size)
            {
                values.extend(pieces.into_iter().map(|(offset, piece)| (Subject::Pointee(position, offset), piece)));
                if argument.is_output {
                    state.memory.fill(address, Value::new(0, 8), argument.pointee_size)?;
                }
            }
        }
        observations.extend(values.into_iter().map(|(subject, value)| (subject, to_observation(value))));
        self.effects.checkpoints[index].observations = observations;
        if is_new {
            Arc::make_mut(&mut self.case).calls[index].arguments = script.arguments;
        }
        Ok(script.result)
    }
}

fn to_observation(value: ObservedValue) -> Observation {
    Observation { value, initial_value: None }
}

/// Describes the local variable that `value` points into, if there is one.
fn measure_pointee(state: &mut MachineState, value: Value, argument: &mut ScriptedArgument) -> Result<(), Stop> {
    let address = value.bits as u64;
    if let Some((AllocationKind::Local, _, addresses)) = state.memory.find_allocation(address)
        && value == state.to_pointer(address)
        && addresses.contains(&address)
    {
        argument.pointee_size = (addresses.end - address).min(MAX_POINTEE_SIZE);
        let (_, undefined) = state.memory.read_partial_bytes(address, argument.pointee_size)?;
        argument.is_output = undefined.iter().all(|&bits| bits == u8::MAX);
    }
    Ok(())
}
