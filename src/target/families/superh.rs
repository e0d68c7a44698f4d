//! SuperH.

use crate::target::architecture::Architecture;
use crate::target::c_abi::CAbi;
use crate::target::calling_convention::CallingConvention;
use crate::target::frame::{EliminableRegister, FrameConvention, HardFramePointer};
use crate::target::registers::{RegisterFile, WordExtension};

pub static FAMILY: Architecture = Architecture {
    triplet_prefixes: &["sh-", "sh2", "sh3", "sh4"],
    distinctive_registers: &[(146, "pr"), (147, "t"), (154, "fpscr0")],
    registers: RegisterFile { word_extension: Some(WordExtension::Zero), ..RegisterFile::DEFAULT },
    frame: FrameConvention {
        stack_pointer: Some(15),
        frame_pointer: EliminableRegister::new(153, "sfp"),
        argument_pointer: EliminableRegister::new(145, "ap"),
        hard_frame_pointers: &[HardFramePointer::new(14, 0)],
        ..FrameConvention::DEFAULT
    },
    calls: CallingConvention {
        integer_registers: &[4, 5, 6, 7],
        max_float_bits: 0,
        fills_remaining_registers: true,
        max_stack_alignment: 4,
        integer_result: Some(0),
        ..CallingConvention::DEFAULT
    },
    describe_c_abi: |_| CAbi { long_double: CAbi::DOUBLE, variadic: None },
    ..Architecture::DEFAULT
};
