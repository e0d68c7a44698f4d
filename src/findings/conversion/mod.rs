//! Detects which conversions became a sign extension, a zero extension, a truncation or no code, and how.

mod assignment;
mod builder;
mod cast;
mod data_flow;
mod detector;
mod history;
mod outcome;
mod rewrite;
mod rtl;
mod rtl_patterns;
mod tree_code;

pub use detector::start_search;
