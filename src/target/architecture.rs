//! What distinguishes one family of processors from another.

use super::c_abi::CAbi;
use super::calling_convention::CallingConvention;
use super::data_layout::DataLayout;
use super::frame::FrameConvention;
use super::registers::RegisterFile;
use super::semantics::Semantics;

/// The facts about a GCC back end that hold for all of its options.
#[derive(Debug)]
pub struct Architecture {
    /// How its target triplets start.
    pub triplet_prefixes: &'static [&'static str],
    /// Pairs of register number and name that no other family has. They identify it in RTL.
    pub distinctive_registers: &'static [(u32, &'static str)],
    /// Whether the description is complete enough to blame a pass. That of any other family has only the basic facts.
    pub is_complete: bool,
    /// Parts of the triplets of systems whose calling conventions are not the ones described.
    pub other_systems: &'static [&'static str],
    /// `None` if the family supports both byte orders.
    pub big_endian: Option<bool>,
    /// What precedes the number of a `code_label` in assembly.
    pub label_prefix: &'static str,
    pub registers: RegisterFile,
    pub semantics: Semantics,
    pub frame: FrameConvention,
    pub calls: CallingConvention,
    /// Replaces `calls` where a word has 64 bits.
    pub calls_with_64_bit_words: Option<CallingConvention>,
    pub describe_c_abi: fn(DataLayout) -> CAbi,
}

impl Architecture {
    /// The defaults of a GCC back end. A family's description overrides them, and an unknown target has them.
    pub(super) const DEFAULT: Architecture = Architecture {
        triplet_prefixes: &[],
        distinctive_registers: &[],
        is_complete: false,
        other_systems: &[],
        big_endian: None,
        label_prefix: ".L",
        registers: RegisterFile::DEFAULT,
        semantics: Semantics::DEFAULT,
        frame: FrameConvention::DEFAULT,
        calls: CallingConvention::DEFAULT,
        calls_with_64_bit_words: None,
        describe_c_abi: |_| CAbi::UNKNOWN,
    };
}
