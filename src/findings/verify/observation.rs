//! Runs a slice on given inputs, and shows its intermediate values.

use itertools::Itertools;

use super::lowering::{Probe, lower_slice};
use super::slice::InsnSlice;
use crate::arith::IntType;
use crate::findings::facts::EvaluationError;
use crate::lir::Value;
use crate::lir::terms::{FunctionTerms, Term, TermGraph, TermId, translate_function};
use crate::syntax::FunctionDump;
use crate::syntax::rtl::{Expr, Insn};

pub struct SliceEvaluator<'a> {
    graph: TermGraph,
    terms: FunctionTerms,
    probes: Vec<Probe<'a>>,
}

pub struct ExecutedInsn<'a> {
    pub item_id: usize,
    /// The observed expressions, with their values after the insn.
    pub values: Vec<(&'a Expr, Value)>,
}

impl<'a> SliceEvaluator<'a> {
    /// Observes nothing but the result.
    pub fn new(slice: &InsnSlice, dump: &FunctionDump) -> SliceEvaluator<'a> {
        SliceEvaluator::with_probes(slice, dump, Vec::new())
    }

    /// `list_observed` receives each insn with its item ID, and returns the expressions to evaluate after it.
    pub fn with_observer(
        slice: &InsnSlice,
        dump: &'a FunctionDump,
        list_observed: impl Fn(usize, &'a Insn) -> Vec<&'a Expr>,
    ) -> SliceEvaluator<'a> {
        let probes = slice.iter_insns(dump).flat_map(|(item, insn)| {
            let observed = list_observed(item.item_id, insn).into_iter().map(Some);
            [None].into_iter().chain(observed).map(move |expr| Probe { item_id: item.item_id, expr })
        });
        SliceEvaluator::with_probes(slice, dump, probes.collect())
    }

    fn with_probes(slice: &InsnSlice, dump: &FunctionDump, probes: Vec<Probe<'a>>) -> SliceEvaluator<'a> {
        let mut graph = TermGraph::default();
        let arguments = add_arguments(&mut graph, slice, slice.iter_input_widths().map(IntType::unsigned));
        let function = lower_slice(slice, dump, &probes);
        let terms = translate_function(&mut graph, &function, &arguments, slice.layout.big_endian);
        SliceEvaluator { graph, terms, probes }
    }

    /// Each of `inputs` is truncated to the mode of its lvalue.
    pub fn compute_result(&self, inputs: &[u128]) -> Result<Value, EvaluationError> {
        let values = self.graph.evaluate_terms(inputs, None);
        Ok(values[find_result(&self.terms, &values)?.0])
    }

    pub fn trace_insns(&self, inputs: &[u128]) -> Result<Vec<ExecutedInsn<'a>>, EvaluationError> {
        let (values, mut insns) = (self.graph.evaluate_terms(inputs, None), Vec::new());
        find_result(&self.terms, &values)?;
        for trace in self.terms.traces.iter().filter(|trace| values[trace.condition.0].to_defined() == Some(1)) {
            let (index, term) = trace.subject;
            let Probe { item_id, expr } = self.probes[index as usize];
            match expr.zip(insns.last_mut()) {
                Some((expr, ExecutedInsn { values: observed, .. })) => observed.push((expr, values[term.0])),
                None => insns.push(ExecutedInsn { item_id, values: Vec::new() }),
            }
        }
        Ok(insns)
    }
}

impl<'a> ExecutedInsn<'a> {
    /// Yields the observed expressions that have at least `bits` low bits, all defined, with those bits.
    pub fn iter_low_bits(&self, bits: u32) -> impl Iterator<Item = (&'a Expr, u128)> {
        self.values.iter().filter(move |(_, value)| value.width >= bits).filter_map(move |&(expr, value)| {
            Some((expr, Value::new_partial(value.bits, value.undefined, bits).to_defined()?))
        })
    }
}

/// The integers that `insn` writes and that can be read back without a side effect.
pub fn list_observable_writes(insn: &Insn) -> Vec<&Expr> {
    insn.iter_writes().filter(|it| it.mode.int_bits().is_some() && !it.walk().any(Expr::is_auto_increment)).collect()
}

/// Adds an input of each of `types`, and extends it to the mode of the slice's lvalue.
pub fn add_arguments(
    graph: &mut TermGraph,
    slice: &InsnSlice,
    types: impl IntoIterator<Item = IntType>,
) -> Vec<TermId> {
    let add_argument = |(index, (ty, width)): (usize, (IntType, u32))| {
        let input = graph.add_term(Term::Input(index), ty.bits);
        graph.resize(input, width, ty.signed)
    };
    types.into_iter().zip(slice.iter_input_widths()).enumerate().map(add_argument).collect_vec()
}

/// Fails if the path that `values` select may reach an operation that has no term.
pub fn find_result(terms: &FunctionTerms, values: &[Value]) -> Result<TermId, EvaluationError> {
    let reached = terms.unsupported.iter().find(|it| values[it.condition.0].to_defined() != Some(0));
    match (reached, terms.result) {
        (None, Some(result)) => Ok(result),
        _ => Err(EvaluationError::Unsupported(reached.map_or("the sequence".into(), |it| it.subject.clone()))),
    }
}
