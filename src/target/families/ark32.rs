//! The built-in compiler's target.

use crate::target::architecture::Architecture;
use crate::target::c_abi::{CAbi, VariadicAbi};
use crate::target::calling_convention::{CallingConvention, PairAlignment, VariadicArguments};
use crate::target::frame::FrameConvention;

pub static FAMILY: Architecture = Architecture {
    triplet_prefixes: &["ark32"],
    is_complete: true,
    big_endian: Some(true),
    frame: FrameConvention { stack_pointer: Some(7), has_prologue_after_reload: true, ..FrameConvention::DEFAULT },
    calls: CallingConvention {
        integer_registers: &[0, 1, 2, 3, 4, 5],
        variadic_arguments: VariadicArguments::OnStack,
        register_pairs: PairAlignment::Always,
        max_stack_alignment: 4,
        extends_integers: false,
        integer_result: Some(0),
        clobbered_registers: &[
            0, 1, 2, 3, 4, 5, 6, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25,
        ],
        ..CallingConvention::DEFAULT
    },
    describe_c_abi: |layout| {
        // Every structure is passed by reference.
        let variadic = VariadicAbi { max_aggregate_size: 0, ..VariadicAbi::new(layout) };
        CAbi { long_double: CAbi::DOUBLE, variadic: Some(variadic) }
    },
    ..Architecture::DEFAULT
};
