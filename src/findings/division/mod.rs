//! Detects division and remainder by a constant.

mod detector;
mod multiplier;
mod range;
mod roles;

pub use detector::detect_divisions;
