//! Matches the insn patterns with which targets implement a conversion.

use itertools::Itertools;

use super::rtl::{RtlConversion, is_mode_width};
use crate::findings::facts::{ConversionMethod, ConversionOp};
use crate::findings::recognize::{InsnSequence, Lowering};
use crate::syntax::rtl::{Code, Expr, InsnKind};

/// Returns the conversions among the insns that belong to no expansion, ordered by last insn.
pub fn find_rtl_conversions<'a>(lowering: &Lowering<'a>) -> Vec<RtlConversion<'a>> {
    let (sequence, mut conversions) = (&lowering.sequence, Vec::new());
    for index in (0..sequence.insns.len()).filter(|&index| !lowering.is_claimed[index]) {
        let Some((output, source)) = sequence.insns[index].iter_sets().next() else { continue };
        let matcher = ConversionMatcher { sequence, index, output, source };
        let idiom = matcher.match_word_pair().or_else(|| matcher.match_shift_pair()).or_else(|| matcher.match_mask());
        let direct = sequence.insns[index].iter_source_expressions().filter_map(|expr| matcher.match_direct(expr));
        let matches = itertools::chain!(matcher.match_bit_field(), idiom, matcher.match_libcall(), direct);
        for mut conversion in matches.filter(|conversion| !has_literal_input(sequence, conversion)) {
            conversion.previous = find_previous_extension(sequence, &conversions, &conversion);
            if let Some(previous) = conversion.previous {
                conversions[previous].is_continued = true;
            }
            conversions.push(conversion);
        }
    }
    conversions
}

/// Whether the input of `conversion` is a temporary that holds an integer literal. Some targets extend the constant
/// operand of a narrow comparison or of a block move that way, which implements no cast.
fn has_literal_input(sequence: &InsnSequence, conversion: &RtlConversion) -> bool {
    let (mut value, mut reader) = (conversion.input.strip_subregs(), conversion.insns[0]);
    while value.as_reg().is_some_and(|register| register.variable.is_none() && register.name.is_none()) {
        // A temporary that each arm of a condition sets is no literal.
        let Ok((writer, _, source)) = sequence.iter_earlier_sets(value, reader).exactly_one() else { break };
        (value, reader) = (source.strip_subregs(), writer);
    }
    value.as_int().is_some()
}

/// The extension in `earlier` whose result, possibly copied, is the input of the extension `later`.
fn find_previous_extension(sequence: &InsnSequence, earlier: &[RtlConversion], later: &RtlConversion) -> Option<usize> {
    let is_extension = |conversion: &RtlConversion| conversion.op.is_extension() && !conversion.is_operand;
    let (mut value, mut reader) = (is_extension(later).then_some(later.input)?, *later.insns.first()?);
    loop {
        let (writer, _, source) = sequence.iter_earlier_sets(value, reader).find(|set| set.1.shares_storage(value))?;
        let is_composable = |&index: &usize| {
            let RtlConversion { op, from_bits, output, .. } = earlier[index];
            let keeps_value = op == later.op || op == ConversionOp::Zext || from_bits == later.from_bits;
            is_extension(&earlier[index]) && output.shares_storage(value) && from_bits <= later.from_bits && keeps_value
        };
        let [start, end] = [writer, writer + 1].map(|bound| earlier.partition_point(|it| it.last_index() < bound));
        if let Some(previous) = (start..end).rfind(is_composable) {
            return Some(previous);
        }
        (value, reader) = (Some(source).filter(|source| source.is_lvalue())?, writer);
    }
}

/// Matches the conversions that end in the insn at `index`, whose first `set` has `output` and `source`.
struct ConversionMatcher<'s, 'a> {
    sequence: &'s InsnSequence<'a>,
    index: usize,
    output: &'a Expr,
    source: &'a Expr,
}

/// libgcc names them after their RTL codes, as in `__fixdfsi`. Other runtime libraries put a `2` or a `to` between the
/// two types, as in `__aeabi_d2iz`.
fn is_float_conversion_routine(symbol: &str) -> bool {
    let name = symbol.trim_start_matches('_');
    let has_separator = name.split('_').any(|part| part.trim_end_matches('2').contains('2') || part == "to");
    has_separator || ["fix", "float", "extend", "trunc", "cvt"].iter().any(|stem| name.contains(stem))
}

