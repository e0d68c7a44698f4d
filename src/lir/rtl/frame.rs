//! The stack frame: what a call does that RTL does not show, and what the prologue will do once there is one.

use super::bits::Bits;
use super::error::Lowered;
use super::facts::{FunctionFacts, lacks_offset};
use super::insn::InsnLowering;
use super::preserved::{list_registers_kept_by_callers, list_registers_restored_by_return};
use super::registers::{STACK_POINTER, get_machine_register};
use crate::ir::Body;
use crate::lir::builder::FunctionBuilder;
use crate::lir::instruction::{Access, Operand};
use crate::lir::operation::BinaryOp;
use crate::syntax::rtl::{Code, Elimination, Expr, Mode};
use crate::target::{FrameConvention, PretendArguments, RegisterRole, WordLayout};

/// No family requires more of its stack pointer.
const STACK_ALIGNMENT: i64 = 16;
/// The dumps do not state the alignment of a frame that the prologue realigns.
const REALIGNED_FRAME_ALIGNMENT: i64 = 4096;
/// The size that is assumed for a frame when no dump shows it.
const DEFAULT_FRAME_BYTES: i64 = 4096;
/// Stands for a return address. Code has no addresses, and no correct function reads this one.
const RETURN_ADDRESS: u128 = 0x5a5a_5a5a_5a5a_5a5a;

/// The registers of a function that address its frame.
#[derive(Default)]
pub struct FrameRegisters<'d> {
    roles: Vec<(RegisterRole, &'d Expr)>,
    hard_frame_pointers: Vec<&'d Expr>,
    /// Whether the function has a pseudo, or a register that `reload` eliminates.
    is_before_allocation: bool,
    /// Whether it has a `return` that is a whole insn, or an arm of a jump.
    has_plain_return: bool,
}

pub struct Frame<'f> {
    facts: &'f FunctionFacts,
    registers: FrameRegisters<'f>,
    layout: WordLayout,
    convention: &'static FrameConvention,
    has_prologue: bool,
    /// The stack pointer as the caller's call insn saw it.
    caller_stack: Operand,
    /// Each machine register that the function restores without showing it, with the variable that saves it.
    saved_registers: Vec<(Operand, Operand)>,
}

impl<'d> FrameRegisters<'d> {
    pub fn add_pattern(&mut self, pattern: &'d Expr, layout: WordLayout) {
        // A `clobber` or a `use` of a stack slot may name the frame pointer even after `reload`.
        if matches!(pattern.code, Code::Clobber | Code::Use) {
            return;
        }
        for expr in pattern.walk() {
            self.has_plain_return |= expr.code == Code::Return && pattern.code != Code::Parallel;
            self.add_register(expr, layout);
        }
    }

    fn add_register(&mut self, expr: &'d Expr, layout: WordLayout) {
        let Some(register) = expr.as_reg() else { return };
        let is_frame_pointer =
            |number| layout.get_family().frame.hard_frame_pointers.iter().any(|it| it.number == number);
        match layout.get_register_role(register) {
            _ if register.name.is_none() => self.is_before_allocation = true,
            Some(RegisterRole::StackPointer) => {}
            Some(role) if !self.roles.contains(&(role, expr)) => {
                self.is_before_allocation = true;
                self.roles.push((role, expr));
            }
            None if is_frame_pointer(register.number)
                && expr.mode == Mode::Int(layout.pointer_bits)
                && !self.hard_frame_pointers.contains(&expr) =>
            {
                self.hard_frame_pointers.push(expr);
            }
            _ => {}
        }
    }

    fn has_role(&self, role: RegisterRole) -> bool {
        self.roles.iter().any(|(other, _)| *other == role)
    }
}

