//! PowerPC. The frame and the calling convention are those of 32-bit System V.

use crate::target::architecture::Architecture;
use crate::target::c_abi::{CAbi, VariadicAbi};
use crate::target::calling_convention::{CallingConvention, PairAlignment};
use crate::target::frame::{EliminableRegister, FrameConvention, HardFramePointer};
use crate::target::registers::RegisterFile;
use crate::target::semantics::Semantics;

pub static FAMILY: Architecture = Architecture {
    triplet_prefixes: &["powerpc", "ppc", "rs6000"],
    distinctive_registers: &[(96, "lr"), (98, "ca"), (65, "lr"), (76, "ca")],
    registers: RegisterFile { is_wide: |register| (32..64).contains(&register.number), ..RegisterFile::DEFAULT },
    semantics: Semantics { numbers_bits_from_msb: true, ..Semantics::DEFAULT },
    frame: FrameConvention {
        stack_pointer: Some(1),
        frame_pointer: EliminableRegister::new(110, "sfp"),
        argument_pointer: EliminableRegister::new(99, "ap"),
        hard_frame_pointers: &[HardFramePointer::new(31, 8)],
        outgoing_offset: 8,
        ..FrameConvention::DEFAULT
    },
    calls: CallingConvention {
        integer_registers: &[3, 4, 5, 6, 7, 8, 9, 10],
        float_registers: &[33, 34, 35, 36, 37, 38, 39, 40],
        has_soft_float_variant: true,
        register_pairs: PairAlignment::Always,
        max_stack_alignment: 8,
        integer_result: Some(3),
        float_result: Some(33),
        ..CallingConvention::DEFAULT
    },
    describe_c_abi: |layout| match layout.word_bits {
        32 => CAbi {
            long_double: None,
            variadic: Some(VariadicAbi {
                list_size: 12,
                pointer_offset: 4,
                counters: &[(0, 1, 8), (1, 1, 8)],
                align: |alignment| alignment.min(8),
                max_aggregate_size: 0,
                has_float_exceptions: true,
                ..VariadicAbi::new(layout)
            }),
        },
        _ => CAbi::UNKNOWN,
    },
    ..Architecture::DEFAULT
};
