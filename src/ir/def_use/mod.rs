//! Def-use chains, for SSA names and for registers.

mod accesses;
mod references;
mod registers;
mod ssa;
mod storage;

pub use accesses::{AccessKind, RegisterAccess, collect_register_accesses};
pub use references::Reference;
pub(super) use references::{find_name_references, iter_register_references};
pub use registers::{ReachingDefinitions, RegisterDefUse};
pub use ssa::SsaDefUse;
pub(super) use ssa::{find_ssa_result, iter_ssa_operands};
pub use storage::StorageSet;
