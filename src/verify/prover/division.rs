//! Proves a division by a constant for every dividend in an interval, by bounding its error.
//!
//! The code is first reduced to one [`QuotientFormula`]. The formula is monotonic, so it is correct on an interval with
//! a constant quotient if it is correct at both ends. Its error at those ends is linear in the quotient, so it is correct
//! on every such interval if it is correct on the first and the last.

use itertools::Itertools;
use num_bigint::BigInt;

use super::algebra::Algebra;
use super::atoms::{Atom, AtomTable, FloorStrategy};
use super::interval::Interval;
use super::polynomial::Polynomial;
use crate::lir::terms::{TermGraph, TermId};

/// Real sequences have a few dozen terms.
const MAX_TERM_COUNT: usize = 400;

/// `(multiplier * (n >> pre_shift) + offset) >> shift`, in unbounded integers.
#[derive(Clone, Debug, PartialEq)]
pub struct QuotientFormula {
    pub multiplier: BigInt,
    pub offset: BigInt,
    pub pre_shift: u32,
    pub shift: u32,
}

/// States that a term is the quotient or the remainder of a division by a constant.
pub struct DivisionClaim<'c> {
    pub graph: &'c TermGraph,
    /// The terms that have the low bits of the dividend.
    pub dividends: &'c [TermId],
    pub divisor: i128,
    pub result: TermId,
    pub is_remainder: bool,
    /// Whether `result` is read as a signed integer.
    pub is_signed: bool,
    /// Bits that must be zero, such as the conditions of paths that have no term.
    pub excluded_conditions: &'c [TermId],
    /// Gives the correct quotient of a dividend, in any rounding. `None` if it is undefined.
    pub compute_quotient: &'c dyn Fn(i128) -> Option<i128>,
}

impl QuotientFormula {
    pub fn evaluate(&self, dividend: i128) -> BigInt {
        (&self.multiplier * (BigInt::from(dividend) >> self.pre_shift) + &self.offset) >> self.shift
    }

    /// `None` unless `quotient` is one floor of a multiple of `dividend`, which is an atom or a constant.
    fn from_polynomial(atoms: &AtomTable, quotient: Polynomial, dividend: &Polynomial) -> Option<QuotientFormula> {
        let (quotient, shift) = atoms.merge_floors(quotient);
        let (multiplier, pre_shift) = match quotient.iter_monomials().at_most_one().ok()? {
            None => (BigInt::ZERO, 0),
            Some((monomial, multiplier)) => match (&monomial[..], atoms.get_atom(monomial[0])) {
                (&[atom], _) if Polynomial::from_atom(atom) == *dividend => (multiplier.clone(), 0),
                ([_], Atom::Floor(inner, count)) if inner == dividend => (multiplier.clone(), *count),
                _ => return None,
            },
        };
        Some(QuotientFormula { multiplier, offset: quotient.constant, pre_shift, shift })
    }
}

