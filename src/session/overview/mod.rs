//! What the viewer displays about a function besides its code.

mod comparison;
mod initial_view;
mod summary;

pub use comparison::{BuildComparison, find_equivalent_pass};
pub use initial_view::{InitialView, is_header_finding};
pub use summary::{FindingSummary, FunctionSummary, describe_compiler, find_header_name};
