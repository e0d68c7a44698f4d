//! Runs and proves a program at each pass, and finds the pass that changes its behavior.
//!
//! An [`Executor`] makes one call in any snapshot of the program. A [`Sweep`] compares each pass with the reference run,
//! and [`Verdict::decide`] draws the conclusion. A [`FunctionCheck`] needs no call: it proves what it can, generates
//! inputs for the rest, and hands any input that shows a difference to a sweep.

mod blame;
mod convention;
mod entry;
mod execution;
mod executor;
mod function_check;
mod harness;
pub mod interpreter;
mod loader;
pub mod machine;
pub mod prover;
mod reference;
mod refinement;
mod reproducer;
pub mod samples;
pub mod shims;
mod signature;
mod snapshot;
mod sweep;
mod symbolic;
mod test_suite;
mod verdict;

pub use blame::Culprit;
pub use entry::CallError;
pub use execution::{CodePosition, Execution, StopReport};
pub use executor::{DEFAULT_STEP_LIMIT, Executor, RunOptions};
pub use function_check::FunctionCheck;
pub use harness::TestCase;
pub use reference::Agreement;
pub use reproducer::Reproducer;
pub use sweep::{PassRun, Sweep, SweepExtent};
pub use verdict::Verdict;
