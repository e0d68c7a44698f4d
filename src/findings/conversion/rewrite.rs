//! Determines what one GIMPLE pass did with a cast, from the statements that replace it and its users.

use itertools::Itertools;

use super::cast::{CastSignature, CastTypeResolver, StatementRole, classify_statement};
use super::data_flow::{DataFlowChange, Replacement, Traversal};
use crate::findings::facts::CastRewriteKind;
use crate::findings::pass_role::PassRole;
use crate::findings::transitions::GimpleTransition;
use crate::ir::{Body, TypeScope};

pub struct Rewrite<'t> {
    pub kind: CastRewriteKind,
    /// The SSA names whose definitions perform the conversion after the pass.
    pub successors: Vec<&'t str>,
    /// The statements after the pass that show the change.
    pub item_ids: Vec<usize>,
}

/// A conversion whose statement the pass changed or made dead.
struct ChangedCast<'t> {
    /// Its statement before the pass.
    definition: usize,
    signature: CastSignature,
    /// Its operand, then the names that the operand was copied or converted from.
    sources: Vec<&'t str>,
}

impl ChangedCast<'_> {
    /// Empty if the operand is not an SSA name.
    fn get_operand(&self) -> &[&str] {
        &self.sources[..self.sources.len().min(1)]
    }
}

pub struct RewriteSearch<'t> {
    transition: &'t GimpleTransition,
    before: &'t Body,
    after: &'t Body,
    types: TypeScope<'t>,
    resolver: &'t CastTypeResolver,
    flow: &'t DataFlowChange<'t>,
}

