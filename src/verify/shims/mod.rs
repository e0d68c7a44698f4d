//! The parts of libc and libgcc that programs commonly call. None of them touches the host.
//!
//! They behave as glibc does in the C locale. Standard input is empty, and both output streams are captured together.
//! Where GCC may fold a call to another permitted result, the shim records an assumption, so that no pass is blamed.

mod aeabi;
mod call;
mod complex;
mod conversion;
mod ctype;
mod environment;
mod error_text;
mod float_format;
mod heap;
mod libgcc;
mod lookup;
mod math;
mod number_parser;
mod printf;
mod process;
mod random;
mod scanf;
mod soft_float;
mod stdio;
mod stdlib;
mod string;
mod va_list;

pub use aeabi::{IntegerRoutine, identify_integer_routine};
pub use call::{LibraryState, ShimCall};
pub use lookup::{Shim, allocate_library_object, describe_simulated_input, find_shim};
