//! Checks a slice of insns, exactly as the dump has them, against the operation that they implement.
//!
//! The recognizer supplies an [`EquivalenceCheck`]. Lowering it gives an [`EquivalenceProblem`], in which both sides
//! are terms of one graph, and [`decide_equivalence`] gives the verdict from those terms alone.

mod carry;
mod constant;
mod decision;
mod equivalence;
mod lowering;
mod observation;
mod operation;
mod problem;
mod proof;
mod samples;
mod slice;

pub use carry::CarryChain;
pub use constant::{evaluate_binary, evaluate_unary};
pub use decision::{decide_equivalence, is_plausible, passes_probes};
pub use equivalence::{EquivalenceCheck, Specification};
pub use observation::{SliceEvaluator, list_observable_writes};
pub use operation::{IntegerOperation, RemainderTest};
pub use problem::{EquivalenceProblem, SampleResult};
pub use samples::generate_random_inputs;
pub use slice::{BranchExits, InsnSlice, WordPseudo};
