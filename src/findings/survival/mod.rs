//! Follows each finding to the last RTL, or to the pass that removed it.

mod bisection;
mod constants;
mod features;
mod follower;
mod insns;

pub use constants::find_surviving_constants;
pub use follower::{follow_insns, follow_to_rtl};
