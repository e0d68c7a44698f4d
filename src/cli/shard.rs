//! The value of `--shard`.

use std::ops::Range;
use std::str::FromStr;

/// `K/N`: the Kth of N consecutive ranges of units. Consecutive ranges make the outputs concatenate in order.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    number: u32,
    count: u32,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, Self::Err> {
        let parse_shard =
            |(number, count): (&str, &str)| Some(Shard { number: number.parse().ok()?, count: count.parse().ok()? });
        let shard = text.split_once('/').and_then(parse_shard);
        shard.filter(|shard| (1..=shard.count).contains(&shard.number)).ok_or("expected K/N, where K is from 1 to N")
    }
}

impl Shard {
    /// The lengths of the ranges differ by at most one.
    pub fn select_range(self, unit_count: usize) -> Range<usize> {
        let find_end = |number: u32| (unit_count as u64 * u64::from(number)).div_ceil(self.count.into()) as usize;
        find_end(self.number - 1)..find_end(self.number)
    }
}
