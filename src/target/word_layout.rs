//! Where the bits of a value lie in registers.

use super::architecture::Architecture;
use super::calling_convention::CallingConvention;
use super::frame::RegisterRole;
use crate::syntax::rtl::{Code, Expr, Register};

/// The facts about a target that RTL needs for its meaning, with one byte order.
#[derive(Clone, Copy, Debug)]
pub struct WordLayout {
    pub word_bits: u32,
    pub pointer_bits: u32,
    pub big_endian: bool,
    pub architecture: Option<&'static Architecture>,
}

impl WordLayout {
    /// The target's family, or the defaults if it is unknown.
    pub fn get_family(self) -> &'static Architecture {
        self.architecture.unwrap_or(&Architecture::DEFAULT)
    }

    pub fn get_calling_convention(self) -> &'static CallingConvention {
        let family = self.get_family();
        family.calls_with_64_bit_words.as_ref().filter(|_| self.word_bits == 64).unwrap_or(&family.calls)
    }

    /// Whether a value takes several words. The 16-bit `int` of an 8-bit machine does not count.
    pub fn is_wide(self, bits: u32) -> bool {
        bits > self.word_bits.max(16)
    }

    pub fn get_register_role(self, register: &Register) -> Option<RegisterRole> {
        self.get_family().frame.find_role(register)
    }

    /// The index of the least significant bit of `subreg` within its inner value.
    pub fn compute_subreg_offset(self, subreg: &Expr) -> u32 {
        let Some((inner, byte_offset)) = subreg.as_subreg() else { return 0 };
        let bit_offset = byte_offset.saturating_mul(8);
        let excess_bits = inner.mode.bits().unwrap_or(0).saturating_sub(subreg.mode.bits().unwrap_or(0));
        if self.big_endian { excess_bits.saturating_sub(bit_offset) } else { bit_offset }
    }

    /// The offset from the least significant bit, and the width, of a `zero_extract` or `sign_extract`.
    ///
    /// `None` unless the target is known to number the operand's bits that way.
    pub fn locate_bit_field(self, extract: &Expr) -> Option<(u32, u32)> {
        let [operand, width, offset] = &extract.operands[..] else { return None };
        let counts_from_lsb = match self.architecture {
            Some(family) => !family.semantics.numbers_bits_from_msb && !(self.big_endian && operand.code == Code::Mem),
            None => !self.big_endian,
        };
        let [width, offset] =
            [width, offset].map(|number| u32::try_from(number.as_int()?).ok().filter(|&bits| bits <= 128));
        Some((offset?, width.filter(|&width| width > 0 && counts_from_lsb)?))
    }

    /// The number, bit offset and width of each register that holds part of a value of `bits` bits.
    ///
    /// A pseudo or a wide hard register holds the whole value. Any other holds a word, and continues in the next.
    pub fn iter_register_words(self, register: &Register, bits: u32) -> impl Iterator<Item = (u32, u32, u32)> + use<> {
        let holds_whole_value = register.name.is_none() || (self.get_family().registers.is_wide)(register);
        let width = if holds_whole_value { bits } else { bits.min(self.word_bits) }.max(1);
        let (first, count) = (register.number, bits.div_ceil(width));
        (0..count).map(move |index| {
            let significance = if self.big_endian { count - 1 - index } else { index };
            (first.wrapping_add(index), width * significance, width)
        })
    }
}
