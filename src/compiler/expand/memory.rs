//! Expands memory references: addresses, loads, stores and the copying of aggregates.

use super::bit_field::BitFieldAccess;
use super::operation::{OperandMode, TypedRtx};
use super::state::Expander;
use crate::compiler::ark32::{self, FIRST_PSEUDO, STACK_VARIABLES, attach_variable};
use crate::compiler::gimple::{Component, MemoryBase, MemoryReference};
use crate::syntax::rtl::{Code, Expr, Flags, Mode};
use crate::types::Type;

/// An aggregate that needs more moves than this is copied by `memcpy` and cleared by `memset`.
const MAX_BLOCK_MOVES: u32 = 8;

impl Expander<'_, '_> {
    /// Returns a `mem`, or the extracted value of a bit-field.
    pub(super) fn expand_load(&mut self, reference: &MemoryReference) -> Expr {
        match self.expand_memory(reference) {
            (unit, Some(access)) => self.emitter.load_bit_field(&unit, &access, &OperandMode::from_type(&reference.ty)),
            (memory, None) => memory,
        }
    }

    pub(super) fn expand_store(&mut self, reference: &MemoryReference, value: &TypedRtx) {
        match self.expand_memory(reference) {
            (unit, Some(access)) => self.emitter.store_bit_field(&unit, &access, value),
            (memory, None) => self.emitter.emit_move(&memory, &value.value),
        }
    }

    /// Returns the `mem` of a scalar, or that of the storage unit which contains a bit-field.
    fn expand_memory(&mut self, reference: &MemoryReference) -> (Expr, Option<BitFieldAccess>) {
        let (mut address, mut mode) = (self.expand_address(reference), OperandMode::from_type(&reference.ty).mode);
        let access = reference.as_member().and_then(|field| BitFieldAccess::new(field, reference.ty.is_volatile));
        if let Some(access) = &access {
            (address, mode) = (ark32::offset_address(&address, access.unit_offset.into()), access.unit_mode.clone());
        }
        let flags = Flags::from_letters(if reference.ty.is_volatile { "v" } else { "" });
        let memory = Expr { flags, ..ark32::gen_memory(mode, address) };
        let is_named = reference.as_member().is_some() || reference.operands.is_empty();
        match access.filter(|access| !access.fills_unit()) {
            None if is_named => {
                (attach_variable(memory, &self.get_printer().format_reference(reference).to_string(), 0), None)
            }
            access => (memory, access),
        }
    }

    /// Returns a register or symbol plus a constant. For a bit-field, it is the address of the record.
    pub(super) fn expand_address(&mut self, reference: &MemoryReference) -> Expr {
        let (mut address, indices) = match (reference.base, &reference.operands[..]) {
            (MemoryBase::Pointer, [pointer, indices @ ..]) => (self.expand_operand(*pointer).value, indices),
            (base, indices) => (self.get_object_address(base), indices),
        };
        let mut indices = indices.iter();
        for component in &reference.components {
            address = match component {
                Component::Element(size) if let Some(&index) = indices.next() => {
                    let index = self.expand_operand(index);
                    self.add_scaled_index(address, &index, (*size).into())
                }
                Component::Member(field) if field.bit_width.is_none() => {
                    ark32::offset_address(&address, (field.bit_offset / 8).into())
                }
                _ => address,
            };
        }
        address
    }

    fn add_scaled_index(&mut self, address: Expr, index: &TypedRtx, element_size: i128) -> Expr {
        let index = self.emitter.convert_to_mode(index, &Mode::SI);
        if let Some(index) = index.as_int() {
            return ark32::offset_address(&address, index * element_size);
        }
        let bytes = self.emitter.emit_multiply_by_constant(&Mode::SI, &index, element_size);
        let base = self.materialize_address(address);
        self.emitter.emit_word_binary(Code::Plus, &bytes, &base)
    }

    /// Converts `address` to a valid operand. A frame address needs an addition.
    pub(super) fn materialize_address(&mut self, address: Expr) -> Expr {
        match ark32::split_address(&address) {
            (base, _) if base.code != Code::Reg => address,
            (frame, 0) if frame.as_reg().is_some_and(|register| register.number < FIRST_PSEUDO) => {
                self.emitter.copy_to_pseudo(frame, &Mode::SI)
            }
            (base, offset) => self.emitter.emit_word_binary(Code::Plus, base, &Expr::int(offset)),
        }
    }

    /// A local object gets its stack slot on first use.
    fn get_object_address(&mut self, object: MemoryBase) -> Expr {
        let ty = match object {
            _ if let Some(address) = self.addresses.get(&object) => return address.clone(),
            MemoryBase::Variable(id) if self.context.unit[id].storage.is_local() => &self.context.unit[id].ty,
            MemoryBase::Variable(id) => return ark32::gen_variable_symbol(&self.context.unit[id]),
            MemoryBase::Temporary(index) => &self.body.aggregate_temporaries[index],
            MemoryBase::Pointer => unreachable!("a dereference has its pointer as an operand"),
        };
        let address = self.allocate_stack_slot(ty);
        self.addresses.insert(object, address.clone());
        address
    }

    pub(super) fn allocate_stack_slot(&mut self, ty: &Type) -> Expr {
        let used_bytes = &mut self.emitter.chain.variable_bytes;
        let offset = used_bytes.next_multiple_of(self.context.unit.records.get_alignment(ty).into());
        *used_bytes = offset + u64::from(ty.size().unwrap_or(0)).next_multiple_of(4);
        ark32::offset_address(&ark32::gen_register(STACK_VARIABLES, Mode::SI), offset.into())
    }

    /// Copies the first `size` bytes of an aggregate of type `ty` between two addresses.
    pub(super) fn emit_block_move(&mut self, destination: Expr, source: Expr, ty: &Type, size: u32) {
        let Some(chunks) = self.split_block(&destination, ty, size) else {
            let source = self.materialize_address(source);
            return self.emit_block_call("memcpy", destination, source, size);
        };
        for (offset, chunk) in chunks {
            self.emitter.emit_move(
                &chunk,
                &ark32::gen_memory(chunk.mode.clone(), ark32::offset_address(&source, offset.into())),
            );
        }
    }

    /// Clears `size` bytes at `address`, which is aligned for `ty`.
    pub(super) fn emit_block_clear(&mut self, address: Expr, ty: &Type, size: u32) {
        match self.split_block(&address, ty, size) {
            Some(chunks) => chunks.iter().for_each(|(_, chunk)| self.emitter.emit_move(chunk, &Expr::int(0))),
            None => self.emit_block_call("memset", address, Expr::int(0), size),
        }
    }

    /// Returns the offset and `mem` of each aligned chunk of a block, or `None` if there are too many.
    fn split_block(&self, address: &Expr, ty: &Type, size: u32) -> Option<Vec<(u32, Expr)>> {
        let step = self.context.unit.records.get_alignment(ty).min(4);
        let gen_piece =
            |offset: u32| ark32::gen_memory(Mode::Int(8 * step), ark32::offset_address(address, offset.into()));
        let offsets = (0..size).step_by(step as usize);
        (size / step <= MAX_BLOCK_MOVES).then(|| offsets.map(|offset| (offset, gen_piece(offset))).collect())
    }

    fn emit_block_call(&mut self, name: &str, destination: Expr, source: Expr, size: u32) {
        let arguments = [self.materialize_address(destination), source, Expr::int(size.into())];
        self.emitter.emit_call(ark32::gen_symbol(name), &arguments.map(|argument| (argument, Mode::SI)), 3, None);
    }
}
