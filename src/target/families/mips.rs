//! MIPS. The calling convention is the integer part of o32.

use crate::target::architecture::Architecture;
use crate::target::c_abi::{CAbi, VariadicAbi};
use crate::target::calling_convention::{CallingConvention, PairAlignment};
use crate::target::frame::{EliminableRegister, FrameConvention, HardFramePointer};
use crate::target::registers::{RegisterFile, WordExtension};
use crate::target::semantics::{Semantics, ShiftCount};

pub static FAMILY: Architecture = Architecture {
    triplet_prefixes: &["mips"],
    distinctive_registers: &[(29, "$sp"), (78, "$frame"), (79, "$fakec")],
    label_prefix: "$L",
    registers: RegisterFile { word_extension: Some(WordExtension::Zero), ..RegisterFile::DEFAULT },
    semantics: Semantics { shift_count: ShiftCount::Masked, ..Semantics::DEFAULT },
    frame: FrameConvention {
        stack_pointer: Some(29),
        frame_pointer: EliminableRegister::new(78, "$frame"),
        argument_pointer: EliminableRegister::new(77, "$arg"),
        hard_frame_pointers: &[HardFramePointer::new(30, 0)],
        ..FrameConvention::DEFAULT
    },
    calls: CallingConvention {
        integer_registers: &[4, 5, 6, 7],
        max_float_bits: 0,
        register_pairs: PairAlignment::Always,
        max_stack_alignment: 8,
        reserved_stack_bytes: 16,
        integer_result: Some(2),
        ..CallingConvention::DEFAULT
    },
    describe_c_abi: |layout| match layout.word_bits {
        32 => CAbi {
            long_double: CAbi::DOUBLE,
            variadic: Some(VariadicAbi { align: |alignment| alignment.min(8), ..VariadicAbi::new(layout) }),
        },
        _ => CAbi::UNKNOWN,
    },
    ..Architecture::DEFAULT
};
