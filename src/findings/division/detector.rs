use itertools::Itertools;

use super::multiplier::find_multiplier;
use super::range::{TopBit, analyze_dividend};
use super::roles::label_insns;
use crate::arith::BinaryOp;
use crate::findings::analyses::SharedAnalyses;
use crate::findings::context::{DetectorContext, EmittedAssembly};
use crate::findings::facts::{CheckResult, Division, DivisionMethod, IntegerValue, ResponsiblePass, UncheckedReason};
use crate::findings::finding::{Finding, FindingDetail, Site};
use crate::findings::recognize::{Expansion, ExpansionForm, InsnSequence, build_expansion_finding};
use crate::findings::replay::Replay;
use crate::findings::verify::{EquivalenceProblem, IntegerOperation, decide_equivalence};
use crate::syntax::rtl::{Code, Expr};
use crate::syntax::tree::NodeKind;
use crate::syntax::{FunctionDump, Level};
use crate::verify::prover::QuotientFormula;

pub fn detect_divisions(analyses: &SharedAnalyses) -> Vec<Finding> {
    let Some(lowering) = analyses.get_lowering() else { return Vec::new() };
    let detect = |expansion| detect_division(analyses.context, &lowering.sequence, expansion);
    lowering.expansions.iter().filter_map(detect).collect()
}

fn detect_division(context: &DetectorContext, sequence: &InsnSequence, expansion: &Expansion) -> Option<Finding> {
    let (operation, ty) = (expansion.operation, expansion.operation.ty);
    let (BinaryOp::Div(rounding) | BinaryOp::Mod(rounding)) = operation.op else { return None };
    let divisor = IntegerValue { ty, pattern: operation.right_constant().filter(|&divisor| divisor != 0)? };
    let EmittedAssembly { instructions, libcall: symbol } = match &expansion.form {
        ExpansionForm::SingleInsn => context.find_emitted_assembly(sequence.get_item(*expansion.range.end())),
        ExpansionForm::MultipleInsns => EmittedAssembly::default(),
        ExpansionForm::Libcall(symbol) => EmittedAssembly { instructions: Vec::new(), libcall: Some(symbol.into()) },
    };
    let insns = &sequence.insns[expansion.range.clone()];
    let expressions = insns.iter().flat_map(|insn| insn.iter_source_expressions()).collect_vec();
    let method = if symbol.is_some() { DivisionMethod::Libcall } else { classify_method(&expressions, divisor) };
    let (expansion, check, formula) = check_in_known_range(context, sequence.dump, expansion, method);
    let expansion = &expansion;
    let multiplier = match method {
        DivisionMethod::Multiply => {
            expansion.inverse.or_else(|| find_multiplier(sequence, expansion, formula.as_ref()))
        }
        _ => None,
    };
    let detail = FindingDetail::Division(Division {
        op: operation.classify()?,
        divisor,
        signed: ty.signed,
        bits: ty.bits,
        method,
        multiplier,
        symbol,
        check,
        rounding,
        formula,
        word_bits: sequence.layout.word_bits,
        has_mask: expressions.iter().any(|it| matches!(it.code, Code::And | Code::ZeroExtend | Code::ZeroExtract)),
        assumes_non_negative: expansion.operation.is_non_negative,
        is_divisibility_test: expansion.is_remainder_test(),
    });
    let sites = label_insns(sequence, expansion, method, multiplier);
    let sites = sites.into_iter().chain(instructions.into_iter().map(Site::from_item));
    let finding = build_expansion_finding(context, expansion, detail, sites);
    let is_executable = method != DivisionMethod::Libcall && !expansion.slice.inputs.is_empty();
    Some(Finding {
        pass: find_reducing_pass(context, expansion).unwrap_or(finding.pass),
        replay: is_executable.then(|| Replay::Operation { check: Box::new(expansion.to_check()), carry: None }),
        ..finding
    })
}

fn classify_method(expressions: &[&Expr], divisor: IntegerValue) -> DivisionMethod {
    let magnitude = divisor.compute_magnitude();
    let has_comparison = expressions.iter().any(|expr| expr.code.is_comparison());
    let is_full_width_division = |expr: &&Expr| {
        matches!(expr.code, Code::Div | Code::Udiv | Code::Mod | Code::Umod)
            && expr.mode.int_bits() >= Some(divisor.ty.bits)
    };
    if expressions.iter().any(is_full_width_division) {
        DivisionMethod::Instruction
    } else if magnitude > divisor.ty.mask() >> 1 && (has_comparison || !magnitude.is_power_of_two()) {
        DivisionMethod::Compare
    } else if magnitude.is_power_of_two() {
        DivisionMethod::Shift
    } else {
        DivisionMethod::Multiply
    }
}

/// Checks `expansion` for the dividends that it can receive, and returns it with that range.
fn check_in_known_range(
    context: &DetectorContext,
    dump: &FunctionDump,
    expansion: &Expansion,
    method: DivisionMethod,
) -> (Expansion, CheckResult, Option<QuotientFormula>) {
    let check_range = |is_non_negative: bool| {
        let operation = IntegerOperation { is_non_negative, ..expansion.operation };
        let expansion = Expansion { operation, ..expansion.clone() };
        let (check, formula) = check_division(dump, &expansion, method);
        (expansion, check, formula)
    };
    let unrestricted = check_range(false);
    let (CheckResult::Refuted { .. }, Some(statement)) = (&unrestricted.1, &expansion.statement) else {
        return unrestricted;
    };
    match analyze_dividend(context, statement) {
        TopBit::Clear => check_range(true),
        // The insns have the form that GCC emits when it knows the range.
        TopBit::Unknown if expansion.operation.is_non_negative => match check_range(true) {
            (expansion, CheckResult::Proved | CheckResult::Tested, formula) => {
                (expansion, UncheckedReason::RangeNotShown.into(), formula)
            }
            restricted => restricted,
        },
        TopBit::Unknown | TopBit::Unconstrained => unrestricted,
    }
}

fn check_division(
    dump: &FunctionDump,
    expansion: &Expansion,
    method: DivisionMethod,
) -> (CheckResult, Option<QuotientFormula>) {
    if method == DivisionMethod::Libcall {
        return (UncheckedReason::Libcall.into(), None);
    }
    if expansion.is_remainder_test() && expansion.operation.test.is_none() {
        return (UncheckedReason::RemainderNotComputed.into(), None);
    }
    decide_equivalence(&EquivalenceProblem::new(&expansion.to_check(), dump))
}

/// The pass that reduced a division by a power of two to a shift or a mask. `None` if `expand` did.
fn find_reducing_pass(context: &DetectorContext, expansion: &Expansion) -> Option<ResponsiblePass> {
    let statement = expansion.statement.as_ref().filter(|statement| statement.is_strength_reduced)?;
    let passes = context.list_passes(Level::Gimple);
    let has_division =
        |&pass: &_| context.has_counterpart(statement.item, pass, |node| node.kind == NodeKind::Binary(statement.op));
    // Code from an inlined function has no counterpart in the early dumps.
    let is_unreduced = |pass: &_| has_division(pass) || !context.has_counterpart(statement.item, *pass, |_| true);
    Some(match passes.partition_point(is_unreduced) {
        0 => ResponsiblePass::FrontEnd,
        index if has_division(&passes[index - 1]) => context.get_responsible_pass(*passes.get(index)?),
        _ => ResponsiblePass::Unknown,
    })
}
