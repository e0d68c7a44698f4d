//! One function at one pass, resolved: symbols, types, control flow and data flow. Start at [`Body`].

mod body;
mod cfg;
mod def_use;
mod evidence;
mod frame;
mod jumps;
mod program;
mod slice;
mod symbols;
mod typing;

pub use body::Body;
pub use cfg::{BasicBlock, BlockId, ControlFlowGraph, Dominators, Edge, EdgeKind, Loop, LoopForest, is_cfglayout};
pub use def_use::{
    AccessKind, ReachingDefinitions, Reference, RegisterAccess, RegisterDefUse, SsaDefUse, StorageSet,
    collect_register_accesses,
};
pub use evidence::{Evidence, Fact};
pub use frame::measure_stack_frame;
pub use jumps::{Jump, JumpTable};
pub use program::Program;
pub use slice::Slicer;
pub use symbols::{LocalId, Symbol, SymbolTable, Variable};
pub use typing::{Member, TypeScope, TypeTable, find_member_base};
