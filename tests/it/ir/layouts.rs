//! Record layouts, compared with `sizeof`, `offsetof` and the bytes that GCC gives to bit-fields.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use dumpview::database::Build;
use dumpview::ir::Program;
use fastrand::Rng;
use tempfile::TempDir;

use crate::support::{has_gcc, run_dumpview};

const RECORD_COUNT: usize = 60;
const INTEGER_TYPES: [(&str, u32); 4] = [("unsigned char", 8), ("short", 16), ("unsigned", 32), ("long long", 64)];
const OTHER_TYPES: [&str; 7] =
    ["double", "long double", "void *", "_Complex float", "vector_t", "enum level", "callback_t"];
const PRELUDE: &str = "typedef short vector_t __attribute__((vector_size(8)));\nenum level { LOW, HIGH };\n\
                       typedef int (*callback_t)(void);\nint get_zero(void) { return 0; }\n";

struct GeneratedRecord {
    name: String,
    definition: String,
    field_names: Vec<String>,
}

fn generate_record(rng: &mut Rng, earlier: &[GeneratedRecord]) -> GeneratedRecord {
    let name = format!("{} record_{}", if rng.u32(..5) == 0 { "union" } else { "struct" }, earlier.len());
    let field_names: Vec<String> = (0..rng.usize(1..8)).map(|index| format!("field_{index}")).collect();
    let mut generate_field = |name: &String| {
        let (integer, bits) = rng.choice(INTEGER_TYPES).unwrap();
        match (rng.u32(..9), rng.choice(earlier.iter().take(10))) {
            (0..3, _) => format!("{integer} {name} : {};", rng.u32(1..=bits)),
            (3, _) => format!("{integer} {name}[{}][{}];", rng.u32(1..4), rng.u32(1..4)),
            (4, Some(inner)) => format!("{} {name};", inner.name),
            (5, _) => format!("struct {{ char before_{name}; {integer} {name}; }};"),
            (6, _) => format!("{} {name};", rng.choice(OTHER_TYPES).unwrap()),
            (7, _) => format!("int : 0; {integer} {name} __attribute__((aligned(16)));"),
            _ => format!("{integer} {name};"),
        }
    };
    let fields: String = field_names.iter().map(&mut generate_field).collect();
    let attribute = if rng.u32(..4) == 0 { "__attribute__((packed))" } else { "" };
    GeneratedRecord { definition: format!("{name} {{ {fields} }} {attribute};\n"), name, field_names }
}

/// C that compiles, and calls no `mismatch`, only if the layouts of `program` are right.
fn write_assertions(program: &Program, records: &[GeneratedRecord], big_endian: bool) -> String {
    let mut text = String::from("void mismatch(void);\nvoid check(void) {\n");
    for GeneratedRecord { name, field_names, .. } in records {
        let ty = program.types().resolve(name).value;
        writeln!(text, "_Static_assert(sizeof({name}) == {}, \"\");", ty.size().unwrap()).unwrap();
        for field_name in field_names {
            let field = program.types().find_record(&ty).unwrap().find_field(field_name).unwrap();
            let Some(width) = field.bit_width else {
                let (offset, size) = (field.bit_offset / 8, field.ty.size().unwrap());
                writeln!(text, "_Static_assert(__builtin_offsetof({name}, {field_name}) == {offset}, \"\");").unwrap();
                writeln!(text, "_Static_assert(sizeof((({name} *) 0)->{field_name}) == {size}, \"\");").unwrap();
                continue;
            };
            let mut bytes = vec![0_u8; (field.bit_offset + u64::from(width)).div_ceil(8) as usize];
            for bit in field.bit_offset..field.bit_offset + u64::from(width) {
                bytes[bit as usize / 8] |= if big_endian { 0x80 >> (bit % 8) } else { 1 << (bit % 8) };
            }
            let checks = bytes.iter().enumerate().skip(field.bit_offset as usize / 8);
            let checks: Vec<_> =
                checks.map(|(index, byte)| format!("((unsigned char *) &value)[{index}] != {byte}")).collect();
            writeln!(
                text,
                "{{ {name} value; __builtin_memset(&value, 0, sizeof value); value.{field_name} = -1; if ({}) mismatch(); }}",
                checks.join(" || ")
            )
            .unwrap();
        }
    }
    text + "}\n"
}

#[test]
fn layouts_equal_those_of_gcc_in_both_byte_orders() {
    let targets = [
        ("gcc-12", "-gdwarf-5", false),
        ("i686-linux-gnu-gcc-12", "-gdwarf-4", false),
        ("powerpc-linux-gnu-gcc-12", "-gdwarf-5", true),
        ("powerpc-linux-gnu-gcc-12", "-gdwarf-4", true),
    ];
    for (seed, (compiler, debug_flag, big_endian)) in (0..).zip(targets).filter(|(_, target)| has_gcc(target.0)) {
        let (mut rng, mut records) = (Rng::with_seed(seed), Vec::new());
        while records.len() < RECORD_COUNT {
            records.push(generate_record(&mut rng, &records));
        }
        let definitions = records.iter().fold(PRELUDE.to_owned(), |text, record| text + &record.definition);
        let directory = TempDir::new().unwrap();
        fs::write(directory.path().join("records.c"), &definitions).unwrap();
        run_dumpview(&directory, &format!("compile records.c -o out --cc {compiler} -- -O0 {debug_flag}"))
            .expect_success();

        let build = Build::open(&[directory.path().join("out")]).unwrap();
        let assertions = write_assertions(&Program::get(&build.units[0]), &records, big_endian);
        fs::write(directory.path().join("check.c"), definitions + &assertions).unwrap();
        let output = Command::new(compiler)
            .args(["-O2", "-w", "-S", "-o-", "check.c"])
            .current_dir(&directory)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert!(
            !String::from_utf8_lossy(&output.stdout).contains("mismatch"),
            "a bit-field is misplaced by {compiler} {debug_flag}"
        );
    }
}
