//! Chooses each part of a test case when the source first needs it.

use std::sync::Arc;

use compact_str::CompactString;
use fastrand::Rng;
use rustc_hash::FxHashMap;

use super::test_case::{InputValue, RegionKind, TestCase};
use crate::lir::{Content, FloatOp, Value, float};
use crate::verify::samples::{IntegerSampler, Magnitude};

/// Every further pointer is null, which ends any list or tree.
const MAX_BUFFER_COUNT: usize = 24;

/// A statement of the function with this symbol.
#[derive(Clone, Copy)]
pub struct CodeSite<'s> {
    pub symbol: &'s str,
    pub item_id: usize,
}

/// The values that a counterexample from the prover asks for.
#[derive(Clone, Debug, Default)]
pub struct Hints {
    pub arguments: Vec<u128>,
    /// For a load or a call, by the symbol of its function and its item.
    pub results: FxHashMap<(CompactString, usize), u128>,
    pub overlap: Option<Overlap>,
}

/// An argument that points into the buffer of an earlier one.
#[derive(Clone, Copy, Debug)]
pub struct Overlap {
    pub earlier_index: usize,
    pub argument_index: usize,
    pub offset: i64,
}

#[derive(Clone)]
pub struct Generator {
    random: Rng,
    sampler: Arc<IntegerSampler>,
    magnitude: Magnitude,
    hints: Hints,
}

impl Generator {
    pub fn new(seed: u64, sampler: Arc<IntegerSampler>, hints: Hints) -> Generator {
        Generator { random: Rng::with_seed(seed), sampler, magnitude: Magnitude::from_sample_index(seed), hints }
    }

    pub fn choose_argument(&mut self, case: &mut TestCase, content: Content, width: u32) -> InputValue {
        if let Some(overlap) = self.hints.overlap.filter(|overlap| overlap.argument_index == case.arguments.len())
            && let (InputValue::Pointer(region, _), _) = case.arguments[overlap.earlier_index]
        {
            return InputValue::Pointer(region, overlap.offset);
        }
        self.choose_value(case, content, width, self.hints.arguments.get(case.arguments.len()).copied())
    }

    /// Chooses what the load or the call at `site` gives.
    pub fn choose_result(&mut self, case: &mut TestCase, content: Content, width: u32, site: CodeSite) -> InputValue {
        let hint = self.hints.results.remove(&(site.symbol.into(), site.item_id));
        self.choose_value(case, content, width, hint)
    }

    /// Copied bytes have no type, and zeros are valid in every one.
    pub fn fills_copied_bytes(&self) -> bool {
        self.magnitude != Magnitude::Small
    }

    fn choose_value(&mut self, case: &mut TestCase, content: Content, width: u32, hint: Option<u128>) -> InputValue {
        let bits = match (content, hint) {
            (Content::Pointer, _) => {
                let (count, is_null) = (case.count_buffers(), hint.map_or(self.random.u8(..12) == 0, |bits| bits == 0));
                if !is_null && count < MAX_BUFFER_COUNT {
                    return InputValue::Pointer(case.add_region(RegionKind::Buffer(count + 1), None), 0);
                }
                0
            }
            (_, Some(bits)) => bits,
            (Content::Boolean, _) => self.random.bool().into(),
            (Content::Integer, _) => self.sampler.choose_integer(&mut self.random, width, self.magnitude),
            (Content::Float(format), _) => {
                let numerator = Value::new(self.sampler.choose_integer(&mut self.random, 32, self.magnitude), 32);
                let whole = float::apply(FloatOp::FromInteger { is_signed: true }, format, &[numerator], width);
                float::scale_by_power_of_two(whole.unwrap_or(0), -self.random.i32(0..3), format)
            }
        };
        InputValue::Bits(Value::new(bits, width))
    }
}
