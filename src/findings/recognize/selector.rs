//! Selects, among the insns in a statement's scope, the candidate sequence that implements its operation.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::ops::RangeInclusive;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use strum::VariantArray;

use super::branch_targets::BranchResolver;
use super::candidate::{Candidate, CandidateBasis};
use super::compatibility::{Strictness, match_operation};
use super::condition::ConditionMatcher;
use super::exclusive::ExclusiveMatcher;
use super::expansion::{Expansion, ExpansionForm};
use super::explicit::find_explicit_candidates;
use super::gimple_operation::GimpleOperation;
use super::insn_sequence::InsnSequence;
use super::multiword::find_multiword_candidates;
use super::scope::{Scope, StatementScopes};
use super::search;
use crate::arith::BinaryOp;
use crate::correlate::Links;
use crate::findings::context::DetectorContext;
use crate::findings::facts::OperatorClass;

/// The order of selection. The sequence of one stage can contain operations of the later stages.
#[derive(Clone, Copy, PartialEq, strum::VariantArray)]
enum Stage {
    Division,
    Multiplication,
    Multiword,
}

impl Stage {
    fn from_class(class: Option<OperatorClass>) -> Stage {
        match class {
            Some(OperatorClass::Div | OperatorClass::Mod) => Stage::Division,
            Some(OperatorClass::Mult) => Stage::Multiplication,
            _ => Stage::Multiword,
        }
    }
}

/// Every selection under which the insns are correct precedes any under which they are not.
const ROUNDS: [(Strictness, Scope); 8] = [
    (Strictness::SameWidth, Scope::Statement),
    (Strictness::SameWidth, Scope::Adjacent),
    (Strictness::Equivalent, Scope::Statement),
    (Strictness::Equivalent, Scope::Adjacent),
    (Strictness::Equivalent, Scope::Tree),
    (Strictness::Structural, Scope::Statement),
    (Strictness::Structural, Scope::Adjacent),
    (Strictness::Structural, Scope::Tree),
];

/// Returns the expansions, and the statements that have none. `statements` is `None` if GIMPLE was not dumped.
pub fn select_expansions(
    context: &DetectorContext,
    sequence: &InsnSequence,
    statements: Option<&[GimpleOperation]>,
) -> (Vec<Expansion>, Vec<GimpleOperation>) {
    let mut candidates = find_explicit_candidates(sequence);
    candidates.extend(find_multiword_candidates(sequence));
    candidates.sort_by_key(|candidate| *candidate.range.end());
    let gimple = context.links.get_boundary_passes().last_gimple.and_then(|pass| context.get_body(pass));
    let mut selector = ExpansionSelector {
        links: context.links,
        sequence,
        exclusive: gimple.map(|body| ExclusiveMatcher::new(body, sequence)),
        scopes: OnceCell::new(),
        owners: vec![None; sequence.insns.len()],
        expansions: Vec::new(),
    };
    let mut unmatched = Vec::new();
    for &stage in Stage::VARIANTS {
        let candidates =
            candidates.iter().filter(|it| Stage::from_class(it.operation.classify()) == stage).collect_vec();
        let statements_of_stage =
            statements.into_iter().flatten().filter(|it| Stage::from_class(it.classify()) == stage);
        let mut pending = statements_of_stage.collect_vec();
        for (strictness, scope) in ROUNDS {
            pending.retain(|statement| selector.select_in_scope(statement, &candidates, scope, strictness).is_none());
            if stage != Stage::Multiword && strictness == Strictness::Equivalent {
                pending.retain(|statement| {
                    statement.right_constant().is_none()
                        || selector.select_by_behavior(statement, selector.list_insns(statement, scope)).is_none()
                });
            }
            if (strictness, scope) == (Strictness::Equivalent, Scope::Tree) {
                selector.select_outside_scope(&mut pending, &candidates, stage);
                pending.retain(|statement| selector.select_by_location(statement).is_none());
            }
        }
        pending.retain(|statement| stage != Stage::Division || selector.select_whole_run(statement).is_none());
        for candidate in candidates.into_iter().sorted_by_key(|candidate| Reverse(candidate.len())) {
            selector.select_without_statement(candidate, statements.is_some());
        }
        unmatched
            .extend(pending.into_iter().filter(|statement| selector.select_condition(statement).is_none()).cloned());
    }
    selector.expansions.sort_by_key(|expansion| *expansion.range.end());
    unmatched.sort_by_key(|statement| statement.item);
    (selector.expansions, unmatched)
}

struct ExpansionSelector<'a, 'dump> {
    links: &'a Links,
    sequence: &'a InsnSequence<'dump>,
    /// `None` if GIMPLE was not dumped.
    exclusive: Option<ExclusiveMatcher<'a, 'dump>>,
    scopes: OnceCell<Option<StatementScopes>>,
    /// For each insn, the index of the expansion whose range has it.
    owners: Vec<Option<usize>>,
    expansions: Vec<Expansion>,
}

