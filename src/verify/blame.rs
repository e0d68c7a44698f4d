//! Narrows a difference between two passes of the whole program to one pass of one function.

use itertools::Itertools;

use super::executor::Executor;
use super::reference::{Agreement, Reference};
use super::snapshot::{Phase, Snapshot, get_own_body};
use super::sweep::PassRun;
use crate::database::{Function, PassId};
use crate::syntax::Level;

#[derive(Clone, Debug)]
pub struct Culprit {
    /// The first pass with the wrong behavior.
    pub pass: PassId,
    pub last_good_pass: PassId,
    /// Whether the fault lies in the IPA passes just before `pass`, which print no code.
    pub is_ipa: bool,
    /// `None` if the change cannot be applied to one function at a time.
    pub function: Option<Function>,
    /// The passes between the two that could not be evaluated.
    pub suspects: Vec<PassId>,
}

struct Bisection<'b> {
    executor: &'b Executor,
    reference: &'b Reference,
    /// The functions that the call uses.
    functions: Vec<Function>,
}

/// `bad` is the first run that differs, and `earlier_runs` are those before it.
pub fn find_culprit(executor: &Executor, reference: &Reference, bad: &PassRun, earlier_runs: &[PassRun]) -> Culprit {
    let (unit, pipeline) = (executor.unit(), &executor.pipeline);
    let last_good_pass =
        earlier_runs.iter().rfind(|run| run.agreement == Agreement::Agrees).map_or(reference.pass, |run| run.pass);
    let list_functions = |runs: &mut dyn Iterator<Item = &PassRun>| {
        let symbols = runs.flat_map(|run| &run.execution.called_symbols).unique();
        symbols.filter_map(|symbol| unit.find_function(symbol)).collect_vec()
    };
    let bisection = Bisection { executor, reference, functions: list_functions(&mut earlier_runs.iter().chain([bad])) };
    let phases = (pipeline.get_phase(last_good_pass), pipeline.get_phase(bad.pass));
    // A caller's `einline` sees its callees after all their early passes, so the first dump that is wrong may be innocent.
    let bisect_early_passes = || {
        let inliner = unit.find_pass(Level::Gimple, "einline").filter(|&inliner| inliner <= bad.pass)?;
        let early_passes = pipeline.iter_phase(Phase::Early);
        bisection.bisect(early_passes.clone().rfind(|&pass| pass < inliner)?, early_passes.last()?)
    };
    let located = match phases {
        (Some(Phase::Early), Some(Phase::Early)) => {
            bisect_early_passes().or_else(|| bisection.bisect(last_good_pass, bad.pass))
        }
        (before, after) if before == after => bisection.bisect(last_good_pass, bad.pass),
        _ => None,
    };
    located.unwrap_or_else(|| {
        let starts_late_phase = pipeline.iter_phase(Phase::Late).next() == Some(bad.pass);
        Culprit {
            pass: bad.pass,
            last_good_pass,
            is_ipa: starts_late_phase && unit.pass(bad.pass).name.starts_with("fixup_cfg"),
            function: list_functions(&mut [bad].into_iter()).into_iter().exactly_one().ok(),
            suspects: earlier_runs.iter().map(|run| run.pass).filter(|&pass| pass > last_good_pass).collect(),
        }
    })
}

impl Bisection<'_> {
    /// Advances the functions from `good` to `bad` in the order in which GCC did, until the behavior changes.
    fn bisect(&self, good: PassId, bad: PassId) -> Option<Culprit> {
        let get_rank = |function: &Function| function.find_section(bad).map(|section| section.range.start);
        let compare = |advanced: &Function, pass: PassId| {
            let select_pass = |function: &Function| match get_rank(function) {
                _ if function == advanced => pass,
                rank if rank < get_rank(advanced) => bad,
                _ => good,
            };
            let snapshot = Snapshot { pass: bad, select_pass: Some(&select_pass) };
            self.reference.compare(self.executor, &self.executor.execute(snapshot, self.reference.get_later_options()))
        };
        let candidates =
            self.functions.iter().filter(|it| get_rank(it).is_some()).sorted_by_key(|it| get_rank(it)).collect_vec();
        let function =
            *candidates.get(candidates.partition_point(|function| compare(function, bad) != Agreement::Differs))?;
        if compare(function, good) != Agreement::Agrees {
            return None;
        }
        let (mut last_good_pass, mut suspects) = (good, Vec::new());
        let passes = self.executor.pipeline.iter_phase(self.executor.pipeline.get_phase(bad)?);
        for pass in passes.filter(|&pass| good < pass && pass <= bad && get_own_body(function, pass).is_some()) {
            match compare(function, pass) {
                Agreement::Agrees => (last_good_pass, suspects) = (pass, Vec::new()),
                Agreement::Unchecked(_) => suspects.push(pass),
                Agreement::Differs => {
                    return Some(Culprit {
                        pass,
                        last_good_pass,
                        is_ipa: false,
                        function: Some(function.clone()),
                        suspects,
                    });
                }
            }
        }
        None
    }
}
