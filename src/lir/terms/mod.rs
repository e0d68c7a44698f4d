//! Loop-free functions as expressions over their parameters: the form in which two of them are compared.

mod graph;
mod memory;
mod sequence;
mod term;
mod translator;
mod variables;

pub use graph::TermGraph;
pub use memory::{Address, TermMemory, normalize_address, split_sum};
pub use sequence::{FunctionTerms, translate_function};
pub use term::{Term, TermId, UninterpretedFunction};
pub use translator::{Environment, Frame, PathEnd, Translator};
