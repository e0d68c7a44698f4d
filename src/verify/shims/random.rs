//! The sequence of glibc's `rand`: a lagged Fibonacci generator, seeded by a multiplicative one.

use std::collections::VecDeque;

const LONG_LAG: usize = 31;
const SHORT_LAG: usize = 3;

#[derive(Default)]
pub struct RandomGenerator {
    /// The last `LONG_LAG` terms, oldest first. Empty until it is seeded.
    terms: VecDeque<u32>,
}

impl RandomGenerator {
    pub fn set_seed(&mut self, seed: u32) {
        let multiply = |&term: &u32| Some((16807 * i64::from(term as i32)).rem_euclid(i32::MAX.into()) as u32);
        self.terms = std::iter::successors(Some(seed.max(1)), multiply).take(LONG_LAG).collect();
        self.terms.rotate_left(SHORT_LAG);
        for _ in 0..10 * LONG_LAG {
            self.generate_number();
        }
    }

    pub fn generate_number(&mut self) -> u32 {
        if self.terms.is_empty() {
            self.set_seed(1);
        }
        let term = self.terms[0].wrapping_add(self.terms[LONG_LAG - SHORT_LAG]);
        self.terms.pop_front();
        self.terms.push_back(term);
        term >> 1
    }
}
