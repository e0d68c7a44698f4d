//! Detects the final decision on each transformation of a loop.

mod detector;
mod hoisting;
mod inferred;
mod polling;
mod position;
mod vector_code;
mod verdict;

pub use detector::detect_loops;
pub use inferred::is_vectorizer_statement;
