//! Recognizes the insns of a multiword comparison, and those of a test of a remainder that is not computed.
//!
//! They have no `REG_EQUAL` note, and their result is a flag or a branch. So each range of insns that ends in one of
//! the statement's is examined, from the shortest.

use itertools::Itertools;

use super::branch_targets::BranchResolver;
use super::candidate::{Candidate, CandidateBasis};
use super::exclusive::ExclusiveMatcher;
use super::expansion::ExpansionForm;
use super::gimple_operation::GimpleOperation;
use super::scope::{Scope, StatementScopes};
use crate::arith::BinaryOp;
use crate::findings::verify::{InsnSlice, IntegerOperation, RemainderTest};
use crate::syntax::ItemSubkind;
use crate::syntax::rtl::{Code, Expr, InsnKind, Mode};
use crate::syntax::tree::{Node, NodeKind};

/// A double-word product with constants that take two insns each, and the comparison of its words, is shorter.
const MAX_CONDITION_INSNS: usize = 96;

pub struct ConditionMatcher<'a, 'dump> {
    pub branches: BranchResolver<'a, 'dump>,
    pub scopes: &'a StatementScopes,
    pub exclusive: &'a ExclusiveMatcher<'a, 'dump>,
}

/// What the insns must compute.
struct Condition<'a> {
    statement: &'a GimpleOperation,
    /// The statement that has the comparison: `statement`, or the user of its remainder.
    test_id: usize,
    operation: IntegerOperation,
    /// The SSA names or variables that are its inputs.
    operands: Vec<&'a Node>,
}

impl ConditionMatcher<'_, '_> {
    pub fn match_statement(
        &self,
        statement: &GimpleOperation,
        is_available: impl Fn(usize) -> bool,
    ) -> Option<Candidate> {
        let (condition, sequence) = (self.parse_condition(statement)?, self.branches.sequence);
        let is_usable = |&index: &usize| is_available(index) && sequence.insns[index].kind != InsnKind::CallInsn;
        let iter_starts = |end: usize| (0..=end).rev().take(MAX_CONDITION_INSNS).take_while(is_usable);
        let ends = [Scope::Statement, Scope::Adjacent].map(|scope| self.scopes.list_insns(condition.test_id, scope));
        let ranges =
            ends.into_iter().flatten().unique().flat_map(|end| iter_starts(end).map(move |start| (start, end)));
        let mut candidates = ranges.filter_map(|(start, end)| self.build_candidate(&condition, start, end));
        candidates.find_map(|candidate| self.find_correct_variant(&condition, candidate, true)).or_else(|| {
            let candidate =
                self.match_by_location(&condition).filter(|it| it.range.clone().all(|it| is_usable(&it)))?;
            // The names of pseudos are only hints, and the attribution of insns may be inferred.
            let is_explained = || self.find_correct_variant(&condition, candidate.clone(), false).is_some();
            (self.has_reliable_operands(&condition) || !is_explained()).then_some(candidate)
        })
    }

    fn parse_condition<'a>(&'a self, statement: &'a GimpleOperation) -> Option<Condition<'a>> {
        let (gimple, item_id) = (self.branches.gimple, statement.item.item_id);
        let find_binary = |item_id| {
            gimple.dump().get_statement(item_id)?.iter_nodes().find(|node| matches!(node.kind, NodeKind::Binary(_)))
        };
        let operands = find_binary(item_id)?.operands.iter().filter(|it| it.as_integer().is_none()).collect();
        let operation = statement.to_operation(statement.ty?);
        if !operation.is_division() {
            return Some(Condition { statement, test_id: item_id, operation, operands });
        }
        statement.right_constant().filter(|_| statement.is_only_compared && !statement.is_strength_reduced)?;
        let test_id = gimple.iter_ssa_uses(gimple.find_ssa_result(item_id)?).exactly_one().ok()?;
        let comparison = find_binary(test_id)?;
        let remainder = operation.ty.truncate(comparison.operands.get(1)?.as_integer()?);
        let test = RemainderTest { remainder, is_equality: comparison.kind == NodeKind::Binary(BinaryOp::Eq) };
        Some(Condition { statement, test_id, operation: IntegerOperation { test: Some(test), ..operation }, operands })
    }

    /// `None` unless the insns from `start` to `end` have the operands and the kind of result that `condition` has.
    fn build_candidate(&self, condition: &Condition, start: usize, end: usize) -> Option<Candidate> {
        let BranchResolver { gimple, sequence, .. } = self.branches;
        let (last, operation) = (sequence.insns[end], condition.operation);
        let is_branch = gimple.dump().items[condition.test_id].subkind == ItemSubkind::If;
        let output = match is_branch {
            true => (last.kind == InsnKind::JumpInsn).then(|| Expr::new(Code::Pc, Mode::Void, []))?,
            false => self.find_output(operation, end)?,
        };
        let range = start..=if is_branch { end } else { sequence.find_join(end).unwrap_or(end) };
        let mut members = range.clone().collect_vec();
        let inputs =
            sequence.insns[start].kind.is_executable().then(|| self.exclusive.find_inputs(&members, operation));
        let mut inputs = inputs.flatten().filter(|inputs| inputs.len() == condition.operands.len())?;
        if self.find_operand_order(condition, &inputs) == Some(false) {
            inputs.reverse();
        }
        // The default result is loaded before the operands are computed.
        let default = (!is_branch).then(|| sequence.find_last_writer(&output, start)).flatten();
        members.splice(..0, default.filter(|&writer| sequence.insns[writer].iter_reads().next().is_none()));
        let exits = if is_branch { Some(self.branches.find_exits(condition.test_id, &range)?) } else { None };
        let slice = InsnSlice { exits, ..sequence.build_slice(members, inputs, &output) };
        Some(Candidate { operation, form: ExpansionForm::MultipleInsns, range, slice, basis: CandidateBasis::Behavior })
    }

