//! `<stdio.h>` on the standard streams. No other file can be opened.

use super::call::Returned::{Int, Pointer, Void};
use super::call::{PlainRoutine, Routine, ShimCall, ShimResult, allocate_variable, found};
use super::printf::format_text;
use super::scanf::scan_text;
use super::va_list::VariadicReader;
use crate::lir::Value;
use crate::verify::machine::{MachineState, Stop};

const EOF: i64 = -1;
/// By file descriptor. A `FILE` is one byte that holds the descriptor.
const STREAMS: [&str; 3] = ["stdin", "stdout", "stderr"];

/// The first arguments of a member of the `printf` or `scanf` family.
#[derive(Clone, Copy, PartialEq)]
enum Destination {
    Standard,
    Stream,
    Buffer,
    SizedBuffer,
}

pub fn allocate_stream_variable(symbol: &str, state: &mut MachineState) -> Option<Result<u64, Stop>> {
    let descriptor = STREAMS.iter().position(|&name| name == symbol)?;
    let file = allocate_variable(state, "FILE", Value::new(descriptor as u128, 8));
    Some(file.and_then(|file| allocate_variable(state, symbol, state.to_pointer(file))))
}

pub fn find(name: &str) -> Option<PlainRoutine> {
    Some(match name {
        "puts" => |call| {
            let line = [call.read_string()?, vec![b'\n']].concat();
            print_text(call, &line)
        },
        "fputs" => |call| {
            let text = call.read_string()?;
            read_stream(call, true)?;
            print_text(call, &text).map(|_| Int(1))
        },
        "putchar" => |call| print_byte(call, false),
        "putc" | "fputc" => |call| print_byte(call, true),
        "fwrite" => |call| {
            let [data, size, count] = call.read_pointers()?;
            read_stream(call, true)?;
            let bytes = call.memory().read_bytes(data, size.saturating_mul(count))?;
            print_text(call, &bytes).map(|_| Pointer(if size == 0 { 0 } else { count }))
        },
        "fflush" | "setvbuf" | "ferror" => |_| Ok(Int(0)),
        "setbuf" => |_| Ok(Void),
        "getchar" => |_| Ok(Int(EOF)),
        "getc" | "fgetc" => |call| read_stream(call, false).map(|()| Int(EOF)),
        "feof" => |call| read_stream(call, false).map(|()| Int(1)),
        "fgets" | "fread" => |_| Ok(Pointer(0)),
        _ => return None,
    })
}

/// Finds a member of the `printf` or `scanf` family. A fortified one has more arguments before its format.
pub fn find_formatted(name: &str, is_fortified: bool) -> Option<Routine> {
    let (prefix, is_output) = name
        .strip_suffix("printf")
        .map(|prefix| (prefix, true))
        .or(name.strip_suffix("scanf").map(|it| (it, false)))?;
    let has_va_list = prefix.starts_with('v');
    let destination = match prefix.trim_prefix('v') {
        "" => Destination::Standard,
        "f" => Destination::Stream,
        "s" => Destination::Buffer,
        "sn" => Destination::SizedBuffer,
        _ => return None,
    };
    found(move |call| {
        let (buffer, capacity) = match destination {
            Destination::Standard => (None, 0),
            Destination::Stream => read_stream(call, is_output).map(|()| (None, 0))?,
            Destination::Buffer => (Some(call.read_pointer()?), u64::MAX),
            Destination::SizedBuffer => (Some(call.read_pointer()?), call.read_pointer()?),
        };
        if is_fortified {
            call.read_int()?;
            buffer.map(|_| call.read_pointer()).transpose()?;
        }
        let format = call.read_string()?;
        let mut arguments = VariadicReader::new(call, has_va_list)?;
        if !is_output {
            let input = buffer.map(|buffer| call.load_string(buffer, u64::MAX)).transpose()?.unwrap_or_default();
            return Ok(Int(scan_text(call, &mut arguments, &format, &input)?.map_or(EOF, i64::from)));
        }
        let text = format_text(call, &mut arguments, &format)?;
        match (buffer, capacity.checked_sub(1)) {
            (None, _) => call.state().print(&text)?,
            (Some(buffer), Some(limit)) => call.store_string(buffer, &text[..limit.min(text.len() as u64) as usize])?,
            (Some(_), None) => {}
        }
        Ok(Int(text.len() as i64))
    })
}

/// Reads a `FILE *` argument, which must be open in the given direction.
fn read_stream(call: &mut dyn ShimCall, is_output: bool) -> Result<(), Stop> {
    let file = call.read_pointer()?;
    match (call.load_byte(file)?, is_output) {
        (0, false) | (1 | 2, true) => Ok(()),
        _ => Err(Stop::unsupported(if is_output { "output to this stream" } else { "input from this stream" })),
    }
}

fn print_text(call: &mut dyn ShimCall, text: &[u8]) -> ShimResult {
    call.state().print(text).map(|()| Int(text.len() as i64))
}

fn print_byte(call: &mut dyn ShimCall, has_stream: bool) -> ShimResult {
    let byte = call.read_int()? as u8;
    if has_stream {
        read_stream(call, true)?;
    }
    call.state().print(&[byte]).map(|()| Int(byte.into()))
}
