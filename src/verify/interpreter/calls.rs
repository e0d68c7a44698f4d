//! The call stack: enters and leaves functions, and runs what the inner loop hands back.

use std::rc::Rc;

use compact_str::CompactString;

use super::bytecode::{Op, Origin};
use super::convention;
use super::dispatch::run_shortcuts;
use super::frame::{Frame, LinkedFunction};
use super::linker::{Callee, Linker, Module};
use super::passing::{convert_scalar, receive_value};
use super::step::{describe_access, execute_instruction};
use super::trace::Trace;
use super::variadic::{lay_out_variadic_arguments, measure_float};
use crate::lir::rtl::{RecordedLocations, STACK_POINTER};
use crate::lir::{AliasClass, Argument, ArgumentClass, Call, FloatFormat, Instruction, Symbol, Terminator, Value};
use crate::syntax::Level;
use crate::verify::convention::ArgumentLocator;
use crate::verify::harness::{CodeSite, Harness, UnknownCall};
use crate::verify::machine::{Behavior, Limit, MachineState, PassedValue, Slot, Stop, Termination};
use crate::verify::shims::{LibraryState, ShimCall};

const MAX_CALL_DEPTH: usize = 200_000;
/// Each callback from a library function recurses on the host's stack.
const MAX_CALLBACK_DEPTH: usize = 200;

pub struct Interpreter<'m> {
    pub state: MachineState,
    pub trace: Trace,
    /// Stands for everything outside the unit, in a run on generated inputs.
    pub harness: Option<Box<Harness>>,
    linker: Linker<'m>,
    library: LibraryState,
    level: Level,
    step_limit: u64,
    frames: Vec<Frame>,
    /// For each call from outside the program that is active, the number of frames below it.
    entry_depths: Vec<usize>,
    saved_calls: Vec<SavedCall>,
    call_count: u64,
    /// Buffers to reuse, which spare each call two allocations.
    spare_slots: Vec<Vec<Slot>>,
    spare_arguments: Vec<PassedValue>,
}

/// The statement or insn that an active call is executing.
#[derive(Clone, Debug)]
pub struct StackEntry {
    pub symbol: CompactString,
    pub item_id: usize,
}

/// What `longjmp` restores.
struct SavedCall {
    depth: usize,
    serial: u64,
    op_index: usize,
    local_count: usize,
    registers: Vec<Slot>,
}

/// Where control goes after an operation.
enum Transfer {
    Continue,
    /// A call has ended with this result, and the locals beyond this count are to be freed once it is delivered.
    Return(Option<PassedValue>, usize),
}

impl<'m> Interpreter<'m> {
    /// `level` is that of every function in `module`.
    pub fn new(module: &'m dyn Module, level: Level, state: MachineState) -> Interpreter<'m> {
        Interpreter {
            step_limit: state.remaining_steps,
            state,
            trace: Trace::default(),
            harness: None,
            linker: Linker::new(module, level),
            library: LibraryState::default(),
            level,
            frames: Vec::new(),
            entry_depths: Vec::new(),
            saved_calls: Vec::new(),
            call_count: 0,
            spare_slots: Vec::new(),
            spare_arguments: Vec::new(),
        }
    }

    /// Puts the inputs of `harness` in memory, and returns its arguments.
    pub fn attach_harness(&mut self, harness: Harness) -> Result<Vec<PassedValue>, Stop> {
        let (harness, linker) = (self.harness.insert(Box::new(harness)), &mut self.linker);
        harness.install_inputs(&mut self.state, |symbol, address, state| {
            let symbol = Symbol::Named(symbol.into());
            address.into_iter().for_each(|address| linker.define_symbol(symbol.clone(), address));
            linker.resolve_symbol(&symbol, state)
        })
    }

    /// Calls a function, and returns its result if `result` gives the class and width of one.
    pub fn call_symbol(
        &mut self,
        symbol: &str,
        arguments: &[PassedValue],
        result: Option<(ArgumentClass, u32)>,
    ) -> Result<Option<Value>, Stop> {
        self.call_entry(symbol, arguments, result, || None)
    }

    /// [`Self::call_symbol`] for a function that may not follow the calling convention. `find_locations` is called for RTL.
    pub fn call_entry<'l>(
        &mut self,
        symbol: &str,
        arguments: &[PassedValue],
        result: Option<(ArgumentClass, u32)>,
        find_locations: impl FnOnce() -> Option<&'l RecordedLocations>,
    ) -> Result<Option<Value>, Stop> {
        let address = self.linker.resolve_symbol(&Symbol::Named(symbol.into()), &mut self.state)?;
        self.call_address(address, arguments, result, (self.level == Level::Rtl).then(find_locations).flatten())
    }

