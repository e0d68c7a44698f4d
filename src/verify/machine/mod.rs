//! The state of a running program, which the interpreter and the shims share.

mod address_space;
mod memory;
mod state;
mod stop;

pub use address_space::AddressOrder;
pub use memory::{AllocationKind, Memory, MemoryOptions};
pub use state::{MachineState, PassedValue, Slot};
pub use stop::{Behavior, Limit, Stop, Termination, UndefinedBehavior};
