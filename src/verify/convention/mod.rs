//! Where RTL code has its arguments and results. The interpreter puts values there, and the prover terms.

mod entry;
mod location;
mod locator;

pub use entry::{locate_entry_arguments, locate_entry_result};
pub use location::{Cell, Location, extends_with_sign};
pub use locator::{ArgumentLocator, locate_result};