impl<'f> Frame<'f> {
    pub fn new(
        lowering: &mut InsnLowering,
        body: &Body,
        facts: &'f FunctionFacts,
        registers: FrameRegisters<'f>,
        has_prologue: bool,
    ) -> Frame<'f> {
        let layout = lowering.values.layout;
        let caller_stack = lowering.values.builder.add_variable(layout.pointer_bits);
        let (builder, convention) = (&mut lowering.values.builder, &layout.get_family().frame);
        let restored = registers.has_plain_return.then(|| list_registers_restored_by_return(layout));
        let kept = has_prologue.then(|| list_registers_kept_by_callers(body, facts, layout));
        let save = |(register, width)| (builder.machine_register(register, width), builder.add_variable(width));
        let saved_registers = restored.into_iter().chain(kept).flatten().map(save).collect();
        let frame = Frame { facts, registers, layout, convention, has_prologue, caller_stack, saved_registers };
        lowering.values.registers.dynamic_offset = Some(frame.compute_reserved_bytes() as u32);
        frame
    }

    /// Emits the start of the function. Call it last, when the registers that the function uses are known.
    pub fn lower_entry(&self, lowering: &mut InsnLowering) -> Lowered<()> {
        let (builder, registers) = (&mut lowering.values.builder, &mut lowering.values.registers);
        let stack_pointer = builder.machine_register(STACK_POINTER, self.layout.pointer_bits);
        builder.assign(self.caller_stack, stack_pointer);
        if self.convention.pushes_return_address {
            let offset = self.convention.outgoing_offset as i32 - self.get_return_address_size() as i32;
            let address = builder.constant(RETURN_ADDRESS, self.layout.pointer_bits);
            builder.store(Access { offset, ..stack_pointer.into() }, address);
        }
        registers.import_all(builder);
        self.saved_registers.iter().for_each(|&(register, copy)| builder.assign(copy, register));
        if !self.has_prologue {
            return self.lower_missing_prologue(lowering);
        }
        self.move_stack_pointer(builder, -self.get_return_address_size());
        Ok(())
    }

    /// Leaves the machine registers as the caller needs them, for a return or a sibling call.
    pub fn lower_exit(&self, builder: &mut FunctionBuilder) {
        self.saved_registers.iter().for_each(|&(register, copy)| builder.assign(register, copy));
        if self.has_prologue {
            self.move_stack_pointer(builder, self.get_return_address_size());
        } else {
            let stack_pointer = builder.machine_register(STACK_POINTER, self.layout.pointer_bits);
            builder.assign(stack_pointer, self.caller_stack);
        }
    }

    fn get_return_address_size(&self) -> i64 {
        if self.convention.pushes_return_address { (self.layout.pointer_bits / 8).into() } else { 0 }
    }

    fn move_stack_pointer(&self, builder: &mut FunctionBuilder, bytes: i64) {
        if bytes != 0 {
            let stack_pointer = builder.machine_register(STACK_POINTER, self.layout.pointer_bits);
            let moved = add_bytes(builder, stack_pointer, bytes);
            builder.assign(stack_pointer, moved);
        }
    }

    fn find_elimination(&self, from: RegisterRole, to: Option<u32>) -> Option<Elimination> {
        let from = if from == RegisterRole::ArgumentPointer {
            self.convention.argument_pointer
        } else {
            self.convention.frame_pointer
        };
        let key = from.map(|register| register.number).zip(to)?;
        self.facts.eliminations.iter().find(|elimination| (elimination.from, elimination.to) == key).copied()
    }

    /// The eliminations of the argument pointer and of the frame pointer in favor of the stack pointer.
    fn find_stack_eliminations(&self) -> Option<(Elimination, Elimination)> {
        let find = |from| self.find_elimination(from, self.convention.stack_pointer);
        let (arguments, variables) = find(RegisterRole::ArgumentPointer).zip(find(RegisterRole::StackVariables))?;
        if !lacks_offset(&arguments) {
            return Some((arguments, variables));
        }
        let find = |from| self.find_elimination(from, self.convention.hard_frame_pointers.first().map(|it| it.number));
        let gap = find(RegisterRole::ArgumentPointer)?.offset - find(RegisterRole::StackVariables)?.offset;
        let size = -self.facts.prologue.as_ref().filter(|prologue| prologue.stack_pointer < 0)?.stack_pointer;
        Some((Elimination { offset: size, ..arguments }, Elimination { offset: size - gap, ..variables }))
    }

    /// Bounds the bytes from the frame pointer down to the stack pointer, and up to the arguments.
    fn estimate_extent(&self) -> (i64, i64) {
        match (self.find_stack_eliminations(), &self.facts.prologue) {
            // Before `reload`, a function may have calls that keep it from using the red zone.
            (Some((arguments, variables)), _) => {
                let size = arguments.offset.max(variables.offset).max(0) + i64::from(self.convention.red_zone_bytes);
                (size, (arguments.offset - variables.offset).max(0))
            }
            (None, Some(prologue)) if self.convention.has_prologue_after_reload => {
                (-prologue.stack_pointer, -prologue.stack_pointer)
            }
            (None, prologue) => {
                let offsets = prologue.iter().flat_map(|it| {
                    self.convention
                        .hard_frame_pointers
                        .iter()
                        .filter_map(|register| it.registers.get(&register.number))
                        .chain([&it.stack_pointer])
                });
                let default_size = DEFAULT_FRAME_BYTES.min(1 << (self.layout.pointer_bits.clamp(16, 32) - 8));
                let size = default_size - offsets.min().map_or(0, |&offset| offset.min(0));
                (size, size)
            }
        }
    }

    /// Bounds the local variables and the outgoing arguments together.
    fn compute_reserved_bytes(&self) -> i64 {
        (self.estimate_extent().0.max(0) + STACK_ALIGNMENT - 1) & -STACK_ALIGNMENT
    }

    fn lower_missing_prologue(&self, lowering: &mut InsnLowering) -> Lowered<()> {
        let builder = &mut lowering.values.builder;
        let eliminations = self.find_stack_eliminations();
        if eliminations.is_none() && !self.convention.has_prologue_after_reload {
            builder.assume("the frame layout, for lack of the `reload` dump");
        }
        let arguments = self.lower_incoming_arguments(builder);
        let argument_pointer = add_bytes(builder, arguments, -self.get_first_parameter_offset());
        let is_realigned = self.facts.realignment_register.is_some()
            || eliminations.is_some_and(|(arguments, variables)| variables.is_possible && !arguments.is_possible);
        let mut place_frame = |distance: i64, alignment: i64| {
            let unaligned = add_bytes(builder, argument_pointer, -distance);
            let alignment = if is_realigned { REALIGNED_FRAME_ALIGNMENT } else { alignment };
            builder.binary_with_constant(BinaryOp::And, unaligned, -alignment as u128)
        };
        let (frame_pointer, frame_bytes) = match (eliminations, &self.facts.prologue) {
            _ if self.registers.is_before_allocation || self.convention.has_prologue_after_reload => {
                // Memory from `alloca` starts above the outgoing arguments, for which there is then separate room.
                let area_count = 1 + i64::from(self.registers.has_role(RegisterRole::DynamicVariables));
                (
                    place_frame(self.estimate_extent().1 + STACK_ALIGNMENT, STACK_ALIGNMENT),
                    area_count * self.compute_reserved_bytes(),
                )
            }
            (Some((arguments, variables)), _) => {
                (place_frame(arguments.offset - variables.offset, 1), variables.offset)
            }
            (None, Some(prologue)) if !self.layout.get_family().is_complete => {
                (add_bytes(builder, self.caller_stack, -self.get_return_address_size()), -prologue.stack_pointer)
            }
            _ => return Err("the frame of a function that has no prologue yet, without the `reload` dump,".into()),
        };
        let stack = add_bytes(builder, frame_pointer, -frame_bytes);
        let stack_pointer = lowering.values.registers.get_stack_pointer(builder);
        builder.assign(stack_pointer, stack);
        for &register in &self.registers.hard_frame_pointers {
            let value =
                self.locate_hard_frame_pointer(&mut lowering.values.builder, register, argument_pointer, frame_pointer);
            lowering.write(register, value.into())?;
        }
        for &(role, register) in &self.registers.roles {
            let value = match role {
                RegisterRole::IncomingArguments => arguments,
                RegisterRole::ArgumentPointer => argument_pointer,
                RegisterRole::StackVariables => frame_pointer,
                RegisterRole::StackBoundary => {
                    lowering.values.builder.constant(STACK_ALIGNMENT as u128, self.layout.pointer_bits)
                }
                _ => continue,
            };
            lowering.write(register, value.into())?;
        }
        for register in self.facts.pic_register.iter().filter(|_| self.registers.is_before_allocation) {
            let table_address = lowering.values.builder.constant(0, self.layout.pointer_bits);
            lowering.write(register, table_address.into())?;
        }
        self.facts.realignment_register.iter().try_for_each(|register| lowering.write(register, Bits::from(arguments)))
    }

    /// Returns the address of the incoming arguments, which start with the pretend ones.
    fn lower_incoming_arguments(&self, builder: &mut FunctionBuilder) -> Operand {
        let pretend_bytes = self.facts.pretend_bytes.unwrap_or_else(|| {
            builder.assume("that no register argument is kept among the stack arguments");
            0
        });
        if let PretendArguments::InAssemblyComment(_) = self.convention.pretend_arguments {
            let word_size = self.layout.word_bits / 8;
            let numbers = self.layout.get_calling_convention().integer_registers.iter().rev();
            for (index, &number) in (1..=pretend_bytes / word_size).zip(numbers) {
                let value = builder.machine_register(get_machine_register(number, 0), self.layout.word_bits);
                builder.store(Access { offset: -((index * word_size) as i32), ..self.caller_stack.into() }, value);
            }
        }
        add_bytes(builder, self.caller_stack, i64::from(self.convention.outgoing_offset) - i64::from(pretend_bytes))
    }

    /// The instruction set is the one whose hard frame pointer `reload` could use.
    fn get_first_parameter_offset(&self) -> i64 {
        let candidates = self.convention.hard_frame_pointers;
        let is_usable = |number| {
            self.find_elimination(RegisterRole::ArgumentPointer, Some(number)).is_some_and(|it| it.is_possible)
        };
        let used = candidates.iter().find(|candidate| is_usable(candidate.number)).or(candidates.first());
        used.map_or(0, |register| register.first_parameter_offset.into())
    }

    fn locate_hard_frame_pointer(
        &self,
        builder: &mut FunctionBuilder,
        register: &Expr,
        argument_pointer: Operand,
        frame_pointer: Operand,
    ) -> Operand {
        let number = register.as_reg().map(|register| register.number);
        let find = |from| self.find_elimination(from, number).filter(|elimination| elimination.is_possible);
        let measured =
            self.facts.prologue.as_ref().zip(number).and_then(|(prologue, number)| prologue.registers.get(&number));
        let (base, offset) = match (find(RegisterRole::StackVariables), find(RegisterRole::ArgumentPointer), measured) {
            (Some(elimination), ..) => (frame_pointer, -elimination.offset),
            (_, Some(elimination), _) => (argument_pointer, -elimination.offset),
            (.., Some(&offset)) if !self.registers.is_before_allocation => (frame_pointer, offset),
            _ => (frame_pointer, 0),
        };
        add_bytes(builder, base, offset)
    }
}

fn add_bytes(builder: &mut FunctionBuilder, address: Operand, bytes: i64) -> Operand {
    builder.binary_with_constant(BinaryOp::Add, address, bytes as u128)
}
