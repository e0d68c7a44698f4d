//! The clock and the environment variables, which are the same in every run.

use super::call::Returned::{self, Pointer};
use super::call::{PlainRoutine, ShimCall};
use crate::lir::FloatFormat;

/// 2000-01-01 00:00:00 UTC, in seconds since 1970.
const START_TIME: i128 = 946_684_800;
/// A millisecond, at glibc's `CLOCKS_PER_SEC`.
const TICKS_PER_CALL: i128 = 1000;

/// Each call of `time` or `clock` advances its value, so that a loop that waits for it terminates.
pub fn find(name: &str) -> Option<PlainRoutine> {
    Some(match name {
        "time" => |call| {
            let (width, address) = (get_time_width(call), call.read_pointer()?);
            let time = START_TIME + call.library().elapsed_seconds;
            call.library().elapsed_seconds += 1;
            if address != 0 {
                call.store_integer(address, time as u128, width)?;
            }
            Ok(Returned::from_integer(time, width))
        },
        "clock" => |call| {
            call.library().elapsed_ticks += TICKS_PER_CALL;
            Ok(Returned::from_integer(call.library().elapsed_ticks, call.data_layout().long_bits))
        },
        "difftime" => |call| {
            let width = get_time_width(call);
            let seconds = call.read_signed(width)? - call.read_signed(width)?;
            Ok(Returned::from_float((seconds as f64).to_bits().into(), FloatFormat::Double))
        },
        "getenv" => |call| call.read_string().map(|_| Pointer(0)),
        _ => return None,
    })
}

/// With a 32-bit `long`, some libraries have a 64-bit `time_t`.
fn get_time_width(call: &mut dyn ShimCall) -> u32 {
    let width = call.data_layout().long_bits;
    if width < 64 {
        call.state().assume("that `time_t` is `long`");
    }
    width
}

/// Describes the input that the library function `name` reads instead of the host's.
pub fn describe_simulated_input(name: &str) -> Option<&'static str> {
    Some(match name {
        "scanf" | "vscanf" | "fscanf" | "vfscanf" | "getchar" | "getc" | "fgetc" | "fgets" | "fread" => {
            "the program reads standard input, which is always empty in the interpreter"
        }
        "time" | "clock" => "the program reads the clock, which starts at a fixed time in the interpreter",
        "getenv" => "the program reads an environment variable, and the interpreter has none",
        _ => return None,
    })
}
