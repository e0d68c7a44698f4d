//! The H8/300 family.

use crate::target::architecture::Architecture;
use crate::target::frame::{FrameConvention, HardFramePointer};

pub static FAMILY: Architecture = Architecture {
    triplet_prefixes: &["h8300"],
    big_endian: Some(true),
    frame: FrameConvention {
        stack_pointer: Some(7),
        hard_frame_pointers: &[HardFramePointer::new(6, 0)],
        pushes_return_address: true,
        ..FrameConvention::DEFAULT
    },
    ..Architecture::DEFAULT
};