impl ExpansionSelector<'_, '_> {
    fn get_scopes(&self) -> Option<&StatementScopes> {
        self.scopes.get_or_init(|| Some(StatementScopes::new(self.links.get_expansion_map()?, self.sequence))).as_ref()
    }

    fn list_insns(&self, statement: &GimpleOperation, scope: Scope) -> Vec<usize> {
        let Some(scopes) = self.get_scopes() else { return Vec::new() };
        let mut insns = scopes.list_insns(statement.expanded_item_id, scope);
        // A shift or a mask is too common to identify by its behavior alone.
        let needs_location = statement.is_strength_reduced
            || (scope != Scope::Statement && scopes.is_recorded(statement.expanded_item_id));
        if needs_location && let Some(location) = &statement.location {
            insns.retain(|&index| self.sequence.get_location(index) == Some(location));
        }
        insns
    }

    fn select_in_scope(
        &mut self,
        statement: &GimpleOperation,
        candidates: &[&Candidate],
        scope: Scope,
        strictness: Strictness,
    ) -> Option<()> {
        // Without candidates, the expansion map need not be built.
        candidates.first()?;
        let is_recorded = scope == Scope::Statement && self.get_scopes()?.is_recorded(statement.expanded_item_id);
        self.select_candidate(statement, candidates, self.list_insns(statement, scope), strictness, is_recorded)
    }

    /// Recovers from a wrong attribution. A statement in `pending` is searched among all insns at its location. Without
    /// a location, a division or multiplication is searched in the whole function, since its constant identifies it.
    fn select_outside_scope(&mut self, pending: &mut Vec<&GimpleOperation>, candidates: &[&Candidate], stage: Stage) {
        let mut failed_searches = FxHashSet::default();
        pending.retain(|&statement| {
            let key =
                (&statement.location, statement.op, statement.ty, statement.constants, statement.is_only_compared);
            let has_constant = stage != Stage::Multiword && statement.right_constant().is_some();
            let insns = match &statement.location {
                _ if (candidates.is_empty() && !has_constant) || failed_searches.contains(&key) => return true,
                Some(location) => self.sequence.list_insns_at(location),
                None if has_constant && !statement.is_strength_reduced => (0..self.sequence.insns.len()).collect(),
                None => return true,
            };
            let is_selected = self
                .select_candidate(statement, candidates, insns.iter().copied(), Strictness::Equivalent, false)
                .is_some()
                || (has_constant && self.select_by_behavior(statement, insns).is_some());
            failed_searches.extend((!is_selected).then_some(key));
            !is_selected
        });
    }

    /// Selects the longest compatible candidate that ends in one of `insns`. `candidates` is sorted by last insn.
    fn select_candidate(
        &mut self,
        statement: &GimpleOperation,
        candidates: &[&Candidate],
        insns: impl IntoIterator<Item = usize>,
        strictness: Strictness,
        is_recorded: bool,
    ) -> Option<()> {
        let iter_ending_at = |index: usize| {
            let first = candidates.partition_point(|candidate| *candidate.range.end() < index);
            candidates[first..].iter().take_while(move |candidate| *candidate.range.end() == index)
        };
        let mut available = (insns.into_iter().flat_map(iter_ending_at))
            .filter(|it| it.operation.classify() == statement.classify())
            .filter(|it| self.is_available(it.range.clone(), statement.is_divmod_part()))
            .sorted_by_key(|it| Reverse(it.len()));
        let (candidate, operation) = available.find_map(|&candidate| {
            Some((candidate, match_operation(self.sequence, statement, candidate, strictness, is_recorded)?))
        })?;
        self.add_expansion(Some(statement), Candidate { operation, ..candidate.clone() });
        Some(())
    }

    /// Selects a sequence that starts at one of `insns` and has no note, but computes the statement's operation.
    fn select_by_behavior(
        &mut self,
        statement: &GimpleOperation,
        insns: impl IntoIterator<Item = usize>,
    ) -> Option<()> {
        let is_available = |index: usize| self.is_available(index..=index, statement.is_divmod_part());
        let starts = insns.into_iter().filter(|&index| is_available(index)).collect_vec();
        let inverse = starts.iter().find_map(|&index| search::match_inverse_multiply(self.sequence, statement, index));
        let candidate = match inverse {
            Some(product) => match self.match_condition(statement) {
                Some(test) => Candidate { basis: product.basis, ..test },
                None => product,
            },
            None => search::find_by_behavior(self.sequence, statement, &starts, is_available)?,
        };
        self.add_expansion(Some(statement), candidate);
        Some(())
    }

