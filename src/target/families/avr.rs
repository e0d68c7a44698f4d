//! AVR.

use crate::target::architecture::Architecture;
use crate::target::frame::{EliminableRegister, FrameConvention, HardFramePointer};

pub static FAMILY: Architecture = Architecture {
    triplet_prefixes: &["avr"],
    distinctive_registers: &[(32, "__SP_L__")],
    big_endian: Some(false),
    frame: FrameConvention {
        stack_pointer: Some(32),
        argument_pointer: EliminableRegister::new(34, "argL"),
        hard_frame_pointers: &[HardFramePointer::new(28, 0)],
        outgoing_offset: 1,
        pushes_return_address: true,
        ..FrameConvention::DEFAULT
    },
    ..Architecture::DEFAULT
};
