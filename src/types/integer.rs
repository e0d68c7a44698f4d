//! C's integer types.

use crate::arith::IntType;
use crate::target::DataLayout;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Rank {
    Bool,
    /// Distinct from both `signed char` and `unsigned char`, though it behaves like one of them.
    PlainChar,
    Char,
    Short,
    Int,
    Long,
    LongLong,
    Int128,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Integer {
    pub rank: Rank,
    pub ty: IntType,
}

impl Integer {
    pub const BOOL: Integer = Integer { rank: Rank::Bool, ty: IntType::BOOL };

    pub fn new(rank: Rank, signed: bool, layout: DataLayout) -> Integer {
        let bits = match rank {
            Rank::Bool => return Integer::BOOL,
            Rank::PlainChar | Rank::Char => 8,
            Rank::Short => layout.short_bits,
            Rank::Int => layout.int_bits,
            Rank::Long => layout.long_bits,
            Rank::LongLong => layout.long_long_bits,
            Rank::Int128 => 128,
        };
        Integer { rank, ty: IntType { bits, signed } }
    }

    pub fn int(layout: DataLayout) -> Integer {
        Integer::new(Rank::Int, true, layout)
    }

    pub fn plain_char(layout: DataLayout) -> Integer {
        Integer::new(Rank::PlainChar, layout.char_signed, layout)
    }

    pub fn size_type(layout: DataLayout) -> Integer {
        Integer::from_bits(layout.pointer_bits, false, layout)
    }

    /// The lowest standard rank that has at least `bits` bits, or else `long long`.
    pub fn from_bits(bits: u32, signed: bool, layout: DataLayout) -> Integer {
        let mut lower = [Rank::Char, Rank::Short, Rank::Int, Rank::Long].into_iter();
        let rank = lower.find(|&rank| Integer::new(rank, signed, layout).ty.bits >= bits);
        Integer::new(rank.unwrap_or(Rank::LongLong), signed, layout)
    }

    /// An integer of exactly the precision of `ty`, such as the value of a bit-field, in the lowest rank that holds it.
    pub fn from_precision(ty: IntType, layout: DataLayout) -> Integer {
        let rank = match ty {
            IntType::BOOL => Rank::Bool,
            _ if ty.bits > layout.long_long_bits => Rank::Int128,
            _ => Integer::from_bits(ty.bits, ty.signed, layout).rank,
        };
        Integer { rank, ty }
    }

    /// Whether no standard type has this precision.
    pub fn has_bit_field_precision(self) -> bool {
        self.rank != Rank::Bool && !(self.ty.bits >= 8 && self.ty.bits.is_power_of_two())
    }

    /// The name that GCC prints.
    pub fn name(self) -> &'static str {
        let (signed, unsigned) = match self.rank {
            Rank::Bool => ("_Bool", "_Bool"),
            Rank::PlainChar => ("char", "char"),
            Rank::Char => ("signed char", "unsigned char"),
            Rank::Short => ("short int", "short unsigned int"),
            Rank::Int => ("int", "unsigned int"),
            Rank::Long => ("long int", "long unsigned int"),
            Rank::LongLong => ("long long int", "long long unsigned int"),
            Rank::Int128 => ("__int128", "__int128 unsigned"),
        };
        if self.ty.signed { signed } else { unsigned }
    }
}
