//! Random loop-free C functions over integers. With `-fwrapv`, each is defined for every input.

use fastrand::Rng;
use itertools::Itertools;

const TYPES: [&str; 10] = [
    "int",
    "unsigned",
    "int",
    "unsigned",
    "short",
    "unsigned short",
    "signed char",
    "unsigned char",
    "long long",
    "unsigned long long",
];

struct Generator {
    random: Rng,
    variables: Vec<String>,
}

/// Returns the functions `f0`, `f1` and so on.
pub fn generate_functions(seed: u64, count: usize) -> Vec<String> {
    let mut generator = Generator { random: Rng::with_seed(seed), variables: Vec::new() };
    (0..count).map(|index| generator.generate_function(index)).collect()
}

impl Generator {
    fn choose<const N: usize>(&mut self, alternatives: [&'static str; N]) -> &'static str {
        alternatives[self.random.usize(..N)]
    }

    fn choose_variable(&mut self) -> String {
        self.variables[self.random.usize(..self.variables.len())].clone()
    }

    fn declare_variable(&mut self) -> String {
        let name = format!("v{}", self.variables.len());
        self.variables.push(name.clone());
        format!("{} {name}", self.choose(TYPES))
    }

    fn generate_function(&mut self, index: usize) -> String {
        self.variables.clear();
        let parameters = (0..self.random.usize(1..=4)).map(|_| self.declare_variable()).join(", ");
        let statements = (0..self.random.usize(..=4)).map(|_| format!("  {}\n", self.generate_statement())).join("");
        format!(
            "{} f{index}({parameters})\n{{\n{statements}  return {};\n}}\n",
            self.choose(TYPES),
            self.generate_expression(3)
        )
    }

    fn generate_statement(&mut self) -> String {
        let (value, target) = (self.generate_expression(2), self.choose_variable());
        match self.random.u8(..10) {
            0..5 => format!("{} = {value};", self.declare_variable()),
            5..7 => format!(
                "if {} {target} = {value}; else {target} ^= {};",
                self.generate_condition(1),
                self.generate_expression(1)
            ),
            7..9 => format!("if {} return {value};", self.generate_condition(1)),
            _ => {
                let cases = (0..self.random.u8(2..7))
                    .map(|label| format!("case {label}: {target} = {}; break;", self.generate_expression(1)));
                format!("switch ({target}) {{ {} }}", cases.format(" "))
            }
        }
    }

    fn generate_condition(&mut self, depth: u32) -> String {
        if depth > 0 && self.random.u8(..5) == 0 {
            return format!(
                "({} {} {})",
                self.generate_condition(depth - 1),
                self.choose(["&&", "||"]),
                self.generate_condition(depth - 1)
            );
        }
        let operator = self.choose(["<", ">", "<=", ">=", "==", "!="]);
        format!(
            "({} {operator} {})",
            self.generate_expression(depth),
            self.generate_expression(depth.saturating_sub(1))
        )
    }

    fn generate_constant(&mut self) -> String {
        match self.random.u8(..4) {
            0 => self.random.u8(..=16).to_string(),
            1 => format!("({})", self.random.i16(-300..300)),
            2 => (1 << self.random.u8(..20)).to_string(),
            _ => format!("{:#x}u", self.random.u32(..)),
        }
    }

    fn generate_expression(&mut self, depth: u32) -> String {
        if depth == 0 || self.random.u8(..10) == 0 {
            return if self.random.u8(..5) == 0 { self.generate_constant() } else { self.choose_variable() };
        }
        let (left, right) = (self.generate_expression(depth - 1), self.generate_expression(depth - 1));
        match self.random.u8(..20) {
            0..8 => format!("({left} {} {right})", self.choose(["+", "-", "+", "-", "&", "|", "^"])),
            8 => format!("({left} * {right})"),
            9 => format!("({left} * {})", self.generate_constant()),
            10..12 => format!("({left} {} {})", self.choose(["<<", ">>"]), self.random.u8(1..32)),
            12 => format!("({left} {} ({right} & 31))", self.choose(["<<", ">>"])),
            13 => format!("({left} {} {})", self.choose(["/", "%"]), self.choose(["2", "3", "7", "8", "10", "1000"])),
            14..16 => self.generate_condition(depth - 1),
            16 => format!("({} ? {left} : {right})", self.generate_condition(depth - 1)),
            17..19 => format!("(({}) {left})", self.choose(TYPES)),
            _ => format!("({}{left})", self.choose(["-", "~", "!"])),
        }
    }
}