impl DivisionClaim<'_> {
    /// Returns the formula for the largest dividends, if the claim holds from `low` to `high`, which have one sign.
    pub fn prove(&self, (low, high): (i128, i128)) -> Option<QuotientFormula> {
        // A comparison in the code may change its result after the minimum, and at a divisor so large that the
        // quotient is 0 or 1.
        let has_large_divisor = low == 0 && self.divisor > high / 2 && self.divisor <= high;
        let starts = [low, low + 1].into_iter().chain(has_large_divisor.then_some(self.divisor));
        let bounds = starts.chain([high.checked_add(1)?]).tuple_windows().filter(|(start, next)| start < next);
        let prove = |interval| {
            [FloorStrategy::KeepNested, FloorStrategy::Normalize]
                .into_iter()
                .find_map(|it| self.prove_interval(interval, it))
        };
        let formulas: Option<Vec<_>> = bounds.map(|(start, next)| prove((start, next - 1))).collect();
        formulas?.pop()
    }

    /// Proves a division that rounds toward zero and has no formula, by bounding `n - d * q` from `low` to `high`.
    /// The dividends of one interval must not have both signs.
    pub fn has_remainder_in_range(&self, interval: (i128, i128)) -> bool {
        let strategies = [false, true].map(|keeps_short_shifts| FloorStrategy::Eliminate { keeps_short_shifts });
        (interval.0 >= 0 || interval.1 <= 0) && strategies.into_iter().any(|it| self.is_remainder_bounded(interval, it))
    }

    fn is_remainder_bounded(&self, (low, high): (i128, i128), strategy: FloorStrategy) -> bool {
        let (divisor, max): (_, BigInt) = (BigInt::from(self.divisor), BigInt::from(self.divisor.unsigned_abs()) - 1);
        let range = if low < 0 { Interval::new(-max, 0) } else { Interval::new(0, max) };
        let Some((mut algebra, dividend)) = self.translate_terms((low, high), strategy) else { return false };
        // Each candidate is congruent to the result modulo `2^width`, so one correct candidate suffices.
        let value = algebra.get_facts(self.result).value.polynomial.clone();
        let reduced = value.reduce(self.graph.get_width(self.result));
        [value, reduced, algebra.read_integer(self.result, self.is_signed).polynomial].into_iter().any(|result| {
            let remainder = match self.is_remainder {
                true => (dividend.clone() - result.clone()).divide_exactly(&divisor).map(|_| result),
                false => Some(dividend.clone() - result.map_coefficients(|it| it * &divisor)),
            };
            remainder.is_some_and(|remainder| range.contains(&algebra.atoms.bound_by_elimination(remainder)))
        })
    }

    /// Reads the code as polynomials in the dividend, which is returned too. `None` if a path has no terms.
    fn translate_terms(&self, (low, high): (i128, i128), strategy: FloorStrategy) -> Option<(Algebra, Polynomial)> {
        let (graph, mut algebra) = (self.graph, Algebra::default());
        algebra.atoms.strategy = strategy;
        let dividend = algebra.atoms.add_atom(Atom::Term(*self.dividends.first()?), Interval::new(low, high));
        let roots = self.excluded_conditions.iter().copied().chain([self.result]);
        let cone = graph.list_cone(roots, |id| self.dividends.contains(&id));
        (cone.len() <= MAX_TERM_COUNT).then_some(())?;
        for id in cone {
            match self.dividends.contains(&id) {
                true => algebra.bind_term(id, dividend.clone(), graph.get_width(id)),
                false => drop(algebra.add_term(graph, id)),
            }
        }
        let is_complete = self.excluded_conditions.iter().all(|&id| algebra.get_facts(id).get_constant() == Some(0));
        is_complete.then_some((algebra, dividend.polynomial))
    }

    fn prove_interval(&self, (low, high): (i128, i128), strategy: FloorStrategy) -> Option<QuotientFormula> {
        let (mut algebra, dividend) = self.translate_terms((low, high), strategy)?;
        let quotient = if self.is_remainder {
            // The remainder has the low bits of `n - d * q`, whatever multiples of the modulus were dropped.
            let (width, divisor) = (self.graph.get_width(self.result), BigInt::from(self.divisor));
            let candidates =
                [algebra.get_facts(self.result).value.clone(), algebra.read_integer(self.result, self.is_signed)];
            let multiple = candidates
                .into_iter()
                .find_map(|remainder| (dividend.clone() - remainder.polynomial).divide_exactly(&divisor))?;
            let quotient = algebra.atoms.bound(multiple);
            algebra.atoms.wrap(&quotient, width, self.is_signed)
        } else {
            algebra.read_integer(self.result, self.is_signed)
        };
        let formula = QuotientFormula::from_polynomial(&algebra.atoms, quotient.polynomial, &dividend)?;
        let is_correct = |&n: &i128| (self.compute_quotient)(n).is_some_and(|it| formula.evaluate(n) == it.into());
        // The error is linear only if the pre-shift discards no bit of a multiple of the divisor.
        let is_linear = self.divisor.trailing_zeros() >= formula.pre_shift;
        (is_linear && list_critical_dividends((low, high), self.divisor).iter().all(is_correct)).then_some(formula)
    }
}

/// The dividends with the largest error: those next to the first and last multiples of `divisor`, and halfway between.
pub fn list_critical_dividends((low, high): (i128, i128), divisor: i128) -> Vec<i128> {
    let period = divisor.saturating_abs().max(1);
    let multiples = itertools::iproduct!([low, high], -2..=2)
        .map(|(end, step)| (end / period).saturating_add(step).saturating_mul(period));
    let boundaries = multiples.flat_map(|multiple| [multiple, multiple.saturating_add(period / 2)]);
    let neighbors = boundaries.flat_map(|boundary| [-1, 0, 1].map(|step| boundary.saturating_add(step)));
    neighbors.chain([low, high]).filter(|dividend| (low..=high).contains(dividend)).sorted().dedup().collect()
}
