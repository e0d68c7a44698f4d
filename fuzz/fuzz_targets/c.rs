//! Arbitrary text as C source. It either compiles or produces a diagnostic.

#![no_main]

use std::path::Path;

use dumpview::compiler::{CompilerOptions, compile};
use dumpview::text::SourceFile;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let source = SourceFile::new(Path::new("fuzz.c"), &String::from_utf8_lossy(bytes));
    let _ = compile(&source, &CompilerOptions { optimize: bytes.len().is_multiple_of(2), ..Default::default() });
});
