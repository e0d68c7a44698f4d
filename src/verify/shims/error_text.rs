//! The messages for values of `errno`.

use super::call::PlainRoutine;
use super::call::Returned::{Pointer, Void};
use crate::verify::machine::{AllocationKind, Stop};

pub fn find(name: &str) -> Option<PlainRoutine> {
    Some(match name {
        "strerror" => |call| {
            let text = describe_error(call.read_int()?)?;
            let address = call.get_variable(text, |state| {
                state.memory.allocate(AllocationKind::Static, "strerror", text.len() as u64 + 1, 1)
            })?;
            call.store_string(address, text.as_bytes()).map(|()| Pointer(address))
        },
        "perror" => |call| {
            let (prefix, errno, width) = (call.read_pointer()?, call.locate_errno()?, call.data_layout().int_bits);
            let prefix = if prefix == 0 { Vec::new() } else { call.load_string(prefix, u64::MAX)? };
            let text = describe_error(call.load_integer(errno, width)? as i64)?;
            let separator = if prefix.is_empty() { "" } else { ": " };
            call.state().print(&[&prefix, format!("{separator}{text}\n").as_bytes()].concat()).map(|()| Void)
        },
        _ => return None,
    })
}

/// These values of `code` are the same on every target.
fn describe_error(code: i64) -> Result<&'static str, Stop> {
    Ok(match code {
        0 => "Success",
        1 => "Operation not permitted",
        2 => "No such file or directory",
        5 => "Input/output error",
        12 => "Cannot allocate memory",
        13 => "Permission denied",
        22 => "Invalid argument",
        33 => "Numerical argument out of domain",
        34 => "Numerical result out of range",
        _ => return Err(Stop::unsupported("the message for this value of `errno`")),
    })
}
