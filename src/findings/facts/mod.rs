//! The typed facts of each kind of finding. They contain no prose; `render` produces that.
//!
//! The serialized names are the JSON fields that scripts read. Fields that only the renderer needs are skipped.

mod check;
mod conversion;
mod division;
mod fold;
mod inlining;
mod integer;
mod libcall;
mod loops;
mod multiply;
mod operator_class;
mod pass;
mod removal;
mod spill;
mod split;
mod survival;
mod trap;

pub use check::*;
pub use conversion::*;
pub use division::*;
pub use fold::*;
pub use inlining::*;
pub use integer::IntegerValue;
pub use libcall::*;
pub use loops::*;
pub use multiply::Multiply;
pub use operator_class::OperatorClass;
pub use pass::ResponsiblePass;
pub use removal::*;
pub use spill::*;
pub use split::*;
pub use survival::{Survival, Survivors};
pub use trap::*;
