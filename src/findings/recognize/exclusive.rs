//! Recognizes a sequence by location and data flow alone, so that it is found whatever it computes.

use std::cell::OnceCell;
use std::collections::HashMap;

use itertools::Itertools;

use super::candidate::{Candidate, CandidateBasis};
use super::expansion::ExpansionForm;
use super::gimple_operation::GimpleOperation;
use super::insn_sequence::InsnSequence;
use super::multiword::{find_completed_value, find_operands};
use super::search::is_arithmetic;
use super::wide::find_wide_operation;
use crate::arith::IntType;
use crate::findings::facts::OperatorClass;
use crate::findings::verify::IntegerOperation;
use crate::ir::Body;
use crate::syntax::ItemKind;
use crate::syntax::rtl::{Expr, InsnKind};
use crate::syntax::tree::NodeKind;
use crate::text::Location;

pub struct ExclusiveMatcher<'a, 'dump> {
    pub gimple: &'a Body,
    sequence: &'a InsnSequence<'dump>,
    /// The number of statements that compute something at each location.
    operation_counts: OnceCell<HashMap<Location, usize>>,
}

impl<'a, 'dump> ExclusiveMatcher<'a, 'dump> {
    pub fn new(gimple: &'a Body, sequence: &'a InsnSequence<'dump>) -> Self {
        ExclusiveMatcher { gimple, sequence, operation_counts: OnceCell::new() }
    }

    /// Returns all the insns at the location of `statement`, if they can belong to nothing else.
    pub fn match_statement(&self, statement: &GimpleOperation) -> Option<Candidate> {
        let (sequence, ty) = (self.sequence, statement.ty?);
        let has_result_in_register = match statement.classify()? {
            OperatorClass::Compare => false,
            // A product may end in an address.
            OperatorClass::Mult => sequence.layout.is_wide(ty.bits),
            OperatorClass::Shift => statement.constants[0].is_none(),
            _ => !statement.is_only_compared && !statement.is_divmod_part(),
        };
        has_result_in_register.then(|| self.has_own_location(statement.item.item_id, &[])).filter(|&is_own| is_own)?;
        let indices = sequence.list_insns_at(statement.location.as_ref()?);
        let run = Some(sequence.get_run(*indices.first()?)).filter(|run| run.len() == indices.len())?;
        let arithmetic = run.clone().filter(|&index| is_arithmetic(sequence.insns[index])).collect_vec();
        let is_opaque = |&index: &usize| {
            let insn = sequence.insns[index];
            insn.kind == InsnKind::CallInsn || find_wide_operation(insn, sequence.layout).is_some()
        };
        if indices.iter().any(is_opaque) {
            return None;
        }
        let (end, output) =
            (*arithmetic.last()?..run.end).find_map(|index| Some((index, self.find_output(index, ty)?)))?;
        let end = sequence.find_join(end).unwrap_or(end);
        let members = sequence.compute_backward_slice(end, &output, |_, _| false)?;
        let inputs = self.find_inputs(&members, statement.to_operation(ty))?;
        let variable_count = statement.constants.iter().filter(|constant| constant.is_none()).count();
        if inputs.len() != variable_count || !members.contains(arithmetic.last()?) {
            return None;
        }
        let candidate = Candidate {
            operation: statement.to_operation(ty),
            form: ExpansionForm::MultipleInsns,
            range: *members.first()?..=end,
            slice: sequence.build_slice(members, inputs, &output),
            basis: CandidateBasis::Location,
        };
        // The order of the operands is unknown. Wrong insns fail in both orders.
        let mut swapped = candidate.clone();
        swapped.slice.inputs.reverse();
        let low_word = IntType::unsigned(sequence.layout.word_bits).mask();
        let mut attempts = [u128::MAX, low_word].into_iter().cartesian_product([&candidate, &swapped]);
        Some(attempts.find(|(mask, it)| it.passes_probes(sequence, *mask)).map_or(&candidate, |(_, it)| it).clone())
    }

    fn find_output(&self, index: usize, ty: IntType) -> Option<Expr> {
        let mut writes = self.sequence.insns[index].iter_writes();
        let output = match self.sequence.layout.is_wide(ty.bits) {
            true => writes.find_map(|word| find_completed_value(self.sequence, index, word)),
            false => writes.exactly_one().ok().cloned(),
        };
        output.filter(|output| output.mode.int_bits() >= Some(ty.bits))
    }

    pub fn find_inputs(&self, members: &[usize], operation: IntegerOperation) -> Option<Vec<Expr>> {
        let (live_in, layout, ty) = (self.sequence.list_live_in(members), self.sequence.layout, operation.ty);
        let inputs = match layout.is_wide(ty.bits) {
            true => find_operands(live_in, layout.word_bits, ty)?,
            false => live_in.into_iter().cloned().collect(),
        };
        // A shift count has its own type.
        let typed_count = if operation.classify() == Some(OperatorClass::Shift) { 1 } else { inputs.len() };
        inputs.iter().take(typed_count).all(|input| input.mode.int_bits() >= Some(ty.bits)).then_some(inputs)
    }

    /// Whether no other operation can have insns at the location of the statement `item_id`, except `companions`.
    pub fn has_own_location(&self, item_id: usize, companions: &[usize]) -> bool {
        let dump = self.gimple.dump();
        let count_operations = || {
            let operations = dump.iter_item_ids(ItemKind::Code).filter(|&id| self.is_operation(id));
            operations.filter_map(|id| dump.get_location(id)).counts()
        };
        let counts = self.operation_counts.get_or_init(count_operations);
        // A statement without insns at a location of its own may have been expanded as part of this one.
        let is_separate = |id: usize| {
            !self.is_operation(id)
                || companions.contains(&id)
                || dump.get_location(id).is_some_and(|location| !self.sequence.list_insns_at(&location).is_empty())
        };
        let sharing_count =
            companions.iter().filter(|&&id| dump.get_location(id) == dump.get_location(item_id)).count();
        let is_code = |&id: &usize| dump.items[id].kind == ItemKind::Code;
        let neighbors = [(0..item_id).rfind(is_code), (item_id + 1..dump.items.len()).find(is_code)];
        let mut operands =
            self.gimple.iter_ssa_operands(item_id).map(|name| self.gimple.symbols().find_definition(name));
        dump.get_location(item_id).is_some_and(|location| counts.get(&location) == Some(&(1 + sharing_count)))
            && operands.all(|definition| definition.is_none_or(is_separate))
            && neighbors.into_iter().flatten().all(|id| !self.is_operation(id) || dump.get_location(id).is_some())
    }

    pub fn is_load_or_call(&self, item_id: usize) -> bool {
        let assignment = self.gimple.dump().get_statement(item_id).and_then(|statement| statement.as_assignment());
        assignment.is_some_and(|(_, value)| match value.kind {
            NodeKind::Call => value.as_internal_call().is_none(),
            _ => !self.is_operation(item_id) && self.gimple.symbols().as_ssa_name(value).is_none(),
        })
    }

    /// Copies, loads and stores compute nothing.
    fn is_operation(&self, item_id: usize) -> bool {
        use NodeKind::{Binary, Call, Cast, Conditional, Other, Unary};
        let Some(statement) = self.gimple.dump().get_statement(item_id) else { return true };
        statement
            .iter_nodes()
            .any(|it| matches!(it.kind, Unary(_) | Binary(_) | Cast(_) | Conditional | Call | Other(_)))
    }
}
