//! The variables of polynomials, and the rules that give equal right shifts the same form.
//!
//! Every truncation, extension, carry and comparison is written with `⌊p / 2^k⌋`. The carry out of the low words of
//! `x + y`, for example, is `⌊(x + y) / 2^32⌋ - ⌊x / 2^32⌋ - ⌊y / 2^32⌋`, so adding the high words cancels all but one atom.

use itertools::Itertools;
use num_bigint::BigInt;
use rustc_hash::FxHashMap;

use super::interval::{BoundedPolynomial, Interval};
use super::polynomial::{AtomId, Polynomial, compute_power_of_two};
use crate::lir::terms::TermId;

/// Each rewrite is an identity, so stopping early loses only simplifications.
const MAX_REWRITES_PER_FLOOR: u32 = 64;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Atom {
    /// The value of a term that has no polynomial of its own.
    Term(TermId),
    /// `⌊polynomial / 2^count⌋`
    Floor(Polynomial, u32),
    /// The dividend, the divisor, and whether `dividend >= 0 && divisor > 0`. It is rounded toward zero.
    Quotient(Polynomial, Polynomial, bool),
}

/// The strategies for divisions cost more, and bound floors together instead of one by one.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum FloorStrategy {
    #[default]
    Normalize,
    /// Leaves each floor as the code has it. The normal form may turn one floor into the difference of two.
    KeepNested,
    /// Normalizes, and uses [`AtomTable::bound_by_elimination`] to show that a value does not wrap.
    Eliminate {
        /// Leaves the coefficients of a floor by less than a byte unreduced, so that they can cancel.
        keeps_short_shifts: bool,
    },
}

impl FloorStrategy {
    fn is_elimination(self) -> bool {
        matches!(self, FloorStrategy::Eliminate { .. })
    }
}

#[derive(Default)]
pub struct AtomTable {
    atoms: Vec<(Atom, Interval)>,
    ids: FxHashMap<Atom, AtomId>,
    floors: FxHashMap<(Polynomial, u32), Polynomial>,
    /// The first interval that was given for each polynomial, without its constant. It is never tightened, so that
    /// the same polynomial is always rewritten in the same way.
    intervals: FxHashMap<Polynomial, Interval>,
    remaining_rewrites: u32,
    pub strategy: FloorStrategy,
}

impl AtomTable {
    pub fn get_atom(&self, id: AtomId) -> &Atom {
        &self.atoms[id.0 as usize].0
    }

    pub fn add_atom(&mut self, atom: Atom, interval: Interval) -> BoundedPolynomial {
        let id = *self.ids.entry(atom).or_insert_with_key(|atom| {
            self.atoms.push((atom.clone(), interval.clone()));
            AtomId(self.atoms.len() as u32 - 1)
        });
        BoundedPolynomial { polynomial: Polynomial::from_atom(id), interval: interval.clone() }.restrict(interval)
    }

    pub fn bound(&self, polynomial: Polynomial) -> BoundedPolynomial {
        BoundedPolynomial { interval: self.compute_interval(&polynomial), polynomial }
    }

    /// Returns `⌊value / 2^count⌋`.
    pub fn shift_right(&mut self, value: &BoundedPolynomial, count: u32) -> BoundedPolynomial {
        let value = &self.tighten(value.clone());
        let interval = value.interval.shift_right(count);
        if let Some(point) = interval.as_point() {
            return BoundedPolynomial::from_constant(point.clone());
        }
        let offset = Interval::from_point(&-&value.polynomial.constant);
        let variable_part = value.polynomial.clone().with_constant(0);
        self.intervals.entry(variable_part).or_insert_with(|| value.interval.compute_sum(&offset));
        self.remaining_rewrites = if self.strategy == FloorStrategy::KeepNested { 0 } else { MAX_REWRITES_PER_FLOOR };
        let polynomial = self.find_floor(value.polynomial.clone(), count);
        self.bound(polynomial).restrict(interval)
    }

    /// The integer that a type of `width` bits reads from the low bits of `value`.
    pub fn wrap(&mut self, value: &BoundedPolynomial, width: u32, is_signed: bool) -> BoundedPolynomial {
        let (range, value) = (Interval::from_width(width, is_signed), &self.tighten(value.clone()));
        if range.contains(&value.interval) {
            return value.clone();
        }
        let mut wrap_count = self.shift_right(value, width);
        if is_signed {
            // Unlike adding a bias first, this uses the atoms that a shift of the sign bit has.
            wrap_count = self.shift_right(value, width - 1) - wrap_count;
        }
        let wrapped = value.clone() - (wrap_count << width);
        let interval = self.compute_interval(&wrapped.polynomial);
        wrapped.restrict(range.intersect(interval))
    }

