//! The Motorola 68000 family.

use crate::target::architecture::Architecture;
use crate::target::c_abi::{CAbi, VariadicAbi};
use crate::target::calling_convention::CallingConvention;
use crate::target::frame::{EliminableRegister, FrameConvention, HardFramePointer};
use crate::target::registers::RegisterFile;
use crate::target::semantics::Semantics;

pub static FAMILY: Architecture = Architecture {
    triplet_prefixes: &["m68k"],
    distinctive_registers: &[(0, "%d0"), (24, "%argptr")],
    big_endian: Some(true),
    registers: RegisterFile { is_wide: |register| (16..24).contains(&register.number), ..RegisterFile::DEFAULT },
    semantics: Semantics { numbers_bits_from_msb: true, store_flag_value: -1, ..Semantics::DEFAULT },
    frame: FrameConvention {
        stack_pointer: Some(15),
        argument_pointer: EliminableRegister::new(24, "%argptr"),
        hard_frame_pointers: &[HardFramePointer::new(14, 8)],
        pushes_return_address: true,
        ..FrameConvention::DEFAULT
    },
    calls: CallingConvention {
        max_float_bits: 0,
        max_stack_alignment: 4,
        integer_result: Some(0),
        ..CallingConvention::DEFAULT
    },
    describe_c_abi: |layout| CAbi { long_double: None, variadic: Some(VariadicAbi::new(layout)) },
    ..Architecture::DEFAULT
};
