//! What becomes of a finding in later passes, and the conditions under which it holds.

use std::fs;

use itertools::Itertools;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{find_files, has_gcc, run_dumpview};

const CORTEX_M0: &str = "-- -Os -mthumb -mcpu=cortex-m0 -mfloat-abi=soft -fno-pic";

fn compile_source(compiler: &str, source: &str) -> Option<TempDir> {
    compile_with_flags(compiler, "", source)
}

/// `None` if `compiler` is missing.
fn compile_with_flags(compiler: &str, flags: &str, source: &str) -> Option<TempDir> {
    let directory = has_gcc(compiler).then(|| TempDir::new().unwrap())?;
    fs::write(directory.path().join("a.c"), source).unwrap();
    run_dumpview(&directory, &format!("compile a.c -o out --cc {compiler} {flags}")).expect_success();
    Some(directory)
}

/// Returns `fields` of each finding of `kind` in `function`.
fn read_fields(directory: &TempDir, function: &str, kind: &str, fields: &[&str]) -> Value {
    let findings = run_dumpview(directory, &format!("explain out -f {function} --kind {kind} --json")).parse_json();
    findings.iter().map(|finding| fields.iter().map(|&field| finding[field].clone()).collect_vec()).collect()
}

fn read_summaries(directory: &TempDir, function: &str, kind: &str) -> String {
    read_fields(directory, function, kind, &["summary"]).to_string()
}

#[test]
fn extension_survives_only_as_an_instruction_of_its_own() {
    let source = "int clamp(int a, int b) { int sum = a + b; return sum > 255 ? 255 : sum; }\n\
                  int narrow(long a) { return a; }\n\
                  int constant(void) { signed char c = 200; return c; }\n\
                  static long widen(int a) { return a; }\nlong scale(int a) { return widen(a) << 3; }\n";
    let Some(directory) = compile_source("riscv64-linux-gnu-gcc-12", source) else { return };
    // `addw` extends its result, so the assembly of `clamp` has no `sext.w`.
    let in_clamp = read_fields(&directory, "clamp", "conversion", &["survives", "removed_in"]);
    assert!(in_clamp.as_array().unwrap().contains(&json!([false, "combine"])), "{in_clamp}");
    assert!(!in_clamp.to_string().contains("true"), "{in_clamp}");
    assert_eq!(
        read_fields(&directory, "narrow", "conversion", &["op", "survives"]),
        json!([["trunc", false], ["sext", true]])
    );
    assert!(read_summaries(&directory, "narrow", "conversion").contains("survives as `sext.w`"));
    assert_eq!(
        read_fields(&directory, "constant", "conversion", &["survives", "removed_in"]),
        json!([[false, "ccp1"]])
    );
    assert_eq!(read_fields(&directory, "constant", "fold", &["value"]), json!([["-56"]]));
    assert!(read_summaries(&directory, "widen", "conversion").contains("inlined"));
}

#[test]
fn sequences_survive_splitting_and_combining() {
    let source = "long long add(long long a, long long b) { return a + b; }\n\
                  long long widen(unsigned a) { return a; }\n\
                  int field(int a) { struct { int f : 6; } s; s.f = a; return s.f; }\n";
    let Some(directory) = compile_source("i686-linux-gnu-gcc-12", source) else { return };
    assert!(read_summaries(&directory, "add", "split").contains("survives as `addl`, `adcl`"));
    assert!(read_summaries(&directory, "widen", "conversion").contains("`xorl`"));
    assert_eq!(read_fields(&directory, "field", "conversion", &["to_bits", "method"])[0], json!([6, "shifts"]));
}

#[test]
fn division_that_two_branches_share_survives() {
    let source = "unsigned f(unsigned a, int c) { unsigned q = a / 10; return c ? q : a % 10; }\n";
    let Some(directory) = compile_source("gcc-12", source) else { return };
    assert_eq!(read_fields(&directory, "f", "division", &["survives"]), json!([[true], [true]]));
}

