//! Reduces a dump to the part that is code, with arbitrary numbers set apart so that they can be renamed.
//!
//! This is lexical and parses nothing, because a timeline reads a function from every dump.

mod asm;
mod form;
mod release;
mod rtl;
mod tree;
mod writer;

pub use form::CanonicalForm;
pub use release::unify_release_spellings;
pub use writer::NumberedName;
