//! The machine that one unit was compiled for.

use super::architecture::Architecture;
use super::c_abi::{LongDoubleFormat, VariadicAbi};
use super::data_layout::DataLayout;
use super::families;
use super::word_layout::WordLayout;

#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// Where `char_signed` or `big_endian` is `None`, the field of that name in here is a placeholder.
    pub data_layout: DataLayout,
    pub origin: LayoutOrigin,
    pub char_signed: Option<bool>,
    pub big_endian: Option<bool>,
    /// `None` for a family that dumpview does not know, or cannot identify.
    pub architecture: Option<&'static Architecture>,
}

/// How a data layout is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LayoutOrigin {
    /// The compiler reported it.
    Recorded,
    /// It follows from the modes in the RTL.
    Inferred,
    /// There is no RTL, so the sizes are the host's.
    Assumed,
}

impl Target {
    pub fn from_recorded(data_layout: DataLayout, triplet: &str) -> Target {
        Target {
            data_layout,
            origin: LayoutOrigin::Recorded,
            char_signed: Some(data_layout.char_signed),
            big_endian: Some(data_layout.big_endian),
            architecture: families::find_by_triplet(triplet),
        }
    }

    /// The format of `long double` and its size in bytes, if both are known.
    pub fn find_long_double(&self) -> Option<(LongDoubleFormat, u32)> {
        (self.architecture?.describe_c_abi)(self.data_layout).long_double
    }

    pub fn find_variadic_abi(&self) -> Option<VariadicAbi> {
        let layout = Some(self.data_layout).filter(|layout| layout.word_bits == layout.pointer_bits)?;
        (self.architecture?.describe_c_abi)(layout).variadic
    }

    /// Whether the sizes of `int`, `double` and pointers are known. In a fully described family, the RTL decides them.
    pub fn is_layout_certain(&self) -> bool {
        let is_described =
            self.architecture.is_some_and(|family| family.is_complete) && self.data_layout.pointer_bits >= 32;
        self.origin == LayoutOrigin::Recorded || self.origin == LayoutOrigin::Inferred && is_described
    }

    /// Every layout that the target may have: two while its byte order is unknown, little-endian first.
    pub fn iter_word_layouts(&self) -> impl Iterator<Item = WordLayout> + use<> {
        let big_endian = WordLayout { big_endian: true, ..self.to_word_layout() };
        [self.to_word_layout()].into_iter().chain(self.big_endian.is_none().then_some(big_endian))
    }

    /// The bytes that a call pushes on the stack.
    pub fn measure_return_address(&self) -> Option<u32> {
        let is_pushed = self.architecture?.frame.pushes_return_address;
        Some(if is_pushed { self.data_layout.pointer_bits / 8 } else { 0 })
    }

    pub fn to_word_layout(self) -> WordLayout {
        let DataLayout { word_bits, pointer_bits, big_endian, .. } = self.data_layout;
        WordLayout { word_bits, pointer_bits, big_endian, architecture: self.architecture }
    }
}
