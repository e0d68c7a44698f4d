//! Decides whether terms are equal for every input. No file uses one of a later row.
//!
//! | files | job |
//! |---|---|
//! | `polynomial`, `interval`, `atoms`, `algebra` | reads a term as an integer polynomial, so that equal sums and products cancel |
//! | `division` | proves a division by a constant, by bounding its error |
//! | `normalizer` | builds a graph in which terms with the same polynomial are one node |
//! | `circuit`, `encoding`, `query` | asks a SAT solver about two terms, and abstracts what it would not finish |
//! | `valuation`, `sweeper` | simulates both sides, and merges the terms that turn out to be equal, from the inputs up |
//! | `decision` | tries these in order of cost |
//!
//! An operation whose result is undefined gives an arbitrary value, the same for the same operands.

mod algebra;
mod atoms;
mod circuit;
mod claim;
mod decision;
mod division;
mod encoding;
mod interval;
mod normalizer;
mod polynomial;
mod query;
mod sweeper;
#[cfg(test)]
mod tests;
mod valuation;

pub use claim::{Budget, Claim, Outcome};
pub use decision::prove;
pub use division::{DivisionClaim, QuotientFormula, list_critical_dividends};
pub use valuation::Valuation;