    /// Calls the functions that `atexit` has registered, latest first.
    pub fn run_exit_handlers(&mut self) -> Result<(), Stop> {
        while let Some(handler) = self.library.exit_handlers.pop() {
            self.call_address(handler, &[], None, None)?;
        }
        Ok(())
    }

    pub fn get_step_count(&self) -> u64 {
        self.step_limit - self.state.remaining_steps
    }

    /// Iterates over the calls that were active when the run stopped, innermost first.
    pub fn iter_call_stack(&self) -> impl Iterator<Item = StackEntry> {
        self.frames.iter().rev().map(|frame| StackEntry {
            symbol: frame.function.symbol.clone(),
            item_id: frame.code().get_item_id(frame.op_index),
        })
    }

    fn call_address(
        &mut self,
        address: u64,
        arguments: &[PassedValue],
        result: Option<(ArgumentClass, u32)>,
        locations: Option<&RecordedLocations>,
    ) -> Result<Option<Value>, Stop> {
        if self.level == Level::Rtl {
            let outer_stack = convention::pass_arguments(&mut self.state, arguments, locations)?;
            self.run_to_return(address, &[])?;
            self.state.write_register(STACK_POINTER, self.state.to_pointer(outer_stack));
            return result.map(|ty| convention::read_entry_result(&mut self.state, ty, locations)).transpose();
        }
        let returned = self.run_to_return(address, arguments)?;
        result.map(|(class, width)| convert_scalar(returned, class, width, &self.state)).transpose()
    }

    fn run_to_return(&mut self, address: u64, arguments: &[PassedValue]) -> Result<Option<PassedValue>, Stop> {
        let entry_depth = self.frames.len();
        self.entry_depths.push(entry_depth);
        if self.entry_depths.len() > MAX_CALLBACK_DEPTH {
            return Err(Limit::CallDepth(MAX_CALLBACK_DEPTH).into());
        }
        let mut transfer = self.enter_callee(address, arguments)?;
        loop {
            if let Transfer::Return(result, local_count) = transfer {
                if self.frames.len() == entry_depth {
                    self.entry_depths.pop();
                    self.state.release_locals(local_count);
                    return Ok(result);
                }
                self.deliver_result(result)?;
                self.state.release_locals(local_count);
            }
            transfer = self.run_frame()?;
        }
    }

