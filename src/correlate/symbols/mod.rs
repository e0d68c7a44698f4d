//! Compares what two builds of a unit emitted: the code, data, section, alignment and linkage of each symbol.
//!
//! The dumps of passes show only function bodies, so this reads the assembly or, without it, the object file.

mod assembly;
mod compare;
mod extents;
mod fragment;
mod object_file;
mod unit;

pub use compare::{Mismatch, SymbolDifference, SymbolProperty, iter_function_symbols};
pub use unit::{MissingOutput, OutputKind, compare_symbols, find_current_output, find_object_file, has_output};
