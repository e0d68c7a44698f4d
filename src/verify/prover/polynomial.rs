//! Polynomials with integer coefficients.

use std::collections::BTreeMap;
use std::ops::{Add, Mul, Neg, Shl, Sub};

use itertools::{Itertools, iproduct};
use num_bigint::BigInt;
use smallvec::SmallVec;

/// A variable. The atoms in its definition have lower IDs than it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AtomId(pub u32);

/// A product of one or more atoms, in ascending order.
pub type Monomial = SmallVec<AtomId, 4>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Polynomial {
    pub constant: BigInt,
    /// None is zero.
    coefficients: BTreeMap<Monomial, BigInt>,
}

pub fn compute_power_of_two(exponent: u32) -> BigInt {
    BigInt::from(1) << exponent
}

impl Polynomial {
    pub fn from_constant(constant: impl Into<BigInt>) -> Polynomial {
        Polynomial { constant: constant.into(), coefficients: BTreeMap::new() }
    }

    pub fn from_atom(atom: AtomId) -> Polynomial {
        Polynomial { constant: BigInt::ZERO, coefficients: [(Monomial::from_iter([atom]), 1.into())].into() }
    }

    pub fn as_constant(&self) -> Option<&BigInt> {
        self.coefficients.is_empty().then_some(&self.constant)
    }

    pub fn count_monomials(&self) -> usize {
        self.coefficients.len()
    }

    pub fn iter_monomials(&self) -> impl DoubleEndedIterator<Item = (&Monomial, &BigInt)> {
        self.coefficients.iter()
    }

    /// Iterates over the monomials of one atom each, in ascending order.
    pub fn iter_linear_atoms(&self) -> impl DoubleEndedIterator<Item = (AtomId, &BigInt)> {
        self.iter_monomials().filter(|(monomial, _)| monomial.len() == 1).map(|(monomial, it)| (monomial[0], it))
    }

    /// Applies `map` to the constant and to each coefficient.
    pub fn map_coefficients(&self, map: impl Fn(&BigInt) -> BigInt) -> Polynomial {
        let coefficients = self.iter_monomials().map(|(monomial, coefficient)| (monomial.clone(), map(coefficient)));
        let coefficients = coefficients.filter(|(_, coefficient)| *coefficient != BigInt::ZERO).collect();
        Polynomial { constant: map(&self.constant), coefficients }
    }

    pub fn with_constant(self, constant: impl Into<BigInt>) -> Polynomial {
        Polynomial { constant: constant.into(), ..self }
    }

    pub fn without_atom(mut self, atom: AtomId) -> Polynomial {
        self.coefficients.remove(&Monomial::from_iter([atom]));
        self
    }

    /// The one form of all polynomials that differ by multiples of `2^exponent`. Its coefficients are nearest to zero,
    /// and its constant is not negative.
    pub fn reduce(&self, exponent: u32) -> Polynomial {
        let (modulus, half) = (compute_power_of_two(exponent), compute_power_of_two(exponent - 1));
        let mask = &modulus - 1;
        let reduce_coefficient = |coefficient: &BigInt| {
            let residue: BigInt = coefficient & &mask;
            if residue > half { residue - &modulus } else { residue }
        };
        self.map_coefficients(reduce_coefficient).with_constant(&self.constant & &mask)
    }

    /// The greatest common divisor of the constant and the coefficients.
    pub fn compute_common_factor(&self) -> BigInt {
        self.coefficients.values().chain([&self.constant]).fold(BigInt::ZERO, |mut factor, coefficient| {
            let mut other = BigInt::from(coefficient.magnitude().clone());
            while other != BigInt::ZERO {
                (factor, other) = (other.clone(), factor % other);
            }
            factor
        })
    }

    /// `None` unless `divisor` divides the constant and every coefficient.
    pub fn divide_exactly(&self, divisor: &BigInt) -> Option<Polynomial> {
        let is_multiple = |value: &BigInt| *divisor != BigInt::ZERO && value % divisor == BigInt::ZERO;
        (is_multiple(&self.constant) && self.coefficients.values().all(is_multiple))
            .then(|| self.map_coefficients(|coefficient| coefficient / divisor))
    }

    fn add_monomial(&mut self, monomial: Monomial, coefficient: BigInt) {
        let sum = self.coefficients.remove(&monomial).unwrap_or_default() + coefficient;
        if sum != BigInt::ZERO {
            self.coefficients.insert(monomial, sum);
        }
    }
}

impl Add for Polynomial {
    type Output = Polynomial;

    fn add(mut self, other: Polynomial) -> Polynomial {
        self.constant += other.constant;
        other.coefficients.into_iter().for_each(|(monomial, coefficient)| self.add_monomial(monomial, coefficient));
        self
    }
}

impl Neg for Polynomial {
    type Output = Polynomial;

    fn neg(mut self) -> Polynomial {
        for coefficient in self.coefficients.values_mut().chain([&mut self.constant]) {
            *coefficient = -std::mem::take(coefficient);
        }
        self
    }
}

impl Sub for Polynomial {
    type Output = Polynomial;

    fn sub(self, other: Polynomial) -> Polynomial {
        self.add(-other)
    }
}

impl Shl<u32> for Polynomial {
    type Output = Polynomial;

    fn shl(mut self, count: u32) -> Polynomial {
        self.coefficients.values_mut().chain([&mut self.constant]).for_each(|coefficient| *coefficient <<= count);
        self
    }
}

impl Mul for Polynomial {
    type Output = Polynomial;

    fn mul(self, other: Polynomial) -> Polynomial {
        let mut product = self.map_coefficients(|coefficient| coefficient * &other.constant);
        for (monomial, coefficient) in other.iter_monomials() {
            product.add_monomial(monomial.clone(), coefficient * &self.constant);
        }
        for (left, right) in iproduct!(&self.coefficients, &other.coefficients) {
            product.add_monomial(left.0.iter().merge(right.0).copied().collect(), left.1 * right.1);
        }
        product
    }
}
