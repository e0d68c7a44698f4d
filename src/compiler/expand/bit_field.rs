//! Bit-fields, with shifts and masks. In a register, a bit-field's value is extended to the whole of its mode.

use super::emit::Emitter;
use super::operation::{OperandMode, TypedRtx};
use crate::arith::IntType;
use crate::compiler::ark32::{self, gen_constant, get_mode_bits};
use crate::syntax::rtl::Code::*;
use crate::syntax::rtl::{Expr, Mode};
use crate::types::Field;

/// The position of a bit-field in the storage unit that is loaded and stored to access it.
pub struct BitFieldAccess {
    /// In bytes from the start of the record.
    pub unit_offset: u64,
    pub unit_mode: Mode,
    /// The number of bits in the unit below the field.
    shift: u32,
    width: u32,
}

impl BitFieldAccess {
    /// Chooses the narrowest aligned unit that contains `field`. A volatile field, which may be in a device register,
    /// is accessed with the width of its declared type.
    pub fn new(field: &Field, is_volatile: bool) -> Option<BitFieldAccess> {
        let (width, start) = (field.bit_width?, field.bit_offset);
        let min_bits = if is_volatile { 8 * field.ty.size()? } else { 8 };
        let get_end = |unit_bits: u32| (start % u64::from(unit_bits)) as u32 + width;
        let unit_bits = [8, 16, 32, 64].into_iter().find(|&bits| bits >= min_bits && get_end(bits) <= bits)?;
        Some(BitFieldAccess {
            unit_offset: (start - start % u64::from(unit_bits)) / 8,
            unit_mode: Mode::Int(unit_bits),
            // ark32 is big-endian, so the first bit of a unit is its most significant.
            shift: unit_bits - get_end(unit_bits),
            width,
        })
    }

    pub fn fills_unit(&self) -> bool {
        self.width == get_mode_bits(&self.unit_mode)
    }

    fn get_word_mode(&self) -> Mode {
        Mode::Int(get_mode_bits(&self.unit_mode).max(32))
    }
}

impl Emitter<'_> {
    /// Loads a field of type `ty` from `unit`, the `mem` of its storage unit.
    pub fn load_bit_field(&mut self, unit: &Expr, access: &BitFieldAccess, ty: &OperandMode) -> Expr {
        let (word, mode) = (self.load_storage_unit(unit, access), access.get_word_mode());
        let field =
            self.extract_bits(&word, &mode, access.shift, IntType { bits: access.width, signed: ty.is_signed() });
        ark32::gen_lowpart(ty.mode.clone(), &field)
    }

    pub fn store_bit_field(&mut self, unit: &Expr, access: &BitFieldAccess, value: &TypedRtx) {
        let (word, mode) = (self.load_storage_unit(unit, access), &access.get_word_mode());
        let mask = IntType::unsigned(access.width).mask() as i128;
        let cleared = self.emit_binary(And, mode, &word, &gen_constant(!(mask << access.shift), mode));
        let field = match value.value.as_int() {
            Some(constant) => gen_constant((constant & mask) << access.shift, mode),
            None => {
                let mut field = self.widen_with_undefined_bits(&value.value, mode);
                if value.ty.is_signed() || value.ty.mode != *mode {
                    field = self.emit_binary(And, mode, &field, &gen_constant(mask, mode));
                }
                self.emit_shift(Ashift, mode, &field, access.shift)
            }
        };
        let merged = self.emit_binary(Ior, mode, &cleared, &field);
        self.emit_move(unit, &ark32::gen_lowpart(access.unit_mode.clone(), &merged));
    }

    fn load_storage_unit(&mut self, unit: &Expr, access: &BitFieldAccess) -> Expr {
        let loaded = self.copy_to_pseudo(unit, &access.unit_mode);
        self.widen_with_undefined_bits(&loaded, &access.get_word_mode())
    }

    /// A paradoxical subreg needs no insn, but cannot add a second word.
    fn widen_with_undefined_bits(&mut self, register: &Expr, mode: &Mode) -> Expr {
        match mode {
            &Mode::SI => ark32::gen_subreg(Mode::SI, register, 0),
            _ => self.convert_mode(register, &register.mode, mode, false),
        }
    }

    /// Returns the value of type `ty` that is `shift` bits above the least significant bit of `word`.
    pub fn extract_bits(&mut self, word: &Expr, mode: &Mode, shift: u32, ty: IntType) -> Expr {
        let bits_above = get_mode_bits(mode) - shift - ty.bits;
        if let Some(constant) = word.as_int() {
            return gen_constant(ty.extend(constant as u128 >> shift), mode);
        }
        if ty.signed {
            let aligned = self.emit_shift(Ashift, mode, word, bits_above);
            return self.emit_shift(Ashiftrt, mode, &aligned, bits_above + shift);
        }
        let shifted = self.emit_shift(Lshiftrt, mode, word, shift);
        if bits_above == 0 {
            shifted
        } else {
            self.emit_binary(And, mode, &shifted, &gen_constant(ty.mask() as i128, mode))
        }
    }
}
