//! Renders the facts of a finding as English. There is one file for each kind.

mod check;
mod conversion;
mod derivation;
mod division;
mod finding;
mod fold;
mod inlining;
mod kind;
mod libcall;
mod loops;
mod multiply;
mod removal;
mod spill;
mod split;
mod survival;
pub(super) mod trace;
mod trap;

pub use check::{render_check_note, render_unchecked_reason};
pub use finding::{render_derivation, render_role, render_summary, render_title};