#[test]
fn fold_in_a_threaded_copy_does_not_claim_the_others() {
    let source = "int read(int);\nint f(int bits) {\n  int back = bits == 0 ? 8 : bits, length = back > 8 ? 2 : 1;\n\
                  int mask = 0x80 >> ((back - 1) & 7);\n  if (read(length) < 0) return -1;\n\
                  if (length == 2) read(0);\n  return mask;\n}\nfloat half(void) { return 1 / 2; }\n";
    let Some(directory) = compile_source("gcc-12", source) else { return };
    let summaries = read_summaries(&directory, "f", "fold");
    assert!(summaries.contains("In one copy") && !summaries.contains("removed the branch"), "{summaries}");
    assert_eq!(read_fields(&directory, "half", "fold", &["value", "survives"]), json!([["0", null]]));
}

#[test]
fn range_of_a_dividend_needs_evidence() {
    let source = "int masked(int a) { return (a & 0x7fffffff) / 7; }\n\
                  int guarded(int a) { return a < 0 ? 0 : a / 7; }\n\
                  int promised(int a) { if (a < 0) __builtin_unreachable(); return a / 7; }\n";
    let Some(directory) = compile_source("gcc-12", source) else { return };
    for (function, expected) in [("masked", "proved"), ("guarded", "proved"), ("promised", "unchecked")] {
        assert_eq!(read_fields(&directory, function, "division", &["check"]), json!([[expected]]), "{function}");
    }
}

#[test]
fn unsigned_code_for_a_signed_parameter_is_refuted() {
    let compile = |divisor| compile_source("gcc-12", &format!("int f(int a) {{ return a / {divisor}; }}\n"));
    let Some((signed, unsigned)) = compile("7 ").zip(compile("7u")) else { return };
    let [faulty, replacement] = [&signed, &unsigned].map(|it| find_files(&it.path().join("out"), ".expand").remove(0));
    fs::copy(replacement, faulty).unwrap();
    let example = &read_fields(&signed, "f", "division", &["counterexample"])[0][0];
    let dividend: i32 = example["inputs"][0].as_str().unwrap().parse().unwrap();
    assert_eq!(example["expected"], (dividend / 7).to_string());
    assert_eq!(example["actual"], (dividend as u32 / 7).to_string());
}

#[test]
fn extension_of_a_comparison_survives_combining() {
    let Some(directory) = compile_source("gcc-12", "int is_less(double a, double b) { return a < b; }\n") else {
        return;
    };
    // The assembly clears the register before `seta`.
    assert!(read_summaries(&directory, "is_less", "conversion").contains("survives as `xorl`."));
}

#[test]
fn sign_extension_of_a_non_negative_value_keeps_its_insn() {
    let Some(directory) = compile_source("gcc-12", "long widen(unsigned a) { return (int) (a >> 24); }\n") else {
        return;
    };
    let fields = read_fields(&directory, "widen", "conversion", &["op", "origin", "method"]);
    assert_eq!(fields, json!([["nop", "source", "none"], ["sext", "source", "insn"]]));
    assert!(read_summaries(&directory, "widen", "conversion").contains("never negative"));
}

#[test]
fn truncation_to_a_bit_field_is_not_free() {
    let source =
        "struct flags { unsigned mode : 3; };\nvoid set_mode(struct flags *flags, int a) { flags->mode = a; }\n";
    let Some(directory) = compile_source("arm-linux-gnueabihf-gcc-12", source) else { return };
    let fields = read_fields(&directory, "set_mode", "conversion", &["to_bits", "method", "survives"]);
    assert_eq!(fields[0], json!([3, null, null]));
}

