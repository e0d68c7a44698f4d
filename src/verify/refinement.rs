//! Proves that each pass of a loop-free function does what the pass before it does, wherever the source is defined.

use compact_str::{CompactString, format_compact};

use super::executor::{Executor, RunOptions};
use super::harness::Hints;
use super::loader::{Dependency, Loader};
use super::prover::{Budget, Claim, Outcome, Valuation, prove};
use super::snapshot::Phase;
use super::symbolic::{SymbolicBehavior, SymbolicExecutor};
use crate::database::PassId;

/// The budget of a whole function, in those of one pass.
const BUDGETS_PER_FUNCTION: i64 = 2;
/// Once a pass is unproved, the solver only looks for counterexamples that tests would miss, and they come quickly.
const BUDGET_AFTER_FAILURE: i64 = 2_000;

pub struct ProofChain<'e> {
    executor: &'e Executor,
    symbolic: SymbolicExecutor,
    /// The first pass, under the rules of the source language.
    source: SymbolicBehavior,
    /// The last pass that has terms.
    previous: Link,
    budget: Budget,
    has_failed: bool,
}

struct Link {
    pass: PassId,
    behavior: SymbolicBehavior,
    phase: Option<Phase>,
    dependencies: Vec<Dependency>,
}

pub enum StepOutcome {
    /// It behaves like this earlier pass.
    Proved(PassId),
    /// With the reason, and perhaps an input on which the two seem to differ.
    Unproved(CompactString, Option<Hints>),
}

impl<'e> ProofChain<'e> {
    /// The error says why no pass can be proved.
    pub fn start(executor: &'e Executor, pass: PassId) -> Result<ProofChain<'e>, CompactString> {
        let (signature, layout) = (executor.call.signature.clone(), executor.target.to_word_layout());
        let mut symbolic = SymbolicExecutor::new(signature, executor.image.clone(), layout);
        let previous = translate_pass(
            executor,
            &mut symbolic,
            pass,
            &executor.create_loader(pass.into(), RunOptions::new(0), false),
        )?;
        let strict_loader = executor.create_loader(pass.into(), RunOptions::new(0).to_strict(), false);
        let source =
            symbolic.execute(&strict_loader, executor.unit().pass(pass).level, true).map_err(describe_obstacle)?;
        if let Some(gap) = source.gap.clone().or(previous.behavior.gap.clone()) {
            return Err(describe_obstacle(gap));
        }
        let mut chain = ProofChain {
            executor,
            symbolic,
            source,
            previous,
            budget: Budget(BUDGETS_PER_FUNCTION * Budget::THOROUGH.0),
            has_failed: false,
        };
        let [zero, one] = [0, 1].map(|bit| chain.symbolic.graph.constant(bit, 1));
        let claim =
            Claim { hypothesis: one, pairs: vec![(zero, chain.source.is_defined)], word_bits: layout.word_bits };
        match prove(&chain.symbolic.graph, &claim, &mut { Budget::INTERACTIVE }) {
            Outcome::Proved => Err("its behavior is undefined for every input".into()),
            _ => Ok(chain),
        }
    }

    /// `loader` has the functions at `pass`.
    pub fn prove_step(&mut self, pass: PassId, loader: &Loader) -> StepOutcome {
        let (previous, phase) = (&self.previous, self.executor.pipeline.get_phase(pass));
        if phase == previous.phase && previous.dependencies.iter().all(|it| loader.satisfies(it, false)) {
            return StepOutcome::Proved(previous.pass);
        }
        let link = match translate_pass(self.executor, &mut self.symbolic, pass, loader) {
            Ok(link) => link,
            Err(reason) => return StepOutcome::Unproved(reason, None),
        };
        let pairs = previous.behavior.observations.into_iter().zip(link.behavior.observations).collect();
        let claim = Claim {
            hypothesis: self.symbolic.add_memory_facts(self.source.is_defined),
            pairs,
            word_bits: self.executor.target.data_layout.word_bits,
        };
        let label = self.executor.unit().format_pass_label(pass);
        let outcome =
            match self.budget.lend(if self.has_failed { BUDGET_AFTER_FAILURE } else { Budget::THOROUGH.0 }, |budget| {
                prove(&self.symbolic.graph, &claim, budget)
            }) {
                Outcome::Proved => StepOutcome::Proved(previous.pass),
                // A pass that may reach a gap is no basis for the next.
                _ if let Some(gap) = &link.behavior.gap
                    && self.symbolic.graph.get_constant(link.behavior.observations[0]) == Some(0) =>
                {
                    return StepOutcome::Unproved(describe_obstacle(gap.clone()), None);
                }
                Outcome::Unknown => {
                    StepOutcome::Unproved(format_compact!("the prover's budget does not suffice for {label}"), None)
                }
                Outcome::Refuted(valuation) => StepOutcome::Unproved(
                    format_compact!("{label} differs for an input that no test confirms"),
                    Some(self.build_hints(&valuation)),
                ),
            };
        if !matches!(outcome, StepOutcome::Proved(_)) && !self.has_failed {
            (self.has_failed, self.budget) = (true, Budget(self.budget.0.max(Budget::INTERACTIVE.0)));
        }
        self.previous = link;
        outcome
    }

    fn build_hints(&self, valuation: &Valuation) -> Hints {
        let values = valuation.evaluate_terms(&self.symbolic.graph);
        Hints {
            arguments: self.symbolic.arguments.iter().map(|argument| values[argument.0]).collect(),
            results: self.source.reads.iter().rev().map(|(site, value)| (site.clone(), values[value.0])).collect(),
            overlap: None,
        }
    }
}

fn translate_pass(
    executor: &Executor,
    symbolic: &mut SymbolicExecutor,
    pass: PassId,
    loader: &Loader,
) -> Result<Link, CompactString> {
    let behavior = symbolic.execute(loader, executor.unit().pass(pass).level, false);
    let (phase, dependencies) = (executor.pipeline.get_phase(pass), loader.take_dependencies());
    Ok(Link { pass, behavior: behavior.map_err(describe_obstacle)?, phase, dependencies })
}

fn describe_obstacle(subject: CompactString) -> CompactString {
    format_compact!("it has {}", subject.trim_suffix(','))
}