impl<'a> ConversionMatcher<'_, 'a> {
    fn build_conversion(&self, op: ConversionOp, method: ConversionMethod, input: &'a Expr) -> RtlConversion<'a> {
        RtlConversion {
            op,
            from_bits: input.mode.bits(),
            to_bits: self.output.mode.bits(),
            method,
            insns: vec![self.index],
            token: None,
            input,
            output: self.output,
            previous: None,
            is_continued: false,
            is_operand: false,
        }
    }

    /// Builds an extension that arithmetic on `input` performs.
    fn build_idiom(&self, op: ConversionOp, method: ConversionMethod, input: &'a Expr, bits: u32) -> RtlConversion<'a> {
        // An extension reads a paradoxical subreg. Shifts and masks from the source read a whole register.
        let is_operand = input.strip_subregs().mode.int_bits() >= self.source.mode.int_bits();
        let input = if is_operand { input } else { input.strip_subregs() };
        RtlConversion { from_bits: Some(bits), is_operand, ..self.build_conversion(op, method, input) }
    }

    /// Matches a conversion code, or a lowpart `subreg`.
    fn match_direct(&self, expr: &'a Expr) -> Option<RtlConversion<'a>> {
        use Code::*;
        let [input] = &expr.operands[..] else { return None };
        let is_low_part = || {
            expr.mode.int_bits().is_some_and(|bits| Some(bits) < input.mode.int_bits())
                && self.sequence.layout.compute_subreg_offset(expr) == 0
        };
        let extension_method = if input.code == Mem { ConversionMethod::Load } else { ConversionMethod::Insn };
        let (op, method) = match expr.code {
            SignExtend => (ConversionOp::Sext, extension_method),
            ZeroExtend => (ConversionOp::Zext, extension_method),
            Float | UnsignedFloat | Fix | UnsignedFix | FloatExtend | FloatTruncate => {
                (ConversionOp::Float, ConversionMethod::Insn)
            }
            Truncate => (ConversionOp::Trunc, ConversionMethod::Insn),
            Subreg if is_low_part() && expr.get_promotion().is_none() => {
                (ConversionOp::Trunc, ConversionMethod::Subreg)
            }
            _ => return None,
        };
        Some(RtlConversion {
            to_bits: expr.mode.bits(),
            token: Some(expr.span),
            is_operand: !std::ptr::eq(expr, self.source),
            ..self.build_conversion(op, method, input)
        })
    }

    /// Follows copies from `value` in the insn at `reader` to the expression that computes it, and returns that with
    /// the index of its insn. Appends the visited insns to `insns`.
    fn resolve_copies(&self, mut value: &'a Expr, mut reader: usize, insns: &mut Vec<usize>) -> (&'a Expr, usize) {
        while let Some((writer, _, source)) = self.sequence.iter_earlier_sets(value, reader).find(|set| set.1 == value)
        {
            (value, reader) = (source, writer);
            insns.push(writer);
        }
        (value, reader)
    }

    /// Matches a left shift and a right shift by the same count.
    fn match_shift_pair(&self) -> Option<RtlConversion<'a>> {
        let (op, [shifted, right_count]) = (&self.source.code, &self.source.operands[..]) else { return None };
        let op = match op {
            Code::Ashiftrt => ConversionOp::Sext,
            Code::Lshiftrt => ConversionOp::Zext,
            _ => return None,
        };
        let mut insns = vec![self.index];
        let (left_shift, left_index) = self.resolve_copies(shifted, self.index, &mut insns);
        let (Code::Ashift, [input, left_count]) = (&left_shift.code, &left_shift.operands[..]) else { return None };
        let count = self.sequence.evaluate_constant(right_count, self.index)?;
        self.sequence.evaluate_constant(left_count, left_index).filter(|&left_count| left_count == count)?;
        let bits = self.source.mode.int_bits()?.checked_sub(u32::try_from(count).ok()?).filter(|&bits| bits > 0)?;
        insns.reverse();
        Some(RtlConversion { insns, ..self.build_idiom(op, ConversionMethod::Shifts, input, bits) })
    }

    /// Returns the operand of a bitwise AND that keeps its low bits, and their count.
    fn parse_low_mask(&self) -> Option<(&'a Expr, u32)> {
        let (Code::And, [input, mask]) = (&self.source.code, &self.source.operands[..]) else { return None };
        let mask = self.sequence.evaluate_constant(mask, self.index)?;
        (mask > 0 && mask.trailing_ones() == mask.count_ones()).then_some((input, mask.count_ones()))
    }

    fn match_mask(&self) -> Option<RtlConversion<'a>> {
        let (input, bits) = self.parse_low_mask().filter(|(_, bits)| matches!(bits, 8 | 16 | 32))?;
        Some(self.build_idiom(ConversionOp::Zext, ConversionMethod::Mask, input, bits))
    }

    /// Matches a truncation to a width that no mode has, which must extend the value again to fill its mode.
    fn match_bit_field(&self) -> Option<RtlConversion<'a>> {
        let extension = self.match_shift_pair().or_else(|| {
            let (input, bits) = self.parse_low_mask()?;
            Some(self.build_idiom(ConversionOp::Zext, ConversionMethod::Mask, input, bits))
        })?;
        let bits = extension.from_bits.filter(|&bits| !is_mode_width(bits))?;
        let input = extension.input.strip_subregs();
        Some(RtlConversion {
            op: ConversionOp::Trunc,
            from_bits: None,
            to_bits: Some(bits),
            is_operand: false,
            input,
            ..extension
        })
    }

    /// Matches a copy into the low word and zero or the sign into the high word, in either order.
    fn match_word_pair(&self) -> Option<RtlConversion<'a>> {
        let (word_bits, (register, _)) = (self.sequence.layout.word_bits, self.output.as_subreg()?);
        if self.output.mode.int_bits()? != word_bits || register.mode.int_bits()? != 2 * word_bits {
            return None;
        }
        let is_other_word = |it: &Expr| it.code == Code::Subreg && it.strip_subregs() == register && it != self.output;
        let (other_index, _, other_source) =
            self.sequence.iter_earlier_sets(register, self.index).find(|set| is_other_word(set.1))?;
        let (first, second) = ((other_index, other_source), (self.index, self.source));
        [(first, second), (second, first)].into_iter().find_map(|((low_index, low), (high_index, high))| {
            let mut insns = vec![low_index, high_index];
            let (fill, fill_index) = self.resolve_copies(high, high_index, &mut insns);
            let find_count = || self.sequence.evaluate_constant(fill.operands.get(1)?, fill_index);
            let op = match fill.code {
                Code::ConstInt if fill.as_int() == Some(0) => ConversionOp::Zext,
                Code::Ashiftrt if find_count() == Some(i128::from(word_bits) - 1) => ConversionOp::Sext,
                // A target without that shift negates the result of `low < 0`.
                Code::Neg => ConversionOp::Sext,
                _ => return None,
            };
            insns.sort_unstable();
            let input = if low.code.is_extension() { low.operands.first()? } else { low.is_lvalue().then_some(low)? };
            Some(RtlConversion {
                to_bits: Some(2 * word_bits),
                insns,
                output: register,
                is_operand: input.strip_subregs().mode.int_bits() > Some(word_bits),
                ..self.build_conversion(op, ConversionMethod::Words, input)
            })
        })
    }

    fn match_libcall(&self) -> Option<RtlConversion<'a>> {
        let is_call = self.sequence.insns[self.index].kind == InsnKind::CallInsn;
        let symbol = is_call.then(|| self.sequence.find_libcall(self.index))??;
        is_float_conversion_routine(symbol).then(|| RtlConversion {
            from_bits: None,
            to_bits: None,
            ..self.build_conversion(ConversionOp::Float, ConversionMethod::Libcall, self.output)
        })
    }
}
