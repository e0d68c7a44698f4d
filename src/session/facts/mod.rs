//! What the dumps and their logs state about the insn, the pseudo, the SSA name or the pass at the cursor.

mod combine;
mod cursor;
mod pass;
mod pseudo;
mod section;
mod ssa_name;

pub use cursor::collect_facts;
pub use pass::describe_pass;