    /// Returns the numerator and count of one floor that equals `polynomial`, with as few floors inside as possible.
    pub fn merge_floors(&self, mut polynomial: Polynomial) -> (Polynomial, u32) {
        let mut total_count = 0;
        while let Some((numerator, count)) = self.absorb_floor(&polynomial) {
            (polynomial, total_count) = (numerator, total_count + count);
        }
        (polynomial, total_count)
    }

    /// Bounds `polynomial` by writing each quotient as `(numerator - remainder) / divisor`, the outermost first.
    ///
    /// What cancels then does not widen the interval: `n - 5 * ⌊n / 5⌋` is the remainder, whatever `n` is.
    pub fn bound_by_elimination(&self, mut polynomial: Polynomial) -> Interval {
        // The original polynomial is a multiple of `factor`, and the quotient equals `(polynomial + error) / scale`.
        let factor = polynomial.compute_common_factor().max(1.into());
        let (mut error, mut scale) = (Interval::new(0, 0), factor.clone());
        let mut bound = self.compute_interval(&polynomial);
        let find_outermost = |polynomial: &Polynomial| {
            let mut atoms = polynomial.iter_linear_atoms().rev();
            atoms.find_map(|(id, coefficient)| Some((id, coefficient.clone(), self.to_fraction(id)?)))
        };
        while let Some((id, coefficient, (numerator, divisor))) = find_outermost(&polynomial) {
            let remainders = Interval::new(1 - &divisor, 0).compute_product(&Interval::from_point(&coefficient));
            error = error.compute_product(&Interval::from_point(&divisor)).compute_sum(&remainders);
            polynomial = polynomial.without_atom(id).map_coefficients(|it| it * &divisor)
                + numerator.map_coefficients(|it| it * &coefficient);
            scale *= divisor;
            // Rounding toward zero gives at least the integers of the rational interval.
            let Interval { low, high } = self.compute_interval(&polynomial).compute_sum(&error);
            bound = bound.intersect(Interval::new(low / &scale * &factor, high / &scale * &factor));
        }
        bound
    }

    /// The numerator and the positive divisor of an atom that is a quotient rounded down.
    fn to_fraction(&self, id: AtomId) -> Option<(&Polynomial, BigInt)> {
        match self.get_atom(id) {
            Atom::Floor(numerator, count) => Some((numerator, compute_power_of_two(*count))),
            Atom::Quotient(numerator, divisor, true) => Some((numerator, divisor.as_constant()?.clone())),
            _ => None,
        }
    }

    /// Narrows the interval of `value`, if the strategy has a way to.
    pub fn tighten(&self, value: BoundedPolynomial) -> BoundedPolynomial {
        let interval = match self.strategy {
            FloorStrategy::Normalize => return value,
            FloorStrategy::KeepNested => {
                let (numerator, count) = self.merge_floors(value.polynomial.clone());
                self.compute_interval(&numerator).shift_right(count)
            }
            FloorStrategy::Eliminate { .. } => self.bound_by_elimination(value.polynomial.clone()),
        };
        value.restrict(interval)
    }

    /// If `polynomial` is `rest ± ⌊inner / 2^count⌋`, returns the numerator and count of the one floor that equals it.
    fn absorb_floor(&self, polynomial: &Polynomial) -> Option<(Polynomial, u32)> {
        polynomial.iter_linear_atoms().rev().find_map(|(id, coefficient)| {
            let Atom::Floor(inner, count) = self.get_atom(id) else { return None };
            let numerator = match i8::try_from(coefficient) {
                Ok(1) => inner.clone(),
                Ok(-1) => Polynomial::from_constant(compute_power_of_two(*count) - 1) - inner.clone(),
                _ => return None,
            };
            Some(((polynomial.clone().without_atom(id) << *count) + numerator, *count))
        })
    }

    fn compute_interval(&self, polynomial: &Polynomial) -> Interval {
        let constant = Interval::from_point(&polynomial.constant);
        let interval = polynomial.iter_monomials().fold(constant.clone(), |sum, (monomial, coefficient)| {
            let factors = monomial.iter().map(|id| &self.atoms[id.0 as usize].1);
            sum.compute_sum(&factors.fold(Interval::from_point(coefficient), |it, factor| factor.compute_product(&it)))
        });
        match polynomial.count_monomials() > 1 {
            true if let Some(known) = self.intervals.get(&polynomial.clone().with_constant(0)) => {
                interval.intersect(known.compute_sum(&constant))
            }
            _ => interval,
        }
    }

