//! Chooses the integers on which code is tested.

use fastrand::Rng;
use itertools::Itertools;

use crate::lir::{get_mask, sign_extend};

const MAX_CONSTANT_COUNT: usize = 64;

/// Yields small values, edge values, neighbors of the code's own constants, and random bits.
#[derive(Clone, Debug, Default)]
pub struct IntegerSampler {
    constants: Vec<i128>,
}

/// The magnitude of all values of one sample. Small values rarely overflow or leave an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Magnitude {
    Small,
    Mixed,
    Large,
}

impl Magnitude {
    /// The first samples are small, so that a counterexample is easy to read.
    pub fn from_sample_index(index: u64) -> Magnitude {
        match index % 4 {
            _ if index < 4 => Magnitude::Small,
            0 => Magnitude::Small,
            1 => Magnitude::Large,
            _ => Magnitude::Mixed,
        }
    }
}

impl IntegerSampler {
    /// Each of `constants` is a bit pattern and its width.
    pub fn new(constants: impl IntoIterator<Item = (u128, u32)>) -> IntegerSampler {
        let values = constants.into_iter().map(|(bits, width)| sign_extend(bits, width));
        IntegerSampler { constants: values.unique().take(MAX_CONSTANT_COUNT).collect() }
    }

    pub fn choose_integer(&self, random: &mut Rng, width: u32, magnitude: Magnitude) -> u128 {
        let value = match (magnitude, random.u8(..10)) {
            (Magnitude::Small, ..6) | (Magnitude::Mixed, ..2) => random.i128(0..8),
            (Magnitude::Small, ..9) | (Magnitude::Mixed, 2) => random.i128(-8..40),
            (Magnitude::Small, _) | (Magnitude::Mixed, 3..5) => {
                random.choice(&self.constants).map_or(0, |constant| constant.wrapping_add(random.i128(-1..=1)))
            }
            (Magnitude::Mixed, 5..7) => {
                let exponent = random.choice([7, 8, 15, 16, 31, 32, width - 1, width]).unwrap_or(0).min(width);
                let power = 1_i128.unbounded_shl(exponent);
                power.wrapping_mul(if random.bool() { 1 } else { -1 }).wrapping_add(random.i128(-1..=1))
            }
            (Magnitude::Mixed, 7..9) => sign_extend(random.u128(..), random.u32(1..=width)),
            _ => random.i128(..),
        };
        value as u128 & get_mask(width)
    }
}
