//! The facts that `e` shows at the cursor.

use crate::directories::compile_with_gcc;
use crate::screens::start_viewer;

#[test]
fn pseudo_that_is_saved_across_a_call_has_its_spill_slot() {
    let source = "int g(int);\nint f(int a, int b, int c, int d, int e, int f) {\n  \
                  int h = g(a), i = g(b), j = g(c), k = g(d), l = g(e), m = g(f);\n  \
                  return g(0) + a * h + b * i + c * j + d * k + e * l + f * m;\n}\n";
    let command = "x86_64-linux-gnu-gcc-12 -O2 -fdump-rtl-combine-details -fdump-rtl-ira -fdump-rtl-reload";
    let Some(directory) = compile_with_gcc("a.c", source, command) else { return };
    // LRA creates insn 75, which saves the result of the first call.
    let screen = start_viewer(directory.path(), "-p reload").run_script("200x60 / 'sp.28' enter j k e").unwrap();
    assert!(screen.contains("register r10") && screen.contains("to spill slot [sp+28] by insn 75"), "{screen}");
    assert!(screen.contains("from spill slot [sp+28] by insn 76") && !screen.contains("in combine"), "{screen}");
}
