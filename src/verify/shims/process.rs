//! Ending the program, and nonlocal jumps.

use super::call::Returned::{Int, Pointer};
use super::call::{PlainRoutine, ShimCall, ShimResult, allocate_variable};
use crate::verify::machine::{MachineState, Stop, Termination};

/// A `jmp_buf` holds the identifier of the saved call. It is larger than this on every target.
const JUMP_BUFFER_BITS: u32 = 32;

pub fn find(name: &str) -> Option<PlainRoutine> {
    Some(match name {
        "exit" => |call| {
            let status = call.read_int()?;
            while let Some(handler) = call.library().exit_handlers.pop() {
                call.call_function(handler, &[])?;
            }
            Err(Stop::Terminated(Termination::Exit(status)))
        },
        "_exit" | "_Exit" => |call| Err(Stop::Terminated(Termination::Exit(call.read_int()?))),
        "abort"
        | "__assert_fail"
        | "__assert_func"
        | "__assert"
        | "__stack_chk_fail"
        | "__stack_chk_fail_local"
        | "__chk_fail" => |_| Err(Stop::Terminated(Termination::Abort)),
        "atexit" => |call| {
            let handler = call.read_pointer()?;
            call.library().exit_handlers.push(handler);
            Ok(Int(0))
        },
        "setjmp" | "_setjmp" | "sigsetjmp" | "__sigsetjmp" => |call| {
            let (buffer, id) = (call.read_pointer()?, call.save_call());
            call.store_integer(buffer, id.into(), JUMP_BUFFER_BITS).map(|()| Int(0))
        },
        "longjmp" | "_longjmp" | "siglongjmp" => jump_to_saved_call,
        "__errno_location" | "__errno" => |call| call.locate_errno().map(Pointer),
        _ => return None,
    })
}

fn jump_to_saved_call(call: &mut dyn ShimCall) -> ShimResult {
    let (buffer, value) = (call.read_pointer()?, call.read_int()?);
    let id = call.load_integer(buffer, JUMP_BUFFER_BITS)?;
    call.resume_call(id as u32).map(|()| Int(if value == 0 { 1 } else { value }))
}

/// The value that `-fstack-protector` copies into each frame.
pub fn allocate_stack_guard(state: &mut MachineState) -> Result<u64, Stop> {
    let guard = state.to_pointer(0x5a17_c3e9_84d2_6b00);
    allocate_variable(state, "__stack_chk_guard", guard)
}
