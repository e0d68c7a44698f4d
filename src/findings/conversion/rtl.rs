use crate::findings::facts::{ConversionMethod, ConversionOp};
use crate::syntax::rtl::Expr;
use crate::text::Span;

/// Insns that change the width or the representation of a value.
#[derive(Clone, Debug)]
pub struct RtlConversion<'a> {
    pub op: ConversionOp,
    pub from_bits: Option<u32>,
    pub to_bits: Option<u32>,
    pub method: ConversionMethod,
    /// Indices into the insn sequence, in order. Never empty.
    pub insns: Vec<usize>,
    /// The expression to highlight in the last insn, if it is not the whole source.
    pub token: Option<Span>,
    pub input: &'a Expr,
    pub output: &'a Expr,
    /// The index of the extension whose result this one extends further.
    pub previous: Option<usize>,
    /// This is the `previous` of another conversion.
    pub is_continued: bool,
    /// This is an operand of a larger operation.
    pub is_operand: bool,
}

impl<'a> RtlConversion<'a> {
    pub fn last_index(&self) -> usize {
        self.insns.last().copied().unwrap_or_default()
    }

    /// Whether it is a complete extension with insns of its own. That is a finding even without a statement.
    pub fn is_standalone_extension(&self) -> bool {
        self.op.is_extension() && !self.is_operand && !self.is_continued
    }

    /// The composition of `previous` and this conversion.
    pub fn chain_after(&self, previous: &RtlConversion<'a>) -> RtlConversion<'a> {
        // A zero-extended value has a clear sign bit, so either extension of it adds zeros.
        let is_zero_extended = previous.op == ConversionOp::Zext && previous.from_bits < self.from_bits;
        RtlConversion {
            op: if is_zero_extended { ConversionOp::Zext } else { self.op },
            from_bits: previous.from_bits,
            insns: [&previous.insns[..], &self.insns].concat(),
            input: previous.input,
            previous: previous.previous,
            ..*self
        }
    }
}

/// Whether an integer mode has exactly `bits` bits.
pub fn is_mode_width(bits: u32) -> bool {
    bits >= 8 && bits.is_power_of_two()
}