    /// Runs the innermost frame until it calls or returns.
    fn run_frame(&mut self) -> Result<Transfer, Stop> {
        let (depth, state) = (self.frames.len(), &mut self.state);
        let frame = &mut self.frames[depth - 1];
        let function = Rc::clone(&frame.function);
        let code = &*function.code;
        loop {
            let index = run_shortcuts(
                &code.ops,
                frame.op_index,
                &mut frame.slots,
                &mut state.memory,
                &mut state.remaining_steps,
            );
            frame.op_index = index;
            match code.get_origin(index) {
                _ if matches!(code.ops[index], Op::Enter) => {
                    self.trace.enter_statement(&function.symbol, code.get_item_id(index), depth);
                }
                Origin::Instruction(Instruction::Trace { name, value, format }) => {
                    if let Some(step) = self.trace.enter_statement(&function.symbol, code.get_item_id(index), depth) {
                        step.assignments.push((name.clone(), frame.read(*value), *format));
                    }
                }
                Origin::Instruction(Instruction::Call(call)) => return self.begin_call(call),
                Origin::Instruction(Instruction::VariadicArguments { result }) => {
                    let address = lay_out_variadic_arguments(&frame.variadic_arguments, state)?;
                    frame.write(*result, state.to_pointer(address));
                }
                Origin::Instruction(instruction) => {
                    if let Some(harness) = &mut self.harness
                        && let Some((address, access)) = describe_access(instruction, frame)
                    {
                        let site = CodeSite { symbol: &function.symbol, item_id: code.get_item_id(index) };
                        harness.prepare_access(state, address, access, site)?;
                    }
                    execute_instruction(instruction, frame, state)?
                }
                Origin::Terminator(terminator) => {
                    let remaining_steps = state.remaining_steps.checked_sub(code.get_step_count(index).into());
                    state.remaining_steps = remaining_steps.ok_or(Limit::Steps(self.step_limit))?;
                    let target = match *terminator {
                        Terminator::Jump(target) => target,
                        Terminator::Branch { condition, if_true, if_false } => {
                            if frame.read_defined(condition, "a branch")? != 0 { if_true } else { if_false }
                        }
                        Terminator::Switch { value, ref cases, default } => {
                            let value = frame.read_defined(value, "a switch")?;
                            let candidate = cases.get(cases.partition_point(|case| case.high < value));
                            candidate.filter(|case| case.low <= value).map_or(default, |case| case.target)
                        }
                        Terminator::Return(result) => return Ok(self.leave_frame(result)),
                        Terminator::Trap => return Err(Stop::Terminated(Termination::Trap)),
                        Terminator::Unreachable => {
                            return Err(Stop::undefined(Behavior::Unreachable, "control reaches unreachable code"));
                        }
                    };
                    frame.op_index = code.locate_block(target) as usize;
                    continue;
                }
            }
            frame.op_index += 1;
        }
    }

    fn begin_call(&mut self, call: &Call) -> Result<Transfer, Stop> {
        let frame = &self.frames[self.frames.len() - 1];
        let address = frame.read_address(call.callee)?;
        let mut arguments = std::mem::take(&mut self.spare_arguments);
        arguments.clear();
        arguments.extend(call.arguments.iter().map(|&argument| frame.read_argument(argument)));
        if call.forwards_variadic_arguments {
            arguments.extend_from_slice(&frame.variadic_arguments);
        }
        frame.store_machine_registers(&mut self.state);
        let transfer = self.enter_callee(address, &arguments);
        self.spare_arguments = arguments;
        transfer
    }

    fn enter_callee(&mut self, address: u64, arguments: &[PassedValue]) -> Result<Transfer, Stop> {
        let local_count = self.state.locals.len();
        let callee = match self.linker.find_callee(address, &mut self.state)? {
            Callee::Function(function) => return self.push_frame(function, arguments).map(|()| Transfer::Continue),
            callee => callee,
        };
        if let Some(harness) = &mut self.harness {
            harness.inspect_arguments(&mut self.state, arguments)?;
        }
        let locator = (self.level == Level::Rtl).then(|| convention::create_locator(&mut self.state)).transpose()?;
        let mut call = LibraryCall { interpreter: self, arguments: arguments.iter(), locator, result: None };
        match callee {
            Callee::Shim(shim) => shim(&mut call)?,
            Callee::Unknown(symbol) => call.delegate_to_harness(symbol.as_deref(), address)?,
            Callee::Function(_) => {}
        }
        Ok(Transfer::Return(call.result, local_count))
    }

