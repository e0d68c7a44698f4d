//! Compares a function with its counterpart in another build, pass by pass.

use crate::correlate::change::{ComparisonResult, PassComparison};
use crate::database::{Function, PassId, Unit};
use crate::ir::Program;
use crate::session::facade::Session;

#[derive(Clone, Default)]
pub struct BuildComparison {
    pub counterpart: Option<Function>,
    pairs: Vec<PassComparison>,
    /// The first pass of this build at which the two differ.
    pub divergent_pass: Option<PassId>,
    /// Whether `char` is signed in each build, if both are known and they differ.
    pub signed_chars: Option<[bool; 2]>,
}

impl BuildComparison {
    /// `pass` belongs to this build.
    pub fn find_pass_pair(&self, pass: PassId) -> Option<PassComparison> {
        self.pairs.iter().find(|pair| pair.left == pass).copied()
    }

    /// Whether the builds are equal at the last pass that has the function.
    pub fn has_same_final_code(&self) -> bool {
        self.pairs.last().is_some_and(|pair| pair.verdict == ComparisonResult::Same)
    }

    /// Returns `None` if the other build does not have `pass`.
    pub fn differs_at(&self, pass: PassId) -> Option<bool> {
        self.find_pass_pair(pass).map(|pair| pair.verdict != ComparisonResult::Same)
    }
}

/// Finds the pass of `other_unit` that has the name of `pass` and the closest number.
pub fn find_equivalent_pass(unit: &Unit, pass: PassId, other_unit: &Unit) -> Option<PassId> {
    let pass = unit.pass(pass);
    let has_same_name =
        |&id: &PassId| other_unit.pass(id).family == pass.family && other_unit.pass(id).name == pass.name;
    other_unit.pass_ids().filter(has_same_name).min_by_key(|&id| other_unit.pass(id).number.abs_diff(pass.number))
}

impl Session {
    pub fn compare_with_build(
        &self,
        function: &Function,
        other: &Session,
        is_cancelled: &dyn Fn() -> bool,
    ) -> BuildComparison {
        let Some(counterpart) = other.find_counterpart(function, self) else { return BuildComparison::default() };
        let pairs: Vec<_> = Session::compare_passes(function, &counterpart).take_while(|_| !is_cancelled()).collect();
        let divergent_pass = Session::find_divergence_in(pairs.iter().copied()).map(|divergence| divergence.at.left);
        let [left, right] = [function, &counterpart].map(|function| Program::get(function.unit()).target().char_signed);
        let signed_chars = left.zip(right).filter(|(left, right)| left != right).map(Into::into);
        BuildComparison { counterpart: Some(counterpart), pairs, divergent_pass, signed_chars }
    }

    /// Returns the label of the first pass at which `other` differs, or `None` if the builds are equal.
    pub(super) fn describe_divergence(&self, function: &Function, other: &Session) -> Option<String> {
        let Some(counterpart) = other.find_counterpart(function, self) else {
            return Some("only in this build".into());
        };
        Some(function.unit().format_pass_label(Session::find_divergence(function, &counterpart)?.at.left))
    }
}
