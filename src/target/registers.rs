//! What a family's hard registers hold.

use std::ops::Range;

use crate::syntax::rtl::Register;

/// A hard register holds one word, and a wider value continues in the next, unless it is one of these.
#[derive(Debug)]
pub struct RegisterFile {
    /// Whether it is a floating-point or vector register, whose width is not that of a word.
    pub is_wide: fn(&Register) -> bool,
    /// The width of such a register, with every extension of the instruction set.
    pub wide_bits: u32,
    /// The registers that hold every floating-point mode in the 80-bit format, and become a stack in the `stack` pass.
    pub float_stack: Range<u32>,
    /// `WORD_REGISTER_OPERATIONS` with `LOAD_EXTEND_OP`. `None` if the bits above a narrow value are undefined.
    pub word_extension: Option<WordExtension>,
}

/// How a load or an operation in a narrow mode fills the rest of its register. A copy moves the whole register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WordExtension {
    Zero,
    /// A 32-bit value is sign-extended, and a narrower one zero-extended.
    SignFor32Bits,
}

impl RegisterFile {
    pub(super) const DEFAULT: RegisterFile =
        RegisterFile { is_wide: |_| false, wide_bits: 128, float_stack: 0..0, word_extension: None };
}

impl WordExtension {
    pub fn is_signed(self, bits: u32) -> bool {
        self == WordExtension::SignFor32Bits && bits == 32
    }
}

pub(super) fn has_name_prefix(register: &Register, prefixes: &[&str]) -> bool {
    register.name.as_ref().is_some_and(|name| prefixes.iter().any(|prefix| name.starts_with(prefix)))
}
