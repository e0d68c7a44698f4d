//! OpenRISC.

use crate::target::architecture::Architecture;
use crate::target::c_abi::{CAbi, VariadicAbi};
use crate::target::calling_convention::{CallingConvention, VariadicArguments};
use crate::target::frame::{EliminableRegister, FrameConvention, HardFramePointer};
use crate::target::registers::{RegisterFile, WordExtension};

pub static FAMILY: Architecture = Architecture {
    triplet_prefixes: &["or1k"],
    distinctive_registers: &[(33, "?fp"), (34, "?sr_f")],
    big_endian: Some(true),
    registers: RegisterFile { word_extension: Some(WordExtension::Zero), ..RegisterFile::DEFAULT },
    frame: FrameConvention {
        stack_pointer: Some(1),
        frame_pointer: EliminableRegister::new(33, "?fp"),
        argument_pointer: EliminableRegister::new(32, "?ap"),
        hard_frame_pointers: &[HardFramePointer::new(2, 0)],
        ..FrameConvention::DEFAULT
    },
    calls: CallingConvention {
        integer_registers: &[3, 4, 5, 6, 7, 8],
        variadic_arguments: VariadicArguments::OnStack,
        max_stack_alignment: 4,
        integer_result: Some(11),
        ..CallingConvention::DEFAULT
    },
    describe_c_abi: |layout| CAbi {
        long_double: CAbi::DOUBLE,
        variadic: Some(VariadicAbi { max_scalar_size: 8, max_aggregate_size: 0, ..VariadicAbi::new(layout) }),
    },
    ..Architecture::DEFAULT
};
