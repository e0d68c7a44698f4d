//! Detects the branches, stores, calls and loops that the source has and GCC deleted, and what it assumed.
//!
//! A statement also disappears when it is merged, moved or converted, so its absence is never enough. A test must be
//! shown to be constant, and a store, call or loop must disappear in a pass that only deletes dead code.

mod branch;
mod conditions;
mod dead_code;
mod deleted;
mod detector;
mod expression;
mod front_end;
mod interval;
mod memory;
mod ranges;
mod rewriting;

pub use detector::start_search;
pub use expression::format_expression;
pub use memory::MemoryAccess;
pub use ranges::compute_interval;