    fn push_frame(&mut self, function: Rc<LinkedFunction>, arguments: &[PassedValue]) -> Result<(), Stop> {
        if self.frames.len() == MAX_CALL_DEPTH {
            return Err(Limit::CallDepth(MAX_CALL_DEPTH).into());
        }
        let mut slots = self.spare_slots.pop().unwrap_or_default();
        slots.resize(slots.len().max(function.code.slot_count), Slot::UNDEFINED);
        slots[..function.initial_slots.len()].copy_from_slice(&function.initial_slots);
        self.state.memory.reserve_bytes(size_of_val(&slots[..function.code.slot_count]) as u64)?;
        self.call_count += 1;
        let parameters = &function.code.function.parameters;
        let mut frame = Frame {
            function: Rc::clone(&function),
            slots,
            op_index: 0,
            local_count: self.state.locals.len(),
            variadic_arguments: arguments.get(parameters.len()..).unwrap_or_default().to_vec(),
            serial: self.call_count,
        };
        frame.load_machine_registers(&self.state);
        for (index, &parameter) in parameters.iter().enumerate() {
            if let ArgumentClass::Aggregate { size, alignment } = parameter.class {
                let copy = self.state.allocate_local("", size.into(), alignment)?;
                frame.write(parameter.operand, self.state.to_pointer(copy));
            }
            receive_value(arguments.get(index).copied(), parameter, &mut frame, &mut self.state)?;
        }
        self.frames.push(frame);
        Ok(())
    }

    fn leave_frame(&mut self, result: Option<Argument>) -> Transfer {
        let frame = &self.frames[self.frames.len() - 1];
        frame.store_machine_registers(&mut self.state);
        let transfer = Transfer::Return(result.map(|result| frame.read_argument(result)), frame.local_count);
        self.pop_frame();
        transfer
    }

    fn pop_frame(&mut self) {
        if let Some(frame) = self.frames.pop() {
            self.state.memory.release_bytes(size_of_val(&frame.slots[..frame.code().slot_count]) as u64);
            self.spare_slots.push(frame.slots);
        }
    }

    /// Completes the call that the innermost frame is executing.
    fn deliver_result(&mut self, result: Option<PassedValue>) -> Result<(), Stop> {
        let Some(frame) = self.frames.last_mut() else { return Ok(()) };
        frame.load_machine_registers(&self.state);
        if let Origin::Instruction(Instruction::Call(call)) = frame.code().get_origin(frame.op_index)
            && let Some(destination) = call.result
        {
            receive_value(result, destination, frame, &mut self.state)?;
        }
        frame.op_index += 1;
        Ok(())
    }
}

/// A call of a shim.
struct LibraryCall<'c, 'm> {
    interpreter: &'c mut Interpreter<'m>,
    arguments: std::slice::Iter<'c, PassedValue>,
    /// Takes the place of `arguments` and `result` for a call from RTL.
    locator: Option<ArgumentLocator>,
    result: Option<PassedValue>,
}

impl LibraryCall<'_, '_> {
    /// `symbol` is `None` if `address` is not that of a function.
    fn delegate_to_harness(&mut self, symbol: Option<&str>, address: u64) -> Result<(), Stop> {
        let caller = self.interpreter.frames.last().map(|frame| (Rc::clone(&frame.function), frame.op_index));
        if let Some((function, op_index)) = caller
            && let Origin::Instruction(Instruction::Call(call)) = function.code.get_origin(op_index)
            && let Some(mut harness) = self.interpreter.harness.take()
        {
            let site = CodeSite { symbol: &function.symbol, item_id: function.code.get_item_id(op_index) };
            let result = harness
                .perform_call(self, UnknownCall { symbol, address, call, caller: &function.code.function, site });
            self.interpreter.harness = Some(harness);
            return result;
        }
        Err(match symbol {
            Some(symbol) => Stop::unsupported(format!("a call of `{symbol}`, which is not in the dumps,")),
            None => Stop::unsupported("a call of an address that is not a function's"),
        })
    }
}

