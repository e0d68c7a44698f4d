//! Detects the calls that the source does not have.

mod cause;
mod creation;
mod detector;

pub use detector::detect_libcalls;
