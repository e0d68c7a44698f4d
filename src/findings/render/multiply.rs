use itertools::Itertools;

use super::kind::Render;
use crate::arith::IntType;
use crate::findings::facts::{Multiply, ResponsiblePass};

impl Render for Multiply {
    fn render_title(&self) -> String {
        format!("{} * {} → shifts and adds", self.factor.ty, self.factor)
    }

    fn render_summary(&self, _pass: &ResponsiblePass) -> String {
        let (factor, count) = (self.factor, self.insn_count);
        let noun = if count == 1 { "insn" } else { "insns" };
        // GCC computes an offset in an unsigned type, even if it is negative.
        let signed = IntType::signed(factor.ty.bits).extend(factor.pattern);
        let is_negation = !factor.ty.signed && signed < 0 && signed.unsigned_abs() <= u16::MAX.into();
        let equivalent = if is_negation { format!(", which wraps to {signed},") } else { String::new() };
        format!(
            "The multiplication by {factor}{equivalent} became {count} {noun} of shifts and adds, with no multiply instruction."
        )
    }

    fn render_derivation(&self) -> Vec<String> {
        let steps = self.multiples.iter().dedup().map(|multiple| format!(" → {multiple}n")).join("");
        Vec::from_iter((!steps.is_empty()).then(|| format!("n{steps}")))
    }
}

pub fn render_role(multiple: i128) -> String {
    format!("n × {multiple}")
}