#[test]
fn folded_phi_argument_is_not_reported_as_removed() {
    let source = "int read(void);\nvoid get_size(int *size) {\n  if (read()) *size = read();\n\
                  else *size = sizeof(double[5]);\n}\n";
    let Some(directory) = compile_source("gcc-12", source) else { return };
    assert_eq!(read_fields(&directory, "get_size", "fold", &["value", "survives"]), json!([["40", null]]));
}

#[test]
fn exact_division_is_proved() {
    let source = "struct node { char bytes[24]; };\nlong count(struct node *a, struct node *b) { return a - b; }\n";
    let Some(directory) = compile_source("gcc-12", source) else { return };
    assert_eq!(read_fields(&directory, "count", "division", &["divisor", "check"]), json!([["24", "proved"]]));
}

#[test]
fn vectorizer_verdicts_describe_the_code() {
    let source = "float sum(float *a) { float t = 0; for (int i = 0; i < 256; i++) t += a[i]; return t; }\n\
                  void increment(int *a) { for (int i = 0; i < 256; i++) a[i]++; }\n\
                  void scale(int *a, int *b) { for (int i = 0; i < 256; i++) a[i] = b[i] * 3; }\n";
    let Some(directory) = compile_source("gcc-12", source) else { return };
    assert!(read_summaries(&directory, "sum", "loop").contains("no vector insn"));
    assert!(read_summaries(&directory, "increment", "loop").contains("was vectorized using 16 byte vectors"));
    assert!(read_summaries(&directory, "scale", "loop").contains("declare them `restrict`"));
}

#[test]
fn spilled_result_has_the_name_of_its_variable() {
    let names = ('a'..='k').collect_vec();
    let reads = names.iter().map(|name| format!("int {name} = read();")).join(" ");
    let writes = names[..10].iter().map(|name| format!("write({name});")).join(" ");
    let source =
        format!("int read(void); void write(int);\nint mix(void) {{ {reads} write(0); {writes} return k; }}\n");
    for compiler in ["gcc-12", "arm-linux-gnueabihf-gcc-12"] {
        let Some(directory) = compile_source(compiler, &source) else { continue };
        let variables = &read_fields(&directory, "mix", "spill", &["variables"])[0][0];
        assert!(variables.as_array().unwrap().contains(&json!("k")), "{compiler}: {variables}");
    }
}

#[test]
fn register_that_combine_reuses_is_no_fold() {
    // `combine` rewrites the mask as `~(-1 << bits)`, and loads -1 in the insn that had the shift.
    let source = "unsigned keep_low(unsigned hash, int bits) { return hash & ((1 << bits) - 1); }\n";
    let Some(directory) = compile_source("arm-linux-gnueabihf-gcc-12", source) else { return };
    assert_eq!(read_fields(&directory, "keep_low", "fold", &["value"]), json!([]));
}

#[test]
fn extension_of_a_literal_implements_no_cast() {
    let source = "#define TAG(id) ((id) != 0x3ff ? (unsigned) (id) << 10 : 0)\n\
                  unsigned make_tag(unsigned short *p) { unsigned short id = *p; return TAG(id); }\n";
    let Some(directory) = compile_with_flags("arm-linux-gnueabihf-gcc-12", CORTEX_M0, source) else { return };
    let summaries = read_summaries(&directory, "make_tag", "conversion");
    assert!(summaries.contains("already extended") && !summaries.contains("removed it"), "{summaries}");
}

