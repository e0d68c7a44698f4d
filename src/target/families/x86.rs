//! x86-64 and i686, with the System V calling conventions.

use crate::syntax::rtl::Code;
use crate::target::architecture::Architecture;
use crate::target::c_abi::{CAbi, LongDoubleFormat, SaveArea, VariadicAbi};
use crate::target::calling_convention::CallingConvention;
use crate::target::frame::{EliminableRegister, FrameConvention, HardFramePointer};
use crate::target::registers::{RegisterFile, has_name_prefix};
use crate::target::semantics::{Semantics, ShiftCount, Unspec, VectorUnspec};

pub static FAMILY: Architecture = Architecture {
    triplet_prefixes: &["x86_64", "i386", "i486", "i586", "i686"],
    distinctive_registers: &[(17, "flags"), (0, "ax"), (5, "di"), (16, "argp")],
    is_complete: true,
    other_systems: &["mingw", "cygwin", "msys"],
    big_endian: Some(false),
    registers: RegisterFile {
        is_wide: |register| has_name_prefix(register, &["xmm", "mm", "st", "k"]),
        wide_bits: 512,
        float_stack: 8..16,
        word_extension: None,
    },
    semantics: Semantics {
        shift_count: ShiftCount::Masked,
        vector_shift_count: ShiftCount::Saturated(64),
        carry_mode: Some("CCC"),
        has_string_insns: true,
        unspecs: UNSPECS,
        ..Semantics::DEFAULT
    },
    frame: FrameConvention {
        stack_pointer: Some(7),
        frame_pointer: EliminableRegister::new(19, "frame"),
        argument_pointer: EliminableRegister::new(16, "argp"),
        hard_frame_pointers: &[HardFramePointer::new(6, 0)],
        pushes_return_address: true,
        red_zone_bytes: 128,
        has_implicit_pic_register: true,
        realignment_registers: &[2, 5, 38, 41],
        ..FrameConvention::DEFAULT
    },
    calls: CallingConvention {
        max_stack_alignment: 4,
        max_value_bits: 64,
        integer_result: Some(0),
        float_result: Some(8),
        preserved_registers: &[3, 4, 5, 6],
        clobbered_registers: &[0, 1, 2],
        extended_result: Some(8),
        ..CallingConvention::DEFAULT
    },
    calls_with_64_bit_words: Some(CallingConvention {
        integer_registers: &[5, 4, 1, 2, 36, 37],
        float_registers: &[20, 21, 22, 23, 24, 25, 26, 27],
        max_float_bits: 128,
        float_count_register: Some(0),
        fills_remaining_registers: true,
        integer_result: Some(0),
        float_result: Some(20),
        preserved_registers: &[3, 6, 40, 41, 42, 43],
        clobbered_registers: &[0, 1, 2, 4, 5, 36, 37, 38, 39],
        returns_complex_in_float_registers: true,
        extended_result: Some(8),
        ..CallingConvention::DEFAULT
    }),
    describe_c_abi: |layout| {
        let plain = VariadicAbi::new(layout);
        let (size, variadic) = match layout.word_bits {
            64 => (
                16,
                VariadicAbi {
                    list_size: 24,
                    pointer_offset: 8,
                    counters: &[(0, 4, 48), (4, 4, 176)],
                    save_areas: &[SaveArea { base_offset: 16, stride: 8 }, SaveArea { base_offset: 16, stride: 16 }],
                    align: |alignment| alignment.min(64),
                    ..plain
                },
            ),
            _ => (12, VariadicAbi { align: |alignment| if alignment >= 16 { alignment } else { 1 }, ..plain }),
        };
        CAbi { long_double: Some((LongDoubleFormat::Extended, size)), variadic: Some(variadic) }
    },
    ..Architecture::DEFAULT
};

const UNSPECS: &[(&str, Unspec)] = &[
    ("UNSPECV_ALIGN", Unspec::Marker),
    ("UNSPECV_BLOCKAGE", Unspec::Marker),
    ("UNSPECV_CLD", Unspec::Marker),
    ("UNSPECV_NOP_ENDBR", Unspec::Marker),
    ("UNSPECV_NOPS", Unspec::Marker),
    ("UNSPECV_PROLOGUE_USE", Unspec::Marker),
    ("UNSPECV_VZEROUPPER", Unspec::Marker),
    ("UNSPEC_CALLEE_ABI", Unspec::Marker),
    ("UNSPEC_INSN_FALSE_DEP", Unspec::Marker),
    ("UNSPEC_PEEPSIB", Unspec::Marker),
    ("UNSPEC_REP", Unspec::Marker),
    ("UNSPEC_STOS", Unspec::Marker),
    ("UNSPECV_LOCK", Unspec::Identity),
    ("UNSPECV_XCHG", Unspec::Identity),
    ("UNSPEC_GOTOFF", Unspec::Identity),
    ("UNSPEC_LDA", Unspec::Identity),
    ("UNSPEC_MOVNT", Unspec::Identity),
    ("UNSPEC_NOTRAP", Unspec::Identity),
    ("UNSPEC_NTPOFF", Unspec::Identity),
    ("UNSPEC_PCREL", Unspec::Identity),
    ("UNSPEC_STA", Unspec::Identity),
    ("UNSPEC_SET_GOT", Unspec::Zero),
    ("UNSPEC_SP_SET", Unspec::Zero),
    ("UNSPEC_SP_TEST", Unspec::Zero),
    ("UNSPEC_TP", Unspec::Zero),
    ("UNSPEC_GOT", Unspec::GotEntry),
    ("UNSPEC_GOTNTPOFF", Unspec::GotEntry),
    ("UNSPEC_GOTPCREL", Unspec::GotEntry),
    ("UNSPEC_INDNTPOFF", Unspec::GotEntry),
    ("UNSPEC_CC_NE", Unspec::Code(Code::Ne)),
    ("UNSPEC_LZCNT", Unspec::Code(Code::Clz)),
    ("UNSPEC_PARITY", Unspec::Code(Code::Parity)),
    ("UNSPEC_TRUNC_NOOP", Unspec::Code(Code::FloatTruncate)),
    ("UNSPEC_TZCNT", Unspec::Code(Code::Ctz)),
    ("UNSPEC_VCVTT", Unspec::Code(Code::Fix)),
    ("UNSPECV_CMPXCHG", Unspec::CompareAndSwap(1)),
    ("UNSPEC_SBB", Unspec::CompareWithBorrow),
    ("UNSPEC_IEEE_MAX", Unspec::SelectIf(Code::Gt)),
    ("UNSPEC_IEEE_MIN", Unspec::SelectIf(Code::Lt)),
    ("UNSPEC_FXAM", Unspec::SignInBit(9)),
    ("UNSPEC_BLENDV", Unspec::Vector(VectorUnspec::Blend)),
    ("UNSPEC_MOVMSK", Unspec::Vector(VectorUnspec::SignMask)),
    ("UNSPEC_PSADBW", Unspec::Vector(VectorUnspec::SumDifferences)),
    ("UNSPEC_PSHUFB", Unspec::Vector(VectorUnspec::ShuffleBytes)),
    ("UNSPEC_VPERMTI", Unspec::Vector(VectorUnspec::SelectHalves)),
    ("UNSPEC_VPERMVAR", Unspec::Vector(VectorUnspec::Permute)),
    ("UNSPEC_US_TRUNCATE", Unspec::Vector(VectorUnspec::PackUnsigned)),
];
