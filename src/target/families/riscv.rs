//! RISC-V, with words of 32 or 64 bits.

use crate::syntax::rtl::Code;
use crate::target::architecture::Architecture;
use crate::target::c_abi::{CAbi, VariadicAbi};
use crate::target::calling_convention::{CallingConvention, PairAlignment, VariadicArguments};
use crate::target::frame::{EliminableRegister, FrameConvention, HardFramePointer, PretendArguments};
use crate::target::registers::{RegisterFile, WordExtension};
use crate::target::semantics::{Semantics, ShiftCount, Unspec};

pub static FAMILY: Architecture = Architecture {
    triplet_prefixes: &["riscv"],
    distinctive_registers: &[(1, "ra"), (10, "a0"), (42, "fa0")],
    is_complete: true,
    registers: RegisterFile {
        is_wide: |register| (32..64).contains(&register.number),
        word_extension: Some(WordExtension::SignFor32Bits),
        ..RegisterFile::DEFAULT
    },
    semantics: Semantics { shift_count: ShiftCount::Masked, unspecs: UNSPECS, ..Semantics::DEFAULT },
    frame: FrameConvention {
        stack_pointer: Some(2),
        frame_pointer: EliminableRegister::new(65, "frame"),
        argument_pointer: EliminableRegister::new(64, "arg"),
        hard_frame_pointers: &[HardFramePointer::new(8, 0)],
        pretend_arguments: PretendArguments::StoredOnEntry,
        ..FrameConvention::DEFAULT
    },
    calls: CallingConvention { max_value_bits: 64, ..CALLS },
    calls_with_64_bit_words: Some(CALLS),
    describe_c_abi: |layout| CAbi {
        long_double: CAbi::QUAD,
        variadic: Some(VariadicAbi {
            align: |alignment| alignment.min(16),
            max_scalar_size: layout.word_bits / 4,
            max_aggregate_size: layout.word_bits / 4,
            ..VariadicAbi::new(layout)
        }),
    },
    ..Architecture::DEFAULT
};

const CALLS: CallingConvention = CallingConvention {
    integer_registers: &[10, 11, 12, 13, 14, 15, 16, 17],
    float_registers: &[42, 43, 44, 45, 46, 47, 48, 49],
    has_soft_float_variant: true,
    spills_floats_to_integer_registers: true,
    variadic_arguments: VariadicArguments::AsIntegers,
    register_pairs: PairAlignment::Variadic,
    splits_arguments: true,
    integer_result: Some(10),
    float_result: Some(42),
    preserved_registers: &[8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27],
    clobbered_registers: &[1, 5, 6, 7, 10, 11, 12, 13, 14, 15, 16, 17, 28, 29, 30, 31],
    returns_complex_in_float_registers: true,
    ..CallingConvention::DEFAULT
};

const UNSPECS: &[(&str, Unspec)] = &[
    ("UNSPECV_BLOCKAGE", Unspec::Marker),
    ("UNSPECV_FENCE", Unspec::Marker),
    ("UNSPECV_FRFLAGS", Unspec::Zero),
    ("UNSPECV_FSFLAGS", Unspec::Marker),
    ("UNSPECV_FSNVSNAN", Unspec::Marker),
    ("UNSPEC_CALLEE_CC", Unspec::Marker),
    ("UNSPEC_ATOMIC_LOAD", Unspec::Identity),
    ("UNSPEC_ATOMIC_STORE", Unspec::Identity),
    ("UNSPEC_LOAD_GOT", Unspec::Identity),
    ("UNSPEC_SYNC_EXCHANGE", Unspec::Identity),
    ("UNSPEC_SYNC_OLD_OP", Unspec::Identity),
    ("UNSPEC_TLS_LE", Unspec::Identity),
    ("UNSPEC_SSP_SET", Unspec::Zero),
    ("UNSPEC_SSP_TEST", Unspec::Zero),
    ("UNSPEC_COMPARE_AND_SWAP", Unspec::CompareAndSwap(0)),
    ("UNSPEC_COPYSIGN", Unspec::Code(Code::Copysign)),
    ("UNSPEC_FLE_QUIET", Unspec::Code(Code::Le)),
    ("UNSPEC_FLT_QUIET", Unspec::Code(Code::Lt)),
    ("UNSPEC_FMAX", Unspec::Code(Code::Smax)),
    ("UNSPEC_FMIN", Unspec::Code(Code::Smin)),
];