#[test]
fn shared_zero_of_a_high_word_is_not_reported_as_removed() {
    let source = "unsigned scale(unsigned raw, unsigned full) { return raw * 3300000ull / full; }\n";
    let Some(directory) = compile_with_flags("arm-linux-gnueabihf-gcc-12", CORTEX_M0, source) else { return };
    let fields = read_fields(&directory, "scale", "conversion", &["method", "survives"]).to_string();
    assert!(fields.contains("words") && !fields.contains(r#"["words",false]"#), "{fields}");
}

#[test]
fn loop_verdict_on_another_line_names_the_loop() {
    let source = "static int read_link(int *links, int index) { return links[index]; }\n\
                  void clear_chain(int *links, int index) {\n\
                  while (index != -1) {\n\
                  int next = read_link(links, index);\n\
                  if (next == 7) break; /* wait for (7) */\n\
                  links[index] = 0; index = next; } }\n\
                  int find_end(int *links, int index) {\n\
                  for (;;) {\n\
                  index = links[index];\n\
                  if (index == 7) return 1;\n\
                  if (index < 0) return 0; } }\n";
    let Some(directory) = compile_source("gcc-12", source) else { return };
    assert_eq!(read_fields(&directory, "clear_chain", "loop", &["line"]), json!([[1]]));
    assert!(read_summaries(&directory, "clear_chain", "loop").contains("The loop at line 3 was not"));
    assert!(read_summaries(&directory, "find_end", "loop").contains("The loop around this line was not"));
}

#[test]
fn epilogue_advice_does_not_promise_vectorization() {
    let source = "struct entry { char *name; long value; };\n\
                  void clear(struct entry *entries, int n) { for (int i = 0; i < n; i++) entries[i].name = 0; }\n";
    let Some(directory) = compile_source("gcc-12", source) else { return };
    let summaries = read_summaries(&directory, "clear", "loop");
    assert!(summaries.contains("may then find") && summaries.contains("not consecutive access"), "{summaries}");
}

#[test]
fn loop_that_undefined_behavior_made_dead_is_not_without_effect() {
    let source = "int table[4];\nint find(int value) {\n\
                  for (int i = 0; i <= 4; i++)\nif (table[i] == value) return 1;\nreturn 0; }\n";
    let Some(directory) = compile_source("gcc-12", source) else { return };
    let output = run_dumpview(&directory, "explain out -f find --kind removed").expect_success();
    assert!(output.contains("result of another removal") && !output.contains("without effect"), "{output}");
}

#[test]
fn volatile_advice_needs_a_fixed_address() {
    let source = "void set_field(int *field) { *field = 1; *field = 2; }\n\
                  void set_register(void) { *(int *) 0x40000000 = 1; *(int *) 0x40000000 = 2; }\n";
    let Some(directory) = compile_source("gcc-12", source) else { return };
    let summaries = read_summaries(&directory, "set_field", "removed");
    assert!(summaries.contains("overwrites") && !summaries.contains("volatile"), "{summaries}");
    assert!(read_summaries(&directory, "set_register", "removed").contains("volatile"));
}

#[test]
fn deferred_load_belongs_to_the_line_that_its_attributes_quote() {
    let source = "struct device { int id; volatile int *registers; };\nint read(struct device *device) {\n\
                  int id = device->id;\nreturn device->registers[id]; }\n";
    let Some(directory) = compile_with_flags("arm-linux-gnueabihf-gcc-12", CORTEX_M0, source) else { return };
    let output = run_dumpview(&directory, "explain out --line 3").expect_success();
    assert!(output.contains("[r0]") && !output.contains("[r0, #4]"), "{output}");
}

#[test]
fn outer_loop_is_not_named_after_the_entry_test_of_an_inner_loop() {
    let source = "int read(int);\nint search(int count) {\nfor (;;) {\n\
                  count = read(count);\nint found = -1;\n\
                  for (int i = 0; i < count; i++)\nif (read(i)) found = i;\n\
                  if (found == -1) return 0;\nif (read(found)) return 1; } }\n";
    let Some(directory) = compile_source("gcc-12", source) else { return };
    let summaries = read_summaries(&directory, "search", "loop");
    assert!(summaries.contains("around this line") && !summaries.contains("at line 6"), "{summaries}");
}

#[test]
fn removed_cast_names_the_pass_that_made_it_unnecessary() {
    let source = "void use(int);\nstruct item { int key, value; };\n\
                  void narrowed(unsigned char *p) { if ((*p & 15) == 3) use(1); }\n\
                  void reused(struct item *a, int i) {\n  a[i].key = 1;\n  a[i].value = 2;\n}\n\
                  void cancelled(unsigned char *p, unsigned char *q) { int c = *p; *q = c; }\n\
                  long folded(void) { int n = 120; return n; }\n\
                  void unused(int i) { long wide = i; if (wide > 5000000000) use(1); }\n";
    let Some(directory) = compile_source("gcc-12", source) else { return };
    // In each case the statement, or a dead rest of it, remains until `dse1`.
    for (function, pass, reason) in [
        ("narrowed", "forwprop1", "works on the unconverted value"),
        ("reused", "fre1", "an equal conversion at line 5"),
        ("cancelled", "ccp1", "its operand was converted too"),
        ("folded", "ccp1", "the result is constant"),
        ("unused", "forwprop1", "together with the code that used"),
    ] {
        let findings = read_fields(&directory, function, "conversion", &["pass", "removed_in", "survives"]);
        assert_eq!(findings.as_array().unwrap().last(), Some(&json!([pass, pass, false])), "{function}");
        let summaries = read_summaries(&directory, function, "conversion");
        assert!(summaries.contains(reason), "{function}: {summaries}");
    }
}

#[test]
fn moved_cast_is_followed_to_its_insn() {
    let source = "long sum(long *a, int n) { long s = 0; for (int i = n; i > 0; i -= 3) s += a[i]; return s; }\n\
                  unsigned mask(unsigned a) { unsigned char c = a; return c; }\n\
                  static int widen(unsigned char *p) { return *p ^ 48; }\n\
                  int call(unsigned char *p) { return widen(p); }\n";
    let Some(directory) = compile_source("gcc-12", source) else { return };
    let read_outcomes = |function| read_fields(&directory, function, "conversion", &["op", "origin", "survives"]);
    assert_eq!(read_outcomes("sum"), json!([["sext", "source", true]]));
    assert!(read_summaries(&directory, "sum", "conversion").contains("ivopts moved it"));
    assert_eq!(read_outcomes("mask"), json!([["trunc", "source", true], ["zext", "source", true]]));
    assert_eq!(read_outcomes("call"), json!([["zext", null, true]]));
}

#[test]
fn casts_survive_in_a_widening_multiplication() {
    let source = "long long multiply(int a, int b) { return (long long) a * b; }\n\
                  unsigned high(unsigned a, unsigned b) { return (unsigned long long) a * b >> 32; }\n";
    let Some(directory) = compile_source("arm-linux-gnueabihf-gcc-12", source) else { return };
    assert_eq!(read_summaries(&directory, "high", "conversion").matches("survives as `umull`").count(), 2);
    assert_eq!(read_summaries(&directory, "multiply", "conversion").matches("survives as `smull`").count(), 2);
}

#[test]
fn cast_of_a_computed_value_is_not_the_load_of_its_operand() {
    let source =
        "#define LOW(p) (*(p) & 48)\nint add(unsigned char *p, unsigned char *q) { return LOW(p) + LOW(q); }\n";
    let Some(directory) = compile_source("arm-linux-gnueabihf-gcc-12", source) else { return };
    let findings = read_fields(&directory, "add", "conversion", &["origin", "method"]);
    let count = |expected: Value| findings.as_array().unwrap().iter().filter(|it| **it == expected).count();
    assert_eq!([count(json!(["compiler", "load"])), count(json!(["source", "load"]))], [2, 0], "{findings}");
}

#[test]
fn stored_result_of_a_fold_is_not_reported_as_removed() {
    let source = "#define NONE (0u - 1)\n#define TRUE (1 | 0 << 4)\n\
                  void reset(unsigned *a) {\n  a[0] = NONE;\n  a[5] = NONE;\n}\n\
                  void set(char *tag, int b) { if (b) *tag = TRUE; else *tag = 7; }\n";
    let Some(directory) = compile_with_flags("arm-linux-gnueabihf-gcc-12", CORTEX_M0, source) else { return };
    for (function, count) in [("reset", 2), ("set", 1)] {
        let findings = read_fields(&directory, function, "fold", &["survives"]);
        assert!(findings.as_array().unwrap().len() == count && !findings.to_string().contains("false"), "{findings}");
    }
}

#[test]
fn absorbed_zero_is_not_linked_to_another_zero() {
    let source = "#define TAG(type, size) ((type) << 20 | (size))\nvoid use(unsigned, int);\n\
                  void send(unsigned size, char *name) { use(TAG(0, size), name == 0); }\n";
    let Some(directory) = compile_source("gcc-12", source) else { return };
    assert_eq!(read_fields(&directory, "send", "fold", &["value"]), json!([]));
}

#[test]
fn casts_that_become_a_mask_in_an_expression_keep_its_insn() {
    let source = "unsigned wrap(unsigned x) { unsigned char low = x; return low + 1u; }\n\
                  int compare(int a, int b) { return a < (unsigned char) b; }\n";
    for (compiler, mnemonic) in [("gcc-12", "`movzbl`"), ("arm-linux-gnueabihf-gcc-12", "`uxtb`")] {
        let Some(directory) = compile_source(compiler, source) else { continue };
        for function in ["wrap", "compare"] {
            let findings = read_fields(&directory, function, "conversion", &["origin", "op", "summary"]);
            let has_mnemonic = |finding: &&Value| finding[2].as_str().unwrap().contains(mnemonic);
            let users = findings.as_array().unwrap().iter().filter(has_mnemonic).map(|it| json!([it[0], it[1]]));
            assert_eq!(users.collect_vec(), [json!(["source", "trunc"]), json!(["source", "zext"])], "{findings}");
        }
    }
}

#[test]
fn cast_in_the_address_of_a_reused_load_is_redundant() {
    let source = "int square(int *a, int i) {\n  int first = a[i];\n  return first * a[i];\n}\n";
    let Some(directory) = compile_source("gcc-12", source) else { return };
    assert!(read_summaries(&directory, "square", "conversion").contains("an equal conversion at line 2"));
}

#[test]
fn division_in_inlined_code_is_not_attributed_to_the_front_end() {
    let source = "static unsigned long scale(unsigned long a) { return a / 16; }\n\
                  unsigned long call(unsigned long a) { return scale(a); }\n";
    let Some(directory) = compile_source("gcc-12", source) else { return };
    assert_eq!(read_fields(&directory, "call", "division", &["pass"]), json!([["unknown"]]));
}

#[test]
fn cast_of_a_parameter_is_not_the_extension_of_the_result() {
    let source = "unsigned short divide(unsigned short a, unsigned short b) { return a / (b + 1); }\n";
    let Some(directory) = compile_source("arm-linux-gnueabihf-gcc-12", source) else { return };
    // The caller extends both arguments, and the only `uxth` follows the division.
    let findings = read_fields(&directory, "divide", "conversion", &["survives", "origin"]);
    let surviving = findings.as_array().unwrap().iter().filter(|finding| finding[0] == true);
    assert_eq!(surviving.collect_vec(), [&json!([true, "compiler"])]);
}

#[test]
fn extension_without_a_location_has_the_line_of_its_user() {
    let source = "unsigned hash(unsigned char *bytes, long count) {\n  unsigned value = 5381;\n\
                  while (count--)\n    value = (value << 5) ^ value ^ *bytes++;\n  return value;\n}\n";
    let Some(directory) = compile_source("riscv64-linux-gnu-gcc-12", source) else { return };
    let findings = read_fields(&directory, "hash", "conversion", &["op", "survives", "line"]);
    assert!(findings.as_array().unwrap().contains(&json!(["sext", true, 4])), "{findings}");
}
