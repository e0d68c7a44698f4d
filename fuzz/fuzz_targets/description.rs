//! Arbitrary text as the machine description that a small program is compiled against.

#![no_main]

use std::path::Path;

use dumpview::compiler::{CompilerOptions, compile};
use dumpview::text::SourceFile;

const PROGRAM: &str = "long long f(long long a, signed char b, unsigned *c) { return b < 0 ? a + b : a - *c / 10; }";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let description = SourceFile::new(Path::new("fuzz.md"), &String::from_utf8_lossy(bytes));
    let source = SourceFile::new(Path::new("fuzz.c"), PROGRAM);
    let _ = compile(&source, &CompilerOptions { optimize: true, description: Some(&description), ..Default::default() });
});
