//! The types of a unit and of a function's names.

mod debug_types;
mod inference;
mod members;
mod scope;
mod source_typedefs;
mod standard;
mod table;

pub use members::{Member, find_member_base};
pub use scope::TypeScope;
pub use source_typedefs::find_own_sources;
pub use table::TypeTable;
