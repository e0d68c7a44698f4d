//! The sizes, lanes and floating-point formats of machine modes on a target.

use super::error::{Lowered, Unsupported};
use crate::lir::operation::FloatFormat;
use crate::syntax::rtl::{FloatMode, Mode, ScalarMode};
use crate::target::WordLayout;

/// No target has a wider register tuple.
const MAX_MODE_BITS: u32 = 4096;

/// A scalar has one lane.
#[derive(Clone, Copy, Debug)]
pub struct Lanes {
    pub count: u32,
    pub element: Element,
    /// The bits from one lane to the next. Only the 80-bit format is padded.
    pub stride: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Integer(u32),
    Float(FloatFormat),
}

impl Element {
    pub fn width(self) -> u32 {
        match self {
            Element::Integer(width) => width,
            Element::Float(format) => format.width(),
        }
    }
}

impl Lanes {
    pub fn from_mode(mode: &Mode, layout: WordLayout) -> Lowered<Lanes> {
        let (count, scalar) = match *mode {
            Mode::Int(width) => (1, ScalarMode::Int(width)),
            Mode::Float(mode) => (1, ScalarMode::Float(mode)),
            Mode::Complex(part) => (2, part),
            Mode::Vector { lane_count, element, .. } => (lane_count, element),
            _ => return Err(Unsupported::from_mode(mode)),
        };
        let element = match scalar {
            ScalarMode::Int(width) => Some(Element::Integer(width)),
            ScalarMode::Float(mode) => find_float_format(mode, layout).map(Element::Float),
        };
        let width = get_width(mode, layout)?;
        Ok(Lanes { count, element: element.ok_or_else(|| Unsupported::from_mode(mode))?, stride: width / count })
    }

    /// Integer lanes of `lane_width` bits that fill `width` bits.
    pub fn from_widths(width: u32, lane_width: u32) -> Lanes {
        Lanes { count: width / lane_width, element: Element::Integer(lane_width), stride: lane_width }
    }
}

/// The bits that a value takes in memory.
pub fn get_width(mode: &Mode, layout: WordLayout) -> Lowered<u32> {
    let extended_width = 80u32.next_multiple_of(layout.word_bits.max(32));
    let width = match mode {
        Mode::Float(FloatMode::XF) => Some(extended_width),
        Mode::Complex(ScalarMode::Float(FloatMode::XF)) => Some(2 * extended_width),
        _ if let Some((count, vector)) = mode.to_vector_tuple() => {
            vector.get_size_bits().and_then(|width| width.checked_mul(count))
        }
        _ => mode.get_size_bits(),
    };
    width.filter(|width| (1..=MAX_MODE_BITS).contains(width)).ok_or_else(|| Unsupported::from_mode(mode))
}

/// A family with an incomplete description may have other formats, or convert between them in its registers.
fn find_float_format(mode: FloatMode, layout: WordLayout) -> Option<FloatFormat> {
    let format = match mode {
        FloatMode::HF => FloatFormat::Half,
        FloatMode::SF => FloatFormat::Single,
        FloatMode::DF => FloatFormat::Double,
        FloatMode::XF => FloatFormat::Extended,
        FloatMode::TF => FloatFormat::Quad,
        _ => return None,
    };
    layout.get_family().is_complete.then_some(format)
}
