//! The modes and registers that occur in a sample of RTL, from which a target is inferred.

use super::mode::Mode;

/// The text of some functions at the first and the last RTL pass. It is scanned, since parsing it would delay
/// the first finding and few of its expressions matter.
#[derive(Default)]
pub struct RtlSample {
    pub first_pass: String,
    pub last_pass: String,
}

/// A `subreg` of a register, both in integer modes.
pub struct SubregShape {
    pub outer_bits: u32,
    pub inner_bits: u32,
    pub byte_offset: u32,
}

impl RtlSample {
    pub fn is_empty(&self) -> bool {
        self.first_pass.is_empty()
    }

    pub fn has_register(&self, number: u32, name: &str) -> bool {
        let operand = format!(" {number} {name}");
        let is_register = |text: &str, start: usize| {
            let head = text[..start].rsplit('(').next().unwrap_or_default();
            head.starts_with("reg") && !head.contains(' ') && text[start + operand.len()..].starts_with([')', ' '])
        };
        [&self.first_pass, &self.last_pass]
            .into_iter()
            .any(|text| memchr::memmem::find_iter(text.as_bytes(), &operand).any(|start| is_register(text, start)))
    }

    /// The width of each pointer register and symbol.
    pub fn iter_pointer_widths(&self) -> impl Iterator<Item = u32> {
        let heads = ["(reg/f:", "(reg/v/f:", "(symbol_ref:"].into_iter();
        let after_heads =
            heads.flat_map(|head| [&self.first_pass, &self.last_pass].map(|text| text.split(head).skip(1)));
        after_heads.flatten().filter_map(parse_mode_bits)
    }

    /// Whether a 64-bit register is still set by one insn in the last pass.
    pub fn sets_whole_64_bit_register(&self) -> bool {
        // Before splitting, a 32-bit target has such registers too, but never multiplies two of them to a high part.
        self.last_pass.contains("(set (reg:DI")
            || self.last_pass.contains("(set (reg/i:DI")
            || ["mul_highpart:DI", "(mult:TI"].iter().any(|product| self.first_pass.contains(product))
    }

    /// Whether a register holds the second four bytes of a variable, or slim RTL selects them.
    pub fn has_32_bit_halves(&self) -> bool {
        (self.last_pass.contains("+4 ]") && !self.last_pass.contains("(reg/f:DI")) || self.first_pass.contains(":DI#4")
    }

    /// The `subreg`s of the first pass.
    pub fn iter_subregs(&self) -> impl Iterator<Item = SubregShape> {
        self.first_pass.split("(subreg").skip(1).filter_map(|text| {
            let (head, inner) = text.split_once(" (reg")?;
            let (register, rest) = inner.split_once(") ")?;
            Some(SubregShape {
                outer_bits: parse_mode_bits(head.split_once(':').filter(|_| !head.contains('('))?.1)?,
                inner_bits: parse_mode_bits(register.split_once(':')?.1)?,
                byte_offset: rest.split_once(')')?.0.parse().ok()?,
            })
        })
    }
}

fn parse_mode_bits(text: &str) -> Option<u32> {
    Mode::from_name(text.split(' ').next()?).int_bits()
}