impl<'t> RewriteSearch<'t> {
    pub fn new(
        transition: &'t GimpleTransition,
        flow: &'t DataFlowChange<'t>,
        resolver: &'t CastTypeResolver,
    ) -> RewriteSearch<'t> {
        let (before, after) = (&transition.before, &transition.after);
        RewriteSearch { transition, before, after, types: after.types(), resolver, flow }
    }

    /// `definition` is the statement before the pass that performs a conversion of `signature`.
    pub fn find_rewrite(&self, definition: usize, signature: CastSignature) -> Rewrite<'t> {
        let cast = ChangedCast { definition, signature, sources: self.flow.list_sources(definition) };
        let replacements = self.flow.list_replacements(definition, &cast.sources);
        let slice = self.flow.compute_slice(&replacements, &cast.sources, Traversal::Values);
        let successors = slice.iter().filter_map(|&item_id| {
            let is_replacement = replacements.iter().any(|it| it.item_id == item_id);
            Some((item_id, self.classify_successor(item_id, &cast, is_replacement)?))
        });
        let successors = successors.max_set_by_key(|&(item_id, _)| self.reads_any(item_id, &cast.sources));
        if let Some((_, kind)) = successors.first() {
            let item_ids = successors.iter().map(|&(item_id, _)| item_id).collect_vec();
            let successors = item_ids.iter().filter_map(|&item_id| self.after.find_ssa_result(item_id)).collect();
            return Rewrite { kind: kind.clone(), successors, item_ids };
        }
        let find_equal = |slice: &[usize]| self.find_equal_casts(&slice[replacements.len()..], &cast);
        find_equal(&slice).unwrap_or_else(|| match self.classify_removal(&cast, &replacements, &slice) {
            // A load that was reused takes the computation of its address with it.
            CastRewriteKind::Unknown
                if let Some(rewrite) =
                    find_equal(&self.flow.compute_slice(&replacements, &cast.sources, Traversal::Addresses)) =>
            {
                rewrite
            }
            kind => Rewrite { kind, successors: Vec::new(), item_ids: slice[..replacements.len()].to_vec() },
        })
    }

    /// Says how the statement `item_id` took over `cast`, if it did.
    fn classify_successor(&self, item_id: usize, cast: &ChangedCast, is_replacement: bool) -> Option<CastRewriteKind> {
        let role = classify_statement(self.after, item_id)?;
        let is_own = self.flow.find_original(item_id) == Some(cast.definition);
        let is_adjacent = is_own || self.reads_any(item_id, &cast.sources);
        let find_signature = || self.resolver.find_signature(self.after, &self.types, item_id);
        let is_merged = match role {
            _ if self.has_kept_role(item_id) && !is_replacement => false,
            StatementRole::Cast if self.has_kept_role(item_id) => cast.signature.has_same_direction(find_signature()?),
            StatementRole::Cast => {
                let is_moved =
                    cast.signature.may_become(find_signature()?) && self.may_convert_same_value(item_id, cast);
                return is_moved.then_some(CastRewriteKind::Moved);
            }
            StatementRole::LowMask(bits) => Some(bits) == cast.signature.get_narrower_bits(),
            StatementRole::Widening => cast.signature.may_extend(),
        };
        (is_merged && is_adjacent).then_some(CastRewriteKind::Merged)
    }

    /// Whether the operand of the new cast `item_id` is computed from that of `cast`, or may stand for it.
    fn may_convert_same_value(&self, item_id: usize, cast: &ChangedCast) -> bool {
        let slice =
            self.flow.compute_slice(&[Replacement { item_id, original_id: None }], &cast.sources, Traversal::Values);
        let reads = |names: &[&str]| slice.iter().any(|&item_id| self.reads_any(item_id, names));
        if self.has_role(PassRole::SelectsInductionVariables) {
            // The new variable starts from the initial value of the old one.
            let definitions = cast.sources.iter().filter_map(|name| self.before.symbols().find_definition(name));
            return reads(&cast.sources)
                || reads(&definitions.flat_map(|it| self.before.iter_ssa_operands(it)).collect_vec());
        }
        // Partial redundancy elimination converts the value that the operand has in each predecessor.
        reads(&cast.sources) || self.has_role(PassRole::ReplacesCode) || self.is_operand_replaced(cast)
    }

    /// Finds the older casts among `item_ids` that have the result of `cast`.
    fn find_equal_casts(&self, item_ids: &[usize], cast: &ChangedCast) -> Option<Rewrite<'t>> {
        let is_equal = |&item_id: &usize| {
            classify_statement(self.after, item_id) == Some(StatementRole::Cast)
                && self.has_kept_role(item_id)
                && self
                    .resolver
                    .find_signature(self.after, &self.types, item_id)
                    .is_some_and(|it| cast.signature.may_become(it))
                && (self.reads_any(item_id, &cast.sources) || self.is_operand_replaced(cast))
        };
        let item_ids =
            item_ids.iter().copied().filter(is_equal).max_set_by_key(|&it| self.reads_any(it, &cast.sources));
        let location = item_ids.iter().map(|&item_id| self.after.get_location(item_id)).all_equal_value();
        let kind = CastRewriteKind::Redundant(location.ok().flatten());
        (!item_ids.is_empty()).then(|| Rewrite { kind, successors: Vec::new(), item_ids })
    }

    /// Says why no statement of `slice` performs `cast`.
    fn classify_removal(&self, cast: &ChangedCast, replacements: &[Replacement], slice: &[usize]) -> CastRewriteKind {
        use PassRole::*;
        let reads = |names: &[&str]| slice.iter().any(|&item_id| self.reads_any(item_id, names));
        // In other passes, a user that vanishes has been replaced by different code.
        let may_fold_users = [DecidesConditions, DeletesDeadCode, ThreadsJumps].into_iter().any(|it| self.has_role(it));
        match replacements {
            _ if self.has_role(SplitsFunctions) => CastRewriteKind::Outlined,
            _ if self.has_role(SelectsInductionVariables) => CastRewriteKind::InductionVariable,
            _ if self.has_role(ReplacesCode) => CastRewriteKind::Unknown,
            _ if reads(cast.get_operand()) => CastRewriteKind::Bypassed,
            _ if reads(&cast.sources) => CastRewriteKind::Cancelled,
            _ if slice.len() > replacements.len() || !may_fold_users => CastRewriteKind::Unknown,
            [] => CastRewriteKind::Unused,
            _ => CastRewriteKind::Folded,
        }
    }

    fn reads_any(&self, item_id: usize, names: &[&str]) -> bool {
        self.after.iter_ssa_operands(item_id).any(|name| names.contains(&name))
    }

    fn is_operand_replaced(&self, cast: &ChangedCast) -> bool {
        cast.get_operand().iter().all(|name| !self.flow.is_live(name))
    }

    /// Whether the statement `item_id` was the same form of conversion before the pass.
    fn has_kept_role(&self, item_id: usize) -> bool {
        self.flow.find_original(item_id).and_then(|it| classify_statement(self.before, it))
            == classify_statement(self.after, item_id)
    }

    fn has_role(&self, role: PassRole) -> bool {
        self.transition.has_role(role)
    }
}