    /// Selects the insns that have the statement's location to themselves, whatever they compute.
    fn select_by_location(&mut self, statement: &GimpleOperation) -> Option<()> {
        let candidate = self.exclusive.as_ref()?.match_statement(statement)?;
        candidate
            .range
            .clone()
            .all(|index| self.may_be_step(index))
            .then(|| self.add_expansion(Some(statement), candidate))
    }

    fn select_condition(&mut self, statement: &GimpleOperation) -> Option<()> {
        let is_condition = statement.is_only_compared || statement.classify() == Some(OperatorClass::Compare);
        let candidate = is_condition.then(|| self.match_condition(statement))??;
        self.add_expansion(Some(statement), candidate);
        Some(())
    }

    fn match_condition(&self, statement: &GimpleOperation) -> Option<Candidate> {
        let (exclusive, map) = (self.exclusive.as_ref()?, self.links.get_expansion_map()?);
        let branches = BranchResolver { gimple: exclusive.gimple, sequence: self.sequence, map: &map };
        let matcher = ConditionMatcher { branches, scopes: self.get_scopes()?, exclusive };
        matcher.match_statement(statement, |index| self.may_be_step(index))
    }

    /// Whether the insn `index` is available to a sequence, one step of which may look like an operation of its own.
    fn may_be_step(&self, index: usize) -> bool {
        let owner = self.owners[index].map(|owner| &self.expansions[owner]);
        owner.is_none_or(|it| it.statement.is_none() && it.form == ExpansionForm::SingleInsn)
    }

    /// Selects the only run of insns that a division can have, even though it fails the equivalence check.
    fn select_whole_run(&mut self, statement: &GimpleOperation) -> Option<()> {
        statement.right_constant().filter(|_| statement.ty.is_some() && !statement.is_only_compared)?;
        let (sequence, scopes) = (self.sequence, self.get_scopes()?);
        let is_recorded = statement.location.is_some() && scopes.is_recorded(statement.expanded_item_id);
        let runs = scopes.list_insns(statement.expanded_item_id, Scope::Statement).into_iter();
        let runs = runs.map(|index| sequence.get_run(index)).dedup().filter(|run| {
            self.is_available(run.start..=run.end - 1, false)
                && (is_recorded || search::has_division_constant(sequence, statement, run.clone()))
        });
        let candidate = search::match_whole_run(sequence, statement, runs.exactly_one().ok()?)?;
        self.add_expansion(Some(statement), candidate);
        Some(())
    }

    /// Keeps a candidate that no statement selected, if the RTL alone identifies it.
    fn select_without_statement(&mut self, candidate: &Candidate, has_gimple: bool) {
        let is_identified = || match candidate.basis {
            CandidateBasis::Explicit => {
                let is_wide = self.sequence.layout.is_wide(candidate.operation.ty.bits);
                !has_gimple || is_wide || candidate.operation.op == BinaryOp::Mult
            }
            CandidateBasis::Extended | CandidateBasis::Behavior => !has_gimple && candidate.is_plausible(self.sequence),
            _ => false,
        };
        if self.is_available(candidate.range.clone(), false) && is_identified() {
            self.add_expansion(None, candidate.clone());
        }
    }

    /// The quotient and the remainder of one `.DIVMOD` share their insns. All other expansions are disjoint.
    fn is_available(&self, range: RangeInclusive<usize>, is_divmod_part: bool) -> bool {
        let is_shared = |&owner: &usize| {
            is_divmod_part && self.expansions[owner].statement.as_ref().is_some_and(|it| it.is_divmod_part())
        };
        self.owners[range].iter().flatten().all(is_shared)
    }

    fn add_expansion(&mut self, statement: Option<&GimpleOperation>, candidate: Candidate) {
        let candidate = search::include_operand_extension(self.sequence, &candidate)
            .filter(|it| self.is_available(it.range.clone(), statement.is_some_and(GimpleOperation::is_divmod_part)))
            .unwrap_or(candidate);
        let Candidate { operation, form, range, slice, basis } = candidate;
        self.owners[range.clone()].fill(Some(self.expansions.len()));
        let insn_location = self.sequence.get_location(*range.end());
        let statement_location = statement.and_then(|statement| statement.location.as_ref());
        self.expansions.push(Expansion {
            statement: statement.cloned(),
            operation,
            form,
            range,
            slice,
            inverse: if let CandidateBasis::Inverse(inverse) = basis { Some(inverse) } else { None },
            location: statement_location.or(insn_location).cloned(),
            is_recorded: match statement {
                Some(_) => statement_location.is_some() && statement_location == insn_location,
                None => basis == CandidateBasis::Explicit,
            },
        });
    }
}
