//! Seeded random C programs whose behavior is defined under `-fwrapv` for a big-endian 32-bit target.

use fastrand::Rng;
use itertools::Itertools;

use super::record_generator::RandomRecord;

const TYPES: [&str; 9] =
    ["int8_t", "uint8_t", "int16_t", "uint16_t", "int32_t", "uint32_t", "int64_t", "uint64_t", "_Bool"];
const OPERATORS: [&str; 17] =
    ["+", "+", "-", "-", "*", "*", "&", "|", "^", "<", "<=", ">", ">=", "==", "!=", "&&", "||"];
const DIVISIONS: [&str; 6] = ["floor_div", "ceil_div", "round_div", "floor_mod", "ceil_mod", "round_mod"];

/// The built-in compiler's extra operators for GCC, as expressions in `x` and `y`, which have their common type.
pub const GCC_PRELUDE: &str = "
#define IS_NEGATIVE ((x < 0) != (y < 0))
#define MAGNITUDE(v) ((v) < 0 ? -(unsigned long long) (v) : (unsigned long long) (v))
#define floor_div (x / y - (x % y != 0 && IS_NEGATIVE))
#define ceil_div (x / y + (x % y != 0 && !IS_NEGATIVE))
#define round_div (x / y + (MAGNITUDE(x % y) < MAGNITUDE(y) - MAGNITUDE(x % y) ? 0 : IS_NEGATIVE ? -1 : 1))
#define floor_mod (x - y * floor_div)
#define ceil_mod (x - y * ceil_div)
#define round_mod (x - y * round_div)
#define exact_div (x / y)
#define min (x < y ? x : y)
#define max (x > y ? x : y)
#define COMMON(result, a, b) ({ __auto_type left = +(a); __auto_type right = +(b); \
  typeof(left + right) x = left, y = right; (typeof(x)) result; })
";

/// Starts each file of programs.
pub const HEADER: &str = "#include <stdarg.h>
#include <stdint.h>
#define APPLY(left, operator, ...) ((left) operator (__VA_ARGS__))
#define FIXED(sign, bits) sign ## bits ## _t
#define TEXT(...) #__VA_ARGS__

static uint64_t add_arguments(const char *kinds, ...) {
  va_list rest;
  va_start(rest, kinds);
  uint64_t sum = 0;
  for (; *kinds; kinds++)
    sum = sum * 7 + (*kinds == 'i' ? va_arg(rest, int) : *kinds == 'l' ? va_arg(rest, int64_t) : (int64_t) va_arg(rest, double));
  va_end(rest);
  return sum;
}
";

pub struct RandomProgram {
    pub text: String,
    /// The name of a function whose `uint64_t` result depends on every variable.
    pub entry: String,
    pub arguments: Vec<u64>,
}

/// Rewrites the built-in operators in `text` to use [`GCC_PRELUDE`].
pub fn translate_for_gcc(text: &str) -> String {
    let names = DIVISIONS.iter().chain(&["exact_div", "min", "max"]);
    names.fold(text.to_owned(), |text, name| text.replace(&format!("__builtin_{name}("), &format!("COMMON({name}, ")))
}

/// Programs with different seeds have disjoint names, so they can share a file.
pub fn generate_program(seed: u64) -> RandomProgram {
    let mut random = Rng::with_seed(seed);
    let record = RandomRecord::generate(&mut random, &format!("record{seed}"), &TYPES);
    let mut text = record.definition.clone();
    let (scalars, arrays, records) = Default::default();
    let mut generator =
        Generator { random, scalars, arrays, record, records, callee: None, record_callee: None, name_count: 0 };
    text += &generator.generate_globals(seed);
    text += &generator.generate_record_function(seed);
    let (helper, entry) = (format!("helper{seed}"), format!("entry{seed}"));
    let arity = generator.random.usize(1..9);
    let result = generator.choose(&TYPES);
    text += &generator.generate_function(&format!("static {result} {helper}"), &vec![None; arity], 2);
    text += &format!("static typeof({helper}) *const helpers{seed}[] = {{0, {helper}}};\n");
    generator.callee = Some((if generator.random.bool() { helper } else { format!("helpers{seed}[1]") }, arity));
    text += &generator.generate_function(&format!("uint64_t {entry}"), &[Some("uint64_t"); 3], 8);
    RandomProgram { text, entry, arguments: (0..3).map(|_| generator.generate_bits()).collect() }
}

