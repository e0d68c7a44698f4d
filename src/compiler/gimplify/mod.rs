//! Lowers GENERIC to GIMPLE: one statement per operator, and conditions as jumps.

mod builder;
mod expression;
mod statement;

pub use statement::gimplify;
