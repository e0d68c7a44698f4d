//! Both sides of the calling convention: calls, incoming parameters and variadic arguments.
//!
//! A structure is passed as the address of a copy, and is returned through an address in a hidden first argument.

use super::emit::get_mode_suffix;
use super::operation::{OperandMode, TypedRtx};
use super::state::Expander;
use crate::compiler::ark32::{self, ArgumentAllocator, INCOMING_ARGUMENTS, attach_variable};
use crate::compiler::gimple::{Callee, MemoryBase, MemoryReference, Rvalue};
use crate::syntax::rtl::{Code, Expr, Mode};
use crate::types::Type;

/// The built-in functions that libgcc implements, by the start of their names in both.
const LIBGCC_BUILTINS: [&str; 6] = ["bswap", "clz", "ctz", "ffs", "parity", "popcount"];

/// Where the value of a call goes.
pub enum CallResult<'t> {
    Unused,
    Scalar(&'t Type),
    /// The address of the destination, and its type.
    Aggregate(Expr, &'t Type),
}

impl Expander<'_, '_> {
    pub(super) fn receive_parameters(&mut self) {
        let (function, mut allocator) = (self.context.function, ArgumentAllocator::default());
        let mut receive = |mode| allocator.allocate(mode, INCOMING_ARGUMENTS);
        if function.result.is_aggregate() {
            self.result_address = Some(self.emitter.copy_to_pseudo(&receive(Mode::SI), &Mode::SI));
        }
        for (&id, &name) in function.parameters.iter().zip(&self.body.parameters) {
            let variable = &self.context.unit[id];
            if variable.ty.is_aggregate() {
                let address = self.emitter.copy_to_pseudo(&receive(Mode::SI), &Mode::SI);
                self.addresses.insert(MemoryBase::Variable(id), address);
                continue;
            }
            let ty = OperandMode::from_type(&variable.ty);
            let value = attach_variable(receive(ty.mode.clone()), &variable.name, 0);
            match name.map(|name| self.get_pseudo(name)) {
                Some(pseudo) => self.emitter.emit_move(&pseudo, &value),
                None => self.expand_store(
                    &MemoryReference::new(MemoryBase::Variable(id), variable.ty.clone()),
                    &TypedRtx { value, ty },
                ),
            }
        }
        self.unnamed_arguments_offset = allocator.stack_bytes;
    }

    /// Returns the value if `result` is a scalar.
    pub(super) fn expand_call(&mut self, callee: Callee, arguments: &[Rvalue], result: CallResult) -> Option<Expr> {
        let (mut address, ty, name) = match callee {
            Callee::VaArg => return self.expand_va_arg(&arguments[0], result),
            Callee::Function(id) => {
                let function = &self.context.unit[id];
                (ark32::gen_variable_symbol(function), Some(&function.ty), function.name.as_str())
            }
            Callee::Pointer(pointer) => {
                let ty = pointer.as_name().and_then(|name| self.body[name].ty.pointee());
                (self.expand_operand(pointer).value, ty, "")
            }
        };
        let builtin = name.strip_prefix("__builtin_").unwrap_or_default();
        if builtin.starts_with("va_") {
            self.expand_va_builtin(builtin, arguments);
            return None;
        }
        let (mut values, mode) = match result {
            CallResult::Unused => (Vec::new(), None),
            CallResult::Scalar(ty) => (Vec::new(), Some(OperandMode::from_type(ty).mode)),
            CallResult::Aggregate(destination, _) => (vec![(self.materialize_address(destination), Mode::SI)], None),
        };
        let variadic = ty.and_then(Type::as_function).filter(|signature| signature.is_variadic);
        let named_count = values.len()
            + variadic.and_then(|signature| signature.parameters.as_ref()).map_or(arguments.len(), Vec::len);
        values.extend(arguments.iter().map(|argument| self.expand_argument(argument)));
        if let (Some(stem), [(_, mode)]) = (LIBGCC_BUILTINS.iter().find(|&stem| builtin.starts_with(stem)), &values[..])
        {
            address = ark32::gen_symbol(&format!("__{stem}{}2", get_mode_suffix(mode)));
        }
        self.emitter.emit_call(address, &values, named_count, mode.as_ref())
    }

    fn expand_argument(&mut self, argument: &Rvalue) -> (Expr, Mode) {
        if let Rvalue::Copy(operand) = argument {
            let TypedRtx { value, ty } = self.expand_operand(*operand);
            return (value, ty.mode);
        }
        let mut address = self.expand_argument_address(argument);
        if let Rvalue::Load(MemoryReference { ty, .. }) = argument {
            let copy = self.allocate_stack_slot(ty);
            self.emit_block_move(copy.clone(), address, ty, ty.size().unwrap_or(0));
            address = copy;
        }
        (self.materialize_address(address), Mode::SI)
    }

    /// Returns the value of a pointer argument, or the address of an aggregate one.
    fn expand_argument_address(&mut self, argument: &Rvalue) -> Expr {
        match argument {
            Rvalue::Load(reference) | Rvalue::Address(reference) => self.expand_address(reference),
            _ => self.expand_operand(argument.direct_operands()[0]).value,
        }
    }

    /// `va_end` needs no code.
    fn expand_va_builtin(&mut self, name: &str, arguments: &[Rvalue]) {
        let address = match (name, arguments) {
            ("va_start", [_, _]) => {
                let area = ark32::gen_register(INCOMING_ARGUMENTS, Mode::SI);
                ark32::offset_address(&area, self.unnamed_arguments_offset.into())
            }
            ("va_copy", [_, source]) => self.expand_argument_address(source),
            _ => return,
        };
        let (value, list) = (self.materialize_address(address), self.expand_argument_address(&arguments[0]));
        self.emitter.emit_move(&ark32::gen_memory(Mode::SI, list), &value);
    }

    /// Reads the stack slot that the `va_list` at the address `list` points to, and advances it.
    fn expand_va_arg(&mut self, list: &Rvalue, result: CallResult) -> Option<Expr> {
        let mode = if let CallResult::Scalar(ty) = result { OperandMode::from_type(ty).mode } else { Mode::SI };
        let list = ark32::gen_memory(Mode::SI, self.expand_argument_address(list));
        let slot = self.emitter.copy_to_pseudo(&list, &Mode::SI);
        let next = self.emitter.emit_word_binary(Code::Plus, &slot, &Expr::int(ark32::get_mode_bytes(&mode).into()));
        self.emitter.emit_move(&list, &next);
        let argument = ark32::gen_memory(mode, slot);
        let CallResult::Aggregate(destination, ty) = result else { return Some(argument) };
        let source = self.emitter.copy_to_pseudo(&argument, &Mode::SI);
        self.emit_block_move(destination, source, ty, ty.size().unwrap_or(0));
        None
    }
}