struct Generator {
    random: Rng,
    /// The scalar lvalues in scope.
    scalars: Vec<String>,
    /// The arrays in scope, each with four elements.
    arrays: Vec<String>,
    record: RandomRecord,
    /// The lvalues in scope of type `record`.
    records: Vec<String>,
    callee: Option<(String, usize)>,
    /// A function without side effects, from a record and a scalar to a record.
    record_callee: Option<String>,
    name_count: usize,
}

impl Generator {
    fn choose(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.random.usize(..choices.len())]
    }

    fn generate_name(&mut self, stem: &str) -> String {
        self.name_count += 1;
        format!("{stem}{}", self.name_count)
    }

    /// Biased toward powers of two, where carries and sign changes occur.
    fn generate_bits(&mut self) -> u64 {
        match self.random.u8(..4) {
            0 => self.random.u64(..20),
            1 => (1u64 << self.random.choice([7, 8, 15, 16, 31, 32, 63]).unwrap())
                .wrapping_add_signed(self.random.i64(-2..3)),
            2 => self.random.u64(..) >> self.random.u8(..64),
            _ => (self.random.u64(..) >> self.random.u8(..64)).wrapping_neg(),
        }
    }

    fn format_constant(&mut self, bits: u64) -> String {
        match self.random.u8(..5) {
            0 | 1 => format!("({})", bits as i32 | i32::from(bits as i32 == i32::MIN)),
            2 => format!("{}U", bits as u32),
            3 => format!("((int64_t) {bits:#x}ULL)"),
            _ => format!("{bits}ULL"),
        }
    }

    fn generate_constant(&mut self) -> String {
        let bits = self.generate_bits();
        self.format_constant(bits)
    }

    /// Neither 0 nor -1, in any type of 32 bits or more.
    fn generate_divisor(&mut self) -> String {
        if self.random.u8(..4) == 0 {
            let variable = self.choose_scalar();
            return format!("({variable} == 0 || (int32_t) {variable} == -1 ? 7 : {variable})");
        }
        let bits = if self.random.bool() { self.generate_bits() } else { self.random.u64(1..2000) };
        self.format_constant(if matches!(bits as i32, 0 | -1) { bits ^ 6 } else { bits })
    }

    fn choose_scalar(&mut self) -> String {
        self.scalars[self.random.usize(..self.scalars.len())].clone()
    }

    fn choose_record(&mut self) -> String {
        self.records[self.random.usize(..self.records.len())].clone()
    }

    fn choose_member(&mut self) -> String {
        self.record.members[self.random.usize(..self.record.members.len())].clone()
    }

    /// Designates members in any order, some of them twice.
    fn generate_record_initializer(&mut self, is_constant: bool) -> String {
        let items = (0..self.random.usize(1..7)).map(|_| {
            let value = if is_constant { self.generate_constant() } else { self.generate_expression(1) };
            format!(".{} = {value}", self.random.choice(&self.record.initializable_members).unwrap())
        });
        format!("{{{}}}", items.format(", "))
    }

    fn generate_record_value(&mut self) -> String {
        match (self.random.u8(..5), self.record_callee.clone()) {
            (0, _) => format!("(({}) {})", self.record.spelling.clone(), self.generate_record_initializer(false)),
            (1, _) => {
                format!("({} ? {} : {})", self.choose_scalar(), self.choose_record(), self.generate_record_value())
            }
            (2 | 3, Some(callee)) => format!("{callee}({}, {})", self.generate_record_value(), self.choose_scalar()),
            _ => self.choose_record(),
        }
    }

    fn generate_variadic_call(&mut self, values: [&str; 2]) -> String {
        let conversions =
            [("i", "int8_t"), ("i", "int"), ("l", "int64_t"), ("d", "float) (int32_t"), ("d", "double) (int32_t")];
        let (kinds, arguments): (String, String) = (0..self.random.usize(..8))
            .map(|index| {
                let (kind, ty) = self.random.choice(conversions).unwrap();
                (
                    kind,
                    format!(
                        ", ({ty}) {}",
                        values.get(index).map_or_else(|| self.choose_scalar(), |value| value.to_string())
                    ),
                )
            })
            .unzip();
        format!("add_arguments(\"{kinds}\"{arguments})")
    }

    fn generate_lvalue(&mut self) -> String {
        match self.random.u8(..10) {
            0 | 1 => {}
            2..=4 => return format!("{}.{}", self.choose_record(), self.choose_member()),
            _ => return self.choose_scalar(),
        }
        let (array, index) = (self.arrays[self.random.usize(..self.arrays.len())].clone(), self.choose_scalar());
        if self.random.bool() { format!("{array}[{index} & 3]") } else { format!("(*({array} + 3 - ({index} & 3)))") }
    }

    fn generate_expression(&mut self, depth: u32) -> String {
        if depth == 0 {
            return if self.random.u8(..4) == 0 { self.generate_constant() } else { self.generate_lvalue() };
        }
        let [a, b] = [self.random.u32(..depth), depth - 1].map(|depth| self.generate_expression(depth));
        match self.random.u8(..21) {
            0 | 1 => format!("(({}) {b})", self.choose(&TYPES)),
            2 => format!("({} {b})", self.choose(&["-", "~", "!"])),
            3 => format!("({a} ? {b} : {})", self.generate_expression(depth - 1)),
            4 => format!("({b} {} ({a} & 31))", self.choose(&["<<", ">>"])),
            5 => format!("(({}) {b} {} ({a} & 63))", self.choose(&["int64_t", "uint64_t"]), self.choose(&["<<", ">>"])),
            6 => format!(
                "(({}) {b} {} {})",
                self.choose(&["int64_t", "uint64_t"]),
                self.choose(&["<<", ">>"]),
                self.random.u8(..64)
            ),
            7..=9 => format!("({b} {} {})", self.choose(&["/", "%"]), self.generate_divisor()),
            10 => format!("__builtin_{}({b}, {})", self.choose(&DIVISIONS), self.generate_divisor()),
            11 | 12 => self.generate_rare_expression(&a, &b),
            _ => format!("({b} {} {a})", self.choose(&OPERATORS)),
        }
    }

    fn generate_rare_expression(&mut self, a: &str, b: &str) -> String {
        let (real, factor) = (self.choose(&["float", "double"]), self.random.i32(1..300));
        match self.random.u8(..10) {
            5 => format!("{}.{}", self.generate_record_value(), self.choose_member()),
            6 => self.generate_variadic_call([a, b]),
            7 => format!("APPLY({a}, {}, 0, {b})", self.choose(&OPERATORS)),
            8 => format!(
                "((FIXED({}, {})[]) {{[1] = {b}, {factor}}})[{a} & 1]",
                self.choose(&["int", "uint"]),
                self.choose(&["8", "16", "64"])
            ),
            9 => format!("(sizeof({}) + TEXT(a  \"\\\\\", b)[{b} & 7])", self.record.spelling),
            0 => format!("__builtin_exact_div((int16_t) {b} * {factor}, {factor})"),
            1 => format!("((int64_t) (({real}) (int32_t) {b} * 0.375f - (uint16_t) {a} / 7.1))"),
            2 => format!("(({real}) {b} {} {a})", self.choose(&["<", "<=", ">", ">=", "==", "!="])),
            _ => format!("__builtin_{}({a}, {b})", self.choose(&["min", "max"])),
        }
    }

    /// Side effects occur only at statement level, where their order is defined.
    fn generate_statement(&mut self, depth: u32, in_loop: bool) -> String {
        let (target, value) = (self.generate_lvalue(), self.generate_expression(3));
        let (counter, iteration_count) = (self.generate_name("i"), self.random.u8(1..4));
        if self.random.u8(..10) == 0 {
            return format!("{} = {};", self.choose_record(), self.generate_record_value());
        }
        match self.random.u8(if depth == 0 { 0..10 } else { 0..18 }) {
            0..=2 => format!("{target} = {value};"),
            3..=5 => format!("{target} {}= {value};", self.choose(&["+", "-", "*", "^", "|"])),
            6 => format!("{value} {} {target}{};", self.choose(&["&&", "||"]), self.choose(&["++", "--"])),
            7 if in_loop => format!("if ({value}) {};", self.choose(&["break", "continue"])),
            7 => format!("{target} {}= {};", self.choose(&["/", "%"]), self.generate_divisor()),
            8 => format!("{{ uint64_t old = {target}; {target} = {0}; {0} = old; }}", self.choose_scalar()),
            9 => match self.callee.clone() {
                Some((name, arity)) => {
                    let arguments = (0..arity).map(|_| self.generate_expression(1)).join(", ");
                    format!("{} += {name}({arguments});", self.choose_scalar())
                }
                None => format!("--{target};"),
            },
            10 | 11 => format!(
                "if ({value}) {} else {}",
                self.generate_block(depth, in_loop),
                self.generate_block(depth, in_loop)
            ),
            12 | 13 => format!(
                "for (int {counter} = 0; {counter} < {iteration_count}; {counter}++) {}",
                self.generate_block(depth, true)
            ),
            14 => format!(
                "{{ int {counter} = {iteration_count}; while ({counter}--) {} }}",
                self.generate_block(depth, true)
            ),
            15 => format!(
                "{{ char {counter} = 0; do {} while (++{counter} < {iteration_count}); }}",
                self.generate_block(depth, true)
            ),
            16 => format!("if ({value}) goto {counter}; {} {counter}:;", self.generate_block(depth, in_loop)),
            _ => {
                let [a, b, c] = [(); 3].map(|()| self.generate_block(depth, in_loop));
                format!("switch ({value} % 4) {{ case 0: {a} case -1: case 1: {b} break; default: {c} case 3:; }}")
            }
        }
    }

    fn generate_block(&mut self, depth: u32, in_loop: bool) -> String {
        format!("{{\n{}\n}}", (0..self.random.u8(1..3)).map(|_| self.generate_statement(depth - 1, in_loop)).join("\n"))
    }

    fn generate_constants(&mut self, count: usize) -> String {
        (0..count).map(|_| self.generate_constant()).join(", ")
    }

    fn generate_globals(&mut self, seed: u64) -> String {
        self.scalars.push(format!("global{seed}"));
        self.arrays.extend([0, 1].map(|row| format!("table{seed}[{row}]")));
        let scalar = format!("{} global{seed} = {};\n", self.choose(&TYPES), self.generate_constant());
        let initializer = self.generate_record_initializer(true);
        self.records.extend([format!("records{seed}[0]"), format!("(*last{seed})")]);
        scalar
            + &format!(
                "static {} records{seed}[2] = {{[1] = {initializer}}}, *last{seed} = &records{seed}[1];\n",
                self.record.spelling
            )
            + &format!(
                "static {} table{seed}[2][4] = {{{{{}}}, {}}};\n",
                self.choose(&TYPES),
                self.generate_constants(3),
                self.generate_constants(2)
            )
    }

    fn generate_record_function(&mut self, seed: u64) -> String {
        let (name, ty) = (format!("update{seed}"), self.record.spelling.clone());
        let (target, source, scalar_type) = (self.choose_member(), self.choose_member(), self.choose(&TYPES));
        self.record_callee = Some(if self.random.bool() { name.clone() } else { format!("(*update_pointer{seed})") });
        format!(
            "static {ty} {name}({ty} copy, {scalar_type} step) {{ copy.{target} = copy.{source} + step; return copy; }}\n\
             {ty} (*update_pointer{seed})({ty}, {scalar_type}) = {name};\n"
        )
    }

    fn generate_function(&mut self, head: &str, parameters: &[Option<&'static str>], statements: u32) -> String {
        let outer = (self.scalars.len(), self.arrays.len(), self.records.len());
        let mut declare = |ty: &Option<&'static str>| {
            let name = self.generate_name("p");
            self.scalars.push(name.clone());
            format!("{} {name}", ty.unwrap_or_else(|| self.choose(&TYPES)))
        };
        let mut lines = vec![format!("{head}({}) {{", parameters.iter().map(&mut declare).join(", "))];
        // All locals are live at the end, so the larger counts force spills.
        for _ in 0..self.random.u32(1..3 * statements) {
            let (name, depth) = (self.generate_name("v"), self.random.u32(..2));
            lines.push(format!("{} {name} = {};", self.choose(&TYPES), self.generate_expression(depth)));
            self.scalars.push(name);
        }
        let (ty, count) = (self.choose(&TYPES), self.random.usize(1..5));
        let elements = (0..count).map(|_| self.generate_expression(0)).join(", ");
        lines.push(format!("{ty} array[4] = {{{elements}}}, cell = 1, *pointer = &cell;"));
        let initializer = self.generate_record_initializer(false);
        lines.push(format!("{} local = {initializer};", self.record.spelling));
        self.records.push("local".to_owned());
        self.arrays.push("array".to_owned());
        self.scalars.extend(["cell", "(*pointer)"].map(str::to_owned));

        lines.extend(
            (0..self.random.u32(1..=statements)).map(|_| self.generate_statement(statements.min(3) - 1, false)),
        );
        lines.push("uint64_t sum = 0;".to_owned());
        let members = self
            .records
            .iter()
            .cartesian_product(&self.record.members)
            .map(|(record, member)| format!("{record}.{member}"));
        lines.extend(self.scalars.iter().cloned().chain(members).map(|name| format!("sum = (sum ^ {name}) * 9;")));
        let elements = self.arrays.iter().map(|array| format!("{array}[i]")).join(") * 3 + (uint64_t) (");
        lines.push(format!(
            "for (int i = 0; i < 4; i++) sum = sum * 5 + (uint64_t) ({elements});\nreturn sum ^ sum >> 32;\n}}\n"
        ));
        self.scalars.truncate(outer.0);
        self.arrays.truncate(outer.1);
        self.records.truncate(outer.2);
        lines.join("\n")
    }
}