impl ShimCall for LibraryCall<'_, '_> {
    fn state(&mut self) -> &mut MachineState {
        &mut self.interpreter.state
    }

    fn library(&mut self) -> &mut LibraryState {
        &mut self.interpreter.library
    }

    fn read_argument(&mut self, class: ArgumentClass, width: u32) -> Result<Value, Stop> {
        match &mut self.locator {
            Some(locator) => convention::read_location(
                &mut self.interpreter.state,
                &locator.locate_argument(class, width)?,
                class,
                width,
            ),
            None => convert_scalar(self.arguments.next().copied(), class, width, &self.interpreter.state),
        }
    }

    fn peek_argument_class(&self) -> Option<ArgumentClass> {
        self.arguments.as_slice().first().map(|argument| argument.class)
    }

    fn begin_variadic_arguments(&mut self) {
        if let Some(locator) = &mut self.locator {
            locator.begin_variadic_arguments();
        }
    }

    fn write_result(&mut self, result: PassedValue) -> Result<(), Stop> {
        self.result = Some(result);
        self.locator.as_ref().map_or(Ok(()), |_| convention::write_result(&mut self.interpreter.state, result))
    }

    fn write_complex_result(&mut self, format: FloatFormat, parts: [Value; 2]) -> Result<(), Stop> {
        let state = &mut self.interpreter.state;
        if let Some(locator) = &mut self.locator {
            return convention::write_complex_result(state, locator, format, parts);
        }
        let (size, alignment) = (2 * measure_float(format, state), 16);
        let address = state.allocate_local("", size.into(), alignment)?;
        for (offset, part) in [0, size / 2].into_iter().zip(parts) {
            state.memory.store(address + u64::from(offset), part, AliasClass::Any)?;
        }
        let value = state.to_pointer(address);
        self.write_result(PassedValue { value, class: ArgumentClass::Aggregate { size, alignment } })
    }

    fn call_function(&mut self, address: u64, arguments: &[PassedValue]) -> Result<Value, Stop> {
        let width = self.interpreter.state.target.data_layout.int_bits;
        let result = Some((ArgumentClass::Integer { is_signed: true }, width));
        Ok(self.interpreter.call_address(address, arguments, result, None)?.unwrap_or(Value::new_undefined(width)))
    }

    fn save_call(&mut self) -> u32 {
        let Interpreter { frames, state, saved_calls, .. } = &mut *self.interpreter;
        let (serial, op_index) = frames.last().map_or((0, 0), |frame| (frame.serial, frame.op_index));
        let (local_count, registers) = (state.locals.len(), state.registers.clone());
        saved_calls.push(SavedCall { depth: frames.len(), serial, op_index, local_count, registers });
        saved_calls.len() as u32 - 1
    }

    fn resume_call(&mut self, id: u32) -> Result<(), Stop> {
        let interpreter = &mut *self.interpreter;
        let is_active = |saved: &&SavedCall| {
            interpreter.frames.get(saved.depth.wrapping_sub(1)).is_some_and(|frame| frame.serial == saved.serial)
        };
        let Some(saved) = interpreter.saved_calls.get(id as usize).filter(is_active) else {
            return Err(Stop::undefined(Behavior::Lifetime, "`longjmp` to a function that has returned"));
        };
        if interpreter.entry_depths.last() >= Some(&saved.depth) {
            return Err(Stop::unsupported("`longjmp` out of a callback"));
        }
        let (depth, op_index) = (saved.depth, saved.op_index);
        interpreter.state.registers[..saved.registers.len()].copy_from_slice(&saved.registers);
        interpreter.state.release_locals(saved.local_count);
        while interpreter.frames.len() > depth {
            interpreter.pop_frame();
        }
        interpreter.frames[depth - 1].op_index = op_index;
        Ok(())
    }
}