    fn find_floor(&mut self, polynomial: Polynomial, count: u32) -> Polynomial {
        if count == 0 {
            return polynomial;
        }
        let key = (polynomial, count);
        if let Some(floor) = self.floors.get(&key) {
            return floor.clone();
        }
        let interval = self.compute_interval(&key.0);
        let floor = match self.remaining_rewrites.checked_sub(1) {
            Some(remaining) => {
                self.remaining_rewrites = remaining;
                self.rewrite_floor(&key.0, &interval, count)
            }
            None => None,
        };
        let floor = floor.unwrap_or_else(|| {
            self.add_atom(Atom::Floor(key.0.clone(), count), interval.shift_right(count)).polynomial
        });
        self.floors.insert(key, floor.clone());
        floor
    }

    /// `None` if `⌊polynomial / 2^count⌋` is in normal form.
    fn rewrite_floor(&mut self, polynomial: &Polynomial, interval: &Interval, count: u32) -> Option<Polynomial> {
        let Interval { low, high } = interval.shift_right(count);
        if low == high {
            return Some(Polynomial::from_constant(low));
        }
        // With two possible results it is a sign, which the least sufficient count gives too.
        let boundary = &high << count;
        let sufficient_count = (&boundary - &interval.low - 1_u8).max(&interval.high - &boundary).bits() as u32;
        if sufficient_count < count {
            let centered = polynomial.clone() - Polynomial::from_constant(boundary);
            return Some(self.find_floor(centered, sufficient_count) + Polynomial::from_constant(high));
        }
        if let Some(atom) = self.find_equal_atom(polynomial, count) {
            return Some(atom);
        }
        let residue = polynomial.reduce(count);
        let keeps_coefficients = count < 8 && self.strategy == FloorStrategy::Eliminate { keeps_short_shifts: true };
        if residue != *polynomial && !keeps_coefficients {
            let quotient = (polynomial.clone() - residue.clone()).map_coefficients(|it| it >> count);
            return Some(quotient + self.find_floor(residue, count));
        }
        let half = compute_power_of_two(count - 1);
        if polynomial.iter_monomials().find(|(_, it)| **it != half).is_some_and(|(_, it)| *it < BigInt::ZERO) {
            let complement = |value: Polynomial| Polynomial::from_constant(-1) - value;
            return Some(complement(self.find_floor(complement(polynomial.clone()), count)));
        }
        self.drop_low_part(polynomial, count).or_else(|| {
            // Elimination needs the inner floor as an atom, to cancel it against its other uses.
            if self.strategy.is_elimination() && polynomial.count_monomials() > 1 {
                return None;
            }
            let (numerator, inner_count) = self.absorb_floor(polynomial)?;
            Some(self.find_floor(numerator, count + inner_count))
        })
    }

    /// An atom of `polynomial` that equals `⌊polynomial / 2^count⌋`, as when adding a carry back in cannot carry again.
    fn find_equal_atom(&self, polynomial: &Polynomial, count: u32) -> Option<Polynomial> {
        let atoms = polynomial.iter_linear_atoms().filter(|_| self.strategy.is_elimination());
        atoms.map(|(id, _)| Polynomial::from_atom(id)).find(|atom| {
            let remainder = polynomial.clone() - (atom.clone() << count);
            Interval::from_width(count, false).contains(&self.bound_by_elimination(remainder))
        })
    }

    /// Uses `⌊(2^j * a + b) / 2^k⌋ = ⌊(a + ⌊b / 2^j⌋) / 2^(k - j)⌋`, if `⌊b / 2^j⌋` adds no monomial to `a`.
    fn drop_low_part(&mut self, polynomial: &Polynomial, count: u32) -> Option<Polynomial> {
        let get_shift = |coefficient: &BigInt| coefficient.trailing_zeros().unwrap_or(0) as u32;
        let shifts = polynomial.iter_monomials().map(|(_, coefficient)| get_shift(coefficient));
        shifts.filter(|shift| (1..count).contains(shift)).sorted().dedup().find_map(|shift| {
            let keep_high = |it: &BigInt| if get_shift(it) >= shift { it >> shift } else { BigInt::ZERO };
            let high_part = polynomial.map_coefficients(keep_high).with_constant(&polynomial.constant >> shift);
            let (max_count, low_part) =
                (high_part.count_monomials(), polynomial.clone() - (high_part.clone() << shift));
            let shifted = high_part + self.find_floor(low_part, shift);
            (shifted.count_monomials() <= max_count).then(|| self.find_floor(shifted, count - shift))
        })
    }
}
