//! The build's functions, with their sizes and summaries, which are loaded when a picker needs them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use crate::session::function_list::FunctionListing;
use crate::session::overview::FunctionSummary;
use crate::session::{Function, FunctionSize, Session, measure_functions};
use crate::tui::jobs::{JobKind, JobOutput, Scheduler};

/// A job returns its summaries after this long, so that the picker fills incrementally.
const BATCH_DURATION: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct FunctionCatalog {
    functions: Option<Arc<[FunctionListing]>>,
    /// By index in `functions`.
    summaries: FxHashMap<usize, FunctionSummary>,
    sizes: FxHashMap<Function, FunctionSize>,
}

impl FunctionCatalog {
    pub fn functions(&self) -> &[FunctionListing] {
        self.functions.as_deref().unwrap_or_default()
    }

    pub fn get_summary(&self, index: usize) -> Option<&FunctionSummary> {
        self.summaries.get(&index)
    }

    /// The functions of the unit that `function` is in, each with its index.
    pub fn iter_unit_functions<'a>(&'a self, function: &'a Function) -> impl Iterator<Item = (usize, &'a Function)> {
        self.functions()
            .iter()
            .map(|listing| &listing.function)
            .enumerate()
            .filter(|(_, other)| other.unit() == function.unit())
    }

    pub fn set_functions(&mut self, functions: Vec<FunctionListing>) {
        self.functions = Some(functions.into());
    }

    pub fn add_summaries(&mut self, summaries: Vec<(usize, FunctionSummary)>) {
        self.summaries.extend(summaries);
    }

    pub fn get_size(&self, function: &Function) -> Option<&FunctionSize> {
        self.sizes.get(function)
    }

    pub fn set_sizes(&mut self, sizes: Vec<FunctionSize>) {
        self.sizes = sizes.into_iter().filter_map(|size| Some((size.function.clone()?, size))).collect();
    }

    pub fn request_sizes(session: Session, scheduler: &mut Scheduler) {
        scheduler.submit_once(JobKind::Sizes, (), move |is_cancelled| {
            let units = session.units().iter().take_while(|_| !is_cancelled());
            JobOutput::Sizes(units.flat_map(measure_functions).collect())
        });
    }

    /// Requests the list of functions, and then the missing summaries among `indices`, smallest function first.
    pub fn request_summaries(
        &self,
        mut indices: Vec<usize>,
        session: Session,
        baseline: Option<Session>,
        scheduler: &mut Scheduler,
    ) {
        let Some(functions) = self.functions.clone() else {
            return scheduler
                .submit_once(JobKind::Functions, (), move |_| JobOutput::Functions(session.list_ranked_functions()));
        };
        indices.retain(|index| !self.summaries.contains_key(index));
        indices.sort_by_key(|&index| functions[index].function.byte_count());
        let Some(&first) = indices.first() else { return };
        scheduler.submit_once(JobKind::Summaries, first, move |is_cancelled| {
            let start = Instant::now();
            let is_in_batch = |&index: &usize| index == first || !is_cancelled() && start.elapsed() < BATCH_DURATION;
            let summarize =
                |index: usize| (index, session.summarize_function(&functions[index].function, baseline.as_ref()));
            JobOutput::Summaries(indices.into_iter().take_while(is_in_batch).map(summarize).collect())
        });
    }
}