    /// The pseudo that the insn `index` writes, if it can hold the result of `operation`.
    fn find_output(&self, operation: IntegerOperation, index: usize) -> Option<Expr> {
        let sequence = self.branches.sequence;
        let written = sequence.insns[index].iter_writes().next()?;
        let output = if operation.is_predicate() { written } else { written.strip_subregs() };
        let bits = output.mode.int_bits()?;
        (sequence.layout.is_wide(bits) != operation.is_predicate()).then(|| output.clone())
    }

    /// Whether `inputs` are in the order of the operands, if the names of their pseudos show it.
    fn find_operand_order(&self, condition: &Condition, inputs: &[Expr]) -> Option<bool> {
        let has_name = |(input, operand): (&Expr, &&Node)| {
            let variable = operand.as_name().map(|name| self.branches.gimple.symbols().strip_version(name));
            variable.is_some() && input.get_variable().map(|(name, _)| name) == variable
        };
        let is_in_order = inputs.iter().zip(&condition.operands).any(has_name);
        (is_in_order != inputs.iter().rev().zip(&condition.operands).any(has_name)).then_some(is_in_order)
    }

    /// Tries each reading of `candidate` that the dumps leave open or, without `trusts_hints`, every reading.
    fn find_correct_variant(
        &self,
        condition: &Condition,
        candidate: Candidate,
        trusts_hints: bool,
    ) -> Option<Candidate> {
        let mut variants = vec![candidate.clone()];
        let mut add_variants = |change: fn(&mut Candidate)| {
            variants.extend(variants.clone().into_iter().update(change));
        };
        let InsnSlice { inputs, exits, .. } = &candidate.slice;
        if inputs.len() == 2 && !(trusts_hints && self.find_operand_order(condition, inputs).is_some()) {
            add_variants(|it| it.slice.inputs.reverse());
        }
        if exits.as_ref().is_some_and(|exits| !(trusts_hints && exits.are_arms_known)) {
            add_variants(|it| it.slice.exits.iter_mut().for_each(|exits| exits.swap_arms()));
        }
        if candidate.operation.test.is_some() && candidate.operation.ty.signed {
            add_variants(|it| it.operation.is_non_negative = true);
        }
        variants.into_iter().find(|variant| variant.is_plausible(self.branches.sequence))
    }

    /// Returns all the insns at the location of the comparison, if they can belong to nothing else.
    fn match_by_location(&self, condition: &Condition) -> Option<Candidate> {
        let BranchResolver { gimple, sequence, .. } = self.branches;
        // GCC tests fewer bits of an operand whose other bits it knows.
        let is_opaque = |operand: &&Node| {
            let definition = operand.as_name().and_then(|name| gimple.symbols().find_definition(name));
            definition.is_none_or(|item_id| self.exclusive.is_load_or_call(item_id))
        };
        let remainder = condition.operation.test.map(|_| condition.statement.item.item_id);
        let companions = remainder.into_iter().chain(self.find_result_cast(condition.test_id)).collect_vec();
        if !self.exclusive.has_own_location(condition.test_id, &companions) || !condition.operands.iter().all(is_opaque)
        {
            return None;
        }
        let indices = sequence.list_insns_at(&gimple.get_location(condition.test_id)?);
        let run = Some(sequence.get_run(*indices.first()?)).filter(|run| run.len() == indices.len())?;
        let computes = |expr: &Expr| !expr.is_lvalue() && expr.code != Code::LabelRef;
        let end = run.clone().rfind(|&index| sequence.insns[index].iter_source_expressions().any(computes))?;
        let candidate = match remainder {
            None => self.build_candidate(condition, run.start, end)?,
            // The product has an arbitrary location. It starts where the dividend's pseudo is read.
            Some(item_id) => {
                let [dividend, result] = [condition.operands.first()?.as_name()?, gimple.find_ssa_result(item_id)?]
                    .map(|name| gimple.symbols().strip_version(name));
                let starts = (0..=run.start).rev().take(MAX_CONDITION_INSNS).filter(|_| dividend != result);
                let mut candidates = starts.filter_map(|start| self.build_candidate(condition, start, end));
                candidates.find(|it| it.slice.inputs[0].get_variable() == Some((dividend, 0)))?
            }
        };
        // One word of a cast's result is not the value of the comparison.
        (candidate.slice.output.code != Code::Subreg)
            .then_some(Candidate { basis: CandidateBasis::Location, ..candidate })
    }

    /// The statement that converts the `_Bool` result of the comparison `test_id`, if that is its only use.
    fn find_result_cast(&self, test_id: usize) -> Option<usize> {
        let gimple = self.branches.gimple;
        let user = gimple.iter_ssa_uses(gimple.find_ssa_result(test_id)?).exactly_one().ok()?;
        matches!(gimple.dump().get_statement(user)?.as_assignment()?.1.kind, NodeKind::Cast(_)).then_some(user)
    }

    /// Whether the operands are parameters, whose pseudos have their names, and the branch is recorded.
    fn has_reliable_operands(&self, condition: &Condition) -> bool {
        let symbols = self.branches.gimple.symbols();
        let is_parameter = |operand: &&Node| operand.as_name().is_some_and(|name| symbols.is_default_definition(name));
        condition.operands.iter().all(is_parameter) && self.scopes.is_recorded(condition.test_id)
    }
}
