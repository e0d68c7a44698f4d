//! AArch64, with the AAPCS64.

use crate::syntax::rtl::Code;
use crate::target::architecture::Architecture;
use crate::target::c_abi::{CAbi, SaveArea, VariadicAbi};
use crate::target::calling_convention::{CallingConvention, PairAlignment};
use crate::target::frame::{EliminableRegister, FrameConvention, HardFramePointer};
use crate::target::registers::{RegisterFile, has_name_prefix};
use crate::target::semantics::{RoundingDirection, Semantics, ShiftCount, Unspec, VectorUnspec};

pub static FAMILY: Architecture = Architecture {
    triplet_prefixes: &["aarch64", "arm64"],
    distinctive_registers: &[(30, "x30"), (66, "cc"), (32, "v0")],
    is_complete: true,
    other_systems: &["darwin", "mingw"],
    registers: RegisterFile {
        is_wide: |register| has_name_prefix(register, &["v", "p"]) && (32..84).contains(&register.number),
        ..RegisterFile::DEFAULT
    },
    semantics: Semantics {
        vector_flag_value: 1,
        shift_count: ShiftCount::Masked,
        vector_shift_count: ShiftCount::Saturated(8),
        unspecs: UNSPECS,
        ..Semantics::DEFAULT
    },
    frame: FrameConvention {
        stack_pointer: Some(31),
        frame_pointer: EliminableRegister::new(64, "sfp"),
        argument_pointer: EliminableRegister::new(65, "ap"),
        hard_frame_pointers: &[HardFramePointer::new(29, 0)],
        ..FrameConvention::DEFAULT
    },
    calls: CallingConvention {
        integer_registers: &[0, 1, 2, 3, 4, 5, 6, 7],
        float_registers: &[32, 33, 34, 35, 36, 37, 38, 39],
        max_float_bits: 128,
        register_pairs: PairAlignment::Always,
        integer_result: Some(0),
        float_result: Some(32),
        preserved_registers: &[19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29],
        clobbered_registers: &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 30],
        returns_complex_in_float_registers: true,
        ..CallingConvention::DEFAULT
    },
    describe_c_abi: |layout| CAbi {
        long_double: CAbi::QUAD,
        variadic: Some(VariadicAbi {
            list_size: 32,
            counters: &[(24, 4, 0), (28, 4, 0)],
            save_areas: &[SaveArea { base_offset: 8, stride: 8 }, SaveArea { base_offset: 16, stride: 16 }],
            align: |alignment| alignment.min(16),
            max_aggregate_size: 16,
            has_float_exceptions: true,
            ..VariadicAbi::new(layout)
        }),
    },
    ..Architecture::DEFAULT
};

/// For each condition in the order of its encoding, flags that make it false. A conditional compare names a condition.
const FLAGS_THAT_FAIL: &[u8] = &[0, 0b0100, 0, 0b0010, 0, 0b1000, 0, 0b0001, 0, 0b0010, 0b0001, 0, 0b0100, 0];

