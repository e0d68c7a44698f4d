//! Ranges of integers, and polynomials that are known to stay within one.

use std::ops::{Add, Mul, Neg, Shl, Sub};

use num_bigint::BigInt;

use super::polynomial::{Polynomial, compute_power_of_two};

/// Includes both ends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: BigInt,
    pub high: BigInt,
}

/// The interval is often tighter than one that follows from the polynomial's atoms, which are not independent.
#[derive(Clone, Debug)]
pub struct BoundedPolynomial {
    pub polynomial: Polynomial,
    pub interval: Interval,
}

impl Interval {
    pub fn new(low: impl Into<BigInt>, high: impl Into<BigInt>) -> Interval {
        Interval { low: low.into(), high: high.into() }
    }

    pub fn from_point(value: &BigInt) -> Interval {
        Interval::new(value.clone(), value.clone())
    }

    /// The values of an integer type.
    pub fn from_width(width: u32, is_signed: bool) -> Interval {
        let low = if is_signed { -compute_power_of_two(width - 1) } else { BigInt::ZERO };
        Interval { high: &low + compute_power_of_two(width) - 1, low }
    }

    pub fn as_point(&self) -> Option<&BigInt> {
        (self.low == self.high).then_some(&self.low)
    }

    pub fn contains(&self, other: &Interval) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub fn intersect(self, other: Interval) -> Interval {
        Interval::new(self.low.max(other.low), self.high.min(other.high))
    }

    pub fn join(self, other: Interval) -> Interval {
        Interval::new(self.low.min(other.low), self.high.max(other.high))
    }

    pub fn shift_right(&self, count: u32) -> Interval {
        Interval::new(&self.low >> count, &self.high >> count)
    }

    pub fn compute_max_magnitude(&self) -> BigInt {
        (-&self.low).max(self.high.clone())
    }

    pub fn compute_sum(&self, other: &Interval) -> Interval {
        Interval::new(&self.low + &other.low, &self.high + &other.high)
    }

    pub fn compute_product(&self, other: &Interval) -> Interval {
        let scale = |factor: &BigInt| match (&self.low * factor, &self.high * factor) {
            (low, high) if low <= high => Interval { low, high },
            (high, low) => Interval { low, high },
        };
        other.as_point().map_or_else(|| scale(&other.low).join(scale(&other.high)), scale)
    }
}

impl BoundedPolynomial {
    pub fn from_constant(constant: impl Into<BigInt>) -> BoundedPolynomial {
        let polynomial = Polynomial::from_constant(constant);
        BoundedPolynomial { interval: Interval::from_point(&polynomial.constant), polynomial }
    }

    /// Adds the fact that the value lies in `interval`.
    pub fn restrict(self, interval: Interval) -> BoundedPolynomial {
        let interval = self.interval.intersect(interval);
        match interval.as_point() {
            Some(point) => BoundedPolynomial::from_constant(point.clone()),
            None => BoundedPolynomial { polynomial: self.polynomial, interval },
        }
    }
}

impl Add for BoundedPolynomial {
    type Output = BoundedPolynomial;

    fn add(self, other: BoundedPolynomial) -> BoundedPolynomial {
        let interval = self.interval.compute_sum(&other.interval);
        BoundedPolynomial { polynomial: self.polynomial + other.polynomial, interval }
    }
}

impl Neg for BoundedPolynomial {
    type Output = BoundedPolynomial;

    fn neg(self) -> BoundedPolynomial {
        let interval = Interval::new(-self.interval.high, -self.interval.low);
        BoundedPolynomial { polynomial: -self.polynomial, interval }
    }
}

impl Sub for BoundedPolynomial {
    type Output = BoundedPolynomial;

    fn sub(self, other: BoundedPolynomial) -> BoundedPolynomial {
        self.add(-other)
    }
}

impl Shl<u32> for BoundedPolynomial {
    type Output = BoundedPolynomial;

    fn shl(self, count: u32) -> BoundedPolynomial {
        let interval = Interval::new(self.interval.low << count, self.interval.high << count);
        BoundedPolynomial { polynomial: self.polynomial << count, interval }
    }
}

impl Mul for BoundedPolynomial {
    type Output = BoundedPolynomial;

    fn mul(self, other: BoundedPolynomial) -> BoundedPolynomial {
        let interval = self.interval.compute_product(&other.interval);
        BoundedPolynomial { polynomial: self.polynomial * other.polynomial, interval }
    }
}
