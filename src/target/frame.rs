//! The registers through which a function reaches its stack frame, and what lies between them.

use crate::syntax::rtl::Register;

#[derive(Debug)]
pub struct FrameConvention {
    /// `None` for an unknown target, whose stack pointer is recognized by name.
    pub stack_pointer: Option<u32>,
    /// Addresses the local variables until `reload` eliminates it.
    pub frame_pointer: Option<EliminableRegister>,
    /// Addresses the incoming arguments until `reload` eliminates it.
    pub argument_pointer: Option<EliminableRegister>,
    /// One for each instruction set.
    pub hard_frame_pointers: &'static [HardFramePointer],
    /// `STACK_POINTER_OFFSET`: the bytes from the stack pointer at a call to the first stack argument.
    pub outgoing_offset: u32,
    /// Whether a call pushes the return address. RTL does not show it.
    pub pushes_return_address: bool,
    /// The bytes below the stack pointer that a function without calls may use.
    pub red_zone_bytes: u32,
    /// The registers in which a prologue that realigns the stack may leave the address of the incoming arguments.
    pub realignment_registers: &'static [u32],
    /// Whether position-independent code uses a pseudo that only register allocation initializes.
    pub has_implicit_pic_register: bool,
    pub pretend_arguments: PretendArguments,
    /// The registers that a `return` restores without showing it, unless it is part of a `parallel`.
    pub restored_by_return: &'static [u32],
    /// Whether `reload` adds the prologue, so that there is no `pro_and_epilogue` pass.
    pub has_prologue_after_reload: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct EliminableRegister {
    /// In GCC 12 to 16. Only the name is the same in older releases.
    pub number: u32,
    pub name: &'static str,
}

#[derive(Clone, Copy, Debug)]
pub struct HardFramePointer {
    pub number: u32,
    /// `FIRST_PARM_OFFSET` in this register's instruction set: the bytes from the argument pointer to the arguments.
    pub first_parameter_offset: u32,
}

/// Where a function states the size of the register arguments that it keeps just below its stack arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PretendArguments {
    Never,
    /// After this key in a comment in the assembly. The prologue pushes the last argument registers there.
    InAssemblyComment(&'static str),
    /// The entry code stores the last argument register among the incoming arguments.
    StoredOnEntry,
}

/// What a register that addresses the stack frame points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RegisterRole {
    StackPointer,
    IncomingArguments,
    /// Differs from `IncomingArguments` by [`HardFramePointer::first_parameter_offset`].
    ArgumentPointer,
    StackVariables,
    OutgoingArguments,
    /// The memory that `alloca` has just allocated.
    DynamicVariables,
    /// Not an address, but the alignment of the stack.
    StackBoundary,
}

impl FrameConvention {
    pub(super) const DEFAULT: FrameConvention = FrameConvention {
        stack_pointer: None,
        frame_pointer: None,
        argument_pointer: None,
        hard_frame_pointers: &[],
        outgoing_offset: 0,
        pushes_return_address: false,
        red_zone_bytes: 0,
        realignment_registers: &[],
        has_implicit_pic_register: false,
        pretend_arguments: PretendArguments::Never,
        restored_by_return: &[],
        has_prologue_after_reload: false,
    };

    /// The role of a hard or virtual register. Virtual registers have the same names on every target.
    pub fn find_role(&self, register: &Register) -> Option<RegisterRole> {
        let name = register.name.as_deref()?;
        let has_name = |candidate: Option<EliminableRegister>| candidate.is_some_and(|it| it.name == name);
        match (name, self.stack_pointer) {
            ("virtual-incoming-args", _) => Some(RegisterRole::IncomingArguments),
            ("virtual-stack-vars", _) => Some(RegisterRole::StackVariables),
            ("virtual-outgoing-args", _) => Some(RegisterRole::OutgoingArguments),
            ("virtual-stack-dynamic", _) => Some(RegisterRole::DynamicVariables),
            ("virtual-preferred-stack-boundary", _) => Some(RegisterRole::StackBoundary),
            (_, Some(number)) if register.number == number => Some(RegisterRole::StackPointer),
            _ if has_name(self.frame_pointer) => Some(RegisterRole::StackVariables),
            _ if has_name(self.argument_pointer) => Some(RegisterRole::ArgumentPointer),
            // Most back ends use these names.
            ("sp" | "$sp" | "%sp", None) => Some(RegisterRole::StackPointer),
            ("frame" | "sfp", None) => Some(RegisterRole::StackVariables),
            _ => None,
        }
    }
}

impl EliminableRegister {
    pub(super) const fn new(number: u32, name: &'static str) -> Option<EliminableRegister> {
        Some(EliminableRegister { number, name })
    }
}

impl HardFramePointer {
    pub(super) const fn new(number: u32, first_parameter_offset: u32) -> HardFramePointer {
        HardFramePointer { number, first_parameter_offset }
    }
}
