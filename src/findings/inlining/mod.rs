//! Detects the final decision on each call to a function that the unit defines.

mod detector;
mod report;

pub use detector::detect_inlining;
