//! Seeded random structure types, with bit-fields, arrays, nested structures and unions.

use fastrand::Rng;

pub struct RandomRecord {
    pub spelling: String,
    pub definition: String,
    /// The path to each scalar, such as `m2.m3[1]`.
    pub members: Vec<String>,
    /// Excludes the narrow members of unions, whose initializers leave other bytes unspecified.
    pub initializable_members: Vec<String>,
}

impl RandomRecord {
    /// `types` are the fixed-width integer types and `_Bool`.
    pub fn generate(random: &mut Rng, tag: &str, types: &[&str]) -> RandomRecord {
        let (spelling, definition) = (format!("struct {tag}"), String::new());
        let mut record = RandomRecord { spelling, definition, members: Vec::new(), initializable_members: Vec::new() };
        let body = record.generate_members(random, types, "");
        RandomRecord { definition: format!("{} {{ {body}}};\n", record.spelling), ..record }
    }

    /// `prefix` is the path to the enclosing member.
    fn generate_members(&mut self, random: &mut Rng, types: &[&str], prefix: &str) -> String {
        (0..random.usize(2..6)).map(|_| self.generate_member(random, types, prefix)).collect()
    }

    fn generate_member(&mut self, random: &mut Rng, types: &[&str], prefix: &str) -> String {
        let (name, ty) = (format!("m{}", self.members.len()), types[random.usize(..types.len())]);
        let bits: u32 = ty.trim_matches(|character: char| !character.is_ascii_digit()).parse().unwrap_or(1);
        let (declaration, path) = match random.u8(..12) {
            0 if prefix.is_empty() => {
                return format!("struct {{ {}}} {name}; ", self.generate_members(random, types, &format!("{name}.")));
            }
            1 => {
                self.members.push(format!("{prefix}{name}_part[1]"));
                (format!("union {{ uint32_t {name}; int16_t {name}_part[2]; }}"), name)
            }
            2 => (format!("{ty} {name}[3]"), format!("{name}[{}]", random.usize(..3))),
            3 => (format!("{ty} : {}, {name}", random.u32(..=bits)), name),
            4 => (format!("volatile {ty} {name} : {}", random.u32(1..=bits)), name),
            5..=8 => (format!("{ty} {name} : {}", random.u32(1..=bits)), name),
            _ => (format!("{ty} {name}"), name),
        };
        self.members.push(format!("{prefix}{path}"));
        self.initializable_members.push(format!("{prefix}{path}"));
        declaration + "; "
    }
}
