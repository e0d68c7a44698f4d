//! Finds a library function or variable by its symbol.

use super::call::{Returned, ShimCall};
use super::{
    aeabi, complex, ctype, environment, error_text, heap, libgcc, math, process, soft_float, stdio, stdlib, string,
};
use crate::verify::machine::{MachineState, Stop};

pub type Shim = Box<dyn Fn(&mut dyn ShimCall) -> Result<(), Stop>>;

/// Finds a library function by its symbol, or by the name of the corresponding built-in function.
pub fn find_shim(symbol: &str) -> Option<Shim> {
    let (name, is_fortified) = parse_symbol(symbol);
    let plain_finders =
        [string::find, heap::find, stdlib::find, process::find, stdio::find, environment::find, error_text::find];
    let family_finders = [ctype::find, math::find, libgcc::find, soft_float::find, complex::find, aeabi::find];
    let routine = match plain_finders.iter().find_map(|find| find(name)) {
        Some(function) => Box::new(function),
        None => {
            stdio::find_formatted(name, is_fortified).or_else(|| family_finders.iter().find_map(|find| find(name)))?
        }
    };
    Some(Box::new(move |call| {
        let returned: Returned = routine(call)?;
        call.finish(returned)
    }))
}

/// Describes the input that the library function `symbol` reads instead of the host's.
pub fn describe_simulated_input(symbol: &str) -> Option<&'static str> {
    environment::describe_simulated_input(parse_symbol(symbol).0)
}

/// Returns the standard name of `symbol`, and whether it is the variant for `_FORTIFY_SOURCE`.
fn parse_symbol(symbol: &str) -> (&str, bool) {
    // glibc also has variants of some functions for other standards and for one thread.
    let name = ["__builtin_", "__isoc99_", "__isoc23_", "_IO_"].iter().fold(symbol, |name, it| name.trim_prefix(it));
    let fortified_name = name.strip_circumfix("__", "_chk");
    (fortified_name.unwrap_or(name).trim_suffix("_unlocked"), fortified_name.is_some())
}

/// Allocates a library variable such as `stdout`, and returns its address.
pub fn allocate_library_object(symbol: &str, state: &mut MachineState) -> Option<Result<u64, Stop>> {
    match symbol {
        "__stack_chk_guard" => Some(process::allocate_stack_guard(state)),
        _ => stdio::allocate_stream_variable(symbol, state),
    }
}
