//! Detects multiplications by a constant that became shifts and adds.

use itertools::Itertools;

use super::analyses::SharedAnalyses;
use super::context::DetectorContext;
use super::facts::{CheckResult, IntegerValue, Multiply};
use super::finding::{Finding, FindingDetail, Site, SiteRole};
use super::recognize::{Expansion, ExpansionForm, build_expansion_finding};
use super::replay::Replay;
use super::verify::{EquivalenceProblem, SliceEvaluator, decide_equivalence, list_observable_writes};
use crate::arith::{BinaryOp, IntType};
use crate::database::ItemRef;
use crate::syntax::FunctionDump;
use crate::syntax::rtl::{Code, Expr, Insn};

pub fn detect_multiplies(analyses: &SharedAnalyses) -> Vec<Finding> {
    let Some(lowering) = analyses.get_lowering() else { return Vec::new() };
    let detect = |expansion| detect_multiply(analyses.context, lowering.sequence.dump, expansion);
    lowering.expansions.iter().filter_map(detect).collect()
}

fn detect_multiply(context: &DetectorContext, dump: &FunctionDump, expansion: &Expansion) -> Option<Finding> {
    let operation = expansion.operation;
    let is_synthesized = operation.op == BinaryOp::Mult && expansion.form == ExpansionForm::MultipleInsns;
    // A power of two is a single shift, which is not reported.
    let factor = operation.right_constant().filter(|factor| is_synthesized && factor.count_ones() > 1)?;
    let insns = expansion.slice.iter_insns(dump).collect_vec();
    let check = expansion.to_check();
    let (result, _) = decide_equivalence(&EquivalenceProblem::new(&check, dump));
    // A multiply instruction is no transformation, but it may be the fault in a sequence of shifts and adds.
    let has_multiply =
        insns.iter().flat_map(|(_, insn)| insn.iter_source_expressions()).any(needs_multiply_instruction);
    if has_multiply && !matches!(result, CheckResult::Refuted { .. }) {
        return None;
    }
    let multiples = compute_multiples(dump, expansion).unwrap_or_default();
    let build_site = |&(item, insn): &(ItemRef, &Insn)| {
        let multiple = multiples.iter().find(|(item_id, _)| *item_id == item.item_id);
        Site::from_insn(item, insn, multiple.map(|&(_, multiple)| SiteRole::Multiple(multiple)))
    };
    let detail = FindingDetail::Multiply(Multiply {
        factor: IntegerValue { ty: operation.ty, pattern: factor },
        check: result,
        insn_count: insns.iter().filter(|(_, insn)| !insn.is_copy()).count(),
        multiples: multiples.iter().map(|&(_, multiple)| multiple).collect(),
    });
    let finding = build_expansion_finding(context, expansion, detail, insns.iter().map(build_site));
    Some(Finding { replay: Some(Replay::Operation { check: Box::new(check), carry: None }), ..finding })
}

/// A `mult` by a power of two is RTL's canonical form of a shift inside an address computation.
fn needs_multiply_instruction(expr: &Expr) -> bool {
    let is_shift = expr.operands.get(1).and_then(Expr::as_int).is_some_and(|scale| scale.count_ones() == 1);
    expr.code == Code::Mult && !is_shift
}

/// Returns each insn's item ID and the multiple of the operand that it computes, which is its result for the input 1.
fn compute_multiples(dump: &FunctionDump, expansion: &Expansion) -> Option<Vec<(usize, i128)>> {
    let (slice, ty) = (&expansion.slice, IntType::signed(expansion.operation.ty.bits));
    let list_observed = |_, insn| if Insn::is_copy(insn) { Vec::new() } else { list_observable_writes(insn) };
    let insns = SliceEvaluator::with_observer(slice, dump, list_observed).trace_insns(&[1]).ok()?;
    Some(
        insns
            .iter()
            .filter_map(|insn| Some((insn.item_id, ty.extend(insn.iter_low_bits(ty.bits).next()?.1))))
            .collect(),
    )
}
