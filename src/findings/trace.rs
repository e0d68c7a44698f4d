//! Executes the insns of a finding on given inputs, and records what each insn writes.

use itertools::Itertools;

use super::facts::{CheckResult, EvaluationError};
use super::finding::Finding;
use super::render::render_role;
use super::render::trace::{
    CONVERSION_INSN_ROLE, TraceError, render_conversion_outcome, render_marked_bits, render_sample_outcome,
};
use super::replay::{Replay, choose_conversion_input};
use super::verify::{
    CarryChain, EquivalenceCheck, EquivalenceProblem, InsnSlice, SliceEvaluator, Specification, list_observable_writes,
};
use crate::arith::{BinaryOp, IntType};
use crate::database::{Function, ItemRef};
use crate::syntax::FunctionDump;
use crate::syntax::rtl::{Code, Expr};

#[derive(Clone, Debug)]
pub struct ExecutionTrace {
    /// The operands, each of which the user may replace.
    pub inputs: Vec<TraceValue>,
    pub steps: Vec<TraceStep>,
    /// A sentence with the actual result, and the expected result if they differ.
    pub outcome: String,
}

#[derive(Clone, Debug)]
pub struct TraceStep {
    /// `None` if the step has no insn.
    pub item: Option<ItemRef>,
    pub role: String,
    pub writes: Vec<TraceValue>,
    /// The carry or borrow that the step produces for the high word.
    pub carry_out: Option<bool>,
    /// The carry or borrow that the step consumes from the low word.
    pub carry_in: Option<bool>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TraceValue {
    pub name: String,
    pub ty: IntType,
    pub pattern: u128,
    /// The bits that an extension filled, or that a truncation will discard.
    pub marked_bits: u128,
}

/// Without `inputs`, uses the counterexample or values that exercise a carry or a sign.
pub fn trace_finding(
    function: &Function,
    finding: &Finding,
    inputs: Option<&[u128]>,
) -> Result<ExecutionTrace, TraceError> {
    let get_dump = |slice: &InsnSlice| function.get_dump(slice.pass).ok_or(TraceError::UnreadableDump);
    match finding.replay.as_ref().ok_or(TraceError::NoInsns)? {
        &Replay::Conversion { from, to, ref slice } => {
            let input = inputs.and_then(|inputs| inputs.first().copied());
            let input = input.unwrap_or(choose_conversion_input(from, to)) & from.mask();
            let steps = match slice {
                Some(slice) => {
                    trace_steps(finding, slice, &*get_dump(slice)?, &[from.extend(input) as u128], to, None)?
                }
                None => Vec::new(),
            };
            Ok(trace_conversion(from, to, input, steps))
        }
        Replay::Operation { check, carry } => {
            let dump = get_dump(&check.slice)?;
            let inputs = inputs.filter(|inputs| inputs.len() == check.slice.inputs.len());
            let inputs = inputs.map_or_else(|| choose_example_inputs(finding, check), <[u128]>::to_vec);
            let inputs = check.constrain_inputs(inputs);
            let extended =
                inputs.iter().zip(check.input_types()).map(|(&input, ty)| ty.extend(input) as u128).collect_vec();
            let steps = trace_steps(finding, &check.slice, &dump, &extended, check.result_type(), carry.as_ref())?;
            let outcome = render_sample_outcome(EquivalenceProblem::new(check, &dump).run_sample(&inputs));
            let inputs = itertools::izip!(&check.slice.inputs, check.input_types(), inputs);
            let inputs = inputs.map(|(lvalue, ty, pattern)| build_value(lvalue, ty, pattern)).collect();
            Ok(ExecutionTrace { inputs, steps, outcome })
        }
    }
}

fn choose_example_inputs(finding: &Finding, check: &EquivalenceCheck) -> Vec<u128> {
    if let Some(CheckResult::Refuted { counterexample }) = finding.check() {
        return counterexample.inputs.iter().map(|input| input.pattern).collect();
    }
    let ty = check.result_type();
    let word_mask = IntType::unsigned(check.slice.layout.word_bits).mask();
    let op = match &check.specification {
        Specification::Operation(operation) => Some(operation.op),
        Specification::Expression(expr) if expr.code == Code::Neg => Some(BinaryOp::Minus),
        Specification::Expression(expr) => expr.code.as_binary().map(|(op, _)| op),
    };
    let values = match (op, check.slice.inputs.len()) {
        (Some(BinaryOp::Plus), _) => [word_mask, 1],
        (Some(BinaryOp::Minus), 1) => [1, 1],
        (Some(BinaryOp::Minus), _) => [word_mask.wrapping_add(1), 1],
        (Some(BinaryOp::Div(_) | BinaryOp::Mod(_)), _) => {
            let dividend = 1_234_567_890_123_456_789 % 10u128.pow((ty.mask() >> 1).max(10).ilog10().min(19));
            [if ty.signed { dividend.wrapping_neg() } else { dividend }, 10]
        }
        (Some(BinaryOp::Mult), 1) => [7, 7],
        _ => [0x0123_4567_89ab_cdef, 5],
    };
    values.into_iter().cycle().take(check.slice.inputs.len()).collect()
}

/// A value that is at least as wide as `result_type` has its signedness. A narrower one is a word of a result.
fn trace_steps(
    finding: &Finding,
    slice: &InsnSlice,
    dump: &FunctionDump,
    inputs: &[u128],
    result_type: IntType,
    carry: Option<&CarryChain>,
) -> Result<Vec<TraceStep>, EvaluationError> {
    let evaluator = SliceEvaluator::with_observer(slice, dump, |item_id, insn| {
        list_observable_writes(insn)
            .into_iter()
            .chain(carry.and_then(|carry| carry.get_probe(item_id)))
            .dedup()
            .collect()
    });
    let (mut steps, mut pending_carry) = (Vec::new(), None);
    for insn in evaluator.trace_insns(inputs)? {
        let item = ItemRef { pass: slice.pass, item_id: insn.item_id };
        let role = finding.sites.iter().find(|site| site.item == item).and_then(|site| site.role);
        let carry_out = carry.and_then(|carry| carry.read_bit(&insn));
        pending_carry = carry_out.or(pending_carry);
        let writes = insn.values.iter().filter(|(expr, _)| expr.is_lvalue()).filter_map(|&(lvalue, value)| {
            let ty = IntType { bits: value.width, signed: result_type.signed && value.width >= result_type.bits };
            Some(build_value(lvalue, ty, value.to_defined()?))
        });
        steps.push(TraceStep {
            item: Some(item),
            role: role.map_or_default(render_role),
            writes: writes.collect(),
            carry_out,
            carry_in: pending_carry.filter(|_| carry.is_some_and(|carry| carry.consumer == insn.item_id)),
        });
    }
    Ok(steps)
}

fn build_value(lvalue: &Expr, ty: IntType, pattern: u128) -> TraceValue {
    TraceValue { name: lvalue.format_compact(), ty, pattern: pattern & ty.mask(), marked_bits: 0 }
}

fn trace_conversion(from: IntType, to: IntType, input: u128, mut steps: Vec<TraceStep>) -> ExecutionTrace {
    let pattern = to.truncate(from.extend(input));
    let operand =
        TraceValue { name: "operand".into(), ty: from, pattern: input, marked_bits: from.mask() & !to.mask() };
    let result = TraceValue { name: "result".into(), ty: to, pattern, marked_bits: to.mask() & !from.mask() };
    steps.iter_mut().for_each(|step| step.role = CONVERSION_INSN_ROLE.into());
    let role = render_marked_bits(from, to).into();
    steps.push(TraceStep { item: None, role, writes: vec![result], carry_out: None, carry_in: None });
    ExecutionTrace { inputs: vec![operand], steps, outcome: render_conversion_outcome(from, to, input) }
}