const UNSPECS: &[(&str, Unspec)] = &[
    ("UNSPECV_BLOCKAGE", Unspec::Marker),
    ("UNSPECV_BTI_C", Unspec::Marker),
    ("UNSPECV_BTI_J", Unspec::Marker),
    ("UNSPECV_BTI_JC", Unspec::Marker),
    ("UNSPEC_CALLEE_ABI", Unspec::Marker),
    ("UNSPEC_NOP", Unspec::Marker),
    ("UNSPECV_LDA", Unspec::Identity),
    ("UNSPECV_STL", Unspec::Identity),
    ("UNSPEC_LD1", Unspec::Identity),
    ("UNSPEC_SALT_ADDR", Unspec::Identity),
    ("UNSPEC_ST1", Unspec::Identity),
    ("UNSPEC_SP_SET", Unspec::Zero),
    ("UNSPEC_SP_TEST", Unspec::Zero),
    ("UNSPEC_TLS", Unspec::Zero),
    ("UNSPEC_COPYSIGN", Unspec::Code(Code::Copysign)),
    ("UNSPEC_FCVTZS", Unspec::Code(Code::Fix)),
    ("UNSPEC_FCVTZU", Unspec::Code(Code::UnsignedFix)),
    ("UNSPEC_FMAXNM", Unspec::Code(Code::Smax)),
    ("UNSPEC_FMINNM", Unspec::Code(Code::Smin)),
    ("UNSPEC_GOTSMALLTLS", Unspec::Identity),
    ("UNSPEC_RBIT", Unspec::Code(Code::Bitreverse)),
    ("UNSPEC_TLSLE12", Unspec::Code(Code::Plus)),
    ("UNSPEC_TLSLE24", Unspec::Code(Code::Plus)),
    ("UNSPEC_CASESI", Unspec::TableEntry(1)),
    ("UNSPEC_NZCV", Unspec::ConstantFlags(FLAGS_THAT_FAIL)),
    ("UNSPEC_FRINTA", Unspec::Round(RoundingDirection::NearestAway)),
    ("UNSPEC_FRINTI", Unspec::Round(RoundingDirection::NearestEven)),
    ("UNSPEC_FRINTM", Unspec::Round(RoundingDirection::Down)),
    ("UNSPEC_FRINTN", Unspec::Round(RoundingDirection::NearestEven)),
    ("UNSPEC_FRINTP", Unspec::Round(RoundingDirection::Up)),
    ("UNSPEC_FRINTX", Unspec::Round(RoundingDirection::NearestEven)),
    ("UNSPEC_FRINTZ", Unspec::Round(RoundingDirection::TowardZero)),
    ("UNSPEC_ADDV", Unspec::Vector(VectorUnspec::Reduce(Code::Plus))),
    ("UNSPEC_SMAXV", Unspec::Vector(VectorUnspec::Reduce(Code::Smax))),
    ("UNSPEC_SMINV", Unspec::Vector(VectorUnspec::Reduce(Code::Smin))),
    ("UNSPEC_UMAXV", Unspec::Vector(VectorUnspec::Reduce(Code::Umax))),
    ("UNSPEC_UMINV", Unspec::Vector(VectorUnspec::Reduce(Code::Umin))),
    ("UNSPEC_FMAXNMV", Unspec::Vector(VectorUnspec::Reduce(Code::Smax))),
    ("UNSPEC_FMINNMV", Unspec::Vector(VectorUnspec::Reduce(Code::Smin))),
    ("UNSPEC_ASHIFT_SIGNED", Unspec::Vector(VectorUnspec::ShiftBySignedCount { is_signed: true })),
    ("UNSPEC_ASHIFT_UNSIGNED", Unspec::Vector(VectorUnspec::ShiftBySignedCount { is_signed: false })),
    ("UNSPEC_SISD_SSHL", Unspec::Vector(VectorUnspec::ShiftBySignedCount { is_signed: true })),
    ("UNSPEC_SISD_USHL", Unspec::Vector(VectorUnspec::ShiftBySignedCount { is_signed: false })),
    ("UNSPEC_CONCAT", Unspec::Vector(VectorUnspec::Concatenate)),
    ("UNSPEC_STP", Unspec::Vector(VectorUnspec::Concatenate)),
    ("UNSPEC_LDP_FST", Unspec::Vector(VectorUnspec::Half(0))),
    ("UNSPEC_LDP_SND", Unspec::Vector(VectorUnspec::Half(1))),
    ("UNSPEC_EXT", Unspec::Vector(VectorUnspec::Window)),
    ("UNSPEC_LD2", Unspec::Vector(VectorUnspec::LoadLanes)),
    ("UNSPEC_LD3", Unspec::Vector(VectorUnspec::LoadLanes)),
    ("UNSPEC_LD4", Unspec::Vector(VectorUnspec::LoadLanes)),
    ("UNSPEC_ST2", Unspec::Vector(VectorUnspec::StoreLanes)),
    ("UNSPEC_ST3", Unspec::Vector(VectorUnspec::StoreLanes)),
    ("UNSPEC_ST4", Unspec::Vector(VectorUnspec::StoreLanes)),
    ("UNSPEC_REV16", Unspec::Vector(VectorUnspec::Reverse(16))),
    ("UNSPEC_REV32", Unspec::Vector(VectorUnspec::Reverse(32))),
    ("UNSPEC_REV64", Unspec::Vector(VectorUnspec::Reverse(64))),
    ("UNSPEC_TBL", Unspec::Vector(VectorUnspec::LookUpBytes)),
    ("UNSPEC_TRN1", Unspec::Vector(VectorUnspec::Transpose(0))),
    ("UNSPEC_TRN2", Unspec::Vector(VectorUnspec::Transpose(1))),
    ("UNSPEC_UZP1", Unspec::Vector(VectorUnspec::Deinterleave(0))),
    ("UNSPEC_UZP2", Unspec::Vector(VectorUnspec::Deinterleave(1))),
    ("UNSPEC_ZIP1", Unspec::Vector(VectorUnspec::Interleave(0))),
    ("UNSPEC_ZIP2", Unspec::Vector(VectorUnspec::Interleave(1))),
];
