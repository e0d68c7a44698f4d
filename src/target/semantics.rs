//! What a family's RTL means where the RTL codes leave it open, or misstate the hardware.

use crate::syntax::rtl::Code;

#[derive(Debug)]
pub struct Semantics {
    /// `BITS_BIG_ENDIAN`: whether `zero_extract` counts from the most significant bit.
    pub numbers_bits_from_msb: bool,
    /// `STORE_FLAG_VALUE`: what a true comparison stores in an integer register.
    pub store_flag_value: i8,
    /// What a true comparison stores in a lane of a vector, or in a floating-point register.
    pub vector_flag_value: i8,
    pub shift_count: ShiftCount,
    pub vector_shift_count: ShiftCount,
    /// A condition-code mode that stands for the carry flag alone. In it `eq` tests for a carry and `ne` for none, and a
    /// comparison of one bit with zero copies the bit.
    pub carry_mode: Option<&'static str>,
    /// Whether a `set` of `BLK` memory is a repeated move or store, whose length is what the insn adds to the address.
    /// The store's source is always zero, and its first `use` has the value.
    pub has_string_insns: bool,
    /// By the name in dumps.
    pub unspecs: &'static [(&'static str, Unspec)],
}

/// How a shift treats a count of the width or more. GCC drops a mask that the hardware applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShiftCount {
    Undefined,
    /// The count is taken modulo the width, or modulo 32 in a narrower mode.
    Masked,
    /// This many low bits of the count are used, and a large count shifts every bit out.
    Saturated(u32),
}

/// The meaning of an `unspec` or an `unspec_volatile`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unspec {
    /// Has no effect on registers or memory.
    Marker,
    /// The value of its first operand.
    Identity,
    /// Zero, or flags that say "equal". The global offset table and thread-local storage are taken to start at address
    /// zero, so that an offset in either is an address. The stack protector's guard is zero too.
    Zero,
    /// The same as this code, with as many of the operands as the code takes.
    Code(Code),
    /// The address of the entry for a symbol in the global offset table. For any other operand, the operand.
    GotEntry,
    /// A constant of this many bytes in a literal pool.
    PoolEntry(u32),
    /// The entry of a jump table that this operand indexes.
    TableEntry(usize),
    /// Restores what the prologue saved, and returns.
    Epilogue,
    /// Stores its operand, and then each register that the insn uses, at ascending addresses.
    PushRegisters,
    /// Part of a compare-and-swap. One such unspec of the insn has the expected value in this operand, and the new value
    /// in the next.
    CompareAndSwap(usize),
    /// The flags of the signed subtraction `a - b - c`.
    CompareWithBorrow,
    /// Flags N, Z, C and V, from the most significant bit down, by the value of the operand.
    ConstantFlags(&'static [u8]),
    /// `a < b ? a : b` with `Lt`, and likewise for another comparison.
    SelectIf(Code),
    Round(RoundingDirection),
    /// A status word that has the operand's sign in this bit.
    SignInBit(u32),
    Vector(VectorUnspec),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoundingDirection {
    Down,
    Up,
    TowardZero,
    NearestEven,
    NearestAway,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum VectorUnspec {
    /// Combines all lanes with this code, into a scalar or into the first lane.
    Reduce(Code),
    /// Alternates the lanes of this half of two vectors.
    Interleave(usize),
    /// Every second lane of two vectors, from this one.
    Deinterleave(usize),
    /// Alternates the even (0) or odd (1) lanes of two vectors.
    Transpose(usize),
    /// Reverses the lanes in each group of this many bits.
    Reverse(u32),
    /// The lanes of two vectors, from the one that the third operand gives.
    Window,
    /// The bytes of the first operand that the second indexes, or zero for an index beyond it.
    LookUpBytes,
    /// As `LookUpBytes` within each 16 bytes, by the low 4 bits of an index. Its top bit selects zero.
    ShuffleBytes,
    /// The lanes of the first operand that those of the second index, modulo their number.
    Permute,
    /// Each half of the result is one of the four halves of two vectors, or zero, by 4 bits of the third operand.
    SelectHalves,
    /// Each lane from the second operand if that of the third is negative, and otherwise from the first.
    Blend,
    /// The operands, each in an equal part of the result.
    Concatenate,
    /// This half of the operand.
    Half(u32),
    /// Distributes consecutive lanes over the vectors of a tuple.
    LoadLanes,
    /// The inverse of `LoadLanes`.
    StoreLanes,
    /// For each 8 bytes, the sum of the absolute differences.
    SumDifferences,
    /// The sign of each lane, in one bit each.
    SignMask,
    /// Narrows the signed lanes of two vectors of 128 bits to unsigned lanes, with saturation.
    PackUnsigned,
    /// Shifts each lane left by the signed low byte of the other operand's, and right if that is negative.
    ShiftBySignedCount { is_signed: bool },
}

impl Semantics {
    pub(super) const DEFAULT: Semantics = Semantics {
        numbers_bits_from_msb: false,
        store_flag_value: 1,
        vector_flag_value: -1,
        shift_count: ShiftCount::Undefined,
        vector_shift_count: ShiftCount::Undefined,
        carry_mode: None,
        has_string_insns: false,
        unspecs: &[],
    };

    pub fn find_unspec(&self, name: &str) -> Option<&'static Unspec> {
        self.unspecs.iter().find(|(known, _)| *known == name).map(|(_, unspec)| unspec)
    }
}
