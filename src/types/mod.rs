//! The one type system, shared by the C front end and by `ir`.

mod display;
mod integer;
mod record;
mod ty;

pub use integer::{Integer, Rank};
pub use record::{Field, Record};
pub use ty::{FunctionType, RecordId, RecordType, Type, TypeKind};
