//! 32-bit ARM, in the ARM and Thumb instruction sets, with the AAPCS.

use crate::syntax::rtl::Code;
use crate::target::architecture::Architecture;
use crate::target::c_abi::{CAbi, VariadicAbi};
use crate::target::calling_convention::{CallingConvention, PairAlignment, VariadicArguments};
use crate::target::frame::{EliminableRegister, FrameConvention, HardFramePointer, PretendArguments};
use crate::target::registers::{RegisterFile, WordExtension};
use crate::target::semantics::{Semantics, ShiftCount, Unspec, VectorUnspec};

pub static FAMILY: Architecture = Architecture {
    triplet_prefixes: &["arm-", "armeb", "armv", "thumb"],
    distinctive_registers: &[(100, "cc"), (102, "sfp"), (103, "afp")],
    is_complete: true,
    registers: RegisterFile { word_extension: Some(WordExtension::Zero), ..RegisterFile::DEFAULT },
    semantics: Semantics {
        vector_flag_value: 1,
        shift_count: ShiftCount::Saturated(8),
        vector_shift_count: ShiftCount::Saturated(8),
        unspecs: UNSPECS,
        ..Semantics::DEFAULT
    },
    frame: FrameConvention {
        stack_pointer: Some(13),
        frame_pointer: EliminableRegister::new(102, "sfp"),
        argument_pointer: EliminableRegister::new(103, "afp"),
        hard_frame_pointers: &[HardFramePointer::new(11, 4), HardFramePointer::new(7, 0)],
        pretend_arguments: PretendArguments::InAssemblyComment("pretend"),
        restored_by_return: &[4, 5, 6, 7, 8, 9, 10, 11, 13],
        ..FrameConvention::DEFAULT
    },
    calls: CallingConvention {
        integer_registers: &[0, 1, 2, 3],
        float_registers: &[16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31],
        has_word_float_registers: true,
        has_soft_float_variant: true,
        variadic_arguments: VariadicArguments::AsIntegers,
        register_pairs: PairAlignment::Always,
        max_stack_alignment: 8,
        integer_result: Some(0),
        float_result: Some(16),
        preserved_registers: &[4, 5, 6, 7, 8, 9, 10, 11],
        clobbered_registers: &[0, 1, 2, 3, 12, 14],
        returns_complex_in_float_registers: true,
        ..CallingConvention::DEFAULT
    },
    describe_c_abi: |layout| CAbi {
        long_double: CAbi::DOUBLE,
        variadic: Some(VariadicAbi { align: |alignment| alignment.min(8), ..VariadicAbi::new(layout) }),
    },
    ..Architecture::DEFAULT
};

const UNSPECS: &[(&str, Unspec)] = &[
    ("UNSPEC_REGISTER_USE", Unspec::Marker),
    ("VUNSPEC_ALIGN", Unspec::Marker),
    ("VUNSPEC_ALIGN8", Unspec::Marker),
    ("VUNSPEC_BLOCKAGE", Unspec::Marker),
    ("VUNSPEC_POOL_END", Unspec::Marker),
    ("UNSPEC_MISALIGNED_ACCESS", Unspec::Identity),
    ("UNSPEC_PIC_BASE", Unspec::Identity),
    ("UNSPEC_PIC_UNIFIED", Unspec::Identity),
    ("UNSPEC_SYMBOL_OFFSET", Unspec::Identity),
    // The thread pointer has the operand 0.
    ("UNSPEC_TLS", Unspec::Identity),
    ("UNSPEC_UNALIGNED_LOAD", Unspec::Identity),
    ("UNSPEC_UNALIGNED_STORE", Unspec::Identity),
    ("VUNSPEC_ATOMIC_OP", Unspec::Identity),
    ("VUNSPEC_ATOMIC_XCHG", Unspec::Identity),
    ("VUNSPEC_LDA", Unspec::Identity),
    ("VUNSPEC_LL", Unspec::Identity),
    // The status has the operand 0, which means success.
    ("VUNSPEC_SC", Unspec::Identity),
    ("VUNSPEC_STL", Unspec::Identity),
    ("UNSPEC_GOTSYM_OFF", Unspec::Zero),
    ("UNSPEC_SP_SET", Unspec::Zero),
    ("UNSPEC_SP_TEST", Unspec::Zero),
    ("UNSPEC_PIC_SYM", Unspec::GotEntry),
    ("UNSPEC_RBIT", Unspec::Code(Code::Bitreverse)),
    ("VUNSPEC_POOL_1", Unspec::PoolEntry(4)),
    ("VUNSPEC_POOL_2", Unspec::PoolEntry(4)),
    ("VUNSPEC_POOL_4", Unspec::PoolEntry(4)),
    ("VUNSPEC_POOL_8", Unspec::PoolEntry(8)),
    ("VUNSPEC_POOL_16", Unspec::PoolEntry(16)),
    ("UNSPEC_THUMB1_CASESI", Unspec::TableEntry(0)),
    ("VUNSPEC_ATOMIC_CAS", Unspec::CompareAndSwap(0)),
    ("VUNSPEC_EPILOGUE", Unspec::Epilogue),
    ("UNSPEC_PUSH_MULT", Unspec::PushRegisters),
    ("UNSPEC_ASHIFT_SIGNED", Unspec::Vector(VectorUnspec::ShiftBySignedCount { is_signed: true })),
    ("UNSPEC_ASHIFT_UNSIGNED", Unspec::Vector(VectorUnspec::ShiftBySignedCount { is_signed: false })),
    ("UNSPEC_VEXT", Unspec::Vector(VectorUnspec::Window)),
    ("UNSPEC_VREV16", Unspec::Vector(VectorUnspec::Reverse(16))),
    ("UNSPEC_VREV32", Unspec::Vector(VectorUnspec::Reverse(32))),
    ("UNSPEC_VREV64", Unspec::Vector(VectorUnspec::Reverse(64))),
    ("UNSPEC_VTRN1", Unspec::Vector(VectorUnspec::Transpose(0))),
    ("UNSPEC_VTRN2", Unspec::Vector(VectorUnspec::Transpose(1))),
    ("UNSPEC_VUZP1", Unspec::Vector(VectorUnspec::Deinterleave(0))),
    ("UNSPEC_VUZP2", Unspec::Vector(VectorUnspec::Deinterleave(1))),
    ("UNSPEC_VZIP1", Unspec::Vector(VectorUnspec::Interleave(0))),
    ("UNSPEC_VZIP2", Unspec::Vector(VectorUnspec::Interleave(1))),
];
